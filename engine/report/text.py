"""Reports as lines of text."""

import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import repeat
from typing import TypeAlias

from .model import Block, Node, Table, labels_of
from .width import is_narrow, visible, width, wrap

Paint: TypeAlias = Callable[[str, str], str]  # takes text and the name of a style

_MAX_INDENT = 72  # a deeper branch starts again at the margin, so that output grows no faster than the tree
_MIN_COLUMN = 8  # characters; text wrapped any narrower cannot be read
_MAX_ALIGNED = 200  # one huge cell does not widen all the others
_NUMBERS = re.compile(r"(?>(?:-?\d[\d,]*+(?:\.\d++)?(?:e[-+]?\d++)?%?)?\n)*+")


def unpainted(text: str, style: str) -> str:
    return text


def plain_lines(blocks: list[Block]) -> Iterator[str]:
    return Layout().lines(blocks)


@dataclass
class Layout:
    paint: Paint = unpainted
    columns: int | None = None  # of the screen, if lines are to be wrapped
    folds: Mapping[Node, str] = field(default_factory=dict)  # nodes whose children are hidden, and what to say instead

    def lines(self, blocks: list[Block], labels: Mapping[Node, int] | None = None) -> Iterator[str]:
        """The blocks as lines. `labels` are those of the whole report, if the blocks are only a part of it."""
        labels = labels_of(blocks) if labels is None else labels
        for block in blocks:
            yield from self._table(block) if isinstance(block, Table) else self._tree(block, labels)

    # Trees

    def _tree(self, root: Node, labels: Mapping[Node, int]) -> Iterator[str]:
        deepest = min(_MAX_INDENT, self.columns // 2) if self.columns else _MAX_INDENT
        branches = [(root, "")]
        for top, title in branches:
            if title:
                yield self.paint(title, "dim")
            stack = [(top, "", "")]
            while stack:
                node, lead, indent = stack.pop()
                children = node.children
                remark = f"see #{labels[node.same_as]}" if node.same_as and node.same_as in labels else ""
                if node in labels:
                    remark = f"#{labels[node]}"
                if node in self.folds:
                    remark, children = f"{remark} {self.folds[node]}".lstrip(), []
                elif children and len(indent) >= deepest:
                    remark, children = f"continued in part {len(branches) + 1}", []
                    branches.append((node, f"part {len(branches) + 1}:"))
                is_heading = node.style == "heading"
                yield from self._node(node, remark, lead, indent + ("│ " if children and not is_heading else "  "))
                for i, child in enumerate(reversed(children)):
                    branch, below = ("  ", "  ") if is_heading else ("├─ ", "│  ") if i else ("└─ ", "   ")
                    stack.append((child, indent + branch, indent + below))

    def _node(self, node: Node, remark: str, lead: str, hanging: str) -> Iterator[str]:
        """The lines of one node. Its note and the remark follow on the last line if they fit, and else below."""
        paint = self.paint
        room = max(self.columns - len(hanging), _MIN_COLUMN) if self.columns else math.inf
        text = visible(node.line)
        pieces = [text] if width(text) <= room + len(hanging) - len(lead) else wrap(text, int(room))
        lines = [paint(hanging if i else lead, "dim") + paint(piece, node.style) for i, piece in enumerate(pieces)]
        used = len(lead if len(pieces) == 1 else hanging) + width(pieces[-1])
        for extra, style in ((node.note and f"[{visible(node.note)}]", "dim"), (remark, "link")):
            if not extra:
                continue
            if used + 2 + width(extra) <= room + len(hanging):
                lines[-1] += "  " + paint(extra, style)
                used += 2 + width(extra)
            else:
                pieces = wrap(extra, int(room))
                lines += [paint(hanging, "dim") + paint(piece, style) for piece in pieces]
                used = len(hanging) + width(pieces[-1])
        yield from lines

    # Tables

    def _table(self, table: Table) -> Iterator[str]:
        """The lines of a table. It is padded a column at a time, which keeps a million rows out of Python loops."""
        columns = list(map(_Column, table.header, table.columns()))
        if table.drawing is not None and self.columns:
            excess = sum(column.longest + 2 for column in columns) - 2 - self.columns
            columns[table.drawing] = columns[table.drawing].squeezed(excess)
        wraps = table.drawing is None and self._narrow(columns)
        header = _wrapped_row([column.name for column in columns], columns) if any(table.header) else ()
        yield from (self.paint(line, "heading") for line in header)
        if header:
            yield self.paint("  ".join("─" * column.width for column in columns), "dim")
        if wraps:
            for row in zip(*(column.cells for column in columns)):
                yield from _wrapped_row(row, columns)
        else:
            yield from map(str.rstrip, map("  ".join, zip(*(column.padded() for column in columns))))

    def _narrow(self, columns: list["_Column"]) -> bool:
        """Take from the widest columns until the table fits the screen, and say whether any lost."""
        if self.columns is None:
            return False
        room = self.columns - 2 * (len(columns) - 1)
        if sum(column.longest for column in columns) <= room or room < _MIN_COLUMN * len(columns) // 2:
            return False
        for left, column in zip(range(len(columns), 0, -1), sorted(columns, key=lambda each: each.longest)):
            column.width = min(column.longest, room // left)
            column.wraps = True
            room -= column.width
        return True


class _Column:
    def __init__(self, name: str, cells: list[str]) -> None:
        whole = "".join(cells)
        self.name = visible(name)
        self.cells = cells if whole.isprintable() else list(map(visible, cells))
        self._justify = str.rjust if whole and is_numeric(self.cells) else str.ljust
        if self._justify is str.rjust and "." in whole:
            self.cells = _at_the_point(self.cells)
        self._is_narrow = is_narrow(whole)
        self._widths = list(map(len if self._is_narrow else width, self.cells))
        self.longest = max(width(self.name), max(self._widths, default=0), 1)
        self.width = self.longest
        if self.longest > _MAX_ALIGNED:
            self.width = max([width(self.name), 1, *(each for each in self._widths if each <= _MAX_ALIGNED)])
        self.wraps = False

    def squeezed(self, excess: int) -> "_Column":
        """This drawing, up to `excess` characters narrower. Only places with blanks and horizontal lines go."""
        lines = [line.ljust(self.longest) for line in (self.name, *self.cells)]
        spare = [i for i, slice_ in enumerate(zip(*lines)) if {*slice_} <= {" ", "─"}]
        count = min(excess, len(spare))
        dropped = {spare[i * len(spare) // count] for i in range(count)}
        name, *cells = ("".join(each for i, each in enumerate(line) if i not in dropped) for line in lines)
        return _Column(name, cells)

    def pad(self, text: str) -> str:
        return self._justify(text, self.width + len(text) - width(text))

    def padded(self) -> Iterator[str]:
        if self._is_narrow:
            return map(self._justify, self.cells, repeat(self.width))
        lengths = [self.width + len(cell) - columns for cell, columns in zip(self.cells, self._widths)]
        return map(self._justify, self.cells, lengths)


def is_numeric(cells: Sequence[str]) -> bool:
    """Whether a column holds only numbers and gaps, and so is aligned on the right."""
    return _NUMBERS.fullmatch("\n".join([*cells, ""])) is not None


def _at_the_point(numbers: list[str]) -> list[str]:
    """The numbers padded on the right, so that aligning them there lines up their decimal points."""
    tails = [len(number.lstrip("-0123456789,")) for number in numbers]
    longest = max(tails)
    return [number + " " * (longest - tail) for number, tail in zip(numbers, tails)]


def _wrapped_row(row: Sequence[str], columns: list[_Column]) -> list[str]:
    cells = [wrap(cell, column.width) if column.wraps else [cell] for cell, column in zip(row, columns)]
    return [
        "  ".join(column.pad(cell[i] if i < len(cell) else "") for cell, column in zip(cells, columns)).rstrip()
        for i in range(max(map(len, cells)))
    ]
