"""Numbers that steps change, such as a stock that is used up, and what it takes to bring one within a bound."""

from collections.abc import Collection, Sequence

from ....kb.goals import Atom, negate
from ....kb.terms import Term, Var, args_of, key_of, variables
from ....kb.unify import substitute
from ...constraints import is_arithmetic, project


def number_in(atom: Term) -> Var | None:
    """The variable that an atom has in its last place, where a number that steps change is kept; or None."""
    last = args_of(atom)[-1] if args_of(atom) else None
    return last if type(last) is Var else None


def bounds_on(atom: Term, tests: Sequence[Term]) -> list[Term]:
    """The comparisons among some arithmetic goals that an atom's number is in. There are none if an `is` uses it."""
    own = [each for each in tests if number_in(atom) in variables(each)]
    return own if all(Atom(each).is_comparison for each in own) else []


def crossing(test: Term, number: Var, made: Term, needs: Sequence[Term], onto: Collection[Var]) -> list[Term] | None:
    """What must be true of the variables `onto` if a step is the first to make a number pass a test.

    The step has the preconditions `needs`, and stores the number in the fact `made`. Gives None if it never can be.
    """
    *thing, new = args_of(made)
    olds = [args_of(each)[-1] for each in needs if key_of(each) == key_of(made) and [*args_of(each)[:-1]] == thing]
    failed = [negate(substitute(test, {number: old})) for old in olds]
    return project([*filter(is_arithmetic, needs), *failed, substitute(test, {number: new})], onto)
