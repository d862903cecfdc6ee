"""A `fork` waits until no other thread is using a base, so the child gets each one whole, and with its lock free."""

import os
import threading
from typing import Any
from weakref import ref

_PATIENCE = 0.05  # seconds to wait for one lock while holding others, which its holder may be waiting for

_locks: set[ref[Any]] = set()
_forking = threading.local()


def hold_over_forks(lock: object) -> None:
    """Have every `fork` take this lock, for as long as it exists."""
    _locks.add(ref(lock, _locks.discard))


def _take_all() -> None:
    """Take every lock. If one is slow to come, let go of the others and start again with that one."""
    locks = [lock for each in list(_locks) if (lock := each()) is not None]
    held = _forking.held = list[Any]()
    while len(held) < len(locks):
        if locks[len(held)].acquire(timeout=_PATIENCE):
            held.append(locks[len(held)])
        else:
            locks.insert(0, locks.pop(len(held)))
            _release_all()


def _release_all() -> None:
    while _forking.held:
        _forking.held.pop().release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_take_all, after_in_parent=_release_all, after_in_child=_release_all)
