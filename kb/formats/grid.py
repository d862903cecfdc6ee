"""A grid of utilities, with actions as rows and states as columns."""

from collections.abc import Sequence
from dataclasses import replace

from ..errors import ReadError, Source
from ..terms import Term
from ..values import NULL
from .sheet import Sheet
from .texts import TextTable, is_number


def read_grid(table: TextTable, model: Term, attribute: Term | None, decimal: str | None) -> Sheet:
    """Facts of `utility/4`, or with an attribute of `attribute_utility/5`. An empty cell gives no fact."""
    if not table.header or len(table.header) < 2 or "" in table.header[1:]:
        message = "a utility grid needs a header that names a state over every column but the first"
        raise ReadError(message, Source(table.file, 1))
    names = list(map(str, table.columns[0]))
    if "" in names:
        raise ReadError("this row names no action", Source(table.file, table.lines[names.index("")]))
    width, height = len(table.header) - 1, len(table.lines)
    states = _labels(table, table.header[1:]) * height
    actions = [action for action in _labels(table, names) for _ in range(width)]
    lines = [line for line in table.lines for _ in range(width)]
    texts = [str(cell) for row in zip(*table.columns[1:]) for cell in row]
    [values] = replace(table, columns=[texts], lines=lines).typed(decimal)
    if str in set(map(type, values)):
        _check_numbers(texts, values, lines, table.file)
        given = [i for i, value in enumerate(values) if value != NULL]
        actions, states, values = ([column[i] for i in given] for column in (actions, states, values))
        lines = [lines[i] for i in given]
    attributes = [] if attribute is None else [[attribute] * len(values)]
    columns = [[model] * len(values), actions, states, *attributes, values]
    return Sheet("attribute_utility" if attributes else "utility", columns, table.file, lines)


def _labels(table: TextTable, texts: list[str]) -> list[Term]:
    return list(replace(table, columns=[texts]).typed(".")[0])


def _check_numbers(texts: list[str], values: Sequence[Term], lines: list[int], file: str) -> None:
    if wrong := [i for i, value in enumerate(values) if type(value) is str and value != NULL]:
        place = next((i for i in wrong if not is_number(texts[i])), None)
        if place is None:
            raise ReadError("the utilities do not all have the decimal mark expected; use one throughout", Source(file))
        raise ReadError(f"a utility is a number, but this is `{texts[place]}`", Source(file, lines[place]))
