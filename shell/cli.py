"""The command line."""

import argparse
import json

from ..engine.knowledge_base import KnowledgeBase
from ..kb.errors import KBError
from ..kb.syntax.reader import read_command
from .commands import COMMANDS


def main() -> int:
    parser = argparse.ArgumentParser(prog="kbshell")
    parser.add_argument("files", nargs="*")
    parser.add_argument("-e", action="append", default=[])
    parser.add_argument("--json", action="store_true")
    options = parser.parse_intermixed_args()
    kb, status = KnowledgeBase(), 0
    try:
        kb.load(*options.files)
        kb.base.history.clear()
        for text in options.e:
            statement = read_command(text, {word: [*each.keys, "to"] for word, each in COMMANDS.items()})
            with kb.base:
                result = COMMANDS[statement.word].run(kb, statement)
                print(json.dumps(result.to_json()) if options.json else result)
            status = 0 if result.found else 1
    except KBError as error:
        source = error.source and error.source.exact
        details = {"error": error.message, "source": source, "violates": getattr(error, "violates", None)}
        print(json.dumps(details) if options.json else error)
        return 2
    return status
