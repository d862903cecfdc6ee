"""Concepts: start-up, regression against plan length, generalization against proof size, and finding members.

Run it as `python benchmarks/concepts.py [OBJECTS]`. All data is invented.
"""

import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from random import Random
from statistics import median

from harness import KBSHELL, best, print_header, print_row

import kbshell

LENGTHS = (10, 100, 1000)

TANK = """
operator serve(Tank, Guest)
    pre: thirsty(Guest), level(Tank, L), L >= 8  add: served(Guest)  del: thirsty(Guest)  set: level(Tank, L - 8).
level(urn, 100000).
"""
ROADS = """
operator drive(Truck, From, To)
    pre: at(Truck, From), road(From, To, Length), fuel(Truck, Fuel), Fuel >= Length, not closed(To)
    add: at(Truck, To)  del: at(Truck, From)  set: fuel(Truck, Fuel - Length).
at(truck, town0).  fuel(truck, 100000).  closed(nowhere).
"""
BOUNDED = ROADS.replace("Fuel >= Length", "Fuel >= Length, Fuel =< 100000, Length >= 1, Length =< 9")
TOWER = """
clear(X) :- block(X), not on(_, X).
operator stack(X, Y)  pre: clear(X), clear(Y), on_table(X)  add: on(X, Y)  del: on_table(X).
"""


def seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def start_up() -> None:
    ours = best([KBSHELL, "cup", "-e", "why concept22(mug1)"], 5).seconds
    imports = best([sys.executable, "-c", "import numpy, sympy"], 5).seconds
    print_header("`kbshell cup -e 'why concept22(mug1)'`", "`python -c 'import numpy, sympy'`", "ratio")
    print_row(f"{ours:.2f} s", f"{imports:.2f} s", f"{ours / imports:.2f}")


def plans(n: int) -> dict[str, tuple[str, str, list[str]]]:
    """A program, a goal and a plan of n steps, for each kind of condition."""
    roads = "".join(f"road(town{i}, town{i + 1}, {1 + i % 7}).\n" for i in range(n))
    journey = f"at(truck, town{n})", [f"drive(truck, town{i}, town{i + 1})" for i in range(n)]
    return {
        "one quantity": (
            TANK + "".join(f"thirsty(guest{i})." + "\n" for i in range(n)),
            f"served(guest{n - 1})",
            [f"serve(urn, guest{i})" for i in range(n)],
        ),
        "a quantity that each step rounds": (
            "operator year  pre: sum(S), S >= 10  set: sum(round(S * 1.001, 2)).  sum(1000).",
            "sum(S), S >= 500",
            ["year"] * n,
        ),
        "a new quantity at each step": (ROADS + roads, *journey),
        "bounded quantities, and the plan fails here": (BOUNDED + roads + "closed(town1).", *journey),
        "a `never` that each step could break": (ROADS + roads + "never at(T, X), at(T, Y), X != Y.", *journey),
        "derived and negated": (
            TOWER + "".join(f"block(b{i}). on_table(b{i}).\n" for i in range(n + 1)),
            f"on(b{n}, b{n - 1})",
            [f"stack(b{i + 1}, b{i})" for i in range(n)],
        ),
    }


def regress(program: str, goal: str, plan: list[str]) -> float:
    kb = kbshell.KnowledgeBase()
    kb.add(program)
    assert kb.regress("true", plan=plan[:1])  # compiles the operator's query
    return seconds(lambda: kb.regress(goal, plan=plan) or sys.exit("the plan should work from some state"))


def regression() -> None:
    print_header("`regress`", *[f"{n:,} steps" for n in LENGTHS])
    for kind in plans(1):
        print_row(kind, *[f"{regress(*plans(n)[kind]) * 1000:,.0f} ms" for n in LENGTHS])


def generalize(depth: int) -> str:
    kb = kbshell.KnowledgeBase()
    rules = [f"p{i + 1}(X) :- left(X, Y), p{i}(Y), right(X, Z), p{i}(Z).\n" for i in range(depth)]
    facts = [f"left(n{i + 1}, n{i}). right(n{i + 1}, n{i}).\n" for i in range(depth)]
    kb.add("".join([*rules, *facts, "p0(X) :- leaf(X). leaf(n0)."]))
    rule = []
    took = seconds(lambda: rule.extend(kb.generalize(f"p{depth}(n{depth})").conditions or []))
    return f"{took * 1000:,.0f} ms, {len(rule):,} conditions"


def generalization() -> None:
    print_header("`generalize`", *[f"depth {n:,}" for n in LENGTHS])
    print_row("a proof whose tree doubles at each level", *map(generalize, LENGTHS))


def vessels(count: int) -> str:
    random, lines = Random(1), []
    for i in range(count):
        shape, material = random.choice(["cylinder", "hemisphere"]), random.choice(["ceramic", "glass", "steel"])
        weight = f"{random.randint(2, 30)}, oz" if random.random() < 0.7 else f"{random.randint(50, 900)}, g"
        lines += [f"material(v{i}, {material}).", f"weight(v{i}, {weight}).", f"open(v{i})."]
        lines += [
            f"diameter(v{i}, {random.randint(2, 8)}, in).",
            f"has_part(v{i}, body{i}).",
            f"type(body{i}, {shape}).",
        ]
        lines += [f"has_part(v{i}, base{i}).", f"type(base{i}, flat_bottom).", f"type(base{i}, sealed_bottom)."]
        for part, share in (("handle", 0.5), ("double_wall", 0.2)):
            if random.random() < share:
                lines += [f"has_part(v{i}, {part}{i}).", f"type({part}{i}, {part})."]
    return "\n".join(lines)


def membership(count: int) -> None:
    """Each measurement gets a fresh base, so that none gains from what another derived."""
    print_header(f"{count:,} vessels", "loading", "all answers", "how many", "one object, median")
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "vessels.kb")
        file.write_text(vessels(count))
        for goal in ("concept22(X)", "recognized(concept22, X)"):
            print_row(f"`{goal}`", *members(file, goal, count))


def members(file: Path, goal: str, count: int) -> list[str]:
    kb, found = kbshell.load("cup"), []
    loading = seconds(lambda: kb.load(file))
    asking = seconds(lambda: found.append(len(kb.ask(goal))))
    kb = kbshell.load("cup")
    kb.load(file)
    calls = [partial(kb.holds, goal, X=f"v{i}") for i in Random(2).sample(range(count), count // 25)]
    each = median(map(seconds, calls))  # a few of the calls build indexes
    return [f"{loading:.2f} s", f"{asking:.2f} s", f"{found[0]:,}", f"{each * 1e6:,.0f} µs"]


if __name__ == "__main__":
    start_up()
    regression()
    generalization()
    membership(int(sys.argv[1]) if len(sys.argv) > 1 else 100_000)
