"""Loading each file format, printing and saving a large relation, and calls from Python. The data is invented.

Usage: python benchmarks/data.py [ROWS]
"""

import json
import random
import sqlite3
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from harness import KBSHELL, best, print_header, print_row

import kbshell

Rows = list[tuple[object, ...]]
HEADER = ("a", "b", "c")
EVERYTHING = "t(A, B, C)"


def datasets(count: int) -> dict[str, Rows]:
    draw = random.Random(1)
    cities = [f"Port {i}, East" for i in range(500)]
    return {
        "integers": [(i, draw.randrange(count), draw.randrange(100)) for i in range(count)],
        "names": [(f"u{i}", f"g{draw.randrange(1000)}", draw.randrange(100)) for i in range(count)],
        "quoted text, decimals": [(i, draw.choice(cities), draw.randrange(10**7) / 100) for i in range(count)],
    }


def write_files(rows: Rows, folder: Path) -> None:
    def cell(value: object) -> str:
        return f'"{value}"' if " " in str(value) else str(value)

    lines = [",".join(map(cell, row)) for row in rows]
    (folder / "t.kb").write_text("".join(f"t({line}).\n" for line in lines))
    (folder / "t.csv").write_text("\n".join([",".join(HEADER), *lines, ""]))
    (folder / "t.facts").write_text("".join("\t".join(map(str, row)) + "\n" for row in rows))
    (folder / "t.jsonl").write_text("".join(json.dumps(dict(zip(HEADER, row))) + "\n" for row in rows))
    (folder / "t.sqlite").unlink(missing_ok=True)
    with closing(sqlite3.connect(folder / "t.sqlite")) as database, database:
        database.execute("create table t(a, b, c)")
        database.executemany("insert into t values (?, ?, ?)", rows)


def seconds(*arguments: str | Path) -> str:
    run = best([KBSHELL, *arguments], repeats=2)
    return f"{run.seconds:.2f}" if run.status == 0 else "failed"


def files(count: int, folder: Path) -> None:
    formats = ("kb", "csv", "facts", "jsonl", "sqlite")
    outputs = {
        "print": ["-e", EVERYTHING],
        "--json": ["--json", "-e", EVERYTHING],
        "save": ["-e", f'save "{folder / "saved.kb"}"'],
    }
    print_header(
        f"{count:,} rows, process CPU seconds", *(f"load .{each}" for each in formats), *(f".csv, {x}" for x in outputs)
    )
    for name, rows in datasets(count).items():
        write_files(rows, folder)
        loads = [seconds(folder / f"t.{each}", "-e", "true") for each in formats]
        print_row(name, *loads, *(seconds(folder / "t.csv", *arguments) for arguments in outputs.values()))


def timed(name: str, calls: int, call: Callable[[int], object]) -> None:
    start = time.process_time()
    for i in range(calls):
        call(i)
    each = (time.process_time() - start) / calls
    print_row(name, f"{calls:,}", f"{each * 1e6:.1f} µs" if calls > 1 else f"{each:.2f} s")


def python(count: int) -> None:
    print_header("from Python", "calls", "CPU time each")
    kb, users = kbshell.KnowledgeBase(), [f"u{i}" for i in range(count)]
    members = [(user, f"g{i % 1000}") for i, user in enumerate(users)]
    timed(f"add_rows, {count:,} tuples", 1, lambda _: kb.add_rows("member_of", members))
    kb.add_rows("grants", [(f"g{i}", f"door{i % 97}") for i in range(1000)])
    kb.add("may(U, D) :- member_of(U, G), grants(G, D).")
    kb.derive()
    asked = random.Random(2).choices(users, k=200_000)
    timed("bound ask after derive, answers read", len(asked), lambda i: list(kb.ask("may(U, D)", U=asked[i])))
    timed("holds", len(asked), lambda i: kb.holds("may(U, door1)", U=asked[i]))
    timed("ask with the value in its text", 10_000, lambda i: list(kb.ask(f"may({asked[i]}, D)")))
    timed("add one fact", 10_000, lambda i: kb.add("member_of(U, g1)", U=f"new{i}"))
    timed("iterate over every answer", 1, lambda _: sum(1 for _ in kb.ask("may(U, D)")))
    timed("every answer as CSV", 1, lambda _: kb.ask("may(U, D)").export(".csv"))


if __name__ == "__main__":
    size = int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000
    with tempfile.TemporaryDirectory() as scratch:
        files(size, Path(scratch))
    python(size)
