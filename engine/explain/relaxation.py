"""How near a false conjunction comes to holding: the fewest conditions to give up so that the rest have a solution."""

from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from itertools import combinations
from math import comb
from typing import NamedTuple

from ...kb.clauses import conjoin, negate
from ...kb.errors import EvaluationError
from ...kb.terms import Row, Term, Var, key_of, variables
from ...kb.unify import Bindings, apart, renaming, substitute
from ..base import Base
from ..rules.growth import GrowthError
from ..rules.query import Query
from ..sorting import in_order
from .goals import conditions_of, independent_groups, is_recursive, unknowns_of
from .proof import Condition

_MAX_SUBSETS = 40  # of one size; with more, conditions are kept greedily instead
_MAX_ROWS = 10_000  # of a goal that has very many
_MAX_BODIES = 1_000


class Relaxation(NamedTuple):
    """The query gives the values under which `held` hold and each of `failed` fails. The others cannot be tried."""

    held: Sequence[Condition]
    failed: Sequence[Condition]
    outputs: Sequence[Var]
    query: Query

    def rows(self, key: Row) -> list[Row] | None:
        """None if it raises an error, which the rule itself was kept from by its other conditions."""
        try:
            return in_order(self.query.some(key, _MAX_ROWS)[0])
        except (EvaluationError, GrowthError):
            return None

    def bindings(self, row: Row) -> Bindings:
        return {variable: value for variable, value in zip(self.outputs, apart(row)) if type(value) is not Var}


class Group:
    """Conditions that share unknowns, and so must be relaxed together."""

    def __init__(
        self, base: Base, conditions: list[Condition], inputs: Sequence[Var], unknowns: Collection[Var]
    ) -> None:
        self._base, self.conditions, self._inputs, self._unknowns = base, conditions, inputs, unknowns
        self._by_size: dict[int, list[Relaxation]] = {}

    def nearest(self, key: Row) -> tuple[Relaxation, list[Row]]:
        """The least relaxation that has solutions for these inputs, and those."""
        for relaxation in self._least_first():
            if rows := relaxation.rows(key):
                return relaxation, rows
            if rows is None:
                break
        relaxation = self._greedy(key)
        return relaxation, relaxation.rows(key) or [()]

    def _least_first(self) -> Iterator[Relaxation]:
        count = len(self.conditions)
        for size in range(count + 1):
            if comb(count, size) > _MAX_SUBSETS:
                return
            if size not in self._by_size:
                found = [each for failed in combinations(self.conditions, size) if (each := self._without(failed))]
                self._by_size[size] = sorted(found, key=self._preference)
            yield from self._by_size[size]

    def _without(self, failed: Sequence[Condition]) -> Relaxation | None:
        held = self._runnable(self._anchored(failed) if failed else self.conditions)
        if not (all(self._runs([*held, each]) for each in failed) if failed else len(held) == len(self.conditions)):
            return None
        relaxation = self._relaxation(held, failed)
        invents = relaxation.query.procedure.open_outputs and any(is_recursive(self._base, each.goal) for each in held)
        return None if failed and invents else relaxation

    def _preference(self, relaxation: Relaxation) -> tuple[int, int, int]:
        """Blame a test before a rule, a rule before a fact, a fact before a parameter, and the later of equals."""
        held, failed = relaxation.held, relaxation.failed

        def firmness(condition: Condition) -> int:
            if self._base.kind_of(key_of(condition.goal)) == "builtin":
                return 0
            return 3 if condition in self._parameters else 1 if self._base.store.rules(key_of(condition.goal)) else 2

        return -len(held), sum(map(firmness, failed)), -sum(condition.place[-1] for condition in failed)

    def _anchored(self, failed: Sequence[Condition]) -> list[Condition]:
        """The other conditions, as far as they are about the goal: that something else has a handle is no news."""
        anchors = [each for each in self.conditions if any(v in self._inputs for v in variables(each.goal))]
        links = [each for each in self.conditions if each not in failed or not self._runs([each])]
        if anchors:
            anchors += self._parameters
            groups = independent_groups(links, self._unknowns)
            links = [each for group in groups if any(member in anchors for member in group) for each in group]
        return [each for each in self.conditions if each in links and each not in failed]

    @cached_property
    def _parameters(self) -> list[Condition]:
        """Those that have one solution whatever the goal is, such as `tax_year(Year)`."""
        general = [each for each in self.conditions if not any(v in self._inputs for v in variables(each.goal))]
        simple = [each for each in general if self._runs([each]) and not is_recursive(self._base, each.goal)]
        return [each for each in simple if _has_one_solution(self._base, each.goal)]

    def _runnable(self, conditions: list[Condition]) -> list[Condition]:
        if self._runs(conditions):
            return conditions
        ready: list[Condition] = []
        while more := [each for each in conditions if each not in ready and self._runs([*ready, each])]:
            ready += more
        return ready

    def _greedy(self, key: Row) -> Relaxation:
        """Keep each condition that those kept so far allow, starting with those that are about the goal."""
        held: list[Condition] = []
        failed: list[Condition] = []
        pending = list(self.conditions)
        while True:
            known = {*self._inputs, *self._outputs(held)}
            pending.sort(key=lambda each: known.isdisjoint(variables(each.goal)))
            condition = next((each for each in pending if self._runs([*held, each])), None)
            if condition is None:
                return self._relaxation(held, failed)
            pending.remove(condition)
            if (rows := self._relaxation([*held, condition], ()).rows(key)) is not None:
                (held if rows else failed).append(condition)

    def _relaxation(self, held: Sequence[Condition], failed: Sequence[Condition]) -> Relaxation:
        kept, outputs = [each.goal for each in held], self._outputs(held)
        query = self._base.query(conjoin(kept), self._inputs, outputs)
        if failed and len(held) + 1 < len(self.conditions):  # if all the others hold, the last is sure to fail
            local = renaming(*(outputs[i] for i in query.procedure.open_outputs))
            goal = conjoin([*kept, *(negate(substitute(each.goal, local)) for each in failed)])
            query = self._base.query(goal, self._inputs, outputs)
        return Relaxation(held, failed, outputs, query)

    def _runs(self, conditions: Sequence[Condition]) -> bool:
        """Whether each gets the inputs that it needs."""
        goal = conjoin([condition.goal for condition in conditions])
        return self._base.query(goal, self._inputs, self._outputs(conditions)).procedure.safe

    def _outputs(self, conditions: Sequence[Condition]) -> list[Var]:
        return [v for v in variables(*(condition.goal for condition in conditions)) if v in self._unknowns]


class Relaxer:
    """Remembers how each body is relaxed, until the base changes."""

    def __init__(self, base: Base) -> None:
        self._base, self._version = base, base.version
        self._groups: dict[Row, list[Group]] = {}

    def groups(self, body: Term, inputs: Sequence[Var]) -> list[Group]:
        if self._version != self._base.version or len(self._groups) > _MAX_BODIES:
            self._groups, self._version = {}, self._base.version
        if (identity := (body, *inputs)) not in self._groups:
            conditions = conditions_of(body)
            unknowns = set(unknowns_of(conditions, inputs))
            alone = [[condition] for condition in conditions if unknowns.isdisjoint(variables(condition.goal))]
            parts = alone + independent_groups(conditions, unknowns)
            self._groups[identity] = [Group(self._base, members, inputs, unknowns) for members in parts]
        return self._groups[identity]


def _has_one_solution(base: Base, goal: Term) -> bool:
    try:
        return len(base.solve(goal, limit=2)) == 1
    except (EvaluationError, GrowthError):
        return False
