"""Random stratified programs, and a naive evaluator for them that shares only the reader with the product."""

import operator
from dataclasses import dataclass
from fractions import Fraction

from kbshell.kb.syntax.reader import read_term
from kbshell.kb.terms import Struct, Var

STORED = {"a": 1, "b": 2, "c": 2, "d": 3}
NUMBERS = ["0", "1", "2", "3", "4"]
DECIMALS = ["0", "1", "2", "0.1", "2.5", "-3", "4000000000000"]
TEXTS = ["ann", "bob", "'Cy D'", "2", "f(1)"]
TESTS = {
    "<": operator.lt,
    "=<": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "=:=": operator.eq,
    "=\\=": operator.ne,
}
FUNCTIONS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "min": min, "max": max, "mod": operator.mod}
ON_CALL = "less(A, B) :- A < B.\nlinked(A, B) :- b(A, C), B \\= C.\n"


@dataclass
class Program:
    """`strata` holds the rules, as a head and goals, each goal written after those that bind its inputs."""

    constants: list[str]
    facts: list[str]
    strata: list[list[tuple[str, list[str]]]]
    derived: dict[str, int]

    def text(self, rng=None):
        """With `rng`, clauses and goals are shuffled."""

        def mixed(items):
            return rng.sample(items, len(items)) if rng else items

        rules = [f"{head} :- {', '.join(mixed(goals))}" for stratum in self.strata for head, goals in stratum]
        # The model is a set, as it is for kbshell once equal amounts are declared to be one.
        declared = " ".join(f"relation {name}/{n} repeats: merge." for name, n in (STORED | self.derived).items())
        return f"{declared}\n{ON_CALL}" + "".join(f"{clause}.\n" for clause in mixed(self.facts + rules))


def atom(name, args):
    return f"{name}({', '.join(args)})" if args else name


def random_fact(rng, constants, predicates=STORED):
    name = rng.choice(list(predicates))
    return atom(name, [rng.choice(constants) for _ in range(predicates[name])])


def random_program(rng, constants=None, plain=False):
    """A `plain` one has only joins, recursion, simple negation, comparisons and counts."""
    constants = constants or rng.choice([NUMBERS, NUMBERS, DECIMALS, TEXTS])
    facts = {random_fact(rng, constants): None for _ in range(rng.randint(8, 40))}
    below, strata = dict(STORED), []
    for level in range(rng.randint(1, 3)):
        own = {f"p{level}{i}": rng.choice([0, 1, 1, 2, 2, 2, 3]) for i in range(rng.randint(1, 2))}
        maker = RuleMaker(rng, constants, below, own, plain)
        strata.append([maker.rule(name, recursive=i > 0) for name in own for i in range(rng.randint(1, 3))])
        if rng.random() < 0.2:
            facts[random_fact(rng, constants, own)] = None
        below = below | own
    return Program(constants, list(facts), strata, {name: arity for name, arity in below.items() if name not in STORED})


class RuleMaker:
    def __init__(self, rng, constants, below, own, plain):
        self.rng, self.constants, self.below, self.own, self.plain = rng, constants, below, own, plain

    def rule(self, name, recursive):
        rng, self.bound, self.count = self.rng, [], 0
        goals = [
            self.join(self.own if recursive and rng.random() < 0.5 else self.below) for _ in range(rng.randint(1, 3))
        ]
        kinds = [self.negation, self.test, self.aggregate]
        kinds += [] if self.plain else [self.disjunction, self.choice, self.computation, self.on_call, self.forall]
        goals += [rng.choice(kinds)() for _ in range(rng.choice([0, 1, 1, 2]))]
        if not self.plain and rng.random() < 0.3:
            goals += self.fallback()
        return atom(name, [self.known() for _ in range(self.own[name])]), goals

    def fresh(self):
        self.count += 1
        return f"V{self.count}"

    def known(self, local=()):
        choices = [*self.bound, *local]
        return self.rng.choice(choices if choices and self.rng.random() < 0.88 else self.constants)

    def join(self, predicates, local=None):
        """An atom. Its new variables join `local` if that is given, and else the rule's."""
        name, target, args = self.rng.choice(list(predicates)), self.bound if local is None else local, []
        for _ in range(predicates[name]):
            if self.rng.random() < (0.5 if self.bound or target else 0.9):
                target.append(self.fresh())
                args.append(target[-1])
            else:
                args.append(self.known(local or ()))
        return atom(name, args)

    def test(self, local=()):
        symbols = ["\\=", "=="] if self.constants is TEXTS else [*TESTS, "\\="]
        return f"{self.known(local)} {self.rng.choice(symbols)} {self.known(local)}"

    def inner(self, local):
        goals = [self.join(self.below, local)]
        if not self.plain and self.rng.random() < 0.4:
            goals.append(self.join(self.below, local) if self.rng.random() < 0.6 else self.test(local))
        return f"({', '.join(goals)})"

    def negation(self):
        return f"not {self.inner([])}"

    def forall(self):
        local = []
        return f"forall({self.inner(local)}, {self.test(local)})"

    def aggregate(self):
        local = []
        goal, kinds = (
            self.inner(local),
            ["count"] if self.constants is TEXTS or self.plain else ["count", "sum", "min", "max"],
        )
        kind = self.rng.choice(kinds)
        form, result = kind if kind == "count" else f"{kind}({self.known(local)})", self.fresh()
        self.bound.append(result)
        return f"aggregate_all({form}, {goal}, {result})" + (
            f", {result} < 9, {result} > -9, integer({result})" if kind != "count" else ""
        )

    def disjunction(self):
        branches = [self.join(self.rng.choice([self.below, self.own]), []) for _ in range(2)]
        return f"({branches[0]} ; {self.rng.choice([branches[1], self.test(), self.negation()])})"

    def choice(self):
        condition, first, second, result = (
            self.rng.choice([self.test(), self.inner([])]),
            self.known(),
            self.known(),
            self.fresh(),
        )
        self.bound.append(result)
        return f"({condition} -> {result} = {first} ; {result} = {second})"

    def fallback(self):
        """A chain of lookups by one key, and perhaps a test of the result. No join reads it: that would bind it too."""
        rng, key, result = self.rng, self.known(), self.fresh()
        tables = [name for name, arity in self.below.items() if arity == 2]
        *conditions, last = [atom(rng.choice(tables), [key, result]) for _ in range(rng.choice([2, 2, 3]))]
        default = self.known()
        last = rng.choice([last, last, f"{result} = {default}", f"{default} = {result}"][: 4 if default != key else 2])
        if len(conditions) > 1 and rng.random() < 0.4:
            conditions = [f"({conditions[0]} -> true ; {conditions[1]})"]
        chain = f"({' ; '.join([*(f'{condition} -> true' for condition in conditions), last])})"
        self.bound += [result] * 3
        return [rng.choice([chain, chain, f"call({chain})"]), *[self.test() for _ in range(rng.randint(0, 1))]]

    def computation(self):
        if self.constants is TEXTS:
            return self.test()
        left, right, result = self.known(), self.known(), self.fresh()
        self.bound.append(result)
        if self.constants is NUMBERS:
            return f"{result} is ({left} {self.rng.choice('+-*')} {right}) mod 5"
        return f"{result} is max(min({left} {self.rng.choice('+-')} {right}, 1), 0)"

    def on_call(self):
        name = "linked" if self.constants is TEXTS else self.rng.choice(["less", "linked"])
        return atom(name, [self.known(), self.known()])


def model(program):
    """Every true fact, as a set of rows for each name."""
    facts = {name: set() for name in STORED | program.derived}
    for fact in map(read_term, program.facts):
        facts[_name(fact)].add(_args(fact))
    for stratum in program.strata:
        rules = [read_term(f"{head} :- {', '.join(goals)}").args for head, goals in stratum]
        while new := [
            (_name(head), row)
            for head, body in rules
            for bindings in solutions(body, {}, facts)
            if (row := tuple(bindings.get(arg, arg) for arg in _args(head))) not in facts[_name(head)]
        ]:
            for name, row in new:
                facts[name].add(row)
    return facts


def solutions(goal, bindings, facts):
    """Left to right, trying every fact."""
    name, args = _name(goal), _args(goal)
    values = [bindings.get(arg, arg) for arg in args]
    if name == ",":
        return [second for first in solutions(args[0], bindings, facts) for second in solutions(args[1], first, facts)]
    if name == ";" and _name(args[0]) == "->":
        condition, then = args[0].args
        found = solutions(condition, bindings, facts)
        if not found:
            return solutions(args[1], bindings, facts)
        return [second for first in found for second in solutions(then, first, facts)]
    if name in ("call", "true"):
        return solutions(args[0], bindings, facts) if args else [bindings]
    if name == ";":
        return [bindings] if solutions(args[0], bindings, facts) or solutions(args[1], bindings, facts) else []
    if name == "aggregate_all":
        return _aggregate(*args, bindings, facts)
    if name == "=" and isinstance(values[1], Var):
        return _matches(args[1:], [(values[0],)], bindings)
    if name in ("=", "is"):
        return _matches(args[:1], [(values[1] if name == "=" else _term(_value(args[1], bindings)),)], bindings)
    if name in facts:
        return _matches(args, facts[name], bindings)
    return [bindings] if _holds(name, args, values, bindings, facts) else []


def _holds(name, args, values, bindings, facts):
    if name == "not":
        return not solutions(args[0], bindings, facts)
    if name == "forall":
        return all(solutions(args[1], each, facts) for each in solutions(args[0], bindings, facts))
    if name == "linked":
        return any(start == values[0] and end != values[1] for start, end in facts["b"])
    if name == "integer":
        return isinstance(values[0], int)
    return (TESTS | {"less": operator.lt, "\\=": operator.ne, "==": operator.eq})[name](*values)


def _aggregate(form, goal, result, bindings, facts):
    found = solutions(goal, bindings, facts)
    if form == "count":
        return _matches([result], [(len(found),)], bindings)
    values = [_value(form.args[0], each) for each in found]
    if not values and form.name != "sum":
        return []
    return _matches([result], [(_term({"sum": sum, "min": min, "max": max}[form.name](values)),)], bindings)


def _matches(args, rows, bindings):
    found = []
    for row in rows:
        extended = dict(bindings)
        if all(
            (extended.setdefault(arg, value) if isinstance(arg, Var) else arg) == value for arg, value in zip(args, row)
        ):
            found.append(extended)
    return found


def _value(term, bindings):
    if isinstance(term, Struct):
        return FUNCTIONS[term.name](*(_value(arg, bindings) for arg in term.args))
    return Fraction(repr(bindings.get(term, term)))


def _term(value):
    return int(value) if value == int(value) else float(value)


def _name(term):
    return term.name if isinstance(term, Struct) else term


def _args(term):
    return term.args if isinstance(term, Struct) else ()
