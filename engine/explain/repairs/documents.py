"""Repairs to documents. For the search, `field` is a stored relation with a row for each path that the rules may read.

So a value in a document is replaced, added or removed like that of any fact. Each repair that is found is then made to
the documents themselves, and offered only if it works there.
"""

from collections import Counter
from collections.abc import Collection, Iterator
from itertools import islice
from typing import NamedTuple

from ....kb.change import Change
from ....kb.clauses import Statement
from ....kb.goals import Atom
from ....kb.stack import recursive
from ....kb.terms import NIL, Key, Row, Struct, Term, args_of, indicator, key_of, make_list, split_list, struct
from ....kb.unify import match
from ...core.snapshot import Snapshot
from ...rules import FIELD, fields, is_object, members
from ..abridging import is_document
from ..asking import some_rows
from .reach import Dependencies
from .tweaks import Repair, Tweak, Tweaks

_MAX_HOLDERS = 200  # facts of one relation whose documents are opened, besides those about the goal's subjects
_MAX_PARTS = 20_000  # of all those documents together; listing more would take seconds


class _Place(NamedTuple):
    """Where a part of a document is: in which fact, in which of its arguments, and by what path."""

    fact: Term
    position: int
    path: Row


class OpenedDocuments:
    def __init__(self, base: Snapshot, dependencies: Dependencies, subjects: Collection[Term]) -> None:
        self._base, self._places = base, dict[Term, list[_Place]]()
        facts = [fact for subject in subjects for fact in dependencies.facts_about(subject)]
        facts += [
            struct(key[0], *row) for key in sorted(dependencies.keys) for row in some_rows(base, key, _MAX_HOLDERS)
        ]
        for node, place in islice(_parts(dict.fromkeys(facts)), _MAX_PARTS):
            self._places.setdefault(node, []).append(place)
        self.holders: set[Key] = {key_of(place.fact) for places in self._places.values() for place in places}
        paths = {part.args[1] for part in dependencies.parts if isinstance(part, Atom) and part.key == FIELD}
        self._rows = [
            Struct(FIELD[0], (node, path, value))
            for node in self._places
            for path, value in fields(node)
            if any(match(each, path) is not None for each in paths)
        ]
        self._routes = Counter(place for row in self._rows for place in self._places_of(row))

    def as_facts(self) -> Snapshot:
        """The base, with `field` as a stored relation that has one value for each document and path."""
        change = Change.of(self._rows)
        change.declare.append(Statement("relation", indicator(FIELD), {"key": make_list([1, 2])}))
        return self._base.overlay(change)

    def made(self, tweaks: Tweaks, changeable: Collection[Key]) -> Tweaks | None:
        """A ground change, with the facts that hold documents in the place of `field`. None if it cannot be made."""
        edited: dict[Term, list[Term]] = {}
        for old, new in filter(_is_to_field, tweaks):
            if len(places := self._places_of(new or old or "")) != 1 or key_of(places[0].fact) not in changeable:
                return None
            fact, position, path = places[0]
            row = edited.setdefault(fact, list(args_of(fact)))
            if (document := _with(row[position], path, None if new is None else args_of(new)[2])) is None:
                return None
            row[position] = document
        others = [tweak for tweak in tweaks if not _is_to_field(tweak)]
        return (*others, *(Tweak(fact, struct(key_of(fact)[0], *row)) for fact, row in edited.items()))

    def in_whole_documents(self, repair: Repair) -> Repair | None:
        """The repair with each path starting from its whole document. None if its range may not be true of that."""
        places = {fact: self._places_of(fact)[0] for fact in repair.add + repair.remove if key_of(fact) == FIELD}
        if repair.where and any(self._routes[place] > 1 for place in places.values()):
            return None  # the rules also read that value by a path whose row stayed as it was
        whole = {
            fact: Struct(FIELD[0], (args_of(holder)[position], make_list(path), args_of(fact)[2]))
            for fact, (holder, position, path) in places.items()
        }
        add, remove = (tuple([whole.get(fact, fact) for fact in facts]) for facts in (repair.add, repair.remove))
        return Repair(add, remove, repair.where)

    def _places_of(self, row: Term) -> list[_Place]:
        node, path, _ = args_of(row)
        return [place._replace(path=(*place.path, *split_list(path)[0])) for place in self._places.get(node, ())]


def _is_to_field(tweak: Tweak) -> bool:
    return key_of(tweak.new or tweak.old or "") == FIELD


def _parts(facts: Collection[Term]) -> Iterator[tuple[Term, _Place]]:
    """Each object and array in the documents of some facts, with its place."""
    for fact in facts:
        for position, document in enumerate(args_of(fact)):
            for path, node in fields(document) if is_document(document) else ():
                if type(node) is Struct:
                    yield node, _Place(fact, position, tuple(split_list(path)[0]))


@recursive
def _with(node: Term, path: Row, value: Term | None) -> Term | None:
    """A document with a value at a path, or with nothing there. None if the path goes through what has no such part."""
    if not path:
        return value
    key, children = path[0], members(node)
    by_key = is_object(node) or (node is NIL and isinstance(key, str))
    if type(node) is not Struct or (not by_key and key not in children):
        return None
    if value is None and len(path) == 1:
        children.pop(key, None)
    elif (child := _with(children.get(key, NIL), path[1:], value)) is None:
        return None
    else:
        children[key] = child
    return make_list([Struct("=", pair) if by_key else pair[1] for pair in children.items()])
