"""Finding the plan in which an example plays the target's part."""

from collections.abc import Collection, Sequence
from functools import reduce

from ....kb.change import Change
from ....kb.errors import KBError, Source
from ....kb.goals import TRUE
from ....kb.syntax.writer import write
from ....kb.terms import Term, Var, args_of, is_ground, standard_order, subterms, variables
from ....kb.unify import resolve, substitute, unify
from ...core.base import Base
from ...planning.domain import operators
from ...planning.effort import GaveUp
from ...planning.plans import Plan, find_plan
from ...planning.validation import validate
from .definition import Purpose
from .objects import facts_about, mentions, swapped, traits

MAX_RIVALS = 30  # objects that are set aside, one by one, so that a plan has to use the example; each costs a search


def with_plan(
    base: Base, purpose: Purpose, example: Term | None, steps: Sequence[Term] | None, optimal: bool = True
) -> tuple[Term, list[Term]]:
    """An example and a valid plan for it. If one of the two is not given, it is found."""
    if example is not None:
        return example, _planned(base, purpose, example, optimal) if steps is None else _checked(
            base, purpose, example, steps
        )
    assert steps is not None
    if purpose.target in variables(*steps):
        return with_plan(base, purpose, _example_for(base, purpose, steps), steps)
    return _example_in(base, purpose, steps), list(steps)


def plan_for(base: Base, goal: Term, optimal: bool, source: Source | None) -> Plan:
    """A plan for the goal. If the search gives up, the error advises the user to give the steps with `plan:`."""
    try:
        return find_plan(base, goal, optimal, source, explains=False)
    except GaveUp:
        raise gave_up(goal, source) from None


def gave_up(goal: Term, source: Source | None) -> GaveUp:
    advice = "give the steps with `plan:`; the `plan` command can search for longer"
    return GaveUp(f"the search for a plan that achieves `{write(goal)}` gave up; {advice}", source)


def _example_for(base: Base, purpose: Purpose, steps: Sequence[Term]) -> Term:
    """The first value, in standard order, with which a plan that leaves the target open works."""
    target, source = purpose.target, purpose.source
    first = next(i for i, step in enumerate(steps) if target in variables(step))
    state, things = state_after(base, TRUE, steps[:first], source), set[Term]()
    for operator in operators(base):
        if (unifier := unify(operator.head, steps[first])) is not None:
            answers = state.solve(resolve(operator.precondition, unifier))
            things.update(substitute(resolve(target, unifier), answer) for answer in answers)
    for thing in sorted(filter(is_ground, things), key=standard_order):
        goal, *ground = [substitute(term, {target: thing}) for term in (purpose.goal, *steps)]
        if validate(base, goal, ground, source).valid:
            return thing
    raise KBError(f"the plan works with no object as `{target.name}`; give an `example:` to see what fails", source)


def _example_in(base: Base, purpose: Purpose, steps: Sequence[Term]) -> Term:
    """The target's value in the goal once the steps are taken. Of several, one that the steps mention is preferred."""
    things = [
        answer[purpose.target] for answer in state_after(base, purpose.goal, steps, purpose.source).solve(purpose.goal)
    ]
    return min(things, key=lambda thing: (not mentions(steps, thing), standard_order(thing)))


def _checked(base: Base, purpose: Purpose, example: Term, steps: Sequence[Term]) -> list[Term]:
    goal, *ground = [substitute(term, {purpose.target: example}) for term in (purpose.goal, *steps)]
    state_after(base, goal, ground, purpose.source)
    if goal == purpose.goal and not mentions(ground, example):
        message = f"neither the goal nor the plan mentions `{write(example)}`; choose one of their objects"
        raise KBError(message, purpose.source)
    return ground


def _planned(base: Base, purpose: Purpose, example: Term, optimal: bool) -> list[Term]:
    goal = substitute(purpose.goal, {purpose.target: example})
    in_goal = goal != purpose.goal
    steps = (
        plan_for(base, goal, optimal, purpose.source).steps if in_goal else _plan_using(base, purpose, example, optimal)
    )
    if steps is None:
        using = "" if in_goal else f" with `{write(example)}`"
        advice = "choose another example, or give a `plan:`"
        raise KBError(f"no plan achieves `{write(goal)}`{using}; {advice}", purpose.source)
    return steps


def state_after(base: Base, goal: Term, steps: Sequence[Term], source: Source | None) -> Base:
    """The state that the steps lead to. It is an error if they do not achieve the goal."""
    result = validate(base, goal, steps, source)
    if not result.valid:
        raise KBError(f"the plan does not achieve `{write(goal)}`: {result.problem}", source)
    return reduce(lambda state, transition: state.overlay(transition.change), result.transitions, base)


def _plan_using(base: Base, purpose: Purpose, example: Term, optimal: bool) -> list[Term] | None:
    """A plan that needs the example, which the goal does not name; or None.

    Asking only that a plan mention it would get an idle step. So the objects that plans use in its place are hidden.
    """
    goal, hidden = purpose.goal, list[Term]()
    for _ in range(MAX_RIVALS):
        steps = plan_for(base.overlay(Change.of(remove=hidden)), goal, optimal, purpose.source).steps
        if steps is None:
            return None
        if mentions(steps, example):
            return steps if validate(base, goal, steps).valid else None
        if (rival := _most_like(base, example, steps, set(subterms(goal)))) is None:
            return None
        if validate(base, goal, own := [swapped(step, rival, example) for step in steps]).valid:
            return own
        hidden += facts_about(base, rival)
    return None


def _most_like(base: Base, example: Term, steps: Sequence[Term], apart: Collection[Term]) -> Term | None:
    """The object of a plan that the facts describe most as they do the example."""
    own = traits(base, example)
    things = {thing for step in steps for thing in args_of(step) if thing not in apart and type(thing) is not Var}
    likeness = {thing: len(own & traits(base, thing)) for thing in things}
    return min(filter(likeness.get, things), key=lambda thing: (-likeness[thing], standard_order(thing)), default=None)
