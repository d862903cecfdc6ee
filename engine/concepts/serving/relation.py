"""`serves(Concept, X)`: a plan exists from the present state in which X plays the concept's part."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import cast

from ....kb.errors import EvaluationError, KBError, did_you_mean
from ....kb.goals import TRUE
from ....kb.syntax.writer import write
from ....kb.terms import Key, Row, Term, args_of, in_standard_order, is_ground, key_of
from ....kb.unify import substitute
from ...core.base import Base
from ...core.computed import PROVIDERS, Provider, Reasons
from ...core.snapshot import Snapshot
from ...planning.domain import operators
from ...planning.effort import GaveUp
from ...planning.plans import find_plan
from ...report.model import counted
from ...rules import Builtin, Mode
from ..formulation.definition import ConceptDefinition, Purpose, define_objects, definitions_of
from ..formulation.objects import mentions
from ..formulation.stages import regressed
from .analogy import meeting
from .places import entrances, fillers, with_places
from .search import Server, search_for

SERVES = ("serves", 2)

# The reason that an object does not serve has one line.
_MAX_WAYS = 3
_MAX_BLOCKERS = 6  # enough for a comparison and the facts that give it its numbers
_FEW = 3  # objects that are asked about one at a time, before it pays to find all that serve
_MANY = 1_000  # the rows that a join should expect from listing them, so that it prefers to test


class Servers:
    """What serves one purpose in one state, found as far as it is asked for."""

    def __init__(self, base: Base, purpose: Purpose, effort: float = 1) -> None:
        self._base, self._purpose, self._search = base, purpose, search_for(base, purpose, effort)
        self.found: dict[Term, Server] = {}  # each with a plan that works for it, if its objects are changed to suit
        self._failed: set[Term] = set()
        self._asked, self.is_whole = 0, False

    def all(self) -> dict[Term, Server]:
        """Everything that serves. Each plan that is found is tried on the other objects, less often if that is vain."""
        if not self.is_whole:
            self.found |= {thing: Server(thing, []) for thing in self._search.settled()}
            wait = pause = 0
            while server := self._search.another(self.found):
                self.found[server.thing], wait = server, wait - 1
                if wait < 0:
                    others = self._alike(server) - self.found.keys()
                    self.found |= dict.fromkeys(others, server)
                    wait = pause = 0 if others else 2 * pause + 1
            self.is_whole = True
        return self.found

    def one(self, thing: Term) -> Server | None:
        """The plan by which one object serves, or None if it cannot."""
        if thing not in self.found and thing not in self._failed and not self.is_whole:
            self._asked += 1
            if self._asked == _FEW + 1:
                with suppress(GaveUp):
                    return self.all().get(thing)
            if (steps := self._search.plan_for(thing)) is None:
                self._failed.add(thing)
            else:
                self.found[thing] = Server(thing, steps)
        return self.found.get(thing)

    def _alike(self, server: Server) -> set[Term]:
        with suppress(KBError):  # a plan that cannot be regressed speaks for its own object alone
            return meeting(self._base, *regressed(self._base, self._purpose, *server))
        return set()


def obstacle(base: Base, purpose: Purpose, thing: Term, effort: float = 1) -> str:
    """In a few words, why an object that does not serve does not."""
    if purpose.kind != TRUE and not base.holds(kind := substitute(purpose.kind, {purpose.target: thing})):
        return f"{write(kind)} does not hold"
    values = {purpose.target: thing}
    if purpose.is_in_goal:
        blockers = _in_the_way(base, substitute(purpose.goal, values), "blockers", effort)
        return f"it needs {blockers}" if blockers else "no plan exists"
    if base.holds(purpose.goal):
        return "the goal holds already"
    purpose = replace(
        purpose, places=[place for each in definitions_of(base, purpose.name) for place in _last_places(purpose, each)]
    )
    ways = [
        (operator.key[0], _in_the_way(base, substitute(needs, values), "unreachable", effort))
        for operator, needs in entrances(base, purpose)
    ]
    blocked = [f"{name} needs {blockers}" for name, blockers in ways if blockers]
    return "; ".join(blocked[:_MAX_WAYS]) or "no plan that needs it reaches the goal"


def _last_places(purpose: Purpose, definition: ConceptDefinition) -> list[Term]:
    """The places that a definition's example has in the last step that it takes part in."""
    last = [step for step in definition.plan if mentions([step], definition.example)][-1:]
    return [place for place in purpose.places if definition.example in fillers([place], purpose.target, last)]


def _in_the_way(base: Base, goal: Term, which: str, effort: float) -> str:
    """A goal's `unreachable` parts, or the `blockers` at their root. Empty if it has a plan, or the search gives up."""
    with suppress(GaveUp):
        blockers = find_plan(base, goal, effort=effort).to_json().get(which, [])
        return ", ".join(blockers[:_MAX_BLOCKERS]) + ", ..." * (len(blockers) > _MAX_BLOCKERS)
    return ""


def in_steps(steps: list[Term]) -> str:
    return f"after {counted(len(steps), 'step')}" if steps else "now"


class _Known:
    """The searches of one snapshot, by concept. They are cleared when it changes."""

    def __init__(self, base: Snapshot) -> None:
        self.searches: dict[Term, Servers] = {}
        self.version = base.version
        self.under_way: set[Term] = set()  # kept on the root


@contextmanager
def _servers(snapshot: Snapshot, name: Term) -> Iterator[Servers]:
    base, known, under_way = cast(Base, snapshot), snapshot.state(_Known), snapshot.root.state(_Known).under_way
    if name in under_way:
        problem = f"a plan for `{write(name)}` would rest on `serves({write(name)}, _)` itself"
        raise EvaluationError(f"{problem}; let the operators and the goal ask for `{write(name)}(_)`")
    if known.version != base.version:
        known.searches, known.version = {}, base.version
    if name not in known.searches:
        known.searches[name] = Servers(base, purpose_of(base, name))
    under_way.add(name)
    try:
        yield known.searches[name]
    except BaseException:
        known.searches.pop(name, None)  # it may have been cut short anywhere
        raise
    finally:
        under_way.remove(name)


def _names(base: Snapshot) -> list[Term]:
    return list(dict.fromkeys(each.subject or "" for each in base.store.statements("concept")))


def purpose_of(base: Base, name: Term) -> Purpose:
    """What the concept with this name is for. It is an error if there is none."""
    if not (definitions := definitions_of(base, name)):
        advice = did_you_mean(write(name), map(write, _names(base))) or "; `show concepts` lists them"
        raise EvaluationError(f"there is no concept `{write(name)}`{advice}")
    return with_places(base, definitions[0].purpose, definitions[0].example, definitions[0].plan)


def _test(base: Snapshot, name: Term, thing: Term) -> list[Row]:
    with _servers(base, name) as servers:
        return [()] if servers.one(thing) else []


def _of_concept(base: Snapshot, name: Term) -> list[Row]:
    with _servers(base, name) as servers:
        return [(thing,) for thing in in_standard_order(servers.all())]


def _of_thing(base: Snapshot, thing: Term) -> list[Row]:
    return [(name,) for name in _names(base) if _test(base, name, thing)]


def _all(base: Snapshot) -> list[Row]:
    return [(name, thing) for name in _names(base) for (thing,) in _of_concept(base, name)]


def define_relations(base: Base) -> None:
    """Give a base the computed relations that concepts need. A `serves/2` of the user's own stays theirs."""
    define_objects(base)
    changed = {key_of(effect.atom) for operator in operators(base) for effect in operator.effects}
    if base.kind_of(SERVES) == "undefined" and SERVES not in changed:
        modes = (
            Mode((0, 1), _test),
            Mode((0,), _of_concept, _MANY),
            Mode((1,), _of_thing, _FEW),
            Mode((), _all, _MANY**2),
        )
        base.define(SERVES, Builtin(modes, "computed"))


def _why(snapshot: Snapshot, goal: Term) -> Reasons:
    base, (name, thing) = cast(Base, snapshot), args_of(goal)
    steps = search_for(base, purpose_of(base, name)).plan_for(thing) or []
    return Reasons([], f"{in_steps(steps)}: {', '.join(map(write, steps)) or 'the goal holds'}")


def _whynot(snapshot: Snapshot, goal: Term) -> Reasons:
    base, (name, thing) = cast(Base, snapshot), args_of(goal)
    return Reasons([], obstacle(base, purpose_of(base, name), thing) if is_ground(goal) else "no plan exists")


def _check_name(base: Snapshot, key: Key, name: str) -> None:
    purpose_of(cast(Base, base), name)


PROVIDERS.append(Provider([SERVES], (), _why, _whynot, _check_name, lambda base: ()))
