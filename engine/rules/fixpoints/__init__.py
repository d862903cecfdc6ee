"""Recursions whose data has cycles that tabling cannot go round. Nothing here is imported until one is met.

best_first   the best answer for each key of a recursion that `min` or `max` was pushed into
demand       which of those keys a call needs
cycles       the way to answer a recursion through negation or aggregates, once tabling has met a cycle in it
grounding    the instances of its rules that a call reaches, found a goal at a time by `stages`
circuit      the well-founded model of those instances
"""

from typing import TYPE_CHECKING

from ....kb.deferred import deferred_imports

if TYPE_CHECKING:
    from .best_first import BestAnswers
    from .cycles import derive_least, past_cycles, through_undefined
    from .grounding import WellFounded

    __all__ = ["BestAnswers", "WellFounded", "derive_least", "past_cycles", "through_undefined"]
else:
    __getattr__ = deferred_imports(__name__)
