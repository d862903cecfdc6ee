"""Unfolding a general goal along the proof of an example of it: the step under all three of this package's commands."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from ....kb.budget import Budget
from ....kb.clauses import Clause
from ....kb.terms import Term, args_of, is_ground, key_of
from ....kb.unify import Bindings, match, renaming, resolve, substitute, unify
from ...core.base import Base
from ...explain.goals import called
from ...explain.proof import Proof
from .standardizing import as_condition, standardized

# Unfolding each use of a shared subproof can take exponential space, so it may meet only this many goals:
GOALS_PER_NODE = 4  # for each node and premise of the proof
GOALS_FOR_ANY_PROOF = 400  # and so many more, which is about the longest rule that a person would read


class Leaf(NamedTuple):
    goal: Term
    proof: Proof  # of the example's instance of it


class UnfoldedProof(NamedTuple):
    """Under the bindings, the leaves imply the goals."""

    leaves: list[Leaf]
    bindings: Bindings


def unfold(base: Base, roots: Sequence[Leaf], stops: Callable[[Leaf], bool]) -> UnfoldedProof:
    """Resolve each goal with the rule that its proof used, down to facts, tests and where `stops` says.

    Each use of a shared subproof is generalized on its own while that stays small. Otherwise all its uses are made the
    same goal, which is less general, and keeps the result to the size of the shared proof.
    """
    size = sum(1 + len(node.premises) for root in roots for node in root.proof.nodes())
    with Budget(GOALS_FOR_ANY_PROOF + GOALS_PER_NODE * size).until_spent() as budget:
        return _unfold(base, roots, stops, budget, keeps_sharing=False)
    return _unfold(base, roots, stops, Budget(), keeps_sharing=True)


def _unfold(
    base: Base, roots: Sequence[Leaf], stops: Callable[[Leaf], bool], budget: Budget, keeps_sharing: bool
) -> UnfoldedProof:
    bindings: Bindings = {}
    leaves: list[Leaf] = []
    bodies: dict[Proof, list[Term]] = {}
    uses: dict[Proof, dict[Term, None]] = {}
    pending = list(reversed(roots))

    def equate(left: Term, right: Term) -> bool:
        unifier = unify(resolve(left, bindings), resolve(right, bindings))
        bindings.update(unifier or {})
        return unifier is not None

    while pending:
        goal, proof = pending.pop()
        budget.spend(1)
        goal = as_condition(base, resolve(goal, bindings))
        if key_of(goal) == ("=", 2) and equate(*args_of(goal)):
            continue
        earlier = uses.get(proof, ())
        if goal in earlier or (keeps_sharing and any(equate(goal, use) for use in earlier)):
            continue
        if proof.clause is not None and not stops(Leaf(goal, proof)):
            body = bodies.get(proof) or bodies.setdefault(proof, _body_used(proof, proof.clause))
            fresh = renaming(proof.clause.head, *body)
            if equate(substitute(proof.clause.head, fresh), goal):
                uses.setdefault(proof, {})[goal] = None
                pending += reversed([Leaf(substitute(part, fresh), why) for part, why in zip(body, proof.premises)])
                continue
        leaves.append(Leaf(goal, proof))
    return UnfoldedProof([Leaf(called(base, resolve(goal, bindings)), proof) for goal, proof in leaves], bindings)


def _body_used(proof: Proof, rule: Clause) -> list[Term]:
    """The goals of a rule that a proof used. What is local to one choice stays apart from the same name elsewhere."""
    own = [renaming(*conjunct.local) for conjunct in rule.goal.conjuncts]
    return [substitute(standardized(form), own[place[0]]) for form, place in proof.conditions]


def example_values(leaves: Sequence[Leaf]) -> Bindings:
    """The value that each variable of the leaves has in the example."""
    matches = [match(goal, proof.goal) or {} for goal, proof in leaves]
    return {variable: value for values in matches for variable, value in values.items() if is_ground(value)}
