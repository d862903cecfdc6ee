"""`Case`: a read-only `KnowledgeBase` in which some facts are assumed."""

from collections.abc import Callable
from functools import wraps
from inspect import getmembers, isfunction
from typing import Any, Self, TypeVar
from weakref import finalize

from ...kb.errors import KBError
from ...kb.store import COLUMN_ROWS
from ...kb.syntax.operators import Operators, start_using, stop_using, using
from ..core.answers import Answers
from ..core.base import Base
from ..report.model import counted
from . import features
from .facade import Facade, handles_operators, issue
from .knowledge_base import KnowledgeBase, Text

# The methods of `KnowledgeBase` that a case does not simply ask of its own facts.
_CHANGING = (
    *("add", "add_rows", "retract", "change", "undo", "do", "watch", "unwatch"),
    *("predicate", "set", "load", "reload", "save"),
)
_DEFINING = "formulate", "abstract"  # a case gives their result, and keeps no definition
_LOCKING = ("compare",)  # it takes the locks of two bases, in an order of its own


_Class = TypeVar("_Class", bound=type)


def _adapting_inherited_methods(cls: _Class) -> _Class:
    """Give a class its own version of each public method that it inherits, as `_in_case` makes it."""
    for name, method in getmembers(cls, isfunction):
        if not name.startswith("_") and name not in vars(cls) and name not in _LOCKING:
            setattr(cls, name, _in_case(name, method))
    return cls


def _in_case(name: str, method: Callable[..., Any]) -> Callable[..., Any]:
    """A method of `KnowledgeBase` for a case: refused if it changes the base, and otherwise run under its lock."""

    @wraps(method)
    def run(case: "Case", /, *args: object, **named: object) -> Any:
        if name in _CHANGING:
            raise KBError(f"a case is read-only, so it has no `{name}`; call that on the base, or use `assuming`")
        with case._under.root as root:
            try:
                return method(case._scratch() if name in _DEFINING else case, *args, **named)
            finally:
                _issue_warnings(root)

    return run


@_adapting_inherited_methods
class Case(KnowledgeBase):
    """A base with some facts assumed, as `assuming` gives it. It has every method that asks, and none that changes.

    A small case is answered on a stage (staging.py), and gets an overlay of its own only if it needs one.
    """

    _staged: "features.Staged | None" = None
    _assumed: "features.Assumed | None" = None
    _overlay: Base | None = None

    def __init__(self, origin: Facade, facts: Any, named: dict[str, Any]) -> None:
        self._calls, self._origin = origin._calls, origin
        with origin._calls.lock:
            self._under = base = origin.base
            self._versions = base.version, base.root.version
            self._changes = base.changes if base is base.root else None  # a Python predicate is given other snapshots
            stages = base.state(features.Stages)
            if facts is None and (staged := stages.admit_rows(named)):
                self._staged = staged
                return
            with base.root, using(base.store.operators):
                try:
                    self._assumed = features.read_assumptions(base, facts, named)
                    self._staged = stages.admit(self._assumed)
                    if self._staged is None:
                        self._make_overlay()
                finally:
                    _issue_warnings(base.root)

    assuming = KnowledgeBase.assuming  # as it is, since a case made from this one takes the lock itself

    @handles_operators
    def ask(self, goal: Text, /, limit: int | None = None, **parameters: object) -> Answers:
        """The answers in this case, each a dictionary by variable name."""
        root = self._under.root
        answers: Answers | None = root.alone(self._on_stage, goal, parameters, False) if limit is None else None
        if answers is not None:
            return answers
        with root:
            return super().ask(goal, limit, **parameters)

    @handles_operators
    def holds(self, goal: Text, /, **parameters: object) -> bool:
        """Whether the goal has an answer in this case."""
        verdict: bool | None = self._under.root.alone(self._on_stage, goal, parameters, True)
        if verdict is not None:
            return verdict
        with self._under.root:
            return super().holds(goal, **parameters)

    def __repr__(self) -> str:
        change = self.assumptions.change
        return f"<Case: {counted(len(change.add) + sum(map(len, change.tables)), 'clause')} assumed>"

    @property
    def assumptions(self) -> "features.Assumed":
        """The facts that the case assumes, in a form that can be assumed of another base too."""
        if self._assumed is None:
            assert self._staged is not None
            self._assumed = self._staged.assumed()
        return self._assumed

    @property
    def base(self) -> Base:
        with self._under.root as root:
            if self._versions != (self._under.version, root.version):
                under, self._assumed = self._as_it_was(root), self.assumptions
                self._staged = self._overlay = None
                self._under, self._versions = under, (under.version, root.version)
            if (overlay := self._overlay) is None:
                overlay = self._make_overlay()
                _issue_warnings(root)
            return overlay

    def _make_overlay(self) -> Base:
        overlay = self._overlay = self.assumptions.on(self._under)
        if any(len(table) >= COLUMN_ROWS for table in self.assumptions.change.tables):
            finalize(self, overlay.release).atexit = False
        return overlay

    def _as_it_was(self, root: Base) -> Base:
        """The snapshot that the case was made from, rebuilt now that the base has changed."""
        if isinstance(self._origin, Case):
            return self._origin.base
        if self._changes is None or (earlier := root.as_it_was(self._changes)) is None:
            raise KBError("the base has changed since this case was made; make the case again with `assuming`")
        return earlier

    @property
    def _operators(self) -> Operators:
        """The operators of the base under the case, so that reading a goal does not make the overlay."""
        return (self._under if self._versions[1] == self._under.root.version else self.base).store.operators

    def _quickest(self, goal: str, parameters: dict[str, object]) -> tuple[Base, bool | None]:
        """The stage and its verdict on the goal, if the stage can answer; otherwise the overlay and None.

        The caller must hold the base until it has finished with the stage.
        """
        holds = self._on_stage(goal, parameters, True) if self._under.root.depth == 1 else None
        if holds is not None and self._staged:
            return self._staged.stage.snapshot, holds
        return self.base, None

    def _assumed_in(self, other: Base) -> Base:
        under = self._origin._assumed_in(other)
        return self.assumptions.following(self._under, under).on(under)

    def _on_stage(self, goal: Any, parameters: dict[str, object], verdict_only: bool) -> Any:
        """What `holds` or `ask` gives, or None if the case's own overlay must be asked. Nothing else may be running."""
        staged, under = self._staged, self._under
        if staged is None or type(goal) is not str or self._versions != (under.version, under.root.version):
            return None
        token = start_using(under.store.operators)
        try:
            return staged.answer(goal, parameters, verdict_only)
        finally:
            stop_using(token)

    def _scratch(self) -> Self:
        """A copy of the case on a further overlay, in which a method may define things that are then thrown away."""
        overlay = features.Assumed().on(self.base)
        twin = object.__new__(type(self))  # `copy` would go through `__reduce__`, and assume the facts again
        vars(twin).update(vars(self), _staged=None, _overlay=overlay)
        return twin

    def __reduce__(self) -> tuple[object, ...]:
        with self._under.root as root:
            if self._changes != root.changes and not isinstance(self._origin, Case):
                raise KBError("the base has changed since this case was made; make the case again, and pickle that")
            return type(self), (self._origin, self.assumptions, {})


def _issue_warnings(root: Base) -> None:
    """Issue the base's warnings in Python, unless a caller such as the shell holds the base and will show them."""
    if root.depth == 1:
        issue(root.warnings)
