"""What kind of thing belongs at the cursor, judged from the text before it alone."""

from dataclasses import dataclass, field

from ...kb.syntax.lexer import Token, is_variable_name, tokens
from ...kb.syntax.operators import ALIASES, STANDARD
from ..runner import VOCABULARY


@dataclass
class OpenBracket:
    """An open bracket: the name that touches it, if any, and the tokens of each argument so far."""

    name: str
    arguments: list[list[str]] = field(default_factory=lambda: [[]])
    by_name: bool = False  # whether it is a brace, in which each argument starts with its column's name


@dataclass
class Cursor:
    prefix: str = ""  # the part of a name that is typed, with its opening quote if it has one
    word: str = ""  # of the command; empty while the first word is being typed
    sections: list[str] = field(default_factory=list)  # the keys so far
    calls: list[OpenBracket] = field(default_factory=list)  # outermost first
    variables: list[str] = field(default_factory=list)
    wants_term: bool = True  # as opposed to an operator or a section key
    at_subject: bool = False  # straight after the command's word
    in_comment: bool = False

    @property
    def typed(self) -> str:
        """The prefix as it is matched: without its quote, and in lower case."""
        return self.prefix.lstrip("'\"").lower()

    @property
    def call(self) -> OpenBracket | None:
        """The innermost call, looking through lists and grouping brackets."""
        return next((call for call in reversed(self.calls) if call.name), None)


def cursor_after(text: str) -> Cursor:
    found: list[Token] = []
    prefix, end = "", 0
    for token in tokens(text):
        end = token.start + len(token.text)
        if token.kind == "unclosed":
            prefix, end = text[token.start :], len(text)
            break
        if end == len(text) and token.kind in ("word", "number"):
            prefix = token.text
        else:
            found = [] if token.kind == "stop" else found
            found += [token] * (token.kind != "stop")
    cursor = Cursor(prefix, in_comment=prefix.startswith("/*") or "%" in text[end:].rpartition("\n")[2])
    if found:
        first = found[0]
        is_command = first.text in VOCABULARY and not text.startswith(("(", "{"), first.start + len(first.text))
        cursor.word = first.text if is_command else "query"
        cursor.at_subject = is_command and len(found) == 1
        for previous, token in list(zip([first, *found], found))[is_command:]:
            _advance(cursor, previous, token)
    return cursor


def _advance(cursor: Cursor, previous: Token, token: Token) -> None:
    text = ALIASES.get(token.text, token.text)
    named = previous.kind in ("word", "quoted") and previous.start + len(previous.text) == token.start
    cursor.wants_term = text in STANDARD or text in ("(", "[", "{", "|")
    if text in ("(", "[", "{"):
        cursor.calls.append(
            OpenBracket(previous.text, by_name=text == "{") if named and text != "[" else OpenBracket("")
        )
    elif text == ":" and named and not cursor.calls:
        cursor.sections.append(previous.text)
    elif text == "," and cursor.calls:
        cursor.calls[-1].arguments.append([])
    else:
        if text in (")", "]", "}"):
            del cursor.calls[-1:]
        if cursor.calls:
            cursor.calls[-1].arguments[-1].append(token.text)
        if token.kind == "word" and is_variable_name(text) and text != "_":
            cursor.variables.append(text)
