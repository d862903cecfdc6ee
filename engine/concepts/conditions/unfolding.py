"""Unfolding a general goal along the proof of an example of it: the step under all three of this package's commands."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from ....kb.clauses import negate
from ....kb.terms import Struct, Term, Var, args_of, key_of, variables
from ....kb.unify import Bindings, renaming, resolve, substitute, unify
from ...core.base import Base
from ...explain.goals import called
from ...explain.proof import Proof

# How often a shared subproof may be unfolded afresh, on average, and the allowance that any proof has.
_REPEATS = 4
_ALLOWANCE = 400


class Leaf(NamedTuple):
    goal: Term
    proof: Proof  # of the example's instance of it


class Unfolding(NamedTuple):
    """Under the bindings, the leaves imply the goals."""

    leaves: list[Leaf]
    bindings: Bindings


def unfold(base: Base, roots: Sequence[Leaf], stops: Callable[[Leaf], bool]) -> Unfolding:
    """Resolve each goal with the rule that its proof used, down to facts, tests and where `stops` says.

    Each use of a shared subproof is generalized on its own while that stays small. Otherwise all its uses are made the
    same goal, which is less general, and keeps the result to the size of the shared proof.
    """
    size = sum(1 + len(node.premises) for root in roots for node in root.proof.nodes())
    unfolding = _unfold(base, roots, stops, _ALLOWANCE + _REPEATS * size) or _unfold(base, roots, stops, None)
    assert unfolding is not None
    return unfolding


def _unfold(base: Base, roots: Sequence[Leaf], stops: Callable[[Leaf], bool], budget: int | None) -> Unfolding | None:
    """None if it meets more goals than the budget allows. With no budget, shared subproofs stay shared."""
    bindings: Bindings = {}
    leaves: list[Leaf] = []
    uses: dict[Proof, dict[Term, None]] = {}
    pending, met = list(reversed(roots)), 0

    def equate(left: Term, right: Term) -> bool:
        unifier = unify(resolve(left, bindings), resolve(right, bindings))
        bindings.update(unifier or {})
        return unifier is not None

    while pending:
        goal, proof = pending.pop()
        if budget is not None and (met := met + 1) > budget:
            return None
        goal = as_condition(base, resolve(goal, bindings))
        if key_of(goal) == ("=", 2) and equate(*args_of(goal)):
            continue
        earlier = uses.get(proof, ())
        if goal in earlier or (budget is None and any(equate(goal, use) for use in earlier)):
            continue
        if proof.clause is not None and not stops(Leaf(goal, proof)):
            body = [condition.goal for condition in proof.conditions]
            fresh = renaming(proof.clause.head, *body)
            if equate(substitute(proof.clause.head, fresh), goal):
                uses.setdefault(proof, {})[goal] = None
                pending += reversed([Leaf(substitute(part, fresh), why) for part, why in zip(body, proof.premises)])
                continue
        leaves.append(Leaf(goal, proof))
    return Unfolding([Leaf(called(base, resolve(goal, bindings)), proof) for goal, proof in leaves], bindings)


def as_condition(base: Base, goal: Term) -> Term:
    """The goal in a form that keeps its meaning wherever it is put, and however its variables are named."""
    match goal := called(base, Struct("call", (goal,)) if type(goal) is Var else goal):
        case Struct("\\=" | "dif", sides) if len(sides) == 2 and any(v.name == "_" for v in _nested(sides)):
            return negate(Struct("=", sides))
    return goal


def _nested(sides: Sequence[Term]) -> list[Var]:
    return variables(*[side for side in sides if type(side) is Struct])
