"""The methods of `KnowledgeBase` for decision models."""

from collections.abc import Iterable, Mapping

from ...kb.clauses import Statement
from ...kb.goals import negate
from ...kb.terms import Struct, Term, Var, list_items, make_list
from ...kb.values import from_python
from ..decisions.derived import define_relations
from ..decisions.predicates import LIKELIHOOD
from . import features
from .facade import Arguments, Facade, changing, flag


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
        over: str | None = None,
        tolerance: float | None = None,
        distance: float | None = None,
        groups: int | None = None,
        cost: float | None = None,
        metric: str | None = None,
        linkage: str | None = None,
        states: Iterable[object] | None = None,
        actions: Iterable[object] | None = None,
    ) -> "features.Categories":
        """Group a model's states or actions by utility, and keep the categories as derived facts."""
        cuts = {"tolerance": tolerance, "distance": distance, "groups": groups, "cost": cost}
        options = {"name": name, "over": over, **cuts, "metric": metric, "linkage": linkage}
        sections = {key: from_python(value) for key, value in options.items() if value is not None}
        subsets = {"states": states, "actions": actions}
        sections |= {key: make_list(_values(items)) for key, items in subsets.items() if items is not None}
        return features.abstract(self.base, Statement("abstract", from_python(model), sections))

    def decide(
        self,
        model: Term,
        /,
        *,
        given: Mapping[Term, float] | Iterable[tuple[Term, float]] | str | None = None,
        evidence: Iterable[object] | Mapping[Term, bool] = (),
    ) -> "features.Decision":
        """The best action. `evidence` lists findings, or maps each to whether it is present.

        Either section may also be one text, as the command writes it.
        """
        beliefs = None if given is None else _beliefs(given)
        if isinstance(evidence, Mapping):
            findings = [
                from_python(f) if flag("evidence", seen) else negate(from_python(f)) for f, seen in evidence.items()
            ]
        else:
            findings = [finding for item in _values(evidence) for finding in self._findings(item)]
        return features.decide(self.base, from_python(model), beliefs, findings)

    def _findings(self, item: Term) -> list[Term]:
        """The findings that one item of evidence names. Text that is no finding may be `not FINDING`, or a list."""
        if isinstance(item, str) and item.startswith(("not ", "[")):
            with self.base as base:
                if not base.holds(Struct(LIKELIHOOD[0], (Var(), item, Var(), Var()))):
                    return Arguments().items(item) if item[0] == "[" else [negate(item.removeprefix("not "))]
        return [item]

    def sweep(self, abstraction: str, /, attribute: Term, *, steps: int | None = None) -> "features.Sweep":
        """How an abstraction's categories change as one attribute's weight goes from 0 to 1."""
        count = None if steps is None else from_python(steps)
        return features.sweep(self.base, from_python(abstraction), from_python(attribute), count)


def _values(items: object) -> list[Term]:
    """The terms for a collection of Python values, or for one value alone."""
    return list(map(from_python, items if isinstance(items, Iterable) and not isinstance(items, str) else [items]))


def _beliefs(given: object) -> list[Term]:
    """The items of `given:` as terms `State = P`. What is no pair is left for `decide` to refuse."""
    if isinstance(given, str):
        return Arguments().items(given)
    items = _values(given.items() if isinstance(given, Mapping) else given)
    return [Struct("=", tuple(pair)) if len(pair := list_items(item) or ()) == 2 else item for item in items]
