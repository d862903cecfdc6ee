"""Two versions of a base side by side, for `compare` and `whatif ... by:`.

All the work is done on columns, as a reform may change every answer. `sides.py` asks each version and finds where their
rules and facts differ, `blame.py` traces changed answers to those, and `comparison.py` pairs the answers and reports.
"""

from typing import TYPE_CHECKING

from ....kb.deferred import deferred_imports

if TYPE_CHECKING:  # put off, so that a plain `whatif` does not import numpy
    from .comparison import Compared, Difference, compare
else:
    __getattr__ = deferred_imports(__name__)

__all__ = ["Compared", "Difference", "compare"]
