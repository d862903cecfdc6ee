"""Goals that Python asks again and again: read once, and compiled with their parameters as inputs."""

from collections.abc import Collection, Iterator
from functools import cached_property
from typing import Any
from weakref import ref

from ...kb.errors import KBError, LimitError
from ...kb.terms import Row, Struct, Term
from ...kb.unify import substitute
from ...kb.values import from_python, to_python
from ..core.answers import Answer, Answers, Question, ask, shown_variables
from ..core.base import Base
from ..core.computed import check_asked
from ..core.join_check import JoinCheck
from ..core.lint import in_query
from ..core.sorting import in_order
from ..report.model import Block
from ..rules import shape_of
from .facade import issue, template

_MAX_PREPARED = 1024  # goals kept ready: more than a program spells out, unless it formats values into them
_PATIENCE = 100_000  # steps of a growing recursion, after which its answers are streamed
_FIRST_BATCH = 16  # answers that a stream finds first
_BATCH_GROWTH = 4  # each batch is found from the start, so this keeps the repeated work to a third
_MAX_BATCH = 8 * _PATIENCE  # past this, a stream asks for all the answers, under the usual limit on growth


class Prepared:
    """A goal that has been read once, to be asked with any values for its parameters. Use it inside `with base:`."""

    def __init__(self, base: Base, text: str | Term, parameters: tuple[str, ...], verdict_only: bool) -> None:
        goal, inputs = template(text, parameters)
        outputs = [] if verdict_only else [each for each in shown_variables(goal) if each not in inputs]
        self._base, self._question = base, Question(goal, outputs, inputs)
        self._names = tuple(variable.name for variable in outputs)
        self._compile()
        issue(list(in_query(base, goal)))

    def _compile(self) -> None:
        base, (goal, outputs, inputs) = self._base, self._question
        check_asked(base, goal)
        base.check_names(goal)
        shape, constants = shape_of(goal, base.program)
        self.query = base.query(shape, [*inputs, *constants], outputs)
        self._constants = tuple(constants.values())
        self._program = ref(base.program)  # weakly, or each prepared goal would keep the rules of its day
        self._joins, self._joins_are_idle, self._version = JoinCheck(self.query), False, 0

    def _catch_up(self) -> None:
        """Follow a change to the base."""
        base = self._base
        if self._program() is not base.program:  # the rules have changed
            self._compile()
        if base.may_gain_numerals or not self._joins_are_idle:
            self._joins.run(base.store, base.revisions)
            self._joins_are_idle = not base.may_gain_numerals and self._joins.is_idle(base.store)
        self._version = base.version

    def answers(self, given: Row, limit: int | None = None) -> Answers:
        if limit is not None:
            return ask(self._base, self._goal(given), limit)
        if self._version != self._base.version:
            self._catch_up()
        if self._names and self.query.planned().streams:
            return self._patiently(given)
        return self.all_answers(given)

    def holds(self, given: Row) -> bool:
        if self._version != self._base.version:
            self._catch_up()
        return bool(self.query.rows(given + self._constants))

    def all_answers(self, given: Row) -> Answers:
        if self._version != self._base.version:
            self._catch_up()
        return Answers(self._names, list(self.query.rows(given + self._constants)), True, self._question, given)

    def _goal(self, given: Row) -> Term:
        return substitute(self._question.goal, dict(zip(self._question.parameters, given)))

    def _patiently(self, given: Row) -> Answers:
        """All the answers if they come soon enough, and else a stream of them."""
        controls = self._base.controls
        usual, controls.growth_limit = controls.growth_limit, min(controls.growth_limit, _PATIENCE)
        try:
            return self.all_answers(given)
        except LimitError:
            pass
        finally:
            controls.growth_limit = usual
        return Stream(self._base, Question(self._goal(given), self._question.outputs))


def keep_prepared(known: dict[Any, Any], key: object, prepared: object) -> None:
    """Add a prepared goal to those that are known, in the place of the oldest if there are too many."""
    if len(known) >= _MAX_PREPARED:
        del known[next(iter(known))]
    known[key] = prepared


def inputs(parameters: dict[str, object]) -> Row:
    given = tuple(map(from_python, parameters.values()))
    for value in given:
        if type(value) is Struct and not value.ground:
            raise KBError(f"a parameter is a value, but `{value}` has a variable")
    return given


class Stream(Answers):
    """Answers that may never end. Iterating gives them as they are found; anything else needs them all."""

    def __init__(self, base: Base, question: Question) -> None:
        self.names = [variable.name for variable in question.outputs]
        self.complete = True
        self._question: Question = question
        self._given = ()
        self._base, self._version, self._as_asked = base, base.version, base.copy()

    def _as_it_was(self) -> Base:
        """The base as it was when the goal was asked. Use it inside `with self._base`."""
        return self._base if self._base.version == self._version else self._as_asked

    @cached_property
    def _rows(self) -> Collection[Row]:  # type: ignore[override]
        with self._base, self._as_it_was() as base:
            query, key = base.prepare(self._question.goal, self._question.outputs)
            return list(query.rows(key))

    def _first(self, count: int) -> Answers:
        with self._base, self._as_it_was() as base:
            return ask(base, self._question.goal, count)

    @property
    def found(self) -> bool:
        return self._first(1).found

    def __str__(self) -> str:
        return super().__str__() if "_rows" in vars(self) else repr(self)

    def _preview(self) -> list[Block]:
        return super()._preview() if "_rows" in vars(self) else self._first(_FIRST_BATCH).report()

    def __iter__(self) -> Iterator[Answer]:
        seen: set[Row] = set()
        count, complete = _FIRST_BATCH, False
        while not complete:
            if "_rows" in vars(self) or count > _MAX_BATCH:
                rows, complete = self._rows, True
            else:
                with self._base, self._as_it_was() as base:
                    query, key = base.prepare(self._question.goal, self._question.outputs)
                    rows, complete = query.some(key, count)
                    rows = list(rows)
            for row in in_order([row for row in rows if row not in seen]):
                yield dict(zip(self.names, map(to_python, row)))
            seen.update(rows)
            count *= _BATCH_GROWTH
