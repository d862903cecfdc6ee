"""Reachability in a graph that is given by a function. It is here because networkx takes long to import."""

from collections.abc import Callable, Iterable
from typing import TypeVar

_Node = TypeVar("_Node")


def reachable(starts: Iterable[_Node], successors: Callable[[_Node], Iterable[_Node]]) -> list[_Node]:
    """The starting nodes, and every node that a path from one of them leads to."""
    found = list(seen := dict.fromkeys(starts))
    for node in found:
        new = {successor: None for successor in successors(node) if successor not in seen}
        seen |= new
        found += new
    return found


def leading_to(
    is_target: Callable[[_Node], bool], start: _Node, successors: Callable[[_Node], Iterable[_Node]]
) -> dict[_Node, bool]:
    """For each node that can be reached from the start, whether it is a target or has a path to one."""
    predecessors: dict[_Node, list[_Node]] = {node: [] for node in reachable([start], successors)}
    for node in predecessors:
        for successor in successors(node):
            predecessors[successor].append(node)
    leading = set(reachable(filter(is_target, predecessors), predecessors.__getitem__))
    return {node: node in leading for node in predecessors}
