"""Refusing a join that is empty only because one side has the text `'90210'` and the other the number `90210`.

The first few rows of each joined column show whether that can be so. Only then are the columns read.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property

from ...kb.errors import EvaluationError, KBError, Source
from ...kb.graphs import reachable
from ...kb.store import Store
from ...kb.syntax.lexer import number_value
from ...kb.syntax.writer import write, write_key
from ...kb.terms import Key, Row, Term, Var, is_number, struct
from ..rules import JoinSide, Query, joined_columns
from .integrity import column_values

_SAMPLE = 32  # rows; enough to get past the empty cells and notes at the top of a column
_NUMERAL = re.compile(r"-?[0-9]+(\.[0-9]+)?")


class JoinCheck:
    """For the joins that one query rests on. Each `run` looks only at the relations that changed since the last."""

    def __init__(self, query: Query) -> None:
        self._predicates = reachable([query.predicate], lambda predicate: predicate.uses)
        self._revisions: dict[Key, int | None] = {each.key: -1 for each in self._predicates if each.stored}
        self._numerals: set[tuple[Key, int]] = set()  # the columns that have been seen to hold numbers as text
        self.is_idle = False  # it has run and seen none, so it has nothing to find until a change brings one

    @cached_property
    def _joins(self) -> dict[tuple[JoinSide, JoinSide], Source | None]:
        return joined_columns(self._predicates)

    def run(self, store: Store, revisions: Mapping[Key, int]) -> None:
        """Raise `EvaluationError` if one of the joins is empty for that reason."""
        changed = {key: now for key, last in self._revisions.items() if (now := revisions.get(key)) != last}
        for key in changed:
            for row in relation.first_rows(_SAMPLE) if (relation := store.relations.get(key)) is not None else ():
                if has_numerals([row]):
                    self._numerals.update([(key, i) for i, value in enumerate(row) if has_numerals([(value,)])])
        for (one, other), source in self._joins.items() if self._numerals else ():
            for texts, numbers in ((one, other), (other, one)):
                is_new = not self._numerals.isdisjoint(texts) and any(key in changed for key, _ in one | other)
                if is_new and _has_numbers(store, numbers):
                    _check(store, texts, numbers, source)
        self._revisions.update(changed)
        self.is_idle = not self._numerals


def has_numerals(rows: Iterable[Row]) -> bool:
    """Whether some value of these rows is a text that spells a number."""
    for row in rows:
        for value in row:
            if type(value) is str and value < ":" and _NUMERAL.fullmatch(value):  # the digits come before `:`
                return True
    return False


def _has_numbers(store: Store, side: JoinSide) -> bool:
    stored = [(store.relations[key], position) for key, position in side if key in store.relations]
    return any(is_number(row[position]) for relation, position in stored for row in relation.first_rows(_SAMPLE))


def _check(store: Store, texts: JoinSide, numbers: JoinSide, source: Source | None) -> None:
    examples = []
    for value in [
        value for key, i in texts if key in store.relations for value in column_values(store.relations[key], i)
    ]:
        if (number := _number(value)) is not None:
            if any(_holders(store, numbers, value)):
                return
            examples += [(str(value), number)] if any(_holders(store, numbers, number)) else []
    if examples:
        text, number = min(examples)
        one, other = next(_holders(store, texts, text)), next(_holders(store, numbers, number))
        problem = f"{one} has the text `{write(text)}`, and {other} the number `{write(number)}`"
        advice = "declare both columns `text` in `relation` statements, or convert one with `atom_number`"
        raise EvaluationError(f"a join is empty only because {problem}; {advice}", source)


def _number(value: Term) -> int | float | None:
    """A number, or the one that a text spells."""
    if isinstance(value, str) and _NUMERAL.fullmatch(value):
        with suppress(ValueError, KBError):
            return number_value(value)
    return value if isinstance(value, int | float) else None


def _holders(store: Store, side: JoinSide, value: Term) -> Iterator[str]:
    """Each column of one side of a join that has a value, in words, with the place of a fact that has it there."""
    for key, position in sorted(side):
        if facts := store.facts(struct(key[0], *[value if i == position else Var() for i in range(key[1])])):
            declaration, place = store.declaration(key), store.source_of(facts[0])
            column = f"`{declaration.names[position]}`" if declaration and declaration.columns else position + 1
            yield f"column {column} of `{write_key(key)}`" + (f" ({place})" if place else "")
