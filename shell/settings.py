"""What `set` changes in the shell itself: the time limit on a command."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager

from ..engine.core.base import Base

MAX_TIMEOUT = 100_000_000  # seconds; the system's timer takes little more


class Settings:
    """The shell's settings for one base, which `base.root.state(Settings)` gives."""

    def __init__(self, base: Base) -> None:
        self.timeout: float = 0  # seconds for each command; 0 is no limit


class Timeout(KeyboardInterrupt):
    """Not a `KBError`, which the engine may catch: like Ctrl-C, it must unwind everything."""


@contextmanager
def time_limit(seconds: float) -> Iterator[None]:
    if not seconds:
        yield
        return

    def expire(*_: object) -> None:
        raise Timeout(f"timed out after {seconds:g} s; raise the limit with `--timeout` or `set timeout: SECONDS`")

    previous = signal.signal(signal.SIGALRM, expire)
    try:
        signal.setitimer(signal.ITIMER_REAL, seconds)
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)
