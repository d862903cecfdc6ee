"""Regressing what must not hold. Every way in which it could come to hold is found, and ruled out."""

from collections.abc import Callable, Collection, Iterator, Sequence
from typing import NamedTuple

from ....kb.budget import Budget
from ....kb.errors import KBError, LimitError
from ....kb.goals import RESERVED, Aggregate, And, Forall, If, Not, Or, conjuncts, goal_of, outer_variables
from ....kb.stack import recursive
from ....kb.syntax.writer import write
from ....kb.terms import Key, Row, Struct, Term, Var, args_of, key_of, variables
from ....kb.unify import Bindings, apart, resolve, substitute, unify, unify_rows
from ...core.base import Base
from ...explain.goals import called, is_recursive, written_rules
from ..conditions.standardizing import denied_by, library_unfolding, renamed_rule
from ..conditions.tidying import denial, truth_of
from .history import History, Kind
from .read_sets import ReadSets
from .recursion import Recursions, among

MAX_WAYS = 100_000  # that one negated condition is followed along; this many take some seconds


class Unregressable(KBError):
    def __init__(self, goal: Term) -> None:
        what = "an aggregate" if isinstance(goal_of(goal), Aggregate) else "recursive or computed"
        super().__init__(
            f"`{write(goal)}` cannot be regressed: it is {what}, and the plan changes what it rests on; "
            "keep its value in a fact that the operators update"
        )


class Timed(NamedTuple):
    """A goal about the state after so many steps. With `since`, it says that no step from then on deletes the fact."""

    goal: Term
    time: int
    since: int | None = None


class _Way(NamedTuple):
    """One way in which some goals could hold, as far as it has been traced back."""

    pending: list[Timed]
    found: list[Term]  # conditions on the first state
    local: frozenset[Var]


class Refuter:
    """Finds the conditions on the first state under which goals have no solution after some steps.

    `outer` holds the variables that stand for one thing throughout. Any other is local to its negation. `revalued` has
    the relations in which the steps only replace values, so that the same things have one in every state.
    """

    def __init__(
        self,
        base: Base,
        history: History,
        read_sets: ReadSets,
        outer: Collection[Var],
        recursions: Recursions | None = None,
        revalued: Collection[Key] = (),
    ) -> None:
        self._base, self._history, self._read_sets, self._outer = base, history, read_sets, outer
        self._revalued = revalued
        self._aside: list[Term] = []  # conditions that keep the effects away from goals that cannot be traced
        self._budget, self._recursions = Budget(), recursions
        self.presumed: list[
            Timed
        ] = []  # recursive facts that the conditions so far take to be true, yet to be regressed
        self.approximated: Term | None = None  # a goal whose conditions may be stronger than they need be

    def refute(self, goals: Sequence[Timed]) -> list[Term] | None:
        """Conditions on the first state under which the goals have no solution; None if they are sure to have one."""
        return self._whole(goals[-1].goal, lambda: self._refute(goals, frozenset(), wanted=False))

    def stays_false(self, goal: Term, since: int, time: int) -> list[Term] | None:
        """Conditions under which a goal with no solution at the time `since` gains none by an effect; or None."""
        conditions = []
        for threat in self.threats(goal, time, True, since, tuple(outer_variables(goal))):
            if (needed := self.refute([*threat, Timed(goal, time)])) is None:
                return None
            conditions += needed
        return conditions

    def survival(self, atom: Term, since: int, time: int) -> list[Term] | None:
        """Conditions under which no step in that span deletes a fact."""
        return self._whole(atom, lambda: self._survival(atom, since, time, frozenset(), wanted=True))

    def sameness(self, goal: Term, time: int) -> list[Term]:
        """Conditions under which the steps so far leave alone all that a true goal rests on."""
        self._whole(goal, lambda: self._keep_apart(goal, time, wanted=True))
        return self._aside

    def threats(self, goal: Term, time: int, makes: bool, since: int = 0, asked: Row = ()) -> Iterator[list[Timed]]:
        """For each effect that could make a goal true, or false, the goals under which it does bear on it."""
        for reading in self._read_sets.readings(goal, asked):
            atom, *row = apart((reading.atom, *reading.row))
            if (unifier := unify_rows(tuple(row), asked)) is not None:
                kind: Kind = "add" if makes == reading.helps else "del"
                for event in self._history.between(resolve(atom, unifier), since, time, kind):
                    same = Struct("=", (Struct("", (atom, *row)), Struct("", (event.atom, *asked))))
                    yield [Timed(same, event.time), Timed(event.guard, event.time)]

    def touches(self, goal: Term, time: int) -> bool:
        return any(any(self.threats(goal, time, makes)) for makes in (True, False))

    def _whole(self, goal: Term, work: Callable[[], list[Term] | None]) -> list[Term] | None:
        """The conditions that some work on a goal gives, with those that it sets aside, within `MAX_WAYS`."""
        self._aside = []
        with Budget(MAX_WAYS).until_spent() as self._budget:
            conditions = work()
            return None if conditions is None else self._aside + conditions
        raise LimitError(f"the plan bears on `{write(goal)}` in more than {MAX_WAYS:,} ways")

    @recursive
    def _refute(self, goals: Sequence[Timed], scope: frozenset[Var], wanted: bool) -> list[Term] | None:
        """Conditions under which the goals have no solution, for given values of the variables in `scope`.

        `wanted` says whether the goals, under however many negations, count for the plan or against it.
        """
        fresh = self._new_locals([each.goal for each in goals], scope)
        pending = [Timed(part, time) for goal, time, _ in goals for part in conjuncts(substitute(goal, fresh))]
        local = _bound_by(pending).intersection(fresh.values())
        ways, conditions = [_Way(pending, [], local)], []
        while ways:
            self._budget.spend(1)
            way = ways.pop()
            if way.pending:
                ways += reversed(list(self._advance(way, scope, wanted)))
                continue
            truths = {condition: truth_of(self._base, condition) for condition in way.found}
            if False not in truths.values():
                if all(truths.values()):
                    return None
                denied = denial([each for each, truth in truths.items() if not truth], way.local)
                conditions += conjuncts(substitute(denied, self._new_locals([denied], scope)))
        return conditions

    def _new_locals(self, goals: list[Term], scope: frozenset[Var]) -> Bindings:
        return {v: Var(v.name) for v in variables(*goals) if v not in self._outer and v not in scope}

    def _advance(self, way: _Way, scope: frozenset[Var], wanted: bool) -> Iterator[_Way]:
        """The ways that one more goal leads to. Tests wait until the others have given what values they can."""
        place = min(range(len(way.pending)), key=lambda i: _urgency(way.pending[i]))
        goal, time, since = way.pending[place]
        way = way._replace(pending=way.pending[:place] + way.pending[place + 1 :])
        goal, inner = called(self._base, goal), scope | way.local
        if since is not None:
            yield from _with(way, self._survival(goal, since, time, inner, wanted))
        elif key_of(goal) == ("=", 2):
            yield from _equated(way, *args_of(goal))
        elif (denied := denied_by(form := goal_of(goal))) is not None:
            yield from _with(way, self._refute([Timed(denied, time)], inner, not wanted))
        elif not self.touches(goal, time) or (key_of(goal) in self._revalued and _takes_any_value(goal, way)):
            yield from _with(way, [goal])
        elif isinstance(form, And | Or | If):
            yield from [self._then(way, scope, [Timed(branch.term, time)]) for branch in form.branches]
        elif (unfolding := library_unfolding(self._base, goal)) is not None:
            yield self._then(way, scope, [Timed(unfolding, time)])
        elif self._is_traceable(goal):
            yield from self._atom(way, scope, goal, time)
        elif (facts := self._stand_in(goal, time, wanted)) is not None:
            yield self._then(way, scope, [Timed(among(goal, facts), time)])
        else:
            self._keep_apart(goal, time, wanted)
            yield from _with(way, [goal])

    def _is_traceable(self, goal: Term) -> bool:
        """Whether its facts and rules can be gone through one by one."""
        key = key_of(goal)
        if self._base.kind_of(key) != "user":
            return False
        rules = written_rules(self._base, key)
        if rules and self._read_sets.direct_cause(goal, True):
            return False
        return not rules or not is_recursive(self._base, goal)

    def _atom(self, way: _Way, scope: frozenset[Var], atom: Term, time: int) -> Iterator[_Way]:
        """A way through each of the atom's rules and facts; or through each addition of it, and the first state."""
        if rules := written_rules(self._base, key_of(atom)):
            for rule in rules:
                head, body = renamed_rule(rule)
                yield self._then(way, scope, [Timed(Struct("=", (head, atom)), time), Timed(body, time)])
            for fact in self._base.store.facts(atom):
                yield self._then(way, scope, [Timed(Struct("=", (atom, fact)), time), Timed(atom, time, 0)])
            return
        for event in self._history.between(atom, 0, time, "absent", "del", "add", latest_first=True):
            if event.kind == "add":
                goals = [Timed(Struct("=", (atom, event.atom)), time), Timed(event.guard, event.time)]
                yield self._then(way, scope, [*goals, Timed(atom, time, event.time + 1)])
            if event.covers(atom):
                return
        yield _Way([*way.pending, Timed(atom, time, 0)], [*way.found, atom], way.local)

    def _then(self, way: _Way, scope: frozenset[Var], goals: list[Timed]) -> _Way:
        """The way with more goals to trace, whose new variables are local to it."""
        parts = [Timed(part, time, since) for goal, time, since in goals for part in conjuncts(goal)]
        new = [variable for variable in _bound_by(parts) if variable not in self._outer]
        return _Way(parts + way.pending, way.found, way.local | (frozenset(new) - scope))

    def _survival(self, atom: Term, since: int, time: int, scope: frozenset[Var], wanted: bool) -> list[Term] | None:
        conditions = []
        for event in self._history.between(atom, since, time, "del"):
            goals = [Timed(Struct("=", (atom, event.atom)), event.time), Timed(event.guard, event.time)]
            if (needed := self._refute(goals, scope, not wanted)) is None:
                return None
            conditions += needed
        return conditions

    def _stand_in(self, goal: Term, time: int, wanted: bool) -> list[Term] | None:
        """The facts that can take a recursive goal's place. None if there are none, or the goal can stay as it is."""
        recursions = self._recursions
        if not recursions or (recursions.is_unchanged(goal, time) and not any(self.threats(goal, time, not wanted))):
            return None
        if (stand_in := recursions.stand_in(goal, time, wanted)) is None:
            return None
        self.approximated = goal
        self.presumed += [Timed(fact, time) for fact in stand_in.must_hold]
        for escape in stand_in.must_fail:
            if (needed := self._refute([Timed(escape, time)], frozenset(), wanted=False)) is None:
                raise Unregressable(goal)
            self._aside += needed
        return stand_in.facts

    def _keep_apart(self, goal: Term, time: int, wanted: bool) -> None:
        """Set aside conditions under which no effect turns an untraceable goal against the plan, so it may stay."""
        self.approximated = goal if self.touches(goal, time) else self.approximated
        asked = tuple([variable for variable in variables(goal) if variable in self._outer])
        for threat in self.threats(goal, time, makes=not wanted, asked=asked):
            if (needed := self._refute(threat, frozenset(), wanted=False)) is None:
                raise Unregressable(goal)
            self._aside += needed


def _takes_any_value(atom: Term, way: _Way) -> bool:
    """Whether an atom's last argument is a local variable that nothing else in the way speaks of."""
    *thing, value = args_of(atom)
    return value in way.local and value not in variables(*thing, *way.found, *[each.goal for each in way.pending])


def _bound_by(goals: list[Timed]) -> frozenset[Var]:
    return frozenset([variable for each in goals for variable in outer_variables(each.goal)])


def _urgency(timed: Timed) -> int:
    """Equations go first; negations, aggregates and the survival of facts go last."""
    key = key_of(timed.goal)
    if key == ("=", 2):
        return 0
    is_test = key == ("\\=", 2) or (key in RESERVED and isinstance(goal_of(timed.goal), Not | Forall | Aggregate))
    return 2 if is_test or timed.since is not None else 1


def _with(way: _Way, conditions: list[Term] | None) -> Iterator[_Way]:
    """The way with further conditions, or no way if they are None."""
    if conditions is not None:
        yield way._replace(found=way.found + conditions)


def _equated(way: _Way, left: Term, right: Term) -> Iterator[_Way]:
    """The way after an equation: its local variables take values, and what it asks of others is a condition."""
    if (unifier := unify(left, right)) is not None:
        values, equations = oriented(unifier, lambda variable: variable not in way.local)
        pending = [Timed(substitute(goal, values), time, since) for goal, time, since in way.pending]
        yield _Way(pending, [substitute(each, values) for each in way.found] + equations, way.local)


def oriented(unifier: Bindings, stays: Callable[[Var], bool]) -> tuple[Bindings, list[Term]]:
    """A unifier as values for the variables that may be replaced, and equations on those that stay."""
    values = {variable: resolve(variable, unifier) for variable in unifier}
    turned: Bindings = {}
    for variable, value in values.items():
        if type(value) is Var and stays(variable) and not stays(value):
            turned.setdefault(value, variable)
    values = {variable: substitute(value, turned) for variable, value in values.items()} | turned
    equations: list[Term] = [Struct("=", (v, value)) for v, value in values.items() if stays(v) and value is not v]
    return {variable: value for variable, value in values.items() if not stays(variable)}, equations
