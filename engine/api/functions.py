"""Python functions as predicates."""

import inspect
import threading
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from ...kb.errors import EvaluationError, KBError, LimitError
from ...kb.stack import on_host_stack
from ...kb.syntax.writer import write, write_key
from ...kb.terms import Key, Row, Term, Var, is_ground, struct
from ...kb.values import from_python, to_python
from ..core.base import Base
from ..rules import Builtin, Mode, check_head

_MAX_NESTED_CALLS = 200  # each takes C stack, which could overflow if the host has raised its recursion limit
_GENERATOR_ROWS, _TEST_ROWS = 10, 0.5  # guesses at the solutions of one call, for ordering joins


class PythonPredicate(NamedTuple):
    function: Callable[..., Any]
    name: str
    outputs: int


class Calls:
    """The functions that are running. They may ask the snapshot that called them, but not change anything."""

    def __init__(self, base: Base) -> None:
        self._base, self.lock = base, base.lock
        self.definitions: dict[Key, PythonPredicate] = {}  # of all the functions, for a pickle to carry
        self.running = 0
        self.caller: tuple[int, Base] | None = None  # the thread and the snapshot of the innermost

    def snapshot(self) -> Base:
        """What `KnowledgeBase` is to ask: the base, or inside a function, the state that is being supposed."""
        caller = self.caller
        if caller is None or caller[0] != threading.get_ident():
            return self._base
        self._base.controls.python_asks += 1
        return caller[1]

    def check_none(self) -> None:
        if self.running:
            raise KBError("a Python predicate may ask the base, but not change it")


def define_function(base: Base, function: Callable[..., Any], name: str | None, outputs: int) -> Key:
    """The function's parameters are the predicate's first arguments, and its results are the last `outputs`."""
    name = name or getattr(function, "__name__", "<lambda>")
    if name == "<lambda>" or not isinstance(name, str):
        raise KBError("this function has no name; give the predicate one with `name=`")
    if type(outputs) is not int or outputs < 0 or (not outputs and inspect.isgeneratorfunction(function)):
        raise KBError("`outputs` is the number of arguments that the function gives; a generator has at least 1")
    inputs = _count_inputs(function, name)
    key = name, inputs + outputs
    with base:
        check_head(struct(name, *[0] * key[1]), None)
        if base.kind_of(key) == "computed" or base.store.defines(key):
            raise KBError(f"`{write_key(key)}` is already defined; give the function another name with `name=`")
        fanout = _GENERATOR_ROWS if inspect.isgeneratorfunction(function) else 1 if outputs else _TEST_ROWS
        mode = Mode(tuple(range(inputs)), _solver_of(function, name, outputs, base), fanout)
        base.define(key, Builtin((mode,), kind="python", function=function))
        base.root.state(Calls).definitions[key] = PythonPredicate(function, name, outputs)
    return key


def _count_inputs(function: Callable[..., Any], name: str) -> int:
    """How many positional parameters with no default a function has."""
    try:
        parameters = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        parameters = None
    if parameters is None or any(each.kind is each.VAR_POSITIONAL for each in parameters):
        raise KBError(f"there is no telling how many arguments `{name}` takes; wrap it in a function that names them")
    return sum(each.kind <= each.POSITIONAL_OR_KEYWORD and each.default is each.empty for each in parameters)


def _solver_of(function: Callable[..., Any], name: str, outputs: int, base: Base) -> Callable[..., list[Row]]:
    calls = base.root.state(Calls)

    def call(given: Row) -> list[Row]:
        result = function(*map(to_python, given))
        if not outputs:
            return [()] if result else []
        results = result if isinstance(result, Iterator) else () if result is None else (result,)
        return list({_row(each, outputs): None for each in results})

    def solve(snapshot: Base, *given: Term) -> list[Row]:
        if calls.running >= _MAX_NESTED_CALLS:
            raise LimitError(f"Python predicates may ask one another at most {_MAX_NESTED_CALLS} deep; see `{name}`")
        outer = calls.caller
        calls.running += 1
        try:
            calls.caller = threading.get_ident(), snapshot
            return on_host_stack(lambda: call(given))
        except (MemoryError, LimitError):
            raise
        except Exception as error:
            goal = write(struct(name, *given, *[Var() for _ in range(outputs)]))
            cause = error if isinstance(error, KBError) else f"{type(error).__name__}: {error}"
            raise EvaluationError(f"the Python function for `{goal}` failed: {cause}") from error
        finally:
            calls.running -= 1
            calls.caller = outer

    return solve


def _row(result: Any, outputs: int) -> Row:
    if outputs > 1 and not (isinstance(result, tuple | list) and len(result) == outputs):
        raise KBError(f"it gave `{result!r}`, not {outputs} values")
    row = tuple(map(from_python, result)) if outputs > 1 else (from_python(result),)
    if not all(map(is_ground, row)):
        raise KBError("it gave a term with a variable")
    return row
