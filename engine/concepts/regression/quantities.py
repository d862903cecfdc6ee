"""Numbers that facts hold, such as the `L` of `level(urn, L)`."""

from collections.abc import Iterator, Mapping, Sequence

from ....kb.stack import recursive
from ....kb.terms import Key, Term, Var, args_of, key_of, variables
from ....kb.unify import Bindings, substitute, unify
from ...constraints import is_arithmetic
from ...core.base import Base

_ANY_NUMBER = Var()


@recursive
def is_formula(base: Base, key: Key, callers: tuple[Key, ...] = ()) -> bool:
    """Whether a predicate is only a name for some arithmetic, as in `less(A, B) :- A < B`."""
    rules = base.store.rules(key)
    if len(rules) != 1 or key in callers or base.store.relations.get(key):
        return False
    goals = [goal.term for goal in rules[0].goal.conjuncts]
    return all(is_arithmetic(goal) or is_formula(base, key_of(goal), (*callers, key)) for goal in goals)


def same_quantities(
    base: Base, conditions: Sequence[Term], objects: Mapping[Var, Term], values: Mapping[Var, Term]
) -> Iterator[tuple[Term, Term]]:
    """Pairs of conditions that probably read the same number, as two steps read one `capacity(urn, C)`.

    A pair is left out if the base holds several such numbers, or if `values` gives the two different ones.
    """
    numeric = set(variables(*filter(is_arithmetic, conditions))) - objects.keys()
    blank: Bindings = dict.fromkeys(numeric, _ANY_NUMBER)
    first: dict[Term, Term] = {}
    single: dict[Term, bool] = {}
    for condition in conditions:
        if not numeric.intersection(args_of(condition)) or base.kind_of(key_of(condition)) != "user":
            continue
        shape = substitute(condition, blank)
        if (other := first.setdefault(shape, condition)) is not condition:
            if shape not in single:
                single[shape] = len(base.store.facts(substitute(condition, objects))) < 2
            if single[shape] and unify(substitute(condition, values), substitute(other, values)) is not None:
                yield condition, other
