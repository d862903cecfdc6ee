"""Brief reasons beside ZEN with its trace, and `compare` beside one evaluation. All the data is invented.

python benchmarks/service.py [reasons | compare]
"""

import json
import random
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from harness import KBSHELL, best, print_header, print_row

import kbshell

Application = dict[str, Any]
Decide = Callable[[Application], bool]

CAPS = {"north": 40000, "south": 30000, "east": 50000, "west": 20000}
LOAN = """relation applicant(age, region, amount). relation job(employer, pay). relation defaulted(year).
income(T) :- aggregate_all(sum(P), job(_, P), T).
barred :- defaulted(Y), Y > 2020.
"""
IN_ONE_RULE = """
approved :- applicant(A, R, M), A >= 18, income(T), T >= 30000, cap(R, C), M =< C, M * 2 =< T, not barred.
"""
WORDED = """
approved :- adult, earns_enough, within_cap, affordable, not barred.
adult :- applicant(A, _, _), A >= 18.
earns_enough :- income(T), T >= 30000.
within_cap :- applicant(_, R, M), cap(R, C), M =< C.
affordable :- applicant(_, _, M), income(T), M * 2 =< T.
say adult as: "you are an adult" cite: "Rule 1".  say not adult as: "you are under 18".
say earns_enough as: "you earn enough" cite: "Rule 2".  say not earns_enough as: "you earn too little".
say within_cap as: "the loan is within the cap" cite: "Rule 3".  say not within_cap as: "the loan is over the cap".
say affordable as: "you can afford it" cite: "Rule 4".  say not affordable as: "you cannot afford it".
say barred as: "you are barred" cite: "Rule 5".  say not barred as: "you have no recent default".
say income(T) as: "your income is £{T:,}".  say defaulted(Y) as: "you defaulted in {Y}".
"""

TAX = """load "people.csv".
allowance(P, A) :- people(P, Age, _, _), (Age >= 66 -> A = 14000 ; A = %d).
taxable(P, T) :- people(P, _, Pay, _), allowance(P, A), T is max(Pay - A, 0).
tax(T, Tax) :- T =< 37000, Tax is T * 0.2.
tax(T, Tax) :- T > 37000, Tax is 7400 + (T - 37000) * %s.
credit(P, C) :- people(P, _, _, Children), C is Children * %d.
net(P, N) :- people(P, _, Pay, _), taxable(P, T), tax(T, Tax), credit(P, C), N is Pay - Tax + C.
"""
FLAT = 'load "people.csv".\nnet(P, N) :- people(P, _, Pay, _), N is Pay * %s.\n'
PEOPLE = 100_000


def applications(count: int) -> list[Application]:
    rng = random.Random(1)
    return [
        {
            "age": rng.randint(15, 80),
            "region": rng.choice(list(CAPS)),
            "amount": rng.randint(1, 60) * 1000,
            "jobs": [{"employer": f"e{i}", "pay": rng.randint(5, 40) * 1000} for i in range(rng.randint(0, 3))],
            "defaults": [{"year": rng.randint(2010, 2026)} for _ in range(rng.choice([0, 0, 0, 1]))],
        }
        for _ in range(count)
    ]


def with_kbshell(policy: str) -> Decide:
    kb = kbshell.KnowledgeBase()
    kb.add_rows("cap", CAPS.items())
    kb.add(LOAN + policy)

    def decide(each: Application) -> bool:
        applicant = [(each["age"], each["region"], each["amount"])]
        case = kb.assuming(applicant=applicant, job=each["jobs"], defaulted=each["defaults"])
        letter = case.why("approved", brief=True) if case.holds("approved") else case.whynot("approved", brief=True)
        assert letter.reasons and letter.digest
        return letter.holds

    return decide


def with_zen() -> Decide:
    import zen

    cap = "".join(f'region == "{region}" ? {most} : ' for region, most in CAPS.items()) + "0"
    rule = (
        f"age >= 18 and len(jobs) > 0 and sum(map(jobs, #.pay)) >= 30000 and amount <= ({cap}) "
        "and amount * 2 <= sum(map(jobs, #.pay)) and none(defaults, #.year > 2020)"
    )
    kinds = "input", "expression", "output"
    nodes: list[Any] = [{"id": kind, "name": kind, "type": f"{kind}Node"} for kind in kinds]
    nodes[1]["content"] = {"expressions": [{"id": "1", "key": "approved", "value": rule}]}
    edges = [{"id": a, "sourceId": a, "targetId": b, "type": "edge"} for a, b in zip(kinds, kinds[1:])]
    decision = zen.ZenEngine().create_decision(json.dumps({"nodes": nodes, "edges": edges}))
    return lambda each: decision.evaluate(each, {"trace": True})["result"]["approved"]


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    """The least CPU time of three runs, and the result."""
    times = []
    for _ in range(3):
        start, result = time.process_time(), work()
        times.append(time.process_time() - start)
    return min(times), result


def reasons() -> None:
    cases, zen = applications(1000), with_zen()
    peer, expected = timed(lambda: list(map(zen, cases)))
    print_header("policy", "kbshell, µs a case", "ZEN with its trace", "ratio")
    for name, policy in (("one rule, no wording", IN_ONE_RULE), ("five worded conditions", WORDED)):
        decide = with_kbshell(policy)
        seconds, verdicts = timed(lambda decide=decide: list(map(decide, cases)))
        assert verdicts == expected
        print_row(name, f"{seconds / len(cases) * 1e6:.0f}", f"{peer / len(cases) * 1e6:.0f}", f"{seconds / peer:.1f}")


def compare() -> None:
    rng, folder = random.Random(1), Path(tempfile.mkdtemp())
    rows = [f"p{i},{rng.randint(18, 90)},{rng.randint(1, 120_000)},{rng.randint(0, 3)}\n" for i in range(PEOPLE)]
    (folder / "people.csv").write_text("who,age,pay,children\n" + "".join(rows))
    old, new = folder / "old.kb", folder / "new.kb"
    reforms = {
        "one rule changes": (FLAT % 0.8, FLAT % 0.75),
        "three of six rules change": (TAX % (12000, 0.4, 900), TAX % (12500, 0.42, 1000)),
    }
    print_header("reform", "changes", "one evaluation, s", "`compare`", "ratio", "Python", "`compare`", "ratio")
    for name, texts in reforms.items():
        old.write_text(texts[0])
        new.write_text(texts[1])
        once = best([KBSHELL, old, "-e", "net(P, N)"]).seconds
        both = best([KBSHELL, old, "-e", f'compare net(P, N) with: "{new}" by: P']).seconds
        asking, before = timed(lambda: kbshell.load(old).ask("net(P, N)").rows)
        comparing, result = timed(lambda: kbshell.load(old).compare("net(P, N)", new, by="P"))
        after = dict(kbshell.load(new).ask("net(P, N)").rows)
        expected = [(who, net, after[who]) for who, net in before if net != after[who]]
        assert [(each.by["P"], each.old["N"], each.new["N"]) for each in result.changed] == expected
        assert all(each.because for each in result.changed)
        figures = [once, both, both / once, asking, comparing, comparing / asking]
        print_row(name, f"{len(expected):,}", *(f"{each:.2f}" for each in figures))


if __name__ == "__main__":
    for part in (reasons, compare):
        if sys.argv[1:] in ([], [part.__name__]):
            part()
