"""Rule bodies as prepared queries, which give the instances of a rule that support a ground goal."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple
from weakref import WeakKeyDictionary

from ....kb.clauses import Clause
from ....kb.errors import EvaluationError
from ....kb.goals import Goal, all_of, conjoin
from ....kb.terms import Row, Var, variables
from ...core.snapshot import Snapshot
from ...rules import GrowthError, Paradox, Query
from ..asking import PreparedGoal
from ..goals import conditions_of, independent_groups, is_compound, unknowns_of
from ..proof import Condition
from .cycles import pruned_forms, with_extremes


class Choice(NamedTuple):
    """A part of a body that is solved apart, once `inputs` have values, so that choices do not multiply."""

    inputs: tuple[Var, ...]
    bodies: tuple["Body", ...]


class Body:
    """A conjunction. Its solutions give values to `outputs`, and under those each of its `parts` is true."""

    def __init__(self, base: Snapshot, conditions: Sequence[Condition], inputs: Sequence[Var]) -> None:
        self._base, self._conditions = base, conditions
        self._endless = False
        self._pruned: list[Query] = []
        unknowns = unknowns_of(conditions, inputs)
        groups = independent_groups(conditions, unknowns)
        self._apart = groups if len(groups) > 1 else []
        self.inputs, self.outputs = tuple(inputs), () if self._apart else tuple(unknowns)
        self._question = PreparedGoal(base, conjoin([each.goal for each in conditions]), self.inputs, self.outputs)

    @classmethod
    def of(cls, base: Snapshot, goal: Goal, inputs: Sequence[Var] = (), place: tuple[int, ...] = ()) -> "Body":
        return cls(base, with_extremes(base, conditions_of(goal, place), inputs), inputs)

    @cached_property
    def parts(self) -> list[Condition | Choice]:
        grouped = {condition for group in self._apart for condition in group}
        others = [condition for condition in self._conditions if condition not in grouped]
        return [
            *(Choice(self.inputs, (Body(self._base, group, self.inputs),)) for group in self._apart),
            *(self._choice(each) if is_compound(each.form) else each for each in others),
        ]

    def _choice(self, condition: Condition) -> Choice:
        inputs = tuple(variable for variable in condition.form.variables if variable in self.inputs + self.outputs)
        bodies = [Body.of(self._base, branch, inputs, condition.place) for branch in condition.form.branches]
        return Choice(inputs, tuple(bodies))

    @property
    def leaves_open(self) -> bool:
        """Whether its solutions may hold variables."""
        return bool(self._question.query.procedure.open_outputs)

    def solutions(self, key: Row, is_pruned: bool) -> Collection[Row]:
        """The values of the outputs for these inputs. A body that raises has none: its goal holds another way.

        With `is_pruned`, they come only from the best answers of any recursion that `min` or `max` was pushed into.
        """
        if is_pruned and self.pruned_questions:
            rows: dict[Row, None] = {}
            for question in self.pruned_questions:
                with suppress(EvaluationError):
                    rows |= dict.fromkeys(question.rows(key))
            return rows
        try:
            return self._question.some(key, 0) if self._endless else self._question.rows(key)
        except GrowthError:
            was_endless, self._endless = self._endless, True
            return [] if was_endless else self.solutions(key, is_pruned)
        except Paradox:
            raise
        except EvaluationError:
            return []

    @property
    def pruned_questions(self) -> list[Query]:
        """Questions that end where the body's own may not, and that are enough to prove a best answer."""
        if not self._pruned and self._question.query.predicate.component.unbounded:
            forms = pruned_forms(self._base, all_of([each.form for each in self._conditions]))
            self._pruned = [self._base.query(form.term, self.inputs, self.outputs) for form in forms]
        return self._pruned


class Bodies:
    """Keeps the body of each rule for as long as the rule is there."""

    def __init__(self, base: Snapshot) -> None:
        self._base = base
        self._bodies: WeakKeyDictionary[Clause, Body] = WeakKeyDictionary()

    def of(self, rule: Clause) -> Body:
        if (body := self._bodies.get(rule)) is None:
            body = self._bodies[rule] = Body.of(self._base, rule.goal, variables(rule.head))
        return body
