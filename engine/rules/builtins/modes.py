"""What a builtin is: for each way to call it, which arguments it needs, and a function from those to the others."""

from collections.abc import Callable, Collection, Iterable, Iterator
from typing import NamedTuple, TypeAlias

from ....kb.errors import LimitError
from ....kb.limits import MAX_LENGTH
from ....kb.syntax.writer import write
from ....kb.terms import Key, Row, Struct, Term, list_items
from .arithmetic import BadValue

Solutions: TypeAlias = Iterable[Row]

YES: Solutions = ((),)

MAX_ITEMS = 2_000_000  # solutions taken from an endless builtin, or items copied by `append`: a few hundred megabytes

# About how many rows one call gives. The planner orders goals by these, so only their rough size matters.
PER_ITEM = 10  # a row for each item of a short list, or each place in a word
PER_RANGE = 100  # a row for each number of a range, or each part of a word
PER_ORDER = 1000  # a row for each order of a short list
_COMPLETED_ROWS = 2  # for each row of an inexact mode: a text, and the number that is spelt like it
_TEST_FANOUT = 0.5  # with nothing known about a test, it is taken to pass half the time


class Mode(NamedTuple):
    """`run` takes the ground arguments at `inputs`, and gives distinct ground rows for the remaining positions."""

    inputs: tuple[int, ...]
    run: Callable[..., Solutions]
    fanout: float = 1  # about how many rows a call gives
    lazy: bool = False  # it may give very many, so a query with a limit should take only some
    exact: bool = True  # it gives every row of the relation that has these inputs; see analysis/directions.py
    value: Callable[..., Term | None] | None = None  # of a function: its one output, or None if it has none


class Builtin(NamedTuple):
    """A relation that is computed, not stored."""

    modes: tuple[Mode, ...]
    # `computed` if it asks the knowledge base; `python` if its answers may change unannounced; `chained` if the planner
    # made it, and it is given the backward chainer to ask.
    kind: str = "builtin"
    # Exact modes that never raise, which take the place of the others where other goals can bind every argument.
    join_modes: tuple[Mode, ...] = ()
    function: object = None  # the user's own, if its kind is `python`


def best_mode(modes: Iterable[Mode], given: Collection[int]) -> Mode | None:
    """Of the modes whose inputs are all at given positions, the one with fewest rows; an exact one if there is any."""
    fitting = [mode for mode in modes if all([position in given for position in mode.inputs])]
    return min(fitting, key=lambda mode: (not mode.exact, mode.fanout), default=None)


class BuiltinTable(dict[Key, Builtin]):
    """Builtins by name and arity. A signature has a `+` for each input and a `-` for each output."""

    def add(
        self,
        name: str,
        signature: str,
        run: Callable[..., Solutions],
        fanout: float = 1,
        lazy: bool = False,
        exact: bool = True,
        value: Callable[..., Term | None] | None = None,
    ) -> None:
        """Add a mode, whose function gives rows of outputs."""
        key = name, len(signature)
        mode = Mode(tuple(i for i, sign in enumerate(signature) if sign == "+"), run, fanout, lazy, exact, value)
        self[key] = Builtin((*self.get(key, Builtin(())).modes, mode))

    def test(self, name: str, arity: int, holds: Callable[..., object]) -> None:
        """Add a mode with no outputs."""
        self.add(name, "+" * arity, lambda *values: YES if holds(*values) else (), _TEST_FANOUT)

    def function(self, name: str, signature: str, value: Callable[..., Term | None], exact: bool = True) -> None:
        """Add a mode with one output, which has no solution where the value is None."""

        def run(*args: Term) -> Solutions:
            return () if (result := value(*args)) is None else ((result,),)

        self.add(name, signature, run, exact=exact, value=value)

    def join_either_way(self, name: str, arity: int, complete: Callable[[Row], Solutions] | None = None) -> None:
        """Let a join run a builtin in any mode added so far. `complete` gives the rows that an inexact one stands for.

        A value of the wrong type then matches nothing, since only one of the directions would meet it.
        """

        def for_joins(mode: Mode) -> Mode:
            def run(*inputs: Term) -> Solutions:
                try:
                    rows = mode.run(*inputs)
                except BadValue:
                    return ()
                return rows if mode.exact or not complete else [each for row in rows for each in complete(row)]

            return mode._replace(
                run=run, exact=True, value=None, fanout=mode.fanout * (1 if mode.exact else _COMPLETED_ROWS)
            )

        modes = self[name, arity].modes
        self[name, arity] = Builtin(modes, join_modes=tuple(map(for_joins, modes)))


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
    """A text, or the spelling of a number."""
    if type(term) is Struct:
        raise BadValue(term, "text or a number")
    return term if type(term) is str else write(term)


def as_character(term: Term) -> str:
    if type(term) is not str or len(term) != 1:
        raise BadValue(term, "a character")
    return term


def within_limit(length: int) -> int:
    """The length of a list or text that is about to be made; an error if that is too long."""
    if length > MAX_LENGTH:
        raise LimitError(f"a list or text may have at most {MAX_LENGTH:,} items")
    return length


def first_only(solutions: Solutions, most: int, name: str) -> Iterator[Row]:
    """The first `most` solutions, which serve a query with a limit. Asking for one more is an error."""
    for number, solution in enumerate(solutions):
        if number == most:
            raise LimitError(f"`{name}` gives too many answers here; bound it, or ask with `limit:`")
        yield solution
