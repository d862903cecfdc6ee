"""Whether a rule is monotone: given a better value by one of its calls, it gives a head that is no worse.

Where every rule of a recursion is, only the best answer for each key need be kept (premappability, of Zaniolo and
others). The proof is a walk over the rule's arithmetic, so it misses some rules that are monotone, and no others.
"""

from collections.abc import Collection, Mapping

from ....kb.stack import recursive
from ....kb.terms import InternalName, Row, Struct, Term, Var, is_number, subterms, variables
from ..builtins import Mode
from .literals import Call, Compare, Evaluate, Literal, Optimum, Predicate, Rule

SIGNS = {"min": 1, "max": -1}  # a value times its sign is the smaller, the better the value is

_PASSING = {"<": 1, "=<": 1, ">": -1, ">=": -1}  # the sign of left less right under which better values pass too
_FLATTENING = {"min", "max", "floor", "ceiling", "truncate", "round", "integer", "//", "div"}  # may lose a difference
_RISING = {("+", 1), ("+", 2), ("float", 1), ("min", 2), ("max", 2), *((name, 1) for name in _FLATTENING)}

# Stand-ins for the goals of an aggregate that has been relaxed, so that each solution may be its result.
CHOICES = {
    name: Predicate.internal((InternalName(name), 2), Mode((0,), lambda x: [(x,)])) for name in (*SIGNS, "witness")
}


class NotMonotone(Exception):
    """The rule may give a worse head, or none, for a better value."""


class Slopes:
    """How expressions follow the variables in `signs`. That holds only where none of the `factors` is negative."""

    def __init__(self, signs: dict[Var, int]) -> None:
        self.signs = signs
        self.factors: dict[Term, None] = {}
        self.multiplies_values = False  # two of the variables are multiplied, so no value at all may be negative

    @recursive
    def sign(self, expression: Term) -> int:
        """The sign under which it gets no worse as the variables get better, or 0 if it has none of them."""
        if not isinstance(expression, Struct):
            return self.signs.get(expression, 0) if isinstance(expression, Var) else 0
        signs, key = [self.sign(arg) for arg in expression.args], (expression.name, len(expression.args))
        if not any(signs):
            return 0
        if key in (("-", 1), ("-", 2)):
            signs[-1] *= -1
        elif key == ("*", 2) and all(signs):
            self.multiplies_values = True
        elif key == ("*", 2) or (key in (("/", 2), ("//", 2), ("div", 2)) and not signs[1]):
            factor = expression.args[signs.index(0)]
            if isinstance(factor, int | float):
                return sum(signs) * (-1 if factor < 0 else 1)
            self.factors[factor] = None
        elif key not in _RISING:
            raise NotMonotone
        if 1 in signs and -1 in signs:
            raise NotMonotone
        return max(signs) or min(signs)


class Influence(Slopes):
    """Follows through a rule the values of those calls that keep only their best answers. It may raise NotMonotone."""

    def __init__(self, rule: Rule, preferences: Mapping[Call, Optimum]) -> None:
        super().__init__({})
        self._givers: dict[Var, Literal] = {}
        self._strict: dict[Var, set[Call]] = {}  # the calls whose value always improves it, if they improve
        self._carried: dict[Var, set[Call]] = {}  # what holds a witness, and the calls that it comes from
        for call, (position, sign, witness) in preferences.items():
            if position is not None:
                self._give(call.args[position], call, sign, {call})
            if witness is not None:
                self._carried[self._claim(call.args[witness], call)] = {call}
        known = -1
        while known < (known := len(self._givers) + sum(map(len, [*self._strict.values(), *self._carried.values()]))):
            for literal in rule.body:
                self._follow(literal, preferences)
        self.head = self._preference(rule.head)
        # The calls whose better value always gives the head a better one.
        self.strict = self._strict[rule.head[self.head.position]] if self.head.position is not None else set()  # type: ignore[index]
        witnesses = {call for each in variables(*rule.head) for call in self._carried.get(each, ())}
        if any(preferences[call].position is not None for call in witnesses - self.strict):
            raise NotMonotone  # a worse answer could tie in the end, and have the first witness

    def _claim(self, term: Term, giver: Literal) -> Var:
        """The term as a variable that no other goal gives a value, which would be a test for equality."""
        if not isinstance(term, Var) or self._givers.setdefault(term, giver) is not giver:
            raise NotMonotone
        return term

    def _give(self, term: Term, giver: Literal, sign: int, strict: set[Call]) -> None:
        variable = self._claim(term, giver)
        self.signs[variable], self._strict[variable] = sign, strict

    def _follow(self, literal: Literal, preferences: Mapping[Call, Optimum]) -> None:
        if isinstance(literal, Call) and literal.predicate in CHOICES.values():
            self._choose(str(literal.predicate.key[0]), literal)
        elif self._givers.keys().isdisjoint(literal.variables):
            return
        elif isinstance(literal, Evaluate):
            self._compute(literal.result, literal.expression, literal)
        elif isinstance(literal, Compare) and self._carried.keys().isdisjoint(literal.variables):
            if self.sign(Struct("-", (literal.left, literal.right))) != _PASSING.get(literal.name):
                raise NotMonotone
        elif not isinstance(literal, Call):
            raise NotMonotone
        elif literal in preferences:
            own = [i for i in (preferences[literal].position, preferences[literal].witness) if i is not None]
            self._refuse(*[arg for i, arg in enumerate(literal.args) if i not in own])
        elif literal.predicate.library and literal.predicate.key == ("succ", 2):
            self._compute(literal.args[1], literal.args[0], literal)
        elif literal.predicate.library and literal.predicate.key == ("append", 3):
            self._carry(literal.args[2], literal.args[:2], literal)
        else:
            raise NotMonotone

    def _choose(self, name: str, choice: Call) -> None:
        value, result = choice.args
        if name not in SIGNS:
            self._carry(result, (value,), choice)
        elif self.sign(value) == -SIGNS[name] or value in self._carried:
            raise NotMonotone
        else:
            self._give(result, choice, SIGNS[name], _sources(self._strict, (value,)))

    def _compute(self, result: Term, expression: Term, giver: Literal) -> None:
        flattens = any(isinstance(part, Struct) and part.name in _FLATTENING for part in subterms(expression))
        if not self._carried.keys().isdisjoint(variables(expression)):
            slopes = Slopes(dict.fromkeys(self._carried, 1))
            if slopes.sign(expression) != 1 or slopes.factors or slopes.multiplies_values:
                raise NotMonotone
            self._carry(result, (expression,), giver)
        else:
            self._give(
                result, giver, self.sign(expression), set() if flattens else _sources(self._strict, (expression,))
            )

    def _carry(self, result: Term, parts: Row, giver: Literal) -> None:
        if not self.signs.keys().isdisjoint(variables(*parts)):
            raise NotMonotone
        self._carried[self._claim(result, giver)] = _sources(self._carried, parts)

    def _refuse(self, *terms: Term) -> None:
        if not self._givers.keys().isdisjoint(variables(*terms)):
            raise NotMonotone

    def _preference(self, head: Row) -> Optimum:
        values = [(i, self.signs[arg]) for i, arg in enumerate(head) if isinstance(arg, Var) and arg in self.signs]
        witnesses = [i for i, arg in enumerate(head) if not self._carried.keys().isdisjoint(variables(arg))]
        position, sign = values[0] if values else (None, 0)
        elsewhere = variables(*[arg for i, arg in enumerate(head) if i != position])
        if len(witnesses) > 1 or not self.signs.keys().isdisjoint(elsewhere):
            raise NotMonotone
        return Optimum(position, sign, witnesses[0] if witnesses else None)


def _sources(calls: Mapping[Var, set[Call]], terms: Row) -> set[Call]:
    return {call for variable in variables(*terms) for call in calls.get(variable, ())}


def tests_on(value: Term, goals: Collection[Literal], head: Row) -> list[Compare | Evaluate] | None:
    """The goals that use a value, in an order in which they can run, if they only compare it with thresholds."""
    slopes, tests = Slopes({value: 1} if isinstance(value, Var) else {}), list[Compare | Evaluate]()
    while users := [each for each in goals if each not in tests and not slopes.signs.keys().isdisjoint(each.variables)]:
        results = {each.result for each in goals if isinstance(each, Evaluate) and each not in tests}
        test = min(users, key=lambda each: not results.isdisjoint(getattr(each, "needs", each.variables)))
        try:
            if isinstance(test, Compare):
                slopes.sign(Struct("-", (test.left, test.right)))
            elif isinstance(test, Evaluate) and isinstance(test.result, Var) and test.result not in slopes.signs:
                slopes.signs[test.result] = slopes.sign(test.expression)
            else:
                return None
        except NotMonotone:
            return None
        tests.append(test)
    is_tested = is_number(value) or isinstance(value, Var)
    return (
        tests
        if is_tested and not slopes.multiplies_values and slopes.signs.keys().isdisjoint(variables(*head))
        else None
    )
