"""`profile`: the time and facts of each rule, and the order in which its goals ran."""

from dataclasses import dataclass
from time import perf_counter
from typing import Any

from ...kb.clauses import Clause
from ...kb.errors import Source
from ...kb.goals import TRUE
from ...kb.syntax.writer import Writer, write
from ...kb.terms import Term, is_internal, variables
from ..report.model import Block, Node, counted, heading
from ..report.result import Result
from ..rules import JoinPlan, Profile, RuleCost
from .answers import shown_variables
from .base import Base

_RULES_SHOWN = 20


@dataclass
class JoinOrder:
    given: list[str]  # what was known when it started: a call's inputs, or a new fact's arguments
    goals: list[str]
    on: str  # `rows` or `columns`


@dataclass
class RuleProfile:
    head: str
    source: Source | None
    seconds: float
    facts: int
    orders: list[JoinOrder]


@dataclass(repr=False)
class Profiled(Result):
    answers: int
    seconds: float
    rules: list[RuleProfile]  # slowest first
    strategies: dict[str, list[str]]  # for each way that a predicate was called, those that answered it, in order

    def report(self) -> list[Block]:
        lines = [
            Node(
                f"{rule.head}  {rule.seconds * 1000:,.1f} ms, {counted(rule.facts, 'fact')}",
                str(rule.source or ""),
                children=[Node(", ".join(order.goals), _described(order)) for order in rule.orders],
            )
            for rule in self.rules[:_RULES_SHOWN]
        ]
        if hidden := len(self.rules[_RULES_SHOWN:]):
            lines.append(Node(f"and {counted(hidden, 'quicker rule')}", style="dim"))
        chosen = [Node(f"{call}: {'; then '.join(names)}") for call, names in self.strategies.items()]
        summary = heading(f"{counted(self.answers, 'answer')} in {self.seconds * 1000:,.1f} ms", lines)
        return [summary, heading("strategies", chosen[:_RULES_SHOWN])]

    def to_json(self) -> dict[str, Any]:
        rules = [
            vars(rule) | {"source": rule.source and str(rule.source), "orders": list(map(vars, rule.orders))}
            for rule in self.rules
        ]
        return {"count": self.answers, "seconds": self.seconds, "rules": rules, "strategies": self.strategies}


def profile(base: Base, goal: Term, source: Source | None = None) -> Profiled:
    """Run a goal from cold: nothing that was derived or tabled before helps it."""
    with base:
        base.check_query(goal, source)
        measured = Profile()
        query = base.cold(measured).query(goal, (), shown_variables(goal))
        start = perf_counter()
        answers = len(query.rows())
        seconds = perf_counter() - start
        rules = [_rule(clause, cost) for clause, cost in measured.rules.items() if clause.body != TRUE]
        return Profiled(answers, seconds, sorted(rules, key=lambda rule: -rule.seconds), measured.strategies)


def _rule(clause: Clause, cost: RuleCost) -> RuleProfile:
    orders = {str(order): order for plan, on in cost.plans.items() if (order := _order(plan, on)).goals}
    head = f"the {clause.key[0]}" if is_internal(clause.key) else write(clause.head)
    return RuleProfile(head, clause.source, cost.seconds, cost.facts, list(orders.values()))


def _order(plan: JoinPlan, on: str) -> JoinOrder:
    goals = [literal.goal for literal in plan.written]
    writer = Writer(*goals, *plan.inputs)
    return JoinOrder([writer.name(variable) for variable in variables(*plan.inputs)], writer.texts(goals), on)


def _described(order: JoinOrder) -> str:
    return f"given {', '.join(order.given)}; on {order.on}" if order.given else f"on {order.on}"
