"""A query as a user asks it, and its answers."""

from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, overload

from ...kb.errors import KBError, Source, located
from ...kb.formats.catalog import rows_text
from ...kb.formats.export import all_ground, facts_text, json_objects, term_texts
from ...kb.goals import RESERVED, outer_variables
from ...kb.names import in_written_order
from ...kb.syntax.writer import Writer, write
from ...kb.terms import Row, Struct, Term, Var, is_ground, key_of, variables
from ...kb.unify import substitute
from ...kb.values import NULL, to_json, to_python
from .. import report
from ..report.model import Block, Node, Table
from ..report.result import Result
from ..report.text import plain_lines
from ..rules import in_library
from .base import Base
from .computed import check_asked
from .join_check import JoinCheck
from .sorting import in_order, sorted_columns

if TYPE_CHECKING:
    import pandas

Answer = dict[str, Any]

ANSWERS_HEADING, RULE_HEADING = "% Answers written by kbshell", "% Rule written by kbshell"
_PREVIEW_ROWS = 50
_COLUMN_SORT_ROWS = 50_000  # from here, sorting with numpy repays importing it


class Question(NamedTuple):
    """A goal, the variables whose values are its answers, and those that stand for values given with it."""

    goal: Term
    outputs: Sequence[Var]
    parameters: Sequence[Var] = ()


class Answers(Result):
    """A sequence of `{variable: value}` in standard order. A yes has one empty answer, and a no has none."""

    def __init__(
        self,
        names: Sequence[str],
        rows: Collection[Row],
        complete: bool = True,
        question: Question | None = None,
        given: Row = (),
    ) -> None:
        self.names = names
        self.complete = complete  # False if a limit cut them short
        self._rows = rows
        self._question = question
        self._given = given

    @cached_property
    def columns(self) -> list[list[Term]]:
        """The values of each variable, in the order of the answers."""
        if len(self._rows) >= _COLUMN_SORT_ROWS:
            return sorted_columns([[row[i] for row in self._rows] for i in range(len(self.names))])
        return [[row[i] for row in self.rows] for i in range(len(self.names))]

    @cached_property
    def rows(self) -> list[Row]:
        return list(zip(*self.columns)) if len(self._rows) >= _COLUMN_SORT_ROWS else in_order(self._rows)

    @property
    def found(self) -> bool:
        return bool(self._rows)

    def __len__(self) -> int:
        return len(self._rows)

    def __eq__(self, other: object) -> bool:
        return list(self) == list(other) if isinstance(other, list | Answers) else NotImplemented

    def __iter__(self) -> Iterator[Answer]:
        names, rows = self.names, self._rows
        if len(rows) < _COLUMN_SORT_ROWS:
            for row in in_order(rows) if len(rows) > 1 else rows:
                if len(row) == 1:  # the commonest answer, which is three times as quick to make in this way
                    yield {names[0]: to_python(row[0])}
                else:
                    yield dict(zip(names, map(to_python, row)))
        else:
            for values in zip(*map(_python_values, self.columns)):
                yield dict(zip(names, values))

    @overload
    def __getitem__(self, index: int) -> Answer: ...

    @overload
    def __getitem__(self, index: slice) -> list[Answer]: ...

    def __getitem__(self, index: int | slice) -> Answer | list[Answer]:
        if isinstance(index, slice):
            return [self[i] for i in range(len(self))[index]]
        return dict(zip(self.names, map(to_python, self.rows[index])))

    def to_frame(self) -> "pandas.DataFrame":
        """A pandas data frame with a column for each variable, in which `null` is a missing value."""
        try:
            import pandas
        except ImportError:
            raise KBError("a data frame needs pandas; install it with `pip install pandas`") from None
        columns = [_python_values(column) for column in self.columns]
        cells = [[None if value == NULL else value for value in each] if NULL in each else each for each in columns]
        # As floats, which pandas would make of them, long integers lose digits.
        series = [pandas.Series(each, dtype=object if _has_long_integers(each) else None) for each in cells]
        return pandas.DataFrame(dict(zip(self.names, series)), index=range(len(self)))

    def report(self) -> list[Block]:
        if not self.names or not self.found:
            verdict = Node("yes", style="good") if self.found else Node("no", style="bad")
            return [verdict if self.complete or self.found else Node("no answers within the limit", style="dim")]
        table = Table(self.names, TextRows(self._texts()))
        return [table] if self.complete else [table, Node("and more", style="dim")]

    def __str__(self) -> str:
        return super().__repr__()

    def __repr__(self) -> str:
        return "\n".join(plain_lines(self._preview()))

    def _repr_html_(self) -> str:
        return report.fragment(self._preview())

    def _preview(self) -> list[Block]:
        """What Python's prompt and Jupyter show. `print` gives every answer."""
        if len(self) <= _PREVIEW_ROWS:
            return self.report()
        first = list(zip(*[column[:_PREVIEW_ROWS] for column in self.columns]))
        return [*Answers(self.names, first).report(), Node(f"and {len(self) - len(first):,} more", style="dim")]

    def _texts(self) -> list[list[str]]:
        if all_ground(self.columns):
            return [term_texts(column) for column in self.columns]
        return [list(column) for column in zip(*[Writer(*row).texts(row) for row in self.rows])]

    def to_json(self) -> dict[str, Any]:
        columns = [list(map(to_json, column)) for column in self.columns]
        answers = [dict(zip(self.names, row)) for row in (zip(*columns) if columns else self._rows)]
        return {"answers": answers, "complete": self.complete}

    def json_text(self) -> str:
        """`to_json` as text, without a dictionary for each answer."""
        objects = json_objects(self.names, self.columns, ", ") if self.names else "{}" * len(self)
        return f'{{"answers": [{objects}], "complete": {str(self.complete).lower()}}}'

    def own_format(self, suffix: str) -> str | bytes | None:
        """The answers as a file that loads again, if that suffix names such a format."""
        if suffix == ".jsonl" and not self.names:
            return "{}\n" * len(self)
        if suffix == ".kb":
            return self._facts()
        header, columns = (self.names, self.columns) if self.names else (["holds"], [[str(self.found).lower()]])
        return rows_text(header, columns, suffix)

    def _facts(self) -> str:
        """Instances of the goal if it is one call whose variables are all shown, and else facts named `answer`."""
        goal, outputs, parameters = self._question or Question("answer", ())
        goal = substitute(goal, dict(zip(parameters, self._given)))
        heading = f"{ANSWERS_HEADING} to: {write(goal)}\n"
        is_call = self._question and key_of(goal) not in RESERVED and not in_library(key_of(goal))
        if not is_call or len(variables(goal)) > len(outputs):
            return heading + (facts_text("answer", self.columns) if self.names else "answer.\n" * len(self))
        if type(goal) is not Struct:
            return heading + f"{write(goal)}.\n" * len(self)
        return heading + facts_text(goal.name, [self._instances(arg, outputs) for arg in goal.args])

    def _instances(self, term: Term, outputs: Sequence[Var]) -> list[Term]:
        if type(term) is Var:
            return self.columns[outputs.index(term)]
        if is_ground(term):
            return [term] * len(self)
        return [substitute(term, dict(zip(outputs, row))) for row in self.rows]


class TextRows(Sequence[Sequence[str]]):
    """The rows of a table that is held in columns."""

    def __init__(self, columns: list[list[str]]) -> None:
        self.columns = columns

    def __len__(self) -> int:
        return len(self.columns[0])

    def __iter__(self) -> Iterator[Sequence[str]]:
        return zip(*self.columns)

    def __getitem__(self, index: Any) -> Any:
        cells = [column[index] for column in self.columns]
        return TextRows(cells) if isinstance(index, slice) else cells


def _python_values(column: list[Term]) -> list[Any]:
    return list(map(to_python, column)) if Struct in set(map(type, column)) else column


def _has_long_integers(column: list[Any]) -> bool:
    kinds = set(map(type, column))
    return int in kinds and len(kinds) > 1 and any(type(value) is int and abs(value) > 2**53 for value in column)


def shown_variables(goal: Term) -> list[Var]:
    found = [variable for variable in outer_variables(goal) if not variable.name.startswith("_")]
    if len(found) > 1 and (written := in_written_order(goal)) is not goal:
        return sorted(found, key=variables(written, goal).index)
    return found


def ask(base: Base, goal: Term, limit: Term | None = None, source: Source | None = None) -> Answers:
    if limit is not None and (type(limit) is not int or limit < 0):
        raise KBError("`limit:` takes a whole number, 0 or more", source)
    with base:
        check_asked(base, goal, source)
        base.check_names(goal, source)
        question = Question(goal, shown_variables(goal))
        names = [variable.name for variable in question.outputs]
        query, key = base.prepare(goal, question.outputs)
        with located(source):
            JoinCheck(query).run(base.store, base.revisions)
        if limit is None:
            return Answers(names, list(query.rows(key)), True, question)
        rows, complete = query.some(key, limit)
        return Answers(names, in_order(rows)[:limit], complete and len(rows) <= limit, question)
