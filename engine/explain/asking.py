"""What explanations ask of the rule engine."""

import math
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from itertools import islice, product
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

from ...kb.budget import Budget
from ...kb.errors import EvaluationError
from ...kb.goals import Aggregate, Atom, Forall, Goal, If, Not, Or, conjoin, conjuncts, goal_of, outer_variables
from ...kb.stack import recursive
from ...kb.terms import Key, Row, Term, Var, variables
from ...kb.unify import substitute, substitute_row
from ..core.snapshot import Snapshot
from ..core.sorting import in_order
from ..rules import Program, shape_of
from .goals import called, is_recursive, most_general

_SHARE_OF_GROWTH = 0.4  # work for each step that `set growth:` allows, which is a tenth of what the user's goal gets

_Kept = TypeVar("_Kept")


def per_program(base: Snapshot, make: Callable[[Snapshot], _Kept]) -> _Kept:
    """What `make` gives, kept for all snapshots with the same rules and statements. It must not hold the snapshot."""
    kept = base.root.state(_by_program).setdefault(base.program, {})
    if make not in kept:
        kept[make] = make(base)
    made: _Kept = kept[make]
    return made


def _by_program(_: Snapshot) -> WeakKeyDictionary[Program, dict[object, Any]]:
    return WeakKeyDictionary()


class PreparedGoal:
    """A goal that is prepared once, and asked for many values of its inputs.

    Goals that differ only in their constants share one compiled query.
    """

    def __init__(self, base: Snapshot, goal: Term, inputs: Sequence[Var], outputs: Sequence[Var]) -> None:
        shape, constants = shape_of(goal, base.program)
        self.query = base.query(shape, (*inputs, *constants), outputs)
        self.constants = tuple(constants.values())

    def rows(self, key: Row) -> Collection[Row]:
        return self.query.rows(key + self.constants)

    def some(self, key: Row, limit: int, budget: Budget | None = None) -> Collection[Row]:
        """The rows for these inputs: all of them, or at least `limit` if there are very many."""
        return self.query.some(key + self.constants, limit, budget)[0]


def is_helper(base: Snapshot, key: Key) -> bool:
    """Whether a predicate only computes with its arguments, as `at_least/2` does, with no fact or recursion."""
    if key not in (known := per_program(base, _helpers)):
        known[key] = False
        if key[1] and base.store.rules(key):
            used = [each for each in base.program.dependencies(most_general(key)) if base.kind_of(each) != "builtin"]
            known[key] = all(_only_computes(base, each) for each in used)
    return known[key]


def _helpers(_: Snapshot) -> dict[Key, bool]:
    return {}


def _only_computes(base: Snapshot, key: Key) -> bool:
    rules, is_table = base.store.rules(key), key in base.store.relations or base.store.declares(key)
    return bool(rules) and not (is_table or rules[0].grammar_rule or base.program.predicate(key).cyclic)


def work_limit(base: Snapshot, goals: Sequence[Goal]) -> float:
    """The work allowed to a question of our own making, which may have lost the guard that ends a recursion.

    There is no limit if its goals are sure to end.
    """
    calls = [atom.term for goal in goals for atom in goal.atoms() if not atom.is_primitive]
    components = map(base.program.component, calls)
    may_not_end = any(each.unbounded or each.higher_order for each in components)
    return base.controls.growth_limit * _SHARE_OF_GROWTH if may_not_end else math.inf


def answers(base: Snapshot, goal: Term, budget: Budget | None = None) -> Iterator[Term]:
    """The true instances of a goal in standard order. If they are endless, each batch is in that order."""
    outputs = outer_variables(goal)
    query, key = base.prepare(goal, outputs)
    seen: set[Row] = set()
    complete = False
    while not complete:
        rows, complete = query.some(key, 2 * len(seen), budget) if outputs else (query.rows(key, budget), True)
        for row in in_order(rows):
            if row not in seen:
                seen.add(row)
                yield substitute(goal, dict(zip(outputs, named(row, outputs))))


def holding_branches(base: Snapshot, goal: Term, only_first: bool = False) -> list[list[Term]]:
    """Each way in which a true goal holds through its choices, as the goals of the branches taken, with values."""
    form = goal_of(goal := called(base, goal))
    return _ways(base, form, only_first) if isinstance(form, Or | If) else [[goal]]


@recursive
def _ways(base: Snapshot, choice: Goal, only_first: bool) -> list[list[Term]]:
    """The same for a choice. One that ends a ground branch is taken apart unasked, or each level would ask it again."""
    ways: list[list[Term]] = []
    for branch in choice.branches:
        asked = list(branch.conjuncts)
        nested = [asked.pop()] if asked and isinstance(asked[-1], Or | If) and not branch.outer else []
        with suppress(EvaluationError):  # the goal holds by another branch
            for answer in islice(answers(base, conjoin([goal.term for goal in asked])), 1):
                each = [holding_branches(base, part, only_first) for part in conjuncts(answer)]
                each += [_ways(base, inner, only_first) for inner in nested]
                ways += [[part for parts in taken for part in parts] for taken in product(*each)]
        if ways and only_first:
            break
    return ways


def some_rows(base: Snapshot, key: Key, count: int) -> list[Row]:
    """The first `count` stored rows of a predicate, to show what its columns hold."""
    return relation.first_rows(count) if (relation := base.store.relations.get(key)) else []


def named(row: Row, outputs: Sequence[Var]) -> Row:
    """A row of answers in which each output that has no value is its own variable, and not a numbered one."""
    names = {value: own for own, value in zip(outputs[::-1], row[::-1]) if type(value) is Var}
    return substitute_row(row, names) if names else row


def would_bind(
    base: Snapshot, goal: Goal, unknowns: Sequence[Var], known: Collection[Var] = (), endless: bool = False
) -> Sequence[Var] | None:
    """The `unknowns` to which a goal gives values once `known` have theirs. Its other variables are local.

    The result is None if the goal lacks an input, or if it would build ever longer terms and `endless` is not set.
    """
    match goal:
        case Atom(Var()):
            return None
        case _ if not unknowns:
            return unknowns
        case Atom(term) if not goal.is_primitive and base.program.component(term).range_restricted:
            return unknowns
        case Not() | Forall() | Atom(is_comparison=True):
            return None
        case Aggregate(form, inner, _):
            return unknowns if set(unknowns).isdisjoint(variables(form, inner.term)) else None
    procedure = PreparedGoal(base, goal.term, [v for v in goal.variables if v in known], unknowns).query.procedure
    if not procedure.safe or (procedure.open_outputs and not endless and is_recursive(base, goal.term)):
        return None
    return [variable for i, variable in enumerate(unknowns) if i not in procedure.open_outputs]
