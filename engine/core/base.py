"""A snapshot that changes: atomically, with `never` checked, watches told, and a history to undo."""

from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import islice
from typing import NamedTuple, Self

from ...kb.change import Change
from ...kb.clauses import Statement
from ...kb.edits import Edit
from ...kb.errors import KBError, NeverError, Source
from ...kb.goals import TRUE, Goal, conjoin, goal_of
from ...kb.interrupts import interrupts_held
from ...kb.store import Store
from ...kb.syntax.writer import write, write_key
from ...kb.terms import Key
from ..rules import Builtin, check_goals, refusal
from .changes import Changed, Watches
from .head_arithmetic import unevaluated
from .integrity import check_columns, check_facts
from .snapshot import Snapshot

MAX_UNDO = 1000
_MAX_SUGGESTIONS = 20  # in one change; finding the nearest names is slow, and a file with more has another fault


class Problem(NamedTuple):
    message: str
    source: Source | None = None


class Base(Snapshot):
    """An overlay of a base is a base too, and can be changed further. It has no history, watches or reactions."""

    def __init__(self, store: Store | None = None, origin: Self | None = None) -> None:
        super().__init__(store, origin)
        self.warnings: list[Problem] = origin.warnings if origin else []  # for the caller to show and clear
        self.issue_warnings: Callable[[], None] = lambda: None  # called before a change stands, which it may prevent
        self._owns_symbols = store is None
        self.history: deque[list[Edit]] = deque(maxlen=0 if origin else MAX_UNDO)
        self.reactions: list[Callable[[Base, list[Edit]], None]] = []  # may add to a change before it is checked
        self.listeners: list[Callable[[list[Edit]], None]] = []  # told of each change, and each undo, once it stands
        self.watches = Watches()
        self.may_gain_numerals = True  # false only on a stage whose case has no numerals; see join_check.py
        self.changes = 0  # how many changes have been made, counting each `undo` as one
        self._history_from = 0  # the lowest value of `changes` to which the history can lead back
        self._edits: list[Edit] | None = None  # of the transaction under way
        self._followed: Edit | None = None  # the latest edit that was finished, derived facts and all

    def _tidy(self, interrupted: bool) -> None:
        if interrupted and self._edits is not None:  # it landed between a `with` and its context manager
            self._abandon(self._edits, 0)
            self._edits = None
        super()._tidy(interrupted)
        if self._owns_symbols:  # a copy shares them with a base that may be in the middle of a query
            self.store.codes.collect_garbage(self.version)

    def warn(self, message: str, source: Source | None = None) -> None:
        self.warnings.append(Problem(message, source))

    def apply(self, change: Change) -> Changed:
        """Make a change, all or nothing. Inside a transaction it is part of that, and is checked at its end."""
        with self, self.transaction() as changed:
            assert self._edits is not None
            self._edit(change, self._edits)
        return changed

    @contextmanager
    def transaction(self) -> Iterator[Changed]:
        """Every change made inside is one step for `undo`, and none stands if it raises. The outcome is set on exit."""
        changed, outermost = Changed(), self._edits is None
        with ExitStack() as commit, self._recording() as edits:
            start = len(edits)
            yield changed
            if outermost:
                self._react(edits)
                self._check(edits)
            changed.count(edits if outermost else edits[start:])
            if outermost:
                self._commit(changed, commit)
                self.history.append(edits)
                self.changes += 1

    def undo(self) -> Changed:
        if not self.history:
            raise KBError("there is nothing to undo")
        changed = Changed()
        with self, ExitStack() as commit, self._recording() as inverses:
            for edit in reversed(self.history[-1]):
                inverses.append(inverse := Edit())
                self._revert(edit, inverse)
            changed.count(inverses)
            self._commit(changed, commit)
            self.history.pop()
            self._history_from = self.changes = self.changes + 1
        return changed

    def define(self, key: Key, builtin: Builtin) -> None:
        self._history_from = self.changes = self.changes + 1
        super().define(key, builtin)

    def as_it_was(self, changes: int) -> Self | None:
        """A snapshot of the time when `changes` had that value, or None if the history does not lead back there."""
        if changes < self._history_from or self.changes - changes > len(self.history) or self._edits:
            return None
        earlier = self.overlay()
        for edits in islice(reversed(self.history), self.changes - changes):
            for edit in reversed(edits):
                earlier._revert(edit, Edit())
        return earlier

    def suppose(self, change: Change) -> None:
        with self._recording() as edits:
            self._edit(change, edits)
            for reaction in self.root.reactions:
                reaction(self, list(edits))

    @contextmanager
    def _recording(self) -> Iterator[list[Edit]]:
        """The edits made so far. Those made inside are taken back if it raises."""
        outer = self._edits
        edits = self._edits = [] if outer is None else outer
        start = len(edits)
        try:
            yield edits
        except BaseException as error:
            self._complete(error)
            self._abandon(edits, start)
            raise
        finally:
            if self._edits is edits:
                self._edits = outer
            if outer is None:
                self._followed = None

    def _abandon(self, edits: list[Edit], start: int) -> None:
        if len(edits) > start:
            with interrupts_held():
                self._roll_back(edits, start)

    def _revert(self, edit: Edit, inverse: Edit) -> None:
        self.store.revert(edit, inverse)
        self._follow(inverse)

    def _follow(self, edit: Edit) -> None:
        super()._follow(edit)
        self._followed = edit

    def _roll_back(self, edits: list[Edit], start: int) -> None:
        if edits[-1] is not self._followed:  # it was cut short anywhere, so nothing derived or indexed is trusted
            self._solver.forget_all()
        while len(edits) > start:
            self._revert(edits[-1], Edit())
            edits.pop()
        self._followed = edits[-1] if edits else None

    def _react(self, edits: list[Edit]) -> None:
        for reaction in self.reactions:
            reaction(self, list(edits))

    def _check(self, edits: list[Edit]) -> None:
        goals = [rule.goal for edit in edits for rule in edit.rules_added]
        goals += [_condition(each) for edit in edits for each in edit.declared]
        check_goals(goals, self.program)
        check_facts(self.store, edits)
        check_columns(self.store, edits)
        if any(edits) and (violation := self.violation()):
            raise NeverError(write(violation[0]), violation[1].source)
        undefined = {
            key: goal.source for goal in goals[::-1] for key in goal.called_keys() if self.kind_of(key) == "undefined"
        }
        for count, (key, source) in enumerate(reversed(undefined.items())):
            advice = self.suggestion(key) if count < _MAX_SUGGESTIONS else ""
            self.warn(refusal(key) or f"`{write_key(key)}` has no facts or rules, so it never holds{advice}", source)
        for rule in [rule for edit in edits for rule in edit.rules_added if rule.owner is None]:
            if message := unevaluated(rule, self.store):
                self.warn(message, rule.source)
        for never in [each for edit in edits for each in edit.declared if each.word == "never"]:
            missing = self.query(_condition(never).term).predicate.component.undefined
            if missing and missing.key not in undefined:
                name = write_key(missing.key)
                self.warn(
                    f"this `never` depends on `{name}`, which is undefined, so it may miss what it forbids",
                    never.source,
                )

    def _commit(self, changed: Changed, afterwards: ExitStack) -> None:
        """From here on the change stands, and no interrupt comes between it and those who must hear of it."""
        self.watches.follow_columns(self.store.operators.named)
        disturbed = self._solver.database.disturbed
        changed.follow(watches := self.watches.reached(reached := list(disturbed)))
        self.issue_warnings()
        for watch in reversed(watches):
            afterwards.callback(watch.notify)
        afterwards.enter_context(interrupts_held())
        for listener in reversed(self.listeners):
            afterwards.callback(listener, changed.edits)
        disturbed.difference_update(reached)
        for watch in watches:
            self.watches.accept(watch)


def _condition(statement: Statement) -> Goal:
    """The goal that a statement asks of the base."""
    subject = statement.subject or TRUE
    if statement.word in ("never", "goal"):
        return goal_of(subject, statement.source)
    return goal_of(conjoin(statement.items("pre")), statement.source, head=subject)
