"""Smaller tasks that answer for one which is too large, or endless.

Many objects: from a task's `tables`, `symmetry` takes a sample that gives the same plans, and `merging` a heuristic.
Endless numbers: `trends` shows where to stop, and `forgetting` shows that the numbers are not what is in the way.
"""
