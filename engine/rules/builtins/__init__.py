"""The relations that are computed: one table of builtins, and the `arithmetic` and `aggregates` of the language.

A builtin works on ground arguments. Where none of its modes fits, a rule in library.kb takes over, or the goal waits.
"""

from . import dates, lists, terms, texts
from .modes import YES, Builtin, Mode, Solutions, best_mode

__all__ = ["BUILTINS", "YES", "Builtin", "Mode", "Solutions", "best_mode"]

BUILTINS = terms.TABLE | lists.TABLE | texts.TABLE | dates.TABLE
