"""Refusing what the machine has no room for, before the system has to kill the process."""

import math
import os
from contextlib import suppress
from pathlib import Path

from .errors import LimitError
from .limits import MAX_ROWS

_SHARE = 0.75  # of all the memory that one result may take
_ALWAYS_FITS = 1 << 26  # bytes: so little that asking the system would cost more than it could save


def fits(size: float) -> bool:
    """Whether one result may take this many bytes."""
    return size < _ALWAYS_FITS or size < _SHARE * _installed()


def check_room(rows: int, bytes_each: int) -> None:
    if rows > MAX_ROWS:
        raise LimitError(f"a relation may have at most {MAX_ROWS:,} facts; narrow the goal, or ask with `limit:`")
    if not fits(rows * bytes_each):
        raise LimitError(f"{rows:,} rows are more than the memory holds; narrow the goal, or ask with `limit:`")


def _installed() -> float:
    """The machine's memory, or its container's. Where neither is known, the allocation itself is the test."""
    limits = [math.inf]
    with suppress(AttributeError, ValueError):
        limits.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    with suppress(OSError, ValueError):
        limits.append(int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return min(limits)
