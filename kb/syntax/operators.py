"""The operator table, which the parser and the writer share. The standard priorities are SWI-Prolog's."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from ..clauses import Statement
from ..terms import Struct, Term, args_of

CLAUSE = 1200  # the highest priority, which any term may have
ARGUMENT = 999  # the highest priority of a term that stands between commas without brackets
DIRECTIVE = ":-"  # the word of the statements that keep operators, each with a subject such as `op(700, xfx, likes)`
FIXITIES = {"xfx": "infix", "xfy": "infix", "yfx": "infix", "fx": "prefix", "fy": "prefix"}
FIXITIES |= {"xf": "postfix", "yf": "postfix"}

# For each name: its priority, and then the highest priority that each of its operands may have.
_Table = Mapping[str, tuple[int, ...]]


@dataclass(frozen=True, eq=False)
class Operators:
    """The notation of one base: its operators, and the names of its relations' columns."""

    infix: _Table
    prefix: _Table
    postfix: _Table
    named: Callable[[str], Sequence[Any]] | None = None  # as `Store.named`, if any relation's columns have names

    def __contains__(self, name: str) -> bool:
        return name in self.infix or name in self.prefix or name in self.postfix

    def declaring(self, declarations: Iterable[tuple[Any, ...]]) -> "Operators":
        """The table after some declarations: each a priority, a type and a name. Priority 0 removes an operator."""
        tables = {"infix": dict(self.infix), "prefix": dict(self.prefix), "postfix": dict(self.postfix)}
        for priority, kind, name in declarations:
            tables[FIXITIES[kind]][name] = (priority, *[priority - (side == "x") for side in kind if side != "f"])
        infix, prefix, postfix = [{name: each for name, each in table.items() if each[0]} for table in tables.values()]
        return Operators(infix, prefix, postfix, self.named)

    def after(self, statements: Iterable[Statement]) -> "Operators":
        """The table after the declarations that are among some statements."""
        declarations = [args_of(each.subject or "") for each in statements if each.word == DIRECTIVE]
        return self.declaring(declarations) if declarations else self


STANDARD = Operators({}, {}, {}).declaring(
    (priority, kind, name)
    for (priority, kind), names in {
        (1200, "xfx"): ":- -->",
        (1100, "xfy"): ";",
        (1050, "xfy"): "-> *->",
        (1000, "xfy"): ",",
        (900, "fy"): "not",
        (700, "xfx"): r"= \= == \== @< @> @=< @>= =.. is =:= =\= < > =< >=",
        (600, "xfy"): ":",
        (500, "yfx"): r"+ - /\ \/",
        (400, "yfx"): "* / // mod rem div xor << >>",
        (200, "xfy"): "** ^",  # SWI-Prolog refuses `2 ** 3 ** 2` and `2 ** -X`, which here read as they do with `^`
        (200, "fy"): "- + \\",
    }.items()
    for name in names.split()
)

# Other spellings, replaced as they are read.
ALIASES = {"←": ":-", "\\+": "not", "<=": "=<", "!=": "\\="}

_in_use = ContextVar("operators", default=STANDARD)
operators_in_use = _in_use.get  # those of the base that this thread or task is working for
start_using, stop_using = _in_use.set, _in_use.reset  # with a token between them, where `using` is too slow


@contextmanager
def using(operators: Operators) -> Iterator[None]:
    """Inside, commands and terms are read and written with these operators."""
    token = _in_use.set(operators)
    try:
        yield
    finally:
        _in_use.reset(token)


def slot_of(declaration: Term | None) -> tuple[str, Term]:
    """The fixity and name that `op(Priority, Type, Name)` sets. A later declaration of the same two replaces it."""
    assert isinstance(declaration, Struct)
    return FIXITIES[str(declaration.args[1])], declaration.args[2]
