"""Names that are typed as their PDDL file spells them, such as `cart-1`, which our syntax reads as a subtraction."""

import re
from collections.abc import Sequence

from ..clauses import Statement
from ..errors import KBError, Source
from ..syntax.writer import write
from ..terms import Struct, Term, subterms
from .names import Names

_HYPHENATED = r"[a-z0-9]\w*(?:-+\w+)+"
_PIECE = re.compile(rf"""'({_HYPHENATED})'|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|({_HYPHENATED})|\w+""")


def respelt(text: str, statements: Sequence[Statement]) -> str:
    """The text of a command, with our name for each hyphenated one that the `pddl` statements record."""
    if not any(piece[1] or piece[2] for piece in _PIECE.finditer(text)):
        return text
    names = Names(statements)

    def ours(piece: re.Match[str]) -> str:
        name = names.ours((piece[1] or piece[2] or "").lower())
        return piece[0] if name is None else write(name)

    return _PIECE.sub(ours, text)


def check_spelling(term: Term, statements: Sequence[Statement], source: Source | None) -> None:
    """Raise an error that gives the right spelling, if a subtraction in a term is such a name."""
    for part in subterms(term):
        if type(part) is Struct and part.name == "-" and str in map(type, subterms(part)):
            text = write(part).replace(" - ", "-")
            if (right := respelt(text, statements)) != text:
                raise KBError(f"`{text}` is read as a subtraction; write `{right}`", source)
