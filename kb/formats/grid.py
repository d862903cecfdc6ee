"""A grid of utilities, with actions as rows and states as columns."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from ..declarations import Field
from ..errors import ReadError, Source
from ..terms import Term
from ..values import NULL
from .conversion import typed
from .numerals import is_numeral
from .sheet import Sheet


def read_grid(grid: Sheet, options: Mapping[str, str]) -> Sheet:
    """Facts of `utility/4`, or with an attribute of `attribute_utility/5`. An empty cell gives no fact."""
    if not grid.header or len(grid.header) < 2 or "" in grid.header[1:]:
        message = "a utility grid needs a header that names a state over every column but the first"
        raise ReadError(message, Source(grid.file or "", 1))
    names = list(map(str, grid.columns[0]))
    if NULL in names:
        raise ReadError("this row names no action", grid.source(names.index(NULL)))
    states, actions = _labels(grid, grid.header[1:]), _labels(grid, names)
    gaps = {NULL, *(mark.strip() for mark in options.get("missing", NULL).split(","))}
    rows = zip(actions, grid.lines or (), zip(*grid.columns[1:]))
    given = [(action, state, str(cell), line) for action, line, row in rows for state, cell in zip(states, row)]
    actions, states, texts, lines = list(zip(*[each for each in given if each[2] not in gaps])) or [()] * 4
    cells = replace(grid, columns=[texts], lines=lines, header=None, origin="delimited")
    if wrong := [i for i, text in enumerate(texts) if not is_numeral(text)]:
        raise ReadError(f"a utility is a number, but this is `{texts[wrong[0]]}`", cells.source(wrong[0]))
    decimal = {"decimal": "."} if grid.origin == "workbook" else {}
    [values] = typed(cells, [Field("utility", "number")], decimal | dict(options), lambda *_: None).columns
    if str in set(map(type, values)):
        raise ReadError("the utilities do not all have the decimal mark expected; use one throughout", grid.source())
    models = [options["utility"]] * len(values)
    if "attribute" not in options:
        return Sheet("utility", [models, actions, states, values], grid.file, lines)
    attributes = [options["attribute"]] * len(values)
    return Sheet("attribute_utility", [models, actions, states, attributes, values], grid.file, lines)


def _labels(grid: Sheet, texts: list[str]) -> Sequence[Term]:
    """The names of the states or of the actions, read as a column of a table would be."""
    labels = replace(grid, columns=[texts], lines=None, header=None, origin="delimited")
    return typed(labels, [], {"decimal": "."}, lambda *_: None).columns[0]
