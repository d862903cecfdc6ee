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
from .stack import LEVELS, STRIDE, Stack, holds_more_than

_Result = TypeVar("_Result")

_RESERVE = 250  # frames left free in every segment for unmarked work, of which importing sympy is the deepest
_MAX_CAPACITY = 500  # frames of a segment, whatever the recursion limit: some of them take C stack too
_MAX_FRAMES = 5 * MAX_CALL_DEPTH  # in all segments together; this ends a recursion that nothing else limits
_MAX_SPARE = 16  # idle segments that a thread keeps: starting one costs as much as twenty switches to one
_DEPTH_STEP = 50  # frames: the depth that a segment inherits is measured no more finely than this
_CHUNK_SLOTS = 1 << 14  # words: room for all the frames of a segment (see the last lines)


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
                self._do_errands()
                return
            except BaseException as error:
                if not self._errand:
                    raise
                resume = partial(self._errand[0].throw, type(error), error, error.__traceback__)

    def _do_errands(self) -> None:
        """The loop stands apart from the `try`, which Python 3.13 skips for an interrupt at the end of a `while`."""
        while self._errand:
            caller, function = self._errand
            caller.switch(function())


class _Segment(greenlet):
    """Makes one call each time that it is switched to. An exception ends it, and is raised in its parent."""

    host: _Host | None = None
    work: Any = None  # the call to make, and then its result
    capacity = 0  # how many frames it may hold before another segment takes over
    below = 0  # about how many frames are waiting in other segments

    def __init__(self) -> None:
        super().__init__(_serve)
        self.depth = next(frames for frames in count(0, _DEPTH_STEP) if not holds_more_than(frames))
        self.switch()

    def make_call(self) -> None:
        function, args = self.work
        self.work = function(*args)


def call_in_segment(stack: Stack, function: Callable[..., _Result], args: tuple[Any, ...]) -> _Result:
    """Make a call at the bottom of an empty segment. The caller puts `stack.segment` back afterwards."""
    current, spare = stack.segment, stack.spare_segments
    if current is None:
        host, below = _Host(), 0
        if spare and not holds_more_than(spare[-1].depth - STRIDE):  # new ones would have much more room
            spare.clear()
        segment = spare.pop() if spare else _Segment()
    else:
        host, below = current.host, current.below + max(current.capacity, LEVELS)
        if below > _MAX_FRAMES:
            raise LimitError(f"goals may wait on one another at most {MAX_CALL_DEPTH:,} deep")
        segment = spare.pop() if spare else host.call(_Segment)
    segment.capacity = min(sys.getrecursionlimit() - segment.depth - STRIDE - _RESERVE, _MAX_CAPACITY)
    segment.parent = caller = getcurrent()
    segment.host, segment.below, segment.work, segment.gr_context = host, below, (function, args), caller.gr_context
    stack.segment = segment
    if current is None:
        host.wait_for(segment)
    else:
        try:
            segment.switch()
        except BaseException as error:
            error.__traceback__ = None  # a million frames of it would fill the memory
            raise
    result: _Result = segment.work
    segment.host = segment.work = segment.gr_context = None
    if len(spare) < _MAX_SPARE:
        segment.parent = host.greenlet
        spare.append(segment)
    return result


def _serve() -> None:
    """The life of a segment. It holds no reference to the segment while idle, so that one which is dropped is freed."""
    own: Callable[[], Any] = getcurrent
    while True:
        own().parent.switch()
        own().make_call()


# CPython keeps frames in small chunks, and maps and unmaps one each time a recursion crosses a boundary, which can take
# a quarter of its time. One very large frame makes a chunk with as much again to spare; untouched, it costs no memory.
_serve.__code__ = _serve.__code__.replace(co_stacksize=_CHUNK_SLOTS)
