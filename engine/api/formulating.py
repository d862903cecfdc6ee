"""The methods of `KnowledgeBase` that regress, generalize and formulate."""

from collections.abc import Sequence

from ...kb.clauses import Statement
from ...kb.edits import Edit
from ...kb.terms import Term, make_list
from ..core.base import Base
from . import features
from .facade import Arguments, Facade, changing, flag, issue, one_term
from .planning import Steps, read_steps


class Formulating(Facade):
    def __init__(self) -> None:
        super().__init__()
        self.base.reactions.append(_keep_concepts_current)

    def regress(
        self, goal: str | None = None, *, plan: Steps | None = None, steps: bool = False, **parameters: object
    ) -> "features.Preconditions":
        """The conditions under which a plan achieves a goal; with `steps`, also those before each step."""
        arguments = Arguments(parameters)
        wanted = None if goal is None else arguments.term(goal)
        given = None if plan is None else read_steps(self.base, plan, arguments)
        arguments.check_used()
        with self.base as base:
            found = features.preconditions(base, wanted, given, flag("steps", steps))
            issue(base.warnings)
        return found

    def generalize(self, goal: str, **parameters: object) -> "features.Generalization":
        """The general rule that the goal's proof shows. The result is false if the goal does not hold."""
        return features.generalize(self.base, one_term(goal, parameters))

    @changing
    def formulate(
        self,
        /,
        goal: str | None = None,
        *,
        name: str | None = None,
        target: str | None = None,
        example: str | Sequence[Term] = (),
        plan: Steps | None = None,
        lasting: str | Sequence[str] = (),
        roles: bool = False,
        **parameters: object,
    ) -> "features.Concept | features.Roles":
        """Define the kind of object that would serve for a goal, as a predicate of that name.

        With `roles`, define one for each role in the goal's plan; the result then has them as `concepts`.
        """
        arguments = Arguments(parameters)
        wanted = None if goal is None else arguments.term(goal)
        sections = {
            "name": name,
            "target": None if target is None else arguments.term(target),
            "example": make_list(arguments.items(example)),
            "plan": None if plan is None else make_list(read_steps(self.base, plan, arguments)),
            "lasting": make_list(arguments.items(lasting)),
            "roles": "true" if flag("roles", roles) else None,
        }
        arguments.check_used()
        given = {key: value for key, value in sections.items() if value is not None}
        return features.formulated(self.base, Statement("formulate", wanted, given))


def _keep_concepts_current(base: Base, edits: list[Edit]) -> None:
    changes_theory = any(edit.rules_added or edit.rules_removed or edit.declared or edit.withdrawn for edit in edits)
    if changes_theory and base.store.statements("concept"):
        features.refresh_concepts(base)
