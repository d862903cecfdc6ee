"""The rows of the computed relations. An argument of None is not given, and every row agrees with those that are."""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import product

from ....kb.terms import InternalName, Row, Term
from ...core.snapshot import Snapshot
from ..catalog import Catalog, catalog
from ..decimals import as_term, as_terms, rounded
from ..model import Axis
from ..predicates import OF_ANY_MODEL
from .leads import finding_lead, findings_of, state_leads

Given = Term | None
Rows = Iterator[Row]


def rows(base: Snapshot, relation: str, name: Given, *given: Given) -> Rows:
    """The rows of a relation, lazily. Its models are read at once, so that their faults are raised here."""
    known = catalog(base)
    if relation in OF_ANY_MODEL:
        models = map(known.find, known.names() if name is None else [name])
        names = [(model if relation == "cell_utility" else model.complete()).name for model in models if model]
    else:
        names = list(known.recipes) if name is None else [name] if name in known.recipes else []
        for each in names:
            known.abstraction(each)
    return ((each, *row) for each in names for row in _RELATIONS[relation](known, each, *given))


def _places(names: Axis, given: Given) -> Sequence[int]:
    return range(len(names)) if given is None else [names.places[given]] if given in names.places else []


def _category(known: Catalog, name: Term, category: Given, member: Given) -> Rows:
    abstraction = known.abstraction(name)
    if member is None:
        for place in _places(abstraction.names, category):
            yield from ((abstraction.names[place], each) for each in abstraction.categories[place].members)
    elif (own := abstraction.category_of(member)) and category in (None, own.name):
        yield own.name, member


def _same_category(known: Catalog, name: Term, one: Given, other: Given) -> Rows:
    abstraction = known.abstraction(name)
    if one is None and other is not None:
        yield from (row[::-1] for row in _same_category(known, name, other, None))
        return
    for member in abstraction.items if one is None else [one]:
        if (category := abstraction.category_of(member)) is None:
            continue
        if other is None:
            yield from ((member, each) for each in category.members)
        elif abstraction.category_of(other) is category:
            yield member, other


def _category_span(known: Catalog, name: Term, category: Given) -> Rows:
    abstraction = known.abstraction(name)
    for place in _places(abstraction.names, category):
        yield abstraction.names[place], abstraction.categories[place].span


def _joins_at(known: Catalog, name: Term, one: Given, other: Given) -> Rows:
    abstraction = known.abstraction(name)
    items, tree = abstraction.items, abstraction.tree
    if tree is None:
        return
    if one is None and other is not None:
        yield from ((right, left, span) for left, right, span in _joins_at(known, name, other, None))
    elif other is None:
        spans = [*as_terms(tree.spans), 0]  # a leaf joins itself at merge -1
        for leaf in _places(items, one):
            yield from ((items[leaf], each, spans[merge]) for each, merge in zip(items, tree.joins(leaf).tolist()))
    elif one in items.places and other in items.places:
        yield one, other, 0 if one == other else as_term(tree.spans[tree.join(items.places[one], items.places[other])])


def _best_action(known: Catalog, name: Term) -> Rows:
    model = known.model(name)
    yield (model.actions[model.choice.best],)


def _expected_utility(known: Catalog, name: Term, action: Given) -> Rows:
    model = known.model(name)
    for place in _places(model.actions, action):
        yield model.actions[place], as_term(model.choice.expected[place])


def _utility(known: Catalog, name: Term, action: Given, state: Given) -> Rows:
    model = known.model(name)
    for row in _places(model.actions, action):
        for column in _places(model.states, state):
            if not math.isnan(value := model.utilities.item(row, column)):
                yield model.actions[row], model.states[column], as_term(value)


def _probability(known: Catalog, name: Term, state: Given) -> Rows:
    model = known.model(name)
    places = list(_places(model.states, state))
    yield from zip([model.states[place] for place in places], as_terms(rounded(model.probabilities[places])))


def _likelihood(known: Catalog, name: Term, finding: Given, state: Given) -> Rows:
    states, tables = known.model(name).states, known.likelihoods(name)
    for each in tables if finding is None else tables.keys() & [finding]:
        for place in _places(states, state):
            if not math.isnan(chance := tables[each][place]):
                yield each, states[place], as_term(chance)


def _category_action(known: Catalog, name: Term, category: Given) -> Rows:
    abstraction = known.abstraction(name)
    for place in _places(abstraction.names, category):
        yield abstraction.names[place], abstraction.source.actions[abstraction.kept[place]]


def _pairs(actions: Axis, action: Given, other: Given) -> Iterator[tuple[Term, Term]]:
    pairs = product(_places(actions, action), _places(actions, other))
    return ((actions[first], actions[second]) for first, second in pairs if first != second)


def _state_lead(known: Catalog, name: Term, action: Given, other: Given, state: Given) -> Rows:
    model = known.model(name)
    states = model.detailed.states
    for pair in _pairs(model.actions, action, other):
        leads = state_leads(model, *pair)
        yield from ((*pair, states[place], as_term(leads[place])) for place in _places(states, state))


def _finding_lead(known: Catalog, name: Term, action: Given, other: Given, finding: Given) -> Rows:
    model = known.model(name)
    for each in [each for each in findings_of(model) if finding in (None, each)]:
        for pair in _pairs(model.actions, action, other):
            yield *pair, each, finding_lead(known.base, model, *pair, each)


_RELATIONS: dict[str, Callable[..., Rows]] = {
    "category": _category,
    "same_category": _same_category,
    "category_span": _category_span,
    "joins_at": _joins_at,
    "best_action": _best_action,
    "expected_utility": _expected_utility,
    "cell_utility": _utility,
    "category_action": _category_action,
    "state_lead": _state_lead,
    "finding_lead": _finding_lead,
    InternalName("likelihood"): _likelihood,
    InternalName("utility"): _utility,
    InternalName("probability"): _probability,
}
