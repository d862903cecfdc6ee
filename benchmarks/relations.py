"""What names, declarations and documents cost, beside the same work without them, in CPU time."""

import argparse
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from harness import KBSHELL, best, print_header, print_row

import kbshell

WIDTH = 12  # columns of the table
NAMED = "rich(P) :- staff{c0: P, c5: A}, A > 90. result(N) :- aggregate_all(count, rich(_), N)."
POSITIONAL = NAMED.replace("{c0: P, c5: A}", f"(P, _, _, _, _, A{', _' * (WIDTH - 6)})")
DECLARED = f"relation staff({', '.join(f'c{i}: integer' for i in range(WIDTH))}) key: c0. "
RATES = """rate(P, 1) :- staff{c0: P, c5: A}, A =< 90. rate(P, 2) :- staff{c0: P, c5: A}, A > 90.
result(N) :- aggregate_all(count, rate(_, 2), N)."""
PROGRAMS = {
    "by position": POSITIONAL,
    "by name": NAMED,
    "by name, with types and a key": DECLARED + NAMED,
    "through a derived relation": RATES,
    "through a derived relation with a key": "relation rate(who, band) key: who. " + RATES,
}
POLICY = """relation request/1.
deny :- request(D), field(D, [spec, containers, _, security, root], true).
deny :- request(D), field(D, [spec, containers, _, limits, cpu], N), N > 4.
deny :- request(D), not field(D, [metadata, labels, team], _)."""


def tables(rows: int, folder: Path) -> None:
    lines = [",".join(f"c{i}" for i in range(WIDTH))]
    lines += [",".join([str(n), *(str(n * i % 101) for i in range(1, WIDTH))]) for n in range(rows)]
    (folder / "staff.csv").write_text("\n".join(lines))
    print_header(f"load {rows:,} rows and count some", "seconds")
    for title, program in PROGRAMS.items():
        (folder / "rules.kb").write_text(program)
        run = best([KBSHELL, folder / "rules.kb", folder / "staff.csv", "-e", "result(N)"])
        assert int(run.output.split()[-1]) == sum(n * 5 % 101 > 90 for n in range(rows)), title
        print_row(title, f"{run.seconds:.2f}")


def pod(number: int) -> dict[str, object]:
    """An invented request with three containers. Every fourth asks for too much."""
    containers = [
        {"name": f"c{i}", "image": f"app:{number}", "security": {"root": False}, "limits": {"cpu": number % 4 + i}}
        for i in range(3)
    ]
    return {
        "kind": "Pod",
        "metadata": {"name": f"p{number}", "labels": {"team": "a"}},
        "spec": {"containers": containers},
    }


def per_call(call: Callable[[int], bool], count: int) -> str:
    start = time.process_time()
    assert [call(number) for number in range(count)] == [number % 4 == 3 for number in range(count)]
    return f"{(time.process_time() - start) / count * 1e6:.0f}"


def documents(count: int) -> None:
    base, pods = kbshell.KnowledgeBase(), list(map(pod, range(count)))
    base.add(POLICY)
    print_header("a policy of three rules on a request", "microseconds")
    print_row("`assuming(request=...).holds`", per_call(lambda n: base.assuming(request=pods[n]).holds("deny"), count))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=500_000)
    parser.add_argument("--requests", type=int, default=10_000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        tables(options.rows, Path(folder))
    documents(options.requests)


if __name__ == "__main__":
    main()
