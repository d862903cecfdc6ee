"""A grid of utilities, with actions as rows and states as columns."""

from collections.abc import Sequence
from dataclasses import replace

from ..change import FactTable
from ..errors import ReadError, Source
from ..terms import Term
from ..values import NULL
from .cells import Cells, is_number


def read_grid(cells: Cells, model: Term, attribute: Term | None, decimal: str | None) -> FactTable:
    """Facts of `utility/4`, or with an attribute of `attribute_utility/5`. An empty cell gives no fact."""
    if not cells.header or len(cells.header) < 2 or "" in cells.header[1:]:
        message = "a utility grid needs a header that names a state over every column but the first"
        raise ReadError(message, Source(cells.file, 1))
    if "" in cells.columns[0]:
        raise ReadError("this row names no action", Source(cells.file, cells.lines[cells.columns[0].index("")]))
    width, height = len(cells.header) - 1, len(cells.lines)
    states = _labels(cells, cells.header[1:]) * height
    actions = [action for action in _labels(cells, cells.columns[0]) for _ in range(width)]
    lines = [line for line in cells.lines for _ in range(width)]
    texts = [cell for row in zip(*cells.columns[1:]) for cell in row]
    [values] = replace(cells, columns=[texts], lines=lines).typed(decimal)
    if str in set(map(type, values)):
        _check_numbers(texts, values, lines, cells.file)
        given = [i for i, value in enumerate(values) if value != NULL]
        actions, states, values = ([column[i] for i in given] for column in (actions, states, values))
        lines = [lines[i] for i in given]
    attributes = [] if attribute is None else [[attribute] * len(values)]
    columns = [[model] * len(values), actions, states, *attributes, values]
    return FactTable("attribute_utility" if attributes else "utility", columns, cells.file, lines)


def _labels(cells: Cells, texts: list[str]) -> list[Term]:
    return list(replace(cells, columns=[texts]).typed(".")[0])


def _check_numbers(texts: list[str], values: Sequence[Term], lines: list[int], file: str) -> None:
    if wrong := [i for i, value in enumerate(values) if type(value) is str and value != NULL]:
        place = next((i for i in wrong if not is_number(texts[i])), None)
        if place is None:
            raise ReadError("the utilities do not all have the decimal mark expected; use one throughout", Source(file))
        raise ReadError(f"a utility is a number, but this is `{texts[place]}`", Source(file, lines[place]))
