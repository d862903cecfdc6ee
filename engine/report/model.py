"""A report is a list of blocks. Every format that a result can be shown in is made from these."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

Style: TypeAlias = Literal["", "heading", "good", "bad", "warning", "dim"]


@dataclass(eq=False)
class Node:
    """A line, with any lines that belong under it. Under a heading they are indented; otherwise they form a tree."""

    text: str
    note: str = ""  # shown dimly after the text: a source, a reason
    style: Style = ""
    children: list["Node"] = field(default_factory=list)
    folded: bool = False  # an interactive view starts with its children hidden
    same_as: "Node | None" = None  # this stands for a node that is shown in full elsewhere
    edge: str = ""  # how it bears on its parent: written before the text, or on the arrow of a graph
    links: list[tuple[str, "Node"]] = field(default_factory=list)  # labelled arrows, which a drawing has for its note

    @property
    def line(self) -> str:
        return f"{self.edge} {self.text}" if self.edge else self.text


@dataclass
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    drawing: int | None = None  # a column that holds a picture, which a narrow screen squeezes and never wraps

    def columns(self) -> list[list[str]]:
        """The cells by column. Rows that are really kept as columns offer those, which saves turning them twice."""
        return getattr(self.rows, "columns", None) or [[row[i] for row in self.rows] for i in range(len(self.header))]


Block: TypeAlias = Node | Table


def heading(text: str, lines: Sequence[str | Node], note: str = "") -> Node:
    return Node(text, note, "heading", [Node(line) if isinstance(line, str) else line for line in lines])


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def nodes_in(blocks: Iterable[Block]) -> Iterator[Node]:
    """Every node, in the order of reading."""
    stack = [block for block in blocks if isinstance(block, Node)][::-1]
    while stack:
        yield (node := stack.pop())
        stack += node.children[::-1]


def labels_of(blocks: Sequence[Block]) -> dict[Node, int]:
    """A number for each node that another stands for, unless it has nothing under it to refer to."""
    shared = {node.same_as for node in nodes_in(blocks) if node.same_as and node.same_as.children}
    return {node: i for i, node in enumerate(filter(shared.__contains__, nodes_in(blocks)), 1)} if shared else {}


def and_more(count: int, noun: str) -> list[Node]:
    """The line that says how many things a list has left out, such as `and 3 more facts`, or no line if it has none."""
    return [Node(f"and {counted(count, f'more {noun}')}", style="dim")] if count > 0 else []
