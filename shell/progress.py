"""A line on standard error that says what long work is doing."""

import os
import sys
import threading
from itertools import cycle
from queue import SimpleQueue
from time import monotonic, sleep

from ..engine.core.snapshot import Snapshot
from ..engine.report.width import visible, wrap

_DELAY = 0.5  # seconds of silence, so that quick commands never flicker
_INTERVAL = 0.1  # seconds between frames of the spinner


class Progress:
    """Shows the line while a `with` block runs, if standard error is a terminal. One thread serves every command."""

    def __init__(self, base: Snapshot) -> None:
        self._base = base
        self._since: float | None = None
        self._is_drawn = False
        self._drawing = threading.Lock()
        self._started: SimpleQueue[None] = SimpleQueue()  # Ctrl-C inside an `Event` would leave it locked for good
        if sys.stderr.isatty() and os.environ.get("TERM") != "dumb":
            threading.Thread(target=self._draw, daemon=True).start()

    def __enter__(self) -> None:
        self._since = monotonic()
        if self._started.empty():
            self._started.put(None)

    def __exit__(self, *_: object) -> None:
        self._since = None
        with self._drawing:
            if self._is_drawn:
                self._rewrite("")

    def _draw(self) -> None:
        for spinner in cycle("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"):
            if self._since is None:
                self._started.get()
            sleep(_INTERVAL)
            with self._drawing:
                if (since := self._since) and (seconds := monotonic() - since) > _DELAY:
                    doing = visible(self._base.controls.progress) or "working"
                    room = (os.get_terminal_size(sys.stderr.fileno()).columns or 80) - 3
                    self._rewrite(wrap(f"{spinner} {seconds:.1f} s  {doing}  (Ctrl-C stops)", max(room, 1))[0])

    def _rewrite(self, line: str) -> None:
        print(f"\r{line}\x1b[K", end="", file=sys.stderr, flush=True)
        self._is_drawn = bool(line)
