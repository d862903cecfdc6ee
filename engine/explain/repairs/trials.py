"""Trying a change to see whether a goal then holds, at a cost that does not follow the size of what is derived."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from itertools import islice

from ....kb.budget import Budget
from ....kb.change import Change
from ....kb.errors import KBError
from ....kb.goals import Goal, goal_of
from ....kb.terms import Term, Var, args_of, key_of, variables
from ....kb.unify import match, substitute
from ...core.integrity import check_supposed
from ...core.snapshot import Snapshot
from ..asking import answers, work_limit
from .days import day_of, is_day, values_at
from .effort import SLOWEST_TRIAL, TRIAL, charge
from .formulas import Path
from .ranges import Cell
from .reach import Dependencies
from .tracing import Tracer, Untraceable
from .tweaks import Point, Tweaks, added, filled, removed

LARGE = 20_000  # derived facts; maintaining more through a change may cost more than asking the goal afresh


class Trials:
    """Tries changes on overlays. If much has been derived, those start with nothing derived, and maintain nothing."""

    def __init__(self, base: Snapshot, goal: Goal) -> None:
        self._base, self._goal = base, goal
        self.nevers = [goal_of(statement.subject or "true") for statement in base.store.statements("never")]
        self.dependencies = Dependencies(base, [goal, *self.nevers])
        is_plain = all(base.kind_of(key) not in ("computed", "python") for key in self.dependencies.keys)
        self.is_large = is_plain and base.derived_facts >= LARGE
        self._origin = base.cold() if self.is_large else base
        self._work_limit = work_limit(base, [goal, *self.nevers])
        self.budget = Budget()

    @contextmanager
    def overlay(self, tweaks: Tweaks) -> Iterator[Snapshot]:
        """The snapshot with a change made. Afterwards, the work that was done in it is charged as one trial."""
        change, work = Change.of(added(tweaks), removed(tweaks)), Budget(self._work_limit)
        change.notes_repeats = True  # as the user's own change would, so that a total refuses a fact entered twice
        try:
            yield self._origin.overlay(change, work)
        finally:
            charge(self.budget, min(TRIAL + work.spent, SLOWEST_TRIAL))

    def newly_true(self, state: Snapshot, goals: Sequence[Goal], tweaks: Tweaks) -> Term | None:
        """An answer in `state` to one of some goals that had none before the change. It asks only what that reaches."""
        reach = self.dependencies.reach(added(tweaks) + removed(tweaks))
        reached = [substitute(goal.term, case) for goal in goals for case in reach.cases(goal)]
        found = [answer for goal in reached for answer in islice(answers(state, goal), 1)]  # all, as one may raise
        return found[0] if found else None

    def works(self, tweaks: Tweaks) -> bool:
        return self.cell(tweaks, (), {}).works

    def cell(self, tweaks: Tweaks, dates: Collection[Var], point: Point) -> Cell:
        """Whether a change works with the numbers of one point, and the conditions under which others do the same.

        A change that leads to an error, such as a division by zero, does not work.
        """
        if not all(is_day(value) for unknown, value in point.items() if unknown in dates):
            return Cell(point, False, [], whole=False)
        path, works, whole = Path(point, dates), False, False
        asks = self._base.controls.python_asks
        with suppress(KBError, Untraceable), self.overlay(filled(tweaks, values_at(point, dates))) as state:
            stays_keyed = self._note_types(tweaks, path)
            check_supposed(state.store, Change.of(added(filled(tweaks, values_at(point, dates)))).add)
            answer = self.newly_true(state, [self._goal], tweaks)
            works = answer is not None and self.newly_true(state, self.nevers, tweaks) is None
            # One answer is enough for the goal to hold, so the trace keeps to the objects of that.
            values = {} if answer is None else match(self._goal.term, answer) or {}
            objects = {v: value for v, value in values.items() if isinstance(value, str) and not day_of(value)}
            tracer = Tracer(self._base, state, self.dependencies, tweaks, path, self.budget)
            for goal in (self._goal.substitute(objects), *self.nevers) if point else ():
                tracer.trace(goal)
            whole = stays_keyed and state.controls.python_asks == asks  # what Python asks the base is not traced
        return Cell(point, works, list(path.conditions), whole, path.is_pinned, path.rounded)

    def _note_types(self, tweaks: Tweaks, path: Path) -> bool:
        """Note that the unknowns in `integer` columns are whole. False if one is in a key, which has holes."""
        is_free = True
        for fact in added(tweaks):
            if declaration := self._base.store.declaration(key_of(fact)):
                for position, column in declaration.typed:
                    if column.type == "integer" and type(unknown := args_of(fact)[position]) is Var:
                        path.is_whole(path.unknowns[unknown])
                is_free &= declaration.key is None or not variables(*declaration.key_of(args_of(fact)))
        return is_free

    def derivation_will_do(self, tweaks: Tweaks) -> bool:
        """Whether deriving the goal from these new facts and the present answers can stand for a trial.

        A trial with nothing derived would have to find all those answers again, and with joins alone it is sure to.
        """
        if not self.is_large or removed(tweaks) or not self._is_datalog:
            return False
        declarations = [self._base.store.declaration(key) for key in self.dependencies.keys]
        if any(each and (each.typed or each.key is not None) for each in declarations):
            return False
        return not any(map(self.dependencies.reach(added(tweaks)).touches, self.nevers))

    @cached_property
    def _is_datalog(self) -> bool:
        """Whether the goal rests on joins alone, so that more facts take no answer away, raise no error, and end."""
        base = self._base
        bodies = [self._goal, *(rule.goal for rule in Dependencies(base, [self._goal]).rules)]
        return all(
            polarity.positive
            and base.kind_of(atom.key) in ("user", "undefined")
            and not base.program.component(atom.term).unbounded
            for body in bodies
            for atom, polarity in body.polarities()
        )
