"""Seeded random planning domains with numbers, negation, choices, derived conditions and conditional effects."""

from contextlib import suppress

from simulator import Ambiguous, World

from kbshell.kb.syntax.reader import read_term

THINGS = ["a", "b", "c"]
UNARY, BINARY = ["p", "q", "s"], ["r", "t"]  # no operator changes `s` or `t`
NUMBERS = [0, 1, 2, 3, 4, 5, 1, 2, 0.5, 2.5, 0.1]

DECLARATIONS = ":- dynamic p/1, q/1, s/1, r/2, t/2, level/2, size/2, fee/2, cap/2, last/1.\n"
RULES = [
    "d(X) :- p(X), not q(X).",
    "d(X) :- r(X, Y), s(Y).",
    "d(X) :- s(X), not r(_, X).",
    "d(X) :- level(X, L), L > 2.",
    "d(X) :- t(X, Y), (p(Y) ; q(Y)).",
    "d(X) :- s(X), (q(X) -> p(X) ; t(X, _)).",
    "d(a) :- q(b).",
    "d(X) :- s(X), forall(t(X, Y), p(Y)).",
    "d(X) :- size(X, S), below(S * 2, 7).",
    "d(b).",
    "d(X) :- s(X), maplist(p, [X, a]).",
    "d(X) :- s(X), (r(X, Y), s(Y) ; not t(X, Y)).",
    "d(X) :- s(X), (r(X, Own) -> true ; p(X)), not t(Own, X).",
    "d(X) :- level(X, L), H is L / 3, H * 3 >= L.",
    "d(X) :- (t(X, Y), s(Y) ; r(Y, X)), not q(Y).",
    "d(X) :- s(X), pays(X, 1).",
]
NEVERS = [
    "p(X), p(Y), X \\= Y",
    "r(X, Y), r(X, Z), Y \\= Z",
    "q(X), d(X)",
    "p(X), q(X), not r(X, _)",
    "level(_, L), L > 6",
]
FIXED_RULES = [
    "e(X, Y) :- r(X, Y).",
    "e(X, Z) :- r(X, Y), e(Y, Z).",
    "below(A, B) :- A < B.",
    "pays(X, Out) :- size(X, _), (fee(X, Out) -> true ; Out = 1).",
]
TESTS = ["L >= 1", "L + S =< 7", "L * S < 12", "L =\\= 2", "below(L, 5)", "L / 2 > S - 2", "3 * L >= S", "L / 3 =< 0.5"]
TESTS += ["(p(X), L >= 2 ; q(Y), L < 2)", "not (p(Y), L > S)", "(L > S -> p(X) ; L >= 1)", "L - 0.1 > S * 0.3"]
VALUES = ["L - 1", "L + S", "L * 2", "S", "0", "L / 3", "S / 3", "L + 0.1", "L", "2"]


def atom(random, terms, unary=UNARY, binary=BINARY):
    if random.random() < 0.6:
        return f"{random.choice(unary)}({random.choice(terms)})"
    return f"{random.choice(binary)}({random.choice(terms)}, {random.choice(terms)})"


def condition(random, terms):
    x, y = random.choice(terms), random.choice(terms)
    inputs = f"size({terms[0]}, _), size({terms[1]}, _)"  # binds them before an if-then-else
    n = random.randrange(1000)  # so that two conditions seldom share a variable
    return random.choice(
        [
            *[atom(random, terms)] * 5,
            *[f"not {atom(random, terms)}"] * 3,
            *[f"d({x})"] * 3,
            f"not d({x})",
            f"{random.choice(['', 'not '])}e({x}, {y})",
            f"not r({x}, _)",
            f"not (r({x}, Z), p(Z))",
            f"not (t({x}, Z), not r(Z, _))",
            f"forall(t({x}, W), q(W))",
            f"({atom(random, terms)} ; {atom(random, terms)})",
            f"{inputs}, ({atom(random, terms)} -> {atom(random, terms)} ; {atom(random, terms)})",
            f"(r({x}, V{n}) ; t({y}, V{n})), not p(V{n})",
            f"{inputs}, (fee({x}, F{n}) -> true ; F{n} = 1), F{n} < 2",
            f"pays({x}, {random.randint(1, 2)})",
            f"not pays({x}, 1)",
            f"{random.choice(['', 'not '])}maplist({random.choice('pqd')}, [{x}, {y}])",
            f"call(q, {x})",
            f"cap({x}, C{n}), C{n} {random.choice(['< 2', '> 2'])}",
            f"{terms[0]} \\= {terms[1]}",
            f"r({x}, Any), s(Any)",
        ]
    )


def operator(random):
    """The goals of its `pre:`, `add:`, `del:` and `set:`."""
    terms = ["X", "Y", "X", "Y", "a"]
    pre = [condition(random, terms) for _ in range(random.randint(0, 2))]
    add, delete = ([atom(random, terms, "pq", "r") for _ in range(random.randint(0, 2))] for _ in range(2))
    sets = []
    if random.random() < 0.2:
        old, new = random.choice([("p(X)", "p(Y)"), ("r(a, X)", "r(a, Y)")])
        pre, add, delete = [*pre, old], [*add, new], [*delete, old]
    if random.random() < 0.25:
        effects = ["forall(r(X, U), p(U))", "(q(Y) -> p(X))", "forall(t(U, Y), r(U, X))", "(not d(X) -> q(Y))"]
        random.choice([add, delete]).append(random.choice(effects))
    if random.random() < 0.1:
        delete.append(random.choice(["r(X, _)", "fee(X, _)"]))
    if random.random() < 0.55:
        pre.append(f"level(X, L), {random.choice(['size', 'size', 'level'])}(Y, S), {random.choice(TESTS)}")
        for _ in range(random.choice([1, 1, 2])):
            effect = (
                f"{random.choice(['level', 'level', 'level', 'fee'])}({random.choice('XXY')}, {random.choice(VALUES)})"
            )
            sets.append(f"({atom(random, terms)} -> {effect})" if random.random() < 0.2 else effect)
    if random.random() < 0.1:
        sets.append(
            random.choice(["forall((r(X, U), size(U, N)), last(N))", "forall((p(U), size(U, N)), last(N * 0))"])
        )
    return [", ".join(section) for section in (pre, add, delete, sets)]


def domain(random, nevers=0):
    """The text of a domain, and the same domain for the simulator."""
    rules, nevers = FIXED_RULES + random.sample(RULES, random.randint(1, 3)), random.sample(NEVERS, nevers)
    lines, operators = [DECLARATIONS, *rules, *[f"never {never}." for never in nevers]], {}
    for name in ("op0", "op1", "op2"):
        pre, add, delete, sets = sections = operator(random)
        written = [f"{word}: {text}" for word, text in zip(("pre", "add", "del", "set"), sections) if text]
        lines.append(f"operator {name}(X, Y) {' '.join(written)}.")
        operators[name] = f"op({name}(X, Y), ({pre or 'true'}), [{add}], [{delete}], [{sets}])"
    return "\n".join(lines) + "\n", World(rules, operators, nevers)


def state(random, world):
    """Facts that break no `never`. A thing has one level and one size, at most one fee, and any number of caps."""
    while True:
        facts = [f"{name}({x})" for name in UNARY for x in THINGS if random.random() < 0.5]
        facts += [f"{name}({x}, {y})" for name in BINARY for x in THINGS for y in THINGS if random.random() < 0.3]
        facts += [f"{name}({x}, {random.choice(NUMBERS)})" for name in ("level", "size") for x in THINGS]
        facts += [f"fee({x}, {random.randint(1, 2)})" for x in THINGS if random.random() < 0.5]
        facts += [f"cap({x}, {n})" for x in THINGS for n in (1, 3) if random.random() < 0.6]
        if world.is_lawful(facts := frozenset(map(read_term, facts))):
            return facts


def step(random):
    return f"op{random.randrange(3)}({random.choice(THINGS)}, {random.choice(THINGS)})"


def goal(random):
    parts = [condition(random, THINGS)]
    if random.random() < 0.4:
        test = f"{random.choice(['G', 'G', '3 * G'])} {random.choice(['<', '>=', '=:='])} {random.randint(0, 5)}"
        parts.append(f"level({random.choice(THINGS)}, G), {test}")
    return ", ".join(parts)


def working_plan(random, world, facts):
    """Up to four steps that can be taken from a state."""
    steps = []
    for candidate in [step(random) for _ in range(8)]:
        with suppress(Ambiguous):
            if len(steps) < 4 and (following := world.after(read_term(candidate), facts)) is not None:
                steps, facts = [*steps, candidate], following
    return steps
