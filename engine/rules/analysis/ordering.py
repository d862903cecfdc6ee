"""Modes and join order: when each goal can run, and in which order they should."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, replace
from itertools import accumulate
from operator import mul
from weakref import WeakKeyDictionary

from ....kb.relation import Relation
from ....kb.stack import recursive
from ....kb.terms import Row, Var, variables
from ....kb.unify import numbered
from ..builtins import Mode, best_mode
from .directions import directed
from .existence import set_apart
from .literals import Absent, Aggregate, Call, Compare, Component, Evaluate, Literal, Predicate, Rule, call_of
from .procedures import Invocation, Outlook, Pattern, PatternMaker, Plan, Procedure, Step, Tier, counts_rows, is_bound
from .program import CALL, reading_rule
from .summaries import HUGE, mark_liveness, summarize
from .termination import descends, generalized_left_recursion, outlook

_WINDOW = 24  # in a longer body, only so many runnable goals are compared at each step
_STARTS = 3  # how many first goals are tried
_MAX_PROCEDURES = 256  # of one predicate; a call in yet another pattern is interpreted
_MANY = 64
_RECURSIVE_FANOUT = 10
_WHOLE_RECURSION = 1e6


@dataclass
class Context:
    """Where goals are being ordered."""

    unwanted: Collection[Var] = ()  # variables that only one goal mentions
    costs: bool = True  # without them, only modes count
    procedure: Procedure | None = None
    inputs: Row = ()


class Planner:
    def __init__(self) -> None:
        self.epoch = 0  # moves on when plans should be made afresh
        self.planned_sizes: WeakKeyDictionary[Relation, int] = WeakKeyDictionary()
        self._planning: set[Procedure] = set()

    # Modes

    def procedure(self, predicate: Predicate, pattern: Pattern) -> Procedure:
        procedure = predicate.procedures.get(pattern)
        if procedure is None:
            procedure = predicate.procedures[pattern] = Procedure(predicate, pattern)
            if not _is_total(predicate):
                try:
                    self._settle(procedure)
                except BaseException:
                    del predicate.procedures[pattern]
                    raise
        return procedure

    def whole(self, predicate: Predicate) -> Procedure:
        outputs = tuple([numbered(2 * i + 1) for i in range(predicate.arity)])
        return self.procedure(predicate, Pattern(outputs, (), outputs))

    def is_total(self, component: Component) -> bool:
        """Assumes so of the component's own members, and sees whether every rule then bears it out."""
        component.total = True
        rules = [rule for member in component.members for rule in member.rules]
        plans = [self.plan(rule, (), rule.head, costs=False) for rule in rules if not _is_plain(rule)]
        if all(map(self._gives_all_answers, plans)):
            return True
        _drop_procedures(component.members)
        return False

    @recursive
    def _gives_all_answers(self, plan: Plan) -> bool:
        """Whether a plan with no inputs gives ground answers, and every one that a call with inputs would accept."""
        if not plan.safe or not plan.bound.issuperset(variables(*plan.outputs)):
            return False
        return not plan.inexact or plan.inexact == self.plan(plan.rule, plan.outputs, (), costs=False).inexact

    def _settle(self, procedure: Procedure) -> None:
        safe, open_outputs, inexact = procedure.safe, set(procedure.open_outputs), procedure.inexact
        for rule, inputs, outputs in procedure.instances(procedure.predicate.rules):
            plan = self.plan(rule, inputs, outputs, procedure, costs=False)
            safe, inexact = safe and plan.safe, inexact | plan.inexact
            open_outputs.update([i for i, output in enumerate(outputs) if not is_bound(output, plan.bound)])
        if (procedure.safe and not safe) or open_outputs - procedure.open_outputs or inexact - procedure.inexact:
            procedure.inexact |= inexact
            procedure.safe &= safe
            procedure.open_outputs |= open_outputs
            for reader in list(procedure.readers):
                self._settle(reader)

    # Plans

    def plans(self, procedure: Procedure) -> list[Plan]:
        """The plans of a procedure, made for the data as it is now. Its estimates are then current too."""
        if procedure.epoch != self.epoch:
            predicate = procedure.predicate
            rules = predicate.rules if predicate.relation is None else [reading_rule(predicate)]
            self._planning.add(procedure)
            try:
                plans = [self.plan(rule, ins, outs, procedure) for rule, ins, outs in procedure.instances(rules)]
            finally:
                self._planning.discard(procedure)
            summarize(procedure, plans)
            procedure.epoch = self.epoch
        return procedure.plans

    @recursive
    def plan(
        self, rule: Rule, inputs: Row, outputs: Row, procedure: Procedure | None = None, costs: bool = True
    ) -> Plan:
        """Order a rule's body, given values for the variables of `inputs`."""
        if procedure and (plan := self._left_recursive(rule, outputs, Context((), costs, procedure, inputs))):
            return plan
        given, needed = set(variables(*inputs)), set(variables(*inputs, *outputs))
        if costs and len(rule.body) > 2 and not (procedure and _is_test(procedure.predicate)):
            rule = Rule(rule.head, set_apart(rule.body, given, needed, rule.clause), rule.clause)
        counts = Counter([variable for literal in rule.body for variable in literal.variables])
        context = Context({v for v, n in counts.items() if n == 1 and v not in needed}, costs, procedure, inputs)
        best = self._complete(Plan(rule, inputs, [], outputs), [], context)
        if costs and best.work > 1000 and len(rule.body) > 1:
            starts = self._options(rule.body, given, context)
            for first in sorted(starts, key=_rank)[1:_STARTS]:
                if first.tier == Tier.READY:
                    other = self._complete(Plan(rule, inputs, [], outputs), [first], context)
                    best = other if other.work < 0.7 * best.work else best
        if costs:
            best = self._stopping_early(best, context)
            mark_liveness(best, many_inputs=procedure is None)
        return best

    def _left_recursive(self, rule: Rule, outputs: Row, context: Context) -> Plan | None:
        assert context.procedure
        predicate, given = context.procedure.predicate, set(variables(*context.inputs))
        general = generalized_left_recursion(rule, predicate, given) if predicate.component.growing else None
        if general is None or (first := self._step(general.body[0], given, context)).tier > Tier.LATE:
            return None
        plan = self._complete(Plan(general, context.inputs, [], outputs), [first], context)
        mark_liveness(plan, many_inputs=False)
        return plan

    def _stopping_early(self, plan: Plan, context: Context) -> Plan:
        """Once the outputs are bound, one solution of the other goals is enough; that matters where there are many."""
        bound, wanted, done = set(variables(*plan.inputs)), set(variables(*plan.outputs)), 0
        while done < len(plan.steps) and not wanted <= bound:
            bound.update(plan.steps[done].binds)
            done += 1
        later = plan.steps[done:]
        if not done or plan.rest or len(later) < 2 or max(accumulate([step.fanout for step in later], mul)) < _MANY:
            return plan
        rest = set_apart([step.literal for step in later], bound, (), plan.rule.clause)
        rule = Rule(plan.rule.head, [*(step.literal for step in plan.steps[:done]), *rest], plan.rule.clause)
        return self._complete(Plan(rule, plan.inputs, [], plan.outputs), plan.steps[:done], context)

    def _complete(self, plan: Plan, first: list[Step], context: Context) -> Plan:
        pending, bound, given = list(plan.rule.body), plan.bound, iter(first)
        bound.update(variables(*plan.inputs))
        while pending:
            step = next(given, None) or self.choose(pending, bound, context)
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

    def choose(self, pending: list[Literal], bound: Collection[Var], context: Context) -> Step:
        """The goal to run next."""
        options = self._options(pending, bound, context)
        best = min(options, key=_rank)
        if best.tier == Tier.READY and best.fanout > _MANY and len(best.binds) == len(best.literal.variables):
            place = options.index(best)
            return next((step for i, step in enumerate(options) if _spares(step, best, bound, i < place)), best)
        return best

    def _options(self, pending: list[Literal], bound: Collection[Var], context: Context) -> list[Step]:
        def by_modes(literal: Literal, reached: Collection[Var]) -> Step:
            return self._step(literal, reached, replace(context, costs=False))

        options, ready = [], 0
        for literal in pending:
            options.append(step := directed(self._step(literal, bound, context), pending, bound, by_modes))
            if step.tier in (Tier.LATE, Tier.OPEN) and (call := call_of(literal)):
                step.outlook = outlook(call, bound)
            ready += step.tier == Tier.READY
            if ready >= (_WINDOW if context.costs else 1):
                break
        return options

    def _step(self, literal: Literal, bound: Collection[Var], context: Context) -> Step:
        if isinstance(literal, Call):
            return self._call(literal, bound, context.unwanted, context)
        needs = literal.variables if isinstance(literal, Compare) else literal.needs
        if not all([variable in bound for variable in needs]):
            return Step(literal, Tier.WAITING)
        binds = [variable for variable in literal.variables if variable not in bound]
        if isinstance(literal, Compare | Evaluate):
            return Step(literal, Tier.READY, None, 1 if binds else 0.5, 0.2, binds)
        return self._nested(literal, bound, binds, context)

    def _nested(self, literal: Absent | Aggregate, bound: Collection[Var], binds: list[Var], context: Context) -> Step:
        call = literal.call
        inner = self._call(call, bound, call.variables if isinstance(literal, Absent) else (), context)
        tier = inner.tier
        if tier == Tier.OPEN and inner.access is not None:  # what stays open is local, unless the template has it
            template = variables(*literal.template) if isinstance(literal, Aggregate) else ()
            tier = Tier.LATE if all([v in bound or v in inner.binds for v in template]) else Tier.OPEN
        if tier == Tier.OPEN and isinstance(literal, Aggregate) and literal.kind in ("bag", "set", "only"):
            binds = []
        walks = isinstance(literal, Aggregate) and not counts_rows(literal, inner.access, bound)
        work = inner.work + (inner.fanout if walks else 0)
        return Step(literal, tier, inner.access, 1 if binds else 0.5, work, binds)

    def _call(self, call: Call, bound: Collection[Var], unwanted: Collection[Var], context: Context) -> Step:
        predicate = call.predicate
        free = [variable for variable in call.variables if variable not in bound]
        if not context.costs and _is_total(predicate):
            return Step(call, Tier.READY, binds=free)
        positions = tuple([i for i, arg in enumerate(call.args) if is_bound(arg, bound)])
        if not predicate.awaited.issubset(positions):
            return Step(call, Tier.WAITING)
        wanted = any([variable not in unwanted for variable in free])
        if (relation := predicate.relation) is not None:
            self.planned_sizes.setdefault(relation, len(relation))
            fanout = relation.fanout(positions) if wanted else min(len(relation), 0.5)
            unconnected = fanout > 1 and bool(bound) and len(free) == len(call.variables)
            return Step(call, Tier.READY, relation, fanout, 10 * fanout if unconnected else 1, free)
        if predicate.builtin is CALL:
            return Step(call, Tier.WAITING if type(call.args[0]) is Var and 0 not in positions else Tier.OPEN)
        if predicate.builtin and (mode := best_mode(predicate.builtin.modes, positions)):
            fanout = _builtin_fanout(call, mode) if wanted else 0.5
            return Step(call, Tier.READY, mode, fanout, 2, free, inexact=None if mode.exact else mode)
        if predicate.builtin and not predicate.rules:
            return Step(call, Tier.WAITING)
        return self._invoke(call, bound, unwanted, context)

    def _invoke(self, call: Call, bound: Collection[Var], unwanted: Collection[Var], context: Context) -> Step:
        predicate, maker = call.predicate, PatternMaker(bound, unwanted)
        pattern = maker.pattern(predicate, call.args)
        crowded = len(predicate.procedures) >= _MAX_PROCEDURES and pattern not in predicate.procedures
        if maker.too_deep or (crowded and maker.outputs):
            return Step(call, Tier.OPEN, binds=call.variables if _is_total(predicate) else ())
        callee = self.procedure(predicate, pattern)
        if context.procedure is not None and not context.costs:
            callee.readers[context.procedure] = None
        invocation = Invocation(callee, tuple(maker.inputs), tuple(maker.outputs))
        binds = [variable for i, variable in enumerate(maker.outputs) if i not in callee.open_outputs]
        step = Step(
            call, Tier.UNSAFE if not callee.safe else Tier.OPEN if callee.open_outputs else Tier.READY, invocation
        )
        step.binds = binds
        if callee.inexact:  # a recursive one stands for itself, or the description would grow with each round
            step.inexact = callee if predicate.cyclic else callee.inexact
        if context.costs and step.tier == Tier.READY:
            self._estimate(step, invocation, context)
        return step

    def _estimate(self, step: Step, invocation: Invocation, context: Context) -> None:
        callee = invocation.procedure
        component = callee.predicate.component
        if callee in self._planning or (callee.predicate.cyclic and _within(context, component)):
            step.fanout = (
                0.9 if not invocation.outputs else _RECURSIVE_FANOUT if invocation.inputs else _WHOLE_RECURSION
            )
            step.work = _RECURSIVE_FANOUT
            again = callee is context.procedure and invocation.inputs == context.inputs
            late = component.negative or (component.growing and not again and not descends(invocation, context.inputs))
        else:
            self.plans(callee)
            step.fanout, step.work, late = callee.rows, callee.work, callee.endless
        if late:
            step.tier = Tier.LATE


def _within(context: Context, component: Component) -> bool:
    return context.procedure is not None and context.procedure.predicate.component is component


def _is_total(predicate: Predicate) -> bool:
    """A helper in a rule's body shares the rule's component, but has modes of its own."""
    return predicate.component.total and (not predicate.helper or predicate.is_query)


def _is_test(predicate: Predicate) -> bool:
    """Whether `set_apart` made it."""
    return not predicate.component.members


def _is_plain(rule: Rule) -> bool:
    """Whether it is safe at a glance: a join of total predicates that binds its head."""
    if not all([type(literal) is Call and _is_total(literal.predicate) for literal in rule.body]):
        return False
    return {variable for literal in rule.body for variable in literal.variables}.issuperset(variables(*rule.head))


@recursive
def _drop_procedures(predicates: list[Predicate]) -> None:
    for predicate in predicates:
        predicate.procedures.clear()
        calls = [call_of(literal) for rule in predicate.rules for literal in rule.body]
        _drop_procedures([call.predicate for call in calls if call and call.predicate.helper])


def _builtin_fanout(call: Call, mode: Mode) -> float:
    match call.args:
        case (int(low), int(high), _) if call.predicate.key == ("between", 3):
            return min(max(high - low + 1, 0), HUGE)
        case (_, "inf" | "infinite", _) if call.predicate.key == ("between", 3):
            return HUGE
    return mode.fanout


def _rank(step: Step) -> tuple[float, ...]:
    """Filters first, by what they save for what they cost; then whatever multiplies the rows least."""
    if step.tier == Tier.READY:
        return step.tier, (step.fanout - 1) / step.work if step.fanout < 1 else step.fanout + step.work / 10
    if step.tier > Tier.OPEN:
        return (step.tier,)
    # Of those that may not end, tests go before generators. Ties go as written, which is what Prolog programs expect.
    slower = step.outlook == Outlook.ENDS and step.tier == Tier.OPEN
    binds = not isinstance(step.access, Invocation) or bool(step.access.outputs)
    return Tier.LATE, step.outlook, slower, binds, not isinstance(step.literal, Call)


def _spares(late: Step, generator: Step, bound: Collection[Var], written_first: bool) -> bool:
    """Whether a late goal should bind a variable of a generator that would otherwise make a cross product."""
    if late.tier != Tier.LATE or late.outlook == Outlook.ENDLESS or set(late.binds).isdisjoint(generator.binds):
        return False
    is_given = any(variable in bound for variable in late.literal.variables)
    return is_given and (written_first or late.outlook <= Outlook.ENDS or isinstance(late.literal, Aggregate))
