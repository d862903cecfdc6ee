"""Purposive concept formulation (Kedar-Cabelli 1987): from a goal and a plan to what kind of object would serve."""

from collections.abc import Sequence
from dataclasses import replace
from zlib import crc32

from ...kb.clauses import conjoin
from ...kb.errors import KBError
from ...kb.syntax.writer import write, write_all
from ...kb.terms import Struct, Term, Var, key_of, row_order, subterms, variables
from ...kb.unify import Bindings, substitute
from ..base import Base
from ..explain.prover import prove
from ..planning.domain import operators
from .conditions import tidy, truth_of
from .definition import Definition, Purpose
from .generalization import operational
from .naming import capitalized, is_word, telling_names
from .negation import oriented
from .objects import lift, object_names
from .regression import Task, regress
from .roles import Cast, about_target, analyze
from .unfolding import Leaf, unfold


def define(base: Base, purpose: Purpose, example: Term, steps: Sequence[Term]) -> Definition:
    """The definition that one example and its plan give. The plan need not work in the present state."""
    target = purpose.target
    goal, lifted, objects = lift(purpose.goal, steps, target, example)
    [regressed] = regress(base, Task(goal, lifted, objects, purpose.lasting), source=purpose.source)
    if regressed is None:
        instance = substitute(purpose.goal, {target: example})
        raise KBError(f"the plan cannot achieve `{write(instance)}` from any state", purpose.source)
    conditions, role = regressed.conditions, regressed.objects[target]
    if type(role) is not Var:  # an operator or a rule asks for the example by name
        conditions, role = [Struct("=", (target, role)), *conditions], target
    things = {new: objects[old] for old, new in regressed.objects.items() if type(new) is Var} | {role: example}
    named = set(subterms(purpose.goal))
    given: Bindings = {variable: thing for variable, thing in things.items() if thing in named and variable is not role}
    cast = Cast(role, things.keys(), given.keys())
    conditions = _unsettled(base, conditions, given)
    functional, context, _ = analyze(base, conditions, cast, purpose.lasting)
    leaves, unproved = _operationalize(base, functional, things)
    structural, assumptions = about_target(_unsettled(base, leaves, given), cast)
    stages = {
        "regressed": conditions,
        "functional": functional,
        "context": context,
        "structural": structural,
        "assumptions": assumptions,
    }

    called = object_names(base, steps, list(things.values()))
    others = [variable for variable in things if variable is not role]
    chosen = {role: target.name} | {
        variable: _better_than(called[things[variable]], things[variable])
        for variable in sorted(others, key=given.__contains__)
    }
    names = telling_names(list(dict.fromkeys(each for stage in stages.values() for each in stage)), chosen)
    names[role] = target
    return Definition(
        purpose,
        example,
        list(steps),
        theory_of(base, purpose, steps),
        dict(zip(variables(*[names[variable] for variable in others]), map(things.__getitem__, others))),
        {name: [substitute(condition, names) for condition in stage] for name, stage in stages.items()},
        f"`{write(unproved[0])}` does not hold of its example" if unproved else "",
    )


def redefine(base: Base, old: Definition) -> Definition:
    """The same example and plan under the rules and operators as they are now."""
    try:
        return define(base, old.purpose, old.example, old.plan)
    except KBError as error:
        theory = theory_of(base, old.purpose, old.plan)
        return replace(old, theory=theory, objects={}, stages={}, unsupported=error.message)


def _better_than(name: str, thing: Term) -> str:
    """A participant that the operators call only `X` is called after the example's: `Chest`, for `chest1`."""
    return name if is_word(name) else capitalized(str(thing).rstrip("0123456789")) or name


def _unsettled(base: Base, conditions: Sequence[Term], given: Bindings) -> list[Term]:
    """Without the tests that the goal's own objects pass, such as being different from one another."""
    return [condition for condition in conditions if not truth_of(base, substitute(condition, given))]


def _operationalize(base: Base, functional: list[Term], things: Bindings) -> tuple[list[Term], list[Term]]:
    """The leaves of the example's generalized proof; and the derived conditions with no proof, which stay whole."""
    answers = base.solve(substitute(conjoin(functional), things)) if functional else []
    values = things | min(answers, key=lambda answer: row_order(answer.values()), default={})
    roots, whole, unproved = [], [], []
    for condition in functional:
        instance = substitute(condition, values)
        if not base.store.rules(key_of(condition)) and key_of(condition) not in ((";", 2), ("->", 2)):
            whole.append(condition)
        elif proof := prove(base, instance):
            roots.append(Leaf(condition, proof))
        else:
            whole.append(condition)
            unproved.append(instance)
    leaves, bindings = unfold(base, roots, operational(base))
    shared = set(variables(*functional))
    renamed, equations = oriented(bindings, shared.__contains__)
    found = [substitute(leaf.goal, renamed) for leaf in leaves]
    tidied = tidy(base, [*whole, *found, *equations], things.keys())
    if tidied is None:
        return functional, unproved
    return [*tidied.conditions, *[Struct("=", pair) for pair in tidied.bindings.items() if pair[0] in things]], unproved


def theory_of(base: Base, purpose: Purpose, steps: Sequence[Term]) -> str:
    """A checksum of all that a definition depends on, other than facts."""
    statements = [each for word in ("operator", "operational", "never") for each in base.store.statements(word)]
    taken = {key_of(step) for step in steps}
    goals = [purpose.goal, *[each.subject or "true" for each in statements if each.word == "never"]]
    for operator in operators(base):
        if operator.key in taken:
            goals += [operator.precondition, *[effect.condition for effect in operator.effects]]
    rules = [rule for key in base.dependencies(conjoin(goals)) for rule in base.store.rules(key)]
    parts = [*statements, *[rule for rule in rules if rule.owner is None or rule.owner.subject != purpose.name]]
    return f"v{crc32(repr(sorted(write_all(part.identity) for part in parts)).encode(errors='replace')):08x}"
