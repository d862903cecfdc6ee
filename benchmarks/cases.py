"""One case at a time from Python: beside CLIPS, Rego and ZEN, on a small and a large base, and a million in a row.

python benchmarks/cases.py [peers | size | memory]...
"""

import math
import random
import resource
import sys
import time
from collections.abc import Mapping, Sequence

from harness import print_header, print_row
from policies import POLICIES, Decide, Request, base_of, loan

ROUNDS = 5


def microseconds(engines: Mapping[str, Decide], requests: Sequence[Request], expected: list[object]) -> list[float]:
    """The CPU time of each engine for a request, in its best round. They take turns, and every answer is checked."""
    best = dict.fromkeys(engines, math.inf)
    for _ in range(ROUNDS):
        for name, decide in engines.items():
            start = time.process_time()
            answers = list(map(decide, requests))
            best[name] = min(best[name], time.process_time() - start)
            assert answers == expected, name
    return [seconds / len(requests) * 1e6 for seconds in best.values()]


def peers() -> None:
    print_header("policy", "kbshell", "CLIPS", "Rego", "ZEN", "against the fastest")
    for name, make in POLICIES.items():
        requests, by_hand, engines = make(random.Random(1), 300)
        own, *others = microseconds(
            {key: each() for key, each in engines.items()}, requests, list(map(by_hand, requests))
        )
        print_row(name, *(f"{each:,.0f} µs" for each in (own, *others)), f"{min(others) / own:.1f}x")


POPULATION = """
relation person(id, age) key: id.  relation job(person, employer, pay).  relation reports(person, boss) key: person.
income(P, T) :- person(P, _), aggregate_all(sum(A), job(P, _, A), T).
approved(P) :- person(P, Age), Age >= 18, income(P, T), T >= 30000.
under(P, B) :- reports(P, B).
under(P, B) :- reports(P, M), under(M, B).
never job(P, _, _), not person(P, _).
"""
TEAM = 100  # people under each head, so that a chain of bosses is as long in a large base as in a small one


def population(people: int) -> dict[str, Decide]:
    """Two kinds of case on a derived base, which has three stored and three derived facts for each person."""
    base = base_of(POPULATION)
    base.add_rows("person", [(f"p{n}", 18 + n % 60) for n in range(people)])
    base.add_rows("job", [(f"p{n}", f"e{n % 50}", 10000) for n in range(people)])
    base.add_rows("reports", [(f"p{n}", f"p{n - n % (10 if n % 10 else TEAM)}") for n in range(people) if n % TEAM])
    base.derive()

    def raise_(request: Request) -> object:
        name = f"p{request['who'] % people}"
        case = base.assuming(person=[(name, request["age"])], job=[(name, "new", request["pay"])])
        return case.holds("approved(P)", P=name)

    def newcomer(request: Request) -> object:
        return len(base.assuming(reports=[("new", f"p{request['who'] % people}")]).ask("under(new, B)"))

    return {"a replaced fact, a total and a `never`": raise_, "a recursion": newcomer}


def size() -> None:
    rng = random.Random(1)
    requests = [
        {"who": rng.randrange(10**9), "age": rng.randint(10, 70), "pay": rng.randint(1, 40000)} for _ in range(3000)
    ]
    verdicts = [each["age"] >= 18 and each["pay"] >= 20000 for each in requests]
    bosses = [1 + bool(each["who"] % 10) + (each["who"] % TEAM >= 10) for each in requests]
    small, large = population(TEAM), population(340_000)
    print_header("case on a derived base", "300 stored facts", "a million", "ratio")
    for name, expected in zip(small, (verdicts, bosses)):
        few, many = microseconds({"small": small[name], "large": large[name]}, requests, list(expected))
        print_row(name, f"{few:.0f} µs", f"{many:.0f} µs", f"{many / few:.1f}x")


def memory() -> None:
    """Each case has names that no other has."""
    requests, _, engines = loan(random.Random(1), 1000)
    decide = engines["kbshell"]()
    print_header("cases", "peak memory")
    for number in range(1, 1_000_001):
        decide({**requests[number % 1000], "job": [{"employer": f"e{number}", "pay": number}]})
        if number in (10**4, 10**5, 10**6):
            print_row(f"{number:,}", f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB")


if __name__ == "__main__":
    parts = {"memory": memory, "peers": peers, "size": size}
    for part in sys.argv[1:] or parts:
        parts[part]()
