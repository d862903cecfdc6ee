"""Operators, rules and goals restated so that grounding leaves their numbers as symbols.

A quantity is a relation, such as `fuel/2`, whose last argument is a number that steps replace. Reading `fuel(van, F)`
binds `F` to the symbol `value(fuel(van))`, `is` builds a larger symbol, and a comparison of symbols becomes a test: a
fact of its own, which the values of each state decide.
"""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple, TypeAlias

from ....kb.change import Change
from ....kb.clauses import Clause, Statement
from ....kb.goals import (
    TRUE,
    Aggregate,
    Atom,
    Forall,
    Goal,
    If,
    Not,
    Or,
    conjoin,
    disjoin,
    goal_of,
    negate,
    outer_variables,
)
from ....kb.operators import Effect, Operator
from ....kb.stack import recursive
from ....kb.terms import (
    NIL,
    InternalName,
    Key,
    Struct,
    Term,
    Var,
    args_of,
    indicator,
    is_number,
    key_of,
    make_list,
    struct,
    variables,
)
from ....kb.unify import substitute
from ...core.snapshot import Snapshot
from ..relevance import Relevance, Ungroundable, branches
from ..steps import is_computed

VALUE, STORED = InternalName("value"), InternalName("stored")  # of a quantity; and of an expression, once it is rounded
TEST, ASK = (InternalName("test"), 1), InternalName("ask")  # a comparison; and in its place, a goal for the rule engine
_ADDED = InternalName("added")  # relates a list of symbols to the one for their sum

_SAME = {("=", 2): True, ("==", 2): True, ("\\=", 2): False, ("\\==", 2): False, ("dif", 2): False}

Bound: TypeAlias = dict[Var, Term | None]  # the symbol of each variable that has a value, or None if it is a plain one


class Assignment(NamedTuple):
    """A `set:` effect on a quantity. `change` is `quantity = symbol`."""

    change: Term
    condition: Term
    is_addition: bool  # it was written with `del:` and `add:`, so two of them would leave two values, and not clash


class SymbolicTask:
    """A restated operator has the head `stepN(parts(Step, Cost, ...))`, with the variables that its assignments use.

    An opaque goal, or an aggregate over what changes other than a sum of quantities, becomes a test that says nothing.
    The task `is_loose` then, and cannot be searched; but it still shows which way the numbers go.
    """

    def __init__(self, base: Snapshot, relevance: Relevance) -> None:
        self.original, self._relevance = base, relevance
        self._effects = {operator: _with_sets(operator, relevance) for operator in relevance.operators}
        self._ranks = {each: n for n, each in enumerate(sorted(relevance.operators, key=lambda each: each.key[::-1]))}
        self._outputs: set[tuple[Key, int]] = set()  # the arguments of predicates that give symbols
        self._defined: dict[Key, str] = {}  # for each quantity, the relation that says where it has a value
        self.start: dict[Term, int | float] = {}
        self.is_loose = False
        self.needs_replay = False  # whether only the rule engine can tell that a step can be taken
        for key in sorted({key_of(effect.atom) for effect in relevance.inventive}):
            self._add_quantity(key)
        known = -1
        while known < len(self._outputs):
            known = len(self._outputs)
            rules = {rule: self._rule(rule) for key in sorted(relevance.dynamic) for rule in relevance.rules[key]}
            self.assignments = dict(map(self._operator, relevance.operators))
        facts = [Clause(self._has_value(quantity)) for quantity in self.start]
        keys = [TEST, *[(name, key[1] - 1) for key, name in self._defined.items()]]
        self.base = base.cold()
        self.base.edit(Change(remove=list(rules)))
        self.base.edit(
            Change(
                [*facts, *rules.values(), *_adding_rules()], declare=[Statement("relation", indicator(k)) for k in keys]
            )
        )

    def goal(self, goal: Goal) -> Goal:
        return goal_of(self._conjunction(goal, {}), goal.source, outputs=())

    def _add_quantity(self, key: Key) -> None:
        """Take a relation as a quantity. It must have one number for each of its keys, and always will."""
        kinds = {kind for effects in self._effects.values() for kind, atom, _ in effects if key_of(atom) == key}
        relation = self.original.store.relations.get(key)
        if kinds != {"set"} or self._relevance.rules[key]:
            raise Ungroundable
        for *others, value in relation.scan() if relation else ():
            if not isinstance(value, int | float) or self.start.setdefault(struct(key[0], *others), value) != value:
                raise Ungroundable
        self._defined[key] = InternalName(f"has{len(self._defined)}")
        self._outputs.add((key, key[1] - 1))

    def _has_value(self, quantity: Term) -> Term:
        name, arity = key_of(quantity)
        return struct(self._defined[name, arity + 1], *args_of(quantity))

    def _rule(self, rule: Clause) -> Clause:
        bound: Bound = {}
        body, key = self._conjunction(rule.goal, bound), key_of(rule.head)
        for place, arg in enumerate(args_of(rule.head)):
            if _has_symbols(arg, bound):
                if type(arg) is not Var or self._relevance.recursion_level(key):
                    raise Ungroundable
                self._outputs.add((key, place))
        return Clause(_filled(rule.head, bound), body, rule.source)

    def _operator(self, operator: Operator) -> tuple[Operator, list[Assignment]]:
        given: Bound = {}
        precondition, effects, assignments = self._conjunction(operator.goal, given), [], []
        for effect in self._effects[operator]:
            bound, atom, condition = dict(given), effect.atom, effect.condition
            if condition != TRUE:
                condition = self._conjunction(operator.condition_of(effect), bound)
            if key_of(atom) not in self._defined:
                if not _has_symbols(atom, bound):
                    effects.append(Effect(effect.kind, atom, condition))
                    continue
                self._add_quantity(key_of(atom))
            *others, value = args_of(atom)
            if _has_symbols(quantity := struct(key_of(atom)[0], *others), bound):
                raise Ungroundable
            symbol = _filled(Struct(STORED, (value,)) if is_computed(value) else value, bound)
            assignments.append(Assignment(Struct("=", (quantity, symbol)), condition, effect not in operator.effects))
            goals = [*operator.preconditions, *[each.term for each in operator.condition_of(effect).conjuncts]]
            if not any(key_of(goal) == key_of(atom) and list(args_of(goal)[:-1]) == others for goal in goals):
                effects.append(Effect("add", self._has_value(quantity), condition))
        seen = self._relevance.effects(operator)
        self.needs_replay |= any(e not in seen and (e.kind == "set" or e.condition != TRUE) for e in operator.effects)
        outer = set(outer_variables(precondition))
        used = [each for each in variables(*[term for each in assignments for term in each[:2]]) if each in outer]
        parts = Struct("parts", (_filled(operator.head, given), _filled(operator.cost, given), *used))
        head = Struct(f"step{self._ranks[operator]:09}", (parts,))
        return replace(operator, head=head, preconditions=(precondition,), effects=tuple(effects), cost=0), assignments

    @recursive
    def _conjunction(self, goal: Goal, bound: Bound) -> Term:
        """A goal restated, given the variables that are `bound`, to which it adds its own.

        Plain lookups bind first, so that a number which is also looked up in a table is a plain one, and is tested.
        """
        parts, terms = goal.conjuncts, list[Term]()
        sources = [part for part in parts if type(part) is Atom and self._symbol_places(part)]
        for part in parts:
            if type(part) is Atom and not part.is_primitive:
                places = self._symbol_places(part)
                plain = variables(*[arg for place, arg in enumerate(part.args) if place not in places])
                _bind(bound, plain if places else self._relevance.looked_up(part).intersection(plain))
        for source in sources:
            terms += self._read(source, bound)
        pending = [part for part in parts if not (type(part) is Atom and self._symbol_places(part))]
        tests = [part for part in pending if isinstance(part, Not | Forall) or _is_comparison(part)]
        pending = [part for part in pending if not (isinstance(part, Not | Forall) or _is_comparison(part))]
        while pending:
            pending.remove(part := next((each for each in pending if _is_ready(each, bound)), pending[0]))
            terms.append(self._part(part, bound))
            _bind(bound, part.shared)
        return conjoin([term for term in [*terms, *[self._part(part, bound) for part in tests]] if term != TRUE])

    def _symbol_places(self, atom: Atom) -> list[int]:
        return [place for place in range(len(atom.args)) if (atom.key, place) in self._outputs]

    def _read(self, atom: Atom, bound: Bound) -> list[Term]:
        """The goals for an atom that gives symbols. Where it is given a value instead, the two are tested."""
        places, args = self._symbol_places(atom), list(atom.args)
        if any(_has_symbols(arg, bound) for place, arg in enumerate(args) if place not in places):
            raise Ungroundable
        if atom.key in self._defined:
            quantity = struct(atom.key[0], *args[:-1])
            exists = TRUE if quantity in self.start else self._has_value(quantity)
            return [exists, _equate(args[-1], Struct(VALUE, (quantity,)), bound)]
        for place in places:
            args[place] = Var()
        return [Struct(atom.key[0], tuple(args)), *[_equate(atom.args[place], args[place], bound) for place in places]]

    def _part(self, goal: Goal, bound: Bound) -> Term:
        is_summary = type(goal) is Aggregate and self._relevance.is_dynamic(goal)
        if is_summary and (total := self._sum(goal, bound)):
            return total
        if is_summary or (type(goal) is Atom and goal.key in self._relevance.opaque):
            self.is_loose = True
            return Struct(TEST[0], (Struct(ASK, (TRUE,)),))
        has_symbols = any(bound.get(variable) is not None for variable in goal.shared)
        if not has_symbols and (type(goal) is Atom or not self._relevance.is_dynamic(goal)):
            return goal.term
        match goal:
            case Forall():
                return self._part(goal.expanded, bound)
            case Not(inner):
                return negate(self._conjunction(inner, dict.fromkeys(goal.shared) | _among(bound, goal)))
            case Or() | If():
                self.needs_replay |= any(type(part) is If and part.handed for part in goal.walk())
                return self._choice(goal, bound)
            case Atom(Struct("is", (result, expression))) if _has_symbols(expression, bound):
                return _equate(result, Struct(STORED, (_filled(expression, bound),)), bound)
            case Atom() if goal.is_comparison:
                return Struct(TEST[0], (_filled(goal.term, bound),))
            case Atom() if goal.key in _SAME and Struct not in map(type, goal.args):
                other, symbolic = sorted(goal.args, key=lambda arg: _has_symbols(arg, bound))
                if goal.is_unification or other in bound or type(other) is not Var:
                    same = _equate(other, _filled(symbolic, bound), bound)
                    return same if _SAME[goal.key] else negate(same)
            case Atom() if not self._relevance.is_dynamic(goal) and bound.keys() >= set(goal.variables):
                return Struct(TEST[0], (Struct(ASK, (_filled(goal.term, bound),)),))
        raise Ungroundable

    def _sum(self, goal: Goal, bound: Bound) -> Term | None:
        """The goals for a sum of quantities, if nothing else in it changes: its symbol adds up theirs."""
        assert type(goal) is Aggregate
        changing = self._relevance.dynamic.intersection(goal.called_keys())
        if key_of(goal.form) != ("sum", 1) or not changing <= self._defined.keys():
            return None
        body = self._conjunction(goal.goal, inner := dict.fromkeys(goal.grouping) | _among(bound, goal))
        listing = Struct("findall", (_filled(args_of(goal.form)[0], inner), body, terms := Var()))
        adding = Struct(_ADDED, (terms, total := Var()))
        return conjoin([listing, adding, _equate(goal.result, Struct(STORED, (total,)), bound)])

    def _choice(self, goal: Goal, bound: Bound) -> Term:
        """A disjunction. A variable to which some branch gives a symbol stands for itself from then on."""
        options, found = [], list[Var]()
        for branch in branches(goal):
            body = self._conjunction(branch, inner := _among(bound, goal))
            new = [each for each in goal.shared if each not in bound and inner.get(each) is not None]
            options.append(conjoin([body, *[Struct("=", (each, _filled(each, inner))) for each in new]]))
            found += new
        bound.update(zip(found, found))
        return disjoin(options)


def _with_sets(operator: Operator, relevance: Relevance) -> list[Effect]:
    """The relevant effects. Deleting a number that was read, and adding another in its place, becomes a `set`."""
    effects = relevance.effects(operator)
    invented = {key_of(effect.atom) for effect in relevance.inventive}
    for new in [each for each in effects if each.kind == "add" and each.condition == TRUE]:
        if key_of(new.atom) in invented and not is_computed(args_of(new.atom)[-1]):
            olds = [Effect("del", goal) for goal in operator.preconditions if key_of(goal) == key_of(new.atom)]
            for old in [old for old in olds if old in effects and args_of(old.atom)[:-1] == args_of(new.atom)[:-1]][:1]:
                effects.remove(old)
                effects[effects.index(new)] = new._replace(kind="set")
    return effects


def _adding_rules() -> list[Clause]:
    first, rest, total = Var(), Var(), Var()
    longer = Struct(_ADDED, (make_list([first], rest), Struct("+", (total, first))))
    return [Clause(Struct(_ADDED, (NIL, 0))), Clause(longer, Struct(_ADDED, (rest, total)))]


def _equate(term: Term, symbol: Term, bound: Bound) -> Term:
    """Bind a free variable to a symbol, or else give the test that a term is that number."""
    if type(term) is Var and term not in bound:
        bound[term] = symbol
        return TRUE
    return (
        Struct(TEST[0], (Struct("=", (_filled(term, bound), symbol)),))
        if type(term) is Var or is_number(term)
        else "fail"
    )


def _is_comparison(goal: Goal) -> bool:
    return type(goal) is Atom and (goal.is_comparison or (goal.key in _SAME and not goal.is_unification))


def _is_ready(goal: Goal, bound: Bound) -> bool:
    """Whether it is clear which of a goal's inputs are symbols."""
    if type(goal) is Atom and goal.is_evaluation:
        return bound.keys() >= set(variables(goal.args[1]))
    if type(goal) is Atom and goal.is_unification:
        return any(bound.keys() >= set(variables(side)) for side in goal.args)
    return bound.keys() >= set(goal.shared) or (type(goal) is Atom and not _has_symbols(goal.term, bound))


def _bind(bound: Bound, names: Iterable[Term]) -> None:
    bound.update({name: None for name in names if type(name) is Var and name not in bound})


def _among(bound: Bound, goal: Goal) -> Bound:
    return {variable: bound[variable] for variable in goal.shared if variable in bound}


def _has_symbols(term: Term, bound: Bound) -> bool:
    return any(bound.get(variable) is not None for variable in variables(term))


def _filled(term: Term, bound: Bound) -> Term:
    return substitute(term, {each: symbol for each in variables(term) if (symbol := bound.get(each)) is not None})
