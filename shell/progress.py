"""A line on standard error that says what long work is doing."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import cycle
from time import monotonic

from ..engine.base import Base
from ..engine.report.width import visible, wrap

_DELAY = 0.5  # seconds of silence, so that quick commands never flicker
_INTERVAL = 0.1


@contextmanager
def progress(base: Base) -> Iterator[None]:
    """Only a terminal gets it, and it is wiped before anything else is written."""
    if not sys.stderr.isatty() or os.environ.get("TERM") == "dumb":
        yield
        return
    done = threading.Event()
    thread = threading.Thread(target=_show, args=(base, done), daemon=True)
    try:
        thread.start()
        yield
    finally:
        done.set()
        if thread.is_alive():
            thread.join()


def _show(base: Base, done: threading.Event) -> None:
    start = monotonic()
    if done.wait(_DELAY):
        return
    for spinner in cycle("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"):
        line = f"{spinner} {monotonic() - start:.1f} s  {visible(base.solver.progress) or 'working'}  (Ctrl-C stops)"
        _rewrite(wrap(line, max((os.get_terminal_size(sys.stderr.fileno()).columns or 80) - 3, 1))[0])
        if done.wait(_INTERVAL):
            break
    _rewrite("")


def _rewrite(line: str) -> None:
    print(f"\r{line}\x1b[K", end="", file=sys.stderr, flush=True)
