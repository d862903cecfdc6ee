"""An invented population, too large for memory, as partitions of cases on a local Dask cluster of one and two workers.

python benchmarks/partitions.py [PEOPLE]

Each worker makes its own partitions, as it would read its own files. The times are those of the clock, so the machine
needs two idle cores. Every partition's totals are checked against numpy, outside the timed runs.
"""

import resource
import sys
import time

import dask
import numpy as np
import pandas
from distributed import Client, LocalCluster
from harness import print_header, print_row

import kbshell

PARTITION = 500_000
REGIONS = {"north": 12000, "south": 14000, "east": 11000, "west": 16000}  # the income up to which the benefit is paid
POLICY = """
relation person(id: integer, age: integer, region: text) key: id.
relation job(person: integer, post: integer, pay: integer) key: person, post.
relation ceiling(region, amount).
income(P, T) :- person(P, _, _), aggregate_all(sum(Pay), job(P, _, Pay), T).
benefit(P, B) :- person(P, Age, R), Age >= 18, income(P, T), ceiling(R, C), T < C, B is (C - T) // 2.
cost(R, N, Sum) :- ceiling(R, _),
    aggregate_all(count, (benefit(P, _), person(P, _, R)), N),
    aggregate_all(sum(B), (benefit(Q, B), person(Q, _, R)), Sum).
never job(P, _, _), not person(P, _, _).
"""

Totals = list[tuple[str, int, int]]


def partition(first: int, size: int) -> dict[str, pandas.DataFrame]:
    """Some people, each with up to two jobs."""
    rng, ids = np.random.default_rng(first), np.arange(first, first + size)
    regions = np.array(list(REGIONS), object)[rng.integers(len(REGIONS), size=size)]
    holders = [ids[rng.random(size) < share] for share in (0.7, 0.2)]
    posts = np.repeat([1, 2], list(map(len, holders)))
    return {
        "person": pandas.DataFrame({"id": ids, "age": rng.integers(90, size=size), "region": regions}),
        "job": pandas.DataFrame(
            {"person": np.concatenate(holders), "post": posts, "pay": rng.integers(40000, size=len(posts))}
        ),
    }


def with_kbshell(first: int, size: int, base: kbshell.KnowledgeBase) -> Totals:
    return [tuple(each.values()) for each in base.assuming(**partition(first, size)).ask("cost(R, N, Sum)")]


def with_numpy(first: int, size: int) -> Totals:
    people, jobs = partition(first, size).values()
    income = np.bincount(jobs["person"] - first, jobs["pay"], size).astype(int)
    short = (people["region"].map(REGIONS) - income)[people["age"] >= 18]
    paid = (short[short > 0] // 2).groupby(people["region"])
    return [(region, len(amounts), amounts.sum()) for region, amounts in paid]


def peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def main(people: int) -> None:
    base = kbshell.KnowledgeBase()
    base.add(POLICY)
    base.add_rows("ceiling", REGIONS.items())
    firsts = list(range(0, people, PARTITION))
    sizes = [min(PARTITION, people - first) for first in firsts]
    print_header(f"workers, for {people:,} people", "time", "against one", "peak memory of a worker")
    times, results = [], []
    dask.config.set({"distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": None})  # as the manual advises
    for workers in (1, 2):
        options = {
            "threads_per_worker": 1,
            "memory_limit": "2GB",
            "host": "127.0.0.1",
            "dashboard_address": "127.0.0.1:0",
        }
        with LocalCluster(n_workers=workers, **options) as cluster, Client(cluster) as client:
            client.run(with_kbshell, 0, 100, base)  # so that no worker is timed while it imports
            start = time.perf_counter()
            shared = client.scatter(base, broadcast=True)
            results.append(client.gather(client.map(with_kbshell, firsts, sizes, base=shared)))
            times.append(time.perf_counter() - start)
            peak = max(client.run(peak_megabytes).values())
            print_row(workers, f"{times[-1]:.1f} s", f"{times[0] / times[-1]:.2f}x", f"{peak:,.0f} MB")
    assert results[0] == results[1] == list(map(with_numpy, firsts, sizes))


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 50_000_000)
