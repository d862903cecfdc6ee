"""The effects of a plan's steps so far, in terms of variables, indexed so that a condition meets only its own."""

from bisect import bisect_left
from collections.abc import Iterator
from heapq import merge
from typing import Literal, NamedTuple, TypeAlias

from ....kb.goals import TRUE
from ....kb.terms import Struct, Term, Var, args_of, key_of, variables
from ....kb.unify import Bindings, match, resolve, substitute, unify

# An `absent` event changes nothing: it notes facts that a condition has ruled out, so that no search goes further back.
Kind: TypeAlias = Literal["absent", "del", "add"]


class Event(NamedTuple):
    time: int  # the number of steps before its own; its guard is about the state at that time
    kind: Kind
    atom: Term
    guard: Term = TRUE
    own: tuple[Var, ...] = ()  # it happens for all values of these that meet the guard

    def covers(self, atom: Term) -> bool:
        """Whether it is sure to settle every instance of the atom."""
        fixed: Bindings = {variable: variable for variable in variables(self.atom) if variable not in self.own}
        return self.guard == TRUE and match(self.atom, atom, fixed) is not None


class History:
    """Events are recorded in order, a step's deletions before its additions."""

    def __init__(self, bindings: Bindings) -> None:
        self._bindings = bindings
        self._events: list[Event] = []
        self._places: dict[tuple[Kind, object], list[int]] = {}
        self._standing: dict[Term, list[int]] = {}  # the places of the events on each atom that nothing has overruled
        self._overruled: dict[int, int] = {}  # the time at which each of the others was

    def record(self, *events: Event) -> None:
        for place, event in enumerate(events, len(self._events)):
            atom = resolve(event.atom, self._bindings)
            key = key_of(atom)
            for mark in [None, key, *[(key, i, _mark(arg)) for i, arg in enumerate(args_of(atom))]]:
                self._places.setdefault((event.kind, mark), []).append(place)
            if event.kind != "absent" and event.guard == TRUE:
                self._overruled |= dict.fromkeys(self._standing.pop(atom, ()), event.time)
            self._standing.setdefault(atom, []).append(place)
        self._events += events

    def between(self, atom: Term, start: int, end: int, *kinds: Kind, latest_first: bool = False) -> Iterator[Event]:
        """The events from one time up to another whose atoms unify with this, each with variables of its own.

        One is left out if a later one in that span is sure to add or delete the very same atom.
        """
        runs = []
        for places in [places for kind in kinds for places in self._candidates(kind, atom) if places]:
            low, high = (bisect_left(places, time, key=lambda place: self._events[place].time) for time in (start, end))
            runs.append(map(places.__getitem__, range(high - 1, low - 1, -1) if latest_first else range(low, high)))
        for place in merge(*runs, reverse=latest_first):
            if self._overruled.get(place, end) >= end and unify((event := self._current(place)).atom, atom) is not None:
                yield event

    def _candidates(self, kind: Kind, atom: Term) -> list[list[int]]:
        """The places of the events that may unify with an atom, by whichever of its arguments leaves the fewest."""
        key = key_of(atom)
        choices: list[list[object]] = [[None if type(atom) is Var else key]]
        for i, arg in enumerate(args_of(atom)):
            if type(arg) is not Var:
                choices.append([(key, i, _mark(arg)), (key, i, None)])
        lists = [[self._places.get((kind, mark), []) for mark in marks] for marks in choices]
        return min(lists, key=lambda each: sum(map(len, each)))

    def _current(self, place: int) -> Event:
        time, kind, atom, guard, own = self._events[place]
        fresh = {variable: Var(variable.name) for variable in own}
        atom, guard = resolve(atom, self._bindings), resolve(guard, self._bindings)
        if own:
            atom, guard = substitute(atom, fresh), substitute(guard, fresh)
        return Event(time, kind, atom, guard, tuple(fresh.values()))


def _mark(arg: Term) -> object:
    """What an argument is indexed by: a constant, a compound's name and arity, or None for a variable."""
    if type(arg) is Struct:
        return key_of(arg)
    return None if type(arg) is Var else arg
