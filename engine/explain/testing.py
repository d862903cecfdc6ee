"""`test`: running the tests that a base declares, with an explanation of each failure and the rules that none uses."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple

from ...kb.change import Change
from ...kb.clauses import Clause, Statement
from ...kb.errors import KBError, Source, did_you_mean
from ...kb.goals import RESERVED, conjuncts, goal_of
from ...kb.syntax.writer import write
from ...kb.terms import Struct, Term, Var, is_ground, is_number, key_of
from ..core.base import Base
from ..core.cases import assume
from ..report.model import Block, Node, counted, heading
from ..report.result import Result
from ..report.text import plain_lines
from .asking import answers
from .brief.walk import Walk
from .failures.diagnosis import Diagnoser
from .proof import in_reading_order
from .prover import Prover
from .trees import failure_report
from .wording import Wording

_MAX_ACTUAL = 3  # answers that are shown in the place of an expected one


class FailedTest(NamedTuple):
    """A test that failed. The `explanation` is why its goal is false, or the `error` that it ran into."""

    name: str
    source: Source | None
    explanation: list[Node]
    error: KBError | None = None


@dataclass(repr=False)
class Tested(Result):
    passed: int
    failed: Sequence[FailedTest]
    uncovered: Sequence[Clause]  # the rules that no proof of a passing test uses

    @property
    def found(self) -> bool:
        return self.passed > 0 and not self.failed

    def report(self) -> list[Block]:
        if not self.passed and not self.failed:
            return [Node('there are no tests; write one as `test "NAME" expect: GOAL.`', style="warning")]
        blocks: list[Block] = [
            heading(f"failed: {each.name}", each.explanation, str(each.source or "")) for each in self.failed
        ]
        if self.uncovered:
            rules = [Node(write(rule.head), f"rule {rule.source}" if rule.source else "") for rule in self.uncovered]
            blocks.append(heading(f"no passing test uses {counted(len(rules), 'rule')}", rules))
        failed = f", {len(self.failed):,} failed" if self.failed else ""
        return [*blocks, Node(f"{counted(self.passed, 'test')} passed{failed}", style="bad" if failed else "good")]

    def to_json(self) -> dict[str, Any]:
        failed = [
            {
                "name": name,
                "source": source and str(source),
                "explanation": "\n".join(plain_lines([*explanation])),
                "error": error and error.message,
            }
            for name, source, explanation, error in self.failed
        ]
        uncovered = [str(rule.source or write(rule.term)) for rule in self.uncovered]
        return {"passed": self.passed, "failed": failed, "uncovered": uncovered}


def run_tests(base: Base, name: Term | None = None, source: Source | None = None) -> Tested:
    """Run every test, or only those with this name, in which case no rule is reported as unused."""
    with base:
        declared = base.store.statements("test")
        tests = [test for test in declared if name in (None, test.subject)]
        if name is not None and not tests:
            advice = did_you_mean(str(name), [str(test.subject) for test in declared]) or "; `show tests` lists them"
            raise KBError(f"there is no test `{name}`{advice}", source)
        used: set[Clause] = set()
        failed = [failure for test in tests if (failure := _run(base, test, used))]
        unused = [rule for rule in base.store.all_rules() if rule.owner is None and rule not in used]
        unused.sort(key=lambda rule: rule.source or Source(""))
        return Tested(len(tests) - len(failed), failed, unused if name is None else [])


def _run(base: Base, test: Statement, used: set[Clause]) -> FailedTest | None:
    """Run one test. If it passes, the rules that its proof uses are added to `used`."""
    name, goal, facts = str(test.subject), goal_of(test.sections["expect"], test.source).term, test.items("assuming")
    try:
        case = assume(base, Change.of(facts, source=test.source)) if facts else base
        case.check_query(goal, test.source)
        if not case.holds(goal, test.source):
            tree = failure_report(Wording.of(case, True), Diagnoser(case, Prover(case)).diagnose(goal), goal)
            return FailedTest(name, test.source, [*tree, *_actual(case, goal)])
        root = Walk(case).ground(goal, True)
    except KBError as error:
        place = "" if error.source in (None, test.source) else str(error.source)
        return FailedTest(name, test.source, [Node(f"error: {error.message}", place, "bad")], error)
    proof = in_reading_order(root, lambda ground: [part.ground for part in ground.parts if part.decides])
    used.update(rule for ground in proof if ground.holds for rule in ground.rules)
    return None


def _actual(case: Base, goal: Term) -> list[Node]:
    """For each expected call that is false, the answers that the rules give with its last argument left open."""
    found: list[Term] = []
    for call in conjuncts(goal):
        if type(call) is Struct and is_ground(call) and key_of(call) not in RESERVED and case.store.rules(key_of(call)):
            with suppress(KBError):  # its rules may need that argument
                if (len(call.args) > 1 or is_number(call.args[-1])) and not case.holds(call):
                    found += islice(answers(case, Struct(call.name, (*call.args[:-1], Var()))), _MAX_ACTUAL)
    return [Node(write(answer), edge="instead:") for answer in found]
