"""Refusing a workbook that is damaged or far larger than it looks, before python-calamine is given it.

That library makes room for every cell between the corners of a sheet, and ends the process if there is none.
"""

import re
import zlib
from pathlib import Path
from typing import IO
from zipfile import BadZipFile, ZipFile

from ..errors import ReadError, Source

MAX_UNPACKED = 4 << 30  # bytes; a full sheet of a hundred columns takes about this
MAX_PACKING = 200  # times the file's size; real workbooks unpack to between 5 and 50 times theirs
MAX_EMPTY_CELLS = 20_000_000  # between the corners of a sheet
_SMALL = 50 << 20  # bytes that unpack quickly, however tightly they were packed
_PIECE = 1 << 20  # bytes that are unpacked at once
_BYTES_PER_CELL = 10  # no cell with a value takes fewer

_PLACE = re.compile(rb' r="([A-Z]+)(\d{1,12})"')
_FAR_CELL = re.compile(rb' r="([A-Z]{2,}+|[A-Z](?=\d{7}))(\d{1,12})"[^>]*+(?<!/)>')  # that has a value
_UNCALCULATED = re.compile(rb"</f>(?:<v ?/>|<v></v>)?</c>")
_REPEATED_ROWS = re.compile(rb'number-rows-repeated="(\d{1,12})"')
_REPEATED_CELLS = re.compile(rb'number-columns-repeated="(\d{2,12})"')
_VALUE = b"value-type="


def check_package(path: Path, name: str) -> None:
    """Raise `ReadError` unless the file is a whole zip archive, whose sheets are within the limits."""
    try:
        with ZipFile(path) as package:
            size = sum(part.file_size for part in package.infolist())
            if size > min(MAX_UNPACKED, max(_SMALL, MAX_PACKING * path.stat().st_size)):
                limit = f"at most {MAX_UNPACKED >> 30} GB and {MAX_PACKING} times its own size"
                raise ReadError(f"this workbook unpacks to {size >> 20:,} MB, but one may take {limit}", Source(name))
            for part in package.infolist():
                with package.open(part) as stream:
                    if part.filename == "content.xml":
                        _check_extent(*_open_document_extent(stream.read()), part.file_size, name)
                    elif "media/" not in part.filename:
                        _check_extent(*_excel_extent(stream, name), part.file_size, name)
    except (BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError, ValueError) as error:
        advice = "it may be damaged, have a password, or be another kind of file"
        raise ReadError(f"this cannot be read as a workbook ({str(error).lower()}); {advice}", Source(name)) from None


def _check_extent(rows: int, columns: int, size: int, name: str) -> None:
    if rows * columns > MAX_EMPTY_CELLS + size // _BYTES_PER_CELL:
        extent = f"a sheet has values as far as row {rows:,} and column {columns:,}"
        advice = f"it may span at most {MAX_EMPTY_CELLS:,} empty or repeated cells, so clear the stray ones"
        raise ReadError(f"{extent}; {advice}", Source(name))


def _excel_extent(stream: IO[bytes], name: str) -> tuple[int, int]:
    """About the last row and column that have a value. A formula that has none is an error."""
    rows, letters, rest = 0, {b"A"}, b""
    while piece := stream.read(_PIECE):
        piece = rest + piece
        end = max(piece.rfind(b"</c>"), piece.rfind(b":c>"), 0)
        for found in _UNCALCULATED.finditer(piece) if b"</f>" in piece else ():
            place = _PLACE.match(piece, max(piece.rfind(b' r="', 0, found.start()), 0))
            if place and b't="str"' not in piece[place.start() : found.start()]:  # whose value is empty text
                message = f"the formula in {(place[1] + place[2]).decode()} has never been calculated"
                raise ReadError(f"{message}; save the file from a spreadsheet program", Source(name, int(place[2])))
        last = _PLACE.match(piece, max(piece.rfind(b' r="', 0, end), 0))
        if cells := _FAR_CELL.findall(piece) + ([last.groups()] if last else []):
            columns, numbers = zip(*cells)
            rows, letters = max(rows, *map(int, set(numbers))), letters.union(columns)
        rest = piece[-200:]  # a tag may lie across two pieces
    widest = max(letters, key=lambda each: (len(each), each))[:8]
    return rows, sum((letter - ord("@")) * 26**power for power, letter in enumerate(widest[::-1]))


def _open_document_extent(content: bytes) -> tuple[int, int]:
    """About the size of the largest sheet. Rows and cells may be repeated, which counts if a value comes after."""
    extents = [(0, 0)]
    for sheet in content.split(b"</table:table>"):
        sheet = sheet[: sheet.find(b">", max(sheet.rfind(_VALUE), 0)) + 1]
        rows = sheet.split(b"</table:table-row>")
        rows[0] = rows[0][rows[0].rfind(b"<table:table-row") :]  # without the styles of the columns
        repeating = (row for row in rows if b"columns-repeated" in row)
        widths = [
            sum(map(int, _REPEATED_CELLS.findall(row, 0, row.find(b">", max(row.rfind(_VALUE), 0)))))
            for row in repeating
        ]
        extents.append(
            (len(rows) + sum(map(int, _REPEATED_ROWS.findall(sheet))), max([rows[0].count(_VALUE), *widths]))
        )
    return max(extents, key=lambda extent: extent[0] * extent[1])
