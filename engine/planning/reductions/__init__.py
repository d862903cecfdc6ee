"""Smaller tasks that answer for one with many objects.

From a task's `tables`, `symmetry` takes a sample that gives the same plans, and `merging` a heuristic.
Few tasks need any of them, so each is loaded when it is first used.
"""

from typing import TYPE_CHECKING

from ....kb.deferred import deferred_imports

if TYPE_CHECKING:
    from .merging import MergedTask as MergedTask
    from .symmetry import Symmetry as Symmetry
    from .tables import TabledTask as TabledTask
else:
    __getattr__ = deferred_imports(__name__)
