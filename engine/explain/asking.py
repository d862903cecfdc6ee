"""What explanations ask of the rule engine."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import islice, product

from ...kb.errors import EvaluationError
from ...kb.goals import Aggregate, Atom, Forall, Goal, If, Not, Or, conjuncts, goal_of, outer_variables
from ...kb.terms import Key, Row, Term, Var, variables
from ...kb.unify import substitute, substitute_row
from ..core.base import Base
from ..core.sorting import in_order
from ..rules.shapes import shape_of
from .goals import called, is_recursive


class Question:
    """A goal to ask for many values of its inputs. It shares its code with those that differ only in constants."""

    def __init__(self, base: Base, goal: Term, inputs: Sequence[Var], outputs: Sequence[Var]) -> None:
        shape, constants = shape_of(goal, base.program)
        self.query = base.query(shape, (*inputs, *constants), outputs)
        self._constants = tuple(constants.values())

    def rows(self, key: Row) -> Collection[Row]:
        return self.query.rows(key + self._constants)

    def some(self, key: Row, limit: int) -> Collection[Row]:
        """All the rows, or more than `limit` of very many."""
        return self.query.some(key + self._constants, limit)[0]


@contextmanager
def curbed(base: Base) -> Iterator[None]:
    """For a question of our own making, which may have lost the guard that ends a recursion: give up on it sooner."""
    limit = base.controls.growth_limit
    try:
        base.controls.growth_limit = limit // 10 + 1
        yield
    finally:
        base.controls.growth_limit = limit


def answers(base: Base, goal: Term) -> Iterator[Term]:
    """The true instances of a goal, in standard order; or, if they are endless, in batches that are."""
    outputs = outer_variables(goal)
    query, key = base.prepare(goal, outputs)
    seen: set[Row] = set()
    complete = False
    while not complete:
        rows, complete = query.some(key, 2 * len(seen)) if outputs else (query.rows(key), True)
        for row in in_order(rows):
            if row not in seen:
                seen.add(row)
                yield substitute(goal, dict(zip(outputs, named(row, outputs))))


def holding_branches(base: Base, goal: Term) -> Iterator[list[Term]]:
    """For each way through the choices of a true goal that holds, the goals that are no choices, with values."""
    form = goal_of(goal := called(base, goal))
    if not isinstance(form, Or | If):
        yield [goal]
        return
    for branch in form.branches:
        with suppress(EvaluationError):  # the goal holds by another branch
            for answer in islice(answers(base, branch.term), 1):
                for choice in product(*(holding_branches(base, part) for part in conjuncts(answer))):
                    yield [part for parts in choice for part in parts]


def some_rows(base: Base, key: Key, count: int) -> list[Row]:
    """A few stored ones, to show what their columns hold."""
    return relation.first_rows(count) if (relation := base.store.relations.get(key)) else []


def named(row: Row, outputs: Sequence[Var]) -> Row:
    """The row with each output that it leaves open as itself, and not as a numbered variable."""
    names = {value: own for own, value in zip(outputs[::-1], row[::-1]) if type(value) is Var}
    return substitute_row(row, names) if names else row


def would_bind(
    base: Base, goal: Goal, unknowns: Sequence[Var], known: Collection[Var] = (), endless: bool = False
) -> Sequence[Var] | None:
    """Which of the unknowns the goal gives values to, once `known` have theirs. Its other variables are local.

    None if it lacks an input; or if it would have to invent ever longer terms, unless it may be `endless`.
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
    procedure = Question(base, goal.term, [v for v in goal.variables if v in known], unknowns).query.procedure
    if not procedure.safe or (procedure.open_outputs and not endless and is_recursive(base, goal.term)):
        return None
    return [variable for i, variable in enumerate(unknowns) if i not in procedure.open_outputs]
