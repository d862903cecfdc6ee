"""A stage: one overlay on which small cases over the same relations are asked in turn.

It only ever gives an answer. Whatever would be an error, or much work, is left to the case's own overlay (cases.py),
so there is one place where a case is refused, and one wording of each refusal.
"""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from ...kb.budget import Budget
from ...kb.errors import KBError
from ...kb.repeats import repeats_of
from ...kb.terms import Key, Row
from ..rules import Filling, Query
from .base import Base
from .join_check import has_numerals

_Result = TypeVar("_Result")

# About what an ordinary overlay costs, and so the most that a stage may spend on facts which that would maintain.
_OVERLAY_WORK, _OVERLAY_WORK_PER_RULE = 2000, 50
_NONE: frozenset[Row] = frozenset()


def can_stage(base: Base, key: Key) -> bool:
    """Whether assuming facts of a predicate needs no warning, replaces no builtin, and meets no repeated facts."""
    kind = base.kind_of(key)
    is_known = kind == "user" or (kind == "undefined" and key in base.known_keys())
    return is_known and not base.store.relations.get(repeats_of(key))


class CaseStage:
    """A stage for the cases that assume facts of just these predicates. It can be used until the base changes."""

    def __init__(self, base: Base, keys: Sequence[Key]) -> None:
        self.base, self.keys = base, keys
        self._declarations = [base.store.declaration(key) for key in keys]
        self._stored = [base.store.relations.get(key) or None for key in keys]
        self._checked = [
            (place, each)
            for place, each in enumerate(self._declarations)
            if each and (each.typed or each.key is not None)
        ]
        self.limit = _OVERLAY_WORK + _OVERLAY_WORK_PER_RULE * len(list(base.store.all_rules()))
        self._set_up()
        self.reads_base = bool(self._nevers) or any(self._stored)  # whether `admit` must be called inside `with base`

    def _set_up(self) -> None:
        self.snapshot = self.base.overlay()
        self.refiller = self.snapshot.refiller(self.keys)
        self.prepared: dict[object, Any] = {}  # the goals that engine/api/staging.py has prepared on this snapshot
        self._filling: Filling | None = None
        self._nevers = [self._test(query) for query in self.snapshot.nevers().values() if self.refiller.reaches(query)]

    def _test(self, never: Query) -> Callable[[Filling], object]:
        """The function that says whether a filling may break a `never`."""
        is_costly = never.join_work > self.limit
        return self.refiller.new_answers(never) or (lambda _: is_costly or never.rows())

    def admit(self, tables: Sequence[dict[Row, int]]) -> Filling | None:
        """What to fill the stage with for a case that has these rows, or None if it may break a declaration."""
        for place, declaration in self._checked:
            rows = tables[place]
            if not all(map(declaration.fits, rows)):
                return None
            if declaration.key is not None and len(rows) > 1 and len(set(map(declaration.key_of, rows))) < len(rows):
                return None
        if not self.reads_base:
            return [(rows, _NONE) for rows in tables]
        filling = []
        for rows, stored, declared in zip(tables, self._stored, self._declarations):
            hidden: Any = _NONE  # the stored rows that the case's own replace
            if stored is not None and declared and declared.key is not None:
                hidden = {old for row in rows for old in stored.matching(declared.same_key(row))}
            elif stored is not None and any(map(stored.__contains__, rows)):
                return None
            filling.append((rows, hidden))
        return None if self._nevers and self._may_break_a_never(filling) else filling

    def _may_break_a_never(self, filling: Filling) -> bool:
        self.fill(filling)
        try:
            return self.within_limit(lambda: any([test(filling) for test in self._nevers]))
        except KBError:
            return True

    def within_limit(self, work: Callable[[], _Result]) -> _Result:
        """Do some work and give its result, or raise `LimitError` once it has cost more than an overlay would."""
        controls = self.snapshot.controls
        outer = controls.budget
        try:
            controls.budget = Budget(self.limit)
            return work()
        finally:
            controls.budget = outer

    def fill(self, filling: Filling) -> None:
        """Make `snapshot` the base with the facts of one case."""
        if not self.refiller.is_current:
            self._set_up()
        if filling is not self._filling or self.snapshot.program.calls_python:
            self._filling = None  # in case it is interrupted
            self.refiller.fill(filling)
            self.snapshot.note_change(self.keys)
            self.snapshot.may_gain_numerals = False
            for rows, _ in filling:
                if rows and has_numerals(rows):
                    self.snapshot.may_gain_numerals = True
            self._filling = filling
