"""The stated limits, and room on Python's stack to reach them."""

import sys
import threading

MAX_NESTING = 5_000  # of a term; a list's length and a conjunction's do not count
MAX_GOALS = 10_000  # in one rule
MAX_DIGITS = 100_000  # of an integer
MAX_LENGTH = 10_000_000  # of a list or text that one builtin makes
MAX_CALL_DEPTH = 1_000_000  # of goals waiting on one another
DEFAULT_GROWTH = 2_000_000  # steps of a recursion that builds new terms or numbers

_FRAMES_PER_CALL = 3


class _DeepRecursion:
    """Lifts Python's recursion limit while any thread is inside, and then puts it back.

    Calls from Python to Python live on the heap, so plain recursion is safe at any depth. Recursion that passes
    through C (a generator, `map`, `f(*args)`, a `key=` function) is not, and must stay within MAX_NESTING.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._inside = 0
        self._usual = 0

    def __enter__(self) -> None:
        with self._lock:
            if not self._inside:
                self._usual = sys.getrecursionlimit()
                sys.setrecursionlimit(max(self._usual, MAX_CALL_DEPTH * _FRAMES_PER_CALL))
            self._inside += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._inside -= 1
            if not self._inside:
                sys.setrecursionlimit(self._usual)


deep_recursion = _DeepRecursion()
