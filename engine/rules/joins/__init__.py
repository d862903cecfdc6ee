"""Joins that no index on a relation's columns can serve. Each gives just the answers and errors of the plain plan.

links        the comparisons between two sides of a join, each with one side's terms on the left
splitting    finds, when a rule is planned, the goals that can be solved once and then searched
keys         the values of one side of a link, as numbers that sort as they do
sorted_rows  the solutions of those goals in order, with ranges and range maxima
search       the ranges that fit many rows at once; `folds` has their aggregates
lookups      answers a step of a plan by searches, or declines
equivalence  recognizes closures: a symmetric one is answered from connected components, and others step by step

The planner reaches them through this module, so a small query imports none of them.
"""

from typing import TYPE_CHECKING

from ....kb.deferred import deferred_imports

if TYPE_CHECKING:
    from .equivalence import by_classes, linear_rules
    from .splitting import JoinSplitter
else:
    __getattr__ = deferred_imports(__name__)

__all__ = ["JoinSplitter", "by_classes", "linear_rules"]
