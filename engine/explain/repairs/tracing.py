"""How far the numbers in some facts may move before a goal could come out otherwise.

The part of the goal that those facts can reach is run through the written rules, with the numbers as formulas. The
engine answers the rest.
"""

from collections.abc import Sequence
from functools import reduce
from itertools import chain

from ....kb.budget import Budget
from ....kb.goals import Aggregate, And, Atom, Forall, Goal, If, Not, Or, all_of, conjoin, negate, outer_variables
from ....kb.stack import recursive
from ....kb.terms import (
    Row,
    Struct,
    Term,
    Var,
    args_of,
    is_ground,
    is_number,
    key_of,
    list_items,
    occurrences,
    struct,
    variables,
)
from ....kb.unify import Bindings, apart, canonical, rename, resolve, resolve_row, substitute, substitute_row
from ...core.snapshot import Snapshot
from ...rules import AGGREGATES, COMPARISONS, compare, evaluate, fold
from ..asking import PreparedGoal
from ..goals import is_recursive, negated
from ..rulebook import rulebook_for_repairs
from .agenda import AgendaTask, tasks_of, under
from .days import ORDERS, date_of, day_of
from .effort import STEP, TRACED_GOAL, charge
from .formulas import Path, dated, day_number, is_traced, opened, plain
from .reach import Dependencies
from .tweaks import Tweaks, added, removed

_MAX_STEPS = 3_000  # of one trace, which then costs as much as a hundred trials
_MAX_CONDITIONS = 100  # of one cell; with more, finding its edges costs more than the trace


class Untraceable(Exception):
    """The trace cannot go on: the numbers are passed round a cycle, or reach a computed relation or too many facts."""


class Tracer:
    """Traces goals in the snapshot `after` a change was made with the values of one point, and notes on `path`."""

    def __init__(
        self, before: Snapshot, after: Snapshot, dependencies: Dependencies, tweaks: Tweaks, path: Path, budget: Budget
    ) -> None:
        self._base, self._rulebook = after, after.theory.state(rulebook_for_repairs)
        self.path, self._budget = path, budget
        moving = [fact for fact in added(tweaks) if not is_ground(fact)]
        self._reach = dependencies.reach(moving)
        self._traced = substitute_row(moving, self.path.unknowns)
        new = set(map(plain, self._traced))
        there_anyway = set(filter(before.store.has_fact, new)).difference(removed(tweaks)).union(added(tweaks))
        self._passing = new - there_anyway  # the facts that are there only at this point
        self._columns = {(key_of(fact), i) for fact in moving for i, arg in enumerate(args_of(fact)) if variables(arg)}
        self._answers: dict[Row, list[Term] | None] = {}  # None while they are being found
        self._cyclic: set[Row] = set()
        self._may_raise = dependencies.has_partial_functions
        self._steps = 0

    @recursive
    def trace(self, goal: Goal, wanted: Row = ()) -> list[Row]:
        """Note the conditions under which a goal keeps its answers. Gives `wanted` for each answer that may change."""
        rows = []
        for case in self._cases(goal):
            rows += self._solve(tasks_of(self._base, goal.substitute(case)), substitute_row(wanted, case))
        return list(dict.fromkeys(rows))

    def _cases(self, goal: Goal) -> list[Bindings]:
        return [{}] if is_traced(goal.term) else self._reach.cases(goal)

    def _spend(self, steps: int) -> None:
        if self._steps + steps > _MAX_STEPS or len(self.path.conditions) > _MAX_CONDITIONS:
            raise Untraceable
        self._steps += steps
        charge(self._budget, steps * STEP)

    @recursive
    def _solve(self, tasks: Sequence[AgendaTask], wanted: Row) -> list[Row]:
        """The values of `wanted` in each solution of some tasks."""
        self._spend(1)
        charge(self._budget, TRACED_GOAL)
        if not tasks:
            return [wanted]
        by_values = sorted(tasks, key=lambda task: _looseness(task.goal.term))
        exact = (task for task in by_values if task.is_ready and not task.is_inexact)
        if (task := next(chain(exact, (task for task in by_values if task.is_ready)), None)) is None:
            raise Untraceable
        rest, rows = [other for other in tasks if other is not task], []
        read = variables(*wanted, *(other.goal.term for other in rest))
        solutions = self._solutions(task.goal, read)
        if len(solutions) > 1:
            solutions = list({resolve_row(read, each): each for each in solutions}.values())
        for bindings in solutions:
            rows += self._solve(under(rest, bindings), resolve_row(wanted, bindings))
        return rows

    @recursive
    def _solutions(self, goal: Goal, read: Sequence[Var]) -> list[Bindings]:
        """The solutions of one goal, as values for at least the variables in `read`, which later goals use."""
        term, key = goal.term, key_of(goal.term)
        if not is_traced(term) and (not self._reach.touches(goal) or self._skips_numbers(term, read)):
            return self._asked(term, read)
        match goal:
            case And() | Or() | If():
                names = tuple(goal.outer)
                rows = [row for branch in goal.branches for row in self._solve(tasks_of(self._base, branch), names)]
                return [_bindings(names, row) for row in dict.fromkeys(rows)]
            case Not() | Forall():
                return [] if self.trace(negated(goal)) else self._asked(plain(term))
            case Aggregate(form, inner, result):
                return self._unifiers(result, self._aggregate(form, inner))
        if (kind := self._base.kind_of(key)) in ("user", "undefined") or self._rulebook.rules(key):
            return self._unifiers(term, self._derived(term))
        if kind != "python" and self._reach.touches(goal):
            raise Untraceable  # a category, or a library predicate that calls the user's in a way of its own
        return self._builtin(term)

    def _skips_numbers(self, goal: Term, read: Sequence[Var]) -> bool:
        """Whether a goal only looks up stored facts, and nothing reads what it finds in the columns that move."""
        key, args = key_of(goal), args_of(goal)
        moving, used = [arg for i, arg in enumerate(args) if (key, i) in self._columns], (*read, *occurrences(args))
        return bool(moving) and not self._rulebook.rules(key) and all(used.count(arg) == 1 for arg in moving)

    def _builtin(self, goal: Term) -> list[Bindings]:
        """The solutions of a builtin. The numbers that go into one which is not known here are pinned."""
        path = self.path
        match goal:
            case Struct(name, (left, right)) if name in COMPARISONS:
                return [{}] if path.test(name, left, right) else []
            case Struct(name, (left, right)) if name in ORDERS:
                return [{}] if path.order(ORDERS[name], left, right) else []
            case Struct("compare", (result, left, right)):
                return self._unifiers(result, [next((name for name in "<>" if path.order(name, left, right)), "=")])
            case Struct("days_between", (start, end, days)) if self._asked(plain(goal)) or is_ground(goal):
                if is_ground(start) and is_ground(end):
                    return self._unifiers(days, [path.computed(Struct("-", (day_number(end), day_number(start))))])
                path.is_whole(days)
                known, sign, other = (start, "+", end) if is_ground(start) else (end, "-", start)
                return self._unifiers(other, [dated(path.computed(Struct(sign, (day_number(known), days))))])
            case Struct("years_between", (start, end, years)) if is_traced(start) != is_traced(end):
                return self._step(goal, start if is_traced(start) else end, years)
            case Struct("date_parts", (date, year, Var(name="_"), Var(name="_"))) if is_traced(date):
                return self._step(goal, date, year)
            case Struct("date_add", (date, int(), str(), later)) if is_traced(date) and later is not date:
                return self._step(goal, date, later)
            case Struct("is", (result, expression)):
                return self._unifiers(result, [path.stored(expression)])
            case Struct("=", (left, right)):
                return [] if (bindings := path.unify(left, right)) is None else [bindings]
            case Struct("\\=" | "dif", (left, right)):
                return [{}] if path.unify(left, right) is None else []
            case Struct("number" | "atom" | "atomic", (_,)):
                return self._asked(plain(goal))
            case Struct("between", (low, high, value)) if is_number(plain(value)):
                inside = path.test(">=", value, low) and (high in ("inf", "infinite") or path.test("=<", value, high))
                return [{}] if inside and all(map(path.is_whole, (value, *filter(is_traced, (low, high))))) else []
            case Struct("member" | "memberchk", (value, items)) if (listed := list_items(items)) is not None:
                return [bindings for item in listed if (bindings := path.unify(value, item)) is not None]
            case Struct("integer", (value,)):
                return [{}] if path.is_whole(value) else []
        return self._asked(path.pinned(goal))

    def _step(self, goal: Term, date: Term, result: Term) -> list[Bindings]:
        """The solutions of a builtin whose `result`, a number or another date, only rises or only falls with `date`."""
        name, args, day, count = key_of(goal)[0], args_of(goal), Var(), Var()
        asked = Struct(name, tuple([day if arg is date else count if arg is result else arg for arg in args]))
        question = PreparedGoal(self._base, asked, [day], [count])

        def result_on(day: int) -> Term:
            ((value,),) = question.rows((date_of(day),))
            return day_of(value) or value

        value = self.path.step(date, result_on)
        return self._unifiers(result, [dated(value) if name == "date_add" else value])

    def _derived(self, goal: Term) -> list[Term]:
        """The answers to a call. Inside a cycle the engine's own will do, provided that they carry no formula."""
        identity = canonical((goal,))
        if identity not in self._answers:
            self._answers[identity] = None
            self._answers[identity] = found = list(dict.fromkeys(self._stored(goal) + self._by_rules(goal)))
            if identity in self._cyclic and is_traced(*found):
                raise Untraceable
        if (known := self._answers[identity]) is not None:
            return known
        if is_traced(goal):
            raise Untraceable
        self._cyclic.add(identity)
        return [substitute(goal, bindings) for bindings in self._asked(goal)]

    def _stored(self, goal: Term) -> list[Term]:
        """The facts that a goal could match, were the numbers different."""
        key = key_of(goal)
        args = [Var() if (key, i) in self._columns else opened(arg, {}) for i, arg in enumerate(args_of(goal))]
        facts = self._base.store.facts(struct(key[0], *args))
        self._spend(len(facts) // 2)
        return [fact for fact in facts if fact not in self._passing] + [f for f in self._traced if key_of(f) == key]

    def _by_rules(self, goal: Term) -> list[Term]:
        found: list[Term] = []
        pattern = opened(goal, {})  # a head's constant may be the very value that a traced number has
        for head, body in self._rulebook.unfoldings(pattern):
            if (bindings := self.path.unify(goal, head)) is not None:
                tasks = under(tasks_of(self._base, body), bindings)
                found += [row[0] for row in self._solve(tasks, (resolve(goal, bindings),))]
            if found and is_ground(goal) and not self._may_raise and not is_recursive(self._base, pattern):
                break  # it stays true while this rule holds, whatever the others do
        return found

    def _aggregate(self, form: Term, goal: Goal) -> list[Term]:
        """The result of an aggregate, if it has one: a formula of the rows that may change, and the others' result."""
        kind, template = key_of(form)[0], args_of(form)
        bodies = _counted_apart(goal) if AGGREGATES[kind].adds else [goal]
        if is_traced(form):  # then the amount of every row may change, as it may if the goal reads the number
            opened(form, numbers := dict[Var, Term]())
            reading = [Atom(Struct("atomic", (number,))) for number in numbers.values()]
            bodies = [all_of([body, *reading]) for body in bodies]
        rows = [row for body in bodies for row in self._rows(kind, template, body)]
        is_numeric = AGGREGATES[kind].takes != "terms" and len(template) == 1
        values = [self.path.computed(row[0]) for row in rows] if is_numeric else []
        if not is_traced(*values):
            self.path.pinned(Struct("", tuple(part for row in rows if not is_numeric for part in row[: len(template)])))
            return self._result(form, goal.term)
        if formula := AGGREGATES[kind].formula:
            total = formula(self._fixed(template[0], bodies, values), list(filter(is_traced, values)), self.path.key)
        else:
            total = self._joined(kind, template, bodies, values)
            if day_of(plain(total)):
                return [total]
        is_join = all(self._base.kind_of(key_of(part.term)) != "builtin" for part in goal.conjuncts)
        if not is_join and not compare("=:=", plain(total), self._result(form, goal.term)[0]):
            raise Untraceable  # the rule engine counts some row more than once, as it does each position of a list
        return [self.path.stored(total)]

    def _fixed(self, amount: Term, bodies: Sequence[Goal], values: list[Term]) -> list[Term]:
        """The amounts of an aggregate that do not move, in ascending order."""
        fixed, value = list[Term](evaluate(each) for each in values if not is_traced(each)), Var()
        for body in bodies:
            others = conjoin([self._unreached(body), Struct("is", (value, amount))])
            fixed += list_items(self._result(Struct("bag", (value,)), others)[0]) or []
        return sorted(fixed, key=evaluate)

    def _joined(self, kind: str, template: Row, bodies: Sequence[Goal], values: list[Term]) -> Term:
        """The result of an aggregate that is made two values at a time, so that the other rows can count as one."""
        step = "sum" if kind == "mean" else kind
        if (joined_by := AGGREGATES[step].joined_by) is None:
            raise Untraceable  # there is no formula for it
        others = [each for body in bodies for each in self._result(Struct(step, template), self._unreached(body))]
        if day_of(plain(values[0])):
            name = "<" if kind == "min" else ">"
            return reduce(lambda a, b: a if self.path.test(name, a, b) else b, values + others)
        rest = fold(step, [(evaluate(value),) for value in values + others if not is_traced(value)])
        total, *more = [*([] if rest is None else [rest]), *filter(is_traced, values)]
        for value in more:
            total = Struct(joined_by, (total, value))
        if kind == "mean":
            total = Struct("/", (total, sum(evaluate(self._result("count", body.term)[0]) for body in bodies)))
        return total

    def _rows(self, kind: str, template: Row, goal: Goal) -> list[Row]:
        """The solutions of an aggregate's goal that may change, each as its template and then its variables."""
        if AGGREGATES[kind].adds and ("member", 2) in goal.called_keys() and is_traced(goal.term):
            raise Untraceable  # each position of the list counts
        rows = self.trace(goal, (*template, *goal.outer))
        return rows if AGGREGATES[kind].takes == "ordered" else self._distinct(rows)

    def _unreached(self, goal: Goal) -> Term:
        """The goal, kept to those of its solutions that cannot change."""
        reached = [conjoin([Struct("=", pair) for pair in case.items()]) for case in self._cases(goal)]
        return conjoin([goal.term, *map(negate, reached)])

    def _distinct(self, rows: list[Row]) -> list[Row]:
        """The rows without repeats. A row that moves onto another merges with it, which changes a count or a sum."""
        kept = [Struct("", row) for row in rows if not is_traced(*row)]
        for row in [Struct("", row) for row in rows if is_traced(*row)]:
            self._spend(len(kept) // 2)
            kept += [row] if all(self.path.unify(row, other) is None for other in kept) else []
        return [row.args for row in kept]

    def _result(self, form: Term, goal: Term) -> list[Term]:
        result = Var()
        return [each[result] for each in self._asked(plain(Struct("aggregate_all", (form, goal, result))))]

    def _asked(self, goal: Term, read: Sequence[Var] | None = None) -> list[Bindings]:
        names = tuple([each for each in outer_variables(goal) if read is None or each in read])
        query, key = self._base.prepare(goal, names)
        rows, is_all = query.some(key, _MAX_STEPS) if names else (query.rows(key), True)
        if not is_all:  # the trace ends here, but the search must not try an endless recursion again and again for free
            charge(self._budget, _MAX_STEPS * STEP)
        self._spend(len(rows))
        return [_bindings(names, apart(row)) for row in rows]

    def _unifiers(self, pattern: Term, answers: Sequence[Term]) -> list[Bindings]:
        self._spend(len(answers) // 2)
        return [bindings for answer in answers if (bindings := self.path.unify(rename(answer), pattern)) is not None]


def _counted_apart(goal: Goal) -> list[Goal]:
    """The goal of a total, once for each branch of the choices that find values, since each of those counts."""
    parts = goal.conjuncts
    for i, part in enumerate(parts):
        lookups = [each for each in parts if each is not part and not (isinstance(each, Atom) and each.is_primitive)]
        if isinstance(part, Or | If) and not set(part.outer) <= set(all_of(lookups).outer):
            opened = [all_of([*parts[:i], branch, *parts[i + 1 :]]) for branch in part.branches]
            return [each for body in opened for each in _counted_apart(body)]
    return [goal]


def _looseness(goal: Term) -> tuple[bool, bool]:
    """A sort key that puts ground goals first, and then those that have some value to look up."""
    return not is_ground(goal), not any(map(is_ground, args_of(goal)))


def _bindings(names: Sequence[Var], row: Row) -> Bindings:
    return {name: value for name, value in zip(names, row) if value is not name}
