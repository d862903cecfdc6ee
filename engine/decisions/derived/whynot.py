"""`whynot` for categories and decisions: the cells, and the failed test, that stand in the way."""

import numpy as np

from ....kb.syntax.writer import write
from ....kb.terms import Struct, Term, Var, args_of, is_ground, is_internal, key_of, struct
from ....kb.unify import substitute
from ...core.computed import Reasons
from ...core.snapshot import Snapshot
from ..abstraction import Abstraction
from ..catalog import catalog
from ..predicates import OF_ANY_MODEL
from ..wording import figure
from .keeping import why_kept_apart
from .leads import findings_of
from .premises import Gap, gap
from .why import beats, differences, level_test


def whynot(base: Snapshot, goal: Term) -> Reasons:
    relation, (name, *args), known = key_of(goal)[0], args_of(goal), catalog(base)
    if not is_ground(name):
        return _nearest(base, goal)
    if relation in OF_ANY_MODEL:
        if (model := known.find(name)) is None:
            return Reasons([goal], f"there is no decision model {write(name)}")
        if is_ground(args[0]) and args[0] not in model.actions.places:
            return Reasons([goal], f"{write(name)} has no action {write(args[0])}")
        if relation in ("state_lead", "finding_lead") and is_ground(about := args[2]):
            noun = relation.removesuffix("_lead")
            if about not in (model.detailed.states if noun == "state" else findings_of(model)):
                return Reasons([goal], f"{write(name)} has no {noun} {write(about)}")
        if relation != "best_action" or not is_ground(args[0]):
            return _nearest(base, goal)
        asked, best = model.actions.place(args[0]), model.choice.best
        goals = [*differences(base, model, asked), beats(model, asked, best)]
        return Reasons(goals, f"the best is {write(model.actions[best])}")
    if name not in known.recipes:
        return Reasons([goal], f"there is no abstraction {write(name)}")
    return _whynot_in(base, known.abstraction(name), goal)._replace(source=known.recipes[name].source)


def _whynot_in(base: Snapshot, abstraction: Abstraction, goal: Term) -> Reasons:
    relation, (name, *args), items = key_of(goal)[0], args_of(goal), abstraction.items
    if is_internal(key_of(goal)):
        return _nearest(base, struct(str(relation), name, *args))
    members = [each for each in args[: 1 if relation in ("category_span", "category_action") else 2] if is_ground(each)]
    if strangers := [each for each in members if each not in items.places]:
        return Reasons([goal], f"{write(name)} has no {items.noun} {write(strangers[0])}")
    by_decision = abstraction.recipe.by == "decision"
    if relation == "joins_at" and abstraction.tree is None:
        return Reasons([goal], f"`{'by: decision' if by_decision else 'linkage: fewest'}` builds no tree")
    categories = [abstraction.categories[abstraction.groups.labels[items.place(each)]].name for each in members]
    if relation in ("category", "same_category") and len(set(categories)) == 2:
        return (why_kept_apart if by_decision else _apart)(base, abstraction, *map(items.place, members))
    if (
        relation in ("category", "category_span", "category_action")
        and members[:1] == args[:1]
        and categories[0] != args[0]
    ):
        actual = Struct("category", (name, categories[0], args[0]))
        return Reasons([actual], f"the category of {write(args[0])} is named {write(categories[0])}")
    return _nearest(base, goal)


def _nearest(base: Snapshot, goal: Term) -> Reasons:
    """The one goal that holds with another last argument, if there is just one; or else the goal itself."""
    instead = struct(key_of(goal)[0], *args_of(goal)[:-1], Var())
    found = [substitute(instead, answer) for answer in base.solve(instead, limit=2)]
    return Reasons(found, "it has another value") if len(found) == 1 else Reasons([goal])


def _apart(base: Snapshot, abstraction: Abstraction, one: int, other: int) -> Reasons:
    """Why two members are in different categories: they are too far apart, or would bring in others that are."""
    recipe, items, labels = abstraction.recipe, abstraction.items, abstraction.groups.labels
    own, by_tolerance = gap(abstraction, [one, other]), recipe.cut == "tolerance"
    # With no tolerance to go by, they are close if they are no further apart than the members of their categories.
    limit = recipe.level if by_tolerance else max(abstraction.categories[labels[each]].span for each in (one, other))
    widest = own if own.span > limit else _obstacle(abstraction, one, other, limit) or own
    ties = [
        Struct("same_category", (recipe.name, items[asked], items[end]))
        for end in widest.ends
        for asked in (one, other)
        if end != asked and labels[end] == labels[asked]
    ]
    goals = [*ties, *(widest.cell(base, end) for end in widest.ends)]
    note = widest.wording
    if widest is not own:
        note = f"they differ by only {figure(own.span)}, but would be in one group where {note}"
    if by_tolerance:
        return Reasons([*goals, Struct("=<", (widest.span, limit))], note)
    test, level = level_test(abstraction, one, other)
    return Reasons([*goals, test], f"{note}; {level}")


def _obstacle(abstraction: Abstraction, one: int, other: int, limit: float) -> Gap | None:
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
    return None


def _farthest(abstraction: Abstraction, member: int, crowd: list[int]) -> int:
    points, own = abstraction.space.points[crowd], abstraction.space.points[member]
    return crowd[abstraction.space.spans(np.maximum(points, own), np.minimum(points, own)).argmax()]
