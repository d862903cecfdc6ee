"""The stated limits, and room on Python's stack to reach them."""

import gc
import sys
import threading

MAX_NESTING = 5_000  # of a term; a list's length and a conjunction's do not count
MAX_GOALS = 10_000  # in one rule
MAX_DIGITS = 100_000  # of an integer
MAX_LENGTH = 10_000_000  # of a list or text that one builtin makes
MAX_ROWS = 1_000_000_000  # of one relation: its indexes number rows in 31 bits, and numpy would wrap silently
MAX_CALL_DEPTH = 1_000_000  # of goals waiting on one another
DEFAULT_GROWTH = 2_000_000  # steps of a recursion that builds new terms or numbers

_FRAMES_PER_CALL = 3
_OBJECTS_PER_COLLECTION = 200_000


class _DeepRecursion:
    """Lifts Python's recursion limit while any thread is inside, and then puts it back.

    The cycle collector runs less often meanwhile: it would walk the deep stack and the growing tables over and over.

    Calls from Python to Python live on the heap, so plain recursion is safe at any depth. Recursion that passes
    through C (a generator, `map`, `f(*args)`, a `key=` function) is not, and must stay within MAX_NESTING.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._inside = 0
        self._usual = sys.getrecursionlimit(), gc.get_threshold()

    def __enter__(self) -> None:
        with self._lock:
            if not self._inside:
                depth, thresholds = self._usual = sys.getrecursionlimit(), gc.get_threshold()
                sys.setrecursionlimit(max(depth, MAX_CALL_DEPTH * _FRAMES_PER_CALL))
                gc.set_threshold(thresholds[0] and max(thresholds[0], _OBJECTS_PER_COLLECTION))
            self._inside += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._inside -= 1
            if not self._inside:
                sys.setrecursionlimit(self._usual[0])
                gc.set_threshold(*self._usual[1])


deep_recursion = _DeepRecursion()
