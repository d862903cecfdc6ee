"""The search for why a goal is false. It needs no steering: each rule is relaxed until it nearly holds."""

from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice

from ....kb.clauses import Clause, atoms_in, conjoin, conjuncts, operands
from ....kb.errors import EvaluationError
from ....kb.stack import recursive
from ....kb.terms import Key, Row, Struct, Term, Var, args_of, is_ground, is_number, key_of, variables
from ....kb.unify import Bindings, canonical, rename, resolve, substitute, substitute_row, unify
from ...concepts.context import context_goals
from ...core.base import Base
from ...core.computed import Provider, provider_of
from ..asking import answers
from ..goals import (
    AGGREGATES,
    CHOICES,
    COMPOUNDS,
    branches,
    called,
    conditions_of,
    gap,
    is_comparison,
    is_hidden,
    negated,
)
from ..proof import Condition, Proof
from ..prover import Prover
from ..rulebook import Rulebook
from .failure import Failure, Finding, Miss, shortened
from .near import near_facts
from .relaxation import Group, stages_of

_MAX_FORKS = 2_000  # goals with several rules, and rival values, that are looked into
_MAX_RIVALS = 50  # sets of values that are compared by how near they come further down
_MAX_COUNTEREXAMPLES = 5

# A recursion is followed while it has fuel. A step costs 1 if it has one rule, more if it also has a base case, and
# much where there are several rules or values to go on with.
_FUEL = 200_000
_STEP_PAST_BASE_CASE = _FUEL // 64
_STEP_AT_FORK = _FUEL // 2


class Diagnoser:
    """Good for one state of the base."""

    def __init__(self, base: Base, prover: Prover, changing: Collection[Key] = ()) -> None:
        self._base, self._prover, self._rulebook = base, prover, base.state(Rulebook)
        self._changing = changing
        self._known: dict[Row, Failure | None] = {}  # None while it is being looked into
        self._stages: dict[Row, list[list[Group]]] = {}
        self._open: Counter[Key] = Counter()
        self._forks_left = _MAX_FORKS

    def diagnose(self, goal: Term) -> Failure:
        """The goal must be false."""
        failure = shortened(self._failure(goal, {}, _FUEL))
        self._add_evidence(failure)
        return failure

    def _add_evidence(self, root: Failure) -> None:
        """Proofs and near facts are found last, and so only for what is shown."""
        failures = list(root.failures())
        for each in failures:
            each.misses = [miss._replace(findings=self._shown(miss)) for miss in each.misses]
        findings = [finding for each in failures for miss in each.misses for finding in miss.findings]
        for finding in findings:
            finding.proof = self._proof(finding.goal) if finding.supplied else None
        shown: set[Term] = {finding.goal for finding in findings}
        for each in failures:
            each.evidence = [proof for goal in each.instead if (proof := self._proof(goal))]
            if each.reason == "missing" or (each is root and key_of(each.goal) in self._base.store.relations):
                found = near_facts(self._base, each.goal)
                each.near = [near for near in found if (near.slip or near.fact) not in shown]
                shown.update(near.slip for near in each.near)

    def _shown(self, miss: Miss) -> list[Finding]:
        """The findings of a miss, with each choice that held opened, and without the context of a concept that held."""
        context, shown = context_goals(miss.clause) if miss.clause else (), []
        for place, finding in enumerate(miss.findings):
            if finding.outcome != "held":
                shown.append(finding)
            elif place not in context:
                shown += [replace(finding, goal=goal) for goal in self._held_parts(finding.goal)]
        return shown

    def _held_parts(self, goal: Term) -> list[Term]:
        """A true goal as it is; or, for a choice, the goals of the first branch that holds, with their values."""
        for branch in branches(goal, ()) if key_of(goal) in CHOICES else ():
            with suppress(EvaluationError):
                if (answer := next(answers(self._base, branch), None)) is not None:
                    return [part for each in conjuncts(answer) for part in self._held_parts(each)]
        return [goal]

    def _proof(self, goal: Term) -> Proof | None:
        """None if it raises an error, which the goal that was asked never got as far as."""
        with suppress(EvaluationError):
            return self._prover.proof(goal)
        return None

    # One goal

    @recursive
    def _failure(self, written: Term, values: Bindings, fuel: int) -> Failure:
        goal = called(self._base, substitute(written, values))
        identity = canonical((goal,))
        if identity in self._known:
            return self._known[identity] or Failure(goal, "circular")
        key = key_of(goal)
        has_rules = bool(self._rulebook.rules(key))
        if has_rules and (self._forks_left <= 0 or (fuel <= 0 and self._open[key])):
            return Failure(goal, "unexplored")
        self._known[identity] = None
        self._open[key] += 1
        if key in COMPOUNDS:
            failure = self._by_branches(goal, written if key_of(written) == key else goal, values, fuel)
        elif has_rules:
            failure = self._by_rules(goal, fuel)
        elif self._base.kind_of(key) in ("user", "undefined"):
            failure = Failure(goal, "missing")
        else:
            failure = self._by_builtin(goal, fuel)
        self._open[key] -= 1
        self._known[identity] = failure
        return failure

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
            misses.append(self._miss(resolve(own, bindings), rule, rule.body, values, fuel))
        if len(misses) == 1 and len(misses[0].findings) == 1 and is_hidden(misses[0].findings[0].goal):
            return replace(misses[0].failures[0], goal=goal)
        return _ranked(goal, misses)

    def _by_branches(self, goal: Term, written: Term, values: Bindings, fuel: int) -> Failure:
        known = {variable: values[variable] for variable in variables(written) if variable in values}
        bodies = branches(written, known) if key_of(goal) in CHOICES else [written]
        bodies = [body for body in bodies if not _gives_another_result(body, written, known)] or bodies
        return _ranked(goal, [self._miss(goal, None, body, known, fuel) for body in bodies])

    def _by_builtin(self, goal: Term, fuel: int) -> Failure:
        key, args = key_of(goal), args_of(goal)
        if key == ("not", 1):
            return Failure(goal, "exception", instead=args)
        if key == ("forall", 2):
            return self._by_counterexamples(goal, fuel)
        if key in AGGREGATES:
            return Failure(goal, "test", instead=[Struct(key[0], (*args[:2], Var()))])
        if explainer := provider_of(self._base, key):
            return self._by_explainer(goal, explainer)
        return Failure(goal, "test", gap=gap(goal) if is_comparison(goal) else 0)

    def _by_counterexamples(self, goal: Term, fuel: int) -> Failure:
        cases = list(islice(answers(self._base, negated(goal)), _MAX_COUNTEREXAMPLES + 1))
        findings: dict[Term, Finding] = {}
        for *held, last in map(conjuncts, cases[:_MAX_COUNTEREXAMPLES]):
            if (failed := args_of(last)[0]) not in findings:
                findings |= {part: Finding(part, "held") for part in held}
                findings[failed] = Finding(failed, "failed", self._failure(failed, {}, fuel))
        note = f"the first {_MAX_COUNTEREXAMPLES} cases that fail" if len(cases) > _MAX_COUNTEREXAMPLES else ""
        return Failure(goal, "misses", [Miss(None, list(findings.values()))], note=note)

    def _by_explainer(self, goal: Term, explainer: Provider) -> Failure:
        goals, note, _ = explainer.whynot(self._base, goal)
        findings = [Finding(each, "failed", Failure(each, "test")) for each in goals if not self._base.holds(each)]
        return Failure(goal, "category", [Miss(None, findings)] if findings else [], goals, note=note)

    # One body

    def _miss(self, goal: Term, rule: Clause | None, body: Term, values: Bindings, fuel: int) -> Miss:
        given = {variable: value for variable, value in values.items() if is_ground(value)}
        if len(given) < len(values):
            body = substitute(body, {variable: value for variable, value in values.items() if variable not in given})
        if (identity := (body, *given)) not in self._stages:
            self._stages[identity] = stages_of(self._base, body, list(given), self._may_go_on_for_ever)
        for groups in self._stages[identity]:
            nearest = [self._nearest(group, given, fuel) for group in groups]
            found = {condition: finding for each, _ in nearest for condition, finding in each.items()}
            if any(finding.failure for finding in found.values()):
                break
        values = given | {variable: value for _, each in nearest for variable, value in each.items()}
        findings = [found.get(c) or Finding(substitute(c.goal, values), "untried") for c in conditions_of(body)]
        objects = {v: value for v, value in values.items() if v not in given and not is_number(value)}
        return Miss(rule, findings, None if (lead := substitute(goal, objects)) == goal else lead)

    def _may_go_on_for_ever(self, goal: Term) -> bool:
        """Whether it goes on with a recursion that builds new values, which the rest of its body must stop."""
        calls = [atom for atom, _ in atoms_in(goal) if self._rulebook.rules(key_of(atom))]
        components = [self._base.solver.program.call(atom).predicate.component for atom in calls]
        growing = [each for each in components if each.growing or each.dismantling]
        return any(self._open[member.key] for each in growing for member in each.members)

    def _nearest(self, group: Group, given: Bindings, fuel: int) -> tuple[dict[Condition, Finding], Bindings]:
        """The conditions that hold and fail under the values that come nearest, and those."""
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
        """Of rival values, those under which the conditions fail for the fewest causes further down."""
        if len(rivals) == 1:
            return [self._failure(each.goal, rivals[0], fuel) for each in failed], rivals[0]
        recurs = any(self._open[key_of(each.goal)] for each in failed)
        tried = []
        for values in rivals:
            failures = [self._failure(each.goal, values, fuel - recurs * _STEP_AT_FORK) for each in failed]
            distance = Miss(None, [Finding(each.goal, "failed", each) for each in failures]).distance
            tried.append((distance, failures, values))
            is_best = not distance.dead_end and distance.causes == len(failed)
            if (is_best or recurs or self._forks_left <= 0) and all(each.reason != "circular" for each in failures):
                break
            self._forks_left -= 1
        return min(tried, key=lambda each: each[0])[1:]


def _ranked(goal: Term, misses: list[Miss]) -> Failure:
    return Failure(goal, "misses", misses if len(misses) == 1 else sorted(misses, key=lambda miss: miss.distance))


def _gives_another_result(branch: Term, choice: Term, known: Bindings) -> bool:
    """In `(A >= 65 -> T = senior ; T = adult)`, the second branch is no way for `T` to be `senior`."""
    conditions = [args_of(each)[0] for each in operands(choice, ";") if key_of(each) == ("->", 2)]
    tests = conjuncts(conjoin(conditions))
    results = [each for each in conjuncts(branch) if key_of(each) == ("=", 2) and each not in tests]
    sides = [substitute_row(args_of(each), known) for each in results]
    return bool(conditions) and any(unify(left, right) is None for left, right in sides)
