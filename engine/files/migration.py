"""Reads text that was saved in an earlier format, so that it means what it meant when it was written."""

from collections.abc import Callable

from ...kb.change import Change
from ...kb.errors import Warn
from ...kb.syntax.operators import STANDARD
from ...kb.syntax.reader import read_program
from .conditionals import spell_out_conditionals
from .library_calls import keep_library_meaning, rename_collectors
from .stricter_rules import merge_branches

_FORMAT_1_OPERATORS = STANDARD.declaring([(500, "yfx", "xor"), (200, "xfy", ":")])

# Each step takes what was read from format 1, and a function that warns. It replaces clauses and statements where they
# stand, and appends new statements without a source. A recovery journal gives it only part of a base: the changes.
_FORMAT_1_STEPS: list[Callable[[Change, Warn], None]] = [
    rename_collectors,
    spell_out_conditionals,
    keep_library_meaning,
    merge_branches,
]


def read_format_1(text: str, file: str, warn: Warn) -> Change:
    """The clauses and statements of a text in format 1, as they would be written today."""
    change = read_program(text, file, operators=_FORMAT_1_OPERATORS, lifts=False)
    for step in _FORMAT_1_STEPS:
        step(change, warn)
    return change
