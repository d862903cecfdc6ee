"""Rule bodies as prepared queries, which give the instances of a rule that support a ground goal."""

from collections.abc import Collection, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from ...kb.clauses import Clause, conjoin, conjuncts
from ...kb.errors import EvaluationError
from ...kb.terms import Key, Row, Struct, Term, Var, key_of, row_order, variables
from ...kb.unify import canonical, substitute, substitute_row
from ..base import Base
from ..rules.growth import GrowthError
from ..rules.query import Query
from ..sorting import in_order
from .goals import CHOICES, branches, conditions_of, independent_groups, unknowns_of, written_rules
from .proof import Condition

_ANYTHING = "\udc00anything"  # no text can spell a lone surrogate


class Choice(NamedTuple):
    """A part of a body that is solved apart, once `inputs` have values, so that choices do not multiply."""

    inputs: tuple[Var, ...]
    bodies: tuple["Body", ...]


class Body:
    """A conjunction. Its solutions give values to `outputs`, and under those each of its `parts` is true."""

    def __init__(self, base: Base, conditions: Sequence[Condition], inputs: Sequence[Var]) -> None:
        self._base = base
        self._conditions = conditions
        self._goal = conjoin([condition.goal for condition in conditions])
        self._endless = False
        self.inputs = tuple(inputs)
        unknowns = unknowns_of(conditions, inputs)
        self._groups = independent_groups(conditions, unknowns)
        self.outputs = tuple(unknowns) if len(self._groups) < 2 else ()

    @classmethod
    def of(cls, base: Base, goal: Term, inputs: Sequence[Var] = (), place: tuple[int, ...] = ()) -> "Body":
        return cls(base, conditions_of(goal, place), inputs)

    @cached_property
    def parts(self) -> list[Condition | Choice]:
        base, known = self._base, (*self.inputs, *self.outputs)
        groups = self._groups if len(self._groups) > 1 else []
        parts: list[Condition | Choice] = [Choice(known, (Body(base, group, known),)) for group in groups]
        for condition in self._conditions:
            if any(condition in group for group in groups):
                continue
            if key_of(condition.goal) in CHOICES:
                inputs = tuple(variable for variable in variables(condition.goal) if variable in known)
                bodies = [Body.of(base, branch, inputs, condition.place) for branch in branches(condition.goal, inputs)]
                parts.append(Choice(inputs, tuple(bodies)))
            else:
                parts.append(condition)
        return parts

    @cached_property
    def _query(self) -> Query:
        return self._base.query(self._goal, self.inputs, self.outputs)

    def solutions(self, key: Row) -> list[Row]:
        """In standard order. A body that raises or never ends supports nothing: the goal holds for another reason."""
        try:
            rows = self._rows(key)
        except (EvaluationError, GrowthError):
            return []
        if self._query.procedure.open_outputs:
            rows = [self._frozen(row) for row in rows]
        return in_order(rows)

    def _rows(self, key: Row) -> Collection[Row]:
        if not self._endless:
            try:
                return self._query.rows(key)
            except GrowthError:
                self._endless = True
        return self._query.some(key, 0)[0]

    def _frozen(self, row: Row) -> Row:
        names = {value: output.name for output, value in zip(self.outputs[::-1], row[::-1]) if type(value) is Var}
        return substitute_row(row, {v: _anything(names.get(v, v.name)) for v in variables(*row)})


class Rulebook:
    """The written rules of each predicate in standard order, so that the order of a file decides nothing."""

    def __init__(self, base: Base) -> None:
        self._base = base
        self._versions: dict[Key, int] = {}
        self._rules: dict[Key, list[Clause]] = {}
        self._bodies: dict[Key, dict[Clause, Body]] = {}

    def rules(self, key: Key) -> list[Clause]:
        if self._versions.get(key) != self._base.version:
            rules = written_rules(self._base, key)
            if key not in self._rules or set(map(id, rules)) != set(map(id, self._rules[key])):
                self._rules[key], self._bodies[key] = sorted(rules, key=_rule_order), {}
            self._versions[key] = self._base.version
        return self._rules[key]

    def body(self, rule: Clause) -> Body:
        bodies = self._bodies[rule.key]
        if rule not in bodies:
            bodies[rule] = Body.of(self._base, rule.body, variables(rule.head))
        return bodies[rule]


def _rule_order(rule: Clause) -> Any:
    return row_order(canonical((rule.head, *conjuncts(rule.body)))[1:])


# An answer that holds a variable is true of anything, so it is proved of a constant that nothing else mentions.


def _anything(name: str) -> Term:
    return Struct(_ANYTHING, (name,))


def freeze(term: Term, free: Sequence[Var]) -> Term:
    return substitute(term, {variable: _anything(f"{variable.name} {i}") for i, variable in enumerate(free)})


def thaw(term: Term, thawed: dict[Term, Var]) -> Term:
    """Undo `freeze`. Terms thawed with one dictionary share their variables."""
    if type(term) is not Struct:
        return term
    if term.name == _ANYTHING:
        return thawed.setdefault(term, Var(str(term.args[0]).split()[0]))
    args = tuple([thaw(arg, thawed) for arg in term.args])
    return term if all(new is old for new, old in zip(args, term.args)) else Struct(term.name, args)
