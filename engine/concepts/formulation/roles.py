"""Analyzing the target's role: which regressed conditions say what kind of thing it must be."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Literal, NamedTuple

from ....kb.goals import conjoin, goal_of, outer_variables
from ....kb.syntax.writer import write_text
from ....kb.terms import Key, Term, Var, key_of, variables
from ....kb.unify import resolve, unify
from ...constraints import is_arithmetic, project, simplify
from ...core.base import Base
from ...explain.goals import written_rules
from ...explain.proof import in_reading_order
from ..conditions.standardizing import denied_by, negated_goals, renamed_rule
from ..conditions.tidying import in_binding_order
from ..regression.read_sets import Cause, ReadSets

_VERBS = {"add": "adds", "del": "deletes", "set": "sets"}


class Verdict(NamedTuple):
    condition: Term
    role: Literal["functional", "context", "dropped"]
    reason: str


class Roles(NamedTuple):
    functional: list[Term]
    context: list[Term]
    verdicts: list[Verdict]  # one for each regressed condition


class Cast(NamedTuple):
    """The variables that stand for objects."""

    target: Var
    objects: Collection[Var]  # all of them, the target included
    given: Collection[Var]  # those that the goal names


def analyze(base: Base, conditions: Sequence[Term], cast: Cast, lasting: Collection[Key]) -> Roles:
    """Sort the regressed conditions into those about the target, those about others, and those that do not last."""
    read_sets, reasons, kept = ReadSets(base), {}, []
    for condition in conditions:
        stays, reasons[condition] = _judge(base, read_sets, condition, cast.target, lasting)
        kept += [condition] if stays else []
    outer = {*cast.objects, *outer_variables(conjoin(conditions))}
    usable, bound = runnable(base, kept, {cast.target, *cast.given}, outer)
    for condition in set(kept) - set(usable):
        lost = next(each for each in variables(condition) if each in outer and each not in bound)
        reasons[condition] = f"nothing lasting gives {lost.name} a value"
    functional, context = about_target(_with_projection(usable, kept, bound), cast)
    roles: dict[Term, Literal["functional", "context"]] = dict.fromkeys(functional, "functional")
    roles |= dict.fromkeys(context, "context")
    for condition in set(usable) - roles.keys():
        reasons[condition] = "the other comparisons imply it"
    return Roles(functional, context, [Verdict(each, roles.get(each, "dropped"), reasons[each]) for each in conditions])


def _judge(base: Base, read_sets: ReadSets, condition: Term, target: Var, lasting: Collection[Key]) -> tuple[bool, str]:
    """Whether a condition lasts, and why."""
    maker, breaker = (_cause(base, read_sets, condition, makes, lasting) for makes in (True, False))
    if maker:
        return False, _effect_in_words(maker, condition)
    if breaker and target in variables(condition):
        return True, f"{_effect_in_words(breaker, condition)}, and nothing undoes that"
    if breaker:
        return False, _effect_in_words(breaker, condition)
    declared = any(_cause(base, read_sets, condition, makes, ()) for makes in (True, False))
    return True, "declared lasting" if declared else "no operator changes it"


def _cause(base: Base, read_sets: ReadSets, condition: Term, makes: bool, lasting: Collection[Key]) -> Cause | None:
    """An effect that can make a condition true, or false; or None if it lasts.

    A derived condition lasts if one of its rules needs nothing that changes.
    """
    key = key_of(condition)
    if key in lasting or key_of(conjoin(negated_goals(condition) or [])) in lasting:
        return None
    if not (rules := written_rules(base, key)):
        return read_sets.cause(condition, makes, lasting)
    if direct := read_sets.direct_cause(condition, makes):
        return direct
    causes = []
    for head, body in map(renamed_rule, rules):
        if (unifier := unify(head, condition)) is not None:
            causes.append(read_sets.cause(resolve(body, unifier), makes, lasting))
    return causes[0] if causes and all(causes) and not base.store.facts(condition) else None


def _effect_in_words(cause: Cause, condition: Term) -> str:
    changed = key_of(cause.effect.atom)
    what = "it" if changed == key_of(condition) else write_text(changed[0])
    return f"{write_text(cause.operator.key[0])} {_VERBS[cause.effect.kind]} {what}"


def runnable(
    base: Base, conditions: Sequence[Term], inputs: Collection[Var], outer: Collection[Var]
) -> tuple[list[Term], set[Var]]:
    """The conditions whose inputs the others bind, and the variables that then have values."""
    bound, ready = set(inputs), set[Term]()
    progress = True
    while progress:
        before = len(bound)
        for condition in conditions:
            if (outputs := _outputs(base, condition, bound, outer)) is not None:
                ready.add(condition)
                bound.update(outputs)
        progress = len(bound) > before
    return [condition for condition in conditions if condition in ready], bound


def _outputs(base: Base, condition: Term, bound: set[Var], outer: Collection[Var]) -> list[Var] | None:
    """The variables that a condition binds, given those that are `bound`. None if it needs more of them."""
    shared = [variable for variable in variables(condition) if variable in outer]
    missing = [variable for variable in shared if variable not in bound]
    key = key_of(condition)
    if not missing or (base.kind_of(key) in ("user", "undefined") and not base.store.rules(key)):
        return missing
    if denied_by(goal_of(condition)) is not None or not set(missing) <= set(outer_variables(condition)):
        return None
    procedure = base.query(condition, [variable for variable in shared if variable in bound], missing).procedure
    return [v for i, v in enumerate(missing) if i not in procedure.open_outputs] if procedure.safe else None


def _with_projection(usable: list[Term], kept: list[Term], bound: set[Var]) -> list[Term]:
    """The usable conditions, with what the other `kept` comparisons imply of the `bound` variables."""
    tests, remaining = list(filter(is_arithmetic, kept)), list(filter(is_arithmetic, usable))
    if len(tests) == len(remaining):
        return usable
    others = [condition for condition in usable if not is_arithmetic(condition)]
    implied = project(tests, bound) or []
    return in_binding_order(others + (simplify(remaining + implied, set(variables(*others))) or []))


def about_target(conditions: Sequence[Term], cast: Cast) -> tuple[list[Term], list[Term]]:
    """The conditions that mention the target or are tied to it by variables that are no object, and the others."""
    ties = defaultdict[Term, list[Term]](list)
    for condition in conditions:
        for variable in variables(condition):
            if variable is cast.target or variable not in cast.objects:
                ties[condition].append(variable)
                ties[variable].append(condition)
    start: Term = cast.target
    tied = set(in_reading_order(start, ties.__getitem__))
    return [each for each in conditions if each in tied], [each for each in conditions if each not in tied]
