"""The rules of a keyed relation, as conditions on the inputs about one key.

An input is a column of the key, or of a row that the rules look up for it, such as a person's income. A table of bands
or limits is no input: each of its stored rows gives a rule another alternative.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import NamedTuple

from ....kb.change import Change
from ....kb.clauses import Clause
from ....kb.declarations import Declaration, Field
from ....kb.errors import Source
from ....kb.goals import Aggregate, And, Atom, Goal, If, Not, Or, all_of, conjoin, conjuncts, goal_of
from ....kb.names import named_as
from ....kb.stack import recursive
from ....kb.terms import Key, Row, Struct, Term, Var, args_of, is_ground, key_of, list_items, struct, variables
from ....kb.unify import Bindings, canonical, rename, renaming, resolve, resolve_row, substitute, substitute_row
from ...constraints import is_arithmetic
from ...core.integrity import has_repeated_key
from ...core.snapshot import Snapshot
from ..repairs.days import ORDERS
from ..rulebook import Rulebook

PRESENT, ABSENT = "present", "absent"
_MAX_ALTERNATIVES = 300  # of one goal, and rows of a table of limits; all their pairs are compared
_EQUAL, _UNEQUAL = ("=", "=="), ("\\=", "\\==", "dif")
_SIMPLE_TESTS = (*_EQUAL, *_UNEQUAL, *ORDERS, "member", "memberchk", "between")
_NUMERIC_AGGREGATES = ("count", "sum", "mean", "median", "min", "max")


@dataclass(frozen=True)
class Alternative:
    """One way for a goal to hold. Goals that are not understood are left out of it."""

    tests: Row = ()  # comparisons, and `=` between an input and a constant
    definitions: Row = ()  # `is` goals
    unless: tuple["Alternative", ...] = ()  # none of these may hold
    values: Row = ()  # that its rule gives to the columns outside the key
    source: Source | None = None


class InputRow(NamedTuple):
    """The one row that a relation has about the key, if the input `presence` says that it has one."""

    predicate: Key
    args: Row
    chosen_by: tuple[int, ...]  # the positions that tell it from the relation's other rows
    presence: Var
    goals: list[Term]  # that read it


class _Partial(NamedTuple):
    """A state in the reading of a body: the alternative so far, and the values of the rule's own variables."""

    found: Alternative
    bindings: Bindings


class RuleReader:
    """Reads the rules of a keyed relation as alternatives, and notes the inputs that they mention."""

    def __init__(self, base: Snapshot, declaration: Declaration) -> None:
        self._base, self._rulebook, self._declaration = base, base.theory.state(Rulebook), declaration
        self.columns: dict[Var, Field] = {}  # each input, with its column's name and type
        self.whole: set[Var] = set()  # the inputs for which no fraction is tried
        self.tests: dict[Term, None] = {}  # every one that the rules make, and their `is` goals
        self.rows: dict[tuple[Key, Row], InputRow] = {}
        self.aggregates: dict[Var, Term] = {}  # the inputs that no fact can set, each with the goal that gives it
        self._aggregated: dict[Row, Var] = {}
        key, (name, arity) = declaration.key or (), declaration.predicate
        self.goal = struct(name, *[self._input(declaration.predicate, i) if i in key else Var() for i in range(arity)])
        self._key = declaration.key_of(args_of(self.goal))
        self._in_never = self.has_too_many = False
        self.guard = self._common_goals()

    def _common_goals(self) -> Term:
        """The goals about the key alone that every rule has, such as who qualifies."""
        declaration, own = self._declaration, []
        for rule in self._base.store.rules(declaration.predicate):
            keys = {arg: key for arg, key in zip(declaration.key_of(args_of(rule.head)), self._key) if type(arg) is Var}
            own.append(
                [substitute(each.term, keys) for each in rule.goal.conjuncts if set(each.variables) <= set(keys)]
            )
        return conjoin([goal for goal in own[0] if all(goal in others for others in own)])

    def guarded(self) -> list[Alternative]:
        """The ways in which the guard holds."""
        return self._ways(goal_of(self.guard), _Partial(Alternative(), {}))

    def alternatives(self) -> list[Alternative]:
        """Each way in which the rules give an answer, once their guard holds; none if the ways are too many."""
        found, guards = [], conjuncts(self.guard)
        for rule in self._base.store.rules(self._declaration.predicate):
            fresh = renaming(rule.head, rule.goal.term)
            head = substitute_row(args_of(rule.head), fresh)
            values = tuple([arg for i, arg in enumerate(head) if i not in (self._declaration.key or ())])
            start = _Partial(Alternative(values=values, source=rule.source), {})
            for state in self._equated(self._declaration.key_of(head), self._key, start):
                goals = rule.goal.substitute(fresh).conjuncts
                own = [each for each in goals if resolve(each.term, state.bindings) not in guards]
                found += self._ways(all_of(own), state)
        self.has_too_many = len(found) > _MAX_ALTERNATIVES
        return [] if self.has_too_many else found

    def nevers(self) -> list[Alternative]:
        """The ways to break a `never` by the rows that the rules read. Call it after `alternatives`."""
        self._in_never = True
        goals = [goal_of(rename(each.subject or "true")) for each in self._base.store.statements("never")]
        return [each for goal in goals for each in self._ways(goal, _Partial(Alternative(), {}))]

    def facts(self, values: Bindings) -> list[Term]:
        """The facts that some values of the inputs stand for."""
        present = [row for row in self.rows.values() if values[row.presence] == PRESENT]
        return [named_as(struct(row.predicate[0], *substitute_row(row.args, values)), row.goals) for row in present]

    def making_room(self, values: Bindings) -> Change:
        """The change that removes whatever else gives those rows: stored facts, and the rules of a derived input."""
        store, change = self._base.store, Change()
        for predicate, args, chosen_by, *_ in self.rows.values():
            pattern = [substitute(arg, values) if i in chosen_by else Var() for i, arg in enumerate(args)]
            change.remove += [*map(Clause, store.facts(struct(predicate[0], *pattern))), *store.rules(predicate)]
        return change

    def _input(self, predicate: Key, position: int) -> Var:
        """A new input, for the column at one position of a predicate."""
        declaration = self._base.store.declaration(predicate)
        column = declaration.columns[position] if declaration and declaration.columns else Field("")
        is_derived = predicate != self._declaration.predicate and self._base.store.rules(predicate)
        variable = Var(column.name)
        if column.type == "integer" or (column.type is None and is_derived):  # which may be a count or an age
            self.whole.add(variable)
        self.columns[variable] = column
        return variable

    def _ways(self, goal: Goal, state: _Partial) -> list[Alternative]:
        """The alternatives by which a goal holds, going on from a state."""
        ways = []
        for found, bindings in islice(self._through(goal.conjuncts, state), _MAX_ALTERNATIVES + 1):
            tests, definitions, values = (
                resolve_row(each, bindings) for each in (found.tests, found.definitions, found.values)
            )
            if not self._in_never:
                self.tests |= dict.fromkeys(tests + definitions)
            ways.append(replace(found, tests=tests, definitions=definitions, values=values))
        return ways

    @recursive
    def _through(self, goals: Sequence[Goal], state: _Partial) -> list[_Partial]:
        """The states after a conjunction. Lookups and aggregates come first, since the others test what they bind."""
        states = [state]
        for goal in sorted(
            goals, key=lambda each: (isinstance(each, Not), not self._is_lookup(each), not isinstance(each, Aggregate))
        ):
            states = list(islice((new for old in states for new in self._after(goal, old)), _MAX_ALTERNATIVES + 1))
        return states

    def _is_lookup(self, goal: Goal) -> bool:
        return isinstance(goal, Atom) and self._base.kind_of(goal.key) == "user"

    def _after(self, goal: Goal, state: _Partial) -> Iterator[_Partial]:
        """The states after one goal. A goal that is not understood is passed over, but in a `never` it gives none."""
        match goal:
            case Or() | If():
                yield from (new for branch in goal.branches for new in self._through(branch.conjuncts, state))
            case Not(inner):
                yield self._without(inner, state)
            case Atom() if self._is_lookup(goal):
                yield from self._looked_up(goal, state)
            case Atom(key=(name, 2), args=(left, right)) if name in _EQUAL:
                yield from self._equated([left], [right], state)
            case Atom(key=(name, 2), args=args) if name in _UNEQUAL:
                yield self._without(Atom(Struct("=", args)), state)
            case Atom(key=("member" | "memberchk", 2), args=(item, items)) if is_ground(items):
                yield from (new for each in list_items(items) or () for new in self._equated([item], [each], state))
            case Atom(key=("between", 3), args=(low, high, value)):
                yield _tested(state, Struct(">=", (value, low)), Struct("=<", (value, high)))
            case Atom(key=(name, 2), args=args) if name in ORDERS:
                yield _tested(state, Struct(ORDERS[name], args))
            case Atom(is_evaluation=True, args=(result, _)) if self._is_free(resolve(result, state.bindings)):
                yield state._replace(found=replace(state.found, definitions=(*state.found.definitions, goal.term)))
            case Aggregate() if not self._in_never and key_of(goal.form)[0] in _NUMERIC_AGGREGATES:
                yield from self._equated([goal.result], [self._aggregate(goal, state.bindings)], state)
            case Atom(is_failure=True):
                return
            case Atom(is_evaluation=True) if is_arithmetic(goal.term):
                yield _tested(state, Struct("=:=", goal.args))
            case _ if is_arithmetic(goal.term):
                yield _tested(state, goal.term)
            case _ if not self._in_never:
                yield state

    def _aggregate(self, goal: Aggregate, bindings: Bindings) -> Var:
        """The input that stands for an aggregate's value. Rules that take the same aggregate share it."""
        form, inner, *grouping = resolve_row((goal.form, goal.goal.term, *goal.grouping), bindings)
        shared = [each for each in variables(form, inner) if each in self.columns or each in grouping]
        if (identity := (*canonical((form, inner, *shared)), *shared)) not in self._aggregated:
            self._aggregated[identity] = value = Var()
            self.columns[value], self.aggregates[value] = Field(""), goal.term
            if key_of(form)[0] not in ("mean", "median") and all(
                self._is_integer(each, inner) for each in args_of(form)
            ):
                self.whole.add(value)
        return self._aggregated[identity]

    def _is_integer(self, amount: Term, goal: Term) -> bool:
        """Whether a conjunction reads an amount from a column that is declared `integer`."""
        declared = [(each, self._base.store.declaration(key_of(each))) for each in conjuncts(goal)]
        columns = [(args_of(each)[i], column.type) for each, found in declared if found for i, column in found.typed]
        return (amount, "integer") in columns

    def _without(self, goal: Goal, state: _Partial) -> _Partial:
        """The state with the further condition that a goal fails, if that goal is understood."""
        ways = self._ways(goal, _Partial(Alternative(), state.bindings)) if self._is_understood(goal) else []
        return state._replace(found=replace(state.found, unless=(*state.found.unless, *ways)))

    def _is_free(self, term: Term) -> bool:
        """Whether a term is a rule's own variable, and not an input."""
        return type(term) is Var and term not in self.columns

    def _equated(self, left: Sequence[Term], right: Sequence[Term], state: _Partial) -> Iterator[_Partial]:
        """The state in which two rows are equal, unless they cannot be."""
        state = state._replace(bindings=dict(state.bindings))
        for pair in zip(left, right):
            a, b = sorted(
                resolve_row(pair, state.bindings), key=lambda each: (not self._is_free(each), is_ground(each))
            )
            if type(a) is Var and self._is_free(a) and a != b and type(b) is not Struct:
                state.bindings[a] = b
            elif is_ground(a) and a != b:
                return
            elif a != b and type(a) is Var and type(b) is not Struct:
                state = _tested(state, Struct("=", (a, b)))
        yield state

    def _looked_up(self, atom: Atom, state: _Partial) -> Iterator[_Partial]:
        """The states after a call to a user's predicate, read as its rules, a row of inputs, or a table of limits."""
        store, args = self._base.store, resolve_row(atom.args, state.bindings)
        if self._unfolds(atom.key):
            for head, body in self._rulebook.unfoldings(atom.term):
                for matched in self._equated(args_of(head), args, state):
                    yield from self._through(body.conjuncts, matched)
        elif rows := self._input_rows(atom.key, args):
            for row in rows:
                if not self._in_never:
                    row.goals.append(atom.term)
                yield from self._equated(args, row.args, _tested(state, Struct("=", (row.presence, PRESENT))))
        elif not store.rules(atom.key) and len(store.relations.get(atom.key, ())) <= _MAX_ALTERNATIVES:
            for fact in store.facts(struct(atom.key[0], *[arg if is_ground(arg) else Var() for arg in args])):
                yield from self._equated(args, args_of(fact), state)
        elif not self._in_never:
            yield state

    @recursive
    def _is_understood(self, goal: Goal) -> bool:
        """Whether it holds only lookups and simple tests. A derived input is a lookup, whatever its rules do."""
        if isinstance(goal, Atom):
            return self._is_lookup(goal) or goal.is_primitive or goal.key[0] in _SIMPLE_TESTS
        return isinstance(goal, And | Or | If | Not) and all(map(self._is_understood, goal.parts))

    def _unfolds(self, predicate: Key) -> bool:
        """Whether a call is read as its rules. Otherwise the answers to a derived relation are inputs themselves."""
        rules = self._base.store.rules(predicate)
        if not rules or predicate in self._base.store.relations or self._base.program.predicate(predicate).cyclic:
            return False
        return all(self._is_understood(rule.goal) for rule in rules)

    def _input_rows(self, predicate: Key, args: Row) -> list[InputRow]:
        """The row of inputs that a goal reads, or none if it reads a table of limits. A `never` may read any."""
        if self._in_never:
            return [row for row in self.rows.values() if row.predicate == predicate]
        if (chosen_by := self._chosen_by(predicate, args)) is None:
            return []
        identity = predicate, (*chosen_by, *[args[i] for i in chosen_by])
        if identity not in self.rows:
            own = tuple([arg if i in chosen_by else self._input(predicate, i) for i, arg in enumerate(args)])
            self.columns[presence := Var()] = Field("", (PRESENT, ABSENT))
            self.rows[identity] = InputRow(predicate, own, chosen_by, presence, [])
        return [self.rows[identity]]

    def _chosen_by(self, predicate: Key, args: Row) -> tuple[int, ...] | None:
        """The positions at which a goal picks one row about the key, or None if its relation is a table of limits."""
        store = self._base.store
        declaration, relation = store.declaration(predicate), store.relations.get(predicate)
        is_table = relation and len(relation) <= _MAX_ALTERNATIVES and set(args).isdisjoint(self._key)
        if is_table or (declaration and declaration.fixed) or predicate == self._declaration.predicate:
            return None
        given = tuple([i for i, arg in enumerate(args) if arg in self.columns])
        known = tuple([i for i, arg in enumerate(args) if i in given or is_ground(arg)])
        if declaration and declaration.key is not None and set(declaration.key) <= set(known):
            return declaration.key
        return next((each for each in (given, known) if not (relation and has_repeated_key(relation, each))), None)


def _tested(state: _Partial, *tests: Term) -> _Partial:
    return state._replace(found=replace(state.found, tests=(*state.found.tests, *tests)))
