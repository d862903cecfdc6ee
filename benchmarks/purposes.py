"""Concepts against planning for each object: who is a member, who serves, and how long each takes to find out.

Run it as `python benchmarks/purposes.py [PDDL_FOLDER [DOMAIN ...]]`. The folder has a subfolder for each domain, whose
smallest problem is used. Without one, only the invented tasks are run.
"""

import sys
import time
import warnings
from collections.abc import Callable, Iterator
from itertools import combinations
from pathlib import Path
from random import Random
from typing import NamedTuple, TypeVar

from harness import geometric_mean, print_header, print_row

import kbshell
from kbshell.engine.planning.domain import operators
from kbshell.kb.goals import conjuncts
from kbshell.kb.syntax.writer import write
from kbshell.kb.terms import args_of, key_of

Found = TypeVar("Found")

EFFORT = 0.01  # for each object; a purpose that needs more is left out, as it has no verdict to compare with
MAX_CANDIDATES = 30

DEPOT = """
operator wrap(P)  pre: parcel(P), fragile(P), loose(P)  add: wrapped(P)  del: loose(P).
operator load(P, V, Town)
    pre: waits(P, Town), at(V, Town), van(V, Most), weight(P, W), W =< Most, (wrapped(P) ; not fragile(P))
    add: aboard(P, V)  del: waits(P, Town).
operator drive(V, From, To)  pre: at(V, From), road(From, To)  add: at(V, To)  del: at(V, From).
operator deliver(P, V, Town)  pre: aboard(P, V), at(V, Town), address(P, Town)  add: delivered(P)  del: aboard(P, V).
van(van1, 40).  at(van1, t0).  road(t0, t1). road(t1, t2). road(t2, t3). road(t3, t0).
"""
ROUNDS = """
operator pack(B, L, V)  pre: box(B), lid(L), van(V), free(B), free(L)  add: aboard(B, V)  del: free(B), free(L).
operator deliver(B, V, C)  pre: aboard(B, V), client(C)  add: got(C)  del: aboard(B, V).
van(v1). van(v2).
"""


def timed(work: Callable[[], Found]) -> tuple[Found, float]:
    start = time.process_time()
    return work(), time.process_time() - start


def holding(text: str) -> kbshell.KnowledgeBase:
    kb = kbshell.KnowledgeBase()
    kb.add(text)
    return kb


def answers(kb: kbshell.KnowledgeBase, goal: str) -> set[str]:
    return {answer["X"] for answer in kb.ask(goal)}


def many_objects(count: int = 1000, sample: int = 10) -> None:
    """Planning for each is timed on a sample of the parcels, and every verdict is checked against the facts."""
    random, lines, able = Random(1), [DEPOT], set()
    for i in range(count):
        weight, start, end = random.randint(1, 50), random.randrange(5), random.randrange(5)
        lines.append(
            f"parcel(p{i}). loose(p{i}). weight(p{i}, {weight}). waits(p{i}, t{start}). address(p{i}, t{end})."
        )
        lines += [f"fragile(p{i})."] * (random.random() < 0.3)
        able |= {f"p{i}"} if weight <= 40 and start < 4 and end < 4 else set()
    kb = holding("\n".join(lines))
    verdicts, each = timed(lambda: {i: bool(kb.plan(f"delivered(p{i})")) for i in range(sample)})
    concept, formulating = timed(lambda: kb.formulate("delivered(X)", name="c"))
    servers, serving = timed(lambda: answers(kb, "serves(c, X)"))
    assert servers == able <= set(concept.members) and all((f"p{i}" in able) == verdicts[i] for i in verdicts)
    each *= count / sample
    print_header(f"{count:,} parcels", f"planning for each, from {sample}", "`formulate`", "`serves(c, X)`", "speed-up")
    print_row(
        f"{len(able)} serve", f"{each:.1f} s", f"{formulating:.2f} s", f"{serving:.2f} s", f"{each / serving:.0f}x"
    )


def long_plans(rounds: tuple[int, ...] = (2, 3, 5, 10, 20)) -> None:
    def formulate(n: int) -> str:
        kb = holding(
            ROUNDS + "".join(f"box(b{i}). lid(l{i}). free(b{i}). free(l{i}). client(c{i}). " for i in range(n + 5))
        )
        plan = [step for i in range(n) for step in (f"pack(b{i}, l{i}, v1)", f"deliver(b{i}, v1, c{i})")]
        goal = ", ".join(f"got(c{i})" for i in range(n))
        concept, seconds = timed(lambda: kb.formulate(goal, target="v1", plan=plan))
        assert concept.members == ["v1", "v2"]
        return f"{seconds * 1000:,.0f} ms"

    formulate(1)
    print_header("deliveries", *map(str, rounds))
    print_row("`formulate` with the plan given", *map(formulate, rounds))


class Case(NamedTuple):
    goal: str
    target: str | None  # a type that only the steps use; or None, for the goal's variable
    typings: dict[str, str]  # each candidate, and the fact that gives it its type


def typings_like(kb: kbshell.KnowledgeBase, thing: str) -> tuple[str, dict[str, str]]:
    """An object's type, and the facts that give that type. In a domain without types it is the widest fixed trait."""
    changed = {key_of(effect.atom) for each in operators(kb.base) for effect in each.effects}
    forms = {kind: f"isa(X, {kind})" for kind in answers(kb, f"isa({thing}, X)") - {"object"}}
    forms = forms or {
        name: f"{name}(X)" for name, arity in kb.base.store.predicates() if arity == 1 and (name, 1) not in changed
    }
    classes = [(kind, {each: form.replace("X", each) for each in answers(kb, form)}) for kind, form in forms.items()]
    everything = {str(each): "" for pddl in kb.base.store.statements("pddl") for each in pddl.items("objects")}
    return max([each for each in classes if thing in each[1]], key=lambda each: len(each[1]), default=("", everything))


def cases(kb: kbshell.KnowledgeBase) -> Iterator[Case]:
    """The problem's last goal that is a fact: with each of its objects left open, and for a type that its plan uses."""
    [stated] = kb.base.store.statements("goal")
    atoms = [each for each in conjuncts(stated.subject) if args_of(each) and all(type(a) is str for a in args_of(each))]
    for atom in atoms[-1:]:
        for place, thing in enumerate(args_of(atom)):
            args = ["X" if i == place else str(arg) for i, arg in enumerate(args_of(atom))]
            yield Case(f"{key_of(atom)[0]}({', '.join(args)})", None, typings_like(kb, thing)[1])
        used = {thing for step in kb.plan(write(atom)).steps or () for thing in args_of(step)}
        for kind, typings in [typings_like(kb, thing) for thing in sorted(used)]:
            if kind and len(used & typings.keys()) == 1 < len(typings) and typings.keys().isdisjoint(args_of(atom)):
                yield Case(write(atom), kind, typings)
                break


def plan_for_each(kb: kbshell.KnowledgeBase, case: Case) -> set[str]:
    """The candidates with a plan. For a type, that is a plan in which no step has another of the type.

    If none is enough alone, they are the members of the teams of which none can be spared.
    """
    if case.target is None:
        return {thing for thing in case.typings if kb.plan(case.goal, X=thing, effort=EFFORT)}
    teams: list[set[str]] = []
    for size in range(len(case.typings) + 1):
        larger = [set(each) for each in combinations(case.typings, size) if not any(map(set(each).issuperset, teams))]
        teams += [team for team in larger if can_do_without(kb, case.goal, case.typings.keys() - team)]
        if teams and size == 0:
            raise kbshell.KBError("the goal can be reached with no object of the type")
        if teams and size == 1:
            break
    return set().union(*teams)


def can_do_without(kb: kbshell.KnowledgeBase, goal: str, things: set[str]) -> bool:
    """Whether there is a plan in which no step has one of these objects. Rules may still look at them."""
    steps = [
        f"{name}({', '.join(thing if i == place else '_' for i in range(arity))})"
        for name, arity in [each.key for each in operators(kb.base)]
        for place in range(arity)
        for thing in sorted(things)
    ]
    return bool(kb.plan(goal, without=steps, effort=EFFORT))


def competition(folder: Path, names: list[str]) -> None:
    titles = "domain", "purpose", "candidates", "serve", "members", "missed", "`serves`", "complete", "lines"
    print_header(*titles, "planning for each", "`formulate`")
    times = []
    for domain in sorted(each for each in folder.glob("*/domain.pddl") if not names or each.parent.name in names):
        problem = min(set(domain.parent.glob("*.pddl")) - {domain}, key=lambda file: (file.stat().st_size, file))
        for case in cases(kbshell.load(domain, problem)):
            try:
                times += [compare(domain, problem, case)] if len(case.typings) <= MAX_CANDIDATES else []
            except kbshell.KBError as error:
                print_row(domain.parent.name, f"`{case.goal}`", f"left out: {error.message.partition(';')[0]}")
    each, formulating = sum(a for a, _ in times), sum(b for _, b in times)
    print(f"\n{len(times)} purposes: planning for each takes {each:.1f} s in all, and `formulate` {formulating:.1f} s")
    print(f"`formulate` takes {geometric_mean(b / a for a, b in times):.2f} times as long (geometric mean)")


def compare(domain: Path, problem: Path, case: Case) -> tuple[float, float]:
    kb, things = kbshell.load(domain, problem), case.typings.keys()
    able, each = timed(lambda: plan_for_each(kb, case))
    kb = kbshell.load(domain, problem)
    concept, seconds = timed(lambda: kb.formulate(case.goal, target=case.target, name="concept"))
    members, servers = things & concept.members, things & answers(kb, "serves(concept, X)")
    purpose = f"`{case.goal}{f' target: {case.target}' if case.target else ''}`"
    print_row(
        *(domain.parent.name, purpose, len(things), len(able), len(members), len(able - members)),
        *("exact" if servers == able else "WRONG", concept.complete, len(str(concept).splitlines())),
        *(f"{each:.2f} s", f"{seconds:.2f} s"),
    )
    return each, seconds


if __name__ == "__main__":
    warnings.simplefilter("ignore", kbshell.KBWarning)
    long_plans((2,) if sys.argv[2:] else (2, 3, 5, 10, 20))
    if not sys.argv[2:]:
        many_objects()
    if sys.argv[1:]:
        competition(Path(sys.argv[1]), sys.argv[2:])
