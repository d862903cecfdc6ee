"""From clauses as written to the normal form.

Each `=` is solved here. Whatever is nested (a disjunction, or the goal of a negation or aggregate) becomes a call to a
helper predicate, so the size of the result follows the size of the clause.
"""

from collections.abc import Callable, Collection
from typing import NoReturn

from ....kb.clauses import Clause, Statement, atoms_in, conjoin, conjuncts, negate, operands, outer_variables
from ....kb.errors import EvaluationError
from ....kb.stack import recursive
from ....kb.syntax.writer import write
from ....kb.terms import Key, Row, Struct, Term, Var, args_of, key_of, occurrences, struct, variables
from ....kb.unify import Bindings, bind, substitute, substitute_row
from ..builtins import Mode
from ..builtins.aggregates import COUNTING, NUMERIC, ONLY, check_form
from ..builtins.arithmetic import COMPARISONS
from .literals import Absent, Aggregate, Call, Compare, Component, Evaluate, Literal, Predicate, Rule, call_of

CONTROL: set[Key] = {
    *[(name, 2) for name in (",", ";", "->", "=", "is", "forall", *COMPARISONS)],
    *[("not", 1), ("true", 0), ("fail", 0), ("false", 0), ("aggregate_all", 3), ("findall", 3)],
}

_MAX_ALTERNATIVES = 32

# Internal goals. A lone surrogate is no character, so no user's name will clash with these.
POSITIONS = "\udc00nth1"  # `member`, giving each place in the list
_ONLY = "\udc00only"  # a condition that binds its variables in one way at most


class Lowering:
    """Lowers the clauses of one predicate. `resolve` gives the call that an atomic goal means there."""

    def __init__(self, owner: Predicate, resolve: Callable[[Term], Call]) -> None:
        self._owner = owner
        self._resolve = resolve
        self._clause = Clause("")

    def rules(self, clause: Clause) -> list[Rule]:
        self._clause = clause
        head = args_of(clause.head)
        scope = {*variables(*head), *outer_variables(clause.body)}
        return self._rules(head, self._alternatives(clause.body), scope)

    def _alternatives(self, body: Term) -> list[Term]:
        """Spread the disjunctions that hold recursive calls, so that the forward chainer can reach those."""
        done: list[Term] = []
        pending = [body]
        while pending:
            goals = conjuncts(pending.pop())
            for i, goal in enumerate(goals):
                branches = operands(goal, ";")
                crowded = len(done) + len(pending) + len(branches) > _MAX_ALTERNATIVES
                if len(branches) > 1 and not crowded and self._recurs(goal) and not any(map(_is_if, branches)):
                    pending += [conjoin([*goals[:i], branch, *goals[i + 1 :]]) for branch in reversed(branches)]
                    break
            else:
                done.append(conjoin(goals))
        return done

    def _recurs(self, goal: Term) -> bool:
        return any(component is self._owner.component for component, _ in self._called(goal))

    def _called(self, goal: Term) -> list[tuple[Component, bool]]:
        """The component of each call in a goal, and whether the call is positive."""
        atoms = [(atom, positive) for atom, positive in atoms_in(goal) if key_of(atom) not in CONTROL]
        return [(self._resolve(atom).predicate.component, positive) for atom, positive in atoms]

    def _rules(self, head: Row, bodies: list[Term], scope: set[Var]) -> list[Rule]:
        rules = []
        for body in bodies:
            goals, bindings = conjuncts(body), dict[Var, Term]()
            literals = self._body(head, goals, scope, bindings)
            if literals is not None:
                rule = Rule(head, literals, self._clause)
                rules.append(rule.under(bindings) if bindings else rule)
        return rules

    @recursive
    def _body(self, head: Row, goals: list[Term], scope: set[Var], bindings: Bindings) -> list[Literal] | None:
        """None if the goals cannot hold."""
        literals: list[Literal] = []
        for i, goal in enumerate(goals):
            match goal:
                case "fail" | "false":
                    return None
                case Struct("=", (left, right)):
                    if not bind((left,), (right,), bindings):
                        return None
                case Struct(";" | "->", (_, _)):
                    outside = set(variables(*head, *goals[:i], *goals[i + 1 :]))
                    literals.append(self._choice(goal, scope & outside))
                case _:
                    literals += [self._literal(goal, scope), *self._refusals(goal)]
        return literals

    def _refusals(self, goal: Term) -> list[Literal]:
        """A goal that raises, to stand beside a count or sum that would miss the identical rows of a table."""
        if key_of(goal) not in (("aggregate_all", 3), ("findall", 3)):
            return []
        form, inner, _ = args_of(goal)
        if key_of(goal)[0] == "aggregate_all" and key_of(form)[0] not in COUNTING:
            return []
        tables = [component.merged for component, positive in self._called(inner) if positive and component.merged]
        return [_refusal(table) for table in tables[:1]]

    @recursive
    def _literal(self, goal: Term, scope: set[Var]) -> Literal:
        match goal:
            case Struct(name, (left, right)) if name in COMPARISONS:
                return Compare(name, left, right)
            case Struct("is", (result, expression)):
                return Evaluate(result, expression)
            case Struct("not", (inner,)):
                return self._absent(inner, scope)
            case Struct("\\=" | "dif", (left, right)) if _has_wildcard(left) or _has_wildcard(right):
                named = {variable for variable in variables(goal) if variable.name != "_"}
                return self._absent(Struct("=", (left, right)), named)
            case Struct("forall", (condition, action)):
                return self._absent(conjoin([condition, negate(action)]), scope)
            case Struct("findall", (template, inner, result)):
                return self._aggregate("bag", (template,), inner, result, scope)
            case Struct("aggregate_all", (form, inner, result)):
                check_form(form, self._clause.source)
                return self._aggregate(key_of(form)[0], args_of(form), inner, result, scope)
            case Struct(name, (handed, condition)) if name == _ONLY:
                return self._aggregate(ONLY, (handed,), condition, handed, scope - set(variables(handed)))
        return self._resolve(goal)

    def _helper(self, args: list[Var], goal: Term, rules: list[Rule]) -> Call:
        helper = Predicate((self._owner.key[0], len(args)), helper=True, library=self._owner.library, rules=rules)
        helper.clauses = [Clause(struct(helper.key[0], *args), goal, self._clause.source)]
        helper.component = component = self._owner.component
        calls = [call for rule in rules for literal in rule.body if (call := call_of(literal))]
        helper.cyclic = any(call.predicate.cyclic and call.predicate.component is component for call in calls)
        return Call(helper, tuple(args))

    def _call(self, goal: Term, args: list[Var], scope: Collection[Var]) -> Call:
        """One call that stands for a goal: the goal itself if it is that simple, and else a helper."""
        if type(goal) is Struct and key_of(goal) not in CONTROL and key_of(goal) not in (("\\=", 2), ("dif", 2)):
            return self._resolve(goal)
        return self._helper(args, goal, self._rules(tuple(args), [goal], {*scope, *args, *outer_variables(goal)}))

    def _absent(self, goal: Term, scope: set[Var]) -> Literal:
        shared = [variable for variable in variables(goal) if variable in scope]
        match goal:
            case Struct(name, (left, right)) if name in COMPARISONS:
                return Compare(COMPARISONS[name].opposite, left, right)
        return Absent(self._call(goal, shared, shared), tuple(shared))

    def _aggregate(self, kind: str, template: Row, goal: Term, result: Term, scope: set[Var]) -> Aggregate:
        goal = self._with_positions(goal)
        if kind in NUMERIC and (kind in ("sum", "mean") or type(template[0]) is not Var):
            value = Var("Value")  # worked out inside the goal, where guards and error reports reach it
            goal, template = conjoin([goal, Struct("is", (value, template[0]))]), (value, *template[1:])
        shared = [variable for variable in variables(goal, *template) if variable in scope]
        args = variables(*shared, *outer_variables(goal), *template)
        call = self._call(goal, args, shared)
        if not set(args) <= set(call.variables):
            call = self._helper(args, goal, [Rule(tuple(args), [call], self._clause)])
        if kind == ONLY:  # the result names the same variables, which the solutions must not share
            own: Bindings = {variable: Var(variable.name) for variable in variables(*template)}
            return Aggregate(kind, substitute_row(template, own), call.under(own), tuple(shared), result)
        return Aggregate(kind, template, call, tuple(shared), result)

    @recursive
    def _with_positions(self, goal: Term) -> Term:
        """Make each position of a list under the library's `member` a solution of its own."""
        match goal:
            case Struct("," | ";" as name, (left, right)):
                return Struct(name, (self._with_positions(left), self._with_positions(right)))
            case Struct("member", (item, items)) if self._resolve(goal).predicate.library:
                return Struct(POSITIONS, (Var(), items, item))
        return goal

    def _choice(self, goal: Term, outside: set[Var]) -> Call:
        """A disjunction or if-then-else, as a helper over the variables that it shares with the rest of the clause."""
        args = [variable for variable in variables(goal) if variable in outside]
        rules = []
        for branch in self._branches(goal, outside):
            rules += self._rules(tuple(args), [branch], {*args, *_visible(branch)})
        return self._helper(args, goal, rules)

    @recursive
    def _branches(self, goal: Term, outside: set[Var]) -> list[Term]:
        match goal:
            case Struct(";", (Struct("->", (condition, then)), otherwise)):
                own: Bindings = {v: Var(v.name) for v in variables(condition) if v not in outside}
                failed = negate(substitute(condition, own))
                return [_guarded(condition, then, outside), conjoin([failed, otherwise])]
            case Struct("->", (condition, then)):
                return [_guarded(condition, then, outside)]
            case Struct(";", (left, right)):
                return self._branches(left, outside) + self._branches(right, outside)
        return [goal]


def _refusal(table: Statement) -> Call:
    def refuse() -> NoReturn:
        raise EvaluationError(
            f"the table `{write(table.subject or '')}` had identical rows, which are one fact, so a count or sum over "
            "it may be short; load it with `repeats: number` to keep each row, or `repeats: merge` to count them once"
        )

    return Call(Predicate.internal(("repeats", 0), Mode((), refuse)), ())


def _guarded(condition: Term, then: Term, outside: set[Var]) -> Term:
    used = set(variables(then))
    handed = [variable for variable in outer_variables(condition) if variable in used and variable not in outside]
    if not handed:
        return conjoin([condition, then])
    return conjoin([Struct(_ONLY, (handed[0] if len(handed) == 1 else conjoin(handed), condition)), then])


def _visible(branch: Term) -> list[Var]:
    goals = [args_of(goal)[0] if key_of(goal) == (_ONLY, 2) else goal for goal in conjuncts(branch)]
    return outer_variables(conjoin(goals))


def _is_if(goal: Term) -> bool:
    return key_of(goal) == ("->", 2)


def _has_wildcard(term: Term) -> bool:
    return type(term) is Struct and any(variable.name == "_" for variable in occurrences([term]))
