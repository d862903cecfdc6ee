"""Reports as Graphviz graphs. A shared subtree is drawn once, with an arrow from each place that uses it."""

from collections.abc import Iterable, Iterator

from .model import Block, Node, Table, nodes_in
from .text import plain_lines
from .width import visible, wrap

_LABEL_COLUMNS = 48  # wider boxes make a graph too wide to read
_MAX_STRING = 2_000  # characters; Graphviz refuses a very long string, but joins short ones with `+`
_LOOKS = {
    "": "",
    "heading": ', fillcolor="#e7eefb"',
    "good": ', fillcolor="#e3f5e6", color="#2f8f46"',
    "bad": ', fillcolor="#fde7e7", color="#c93434"',
    "warning": ', fillcolor="#fdf3d7"',
    "dim": ', fontcolor="#666666"',
}


def dot_lines(blocks: list[Block]) -> Iterator[str]:
    yield "digraph kbshell {"
    yield "  graph [rankdir=LR, ordering=out, nodesep=0.15];"
    yield '  node [shape=box, style="rounded,filled", fillcolor=white, color="#999999", fontname=Helvetica];'
    yield '  edge [color="#777777", fontname=Helvetica];'
    targets = {target: None for node in nodes_in(blocks) for _, target in node.links}
    nodes = list(dict.fromkeys([*nodes_in(blocks), *targets]))
    present = set(nodes)
    names = {node: f"n{i}" for i, node in enumerate(node for node in nodes if node.same_as not in present)}
    for node, name in names.items():
        yield f"  {name} [label={_label(_lines(node))}{_LOOKS[node.style]}];"
        for text, target in node.links:
            yield f"  {name} -> {names[target]} [label={_label([visible(text)])}];"
        for child in [child for child in node.children if child not in targets]:
            look = f" [label={_label([visible(child.edge)])}]" if child.edge else ""
            yield f"  {name} -> {names[child.same_as if child.same_as in names else child]}{look};"
    for i, block in enumerate(blocks):
        if isinstance(block, Table):
            yield f"  table{i} [label={_label(plain_lines([block]))}, fontname=Courier];"
    yield "}"


def _lines(node: Node) -> list[str]:
    texts = (node.text, "" if node.links else node.note)
    return [line for text in texts if text for line in wrap(visible(text), _LABEL_COLUMNS)]


def _label(lines: Iterable[str]) -> str:
    """A quoted label of left-justified lines. Graphviz would expand `\\N` and `&amp;`, so those are escaped too."""
    strings = []
    for line in lines:
        strings += [_escaped(line[start : start + _MAX_STRING]) for start in range(0, len(line) or 1, _MAX_STRING)]
        strings[-1] += "\\l"
    return '"' + ("" if sum(map(len, strings)) <= _MAX_STRING else '" +\n    "').join(strings) + '"'


def _escaped(text: str) -> str:
    return text.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")
