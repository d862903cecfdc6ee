"""From clauses as written to the normal form.

Each `=` is solved here. Whatever is nested (a disjunction, or the goal of a negation or aggregate) becomes a call to a
helper predicate, so the size of the result follows the size of the clause.
"""

from collections.abc import Callable, Sequence

from ....kb.clauses import Clause
from ....kb.goals import Aggregate, And, Atom, Forall, Goal, If, Not, Or, all_of, conjoin
from ....kb.stack import recursive
from ....kb.terms import InternalName, Row, Struct, Term, Var, args_of, key_of, struct, variables
from ....kb.unify import bind, renaming, substitute
from ..builtins.aggregates import ONLY, check_form
from ..builtins.arithmetic import COMPARISONS
from .conditionals import check_conditionals
from .keys import rival_goals
from .literals import (
    NUMBERED_MEMBER,
    Absent,
    Aggregation,
    Call,
    Compare,
    Evaluate,
    Literal,
    Predicate,
    Rule,
    call_of,
)
from .paths import in_steps

# Spreading disjunctions multiplies the rules of a clause, so it stops at this many.
_MAX_ALTERNATIVES = 32


class Lowering:
    """Lowers the clauses of one predicate. `resolve` gives the call that an atomic goal means there."""

    def __init__(self, owner: Predicate, resolve: Callable[[Term], Call]) -> None:
        self._owner = owner
        self._resolve = resolve
        self._clause = Clause("")

    def rules(self, clause: Clause) -> list[Rule]:
        self._clause = clause
        check_conditionals(clause.goal, self._resolve)
        head = args_of(clause.head)
        return [rule for body in self._alternatives(clause.goal) for rule in self._rule(head, body)]

    def best_of(self, rules: list[Rule], position: int, kind: str) -> Rule:
        """The rule that keeps, of the answers to these, the `min` or `max` at one position for each key."""
        args, value, self._clause = [Var() for _ in range(self._owner.key[1])], Var(), rules[-1].clause
        answers = self._helper(args, Atom(struct(self._owner.key[0], *args)), rules).predicate
        key, head = (*args[:position], *args[position + 1 :]), tuple(args)
        some, each = (Call(answers, (*key[:position], own, *key[position:])) for own in (Var(), value))
        best = Aggregation(kind, (value,), each, key, head[position], struct(self._owner.key[0], *head))
        return Rule(head, [some, best], self._clause)

    def _alternatives(self, body: Goal) -> list[Goal]:
        """Spread the disjunctions that hold recursive calls, so that the forward chainer can reach those."""
        done: list[Goal] = []
        pending = [body]
        while pending:
            parts = (body := pending.pop()).conjuncts
            for i, part in enumerate(parts):
                crowded = len(done) + len(pending) + len(part.parts) > _MAX_ALTERNATIVES
                if type(part) is Or and not crowded and self._recurs(part):
                    pending += [all_of([*parts[:i], branch, *parts[i + 1 :]]) for branch in reversed(part.parts)]
                    break
            else:
                done.append(body)
        return done

    def _recurs(self, goal: Goal) -> bool:
        calls = [self._resolve(atom.term) for atom in goal.atoms() if not atom.is_primitive]
        return any(call.predicate.component is self._owner.component for call in calls)

    def _rule(self, head: Row, body: Goal, first: Sequence[Literal] = ()) -> list[Rule]:
        """The one rule with this head and body, after the literals `first`; or none, if the body cannot hold."""
        literals, bindings = list(first), dict[Var, Term]()
        for goal in body.conjuncts:
            if not isinstance(goal, Atom) or not (goal.is_failure or goal.is_unification):
                literals += self._expanded(self._literal(goal), goal)
            elif goal.is_failure or not bind(goal.args[:1], goal.args[1:], bindings):
                return []
        rule = Rule(head, literals, self._clause)
        return [rule.under(bindings) if bindings else rule]

    def _expanded(self, literal: Literal, goal: Goal) -> Sequence[Literal]:
        """A literal with the check of its relation's key, if it needs one; or a `field` as its steps."""
        if not isinstance(literal, Call):
            return [literal]
        if not literal.predicate.keyed or literal.predicate.component is self._owner.component:
            return in_steps(literal)
        shared, goals = rival_goals(literal, self._resolve)
        check = self._helper(shared, goal, [Rule(tuple(shared), goals, self._clause)])
        check.predicate.is_check = True
        return [literal, Absent(check, tuple(shared))]

    @recursive
    def _literal(self, goal: Goal) -> Literal:
        match goal:
            case Atom() if goal.is_comparison:
                return Compare(goal.key[0], *goal.args)
            case Atom() if goal.is_evaluation:
                return Evaluate(*goal.args)
            case Atom() if goal.wildcards:
                return self._absent(Atom(Struct("=", goal.args)), goal.outer)
            case Not(inner):
                return self._absent(inner, goal.shared)
            case Forall():
                return self._literal(goal.expanded)
            case Aggregate():
                return self._aggregate(goal)
            case Or() | If():
                return self._choice(goal)
        return self._resolve(goal.term)

    def _helper(self, args: Sequence[Var], goal: Goal, rules: list[Rule]) -> Call:
        """A call of a new predicate that has these rules, and stands for a goal."""
        helper = Predicate((self._owner.key[0], len(args)), helper=True, library=self._owner.library, rules=rules)
        helper.clauses = [Clause(struct(helper.key[0], *args), goal.written, self._clause.source)]
        helper.component = component = self._owner.component
        calls = [call for rule in rules for literal in rule.body if (call := call_of(literal))]
        helper.cyclic = any(call.predicate.cyclic and call.predicate.component is component for call in calls)
        return Call(helper, tuple(args))

    def _call(self, goal: Goal, args: Sequence[Var]) -> Call:
        """One call that stands for a goal: the goal itself if it is that simple, and else a helper."""
        is_call = isinstance(goal, Atom) and type(goal.term) is Struct and not (goal.is_primitive or goal.wildcards)
        if is_call and self._expanded(call := self._resolve(goal.term), goal) == [call]:
            return call
        return self._helper(args, goal, self._rule(tuple(args), goal))

    def _absent(self, goal: Goal, shared: Sequence[Var]) -> Literal:
        if isinstance(goal, Atom) and goal.is_comparison:
            return Compare(COMPARISONS[goal.key[0]].opposite, *goal.args)
        return Absent(self._call(goal, shared), tuple(shared))

    def _aggregate(self, goal: Aggregate) -> Aggregation:
        takes = check_form(goal.form, self._clause.source).takes
        kind, template, inner = key_of(goal.form)[0], args_of(goal.form), self._with_positions(goal.goal)
        if takes == "numbers" or (takes == "ordered" and type(template[0]) is not Var):
            value = Var(InternalName(kind))  # worked out inside the goal, where guards and error reports reach it
            inner, template = all_of([inner, Atom(Struct("is", (value, template[0])))]), (value, *template[1:])
        call = self._solutions(inner, variables(*goal.grouping, *inner.outer, *template))
        return Aggregation(kind, template, call, tuple(goal.grouping), goal.result, goal.written)

    def _solutions(self, goal: Goal, args: list[Var]) -> Call:
        """A call that has all of `args`, and one answer for each binding of them under which the goal holds."""
        call = self._call(goal, args)
        if set(args) <= set(call.variables):
            return call
        return self._helper(args, goal, [Rule(tuple(args), [call], self._clause)])

    @recursive
    def _with_positions(self, goal: Goal) -> Goal:
        """Make each position of a list under the library's `member` a solution of its own."""
        match goal:
            case And() | Or() | If():
                placed = goal.map_parts(self._with_positions)
                placed.shared = variables(*goal.shared, *[v for v in placed.outer if v not in goal.variables])
                placed.written = goal.written
                return placed
            case Atom(Struct("member", (item, items))) if self._resolve(goal.term).predicate.library:
                return Atom(Struct(NUMBERED_MEMBER[0], (Var(), items, item)))
        return goal

    def _choice(self, goal: Or | If) -> Call:
        """A disjunction or if-then-else, as a helper over the variables that it shares with the rest of the clause."""
        head = tuple(goal.shared)
        if isinstance(goal, Or):
            return self._helper(goal.shared, goal, [rule for part in goal.parts for rule in self._rule(head, part)])
        found, *others = goal.expanded.parts
        if not goal.handed:
            rules = self._rule(head, found)
        else:  # its outputs are found first, since it may hand over one binding for each value of them
            own = renaming(*[variable for variable in goal.condition.variables if variable not in head])
            finding = [goal.condition.substitute(own)] if goal.outputs else []
            rules = self._rule(head, all_of([*finding, goal.then]), [self._only(goal)])
        call = self._helper(goal.shared, goal, rules + [rule for other in others for rule in self._rule(head, other)])
        call.predicate.awaited = {head.index(variable) for variable in goal.awaited}
        call.predicate.exclusive = True
        return call

    def _only(self, goal: If) -> Aggregation:
        """The condition, as an aggregate that gives the one binding which it hands to the then branch."""
        condition, handed = goal.condition, conjoin(goal.handed)
        shared = [variable for variable in condition.variables if variable in goal.shared]
        call = self._solutions(condition, variables(*shared, *condition.outer))
        own = renaming(handed)  # the result names the same variables, which the solutions must not share
        return Aggregation(ONLY, (substitute(handed, own),), call.under(own), tuple(shared), handed, condition.written)
