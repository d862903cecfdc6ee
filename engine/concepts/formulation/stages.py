"""The stages of a definition: regress the goal, analyze the target's role, and operationalize."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

from ....kb.errors import KBError
from ....kb.goals import Goal, conjoin, conjuncts, goal_of
from ....kb.stack import recursive
from ....kb.syntax.writer import write
from ....kb.terms import Struct, Term, Var, args_of, key_of, row_order, subterms, variables
from ....kb.unify import Bindings, substitute
from ...core.base import Base
from ...explain.goals import conditions_of, unknowns_of
from ...explain.prover import prove
from ...planning.steps import first_failure
from ..conditions.naming import telling_names
from ..conditions.tidying import tidy, truth_of
from ..conditions.unfolding import Leaf, example_values, unfold
from ..generalize import operational
from ..regression.attempt import RegressionTask
from ..regression.negation import oriented
from ..regression.search import regress
from .cast import Cast, about_target, linked_groups
from .definition import STAGES, ConceptDefinition, Purpose
from .errands import Errands
from .objects import lift, participant_names
from .roles import analyze
from .theory import Theory


def define(base: Base, purpose: Purpose, example: Term, steps: Sequence[Term]) -> ConceptDefinition:
    """The definition that one example and its plan give. The plan need not work in the present state."""
    conditions, cast, things = regressed(base, purpose, example, steps)
    target, given = cast.target, {variable: things[variable] for variable in cast.given}
    errands = Errands(base, substitute(purpose.goal, {purpose.target: example}), steps, example)
    functional, context = analyze(base, conditions, cast, things, errands, purpose.lasting)
    leaves = _unsettled(base, _operationalized(base, functional, things), given)
    structural, assumptions = about_target(base, leaves, cast)
    stages = [conditions, functional, context, structural, assumptions]

    others = sorted([variable for variable in things if variable is not target], key=given.__contains__)
    called = participant_names(base, steps, [things[variable] for variable in others])
    chosen = {target: purpose.target.name} | dict(zip(others, called))
    names = telling_names(list(dict.fromkeys(chain(*stages))), chosen) | {target: purpose.target}
    return ConceptDefinition(
        purpose,
        example,
        list(steps),
        Theory(base, purpose.name, purpose.goal, steps).checksum,
        {names[variable]: things[variable] for variable in others},
        {name: [substitute(condition, names) for condition in stage] for name, stage in zip(STAGES, stages)},
    )


def redefine(base: Base, old: ConceptDefinition) -> ConceptDefinition:
    """The definition that an old one's example and plan give now, marked as unsupported if they no longer work."""
    purpose = old.purpose
    try:
        new = define(base, purpose, old.example, old.plan)
        values = new.objects | {purpose.target: new.example}
        conditions = [substitute(condition, values) for condition in new.conditions("functional", "context")]
        if base.holds(conjoin(conditions)):
            return new
        lacking = first_failure(base, conditions, None).condition
        return replace(new, unsupported=f"its example needs `{write(lacking)}`")
    except KBError as error:
        checksum = Theory(base, purpose.name, purpose.goal, old.plan).checksum
        return replace(old, theory=checksum, objects={}, stages={}, unsupported=error.message)


def regressed(base: Base, purpose: Purpose, example: Term, steps: Sequence[Term]) -> tuple[list[Term], Cast, Bindings]:
    """The regressed conditions, their variables for objects, and the object that each of those stands for."""
    target, constants = purpose.target, Theory(base, purpose.name, purpose.goal, steps).constants
    goal, lifted, objects = lift(base, purpose.goal, steps, target, example, constants)
    [found] = regress(base, RegressionTask(goal, lifted, objects, purpose.lasting), source=purpose.source)
    if found is None:
        instance = substitute(purpose.goal, {target: example})
        raise KBError(f"the plan cannot achieve `{write(instance)}` from any state", purpose.source)
    conditions, things = found.conditions, {new: objects[old] for old, new in found.objects.items() if type(new) is Var}
    if type(role := found.objects[target]) is Var:
        target = role
    else:  # an operator or a rule asks for the example by name
        conditions, things = [Struct("=", (target, role)), *conditions], things | {target: example}
    named = set(subterms(purpose.goal))
    given: Bindings = {v: thing for v, thing in things.items() if thing in named and v is not target}
    kind = conjuncts(substitute(purpose.kind, {purpose.target: target}))
    conditions = _unsettled(base, list(dict.fromkeys([*kind, *conditions])), given)
    return conditions, Cast(target, things.keys(), given.keys()), things


def _operationalized(base: Base, functional: list[Term], things: Bindings) -> list[Term]:
    """The leaves of the example's generalized proof. A condition that it has no proof of stays whole."""
    values = dict(things)
    for group in linked_groups([substitute(each, things) for each in functional]):
        goal = goal_of(conjoin(group))
        query, key = base.prepare(goal.term, unknowns := unknowns_of(conditions_of(goal), ()))
        values |= dict(zip(unknowns, min(query.rows(key), key=row_order, default=())))
    roots, whole = [], []
    for condition in _branches_taken(base, goal_of(conjoin(functional), inputs=things), values):
        if base.store.rules(key_of(condition)) and (proof := prove(base, substitute(condition, values))):
            roots.append(Leaf(condition, proof))
        else:
            whole.append(condition)
    leaves, bindings = unfold(base, roots, operational(base))
    renamed, equations = oriented(bindings, set(variables(*functional)).__contains__)
    found = [*whole, *[substitute(leaf.goal, renamed) for leaf in leaves], *equations]
    # A value that a rule fixes takes its variable's place. Only an object's equation stays.
    fixed: Bindings = {
        left: right for left, right in map(args_of, equations) if type(left) is Var and left not in things
    }
    tidied = tidy(
        base, [substitute(condition, fixed) for condition in found], things.keys(), values | example_values(leaves)
    )
    if tidied is None:
        return functional
    return [*tidied.conditions, *[Struct("=", pair) for pair in tidied.bindings.items() if pair[0] in things]]


@recursive
def _branches_taken(base: Base, goal: Goal, values: Bindings) -> list[Term]:
    """The conjuncts of a goal, with the branch that holds of the example in the place of each choice."""
    taken = []
    for part in goal.conjuncts:
        options = [option for option in part.branches if option is not part]
        branch = next((option for option in options if base.holds(substitute(option.term, values))), None)
        taken += [part.term] if branch is None else _branches_taken(base, branch, values)
    return taken


def _unsettled(base: Base, conditions: Sequence[Term], given: Bindings) -> list[Term]:
    """The conditions, less the tests that the goal's own objects pass, such as being different from one another."""
    return [condition for condition in conditions if not truth_of(base, substitute(condition, given))]
