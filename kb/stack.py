"""Recursion to any depth, under whatever recursion limit the host program has.

Every cycle of calls that the user's rules or terms can make deep passes through a function marked `@recursive`. Such
calls keep a cheap, generous count of the frames in use. When the stack really is getting full, the call goes on in a
fresh segment of stack, on the same thread (see segments.py). Generators cannot be marked: give them a work list.
"""

import sys
import threading
from collections.abc import Callable
from functools import wraps
from typing import Any, ParamSpec, TypeVar

_Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")

STRIDE = 160  # frames that may be used between two looks at the real depth; a look costs about a microsecond
LEVELS = 40  # of a recursion that counts for itself, at up to three frames each, between calls of `descend`
_FRAMES_PER_CALL = 20  # the most that lie between one marked call and the next
_HOST_CAPACITY = 120  # the thread's own stack is left early, because every segment inherits its depth


class Stack:
    """One thread's count. `room` is the frames that may be used before the next look; `segment` is where it runs."""

    __slots__ = ("room", "segment", "spare_segments")

    def __init__(self) -> None:
        self.room = STRIDE
        self.segment: Any = None  # None on the thread's own stack
        self.spare_segments: list[Any] = []


class _PerThread(threading.local):
    def __init__(self) -> None:
        self.stack = Stack()


_thread = _PerThread()


def recursive(function: Callable[_Parameters, _Result]) -> Callable[_Parameters, _Result]:
    """Mark a function that may call itself, directly or not, more than a few dozen deep."""

    @wraps(function)
    def marked(*args: _Parameters.args, **named: _Parameters.kwargs) -> _Result:
        stack = _thread.stack
        room = stack.room
        if room < _FRAMES_PER_CALL:
            return _look_and_call(stack, _FRAMES_PER_CALL, lambda: function(*args, **named), ())
        try:
            stack.room = room - _FRAMES_PER_CALL
            return function(*args, **named)
        finally:
            stack.room = room

    return marked


def descend(frames: int, function: Callable[..., _Result], *args: Any) -> _Result:
    """Call a function that uses at most `frames` frames, up to `STRIDE`, before it reaches the next marked call.

    This is for the hottest recursions, which count their own levels and come here only once in many.
    """
    stack = _thread.stack
    room = stack.room
    if room < frames:
        return _look_and_call(stack, frames, function, args)
    try:
        stack.room = room - frames
        return function(*args)
    finally:
        stack.room = room


def on_host_stack(function: Callable[[], _Result]) -> _Result:
    """Call the host's own code on the thread's own stack, where it has the room and the context that it expects."""
    stack = _thread.stack
    segment = stack.segment
    if segment is None:
        return function()
    try:
        stack.segment = None
        result: _Result = segment.host.call(function)
        return result
    finally:
        stack.segment = segment


def holds_more_than(frames: int) -> bool:
    """Whether the stack that is running, the thread's own or a segment, has more frames than that."""
    try:
        sys._getframe(frames)
    except ValueError:
        return False
    return True


def _look_and_call(stack: Stack, frames: int, function: Callable[..., _Result], args: tuple[Any, ...]) -> _Result:
    """The count has run out. Start it again, here if the real depth allows, and else in a fresh segment."""
    room, segment = stack.room, stack.segment
    try:
        stack.room = STRIDE - frames
        if not holds_more_than(_HOST_CAPACITY if segment is None else segment.capacity):
            return function(*args)
        from .segments import call_in_segment  # imports greenlet

        return call_in_segment(stack, function, args)
    finally:
        stack.room, stack.segment = room, segment
