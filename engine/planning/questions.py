"""The `plan` command, with the questions that can be put to it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from ...kb.errors import Source
from ...kb.terms import Key, Term
from .. import planning
from ..core.snapshot import Snapshot
from .domain import stated_goal
from .links import ProofLeaves
from .plans import Plan, find_plan


class PlanQuestion(NamedTuple):
    """With no `goal`, the stated one is meant. `required` and `forbidden` are patterns of steps."""

    goal: Term | None
    optimal: bool
    effort: Any
    required: Sequence[Term]
    forbidden: Sequence[Term]


def answer_question(
    base: Snapshot, question: PlanQuestion, changing: Sequence[Key] | None, source: Source | None, leaves: ProofLeaves
) -> Plan:
    """The plan that is asked for. If there is none, it has repairs to the `changing` predicates, if those are given."""
    goal, optimal, effort, required, forbidden = question
    goal = stated_goal(base, source) if goal is None else goal

    def find(base: Snapshot, goal: Term) -> Plan:
        return find_plan(base, goal, optimal, source, effort, leaves)

    if required or forbidden:
        planning.check_patterns(base, [*required, *forbidden], source)
        plan = planning.plan_under(base, goal, required, forbidden, find)
        base, goal = planning.restricted(base, goal, required, forbidden)
    else:
        plan = find(base, goal)
    if changing is not None:
        plan.repairs = [] if plan else planning.find_excuses(base, goal, changing, effort)
    return plan
