"""`validate` and `do`: taking given steps, on a supposed state or on the base itself."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ...kb.change import Change
from ...kb.clauses import Clause, items_of
from ...kb.errors import KBError, NeverError, Source
from ...kb.goals import COMPARISON_NAMES, conjuncts, goal_of
from ...kb.pddl.plans import read_plan
from ...kb.syntax.writer import write
from ...kb.terms import Term, key_of, standard_order
from ..core.base import Base
from ..core.changes import Changed
from ..core.snapshot import Snapshot
from ..report.model import Block, Node, counted
from ..report.result import Result
from .domain import Domain, operator_of, pddl_names, stated_goal
from .steps import StepFailure, Transition, attempt, first_failure, take, total_cost

_MAX_SHOWN = 20  # facts that `do` lists; more would not fit a screen


@dataclass(repr=False)
class Validation(Result):
    steps: Sequence[Term]
    transitions: list[Transition] = field(default_factory=list)  # of the steps that could be taken
    failure: StepFailure | None = None

    @property
    def valid(self) -> bool:
        return self.failure is None

    @property
    def found(self) -> bool:
        return self.valid

    @property
    def step(self) -> int | None:
        """The step that fails, from 1. If it is the goal that fails, one more than there are steps."""
        return None if self.failure is None else len(self.transitions) + 1

    @property
    def failed(self) -> Term | None:
        return None if self.failure is None else self.failure.condition

    @property
    def cost(self) -> int | float | None:
        return total_cost([each.cost for each in self.transitions]) if self.valid else None

    @property
    def problem(self) -> str:
        assert self.failure is not None
        (condition, _, never, written), taken = self.failure, len(self.transitions)
        if written is None or written == condition or key_of(condition)[0] not in COMPARISON_NAMES:
            need = f"`{write(condition)}`, which does not hold"
        else:
            need = f"`{write(written)}`, which is `{write(condition)}`"
        if taken == len(self.steps):
            return f"after the last step, the goal needs {need}"
        step = f"step {taken + 1}, `{write(self.steps[taken])}`,"
        return f"{step} breaks a `never`: `{write(condition)}`" if never else f"{step} needs {need}"

    def report(self) -> list[Block]:
        if self.failure is None:
            return [Node(f"valid: {counted(len(self.steps), 'step')}, cost {self.cost}", style="good")]
        return [Node(f"not valid: {self.problem}", str(self.failure.source or ""), "bad")]

    def to_json(self) -> dict[str, Any]:
        failed = None if self.failed is None else write(self.failed)
        never = {"violates": failed} if self.failure and self.failure.never else {}
        return {"valid": self.valid, "step": self.step, "failed": failed, "cost": self.cost, **never}


class Done(Changed):
    """A change made by steps, which shows the facts themselves if nothing is watched and they are few."""

    def __init__(self, changed: Changed, new: list[Term], gone: list[Term]) -> None:
        vars(self).update(vars(changed))
        self.new, self.gone = sorted(new, key=standard_order), sorted(gone, key=standard_order)

    def report(self) -> list[Block]:
        if self.gained or self.lost or len(self.new) + len(self.gone) > _MAX_SHOWN:
            return super().report()
        return Changed(self.added, self.removed, self.new, self.gone).report()


def steps_of(base: Snapshot, plan: Term, source: Source | None = None) -> list[Term]:
    """The steps that a user means by a list, by one step, or by the name of a plan file."""
    is_file = isinstance(plan, str) and not plan.isidentifier() and (plan, 0) not in base.theory.state(Domain).by_key()
    if not is_file:
        return items_of(plan)
    placed = list(read_plan(Path(str(plan)).expanduser(), pddl_names(base)))
    if all(len(meanings) == 1 for meanings, _ in placed):
        for (step,), place in placed:
            operator_of(base, step, place)
        return [step for (step,), _ in placed]
    with base:
        state = base.overlay()
        return [_meant(state, meanings, place) for meanings, place in placed]


def _meant(state: Snapshot, meanings: list[Term], place: Source) -> Term:
    """Of steps that a plan file names alike, the first that can be taken in `state`, which then takes it."""
    meanings = [step for step in meanings if key_of(step) in state.theory.state(Domain).by_key()] or meanings
    for step in meanings:
        if isinstance(outcome := attempt(state, step, place), Transition):
            state.suppose(outcome.change)
            return step
    return meanings[0]


def validate(base: Snapshot, goal: Term | None, steps: Sequence[Term], source: Source | None = None) -> Validation:
    """Whether the steps can be taken and reach `goal`. Without one, the stated goal is used, if there is any."""
    with base:
        if goal is None:
            goal = stated_goal(base) if base.store.statements("goal") else "true"
        base.check_query(goal, source)
        result, state = Validation(steps), base.overlay()
        for step in steps:
            base.check_spelling(step, source)
            if isinstance(outcome := take(state, step, source), StepFailure):
                result.failure = outcome
                return result
            result.transitions.append(outcome)
        if not state.holds(goal, source):
            result.failure = first_failure(state, conjuncts(goal_of(goal).term), None)
        return result


def do(base: Base, steps: Sequence[Term], source: Source | None = None) -> Done:
    """Take the steps as one change. No state on the way may break a `never`."""
    with base:
        result = validate(base, "true", steps, source)
        if result.failure and result.failure.never:
            raise NeverError(write(result.failure.condition), result.failure.source)
        if result.failure:
            raise KBError(f"{result.problem}, so nothing was done", source)
        added: dict[Term, Source | None] = {}
        deleted: set[Term] = set()
        for transition in result.transitions:
            deleted |= transition.deleted
            for fact in transition.deleted:
                added.pop(fact, None)
            added |= dict.fromkeys(transition.added, transition.operator.source)
        has_fact = base.store.has_fact
        new, gone = [fact for fact in added if not has_fact(fact)], list(filter(has_fact, deleted - added.keys()))
        changed = base.apply(Change([Clause(fact, source=added[fact]) for fact in new], list(map(Clause, gone))))
        return Done(changed, new, gone)
