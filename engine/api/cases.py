"""How a case differs from the base that it was made from."""

from collections.abc import Callable
from copy import copy
from functools import wraps
from types import FunctionType
from typing import Any, Self

from ...kb.errors import KBError
from ...kb.syntax.operators import operators_in_use, using
from ..core.base import Base
from . import features
from .facade import Facade, issue, with_own_operators

_CHANGING = (
    *("add", "add_rows", "retract", "change", "undo", "do", "watch", "unwatch"),
    *("predicate", "set", "load", "reload", "save"),
)
_DEFINING = "formulate", "abstract"  # a case gives their result, and keeps no definition


class CaseFacade(Facade):
    """A small case is answered on a stage (staging.py), and gets an overlay of its own only if it needs one."""

    _staged: "features.Staged | None" = None
    _assumed: "features.Assumed | None" = None
    _overlay: Base | None = None

    def __init__(self, origin: Facade, facts: Any, named: dict[str, Any]) -> None:
        self._calls = origin._calls
        self._under = base = origin.base
        stages = base.state(features.Stages)
        if facts is None and (staged := stages.admit_rows(named)):
            self._staged, self._versions = staged, staged[0].versions
            return
        with base.root, using(base.store.operators):
            self._versions = base.version, base.root.version
            try:
                self._assumed = features.read_assumptions(base, facts, named)
                self._staged = stages.admit(self._assumed)
                if self._staged is None:
                    self._overlay = self._assumed.on(base)
            finally:
                _issue_warnings(base.root)

    def __init_subclass__(cls) -> None:
        """Each method that it takes over from the base is refused, or asked of the case."""
        for name in dir(cls):
            if isinstance(method := getattr(cls, name), FunctionType) and name[0] != "_" and name not in vars(cls):
                setattr(cls, name, _in_case(name, method))

    @property
    def assumptions(self) -> "features.Assumed":
        """Its facts, which can be assumed of another base too."""
        if self._assumed is None:
            assert self._staged is not None
            self._assumed = self._staged.assumed()
        return self._assumed

    @property
    def base(self) -> Base:
        with self._under.root as root:
            if self._versions != (self._under.version, root.version):
                raise KBError("the base has changed since this case was made; make the case again with `assuming`")
            if self._overlay is None:
                self._overlay = self.assumptions.on(self._under)
            return self._overlay

    def _on_stage(self, goal: Any, parameters: dict[str, object], verdict_only: bool) -> Any:
        """What `holds` or `ask` gives, or None if the case's own overlay must be asked."""
        under = self._under
        if self._staged is None or type(goal) is not str:
            return None
        if under.store.operators is not operators_in_use():
            return with_own_operators(CaseFacade._on_stage)(self, goal, parameters, verdict_only)
        with under.root as root:
            if root.depth > 1 or self._versions != (under.version, root.version):  # the stage may be in use
                return None
            return self._staged.answer(goal, parameters, verdict_only)

    def _scratch(self) -> Self:
        """The same case, for a method to define things in."""
        twin = copy(self)
        twin._staged, twin._overlay = None, features.Assumed().on(self.base)
        return twin


def _in_case(name: str, method: Callable[..., Any]) -> Callable[..., Any]:
    """A method of `KnowledgeBase`, as a case has it."""

    @wraps(method)
    def run(case: CaseFacade, /, *args: object, **named: object) -> Any:
        if name in _CHANGING:
            raise KBError(f"a case is read-only, so it has no `{name}`; call that on the base, or use `assuming`")
        with case._under.root as root:
            try:
                return method(case._scratch() if name in _DEFINING else case, *args, **named)
            finally:
                _issue_warnings(root)

    return run


def _issue_warnings(root: Base) -> None:
    """Unless something further out holds the base, as the shell does, which shows them in its own way."""
    if root.depth == 1:
        issue(root.warnings)
