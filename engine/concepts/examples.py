"""Finding the plan in which an example plays the target's part."""

from collections.abc import Collection, Sequence

from ...kb.change import Change
from ...kb.errors import KBError
from ...kb.syntax.writer import write
from ...kb.terms import Term, Var, args_of, row_order, subterms, variables
from ...kb.unify import substitute
from ..base import Base
from ..planning.plans import find_plan
from ..planning.steps import Simulation
from ..planning.validation import validate
from .definition import Purpose
from .objects import facts_about, mentions, swapped, traits

MAX_RIVALS = 30  # objects that are set aside, one by one, so that a plan has to use the example


def with_plan(
    base: Base, purpose: Purpose, example: Term | None, steps: Sequence[Term] | None
) -> tuple[Term, list[Term]]:
    """An example and its plan, of which either or both may be given."""
    goal, target, source = purpose.goal, purpose.target, purpose.source
    if example is None:
        if steps is None:
            plan = find_plan(base, goal, True, source)
            if plan.steps is None:
                raise KBError(f"no plan achieves `{write(goal)}`; `plan` says what stands in the way", source)
            return plan.bindings[target], plan.steps
        if target in variables(*steps):
            raise KBError(f"the plan has the variable `{target.name}`; give its value with `example:`", source)
        _check(base, purpose, goal, steps)
        with Simulation(base, source) as simulation:
            for step in steps:
                simulation.take(step)
            answers = [(answer[target],) for answer in base.solve(goal)]
        return min(answers, key=lambda answer: (not mentions(steps, answer[0]), row_order(answer)))[0], list(steps)
    instance, in_goal = substitute(goal, {target: example}), target in variables(goal)
    if steps is not None:
        steps = [substitute(step, {target: example}) for step in steps]
        _check(base, purpose, instance, steps)
        if not in_goal and not mentions(steps, example):
            raise KBError(
                f"neither the goal nor the plan mentions `{write(example)}`; choose one of their objects", source
            )
        return example, steps
    found = find_plan(base, instance, True, source).steps if in_goal else _plan_using(base, purpose, example)
    if found is None:
        using = "" if in_goal else f" with `{write(example)}`"
        raise KBError(f"no plan achieves `{write(instance)}`{using}; choose another example, or give a `plan:`", source)
    return example, found


def _check(base: Base, purpose: Purpose, goal: Term, steps: Sequence[Term]) -> None:
    result = validate(base, goal, steps, purpose.source)
    if not result.valid:
        raise KBError(f"the plan does not achieve `{write(goal)}`: {result.problem}", purpose.source)


def _plan_using(base: Base, purpose: Purpose, example: Term) -> list[Term] | None:
    """Asking only that a plan mention the example would get an idle step with it, so its rivals are set aside."""
    goal, hidden = purpose.goal, list[Term]()
    for _ in range(MAX_RIVALS):
        with base.supposing(Change.of(remove=hidden)):
            steps = find_plan(base, goal, True, purpose.source).steps
        if steps is None:
            return None
        if mentions(steps, example):
            return steps if validate(base, goal, steps).valid else None
        if (rival := most_like(base, example, steps, set(subterms(goal)))) is None:
            return None
        if validate(base, goal, own := [swapped(step, rival, example) for step in steps]).valid:
            return own
        hidden += facts_about(base, rival)
    return None


def most_like(base: Base, example: Term, steps: Sequence[Term], apart: Collection[Term]) -> Term | None:
    """The object of a plan that the facts describe most as they do the example."""
    own = traits(base, example)
    things = {thing for step in steps for thing in args_of(step) if thing not in apart and type(thing) is not Var}
    likeness = {thing: len(own & traits(base, thing)) for thing in things}
    return min(filter(likeness.get, things), key=lambda thing: (-likeness[thing], row_order([thing])), default=None)
