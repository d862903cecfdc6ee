"""Refusing a workbook that is damaged or far larger than it looks, before python-calamine is given it.

That library makes room for every cell between the corners of a sheet, and ends the process if there is none.
"""

import posixpath
import re
import zlib
from pathlib import Path
from typing import IO
from xml.etree import ElementTree
from zipfile import BadZipFile, ZipFile

from ..errors import ReadError, Source

MAX_UNPACKED = 4 << 30  # bytes; a full sheet of a hundred columns takes about this
MAX_PACKING = 200  # times the file's size; real workbooks unpack to between 5 and 50 times theirs
MAX_EMPTY_CELLS = 20_000_000  # between the corners of a sheet
_SMALL = 50 << 20  # bytes that unpack quickly, however tightly they were packed
_PIECE = 1 << 20  # bytes that are unpacked at once
_OVERLAP = 200  # bytes that are looked at again with the next piece, since a tag may lie across the two
_BYTES_PER_CELL = 20  # a cell with a value takes at least about so many

_PLACE = re.compile(rb' r="([A-Z]{1,8})(\d{1,12})"')
_FAR_CELL = re.compile(rb' r="([A-Z]{2,8}+|[A-Z](?=\d{7}))(\d{1,12})"[^>]*+(?<!/)>')  # that has a value
_UNCALCULATED = re.compile(rb"</f>(?:<v ?/>|<v></v>)?</c>")
_NEGATIVE = re.compile(rb"<(?:\w+:)?v>-")
_SHARED_TEXT = re.compile(rb't="s"[^>]*+><(?:\w+:)?v>(\d{1,12})<')
_REPEATED_ROWS = re.compile(rb'number-rows-repeated="(\d{1,12})"')
_REPEATED_CELLS = re.compile(rb'number-columns-repeated="(\d{2,12})"')
_LISTS_OF_SHEETS = ("workbook.xml", "_rels/workbook.xml.rels")
_VALUE = b"value-type="


class PackageCheck:
    """Raises `ReadError` unless a file is a whole zip archive, whose sheets are within the limits."""

    def __init__(self, path: Path, name: str) -> None:
        self.uncalculated: dict[tuple[int, int], str] = {}  # formulas with no value, on any sheet, by row and column
        self._source, self._unpacked = Source(name), 0
        self._limit = min(MAX_UNPACKED, max(_SMALL, MAX_PACKING * path.stat().st_size))
        try:
            with ZipFile(path) as package:
                self._check(package)
        except (BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError, ValueError) as error:
            advice = "it may be damaged, have a password, or be another kind of file"
            message = f"this cannot be read as a workbook ({str(error).lower()}); {advice}"
            raise ReadError(message, self._source) from None

    def _check(self, package: ZipFile) -> None:
        self._unpack(size := sum(part.file_size for part in package.infolist()))
        shared = [part for part in package.infolist() if part.filename.lower().endswith("sharedstrings.xml")]
        lengths = [len(text) for part in shared for text in package.read(part).split(b"/si>")]
        may_swell = max(lengths, default=0) * size > self._limit * _BYTES_PER_CELL
        for part in package.infolist():
            if part.filename == "content.xml":
                for sheet in package.read(part).split(b"</table:table>"):
                    self._check_open_document(sheet)
            elif "media/" not in part.filename and part not in shared:
                with package.open(part) as stream:
                    self._check_excel(stream, part.file_size, lengths if may_swell else [])

    def _unpack(self, size: int) -> None:
        self._unpacked += size
        if self._unpacked > self._limit:
            limit = f"at most {MAX_UNPACKED >> 30} GB and {MAX_PACKING} times its own size"
            message = f"this workbook unpacks to {self._unpacked >> 20:,} MB or more, but one may take {limit}"
            raise ReadError(message, self._source)

    def _check_extent(self, rows: int, columns: int, size: int) -> None:
        if rows * columns > MAX_EMPTY_CELLS + size // _BYTES_PER_CELL:
            extent = f"a sheet has values as far as row {rows:,} and column {columns:,}"
            advice = f"it may span at most {MAX_EMPTY_CELLS:,} empty or repeated cells, so clear the stray ones"
            raise ReadError(f"{extent}; {advice}", self._source)

    def _check_excel(self, stream: IO[bytes], size: int, lengths: list[int]) -> None:
        """Each cell gets a copy of its shared text, so the `lengths` of those count as unpacked, if they are given."""
        rows, columns, rest = 0, 0, b""
        while piece := stream.read(_PIECE):
            piece = rest + piece
            for found in _UNCALCULATED.finditer(piece) if b"</f>" in piece else ():
                place = _place_before(piece, found.start())
                if place and b't="str"' not in piece[place.start() : found.start()]:  # whose value is empty text
                    self.uncalculated[int(place[2]), _column_number(place[1])] = (place[1] + place[2]).decode()
            last = _place_before(piece, piece.rfind(b"</c>") + 1 or piece.rfind(b":c>") + 1)
            if cells := _FAR_CELL.findall(piece) + ([last.groups()] if last else []):
                letters, numbers = map(set, zip(*cells))
                rows, columns = max(rows, *map(int, numbers)), max(columns, *map(_column_number, letters))
            if lengths:
                self._unpack(sum(lengths[int(place) % len(lengths)] for place in _SHARED_TEXT.findall(piece)))
            rest = piece[-_OVERLAP:]
        self._check_extent(rows, columns, size)

    def _check_open_document(self, sheet: bytes) -> None:
        """Rows and cells may be repeated, which counts if a value comes in or after them."""
        rows = _up_to_last_value(sheet[max(sheet.find(b"<table:table-row"), 0) :]).split(b"</table:table-row>")
        height, width, unrolled = len(rows), rows[0].count(_VALUE), 0
        for row in [row for row in rows if b"-repeated" in row]:
            times = sum(map(int, _REPEATED_ROWS.findall(row))) or 1
            height, width = height + times - 1, max(width, _repeats_in(_up_to_last_value(row)))
            cells = [cell for cell in row.split(b"<table:table-cell") if _VALUE in cell]
            unrolled += times * sum(len(cell) * (_repeats_in(cell) or 1) for cell in cells)
        self._check_extent(height, width, len(sheet))
        self._unpack(unrolled)


def negative_cells(path: Path, sheet: str) -> dict[tuple[int, int], str]:
    """The names of the cells in a sheet of an Excel workbook that hold negative numbers, by row and column."""
    with ZipFile(path) as package:
        book, links = (ElementTree.fromstring(package.read(f"xl/{part}")) for part in _LISTS_OF_SHEETS)
        entry = next(each for each in book.iterfind(".//{*}sheet") if each.get("name") == sheet)
        link = next(value for name, value in entry.items() if name.endswith("}id"))
        target = next(each.attrib["Target"] for each in links if each.get("Id") == link)
        text = package.read(posixpath.join("/xl", target)[1:])
    places = filter(None, (_place_before(text, found.start()) for found in _NEGATIVE.finditer(text)))
    return {(int(place[2]), _column_number(place[1])): (place[1] + place[2]).decode() for place in places}


def _place_before(text: bytes, end: int) -> re.Match[bytes] | None:
    return _PLACE.match(text, max(text.rfind(b' r="', 0, end), 0))


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("@")) * 26**power for power, letter in enumerate(letters[::-1]))


def _up_to_last_value(text: bytes) -> bytes:
    """Some OpenDocument XML as far as the end of its last cell with a value."""
    if (last := text.rfind(_VALUE)) < 0:
        return b""
    end = text.find(b"<table:", last)
    return text if end < 0 else text[:end]


def _repeats_in(text: bytes) -> int:
    return sum(map(int, _REPEATED_CELLS.findall(text)))
