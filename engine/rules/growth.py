"""The limit on recursions that keep building new terms or numbers, which every executor charges alike."""

import math

from ...kb.budget import Budget
from ...kb.errors import LimitError
from ...kb.limits import MAX_NESTING
from ...kb.syntax.writer import write, write_key
from ...kb.terms import Row, Struct, Term, key_of, subterms, variables
from .analysis.literals import Absent, Compare, Component, Evaluate, Literal, Rule, recursive_calls

FACTS_PER_STEP = 4  # `set growth:` counts steps, and a step is one round of a recursion or this many of its facts

# A fact with large values counts as several, so that the limit bounds memory too.
_BITS_PER_FACT = 512
_LETTERS_PER_FACT = 128
_FACTS_PER_OBJECT = 1.5  # a decimal or a compound, which is an object of its own even in a column
_FACTS_PER_OPEN_PART = 8  # a term with variables is copied at every step, while a ground one shares its parts

_TESTS = {("between", 3), ("\\=", 2), ("\\==", 2)}  # which can end a recursion, as comparisons and negations can


class GrowthError(LimitError):
    """A recursion that may never end."""

    subject = ""  # how its message begins, which names the rule


class Growth(Budget):
    """The budget of one evaluation of a recursion. It has a limit only if the recursion builds new values."""

    __slots__ = ("_component",)

    def __init__(self, component: Component, steps: float, within: Budget | None) -> None:
        super().__init__(FACTS_PER_STEP * steps if component.growing else math.inf, within=within)
        self._component = component

    def charge(self, facts: float, rounds: float = 0, sample: Row = ()) -> None:
        """Spend for new facts and for rounds. `sample` is one of the latest facts, and shows how large they are."""
        work = facts + FACTS_PER_STEP * rounds
        if self._component.growing:
            if any(type(term) is Struct and term.depth > MAX_NESTING for term in sample):
                raise endless(self._component, f"its terms are nested more than {MAX_NESTING:,} deep")
            work *= 1 + sum([_weight(term) for term in sample])
        self.spend(work)

    def refusal(self) -> LimitError:
        reason = f"it passed the limit of {self.limit / FACTS_PER_STEP:,.0f} steps (`set growth: N`)"
        return endless(self._component, reason, "raise the limit, or check that it can be reached")


def endless(component: Component, reason: str, if_bounded: str = "check that it can be reached sooner") -> GrowthError:
    """The error that names the recursive rule of a component. `if_bounded` is the advice if the rule has a bound."""
    rules = [rule for member in component.members for rule in member.rules if recursive_calls(rule, component)]
    key, source = (rules[0].clause.key, rules[0].clause.source) if rules else (component.members[0].key, None)
    subject, advice = f"the rule for `{write_key(key)}`", "add a bound to the rule, or ask with `limit:`"
    if component.members[0].library:
        advice = "give the call more of its arguments, or ask with `limit:`"
        if key[0] == "nth0":  # inside an aggregate, `member` and `select` run as this too
            subject, advice = "taking items from a list whose end is unbound", "bind the whole list first"
    elif bounds := [goal for rule in rules for goal in _bounds(rule, component)]:
        advice = f"its bound is `{write(bounds[0].goal)}`, so {if_bounded}"
    error = GrowthError(f"{subject} keeps building new values: {reason}; {advice}", source)
    error.subject = subject
    return error


def _bounds(rule: Rule, component: Component) -> list[Literal]:
    """The goals of a recursive rule that test one of the numbers or terms that it builds."""
    args = [*rule.head, *(arg for call in recursive_calls(rule, component) for arg in call.args)]
    steps = [goal for goal in rule.body if isinstance(goal, Evaluate) or key_of(goal.goal) == ("succ", 2)]
    built = {*variables(*[arg for arg in args if type(arg) is Struct]), *(v for step in steps for v in step.variables)}
    tests = [goal for goal in rule.body if isinstance(goal, Compare | Absent) or key_of(goal.goal) in _TESTS]
    return [goal for goal in tests if not built.isdisjoint(goal.variables)]


def _weight(term: Term) -> float:
    """How many more facts the memory of one value is worth."""
    if type(term) is int:
        return term.bit_length() // _BITS_PER_FACT
    if type(term) is str:
        return len(term) // _LETTERS_PER_FACT
    if type(term) is not Struct:
        return _FACTS_PER_OBJECT if type(term) is float else 0
    if not term.ground:
        return _FACTS_PER_OPEN_PART * sum(1 for _ in subterms(term))
    return _FACTS_PER_OBJECT + sum([_weight(arg) for arg in term.args if type(arg) is not Struct])
