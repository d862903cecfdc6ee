"""Stored facts that almost match a goal that none matches."""

from contextlib import suppress
from difflib import SequenceMatcher
from itertools import combinations
from string import digits
from typing import NamedTuple

from ....kb.errors import EvaluationError, Source
from ....kb.syntax.writer import write
from ....kb.terms import (
    Row,
    Struct,
    Term,
    Var,
    args_of,
    is_ground,
    is_number,
    key_of,
    number,
    row_order,
    standard_order,
    struct,
)
from ...core.snapshot import Snapshot
from ..asking import some_rows

_SHOWN = 2  # near facts for one goal; more than that are no longer a hint
_MAX_SCANNED = 200_000  # rows; a longer relation is searched for near facts only through an index
_SHORT = 4  # letters; shorter words that differ in one are mostly different words
_LONG = 10  # letters, from which a word may have two wrong


class NearFact(NamedTuple):
    fact: Term
    source: Source | None
    mistake: str  # the likely mistake, or nothing if the fact just has another value


def near_facts(base: Snapshot, goal: Term) -> list[NearFact]:
    """The facts that match a goal but for a likely mistake; or else the few that say otherwise of the same thing."""
    return misspelt_facts(base, goal) or [
        NearFact(fact, base.store.source_of(fact), "") for fact in _instead(base, goal)
    ]


def misspelt_facts(base: Snapshot, goal: Term) -> list[NearFact]:
    """The facts that differ from the goal by a misspelling, or by text for a number."""
    store, (name, arity), args = base.store, key_of(goal), args_of(goal)
    found = []
    for i, wanted in enumerate(args):
        if isinstance(wanted, str) and not wanted[-1:].isdigit():
            rows = _rows(base, goal, i)
        elif is_number(wanted) and any(isinstance(row[i], str) for row in some_rows(base, (name, arity), 1)):
            rows = _rows(base, goal, i) or _respelt(base, goal, i)  # a column of codes, such as `007`
        else:
            rows = [] if type(wanted) in (Var, Struct) else _respelt(base, goal, i)
        alike = {value: mistake for value in {row[i] for row in rows} if (mistake := _mistake(wanted, value))}
        rows = sorted([row for row in rows if row[i] in alike], key=row_order)
        found += [(struct(name, *row), alike[row[i]]) for row in rows[:_SHOWN]]
    for other in sorted(each for each, count in store.relations if count == arity and is_misspelling(name, each)):
        for fact in store.facts(struct(other, *args))[:1]:
            found.append((fact, f"it is spelt `{write(other)}`, not `{write(name)}`"))
    return [NearFact(fact, store.source_of(fact), mistake) for fact, mistake in found[:_SHOWN]]


def _instead(base: Snapshot, goal: Term) -> list[Term]:
    """The facts that differ from a goal in one argument after the first, or by two arguments being swapped."""
    name, args = key_of(goal)[0], args_of(goal)
    given = [i for i, arg in enumerate(args) if is_ground(arg)]
    found = [struct(name, *row) for i in given[1:] if len(rows := _rows(base, goal, i)) <= _SHOWN for row in rows]
    for i, j in combinations(given, 2):
        if base.store.has_fact(swapped := struct(name, *_with(_with(args, i, args[j]), j, args[i]))):
            found.append(swapped)
    return sorted(set(found), key=standard_order)[:_SHOWN]


def _rows(base: Snapshot, goal: Term, position: int) -> list[Row]:
    """The stored rows that match a goal in all its arguments but one."""
    relation, pattern = base.store.relations.get(key_of(goal)), _with(args_of(goal), position, Var())
    if relation is None or (len(relation) > _MAX_SCANNED and not any(map(is_ground, pattern))):
        return []
    return relation.matching(pattern)


def _respelt(base: Snapshot, goal: Term, position: int) -> list[Row]:
    """The rows with another spelling of a number or a numbered name. These are looked up, to avoid reading them all."""
    values: set[Term] = {write(wanted := args_of(goal)[position])}
    if isinstance(wanted, str):
        values = {wanted.lower(), wanted.upper(), wanted.capitalize(), wanted.strip(), f" {wanted}", f"{wanted} "}
        values.add(_number_meant(wanted))
    patterns = [struct(key_of(goal)[0], *_with(args_of(goal), position, value)) for value in values - {wanted}]
    return [args_of(fact) for pattern in patterns for fact in base.store.facts(pattern)]


def _with(args: Row, position: int, value: Term) -> Row:
    return (*args[:position], value, *args[position + 1 :])


def _number_meant(text: str) -> Term:
    """The number that a text may be meant as, however loosely, as with `007` or ` 1e3`; or else the text itself."""
    with suppress(ValueError, EvaluationError):
        return int(text) if text.strip().isdigit() else number(float(text))
    return text


def _mistake(wanted: Term, value: Term) -> str:
    if isinstance(wanted, str) and isinstance(value, str):
        return f"it has `{write(value)}`, not `{write(wanted)}`" if is_misspelling(wanted, value) else ""
    if isinstance(value, str) and _number_meant(value) == wanted:
        return f"it has the text `{write(value)}`, not the number `{write(wanted)}`"
    same = isinstance(wanted, str) and is_number(value) and _number_meant(wanted) == value
    return f"it has the number `{write(value)}`, not the text `{write(wanted)}`" if same else ""


def is_misspelling(wanted: str, value: str) -> bool:
    """Whether two texts differ only in case, stray spaces or about one letter. `mug1` and `mug2` are two names."""
    a, b = wanted.strip().casefold(), value.strip().casefold()
    if a == b:
        return wanted != value
    if abs(len(a) - len(b)) > 1 or max(len(a), len(b)) < _SHORT or a.rstrip(digits) == b.rstrip(digits):
        return False
    if len(set(a) ^ set(b)) > 2 or list(filter(str.isdigit, a)) != list(filter(str.isdigit, b)):
        return False
    if a[0] != b[0] and a[1:] == b[1:]:  # `reader` and `leader`
        return False
    matched = sum(block.size for block in SequenceMatcher(None, a, b).get_matching_blocks())
    return max(len(a), len(b)) - matched <= 1 + (len(a) >= _LONG)
