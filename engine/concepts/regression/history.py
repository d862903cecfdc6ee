"""The effects of a plan's steps so far, in terms of variables, indexed so that a condition meets only its own."""

from bisect import bisect_left
from collections.abc import Iterator
from heapq import merge
from typing import Literal, NamedTuple, TypeAlias

from ....kb.clauses import TRUE
from ....kb.terms import Struct, Term, Var, args_of, key_of, variables
from ....kb.unify import Bindings, resolve, substitute, unify

# An `absent` event changes nothing: it notes facts that a condition has ruled out, so that no search goes further back.
Kind: TypeAlias = Literal["absent", "del", "add"]


class Event(NamedTuple):
    time: int  # the number of steps before its own; its guard is about the state at that time
    kind: Kind
    atom: Term
    guard: Term = TRUE
    own: tuple[Var, ...] = ()  # it happens for all values of these that meet the guard


class History:
    """Events are recorded in order, a step's deletions before its additions."""

    def __init__(self, bindings: Bindings) -> None:
        self._bindings = bindings
        self._events: list[Event] = []
        self._places: dict[object, list[int]] = {}

    def record(self, event: Event) -> None:
        atom = resolve(event.atom, self._bindings)
        key = key_of(atom)
        for mark in [None, key, *[(key, i, _mark(arg)) for i, arg in enumerate(args_of(atom))]]:
            self._places.setdefault(mark, []).append(len(self._events))
        self._events.append(event)

    def between(self, atom: Term, start: int, end: int, latest_first: bool = False) -> Iterator[Event]:
        """The events from one time up to another whose atoms unify with this, each with variables of its own."""
        runs = []
        for places in self._candidates(atom):
            low, high = (bisect_left(places, time, key=lambda place: self._events[place].time) for time in (start, end))
            runs.append(map(places.__getitem__, range(high - 1, low - 1, -1) if latest_first else range(low, high)))
        for place in merge(*runs, reverse=latest_first):
            event = self._current(self._events[place])
            if unify(event.atom, atom) is not None:
                yield event

    def _candidates(self, atom: Term) -> list[list[int]]:
        key = key_of(atom)
        choices = [[self._places.get(None if type(atom) is Var else key, [])]]
        for i, arg in enumerate(args_of(atom)):
            if type(arg) is not Var:
                choices.append([self._places.get((key, i, mark), []) for mark in (_mark(arg), None)])
        return min(choices, key=lambda lists: sum(map(len, lists)))

    def _current(self, event: Event) -> Event:
        time, kind, atom, guard, own = event
        atom, guard = resolve(atom, self._bindings), resolve(guard, self._bindings)
        if not own:
            return Event(time, kind, atom, guard)
        fresh: Bindings = {variable: Var(variable.name) for variable in own}
        return Event(time, kind, substitute(atom, fresh), substitute(guard, fresh), tuple(variables(*fresh.values())))


def _mark(arg: Term) -> object:
    if type(arg) is Struct:
        return key_of(arg)
    return None if type(arg) is Var else arg
