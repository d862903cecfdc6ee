"""`plan`: a plan for a goal, or the reason that there is none."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from ...kb.errors import KBError, Source
from ...kb.pddl.names import Names
from ...kb.stack import recursive
from ...kb.syntax.writer import Writer, write
from ...kb.terms import Term, is_number
from ...kb.unify import Bindings, substitute
from ...kb.values import to_json
from ..core.answers import shown_variables
from ..core.base import Base
from ..core.sorting import in_order
from ..report.model import Block, Node, counted, heading
from ..report.result import Result
from .domain import stated_goal
from .effort import Effort
from .ground import GroundPlan
from .links import Link, Role, causal_links, ground_roles, made_true, proof_leaves
from .planner import Planner
from .steps import Simulation, Transition, attempt, total_cost

if TYPE_CHECKING:
    from .blockers import Blocker


@dataclass(repr=False)
class Plan(Result):
    """`steps` is None if no plan exists, and `blocker` then says why."""

    steps: list[Term] | None
    cost: int | float | None = None
    bindings: Bindings = field(default_factory=dict)  # of the goal's variables, after the last step
    links: list[Link] = field(default_factory=list)
    optimal: bool = False
    blocker: "Blocker | None" = None
    names: Names = field(default_factory=Names)

    @property
    def found(self) -> bool:
        return self.steps is not None

    def report(self) -> list[Block]:
        if self.steps is None:
            return [Node("no plan exists", style="bad", children=[_blocker_node(self.blocker)] if self.blocker else [])]
        values = [Node(f"{variable.name} = {write(value, 699)}") for variable, value in self.bindings.items()]
        if not self.steps:
            return [Node("the goal already holds", style="good"), *values]
        provided: dict[int, dict[Term, list[int]]] = {}
        for provider, condition, consumer in self.links:
            provided.setdefault(provider, {}).setdefault(condition, []).append(consumer)
        lines = []
        for number, step in enumerate(self.steps, 1):
            uses = [f"{write(each)} for {self._named(later)}" for each, later in provided.get(number, {}).items()]
            lines.append(Node(f"{number:>{len(str(len(self.steps)))}}. {write(step)}", "; ".join(uses)))
        title = f"{'cheapest plan' if self.optimal else 'plan'}: {counted(len(lines), 'step')}, cost {self.cost}"
        return [heading(title, lines), *values]

    def _named(self, consumers: list[int]) -> str:
        steps = [str(number) for number in consumers if number <= len(self.steps or ())]
        parts = [f"step{'s' * (len(steps) > 1)} {', '.join(steps)}"] if steps else []
        return " and ".join(parts + ["the goal"] * (len(steps) < len(consumers)))

    def to_json(self) -> dict[str, Any]:
        result = {
            "plan": None if self.steps is None else list(map(write, self.steps)),
            "cost": self.cost,
            "bindings": {variable.name: to_json(value) for variable, value in self.bindings.items()},
            "links": [
                {"from": link.provider, "to": link.consumer, "condition": write(link.condition)} for link in self.links
            ],
        }
        if self.blocker:
            result |= _blocker_json(self.blocker)
        return result

    def own_format(self, suffix: str) -> str | None:
        from ...kb.pddl.plans import write_plan

        if suffix != ".plan":
            return None
        return "; no plan exists\n" if self.steps is None else write_plan(self.steps, self.cost or 0, self.names)


@recursive
def _blocker_node(blocker: "Blocker") -> Node:
    way = [] if blocker.way is None else [blocker.way]
    writer = Writer(*way, *blocker.conditions)
    conditions = ", ".join(writer.texts(blocker.conditions))
    if not way:
        text = f"{conditions} {'are' if len(blocker.conditions) > 1 else 'is'} out of reach"
    else:
        text = f"{writer.text(way[0])} needs {conditions}" if conditions else writer.text(way[0])
    text += f": {blocker.reason}" if blocker.reason else ""
    return Node(text, str(blocker.source or ""), children=[_blocker_node(cause) for cause in blocker.causes])


def _blocker_json(blocker: "Blocker") -> dict[str, Any]:
    """The goals that are out of reach, and the conditions at the root of that."""
    pending, leaves = [blocker], []
    for each in pending:
        pending += each.causes
        leaves += [] if each.causes else [each]
    writer = Writer(*[condition for each in pending for condition in each.conditions])
    blockers = [text for leaf in leaves for text in writer.texts(leaf.conditions)]
    return {
        "unreachable": writer.texts(blocker.conditions),
        "blockers": list(dict.fromkeys(blockers)),
        "reason": leaves[0].reason,
    }


def find_plan(
    base: Base, goal: Term | None = None, optimal: bool = False, source: Source | None = None, effort: Any = 1
) -> Plan:
    """With no goal, the stated one. Raises `GaveUp` after `effort` times the usual amount of search."""
    if not is_number(effort) or not 0 < effort <= 1e9:
        raise KBError("`effort:` takes a positive number: how many times the usual search to allow", source)
    with base:
        goal = stated_goal(base, source) if goal is None else goal
        base.check_query(goal, source)
        nevers = [statement.subject or "true" for statement in base.store.statements("never")]
        planner = Planner(base, goal, nevers, source)
        found = planner.search(goal, optimal, Effort(base, effort))
        if found is None:
            from .blockers import find_blocker

            return Plan(None, blocker=find_blocker(base, goal, planner))
        plan = _from_ground(base, goal, found) if isinstance(found, GroundPlan) else _replayed(base, goal, found, True)
        plan.optimal, plan.names = optimal, Names(base.store.statements("pddl"))
        return plan


def _from_ground(base: Base, goal: Term, found: GroundPlan) -> Plan:
    if found.doubtful or shown_variables(goal):
        plan = _replayed(base, goal, found.steps, False)
    else:
        plan = Plan(found.steps, found.cost)
    plan.links = causal_links(ground_roles(found.task, found.actions))
    return plan


def _replayed(base: Base, goal: Term, steps: list[Term], with_links: bool) -> Plan:
    """Take the steps in the rule engine, which refuses one that has two outcomes, and knows the goal's values."""
    costs, roles = [], []
    with Simulation(base) as simulation:
        for step in steps:
            transition = attempt(base, step)
            assert isinstance(transition, Transition), f"{write(step)} was planned, but cannot be taken"
            if with_links:
                needs = proof_leaves(base, substitute(transition.operator.precondition, transition.bindings))
                roles.append(Role(needs, made_true(base, transition)))
            simulation.advance(transition)
            costs.append(transition.cost)
        shown = shown_variables(goal)
        bindings = dict(zip(shown, in_order(base.query(goal, (), shown).rows())[0]))
        if with_links:
            roles.append(Role(proof_leaves(base, substitute(goal, bindings))))
    return Plan(steps, total_cost(costs), bindings, causal_links(roles))
