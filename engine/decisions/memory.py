"""Refuses an array that the machine has no room for, before any work is done on it."""

import math
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ...kb.errors import LimitError

_SHARE = 0.75  # of all the memory that one array may take
_ALWAYS_FITS = 1 << 26


def allocate(shape: tuple[int, ...], dtype: DTypeLike, purpose: str) -> NDArray[Any]:
    size = math.prod(shape) * np.dtype(dtype).itemsize
    if size < _ALWAYS_FITS or size < _SHARE * _installed():
        with suppress(MemoryError):
            return np.empty(shape, dtype)
    raise LimitError(
        f"{purpose} would need {size / 1e9:,.1f} GB of memory, which is more than there is to spare; "
        "take a part of the model with `states:` or `actions:`"
    )


def _installed() -> float:
    """The machine's memory, or its container's. Where neither is known, the allocation itself is the test."""
    limits = [math.inf]
    with suppress(AttributeError, ValueError):
        limits.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    with suppress(OSError, ValueError):
        limits.append(int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return min(limits)
