"""The search for why a goal is false. It needs no steering: each rule is relaxed until it nearly holds."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

from ...kb.clauses import Clause, conjoin, conjuncts, operands
from ...kb.terms import Key, Struct, Term, Var, args_of, is_ground, key_of, variables
from ...kb.unify import Bindings, canonical, rename, resolve, substitute, substitute_row, unify
from ..base import Base
from .bodies import Rulebook
from .computed import Explainer, explainer_of
from .failure import Failure, Finding, Miss, shortened
from .goals import AGGREGATES, CHOICES, COMPOUNDS, branches, called, gap, is_comparison, is_hidden, negated
from .near import near_facts
from .proof import Condition, Proof
from .prover import Prover
from .relaxation import Group, Relaxer

MAX_FORKS = 2_000  # goals with several rules, and rival values, that are looked into
MAX_CHAIN = 200_000  # steps of a recursion that has only one way to go
_MAX_RIVALS = 50  # sets of values that are compared by how near they come further down
_MAX_COUNTEREXAMPLES = 5

# A recursion is followed while there is a trail: far if it has one rule, less far if it also has a base case, and
# only a little where there are several rules or values to go on with.
_STEP_PAST_BASE_CASE = MAX_CHAIN // 64
_STEP_AT_FORK = MAX_CHAIN // 2


class Diagnoser:
    """Good for one state of the base."""

    def __init__(self, base: Base, prover: Prover) -> None:
        self._base, self._prover = base, prover
        self._rulebook, self._relaxer = base.state(Rulebook), base.state(Relaxer)
        self._known: dict[object, Failure | None] = {}  # None while it is being looked into
        self._open: Counter[Key] = Counter()
        self._forks_left = MAX_FORKS

    def diagnose(self, goal: Term) -> Failure:
        """The goal must be false."""
        failure = shortened(self._failure(goal, {}, MAX_CHAIN))
        failures = list(failure.failures())
        shown = {finding.goal for each in failures for miss in each.misses for finding in miss.findings}
        slips: set[str] = set()
        for each in failures:
            if each.reason == "missing" or (each is failure and key_of(each.goal) in self._base.store.relations):
                found = near_facts(self._base, each.goal)
                each.near = [
                    near for near in found if (near.slip not in slips if near.slip else near.fact not in shown)
                ]
                slips.update(near.slip for near in found)
        return failure

    def _failure(self, written: Term, values: Bindings, trail: int) -> Failure:
        goal = called(self._base, substitute(written, values))
        identity = canonical((goal,))
        if identity in self._known:
            return self._known[identity] or Failure(goal, "circular")
        key = key_of(goal)
        rules = self._rulebook.rules(key)
        if rules and (self._forks_left <= 0 or (trail <= 0 and self._open[key])):
            return Failure(goal, "unexplored")
        self._known[identity] = None
        self._open[key] += 1
        if key in COMPOUNDS:
            failure = self._by_branches(goal, written if key_of(written) == key else goal, values, trail)
        elif rules or self._base.kind_of(key) in ("user", "undefined"):
            failure = self._by_rules(goal, rules, trail)
        else:
            failure = self._by_builtin(goal, trail)
        self._open[key] -= 1
        self._known[identity] = failure
        return failure

    def _by_rules(self, goal: Term, rules: list[Clause], trail: int) -> Failure:
        own = rename(goal)
        fitting = [(rule, bindings) for rule in rules if (bindings := unify(own, rule.head)) is not None]
        if not fitting:
            return Failure(goal, "missing", note="no rule's head fits" if rules else "")
        if self._open[key_of(goal)] > 1:
            trail -= {1: 1, 2: _STEP_PAST_BASE_CASE}.get(len(fitting), _STEP_AT_FORK)
        self._forks_left -= len(fitting) > 1
        misses = []
        for rule, bindings in fitting:
            values = {variable: resolve(variable, bindings) for variable in variables(rule.head)}
            misses.append(Miss(rule, self._findings(rule.body, values, trail)))
        if len(misses) == 1 and len(misses[0].findings) == 1 and is_hidden(misses[0].findings[0].goal):
            return replace(misses[0].failures[0], goal=goal)
        return Failure(goal, "misses", sorted(misses, key=lambda miss: miss.distance))

    def _by_branches(self, goal: Term, written: Term, values: Bindings, trail: int) -> Failure:
        known = {variable: values[variable] for variable in variables(written) if variable in values}
        bodies = branches(written, known) if key_of(goal) in CHOICES else [written]
        bodies = [body for body in bodies if not _gives_another_result(body, written, known)] or bodies
        misses = [Miss(None, self._findings(body, known, trail)) for body in bodies]
        return Failure(goal, "misses", sorted(misses, key=lambda miss: miss.distance))

    def _by_builtin(self, goal: Term, trail: int) -> Failure:
        key, args = key_of(goal), args_of(goal)
        if key == ("not", 1):
            return Failure(goal, "exception", evidence=self._proof_of(args[0]))
        if key == ("forall", 2):
            return self._by_counterexamples(goal, trail)
        if key in AGGREGATES:
            return Failure(goal, "test", evidence=self._proof_of(Struct(key[0], (*args[:2], Var()))))
        if explainer := explainer_of(self._base, key):
            return self._by_explainer(goal, explainer)
        return Failure(goal, "test", gap=gap(goal) if is_comparison(goal) else 0)

    def _by_counterexamples(self, goal: Term, trail: int) -> Failure:
        cases = list(islice(self._prover.answers(negated(goal)), _MAX_COUNTEREXAMPLES + 1))
        findings: dict[Term, Finding] = {}
        for *held, last in map(conjuncts, cases[:_MAX_COUNTEREXAMPLES]):
            if (failed := args_of(last)[0]) not in findings:
                findings |= {part: Finding(part, "held") for part in held}
                findings[failed] = Finding(failed, "failed", self._failure(failed, {}, trail))
        note = f"the first {_MAX_COUNTEREXAMPLES} cases that fail" if len(cases) > _MAX_COUNTEREXAMPLES else ""
        return Failure(goal, "misses", [Miss(None, list(findings.values()))], note=note)

    def _by_explainer(self, goal: Term, explainer: Explainer) -> Failure:
        goals, note, _ = explainer.whynot(goal)
        evidence = [proof for each in goals for proof in self._proof_of(each)]
        false = [each for each in goals if not self._base.holds(each)]
        findings = [Finding(each, "failed", Failure(each, "test")) for each in false]
        return Failure(goal, "category", [Miss(None, findings)] if findings else [], evidence, note=note)

    def _proof_of(self, goal: Term) -> list[Proof]:
        return [self._prover.proof(answer) for answer in islice(self._prover.answers(goal), 1)]

    # One body

    def _findings(self, body: Term, values: Bindings, trail: int) -> list[Finding]:
        given = {variable: value for variable, value in values.items() if is_ground(value)}
        if len(given) < len(values):
            body = substitute(body, {variable: value for variable, value in values.items() if variable not in given})
        found: dict[Condition, Finding] = {}
        for group in self._relaxer.groups(body, list(given)):
            found |= self._nearest(group, given, trail)
        return [found[condition] for condition in sorted(found, key=lambda condition: condition.place)]

    def _nearest(self, group: Group, given: Bindings, trail: int) -> dict[Condition, Finding]:
        """The findings under the values that come nearest."""
        relaxation, rows = group.nearest(tuple(given.values()))
        held, failed, outputs, _ = relaxation
        comparisons = [each.goal for each in failed if is_comparison(each.goal)]
        if comparisons and len(rows) > 1:
            rows.sort(key=lambda row: sum([gap(each, given | dict(zip(outputs, row))) for each in comparisons]))
        rivals = [given | relaxation.bindings(row) for row in rows[: _MAX_RIVALS if failed else 1]]
        failures, values = self._least_false(failed, rivals, trail)
        findings = {each: Finding(substitute(each.goal, values), "untried") for each in group.conditions}
        suppliers = self._suppliers(held, failed, outputs)
        for each in held:
            goal = findings[each].goal
            proof = next(iter(self._proof_of(goal)), None) if each in suppliers else None
            findings[each] = Finding(goal, "held", proof=proof)
        for each, failure in zip(failed, failures):
            findings[each] = Finding(called(self._base, findings[each].goal), "failed", failure, rivals=len(rows) - 1)
        return findings

    def _least_false(
        self, failed: Sequence[Condition], rivals: list[Bindings], trail: int
    ) -> tuple[list[Failure], Bindings]:
        recurs = any(self._open[key_of(each.goal)] for each in failed)
        trail -= _STEP_AT_FORK if recurs and len(rivals) > 1 else 0
        tried = []
        for values in rivals:
            failures = [self._failure(each.goal, values, trail) for each in failed]
            distance = Miss(None, [Finding(each.goal, "failed", each) for each in failures]).distance
            tried.append((distance, failures, values))
            circular = any(failure.reason == "circular" for failure in failures)
            if not circular and (recurs or distance[:2] == (False, len(failed)) or self._forks_left <= 0):
                break
            self._forks_left -= 1
        return min(tried, key=lambda each: each[0])[1:]

    def _suppliers(
        self, held: Sequence[Condition], failed: Sequence[Condition], unknowns: Sequence[Var]
    ) -> list[Condition]:
        """The conditions whose values a failed test was given, directly or through arithmetic."""
        tests = [each.goal for each in failed if self._is_test(each.goal)]
        if not tests:
            return []
        wanted = set(variables(*tests))
        for _ in held:
            sums = [each.goal for each in held if key_of(each.goal) == ("is", 2) and args_of(each.goal)[0] in wanted]
            wanted.update(variables(*sums))
        wanted.intersection_update(unknowns)
        return [each for each in held if not wanted.isdisjoint(variables(each.goal))]

    def _is_test(self, goal: Term) -> bool:
        key = key_of(goal)
        if self._rulebook.rules(key):
            return not self._base.solver.program.predicate(key).component.total
        return self._base.kind_of(key) == "builtin" and key not in (("not", 1), *COMPOUNDS)


def _gives_another_result(branch: Term, choice: Term, known: Bindings) -> bool:
    """In `(A >= 65 -> T = senior ; T = adult)`, the second branch is no way for `T` to be `senior`."""
    conditions = [args_of(each)[0] for each in operands(choice, ";") if key_of(each) == ("->", 2)]
    tests = conjuncts(conjoin(conditions))
    results = [each for each in conjuncts(branch) if key_of(each) == ("=", 2) and each not in tests]
    sides = [substitute_row(args_of(each), known) for each in results]
    return bool(conditions) and any(unify(left, right) is None for left, right in sides)
