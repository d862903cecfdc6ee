"""Declaring operators and goals."""

from collections.abc import Iterable

from ...kb.change import Change
from ...kb.clauses import Statement
from ...kb.errors import KBError, ReadError, Source
from ...kb.goals import TRUE
from ...kb.operators import Operator
from ...kb.pddl.names import Names
from ...kb.syntax.writer import write
from ...kb.terms import Key, args_of, indicator, is_ground, key_of
from ...kb.unify import rename, unify
from ..core.base import Base
from ..rules import check_goal, check_head
from .domain import Domain
from .steps import cost_of


def declare(base: Base, statements: list[Statement]) -> None:
    """Store operators, goals and PDDL names. One that is declared again, in a later load, replaces the earlier one."""
    domain, change = base.theory.state(Domain), Change()
    new = [domain.read(statement) for statement in statements if statement.word == "operator"]
    _declare_operators(base, new, change)
    _declare_goal(base, [statement for statement in statements if statement.word == "goal"], change)
    _declare_names(base, [statement for statement in statements if statement.word == "pddl"], change)
    base.apply(change)
    for operator in new:  # the base itself checks goals and preconditions
        conditions = [operator.condition_of(effect) for effect in operator.effects if effect.condition != TRUE]
        for goal in (*operator.conditionals, *conditions):
            check_goal(goal, base.program)


def _declare_operators(base: Base, new: list[Operator], change: Change) -> None:
    stored = base.theory.state(Domain).by_key()
    seen: dict[Key, list[Operator]] = {}
    fluents: dict[Key, Source | None] = {}
    for operator in new:
        for other in _rivals(operator, seen.get(operator.key, [])):
            place = f" at {other.source}" if other.source else ""
            raise ReadError(
                f"the operator `{write(other.head)}` is already defined{place}; rename one", operator.source
            )
        seen.setdefault(operator.key, []).append(operator)
        for other in _rivals(operator, stored.get(operator.key, [])):
            base.warn(f"this replaces the earlier operator `{write(other.head)}`", operator.source)
            change.withdraw.append(other.statement)
        if is_ground(operator.cost):
            cost_of(operator, {})
        for effect in operator.effects:
            if declaration := base.store.declaration(key_of(effect.atom)):
                declaration.check(args_of(effect.pattern), operator.source)
            if key_of(effect.atom) not in fluents:
                check_head(effect.atom, operator.source)
                fluents[key_of(effect.atom)] = operator.source
        change.declare.append(operator.statement)
    undeclared = [key for key in fluents if not base.store.declares(key)]
    change.declare += [Statement("relation", indicator(key), source=fluents[key]) for key in undeclared]


def _rivals(operator: Operator, others: Iterable[Operator]) -> list[Operator]:
    """The different operators that could name the same step."""
    return [
        other
        for other in others
        if unify(rename(other.head), operator.head) is not None
        and other.statement.identity != operator.statement.identity
    ]


def _declare_goal(base: Base, goals: list[Statement], change: Change) -> None:
    for goal in goals:
        if goal.subject is None:
            raise ReadError("`goal` needs what is to be achieved, as in `goal on(a, b)`", goal.source)
        if goal is not goals[0] and goal.identity != goals[0].identity:
            raise KBError(f"there is already a goal at {goals[0].source}; join the two with a comma", goal.source)
    if goals:
        change.withdraw += base.store.statements("goal")
        change.declare.append(goals[0])


def _declare_names(base: Base, statements: list[Statement], change: Change) -> None:
    for statement in statements:
        kind = key_of(statement.subject or "")
        if kind not in (("domain", 1), ("problem", 1)):
            raise ReadError("`pddl` lists the original names of a `domain(Name)` or `problem(Name)`", statement.source)
        change.withdraw += [each for each in base.store.statements("pddl") if key_of(each.subject or "") == kind]
    change.declare += statements
    Names(statements)  # refuses a malformed entry
