"""The workloads as DuckDB and clingo run them. As a script: `peers.py WORKLOAD FOLDER` runs one in DuckDB."""

import sys
from pathlib import Path

_CLOSURE = """with recursive path(x, y) as (from edge union select x, edge.b from path join edge on y = edge.a)
    select count(*) from path"""

SQL = {
    "closure_dense": _CLOSURE,
    "closure_wide": _CLOSURE,
    "same_generation": """with recursive peer(x, y) as (from sibling union
        select l.a, r.a from peer join parent l on l.b = x join parent r on r.b = y) select count(*) from peer""",
    "points_to": """with recursive points(p, q) as (from address union (
        select c.a, n.q from "copy" c join points n on c.b = n.p
        union all select r.a, o.q from reads r join points n on r.b = n.p join recurring.points o on n.q = o.p
        union all select r.a, n.q from reads r join recurring.points o on r.b = o.p join points n on o.q = n.p
        union all select n.q, o.q from writes w join points n on w.a = n.p join recurring.points o on w.b = o.p
        union all select o.q, n.q from writes w join recurring.points o on w.a = o.p join points n on w.b = n.p
        )) select count(*) from points""",
    "chain": """with recursive reach(x) as (from start union select b from reach join edge on x = a)
        select count(*) from reach""",
    "policy": """with barred as (
            select b as p from claim where c >= 2019 and d > 2000 group by b having count(*) >= 3
            union select a from alert where b = 'fraud' and c >= 2018),
        covered as (select j.a as p from job j join employer e on j.b = e.a where j.c >= 30 and e.c >= 200),
        eligible as materialized (select p.a as p, t.b as g from person p join band t on p.c = t.a
            where p.b >= t.c and p.d < t.d and p.a not in (from barred) and p.a not in (from covered))
        select (select count(*) from eligible) + (select count(*) from eligible join claim on p = b where d > 8000)""",
}

_PATHS = "path(X,Y) :- edge(X,Y). path(X,Y) :- path(X,Z), edge(Z,Y). result(N) :- N = #count { X,Y : path(X,Y) }."

ASP = {
    "closure_dense": _PATHS,
    "closure_wide": _PATHS,
    "same_generation": """peer(X,Y) :- sibling(X,Y). peer(X,Y) :- peer(A,B), parent(X,A), parent(Y,B).
        result(N) :- N = #count { X,Y : peer(X,Y) }.""",
    "points_to": """points(Y,X) :- address(Y,X). points(Y,X) :- copy(Y,Z), points(Z,X).
        points(Y,W) :- reads(Y,X), points(X,Z), points(Z,W). points(Z,W) :- writes(Y,X), points(Y,Z), points(X,W).
        result(N) :- N = #count { X,Y : points(X,Y) }.""",
    "chain": "reach(X) :- start(X). reach(Y) :- reach(X), edge(X,Y). result(N) :- N = #count { X : reach(X) }.",
    "load": "result(N) :- N = #count { A,B,C : f(A,B,C) }.",
}


def run_duckdb(workload: str, folder: Path) -> int:
    import duckdb

    database = duckdb.connect(config={"threads": 1})
    for table in folder.glob("*.facts"):
        with table.open() as lines:
            names = list("abcd"[: next(lines).count("\t") + 1])
        query = f"create table \"{table.stem}\" as from read_csv(?, delim = '\t', header = false, names = {names})"
        database.execute(query, [str(table)])
    return database.execute(SQL[workload]).fetchall()[0][0]


if __name__ == "__main__":
    print(run_duckdb(sys.argv[1], Path(sys.argv[2])))
