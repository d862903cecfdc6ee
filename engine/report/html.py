"""Reports as HTML: a self-contained page, or a fragment for a notebook. Trees fold without any script."""

import os
from collections.abc import Iterator
from html import escape
from pathlib import Path

from .model import Block, Node, Table, counted, labels_of
from .text import is_numeric
from .width import visible

_MAX_DEPTH = 30  # browsers flatten elements nested some 500 deep, so a deeper branch starts again at the margin
_OPEN_NODES = 2_000  # a browser is slow to lay out more than this at once
_NOTEBOOK_ROWS = 60  # of a table, as in pandas
_ROW = 26  # pixels of height for each node of a drawing
_MARGIN = 120  # pixels of width for the arcs beside the nodes

_PAGE = """<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
<style>
:root {{ color-scheme: light dark; }}
body {{ margin: 2rem auto; padding: 0 1rem; max-width: 75rem; }}
{style}</style>
</head>
<body class="kbshell">
<h1>{title}</h1>
{body}
</body>
</html>
"""
_SHOW_ALL = '<label class="all"><input type="checkbox"> show every branch</label>\n'


def page(blocks: list[Block], title: str) -> str:
    body = _Markup(blocks, "", None).text()
    return _PAGE.format(title=_text(title), style=_style(), body=(_SHOW_ALL if "<details>" in body else "") + body)


def fragment(blocks: list[Block]) -> str:
    """HTML for a notebook, with long tables cut short. Anchors get a random prefix, as many share one page."""
    body = _Markup(blocks, f"kb{os.urandom(4).hex()}-", _NOTEBOOK_ROWS).text()
    return f'<div class="kbshell"><style>{_style()}</style>\n{body}</div>'


def _style() -> str:
    return Path(__file__).with_name("style.css").read_text("utf-8")


def _text(text: str) -> str:
    return escape(visible(text))


def _arcs(nodes: list[Node]) -> Iterator[str]:
    """A drawing of some nodes, one under another, with an arc in the margin for each link. Pointing shows its label."""
    targets = [target for node in nodes for _, target in node.links]
    rows = {node: _ROW * i + _ROW // 2 for i, node in enumerate(dict.fromkeys([*nodes, *targets]))}
    yield f'<svg class="links" width="100%" height="{_ROW * len(rows)}">'
    for node, top in rows.items():
        yield f'<g><text x="{_MARGIN + 6}" y="{top + 4}">{_text(node.text)} <tspan>{_text(node.note)}</tspan></text>'
        for target in dict.fromkeys([target for _, target in node.links]):
            label, end = ", ".join(text for text, each in node.links if each is target), rows[target]
            bend = max(_MARGIN - 4 * round(abs(end - top) ** 0.5), 0)
            arc = f"M{_MARGIN} {top}C{bend} {top} {bend} {end} {_MARGIN} {end}m-6 -3l6 3l-6 3"
            yield f'<path d="{arc}"><title>{_text(label)}</title></path>'
        yield "</g>"
    yield "</svg>"


class _Markup:
    def __init__(self, blocks: list[Block], prefix: str, max_rows: int | None) -> None:
        self._blocks, self._prefix, self._max_rows = blocks, prefix, max_rows
        self._labels = labels_of(blocks)
        self._parts = 1
        self._opened = 0

    def text(self) -> str:
        blocks = (self._table(block) if isinstance(block, Table) else self._tree(block) for block in self._blocks)
        return "\n".join(line for lines in blocks for line in lines)

    def _table(self, table: Table) -> Iterator[str]:
        columns = [column[: self._max_rows] for column in table.columns()]
        kinds = [' class="number"' if is_numeric(column) else "" for column in columns]
        if table.drawing is not None:
            kinds[table.drawing] = ' class="drawing"'
        yield "<table>"
        if any(table.header):
            yield f"<tr>{''.join(f'<th{kind}>{_text(name)}</th>' for kind, name in zip(kinds, table.header))}</tr>"
        row = f"<tr>{''.join(f'<td{kind}>{{}}</td>' for kind in kinds)}</tr>"
        yield from map(row.format, *(map(_text, column) for column in columns)) if columns else ()
        yield "</table>"
        if self._max_rows is not None and len(table.rows) > self._max_rows:
            yield f'<div class="dim">and {counted(len(table.rows) - self._max_rows, "more row")}</div>'

    def _tree(self, root: Node) -> Iterator[str]:
        if any(child.links for child in root.children):
            yield from [f'<div class="leaf">{self._line(root)}</div>', *_arcs(root.children)]
            return
        branches = [(root, 0)]
        for top, part in branches:
            if part:
                yield f'<div class="part" id="{self._prefix}part{part}">part {part}</div>'
            stack: list[tuple[Node | None, int]] = [(top, 0)]
            while stack:
                node, depth = stack.pop()
                if node is None:
                    yield "</div></details>"
                elif not node.children:
                    yield f'<div class="leaf">{self._line(node)}</div>'
                elif depth == _MAX_DEPTH:
                    self._parts += 1
                    branches.append((node, self._parts))
                    link = self._link(f"part{self._parts}", f"continued in part {self._parts}")
                    yield f'<div class="leaf"><span class="{node.style}">{_text(node.line)}</span>{link}</div>'
                else:
                    self._opened += len(node.children)
                    is_open = not node.folded and (self._opened <= _OPEN_NODES or node is root)
                    yield f"<details{' open' * is_open}><summary>{self._line(node)}</summary><div>"
                    stack += [(None, depth), *((child, depth + 1) for child in reversed(node.children))]

    def _line(self, node: Node) -> str:
        line = f'<span class="{node.style}">{_text(node.line)}</span>'
        if node.note:
            line += f' <span class="note">{_text(node.note)}</span>'
        if label := self._labels.get(node):
            line += f' <span class="label" id="{self._prefix}n{label}">#{label}</span>'
        if node.same_as in self._labels:
            line += self._link(f"n{self._labels[node.same_as]}", f"see #{self._labels[node.same_as]}")
        return line

    def _link(self, anchor: str, text: str) -> str:
        return f' <a href="#{self._prefix}{anchor}">{text}</a>'
