"""`plan`."""

from dataclasses import dataclass

from ...kb.errors import Source
from ...kb.terms import Term, row_order
from ...kb.unify import Bindings
from ..base import Base
from .domain import operators
from .effort import Effort
from .lifted import LiftedSearch
from .steps import Simulation, Transition, total_cost


@dataclass
class Plan:
    steps: list[Term] | None
    cost: int | float | None
    bindings: Bindings


def find_plan(base: Base, goal: Term, optimal: bool = False, source: Source | None = None) -> Plan:
    with base:
        base.check_query(goal, source)
        steps = LiftedSearch(base, operators(base), goal, Effort(base, 1e7), True).run(optimal)
        if steps is None:
            return Plan(None, None, {})
        with Simulation(base) as simulation:
            taken = [each for each in map(simulation.take, steps) if isinstance(each, Transition)]
            bindings = min(base.solve(goal), key=lambda solution: row_order(solution.values()))
        return Plan(steps, total_cost(each.cost for each in taken), bindings)
