"""What the prompt does with the text that is entered. It needs no terminal, so transcripts can be run through it."""

import re
import sys
from dataclasses import replace

from ...engine.core.answers import Answers
from ...engine.files import loading
from ...engine.report.model import Block, Node, counted
from ...engine.report.result import Result
from ...kb.clauses import Statement
from ...kb.errors import KBError, ReadError
from ...kb.syntax.writer import write
from ...kb.terms import Struct, key_of
from ..entries import Splitter
from ..output import Output, layout_for, say, screen, write_lines
from ..runner import Runner
from .folding import Folding
from .paging import FIRST_ANSWERS, EndlessPages, Pages, may_not_end
from .pasting import is_program

_REPORT_LINES = 150  # an explanation is read as a whole, so it may scroll further than a table before it pauses
_CHUNK_LINES = 10_000  # that `more all` lays out at once
_MIN_PAGE = 5  # lines, however small the screen; fewer answers than this need no count either
_OPEN = re.compile(r"\s*open\s+([0-9]{1,9}|all)\s*\.?\s*")
_MORE = re.compile(r"\s*more(\s+all)?\s*\.?\s*")


class Dialogue:
    def __init__(self, runner: Runner, output: Output) -> None:
        self._runner, self._output = runner, output
        self._folding = Folding([])
        self._rest: Pages | EndlessPages | None = None  # of the last result, if it did not fit
        self.leaving = False

    def enter(self, text: str) -> None:
        """Run what was typed. An error or Ctrl-C ends it, and leaves the shell as it was."""
        try:
            self._dispatch(text)
        except KBError as error:
            self._rest = None
            self._output.error(error)
        except KeyboardInterrupt:
            self._rest = None
            self._output.warnings()
            print("\r" * sys.stdout.isatty(), end="")  # over the terminal's echo of `^C`
            say("interrupted", "warning")

    def _dispatch(self, text: str) -> None:
        more = _MORE.fullmatch(text)
        if self._rest and (more or not text.strip()):
            self._turn(self._rest, everything=bool(more and more[1]))
        elif more and self._runner.base.kind_of(("more", 0)) == "undefined":
            raise KBError("there is no more to show")
        elif opened := _OPEN.fullmatch(text):
            self._open(opened[1])
        elif text.strip():
            self._rest = None
            self._run_all(text)

    def _run_all(self, text: str) -> None:
        runner = self._runner
        first_line = len(runner.lines) + 1
        entries = list(Splitter(first_line, whole=True).split(runner.record(text.rstrip().split("\n"))))
        if len(entries) > 1 and is_program(runner.base, text):
            with runner.working():
                changed = loading.tell(runner.base, "\n" * (first_line - 1) + text, runner.origin)
            self.show(changed)
            return
        for entry in entries:
            statement = runner.read(entry)
            self.leaving = statement.word == "quit"
            if self.leaving:
                return
            self._run(statement)

    def _run(self, statement: Statement) -> None:
        def ask(limit: int) -> Answers:
            answers = self._runner.run(replace(statement, sections={"limit": limit}))
            assert isinstance(answers, Answers)
            return answers

        if not self._streams(statement):
            self.show(self._runner.run(statement))
        elif (first := ask(FIRST_ANSWERS)).complete:
            self.show(first)
        else:
            self._output.warnings()
            self._turn(EndlessPages(first, ask, layout_for(sys.stdout)))

    def _streams(self, statement: Statement) -> bool:
        """Whether a statement is a query whose answers may have no end, and so are sought a page at a time."""
        goal, base = statement.subject, self._runner.base
        if statement.word != "query" or goal is None:
            return False
        with self._runner.working(statement.source):
            try:
                base.check_names(goal, statement.source)
            except ReadError:
                raise
            except KBError as error:
                is_fact = type(goal) is Struct and goal.ground and base.kind_of(key_of(goal)) == "undefined"
                error.message += f"; to add it as a fact, write `assert {write(goal)}`" if is_fact else ""
                raise
            return not statement.sections and not self._output.as_json and may_not_end(base, goal)

    def show(self, result: Result) -> None:
        if self._output.as_json:
            self._output.result(result)
            return
        with self._runner.working():
            blocks = result.report()
            folding = Folding(blocks)
        self._output.warnings()
        folds = folding.folds(blocks)
        self._folding = folding if folds else self._folding
        if isinstance(result, Answers):
            total = counted(len(result), "answer") if len(result) > _MIN_PAGE and result.complete else ""
            self._turn(Pages(layout_for(sys.stdout).lines(blocks), total))
        else:
            self._display(blocks, folds, folding)

    def _open(self, which: str) -> None:
        folding = self._folding
        if not folding.branches:
            raise KBError("nothing is folded; a long proof marks its folded branches `▸ open N`")
        if which == "all":
            self._display(folding.blocks, {}, folding)
        elif 0 < int(which) <= len(folding.branches):
            branch = folding.branches[int(which) - 1]
            self._display([branch], folding.folds([branch], branch), folding)
        else:
            raise KBError(f"there is no branch {which}; the last is {len(folding.branches)}")

    def _display(self, blocks: list[Block], folds: dict[Node, str], folding: Folding) -> None:
        layout = replace(layout_for(sys.stdout), folds=folds)
        self._turn(Pages(layout.lines(blocks, folding.labels)), at_least=_REPORT_LINES)

    def _turn(self, pages: Pages | EndlessPages, everything: bool = False, at_least: int = _MIN_PAGE) -> None:
        """Show the next page."""
        self._rest = None
        room = screen(sys.stdout).lines * 3 // 4 - 4  # the prompt keeps up to a quarter of the screen for its menu
        write_lines(pages.take(max(room, at_least)), sys.stdout)
        while everything and not pages.finished:
            write_lines(pages.take(_CHUNK_LINES), sys.stdout)
        self._rest = None if pages.finished else pages
        footer = [pages.total, "Enter shows more, `more all` the rest" if self._rest else ""]
        if any(footer):
            say("; ".join(filter(None, footer)))
