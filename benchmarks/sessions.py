"""A running kbshell, behind a pipe or on a pseudo-terminal, and its CPU time for each input. Linux only."""

import os
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import pexpect
from harness import KBSHELL

TIME_LIMIT = 30  # seconds for each command
_QUIET = 0.02  # seconds; a process that has slept for this long is waiting for input
_ENVIRONMENT = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}


class Failed(Exception):
    pass


def _activity(pid: int) -> tuple[str, float]:
    """The state of a process, such as `S` for asleep, and the CPU seconds of its main thread."""
    state = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]
    return state, int(Path(f"/proc/{pid}/schedstat").read_text().split()[0]) / 1e9


class Session:
    pid: int
    spent = 0.0

    def wait_a_little(self) -> None:
        time.sleep(_QUIET)

    def settle(self) -> float:
        """Wait until it has nothing left to do, and give the time that it has spent since it last had not."""
        before, now = None, _activity(self.pid)
        while now != before or now[0] != "S":
            if now[0] == "Z":
                raise Failed
            self.wait_a_little()
            before, now = now, _activity(self.pid)
        seconds, self.spent = now[1] - self.spent, now[1]
        return seconds


class Pipe(Session):
    def __init__(self, folder: Path) -> None:
        self._process = subprocess.Popen(
            [KBSHELL, "--timeout", str(TIME_LIMIT)],
            cwd=folder,
            env=_ENVIRONMENT,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        self.pid = self._process.pid

    def enter(self, text: str) -> float:
        with suppress(BrokenPipeError):
            self._process.stdin.write(f"{text}\n\n".encode())
            self._process.stdin.flush()
        return self.settle()

    def close(self) -> None:
        self._process.kill()
        self._process.wait()


class Prompt(Session):
    _has_more = False

    def __init__(self, folder: Path) -> None:
        self._child = pexpect.spawn(
            KBSHELL,
            ["--timeout", str(TIME_LIMIT)],
            cwd=folder,
            env=_ENVIRONMENT | {"TERM": "xterm-256color", "XDG_STATE_HOME": tempfile.mkdtemp(dir=folder)},
            dimensions=(40, 120),
        )
        self._child.delaybeforesend = None
        self.pid = self._child.pid

    def wait_a_little(self) -> None:
        with suppress(pexpect.TIMEOUT, pexpect.EOF):
            while output := self._child.read_nonblocking(1 << 20, _QUIET):
                if b"\x1b[6n" in output:  # it asks where the cursor is
                    self._child.send("\x1b[1;1R")
                self._has_more |= b"`more all`" in output
                if b"\x1b[31merror" in output:
                    raise Failed

    def press(self, keys: str) -> float:
        self._has_more = False
        self._child.send(keys)
        return self.settle()

    def enter(self, text: str) -> float:
        """The text is pasted, so the time is that of one redrawing, the command, all its pages and the next prompt."""
        seconds = self.press(f"\x1b[200~{text}.\x1b[201~\r")
        return seconds + (self.press("more all\r") if self._has_more else 0)

    def slowest_key(self, keys: str) -> float:
        slowest = max(map(self.press, keys))
        self.press("\x03")
        return slowest

    def close(self) -> None:
        self._child.close(force=True)
