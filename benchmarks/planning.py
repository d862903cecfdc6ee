"""Planning beside Fast Downward's lama-first or A* with LM-cut, or pyperplan, on PDDL tasks that you supply.

    python benchmarks/planning.py FOLDER/tasks.txt FOLDER/hard.txt FOLDER/more.txt
    python benchmarks/planning.py --optimal FOLDER/optimal.txt

A list has a line for each task: a domain file and a problem file, relative to the list, and for --optimal the known
least cost. Every plan is checked, and its cost worked out, by the checker of the tests.
"""

import argparse
import json
import shutil
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from axioms import LargeProblem
from harness import KBSHELL, geometric_mean, print_header, print_row, run

FILES = ["domain.pddl", "problem.pddl"]
PLAN = "problem.pddl.soln"  # pyperplan's choice of name


class Task(NamedTuple):
    domain: Path
    problem: Path
    least_cost: int | None


class Outcome(NamedTuple):
    seconds: float
    cost: int | None = None  # None if it found no valid plan in time
    fault: str = ""

    def __str__(self) -> str:
        return self.fault or ("-" if self.cost is None else f"{self.seconds:.2f} s, cost {self.cost}")


def command_of(planner: str, optimal: bool) -> list[str]:
    if planner == "kbshell":
        return [KBSHELL, *FILES, "--json", "-e", f'plan optimal: {str(optimal).lower()} to: "found.plan"']
    if planner == "pyperplan":
        search = ["-s", "astar", "-H", "lmcut"] if optimal else ["-s", "gbf", "-H", "hff"]
        return [sys.executable, "-m", "pyperplan", *search, *FILES]
    driver = Path(find_spec("up_fast_downward").origin).with_name("downward") / "fast-downward.py"
    alias = "seq-opt-lmcut" if planner == "lmcut" else planner
    return [sys.executable, str(driver), "--alias", alias, "--plan-file", "found.plan", *FILES]


def attempt(planner: str, task: Task, optimal: bool, limit: int) -> Outcome:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for source, file in zip(task[:2], FILES):
            shutil.copy(source, folder / file)
        result = run(command_of(planner, optimal), limit, folder)
        plan = folder / (PLAN if planner == "pyperplan" else "found.plan")
        if result.status or result.seconds > limit or not plan.exists():
            return Outcome(result.seconds)
        cost = LargeProblem(*(path.read_text("utf-8", "replace") for path in task[:2])).cost(plan.read_text())
    if cost is None or (planner == "kbshell" and cost != json.loads(result.output)["cost"]):
        return Outcome(result.seconds, fault="INVALID")
    if optimal and task.least_cost not in (None, cost):
        return Outcome(result.seconds, fault="NOT CHEAPEST")
    return Outcome(result.seconds, cost)


def read_tasks(listing: Path) -> list[Task]:
    rows = [line.split() for line in listing.read_text().splitlines() if line.strip()]
    return [Task(listing.parent / row[0], listing.parent / row[1], int(row[2]) if row[2:] else None) for row in rows]


def summarize(outcomes: dict[str, list[Outcome]]) -> None:
    """Each planner against the second, in geometric mean over the tasks that both solve."""
    reference = list(outcomes)[min(1, len(outcomes) - 1)]
    print_header("planner", "solved", "wrong", f"time against {reference}", f"cost against {reference}")
    for planner, own in outcomes.items():
        both = [(a, b) for a, b in zip(own, outcomes[reference]) if a.cost and b.cost]
        print_row(
            planner,
            f"{sum(each.cost is not None for each in own)} of {len(own)}",
            sum(bool(each.fault) for each in own),
            f"{geometric_mean(a.seconds / b.seconds for a, b in both):.2f}",
            f"{geometric_mean(a.cost / b.cost for a, b in both):.2f}",
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("lists", nargs="+", type=Path)
    parser.add_argument("--optimal", action="store_true", help="cheapest plans, beside Fast Downward's A* with LM-cut")
    parser.add_argument("--planners", nargs="+", choices=["kbshell", "lama-first", "lmcut", "pyperplan"])
    parser.add_argument("--only", default="", help="just the tasks with this in their path")
    parser.add_argument("--limit", type=int, default=10, help="CPU seconds for each task")
    options = parser.parse_args()
    planners = options.planners or ["kbshell", "lmcut" if options.optimal else "lama-first"]
    tasks = [task for listing in options.lists for task in read_tasks(listing) if options.only in str(task.problem)]
    outcomes: dict[str, list[Outcome]] = {planner: [] for planner in planners}
    for planner in planners:  # once unmeasured, so that each has its bytecode
        attempt(planner, tasks[0], options.optimal, options.limit)
    print_header("task", *planners)
    for task in tasks:
        for planner in planners:
            outcomes[planner].append(attempt(planner, task, options.optimal, options.limit))
        print_row(f"{task.problem.parent.name}/{task.problem.stem}", *(own[-1] for own in outcomes.values()))
    summarize(outcomes)


if __name__ == "__main__":
    main()
