"""`plan ... with:` and `without:`: a plan that takes or avoids some steps, and what that costs."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

from ...kb.change import Change
from ...kb.clauses import Statement
from ...kb.errors import KBError, Source, did_you_mean
from ...kb.goals import conjoin, negate
from ...kb.operators import Operator
from ...kb.syntax.writer import write
from ...kb.terms import InternalName, Struct, Term, Var, args_of, indicator, key_of, occurrences
from ...kb.unify import match, rename, unify
from ..core.snapshot import Snapshot
from .blockers import Blocker
from .domain import operators
from .effort import GaveUp
from .plans import Plan, Restriction

_TAKEN = InternalName("taken")


def plan_under(
    base: Snapshot,
    goal: Term,
    required: Sequence[Term],
    forbidden: Sequence[Term],
    find: Callable[[Snapshot, Term], Plan],
) -> Plan:
    """A plan with a step that matches each of the `required` patterns, and none that matches a `forbidden` one.

    `find` plans for a goal in a base. The result is compared with what it gives when any step will do.
    """
    free = None
    with suppress(GaveUp):
        if (free := find(base, goal)).steps is None:
            return free
    if free and _obeys(free.steps or [], required, forbidden):
        return replace(free, restriction=Restriction(required, forbidden, free.steps or [], free.cost or 0))
    plan = find(*restricted(base, goal, required, forbidden))
    blockers = [plan.blocker] if plan.blocker else []
    for each in blockers:
        _name_steps(each, required)
        if each.way is not None and not _obeys([each.way], (), forbidden):
            each.conditions, each.reason, each.causes = [], "it is forbidden", []
        blockers += each.causes
    if free:
        best = plan if plan and (plan.cost or 0) < (free.cost or 0) else free  # which a plain `plan` may have missed
        plan.restriction = Restriction(required, forbidden, best.steps or [], best.cost or 0)
    return plan


def _name_steps(blocker: Blocker, required: Sequence[Term]) -> None:
    """Put the required steps in the place of the facts that stand for their having been taken."""
    patterns: dict[Term, Term] = {_mark(pattern): pattern for pattern in required}
    blocker.steps = [patterns[goal.term] for goal in blocker.conditions if goal.term in patterns]
    blocker.conditions = [goal for goal in blocker.conditions if goal.term not in patterns]
    if blocker.steps and len(blocker.steps) + len(blocker.conditions) > 1:
        blocker.reason = blocker.reason.replace("they never hold together", "no plan has them all")
    elif blocker.steps and not blocker.causes:
        blocker.reason = "it can never be taken"


def _mark(pattern: Term) -> Term:
    """The fact that holds once a step that matches the pattern has been taken."""
    return Struct(_TAKEN, (write(pattern),))


def check_patterns(base: Snapshot, patterns: Sequence[Term], source: Source | None) -> None:
    """Refuse a pattern that no step could match, as a misspelt one would forbid nothing."""
    heads = [operator.head for operator in operators(base)]
    for pattern in patterns:
        base.check_spelling(pattern, source)
        if type(pattern) is Var or all(unify(rename(pattern), head) is None for head in heads):
            name = "" if type(pattern) is Var else key_of(pattern)[0]
            namesakes = [f"; its steps are `{write(head)}`" for head in heads if key_of(head)[0] == name]
            advice = namesakes[0] if namesakes else did_you_mean(name, [key_of(head)[0] for head in heads])
            raise KBError(f"no step matches `{write(pattern)}`{advice}", source)


def restricted(
    base: Snapshot, goal: Term, required: Sequence[Term], forbidden: Sequence[Term]
) -> tuple[Snapshot, Term]:
    """A base whose operators refuse the forbidden steps and note the required ones, and a goal that asks for those."""
    marks = list(map(_mark, required))

    def sections(operator: Operator) -> dict[str, list[Term]]:
        bans = [negate(test) for pattern in forbidden if (test := _matching(operator, pattern))]
        tests = [(_matching(operator, pattern), mark) for pattern, mark in zip(required, marks)]
        return {"pre": bans, "add": [Struct("->", (test, mark)) for test, mark in tests if test]}

    return extended(base, sections, [Statement("relation", indicator((_TAKEN, 1)))]), conjoin([goal, *marks])


def extended(
    base: Snapshot, more: Callable[[Operator], dict[str, list[Term]]], statements: Sequence[Statement]
) -> Snapshot:
    """An overlay with these statements, in which each operator has `more` items in some of its sections."""
    change = Change(declare=list(statements))
    for operator in operators(base):
        old = operator.statement
        if added := {key: conjoin([*old.items(key), *items]) for key, items in more(operator).items() if items}:
            change.withdraw.append(old)
            change.declare.append(replace(old, sections=old.sections | added))
    return base.overlay(change)


def _matching(operator: Operator, pattern: Term) -> Term | None:
    """A goal that holds of the operator's steps which match a pattern, or None if none can."""
    if unify(pattern := rename(pattern), operator.head) is None:
        return None
    uses = list[Term](occurrences([pattern]))
    pairs = zip(args_of(operator.head), args_of(pattern))
    return conjoin([Struct("=", (own, wanted)) for own, wanted in pairs if uses.count(wanted) != 1])


def _obeys(steps: Sequence[Term], required: Sequence[Term], forbidden: Sequence[Term]) -> bool:
    taken = [any(match(pattern, step) is not None for step in steps) for pattern in (*required, *forbidden)]
    return taken == [True] * len(required) + [False] * len(forbidden)
