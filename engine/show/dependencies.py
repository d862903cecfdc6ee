"""`show dependencies`: which predicates each predicate's rules call."""

from collections.abc import Iterable
from typing import TypeAlias

from ...kb.syntax.writer import write_key
from ...kb.terms import Key, is_internal
from ..core.snapshot import Snapshot
from ..report.listing import Listing
from ..report.model import Block, Node, counted

Graph: TypeAlias = dict[Key, dict[Key, bool]]  # for each call, whether it is only ever made positively


def calls(base: Snapshot) -> Graph:
    """For each predicate with rules, those that they call, apart from builtins."""
    graph: Graph = {}
    for rule in base.store.all_rules():
        if not is_internal(rule.key):
            called = graph.setdefault(rule.key, {})
            for atom, polarity in rule.goal.polarities():
                if not is_internal(atom.key) and base.kind_of(atom.key) != "builtin":
                    called[atom.key] = called.get(atom.key, True) and polarity.positive
    return graph


def dependencies(base: Snapshot, roots: Iterable[Key] | None = None) -> Listing:
    """Trees that hold each predicate in full once: from the roots, or else from those that nothing calls."""
    graph = calls(base)
    if roots is None:
        called = {key for caller, keys in graph.items() for key in keys if key != caller}
        roots = sorted((key for key in graph if graph[key]), key=lambda key: (key in called, key))
    nodes: dict[Key, Node] = {}
    blocks: list[Block] = [_tree(base, graph, root, nodes) for root in roots if root not in nodes]
    edges = [
        {"predicate": write_key(key), "calls": write_key(called), "positive": positive}
        for key in nodes
        for called, positive in graph.get(key, {}).items()
    ]
    return Listing(blocks or [Node("no rule calls a predicate", style="dim")], {"dependencies": edges})


def _tree(base: Snapshot, graph: Graph, root: Key, nodes: dict[Key, Node]) -> Node:
    """The tree of calls from a root. It grows breadth first, so a predicate is opened where it is nearest the root."""
    nodes[root] = _node(base, root)
    queue = [root]
    for caller in queue:
        for key, positive in graph.get(caller, {}).items():
            child = _node(base, key)
            child.edge = "" if positive else "¬"
            if key in nodes:
                child.same_as = nodes[key]
            else:
                nodes[key] = child
                queue.append(key)
            nodes[caller].children.append(child)
    return nodes[root]


def _node(base: Snapshot, key: Key) -> Node:
    kind = base.kind_of(key)
    if kind != "user":
        return Node(write_key(key), kind, "bad" if kind == "undefined" else "")
    facts = len(base.store.relations.get(key, ()))
    return Node(write_key(key), counted(facts, "fact") if facts or not base.store.rules(key) else "")
