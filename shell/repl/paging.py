"""Long output, a screenful at a time."""

from collections.abc import Callable, Iterator
from itertools import islice

from ...engine.core.answers import Answers, shown_variables
from ...engine.core.snapshot import Snapshot
from ...engine.report.text import Layout
from ...kb.terms import Row, Term, subterms

FIRST_ANSWERS = 1_000  # a goal that could be endless, but has no more answers than this, is shown like any other
_GROWTH = 4  # of the limit each time that it is asked again, so that the repeated work stays a small share


class Pages:
    """What is left of a result's lines. `total` describes the whole, such as `1,204 answers`."""

    def __init__(self, lines: Iterator[str], total: str = "") -> None:
        self.total = total
        self._lines = lines
        self._ahead: list[str] = []

    def take(self, count: int) -> list[str]:
        """The next `count` lines, or one more where a last line would otherwise get a page to itself."""
        lines = self._ahead + list(islice(self._lines, count + 2 - len(self._ahead)))
        lines, self._ahead = (lines, []) if len(lines) <= count + 1 else (lines[:count], lines[count:])
        return lines

    @property
    def finished(self) -> bool:
        return not self._ahead


class EndlessPages:
    """The answers to a goal that may have no end of them. As they run out it is asked again, with a higher limit."""

    def __init__(self, first: Answers, ask: Callable[[int], Answers], layout: Layout) -> None:
        self._answers, self._ask, self._layout = first, ask, layout
        self._waiting = _simplest_first(first.rows)
        self._shown: set[Row] = set()

    def take(self, count: int) -> list[str]:
        if not self._waiting:
            self._answers = self._ask(_GROWTH * len(self._shown))
            self._waiting = _simplest_first([row for row in self._answers.rows if row not in self._shown])
        rows = self._waiting[: max(count - 2, 1)]  # each page is a table of its own, under two lines of header
        del self._waiting[: len(rows)]
        self._shown.update(rows)
        return list(self._layout.lines(Answers(self._answers.names, rows).report())) if rows else []

    @property
    def total(self) -> str:
        return f"{len(self._shown):,} answers{'' if self.finished else ' so far'}"

    @property
    def finished(self) -> bool:
        return self._answers.complete and not self._waiting


def _simplest_first(rows: list[Row]) -> list[Row]:
    """The rows by the size of their terms. In standard order, `[0, 0, 0, ...]` would come before `[1]`."""
    return sorted(rows, key=lambda row: sum(1 for _ in subterms(*row)))


def may_not_end(base: Snapshot, goal: Term) -> bool:
    """Whether finding every answer could take for ever, or as good as."""
    return base.prepare(goal, shown_variables(goal))[0].is_vast
