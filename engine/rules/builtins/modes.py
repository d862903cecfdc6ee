"""What a builtin is: for each way to call it, which arguments it needs, and a function from those to the others."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple, TypeAlias

from ....kb.errors import LimitError
from ....kb.limits import MAX_LENGTH
from ....kb.syntax.writer import write
from ....kb.terms import (
    Key,
    Row,
    Struct,
    Term,
    list_items,
)
from .arithmetic import BadValue

Solutions: TypeAlias = Iterable[Row]

YES: Solutions = ((),)

MAX_ITEMS = 2_000_000  # that are tried of more solutions than could be listed, or that `append` copies


class Mode(NamedTuple):
    """`run` takes the ground arguments at `inputs`, and gives distinct ground rows for the remaining positions."""

    inputs: tuple[int, ...]
    run: Callable[..., Solutions]
    fanout: float = 1  # about how many rows a call gives
    lazy: bool = False  # it may give very many, so a query with a limit should take only some


class Builtin(NamedTuple):
    """A relation that is computed, not stored."""

    modes: tuple[Mode, ...]
    kind: str = "builtin"  # `computed` if it asks the knowledge base; `python` if its answers may change unannounced


class Table(dict[Key, Builtin]):
    def add(
        self, name: str, signature: str, run: Callable[..., Solutions], fanout: float = 1, lazy: bool = False
    ) -> None:
        """The signature has a `+` for each input and a `-` for each output."""
        key = name, len(signature)
        mode = Mode(tuple(i for i, sign in enumerate(signature) if sign == "+"), run, fanout, lazy)
        self[key] = Builtin((*self.get(key, Builtin(())).modes, mode))

    def test(self, name: str, arity: int, holds: Callable[..., object]) -> None:
        self.add(name, "+" * arity, lambda *values: YES if holds(*values) else (), 0.5)

    def function(self, name: str, signature: str, value: Callable[..., Term | None]) -> None:
        """One output, and no solution where the value is None."""
        self.add(name, signature, lambda *values: () if (result := value(*values)) is None else ((result,),))


def as_list(term: Term) -> list[Term]:
    items = list_items(term)
    if items is None:
        raise BadValue(term, "a list")
    return items


def as_integer(term: Term) -> int:
    if type(term) is not int:
        raise BadValue(term, "an integer")
    return term


def as_text(term: Term) -> str:
    if type(term) is Struct:
        raise BadValue(term, "text or a number")
    return term if type(term) is str else write(term)


def within_limit(length: int) -> int:
    if length > MAX_LENGTH:
        raise LimitError(f"a list or text may have at most {MAX_LENGTH:,} items")
    return length


def first_only(solutions: Solutions, most: int, name: str) -> Iterator[Row]:
    """Of more solutions than could ever be listed, enough for a query with a limit."""
    for number, solution in enumerate(solutions):
        if number == most:
            raise LimitError(f"`{name}` gives too many answers here; bound it, or ask with `limit:`")
        yield solution
