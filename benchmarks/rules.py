"""The rule engine beside SWI-Prolog, DuckDB and clingo, in whole-process CPU time; and its latencies from Python."""

import argparse
import random
import re
import statistics
import sys
import tempfile
import time
from pathlib import Path

import more_workloads
import peers
import workloads
from harness import KBSHELL, Run, best, geometric_mean, print_header, print_row

import kbshell

WORKLOADS = workloads.WORKLOADS | more_workloads.WORKLOADS
RECURSIVE = ("closure_dense", "closure_wide", "same_generation", "points_to")
CHANGED = {"policy": "claim", "closure_wide": "edge", "points_to": "copy", "closure_dense": "edge"}
PEERS = ("SWI-Prolog", "DuckDB", "clingo")


def commands(name: str, folder: Path) -> dict[str, list]:
    facts, rules = folder / "facts.kb", folder / "rules.kb"
    goal = f"consult('{facts}'), consult('{rules}'), result(N), print(result(N))"
    found = {
        "kbshell": [KBSHELL, facts, rules, "--json", "-e", "result(N)"],
        "SWI-Prolog": ["swipl", "-O", "-q", "--table-space=16g", "--stack-limit=8g", "-g", goal, "-t", "halt"],
    }
    if name in peers.SQL:
        found["DuckDB"] = [sys.executable, peers.__file__, name, folder]
    if name in peers.ASP:
        (folder / "rules.lp").write_text(peers.ASP[name] + " #show result/1.")
        found["clingo"] = [sys.executable, "-m", "clingo", "-V0", facts, folder / "rules.lp"]
    return found


def compare(name: str, folder: Path, options: argparse.Namespace) -> dict[str, Run]:
    runs = {
        engine: best(command, options.repeats, options.limit)
        for engine, command in commands(name, folder).items()
        if engine not in options.skip
    }
    answers = {engine: re.findall(r"\d+", run.output)[:1] for engine, run in runs.items() if run.status >= 0}
    if any(answer != answers["kbshell"] or not answer for answer in answers.values()):
        sys.exit(f"{name}: the answers differ: {answers}")
    own = runs["kbshell"]

    def cell(run: Run | None) -> str:
        over = "over " if run and run.status < 0 else ""
        return f"{over}{run.seconds:.2f} ({run.seconds / own.seconds:.2f}x)" if run else ""

    memory = " / ".join(f"{runs[engine].megabytes:.0f}" for engine in ("kbshell", "SWI-Prolog") if engine in runs)
    print_row(name, f"{own.seconds:.2f}", *(cell(runs.get(peer)) for peer in PEERS), memory)
    return runs


def seconds(action, *arguments, **parameters) -> float:
    start = time.process_time()
    action(*arguments, **parameters)
    return time.process_time() - start


def bound_queries(folder: Path) -> None:
    kb, rng = kbshell.load(folder / "facts.kb", folder / "rules.kb"), random.Random(0)

    def ask(count: int) -> float:
        people = [f"p{rng.randrange(500_000)}" for _ in range(count)]
        return seconds(lambda: [list(kb.ask("eligible(P, G, R)", P=person)) for person in people]) / count

    print_header("bound `kb.ask` on policy", "first 1,000, each", "next 20,000, each")
    print_row("without `derive`", *(f"{ask(count) * 1e6:.0f} µs" for count in (1000, 20_000)))
    kb.derive()
    print_row("after `derive`", *(f"{ask(count) * 1e6:.0f} µs" for count in (1000, 20_000)))


def changes(name: str, folder: Path) -> None:
    kb = kbshell.load(folder / "facts.kb", folder / "rules.kb")
    derive = seconds(kb.derive)
    facts = [line for line in (folder / "facts.kb").read_text().splitlines() if line.startswith(CHANGED[name] + "(")]

    def change(action, fact: str) -> None:
        action(fact)
        kb.ask("result(N)")

    times = [
        seconds(change, action, fact) for fact in random.Random(0).sample(facts, 25) for action in (kb.retract, kb.add)
    ]
    middle = statistics.median(times)
    cells = (f"{each * 1000:.1f} ms" for each in (derive, middle, times[0], max(times)))
    print_row(name, *cells, f"{derive / middle:.0f}x")


def start_up(folder: Path) -> None:
    (folder / "small.kb").write_text("b(1). b(2).\na(X) :- b(X).\n")
    own, numpy = (
        best([KBSHELL, folder / "small.kb", "-e", "a(X)"], 15),
        best([sys.executable, "-c", "import numpy"], 15),
    )
    print_header("start-up", "`python -c 'import numpy'`", "ratio")
    print_row(f"{own.seconds * 1000:.0f} ms", f"{numpy.seconds * 1000:.0f} ms", f"{own.seconds / numpy.seconds:.2f}")


def capacity(folder: Path, millions: int) -> None:
    """The closure of separate rings of 100 nodes, each of which gives 10,000 facts."""
    edges = (f"edge({node}, {node - node % 100 + (node + 1) % 100}).\n" for node in range(millions * 10_000))
    (folder / "rings.kb").write_text("".join(edges) + workloads.CLOSURE)
    run = best([KBSHELL, folder / "rings.kb", "--json", "-e", "result(N)"], 1, 900)
    print_header("derived binary facts", "seconds", "peak memory")
    print_row(f"{int(re.findall('[0-9]+', run.output)[0]):,}", f"{run.seconds:.0f}", f"{run.megabytes / 1024:.1f} GB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(WORKLOADS), help=", ".join(WORKLOADS))
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--limit", type=int, default=60, help="CPU seconds for each run")
    parser.add_argument("--skip", action="append", default=[], choices=PEERS)
    parser.add_argument("--capacity", type=int, metavar="MILLIONS", help="only derive this many facts")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        root, results = Path(scratch), {}
        if options.capacity:
            capacity(root, options.capacity)
            return
        print_header("workload", "kbshell, s", *(f"{peer}, s" for peer in PEERS), "MB: kbshell / SWI-Prolog")
        for name in options.names:
            # In a process of its own, since a child's peak memory starts from that of its parent.
            best([sys.executable, more_workloads.__file__, root / name, name, options.seed], 1)
            results[name] = compare(name, root / name, options)
        both = [results[name] for name in RECURSIVE if "DuckDB" in results.get(name, ())]
        ratio = geometric_mean(runs["DuckDB"].seconds / runs["kbshell"].seconds for runs in both)
        print(f"\nAgainst DuckDB, in geometric mean over {len(both)} recursive workloads: {ratio:.2f}x")
        start_up(root)
        if "policy" in results:
            bound_queries(root / "policy")
        print_header("one fact changed", "`derive`", "median change", "first", "slowest", "`derive` / median")
        for name in (name for name in CHANGED if name in results):
            changes(name, root / name)


if __name__ == "__main__":
    main()
