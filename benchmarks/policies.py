"""Three invented policies, each written for kbshell, CLIPS, Rego and ZEN, and by hand to check the answers.

Each policy gives a list of random requests and, for each engine, a function that makes its function of one request.
"""

import json
import operator
import random
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import kbshell

Request = dict[str, Any]
Decide = Callable[[Request], object]


class Policy(NamedTuple):
    requests: list[Request]
    by_hand: Decide
    engines: dict[str, Callable[[], Decide]]


def base_of(text: str) -> kbshell.KnowledgeBase:
    base = kbshell.KnowledgeBase()
    base.add(text)
    return base


def clips(constructs: Iterable[str], facts: Callable[[Request], Iterable[tuple[str, dict[str, Any]]]]) -> Decide:
    """Gives the set of texts that its rules add to `?*out*`. `facts` are those of a request, by template."""
    import clips

    engine = clips.Environment()
    for construct in ["(defglobal ?*out* = (create$))", *constructs]:
        engine.build(construct)
    templates, out = {each.name: each for each in engine.templates()}, engine.find_global("out")

    def decide(request: Request) -> object:
        engine.reset()
        for name, slots in facts(request):
            templates[name].assert_fact(**slots)
        engine.run()
        return set(out.value)

    return decide


def said(text: str) -> str:
    return f'(bind ?*out* (create$ ?*out* "{text}"))'


def rego(rules: str) -> Decide:
    """Gives the set `out`."""
    from regopy import Interpreter

    engine = Interpreter()
    engine.add_module("p", f"package p\n{rules}\n")
    bundle = engine.build("x = data.p.out")

    def decide(request: Request) -> object:
        engine.set_input(request)
        return set(json.loads(str(engine.query_bundle(bundle)))["bindings"]["x"])

    return decide


def zen(kind: str, content: dict[str, Any]) -> Callable[[Request], Any]:
    """Gives the result of a graph with one node."""
    import zen

    kinds = ["input", kind, "output"]
    nodes = [{"id": each, "name": each, "type": f"{each}Node", "position": {"x": 0, "y": 0}} for each in kinds]
    nodes[1]["content"] = content
    edges = [{"id": a, "sourceId": a, "targetId": b, "type": "edge"} for a, b in zip(kinds, kinds[1:])]
    decision = zen.ZenEngine().create_decision(json.dumps({"nodes": nodes, "edges": edges}))
    return lambda request: decision.evaluate(request)["result"]


def zen_tests(tests: dict[str, str]) -> Decide:
    """Gives the names of the expressions that are true."""
    run = zen("expression", {"expressions": [{"id": key, "key": key, "value": test} for key, test in tests.items()]})
    return lambda request: {key for key, holds in run(request).items() if holds}


# A loan: a total, a lookup and a negation

CAPS = {"north": 40000, "south": 30000, "east": 50000, "west": 20000}


def loan(rng: random.Random, count: int) -> Policy:
    def request() -> Request:
        jobs = [{"employer": f"e{i}", "pay": rng.randint(5, 40) * 1000} for i in range(rng.randint(0, 3))]
        defaults = [{"year": rng.randint(2010, 2026)}] * (rng.random() < 0.25)
        asked = {"age": rng.randint(15, 80), "region": rng.choice(list(CAPS)), "amount": rng.randint(1, 60) * 1000}
        return {"applicant": asked, "job": jobs, "defaulted": defaults}

    def by_hand(request: Request) -> object:
        (age, region, amount), income = request["applicant"].values(), sum(job["pay"] for job in request["job"])
        barred = any(each["year"] > 2020 for each in request["defaulted"])
        return (
            {"ok"}
            if age >= 18 and income >= max(30000, 2 * amount) and amount <= CAPS[region] and not barred
            else set()
        )

    def with_kbshell() -> Decide:
        base = base_of("""
            relation applicant(age, region, amount). relation job(employer, pay). relation defaulted(year).
            relation cap(region, most).
            income(T) :- aggregate_all(sum(P), job(_, P), T).
            barred :- defaulted(Y), Y > 2020.
            approved :- applicant(A, R, M), A >= 18, income(T), T >= 30000,
                cap(R, C), M =< C, M * 2 =< T, not barred.""")
        base.add_rows("cap", CAPS.items())
        return lambda request: {"ok"} if base.assuming(**request).holds("approved") else set()

    constructs = [
        "(deftemplate applicant (slot age) (slot region) (slot amount))",
        *("(deftemplate job (slot employer) (slot pay))", "(deftemplate defaulted (slot year))"),
        "(deftemplate cap (slot region) (slot most))",
        "(deffacts caps " + "".join(f'(cap (region "{region}") (most {most}))' for region, most in CAPS.items()) + ")",
        f"""(defrule ok (applicant (age ?a&:(>= ?a 18)) (region ?r) (amount ?m)) (cap (region ?r) (most ?c&:(<= ?m ?c)))
            (not (defaulted (year ?y&:(> ?y 2020))))
            => (bind ?t 0) (do-for-all-facts ((?j job)) TRUE (bind ?t (+ ?t ?j:pay)))
            (if (and (>= ?t 30000) (<= (* 2 ?m) ?t)) then {said("ok")}))""",
    ]

    def facts(request: Request) -> Iterable[tuple[str, dict[str, Any]]]:
        return [
            ("applicant", request["applicant"]),
            *((name, row) for name in ("job", "defaulted") for row in request[name]),
        ]

    module = f"""cap := {json.dumps(CAPS)}
income := sum([job.pay | some job in input.job])
barred if {{ some each in input.defaulted; each.year > 2020 }}
out contains "ok" if {{ a := input.applicant; a.age >= 18; income >= 30000; a.amount <= cap[a.region]
    a.amount * 2 <= income; not barred }}"""
    cap = "".join(f'applicant.region == "{region}" ? {most} : ' for region, most in CAPS.items()) + "0"
    test = (
        f"applicant.age >= 18 and len(job) > 0 and sum(map(job, #.pay)) >= 30000 and applicant.amount <= ({cap}) "
        "and applicant.amount * 2 <= sum(map(job, #.pay)) and none(defaulted, #.year > 2020)"
    )
    peers = {
        "CLIPS": lambda: clips(constructs, facts),
        "Rego": lambda: rego(module),
        "ZEN": lambda: zen_tests({"ok": test}),
    }
    return Policy([request() for _ in range(count)], by_hand, {"kbshell": with_kbshell, **peers})


# Underwriting: 200 rules, each with two to four conditions on one application, give the reasons to refer it

CHOICES = {
    "region": [f"r{i}" for i in range(8)],
    "trade": [f"t{i}" for i in range(12)],
    "cover": ["basic", "plus", "full"],
}
RANGES = {"age": 90, "income": 200_000, "debt": 100_000, "score": 1000, "claims": 10}
FIELDS = [*CHOICES, *RANGES]
TESTS = {"==": operator.eq, "<": operator.lt, ">": operator.gt}

Conditions = Sequence[tuple[str, str, Any]]  # each a field, a test and a value


def underwriting(rng: random.Random, count: int) -> Policy:
    def conditions() -> Conditions:
        chosen = rng.sample(list(CHOICES), rng.choice([0, 1, 1, 1, 2, 2]))
        bounds = [(name, rng.choice("<>"), RANGES[name]) for name in rng.sample(list(RANGES), 2)]
        limits = [
            (name, test, int(most * rng.uniform(*(0.1, 0.5) if test == "<" else (0.5, 0.9))))
            for name, test, most in bounds
        ]
        return [*((name, "==", rng.choice(CHOICES[name])) for name in chosen), *limits]

    rules = {f"rule{number}": conditions() for number in range(200)}

    def request() -> Request:
        return {name: rng.choice(CHOICES[name]) if name in CHOICES else rng.randrange(RANGES[name]) for name in FIELDS}

    def by_hand(request: Request) -> object:
        return {name for name, rule in rules.items() if all(TESTS[test](request[f], value) for f, test, value in rule)}

    def in_kbshell(name: str, rule: Conditions) -> str:
        fields = ", ".join(f"{f}: {value if test == '==' else f.title()}" for f, test, value in rule)
        tests = ", ".join(f"{f.title()} {test} {value}" for f, test, value in rule if test != "==")
        return f"refer({name}) :- application{{{fields}}}, {tests}.\n"

    def with_kbshell() -> Decide:
        base = base_of(
            f"relation application({', '.join(FIELDS)}).\n" + "".join(map(in_kbshell, rules, rules.values()))
        )
        return lambda request: {each["Why"] for each in base.assuming(application=request).ask("refer(Why)")}

    def in_clips(name: str, rule: Conditions) -> str:
        slots = [
            f'({f} "{value}")' if test == "==" else f"({f} ?{f}&:({test} ?{f} {value}))" for f, test, value in rule
        ]
        return f"(defrule {name} (application {' '.join(slots)}) => {said(name)})"

    constructs = [
        f"(deftemplate application {''.join(f'(slot {f})' for f in FIELDS)})",
        *map(in_clips, rules, rules.values()),
    ]
    bodies = ["; ".join(f"input.{f} {test} {json.dumps(value)}" for f, test, value in rule) for rule in rules.values()]
    module = "\n".join(f'out contains "{name}" if {{ {body} }}' for name, body in zip(rules, bodies))

    def with_zen() -> Decide:
        cells = [
            {f: f"{test.strip('=')} {json.dumps(value)}".strip() for f, test, value in rule} for rule in rules.values()
        ]
        rows = [
            {"_id": name, "why": f'"{name}"', **dict.fromkeys(FIELDS, ""), **row} for name, row in zip(rules, cells)
        ]
        inputs, outputs = ([{"id": f, "name": f, "field": f} for f in names] for names in (FIELDS, ["why"]))
        run = zen("decisionTable", {"hitPolicy": "collect", "inputs": inputs, "outputs": outputs, "rules": rows})
        return lambda request: {row["why"] for row in run(request)}

    peers = {
        "CLIPS": lambda: clips(constructs, lambda each: [("application", each)]),
        "Rego": lambda: rego(module),
        "ZEN": with_zen,
    }
    return Policy([request() for _ in range(count)], by_hand, {"kbshell": with_kbshell, **peers})


# Admission: the faults of a nested document that describes a workload


def admission(rng: random.Random, count: int) -> Policy:
    def container(number: int) -> Request:
        return {
            "name": f"c{number}",
            "image": {
                "registry": rng.choice(["inside"] * 5 + ["outside"]),
                "tag": rng.choice(["1.2", "1.3", "latest"]),
            },
            "security": {"root": rng.random() < 0.1},
            "limits": {"memory": rng.choice([256, 512, 1024, 4096])},
            "ports": [{"number": rng.choice([22, 80, 443, 8080, 9000])} for _ in range(rng.randint(0, 2))],
        }

    def request() -> Request:
        metadata = {"name": f"w{rng.randrange(10**6)}", "labels": {"stage": rng.choice(["test", "live"])}}
        return {
            "kind": "workload",
            "metadata": metadata,
            "spec": {"containers": list(map(container, range(rng.randint(1, 3))))},
        }

    def by_hand(request: Request) -> object:
        containers, is_live = request["spec"]["containers"], request["metadata"]["labels"]["stage"] == "live"
        faults = {
            "root": any(each["security"]["root"] for each in containers),
            "registry": any(each["image"]["registry"] != "inside" for each in containers),
            "latest": is_live and any(each["image"]["tag"] == "latest" for each in containers),
            "ssh": any(port["number"] == 22 for each in containers for port in each["ports"]),
            "memory": sum(each["limits"]["memory"] for each in containers) > 4096,
        }
        return {name for name, holds in faults.items() if holds}

    def with_kbshell() -> Decide:
        base = base_of("""
            relation workload(document).
            fault(root) :- workload(W), field(W, [spec, containers, _, security, root], true).
            fault(registry) :- workload(W), field(W, [spec, containers, _, image, registry], R), R \\= inside.
            fault(latest) :- workload(W), field(W, [metadata, labels, stage], live),
                field(W, [spec, containers, _, image, tag], latest).
            fault(ssh) :- workload(W), field(W, [spec, containers, _, ports, _, number], 22).
            fault(memory) :- workload(W),
                aggregate_all(sum(M), field(W, [spec, containers, _, limits, memory], M), T), T > 4096.""")
        return lambda request: {each["F"] for each in base.assuming(workload=request).ask("fault(F)")}

    constructs = [
        "(deftemplate workload (slot stage))",
        "(deftemplate container (slot name) (slot registry) (slot tag) (slot root) (slot memory) (multislot ports))",
        f"(defrule root (container (root TRUE)) => {said('root')})",
        f'(defrule registry (container (registry ~"inside")) => {said("registry")})',
        f'(defrule latest (workload (stage "live")) (container (tag "latest")) => {said("latest")})',
        f"(defrule ssh (container (ports $? 22 $?)) => {said('ssh')})",
        f"""(defrule memory (workload) => (bind ?t 0)
            (do-for-all-facts ((?c container)) TRUE (bind ?t (+ ?t ?c:memory)))
            (if (> ?t 4096) then {said("memory")}))""",
    ]

    def facts(request: Request) -> Iterable[tuple[str, dict[str, Any]]]:
        """CLIPS has no documents, so Python picks out the values that the rules need."""
        yield "workload", request["metadata"]["labels"]
        for each in request["spec"]["containers"]:
            ports = [port["number"] for port in each["ports"]]
            yield (
                "container",
                {"name": each["name"], **each["image"], **each["security"], **each["limits"], "ports": ports},
            )

    module = """out contains "root" if { some c in input.spec.containers; c.security.root }
out contains "registry" if { some c in input.spec.containers; c.image.registry != "inside" }
out contains "latest" if { input.metadata.labels.stage == "live"
    some c in input.spec.containers; c.image.tag == "latest" }
out contains "ssh" if { some c in input.spec.containers; some p in c.ports; p.number == 22 }
out contains "memory" if { sum([c.limits.memory | some c in input.spec.containers]) > 4096 }"""
    tests = {
        "root": "some(spec.containers, #.security.root)",
        "registry": 'some(spec.containers, #.image.registry != "inside")',
        "latest": 'metadata.labels.stage == "live" and some(spec.containers, #.image.tag == "latest")',
        "ssh": "some(spec.containers, some(#.ports, #.number == 22))",
        "memory": "sum(map(spec.containers, #.limits.memory)) > 4096",
    }
    peers = {"CLIPS": lambda: clips(constructs, facts), "Rego": lambda: rego(module), "ZEN": lambda: zen_tests(tests)}
    return Policy([request() for _ in range(count)], by_hand, {"kbshell": with_kbshell, **peers})


POLICIES = {"a loan": loan, "200 rules": underwriting, "nested documents": admission}
