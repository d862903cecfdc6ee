"""What reads without error, but is seldom what was meant."""

from collections import Counter
from collections.abc import Iterable, Iterator

from ..kb.clauses import Clause, Statement
from ..kb.errors import KBError, Source, did_you_mean
from ..kb.goals import atoms_of
from ..kb.syntax.writer import write
from ..kb.terms import Key, Struct, Term, Var, key_of, occurrences, subterms
from .core.base import Base, Problem
from .core.computed import provider_of


def singletons(rule: Clause) -> Iterator[Problem]:
    counts = Counter(occurrences([rule.head, rule.body]))
    for variable, count in counts.items():
        if count == 1 and not variable.name.startswith("_"):
            name = variable.name
            others = [other.name for other in counts if other is not variable and len(other.name) > 2]
            quoted = f", or `'{name}'` for a name" if len(name) > 2 else ""
            advice = did_you_mean(name, others) or f"; write `_{name}` if that is meant{quoted}"
            yield Problem(f"the singleton variable `{name}` occurs only once{advice}", rule.source)


def unquoted_dates(items: Iterable[Clause | Statement]) -> Iterator[Problem]:
    """The first in each predicate, and in each kind of statement."""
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
    """An unquoted date, and each name of a concept, abstraction or model that there is not."""
    yield from unquoted_dates([Statement("query", goal, source=source)])
    for atom in [each.term for each in atoms_of(goal)]:
        if type(atom) is Struct and atom.args and type(name := atom.args[0]) is str:
            try:
                _look_up(base, key_of(atom), name)
            except KBError as error:
                yield Problem(error.message, source)


def _look_up(base: Base, key: Key, name: str) -> None:
    rules = base.store.rules(key)
    concepts = [str(rule.owner.subject) for rule in rules if rule.owner and rule.owner.word == "concept"]
    if key[1] > 1 and key not in base.store.relations and 0 < len(concepts) == len(rules):  # it takes a concept's name
        if name not in concepts:
            advice = did_you_mean(name, concepts) or "; `show concepts` lists them"
            raise KBError(f"there is no concept `{write(name)}`{advice}")
    elif provider := provider_of(base, key):
        provider.check_name(base, key, name)


def _unquoted_date(parts: list[Term], source: Source | None) -> Problem | None:
    goals = [atom.term for part in parts if type(part) is Struct for atom in atoms_of(part)]
    for term in subterms(*[goal for goal in goals if type(goal) is not Var and key_of(goal) != ("is", 2)]):
        if type(term) is Struct and term.name in ("-", "/") and (date := _date(term)):
            operation = "subtraction" if term.name == "-" else "division"
            return Problem(f"`{date}` is a {operation}, not a date; write a date in quotes, as `'2024-01-31'`", source)
    return None


def _date(term: Struct) -> str | None:
    """As it was probably typed, if its numbers could be a year, a month and a day in some usual order."""
    match term.args:
        case Struct(sign, (int(a), int(b))), int(c) if sign == term.name:
            for year, month, day in ((a, b, c), (c, b, a), (c, a, b)):
                if 1500 <= year < 2200 and 1 <= month <= 12 and 1 <= day <= 31:
                    return f"{a:02}{sign}{b:02}{sign}{c:02}"
    return None
