"""The cost of one change as the base grows tenfold, and of loading a saved base whose texts need escapes.

python benchmarks/changes.py
"""

import json
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from harness import KBSHELL, best, print_header, print_row

from kbshell import KnowledgeBase

Step = Callable[[int], None]  # makes the change with this number, and checks an answer

STEPS = 40
ROWS = 200_000
TEXTS = {
    "plain": "note {} of Ann",
    "with quotes": "note {} of O'Neil",
    "with line ends": "note {}\nof Ann",
    "with both, commas and brackets": "note {},\n(O'Neil)",
}


def under_a_sum(size: int) -> Step:
    kb = KnowledgeBase()
    kb.add_rows("sale", [(i, 2) for i in range(size)])
    kb.add("total(T) :- aggregate_all(sum(A), sale(_, A), T).")
    kb.derive()

    def step(i: int) -> None:
        kb.change(add=f"sale({i}, 3)", remove=f"sale({i}, 2)")
        assert list(kb.ask("total(T)")) == [{"T": 2 * size + i + 1}]

    return step


def under_a_bill_of_materials(size: int) -> Step:
    kb, leaves = KnowledgeBase(), range((size + 2) // 4, size)
    kb.add_rows("part", [((i - 1) // 4, i, 1) for i in range(1, size)])
    kb.add_rows("price", [(i, 1) for i in leaves])
    kb.add("""cost(P, C) :- price(P, C).
              cost(P, C) :- part(P, _, _), aggregate_all(sum(N * K), (part(P, Q, N), cost(Q, K)), C).""")
    kb.derive()

    def step(i: int) -> None:
        kb.change(add=f"price({leaves[i]}, 2)", remove=f"price({leaves[i]}, 1)")
        assert list(kb.ask("cost(0, C)")) == [{"C": len(leaves) + i + 1}]

    return step


def beside_watches(size: int) -> Step:
    kb = KnowledgeBase()
    kb.add("".join(f"p{i}(0). p(k{i}, 0). " for i in range(size)))
    for i in range(size):
        kb.watch(f"p{i}(X)" if i % 2 else f"p(k{i}, X)")

    def step(i: int) -> None:
        assert list(map(str, kb.add(f"p(k0, {i + 1}).").gained)) == [f"p(k0, {i + 1})"]

    return step


def one_more_rule(size: int) -> Step:
    kb = KnowledgeBase()
    kb.add("".join(f"b{i}(1). r{i}(X) :- b{i}(X). " for i in range(size)))
    kb.derive()

    def step(i: int) -> None:
        kb.add(f"new{i}(X) :- r1(X).")
        assert kb.holds(f"new{i}(1)") and kb.holds("r7(1)")

    return step


def milliseconds(step: Step) -> tuple[float, float]:
    """The CPU time of the first change, and the median of the rest."""
    times = []
    for i in range(STEPS):
        start = time.process_time()
        step(i)
        times.append(1000 * (time.process_time() - start))
    return times[0], statistics.median(times[1:])


def loading_seconds(template: str, folder: Path) -> float:
    kb, file = KnowledgeBase(), folder / "saved.kb"
    kb.add_rows("note", [(i, template.format(i)) for i in range(ROWS)])
    kb.save(file, replace=True)
    done = best([KBSHELL, file, "--json", "-e", "note(77, T)"])
    assert json.loads(done.output)["answers"] == [{"T": template.format(77)}]
    return done.seconds


def main() -> None:
    print_header("one change and a question, CPU ms", "size", "each", "size", "each", "the first")
    cases = {under_a_sum: 20_000, under_a_bill_of_materials: 20_000, beside_watches: 300, one_more_rule: 300}
    for case, size in cases.items():
        (_, small), (first, large) = milliseconds(case(size)), milliseconds(case(10 * size))
        name = case.__name__.replace("_", " ")
        print_row(name, f"{size:,}", f"{small:.2f}", f"{10 * size:,}", f"{large:.2f}", f"{first:.0f}")
    print_header(f"loading {ROWS:,} saved texts", "process CPU seconds", "against plain")
    with tempfile.TemporaryDirectory() as folder:
        seconds = {name: loading_seconds(template, Path(folder)) for name, template in TEXTS.items()}
    for name, each in seconds.items():
        print_row(name, f"{each:.2f}", f"{each / seconds['plain']:.1f}x")


if __name__ == "__main__":
    main()
