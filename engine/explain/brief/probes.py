"""A rule's conditions as probes that can be tried one at a time. They serve every snapshot that has the same rules."""

from collections.abc import Collection, Sequence
from typing import TypeAlias
from weakref import WeakKeyDictionary

from ....kb.errors import EvaluationError
from ....kb.goals import Atom, Goal
from ....kb.terms import Row, Var
from ....kb.unify import Bindings
from ...core.snapshot import Snapshot
from ...rules import BadValue, Query, compare
from ..asking import PreparedGoal, would_bind
from ..goals import conditions_of, unknowns_of

Queries: TypeAlias = "WeakKeyDictionary[Probe, Query]"


class Probe:
    """A condition, with the variables that it `needs` from the head and earlier probes, and those that it `gives`."""

    def __init__(self, base: Snapshot, form: Goal, needs: Sequence[Var], gives: Sequence[Var]) -> None:
        self.form, self.needs, self.gives = form, needs, gives
        self.suppliers: list[Probe] = []  # the earlier probes that its values come from
        question = PreparedGoal(base, form.term, needs, gives)
        self._query, self._constants = question.query.form, question.constants
        self.may_not_end = bool(gives) and question.query.planned().streams
        self._comparison = form if isinstance(form, Atom) and form.is_comparison else None

    def rows(self, base: Snapshot, queries: Queries, values: Bindings) -> Collection[Row] | None:
        """The solutions of the condition for some values.

        The result is None if a value is missing or the condition raises an error, which means that another condition
        guards it.
        """
        key = tuple([values[variable] for variable in self.needs if variable in values])
        if len(key) < len(self.needs):
            return None
        try:
            if test := self._comparison:
                return [()] if compare(test.key[0], test.args[0], test.args[1], values) else []
            if (query := queries.get(self)) is None:
                query = queries[self] = base.bind(self._query)
            return query.rows(key + self._constants)
        except (EvaluationError, BadValue):
            return None


def bound_queries(_: Snapshot) -> Queries:
    """For `Snapshot.state`: each probe's query in that snapshot, for as long as the probe is kept."""
    return WeakKeyDictionary()


def probes_of(base: Snapshot, body: Goal, inputs: Sequence[Var]) -> list[Probe] | None:
    """The conditions of a body in the order to try them, which is as written wherever each has what it needs.

    The result is None if they cannot be tried singly, as one may then have endless solutions or leave a variable open.
    """
    conditions = conditions_of(body)
    unknowns, pending = set(unknowns_of(conditions, inputs)), [each.form for each in conditions]
    known: dict[Var, Probe | None] = dict.fromkeys(inputs)
    probes: list[Probe] = []
    while pending:
        linked_first = sorted(pending, key=lambda form: bool(known) and _is_adrift(form, known, unknowns))
        probe = next(filter(None, (_probe(base, form, known, unknowns) for form in linked_first)), None)
        if probe is None:
            return None
        probe.suppliers = list(dict.fromkeys(filter(None, map(known.get, probe.needs))))
        known |= dict.fromkeys(probe.gives, probe)
        probes.append(probe)
        pending.remove(probe.form)
    return probes


def _is_adrift(form: Goal, known: Collection[Var], unknowns: Collection[Var]) -> bool:
    """Whether a condition would list a whole relation, as it has unknowns and none of the values found so far."""
    return not any(v in known for v in form.variables) and any(v in unknowns for v in form.variables)


def _probe(base: Snapshot, form: Goal, known: Collection[Var], unknowns: Collection[Var]) -> Probe | None:
    """The probe for a condition, if it gives a value to each of its unknowns once `known` have theirs."""
    free = [variable for variable in form.variables if variable in unknowns and variable not in known]
    if would_bind(base, form, free, known) != free:
        return None
    probe = Probe(base, form, [variable for variable in form.variables if variable in known], free)
    return None if probe.may_not_end else probe
