"""The planning methods of `KnowledgeBase`."""

from collections.abc import Sequence
from os import PathLike, fspath
from typing import TypeAlias, Union

from ...kb.errors import KBError, Source
from ...kb.terms import Struct, Term
from ..core.base import Base
from ..core.changes import Changed
from ..core.snapshot import Snapshot
from . import features
from .facade import Arguments, Facade, Texts, changing, flag

Steps: TypeAlias = Union["features.Plan", str, Struct, PathLike[str], Sequence[Term]]


class Planning(Facade):
    def plan(
        self,
        goal: str | None = None,
        *,
        optimal: bool = False,
        effort: float = 1,
        with_: Texts = (),
        without: Texts = (),
        changing: Texts | None = None,
        **parameters: object,
    ) -> "features.Plan":
        """A plan for a goal, or for the PDDL problem's. The result is false if there is none.

        It takes a step that matches each pattern of `with_`, and none that matches one of `without`. If there is no
        plan, its `repairs` are changes to the `changing` predicates after which there is one.
        """
        arguments = Arguments(parameters)
        wanted = None if goal is None else arguments.term(goal)
        required, forbidden = arguments.items(with_), arguments.items(without)
        question = features.PlanQuestion(wanted, flag("optimal", optimal), effort, required, forbidden)
        predicates = None if changing is None else arguments.items(changing)
        arguments.check_used()
        return planned(self.base, question, predicates)

    def validate(self, goal: str | None = None, *, plan: Steps, **parameters: object) -> "features.Validation":
        """Whether a plan can be carried out and reaches the goal; if not, the first step and condition that fail."""
        arguments = Arguments(parameters)
        wanted, steps = None if goal is None else arguments.term(goal), read_steps(self.base, plan, arguments)
        arguments.check_used()
        return features.validate(self.base, wanted, steps)

    @changing
    def do(self, /, steps: Steps, **parameters: object) -> Changed:
        """Take a step, or those of a plan, as one change."""
        arguments = Arguments(parameters)
        given = read_steps(self.base, steps, arguments)
        arguments.check_used()
        return features.do(self.base, given)


def planned(
    base: Snapshot, question: "features.PlanQuestion", changing: Sequence[Term] | None, source: Source | None = None
) -> "features.Plan":
    """The answer to a `plan` command, whose `changing:` has these items."""
    with base:
        keys = None if changing is None else [features.changeable(base, term, source) for term in changing]
        return features.answer_question(base, question, keys, source, proof_leaves)


def proof_leaves(base: Snapshot, goal: Term) -> list[Term]:
    """The facts and negations in a proof of a goal, from which a plan's causal links are made."""
    proof = features.prove(base, goal)
    return [node.goal for node in proof.nodes() if node.by in ("fact", "absence")] if proof else []


def read_steps(base: Base, steps: Steps, arguments: Arguments) -> list[Term]:
    """From a plan, a plan file, a list of steps, or the text of a step or list."""
    if isinstance(steps, features.Plan):
        if steps.steps is None:
            raise KBError("no plan was found, so there are no steps to take")
        return steps.steps
    if isinstance(steps, PathLike) or (isinstance(steps, str) and steps.endswith(".plan")):
        with base:
            return features.steps_of(base, fspath(steps))
    return arguments.items(steps)
