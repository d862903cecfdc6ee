"""The planning methods of `KnowledgeBase`."""

from collections.abc import Sequence
from os import PathLike, fspath
from typing import TypeAlias, Union

from ...kb.errors import KBError
from ...kb.terms import Struct, Term
from ..core.base import Base
from ..core.changes import Changed
from ..core.snapshot import Snapshot
from . import features
from .facade import Arguments, Facade, changing, flag

Steps: TypeAlias = Union["features.Plan", str, Struct, PathLike[str], Sequence[Term]]


class Planning(Facade):
    def plan(
        self, goal: str | None = None, *, optimal: bool = False, effort: float = 1, **parameters: object
    ) -> "features.Plan":
        """A plan for a goal, or for the PDDL problem's. The result is false if there is none."""
        arguments = Arguments(parameters)
        wanted = None if goal is None else arguments.term(goal)
        arguments.check_used()
        return features.find_plan(self.base, wanted, flag("optimal", optimal), effort=effort, leaves=proof_leaves)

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
