"""Numeric planning beside ENHSP's sat-hmrphj, which needs Java, on PDDL tasks that you supply.

    python benchmarks/numeric_planning.py FOLDER/tasks.txt

The list has a line for each task: a domain file and a problem file, relative to the list. Every plan is checked here,
in exact fractions and with none of kbshell's code. The cost in the tables is the number of steps.
"""

import argparse
import operator
import tempfile
from collections import defaultdict
from fractions import Fraction
from functools import reduce
from importlib.util import find_spec
from pathlib import Path

from harness import KBSHELL, print_header, print_row, run
from planning import Outcome, Task, read_tasks, summarize

from pddl_checker import Problem  # isort: skip (`planning` puts it on the path)

TESTS = {"<": operator.lt, "<=": operator.le, "=": operator.eq, ">=": operator.ge, ">": operator.gt}
SIGNS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
UPDATES = {"increase": "+", "decrease": "-", "scale-up": "*", "scale-down": "/", "assign": None}


class NumericProblem(Problem):
    """Its `values` are those of the present state, so it checks one plan only. Each step costs 1."""

    def __init__(self, domain_text: str, problem_text: str) -> None:
        super().__init__(domain_text, problem_text)
        self.has_metric, self.values = False, {("total-cost",): 0} | self.values

    def value(self, term, values):
        if isinstance(term, str):
            return Fraction(term)
        if term[0] not in SIGNS:
            return self.values[tuple(map(values.get, term, term))]
        parts = [self.value(part, values) for part in term[1:]]
        return reduce(SIGNS[term[0]], parts if parts[1:] else [0, *parts])

    def true(self, formula, facts, values):
        if not (formula and formula[0] in TESTS and any(isinstance(side, tuple) for side in formula)):
            return super().true(formula, facts, values)
        try:
            return TESTS[formula[0]](self.value(formula[1], values), self.value(formula[2], values))
        except KeyError:
            return False

    def collect(self, effect, facts, values, outcome):
        if effect and effect[0] in UPDATES:
            function = tuple(map(values.get, effect[1], effect[1]))
            self.updates[function].append((UPDATES[effect[0]], self.value(effect[2], values)))
        else:
            super().collect(effect, facts, values, outcome)

    def take(self, state, step, facts=None):
        self.updates = defaultdict(list)
        outcome = super().take(state, step, facts)
        for function, updates in self.updates.items():
            for sign, amount in updates:
                self.values[function] = SIGNS[sign](self.values[function], amount) if sign else amount
        return outcome


def command_of(planner: str, task: Task) -> list[str | Path]:
    domain, problem = task.domain.resolve(), task.problem.resolve()
    if planner == "kbshell":
        return [KBSHELL, domain, problem, "-e", 'plan to: "found.plan"']
    jar = Path(find_spec("up_enhsp").origin).with_name("ENHSP") / "enhsp.jar"
    return ["java", "-jar", jar, "-o", domain, "-f", problem, "-planner", "sat-hmrphj", "-sp", "found.plan"]


def attempt(planner: str, task: Task, limit: int) -> Outcome:
    with tempfile.TemporaryDirectory() as name:
        result, plan = run(command_of(planner, task), limit, Path(name)), Path(name) / "found.plan"
        if result.status or result.seconds > limit or not plan.exists():
            return Outcome(result.seconds)
        steps = NumericProblem(*(path.read_text("utf-8", "replace") for path in task[:2])).cost(plan.read_text())
    return Outcome(result.seconds, fault="INVALID") if steps is None else Outcome(result.seconds, steps)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("list", type=Path)
    parser.add_argument("--planners", nargs="+", choices=["kbshell", "enhsp"], default=["kbshell", "enhsp"])
    parser.add_argument("--only", default="", help="just the tasks with this in their path")
    parser.add_argument("--limit", type=int, default=10, help="CPU seconds for each task")
    options = parser.parse_args()
    tasks = [task for task in read_tasks(options.list) if options.only in str(task.problem)]
    outcomes: dict[str, list[Outcome]] = {planner: [] for planner in options.planners}
    attempt("kbshell", tasks[0], options.limit)  # once unmeasured, so that it has its bytecode
    print_header("task", *outcomes)
    for task in tasks:
        for planner, own in outcomes.items():
            own.append(attempt(planner, task, options.limit))
        print_row(f"{task.problem.parent.name}/{task.problem.stem}", *(own[-1] for own in outcomes.values()))
    summarize(outcomes)


if __name__ == "__main__":
    main()
