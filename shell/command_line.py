"""The command line: load the files, then run the `-e` commands, standard input, or the prompt."""

import argparse
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial

from ..kb.errors import KBError, ReadError, Source
from .entries import Entry, Splitter
from .output import Output
from .runner import PROMPT, Runner
from .settings import MAX_TIMEOUT

FOUND, NOT_FOUND, ERROR = 0, 1, 2


def run(arguments: Sequence[str]) -> int:
    options = _parser().parse_intermixed_args(arguments)
    if options.version:
        from importlib.metadata import version

        print(f"kbshell {version('kbshell')}")
        return FOUND
    interactive = not options.commands and sys.stdin.isatty()
    runner = Runner("<command>" if options.commands else PROMPT if interactive else "<stdin>")
    runner.settings.timeout = options.timeout
    output = Output(runner, options.json)
    try:
        runner.start(options.files)
        if interactive:
            from .repl.loop import interact

            interact(runner, output)
            return FOUND
        output.warnings()
        entries = _given(runner, options.commands) if options.commands else _piped(runner)
        return _run_all(entries, runner, output)
    except KBError as error:
        output.error(error)
        return ERROR


def _run_all(entries: Iterable[Entry], runner: Runner, output: Output) -> int:
    status = FOUND
    for entry in entries:
        statement = runner.read(entry)
        result = runner.run(statement)
        output.result(result)
        if statement.word == "quit":
            break
        status = FOUND if result.found else NOT_FOUND
    return status


def _given(runner: Runner, commands: list[str]) -> Iterator[Entry]:
    for command in commands:
        splitter = Splitter(len(runner.lines) + 1, whole=True)
        yield from splitter.split(runner.record(_decoded(os.fsencode(command).splitlines(), runner)))


def _piped(runner: Runner) -> Iterator[Entry]:
    return Splitter().split(runner.record(_decoded(sys.stdin.buffer, runner)))


def _decoded(lines: Iterable[bytes], runner: Runner) -> Iterator[str]:
    for line in lines:
        try:
            yield line.decode("utf-8-sig").rstrip("\r\n")
        except UnicodeDecodeError as error:
            source = Source(runner.origin, len(runner.lines) + 1, error.start + 1)
            raise ReadError("this is not UTF-8 text", source) from None


def _seconds(text: str) -> float:
    with suppress(ValueError):
        if 0 <= float(text) <= MAX_TIMEOUT:
            return float(text)
    raise argparse.ArgumentTypeError(f"`{text}` is not a number of seconds")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="kbshell",
        formatter_class=partial(argparse.HelpFormatter, width=80),  # asking the terminal would slow every start
        description="A knowledge base that explains itself. Try: kbshell cup -e 'why concept22(mug1)'",
        epilog="Exit status: 0; 1 if the last command found nothing; 2 at the first error. See also `-e help`.",
    )
    add = parser.add_argument
    add("files", nargs="*", metavar="FILE", help="rules, PDDL, a table or a database; or a shipped name, such as cup")
    add("-e", dest="commands", action="append", metavar="COMMAND", help="run this and exit; may be repeated")
    add("--json", action="store_true", help="print one line of JSON for each command")
    add("--timeout", type=_seconds, default=0, metavar="SECONDS", help="limit the loading, and each command, to this")
    add("--version", action="store_true", help="print the version and exit")
    return parser
