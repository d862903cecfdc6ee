"""The operator table, which the parser and the writer share. The priorities are SWI-Prolog's."""

from collections.abc import Mapping
from typing import TypeAlias

InfixTable: TypeAlias = Mapping[str, tuple[int, int, int]]

CLAUSE = 1200  # the highest priority, which any term may have
ARGUMENT = 999  # the highest priority of a term that stands between commas without brackets


def infix_table(declarations: Mapping[tuple[int, str], str]) -> dict[str, tuple[int, int, int]]:
    """For each declared name: its priority, and the highest priorities that its left and right operands may have."""
    return {
        name: (priority, priority - (kind[0] == "x"), priority - (kind[2] == "x"))
        for (priority, kind), names in declarations.items()
        for name in names.split()
    }


INFIX = infix_table(
    {
        (1200, "xfx"): ":- -->",
        (1100, "xfy"): ";",
        (1050, "xfy"): "-> *->",
        (1000, "xfy"): ",",
        (700, "xfx"): r"= \= == \== @< @> @=< @>= =.. is =:= =\= < > =< >=",
        (600, "xfy"): ":",
        (500, "yfx"): r"+ - /\ \/",
        (400, "yfx"): "* / // mod rem div xor << >>",
        (200, "xfy"): "** ^",  # SWI-Prolog refuses `2 ** 3 ** 2` and `2 ** -X`, which here read as they do with `^`
    }
)

# name: its priority, which its operand may also have
PREFIX = {"not": 900, "-": 200, "+": 200, "\\": 200}

# Other spellings, replaced as they are read.
ALIASES = {"←": ":-", "\\+": "not", "<=": "=<", "!=": "\\="}
