"""How the results of this package show numbers and names."""

from collections.abc import Iterable, Sequence

from ...kb.errors import did_you_mean
from ...kb.formats.catalog import rows_text
from ...kb.syntax.operators import ARGUMENT
from ...kb.syntax.writer import write
from ...kb.terms import Row, Struct, Term, variables
from ..report.model import Node, counted

MAX_ROWS = 64  # of a table or a dendrogram; the paper's largest model has 60 states
_MAX_NAME = 28  # characters of a label, which leaves a dendrogram room on a screen of 80


def figure(value: float) -> str:
    """A number as text, to six significant digits but with all of its whole part."""
    return f"{value:.0f}" if 1e5 <= abs(value) < 1e15 else f"{value:.6g}"


def json_name(term: Term) -> Term:
    """A name as a JSON value. A compound is written as text, so that it can be a key too."""
    return write(term) if type(term) is Struct else term


def suggestion(term: Term, known: Iterable[Term]) -> str:
    """What to append to a message about an unknown name. One that differs only in letter case comes first."""
    names = list(known)
    same = [name for name in names if str(name).casefold() == str(term).casefold()]
    return f"; did you mean `{write(same[0])}`?" if same else did_you_mean(write(term), map(write, names))


def quoting(term: Term) -> str:
    """What to append to a message about a term that should have no variable."""
    names = [variable.name for variable in variables(term) if not variable.name.startswith("_")]
    return f"; a name with a capital is a variable unless it is quoted, as in `'{names[0]}'`" if names else ""


def short_name(term: Term) -> str:
    name = write(term, ARGUMENT)
    return name if len(name) <= _MAX_NAME else name[: _MAX_NAME - 1] + "…"


def listed(terms: Sequence[Term], room: float) -> str:
    """The terms with commas between, as many as fit in `room` characters, and then how many are left out."""
    texts: list[str] = []
    for term in terms:
        text = write(term, ARGUMENT)
        room -= len(text) + 2
        if texts and room < 0:
            return f"{', '.join(texts)} and {len(terms) - len(texts):,} more"
        texts.append(text)
    return ", ".join(texts)


def remainder(count: int, noun: str, advice: str, plural: str = "") -> list[Node]:
    """A line for what a table leaves out, if the count is above 0."""
    left_out = counted(count, f"more {noun}", plural and f"more {plural}")
    return [Node(f"and {left_out}; {advice}", style="dim")] if count > 0 else []


def spreadsheet(header: Sequence[str], rows: Iterable[Row], suffix: str) -> str | bytes | None:
    return rows_text(header, list(zip(*rows)), suffix)
