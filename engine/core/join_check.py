"""Refusing a join that is empty only because one side has the text `'90210'` and the other the number `90210`.

A *numeral* is a text that spells a number. Each relation remembers which of its joined columns have numbers, and which
have numerals. Only where a column of one kind meets one of the other are their values compared.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING

from ...kb.errors import EvaluationError, KBError, Source
from ...kb.graphs import reachable
from ...kb.relation import Relation, ValueKind
from ...kb.store import Store
from ...kb.syntax.lexer import number_value
from ...kb.syntax.writer import write, write_key
from ...kb.terms import Key, Row, Term, Var, struct
from ..rules import JoinSide, Query, joined_columns
from .integrity import column_values

if TYPE_CHECKING:
    from ...kb.columns.symbols import Column, Symbols

_FEW_ROWS = 32  # reading so many takes less time than working out which columns are joined
_NUMERAL = re.compile(r"-?[0-9]+(\.[0-9]+)?")


class JoinCheck:
    """Checks the joins that one query rests on. Each `run` looks only at the relations changed since the last."""

    def __init__(self, query: Query) -> None:
        self._predicates = reachable([query.predicate], lambda predicate: predicate.uses)
        self._revisions: dict[Key, int | None] = {each.key: -1 for each in self._predicates if each.stored}
        self._may_have_numerals = False

    @cached_property
    def _joins(self) -> dict[tuple[JoinSide, JoinSide], Source | None]:
        """Each join twice, with either side first."""
        return {sides: at for join, at in joined_columns(self._predicates).items() for sides in (join, join[::-1])}

    def run(self, store: Store, revisions: Mapping[Key, int]) -> None:
        """Raise `EvaluationError` if one of the joins is empty for that reason."""
        changed = {key: now for key, last in self._revisions.items() if (now := revisions.get(key)) != last}
        if not self._may_have_numerals:
            relations = filter(None, map(store.relations.get, changed))
            self._may_have_numerals = any(len(each) > _FEW_ROWS or has_numerals(each.scan()) for each in relations)
        if self._may_have_numerals:
            for (texts, numbers), source in self._joins.items():
                is_new = any(key in changed for key, _ in chain(texts, numbers))
                if is_new and _has(store, numbers, _NUMBERS) and _has(store, texts, _NUMERALS):
                    _check(store, texts, numbers, source)
        self._revisions.update(changed)

    def is_idle(self, store: Store) -> bool:
        """Whether, after a `run`, there can be nothing to find until a change brings a numeral."""
        return not self._may_have_numerals or not any(_has(store, side, _NUMERALS) for side, _ in self._joins)


def has_numerals(rows: Iterable[Row]) -> bool:
    """Whether some value of these rows is a text that spells a number."""
    for row in rows:  # every small case comes through here, and a generator would take twice as long
        for value in row:
            if type(value) is str and value < ":" and _NUMERAL.fullmatch(value):  # the digits come before `:`
                return True
    return False


def _any_numeral(values: Iterable[Term]) -> bool:
    return has_numerals(zip(values))


def _any_number(values: Iterable[Term]) -> bool:
    return not {int, float}.isdisjoint(map(type, values))


def _any_coded_numeral(codes: "Column", symbols: "Symbols") -> bool:
    from ...kb.columns.keys import sorted_distinct

    return _any_numeral(symbols.decode(sorted_distinct(codes[~symbols.are_numbers(codes)])))


def _any_coded_number(codes: "Column", symbols: "Symbols") -> bool:
    return bool(symbols.are_numbers(codes).any())


_NUMERALS, _NUMBERS = ValueKind(_any_numeral, _any_coded_numeral), ValueKind(_any_number, _any_coded_number)


def _columns(store: Store, side: JoinSide) -> list[tuple[Relation, int]]:
    return [(store.relations[key], position) for key, position in side if key in store.relations]


def _has(store: Store, side: JoinSide, kind: ValueKind) -> bool:
    return any(relation.may_hold(kind, position) for relation, position in _columns(store, side))


def _values(store: Store, side: JoinSide) -> Iterator[Term]:
    """The values on one side of a join. Those of the first rows come cheaply, and often show that it is not empty."""
    for relation, position in _columns(store, side):
        yield from (row[position] for row in relation.first_rows(_FEW_ROWS))
        yield from column_values(relation, position)


class _Values:
    """The values on one side of a join, for tests with `in`. They are gathered only once many have been looked up."""

    def __init__(self, store: Store, side: JoinSide) -> None:
        self._store, self._side, self._lookups = store, side, 0

    @cached_property
    def _all(self) -> set[Term]:
        return set(_values(self._store, self._side))

    def __contains__(self, value: Term) -> bool:
        self._lookups += 1
        return any(_holders(self._store, self._side, value)) if self._lookups <= 2 * _FEW_ROWS else value in self._all


def _check(store: Store, texts: JoinSide, numbers: JoinSide, source: Source | None) -> None:
    """Raise `EvaluationError` if a numeral on one side spells a number on the other, and none meets its equal."""
    examples, others = [], _Values(store, numbers)
    for value in _values(store, texts):
        if (number := _number(value)) is not None:
            if value in others:
                return
            if number in others:
                examples.append((str(value), number))
    if examples:
        text, number = min(examples)
        one, other = next(_holders(store, texts, text)), next(_holders(store, numbers, number))
        problem = f"{one} has the text `{write(text)}`, and {other} the number `{write(number)}`"
        advice = "declare both columns `text` in `relation` statements, or convert one with `atom_number`"
        raise EvaluationError(f"a join is empty only because {problem}; {advice}", source)


def _number(value: Term) -> int | float | None:
    """The value if it is a number, the number that it spells if it is a numeral, and otherwise None."""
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
