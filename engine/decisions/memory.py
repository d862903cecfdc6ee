"""Refuses an array that the machine has no room for, before any work is done on it."""

import math
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ...kb.errors import LimitError
from ...kb.memory import fits


def allocate(shape: tuple[int, ...], dtype: DTypeLike, purpose: str) -> NDArray[Any]:
    size = math.prod(shape) * np.dtype(dtype).itemsize
    if fits(size):
        with suppress(MemoryError):
            return np.empty(shape, dtype)
    raise LimitError(
        f"{purpose} would need {size / 1e9:,.1f} GB of memory, which is more than there is to spare; "
        "take a part of the model with `states:` or `actions:`"
    )
