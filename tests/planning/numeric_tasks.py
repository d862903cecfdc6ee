"""Random tasks with numbers. Each part is made twice: as text, and as a Python function that a plain search runs."""

import heapq
import itertools
import operator
import random
import re
from decimal import ROUND_HALF_UP, Context
from fractions import Fraction
from typing import NamedTuple

ITEMS = ["a", "b", "c"]
HEAVY, FEES, PRICES = ["a"], {"b": 2}, {"a": 1, "b": Fraction("2.5"), "c": 1}
DAYS = {"a": "2024-03-01", "b": "2023-12-31", "c": "2024-01-15"}
STATIC = """item(a). item(b). item(c). heavy(a). light(b). light(c). fee(b, 2). price(a, 1). price(b, 2.5). price(c, 1).
    day(a, '2024-03-01'). day(b, '2023-12-31'). day(c, '2024-01-15'). third(T) :- T is 1 / 3.
    relation done/1. relation mark/1. relation lit/0. relation last/1.
    idle(I) :- item(I), not done(I).  rich :- x(X), X >= 3.  bonus(B) :- (lit -> B = 2 ; B = 1).
    charge(I, F) :- item(I), (done(I), fee(I, F) -> true ; F = 0)."""
NAMES = ["x", "y", "has", "done", "mark", "lit", "last", "item", "heavy", "price", "idle", "rich", "fee", "noise"]
OTHER_NAMES = ["'$step0'", "'$thing'", "'$static1'", "'$type0'", "step0", "query", "select", "'A b'", "z", "'$other'"]
TESTS = {"<": operator.lt, "=<": operator.le, ">": operator.gt, ">=": operator.ge, "=:=": operator.eq}
UNKNOWN = "unknown"


def kept(value):
    """The value to the 15 digits that arithmetic keeps."""
    value = Fraction(value)
    if value.denominator == 1:
        return value
    return Fraction(Context(prec=15, rounding=ROUND_HALF_UP).divide(value.numerator, value.denominator))


class View:
    """A state, as a step with the parameter `i` sees it."""

    def __init__(self, facts, i=None):
        self.facts, self.i = facts, i
        self.x, self.y = self.values("x")[0], self.values("y")[0]
        self.done, self.lit = self.values("done"), ("lit",) in facts

    def values(self, *start):
        return [fact[-1] for fact in self.facts if fact[:-1] == start]

    def has(self, item):
        return self.values("has", item)[0]


class Part(NamedTuple):
    text: str
    run: object


class Step(NamedTuple):
    name: str
    conditions: list
    effects: list  # each a section and a part, which gives facts
    cost: Part


class NumericTask:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.opaque = seed % 4 == 0
        self.counter = itertools.count()

    def pick(self, options):
        return self.random.choice(options)

    def number(self):
        text = self.pick(["0", "1", "1", "2", "3", "4", "0.1", "0.5", "1.5", "0.333333333333333", "0.666666666666667"])
        return Part(text, lambda s: Fraction(text))

    def expression(self, name):
        """One that reads X or Y."""
        own, other = operator.attrgetter(name.lower()), "Y" if name == "X" else "X"
        text, step = self.pick([("1", 1), ("2", 2), ("0.1", Fraction("0.1")), ("1 / 3", Fraction(1, 3))])
        return self.pick(
            [
                *[Part(f"{name} + {text}", lambda s: kept(own(s) + step))] * 4,
                Part(f"{name} - {text}", lambda s: kept(own(s) - step)),
                Part(f"{name} * 2", lambda s: kept(own(s) * 2)),
                Part(f"{name} / 3", lambda s: kept(own(s) / 3)),
                Part(f"{name} + {other}", lambda s: kept(s.x + s.y)),
            ]
        )

    def comparison(self):
        name, sign = self.pick("XXY"), self.pick(list(TESTS))
        left = self.pick([Part(name, operator.attrgetter(name.lower())), self.expression(name)])
        right = self.pick([self.number(), self.number(), Part("T", lambda s: kept(Fraction(1, 3)))])
        return Part(f"{left.text} {sign} {right.text}", lambda s: TESTS[sign](left.run(s), right.run(s)))

    def condition(self, scoped, depth=2):
        """`scoped` is whether it may name the step's parameter."""
        word = self.pick(["fact"] * 4 + ["number"] * 3 + ["not", ";", "->", ","] * bool(depth))
        if word in ("fact", "number"):
            return self.fact(scoped) if word == "fact" else self.comparison()
        a, b, c = [self.condition(scoped, depth - 1) for _ in range(3)]
        return {
            "not": Part(f"not ({a.text})", lambda s: not a.run(s)),
            ",": Part(f"({a.text}, {b.text})", lambda s: a.run(s) and b.run(s)),
            ";": Part(f"({a.text} ; {b.text})", lambda s: a.run(s) or b.run(s)),
            "->": Part(f"({a.text} -> {b.text} ; {c.text})", lambda s: b.run(s) if a.run(s) else c.run(s)),
        }[word]

    def fact(self, scoped):
        text = self.pick(ITEMS + ["I"] * 4 * scoped)
        item = operator.attrgetter("i") if text == "I" else lambda s: text
        v, w, n = f"V{next(self.counter)}", f"V{next(self.counter)}", self.random.randrange(3)
        plain = [
            *[Part(f"done({text})", lambda s: item(s) in s.done)] * 4,
            Part(f"not done({text})", lambda s: item(s) not in s.done),
            Part(f"idle({text})", lambda s: item(s) not in s.done),
            Part(f"mark({text})", lambda s: item(s) in s.values("mark")),
            Part(f"not heavy({text})", lambda s: item(s) not in HEAVY),
            Part("lit", lambda s: s.lit),
            Part("rich", lambda s: s.x >= 3),
            Part("bonus(2)", lambda s: s.lit),
            Part(f"charge({text}, 0)", lambda s: not (item(s) in s.done and item(s) in FEES)),
            Part("not (done(L), not mark(L))", lambda s: set(s.done) <= set(s.values("mark"))),
            Part("forall(heavy(L), done(L))", lambda s: set(HEAVY) <= set(s.done)),
            Part(f"last({n})", lambda s: n in s.values("last")),
            Part(f"(has({text}, {v}), {v} >= {n})", lambda s: s.has(item(s)) >= n),
            Part(f"(has(a, {v}), has({text}, {w}), {v} < {w})", lambda s: s.has("a") < s.has(item(s))),
            Part(f"(x({v}), x({w}), {v} + {w} =< {n})", lambda s: kept(2 * s.x) <= n),
            Part(f"(day({text}, {v}), {v} < '2024-02-01')", lambda s: DAYS[item(s)] < "2024-02-01"),
            Part(f"is_small({text}, X)", lambda s: s.x < 2 + ITEMS.index(item(s))),
        ]
        opaque = [
            Part(f"maplist(done, [a, {text}])", lambda s: {"a", item(s)} <= set(s.done)),
            Part(f"call(idle, {text})", lambda s: item(s) not in s.done),
            Part(f"is_done({text})", lambda s: item(s) in s.done),
            Part(f"aggregate_all(count, done(_), {n})", lambda s: len(s.done) == n),
        ]
        return self.pick(plain + opaque * 3 * self.opaque)

    def effect(self, scoped):
        text = self.pick(ITEMS + ["I"] * 6 * scoped)
        item = operator.attrgetter("i") if text == "I" else lambda s: text
        x, y, number, when = self.expression("X"), self.expression("Y"), self.number(), self.condition(scoped, 0)
        v = f"V{next(self.counter)}"
        options = [
            *[("set", f"x({x.text})", lambda s: [("x", x.run(s))])] * 5,
            *[("add", f"done({text})", lambda s: [("done", item(s))])] * 5,
            ("set", f"y({y.text})", lambda s: [("y", y.run(s))]),
            ("set", f"x({number.text})", lambda s: [("x", number.run(s))]),
            ("set", f"({when.text} -> y({y.text}))", lambda s: [("y", y.run(s))] * when.run(s)),
            ("set", f"({when.text} -> last(1))", lambda s: [("last", 1)] * when.run(s)),
            ("set", f"(has({text}, {v}) -> has({text}, {v} + 1))", lambda s: [("has", item(s), s.has(item(s)) + 1)]),
            ("set", f"has({text}, 1)", lambda s: [("has", item(s), 1)]),
            ("set", f"forall(has(_, {v}), last({v}))", lambda s: [("last", s.has(each)) for each in ITEMS]),
            ("set", "forall((done(L), price(L, P)), last(P))", lambda s: [("last", PRICES[each]) for each in s.done]),
            (
                "set",
                f"forall((fee({text}, {v}) -> true ; {v} = 0), last({v}))",
                lambda s: [("last", FEES.get(item(s), 0))],
            ),
            ("set", "forall(noise(N), noise(N + 1))", lambda s: []),
            ("add", "forall(done(L), mark(L))", lambda s: [("mark", each) for each in s.done]),
            ("add", "lit", lambda s: [("lit",)]),
            ("del", "lit", lambda s: [("lit",)]),
            ("del", f"done({text})", lambda s: [("done", item(s))]),
            ("del", "done(_)", lambda s: [("done", each) for each in s.done]),
        ]
        section, *part = self.pick(options)
        return section, Part(*part)

    def step(self, number):
        scoped, low, high = self.random.random() < 0.6, self.number(), self.number()
        either = Part(
            f"(heavy(I), X >= {low.text} ; light(I), X >= {high.text})",
            lambda s: s.x >= (low if s.i in HEAVY else high).run(s),
        )
        conditions = [self.condition(scoped) for _ in range(self.random.randrange(3))]
        conditions += [self.pick([Part("item(I)", lambda s: True), either])] * scoped
        costs = [
            Part("1", lambda s: 1),
            self.number(),
            Part("Q", lambda s: PRICES[s.i]),
            Part("B", lambda s: 1 + s.lit),
        ]
        cost = self.pick(costs if scoped else costs[:2])
        effects = [self.effect(scoped) for _ in range(self.random.randint(1, 3))]
        return Step(f"op{number}(I)" if scoped else f"op{number}", conditions, effects, cost)

    def renew(self):
        self.steps = [self.step(number) for number in range(self.random.randint(2, 4))]
        self.goal = [self.condition(False, 1) for _ in range(self.random.randint(1, 3))]
        self.nevers = [[self.fact(False), self.comparison()]] * (self.random.random() < 0.3)
        self.start = frozenset(
            [("x", Fraction(self.random.randrange(3))), ("y", Fraction(self.random.randrange(2)))]
            + [("has", item, self.random.randrange(2)) for item in ITEMS]
        )
        names = self.random.sample(NAMES, 4) if self.random.random() < 0.4 else []
        self.names = dict(zip(names, self.random.sample(OTHER_NAMES, 4)))

    # As text

    def renamed(self, text):
        return re.sub(r"\b[a-z]+\b", lambda word: self.names.get(word[0], word[0]), text)

    def _goal_text(self, conditions, rest=""):
        """The conditions, and the goals that give values to the variables which they and the rest read."""
        parts = [each.text for each in conditions]
        readers = {"X": "x(X)", "Y": "y(Y)", "T": "third(T)", "Q": "price(I, Q)", "B": "bonus(B)"}
        parts += [goal for name, goal in readers.items() if re.search(rf"\b{name}\b", " ".join([*parts, rest]))]
        random.Random(len(rest)).shuffle(parts)
        return ", ".join(parts) or "true"

    def text(self):
        lines = [STATIC, "noise(0). noise(other, 1). operator hum(N) pre: noise(N, _) del: noise(N, 1)."]
        lines += [f"{name}({', '.join(map(str, args))})." for name, *args in sorted(self.start)]
        lines += [f"never {self._goal_text(never)}." for never in self.nevers]
        for name, conditions, effects, cost in self.steps:
            sections = {section: ", ".join(e.text for own, e in effects if own == section) for section, _ in effects}
            rest = " ".join(f"{section}: {text}" for section, text in [*sections.items(), ("cost", cost.text)])
            lines.append(f"operator {name} pre: {self._goal_text(conditions, rest)} {rest}.")
        return self.renamed("\n".join(lines))

    def goal_text(self):
        return self.renamed(self._goal_text(self.goal))

    # By plain search

    def is_forbidden(self, state):
        return any(all(each.run(View(state)) for each in never) for never in self.nevers)

    def is_goal(self, state):
        return all(each.run(View(state)) for each in self.goal)

    def successors(self, state):
        """For each step that can be taken, its cost and the state after it."""
        found = {}
        for name, conditions, effects, cost in self.steps:
            for item in ITEMS if "(I)" in name else [None]:
                view, facts = View(state, item), {"add": set(), "del": set(), "set": set()}
                if all(each.run(view) for each in conditions):
                    for section, effect in effects:
                        facts[section].update(effect.run(view))
                    replaced = {fact[:-1] for fact in facts["set"]}
                    left = {fact for fact in state - facts["del"] if fact[:-1] not in replaced}
                    after = frozenset(left | facts["add"] | facts["set"])
                    if len(replaced) == len(facts["set"]) and not self.is_forbidden(after):
                        found[name.replace("(I)", f"({item})")] = cost.run(view), after
        return found

    def cheapest(self, limit=100):
        """The least cost and the number of steps; None if there is no plan; UNKNOWN after `limit` states."""
        order = itertools.count()
        queue, closed = [(0, 0, 0, self.start)], set()
        while queue:
            cost, length, _, state = heapq.heappop(queue)
            if state not in closed:
                closed.add(state)
                if self.is_goal(state):
                    return kept(cost), length
                if len(closed) > limit:
                    return UNKNOWN
                for price, after in self.successors(state).values():
                    heapq.heappush(queue, (cost + price, length + 1, next(order), after))
        return None

    def cost_of(self, plan):
        """None unless the steps can be taken and reach the goal."""
        state, total = self.start, 0
        for step in plan:
            if step not in (successors := self.successors(state)):
                return None
            price, state = successors[step]
            total += price
        return kept(total) if self.is_goal(state) else None


def telling_task(seed):
    """A task and its answer. Most random ones are solved from the start, or never, so few of those are kept."""
    task = NumericTask(seed)
    while True:
        task.renew()
        if not task.is_forbidden(task.start):
            expected = task.cheapest(limit=20)
            if seed % 5 == 3 if expected in (None, UNKNOWN) else expected[1] >= 2:
                return task, task.cheapest()
