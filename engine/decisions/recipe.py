"""What an `abstract` statement asks for, checked without looking at the model."""

from dataclasses import dataclass, field

from ...kb.clauses import Statement
from ...kb.errors import KBError, Source, did_you_mean
from ...kb.syntax.writer import write
from ...kb.terms import Row, Term, is_ground

CUTS = ("tolerance", "distance", "groups", "cost")

_CHOICES = {  # the first of each is the default
    "over": ("states", "actions"),
    "metric": ("euclidean", "span", "weighted", "expected_span"),
    "linkage": ("complete", "single", "fewest"),
}
LARGEST_NUMBER = 1e100  # squares and sums of such numbers still fit a double


@dataclass(frozen=True)
class Recipe:
    name: str
    model: Term
    over: str
    metric: str
    linkage: str
    cut: str  # one of CUTS
    level: int | float  # the value of that section
    states: Row | None = None
    actions: Row | None = None
    source: Source | None = field(default=None, compare=False)


def recipe_of(statement: Statement) -> Recipe:
    source = statement.source
    name = statement.sections.get("name")
    if name is None:
        raise KBError("`abstract` in a file needs `name:`, so that rules and commands can refer to it", source)
    if not isinstance(name, str):
        raise KBError(f"`name:` takes a plain name, not `{write(name)}`", source)
    over, metric, linkage = (_choice(statement, key) for key in _CHOICES)
    cut, level = _cut(statement)
    if over == "states" and metric in ("weighted", "expected_span"):
        raise KBError(f"`metric: {metric}` compares actions, not states; add `over: actions`", source)
    if over == "actions" and cut == "cost":
        raise KBError("`cost:` prices distinctions among states; for actions use `tolerance:`", source)
    if linkage == "fewest" and cut != "tolerance":
        raise KBError(f"`linkage: fewest` builds no tree for `{cut}:` to cut; give it a `tolerance:`", source)
    subsets = _subset(statement, "states"), _subset(statement, "actions")
    return Recipe(name, model_name(statement.subject, source), over, metric, linkage, cut, level, *subsets, source)


def model_name(term: Term | None, source: Source | None) -> Term:
    if term is None:
        raise KBError("the name of a decision model is missing", source)
    if not is_ground(term):
        raise KBError(f"`{write(term)}` holds a variable; name one decision model", source)
    return term


def _choice(statement: Statement, key: str) -> str:
    choices = _CHOICES[key]
    value = statement.sections.get(key, choices[0])
    if value not in choices:
        listed = f"{', '.join(choices[:-1])} or {choices[-1]}"
        advice = did_you_mean(write(value), choices)
        raise KBError(f"`{key}:` takes {listed}, not `{write(value)}`{advice}", statement.source)
    return str(value)


def _cut(statement: Statement) -> tuple[str, int | float]:
    cut, *others = [key for key in CUTS if key in statement.sections] or ["tolerance"]
    if others:
        raise KBError(f"`{cut}:` and `{others[0]}:` both say where to cut; give one of them", statement.source)
    level = statement.sections.get(cut, 0)
    if cut == "groups" and not (isinstance(level, int) and level >= 1):
        raise KBError(f"`groups:` takes a whole number, 1 or more, not `{write(level)}`", statement.source)
    if not isinstance(level, int | float) or level < 0:
        raise KBError(f"`{cut}:` takes a number, 0 or more, not `{write(level)}`", statement.source)
    if level > LARGEST_NUMBER:
        raise KBError(f"`{cut}:` takes a number up to {LARGEST_NUMBER}", statement.source)
    return cut, level


def _subset(statement: Statement, key: str) -> Row | None:
    if key not in statement.sections:
        return None
    items = statement.items(key)
    if not items or not all(map(is_ground, items)):
        raise KBError(f"`{key}:` takes a list of one or more {key}, without variables", statement.source)
    return tuple(items)
