"""Segments of stack for deep recursion. Each is a greenlet, whose frames Python counts apart from the others'.

A greenlet starts at the depth of the one that starts it, so all are started from the thread's own stack, the host.
"""

import sys
from collections.abc import Callable
from functools import partial
from itertools import count
from typing import Any, TypeVar

from greenlet import getcurrent, greenlet

from .errors import LimitError
from .limits import MAX_CALL_DEPTH
from .stack import STRIDE, Stack, holds_more_than

_Result = TypeVar("_Result")

_RESERVE = 250  # frames left free in every segment for unmarked work, of which importing sympy is the deepest
_MAX_CAPACITY = 500  # frames of a segment, whatever the recursion limit: some of them take C stack too
_MAX_FRAMES = 5 * MAX_CALL_DEPTH  # in all segments together; this ends a recursion that nothing else limits
_MAX_SPARE = 16  # idle segments that a thread keeps: starting one costs as much as twenty switches to one
_CHUNK_SLOTS = 1 << 14  # see the last line


class _Host:
    """The thread's own stack while it waits for segments, and does errands for them."""

    def __init__(self) -> None:
        self.greenlet = getcurrent()
        self._errand: tuple[greenlet, Callable[[], Any]] | None = None

    def call(self, function: Callable[[], _Result]) -> _Result:
        """From a segment: have the host call a function, and give its result or raise its exception here."""
        try:
            self._errand = getcurrent(), function
            result: _Result = self.greenlet.switch()
            return result
        finally:
            self._errand = None

    def wait_for(self, segment: greenlet) -> None:
        """Run a segment until its call is over. An interrupt that lands here goes to the segment that is waiting."""
        resume: Callable[[], object] = segment.switch
        while True:
            try:
                resume()
                while self._errand:
                    caller, function = self._errand
                    caller.switch(function())
                return
            except BaseException as error:
                if not self._errand:
                    raise
                resume = partial(self._errand[0].throw, type(error), error, error.__traceback__)


class _Segment(greenlet):
    """Makes one call each time that it is switched to. An exception ends it, and is raised in its parent."""

    host: _Host | None = None
    work: Any = None  # the call to make, and then its result
    below = 0  # about how many frames are waiting in other segments

    def __init__(self) -> None:
        super().__init__(_serve)
        depth = next(frames for frames in count(STRIDE, 50) if not holds_more_than(frames))
        self.capacity = min(sys.getrecursionlimit() - depth - STRIDE - _RESERVE, _MAX_CAPACITY)
        self.switch()


def call_in_segment(stack: Stack, function: Callable[..., _Result], args: tuple[Any, ...]) -> _Result:
    """Make a call at the bottom of an empty segment. The caller puts `stack.segment` back afterwards."""
    current, spare = stack.segment, stack.spare_segments
    host = _Host() if current is None else current.host
    below = 0 if current is None else current.below + max(current.capacity, STRIDE // 4)
    if below > _MAX_FRAMES:
        raise LimitError(f"goals may wait on one another at most {MAX_CALL_DEPTH:,} deep")
    segment = spare.pop() if spare else _Segment() if current is None else host.call(_Segment)
    segment.parent = caller = getcurrent()
    segment.host, segment.below, segment.work, segment.gr_context = host, below, (function, args), caller.gr_context
    stack.segment = segment
    try:
        host.wait_for(segment) if current is None else segment.switch()
    except BaseException as error:
        if below:  # a million frames of traceback would fill the memory
            error.__traceback__ = None
        raise
    result: _Result = segment.work
    segment.host = segment.work = segment.gr_context = None
    if len(spare) < _MAX_SPARE:
        segment.parent = host.greenlet
        spare.append(segment)
    return result


def _serve() -> None:
    """It holds no reference to its own segment while idle, so that one which is dropped is freed."""
    while True:
        _own().parent.switch()
        _own().work = _own().work[0](*_own().work[1])


_own: Callable[[], Any] = getcurrent

# CPython keeps frames in small chunks, and maps and unmaps one each time a recursion crosses a boundary, which can take
# a quarter of its time. One very large frame makes a chunk with as much again to spare; untouched, it costs no memory.
_serve.__code__ = _serve.__code__.replace(co_stacksize=_CHUNK_SLOTS)
