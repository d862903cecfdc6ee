"""Cost-based join ordering for one snapshot, and the reuse of plans between snapshots.

A plan records what it assumed: which relations were at hand, and about how large. It is kept with the rules, and any
snapshot in which those assumptions hold runs it, and its compiled code, without planning again.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from itertools import accumulate
from operator import mul
from typing import Any, TypeVar

from ...kb.stack import recursive
from ...kb.terms import Row, Term, Var, has_compound, variables
from . import joins
from .analysis.existence import SAME, helper_for, is_fixed, set_apart
from .analysis.literals import Call, Compare, Literal, Predicate, Rule, reading_rule
from .analysis.ordering import MODES, Ordering, Situation, rank, unwanted_variables
from .analysis.procedures import (
    MANY_ROWS,
    Adornment,
    Invocation,
    JoinPlan,
    Outlook,
    Planned,
    Procedure,
    Scan,
    Step,
    Tier,
    is_bound,
)
from .analysis.summaries import TEST_FANOUT, mark_liveness, search_work, summarize
from .analysis.termination import descends
from .database import Database

_Made = TypeVar("_Made")

_SIZE_TOLERANCE = 4  # a plan is kept while each size and estimate stays within this factor of what it assumed
_TINY = 4  # smaller sizes count as this, so a relation of up to 16 rows can empty and fill under one plan
STEADY_SIZE = _SIZE_TOLERANCE * _TINY
_MAX_VERSIONS = 12  # of one plan; enough for a relation that grows from nothing to millions of rows

_STARTS = 3  # how many first goals are tried
_WORTH_ANOTHER_START = 1000  # with less estimated work, a better order could not repay the search for it
_CLEAR_GAIN = 0.7  # estimates are rough, so another start must cost less than this share to be preferred
_CROSS_PRODUCT_WORK = 10  # a penalty for each row of a goal that shares no variable with those before it

_WORTH_SEARCHING = 16  # rows or lookups for each row before it; a step with fewer is not worth a search
_CROWDED = 256  # rows that share the key of a typical row; with more, that counts, whatever the mean is
_SEARCH_WORK = 4  # of searching for one row, on columns
_NARROW_FANOUT = 4  # the rows that a search is taken to find, if it has a key or is bounded on both sides

# Nothing is known of a recursive call while its own plans are being made, so these are guesses.
_RECURSIVE_TEST = 0.9  # a test that rarely fails, so that other tests go first
_RECURSIVE_FANOUT = 10
_WHOLE_RECURSION = 1e6  # with no input, so that it goes last


@dataclass
class Assumptions:
    """What the making of a plan looked at."""

    at_hand: dict[Predicate, bool] = field(default_factory=dict)
    sizes: dict[Predicate, int] = field(default_factory=dict)
    callees: list[Planned] = field(default_factory=list)


@dataclass(eq=False)
class BottomUpJoin:
    """A rule to be run bottom-up on many rows of `inputs`. It keeps its plans, as a procedure does."""

    rule: Rule
    inputs: Row
    outputs: Row
    versions: list[Any] = field(default_factory=list)


class Planner(Ordering):
    window = 24  # in a longer body, comparing every goal at every step would take quadratic time

    def __init__(self, database: Database) -> None:
        self._database = database
        self._current: dict[Procedure, Planned] = {}  # those whose assumptions have been checked
        self._relied_on: dict[Predicate, set[int]] = {}  # the sizes that the plans in use assume
        self._assuming = Assumptions()  # of the plan being made

    # Reusing plans

    def planned(self, procedure: Procedure) -> Planned:
        """A procedure's plans and estimates for the data as it is now."""
        if procedure not in self._current:
            self._current[procedure] = self.reuse(procedure.versions, lambda: self._plan_procedure(procedure))
        return self._current[procedure]

    def without_inputs(self, procedure: Procedure) -> Planned | None:
        """The procedure that lists this one's inputs before its outputs; None unless that gives the same answers."""
        args, inputs, outputs = procedure.adornment
        listing = self.procedure(procedure.predicate, Adornment(args, (), inputs + outputs))
        if not inputs or not listing.safe or listing.open_outputs or listing.inexact != procedure.inexact:
            return None
        return None if self.planned(listing).streams else self.planned(listing)

    def join_plan(self, join: BottomUpJoin) -> JoinPlan:
        """A join's plan for the data as it is now."""
        plan: JoinPlan = self.reuse(join.versions, lambda: self.plan(join.rule, join.inputs, join.outputs))
        return plan

    @recursive
    def reuse(self, versions: list[tuple[Assumptions, _Made]], make: Callable[[], _Made]) -> _Made:
        """The latest of the `versions` whose assumptions hold; or else a new one from `make`, which is added."""
        version = next((each for each in reversed(versions) if self._holds(each[0])), None)
        if version is None:
            outer, self._assuming = self._assuming, Assumptions()
            try:
                version = self._assuming, make()
            finally:
                self._assuming = outer
            versions[:] = *versions[1 - _MAX_VERSIONS :], version
        for predicate, size in version[0].sizes.items():
            self._relied_on.setdefault(predicate, set()).add(size)
        return version[1]

    def is_at_hand(self, predicate: Predicate) -> bool:
        """Whether its facts are stored or derived. What is being made by `reuse` then assumes that they are, or not."""
        at_hand = self._assuming.at_hand[predicate] = predicate.stored or predicate in self._database.derived
        return at_hand

    def has_outgrown(self, predicate: Predicate) -> bool:
        """Whether a plan in use assumed a very different size for a predicate's relation."""
        size = len(self._database.relation(predicate) or ())
        return not all([_similar(size, assumed) for assumed in self._relied_on.get(predicate, ())])

    def reset(self) -> None:
        """Check every plan's assumptions again before it is next used."""
        self._current, self._relied_on = {}, {}

    def _holds(self, assumptions: Assumptions) -> bool:
        database = self._database
        for predicate, at_hand in assumptions.at_hand.items():
            if at_hand != (predicate.stored or predicate in database.derived):
                return False
        for predicate, size in assumptions.sizes.items():
            if not _similar(len(database[predicate]), size):
                return False
        return all([_resembles(self.planned(callee.procedure), callee) for callee in assumptions.callees])

    # Making plans

    def _plan_procedure(self, procedure: Procedure) -> Planned:
        derived = self.is_at_hand(procedure.predicate)
        rules = [reading_rule(procedure.predicate)] if derived else _rules_for(procedure)
        plans = [self.plan(rule, inputs, outputs, procedure) for rule, inputs, outputs in procedure.instances(rules)]
        return summarize(procedure, plans, derived)

    def plan(self, rule: Rule, inputs: Row, outputs: Row, procedure: Procedure | None = None) -> JoinPlan:
        plan = super().plan(rule, inputs, outputs, procedure)
        mark_liveness(plan, many_inputs=procedure is None)
        plan.search_work = search_work(plan)
        return plan

    def _ordered(self, rule: Rule, outputs: Row, situation: Situation) -> JoinPlan:
        inputs, procedure = situation.inputs, situation.procedure
        given, needed = set(variables(*inputs)), set(variables(*inputs, *outputs))
        is_set_apart = procedure is not None and not procedure.predicate.component.members
        if len(rule.body) > 2 and not is_set_apart:
            rule = Rule(rule.head, set_apart(rule.body, given, needed, rule.clause), rule.clause)
        situation.unwanted = unwanted_variables(rule, needed)
        best = self._complete(JoinPlan(rule, inputs, [], outputs), [], situation)
        if best.work > _WORTH_ANOTHER_START and len(rule.body) > 1:
            for first in sorted(self._options(rule.body, given, situation), key=rank)[1:_STARTS]:
                if first.tier == Tier.READY:
                    other = self._complete(JoinPlan(rule, inputs, [], outputs), [first], situation)
                    best = other if other.work < _CLEAR_GAIN * best.work else best
        return self._stopping_early(best, situation)

    def _next_step(self, plan: JoinPlan, given: Step | None, pending: list[Literal], situation: Situation) -> Step:
        """A costly step is given a search, if one can stand in for it. A generator that has a narrow one goes first."""
        options = [] if given else self._options(pending, plan.bound, situation)
        step = given or self._computing(options, plan) or self._best(options, plan.bound)
        if step.tier != Tier.READY or plan.rest or not plan.bound:
            return step
        if isinstance(step.access, Scan) and isinstance(step.literal, Call) and not has_compound(step.literal.args):
            step.rivals = self._rivals(step, pending, plan.bound)
        compared = [goal for goal in pending if isinstance(goal, Compare) and len(goal.variables) > 1]
        if step.fanout < _WORTH_SEARCHING and any(not set(step.binds).isdisjoint(each.variables) for each in compared):
            self._allowing_for_skew(step, plan.bound)
        if max(step.fanout, step.work) < _WORTH_SEARCHING:
            return step
        splitter = joins.JoinSplitter(
            lambda goal, bound: self._allowing_for_skew(self._step(goal, bound, Situation()), bound), plan.rule.clause
        )
        step.lookup = splitter.lookup(step, pending, plan.bound)
        if not given and step.fanout >= _WORTH_SEARCHING and not (step.lookup and step.lookup.is_narrow):
            for other in sorted(options, key=rank)[1:_STARTS]:
                lookup = splitter.lookup(other, pending, plan.bound) if other.tier == Tier.READY else None
                if lookup and lookup.is_narrow:
                    step, other.lookup = other, lookup
                    break
        if step.lookup and (step.lookup.folds or step.lookup.is_narrow):  # its side is solved once for all the rows
            step.work = _SEARCH_WORK + max(step.work, step.fanout) / max(plan.rows, 1)
            step.fanout = min(step.fanout, max(_NARROW_FANOUT, step.fanout / max(plan.rows, 1)))
        return step

    def _computing(self, options: list[Step], plan: JoinPlan) -> Step | None:
        """An open goal that can work out a whole compound, made to do so before other goals guess the parts.

        So `steps(N, [A, B, C, D])` runs as `steps(N, L), L = [A, B, C, D]`.
        """
        for i, step in enumerate(options):
            call = step.literal
            if step.tier != Tier.OPEN or step.outlook > Outlook.ENDS or not isinstance(call, Call):
                continue
            if len(options) == 1 or not has_compound(call.args) or not is_fixed(call, plan.rule.clause):
                continue
            wholes: dict[Term, Term] = {arg: Var() for arg in call.args if not is_bound(arg, plan.bound)}
            general = Call(call.predicate, tuple([wholes.get(arg, arg) for arg in call.args]))
            if MODES.choose([general], plan.bound, Situation()).tier != Tier.READY:
                continue
            goals: list[Literal] = [general, *[Call(SAME, (whole, arg)) for arg, whole in wholes.items()]]
            whole = self._step(helper_for(goals, call.variables, plan.rule.clause), plan.bound, Situation())
            late = replace(whole, literal=call, tier=Tier.LATE, outlook=Outlook.ENDS)
            if whole.tier <= Tier.LATE and self._best([*options[:i], late, *options[i + 1 :]], plan.bound) is late:
                return late if any(other.tier == Tier.READY for other in options) else None
        return None

    def _allowing_for_skew(self, step: Step, bound: Collection[Var]) -> Step:
        """Where a few keys have a large share of a relation's rows, the mean fanout hides a quadratic join."""
        call = step.literal
        if isinstance(step.access, Scan) and isinstance(call, Call) and step.binds and step.access.size > _CROWDED:
            positions = tuple([i for i, arg in enumerate(call.args) if is_bound(arg, bound)])
            if positions and (crowding := self._database[call.predicate].crowding(positions)) > _CROWDED:
                step.fanout = max(step.fanout, crowding)
        return step

    def _rivals(self, step: Step, pending: list[Literal], bound: Collection[Var]) -> tuple[Call, ...]:
        """The other relations that join what is bound to the variables that a step passes on, as in a triangle."""
        calls = [goal for goal in pending if isinstance(goal, Call) and goal is not step.literal]
        calls = [call for call in calls if not set(step.binds).isdisjoint(call.variables)]
        calls = [call for call in calls if any(each in bound for each in call.variables)]
        return tuple([call for call in calls if not has_compound(call.args) and self.is_at_hand(call.predicate)])

    def _stopping_early(self, plan: JoinPlan, situation: Situation) -> JoinPlan:
        """Once the outputs are bound, one solution of the other goals is enough; that matters where there are many."""
        bound, wanted, done = set(variables(*plan.inputs)), set(variables(*plan.outputs)), 0
        while done < len(plan.steps) and not wanted <= bound:
            bound.update(plan.steps[done].binds)
            done += 1
        later = plan.steps[done:]
        searches = bool(plan.outputs) and any(step.lookup for step in later)
        if (
            not (done or searches)
            or plan.rest
            or len(later) < 2
            or max(accumulate([step.fanout for step in later], mul)) < MANY_ROWS
        ):
            return plan
        rest = set_apart([step.literal for step in later], bound, (), plan.rule.clause)
        rule = Rule(plan.rule.head, [*(step.literal for step in plan.steps[:done]), *rest], plan.rule.clause)
        return self._complete(JoinPlan(rule, plan.inputs, [], plan.outputs), plan.steps[:done], situation)

    def _read(self, call: Call, bound: Collection[Var], free: list[Var], wanted: bool) -> Step | None:
        if not self.is_at_hand(call.predicate):
            return None
        relation = self._database[call.predicate]
        size = self._assuming.sizes[call.predicate] = len(relation)
        positions = tuple([i for i, arg in enumerate(call.args) if is_bound(arg, bound)])
        fanout = max(relation.fanout(positions), 1) if wanted else TEST_FANOUT
        unconnected = fanout > 1 and bool(bound) and len(free) == len(call.variables)
        work = _CROSS_PRODUCT_WORK * fanout if unconnected else 1
        return Step(call, Tier.READY, Scan(call.predicate, size), fanout, work, free)

    def _callee(self, call: Call, bound: Collection[Var], unwanted: Collection[Var]) -> Predicate:
        """A closure of a symmetric relation is answered from its classes, unless a linear recursion can list it all."""
        predicate = call.predicate
        if not predicate.cyclic or predicate.arity != 2 or not predicate.component.bottom_up:
            return predicate
        if predicate.component.linear and not any(is_bound(arg, bound) or arg in unwanted for arg in call.args):
            return predicate
        return joins.by_classes(predicate) or predicate

    def _note(self, step: Step, invocation: Invocation, situation: Situation) -> None:
        """Estimate a call to a procedure. One that may not end is put off until the other goals have narrowed it."""
        if step.tier != Tier.READY:
            return
        callee, caller = invocation.procedure, situation.procedure
        component = callee.predicate.component
        if callee.predicate.cyclic and caller is not None and caller.predicate.component is component:
            inputs, outputs = invocation.inputs, invocation.outputs
            step.fanout = _RECURSIVE_TEST if not outputs else _RECURSIVE_FANOUT if inputs else _WHOLE_RECURSION
            step.work = _RECURSIVE_FANOUT
            ends = (callee is caller and inputs == situation.inputs) or descends(invocation, situation.inputs)
            late = not component.stratified or (component.growing and not ends)
        else:
            planned = step.callee = self.planned(callee)
            self._assuming.callees.append(planned)
            step.fanout, step.work, late = planned.rows, planned.work, planned.endless
        if late:
            step.tier = Tier.LATE


def _rules_for(procedure: Procedure) -> list[Rule]:
    """The rules to plan with: those of its predicate, unless it walks from one end of a closure that recurs twice."""
    predicate, (args, inputs, _) = procedure.predicate, procedure.adornment
    given = [is_bound(arg, inputs) for arg in args]
    is_walk = predicate.cyclic and not predicate.component.linear and len(given) == 2 and any(given)
    return (is_walk and joins.linear_rules(predicate, from_start=not given[1])) or predicate.rules


def _similar(one: float, other: float) -> bool:
    return one <= _SIZE_TOLERANCE * max(other, _TINY) and other <= _SIZE_TOLERANCE * max(one, _TINY)


def _resembles(new: Planned, old: Planned) -> bool:
    """Whether a caller that was planned with the old estimates can stay as it is."""
    if new is old:
        return True
    alike = (new.endless, new.lazy, new.wants) == (old.endless, old.lazy, old.wants)
    return (
        alike and _similar(new.rows, old.rows) and _similar(new.work, old.work) and _similar(new.largest, old.largest)
    )
