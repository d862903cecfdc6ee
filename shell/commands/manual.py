"""`help`: an index of the command table, and a page for each of its entries."""

from ...engine.report.listing import Listing
from ...engine.report.model import Block, Node, Table
from ...kb.errors import KBError, Source, did_you_mean
from ...kb.syntax.writer import write
from ...kb.terms import Term
from .table import COMMANDS

_TITLES = {"query": "GOAL", "to": "to:"}  # the entries that are not typed as their word


def index() -> Listing:
    rows, previous = [], ""
    for word, command in COMMANDS.items():
        rows.append([command.group if command.group != previous else "", _TITLES.get(word, word), command.summary])
        previous = command.group
    footer = Node("`help COMMAND` gives its sections and an example.", style="dim")
    summaries = {word: command.summary for word, command in COMMANDS.items()}
    return Listing([Table(["", "", ""], rows), footer], {"commands": summaries})


def page(word: Term, source: Source | None) -> Listing:
    word = "query" if write(word) == _TITLES["query"] else word
    if not isinstance(word, str) or word not in COMMANDS:
        if owners := [f"`help {_TITLES.get(name, name)}`" for name, each in COMMANDS.items() if word in each.keys]:
            raise KBError(f"`{word}:` is a section; see {' or '.join(owners)}", source)
        advice = did_you_mean(write(word), COMMANDS) or "; `help` lists the commands, and `show NAME` shows a predicate"
        raise KBError(f"there is no help on `{write(word)}`{advice}", source)
    _, _, usage, summary, keys, example, remark, _ = COMMANDS[word]
    blocks: list[Block] = [Node(usage, style="heading"), Node(f"{summary}.")]
    if remark:
        blocks.append(Node(remark))
    if keys:
        blocks += [Node(""), Table(["", ""], [[f"  {key}:", meaning] for key, meaning in keys.items()])]
    if example:
        blocks += [Node(""), Node(f"Example, after `kbshell {example[0]}`:", style="dim")]
        blocks += [Node(f"  {line}") for line in example[1:]]
    fields = {"command": word, "usage": usage, "summary": summary, "sections": keys, "example": list(example)}
    return Listing(blocks, fields)
