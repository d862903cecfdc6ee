"""Every command through a pipe, the prompt and Python, on a small input, a large one and one ten times larger.

Usage: python benchmarks/commands.py [WORKLOAD ...] [INTERFACE ...] [quick]

The workloads are rules, table, wide, asserts, service, planning, concepts and decisions; the interfaces are pipe,
prompt and python. `quick` leaves out the largest size. The commands of a workload run in order in one process, so the
first to need a module or an index pays for it. All the data is invented.
"""

import json
import os
import random
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

from harness import print_header, print_row
from sessions import Failed, Pipe, Prompt

import kbshell


class Step(NamedTuple):
    """A step with no command is not timed in the shell, and one with no call is not timed in Python."""

    title: str
    command: str = ""
    call: Callable[[kbshell.KnowledgeBase], object] | None = None
    keys: str = ""  # typed one at a time at the prompt; the slowest counts


def step(word: str, subject: str = "", title: str = "") -> Step:
    """A command whose method takes its subject as it is."""
    method = {"": "ask", "assert": "add"}.get(word, word)
    written = json.dumps(subject) if word in ("load", "save") else subject
    arguments = [subject] if subject else []
    return Step(title or word, f"{word} {written}".strip(), lambda kb: getattr(kb, method)(*arguments))


def write(file: str, *parts: str | Iterator[str]) -> None:
    with open(file, "w", encoding="utf-8") as stream:
        for part in parts:
            stream.writelines(f"{line}\n" for line in ([part] if isinstance(part, str) else part))


# Each workload writes its files in the current folder, and gives its steps.


def rules(count: int) -> list[Step]:
    write(
        "in.kb",
        "p0(X) :- item(X). item(odd).",
        (f"item(i{i}). " + " ".join(f"tag(i{i}, t{tag})." for tag in range(20) if tag != i) for i in range(30)),
        (f"p{i}(X) :- p{i // 2}(X), tag(X, t{i % 20}), not barred(X, {i})." for i in range(1, count)),
        "barred(i29, 1).",
    )
    last = f"p{count - 1}"
    return [
        step("load", "in.kb"),
        step("", f"{last}(X)", "a query"),
        step("why", f"{last}(i25)"),
        step("whynot", f"{last}(odd)"),
        Step(
            "whatif",
            f"whatif {last}(X) add: barred(i25, 1)",
            lambda kb: kb.whatif(f"{last}(X)", add="barred(i25, 1)"),
        ),
        step("generalize", f"{last}(i25)"),
        step("profile", f"{last}(X)"),
        step("check"),
        step("derive"),
        step("assert", f"barred(i26, {count - 1})", "assert a fact"),
        step("assert", f"extra(X) :- {last}(X)", "assert a rule"),
        step("undo"),
        step("show"),
        step("show", last, "show a predicate"),
        step("show", "rules", "show rules"),
        step("show", "dependencies", "show dependencies"),
        Step("a key, with completion", keys=f"why {last}(i2"),
        Step("help", "help"),
        step("save", "out.kb"),
        step("reload"),
    ]


def table(count: int) -> list[Step]:
    draw = random.Random(1)
    rows = (f"Order no. {i * 7919 % count},c{i % 1000},{draw.randrange(10**9) / 100}" for i in range(count))
    write("sale.csv", "label,customer,amount", rows)
    write("in.kb", 'load "sale.csv".', "large(L) :- sale(L, _, A), A > 9990000.", "buys(C, L) :- sale(L, C, _).")
    everything = "sale(L, C, A)"
    return [
        step("load", "in.kb"),
        step("", "buys(C, 'Order no. 7')", "a bound query"),
        step("", "aggregate_all(sum(A), sale(_, _, A), Sum)", "a sum"),
        Step("print every answer", everything, lambda kb: str(kb.ask(everything))),
        Step("every answer as CSV", f'{everything} to: "out.csv"', lambda kb: kb.ask(everything).export(".csv")),
        step("why", "buys(C, 'Order no. 7')"),
        step("whynot", "large('Order no. 7')"),
        step("watch", "large(L)"),
        step("assert", "sale(late, c1, 9999999)"),
        step("retract", "sale(_, c7, _)", "retract one row in 1,000"),
        step("undo"),
        step("show", "sale", "show a predicate"),
        Step("a key, with completion", keys="buys(c12"),
        Step("Tab on a text", keys="sale('Order no. 12\t"),
        step("save", "out.kb"),
        step("reload"),
    ]


def wide(count: int) -> list[Step]:
    draw = random.Random(2)
    cells = (
        [f"k{i}", *(f"v{draw.randrange(3**j)}" for j in range(1, 7)), *draw.choices(range(10**6), k=5)]
        for i in range(count)
    )
    write("wide.tsv", "\t".join("abcdefghijkl"), ("\t".join(map(str, row)) for row in cells))
    write(
        "in.kb",
        'load "wide.tsv".',
        "low(A, B, C, D, E, F, G, H, I, J, K, L) :- wide(A, B, C, D, E, F, G, H, I, J, K, L), H < I.",
    )
    everything = "low(A, B, C, D, E, F, G, H, I, J, K, L)"
    return [
        step("load", "in.kb"),
        step("derive"),
        Step("print every answer", everything, lambda kb: str(kb.ask(everything))),
        step("why", everything),
        step("retract", "wide(_, v1, _, _, _, _, _, _, _, _, _, _)", "retract a third"),
        step("assert", "wide(k, v, v, v, v, v, v, 1, 2, 3, 4, 5)"),
        step("undo"),
        step("save", "out.kb"),
        step("reload"),
    ]


def asserts(count: int) -> list[Step]:
    write("in.kb", "relation member_of/2.", "may(U, D) :- member_of(U, G), grants(G, D).", "grants(g1, door).")
    script = [f"assert member_of(u{i}, g{i % 10})" + f"\nmay(u{i}, D)" * (i % 10 == 1) for i in range(count)]

    def call(kb: kbshell.KnowledgeBase) -> None:
        for i in range(count):
            kb.add("member_of(U, G)", U=f"u{i}", G=f"g{i % 10}")
            if i % 10 == 1:
                list(kb.ask("may(U, D)", U=f"u{i}"))

    return [
        step("load", "in.kb"),
        Step("the asserts, and a query after every tenth", "\n".join(script), call),
        step("assert", "member_of(last, g1)", "one more assert"),
        step("undo"),
        step("reload"),
        step("save", "out.kb"),
    ]


def service(count: int) -> list[Step]:
    draw = random.Random(4)
    write(
        "staff.csv", "name,pay,age", (f"p{i},{draw.randrange(90_000)},{draw.randrange(16, 70)}" for i in range(count))
    )
    for file, rate in (("in.kb", 0.2), ("new.kb", 0.25)):
        write(
            file,
            'relation staff(name: text, pay: integer, age: integer) key: name.  load "staff.csv".',
            "relation tax(name, amount) key: name.",
            "tax(P, 0) :- staff{name: P, pay: Pay}, Pay =< 12000.",
            f"tax(P, T) :- staff{{name: P, pay: Pay}}, Pay > 12000, T is (Pay - 12000) * {rate}.",
            'test "a low wage" assuming: staff(ann, 100, 30) expect: tax(ann, 0).',
        )
    case, reform = "staff(p1, 13000, 40)", "tax(P, T)"
    return [
        step("load", "in.kb"),
        Step("a case", f"tax(p1, T) assuming: {case}", lambda kb: kb.assuming(case).ask("tax(p1, T)")),
        Step("brief reasons", "whynot tax(p2, -1) brief: true", lambda kb: kb.whynot("tax(p2, -1)", brief=True)),
        step("test"),
        step("check"),
        Step("compare", f'compare {reform} with: "new.kb" by: P', lambda kb: kb.compare(reform, "new.kb", by="P")),
    ]


def planning(count: int) -> list[Step]:
    write(
        "in.kb",
        "operator go(From, To) pre: at(From), door(From, To) add: at(To) del: at(From). at(r0).",
        (f"door(r{i}, r{i + 1}). door(r{i + 1}, r{i}). door(r{i}, closet{i})." for i in range(count)),
    )
    goal, steps = f"at(r{count})", f"[{', '.join(f'go(r{i}, r{i + 1})' for i in range(count))}]"
    return [
        step("load", "in.kb"),
        step("plan", goal),
        Step("plan optimal", f"plan {goal} optimal: true", lambda kb: kb.plan(goal, optimal=True)),
        Step("plan without", f"plan {goal} without: go(r1, r0)", lambda kb: kb.plan(goal, without="go(r1, r0)")),
        Step("validate", f"validate {goal} plan: {steps}", lambda kb: kb.validate(goal, plan=steps)),
        Step("regress", f"regress {goal} plan: {steps}", lambda kb: kb.regress(goal, plan=steps)),
        step("do", steps),
        step("undo"),
    ]


def concepts(count: int) -> list[Step]:
    write(
        "in.kb", 'load "cup".', (f"weight(thing{i}, {i % 40}, oz). material(thing{i}, ceramic)." for i in range(count))
    )
    goal = "ingested(robbie, hot_tea, X)"
    return [
        step("load", "in.kb", "load, which formulates"),
        Step("formulate", f"formulate {goal} example: mug1", lambda kb: kb.formulate(goal, example="mug1")),
        step("", "concept22(X)", "its members"),
        step("", "serves(concept22, X)", "those that serve"),
        step("why", "concept22(mug1)"),
        step("whynot", "concept22(stein1)"),
        step("show", "concept22", "show the concept"),
    ]


def decisions(count: int) -> list[Step]:
    draw = random.Random(3)
    for attribute in ("speed", "care"):
        rows = (f"a{i}," + ",".join(f"{draw.random():.4f}" for _ in range(count)) for i in range(20))
        write(f"{attribute}.csv", "".join(f",s{i}" for i in range(count)), rows)
    grids = (
        f'load "{each}.csv" utility: m attribute: {each}. attribute_weight(m, {each}, 0.5).'
        for each in ("speed", "care")
    )
    write("in.kb", grids)
    return [
        step("load", "in.kb"),
        Step("abstract", "abstract m name: few groups: 5", lambda kb: kb.abstract("m", name="few", groups=5)),
        step("decide", "few"),
        Step(
            "abstract by decision",
            "abstract m name: kept by: decision groups: 5",
            lambda kb: kb.abstract("m", name="kept", by="decision", groups=5),
        ),
        Step("sweep a model", "sweep m attribute: care", lambda kb: kb.sweep("m", "care")),
        Step("sweep, 10 steps", "sweep few attribute: care steps: 10", lambda kb: kb.sweep("few", "care", steps=10)),
        step("why", "category(few, C, s1)"),
        step("show", "few", "show the tree"),
    ]


WORKLOADS = {
    rules: ("rules", (10, 1000, 10_000)),
    table: ("rows of distinct texts and decimals", (100, 100_000, 1_000_000)),
    wide: ("rows of arity 12", (100, 20_000, 200_000)),
    asserts: ("single asserts", (100, 10_000, 100_000)),
    service: ("people under a policy", (100, 20_000, 200_000)),
    planning: ("steps in the plan", (10, 100, 1000)),
    concepts: ("objects beside the cup", (10, 2000, 20_000)),
    decisions: ("states by 20 actions", (10, 300, 3000)),
}


# Each interface gives the CPU seconds of each step, as far as the first that fails.


def in_shell(session: Pipe | Prompt, steps: list[Step]) -> dict[str, float | None]:
    seconds: dict[str, float | None] = {}
    with closing(session), suppress(Failed):
        session.settle()
        for title, command, _, keys in steps:
            if keys:
                seconds[title] = session.slowest_key(keys) if isinstance(session, Prompt) else None
            else:
                seconds[title] = session.enter(command)
    return seconds


def in_python(steps: list[Step]) -> dict[str, float | None]:
    """Each result is made into text, as Python's prompt would show it."""
    kb, seconds = kbshell.KnowledgeBase(), {}
    with suppress(kbshell.KBError):
        for title, _, call, _ in steps:
            start = time.process_time()
            seconds[title] = call and repr(call(kb)) and time.process_time() - start
    return seconds


INTERFACES = {
    "pipe": lambda steps: in_shell(Pipe(Path.cwd()), steps),
    "prompt": lambda steps: in_shell(Prompt(Path.cwd()), steps),
    "python": in_python,
}


def measure(workload: Callable[[int], list[Step]], size: int, interfaces: list[str]) -> dict[str, list[str | float]]:
    """For each step, its time through each interface."""
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        steps, runs = workload(size), []
        for interface in interfaces:
            Path("out.kb").unlink(missing_ok=True)
            runs.append(INTERFACES[interface](steps))
    return {each.title: [run.get(each.title, "failed") or "" for run in runs] for each in steps}


def cell(times: list[str | float]) -> str:
    """Milliseconds at each size, and the growth between the last two."""
    if not any(times):
        return ""
    shown = [each if isinstance(each, str) else f"{each * 1000:,.{int(each < 0.01)}f}" for each in times]
    grew = f" (×{times[-1] / times[-2]:.1f})" if len(times) == 3 and str not in map(type, times) else ""
    return " / ".join(shown) + grew


def main(words: list[str]) -> None:
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    interfaces = [name for name in INTERFACES if name in words] or list(INTERFACES)
    for workload in [each for each in WORKLOADS if each.__name__ in words] or WORKLOADS:
        unit, sizes = WORKLOADS[workload]
        sizes, results = sizes[:2] if "quick" in words else sizes, []
        for size in sizes:
            with ProcessPoolExecutor(1) as fresh:
                results.append(fresh.submit(measure, workload, size, interfaces).result())
        print_header(f"{' / '.join(f'{size:,}' for size in sizes)} {unit}", *(f"{each}, ms" for each in interfaces))
        for title in results[0]:
            print_row(title, *(cell([result[title][i] for result in results]) for i in range(len(interfaces))))


if __name__ == "__main__":
    main(sys.argv[1:])
