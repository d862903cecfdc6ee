"""Tokens, and the values of quoted text and numbers."""

import re
import sys
from collections.abc import Iterator
from decimal import Decimal
from typing import NamedTuple
from unicodedata import category

from ..limits import MAX_DIGITS, MAX_QUOTED
from ..numbers import read_decimal
from .operators import ALIASES, STANDARD

_SHORT_DIGITS = 600  # a host may set `int` to refuse text from 640 digits

# A group that repeats possessively is always atomic, `(?>`: before Python 3.11.5, a plain one could match wrongly.
LAYOUT = r"(?>\s++|%[^\n]*+|/\*(?s:.*?)\*/)*+"
NUMBER = (
    r"0'(?:\\.|''|[^\\'\n])|0x[0-9a-fA-F]+|0o[0-7]+|0b[01]+"
    r"|[0-9]++(?>_[0-9]++)*+(?:\.[0-9]++)?(?:[eE][-+]?[0-9]++)?"
)
# An operator ends before a sign or a `\+`, as people write `X>-1` and `p:-\+q`.
_OPERATOR = "|".join(re.escape(name) for name in (*STANDARD.infix, *ALIASES) if name != ":" and not name.isalpha())
_TOUCHING = rf"(?:{_OPERATOR})(?=(?:-|\\\+\s?)[\w(])"
TOKEN = re.compile(
    rf"""{LAYOUT}(?:
      (?P<word>[^\W\d]\w*+)
    | (?P<punctuation>[()\[\]{{}},|])
    | (?P<number>{NUMBER})
    | (?P<stop>\.(?=\s|%|/\*|\Z))
    | (?P<quoted>'(?>[^'\\\n]++|''|\\(?:x[0-9a-fA-F]+\\|[0-7]+\\|(?s:.)))*+'
                |"(?>[^"\\\n]++|""|\\(?:x[0-9a-fA-F]+\\|[0-7]+\\|(?s:.)))*+"
                |`(?>[^`\\\n]++|``|\\(?:x[0-9a-fA-F]+\\|[0-7]+\\|(?s:.)))*+`)
    | (?P<unclosed>/\*|['"])
    | (?P<symbol>{_TOUCHING}|!=|[!;←]|[-+*/\\^<>=~:.?@#&$]++)
    | (?P<end>\Z)
    | (?P<stray>(?s:.))
    )""",
    re.VERBOSE,
)

_LETTERS_RUN = re.compile(r"\w+")
_JOINERS = "\u200c\u200d"  # Persian and the Indic scripts have these inside words

_ESCAPE = r"\\(?:x([0-9a-fA-F]+)\\?|([0-7]+)\\?|u([0-9a-fA-F]{4})|U([0-9a-fA-F]{8})|(?s:(.)))"
_LETTERS = dict(zip("abfnrtves\\'\"`", "\a\b\f\n\r\t\v\x1b \\'\"`")) | {"\n": ""}


SYMBOLS = re.compile(r"[-+*/\\^<>=~:.?@#&$]++|!=|.")


class Token(NamedTuple):
    kind: str  # the name of its group in TOKEN
    text: str
    start: int


def tokens(text: str) -> Iterator[Token]:
    """Every token of some text, well formed or not."""
    end = 0
    while (found := TOKEN.match(text, end)) and (kind := str(found.lastgroup)) != "end":
        start, end = found.start(kind), word_end(text, found.end()) if kind == "word" else found.end()
        yield Token(kind, text[start:end], start)


def word_end(text: str, end: int) -> int:
    """Where a word ends, given where its first run of letters does. It goes on through marks, as in Hindi."""
    while end < len(text) and text[end] > "\x7f" and (category(text[end])[0] == "M" or text[end] in _JOINERS):
        letters = _LETTERS_RUN.match(text, end + 1)
        end = letters.end() if letters else end + 1
    return end


def is_variable_name(word: str) -> bool:
    return word[0] == "_" or word[0].isupper()


def text_value(quoted: str) -> str:
    """The text between the quotes. Raises ValueError for a bad escape."""
    quote, body = quoted[0], quoted[1:-1]
    if "\\" not in body:
        return body.replace(quote * 2, quote)
    return re.sub(f"{_ESCAPE}|{quote * 2}", lambda found: _unescape(found) if found.lastindex else quote, body)


def _unescape(found: re.Match[str]) -> str:
    group = found.lastindex or 0
    if group == 5:
        if found[5] not in _LETTERS:
            raise ValueError(f"unknown escape `{found[0]}`; write a backslash as `\\\\`")
        return _LETTERS[found[5]]
    code = int(found[group], 8 if group == 2 else 16)
    if code > sys.maxunicode:
        raise ValueError(f"`{found[0][:MAX_QUOTED]}` is no character")
    return chr(code)


def number_value(text: str) -> int | float:
    """The value of a number token, which may be signed. Raises ValueError when it is out of range."""
    if len(text) > MAX_DIGITS:
        raise ValueError(f"a number may have at most {MAX_DIGITS:,} digits")
    if text[0] in "-+":
        return -number_value(text[1:]) if text[0] == "-" else number_value(text[1:])
    if text[:2] == "0'":
        return ord(text_value(f"'{text[2:]}'"))
    if text[:2] in ("0x", "0o", "0b"):
        return int(text, 0)
    whole, _, fraction = text.replace("_", "").partition(".")
    if whole.isdigit() and not fraction.strip("0"):
        return int(whole) if len(whole) < _SHORT_DIGITS else int(Decimal(whole))
    return read_decimal(text)
