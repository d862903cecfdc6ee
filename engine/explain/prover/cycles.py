"""What a proof needs where a recursion goes round cycles: solutions that end, and do not rest on their own goal."""

import math
from collections.abc import Sequence

from ....kb.goals import Aggregate, And, Atom, Goal, Not, Or, goal_of
from ....kb.stack import recursive
from ....kb.terms import Row, Struct, Term, Var, args_of, key_of
from ....kb.unify import Bindings, canonical, substitute_row
from ...core.snapshot import Snapshot
from ...rules import evaluate, fold
from ..proof import Condition


def pruned_forms(base: Snapshot, goal: Goal) -> list[Goal]:
    """Goals that each have some of this one's solutions: those from the best answers of the recursions it calls."""
    negated = {key for part in goal.conjuncts if isinstance(part, Not) for key in part.called_keys()}

    @recursive
    def pruned(part: Goal, number: int) -> Goal:
        if isinstance(part, Atom) and not part.is_primitive and part.key not in negated and base.store.rules(part.key):
            forms = base.program.pruned_forms(part.term)
            return Atom(forms[min(number, len(forms) - 1)]) if forms else part
        return part.map_parts(lambda inner: pruned(inner, number)) if isinstance(part, And | Or) else part

    found = [goal]
    while (other := pruned(goal, len(found) - 1)).term != found[-1].term:
        found.append(other)
    return found[1:]


def with_extremes(base: Snapshot, conditions: Sequence[Condition], inputs: Sequence[Var]) -> Sequence[Condition]:
    """The conditions, with `min` or `max` for a `findall` and its `min_list` or `max_list`, if it may have no end."""
    bags = [(each, each.form) for each in conditions if isinstance(each.form, Aggregate)]
    for condition, bag in [pair for pair in bags if key_of(pair[1].form)[0] == "bag" and pair[1].result not in inputs]:
        match [each for each in conditions if each is not condition and bag.result in each.form.variables]:
            case [Condition(Atom(Struct("min_list" | "max_list" as name, (items, best)))) as user]:
                atoms = [atom.term for atom in bag.goal.atoms() if base.store.rules(atom.key)]
                is_plain = items is bag.result and not base.program.defines((name, 2))
                if is_plain and any(base.program.component(atom).growing for atom in atoms):
                    extreme = Struct("aggregate_all", (Struct(name[:3], args_of(bag.form)), bag.goal.term, best))
                    folded = condition._replace(form=goal_of(extreme))
                    conditions = [folded if each is condition else each for each in conditions if each is not user]
    return conditions


def gives_result(aggregate: Aggregate, values: Bindings) -> bool:
    """Whether one solution of a `min` or `max` has its result."""
    value, *witness = substitute_row(args_of(aggregate.form), values)
    row = (evaluate(value) if isinstance(value, Struct) else value, *witness)
    return fold(key_of(aggregate.form)[0], [row]) == aggregate.result


class Cycles:
    """The order in which the facts of a recursion through negation or aggregates were found."""

    def __init__(self, base: Snapshot) -> None:
        self._base = base
        self._foundings: dict[Term, tuple[float, set[Row]]] = {}

    def head(self, fact: Term) -> Term | None:
        """The fact, if its rules may lead back to it through a negation or an aggregate."""
        return None if self._base.program.component(fact).stratified else fact

    def leads_back(self, goal: Goal, head: Term | None) -> bool:
        """Whether a goal in a rule for `head` calls the same recursion."""
        return head is not None and any(self._is_beside(atom, head) for atom in goal.atoms())

    def is_later(self, goal: Goal, head: Term | None) -> bool:
        """Whether `head` passed a test on a total before a fact in the goal was found."""
        time, tests = (math.inf, set()) if head is None else self._founding(head)
        if head is None or all(len(test) < 2 for test in tests):
            return False
        facts = [each.term for each in goal.conjuncts if isinstance(each, Atom) and self._is_beside(each, head)]
        return any(self._founding(fact)[0] >= time for fact in facts)

    def was_tested(self, test: Sequence[Term], head: Term | None) -> bool:
        """Whether `head` was first found by this test: on the form and goal of a total, or on a negated goal."""
        return head is not None and canonical(tuple(test)) in self._founding(head)[1]

    def is_after(self, negated: Goal, head: Term | None) -> bool:
        """Whether `head` was found on a cycle, and before this goal was known to be false."""
        return head is not None and self._founding(head)[0] < math.inf and not self.was_tested([negated.term], head)

    def _is_beside(self, atom: Atom, head: Term) -> bool:
        return not atom.is_primitive and self._base.program.component(atom.term) is self._base.program.component(head)

    def _founding(self, fact: Term) -> tuple[float, set[Row]]:
        if fact not in self._foundings:
            self._foundings[fact] = self._base.founding(fact)
        return self._foundings[fact]
