"""The grounds of a goal, found by trying the conditions of its rules in turn."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from ....kb.clauses import Clause
from ....kb.goals import TRUE, Aggregate, Atom, Forall, Goal, Not, all_of, goal_of
from ....kb.stack import recursive
from ....kb.terms import Key, Term, Var, args_of, is_ground, is_internal, key_of, struct
from ....kb.unify import Bindings, match, substitute
from ...core.computed import provider_of
from ...core.snapshot import Snapshot
from ...core.sorting import in_order
from ..asking import per_program
from ..failures.diagnosis import Diagnoser
from ..goals import called, negated
from ..prover import Prover
from ..rulebook import Rulebook
from .grounds import Converter, Ground, Kind, Part
from .probes import Probe, bound_queries, probes_of

_MAX_KEPT = 10_000  # bodies whose probes are kept; the goals that users ask would otherwise pile up
_MAX_DEAD_ENDS = 1_000  # paths through one body; past that, a join is better left to the planner


class _Attempt(NamedTuple):
    """One path through a body: the values found on it, and whether each probe that could be tried held."""

    rule: Clause | None
    values: Bindings
    outcomes: dict[Probe, bool]


class _Way(NamedTuple):
    """A rule or a branch, with the values that the goal gives to its variables."""

    rule: Clause | None
    probes: Sequence[Probe]
    values: Bindings


class _TooManyPaths(Exception):
    """A body has more failing paths than are worth trying one at a time."""


class _Known:
    """What depends on the rules alone, and so serves every case."""

    def __init__(self, _: Snapshot) -> None:
        self.probes: dict[tuple[object, ...], list[Probe] | None] = {}
        self.kinds: dict[Key, Kind | None] = {}


class Walk:
    """Finds grounds in one state of a base. It leaves recursion to the prover and the diagnoser."""

    def __init__(self, base: Snapshot) -> None:
        self._base, self._known, self._rulebook = base, per_program(base, _Known), base.theory.state(Rulebook)
        self._queries = base.state(bound_queries)
        self._done: dict[tuple[Term, bool], Ground] = {}

    def ground(self, goal: Term, holds: bool) -> Ground:
        """The ground of a goal that is known to be true, or known to be false."""
        return self._condition(goal_of(goal), {}, holds)

    # One goal

    def _condition(self, form: Goal, values: Bindings, holds: bool, every: bool = False) -> Ground:
        """The ground of a condition that is known to hold, or to fail, with these values for its variables.

        With `every`, a true one gives all the ways in which it holds, and not only the first.
        """
        while isinstance(form, Not) or (isinstance(form, Forall) and not holds):
            form, holds, every = negated(form), not holds, True  # each exception, or case that breaks it, is a reason
        goal = substitute(form.term, values)
        if isinstance(form, Atom):
            if form.is_primitive:
                return Ground(goal, holds, "test")
            if not holds or is_ground(goal):
                return self._call(goal, holds, every)
        if isinstance(form, Aggregate):
            inputs = {variable: values[variable] for variable in form.grouping if variable in values}
            return self._by_rows(Ground(goal, holds, "test"), self._way(None, form.goal, inputs))
        if isinstance(form, Forall):
            return self._by_rows(Ground(goal, holds, "rule"), self._way(None, all_of(form.parts), values))
        return self._by_ways(goal, holds, [self._way(None, branch, values) for branch in form.branches], every)

    def _call(self, goal: Term, holds: bool, every: bool) -> Ground:
        """The ground of a call to a predicate. `holds` and `every` are as for `_condition`."""
        kind = self._kind(key_of(goal))
        if kind == "rule" and holds and self._base.store.has_fact(goal):
            return Ground(goal, True, "record")
        if kind == "test" and (inner := called(self._base, goal)) is not goal:
            return self.ground(inner, holds)
        if kind in ("record", "test"):
            return Ground(goal, holds, kind)
        if (goal, every) not in self._done:
            ways = self._rules(goal) if kind else [None]
            self._done[goal, every] = self._by_ways(goal, holds, ways, every)
        return self._done[goal, every]

    def _kind(self, key: Key) -> Kind | None:
        """How a predicate is explained, or None if only the full explanations can do it."""
        if key not in self._known.kinds:
            base, kind = self._base, self._base.kind_of(key)
            if self._rulebook.rules(key):
                is_plain = not base.program.predicate(key).cyclic and not is_internal(key)
                self._known.kinds[key] = "rule" if is_plain and not base.store.kept_extreme(key) else None
            elif provider_of(base, key):
                self._known.kinds[key] = None
            else:
                self._known.kinds[key] = "test" if kind == "builtin" else "record"
        return self._known.kinds[key]

    def _rules(self, goal: Term) -> list[_Way | None]:
        """A way for each rule whose head fits a call.

        It is `[None]` if the call repeats a variable or has one inside a compound, since probes take only whole values.
        """
        rules, args = self._rulebook.fitting(goal), args_of(goal)
        if is_ground(goal):
            fits = [match(rule.head, goal) for rule in rules]
        else:
            given = [i for i, arg in enumerate(args) if is_ground(arg)]
            if len(given) + len({arg for arg in args if type(arg) is Var}) < len(args):
                return [None]
            fits = [match(_projected(rule.head, given), _projected(goal, given)) for rule in rules]
        return [self._way(rule, rule.goal, values) for rule, values in zip(rules, fits) if values is not None]

    def _way(self, rule: Clause | None, body: Goal, values: Bindings) -> _Way | None:
        """A body as probes, given the values of some of its variables, or None if it cannot be walked."""
        inputs, kept = [variable for variable in body.variables if variable in values], self._known.probes
        if (identity := (body.term, *inputs)) not in kept:
            if len(kept) >= _MAX_KEPT:
                kept.clear()
            kept[identity] = probes_of(self._base, body, inputs)
        probes = kept[identity]
        return None if probes is None else _Way(rule, probes, {variable: values[variable] for variable in inputs})

    def _by_ways(self, goal: Term, holds: bool, ways: Sequence[_Way | None], every: bool = False) -> Ground:
        """The ground of a goal from its rules or branches, or from the full explanations if one cannot be walked."""
        attempts = self._first_attempts(ways, holds, 1 if holds and not every else None)
        if attempts is None or (holds and not attempts):
            return self._in_full(goal, holds)
        rules = list({attempt.rule: None for attempt in attempts if attempt.rule})
        is_record = not attempts or (holds and bool(rules) and rules[0].body == TRUE)
        return Ground(goal, holds, "record" if is_record else "rule", self._parts(attempts), rules)

    def _by_rows(self, ground: Ground, way: _Way | None) -> Ground:
        """The ground of an aggregate, or of a `forall` that holds, with every solution of its goal."""
        if (rows := self._first_attempts([way], True, None)) is None:
            return self._in_full(ground.goal, ground.holds)
        ground.parts = self._parts(rows, every=True)
        return ground

    # One body

    def _first_attempts(self, ways: Sequence[_Way | None], holds: bool, most: int | None) -> list[_Attempt] | None:
        """Up to `most` paths through some ways that hold, or that fail. None if one of the ways cannot be walked."""
        try:
            found = (attempt for way in ways if way for attempt in self._attempts(way, holds))
            return None if None in ways else list(islice(found, most))
        except _TooManyPaths:
            return None

    def _attempts(self, way: _Way, holds: bool) -> Iterator[_Attempt]:
        """The paths through a body that hold, or those that fail, in standard order.

        A path goes on past a failure, to find all that is wrong with it, but from there on it does not fork.
        """
        pending: list[tuple[int, Bindings, dict[Probe, bool]]] = [(0, way.values, {})]
        dead_ends = 0
        while pending:
            if (dead_ends := dead_ends + 1) > _MAX_DEAD_ENDS:
                raise _TooManyPaths
            start, values, outcomes = pending.pop()
            has_failed = False
            for place, probe in enumerate(way.probes[start:], start + 1):
                rows = probe.rows(self._base, self._queries, values)
                if holds and not rows:
                    break
                if rows is None or (has_failed and len(rows) > 1):
                    continue
                outcomes[probe], has_failed = bool(rows), has_failed or not rows
                if rows and probe.gives:
                    first, *others = in_order(rows)
                    pending += [(place, values | dict(zip(probe.gives, row)), dict(outcomes)) for row in others[::-1]]
                    values = values | dict(zip(probe.gives, first))
            else:
                if holds:
                    dead_ends -= 1  # this path was counted as one, and has turned out to be a solution
                if holds or has_failed:
                    yield _Attempt(way.rule, values, outcomes)

    @recursive
    def _parts(self, attempts: list[_Attempt], every: bool = False) -> list[Part]:
        """The conditions on some paths, as the parts of a ground.

        All the failures on the path that got furthest decide the goal, but only the first failure on each other path.
        """
        parts: list[Part] = []
        furthest = attempts[0] if len(attempts) == 1 else max(attempts, key=_progress, default=None)
        for attempt in attempts:
            failed = [probe for probe, held in attempt.outcomes.items() if not held]
            deciding = (failed if attempt is furthest else failed[:1]) or attempt.outcomes
            own: dict[Probe, Part] = {}
            for probe, held in attempt.outcomes.items():
                ground = self._condition(probe.form, attempt.values, held, every and not isinstance(probe.form, Atom))
                own[probe] = Part(ground, probe in deciding, [own[each] for each in probe.suppliers])
            parts += own.values()
        return parts

    # What cannot be walked

    def _in_full(self, goal: Term, holds: bool) -> Ground:
        """The ground of a goal as the prover or the diagnoser explains it."""
        if holds and (proof := self._prover.proof(goal)):
            return self.converter.of_proof(proof)
        return replace(self.converter.of_failure(self._diagnoser.diagnose(goal)), is_partial=True)

    @cached_property
    def converter(self) -> Converter:
        return Converter(self._absence)

    def _absence(self, goal: Term) -> Ground:
        """The ground of a negated goal in a proof. Where it leads back to that proof, it stands for itself."""
        if (goal, True) not in self._done:
            self._done[goal, True] = Ground(goal, False, "rule")
            self._done[goal, True] = self.ground(goal, False)
        return self._done[goal, True]

    @cached_property
    def _prover(self) -> Prover:
        return Prover(self._base)

    @cached_property
    def _diagnoser(self) -> Diagnoser:
        return Diagnoser(self._base, self._prover)


def _progress(attempt: _Attempt) -> tuple[int, int]:
    """How far a path got: the number of its conditions that held, and then the number that were tried."""
    return sum(attempt.outcomes.values()), len(attempt.outcomes)


def _projected(atom: Term, positions: list[int]) -> Term:
    return struct("", *[args_of(atom)[i] for i in positions])
