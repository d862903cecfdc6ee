"""Adornment: when each goal can run, and what it then binds. This depends on the rules alone, never on the facts.

`planner.py` builds on it, and uses the sizes of relations to choose among the goals that can run.
"""

from collections.abc import Collection
from dataclasses import dataclass
from math import prod

from ....kb.stack import recursive
from ....kb.terms import Row, Var, args_of, variables
from ....kb.unify import numbered
from ..builtins import Mode, best_mode
from ..builtins.aggregates import AGGREGATES
from .directions import directed
from .literals import CALL, Absent, Aggregation, Call, Compare, Component, Evaluate, Literal, Predicate, Rule, call_of
from .procedures import (
    MANY_ROWS,
    Adornment,
    AdornmentMaker,
    Invocation,
    JoinPlan,
    Outlook,
    Procedure,
    Step,
    Tier,
    counts_rows,
    is_bound,
)
from .summaries import HUGE, TEST_FANOUT
from .termination import generalized_left_recursion, outlook

_MAX_PROCEDURES = 256  # of one predicate; a call with yet another adornment is left to resolution

# Work is estimated in lookups of one row in a relation.
_ARITHMETIC_WORK = 0.2
_BUILTIN_WORK = 2
_WORK_PER_ROW = 10  # when goals are ranked, this much work counts like one more row of output


@dataclass
class Situation:
    """Where goals are being ordered: in which procedure, given which inputs."""

    unwanted: Collection[Var] = ()  # variables that only one goal mentions
    procedure: Procedure | None = None
    inputs: Row = ()


class Ordering:
    """Puts goals in an order in which each has its inputs, taking the first that can run."""

    window = 1  # how many goals that can run are compared at each step

    # Procedures

    def procedure(self, predicate: Predicate, adornment: Adornment) -> Procedure:
        """The predicate with one adornment. It knows whether its goals all get their inputs, and what stays unbound."""
        procedure = predicate.procedures.get(adornment)
        if procedure is None:
            procedure = predicate.procedures[adornment] = Procedure(predicate, adornment)
            if not _is_range_restricted(predicate):
                try:
                    _settle(procedure)
                except BaseException:
                    del predicate.procedures[adornment]
                    raise
        return procedure

    def whole(self, predicate: Predicate) -> Procedure:
        """The procedure that asks for every fact of a predicate."""
        outputs = tuple([numbered(2 * i + 1) for i in range(predicate.arity)])
        return self.procedure(predicate, Adornment(outputs, (), outputs))

    def is_range_restricted(self, component: Component) -> bool:
        """Whether it needs no inputs and gives ground answers. That is assumed of its members, and then checked."""
        component.range_restricted = True
        rules = [rule for member in component.members for rule in member.rules]
        plans = [self.plan(rule, (), rule.head) for rule in rules if not _is_plain_join(rule)]
        if all(map(self.gives_all_answers, plans)):
            return True
        _drop_procedures(component.members)
        return False

    def gives_all_answers(self, plan: JoinPlan) -> bool:
        """Whether a plan with no inputs gives ground answers, and every one that a call with inputs would accept."""
        if not plan.safe or not plan.bound.issuperset(variables(*plan.outputs)):
            return False
        return not plan.inexact or plan.inexact == self.plan(plan.rule, plan.outputs, ()).inexact

    # Plans

    @recursive
    def plan(self, rule: Rule, inputs: Row, outputs: Row, procedure: Procedure | None = None) -> JoinPlan:
        """Order a rule's body, given values for the variables of `inputs`."""
        situation = Situation((), procedure, inputs)
        return self._left_recursive(rule, outputs, situation) or self._ordered(rule, outputs, situation)

    def _ordered(self, rule: Rule, outputs: Row, situation: Situation) -> JoinPlan:
        situation.unwanted = unwanted_variables(rule, {*variables(*situation.inputs, *outputs)})
        return self._complete(JoinPlan(rule, situation.inputs, [], outputs), [], situation)

    def _left_recursive(self, rule: Rule, outputs: Row, situation: Situation) -> JoinPlan | None:
        if situation.procedure is None or not situation.procedure.predicate.component.growing:
            return None
        given = set(variables(*situation.inputs))
        general = generalized_left_recursion(rule, situation.procedure.predicate, given)
        if general is None or (first := self._step(general.body[0], given, situation)).tier > Tier.LATE:
            return None
        return self._complete(JoinPlan(general, situation.inputs, [], outputs), [first], situation)

    def _complete(self, plan: JoinPlan, first: list[Step], situation: Situation) -> JoinPlan:
        """Fill an empty plan with the `first` steps, and then with the best next one each time."""
        pending, bound, given = list(plan.rule.body), plan.bound, iter(first)
        bound.update(variables(*plan.inputs))
        while pending:
            step = self._next_step(plan, next(given, None), pending, situation)
            if step.tier >= Tier.OPEN and not plan.rest:
                plan.rest = list(pending)
            if step.tier >= Tier.UNSAFE:
                plan.safe = False
                break
            if not plan.rest:
                plan.steps.append(step)
            if step.inexact:
                plan.inexact.add((plan.rule.clause, plan.rule.body.index(step.literal), step.inexact))
            pending.remove(step.literal)
            bound.update(step.binds)
            plan.work = min(plan.work + plan.rows * (step.work + step.fanout), HUGE)
            plan.rows = min(plan.rows * step.fanout, HUGE)
        return plan

    def _next_step(self, plan: JoinPlan, given: Step | None, pending: list[Literal], situation: Situation) -> Step:
        return given or self.choose(pending, plan.bound, situation)

    def choose(self, pending: list[Literal], bound: Collection[Var], situation: Situation) -> Step:
        """The goal to run next."""
        return self._best(self._options(pending, bound, situation), bound)

    def _best(self, options: list[Step], bound: Collection[Var]) -> Step:
        best = min(options, key=rank)
        if not _is_guess(best):
            return best
        sparing = (step for step in options if _spares(step, best, options, bound))
        return next(sparing, None) or _unlocking(best, options)

    def _options(self, pending: list[Literal], bound: Collection[Var], situation: Situation) -> list[Step]:
        def by_modes(literal: Literal, reached: Collection[Var]) -> Step:
            return MODES._step(literal, reached, situation)

        options, ready = [], 0
        for literal in pending:
            options.append(step := directed(self._step(literal, bound, situation), pending, bound, by_modes))
            if step.tier in (Tier.LATE, Tier.OPEN) and (call := call_of(literal)):
                step.outlook = outlook(call, bound)
            ready += step.tier == Tier.READY
            if ready >= self.window:
                break
        return options

    # Steps

    def _step(self, literal: Literal, bound: Collection[Var], situation: Situation) -> Step:
        if isinstance(literal, Call):
            return self._call(literal, bound, situation.unwanted, situation)
        needs = literal.variables if isinstance(literal, Compare) else literal.needs
        if not all([variable in bound for variable in needs]):
            return Step(literal, Tier.WAITING)
        binds = [variable for variable in literal.variables if variable not in bound]
        if isinstance(literal, Compare | Evaluate):
            return Step(literal, Tier.READY, None, 1 if binds else TEST_FANOUT, _ARITHMETIC_WORK, binds)
        return self._nested(literal, bound, binds, situation)

    def _nested(
        self, literal: Absent | Aggregation, bound: Collection[Var], binds: list[Var], situation: Situation
    ) -> Step:
        call = literal.call
        inner = self._call(call, bound, call.variables if isinstance(literal, Absent) else (), situation)
        tier = inner.tier
        if tier == Tier.OPEN and inner.access is not None:  # what stays open is local, unless the template has it
            template = variables(*literal.template) if isinstance(literal, Aggregation) else ()
            tier = Tier.LATE if all([v in bound or v in inner.binds for v in template]) else Tier.OPEN
        if (
            tier == Tier.OPEN
            and isinstance(literal, Aggregation)
            and literal.template
            and AGGREGATES[literal.kind].takes == "terms"
        ):
            binds = []
        walks = isinstance(literal, Aggregation) and not counts_rows(literal, inner.access, bound)
        work = inner.work + (inner.fanout if walks else 0)
        return Step(literal, tier, inner.access, 1 if binds else TEST_FANOUT, work, binds, callee=inner.callee)

    def _call(self, call: Call, bound: Collection[Var], unwanted: Collection[Var], situation: Situation) -> Step:
        predicate = call.predicate
        free = [variable for variable in call.variables if variable not in bound]
        wanted = any([variable not in unwanted for variable in free])
        if step := self._read(call, bound, free, wanted):
            return step
        positions = tuple([i for i, arg in enumerate(call.args) if is_bound(arg, bound)])
        if not predicate.awaited.issubset(positions):
            return Step(call, Tier.WAITING)
        if predicate.builtin is CALL:
            return Step(call, Tier.WAITING if type(call.args[0]) is Var and call.args[0] in free else Tier.OPEN)
        if predicate.builtin:
            if mode := best_mode(predicate.builtin.modes, positions):
                fanout = _builtin_fanout(call, mode) if wanted else TEST_FANOUT
                return Step(call, Tier.READY, mode, fanout, _BUILTIN_WORK, free, inexact=None if mode.exact else mode)
            if not predicate.rules:
                return Step(call, Tier.WAITING)
        return self._invoke(call, bound, unwanted, situation)

    def _read(self, call: Call, bound: Collection[Var], free: list[Var], wanted: bool) -> Step | None:
        """The step for a call whose rules need not be looked into, or None."""
        return Step(call, Tier.READY, binds=free) if _is_range_restricted(call.predicate) else None

    def _callee(self, call: Call, bound: Collection[Var], unwanted: Collection[Var]) -> Predicate:
        """The predicate whose rules answer a call."""
        return call.predicate

    def _invoke(self, call: Call, bound: Collection[Var], unwanted: Collection[Var], situation: Situation) -> Step:
        predicate, maker = self._callee(call, bound, unwanted), AdornmentMaker(bound, unwanted)
        adornment = maker.adornment(predicate, call.args)
        crowded = len(predicate.procedures) >= _MAX_PROCEDURES and adornment not in predicate.procedures
        if maker.too_deep or (crowded and maker.outputs):
            return Step(call, Tier.OPEN, binds=call.variables if _is_range_restricted(predicate) else ())
        callee = self.procedure(predicate, adornment)
        invocation = Invocation(callee, tuple(maker.inputs), tuple(maker.outputs))
        tier = Tier.UNSAFE if not callee.safe else Tier.OPEN if callee.open_outputs else Tier.READY
        binds = [variable for i, variable in enumerate(maker.outputs) if i not in callee.open_outputs]
        step = Step(call, tier, invocation, binds=binds)
        if callee.inexact:  # a recursive one stands for itself, or the description would grow with each round
            step.inexact = callee if predicate.cyclic else callee.inexact
        self._note(step, invocation, situation)
        return step

    def _note(self, step: Step, invocation: Invocation, situation: Situation) -> None:
        """Take note of a call to a procedure: if that turns out to bind less, the caller must be looked at again."""
        if situation.procedure is not None:
            invocation.procedure.readers[situation.procedure] = None


MODES = Ordering()


def unwanted_variables(rule: Rule, needed: Collection[Var]) -> set[Var]:
    """The variables that only one goal of the rule mentions, and that are not `needed` outside it."""
    seen, repeated = set[Var](), set(needed)
    for literal in rule.body:
        repeated.update(seen.intersection(literal.variables))
        seen.update(literal.variables)
    return seen - repeated


def rank(step: Step) -> tuple[float, ...]:
    """A sort key: filters first, by what they save for what they cost; then whatever multiplies the rows least."""
    if step.tier == Tier.READY:
        return step.tier, (step.fanout - 1) / step.work if step.fanout < 1 else step.fanout + step.work / _WORK_PER_ROW
    if step.tier > Tier.OPEN:
        return (step.tier,)
    # Of those that may not end, tests go before generators. Ties go as written, which is what Prolog programs expect.
    slower = step.outlook == Outlook.ENDS and step.tier == Tier.OPEN
    binds = not isinstance(step.access, Invocation) or bool(step.access.outputs)
    return Tier.LATE, step.outlook, slower, binds, not isinstance(step.literal, Call)


@recursive
def _settle(procedure: Procedure) -> None:
    """Work out a procedure's modes from its rules, and again for its callers if they are worse than was assumed."""
    safe, open_outputs, inexact = procedure.safe, set(procedure.open_outputs), procedure.inexact
    for rule, inputs, outputs in procedure.instances(procedure.predicate.rules):
        plan = MODES.plan(rule, inputs, outputs, procedure)
        safe, inexact = safe and plan.safe, inexact | plan.inexact
        open_outputs.update([i for i, output in enumerate(outputs) if not is_bound(output, plan.bound)])
    if (procedure.safe and not safe) or open_outputs - procedure.open_outputs or inexact - procedure.inexact:
        procedure.inexact |= inexact
        procedure.safe &= safe
        procedure.open_outputs |= open_outputs
        for reader in list(procedure.readers):
            _settle(reader)


def _is_range_restricted(predicate: Predicate) -> bool:
    """A helper in a rule's body shares the rule's component, but has modes of its own."""
    return predicate.component.range_restricted and (not predicate.helper or predicate.is_query)


def _is_plain_join(rule: Rule) -> bool:
    """Whether the rule is safe at a glance: a join of range-restricted predicates that binds its head."""
    if not all([type(literal) is Call and _is_range_restricted(literal.predicate) for literal in rule.body]):
        return False
    return {variable for literal in rule.body for variable in literal.variables}.issuperset(variables(*rule.head))


@recursive
def _drop_procedures(predicates: list[Predicate]) -> None:
    for predicate in predicates:
        predicate.procedures.clear()
        calls = [call_of(literal) for rule in predicate.rules for literal in rule.body]
        helpers = [call.predicate for call in calls if call and call.predicate.helper]
        _drop_procedures([helper for helper in helpers if helper.procedures])


def _builtin_fanout(call: Call, mode: Mode) -> float:
    match call.args:
        case (int(low), int(high), _) if call.predicate.key == ("between", 3):
            return min(max(high - low + 1, 0), HUGE)
        case (_, "inf" | "infinite", _) if call.predicate.key == ("between", 3):
            return HUGE
    return mode.fanout


def _is_guess(step: Step) -> bool:
    """Whether it lists values for all of its variables, with nothing to narrow them."""
    return step.tier == Tier.READY and step.fanout > 1 and len(step.binds) == len(step.literal.variables)


def _unlocking(guess: Step, options: list[Step]) -> Step:
    """The guess; or if a waiting goal would compute its values, a guess no larger that leads to that goal's inputs."""
    waiting = [(step.literal, _computed(step)) for step in options if step.tier >= Tier.OPEN]
    computed = {variable for _, outputs in waiting for variable in outputs}
    if not computed.issuperset(guess.binds):
        return guess
    inputs = {variable for literal, outputs in waiting if outputs for variable in literal.variables} - computed
    fitting = (step for step in options if _is_guess(step) and step.fanout <= guess.fanout)
    return next((step for step in fitting if not inputs.isdisjoint(step.binds)), guess)


def _computed(step: Step) -> list[Var]:
    """What a goal seems meant to compute: the result of `is`, or the parts of an open call's compounds."""
    if isinstance(step.literal, Evaluate):
        return variables(step.literal.result)
    is_open = isinstance(step.literal, Call) and step.tier == Tier.OPEN and step.outlook <= Outlook.ENDS
    return variables(*[arg for arg in args_of(step.literal.goal) if type(arg) is not Var]) if is_open else []


def _spares(late: Step, guess: Step, options: list[Step], bound: Collection[Var]) -> bool:
    """Whether a late goal should compute variables that other `options` would guess in a cross product."""
    computed = set(late.binds)
    if late.tier != Tier.LATE or late.outlook == Outlook.ENDLESS or computed.isdisjoint(guess.binds):
        return False
    fewest: dict[frozenset[Var], float] = {}  # of several goals that guess the same variables, the rest only test them
    for step in [step for step in options if _is_guess(step) and not computed.isdisjoint(step.binds)]:
        fewest[frozenset(step.binds)] = min(step.fanout, fewest.get(frozenset(step.binds), HUGE))
    if prod(fewest.values()) <= MANY_ROWS:
        return False
    is_given = any(variable in bound for variable in late.literal.variables)
    written_first = options.index(late) < options.index(guess)
    return is_given and (written_first or late.outlook <= Outlook.ENDS or isinstance(late.literal, Aggregation))
