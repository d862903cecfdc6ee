"""How far the numbers in some facts may move before anything that a goal rests on could come out otherwise.

The goal is run through the written rules with each such number carried as a value and a formula together (concolic
execution). Every comparison that a formula reaches is decided by its value, and noted the way that it came out.
"""

from collections.abc import Mapping, Sequence
from itertools import product

from ...kb.clauses import atoms_in, conjuncts, outer_variables
from ...kb.terms import Row, Struct, Term, Var, args_of, is_ground, is_number, key_of, subterms, variables
from ...kb.unify import Bindings, apart, canonical, rename, resolve_row, substitute, unify
from ..base import Base
from ..rules.aggregates import NUMERIC, fold
from ..rules.arithmetic import COMPARISONS, compare, evaluate
from .agenda import Agenda, Task, branches_of, tasks_of, under
from .goals import AGGREGATES, COMPOUNDS, NEGATIONS, called, negated, visible_variables

_MAX_STEPS = 3_000
_MAX_CONDITIONS = 100
_TRACED = "\udc00traced"  # a value, and its formula
_UNKNOWN = "\udc00unknown"  # in a formula: which unknown


class Untraceable(Exception):
    """The numbers reach a cycle, a computed relation, or too much of the base."""


class Tracer:
    """The base must hold the facts, with these values for their variables."""

    def __init__(self, base: Base, agenda: Agenda, facts: Sequence[Term], values: Mapping[Var, Term]) -> None:
        self._base, self._agenda, self._point = base, agenda, values
        traced = {v: _traced(value, Struct(_UNKNOWN, (i,))) for i, (v, value) in enumerate(values.items())}
        self._facts = {substitute(fact, values): substitute(fact, traced) for fact in facts if not is_ground(fact)}
        self._keys = {key_of(fact) for fact in self._facts}
        self._answers: dict[Row, list[Term] | None] = {}
        self._steps = 0
        self.conditions: dict[Term, None] = {}  # true now, and under them the goals that were traced stay as they are

    @property
    def is_spent(self) -> bool:
        return self._steps > _MAX_STEPS or len(self.conditions) > _MAX_CONDITIONS

    def trace(self, goal: Term) -> None:
        self._solve(tasks_of(goal), ())

    def trace_never(self, goal: Term) -> None:
        """A `never` is about everything, so where it names a changed fact only its instances about that are traced."""
        moving = [atom for atom, _ in atoms_in(goal) if self._agenda.rests_on(atom, self._keys)]
        if not all(key_of(atom) in self._keys and not self._agenda.rules(atom) for atom in moving):
            self.trace(goal)
            return
        outer = outer_variables(goal)
        for atom, fact in product(moving, self._facts.values()):
            if (bindings := unify(atom, _opened(fact, []))) is not None:
                values = zip(outer, resolve_row(outer, bindings))
                self.trace(substitute(goal, {variable: value for variable, value in values if is_ground(value)}))

    def _solve(self, tasks: Sequence[Task], wanted: Row) -> list[Row]:
        """What is wanted, for each solution."""
        self._steps += 1
        if self.is_spent:
            raise Untraceable
        if not tasks:
            return [wanted]
        ready = [task for task in tasks if self._agenda.is_ready(task)]
        if not ready:
            raise Untraceable
        task = min(ready, key=lambda task: (not is_ground(task.goal), not any(map(is_ground, args_of(task.goal)))))
        rest, rows = [other for other in tasks if other is not task], []
        for bindings in self._solutions(task._replace(goal=called(self._base, task.goal))):
            rows += self._solve(under(rest, bindings), resolve_row(wanted, bindings))
        return rows

    def _solutions(self, task: Task) -> list[Bindings]:
        goal, key, args = task.goal, key_of(task.goal), args_of(task.goal)
        if not _is_traced(goal) and not self._agenda.rests_on(goal, self._keys):
            return self._asked(goal)
        if key in COMPOUNDS:
            names = tuple(visible_variables(goal))
            rows = [row for body in branches_of(task) for row in self._solve(body, names)]
            return [_bindings(names, row) for row in dict.fromkeys(rows)]
        if key in NEGATIONS:
            return [] if self._solve(tasks_of(negated(goal)), ()) else [{}]
        if key in AGGREGATES:
            return self._unifiers(
                args[2], self._aggregate(args[0] if key[0] != "findall" else Struct("bag", args[:1]), args[1])
            )
        if self._base.kind_of(key) != "builtin" or self._agenda.rules(goal):
            return self._unifiers(goal, self._derived(goal))
        return self._builtin(goal)

    def _builtin(self, goal: Term) -> list[Bindings]:
        match goal:
            case Struct(name, (left, right)) if name in COMPARISONS:
                return [{}] if self._test(name, left, right) else []
            case Struct("is", (result, expression)):
                return self._unifiers(result, [self._computed(expression)])
            case Struct("=", (left, right)):
                return self._unifiers(left, [right])
            case Struct("\\=" | "\\==" | "dif" | "==" as name, (a, b)) if is_number(_value(a)) and is_number(_value(b)):
                return [{}] if self._test("=:=", a, b) == (name == "==") else []
            case Struct("\\=" | "\\==" | "dif" | "==", (a, b)) if str in (type(a), type(b)):
                return self._asked(_value(goal))  # no number is a text, such as `null`
            case Struct("number" | "atom" | "atomic", (_,)):
                return self._asked(_value(goal))
            case Struct("between", (low, high, value)) if is_number(_value(value)) and is_number(_value(high)):
                inside = self._test(">=", value, low) and self._test("=<", value, high)
                return [{}] if inside and self._is_whole(value) else []
            case Struct("integer", (value,)):
                return [{}] if self._is_whole(value) else []
        if not _is_traced(goal):
            raise Untraceable  # a library rule, such as `maplist`, that calls the user's
        return self._asked(self._pinned(goal))

    def _derived(self, goal: Term) -> list[Term]:
        identity = canonical((goal,))
        if identity not in self._answers:
            if self._base.kind_of(key_of(goal)) == "computed":
                raise Untraceable
            if self._base.kind_of(key_of(goal)) == "python":
                pinned = self._pinned(goal)
                return [substitute(pinned, bindings) for bindings in self._asked(pinned)]
            self._answers[identity] = None
            stored = self._base.store.facts(_blurred(goal, self._facts))
            if len(stored) > _MAX_STEPS:
                self._steps += len(stored)
                raise Untraceable
            answers = [self._facts.get(fact, fact) for fact in stored]
            for head, body in self._agenda.unfoldings(goal):
                if (bindings := self._unify(goal, head)) is not None:
                    rows = self._solve(under(body, bindings), resolve_row((goal,), bindings))
                    answers += [row[0] for row in rows]
                    if rows and is_ground(goal):  # it stays true while this rule holds, whatever the others do
                        break
            self._answers[identity] = list(dict.fromkeys(answers))
        if (found := self._answers[identity]) is None:
            raise Untraceable
        return found

    def _aggregate(self, form: Term, goal: Term) -> list[Term]:
        kind, template = key_of(form)[0], args_of(form)
        solutions = dict.fromkeys(self._solve(tasks_of(goal), (*template, *visible_variables(goal))))
        if any(
            key_of(part) == ("member", 2) and self._base.kind_of(("member", 2)) == "builtin" for part in conjuncts(goal)
        ):
            raise Untraceable  # each position of the list counts
        if len({tuple(map(_value, row)) for row in solutions}) < len(solutions):
            solutions = dict.fromkeys(tuple(map(self._pinned, row)) for row in solutions)
        rows = [row[: len(template)] for row in solutions]
        if rows and kind in NUMERIC and len(template) == 1 and _is_traced(*(row[0] for row in rows)):
            moving = [row[0] for row in rows if _is_traced(row[0])]
            fixed = [(evaluate(row[0]),) for row in rows if not _is_traced(row[0])]
            rest = fold("sum" if kind == "mean" else kind, fixed)
            total = moving.pop() if rest is None else rest
            for value in moving:
                total = Struct("+" if kind in ("sum", "mean") else kind, (total, value))
            return [self._computed(Struct("/", (total, len(rows))) if kind == "mean" else total)]
        rows = [tuple(map(self._pinned, row)) for row in rows]
        if kind in NUMERIC:
            rows = [(evaluate(row[0]) if type(row[0]) is Struct else row[0], *row[1:]) for row in rows]
        return [] if (result := fold(kind, rows)) is None else [result]

    def _asked(self, goal: Term) -> list[Bindings]:
        names = tuple(visible_variables(goal))
        query, key = self._base.prepare(goal, names)
        rows, complete = query.some(key, _MAX_STEPS)
        if not complete or len(rows) > _MAX_STEPS:
            raise Untraceable
        return [_bindings(names, apart(row)) for row in rows]

    # Values with formulas

    def _test(self, name: str, left: Term, right: Term) -> bool:
        left, right = self._computed(left), self._computed(right)
        holds = compare(name, _value(left), _value(right))
        if _is_traced(left, right):
            (a, b), (c, d) = _fraction(self._formula(left)), _fraction(self._formula(right))
            sides = _times(a, d), _times(c, b)
            if evaluate(_times(b, d), self._point) < 0:
                sides = sides[1], sides[0]
            self.conditions[Struct(name if holds else COMPARISONS[name].opposite, sides)] = None
        return holds

    def _is_whole(self, value: Term) -> bool:
        holds, formula = type(_value(value)) is int, self._formula(value)
        if _is_traced(value):
            self.conditions[Struct("=:=" if holds else "=\\=", (Struct("floor", (formula,)), formula))] = None
        return holds

    def _computed(self, expression: Term) -> Term:
        """`min`, `max` and `abs` are decided, which keeps the formula linear; and so is whether it has a value."""
        if type(expression) is not Struct or expression.name == _TRACED or not _is_traced(expression):
            return expression
        args = tuple([self._computed(arg) for arg in expression.args])
        match expression.name, args:
            case "min" | "max" as name, (left, right):
                chosen = left if self._test("=<" if name == "min" else ">=", left, right) else right
                return chosen if _is_traced(chosen) else evaluate(chosen)
            case "abs", (only,):
                return only if self._test(">=", only, 0) else self._computed(Struct("-", args))
            case "/", (_, divisor):
                self._test(">", divisor, 0)
                self._test("<", divisor, 0)
            case "sqrt" | "log" | "log2" | "log10", (only,):
                self._test(">=" if expression.name == "sqrt" else ">", only, 0)
            case "mod" | "rem" | "//" | "div", (dividend, divisor):
                self._test("=:=", divisor, 0)
                self._is_whole(dividend)
                self._is_whole(divisor)
        formula = Struct(expression.name, tuple(args_of(arg)[1] if _is_traced(arg) else arg for arg in args))
        return _traced(evaluate(_value(expression)), formula) if _is_traced(*args) else evaluate(formula)

    def _formula(self, term: Term) -> Term:
        match term:
            case Struct(name, (_, formula)) if name == _TRACED:
                return self._formula(formula)
            case Struct(name, (int(number),)) if name == _UNKNOWN:
                return list(self._point)[number]
            case Struct(name, args) if args:
                return Struct(name, tuple([self._formula(arg) for arg in args]))
        return term

    def _pinned(self, term: Term) -> Term:
        """The term with plain values, which must then stay as they are."""
        for part in subterms(term):
            if type(part) is Struct and part.name == _TRACED:
                self._test("=:=", part, part.args[0])
        return _value(term)

    def _unify(self, left: Term, right: Term) -> Bindings | None:
        """Where a traced number meets another number, that is a comparison."""
        if (bindings := unify(left, right)) is not None or not _is_traced(left, right):
            return bindings
        pairs: list[tuple[Term, Term]] = []
        if (bindings := unify(_opened(left, pairs), _opened(right, pairs))) is None:
            return None
        met: dict[Term, Term] = {}
        for stand_in, number in pairs:
            (other,) = resolve_row((stand_in,), bindings)
            other = met.setdefault(other, number) if type(other) is Var else other
            if not is_number(_value(other)) or not self._test("=:=", number, other):
                return None
        return {**bindings, **{variable: number for variable, number in met.items() if type(variable) is Var}}

    def _unifiers(self, pattern: Term, answers: Sequence[Term]) -> list[Bindings]:
        self._steps += len(answers) // 2
        return [bindings for answer in answers if (bindings := self._unify(rename(answer), pattern)) is not None]


def _traced(value: Term, formula: Term) -> Term:
    return Struct(_TRACED, (value, formula))


def _fraction(formula: Term) -> tuple[Term, Term]:
    """A numerator and a denominator, so that a bound on a ratio can be multiplied out and be linear."""
    match formula:
        case Struct("+" | "-" | "*" | "/" as name, (left, right)):
            (a, b), (c, d) = _fraction(left), _fraction(right)
            if name == "/" and variables(right):
                return _times(a, d), _times(b, c)
            if name in ("*", "/"):
                return Struct(name, (a, c)), _times(b, d)
            return Struct(name, (_times(a, d), _times(c, b))), _times(b, d)
    return formula, 1


def _times(a: Term, b: Term) -> Term:
    return b if a == 1 else a if b == 1 else Struct("*", (a, b))


def _is_traced(*terms: Term) -> bool:
    return any(type(part) is Struct and part.name == _TRACED for part in subterms(*terms))


def _value(term: Term) -> Term:
    if type(term) is not Struct or not term.args:
        return term
    return term.args[0] if term.name == _TRACED else Struct(term.name, tuple([_value(arg) for arg in term.args]))


def _opened(term: Term, pairs: list[tuple[Term, Term]]) -> Term:
    """The term with a variable for each traced number; the two are added to `pairs`."""
    if type(term) is not Struct or not term.args:
        return term
    if term.name == _TRACED:
        pairs.append((Var(), term))
        return pairs[-1][0]
    return Struct(term.name, tuple([_opened(arg, pairs) for arg in term.args]))


def _blurred(goal: Term, facts: Mapping[Term, Term]) -> Term:
    """A pattern for the stored facts that a goal could match, were the numbers different."""
    pattern = _opened(goal, [])
    moving = {
        i
        for fact in facts.values()
        if key_of(fact) == key_of(goal)
        for i, arg in enumerate(args_of(fact))
        if _is_traced(arg)
    }
    args = tuple(Var() if i in moving else arg for i, arg in enumerate(args_of(pattern)))
    return Struct(key_of(goal)[0], args) if args else goal


def _bindings(names: Sequence[Var], row: Row) -> Bindings:
    return {name: value for name, value in zip(names, row) if value is not name}
