"""What `set` changes in the shell itself: the time limit on a command. And its limit on memory."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from threading import current_thread, main_thread

from ..engine.core.base import Base
from ..kb.memory import check_memory

MAX_TIMEOUT = 100_000_000  # seconds; the system's timer takes little more
_SECONDS_PER_CHECK = 0.05  # of CPU time, in which a command can take some tens of megabytes


class Settings:
    """The shell's settings for one base, which `base.root.state(Settings)` gives."""

    def __init__(self, base: Base) -> None:
        self.timeout: float = 0  # seconds for each command; 0 is no limit


class Timeout(KeyboardInterrupt):
    """Not a `KBError`, which the engine may catch: like Ctrl-C, it must unwind everything."""


@contextmanager
def memory_limit() -> Iterator[None]:
    """The engine checks its memory where it counts work. The shell owns its process, so it also checks by a timer."""
    if not hasattr(signal, "SIGPROF") or current_thread() is not main_thread() or signal.getsignal(signal.SIGPROF):
        yield
        return

    def check(*_: object) -> None:
        check_memory()
        signal.setitimer(signal.ITIMER_PROF, _SECONDS_PER_CHECK)  # only if it passed, so that tidying up is left alone

    signal.signal(signal.SIGPROF, check)
    try:
        signal.setitimer(signal.ITIMER_PROF, _SECONDS_PER_CHECK)
        yield
    finally:
        signal.signal(signal.SIGPROF, signal.SIG_IGN)  # which first runs a pending check, and that would set the timer
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, signal.SIG_DFL)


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
