"""Colours for the text being typed."""

from collections.abc import Callable, Iterator

from prompt_toolkit.document import Document
from prompt_toolkit.formatted_text import StyleAndTextTuples
from prompt_toolkit.formatted_text.utils import split_lines
from prompt_toolkit.lexers import Lexer
from prompt_toolkit.styles import Style

from ...kb.syntax.lexer import Token, is_variable_name, tokens
from ...kb.syntax.operators import STANDARD
from ..runner import VOCABULARY

# The terminal's own palette, which its owner chose to suit the background.
STYLE = Style.from_dict(
    {
        "prompt": "ansigreen bold",
        "continuation": "ansigreen",
        "command": "ansiblue bold",
        "section": "ansiblue",
        "variable": "ansiyellow",
        "number": "ansicyan",
        "quoted": "ansigreen",
        "operator": "ansimagenta",
        "comment": "ansibrightblack italic",
        "mistake": "ansired",
        "completion-menu": "bg:#3a3a3a #eeeeee",
        "completion-menu.meta.completion": "bg:#303030 #b2b2b2",
    }
)
_KINDS = {"number": "number", "quoted": "quoted", "symbol": "operator", "unclosed": "quoted", "stray": "mistake"}


class Highlighter(Lexer):
    def lex_document(self, document: Document) -> Callable[[int], StyleAndTextTuples]:
        lines = list(split_lines([(f"class:{kind}", text) for kind, text in classified(document.text)]))
        return lambda number: lines[number] if number < len(lines) else []


def classified(text: str) -> Iterator[tuple[str, str]]:
    """The whole text in pieces, each with the name of its style."""
    end, at_start = 0, True
    for token in tokens(text):
        if token.start < end:
            continue
        yield "comment", text[end : token.start]
        end = token.start + len(token.text)
        if token.kind == "unclosed":
            end = len(text) if token.text == "/*" else (text + "\n").index("\n", end)
        yield _kind(token, text[end : end + 2], at_start), text[token.start : end]
        at_start = token.kind == "stop"
    yield "comment", text[end:]


def _kind(token: Token, after: str, at_start: bool) -> str:
    if token.kind != "word":
        return "comment" if token.text == "/*" else _KINDS.get(token.kind, "plain")
    if is_variable_name(token.text):
        return "variable"
    if after.startswith(("(", "{")):
        return "plain"
    if after.startswith(":") and after != ":-":
        return "section"
    if at_start and token.text in VOCABULARY:
        return "command"
    return "operator" if token.text in STANDARD else "plain"
