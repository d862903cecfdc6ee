"""An interactive session from start to end: greeting, recovery, the prompt, and leaving."""

import os
import signal
import sys
import traceback
from contextlib import suppress
from pathlib import Path

from prompt_toolkit import prompt as ask_line
from prompt_toolkit.application import create_app_session
from prompt_toolkit.output import create_output

from ...engine.files.journal import Abandoned, Journal
from ...engine.files.session import session
from ...engine.report.model import Block, Node, Table, counted
from ...engine.show.catalog import summary
from ...kb.errors import KBError
from ...kb.formats.sources import shipped
from ...kb.syntax.writer import write_text
from ..output import Output, layout_for, say, write_lines
from ..runner import Runner
from .dialogue import Dialogue
from .prompt import Prompt

_FIRST_STEPS = [
    ('  load "cup".', "an example; or the name of your own .kb or .csv file"),
    ("  why concept22(mug1)", "a proof"),
    ("  whynot concept22(stein1)", "what fails, and what would repair it"),
    ("  assert likes(ann, tea)", "a fact of your own"),
    ("  likes(Who, What)", "a question"),
    ("  help", "every command"),
]


def interact(runner: Runner, output: Output) -> None:
    """Run the prompt until the user leaves. If results are piped elsewhere, it is drawn on standard error."""
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a parent may have left Ctrl-C ignored
    with create_app_session(output=create_output(always_prefer_tty=True)):
        _Repl(runner, output).run()


class _Repl:
    def __init__(self, runner: Runner, output: Output) -> None:
        self._runner, self._output = runner, output
        self._dialogue = Dialogue(runner, output)
        self._session = session(runner.base)
        folder = self._state_folder()
        self._journal = Journal(runner.base, folder / "recovery") if folder else None
        self._prompt = Prompt(runner.base, self._status, folder and folder / "history")

    def run(self) -> None:
        self._greet()
        with suppress(KeyboardInterrupt, EOFError):  # no answer leaves the changes for another time
            self._offer_recovery()
        while True:
            with suppress(KeyboardInterrupt):
                if not self._dialogue.leaving:
                    self._step()
                    continue
                self._dialogue.leaving = False
                if self._may_leave():
                    return

    def _step(self) -> None:
        try:
            text = self._prompt.read()
        except EOFError:
            self._dialogue.leaving = True
            return
        try:
            self._dialogue.enter(text)
        except OSError:
            raise
        except Exception:  # a fault in kbshell must not cost the user their session
            traceback.print_exc()
        if self._journal:
            self._journal.sync()
        if text.strip() and not self._dialogue.leaving:
            say("")

    def _state_folder(self) -> Path | None:
        """The folder for history and recovery files, or None if it cannot be made. Only the user may read it."""
        folder = Path(os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state"), "kbshell")
        try:
            folder.mkdir(0o700, parents=True, exist_ok=True)
            (folder / "history").touch(0o600)
        except OSError as error:
            self._runner.base.warn(f"cannot keep history or recovery files in `{folder}`: {error.strerror}")
            return None
        return folder

    def _greet(self) -> None:
        self._output.warnings()
        if self._session.files:
            say(f"kbshell: {summary(self._runner.base)}")
            say("`show` lists them, `help` lists the commands, Tab completes, Ctrl-D leaves.")
        else:
            say("kbshell: a knowledge base that explains itself. Tab completes, Ctrl-D leaves.")
            steps: list[Block] = [Node("Nothing is loaded yet. Try:"), Table(["", ""], _FIRST_STEPS)]
            write_lines(layout_for(sys.stdout).lines(steps), sys.stdout)
            say(f"The examples are {', '.join(shipped())}.")

    def _status(self) -> str:
        names = [Path(file).name for file in self._session.files]
        files = ", ".join(names) if len(names) <= 3 else counted(len(names), "file")
        parts = ["unsaved" if self._session.unsaved else "", files, summary(self._runner.base)]
        return "  ·  ".join(filter(None, parts))

    def _offer_recovery(self) -> None:
        if self._journal is None:
            return
        for found in self._journal.abandoned():
            changes = counted(found.changes, "unsaved change")
            say(f"An earlier session left {changes}, the last at {found.when:%Y-%m-%d %H:%M}.", "warning")
            if found.damaged:
                say(f"Its journal also has {counted(found.damaged, 'damaged line')}, which cannot be read.", "warning")
            answer = ask_line("Recover? [Y]es, [n]ot now, [d]iscard: ")
            match _choice(answer, "yes", "no", "not now", "discard"):
                case "yes":
                    self._recover(self._journal, found)
                case "discard":
                    found.discard()
                case None:  # someone who has not read the question has typed their first command
                    self._dialogue.enter(answer)
                    return

    def _recover(self, journal: Journal, found: Abandoned) -> None:
        try:
            with self._runner.working():
                changed = journal.recover(found)
            self._dialogue.show(changed)
        except KBError as error:
            self._output.error(error)

    def _may_leave(self) -> bool:
        try:
            if self._session.unsaved and not self._settle_changes():
                return False
        except EOFError:  # a second Ctrl-D, or a terminal that has gone
            if self._journal:
                say("The changes are kept; start with the same files to recover them.")
            return True
        if self._journal:
            self._journal.discard()
        return True

    def _settle_changes(self) -> bool:
        answer = ask_line("There are unsaved changes. Leave anyway? [y]es, [N]o, [s]ave first: ")
        choice = _choice(answer, "no", "yes", "save first")
        if choice == "save first" and (name := ask_line("Save as: ", default=self._session.saved_to or "").strip()):
            self._dialogue.enter(f"save {write_text(name)}")
        return choice == "yes" or not self._session.unsaved


def _choice(answer: str, *choices: str) -> str | None:
    """The choice that an answer is the beginning of, if any. An empty answer picks the first."""
    return next((choice for choice in choices if choice.startswith(answer.strip().lower())), None)
