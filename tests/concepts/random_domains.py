"""Seeded random planning domains with numbers, negation, derived conditions and conditional effects."""

import kbshell
from kbshell.kb.change import Change
from kbshell.kb.syntax.reader import read_term

THINGS = ["a", "b", "c"]
UNARY, BINARY = ["p", "q", "s"], ["r", "t"]  # no operator changes `s` or `t`

DECLARATIONS = ":- dynamic p/1, q/1, s/1, r/2, t/2, level/2, size/2.\n"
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
]
NEVERS = [
    "never p(X), p(Y), X \\= Y.",
    "never r(X, Y), r(X, Z), Y \\= Z.",
    "never q(X), d(X).",
    "never p(X), q(X), not r(X, _).",
    "never level(_, L), L > 6.",
]
FIXED_RULES = "e(X, Y) :- r(X, Y). e(X, Z) :- r(X, Y), e(Y, Z). below(A, B) :- A < B.\n"


def atom(random, terms, unary=UNARY, binary=BINARY):
    if random.random() < 0.6:
        return f"{random.choice(unary)}({random.choice(terms)})"
    return f"{random.choice(binary)}({random.choice(terms)}, {random.choice(terms)})"


def condition(random, terms):
    x, y = random.choice(terms), random.choice(terms)
    return random.choice(
        [
            *[atom(random, terms)] * 5,
            *[f"not {atom(random, terms)}"] * 3,
            f"d({x})",
            f"d({x})",
            f"not d({x})",
            f"e({x}, {y})",
            f"not r({x}, _)",
            f"not (r({x}, Z), p(Z))",
            f"forall(t({x}, W), q(W))",
            f"({atom(random, terms)} ; {atom(random, terms)})",
            f"{terms[0]} \\= {terms[1]}",
            f"r({x}, Any), s(Any)",
        ]
    )


def operator(random, name):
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
        delete.append("r(X, _)")
    if random.random() < 0.5:
        test = random.choice(["L >= 1", "L + S =< 7", "L * S < 12", "L =\\= 2", "below(L, 5)", "L / 2 > S - 2"])
        pre.append(f"level(X, L), size(Y, S), {test}")
        sets.append(f"level({random.choice('XXY')}, {random.choice(['L - 1', 'L + S', 'L * 2', 'S', '0'])})")
    sections = {"pre": pre, "add": add, "del": delete, "set": sets}
    return f"operator {name}(X, Y) " + " ".join(f"{k}: {', '.join(v)}" for k, v in sections.items() if v) + ".\n"


def domain(random, nevers=0):
    rules = "\n".join(random.sample(RULES, random.randint(1, 3)))
    text = DECLARATIONS + FIXED_RULES + rules + "\n" + "".join(operator(random, f"op{i}") for i in range(3))
    text += "\n".join(random.sample(NEVERS, nevers))
    kb = kbshell.KnowledgeBase()
    kb.add(text)
    return kb, text


def state(random):
    facts = [f"{name}({x})" for name in UNARY for x in THINGS if random.random() < 0.5]
    facts += [f"{name}({x}, {y})" for name in BINARY for x in THINGS for y in THINGS if random.random() < 0.3]
    facts += [f"{name}({x}, {random.randint(0, 5)})" for name in ("level", "size") for x in THINGS]
    return Change.of(map(read_term, facts))


def step(random):
    return f"op{random.randrange(3)}({random.choice(THINGS)}, {random.choice(THINGS)})"


def goal(random):
    parts = [condition(random, THINGS)]
    if random.random() < 0.3:
        parts.append(f"level({random.choice(THINGS)}, G), G {random.choice(['<', '>=', '=:='])} {random.randint(0, 5)}")
    return ", ".join(parts)


def working_plan(random, kb):
    """Up to four steps that can be taken from the present state."""
    steps = []
    for _ in range(8):
        if len(steps) < 4 and kb.validate(plan=[*steps, candidate := step(random)]):
            steps.append(candidate)
    return steps
