"""Running a procedure that has many rules.

At first each rule is compiled when a call first needs it, and a call tries only those whose head has its constant. Once
the procedure has been called often, the rules that every call tries become one function, in which they share their
reading of the data, as the rules of a Rete network do. Either way they run in the same order.
"""

from functools import partial
from typing import Any

from ....kb.terms import Row, Struct, Term, Var
from ..analysis.procedures import JoinPlan, Planned
from ..compiler.codegen import Answers, Body, Runtime, Style, compile_body, compiled
from ..compiler.emitter import Code
from ..compiler.together import compile_together, first_constant, relations_read
from ..profile import Profile

_OFTEN = 100  # calls; compiling rules together takes about as long as running them this often one by one


class _Use:
    """What the calls to a procedure have shown so far. It is kept with its plans, for every snapshot."""

    def __init__(self, plans: list[JoinPlan], style: Style) -> None:
        self.single = list(dict.fromkeys(relations_read(plans)))  # those that have had one row at every call
        self.plans = plans
        if not style.first_only:  # all are run, so those that need the same constant may as well stand together
            groups: dict[object, list[JoinPlan]] = {}
            for plan in plans:
                groups.setdefault(first_constant(plan), []).append(plan)
            self.plans = [plan for group in groups.values() for plan in group]
        self.calls = 0
        self.code: Code | None = None


class RuleSet:
    """Its `run` is the `Body` of all of a procedure's plans."""

    def __init__(self, runtime: Runtime, planned: Planned, style: Style, profile: Profile | None) -> None:
        self._runtime, self._style, self._profile = runtime, style, profile
        self._place, self._groups = compiled(planned, "dispatch", lambda: _by_constant(planned.plans))
        self._use = compiled(planned, ("use", style), lambda: _Use(self._groups[None], style))
        self._bodies: dict[JoinPlan, Body] = {}
        self._together: Body | None = runtime.link(self._use.code) if self._use.code and profile is None else None

    def run(self, key: Row, out: Answers, goal: Any) -> Answers:
        if self._place is not None and self._in_turn(self._groups.get(key[self._place], []), key, out, goal):
            return out
        if self._together is None or self._together(key, out, goal) is None:
            self._learn()
            self._in_turn(self._use.plans, key, out, goal)
        return out

    def _learn(self) -> None:
        """Count a call that has to run the rules one by one, and compile them together if it is time to."""
        use, runtime = self._use, self._runtime
        use.calls += 1
        use.single = [predicate for predicate in use.single if len(runtime.relation(predicate)) == 1]
        if use.calls >= _OFTEN and self._profile is None:
            use.calls, use.code = 0, compile_together(use.plans, self._style, use.single)
            self._together = runtime.link(use.code)

    def _in_turn(self, plans: list[JoinPlan], key: Row, out: Answers, goal: Any) -> bool:
        """Run some plans one by one. True if that has given the only answer that is wanted."""
        bodies, style = self._bodies, self._style
        for plan in plans:
            if plan not in bodies:
                body = self._runtime.link(compiled(plan, style, partial(compile_body, [plan], style)))
                bodies[plan] = body if self._profile is None else self._profile.measure(plan, body)
            if bodies[plan](key, out, goal) and style.first_only:
                return True
        return False


def _by_constant(plans: list[JoinPlan]) -> tuple[int | None, dict[Term | None, list[JoinPlan]]]:
    """The input whose constants tell the plans apart best, and the plans for each. None has those with no constant."""
    inputs = [plan.inputs for plan in plans]
    constants = [[None if isinstance(term, Var | Struct) else term for term in column] for column in zip(*inputs)]
    place = max(range(len(constants)), key=lambda i: len(set(constants[i])), default=None)
    groups: dict[Term | None, list[JoinPlan]] = {None: []}
    for i, plan in enumerate(plans):
        groups.setdefault(None if place is None else constants[place][i], []).append(plan)
    return place, groups
