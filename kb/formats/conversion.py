"""From a sheet's cells to typed columns: the one path that every format takes.

A column with a declared type is read as that type. Without one, reading loses nothing: a column becomes numbers or
dates only if all of it is, in one sure way, and no two different cells become one number.
"""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from ..dates import read_date
from ..declarations import Field
from ..errors import KBError, ReadError, Warn
from ..limits import MAX_QUOTED
from ..numbers import InexactNumber
from ..syntax.writer import write, write_text
from ..terms import Term, is_number
from ..values import NULL
from . import numerals
from .sheet import Sheet, distinct_cells, unguarded, with_cells
from .spelt_dates import ORDERS, in_iso_form, readings, spelling_of

_SAMPLE = 100  # the first cells of a column, which show whether it is mostly numbers
_TRUTHS = {spelling: word for word in ("true", "false") for spelling in (word, word.upper(), word.title())}
_MIDNIGHTS = ("T00:00:00", " 00:00:00", "T00:00", " 00:00")

Cells = Any  # a sequence of terms, which numpy may hold


def typed(sheet: Sheet, fields: Sequence[Field], options: Mapping[str, str], warn: Warn) -> Sheet:
    """The sheet with terms for cells. `fields` has the declared type of each column, or is empty.

    A cell that cannot be read as its type is left as it is, for the declaration to refuse.
    """
    reader = _ColumnReader(sheet, options, warn)
    types = [field.type for field in fields] or [None] * len(sheet.columns)
    columns = [reader.read(place, kind) for place, kind in enumerate(types)]
    return replace(sheet, columns=columns, origin="values", to_terms=None)


class _ColumnReader:
    """Reads the columns of one sheet, each of which is known by its place."""

    def __init__(self, sheet: Sheet, options: Mapping[str, str], warn: Warn) -> None:
        self._sheet, self._warn = sheet, warn
        self._decimal, self._order = options.get("decimal"), options.get("dates")
        self._origin = "delimited" if sheet.origin == "plain" and self._decimal else sheet.origin
        self._shortcuts: dict[int, Sequence[Term] | None] = {}
        self._columns: list[Any] = list(sheet.columns)
        if sheet.to_terms:
            self._columns = [self._terms(place, sheet.to_terms) for place in range(len(sheet.columns))]
        if "missing" in options:
            marks = {mark.strip() for mark in options["missing"].split(",")}
            self._columns = [[NULL if str(cell) in marks else cell for cell in column] for column in self._columns]
            if sheet.origin in ("delimited", "plain"):
                self._columns = [list(map(str, column)) for column in self._columns]

    def read(self, place: int, kind: str | tuple[Term, ...] | None) -> Sequence[Term]:
        """The column at one place as terms of its declared type, or with no type as what all its cells spell."""
        column = self._columns[place]
        if kind == "text" or isinstance(kind, tuple):
            as_given = str if self._origin in ("delimited", "plain") else int
            column = column if distinct_cells(column) else list(map(as_given, column))  # integers that numpy holds
        cells = distinct_cells(column)
        if not cells or (_packed(cells) == "numbers" and kind in (None, "integer", "number")):
            return column  # type: ignore[no-any-return]
        if kind in (None, "integer", "number") and (numbers := self._packed_numbers(place)) is not None:
            return numbers
        if kind is None:
            cells = self._undeclared(place, cells)
        elif isinstance(kind, tuple):
            cells = self._listed(place, cells, kind)
        elif kind == "text":
            cells = self._texts(cells)
        elif kind in ("integer", "number"):
            cells = self._declared_numbers(place, cells)
        else:
            cells = self._declared_dates(place, cells, kind)
        return with_cells(column, cells)

    def _terms(self, place: int, to_terms: Callable[[Any], Sequence[Term]]) -> Sequence[Term]:
        """A column of another library's values as terms. An error is given the place of its cell."""
        column = self._columns[place]
        try:
            return to_terms(column)
        except KBError as error:
            low, high = 0, len(column)
            while high - low > 1:  # bisect for the first cell that fails
                try:
                    to_terms(column[low : (middle := (low + high) // 2)])
                    low = middle
                except KBError:
                    high = middle
            raise self._error(f"in column {self._name(place)}, {error.message}", low) from None

    def _undeclared(self, place: int, cells: Cells) -> Cells:
        """The cells of a column with no declared type: as numbers, truth values or dates if all are, or as text."""
        if self._origin == "plain" and (_packed(cells) != "texts" or cells.any_starts_with("-0123456789")):
            cells = self._exactly(place, numerals.plain_numbers, cells)
        if self._origin == "delimited":
            if (numbers := self._numbers(place, cells, self._marks(place))) is not None:
                if not (merged := numerals.merged_cells(cells, numbers)):
                    return numbers
                self._warn_of_merging(place, *merged)
                return cells
            if all(cell in _TRUTHS or cell == NULL for cell in cells):
                return [_TRUTHS.get(cell, NULL) for cell in cells]
            cells = self._texts(cells)
        if self._origin in ("delimited", "workbook"):
            self._warn_of_text_among_numbers(place, cells)
        elif not self._order:
            return cells
        return self._dates(place, cells)

    # Texts

    def _texts(self, cells: Cells) -> Cells:
        """The cells as text, where that loses nothing.

        A decimal that a file stores as a number is left so, since its spelling is lost; but a workbook shows one as it
        was typed.
        """
        if _packed(cells) == "texts" and not cells.any_starts_with("'"):
            return cells
        if self._origin == "delimited":
            return list(map(unguarded, cells)) if "'" in "".join(cells) else cells
        kinds = (int, float) if self._origin == "workbook" else (int,)
        return [write(cell) if type(cell) in kinds else cell for cell in cells]

    def _listed(self, place: int, cells: Cells, values: tuple[Term, ...]) -> Cells:
        """Each cell as the one of some values that it spells."""
        known: dict[Term, Term] = {spelling: word for spelling, word in _TRUTHS.items() if word in values}
        known |= {write(value): value for value in values if type(value) is not str} | dict(zip(values, values))
        cells = [cell if cell in known else text for cell, text in zip(cells, self._texts(cells))]
        cells = list(map(known.get, cells, cells))
        if any(map(is_number, values)):
            cells = [old if old in known else new for old, new in zip(cells, self._declared_numbers(place, cells))]
        return cells

    # Numbers

    def _packed_numbers(self, place: int) -> Sequence[Term] | None:
        """A shortcut for a long column of plain numbers, whose first cells leave no doubt about its decimal mark."""
        cells = self._columns[place]
        if self._origin not in ("delimited", "plain") or _packed(cells) != "texts" or self._decimal == ",":
            return None
        if place not in self._shortcuts:
            sample = list(cells[:_SAMPLE])
            is_sure = self._origin == "plain" or self._decimal or not numerals.fitting_marks(sample, ",")
            may_be = "." in numerals.fitting_marks(sample) and (is_sure or not cells.any_holds("."))
            self._shortcuts[place] = numerals.packed_decimals(cells) if may_be else None
        return self._shortcuts[place]

    def _marks(self, place: int) -> str:
        """The decimal marks with which all of a column of delimited text is numbers."""
        if self._packed_numbers(place) is not None:
            return "."
        return numerals.fitting_marks(distinct_cells(self._columns[place]), self._decimal or ".,")

    @cached_property
    def _marks_shown(self) -> set[str]:
        """The decimal marks that some column of delimited text surely has."""
        places = range(len(self._columns)) if self._origin == "delimited" else ()
        found = [(self._marks(place), distinct_cells(self._columns[place])) for place in places]
        return {
            marks
            for marks, cells in found
            if (marks == "." and any(map(numerals.has_mark, cells))) or (marks == "," and "," in "".join(cells))
        }

    def _numbers(self, place: int, cells: Cells, marks: str) -> Cells | None:
        """The numbers in cells that these decimal marks fit, or None if there is no such mark."""
        if not marks:
            return None
        mark = marks if self._decimal or marks == "." else self._settled_mark(place, cells, marks)
        return self._exactly(place, lambda some: numerals.numbers_in(some, mark), cells)

    def _settled_mark(self, place: int, cells: Cells, marks: str) -> str:
        """The decimal mark of a column, from the separator and the other columns. Raises `ReadError` if it is unclear.

        `1,234` and `1.234.567` can be read in two ways; and where commas separate cells, `1,5` may be a list.
        """
        has_comma, separator = "," in "".join(cells), self._sheet.separator
        if marks == "," and has_comma and separator != ",":
            return ","
        shown = self._marks_shown
        if len(shown) == 1:
            (mark,) = shown
            if mark in marks and mark != separator:
                return mark
        if "." in marks and not has_comma and separator != ";" and not shown:
            return "."
        cell = next(filter(numerals.has_mark, cells))
        doubt = f"has a decimal {'comma' if ',' in cell else 'point'}" if cell.count(".") < 2 else "is a number"
        advice = 'load the file with `decimal: ","` or `decimal: "."`'
        raise self._error(f"it is not clear whether `{cell}` {doubt}; {advice}", self._row(place, cell))

    def _declared_numbers(self, place: int, cells: Cells) -> Cells:
        """The cells of a column that is declared to hold numbers, with each text that spells one read as that."""
        bare = {cell: numerals.unpadded(cell) for cell in dict.fromkeys(cells) if type(cell) is str and cell != NULL}
        candidates = self._decimal or (".," if self._origin in ("delimited", "workbook") else ".")
        if not (marks := numerals.fitting_marks(list(bare.values()), candidates)):  # keep those that fit the first
            if gaps := [cell for cell in bare if cell.lower() in numerals.GAPS]:
                message = f"column {self._name(place)} takes numbers, not `{gaps[0]}`{_advice_on_gaps(sorted(gaps))}"
                raise self._error(message, self._row(place, gaps[0]))
            fits = {cell: numerals.fitting_marks([text], candidates) for cell, text in bare.items()}
            sure = (fit for cell, fit in fits.items() if len(fit) == 1 and numerals.has_mark(cell))
            marks = next(sure, candidates[0])
            bare = {cell: text for cell, text in bare.items() if numerals.fitting_marks([text], marks)}
        found = dict(zip(bare, self._numbers(place, list(bare.values()), marks) or ())) if bare else {}
        return list(map(found.get, cells, cells))

    def _exactly(self, place: int, read: Callable[[Cells], Any], cells: Cells) -> Any:
        """What `read` makes of some cells. An amount that is too long to store is an error with its place."""
        try:
            return read(cells)
        except InexactNumber:
            for cell in cells:
                try:
                    read([cell])
                except InexactNumber as error:
                    raise self._error(error.message, self._row(place, cell)) from None
            raise

    # Dates

    def _dates(self, place: int, cells: Cells) -> Cells:
        """The cells in ISO form if they are all dates, and can be read in only one way; otherwise as they are."""
        first = next((cell for cell in cells if cell != NULL), "")
        if not spelling_of(first) or (read_date(first) and not self._order):
            return cells
        dated = [cell for cell in dict.fromkeys(cells) if cell != NULL]
        found = readings(dated, [self._order] if self._order else ORDERS)
        if not found and self._order and all(map(spelling_of, dated)):
            cell = next(cell for cell in dated if not in_iso_form(cell, self._order))
            raise self._error(f"`{cell}` is no date under `dates: {self._order}`", self._row(place, cell))
        return list(map(found[0].get, cells, cells)) if len(found) == 1 else cells

    def _declared_dates(self, place: int, cells: Cells, kind: str) -> Cells:
        """The cells of a column that is declared to hold dates or timestamps, in ISO form where they spell one."""
        orders = [self._order] if self._order else ORDERS
        spelt = [cell for cell in dict.fromkeys(cells) if type(cell) is str and not read_date(cell)]
        spelt = [cell for cell in spelt if any(in_iso_form(cell, order) for order in orders)]
        if len(found := readings(spelt, orders)) != 1:
            cell = next(cell for cell in spelt if len({in_iso_form(cell, order) for order in orders}) > 1)
            advice = "load the table with `dates: day_first` or `dates: month_first`"
            message = f"it is not clear whether dates such as `{cell}` have the day or the month first; {advice}"
            raise self._error(message, self._row(place, cell))
        cells = list(map(found[0].get, cells, cells))
        if kind == "date":  # many programs write a date as its midnight
            return [cell[:10] if type(cell) is str and cell[10:] in _MIDNIGHTS else cell for cell in cells]
        return cells

    # Messages

    def _warn_of_merging(self, place: int, first: str, second: str) -> None:
        column = write_text(self._sheet.header[place].lower() if self._sheet.header else "column")
        cause = f"column {self._name(place)} is read as text, since `{first}` and `{second}` would be one number"
        advice = f"if they are, declare `relation {write_text(self._sheet.name)}({column}: number, ...)`"
        self._warn(f"{cause}; {advice}", self._sheet.source(self._row(place, second)))

    def _warn_of_text_among_numbers(self, place: int, cells: Cells) -> None:
        """Warn of a column that has text, though it is mostly numbers, or all numbers and marks like `NA`."""
        column = self._columns[place]
        sample = [str(cell) for cell in column[:_SAMPLE] if cell != NULL]
        is_mixed = self._origin == "workbook"  # there, each cell keeps its own type
        if is_mixed and (_packed(cells) or not {int, float} & set(map(type, cells)) or not _has_text(cells)):
            return
        marks = numerals.gap_marks(cells)
        if not marks and 2 * sum(map(numerals.is_numeral, sample)) <= len(sample):
            return
        texts = ((row, cell) for row, cell in enumerate(column) if type(cell) is str and cell != NULL)
        row, cell = next(((row, cell) for row, cell in texts if is_mixed or not numerals.is_numeral(cell)), (None, ""))
        if not cell and self._decimal:  # the option has said that they are not numbers
            return
        name, shown = self._name(place), cell[:MAX_QUOTED]
        if is_mixed:
            message = f"column {name} has the text `{shown}` among its numbers"
        else:
            cause = f"`{shown}` is no number" if cell else "its decimal marks are not all as expected"
            message = f"column {name} is read as text, since {cause}"
        if is_mixed and numerals.is_numeral(numerals.unpadded(cell)):
            self._warn(f"{message}; declare its type, `number` or `text`, with `relation`", self._sheet.source(row))
        elif not cell.isdigit():  # codes, such as `007`
            self._warn(message + (_advice_on_gaps(marks or [shown]) if cell else ""), self._sheet.source(row))

    def _name(self, place: int) -> str:
        return f"`{self._sheet.header[place]}`" if self._sheet.header and self._sheet.header[place] else str(place + 1)

    def _row(self, place: int, cell: Term) -> int | None:
        return next((row for row, each in enumerate(self._columns[place]) if each == cell), None)

    def _error(self, message: str, row: int | None) -> ReadError:
        has_line = self._sheet.file and self._sheet.lines
        place = "" if has_line or row is None else f"in the row at index {row}, "
        return ReadError(place + message, self._sheet.source(row))


def _has_text(cells: Cells) -> bool:
    return str in set(map(type, cells)) and any(type(cell) is str and cell != NULL for cell in cells)


def _packed(cells: Cells) -> str | None:
    """`texts` or `numbers`, if the cells are a column of `columns.packed`, which is imported only for long tables."""
    return getattr(cells, "holds", None)


def _advice_on_gaps(marks: list[str]) -> str:
    option = json.dumps(", ".join(marks), ensure_ascii=False)
    return f"; if that stands for no value, load the file with `missing: {option}`"
