"""Lint: warnings about text that reads without error, but is seldom what was meant."""

from collections import Counter
from collections.abc import Iterable, Iterator

from ...kb.clauses import Clause, Statement
from ...kb.errors import KBError, Source, did_you_mean
from ...kb.goals import atoms_of
from ...kb.syntax.writer import write
from ...kb.terms import Key, Struct, Term, occurrences, subterms
from .base import Base, Problem
from .computed import provider_of

_LIKELY_YEARS = range(1500, 2200)  # outside these, three numbers are more likely to be a real subtraction


def singletons(rule: Clause) -> Iterator[Problem]:
    """A problem for each named variable that occurs only once in a clause."""
    counts = Counter(occurrences([rule.head, rule.body]))
    for variable, count in counts.items():
        if count == 1 and not variable.name.startswith("_"):
            name = variable.name
            others = [other.name for other in counts if other is not variable and len(other.name) > 2]
            quoted = f", or `'{name}'` for a name" if len(name) > 2 else ""
            advice = did_you_mean(name, others) or f"; write `_{name}` if that is meant{quoted}"
            yield Problem(f"the singleton variable `{name}` occurs only once{advice}", rule.source)


def unquoted_dates(items: Iterable[Clause | Statement]) -> Iterator[Problem]:
    """A problem for a date without quotes, which is arithmetic: one for each predicate and kind of statement."""
    seen: set[object] = set()
    for item in items:
        if isinstance(item, Clause):
            kind: object = item.key
            parts = [item.head, item.body]
        else:
            kind, parts = item.word, [item.subject or "", *item.sections.values()]
        if kind not in seen and (problem := _unquoted_date(parts, item.source)):
            seen.add(kind)
            yield problem


def in_query(base: Base, goal: Term, source: Source | None = None) -> Iterator[Problem]:
    """The problems of a query: a date without quotes, and the name of a concept or model that does not exist."""
    yield from unquoted_dates([Statement("query", goal, source=source)])
    for atom in atoms_of(goal):
        if atom.args and type(name := atom.args[0]) is str:
            try:
                _look_up(base, atom.key, name)
            except KBError as error:
                yield Problem(error.message, source)


def _look_up(base: Base, key: Key, name: str) -> None:
    """Raise an error if the predicate takes the name of a concept or a model first, and nothing has this name."""
    rules = base.store.rules(key)
    concepts = [str(rule.owner.subject) for rule in rules if rule.owner and rule.owner.word == "concept"]
    if key[1] > 1 and key not in base.store.relations and 0 < len(concepts) == len(rules):  # it takes a concept's name
        if name not in concepts:
            advice = did_you_mean(name, concepts) or "; `show concepts` lists them"
            raise KBError(f"there is no concept `{write(name)}`{advice}")
    elif provider := provider_of(base, key):
        provider.check_name(base, key, name)


def _unquoted_date(parts: list[Term], source: Source | None) -> Problem | None:
    atoms = [atom for part in parts if type(part) is Struct for atom in atoms_of(part)]
    for term in subterms(*[atom.term for atom in atoms if not atom.is_evaluation]):
        if type(term) is Struct and term.name in ("-", "/") and (date := _date(term)):
            operation = "subtraction" if term.name == "-" else "division"
            return Problem(f"`{date}` is a {operation}, not a date; write a date in quotes, as `'2024-01-31'`", source)
    return None


def _date(term: Struct) -> str | None:
    """The text that was probably typed, if the term's three numbers could be a year, a month and a day."""
    match term.args:
        case Struct(sign, (int(a), int(b))), int(c) if sign == term.name:
            for year, month, day in ((a, b, c), (c, b, a), (c, a, b)):
                if year in _LIKELY_YEARS and 1 <= month <= 12 and 1 <= day <= 31:
                    return f"{a:02}{sign}{b:02}{sign}{c:02}"
    return None
