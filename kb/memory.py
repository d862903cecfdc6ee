"""Running out of memory as an error, before the machine swaps or the system has to kill the process.

The room is the least that the machine, the process's control groups and its own resource limits leave. What is in use
is known only on Linux; elsewhere only the size of one result is checked.
"""

import math
import os
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from .errors import LimitError
from .limits import MAX_ROWS

if sys.platform != "win32":
    import resource

_SHARE = 0.75  # of the room that may be taken; a dictionary that grows needs the rest for a moment
_ALWAYS_FITS = 1 << 24  # bytes: so little that asking the system would cost more than it could save
_AMPLE = 1 << 30  # bytes that are enough to leave free, or a tenth of the limit if that is more
_ROOT = Path("/")
_size_checked = 0  # of the latest result that was found to fit

# For each version of control groups: its line in /proc/self/cgroup, its folder, the file that has its limit, and the
# statistic for the memory that the system cannot take back.
_CONTROL_GROUPS = [
    (r"^0::(.*)", "sys/fs/cgroup", "memory.max", "anon"),
    (r"^\d+:[^:]*\bmemory\b[^:]*:(.*)", "sys/fs/cgroup/memory", "memory.limit_in_bytes", "total_rss"),
]


class TooLarge(LimitError, MemoryError):
    """A result that was refused before it took the memory, so a search may go on without it."""


def fits(size: float) -> bool:
    """Whether one result may take this many bytes."""
    return size < _ALWAYS_FITS or size < _SHARE * _installed()


def check_room(rows: int, bytes_each: int) -> None:
    """Refuse a result that has grown too large. Asking the system is slow, so that is done only every few megabytes."""
    global _size_checked
    if rows > MAX_ROWS:
        raise LimitError(f"a relation may have at most {MAX_ROWS:,} facts; narrow the goal, or ask with `limit:`")
    size = rows * bytes_each
    if size >= _ALWAYS_FITS and abs(size - _size_checked) >= _ALWAYS_FITS:
        if not fits(size):
            raise TooLarge(f"{rows:,} rows are more than the memory holds")
        check_memory()
        _size_checked = size


def check_memory() -> None:
    """Raise `MemoryError` if the process has nearly used up its room. Nothing catches that before the command ends."""
    wanted = _statistic("proc/self/status", "VmRSS") * (1 - _SHARE) / _SHARE
    if any(limit - used < min(wanted, max(_AMPLE, limit / 10)) for limit, used in _limits()):
        raise MemoryError


def _installed() -> float:
    """The least of the limits. Where none is known, the allocation itself is the test."""
    return min([limit for limit, _ in _limits()], default=math.inf)


def _limits() -> Iterator[tuple[int, int]]:
    """Each limit on this process's memory, and how much of it is in use, in bytes."""
    with suppress(AttributeError, ValueError):
        total = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
        yield total, total - (_statistic("proc/meminfo", "MemAvailable") or total)
    if sys.platform != "win32":
        for kind, name in ((resource.RLIMIT_AS, "VmSize"), (resource.RLIMIT_DATA, "VmData")):
            if (limit := resource.getrlimit(kind)[0]) != resource.RLIM_INFINITY:
                yield limit, _statistic("proc/self/status", name)
    for pattern, folder, limit_file, name in _CONTROL_GROUPS:
        for own in map(Path, re.findall(pattern, _text("proc/self/cgroup"), re.M)):
            for group in (own, *own.parents):  # a container may show only the last of these
                if (text := _text(f"{folder}{group}/{limit_file}").strip()).isdigit() and int(text) < 1 << 60:
                    yield int(text), _statistic(f"{folder}{group}/memory.stat", name)


def _statistic(file: str, name: str) -> int:
    """The bytes on the line of a file that starts with a name, or 0 if there is none."""
    found = re.search(rf"^{name}:?\s+(\d+)( kB)?", _text(file), re.M)
    return int(found[1]) * (1024 if found[2] else 1) if found else 0


def _text(file: str) -> str:
    try:
        return (_ROOT / file).read_text(errors="replace")
    except OSError:
        return ""
