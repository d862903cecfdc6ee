"""Where a rule gets an amount from: the goals that give its value, and those that give the operands of those."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from ....kb.clauses import Clause
from ....kb.goals import And, Goal, goal_of, grammar
from ....kb.graphs import reachable
from ....kb.stack import recursive
from ....kb.store import Store
from ....kb.terms import Key, Row, Term, Var, variables
from ..analysis.literals import CALL, Aggregation, Call, Evaluate, Literal, Predicate, Rule, ignored_positions


class Resolver(Protocol):
    """What the rewriting needs from the program."""

    store: Store

    def predicate(self, key: Key) -> Predicate: ...
    def library_call(self, name: str, *args: Term) -> Call: ...


class Amounts(NamedTuple):
    """Some arguments of a predicate."""

    predicate: Predicate
    positions: tuple[int, ...]


@dataclass
class Slice:
    """The part of a rule that some amounts come from."""

    rule: Rule
    givers: dict[Var, list[Literal]] = field(default_factory=dict)  # for each variable, after those of its operands
    operands: dict[Literal, list[Term]] = field(default_factory=dict)  # for each giver, what it computes from
    calls: dict[Call, Amounts] = field(default_factory=dict)  # the givers that are calls, with what each gives
    inputs: set[Var] = field(default_factory=set)  # the variables whose values may come from the caller


class Flow:
    def __init__(self, names: Resolver) -> None:
        self.names = names
        self._rules: dict[Predicate, list[Rule]] = {}
        self._inputs: dict[Amounts, set[int]] = {}
        self._readers: dict[Amounts, dict[Amounts, None]] = defaultdict(dict)
        self._slices: dict[Amounts, list[Slice]] = {}

    def declared(self, predicate: Predicate, repeats: str) -> bool:
        """Whether a `relation` statement says this about the predicate's repeats."""
        statements = () if predicate.helper else self.names.store.declarations(predicate.key)
        return any(statement.sections.get("repeats") == repeats for statement in statements)

    def rules(self, predicate: Predicate) -> list[Rule]:
        """The rules that its amounts come through: none for facts, a builtin or one declared `repeats: merge`."""
        if predicate not in self._rules:
            rules = [] if predicate.builtin or self.declared(predicate, "merge") else predicate.rules
            self._rules[predicate] = [
                Rule(each.head, list(map(self._placed, each.body)), each.clause) for each in rules
            ]
        return self._rules[predicate]

    def _placed(self, literal: Literal) -> Literal:
        """A goal that takes an item from a list, with a variable for the item's position."""
        if isinstance(literal, Call) and literal.predicate.library and literal.predicate.builtin:
            match literal.predicate.key, literal.args:
                case (("member" | "memberchk", 2), (item, items)):
                    return self.names.library_call("nth1", Var(), items, item)
                case (("select", 3), (item, items, rest)):
                    return self.names.library_call("nth1", Var(), items, item, rest)
        return literal

    def slices(self, amounts: Amounts) -> list[Slice]:
        """A slice of each of the predicate's rules."""
        if amounts not in self._slices:
            self.inputs(amounts)
            self._slices[amounts] = self._sliced(amounts, None)
        return self._slices[amounts]

    def sources(self, amounts: Amounts) -> list[Amounts]:
        """The amounts of other predicates that these come from directly, once for each goal."""
        return [used for part in self.slices(amounts) for used in part.calls.values()]

    def under(self, amounts: Amounts) -> list[Amounts]:
        """These amounts, and all that they come from, however indirectly."""
        return reachable([amounts], self.sources)

    def inputs(self, amounts: Amounts, reader: Amounts | None = None) -> list[int]:
        """The positions of the arguments that the amounts may be computed from, if the caller gives them."""
        found: set[int] = set()
        for position in amounts.positions:
            one = Amounts(amounts.predicate, (position,))
            if reader is not None:
                self._readers[one][reader] = None
            if one not in self._inputs:
                self._inputs[one] = set(range(one.predicate.arity) if one.predicate.builtin else ())
                self._widen_inputs(one)
            found |= self._inputs[one]
        return sorted(found)

    @recursive
    def _widen_inputs(self, amounts: Amounts) -> None:
        """One step towards the least fixpoint. A variable that is handed back is no input where it goes out."""
        found = set()
        for part in self._sliced(amounts, amounts):
            for variable in part.inputs:
                positions = {i for i, arg in enumerate(part.rule.head) if variable in variables(arg)}
                found |= positions.difference(amounts.positions) or positions
        if not found <= self._inputs[amounts]:
            self._inputs[amounts] |= found
            for reader in list(self._readers[amounts]):
                self._widen_inputs(reader)

    def _sliced(self, amounts: Amounts, reader: Amounts | None) -> list[Slice]:
        rules = self.rules(amounts.predicate)
        return [self.slice(rule, tuple(rule.head[i] for i in amounts.positions), reader) for rule in rules]

    def slice(self, rule: Rule, amounts: Row, reader: Amounts | None = None) -> Slice:
        """The part of a rule that these terms get their values from."""
        part, seen = Slice(rule), set[Var]()
        for variable in variables(*amounts):
            self._trace(part, variable, (), seen, reader)
        return part

    @recursive
    def _trace(
        self, part: Slice, variable: Var, users: Collection[Literal], seen: set[Var], reader: Amounts | None
    ) -> None:
        """Add a variable to a slice. The `users` compute from it, so they cannot be what gives it."""
        if variable in seen:
            return
        seen.add(variable)
        able = [literal for literal in part.rule.body if literal not in users and _may_give(literal, variable)]
        sure = [literal for literal in able if not self._may_only_test(literal, variable, reader)]
        givers = [each for each in sure if not any(_is_test_beside(each, other) for other in sure)] or able
        if not sure and variable in variables(*part.rule.head):
            part.inputs.add(variable)
        for giver in givers:
            operands = self._operands(giver, variable, reader)
            part.operands.setdefault(giver, []).extend(operands)
            if isinstance(giver, Call):
                earlier = part.calls[giver].positions if giver in part.calls else ()
                part.calls[giver] = Amounts(giver.predicate, tuple(sorted({*earlier, position_of(variable, giver)})))
            for operand in variables(*operands):
                self._trace(part, operand, [*users, giver], seen, reader)
        part.givers[variable] = givers

    def _may_only_test(self, literal: Literal, variable: Var, reader: Amounts | None) -> bool:
        """Whether it is like `between(1, 9, X)` or `(X > 1 ; X < 0)`, which give no amount if another goal does."""
        if not isinstance(literal, Call):
            return False
        position = position_of(variable, literal)
        return position in self.inputs(Amounts(literal.predicate, (position,)), reader)

    def _operands(self, giver: Literal, variable: Var, reader: Amounts | None) -> list[Term]:
        if isinstance(giver, Call):
            amounts = Amounts(giver.predicate, (position_of(variable, giver),))
            return [giver.args[i] for i in self.inputs(amounts, reader)]
        if isinstance(giver, Aggregation):
            return self.operands_of(giver, reader)
        assert isinstance(giver, Evaluate)
        return [giver.expression]

    def operands_of(self, aggregate: Aggregation, reader: Amounts | None = None) -> list[Term]:
        """The variables of an aggregate's group that the values which it folds are computed from."""
        inputs = self.slice(Rule(aggregate.needs, [aggregate.call], Clause("")), aggregate.template, reader).inputs
        return [variable for variable in aggregate.needs if variable in inputs]


def hides_repeats(predicate: Predicate) -> bool:
    """Whether one answer of a builtin may stand for several amounts: that of `call/N`, or an order of equal items."""
    return predicate.builtin is CALL or (predicate.library and predicate.key == ("permutation", 2))


def position_of(variable: Var, call: Call) -> int:
    """The first argument of a call that holds the variable."""
    return next(i for i, arg in enumerate(call.args) if variable in variables(arg))


def _may_give(literal: Literal, variable: Var) -> bool:
    if variable not in literal.variables:
        return False
    if not isinstance(literal, Call):
        return isinstance(literal, Evaluate | Aggregation) and variable not in literal.needs
    builtin, position = literal.predicate.builtin, position_of(variable, literal)
    return not (builtin and builtin.modes and all(position in mode.inputs for mode in builtin.modes))


def _is_test_beside(literal: Literal, other: Literal) -> bool:
    """Whether the other goal binds its variables, as `pay(P, A)` does for `allowed(A)` and `(a(P, A) ; b(A))`."""
    if not isinstance(literal, Call) or not isinstance(other, Call):
        return isinstance(literal, Call) and len(literal.variables) == 1
    own, others = set(literal.variables), set(other.variables)
    return own < others or (own == others and literal.predicate.unnamed and not other.predicate.unnamed)


@recursive
def ground_positions(predicate: Predicate) -> list[int]:
    """The positions that have values in every answer: not the first of `rate(_, 5)`, nor a variable of one branch."""
    positions = set(range(predicate.arity))
    for rule in () if predicate.builtin else predicate.rules:
        if predicate.helper:
            bound = {variable for literal in rule.body for variable in bound_by(literal)}
            positions -= {i for i, arg in enumerate(rule.head) if not bound.issuperset(variables(arg))}
        else:
            positions -= ignored_positions(rule)
    return sorted(positions)


def bound_by(literal: Literal) -> Sequence[Var]:
    """The variables that are sure to have values once a literal holds."""
    if not isinstance(literal, Call):
        return literal.variables
    if literal.predicate.builtin is CALL:
        return _bound_in_every_branch(goal_of(called_goal(literal)))
    return variables(*[literal.args[i] for i in ground_positions(literal.predicate)])


def called_goal(call: Call) -> Term:
    """The goal that a `call/N` stands for, as far as its rule shows."""
    return grammar.called_goal(call.goal) or call.goal


@recursive
def _bound_in_every_branch(goal: Goal) -> list[Var]:
    if isinstance(goal, And):
        return variables(*[variable for part in goal.parts for variable in _bound_in_every_branch(part)])
    others = [_bound_in_every_branch(branch) for branch in goal.branches if branch is not goal]
    return [variable for variable in goal.outer if all(variable in bound for bound in others)]
