"""Everyday rules beside DuckDB on one thread or networkx: ranks, windows, ranges, computed keys and classes.

Each shape has facts, rules and a peer, which is SQL over columns a, b, c and d, or an expression over the graph `G` of
`e`. `result(N)` must equal the peer's number. Times are those of the whole process, which reads the same .facts files.
"""

import argparse
import datetime
import re
import sys
import tempfile
from pathlib import Path

from harness import KBSHELL, best, geometric_mean, print_header, print_row, run
from workloads import count, edges, write

START = datetime.datetime(2020, 1, 1)


def total(goal):
    return f"result(N) :- aggregate_all(sum(V), {goal}, N).\n"


def day(number):
    return (START + datetime.timedelta(days=number)).date().isoformat()


def moment(number):
    return (START + datetime.timedelta(seconds=number)).isoformat()


def shapes(n):
    def tables(**rows):
        """Tables of `n` rows, each with its number first."""
        return lambda rng: {name: [(i, *row(rng.randrange, i)) for i in range(n)] for name, row in rows.items()}

    def graph(nodes, size):
        return lambda rng: {"e": [(a, b, rng.randrange(1, 100)) for a, b in {*edges(rng, nodes, size), (0, 1)}]}

    def hub(rng):
        spokes = [pair for i in range(1, n // 3) for pair in ((0, i), (i, 0))]
        return {"e": list({*spokes, *edges(rng, n // 3, n // 3)})}

    scores = tables(score=lambda pick, i: [pick(10**9)])
    visits = tables(visit=lambda pick, i: [pick(20), 7 * i + pick(7)])
    return {
        "rank": (
            scores,
            "rank(P, K) :- score(P, S), aggregate_all(count, (score(_, T), T > S), K).\n"
            + count("(rank(P, K), K < P)"),
            "select count(*) from (select a, rank() over (order by b desc) - 1 k from score) where k < a",
        ),
        "running_total": (
            tables(tx=lambda pick, i: [pick(-999, 1000)]),
            "bal(I, B) :- tx(I, _), aggregate_all(sum(A), (tx(J, A), J =< I), B).\n"
            + count("(bal(_, B), B mod 2 =:= 0)"),
            "select count(*) from (select sum(b) over (order by a) s from tx) where s % 2 = 0",
        ),
        "bands": (
            tables(ev=lambda pick, i: [pick(10 * n)], band=lambda pick, i: [10 * i, 10 * i + 7]),
            "within(E, B) :- ev(E, T), band(B, Lo, Hi), T >= Lo, T < Hi.\n" + count("within(_, _)"),
            "select count(*) from ev, band where ev.b >= band.b and ev.b < band.c",
        ),
        "folded_case": (
            tables(p=lambda pick, i: [f"uA{pick(n)}"], q=lambda pick, i: [f"ua{pick(n)}"]),
            "same(I, J) :- p(I, A), q(J, B), downcase_atom(A, L), downcase_atom(B, L).\n" + count("same(_, _)"),
            "select count(*) from p, q where lower(p.b) = lower(q.b)",
        ),
        "either_key": (
            tables(p=lambda pick, i: [f"e{pick(n)}", f"t{pick(n)}"]),
            "dup(A, B) :- p(A, E, T), p(B, F, U), A < B, (E = F ; T = U).\n" + count("dup(_, _)"),
            "select count(*) from (select x.a, y.a from p x, p y where x.a < y.a and x.b = y.b "
            "union select x.a, y.a from p x, p y where x.a < y.a and x.c = y.c)",
        ),
        "shortest_paths": (
            graph(n // 4, n),
            "trip(0, 0).\ntrip(B, D) :- trip(A, C), e(A, B, W), D is C + W.\n"
            "best(B, D) :- e(_, B, _), aggregate_all(min(C), trip(B, C), D).\n" + total("best(_, V)"),
            "sum(nx.single_source_dijkstra_path_length(G, 0).values())",
        ),
        "same_as": (
            graph(n // 2, n),
            "same(A, B) :- e(A, B, _).\nsame(A, B) :- same(B, A).\nsame(A, C) :- same(A, B), same(B, C).\n"
            + count("same(0, _)"),
            "len(nx.node_connected_component(G.to_undirected(as_view=True), 0))",
        ),
        "components": (
            graph(n, n),
            "link(A, B) :- e(A, B, _) ; e(B, A, _).\n"
            "joined(A, B) :- link(A, B).\njoined(A, C) :- joined(A, B), link(B, C).\n"
            "least(M) :- link(A, _), aggregate_all(min(B), joined(A, B), M).\n" + count("least(_)"),
            "nx.number_weakly_connected_components(G)",
        ),
        "rank_with_ties": (
            tables(score=lambda pick, i: [pick(10), pick(1000)]),
            "place(P, K) :- score(P, G, S), aggregate_all(count, (score(Q, G, T), (T > S ; T =:= S, Q < P)), K).\n"
            + count("(place(P, K), K mod 7 =:= P mod 7)"),
            "select count(*) from (select a, row_number() over (partition by b order by c desc, a) - 1 k from score) "
            "where k % 7 = a % 7",
        ),
        "previous_by_max": (
            visits,
            "gap(I, G) :- visit(I, U, T), aggregate_all(max(S), (visit(_, U, S), S < T), P), G is T - P.\n"
            + count("(gap(_, G), G > 100)"),
            "select count(*) from (select c - lag(c) over (partition by b order by c) g from visit) where g > 100",
        ),
        "next_by_negation": (
            visits,
            "next(I, J) :- visit(I, U, S), visit(J, U, T), S < T, not (visit(_, U, M), S < M, M < T).\n"
            + count("(next(I, J), J - I > 20)"),
            "select count(*) from (select lead(a) over (partition by b order by c) - a g from visit) where g > 20",
        ),
        "latest_by_negation": (
            tables(state=lambda pick, i: [pick(100), day(pick(3000))]),
            "latest(I) :- state(I, K, D), not (state(_, K, E), E > D).\n" + count("latest(_)"),
            "select count(*) from (select c = max(c) over (partition by b) l from state) where l",
        ),
        "as_of": (
            tables(
                trade=lambda pick, i: [pick(50), moment(pick(9 * n))],
                quote=lambda pick, i: [pick(50), moment(9 * i + pick(9)), pick(1000)],
            ),
            "paid(I, P) :- trade(I, S, T), aggregate_all(max(Q), (quote(_, S, Q, _), Q =< T), L), quote(_, S, L, P).\n"
            + total("paid(_, V)"),
            "select sum(q.d) from trade t asof join quote q on t.b = q.b and t.c >= q.c",
        ),
        "moving_sum": (
            tables(sale=lambda pick, i: [pick(20), day(pick(3000)), pick(1, 10**5) / 100]),
            "month(I, S) :- sale(I, K, D, _),\n"
            "    aggregate_all(sum(A), (sale(_, K, E, A), days_between(E, D, G), G >= 0, G < 30), S).\n"
            + count(f"(month(_, S), S > {n // 4})"),
            "select count(*) from (select sum(d::decimal(9, 2)) over (partition by b order by c "
            f"range between interval 29 days preceding and current row) s from sale) where s > {n // 4}",
        ),
        "close_in_time": (
            tables(ev=lambda pick, i: [pick(20 * n)]),
            "near(A, B) :- ev(A, S), ev(B, T), A \\= B, abs(S - T) =< 10.\n" + count("near(_, _)"),
            "select count(*) from ev x, ev y where x.a <> y.a and y.b between x.b - 10 and x.b + 10",
        ),
        "overlaps": (
            tables(stay=lambda pick, i: [start := pick(20 * n), start + (pick(1, 30) if i else 20 * n)]),
            "overlap(S, E, T, F) :- S < F, T < E.\n"
            "clash(A, B) :- stay(A, S, E), stay(B, T, F), A \\= B, overlap(S, E, T, F).\n" + count("clash(_, _)"),
            "select count(*) from stay x, stay y where x.b < y.c and y.b < x.c and x.a <> y.a",
        ),
        "successor": (
            scores,
            "rise(A) :- score(A, S), score(B, T), B =:= A + 1, T > S.\n" + count("rise(_)"),
            "select count(*) from score x, score y where y.a = x.a + 1 and y.b > x.b",
        ),
        "hub_triangles": (
            hub,
            "triangle(A, B, C) :- e(A, B), e(B, C), e(C, A).\n" + count("triangle(_, _, _)"),
            # DuckDB is quadratic on the plain join, so it is given each triangle through the hub from its far edge.
            "with rim as (from e where a <> 0 and b <> 0), loop as (select count(*) k from e where a = 0 and b = 0) "
            "select 3 * (select count(*) from rim) + (select k * (1 + 3 * (select count(*) from e where a = 0 "
            "and b <> 0)) from loop) + (select count(*) from rim x, rim y, rim z "
            "where x.b = y.a and y.b = z.a and z.b = x.a)",
        ),
    }


def peer(text):
    """The peer's answer, from the .facts files in the current folder."""
    if "nx." in text:
        import networkx as nx

        graph = nx.DiGraph()
        graph.add_weighted_edges_from(map(int, line.split()) for line in Path("e.facts").read_text().splitlines())
        return eval(text, {"nx": nx, "G": graph})
    import duckdb

    database = duckdb.connect(config={"threads": 1})
    database.execute("set enable_progress_bar = false")
    for path in Path().glob("*.facts"):
        with path.open() as lines:
            names = list("abcd"[: next(lines).count("\t") + 1])
        source = f"read_csv('{path}', delim = '\t', header = false, names = {names})"
        database.execute(f"create table {path.stem} as from {source}")
    return database.execute(text).fetchone()[0]


def measure(name, rows, folder, options, with_peer):
    """kbshell's run, and the peer's. The facts are written by another process, whose memory is then not counted."""
    run([sys.executable, __file__, name, "--rows", rows, "--write", folder], 600)
    command = [KBSHELL, *folder.glob("*.facts"), folder / "rules.kb", "--json", "-e", "result(N)"]
    own = best(command, options.repeats, options.limit)
    if not with_peer:
        return own, None
    asking = [sys.executable, Path(__file__).resolve(), name, "--rows", rows, "--peer"]
    other = min(run(asking, options.limit, folder) for _ in range(options.repeats))
    if not own.status and not other.status and re.findall(r"\d+", own.output)[:1] != other.output.split():
        sys.exit(f"{name}: the answers differ: {own.output} and {other.output}")
    return own, other


def compare(options):
    ratios = []
    growth = ["at 10x the rows: time", "memory"] if options.growth else []
    print_header("shape", "kbshell, s", "peer, s", "MB: kbshell / peer", *growth)
    for name in options.names:
        with tempfile.TemporaryDirectory() as scratch:
            own, other = measure(name, options.rows, Path(scratch), options, with_peer=True)
            if own.status:
                print_row(name, f"no answer in {own.seconds:.0f}", f"{other.seconds:.2f}")
                continue
            ratios.append(other.seconds / own.seconds)
            cells = [f"{own.seconds:.2f}", f"{'over ' * bool(other.status)}{other.seconds:.2f} ({ratios[-1]:.2f}x)"]
            cells.append(f"{own.megabytes:.0f} / {other.megabytes:.0f}")
            if options.growth:
                large, _ = measure(name, 10 * options.rows, Path(scratch), options, with_peer=False)
                factors = large.seconds / own.seconds, large.megabytes / own.megabytes
                cells += ["no answer"] if large.status else [f"{factor:.1f}x" for factor in factors]
        print_row(name, *cells)
    print(f"\nAgainst the peers, in geometric mean over {len(ratios)} shapes: {geometric_mean(ratios):.2f}x")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(shapes(0)), help=", ".join(shapes(0)))
    parser.add_argument("--rows", type=int, default=200_000)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--limit", type=int, default=60, help="CPU seconds for each run")
    parser.add_argument("--growth", action="store_true", help="also run kbshell on ten times the rows")
    parser.add_argument("--write", type=Path, metavar="FOLDER", help="only write the first shape's files")
    parser.add_argument("--peer", action="store_true", help="only run the first shape's peer, in this folder")
    options = parser.parse_args()
    *workload, text = shapes(options.rows)[options.names[0]]
    if options.write:
        write(options.write, workload, 1)
    elif options.peer:
        print(peer(text))
    else:
        compare(options)


if __name__ == "__main__":
    main()
