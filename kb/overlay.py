"""A relation that differs from another by a few rows, and reads the rest from it without copying them."""

from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, Any

from .relation import Contents, Relation, ValueKind
from .terms import Row, Term

if TYPE_CHECKING:
    from .columns.block import Block

_MAX_COPIED = 64  # a relation this small is copied, which is as cheap, and quicker to read


def overlay_of(relation: Relation) -> Relation:
    """A relation with the same rows, which can be changed without changing `relation`."""
    if isinstance(relation, OverlayRelation) and relation.under is not None:
        return OverlayRelation(relation.under, dict(relation.rows), set(relation.hidden))
    return relation.copy() if len(relation) <= _MAX_COPIED else OverlayRelation(relation, {}, set())


class OverlayRelation(Relation):
    """Its own `rows`, and those of the relation `under` it that are not `hidden`. That relation must not change.

    Once its contents are replaced, nothing is under it and it is an ordinary relation.
    """

    def __init__(self, under: Relation, rows: dict[Row, int], hidden: set[Row]) -> None:
        super().__init__(under.arity, under.codes)
        self.under: Relation | None = under
        self.rows, self.hidden, self.is_split = rows, hidden, True

    def __len__(self) -> int:
        return super().__len__() + (0 if self.under is None else len(self.under) - len(self.hidden))

    def scan(self) -> Collection[Row]:
        if self.under is None:
            return super().scan()
        return [*self._visible(self.under.scan()), *self.rows]

    def first_rows(self, count: int) -> list[Row]:
        below = [] if self.under is None else self._visible(self.under.first_rows(count + len(self.hidden)))
        return [*below, *super().first_rows(count)][:count]

    def stamped(self) -> dict[Row, int]:
        return super().stamped() if self.under is None else self.copy().stamped()

    def stamp(self, row: Row) -> int | None:
        if self.under is None or row in self.rows or row in self.hidden:
            return super().stamp(row)
        return self.under.stamp(row)

    def search(self, positions: tuple[int, ...], key: Sequence[Term]) -> list[Row]:
        if self.under is None:
            return super().search(positions, key)
        found = self._visible(self.under.index(positions)[tuple(key) if len(key) > 1 else key[0]])
        self._count_search()
        return found

    def _visible(self, rows: Collection[Row]) -> list[Row]:
        hidden = self.hidden
        return [row for row in rows if row not in hidden] if hidden else list(rows)

    def remove(self, row: Row) -> None:
        if self.under is None or row in self.rows:
            super().remove(row)
        else:
            self.hidden.add(row)
            self._columns = None

    def contents(self) -> Contents:
        if self.under is not None:
            self.set_contents(self.copy().contents())
        return super().contents()

    def set_contents(self, contents: Contents) -> None:
        self.under, self.hidden = None, set()
        super().set_contents(contents)

    def copy(self) -> Relation:
        if self.under is None:
            return super().copy()
        twin = self.under.copy()
        twin.update(self.rows, self.hidden)
        return twin

    def columns(self) -> "list[Block]":
        if self.under is not None and self._columns is None:
            blocks = [*map(self._without_hidden, self.under.columns()), *super().columns()]
            self._columns = [block for block in blocks if block.size]
        return super().columns()

    def _without_hidden(self, block: "Block") -> "Block":
        keys: list[list[Any]] = [list(map(self.symbols.find, row)) for row in self.hidden]
        numbers = {number for key in keys for number in block.numbers(self._all, key)}
        return block.without(numbers) if numbers else block

    def may_hold(self, kind: ValueKind, position: int) -> bool:
        return super().may_hold(kind, position) or (self.under is not None and self.under.may_hold(kind, position))

    def fanout(self, positions: tuple[int, ...]) -> float:
        if self.under is None or not positions or len(self.rows) > len(self.under):
            return super().fanout(positions)
        return self.under.fanout(positions)

    def crowding(self, positions: tuple[int, ...]) -> float:
        return super().crowding(positions) if self.under is None else self.under.crowding(positions)


class LastingOverlay(OverlayRelation):
    """An overlay that stays one however often it is searched, so that its differences can be replaced at any time."""

    def _count_search(self) -> None:
        pass
