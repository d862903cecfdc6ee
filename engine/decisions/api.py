"""The methods of `KnowledgeBase` for decision models."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

from ...kb.clauses import Statement
from ...kb.terms import Struct, Term, make_list
from ...kb.values import from_python
from ..api.facade import Facade
from .derived import define_relations

if TYPE_CHECKING:
    from .decide import Decision
    from .show import Categories
    from .sweep import Sweep


class Deciding(Facade):
    """Models, states, actions and attributes are given as values, so `"New York"` needs no quotes of its own."""

    def __init__(self) -> None:
        super().__init__()
        self.base.extend(define_relations)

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
    ) -> "Categories":
        """Group a model's states or actions by utility, and keep the categories as derived facts."""
        from .show import abstract

        cuts = {"tolerance": tolerance, "distance": distance, "groups": groups, "cost": cost}
        options = {"name": name, "over": over, **cuts, "metric": metric, "linkage": linkage}
        sections = {key: from_python(value) for key, value in options.items() if value is not None}
        subsets = {"states": states, "actions": actions}
        sections |= {key: make_list(_values(items)) for key, items in subsets.items() if items is not None}
        with self._changing() as base:
            return abstract(base, Statement("abstract", from_python(model), sections))

    def decide(
        self,
        model: Term,
        /,
        *,
        given: Mapping[Term, float] | None = None,
        evidence: Iterable[object] | Mapping[Term, bool] = (),
    ) -> "Decision":
        """The best action. `evidence` lists the findings that are present, or maps each to whether it is."""
        from .decide import decide

        beliefs: list[Term] | None = None
        if given is not None:
            beliefs = [Struct("=", (from_python(state), from_python(p))) for state, p in given.items()]
        findings = _values(evidence)
        if isinstance(evidence, Mapping):
            findings = [each if seen else Struct("not", (each,)) for each, seen in zip(findings, evidence.values())]
        return decide(self.base, from_python(model), beliefs, findings)

    def sweep(self, abstraction: str, /, attribute: Term, *, steps: int | None = None) -> "Sweep":
        """How an abstraction's categories change as one attribute's weight goes from 0 to 1."""
        from .sweep import sweep

        count = None if steps is None else from_python(steps)
        return sweep(self.base, from_python(abstraction), from_python(attribute), count)


def _values(items: Iterable[object]) -> list[Term]:
    return [items] if isinstance(items, str) else [from_python(item) for item in items]
