"""The short way for a small case: from Python's rows to a stage, and from there to an answer."""

from collections.abc import Callable, Mapping, Sequence
from datetime import date
from decimal import Decimal
from functools import partial
from operator import itemgetter
from typing import Any, NamedTuple, TypeAlias

from ...kb.change import Change, FactTable
from ...kb.errors import KBError
from ...kb.store import is_fact
from ...kb.syntax.operators import operators_in_use
from ...kb.terms import Key, Row, args_of
from ...kb.values import column_from_python
from ..core.answers import Answers
from ..core.base import Base
from ..core.lint import unquoted_dates
from ..core.stage import CaseStage, can_stage
from ..rules import Filling
from .assumptions import CASE, Assumed, is_one_value
from .prepared import Prepared, inputs, keep_prepared

Rows: TypeAlias = dict[Row, int]

_MAX_ROWS = 500  # of one relation; with more, making an overlay is a small part of the work
_MAX_STAGES = 256  # sets of assumed relations that are kept ready: every choice among eight optional ones

_TERMS = frozenset([str, int])  # values that are terms as they stand
_VALUES = _TERMS | {float, bool, type(None), date, Decimal, list, tuple, dict}  # and those read alike in any column


class Staged(NamedTuple):
    """A case that has been admitted to a stage."""

    stage: CaseStage
    filling: Filling

    def assumed(self) -> Assumed:
        """Its facts, for an overlay of its own."""
        tables = [
            FactTable(name, list(zip(*rows)) or [()] * arity, CASE)
            for (name, arity), (rows, _) in zip(self.stage.keys, self.filling)
        ]
        return Assumed(Change(tables=tables))

    def answer(self, goal: Any, parameters: dict[str, object], verdict_only: bool) -> bool | Answers | None:
        """The answers to a goal, or whether it has any. None if the case's own overlay is to be asked."""
        stage, filling = self
        stage.fill(filling)
        try:
            if (name := (goal, verdict_only, *parameters)) not in stage.prepared:
                keep_prepared(stage.prepared, name, _prepare(stage, goal, tuple(parameters), verdict_only))
            result: bool | Answers | None = stage.prepared[name](inputs(parameters) if parameters else ())
        except KBError:
            return None
        if type(result) is Answers:
            result.operators = operators_in_use()
        return result


def _prepare(stage: CaseStage, goal: str, parameters: tuple[str, ...], verdict_only: bool) -> Callable[[Row], object]:
    """The function that asks a goal on a stage, for values of its parameters.

    That function gives None if the goal may have endless answers, or would cost more than on an overlay.
    """
    prepared = Prepared(stage.snapshot, goal, parameters, verdict_only)
    ask, query = prepared.holds if verdict_only else prepared.all_answers, prepared.query
    rederives = stage.refiller.rederives(query)
    if (rederives and query.join_work > stage.limit) or (not verdict_only and query.planned().streams):
        return lambda given: None
    return (lambda given: stage.within_limit(partial(ask, given))) if rederives else ask


class Stages:
    """The stages of one base as it is now. Get it with `base.state(Stages)`."""

    def __init__(self, base: Base) -> None:
        self._base, self._version = base, base.version
        self._by_keys: dict[tuple[Key, ...], CaseStage | None] = {}
        self._by_names: dict[tuple[str, ...], tuple[CaseStage | None, list[_Reader]]] = {}

    def _refresh(self) -> None:
        """Forget all the stages if the base has changed, or if there are too many."""
        if self._version != self._base.version or max(len(self._by_keys), len(self._by_names)) >= _MAX_STAGES:
            self._by_keys, self._by_names = {}, {}
            self._version = self._base.version

    def _stage(self, keys: tuple[Key, ...]) -> CaseStage | None:
        self._refresh()
        if keys not in self._by_keys:
            can = all(can_stage(self._base, key) for key in keys)
            self._by_keys[keys] = CaseStage(self._base, keys) if can else None
        return self._by_keys[keys]

    def admit_rows(self, named: Mapping[str, Any]) -> Staged | None:
        """Stage a case that is given by keywords, or give None unless each has a few plain rows that fit.

        The caller holds the lock.
        """
        base, names = self._base, tuple(named)
        if self._version != base.version or (found := self._by_names.get(names)) is None:
            with base.root:
                found = self._readers(names)
        stage, readers = found
        if stage is None:
            return None
        try:
            tables = list(map(_Reader.read, readers, named.values()))
        except (_Unusual, KeyError, KBError):
            return None
        filling = base.root.alone(stage.admit, tables) if stage.reads_base else stage.admit(tables)
        return None if filling is None else Staged(stage, filling)

    def _readers(self, names: tuple[str, ...]) -> "tuple[CaseStage | None, list[_Reader]]":
        """The stage for some keywords, or None unless each names just one predicate; and a reader for each."""
        keys = [key for name in names for key in self._base.known_keys() if key[0] == name]
        is_clear = tuple([name for name, arity in keys if arity]) == names and len(keys) == len(names)
        self._refresh()
        stage = self._stage(tuple(keys)) if is_clear else None
        self._by_names[names] = stage, [_Reader(self._base, key) for key in keys]
        return self._by_names[names]

    def admit(self, assumed: Assumed) -> Staged | None:
        """Stage a case that has been read, or give None unless it is a few facts that fit. The base must be held."""
        change, entries = assumed.change, dict[Key, list[Row]]()
        if self._base.root.depth > 1:  # a stage may be in use
            return None
        if any(len(table) > _MAX_ROWS for table in change.tables) or not all(map(is_fact, change.add)):
            return None
        for table in change.tables:
            entries.setdefault(table.key, []).extend(zip(*table.columns))
        for fact in change.add:
            entries.setdefault(fact.key, []).append(args_of(fact.head))
        if any(len(rows) > _MAX_ROWS or len(set(rows)) < len(rows) for rows in entries.values()):
            return None
        if any(unquoted_dates(change.add)):  # an overlay warns of them
            return None
        keys = tuple(sorted(entries))
        if stage := self._stage(keys):
            filling = stage.admit([dict.fromkeys(entries[key], 0) for key in keys])
            return None if filling is None else Staged(stage, filling)
        return None


class _Unusual(Exception):
    """Rows that only `read_assumptions` can read, or refuse."""


class _Reader:
    """Reads a list of rows of one kind, or a document, for one predicate."""

    def __init__(self, base: Base, key: Key) -> None:
        self._declared = base.store.named(key[0])
        self._arity, names = key[1], self._declared[0].names if self._declared else []
        self._is_declared = any(each.signature for each in self._declared)  # then a row's other keys are left out
        # For each kind of row, what gives its values as a tuple.
        self._cells: dict[type, Callable[[Any], Any]] = {tuple: tuple, list: tuple}
        self._cells |= dict.fromkeys(_TERMS, lambda value: (value,))
        if names and len(set(names)) == len(names):
            self._cells[dict] = itemgetter(*names) if len(names) > 1 else lambda row: (row[names[0]],)

    def read(self, given: Any) -> Rows:
        """The rows that the value of a keyword gives. Raises `_Unusual` unless they are few, plain and distinct."""
        if type(given) is dict:
            given = [(given,) if self._arity == 1 and is_one_value(self._declared, given) else given]
        if type(given) is not list or len(given) > _MAX_ROWS:
            raise _Unusual
        rows: Rows = {}
        if not given:
            return rows
        kind, arity = type(given[0]), self._arity
        cells = self._cells.get(kind)
        if cells is None:
            raise _Unusual
        for row in given:
            if type(row) is not kind or (kind is dict and not self._is_declared and len(row) != arity):
                raise _Unusual
            if len(row := cells(row)) != arity:
                raise _Unusual
            for cell in row:
                if type(cell) not in _TERMS:
                    row = _terms(row)
                    break
            rows[row] = 0
        if len(rows) < len(given):
            raise _Unusual
        return rows


def _terms(row: Sequence[Any]) -> Row:
    if not _VALUES.issuperset(map(type, row)):
        raise _Unusual
    return tuple(column_from_python(row))
