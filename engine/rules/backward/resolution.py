"""Depth-first resolution of goals whose arguments hold variables, with a trail.

Compiled plans hand over to it when an answer may be open. The next goal is planned once for each way in which the
variables are instantiated. One with ground inputs runs as a compiled join, and any other call is *unfolded*: its rules
run here, on the caller's own terms, so nothing is copied. What neither can do is copied and goes to `open_goals.py`.

Unfolding has no tables, so it is given up, and the goals start again, wherever it could differ from tabling: in a
recursion deeper than its arguments explain, at an error, and in a search that repeats itself. Answers are a set, so
finding some of them twice does no harm.
"""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import replace
from functools import partial, reduce
from typing import Any, TypeAlias

from ....kb.clauses import Clause
from ....kb.errors import EvaluationError, KBError
from ....kb.goals import PRIMITIVES, RESERVED
from ....kb.stack import recursive
from ....kb.terms import NIL, Row, Struct, Term, Var, has_compound, make_list, struct, variables
from ....kb.unify import Bindings, apart, canonical, resolve_row, unify_rows
from ..analysis.literals import CALL, Absent, Call, Evaluate, Predicate, Rule, call_of, may_cycle
from ..analysis.ordering import Situation
from ..analysis.procedures import Invocation, JoinPlan, Outlook, Scan, Step, Tier
from ..builtins import Mode
from ..compiler import cells
from ..compiler.cells import (
    FREE,
    GROUND,
    LARGE,
    PARTIAL,
    Cell,
    Trail,
    Value,
    each_unifier,
    each_value,
    followed,
    instantiation,
    to_terms,
    to_values,
)
from ..compiler.codegen import Answers, Style, compile_body
from ..compiler.heads import compile_arguments, compile_heads
from .blame import Unbound, located
from .open_goals import Chainer, OpenGoals, unifiers
from .unfolding import Frame, GiveUp, Goals, Unfolding

# Runs one goal, given an environment, a level of recursion and the frame to go on with. It gives a frame a solution.
Action: TypeAlias = Callable[[list[Value], int, Frame], Iterator[Frame]]

_NOTHING: Iterator[Frame] = iter(())

# What the planner is shown in place of a value with variables. They are too deep for it to compile a call for.
_ITEMS = [Var() for _ in range(4)]
_STAND_INS: dict[int, Term] = {
    cells.CLOSED_LIST: make_list(_ITEMS, NIL),
    cells.OPEN_LIST: make_list(_ITEMS, Var()),
    PARTIAL: Struct("f", (make_list(_ITEMS),)),
}


class Resolution:
    def __init__(self, chainer: Chainer) -> None:
        self._chainer = chainer
        self.open_goals = OpenGoals(chainer, self._solve_rule)
        self.unfolding = Unfolding(chainer.solver.controls)
        self._starts: dict[object, Goals] = {}
        self._trail: Trail = []
        self._goal: Any = None  # the tabled call whose answers are being found

    # Starting

    def resume(self, plan: JoinPlan, values: Bindings, out: Answers, goal: Any) -> None:
        """Add a plan's outputs to `out` for each solution of the goals that it left."""
        if plan not in self._starts:
            self._starts[plan] = Goals.of(Rule(tuple(values), plan.rest, plan.rule.clause), None)
        goals = self._starts[plan]
        self._solve(goals, resolve_row(goals.layout.terms, values), resolve_row(plan.outputs, values), out, goal)

    def _solve_rule(self, rule: Rule, args: Row, out: Answers, goal: Any) -> None:
        """Add the values of a call's variables to `out`, for each way in which one rule proves it."""
        if (bindings := unify_rows(args := apart(args), rule.head)) is not None:
            goals = self.start(rule, None)
            answer = resolve_row(variables(*args), bindings)
            self._solve(goals, resolve_row(goals.layout.terms, bindings), answer, out, goal)

    def start(self, rule: Rule, unfolded: Predicate | None) -> Goals:
        """All the goals of a rule."""
        if (rule, unfolded) not in self._starts:
            self._starts[rule, unfolded] = Goals.of(rule, unfolded)
        return self._starts[rule, unfolded]

    @recursive
    def _solve(self, goals: Goals, environment: Row, answer: Row, out: Answers, goal: Any) -> None:
        outer = self._trail, self._goal
        if self.unfolding.growth_limit != self._chainer.solver.controls.growth_limit:
            self.unfolding.reset()
        try:
            while True:
                self._trail, self._goal, known = [], goal, dict[Var, Cell]()
                last = None, to_values(answer, known), 0, None
                try:
                    return self._search((goals, to_values(environment, known), 0, last) if goals.pending else last, out)
                except GiveUp as reason:
                    self.unfolding.give_up(reason)
        finally:
            self._trail, self._goal = outer

    def _search(self, first: Frame, out: Answers) -> None:
        """Each choice point gives the frames to try in turn, and undoes its bindings in between."""
        choices, unfolding = [iter([first])], self.unfolding
        while choices:
            for frame in choices[-1]:
                goals, environment, level, then = frame
                if goals is None:
                    out[canonical(to_terms(environment))] = None
                    continue
                unfolding.countdown -= 1
                if unfolding.countdown < 0:
                    unfolding.inspect(frame)
                values, kinds = list(environment), 0
                for place, weight in goals.places:
                    value = values[place]
                    while type(value) is list:
                        if (value := value[0]) is None:
                            kinds += FREE * weight
                            break
                        values[place] = value
                    if type(value) is tuple:
                        kinds += (kind := PARTIAL if goals.is_last_call else instantiation(value)) * weight
                        if kind == GROUND:
                            values[place] = to_terms([value])[0]
                action = goals.actions.get(kinds)
                if action is None:
                    action = goals.actions[kinds] = self._plan(goals, kinds)
                if (frames := action(values, level, then)) is not _NOTHING:
                    choices.append(frames)
                    break
            else:
                choices.pop()

    # Choosing a goal

    def _plan(self, goals: Goals, digits: int) -> Action:
        """How to go on whenever the variables of the pending goals are instantiated as these digits say."""
        if goals.is_tail_recursion:
            return self._unfolder(goals, 0) or partial(self._copying, goals)
        kinds = {goals.layout.variables[place]: digits // weight % cells.KINDS for place, weight in goals.places}
        stand_ins = {variable: _STAND_INS[kind] for variable, kind in kinds.items() if kind in _STAND_INS}
        ground = {variable for variable, kind in kinds.items() if kind in (GROUND, LARGE)}
        literals = [literal.under(stand_ins) for literal in goals.pending]
        step = self._chainer.solver.planner.choose(literals, ground, Situation())
        negations = [each for each in literals if type(each) is Absent and ground.issuperset(each.needs)]
        if negations and goals.recurs_in(step.literal):  # with no tables, a recursion must not run in vain
            step = self._chainer.solver.planner.choose([*negations], ground, Situation())
        index = literals.index(step.literal)
        literal, copying = goals.pending[index], partial(self._copying, goals)
        own = {kinds.get(variable, FREE) for variable in literal.variables}
        is_plain, is_endless = own <= {GROUND, FREE}, step.outlook == Outlook.ENDLESS
        if step.tier > Tier.OPEN or (is_endless and not goals.recurs_in(literal)):
            return copying
        if step.inexact and (goals.unfolded or len(literals) > 1):  # whether it must wait depends on shared variables
            return copying
        if (call := call_of(literal)) and call.predicate.builtin is CALL:
            is_test = type(literal) is Absent and is_plain and set(call.variables) <= set(literal.needs)
            return ((call is literal or is_test) and self._unfolder(goals, index, (index, step))) or copying
        if type(step.access) in (Mode, Scan) and LARGE in own:  # a builtin needs a copy, and its rules do not
            by_rules = goals.recurs_in(literal) or (type(literal) is Call and literal.predicate.key == ("append", 3))
            return (by_rules and self._unfolder(goals, index)) or copying
        if type(step.access) in (Mode, Scan) and not is_plain:
            return partial(copying, chosen=(index, step))
        is_open = step.tier == Tier.OPEN or bool(step.callee and any(plan.rest for plan in step.callee.plans))
        may_unfold = type(step.access) not in (Mode, Scan) and (is_open or not is_plain or goals.recurs_in(literal))
        otherwise = (may_unfold and self._unfolder(goals, index)) or copying
        # A call from outside keeps its routine, which remembers its answers for the next caller.
        is_routine = type(literal) is Call and type(step.access) is Invocation and not goals.unfolded
        if not is_plain or (is_open and not is_routine and (otherwise is not copying or step.tier == Tier.OPEN)):
            return otherwise
        if step.outlook > Outlook.ENDS and (stand_ins or (type(literal) is Call and has_compound(literal.args))):
            return otherwise
        alone = self._joiner(goals, [(index, step)], ground, otherwise)
        tests = self._tests_after(goals, index, step, kinds) if type(step.access) is not Invocation else []
        return self._joiner(goals, [(index, step), *tests], ground, alone) if tests else alone

    def _tests_after(self, goals: Goals, index: int, step: Step, kinds: dict[Var, int]) -> list[tuple[int, Step]]:
        """The arithmetic and the lookups that would come next, while each has one solution at most."""
        found: list[tuple[int, Step]] = []
        ground = {variable for variable, kind in kinds.items() if kind == GROUND}
        while True:
            goals, ground = goals.without(index), ground.union(step.binds)
            plain = [each for each in goals.pending if all(kinds.get(v, FREE) <= FREE for v in each.variables)]
            if not plain:
                return found
            step = self._chainer.solver.planner.choose(plain, ground, Situation())
            if step.tier != Tier.READY or type(step.access) is Invocation or step.inexact:
                return found
            if step.binds and type(step.literal) is not Evaluate:
                return found
            found.append((index := goals.pending.index(step.literal), step))

    # The three ways to run a goal

    def _joiner(self, goals: Goals, chosen: list[tuple[int, Step]], ground: set[Var], otherwise: Action) -> Action:
        """Run some goals as compiled code, from their ground variables to their free ones."""
        (index, step), rest = chosen[0], reduce(Goals.without, [index for index, _ in chosen], goals)
        used = dict.fromkeys([variable for _, each in chosen for variable in each.literal.variables])
        inputs = tuple([variable for variable in used if variable in ground])
        outputs = tuple([variable for variable in used if variable not in ground])
        steps = [replace(each, binds=outputs, live=outputs) for _, each in chosen]
        plan = JoinPlan(Rule((), goals.pending, goals.clause), inputs, steps, outputs)
        # A builtin or a relation gives no row twice, so its rows go into a list and are not hashed.
        style, answers = (Style(), dict) if type(step.access) is Invocation else (Style(recursion="direct"), list)
        body = compile_body([plan], style).function(self._chainer)
        given, wanted = [goals.layout.getter(row) for row in (inputs, outputs)]
        callee = step.literal.predicate if type(step.literal) is Call and type(step.access) is Invocation else None
        is_open = step.tier == Tier.OPEN

        def run(values: list[Value], level: int, then: Frame) -> Iterator[Frame]:
            targets = wanted(values)
            is_aliased = len(targets) > 1 and len({*map(id, targets)}) < len(targets)
            if is_aliased or (callee and self._may_wait_for(callee)):
                return otherwise(values, level, then)
            try:
                rows = body(given(values), answers(), None)
            except KBError as error:
                if len(chosen) > 1:  # one at a time, so that the guards see what the earlier goals bind
                    return otherwise(values, level, then)
                return self._after_error(error, step, goals, index, (values, level, then), ())
            if not rows:
                return _NOTHING
            following = (rest, values, level, then) if rest.pending else then
            if is_open:
                return each_unifier((to_values(row, {}) for row in rows), targets, following, self._trail)
            return each_value(rows, targets, following, self._trail) if targets else iter((following,))

        return run

    def _unfolder(self, goals: Goals, index: int, chosen: tuple[int, Step] | None = None) -> Action | None:
        """Run a call by its rules, if it is of a kind that may be. A `call/N`, negated or not, comes as `chosen`."""
        literal, unfolding = goals.pending[index], self.unfolding
        call = call_of(literal) if chosen else literal
        if type(call) is not Call or not unfolding.suits(call.predicate):
            return None
        callee, rest, recurs = call.predicate, goals.without(index), goals.recurs_in(call)
        arguments = compile_arguments(goals.layout, call.args).function(self._chainer)
        rules = partial(self._closure, callee, call is not literal) if callee.builtin is CALL else self._rules(callee)

        def run(values: list[Value], level: int, then: Frame) -> Iterator[Frame]:
            if not unfolding.allows(callee):
                return self._copying(goals, values, level, then)
            args, following = arguments(values), (rest, values, level, then) if rest.pending else then
            frames = rules(args, unfolding.deeper(callee, args, level) if recurs else 0, following, self._trail)
            return frames or self._copying(goals, values, level, then, chosen=chosen)

        return run

    def _rules(self, predicate: Predicate) -> Any:
        made = predicate.component.compiled
        if (predicate, "heads") not in made:
            made[predicate, "heads"] = compile_heads(predicate, lambda rule, on: on.resolution.start(rule, predicate))
        return self._chainer.link(made[predicate, "heads"])

    def _closure(
        self, caller: Predicate, negated: bool, args: Row, level: int, then: Frame, _: Trail
    ) -> Iterator[Frame] | None:
        """Go on with the goal that a `call/N` stands for, or with its negation; None unless that goal is atomic."""
        closure = followed(args[0])
        name, *given = (closure.name, *closure.args) if type(closure) is Struct else _parts(closure)
        key = name, len(given) + len(args) - 1
        if caller.key[0] != "call" or type(name) is not str or (key in RESERVED and key not in PRIMITIVES):
            return None
        if (caller, key, negated) not in self._starts:
            head = tuple([Var() for _ in range(key[1])])
            goal = struct(name, *head)
            called = self.open_goals.called(Call(caller, (goal,)))
            rule = Rule(head, [Absent(called, head) if negated else called], Clause(goal))
            self._starts[caller, key, negated] = Goals.of(rule, caller)
        goals, values = self._starts[caller, key, negated], (*given, *args[1:])
        return iter([(goals, values, level, then)]) if goals.layout.terms == goals.head else None

    def _copying(
        self,
        goals: Goals,
        values: list[Value],
        level: int,
        then: Frame,
        postponed: Collection[int] = (),
        chosen: tuple[int, Step] | None = None,
    ) -> Iterator[Frame]:
        """Choose a goal by copies of the terms as they really are, unless one is `chosen`, and run it on those."""
        known: dict[Var, Cell] = {}
        if chosen:
            index, step = chosen[0], replace(chosen[1], literal=goals.copies(values, known, chosen[0])[0])
        else:
            literals = goals.copies(values, known)
            step = self.open_goals.choose([literal for i, literal in enumerate(literals) if i not in postponed])
            index = literals.index(step.literal)
        call, rest = step.literal, goals.without(index)
        if goals.unfolded and (step.inexact or (step.outlook == Outlook.ENDLESS and type(call) is Call)):
            raise GiveUp(goals.unfolded)  # a goal of its caller may have to go first
        is_open = type(call) is Call and call.predicate.builtin is not CALL and self.unfolding.allows(call.predicate)
        if is_open and step.tier == Tier.OPEN and step.outlook < Outlook.ENDLESS and not postponed:
            if goals.pending[index] not in goals.actions:
                goals.actions[goals.pending[index]] = self._unfolder(goals, index)
            unfolder: Action | None = goals.actions[goals.pending[index]]
            if unfolder:
                return unfolder(values, level, then)
        waiting = partial(_Waiting, self, rest, values, then[1], known)
        try:
            solutions = self.open_goals.solutions(step, waiting, self._goal)
        except KBError as error:
            return self._after_error(error, step, goals, index, (values, level, then), postponed)
        free = call.variables
        rows = (to_values(resolve_row(free, bindings), dict(known)) for bindings in solutions)
        following = (rest, values, level, then) if rest.pending else then
        return each_unifier(rows, [known[each] for each in free], following, self._trail)

    def _may_wait_for(self, callee: Predicate) -> bool:
        return self._goal is not None and may_cycle(self._goal.calls.predicate, callee)

    @recursive
    def _after_error(
        self, error: KBError, step: Step, goals: Goals, index: int, where: Any, postponed: Collection[int]
    ) -> Iterator[Frame]:
        """Raise the error of a goal, unless it can run later or the other goals would fail anyway."""
        if goals.unfolded and isinstance(error, EvaluationError):
            raise GiveUp(goals.unfolded)
        values, level, then = where
        literals = goals.copies(values, {})
        rest = [literal for i, literal in enumerate(literals) if i != index]
        others = [literal for i, literal in enumerate(literals) if i != index and i not in postponed]
        if isinstance(error, Unbound) and others and self.open_goals.choose(others).tier < Tier.WAITING:
            # Only running it showed that it lacks an input, which another goal may give.
            return self._copying(goals, values, level, then, [*postponed, index])
        if step.tier == Tier.WAITING or not isinstance(error, EvaluationError) or self.open_goals.might_hold(rest, {}):
            rule, database = Rule((), literals, goals.clause), self._chainer.solver.database
            raise located(database, error, rule, literals[index], {}).with_traceback(None) from error.__cause__
        return _NOTHING


class _Waiting:
    """The rest of a rule, waiting for a recursive call's answers, which are values for `pattern`."""

    def __init__(
        self,
        owner: Resolution,
        rest: Goals,
        values: list[Value],
        answer: Value,
        known: dict[Var, Cell],
        pattern: Row,
    ) -> None:
        if rest.unfolded:  # its callers would have to be saved too
            raise GiveUp(rest.unfolded)
        self._owner, self._rest, self._sizes = owner, rest, (len(values), len(values) + len(answer))
        self._saved = to_terms([*values, *answer, *to_values(pattern, known)])

    def run(self, rows: Iterable[Row], saved: Row, out: Answers, goal: Any) -> None:
        first, second = self._sizes
        for bindings in unifiers(self._saved[second:], rows):
            terms = resolve_row(self._saved[:second], bindings)
            self._owner._solve(self._rest, terms[:first], terms[first:], out, goal)


def _parts(value: Value) -> tuple[Value, ...]:
    return value if type(value) is tuple else (value,)
