"""kbshell on a real pseudo-terminal, with an emulator that shows what is on the screen."""

import os
import time
from contextlib import suppress

import pexpect
import pyte

ENTER, TAB, UP, RIGHT, CTRL_C, CTRL_D, CTRL_R = "\r", "\t", "\x1b[A", "\x1b[C", "\x03", "\x04", "\x12"
FAINT, GREY = "\x1b[2m", "\x1b[90m"  # the emulator knows only the second


class Terminal:
    def __init__(self, *arguments, columns=100, lines=40, **variables):
        inherited = {name: value for name, value in os.environ.items() if name != "NO_COLOR"}
        environment = inherited | {"TERM": "xterm-256color"} | variables
        self.child = pexpect.spawn(
            "kbshell", list(map(str, arguments)), env=environment, dimensions=(lines, columns), encoding="utf-8"
        )
        self.child.delaybeforesend = None
        self.screen = pyte.Screen(columns, lines)
        self.screen.write_process_input = self.child.send  # answers requests for the cursor's position
        self._stream = pyte.Stream(self.screen)

    @property
    def text(self):
        return "\n".join(line.rstrip() for line in self.screen.display)

    @property
    def status(self):
        return self.screen.display[-1].strip()

    @property
    def line(self):
        """What stands before the cursor."""
        return self.screen.display[self.screen.cursor.y][: self.screen.cursor.x]

    def until(self, condition):
        deadline = time.monotonic() + 20
        while not condition():
            assert time.monotonic() < deadline, self.text
            with suppress(pexpect.TIMEOUT, pexpect.EOF):
                self._stream.feed(self.child.read_nonblocking(65536, 0.05).replace(FAINT, GREY))

    def see(self, text):
        self.until(lambda: text in self.text)

    def type(self, keys):
        self.child.send(keys)

    def ready(self):
        self.until(lambda: self.line == "kb> " and self.status)

    def enter(self, command, expected):
        self.ready()
        self.type(command + ENTER)
        self.see(expected)
        self.ready()

    def paste(self, text):
        self.type(f"\x1b[200~{text}\x1b[201~")

    def exit_status(self):
        self.child.expect(pexpect.EOF, timeout=30)
        self.child.close()
        return self.child.exitstatus

    def colours(self):
        return {cell.fg for row in self.screen.buffer.values() for cell in row.values() if cell.data.strip()}
