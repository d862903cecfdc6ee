"""What one step does in the present state, by asking the rule engine. This is the meaning of an operator."""

from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

from ...kb.change import Change
from ...kb.errors import EvaluationError, KBError, Source
from ...kb.goals import TRUE, conjoin, negate, outer_variables
from ...kb.operators import Effect, Operator
from ...kb.syntax.writer import write
from ...kb.terms import Row, Struct, Term, Var, args_of, is_ground, is_number, key_of, row_order, variables
from ...kb.unify import Bindings, substitute
from ..core.integrity import check_supposed
from ..core.snapshot import Snapshot
from ..core.sorting import in_order
from ..rules import FUNCTIONS, NumberTooLarge, QueryForm, check_goal, evaluate, rounded, total
from .domain import operator_of

_KEPT_QUERIES = 1_024  # of conditions, so that a long plan prepares each of its queries only once


class ClashError(EvaluationError):
    """A step would set one thing to two values. Plans do without such steps."""


class Firing(NamedTuple):
    """One instance of an effect. Its bindings include the step's; for a `set`, the fact is the new one."""

    effect: Effect
    bindings: Bindings
    fact: Term


class Transition(NamedTuple):
    """A step that can be taken. `deleted` holds what `set` replaces, and nothing that is also added."""

    step: Term
    operator: Operator
    bindings: Bindings
    firings: list[Firing]
    added: frozenset[Term]
    deleted: frozenset[Term]
    cost: int | float

    @property
    def change(self) -> Change:
        return Change.of(self.added, self.deleted, self.operator.source)


class StepFailure(NamedTuple):
    """A condition that does not hold, with its values filled in; or the instance of a `never` that does."""

    condition: Term
    source: Source | None
    never: bool = False
    written: Term | None = None  # the condition as the operator or goal has it


def take(state: Snapshot, step: Term, source: Source | None = None) -> Transition | StepFailure:
    """Take a step in `state`, an overlay, which it changes in place. The step fails if it then breaks a `never`."""
    outcome = attempt(state, step, source)
    if isinstance(outcome, StepFailure):
        return outcome
    advance(state, outcome)
    violation = state.violation()
    return StepFailure(violation[0], violation[1].source, never=True) if violation else outcome


def advance(state: Snapshot, transition: Transition) -> None:
    """Make a step's change to an overlay. Breaking a type or a key is an error in its operator."""
    state.suppose(change := transition.change)
    try:
        check_supposed(state.store, change.add)
    except KBError as error:
        raise KBError(f"after `{write(transition.step)}`, {error.message}", transition.operator.source) from None


def check_conditions(base: Snapshot, operator: Operator) -> None:
    """Refuse, as in a rule, an if-then-else that could be read two ways, and a `forall` over an undefined name."""
    for goal in operator.conditionals:  # what they call may have been defined since the operator was
        check_goal(goal, base.program)
    for effect in operator.effects:
        if effect.condition != TRUE and base.program.query(_query_of(operator, effect)).component.undefined:
            base.holds(negate(effect.condition), operator.source)  # this raises the error


@lru_cache(_KEPT_QUERIES)
def _query_of(operator: Operator, effect: Effect | None) -> QueryForm:
    """The query for an effect's condition, given the precondition's values; or for that, given the parameters."""
    if effect is None:
        hidden = operator.scope[len(operator.parameters) :]
        return QueryForm.of(operator.precondition, operator.parameters, hidden, operator.source)
    inputs = [variable for variable in variables(effect.condition) if variable in operator.scope]
    outputs = [variable for variable in outer_variables(effect.condition) if variable not in inputs]
    return QueryForm.of(effect.condition, inputs, outputs, operator.source)


def attempt(base: Snapshot, step: Term, source: Source | None = None) -> Transition | StepFailure:
    """What a ground step would do now. Its bindings are the first, in standard order, to meet the preconditions."""
    operator, given = operator_of(base, step, source)
    check_conditions(base, operator)
    key = tuple([given[parameter] for parameter in operator.parameters])
    if rows := base.bind(_query_of(operator, None)).rows(key):
        return transition(base, operator, [dict(zip(operator.scope, key + row)) for row in in_order(rows)])
    return first_failure(base, [substitute(goal, given) for goal in operator.preconditions], operator.source)


def transition(base: Snapshot, operator: Operator, ways: Sequence[Bindings]) -> Transition:
    """The one outcome of a step, given each way to meet its preconditions."""
    distinct: dict[Row, Bindings] = {}
    for way in ways:
        distinct.setdefault(tuple([way[variable] for variable in operator.deciding]), way)
    first, *others = [_outcome(base, operator, way) for way in distinct.values()]
    for other in others:
        if (other.added, other.deleted, other.cost) != (first.added, first.deleted, first.cost):
            variable = next(each for each in operator.deciding if first.bindings[each] != other.bindings[each])
            values = " or ".join(f"`{write(each.bindings[variable])}`" for each in (first, other))
            raise EvaluationError(
                f"the step `{write(first.step)}` has more than one outcome, as `{variable.name}` can be {values}; "
                f"make `{variable.name}` a parameter",
                operator.source,
            )
    return first


def _outcome(base: Snapshot, operator: Operator, bindings: Bindings) -> Transition:
    firings = [
        Firing(effect, values, fact_of(operator, effect, values))
        for effect in operator.effects
        for values in _instances(base, operator, effect, bindings)
    ]
    added = frozenset([fact for effect, _, fact in firings if effect.kind != "del"])
    deleted = {fact for effect, _, fact in firings if effect.kind == "del"}
    step = substitute(operator.head, bindings)
    assignments = [firing for firing in firings if firing.effect.kind == "set"]
    if clash := clash_in([firing.fact for firing in assignments]):
        message = f"the step `{write(step)}` sets both `{write(clash[0])}` and `{write(clash[1])}`"
        raise ClashError(f"{message}, so it cannot be taken", operator.source)
    for effect, values, _ in assignments:
        deleted.update(base.store.facts(substitute(effect.pattern, values)))
    return Transition(step, operator, bindings, firings, added, frozenset(deleted - added), cost_of(operator, bindings))


def clash_in(facts: Iterable[Term]) -> tuple[Term, Term] | None:
    """Two of the facts that differ only in their last argument, if there are any."""
    assigned: dict[tuple[str, Row], Term] = {}
    for fact in facts:
        if (other := assigned.setdefault((key_of(fact)[0], args_of(fact)[:-1]), fact)) != fact:
            return other, fact
    return None


def _instances(base: Snapshot, operator: Operator, effect: Effect, bindings: Bindings) -> list[Bindings]:
    if effect.condition == TRUE:
        return [bindings]
    query = base.bind(_query_of(operator, effect))
    rows = query.rows(tuple([bindings[variable] for variable in query.inputs]))
    return [bindings | dict(zip(query.outputs, row)) for row in in_order(rows)]


def fact_of(operator: Operator, effect: Effect, values: Mapping[Var, Term]) -> Term:
    """The fact that an effect adds or deletes. A `set` works out its last argument, if that is arithmetic."""
    fact = substitute(effect.atom, values)
    if not is_ground(fact):
        name = next(each.name for each in variables(effect.atom) if not is_ground(values.get(each, each)))
        message = f"nothing gives `{name}` in `{write(operator.head)}` a value; bind it in `pre:`"
        raise EvaluationError(message, operator.source)
    if effect.kind == "set" and is_computed(args_of(effect.atom)[-1]):
        *others, expression = args_of(fact)
        return Struct(key_of(fact)[0], (*others, _value(operator, expression)))
    return fact


def is_computed(term: Term) -> bool:
    return type(term) is Struct and key_of(term) in FUNCTIONS


def cost_of(operator: Operator, values: Mapping[Var, Term]) -> int | float:
    cost = _value(operator, substitute(operator.cost, values))
    if cost < 0:
        step = write(substitute(operator.head, values))
        is_metric = "ignored_cost" in operator.statement.sections
        remedy = "remove `:metric`, or state a bound in the goal" if is_metric else "bound it in `pre:` or `cost:`"
        raise EvaluationError(f"`{step}` costs {write(cost)}; a cost cannot be negative, so {remedy}", operator.source)
    return cost


def exact_cost(cost: int | float) -> int | Fraction:
    """A cost as the decimal that it is written as, so that sums and comparisons of costs lose nothing."""
    return cost if isinstance(cost, int) else Fraction(repr(cost))


def total_cost(costs: Iterable[int | float]) -> int | float:
    return rounded(total(costs))


def _value(operator: Operator, expression: Term) -> int | float:
    if is_number(expression):
        return expression  # type: ignore[return-value]
    try:
        return evaluate(expression)
    except (EvaluationError, NumberTooLarge) as error:
        kind = NumberTooLarge if isinstance(error, NumberTooLarge) else EvaluationError
        raise kind(f"in `{write(operator.head)}`: {error.message}", operator.source) from None


def first_failure(base: Snapshot, goals: Sequence[Term], source: Source | None) -> StepFailure:
    """Of goals that have no solution together, the first that fails after those before it.

    They are taken as written, except that one waits until its inputs are bound.
    """
    visible = set(outer_variables(conjoin(goals)))
    pending, met = list(goals), list[Term]()
    solutions: list[Bindings] = [{}]
    while len(pending) > 1:
        for goal in pending:
            if (found := _solutions(base, met, goal, visible)) is not None:
                break
        else:
            goal = pending[0]
        if not found:
            pending = [goal]
            break
        pending.remove(goal)
        if not is_ground(goal):
            met.append(goal)
            solutions = found
    first = min(solutions, key=lambda solution: row_order(solution.values()))
    return StepFailure(substitute(pending[0], first), source, written=pending[0])


def _solutions(base: Snapshot, met: list[Term], goal: Term, visible: set[Var]) -> list[Bindings] | None:
    """The solutions of a goal beside those already `met`, or None if it cannot be asked until others have been."""
    together = goal if is_ground(goal) else conjoin([*met, goal])
    if not visible.intersection(variables(goal)) <= set(outer_variables(together)):
        return None
    try:
        return base.solve(together)
    except EvaluationError:
        return None
