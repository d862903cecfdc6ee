"""Reports as plain text."""

from collections.abc import Iterator

from .model import Block, Node, Table


def plain_lines(blocks: list[Block]) -> Iterator[str]:
    for block in blocks:
        yield from _table(block) if isinstance(block, Table) else _tree(block)


def _table(table: Table) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(table.header, *table.rows)]
    for row in (table.header, ["-" * width for width in widths], *table.rows):
        yield "  ".join(map(str.ljust, row, widths)).rstrip()


def _tree(root: Node) -> Iterator[str]:
    stack = [(root, "", "")]
    while stack:
        node, lead, indent = stack.pop()
        yield lead + node.text + (f"  [{node.note}]" if node.note else "")
        for i, child in enumerate(reversed(node.children)):
            branch, below = ("  ", "  ") if node.style == "heading" else ("├─ ", "│  ") if i else ("└─ ", "   ")
            stack.append((child, indent + branch, indent + below))
