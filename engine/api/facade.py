"""What the parts of `KnowledgeBase` have in common."""

import os
import sys
import warnings
from collections.abc import Callable, Iterable
from functools import lru_cache, partial, wraps
from types import FunctionType
from typing import Any, Concatenate, ParamSpec, TypeAlias, TypeVar

from ...kb.clauses import items_of
from ...kb.errors import KBError, did_you_mean
from ...kb.forks import hold_over_forks
from ...kb.syntax.operators import Operators, operators_in_use, using
from ...kb.syntax.reader import read_term, read_terms
from ...kb.terms import Struct, Term, Var
from ...kb.unify import rename, substitute
from ...kb.values import from_python
from ..core.base import Base, Problem
from ..files.session import session
from ..report.result import Result
from .functions import Calls

File: TypeAlias = str | os.PathLike[str]
Texts: TypeAlias = str | Iterable[str | Term]  # what `Arguments.items` reads
_Facade = TypeVar("_Facade", bound="Facade")
_Method = TypeVar("_Method")
_Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")


_HANDLING_OPERATORS: set[object] = set()  # the methods that `handles_operators` has marked


class KBWarning(UserWarning):
    """Something that is allowed but probably a mistake, such as a rule that calls an undefined predicate."""


class Arguments:
    """Reads the texts of one call. They share variables by name, and each parameter stands for a value."""

    def __init__(self, parameters: dict[str, object] | None = None) -> None:
        self._variables: dict[str, Var] = {}
        self._values = {name: from_python(value) for name, value in (parameters or {}).items()}

    def term(self, text: str | Term) -> Term:
        return self._filled(_read(text, self._variables))

    def _filled(self, term: Term) -> Term:
        values = {self._variables[name]: value for name, value in self._values.items() if name in self._variables}
        return substitute(term, values) if values else term

    def items(self, texts: str | Term | Iterable[str | Term]) -> list[Term]:
        """Several terms: one for each text of a list, or those of one text written `a, b`, `[a, b]` or `a. b.`"""
        if isinstance(texts, str):
            return [item for term in read_terms(texts, self._variables) for item in items_of(self._filled(term))]
        if isinstance(texts, Iterable):
            return [self.term(text) for text in texts]
        return items_of(self.term(texts))

    def check_used(self) -> None:
        """Once all the texts are read, refuse a parameter that none names: misspelt, it would widen the goal."""
        _check_parameters(self._values, self._variables)


def one_term(text: str | Term, parameters: dict[str, object]) -> Term:
    """The term of a call's only text, with its parameters put in. A text with parameters is parsed only once."""
    if not parameters or not isinstance(text, str):
        return template(text, tuple(parameters))[0]
    term, variables = _kept_template(text, tuple(parameters), operators_in_use())
    return rename(substitute(term, dict(zip(variables, map(from_python, parameters.values())))))


def one_or_many(given: Any) -> Iterable[Any]:
    """The items of a collection, or a list of the one value that is given alone. A text is one value."""
    return given if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def flag(name: str, value: object) -> bool:
    """An option that is on or off. The text "false" would otherwise count as true."""
    if value not in (True, False):
        raise KBError(f"`{name}` takes `True` or `False`, not `{value!r}`")
    return bool(value)


def file_name(file: File) -> str:
    if not isinstance(file, str | os.PathLike):
        raise KBError(f"a file is given by its name or path, not as a `{type(file).__name__}`")
    return os.fspath(file)


def template(text: str | Term, parameters: tuple[str, ...]) -> tuple[Term, list[Var]]:
    """The term, and the variable that each parameter names."""
    variables: dict[str, Var] = {}
    term = _read(text, variables)
    _check_parameters(parameters, variables)
    return term, [variables[name] for name in parameters]


@lru_cache
def _kept_template(text: str, parameters: tuple[str, ...], _: Operators) -> tuple[Term, list[Var]]:
    return template(text, parameters)


def _read(text: object, variables: dict[str, Var]) -> Term:
    """A text is parsed; a term, as results give them, is taken as it is."""
    if isinstance(text, str):
        return read_term(text, variables)
    if isinstance(text, Struct | int | float):
        return from_python(text)
    raise KBError(f"a goal or clause is given as text, not as a `{type(text).__name__}`")


def _check_parameters(names: Iterable[str], variables: dict[str, Var]) -> None:
    for name in names:
        if name not in variables:
            raise KBError(f"there is no variable `{name}` for that parameter{did_you_mean(name, variables)}")


class Facade:
    """The base, and what every method needs. Each feature's methods are in a subclass."""

    def __init_subclass__(cls) -> None:
        """Make each public method of a subclass read and write terms with its own base's operators."""
        for name, method in list(vars(cls).items()):
            if isinstance(method, FunctionType) and not name.startswith("_") and method not in _HANDLING_OPERATORS:
                setattr(cls, name, _with_own_operators(method))

    def __init__(self) -> None:
        self._calls = Base().state(Calls)
        hold_over_forks(self.base.lock)
        session(self.base)  # so that it sees every change

    @property
    def base(self) -> Base:
        return self._calls.snapshot()

    @property
    def _operators(self) -> Operators:
        return self.base.store.operators

    def _quickest(self, goal: str, parameters: dict[str, object]) -> tuple[Base, bool | None]:
        """The snapshot on which to ask a few small questions about a goal, and whether it holds, if that is known."""
        return self.base, None

    def _assumed_in(self, other: Base) -> Base:
        """Another base with the facts that this one assumes, of which only a case has any."""
        return other


def handles_operators(method: _Method) -> _Method:
    """Mark a method that must be quick, and so puts its base's operators in use itself, only when it reads text."""
    _HANDLING_OPERATORS.add(method)
    return method


def _with_own_operators(method: Callable[..., Any]) -> Callable[..., Any]:
    """The method, reading its texts and writing its result with the operators of its own base and no other's."""

    @wraps(method)
    def run(self: Facade, /, *args: object, **named: object) -> Any:
        if (operators := self._operators) is operators_in_use():
            return method(self, *args, **named)
        with using(operators):
            result = method(self, *args, **named)
        if isinstance(result, Result):
            result.operators = operators
        return result

    return run


def changing(
    method: Callable[Concatenate[_Facade, _Parameters], _Result],
) -> Callable[Concatenate[_Facade, _Parameters], _Result]:
    """Mark a method that may change the base or warn. It runs under the lock, and never inside a Python predicate."""

    @wraps(method)
    def run(self: _Facade, /, *args: _Parameters.args, **named: _Parameters.kwargs) -> _Result:
        with self.base as base:
            base.root.state(Calls).check_none()
            outer = base.issue_warnings
            try:
                base.issue_warnings = partial(issue, base.warnings)
                result = method(self, *args, **named)
                base.issue_warnings()
                return result
            finally:
                base.issue_warnings = outer
                base.warnings.clear()

    return run


def issue(problems: list[Problem]) -> None:
    """Empty the list into Python's own warnings, each at the line of the host's that called kbshell."""
    while problems:
        message, source = problems.pop(0)
        frame, level = sys._getframe(), 1
        while frame.f_back and frame.f_globals.get("__name__", "").partition(".")[0] in ("kbshell", "contextlib"):
            frame, level = frame.f_back, level + 1
        warnings.warn(f"{source}: {message}" if source else message, KBWarning, stacklevel=level)
