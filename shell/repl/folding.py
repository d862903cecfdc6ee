"""Which branches of a report start hidden at the prompt, and the numbers that open them."""

from collections import deque

from ...engine.report.model import Block, Node, counted, labels_of, nodes_in

_MAX_LINES = 60  # that start open: about a tall screen
_MAX_DEPTH = 8  # deeper than this, a reader has lost the thread
_TWIG = 8  # lines; so few are not worth folding for their depth alone


class Folding:
    """The folds of one report. A number stays good while other branches are opened."""

    def __init__(self, blocks: list[Block]) -> None:
        self.blocks = blocks
        self.labels = labels_of(blocks)
        self.branches: list[Node] = []  # what `open 1`, `open 2`, ... show
        self._numbers: dict[Node, int] = {}
        self._seen: set[Node] = set()
        self._sizes: dict[Node, int] = {}  # how many lines lie under each node
        for node in reversed(list(nodes_in(blocks))):
            self._sizes[node] = sum(self._sizes[child] + 1 for child in node.children)

    def folds(self, blocks: list[Block], opened: Node | None = None) -> dict[Node, str]:
        """The nodes to fold when these blocks are shown, each with the words that stand for its children."""
        shown, hidden = self._choose([block for block in blocks if isinstance(block, Node)], opened)
        self._seen |= shown
        folds = {}
        for node in nodes_in(blocks):
            if node in hidden:
                folds[node] = self._offer(node)
            elif node in shown and node.same_as and node.same_as in self.labels and node.same_as not in self._seen:
                folds[node] = self._offer(node.same_as)
        return folds

    def _choose(self, roots: list[Node], opened: Node | None) -> tuple[set[Node], set[Node]]:
        """The nodes to show and those to fold. Levels open while their lines fit; roots and headings always do."""
        shown, hidden = set(roots), set()
        room = _MAX_LINES
        queue = deque((root, 0) for root in roots)
        while queue:
            node, depth = queue.popleft()
            is_frame = not depth or node.style == "heading"
            fits = len(node.children) <= room and (depth < _MAX_DEPTH or self._sizes[node] <= _TWIG)
            if node is opened or (not node.folded and (is_frame or fits)):
                room -= 0 if is_frame else len(node.children)
                shown.update(node.children)
                queue += [(child, depth + 1) for child in node.children if child.children]
            elif node.children:
                hidden.add(node)
        return shown, hidden

    def _offer(self, node: Node) -> str:
        if node not in self._numbers:
            self.branches.append(node)
            self._numbers[node] = len(self.branches)
        return f"▸ open {self._numbers[node]} ({counted(self._sizes[node], 'line')})"
