"""Where the time of a query goes, rule by rule."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from time import perf_counter
from typing import Any

from ...kb.clauses import Clause
from ...kb.syntax.writer import write
from ...kb.terms import variables
from ...kb.unify import Bindings, substitute_row
from .analysis.procedures import JoinPlan, Procedure
from .totals.generated import CHECK

_CHECKS = Clause(CHECK, CHECK)  # all the rules that check totals are shown as this one


@dataclass
class RuleCost:
    seconds: float = 0  # its own, less that of the rules it called
    facts: int = 0  # found, whether new or not
    plans: dict[JoinPlan, str] = field(default_factory=dict)  # each order that it ran in, on `rows` or `columns`


class Profile:
    def __init__(self) -> None:
        self.rules: dict[Clause, RuleCost] = {}
        self.strategies: dict[str, list[str]] = {}
        self._running: list[RuleCost] = []
        self._since = perf_counter()

    def note(self, procedure: Procedure, strategy: str) -> None:
        """Record a strategy under the procedure's adornment, as in `path(in, out)`."""
        predicate, (args, inputs, _) = procedure.predicate, procedure.adornment
        if predicate.is_query or not (predicate.helper or predicate.original):
            marks: Bindings = {variable: "in" if variable in inputs else "out" for variable in variables(*args)}
            call = "the query" if predicate.is_query else write(predicate.goal(substitute_row(args, marks)))
            if strategy not in self.strategies.setdefault(call, []):
                self.strategies[call].append(strategy)

    def measure(self, plan: JoinPlan, function: Callable[..., Any]) -> Callable[..., Any]:
        """Wrap a compiled plan, whose last two arguments are its answers and its goal."""

        def measured(first: Any, second: Any, third: Any, fourth: Any = ...) -> Any:
            out = second if fourth is ... else third
            cost, before = self._enter(plan, "rows"), len(out)
            try:
                return function(first, second, third) if fourth is ... else function(first, second, third, fourth)
            finally:
                cost.facts += len(out) - before
                self._leave()

        return measured

    def measure_chunks(self, plan: JoinPlan, chunks: Iterator[Any]) -> Iterator[Any]:
        cost = self._enter(plan, "columns")
        try:
            for chunk in chunks:
                cost.facts += len(chunk[0])
                yield chunk
        finally:
            self._leave()

    def _enter(self, plan: JoinPlan, how: str) -> RuleCost:
        self._charge()
        is_check = plan.rule.clause.body is CHECK
        cost = self.rules.setdefault(_CHECKS if is_check else plan.rule.clause, RuleCost())
        if not is_check:
            cost.plans[plan] = how
        self._running.append(cost)
        return cost

    def _leave(self) -> None:
        self._charge()
        self._running.pop()

    def _charge(self) -> None:
        now = perf_counter()
        if self._running:
            self._running[-1].seconds += now - self._since
        self._since = now
