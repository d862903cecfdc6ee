"""What explanations need to know of a goal, beyond its form."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence

from ...kb.clauses import Clause
from ...kb.dates import read_date
from ...kb.errors import EvaluationError
from ...kb.goals import RESERVED, Aggregate, And, Atom, Forall, Goal, If, Not, Or, conjoin, negand
from ...kb.goals.grammar import called_goal
from ...kb.stack import recursive
from ...kb.terms import Key, Term, Var, args_of, key_of, struct
from ...kb.unify import match, substitute, walk
from ..core.snapshot import Snapshot
from ..rules import evaluate
from .proof import Condition

_INSTANCE_OF = ("instance_of", 2)


def written_rules(base: Snapshot, key: Key) -> list[Clause]:
    """The rules that an explanation goes through: the user's, and the library's for the type hierarchy."""
    return base.rules_of(key) if key == _INSTANCE_OF else base.store.rules(key)


def most_general(key: Key) -> Term:
    """A call of a predicate with a new variable for each argument."""
    return struct(key[0], *(Var() for _ in range(key[1])))


def is_compound(goal: Goal) -> bool:
    """Whether it is a conjunction, a disjunction or an if-then-else."""
    return isinstance(goal, And | Or | If)


def as_written(goal: Goal, values: Mapping[Var, Term]) -> Term | None:
    """The goal as the user wrote it, with values put in, if its `term` spells out an if-then-else.

    The result is also None if an output of a condition has a value, as it would then be misread for an input.
    """
    if goal.written is goal.term:
        return None
    outputs = [variable for part in goal.walk() if isinstance(part, If) for variable in part.outputs]
    return None if any(variable in values for variable in outputs) else substitute(goal.written, values)


@recursive
def folded(goal: Goal) -> Term:
    """A goal for display, in which `(C -> T ; fail) ; not C, E`, as `If.term` spells it, is `C -> T ; E` again.

    `not not G`, which an else branch or a `forall` gives rise to, is shown as `G`.
    """
    match goal:
        case Not(Not(inner)):
            return folded(inner)
        case Or(parts=[If(condition, then, Atom(is_failure=True)) as choice, And(parts=[Not(denied), *rest])]) if (
            match(denied.written, condition.written) is not None
        ):
            return choice.joined([folded(condition), folded(then), conjoin([folded(part) for part in rest])])
    return goal.joined([folded(part) for part in goal.parts]) if goal.parts else goal.written


def without_double_negation(goal: Term) -> Term:
    while (inner := negand(goal)) is not None and (innermost := negand(inner)) is not None:
        goal = innermost
    return goal


def negated(negation: Not | Forall) -> Goal:
    """The goal that a `not` or a `forall` says has no solution."""
    return negation.goal if isinstance(negation, Not) else negation.expanded.goal


def with_open_result(aggregate: Aggregate) -> Aggregate:
    """The same aggregate with a new variable for its result, to ask what it comes to."""
    return Aggregate(aggregate.form, aggregate.goal, Var(), findall=aggregate.findall)


def gap(comparison: Term, values: Mapping[Var, Term] | None = None) -> float:
    """How far apart the sides of a comparison are, as a share of the greater. It is 0 if they have no values."""
    try:
        sides = [walk(side, values or {}) for side in args_of(comparison)]
        left, right = [date.day if (date := read_date(side)) else evaluate(side, values) for side in sides]
        return abs(left - right) / (max(abs(left), abs(right)) or 1)
    except (EvaluationError, OverflowError):
        return 0


def called(base: Snapshot, goal: Term) -> Term:
    """The goal that a `call/N` or a `phrase` stands for, or any other goal as it is."""
    while (inner := called_goal(goal)) is not None and base.kind_of(key_of(goal)) == "builtin":
        goal = inner
    return goal


def conditions_of(goal: Goal, place: tuple[int, ...] = ()) -> list[Condition]:
    """The conjuncts of a goal that stands at `place` in a rule's body, each with its own place."""
    return [Condition(part, (*place, i)) for i, part in enumerate(goal.conjuncts)]


def unknowns_of(conditions: Sequence[Condition], inputs: Sequence[Var]) -> list[Var]:
    """The variables to solve some conditions for: those that they bind, except any that only one choice has."""
    counts = Counter(variable for condition in conditions for variable in condition.form.variables)
    found = [
        variable
        for form, _ in conditions
        for variable in form.outer
        if variable not in inputs and (counts[variable] > 1 or not is_compound(form))
    ]
    return list(dict.fromkeys(found))


def independent_groups(conditions: Sequence[Condition], unknowns: Collection[Var]) -> list[list[Condition]]:
    """The conditions that have unknowns, split into groups that share no unknown."""
    groups: list[tuple[set[Var], list[Condition]]] = []
    for condition in conditions:
        if own := {variable for variable in condition.form.variables if variable in unknowns}:
            joined = [group for group in groups if group[0] & own]
            groups = [group for group in groups if not group[0] & own]
            members = [member for _, others in joined for member in others]
            groups.append((own.union(*[held for held, _ in joined]), [*members, condition]))
    return [sorted(members, key=lambda member: member.place) for _, members in groups]


def is_recursive(base: Snapshot, goal: Term) -> bool:
    """Whether a goal is a call that may lead to another of its own predicate."""
    return type(goal) is not Var and key_of(goal) not in RESERVED and base.program.call(goal).predicate.cyclic
