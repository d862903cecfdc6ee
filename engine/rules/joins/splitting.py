"""Splits the goals of a join in two sides, so that one can be solved once, put in order, and searched.

In `event(E, T), band(B, Low, High), T >= Low, T < High`, once `T` is bound, `band` is the inner side, and the two tests
are links. A disjunction has a split for each branch. The plan keeps its plain steps, for when a search is declined.
"""

from collections import Counter
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from itertools import combinations

from ....kb.clauses import Clause
from ....kb.graphs import reachable
from ....kb.terms import Row, Struct, Term, Var, has_compound, variables
from ....kb.unify import match
from ..analysis.existence import SAME, helper_for, is_fixed
from ..analysis.literals import Absent, Aggregation, Call, Compare, Evaluate, Literal, call_of
from ..analysis.procedures import Invocation, Scan, Step, Tier, counts_rows
from ..builtins import Mode
from .links import JoinLink, definition_of, links_of, measure_of

_OUTER_FANOUT = 2  # a goal with no more solutions than this is run for each row, before the search
_INNER_FANOUT = 16  # and one with no more than this may join the inner side
_MAX_SPLITS = 8  # branches of disjunctions
_MAX_UNFOLDINGS = 6  # rules within rules
_MAX_TRIES = 24  # unfoldings for one step in all, as each disjunction multiplies those of the others
_MAX_GOALS = 24  # finding a side takes time quadratic in their number
FOLDED = ("count", "sum", "mean", "min", "max")

_DIFFERENT = (("\\=", 2), ("\\==", 2), ("dif", 2))


@dataclass(eq=False)
class Split:
    """The rows of `inner` that fit a row of `outer` are those that agree with it on `keys`, and pass the `links`."""

    outer: Call | None  # computes more values for each row
    inner: Call
    keys: list[tuple[Var, Var]]  # each pair here has the inner variable first
    links: list[JoinLink] = field(default_factory=list)
    differing: list[tuple[Var, Var]] = field(default_factory=list)
    # Negations that say `nothing lies between`: the nearest row of such a split bounds the inner side, by a link.
    nearest: "list[tuple[Split, JoinLink]]" = field(default_factory=list)
    measure: JoinLink | None = None  # compares with zero what a `min` or `max` is of, if that comes from both sides
    is_inexact: bool = False  # a side has a builtin that runs in an inexact mode, as it would wherever it stood
    is_complete: bool = True  # it accounts for every goal, so the rows that fit are the solutions


@dataclass(eq=False)
class Lookup:
    """How a step can be answered by searching, given values for `inputs`."""

    splits: list[Split]
    inputs: tuple[Var, ...]
    work: float  # of the plain step, for one row
    folds: bool = False  # it gives an aggregate, or says if there is a solution; otherwise, the rows worth trying
    is_narrow: bool = False  # few rows are likely to fit


class JoinSplitter:
    """For one rule. `step_of` says how a goal would run once some variables are bound."""

    def __init__(self, step_of: Callable[[Literal, Collection[Var]], Step], clause: Clause) -> None:
        self._step_of, self._clause = step_of, clause
        self._shared: set[Var] = set()  # the variables that more than one goal could bind
        self._tries = 0
        self._measured: Var | None = None  # what the aggregate is the `min` or `max` of

    def lookup(self, step: Step, pending: list[Literal], bound: Collection[Var]) -> Lookup | None:
        """The search that can stand in for a costly step, if there is one. `pending` has the goals yet to run."""
        literal, call = step.literal, call_of(step.literal)
        self._shared, self._tries = {*bound, *_shared_variables(pending)}, 0
        is_extreme = isinstance(literal, Aggregation) and literal.kind in ("min", "max")
        template = variables(*literal.template) if isinstance(literal, Aggregation) else []
        self._measured = template[0] if is_extreme and template else None
        if call is None or not is_fixed(literal, self._clause) or (step.callee and step.callee.procedure.inexact):
            return None
        if isinstance(literal, Call) and step.binds:
            return self._sieve(step, literal, [other for other in pending if other is not literal], bound)
        if isinstance(literal, Aggregation):
            unfit = literal.kind not in FOLDED or has_compound(literal.template)
            if unfit or counts_rows(literal, step.access, bound):
                return None
        if not isinstance(step.access, Invocation):
            return None
        given = tuple([variable for variable in call.variables if variable in bound])
        shown = call.variables if isinstance(literal, Aggregation) else ()
        splits = [
            split
            for body in self._unfolded(call) or [[call]]
            for split in self._splits(body, set(given), None, shown, _MAX_UNFOLDINGS)
        ]
        found = [split for split in splits if split and split.is_complete and _gives(split, template)]
        if not given or not found or len(found) < len(splits):
            return None
        adds = isinstance(literal, Aggregation) and not is_extreme
        if adds and not all(_are_disjoint(*pair, call.variables) for pair in combinations(found, 2)):
            return None
        return Lookup(found, given, step.work, folds=True)

    def _sieve(self, step: Step, call: Call, others: list[Literal], bound: Collection[Var]) -> Lookup | None:
        """A search for those solutions of a call that the other goals may accept. Those goals still run."""
        if isinstance(step.access, Mode) or not self._can_be_listed(call):
            return None
        others = [literal for literal in others[:_MAX_GOALS] if is_fixed(literal, self._clause)]
        splits = self._splits(others, set(bound), call, tuple(step.binds), _MAX_UNFOLDINGS)
        found = [each for each in splits if each and (each.links or _has_further_key(each, call))]
        if not found or len(found) < len(splits):
            return None
        narrow = all(_has_further_key(each, call) or _is_bounded(each) for each in found)
        read = {v for each in found for v in (*_used(each), *(each.outer.variables if each.outer else ()))}
        inputs = tuple([variable for variable in _variables([call, *others]) if variable in bound and variable in read])
        return Lookup(found, inputs, step.fanout, is_narrow=narrow)

    # Splitting

    def _splits(
        self, goals: list[Literal], bound: set[Var], first: Call | None, shown: Row, depth: int
    ) -> list[Split | None]:
        """A split for each branch of the goals, or None in its place. The inner side starts with `first`, if given.

        Each side has as its arguments the variables in `shown` that it binds, and those that the search needs.
        """
        if depth and (cases := _by_sign(goals, self._measured)):
            return [each for case in cases for each in self._splits(case, bound, first, shown, depth - 1)]
        rest, known = list(goals), set(bound)
        self._shared.update(_shared_variables([*goals, first] if first else goals))
        outer = self._grow(rest, known, _OUTER_FANOUT, set(first.variables if first else ()) - bound)
        start = first or self._generator(rest, known)
        others = [literal for literal in rest if literal is not start]
        own = set(start.variables if start else ())
        inner = [start, *self._grow(others, own, _INNER_FANOUT, (), known)] if start else []
        for literal in others if depth and len(goals) <= _MAX_GOALS else ():
            is_linking = start is None or not own.isdisjoint(literal.variables)
            may_try = is_linking and self._tries < _MAX_TRIES
            if may_try and isinstance(literal, Call) and (bodies := self._unfolded(literal)):
                self._tries += 1
                kept = [goal for goal in goals if goal is not literal and goal is not start]
                splits = [each for body in bodies for each in self._splits(kept + body, bound, start, shown, depth - 1)]
                if len(splits) <= _MAX_SPLITS and all(splits):
                    return splits
        if start is None:
            return [None]
        split = Split(None, start, [(variable, variable) for variable in _variables(inner) if variable in known])
        split.is_inexact = any(self._step_of(goal, self._shared).inexact for goal in (*inner, *outer))
        self._link(split, others, inner, own, known)
        needed = {*shown, *_used(split)}
        split.inner = helper_for(inner, [v for v in _variables(inner) if v in needed], self._clause)
        if outer:
            split.outer = helper_for(outer, [v for v in _variables(outer) if v in needed or v in bound], self._clause)
        return [split]

    def _grow(
        self, rest: list[Literal], reached: set[Var], most: float, barred: Collection[Var], known: Collection[Var] = ()
    ) -> list[Literal]:
        """Take out of `rest` the goals that follow from the variables `reached` with at most `most` solutions each."""
        taken: list[Literal] = []
        for _ in range(len(rest)):
            for literal in rest:
                mentioned = set(literal.variables)
                if (mentioned and reached.isdisjoint(mentioned)) or not mentioned.isdisjoint(barred):
                    continue
                if _pair(literal, (("=", 2),)) and not (mentioned - reached).isdisjoint(known):
                    continue  # it is a key
                step = self._step_of(literal, reached)
                is_settled = not step.inexact or step.inexact == self._step_of(literal, self._shared | reached).inexact
                if _is_plain(step) and is_settled and step.fanout <= most:
                    taken.append(literal)
                    rest.remove(literal)
                    reached.update(step.binds)
                    break
            else:
                break
        return taken

    def _generator(self, goals: list[Literal], known: set[Var]) -> Call | None:
        """The goal that the inner side should start with: the largest relation, as the others tend to describe it."""
        calls = [goal for goal in goals if isinstance(goal, Call) and not known.issuperset(goal.variables)]
        return max(filter(self._can_be_listed, calls), key=lambda call: self._step_of(call, ()).fanout, default=None)

    def _can_be_listed(self, call: Call) -> bool:
        """Whether it needs no inputs, and is not itself much like a cross product."""
        step = self._step_of(call, ())
        if not _is_plain(step) or step.inexact or (isinstance(step.access, Mode) and step.access.inputs):
            return False
        return step.callee is None or step.fanout <= _INNER_FANOUT * step.callee.largest

    def _unfolded(self, call: Call) -> list[list[Literal]]:
        """The body of each of a call's rules, over the caller's variables; or none, if it is better left as it is."""
        access = self._step_of(call, call.variables).access if call.predicate.cyclic else None
        predicate = access.procedure.predicate if isinstance(access, Invocation) else call.predicate
        if predicate.cyclic or predicate.builtin or len(predicate.rules) > _MAX_SPLITS:
            return []
        if not predicate.helper and self._can_be_listed(call):
            return []
        bodies = []
        for rule in predicate.rules:
            rule = rule.renamed()
            names: dict[Var, Term] = {}
            pairs = [(a, b) for a, b in zip(call.args, rule.head) if type(b) is not Var or names.setdefault(b, a) != a]
            sames = [Call(SAME, args) for pair in pairs for args in (pair, pair[::-1])]
            bodies.append([literal.under(names) for literal in (*sames, *rule.body)])
        return bodies if all(is_fixed(literal, self._clause) for body in bodies for literal in body) else []

    # Links

    def _link(self, split: Split, tests: list[Literal], inner: list[Literal], own: set[Var], known: set[Var]) -> None:
        """Say what the goals that are on neither side require. `own` has the variables of the `inner` goals."""
        computed = [(test, *found) for test in tests if (found := definition_of(test))]
        definitions = {test: (a, b) for test, a, b in computed if type(a) is Var and a not in own | known}
        defined, used = dict(definitions.values()), set[Var]()
        for test in tests:
            pair = _pair(test, (("=", 2), ("==", 2), *_DIFFERENT))
            pair = pair if pair is None or pair[0] in own else pair[::-1]
            if pair and pair[0] in own and pair[1] in known:
                assert isinstance(test, Call)
                pairs = split.differing if test.predicate.key in _DIFFERENT else split.keys
                pairs += [pair] * (pair not in pairs)
            elif links := links_of(test, own, known, defined):
                split.links += links
                used.update(test.variables)
            elif test not in definitions:
                split.is_complete = False
                if isinstance(test, Absent) and (nearest := self._nearest(test, inner, own - known, known)):
                    split.nearest.append(nearest)
        if (value := self._measured) in defined and (measure := measure_of(value, own, known, defined)):
            split.measure = measure
            used.update(reachable([value], lambda each: variables(defined.get(each, 0))))
        split.is_complete &= used.issuperset(defined) and len(defined) == len(definitions)

    def _nearest(
        self, negation: Absent, inner: list[Literal], own: set[Var], known: set[Var]
    ) -> tuple[Split, JoinLink] | None:
        """For `not (t(C), C > A, C < B)`, where `B` is the inner side's: the search for `C`, and `B =< C`."""
        if not own.union(known).issuperset(negation.needs):
            return None
        for body in self._unfolded(negation.call):
            body = _without_implied(body, inner, own, known)
            crossing = [literal for literal in body if not own.isdisjoint(literal.variables)]
            if len(crossing) != 1 or not isinstance(test := crossing[0], Compare):
                continue
            local = set(test.variables) - own - known
            links = links_of(test, own, local, {}) or []
            if len(links) == 1 and links[0].kind == "values" and links[0].direction:
                body.remove(test)
                split, *others = self._splits(body, known, None, tuple(local), _MAX_UNFOLDINGS)
                if split and not others and split.is_complete and local <= set(split.inner.args):
                    return split, links[0]._replace(signs=frozenset([0, -links[0].direction]))
        return None


def _is_plain(step: Step) -> bool:
    """Whether it can run now, and its solutions are sure to be few enough to list."""
    if step.tier != Tier.READY or (isinstance(step.access, Mode) and step.access.lazy):
        return False
    if isinstance(step.access, Invocation):
        return step.callee is not None and not step.callee.streams and not step.callee.procedure.predicate.cyclic
    return step.access is None or isinstance(step.access, Scan | Mode)


def _variables(goals: Iterable[Literal]) -> list[Var]:
    return list({variable: None for literal in goals for variable in literal.variables})


def _shared_variables(goals: Iterable[Literal]) -> list[Var]:
    """Those that are in more than one of the goals."""
    return [each for each, count in Counter([v for goal in goals for v in goal.variables]).items() if count > 1]


def _by_sign(body: list[Literal], value: Term | None) -> list[list[Literal]]:
    """If the goals compute the value as `abs(E)`, the goals for each sign that `E` may have. Otherwise none."""
    for goal in body:
        match goal:
            case Evaluate(result=result, expression=Struct("abs", (gap,))) if result is value:
                others = [each for each in body if each is not goal]
                negated = Struct("-", (gap,))
                cases = (">=", Struct("-", (negated,))), ("<", negated)  # a bare number would not be rounded
                return [[*others, Compare(name, gap, 0), Evaluate(result, size)] for name, size in cases]
    return []


def _gives(split: Split, template: list[Var]) -> bool:
    """Whether the best row of its inner side has all that an aggregate takes from a solution."""
    return set(template[1:] if split.measure else template) <= set(split.inner.args)


def _used(split: Split) -> list[Var]:
    """The variables of either side that its search reads."""
    links = [*split.links, *(link for _, link in split.nearest), *filter(None, [split.measure])]
    terms = [term for link in links for _, term in (*link.inner, *link.outer)]
    terms += [variable for pair in (*split.keys, *split.differing) for variable in pair]
    for other, _ in split.nearest:
        terms += [*_used(other), *(other.outer.args if other.outer else ())]
    return variables(*terms)


def _pair(literal: Literal, names: Collection[tuple[str, int]]) -> tuple[Var, Var] | None:
    """The two variables of a call to one of these builtins."""
    if isinstance(literal, Call) and literal.predicate.library and literal.predicate.key in names:
        first, second = literal.args
        return (first, second) if type(first) is Var and type(second) is Var else None
    return None


def _without_implied(body: list[Literal], facts: list[Literal], own: set[Var], known: set[Var]) -> list[Literal]:
    """The goals without those on `own` variables that are among the `facts`, for some values of their local ones."""
    fixed: dict[Var, Term] = {variable: variable for variable in own | known}
    for goal in [goal for goal in body if isinstance(goal, Call) and not own.isdisjoint(goal.variables)]:
        for fact in [fact for fact in facts if isinstance(fact, Call) and fact.predicate is goal.predicate]:
            if (values := match(Struct("", goal.args), Struct("", fact.args), fixed)) is not None:
                chosen = {variable: value for variable, value in values.items() if variable not in fixed}
                return _without_implied([each.under(chosen) for each in body if each is not goal], facts, own, known)
    return body


def _has_further_key(split: Split, call: Call) -> bool:
    """Whether it has a key that an index on the call's own arguments would not use."""
    return any(inner is not outer or inner not in call.variables for inner, outer in split.keys)


def _is_bounded(split: Split) -> bool:
    """Whether its links close in from two sides."""
    return len(split.links) + len(split.nearest) > 1 or any(not link.direction for link in split.links)


def _are_disjoint(one: Split, other: Split, solution: Collection[Var]) -> bool:
    """Whether no solution can fit both, as with `T > S ; T = S, Q < P`."""

    def conditions(split: Split) -> list[JoinLink]:
        keys = [JoinLink(((1, inner),), frozenset([0]), ((1, outer),), "values") for inner, outer in split.keys]
        bare = [link for link in (*split.links, *keys) if link.kind != "sums"]
        return [link for link in bare if link.inner[0][1] in solution and link.outer[0][1] in solution]

    return any(
        (a.inner, a.outer) == (b.inner, b.outer) and a.signs.isdisjoint(b.signs)
        for a in conditions(one)
        for b in conditions(other)
    )
