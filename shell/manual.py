"""`help`: an index, and a page for each command and statement."""

from typing import NamedTuple

from ..engine.report.listing import Listing
from ..engine.report.model import Block, Node, Table
from ..engine.show.overview import TOPICS
from ..kb.errors import KBError, Source, did_you_mean
from ..kb.syntax.writer import write
from ..kb.terms import Term
from .commands import COMMANDS


class Page(NamedTuple):
    usage: str
    summary: str
    keys: dict[str, str]
    example: tuple[str, ...]  # a shipped file, and then commands that run on it


# The statements that are no commands, and what is typed only at the prompt.
_OTHERS = {
    "operator": Page(
        "operator HEAD [pre: ...] [add: ...] [del: ...] [set: ...] [cost: N].",
        "Define an action for plans",
        {
            "pre": "the goals that must hold before it",
            "add": "the facts that it adds",
            "del": "the facts that it deletes, before adding",
            "set": "facts whose last argument it computes and replaces",
            "cost": "what a step costs; 1 if left out",
        },
        ("cup", "operator rinse(X) pre: empty(X) add: rinsed(X).", "plan rinsed(mug1)"),
    ),
    "goal": Page(
        "goal GOAL.", "Set the goal that a bare `plan` works for", {}, ("cup", "goal holding(robbie, mug1).", "plan")
    ),
    "never": Page(
        "never GOAL.", "Refuse any change that makes a goal true", {}, ("cup", "never weight(_, W, _), W < 0.")
    ),
    "say": Page(
        'say GOAL as: "TEXT".',
        "Give a goal plain words for explanations",
        {"as": "a sentence, in which {X} stands for the value of X"},
        ("cup", 'say weight(X, W, oz) as: "{X} weighs {W} ounces".', "why weight(mug1, W, oz)"),
    ),
    "operational": Page(
        "operational NAME/ARITY.", "Make generalization stop at a predicate", {}, ("cup", "operational stable/1.")
    ),
    "relation": Page(
        "relation NAME/ARITY [columns: [...]].",
        "Declare a predicate that has no facts yet",
        {"columns": "a name for each argument, for `show` and the status line"},
        ("cup", "relation price/2 columns: [item, pence].", "show price"),
    ),
    "to": Page(
        'COMMAND to: "FILE"',
        "Also write the result to a file",
        {},
        ("cup", 'why concept22(mug1) to: "proof.html"'),
    ),
    "open": Page("open N | open all", "Open a folded branch, at the prompt", {}, ()),
    "more": Page("more | more all", "Show the next page, or all the rest, at the prompt", {}, ()),
}

PAGES = {
    word: Page(f"{'' if word == 'query' else word} {each.usage}".strip(), each.summary, dict(each.keys), each.example)
    for word, each in COMMANDS.items()
} | _OTHERS

_GROUPS = {
    "ask": "query why whynot whatif check profile",
    "change": "assert retract change undo derive watch unwatch",
    "plan": "plan validate do regress",
    "learn": "formulate generalize",
    "decide": "abstract decide sweep",
    "files": "load reload save to",
    "declare": "operator goal never say operational relation",
}
_REMARKS = {
    "show": f"The topics are {', '.join(TOPICS)}.",
    "to": "Any result can be .txt, .json, .html or .dot; answers .csv, .tsv, .jsonl or .kb; and a plan .plan.",
    "assert": "A rule needs no `assert` before it.",
}
_TITLES = {"query": "GOAL", "to": "to:"}


def index() -> Listing:
    group_of = {word: group for group, words in _GROUPS.items() for word in words.split() if word in PAGES}
    group_of |= {word: "shell" for word in PAGES if word not in group_of}
    rows, previous = [], ""
    for word, group in group_of.items():
        rows.append([group if group != previous else "", _TITLES.get(word, word), PAGES[word].summary])
        previous = group
    footer = Node("`help COMMAND` gives its sections and an example.", style="dim")
    return Listing([Table(["", "", ""], rows), footer], {"commands": {word: PAGES[word].summary for word in group_of}})


def page(word: Term, source: Source | None) -> Listing:
    word = "query" if write(word) == _TITLES["query"] else word
    if not isinstance(word, str) or word not in PAGES:
        if owners := [f"`help {_TITLES.get(name, name)}`" for name, each in PAGES.items() if word in each.keys]:
            raise KBError(f"`{word}:` is a section; see {' or '.join(owners)}", source)
        advice = did_you_mean(write(word), PAGES) or "; `help` lists the commands, and `show NAME` shows a predicate"
        raise KBError(f"there is no help on `{write(word)}`{advice}", source)
    usage, summary, keys, example = PAGES[word]
    blocks: list[Block] = [Node(usage, style="heading"), Node(f"{summary.rstrip('.')}.")]
    if word in _REMARKS:
        blocks.append(Node(_REMARKS[word]))
    if keys:
        blocks += [Node(""), Table(["", ""], [[f"  {key}:", meaning] for key, meaning in keys.items()])]
    if example:
        blocks += [Node(""), Node(f"Example, after `kbshell {example[0]}`:", style="dim")]
        blocks += [Node(f"  {line}") for line in example[1:]]
    fields = {"command": word, "usage": usage, "summary": summary, "sections": keys, "example": list(example)}
    return Listing(blocks, fields)
