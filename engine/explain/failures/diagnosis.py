"""The search for why a goal is false. It needs no steering: each rule is relaxed until it nearly holds."""

from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice

from ....kb.clauses import Clause
from ....kb.errors import EvaluationError
from ....kb.goals import Aggregate, And, Atom, Forall, Goal, If, Not, Or, conjuncts, goal_of
from ....kb.stack import recursive
from ....kb.terms import Key, Row, Term, Var, args_of, is_ground, is_internal, is_number, key_of, struct, variables
from ....kb.unify import Bindings, canonical, rename, resolve, substitute, substitute_row, unify
from ...core.computed import Provider, provider_of
from ...core.snapshot import Snapshot
from ..asking import answers, holding_branches, is_helper
from ..goals import as_written, called, conditions_of, gap, negated, with_open_result
from ..proof import Condition, Proof
from ..prover import Prover
from ..rulebook import Rulebook
from .failure import Failure, Finding, Miss, shortened
from .near import near_facts
from .relaxation import Group, stages_of

_MAX_FORKS = 2_000  # goals with several rules, and rival values, that are looked into
_MAX_RIVALS = 50  # sets of values that are compared by how near they come further down
_MAX_COUNTEREXAMPLES = 5  # cases that are shown to break a `forall`: enough to see a pattern

# A recursion is followed while it has fuel. A step costs 1 if it has one rule, more if it also has a base case, and
# much where there are several rules or values to go on with.
_FUEL = 200_000  # twice the longest chain that the benchmark explains
_STEP_PAST_BASE_CASE = _FUEL // 64
_STEP_AT_FORK = _FUEL // 2


class Diagnoser:
    """Finds why goals are false in one state of a base. It prefers to blame the predicates in `changing`."""

    def __init__(self, base: Snapshot, prover: Prover, changing: Collection[Key] = ()) -> None:
        self._base, self._prover, self._rulebook = base, prover, base.theory.state(Rulebook)
        self._changing = changing
        self._known: dict[Row, Failure | None] = {}  # None while it is being looked into
        self._stages: dict[Row, tuple[list[Condition], list[list[Group]]]] = {}
        self._open: Counter[Key] = Counter()
        self._forks_left = _MAX_FORKS

    def diagnose(self, goal: Term) -> Failure:
        """Why a false goal is false, cut down to what is worth reading."""
        failure = shortened(self._failure(goal_of(goal), {}, _FUEL))
        self._add_evidence(failure)
        return failure

    def _add_evidence(self, root: Failure) -> None:
        """Add proofs and near facts to a failure. This is done last, so that they are found only for what is shown."""
        failures = list(root.failures())
        for each in failures:
            each.misses = [miss._replace(findings=self._shown(miss)) for miss in each.misses]
        findings = [finding for each in failures for miss in each.misses for finding in miss.findings]
        for finding in findings:
            finding.proof = self._proof(finding.goal, is_answer=is_ground(finding.goal)) if finding.supplied else None
        shown: set[Term] = {finding.goal for finding in findings}
        for each in failures:
            each.evidence = [proof for goal in each.instead if (proof := self._proof(goal))]
            if each.reason == "missing" or (each is root and key_of(each.goal) in self._base.store.relations):
                found = near_facts(self._base, each.goal)
                each.near = [near for near in found if (near.mistake or near.fact) not in shown]
                shown.update(near.mistake or near.fact for near in each.near)

    def _shown(self, miss: Miss) -> list[Finding]:
        """The findings of a miss, with each choice that held opened, and without the context of a concept that held."""
        context, shown = miss.clause.context if miss.clause else (), []
        for place, finding in enumerate(miss.findings):
            if finding.outcome != "held":
                shown.append(finding)
            elif place not in context:
                shown += [
                    finding if goal == finding.goal else replace(finding, goal=goal, written=None)
                    for goal in next(iter(holding_branches(self._base, finding.goal, only_first=True)), [finding.goal])
                ]
        return shown

    def _proof(self, goal: Term, is_answer: bool = False) -> Proof | None:
        """A proof of a goal, or None if finding one raises an error that the user's own goal never reached."""
        with suppress(EvaluationError):
            return self._prover.shallowest(goal) if is_answer else self._prover.proof(goal)
        return None

    # One goal

    @recursive
    def _failure(self, written: Goal, values: Bindings, fuel: int) -> Failure:
        """Why a goal is false once its variables have `values`."""
        goal = substitute(written.term, values)
        if (inner := called(self._base, goal)) is not goal:
            return self._failure(goal_of(inner), {}, fuel)
        identity, key = canonical((goal,)), key_of(goal)
        if identity in self._known:
            return self._known[identity] or Failure(goal, "circular")
        if (kept := self._kept_instead(goal)) is not None:
            return Failure(goal, "test", instead=[kept])
        has_rules = bool(self._rulebook.rules(key))
        if has_rules and (self._forks_left <= 0 or (fuel <= 0 and self._open[key])):
            return Failure(goal, "unexplored")
        self._known[identity] = None
        self._open[key] += 1
        failure = self._by_rules(goal, fuel) if has_rules else self._by_form(goal, written, values, fuel)
        failure.is_helper = has_rules and is_helper(self._base, key)
        self._open[key] -= 1
        self._known[identity] = failure
        return failure

    def _kept_instead(self, goal: Term) -> Term | None:
        """The goal with another value, if its relation keeps only the best value and has one for these arguments."""
        if type(goal) is Var or not (best := self._base.store.kept_extreme(key_of(goal))):
            return None
        other = struct(key_of(goal)[0], *[Var() if i == best[0] else arg for i, arg in enumerate(args_of(goal))])
        return other if self._base.holds(other) else None

    def _by_form(self, goal: Term, written: Goal, values: Bindings, fuel: int) -> Failure:
        """The failure of a goal that has no rules. It is `written` with `values` put in."""
        match written:
            case And() | Or() | If():
                known = {variable: values[variable] for variable in written.variables if variable in values}
                bodies = [body for body in written.branches if not _gives_another_result(body, written, known)]
                bodies = [body for body in bodies if "fail" not in [part.term for part in body.conjuncts]] or bodies
                return _ranked(goal, [self._miss(goal, None, body, known, fuel) for body in bodies or written.branches])
            case Not(Not(inner)):
                return self._failure(inner, values, fuel)
            case Not():
                return Failure(goal, "exception", instead=args_of(goal))
            case Forall():
                return self._by_counterexamples(goal, substitute(negated(written).term, values), fuel)
            case Aggregate():
                return Failure(goal, "test", instead=[substitute(with_open_result(written).term, values)])
            case Atom(is_comparison=True):
                return Failure(goal, "test", gap=gap(goal))
            case Atom(Var()) if type(goal) is not Var:
                return self._by_form(goal, goal_of(goal), {}, fuel)
        if provider := provider_of(self._base, key_of(goal)):
            return self._by_provider(goal, provider)
        return Failure(goal, "missing" if self._base.kind_of(key_of(goal)) in ("user", "undefined") else "test")

    def _by_rules(self, goal: Term, fuel: int) -> Failure:
        own = rename(goal)
        unifiers = [(rule, unify(own, rule.head)) for rule in self._rulebook.fitting(goal)]
        fitting = [(rule, bindings) for rule, bindings in unifiers if bindings is not None]
        if not fitting:
            return Failure(goal, "missing", note="no rule's head fits")
        if self._open[key_of(goal)] > 1:
            fuel -= {1: 1, 2: _STEP_PAST_BASE_CASE}.get(len(fitting), _STEP_AT_FORK)
        self._forks_left -= len(fitting) > 1
        misses = []
        for rule, bindings in fitting:
            values = {variable: resolve(variable, bindings) for variable in variables(rule.head)}
            misses.append(self._miss(resolve(own, bindings), rule, rule.goal, values, fuel))
        if len(misses) == 1 and len(misses[0].findings) == 1 and is_internal(key_of(misses[0].findings[0].goal)):
            return replace(misses[0].failures[0], goal=goal)
        return _ranked(goal, misses)

    def _by_counterexamples(self, goal: Term, counterexample: Term, fuel: int) -> Failure:
        """The failure of a `forall`, given the goal `Condition, not Action` that finds the cases which break it."""
        cases = list(islice(answers(self._base, counterexample), _MAX_COUNTEREXAMPLES + 1))
        findings: dict[Term, Finding] = {}
        for *held, last in map(conjuncts, cases[:_MAX_COUNTEREXAMPLES]):
            if (failed := args_of(last)[0]) not in findings:
                findings |= {part: Finding(part, "held") for part in held}
                findings[failed] = Finding(failed, "failed", self._failure(goal_of(failed), {}, fuel))
        note = f"the first {_MAX_COUNTEREXAMPLES} cases that fail" if len(cases) > _MAX_COUNTEREXAMPLES else ""
        return Failure(goal, "misses", [Miss(None, list(findings.values()))], note=note)

    def _by_provider(self, goal: Term, provider: Provider) -> Failure:
        goals, note, *_ = provider.whynot(self._base, goal)
        findings = [Finding(each, "failed", Failure(each, "test")) for each in goals if not self._base.holds(each)]
        return Failure(goal, "category", [Miss(None, findings)] if findings else [], goals, note=note)

    # One body

    def _miss(self, goal: Term, rule: Clause | None, body: Goal, values: Bindings, fuel: int) -> Miss:
        """The nearest that one rule's body, or one branch, comes to holding when its variables have `values`."""
        given = {variable: value for variable, value in values.items() if is_ground(value)}
        if len(given) < len(values):
            body = body.substitute({variable: value for variable, value in values.items() if variable not in given})
        if (identity := (body.term, *given)) not in self._stages:
            conditions = conditions_of(body)
            self._stages[identity] = conditions, stages_of(self._base, conditions, list(given), self._may_not_end)
        conditions, stages = self._stages[identity]
        for groups in stages:
            nearest = [self._nearest(group, given, fuel) for group in groups]
            found = {condition: finding for each, _ in nearest for condition, finding in each.items()}
            if any(finding.failure for finding in found.values()):
                break
        values = given | {variable: value for _, each in nearest for variable, value in each.items()}
        findings = [found.get(c) or Finding(substitute(c.goal, values), "untried") for c in conditions]
        for (form, _), finding in zip(conditions, findings):
            finding.written = as_written(form, values)
        objects = {v: value for v, value in values.items() if v not in given and not is_number(value)}
        return Miss(rule, findings, None if (lead := substitute(goal, objects)) == goal else lead)

    def _may_not_end(self, goal: Goal) -> bool:
        """Whether a goal goes on with a recursion that builds new values, which the rest of its body must stop."""
        calls = [atom.term for atom in goal.atoms() if self._rulebook.rules(atom.key)]
        components = [self._base.program.component(atom) for atom in calls]
        growing = [each for each in components if each.growing or each.bottom_up_only]
        return any(self._open[member.key] for each in growing for member in each.members)

    def _nearest(self, group: Group, given: Bindings, fuel: int) -> tuple[dict[Condition, Finding], Bindings]:
        """What became of each condition in a group under the values that come nearest, and those values."""
        relaxation, rows = group.nearest(tuple(given.values()), self._changing)
        closest = relaxation.closest(rows, given, _MAX_RIVALS if relaxation.failed else 1)
        rivals = [given | relaxation.bindings(row) for row in closest]
        failures, values = self._least_false(relaxation.failed, rivals, fuel)
        findings = {
            each: Finding(substitute(each.goal, values), "held", supplied=each in relaxation.suppliers)
            for each in relaxation.held
        }
        for each, failure in zip(relaxation.failed, failures):
            goal = called(self._base, substitute(each.goal, values))
            findings[each] = Finding(goal, "failed", failure, rivals=len(rows) - 1)
        return findings, values

    def _least_false(
        self, failed: Sequence[Condition], rivals: list[Bindings], fuel: int
    ) -> tuple[list[Failure], Bindings]:
        """The failures of some conditions under the rival values that have the fewest causes, and those values."""
        if len(rivals) == 1:
            return [self._failure(each.form, rivals[0], fuel) for each in failed], rivals[0]
        recurs = any(self._open[key_of(each.goal)] for each in failed)
        tried = []
        for values in rivals:
            failures = [self._failure(each.form, values, fuel - recurs * _STEP_AT_FORK) for each in failed]
            distance = Miss(None, [Finding(each.goal, "failed", each) for each in failures]).distance
            tried.append((distance, failures, values))
            is_best = not distance.dead_end and distance.causes == len(failed)
            if (is_best or recurs or self._forks_left <= 0) and all(each.reason != "circular" for each in failures):
                break
            self._forks_left -= 1
        return min(tried, key=lambda each: each[0])[1:]


def _ranked(goal: Term, misses: list[Miss]) -> Failure:
    return Failure(goal, "misses", misses if len(misses) == 1 else sorted(misses, key=lambda miss: miss.distance))


def _gives_another_result(branch: Goal, choice: Goal, known: Bindings) -> bool:
    """Whether a branch of an if-then-else sets a result to another value than the one that is asked for.

    In `(A >= 65 -> T = senior ; T = adult)`, the second branch is no way for `T` to be `senior`.
    """
    tests = [test for part in choice.walk() if isinstance(part, If) for test in part.condition.conjuncts]
    results = [each for each in branch.conjuncts if isinstance(each, Atom) and each.is_unification]
    sides = [substitute_row(each.args, known) for each in results if each not in tests]
    return bool(tests) and not isinstance(choice, And) and any(unify(left, right) is None for left, right in sides)
