"""Analyzing the target's role: which regressed conditions say what kind of thing it must be."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from typing import Literal, NamedTuple

from ....kb.budget import Budget
from ....kb.errors import KBError
from ....kb.goals import TRUE, atoms_of, conjoin, conjuncts, disjoin, goal_of, outer_variables
from ....kb.syntax.writer import write_text
from ....kb.terms import Key, Term, Var, args_of, key_of, variables
from ....kb.unify import Bindings, match, substitute
from ...constraints import is_arithmetic, project, simplify
from ...core.base import Base
from ...planning.steps import is_computed
from ..conditions.subsumption import condense
from ..conditions.tidying import in_binding_order
from ..regression.read_sets import Cause
from .achievers import Achievers
from .cast import Cast, about_target, classified, idle_types, is_stored, linked_groups, runnable
from .definition import ConceptDefinition, binds_target
from .errands import Errands
from .objects import in_goal
from .stocks import bounds_on, number_in

_VERBS = {"add": "adds", "del": "deletes", "set": "sets"}
_BRIEF = 6  # goals in a condition that still reads at a glance
_MAX_PROVISOS = 6  # that are tried on the objects; each costs a join, and more would not be read
_CHECK_WORK = 2_000_000  # on finding out whether a condition turns any object away


class Verdict(NamedTuple):
    condition: Term
    role: Literal["functional", "context", "dropped"]
    reason: str


def analyze(
    base: Base, conditions: Sequence[Term], cast: Cast, things: Bindings, errands: Errands, lasting: Collection[Key]
) -> tuple[list[Term], list[Term]]:
    """The functional definition and the context that the regressed conditions give.

    `things` gives the example's object for each of the cast.
    """
    outer = {*cast.objects, *outer_variables(conjoin(conditions))}
    achievers = Achievers(base, conditions, outer, lasting)
    standing = {thing: variable for variable, thing in things.items()}
    askers = {each: errands.askers(substitute(each, things)) for each in conditions}
    wanted = [each for each in conditions if askers[each] != {True}]
    wanted += (arranged := [in_goal(fact, standing.get) for fact in errands.arranged])
    transient = dict.fromkeys(each for each in wanted if achievers.cause(each, True))
    unchanged = [each for each in wanted if each not in transient]
    # An inequality that no step asks for keeps one step from undoing what another needs, which another order avoids.
    incidental = {each for each in unchanged if key_of(each) == ("\\=", 2) and not askers.get(each)}
    tied = set(variables(*about_target(base, [each for each in unchanged if each not in incidental], cast)[0]))
    tied = {cast.target, *tied.difference(cast.given)}
    kept = [
        each
        for each in unchanged
        if (tied.issuperset(set(variables(each)).difference(cast.given)) if each in incidental else True)
        and (tied.intersection(variables(each)) or not achievers.cause(each, False))
    ]
    usable, bound = runnable(base, kept, {cast.target, *cast.given}, outer)
    tests, kept = list(filter(is_arithmetic, unchanged)), _with_projection(usable, kept, bound)
    given = {variable: things[variable] for variable in cast.given}
    limits = {
        achievers.attainable(test, atoms, kept, bound, given): atoms
        for test, atoms in _changing_bounds(base, tests, transient, bound)
        if tied.intersection(variables(test, *atoms))
    }
    provisos = {
        each: achievers.obtainable(each, kept, bound, given) for each in transient if tied.intersection(variables(each))
    }
    others = outer - {cast.target, *given}
    own = [each for each in provisos if each in arranged or others.isdisjoint(variables(each))]
    kept += [provisos.pop(each) for each in own if cast.target in variables(each) and _is_plain(provisos[each], cast)]
    kept += dict.fromkeys(atom for test in tests for atom in limits.get(test, ()))  # those that no step can improve
    kept += _telling(base, kept, [each for each in [*limits, *provisos.values()] if each != TRUE], cast.target, given)
    if not binds_target(base, kept, cast):
        traces = filter(None, [achievers.traces(each, cast.target) for each in transient])
        kept += map(disjoin, sorted(traces, key=len)[:1])
    functional, context = about_target(base, condense(kept, {cast.target, *cast.given}, outer), cast)
    return _deciding_first(base, functional, cast), context


def _changing_bounds(
    base: Base, tests: list[Term], transient: Collection[Term], bound: set[Var]
) -> Iterator[tuple[Term, list[Term]]]:
    """Each comparison of numbers that steps change, with the atoms that give those, if all else in it is `bound`."""
    stocks = [each for each in transient if is_stored(base, each) and number_in(each) not in bound]
    stocks = [each for each in stocks if bound.issuperset(variables(*args_of(each)[:-1]))]
    for test in tests:
        atoms = [each for each in stocks if test in bounds_on(each, tests)]
        if atoms and bound.union(variables(*atoms)).issuperset(variables(test)):
            yield test, atoms


def _is_plain(proviso: Term, cast: Cast) -> bool:
    """Whether a proviso says something, briefly, and is not met by just any fact of some predicate."""
    is_brief = proviso != TRUE and len(list(atoms_of(proviso))) <= _BRIEF
    return is_brief and all(each.name != "_" or each in cast.objects for each in outer_variables(proviso))


def _telling(base: Base, kept: list[Term], provisos: list[Term], target: Var, given: Bindings) -> list[Term]:
    """The provisos that turn away some object which meets the kept conditions."""

    def members(more: list[Term]) -> set[object] | None:
        groups = linked_groups([*kept, *more], given)
        goal = conjoin(next((group for group in groups if target in variables(*group)), []))
        with suppress(KBError):
            query, key = base.prepare(substitute(goal, given), [target])
            return set(query.rows(key, Budget(_CHECK_WORK)))
        return None

    telling: list[Term] = []
    before = members([]) if provisos else None
    for proviso in sorted(provisos, key=lambda each: target not in variables(each))[:_MAX_PROVISOS]:
        if (fewer := members([*telling, proviso])) not in (before, None):
            telling, before = [*telling, proviso], fewer
    return telling


def _deciding_first(base: Base, conditions: list[Term], cast: Cast) -> list[Term]:
    """What is asked of the target, then what ties its parts to the goal's objects, then the rest, and types last."""
    idle = idle_types(base, conditions)

    def rank(condition: Term) -> int:
        own = variables(condition)
        if condition in idle or classified(base, condition) and key_of(condition)[1] > 1:
            return 3
        if cast.target in own:
            return 0
        return 1 if any(variable in cast.given for variable in own) else 2

    return in_binding_order(sorted(conditions, key=rank))


def _with_projection(usable: list[Term], kept: list[Term], bound: set[Var]) -> list[Term]:
    """The usable conditions, with what the other `kept` comparisons imply of the `bound` variables."""
    tests, remaining = list(filter(is_arithmetic, kept)), list(filter(is_arithmetic, usable))
    if len(tests) == len(remaining):
        return usable
    others = [condition for condition in usable if not is_arithmetic(condition)]
    implied = project(tests, bound) or []
    return in_binding_order(others + (simplify(remaining + implied, set(variables(*others))) or []))


def verdicts(base: Base, definition: ConceptDefinition) -> list[Verdict]:
    """What became of each regressed condition of a definition, and why."""
    if not definition.stages:
        return []
    conditions, functional, context = (definition.stages[stage] for stage in ("regressed", "functional", "context"))
    outer = {*definition.cast.objects, *outer_variables(conjoin(conditions))}
    bound = {definition.purpose.target, *definition.given, *variables(*functional, *context)}
    achievers = Achievers(base, conditions, outer, definition.purpose.lasting)
    undeclared = Achievers(base, conditions, outer, ())
    choices = [branches for each in functional if len(branches := goal_of(each).branches) > 1]
    provisos = [part for branches in choices for part in conjuncts(branches[0].term)]

    def is_in_choice(condition: Term) -> bool:
        return any(
            match(each, condition, {v: v for v in bound & outer if v.name != "_"}) is not None for each in provisos
        )

    def verdict(condition: Term) -> Verdict:
        if condition in functional or condition in context:
            reason = _why_kept(achievers, undeclared, condition)
            return Verdict(condition, "functional" if condition in functional else "context", reason)
        if maker := achievers.cause(condition, True):
            if is_in_choice(condition):
                return Verdict(condition, "functional", f"{_in_words(maker, condition)}, but not for every object")
            return Verdict(condition, "dropped", _in_words(maker, condition))
        if breaker := achievers.cause(condition, False):
            return Verdict(condition, "dropped", _in_words(breaker, condition))
        lost = [each for each in variables(condition) if each in outer and each not in bound]
        if not is_arithmetic(condition):
            return Verdict(condition, "dropped", "an accident of this plan")
        if is_in_choice(condition):
            return Verdict(condition, "functional", "steps can bring this about, but not for every object")
        if lost:
            return Verdict(condition, "dropped", f"nothing lasting gives {lost[0].name} a value")
        stocks = [each for each in conditions if is_stored(base, each) and bounds_on(each, [condition])]
        changes = [_in_words(cause, condition) for each in stocks if (cause := achievers.cause(each, True))]
        return Verdict(condition, "dropped", changes[0] if changes else "the other comparisons imply it")

    return list(map(verdict, conditions))


def _why_kept(achievers: Achievers, undeclared: Achievers, condition: Term) -> str:
    if maker := achievers.cause(condition, True):
        has_number = maker.effect.kind == "set" and is_computed(args_of(maker.effect.atom)[-1])
        return (
            f"{_in_words(maker, condition)}, but {'only from what it was' if has_number else 'not for these objects'}"
        )
    if breaker := achievers.cause(condition, False):
        return f"{_in_words(breaker, condition)}, and nothing undoes that"
    if maker := achievers.cause_for_any_type(condition, True):
        return f"{_in_words(maker, condition)} only for objects of other types"
    is_declared = any(undeclared.cause(condition, makes) for makes in (True, False))
    return "declared lasting" if is_declared else "no operator changes it"


def _in_words(cause: Cause, condition: Term) -> str:
    changed = key_of(cause.effect.atom)
    what = "it" if changed == key_of(condition) else write_text(changed[0])
    return f"{write_text(cause.operator.key[0])} {_VERBS[cause.effect.kind]} {what}"
