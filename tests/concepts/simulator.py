"""What goals and steps mean, in plain Python over a set of facts. It shares only the parser and unifier with kbshell.

A variable whose name starts with `Own` is local to its choice, and one that starts with `Out` is a result of its rule.
"""

import operator
from decimal import ROUND_HALF_UP, Context
from fractions import Fraction

from kbshell.kb.syntax.reader import read_term
from kbshell.kb.terms import Struct, Var, args_of, key_of, list_items, struct, variables
from kbshell.kb.unify import rename, resolve, unify

ARITHMETIC = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv, "**": operator.pow}
ORDERS = {"<": operator.lt, ">": operator.gt, "=<": operator.le, ">=": operator.ge, "=:=": operator.eq}
ORDERS["=\\="] = operator.ne
TESTS = ("not", "forall", "\\=", "maplist", *ORDERS)


class Ambiguous(Exception):
    """A step has more than one outcome, so nothing is claimed about it."""


def exact(term):
    if type(term) is not Struct:
        return Fraction(str(term))
    return -exact(term.args[0]) if len(term.args) == 1 else ARITHMETIC[term.name](*map(exact, term.args))


def value(term):
    """To 15 digits."""
    number = Context(prec=15, rounding=ROUND_HALF_UP).divide(*exact(term).as_integer_ratio())
    return int(number) if number == int(number) else float(number)


def parts(term, connective=","):
    if key_of(term) != (connective, 2):
        return [term]
    return [part for side in term.args for part in parts(side, connective)]


def binds(goal):
    if key_of(goal)[0] in (",", ";", "->"):
        return {variable for part in goal.args for variable in binds(part) if not variable.name.startswith("Own")}
    return set() if key_of(goal)[0] in TESTS else set(variables(goal.args[0] if key_of(goal)[0] == "is" else goal))


def needs(goal):
    name = key_of(goal)[0]
    if name in (",", ";", "->"):
        return set().union(*map(needs, goal.args))
    return set(variables(goal.args[1] if name == "is" else goal)) if name in (*TESTS, "is", "below") else set()


class World:
    """Rules and `never`s are text. Operators map a name to the text of a term `op(Head, Pre, Add, Del, Set)`."""

    def __init__(self, rules, operators, nevers):
        self.rules = [read_term(f"({rule.rstrip('.')})") for rule in rules]
        self.operators = {name: read_term(text) for name, text in operators.items()}
        self.nevers = [read_term(never) for never in nevers]

    def holds(self, goal, facts, bindings=None):
        return next(self.solve([goal], facts, bindings or {}), None) is not None

    def solve(self, goals, facts, bindings, depth=0):
        goals = [part for goal in goals for part in parts(resolve(goal, bindings)) if part != "true"]
        if not goals:
            yield bindings
            return
        splits = [(goal, goals[:i] + goals[i + 1 :]) for i, goal in enumerate(goals)]
        ready = (
            split for split in splits if not needs(split[0]) & set().union(*map(binds, split[1])) - binds(split[0])
        )
        goal, rest = next(ready)
        for found in self._solutions(goal, facts, bindings, depth):
            yield from self.solve(rest, facts, found, depth)

    def _solutions(self, goal, facts, bindings, depth):
        def solve(*goals):
            return list(self.solve(goals, facts, bindings, depth))

        match goal:
            case Struct(";", (Struct("->", (condition, then)), otherwise)):
                found = solve(condition, then) if solve(condition) else solve(otherwise)
                return [{v: each[v] for v in each if v in bindings or v.name[:3] != "Own"} for each in found]
            case Struct(";", (left, right)):
                return solve(left) + solve(right)
            case Struct("not", (inner,)):
                return [] if solve(inner) else [bindings]
            case Struct("forall", (condition, action)):
                return [bindings] if all(self.holds(action, facts, each) for each in solve(condition)) else []
            case Struct("maplist", (name, items)):
                return solve(*[struct(name, item) for item in list_items(items)])
            case Struct("member", (item, items)):
                return [found for each in list_items(items) if (found := unify(item, each, bindings)) is not None]
            case Struct("call", (name, item)):
                return solve(struct(name, item))
            case Struct("\\=", (left, right)):
                return [bindings] if unify(left, right) is None else []
            case Struct("=" | "is" as name, (left, right)):
                found = unify(left, right if name == "=" else value(right), bindings)
                return [] if found is None else [found]
            case Struct(name, (left, right)) if name in ORDERS:
                return [bindings] if ORDERS[name](value(left), value(right)) else []
        found = [unify(goal, fact, bindings) for fact in facts if key_of(fact) == key_of(goal)]
        for rule in map(rename, self.rules if depth < 4 else []):  # no path among three things is longer
            head, body = rule.args if key_of(rule) == (":-", 2) else (rule, "true")
            inputs = [Var() if getattr(arg, "name", "")[:3] == "Out" else arg for arg in args_of(head)]
            if (given := unify(struct(head.name, *inputs), goal, bindings)) is not None:
                found += [unify(head, goal, each) for each in self.solve([body], facts, given, depth + 1)]
        return [each for each in found if each is not None]

    def is_lawful(self, facts):
        return not any(self.holds(never, facts) for never in self.nevers)

    def after(self, step, facts):
        """The next state, or None if the step cannot be taken."""
        head, pre, *effects = self.operators[key_of(step)[0]].args
        outcomes = {self._outcome(effects, facts, way) for way in self.solve([pre], facts, unify(head, step))}
        if len(outcomes) > 1:
            raise Ambiguous
        return next((state for state in outcomes if state is not None and self.is_lawful(state)), None)

    def _outcome(self, effects, facts, way):
        added, deleted, assigned = (
            [f for e in list_items(each) for f in self._fired(e, facts, way)] for each in effects
        )
        assigned = {struct(fact.name, *fact.args[:-1], value(fact.args[-1])) for fact in assigned}
        things = {struct(fact.name, *fact.args[:-1], "_") for fact in assigned}
        if len(things) < len(assigned):
            return None
        deleted += [struct(fact.name, *fact.args[:-1], Var()) for fact in assigned]
        return frozenset(
            {fact for fact in facts if all(unify(fact, each) is None for each in deleted)} | {*added, *assigned}
        )

    def _fired(self, effect, facts, way):
        condition, fact = effect.args if effect.name in ("forall", "->") else ("true", effect)
        return [resolve(fact, each) for each in self.solve([condition], facts, way)]

    def achieves(self, plan, goal, facts):
        for step in plan:
            if (facts := self.after(read_term(step), facts)) is None:
                return False
        return self.holds(read_term(goal), facts)
