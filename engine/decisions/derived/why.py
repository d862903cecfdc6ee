"""`why` for categories and decisions: the goals that each derived fact rests on."""

from collections.abc import Callable

import numpy as np

from ....kb.syntax.writer import write
from ....kb.terms import InternalName, Struct, Term, args_of, key_of
from ...core.computed import Reasons
from ...core.snapshot import Snapshot
from ...report.model import counted
from ..abstraction import Abstraction
from ..arrays import Floats
from ..catalog import catalog
from ..decimals import as_term
from ..model import Model
from ..predicates import LIKELIHOOD, OF_ANY_MODEL, RELATIONS
from ..wording import figure, listed
from .keeping import why_kept_together
from .leads import telling_findings, telling_states, why_finding_lead, why_state_lead
from .premises import cell, gap, parts, probability, stated

_MAX_TERMS = 12  # of a sum that a proof shows; with two goals each, they fill a screen
_LISTED = 60  # characters of the evidence in a note


def why(base: Snapshot, goal: Term) -> Reasons:
    relation, (name, *args), known = key_of(goal)[0], args_of(goal), catalog(base)
    about = known.model(name) if relation in OF_ANY_MODEL else known.abstraction(name)
    goals, note, _, is_summary = _WHY[relation](base, about, *args)
    # A relation of ours whose name the user has taken is not there to be shown.
    goals = [each for each in goals if key_of(each) not in RELATIONS or base.kind_of(key_of(each)) == "computed"]
    source = known.recipes[name].source if name in known.recipes and not is_summary else None
    return Reasons(list(dict.fromkeys(goals)), note, source, is_summary)


def _why_together(base: Snapshot, abstraction: Abstraction, one: Term, other: Term) -> Reasons:
    """Why two members share a category. The first may be the one that it is named after."""
    recipe, asked = abstraction.recipe, [abstraction.items.place(each) for each in (one, other)]
    if recipe.by == "decision":
        return why_kept_together(base, abstraction, list(dict.fromkeys(asked)))
    label = abstraction.groups.labels[asked[0]]
    name, members, span = abstraction.categories[label]
    widest = gap(abstraction, abstraction.groups.members[label])
    own = [widest.cell(base, member) for member in asked if member not in widest.ends]
    goals: list[Term] = [Struct("category_span", (recipe.name, name, span)), *own]
    note = f"{write(name)} holds {counted(len(members), abstraction.items.noun)}"
    if recipe.cut == "tolerance":
        return Reasons([*goals, Struct("=<", (span, recipe.level))], f"{note} within tolerance {write(recipe.level)}")
    if one == other:
        return Reasons(goals, note)
    test, level = level_test(abstraction, *asked)
    return Reasons([*goals, test], f"{note}; {level}")


def level_test(abstraction: Abstraction, one: int, other: int) -> tuple[Term, str]:
    """What must hold for two leaves to be joined by a cut that is no tolerance, as a goal and in words."""
    recipe, tree = abstraction.recipe, abstraction.tree
    assert tree is not None
    merge = tree.join(one, other)
    if recipe.cut == "distance":
        distance = as_term(tree.distances[merge])
        return Struct("=<", (distance, recipe.level)), f"they join at distance {figure(distance)}"
    left, kept = tree.leaves - merge - 1, len(abstraction.groups)
    words = f"they join at the level of {counted(left, 'group')}, and the cut leaves {kept:,}"
    return Struct(">=", (left, kept)), words


def _why_span(base: Snapshot, abstraction: Abstraction, category: Term, _: Term) -> Reasons:
    members = abstraction.groups.members[abstraction.names.place(category)]
    widest = gap(abstraction, members)
    if len(members) == 1:
        return Reasons([widest.cell(base, members[0])], "it has one member")
    return Reasons(widest.goals(base), widest.wording)


def _why_joins(base: Snapshot, abstraction: Abstraction, one: Term, other: Term, _: Term) -> Reasons:
    tree, asked = abstraction.tree, [abstraction.items.place(each) for each in (one, other)]
    if tree is None or one == other:
        return Reasons([], "a leaf is with itself from the start")
    members = sorted(tree.members(tree.leaves + tree.join(*asked)).tolist())
    widest = gap(abstraction, members, asked)
    return Reasons(widest.goals(base), f"in a group of {len(members):,}, where {widest.wording}")


def _why_utility(base: Snapshot, abstraction: Abstraction, action: Term, state: Term, _: Term) -> Reasons:
    source = abstraction.source
    if abstraction.recipe.over == "actions":
        return Reasons([cell(base, source, action, state)], "the best action of its category stands for it")
    members = abstraction.categories[abstraction.names.place(state)].members
    return _terms_of_sum(base, source, action, members, "the mean")


def _why_probability(base: Snapshot, abstraction: Abstraction, state: Term, _: Term) -> Reasons:
    members = [state]
    if abstraction.recipe.over == "states":
        members = abstraction.categories[abstraction.names.place(state)].members
    goals = [goal for member in members[:_MAX_TERMS] for goal in probability(base, abstraction.source, member)]
    share = f"the share of {len(members):,} among {counted(len(abstraction.source.states), 'state')}"
    return Reasons(goals, share + _context(abstraction.source))


def _context(model: Model) -> str:
    """What to add to a note on figures that do not follow from the stated probabilities alone."""
    context = model.detailed.context
    if context is None:
        return ""
    return f", after the evidence {listed(context.evidence, _LISTED)}" if context.evidence else ", as `given:` has them"


def _why_likelihood(base: Snapshot, abstraction: Abstraction, finding: Term, state: Term, _: Term) -> Reasons:
    model = abstraction.model
    detailed = model.detailed
    members = detailed.states.at(np.flatnonzero(model.detail.state_of == model.states.place(state)))
    goals = [
        goal
        for member in members[:_MAX_TERMS]
        for goal in (*probability(base, detailed, member), *stated(base, LIKELIHOOD[0], detailed.name, finding, member))
    ]
    return Reasons(goals, f"the mean over {counted(len(members), 'state')}{_context(model)}")


def _why_action(base: Snapshot, abstraction: Abstraction, category: Term, action: Term) -> Reasons:
    if abstraction.recipe.over == "actions":
        return Reasons([], "it stands for its category")
    model, label = abstraction.model, abstraction.names.place(category)
    if len(model.actions) == 1:
        return Reasons([], "it is the only action")
    worths, best = model.utilities[:, label], model.actions.place(action)
    second = _runner_up(worths, best)
    note = f"it is worth {figure(worths[best])} there, and {write(model.actions[second])} {figure(worths[second])}"
    return Reasons(telling_states(model, action, model.actions[second], label), note)


def _why_cell(base: Snapshot, model: Model, action: Term, state: Term, _: Term) -> Reasons:
    return Reasons(parts(base, model, action, state))


def _why_expected(base: Snapshot, model: Model, action: Term, _: Term) -> Reasons:
    return _terms_of_sum(base, model, action, model.states, "the expectation")


def _terms_of_sum(base: Snapshot, model: Model, action: Term, states: list[Term], what: str) -> Reasons:
    likeliest = sorted(states, key=lambda state: -model.probabilities[model.states.place(state)])[:_MAX_TERMS]
    goals = [
        goal for state in likeliest for goal in (*probability(base, model, state), cell(base, model, action, state))
    ]
    shown = f", of which the {_MAX_TERMS} most probable are shown" if len(states) > _MAX_TERMS else ""
    return Reasons(goals, f"{what} over {counted(len(states), 'state')}{_context(model)}{shown}")


def _why_best(base: Snapshot, model: Model, action: Term) -> Reasons:
    expected, best = model.choice
    if len(expected) == 1:
        return Reasons(
            [Struct("expected_utility", (model.name, action, as_term(expected[0])))], "it is the only action"
        )
    second = _runner_up(expected, best)
    note = f"{write(model.actions[second])} comes next"
    return Reasons([*differences(base, model, second), beats(model, best, second)], note)


def _runner_up(worths: Floats, best: int) -> int:
    return int(np.where(np.arange(len(worths)) == best, -np.inf, worths).argmax())


def differences(base: Snapshot, model: Model, other: int) -> list[Term]:
    """The goals for the few states and findings that do most to put the best action ahead of another."""
    actions = model.actions[model.choice.best], model.actions[other]
    return [*telling_states(model, *actions), *telling_findings(base, model, *actions)]


def beats(model: Model, action: int, other: int) -> Term:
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
    "best_action": _why_best,
    "expected_utility": _why_expected,
    "cell_utility": _why_cell,
    "category_action": _why_action,
    "state_lead": why_state_lead,
    "finding_lead": why_finding_lead,
    InternalName("likelihood"): _why_likelihood,
    InternalName("utility"): _why_utility,
    InternalName("probability"): _why_probability,
}
