"""Numbers that steps move only one way, such as a stock that is used up and never refilled."""

from collections.abc import Sequence
from contextlib import suppress

from ....kb.errors import KBError
from ....kb.goals import Atom, conjoin, negate
from ....kb.terms import Struct, Term, Var, args_of, key_of, variables
from ....kb.unify import substitute
from ...constraints import feasible, is_arithmetic
from ...core.base import Base
from ..regression.read_sets import Cause, ReadSets


def only_worsens(base: Base, read_sets: ReadSets, atom: Term, conditions: Sequence[Term]) -> bool:
    """Whether the conditions bound the number that an atom reads, and no step can move it toward meeting them."""
    number = args_of(atom)[-1] if args_of(atom) else None
    tests = [each for each in conditions if is_arithmetic(each) and number in variables(each)]
    if type(number) is not Var or not tests or not all(Atom(each).is_comparison for each in tests):
        return False
    causes = list(read_sets.causes(atom, adds=True))
    return any(
        not any(_can_help(test, number, way) for test in tests)
        and not any(_can_move(base, read_sets, cause, back) for cause in causes)
        for way, back in ("<>", "><")
    )


def _can_help(test: Term, number: Var, way: str) -> bool:
    """Whether a test that fails could come to hold if a number in it became less (`<`) or more (`>`)."""
    later = Var()
    return feasible([negate(test), Struct(way, (later, number)), substitute(test, {number: later})])


def _can_move(base: Base, read_sets: ReadSets, cause: Cause, way: str) -> bool:
    """Whether an effect could leave its number less, or more, than it was, given the facts that never change."""
    operator, effect = cause
    thing = key_of(effect.atom), args_of(effect.atom)[:-1]
    old = [args_of(goal)[-1] for goal in operator.preconditions if (key_of(goal), args_of(goal)[:-1]) == thing]
    if effect.kind != "set" or not old:
        return True
    moved = Struct(way, (new := args_of(effect.atom)[-1], old[0]))
    if not feasible([*filter(is_arithmetic, operator.preconditions), moved]):
        return False
    match new:
        case Struct("+" | "-", (first, _)) if first is old[0]:  # how it moves does not depend on where it was
            facts = [goal for goal in operator.preconditions if not (read_sets.readings(goal) or is_arithmetic(goal))]
            with suppress(KBError):
                return base.holds(conjoin([*facts, substitute(moved, dict.fromkeys(variables(first), 0))]))
    return True
