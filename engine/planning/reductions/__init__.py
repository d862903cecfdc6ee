"""Smaller tasks that answer for one which is too large, or endless.

Many objects: from a task's `tables`, `symmetry` takes a sample that gives the same plans, and `merging` a heuristic.
Endless numbers: `trends` shows where to stop, and `forgetting` shows that the numbers are not what is in the way.
Few tasks need any of them, so each is loaded when it is first used.
"""

from typing import TYPE_CHECKING

from ....kb.deferred import deferred_imports

if TYPE_CHECKING:
    from .forgetting import without_new_values as without_new_values
    from .merging import MergedTask as MergedTask
    from .symmetry import Symmetry as Symmetry
    from .tables import TabledTask as TabledTask
    from .trends import Trends as Trends
else:
    __getattr__ = deferred_imports(__name__)
