"""`plan`: a plan for a goal, or the reason that there is none."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

from ...kb.budget import OutOfWork
from ...kb.declarations import is_counted
from ...kb.errors import EvaluationError, KBError, Source
from ...kb.goals import Goal, goal_of
from ...kb.pddl.names import Names
from ...kb.pddl.plans import write_plan
from ...kb.syntax.operators import STANDARD
from ...kb.syntax.writer import Writer, write
from ...kb.terms import Term, is_number
from ...kb.unify import Bindings, substitute
from ...kb.values import to_json
from ..core.answers import shown_variables
from ..core.snapshot import Snapshot
from ..core.sorting import in_order
from ..report.model import Block, Node, counted, heading
from ..report.result import Result
from .blockers import Blocker, find_blocker
from .domain import pddl_names, stated_goal
from .effort import GaveUp, SearchBudget
from .links import Link, ProofLeaves, Role, causal_links, made_true
from .planner import Found, GoalPlanner
from .steps import ClashError, Transition, advance, attempt, total_cost

_MAX_EFFORT = 1e9  # far more than could ever be spent; it keeps the limits finite
_UNSTEADY = "`{}` held during the search, but not when the plan was checked; has a Python predicate changed its answer?"


class Restriction(NamedTuple):
    """The steps that a plan had to take and to avoid; and the plan, with its cost, for when any step will do."""

    required: Sequence[Term]
    forbidden: Sequence[Term]
    steps: Sequence[Term]
    cost: int | float

    def __str__(self) -> str:
        lists = {"with": self.required, "without": self.forbidden}
        return " and ".join(f"{word} {', '.join(map(write, steps))}" for word, steps in lists.items() if steps)


class Excuse(NamedTuple):
    """A change to the facts after which there is a plan, and that plan. Each pair is an old fact and a new one."""

    changes: Sequence[tuple[Term | None, Term | None]]
    steps: Sequence[Term]
    cost: int | float

    def __str__(self) -> str:
        texts = [[write(fact) for fact in pair if fact is not None] for pair in self.changes]
        verbs = ["add" if old is None else "remove" if new is None else "replace" for old, new in self.changes]
        return " and ".join(f"{verb} {' with '.join(facts)}" for verb, facts in zip(verbs, texts))

    def to_json(self) -> dict[str, Any]:
        old, new = [[write(fact) for fact in facts if fact is not None] for facts in zip(*self.changes)]
        return {"add": new, "del": old, "where": [], "plan": list(map(write, self.steps)), "cost": self.cost}


@dataclass(repr=False)
class Plan(Result):
    """`steps` is None if no plan exists, and `blocker` then says why."""

    steps: list[Term] | None
    cost: int | float | None = None
    bindings: Bindings = field(default_factory=dict)  # of the goal's variables, after the last step
    links: list[Link] = field(default_factory=list)
    optimal: bool = False
    blocker: Blocker | None = None
    names: Names = field(default_factory=Names)
    restriction: Restriction | None = None  # under `with:` or `without:`, if there is a plan without them
    repairs: list[Excuse] | None = None  # under `changing:`

    @property
    def extra_cost(self) -> int | float | None:
        """How much more the plan costs for the steps that it had to take or to avoid."""
        return (
            None if self.restriction is None or self.cost is None else total_cost([self.cost, -self.restriction.cost])
        )

    @property
    def found(self) -> bool:
        return self.steps is not None

    def report(self) -> list[Block]:
        return [*self._outcome(), *self._comparison(), *self._repairs()]

    def _comparison(self) -> list[Node]:
        if (other := self.restriction) is None:
            return []
        free = f"{counted(len(other.steps), 'step')}, cost {other.cost}"
        if self.extra_cost is None:
            title = f"There is none {other}, but otherwise there is one of {free}"
        elif self.extra_cost:
            title = f"Doing it {other} costs {self.extra_cost} more than this plan of {free}"
        else:
            return [Node(f"Doing it {other} costs nothing more")]
        return [heading(title, [f"{number}. {write(step)}" for number, step in enumerate(other.steps, 1)])]

    def _repairs(self) -> list[Node]:
        if self.steps is not None or self.repairs is None:
            return []
        if not self.repairs:
            return [
                Node("no repair: a bounded search found no change to a few of those facts that gives a plan", "", "dim")
            ]
        lines = [
            Node(f"{number}. {each}", f"{counted(len(each.steps), 'step')}, cost {each.cost}")
            for number, each in enumerate(self.repairs, 1)
        ]
        return [heading(f"There would be one with {'any one of these changes' if lines[1:] else 'this change'}", lines)]

    def _outcome(self) -> list[Node]:
        if self.steps is None:
            return [Node("no plan exists", style="bad", children=[_blocker_node(self.blocker)] if self.blocker else [])]
        values = [
            Node(f"{variable.name} = {write(value, STANDARD.infix['='][2])}")
            for variable, value in self.bindings.items()
        ]
        if not self.steps:
            return [Node("the goal already holds", style="good"), *values]
        provided: dict[int, dict[Term, list[int]]] = {}
        for provider, condition, consumer in self.links:
            provided.setdefault(provider, {}).setdefault(condition, []).append(consumer)
        lines = []
        for number, step in enumerate(self.steps, 1):
            uses = [f"{write(each)} for {self._named(later)}" for each, later in provided.get(number, {}).items()]
            lines.append(Node(f"{number:>{len(str(len(self.steps)))}}. {write(step)}", "; ".join(uses)))
        targets = [*lines, Node("the goal", style="good")]
        for provider, condition, consumer in self.links:
            lines[provider - 1].links.append((write(condition), targets[consumer - 1]))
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
        if self.restriction:
            otherwise = {"plan": list(map(write, self.restriction.steps)), "cost": self.restriction.cost}
            result |= {"otherwise": otherwise, "extra_cost": self.extra_cost}
        if self.repairs is not None:
            result["repairs"] = [repair.to_json() for repair in self.repairs]
        return result

    def own_format(self, suffix: str) -> str | None:
        if suffix != ".plan":
            return None
        return "; no plan exists\n" if self.steps is None else write_plan(self.steps, self.cost or 0, self.names)


def _written(blocker: Blocker) -> list[Term]:
    return [goal.written for goal in blocker.conditions]


def _blocker_node(blocker: Blocker) -> Node:
    way = [] if blocker.way is None else [blocker.way]
    writer = Writer(*way, *_written(blocker))
    parts = [*writer.texts(_written(blocker)), *[f"the step {write(step)}" for step in blocker.steps]]
    conditions = ", ".join(parts)
    if not way:
        text = f"{conditions} {'are' if len(parts) > 1 else 'is'} out of reach"
    else:
        text = f"{writer.text(way[0])} needs {conditions}" if conditions else writer.text(way[0])
    text += f": {blocker.reason}" if blocker.reason else ""
    return Node(text, str(blocker.source or ""), children=[_blocker_node(cause) for cause in blocker.causes])


def _blocker_json(blocker: Blocker) -> dict[str, Any]:
    """The goals that are out of reach, and the conditions at the root of that."""
    pending, leaves = [blocker], []
    for each in pending:
        pending += each.causes
        leaves += [] if each.causes else [each]
    writer = Writer(*[condition for each in pending for condition in _written(each)])
    blockers = [text for leaf in leaves for text in (*writer.texts(_written(leaf)), *map(write, leaf.steps))]
    return {
        "unreachable": [*writer.texts(_written(blocker)), *map(write, blocker.steps)],
        "blockers": list(dict.fromkeys(blockers)),
        "reason": leaves[0].reason,
    }


def find_plan(
    base: Snapshot,
    goal: Term | None = None,
    optimal: bool = False,
    source: Source | None = None,
    effort: Any = 1,
    leaves: ProofLeaves | None = None,
    explains: bool = True,
) -> Plan:
    """A plan for `goal`, or for the stated goal. Raises `GaveUp` after `effort` times the usual amount of search.

    Without `leaves`, a plan that lifted search finds has no causal links. Without `explains`, no blocker is sought.
    """
    if not is_number(effort) or not 0 < effort <= _MAX_EFFORT:
        raise KBError("`effort:` takes a positive number: how many times the usual search to allow", source)
    with base:
        goal = stated_goal(base, source) if goal is None else goal
        check = base.check_names if base.store.statements("pddl") else base.check_query  # PDDL has no texts to mistake
        check(goal, source)
        search = partial(_search, base, goal_of(goal, source, outputs=()), optimal, effort, leaves, explains)
        # A Python predicate that never asks the base gives the same answers in every state. Only running it shows that.
        asks = base.controls.python_asks
        try:
            plan = search(python_is_opaque=False)
            if base.controls.python_asks == asks:
                return plan
        except KBError:
            if base.controls.python_asks == asks:
                raise
        return search(python_is_opaque=True)


def _search(
    base: Snapshot,
    goal: Goal,
    optimal: bool,
    effort: float,
    leaves: ProofLeaves | None,
    explains: bool,
    python_is_opaque: bool,
) -> Plan:
    nevers = [goal_of(each.subject or "true", each.source, outputs=()) for each in base.store.statements("never")]
    planner, budget = GoalPlanner(base, goal, nevers, python_is_opaque), SearchBudget(base, effort)
    try:
        if optimal:
            planner.check_steps_are_listed()
        found = planner.search(goal, optimal, budget)
        if not isinstance(found, list | None):
            with suppress(ClashError):  # the ground task allows a step whose `set:` effects clash only in some states
                return _from_ground(base, goal, found, optimal)
            found = planner.search_lifted(goal, optimal, budget)
    except OutOfWork:
        advice = "a plan may still exist, and `effort: 10` searches ten times as long"
        raise GaveUp(f"the search gave up after {budget.states:,} states; {advice}") from None
    if found is None:
        planner.check_steps_are_listed()
        return Plan(None, blocker=find_blocker(base, goal, planner) if explains else None)
    costs, bindings, roles = _replay(base, goal, found, leaves)
    return Plan(found, total_cost(costs), bindings, causal_links(roles), optimal, names=pddl_names(base))


def _from_ground(base: Snapshot, goal: Goal, found: Found, optimal: bool) -> Plan:
    needs_replay = found.needs_replay or any(map(is_counted, base.store.statements("relation")))  # for types and keys
    bindings = _replay(base, goal, found.steps)[1] if needs_replay or shown_variables(goal.written) else {}
    links = causal_links(found.roles)
    return Plan(found.steps, total_cost(found.costs), bindings, links, optimal, names=pddl_names(base))


def _replay(
    base: Snapshot, goal: Goal, steps: list[Term], leaves: ProofLeaves | None = None
) -> tuple[list[int | float], Bindings, list[Role]]:
    """Take the steps as `validate` would. Gives their costs, the goal's values, and with `leaves` the roles of both."""
    costs, roles, state = [], [], base.overlay()
    for step in steps:
        transition = attempt(state, step)
        if not isinstance(transition, Transition):
            raise EvaluationError(_UNSTEADY.format(write(transition.condition)), transition.source)
        if leaves:
            needs = leaves(state, substitute(transition.operator.precondition, transition.bindings))
            roles.append(Role(needs, made_true(state, transition)))
        advance(state, transition)
        costs.append(transition.cost)
    shown = shown_variables(goal.written)
    if not (rows := in_order(state.query(goal.written, (), shown).rows())):
        raise EvaluationError(_UNSTEADY.format(write(goal.written)), goal.source)
    bindings = dict(zip(shown, rows[0]))
    if leaves:
        roles.append(Role(leaves(state, substitute(goal_of(goal.written).term, bindings))))
    return costs, bindings, roles
