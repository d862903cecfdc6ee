"""The methods of `KnowledgeBase` for decision models."""

from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

from ...kb.clauses import Statement
from ...kb.goals import negate
from ...kb.terms import Struct, Term, Var, list_items, make_list
from ...kb.values import from_python
from ..decisions.derived import define_relations
from ..decisions.predicates import LIKELIHOOD
from . import features
from .facade import Arguments, Facade, changing, one_or_many

Given: TypeAlias = Mapping[Term, float] | Iterable[tuple[Term, float]] | str | None
Evidence: TypeAlias = Iterable[object] | Mapping[Term, object]


class Deciding(Facade):
    """Models, states, actions and attributes are given as values, so `"New York"` needs no quotes of its own."""

    def __init__(self) -> None:
        super().__init__()
        define_relations(self.base)

    @changing
    def abstract(
        self,
        model: Term,
        /,
        *,
        name: str | None = None,
        by: str | None = None,
        over: str | None = None,
        tolerance: float | None = None,
        distance: float | None = None,
        groups: int | None = None,
        loss: float | None = None,
        cost: float | None = None,
        metric: str | None = None,
        linkage: str | None = None,
        states: Iterable[object] | None = None,
        actions: Iterable[object] | None = None,
        given: Given = None,
        evidence: Evidence = (),
    ) -> "features.Categories":
        """Group a model's states or actions by utility, and keep the categories as derived facts."""
        cuts = {"tolerance": tolerance, "distance": distance, "groups": groups, "loss": loss, "cost": cost}
        options = {"name": name, "by": by, "over": over, **cuts, "metric": metric, "linkage": linkage}
        sections = {key: from_python(value) for key, value in options.items() if value is not None}
        subsets = {"states": states, "actions": actions}
        sections |= {key: make_list(_values(items)) for key, items in subsets.items() if items is not None}
        context = {"given": _beliefs(given), "evidence": self._evidence(evidence) or None}
        sections |= {key: make_list(items) for key, items in context.items() if items is not None}
        return features.abstract(self.base, Statement("abstract", from_python(model), sections))

    def decide(
        self,
        model: Term,
        /,
        *,
        given: Given = None,
        evidence: Evidence = (),
    ) -> "features.Decision":
        """The action of greatest expected utility.

        `evidence` lists findings, or maps each variable to its value, to a list of values, or to whether it is present.
        `given` and `evidence` may each also be one text, as the command writes it.
        """
        return features.decide(self.base, from_python(model), _beliefs(given), self._evidence(evidence))

    def investigate(self, model: Term, /, *, given: Given = None, evidence: Evidence = ()) -> "features.Investigations":
        """What learning each finding would be worth before acting. The sections are those of `decide`."""
        return features.investigate(self.base, from_python(model), _beliefs(given), self._evidence(evidence))

    def _evidence(self, evidence: Evidence) -> list[Term]:
        findings: list[Term] = []
        for item in _items(evidence):
            is_pair = isinstance(item, tuple) and len(item) == 2
            findings += [_observation(*item)] if is_pair else self._findings(from_python(item))
        return findings

    def _findings(self, item: Term) -> list[Term]:
        """The findings that one item of evidence names. Text that is no finding may be as the command writes it."""
        if isinstance(item, str) and (item.startswith(("not ", "[")) or "=" in item):
            with self.base as base:
                if not base.store.facts(Struct(LIKELIHOOD[0], (Var(), item, Var(), Var()))):
                    is_name = item[0] != "[" and "=" not in item
                    return [negate(item.removeprefix("not "))] if is_name else Arguments().items(item)
        return [item]

    def sweep(
        self,
        model: Term,
        /,
        attribute: Term | None = None,
        *,
        probability: Term | None = None,
        steps: int | None = None,
        given: Given = None,
        evidence: Evidence = (),
    ) -> "features.Sweep | features.Thresholds":
        """How the best action changes as an attribute's weight, or a state's probability, goes from 0 to 1.

        For an abstraction and an attribute, it is how the categories change.
        """
        weight, state, count = (None if each is None else from_python(each) for each in (attribute, probability, steps))
        context = _beliefs(given), self._evidence(evidence)
        return features.sweep(self.base, from_python(model), weight, state, count, *context)


def _items(items: object) -> Iterable[Any]:
    """The items of a collection, the pairs of a dictionary, or one value alone."""
    return items.items() if isinstance(items, Mapping) else one_or_many(items)


def _values(items: object) -> list[Term]:
    """The terms for a collection of Python values, or for one value alone."""
    return list(map(from_python, one_or_many(items)))


def _observation(name: object, seen: object) -> Term:
    """The item of evidence for a variable and what was seen of it."""
    variable = from_python(name)
    if isinstance(seen, str):
        return Struct("=", (variable, from_python(seen)))
    value = from_python(list(seen) if isinstance(seen, set | frozenset) else seen)
    if value not in ("true", "false"):
        return Struct("=", (variable, value))
    return variable if value == "true" else negate(variable)


def _beliefs(given: object) -> list[Term] | None:
    """The items of `given:` as terms `State = P`. What is no pair is left for `decide` to refuse."""
    if given is None:
        return None
    if isinstance(given, str):
        return Arguments().items(given)
    items = map(from_python, _items(given))
    return [Struct("=", tuple(pair)) if len(pair := list_items(item) or ()) == 2 else item for item in items]
