"""Shortest paths in each spelling, and a game with cycles, beside networkx, in whole-process CPU time."""

import argparse
import random
import re
import sys
import tempfile
from pathlib import Path

from harness import KBSHELL, best, print_header, print_row

STEP = "{0}(0, 0). {0}(B, D) :- {1}(A, C), e(A, B, W), D is C + W. "
LEAST = "best(B, D) :- e(_, B, _), aggregate_all(min(C), trip(B, C), D). "
TOTAL = "result(N) :- aggregate_all(sum(D), best(_, D), N)."
DISTANCES = "print(sum(nx.single_source_dijkstra_path_length(graph, 0).values()))"
SHAPES = {
    "`min` outside": (STEP.format("trip", "trip") + LEAST + TOTAL, DISTANCES),
    "`min` inside": (STEP.format("trip", "best") + LEAST + TOTAL, DISTANCES),
    "`:- table`": (":- table best(_, min). " + STEP.format("best", "best") + TOTAL, DISTANCES),
    "`forall`": (
        "safe(N) :- e(_, N, _), forall((e(N, M, W), W < 30), safe(M)). result(N) :- aggregate_all(count, safe(_), N).",
        "near = nx.DiGraph([(a, b) for a, b, w in graph.edges(data='weight') if w < 30])\n"
        "cycles = [n for c in nx.strongly_connected_components(near) for n in c if len(c) > 1 or near.has_edge(n, n)]\n"
        "unsafe = {n for layer in nx.bfs_layers(near.reverse(), cycles) for n in layer}\n"
        "print(sum(1 for n, degree in graph.in_degree if degree and n not in unsafe))",
    ),
}
PEER = """import sys, networkx as nx
graph = nx.DiGraph()
graph.add_weighted_edges_from(tuple(map(int, line.split())) for line in open(sys.argv[1]))
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--edges", type=int, default=200_000)
    parser.add_argument("--repeats", type=int, default=3)
    options, rng = parser.parse_args(), random.Random(1)
    nodes = options.edges // 4
    edges = {(rng.randrange(nodes), rng.randrange(nodes)): rng.randrange(1, 100) for _ in range(options.edges)}
    print_header(f"{options.edges:,} edges", "kbshell", "networkx")
    with tempfile.TemporaryDirectory() as folder:
        facts, rules = Path(folder, "e.facts"), Path(folder, "rules.kb")
        facts.write_text("".join(f"{a}\t{b}\t{weight}\n" for (a, b), weight in ({(0, 1): 500} | edges).items()))
        for name, (text, script) in SHAPES.items():
            rules.write_text(text)
            own = best([KBSHELL, facts, rules, "--json", "-e", "result(N)"], options.repeats)
            peer = best([sys.executable, "-c", PEER + script, facts], options.repeats)
            if re.findall(r"\d+", own.output)[:1] != [peer.output.strip()]:
                sys.exit(f"{name}: the answers differ: {own.output} {peer.output}")
            print_row(name, f"{own.seconds:.2f}", f"{peer.seconds:.2f} ({peer.seconds / own.seconds:.2f}x)")


if __name__ == "__main__":
    main()
