"""`why` and `whynot` for categories and decisions."""

from collections.abc import Callable

import numpy as np

from ...kb.syntax.writer import write
from ...kb.terms import Struct, Term, Var, args_of, is_ground, key_of, struct
from ...kb.unify import substitute
from ..base import Base
from ..explain.computed import Reasons
from ..report.model import counted
from .abstraction import Abstraction
from .catalog import catalog
from .cells import cell, probability
from .decimals import as_term
from .model import Model
from .spans import Gap, gap

_MAX_TERMS = 12  # of a sum that a proof shows


def why(base: Base, goal: Term) -> Reasons:
    relation, (name, *args), known = key_of(goal)[0], args_of(goal), catalog(base)
    if relation in ("best_action", "expected_utility"):
        reasons = (_why_best if relation == "best_action" else _why_expected)(base, known.model(name), args[0])
    else:
        reasons = _WHY[relation](base, known.abstraction(name), *args)
    return reasons._replace(source=known.recipes[name].source if name in known.recipes else None)


def _why_together(base: Base, abstraction: Abstraction, one: Term, other: Term) -> Reasons:
    """For two members of a category, of which one may be its name."""
    recipe, asked = abstraction.recipe, [abstraction.items.place(each) for each in (one, other)]
    label = abstraction.groups.labels[asked[0]]
    name, members, span = abstraction.categories[label]
    widest = gap(abstraction, abstraction.groups.members[label])
    own = [goal for member in asked if member not in widest.ends for goal in widest.cell(base, member).goals]
    goals = [Struct("category_span", (recipe.name, name, span)), *own]
    if recipe.cut == "tolerance":
        goals.append(Struct("=<", (span, recipe.level)))
    elif abstraction.tree and one != other:
        goals += _level_test(abstraction, abstraction.tree.join(*asked))
    size = counted(len(members), abstraction.items.noun)
    return Reasons(list(dict.fromkeys(goals)), f"{write(name)} holds {size} at {recipe.cut} {write(recipe.level)}")


def _level_test(abstraction: Abstraction, merge: int) -> list[Term]:
    """What must hold for a merge to be made: its span or distance is low enough, or it leaves enough groups."""
    recipe, tree = abstraction.recipe, abstraction.tree
    assert tree is not None
    if recipe.cut in ("tolerance", "distance"):
        heights = tree.spans if recipe.cut == "tolerance" else tree.distances
        return [Struct("=<", (as_term(heights[merge]), recipe.level))]
    return [Struct(">=", (tree.leaves - merge - 1, len(abstraction.groups)))]


def _why_span(base: Base, abstraction: Abstraction, category: Term, _: Term) -> Reasons:
    members = abstraction.groups.members[abstraction.names.place(category)]
    widest = gap(abstraction, members)
    if len(members) == 1:
        return Reasons(widest.cell(base, members[0]).goals, "it has one member")
    return Reasons(widest.goals(base), widest.wording)


def _why_joins(base: Base, abstraction: Abstraction, one: Term, other: Term, _: Term) -> Reasons:
    tree, asked = abstraction.tree, [abstraction.items.place(each) for each in (one, other)]
    if tree is None or one == other:
        return Reasons([], "a leaf is with itself from the start")
    members = sorted(tree.members(tree.leaves + tree.join(*asked)).tolist())
    widest = gap(abstraction, members, asked)
    return Reasons(widest.goals(base), f"in a group of {len(members):,}, where {widest.wording}")


def _why_utility(base: Base, abstraction: Abstraction, action: Term, state: Term, _: Term) -> Reasons:
    source = abstraction.source
    if abstraction.recipe.over == "actions":
        return Reasons(cell(base, source, action, state).goals, "the best action of its category stands for it")
    members = abstraction.categories[abstraction.names.place(state)].members
    return _weighted_sum(base, source, action, members, "the mean")


def _why_probability(base: Base, abstraction: Abstraction, state: Term, _: Term) -> Reasons:
    members = [state]
    if abstraction.recipe.over == "states":
        members = abstraction.categories[abstraction.names.place(state)].members
    goals = [goal for member in members[:_MAX_TERMS] for goal in probability(base, abstraction.source, member)]
    return Reasons(goals, f"the share of {len(members):,} among {counted(len(abstraction.source.states), 'state')}")


def _why_expected(base: Base, model: Model, action: Term) -> Reasons:
    return _weighted_sum(base, model, action, model.states, "the expectation")


def _weighted_sum(base: Base, model: Model, action: Term, states: list[Term], what: str) -> Reasons:
    likeliest = sorted(states, key=lambda state: -model.probabilities[model.states.place(state)])[:_MAX_TERMS]
    goals = [
        goal
        for state in likeliest
        for goal in (*probability(base, model, state), *cell(base, model, action, state).goals)
    ]
    shown = f", of which the {_MAX_TERMS} most probable are shown" if len(states) > _MAX_TERMS else ""
    return Reasons(list(dict.fromkeys(goals)), f"{what} over {counted(len(states), 'state')}{shown}")


def _why_best(_: Base, model: Model, action: Term) -> Reasons:
    expected, best = model.choice
    if len(expected) == 1:
        return Reasons([_expected(model, best)], "it is the only action")
    second = int(np.where(np.arange(len(expected)) == best, -np.inf, expected).argmax())
    note = f"{write(model.actions[second])} comes next"
    return Reasons([_expected(model, best), _expected(model, second), _beats(model, best, second)], note)


def _expected(model: Model, action: int) -> Term:
    return Struct("expected_utility", (model.name, model.actions[action], as_term(model.choice.expected[action])))


def _beats(model: Model, action: int, other: int) -> Term:
    """The test that picks between the best action and another. A tie goes by standard order."""
    expected, best = model.choice
    if best == min(action, other) and expected[action + other - best] >= expected[best]:
        return Struct("@<", (model.actions[action], model.actions[other]))
    return Struct(">", (as_term(expected[action]), as_term(expected[other])))


_WHY: dict[str, Callable[..., Reasons]] = {
    "category": _why_together,
    "same_category": _why_together,
    "category_span": _why_span,
    "joins_at": _why_joins,
    "$utility": _why_utility,
    "$probability": _why_probability,
}


def whynot(base: Base, goal: Term) -> Reasons:
    relation, (name, *args), known = key_of(goal)[0], args_of(goal), catalog(base)
    if not is_ground(name):
        return _nearest(base, goal)
    if relation in ("best_action", "expected_utility"):
        if (model := known.find(name)) is None:
            return Reasons([goal], f"there is no decision model {write(name)}")
        if is_ground(args[0]) and args[0] not in model.actions.places:
            return Reasons([goal], f"{write(name)} has no action {write(args[0])}")
        if relation == "expected_utility" or not is_ground(args[0]):
            return _nearest(base, goal)
        asked, best = model.actions.place(args[0]), model.choice.best
        goals = [_expected(model, asked), _expected(model, best), _beats(model, asked, best)]
        return Reasons(goals, f"the best is {write(model.actions[best])}")
    if name not in known.recipes:
        return Reasons([goal], f"there is no abstraction {write(name)}")
    return _whynot_in(base, known.abstraction(name), goal)._replace(source=known.recipes[name].source)


def _whynot_in(base: Base, abstraction: Abstraction, goal: Term) -> Reasons:
    relation, (name, *args), items = key_of(goal)[0], args_of(goal), abstraction.items
    if relation.startswith("$"):
        return _nearest(base, struct(relation[1:], name, *args))
    members = [each for each in args[: 1 if relation == "category_span" else 2] if is_ground(each)]
    if strangers := [each for each in members if each not in items.places]:
        return Reasons([goal], f"{write(name)} has no {items.noun} {write(strangers[0])}")
    if relation == "joins_at" and abstraction.tree is None:
        return Reasons([goal], "`linkage: fewest` builds no tree")
    categories = [abstraction.categories[abstraction.groups.labels[items.place(each)]].name for each in members]
    if relation in ("category", "same_category") and len(set(categories)) == 2:
        return _apart(base, abstraction, *map(items.place, members))
    if relation in ("category", "category_span") and members[:1] == args[:1] and categories[0] != args[0]:
        actual = Struct("category", (name, categories[0], args[0]))
        return Reasons([actual], f"the category of {write(args[0])} is named {write(categories[0])}")
    return _nearest(base, goal)


def _nearest(base: Base, goal: Term) -> Reasons:
    """What holds instead, with another last argument."""
    instead = struct(key_of(goal)[0], *args_of(goal)[:-1], Var())
    found = [substitute(instead, answer) for answer in base.solve(instead, limit=2)]
    return Reasons(found, "it has another value") if len(found) == 1 else Reasons([goal])


def _apart(base: Base, abstraction: Abstraction, one: int, other: int) -> Reasons:
    """Either the two are too far apart, or putting them together would bring in others that are."""
    recipe, tree, items = abstraction.recipe, abstraction.tree, abstraction.items
    own = gap(abstraction, [one, other])
    if recipe.cut == "tolerance":
        widest = own if own.span > recipe.level else _obstacle(abstraction, one, other, recipe.level)
        tests: list[Term] = [Struct("=<", (widest.span, recipe.level))]
    else:
        assert tree is not None
        widest = _obstacle(abstraction, one, other, own.span)
        inside = max(abstraction.categories[abstraction.groups.labels[each]].span for each in (one, other))
        widest = own if own.span > inside or own.span >= widest.span else widest
        tests = _level_test(abstraction, tree.join(one, other))
    facts = [fact for end in widest.ends for fact in widest.cell(base, end).facts]
    if widest is own:
        return Reasons([*facts, *tests], own.wording)
    labels = abstraction.groups.labels
    ties = [
        Struct("same_category", (recipe.name, items[asked], items[end]))
        for end in widest.ends
        for asked in (one, other)
        if end != asked and labels[end] == labels[asked]
    ]
    note = f"they differ by only {write(own.span)}, but would be in one group where {widest.wording}"
    return Reasons([*ties, *facts, *tests], note)


def _obstacle(abstraction: Abstraction, one: int, other: int, limit: float) -> Gap:
    """The plainest gap above a limit in a group that would hold both: one third member if that does, else two."""
    groups, tree = abstraction.groups, abstraction.tree
    crowds = [sorted([*groups.members[groups.labels[one]], *groups.members[groups.labels[other]]])]
    if tree is not None:
        crowds.append(sorted(tree.members(tree.leaves + tree.join(one, other)).tolist()))
    for crowd in crowds:
        gaps = [gap(abstraction, [asked, _farthest(abstraction, asked, crowd)]) for asked in (one, other)]
        for found in (max(gaps, key=lambda each: each.span), gap(abstraction, crowd, [one, other])):
            if found.span > limit:
                return found
    return found


def _farthest(abstraction: Abstraction, member: int, crowd: list[int]) -> int:
    points, own = abstraction.space.points[crowd], abstraction.space.points[member]
    return crowd[abstraction.space.spans(np.maximum(points, own), np.minimum(points, own)).argmax()]
