"""PDDL's changes to functions as `set:` effects, and its metrics as costs.

Increases and decreases of one value in one step add up, whereas two `set:` effects must agree. So each effect that
may meet others sets the value to the total of them all.
"""

from collections.abc import Sequence
from fractions import Fraction
from functools import reduce
from typing import NamedTuple

from ..clauses import Statement
from ..goals import conjoin, conjuncts, goal_of
from ..operators import read_operator
from ..terms import Struct, Term, Var, args_of, is_number, key_of, number, struct, variables
from ..unify import renaming, substitute, unify

TOTAL_COST, TOTAL_TIME = "total-cost", "total-time"
OPERATORS = {"increase": "+", "decrease": "-", "scale-up": "*", "scale-down": "/", "assign": ""}

_COST_ALONE: dict[Term, Fraction] = {TOTAL_COST: Fraction(1)}
_METRIC = "Metric__"  # names the variables of the preconditions that only work out a metric, for the next to replace


class FunctionUpdate(NamedTuple):
    """A change to `function`, a term such as `fuel(Truck)`, for each solution of `condition`."""

    function: Term
    operator: str  # which joins the old value and the amount; empty for an assignment
    old: Term
    amount: Term
    condition: Sequence[Term] = ()  # with the goals that read the values which the precondition does not
    quantified: Sequence[Var] = ()

    @property
    def is_additive(self) -> bool:
        return self.operator in ("+", "-")


def with_value(function: Term, value: Term) -> Term:
    return struct(key_of(function)[0], *args_of(function), value)


def set_effect(update: FunctionUpdate, updates: Sequence[FunctionUpdate], precondition: list[Term]) -> Term:
    """The `set:` effect for one of an action's updates. Goals for its total may be added to `precondition`."""
    goals = list(update.condition)
    value = Struct(update.operator, (update.old, update.amount)) if update.operator else update.amount
    if update.is_additive:
        repeats = not set(update.quantified) <= set(args_of(update.function))
        others = [each for each in updates if each.is_additive and (repeats or each is not update)]
        value = added_up(update.old if repeats else value, update.function, others, goals or precondition, precondition)
    atom = with_value(update.function, value)
    return Struct("forall" if update.quantified else "->", (conjoin(goals), atom)) if goals else atom


def added_up(
    start: Term, function: Term, updates: Sequence[FunctionUpdate], goals: list[Term], known: list[Term]
) -> Term:
    """An expression for `start` and what these updates add to a function. The goals that it needs go into `goals`.

    An update is passed over if the `known` goals say that it is to another value.
    """
    for update in updates:
        own = renaming(*_own_variables(update, known))
        target, amount = substitute(update.function, own), substitute(update.amount, own)
        pairs = [pair for pair in zip(args_of(target), args_of(function)) if pair[0] != pair[1]]
        differ = any(Struct("\\=", each) in known for pair in pairs for each in (pair, pair[::-1]))
        if differ or unify(target, function) is None:
            continue
        if condition := [*[substitute(goal, own) for goal in update.condition], *[Struct("=", p) for p in pairs]]:
            part = Var("Part")
            if update.quantified:
                goals.append(Struct("aggregate_all", (Struct("sum", (amount,)), conjoin(condition), part)))
            else:
                goals.append(_first_of([(conjoin(condition), amount)], part))
            amount = part
        start = amount if start == 0 and update.operator == "+" else Struct(update.operator, (start, amount))
    return start


def _own_variables(update: FunctionUpdate, precondition: list[Term]) -> list[Var]:
    outer = set(variables(*precondition))
    return [variable for variable in variables(*update.condition) if variable not in outer]


def _first_of(cases: Sequence[tuple[Term, Term]], result: Var) -> Term:
    """A goal that gives `result` the amount of the first case whose condition holds, or else 0."""
    goal: Term = Struct("=", (result, 0))
    for condition, amount in reversed(cases):
        goal = Struct(";", (Struct("->", (condition, Struct("is", (result, amount)))), goal))
    return goal


def priced(operator: Statement, weights: dict[Term, Fraction] | None) -> dict[str, Term]:
    """An operator's sections, with the cost that a metric gives it: the weighted sum of what it adds to each function.

    With no metric each step costs 1. What the step adds to `total-cost` is set aside if it is not the whole cost.
    """
    sections = {key: value for key, value in operator.sections.items() if key not in ("pre", "cost", "ignored_cost")}
    own = operator.sections.get("ignored_cost", operator.sections.get("cost"))
    goals = [
        goal
        for goal in conjuncts(operator.sections.get("pre", "true"))
        if not any(variable.name.startswith(_METRIC) for variable in variables(goal))
    ]
    built_in: dict[Term, Term] = {TOTAL_COST: own or 0, TOTAL_TIME: 1}  # what a step adds to each
    parts = []
    for function, weight in (weights or {}).items():
        change = built_in[function] if function in built_in else _change(function, operator, goals)
        if change:
            parts.append(_weighted(weight, change))
    sections = ({"pre": conjoin(goals)} if goals else {}) | sections
    if weights is not None:
        sections["cost"] = reduce(lambda left, right: Struct("+", (left, right)), parts) if parts else 0
    if weights != _COST_ALONE and (weights is not None or own is not None):
        sections["ignored_cost"] = own or 0
    return sections


def _weighted(weight: Fraction, change: Term) -> Term:
    if key_of(change) == ("-", 1):
        weight, change = -weight, args_of(change)[0]
    if is_number(change):
        weight, change = weight * Fraction(str(change)), 1
    factor: Term = number(float(weight))
    if Fraction(str(factor)) != weight:
        factor = Struct("/", weight.as_integer_ratio())
    return factor if change == 1 else change if weight == 1 else Struct("*", (factor, change))


def _change(function: Term, statement: Statement, goals: list[Term]) -> Term:
    """An expression for what a step adds to a ground function. The goals that it needs go into `goals`."""
    operator, cases = read_operator(statement), []
    for kind, atom, condition in operator.effects:
        if kind == "set" and unify(atom, with_value(function, Var())) is not None:
            own = renaming(*[variable for variable in variables(condition) if variable not in operator.scope])
            *args, new = args_of(atom := substitute(atom, own))
            tests = conjuncts(substitute(condition, own))
            old = args_of(new)[0] if key_of(new) in (("+", 2), ("-", 2)) else None
            if old is not None and struct(key_of(atom)[0], *args, old) in (*tests, *goals):
                change = args_of(new)[1] if key_of(new)[0] == "+" else Struct("-", args_of(new)[1:])
            else:
                goals.append(with_value(function, old := Var(f"{_METRIC}Old")))
                change = Struct("-", (new, old))
            tests += [Struct("=", pair) for pair in zip(args, args_of(function)) if pair[0] != pair[1]]
            if not tests:
                return change
            cases.append((goal_of(conjoin(tests)).term, change))
    if not cases:
        return 0
    goals.append(_first_of(cases, result := Var(_METRIC)))
    return result
