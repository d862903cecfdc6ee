"""Arithmetic goals in a normal form, in groups that share no variable, and the system that a group is read as."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import TypeGuard, TypeVar

from ...kb.goals import negand
from ...kb.terms import Struct, Term, Var, is_ground, is_number, key_of, variables
from ...kb.unify import Bindings, substitute
from ..rules import COMPARISONS, compare, evaluate
from .elimination import components
from .linear import EQUAL, Constraint

_Goal = TypeVar("_Goal", bound=Term)

_INFINITIES: dict[Term, int] = {"inf": 1, Struct("-", ("inf",)): -1}


@dataclass
class System:
    """What one group of goals says. Its `definitions`, `tests` and `verbatim` goals together mean the same."""

    definitions: list[tuple[Var, Term]] = field(default_factory=list)  # each `is` that stays
    tests: list[Constraint] = field(default_factory=list)
    verbatim: list[Term] = field(default_factory=list)  # the goals that no constraint can stand for
    equations: list[Constraint] = field(default_factory=list)  # what the definitions say
    signs: list[Constraint] = field(default_factory=list)  # that squares and the like are not negative
    consequences: list[Constraint] = field(default_factory=list)  # these follow from the goals, and are never written

    @property
    def background(self) -> list[Constraint]:
        """What holds apart from the tests."""
        return self.equations + self.signs

    @property
    def constraints(self) -> list[Constraint]:
        return self.tests + self.background


def is_arithmetic(goal: Term) -> bool:
    """Whether it is a comparison, a negated comparison or an `is`."""
    negated = negand(goal)
    name, arity = key_of(goal if negated is None else negated)
    return arity == 2 and (name in COMPARISONS or (name == "is" and negated is None))


def is_definition(goal: Term) -> TypeGuard[Struct]:
    """Whether it is an `is` whose result is a variable."""
    return type(goal) is Struct and goal.name == "is" and type(goal.args[0]) is Var


def normalized(goals: Iterable[Term], keep: Collection[Var]) -> list[Struct] | None:
    """The same goals as comparisons and at most one `is` for each variable, or None if one is false.

    Whatever has no unknown is left to the evaluator itself. Its value takes the place of each variable not in `keep`.
    """
    pending, values = _comparisons_and_definitions(goals), Bindings()
    count = -1
    while count < len(values):
        count = len(values)
        for result, value in [goal.args for goal in pending if goal.name == "is"]:
            if type(result) is Var and result not in values and is_ground(value := substitute(value, values)):
                values[result] = evaluate(value)
    normal = [Struct("is", pair) for pair in values.items() if pair[0] in keep]
    for goal in pending:
        left, right = [substitute(side, values) for side in goal.args]
        if goal.name == "is":
            normal += [] if is_number(left) else [Struct("is", (left, right))]
            continue
        if left in _INFINITIES or right in _INFINITIES:
            left, right = _INFINITIES.get(left, 0), _INFINITIES.get(right, 0)
        if not (is_ground(left) and is_ground(right)):
            normal.append(Struct(goal.name, (left, right)))
        elif not compare(goal.name, left, right):
            return None
    return normal


def _comparisons_and_definitions(goals: Iterable[Term]) -> list[Struct]:
    found, defined = [], set[Var]()
    for goal in goals:
        match goal:
            case _ if type(negated := negand(goal)) is Struct:
                found.append(Struct(COMPARISONS[negated.name].opposite, negated.args))
            case Struct("is", (Var() as result, value)) if result not in defined and result not in variables(value):
                defined.add(result)
                found.append(goal)
            case Struct("is", (result, value)):
                found.append(Struct(EQUAL, (value, result)))
            case Struct():
                found.append(goal)
    return found


def groups(goals: Sequence[_Goal]) -> list[list[_Goal]]:
    """The goals, in groups that share no variable."""
    return [[goals[i] for i in places] for places in components([variables(goal) for goal in goals])]
