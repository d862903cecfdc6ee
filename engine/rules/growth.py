"""The limit on recursions that keep building new terms or numbers."""

from ...kb.errors import LimitError
from ...kb.limits import MAX_NESTING
from ...kb.syntax.writer import write_key
from ...kb.terms import Row, Struct, Term, subterms
from .analysis.literals import Component, recursive_calls


class GrowthError(LimitError):
    """A recursion that may never end."""


class Growth:
    """Counts the steps of one fixpoint. A step is a round of the recursion; facts count as fractions of one.

    The limit holds only for a recursion that builds new values, unless this is a `trial`.
    """

    def __init__(self, component: Component, limit: float, trial: bool = False) -> None:
        self._component = component
        self._limit = limit
        self._counts = component.growing or trial
        self._spent = 0.0

    def spend(self, steps: float, sample: Row = ()) -> None:
        """Steps that make large values count for more, so that memory is bounded too."""
        if self._counts:
            if any(type(term) is Struct and term.depth > MAX_NESTING for term in sample):
                raise endless(self._component, f"its terms are nested more than {MAX_NESTING:,} deep")
            self._spent += steps * (1 + sum([_weight(term) for term in sample]))
            if self._spent > self._limit:
                raise endless(self._component, f"it passed the limit of {self._limit:,} steps (`set growth: N`)")


def endless(component: Component, reason: str) -> GrowthError:
    rules = [rule for member in component.members for rule in member.rules if recursive_calls(rule, component)]
    key, source = (rules[0].clause.key, rules[0].clause.source) if rules else (component.members[0].key, None)
    advice = "add a bound to the rule, or ask with `limit:`"
    return GrowthError(f"the rule for `{write_key(key)}` keeps building new values: {reason}; {advice}", source)


def _weight(term: Term) -> float:
    if type(term) is int:
        return term.bit_length() / 512
    if type(term) is str:
        return len(term) / 256
    if type(term) is not Struct:
        return 0
    if not term.ground:  # it is copied at every step, while a ground one shares its parts with those before it
        return 5 * sum(1 for _ in subterms(term))
    return 0.5 + sum([_weight(arg) for arg in term.args if type(arg) is not Struct])
