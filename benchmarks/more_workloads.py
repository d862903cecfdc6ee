"""Rule shapes beside those of workloads.py: wide rows, text keys, cyclic joins, negation, decimals, compounds.

As a script, `more_workloads.py FOLDER NAME SEED` writes one workload of either file.
"""

import sys
from pathlib import Path

import workloads
from workloads import count, edges


def named(prefix, pairs):
    return [(f"{prefix}{a}", f"{prefix}{b}") for a, b in pairs]


def flights(rng):
    pick = rng.randrange
    return {
        "leg": [
            (f"airline{line}", 10**9 + 7919 * line * line, f"city{line}_{a}", f"city{line}_{b}")
            for line in range(300)
            for a, b in edges(rng, 100, 160)
        ],
        "shut": [(f"city{pick(300)}_{pick(100)}",) for _ in range(500)],
    }


def sales(rng, rows=600_000):
    pick = rng.randrange
    return {
        "sale": [(i, f"shop{pick(5000)}", f"item{pick(20_000)}", pick(1, 9)) for i in range(rows)],
        "price": [(f"item{i}", pick(1, 100_000) / 100) for i in range(20_000)],
        "shop": [(f"shop{i}", f"region{pick(40)}") for i in range(5000)],
    }


def organisation(rng, people=200_000):
    return {
        "boss": [(f"u{i}", f"u{rng.randrange(i // 2, i) // 2}") for i in range(1, people)],
        "pay": [(f"u{i}", rng.randrange(20_000, 90_000)) for i in range(people)],
    }


def assemblies(rng, width=25_000, depth=7):
    made = [(level, i) for level in range(depth) for i in range(width)]
    return {
        "assembly": [(f"p{level}_{i}",) for level, i in made],
        "part": [
            (f"p{level}_{i}", f"p{level + 1}_{j}", rng.randrange(1, 4))
            for level, i in made
            for j in rng.sample(range(width), 3)
        ],
        "price": [(f"p{depth}_{i}", rng.randrange(1, 50)) for i in range(width)],
    }


def moves(rng, positions=200_000):
    return {"move": [(i, i + step) for i in range(positions) for step in rng.sample(range(1, 200), rng.randrange(6))]}


def tagged(rng, documents=150_000):
    tags = [f"t{i}" for i in range(3000)]
    return {
        "tags": [(f"d{i}", f"[{', '.join(rng.sample(tags, 5))}]") for i in range(documents)],
        "hot": [(tag,) for tag in tags[::7]],
    }


WORKLOADS = {
    "triangles": (
        lambda rng: {"edge": edges(rng, 4000, 200_000)},
        "triangle(A, B, C) :- edge(A, B), edge(B, C), edge(C, A), A < B, A < C.\n" + count("triangle(_, _, _)"),
    ),
    "wide_text": (
        flights,
        """:- table route/4.
route(L, Code, A, B) :- leg(L, Code, A, B).
route(L, Code, A, C) :- route(L, Code, A, B), leg(L, Code, B, C), \\+ shut(B).
"""
        + count("route(_, _, _, _)"),
    ),
    "unreachable": (
        lambda rng: {"edge": named("n", edges(rng, 2000, 2600)), "node": [(f"n{i}",) for i in range(2000)]},
        """:- table path/2.
path(X, Y) :- edge(X, Y).
path(X, Y) :- edge(X, Z), path(Z, Y).
apart(X, Y) :- node(X), node(Y), X \\== Y, \\+ path(X, Y), \\+ path(Y, X).
"""
        + count("apart(_, _)"),
    ),
    "decimal_sums": (
        sales,
        """takings(S, T) :- shop(S, _), aggregate_all(sum(N * P), (sale(_, S, I, N), price(I, P)), T).
large(Id) :- sale(Id, _, I, N), price(I, P), N * P * 1.2 > 5000.005.
result(N) :- aggregate_all(count, (takings(_, T), T > 270000.005), A), aggregate_all(count, large(_), B), N is A + B.
""",
    ),
    "hierarchy": (
        organisation,
        """:- table above/2.
above(B, P) :- boss(P, B).
above(A, P) :- boss(P, B), above(A, B).
outearns(P, B) :- above(B, P), pay(P, X), pay(B, Y), X > Y + 30000.
"""
        + count("outearns(_, _)"),
    ),
    "hops": (
        lambda rng: {"edge": edges(rng, 3000, 9000)},
        """:- table within/3.
within(X, Y, 1) :- edge(X, Y).
within(X, Y, N) :- within(X, Z, M), M < 6, edge(Z, Y), N is M + 1.
"""
        + count("within(_, _, _)"),
    ),
    "nonlinear": (
        lambda rng: {"edge": edges(rng, 500, 800)},
        """:- table path/2.
path(X, Y) :- edge(X, Y).
path(X, Y) :- path(X, Z), path(Z, Y).
"""
        + count("path(_, _)"),
    ),
    "wrapped": (
        lambda rng: {"edge": edges(rng, 1500, 4000)},
        """:- table holds/1.
holds(link(X, Y)) :- edge(X, Y).
holds(reach(X, Y)) :- holds(link(X, Y)).
holds(reach(X, Y)) :- holds(reach(X, Z)), holds(link(Z, Y)).
"""
        + count("holds(reach(_, _))"),
    ),
    "triples": (
        lambda rng: {"given": [(f"c{a}", "part", f"c{b}") for a, b in edges(rng, 1500, 3000)]},
        """:- table triple/3.
triple(S, P, O) :- given(S, P, O).
triple(X, within, Y) :- triple(X, part, Y).
triple(X, within, Z) :- triple(X, within, Y), triple(Y, part, Z).
"""
        + count("triple(_, within, _)"),
    ),
    "bill_of_materials": (
        assemblies,
        """:- table cost/2.
cost(P, C) :- price(P, C).
cost(P, C) :- assembly(P), aggregate_all(sum(N * K), (part(P, Q, N), cost(Q, K)), C).
result(N) :- aggregate_all(sum(C), cost(_, C), N).
""",
    ),
    "game": (moves, ":- table win/1.\nwin(X) :- move(X, Y), \\+ win(Y).\n" + count("win(_)")),
    "compounds": (
        lambda rng: {"at": [(f"o{i}", f"spot({rng.randrange(600)}, {rng.randrange(600)})") for i in range(300_000)]},
        "beside(A, B) :- at(A, spot(X, Y)), Next is X + 1, at(B, spot(Next, Y)).\n" + count("beside(_, _)"),
    ),
    "distances": (
        lambda rng: {"site": [(i, rng.randrange(10**6) / 100, rng.randrange(10**6) / 100) for i in range(3000)]},
        "near(A, B) :- site(A, X, Y), site(B, U, V), A < B, sqrt((X - U) ** 2 + (Y - V) ** 2) < 500.\n"
        + count("near(_, _)"),
    ),
    "lists": (tagged, ":- table hit/1.\nhit(D) :- tags(D, Tags), member(T, Tags), hot(T).\n" + count("hit(_)")),
}

if __name__ == "__main__":
    workloads.write(Path(sys.argv[1]), (workloads.WORKLOADS | WORKLOADS)[sys.argv[2]], int(sys.argv[3]))
