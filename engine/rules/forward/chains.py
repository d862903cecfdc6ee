"""Chain rules, and the rounds of a recursion through them as products of Boolean matrices.

The goals of a chain rule make one path from the first argument of its head to the second, as those of
`uncle(A, C) :- parent(B, A), brother(B, C)` do. Closures and most program analyses are of this kind.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from ....kb.columns.bit_matrix import BitMatrix, Nodes, Pairs
from ....kb.columns.keys import distinct_rows
from ....kb.columns.symbols import Column
from ....kb.terms import Var, occurrences
from ..analysis.literals import Call, Component, Predicate, Rule, recursive_calls
from ..columns.frames import Frame, Join, joined
from ..database import Database


class ChainLink(NamedTuple):
    """A goal of a chain rule, as a step from one variable to the next."""

    call: Call
    start: Var
    end: Var


class Chain(NamedTuple):
    target: Predicate
    links: list[ChainLink]  # in the order of their path


def chains_of(component: Component) -> list[Chain] | None:
    """The recursive rules of a component, if its predicates are binary and all those rules are chain rules."""
    if any(member.arity != 2 for member in component.members):
        return None
    chains = []
    for member in component.members:
        for rule in member.rules:
            if recursive_calls(rule, component):
                if (links := _links(rule, component)) is None:
                    return None
                chains.append(Chain(member, links))
    return chains


def _links(rule: Rule, component: Component) -> list[ChainLink] | None:
    """The goals of a rule in the order of their path, or None if they make no such path."""
    calls = [goal for goal in rule.body if isinstance(goal, Call) and not goal.predicate.builtin]
    uses = Counter(occurrences([*rule.head, *(arg for call in calls for arg in call.args)]))
    here, last = rule.head
    if len(calls) < len(rule.body) or max(uses.values(), default=0) > 2 or here is last:
        return None
    links = []
    while type(here) is Var and (call := next((each for each in calls if here in each.variables), None)):
        shared = [variable for variable in call.variables if uses[variable] == 2 and variable is not here]
        if len(shared) != 1 or (call.predicate.component is component and {*call.args} != {here, *shared}):
            return None
        links.append(ChainLink(call, here, shared[0]))
        calls.remove(call)
        here = shared[0]
    return links if here is last and not calls else None


class MatrixRounds:
    """Goes on from the facts that a component's relations hold, and finds the same in each round as joins would."""

    def __init__(self, component: Component, chains: list[Chain], database: Database) -> None:
        self._chains = chains
        a, b = Var(), Var()
        self._own = {member: ChainLink(Call(member, (a, b)), a, b) for member in component.members}
        others = [link for chain in chains for link in chain.links if link.call.predicate not in self._own]
        self._links = [*self._own.values(), *dict.fromkeys(others)]
        self._nodes = Nodes([_pairs(link, database) for link in self._links])
        self.width = self._nodes.width  # the words that are read for each new pair
        self.size = self._nodes.count * self.width * sum(len(chain.links) for chain in chains)  # and in every round

    def rounds(self) -> Iterator[dict[Predicate, list[Column]]]:
        """The new facts of each predicate, round after round."""
        matrices = {link: BitMatrix(self._nodes) for link in self._links}
        for matrix, pairs in zip(matrices.values(), self._nodes.relations):
            matrix.add(pairs)
            matrix.settle()  # every fact so far counts as new, since no product has been taken yet
        own = {member: matrices[link] for member, link in self._own.items()}
        transposed: defaultdict[Predicate, BitMatrix] = defaultdict(lambda: BitMatrix(self._nodes))

        def factor(link: ChainLink) -> BitMatrix:
            forward = link.call.args[0] is link.start
            return matrices.get(link) or (own if forward else transposed)[link.call.predicate]

        products = [_Product(own[target], [*map(factor, links)], self._nodes) for target, links in self._chains]
        while True:
            for member, matrix in transposed.items():
                matrix.add(own[member].new[::-1])
                matrix.settle()
            for product in products:
                product.extend()
            for matrix in matrices.values():
                matrix.settle()
            yield {member: [self._nodes.codes.take(side) for side in matrix.new] for member, matrix in own.items()}


class _Product:
    """One rule's product, taken from the left. The products on the way are kept, so that each pair is used once."""

    def __init__(self, target: BitMatrix, factors: list[BitMatrix], nodes: Nodes) -> None:
        self._target, self._factors = target, factors
        self._partial = [BitMatrix(nodes) for _ in factors[1:-1]]

    def extend(self) -> None:
        """Add to the target what the new pairs of the factors give."""
        product, *rest = self._factors
        for longer, factor in zip(self._partial, rest):
            longer.add_product(product, factor)
            longer.settle()
            product = longer
        if rest:
            self._target.add_product(product, rest[-1])
        else:
            self._target.add(product.new)


def _pairs(link: ChainLink, database: Database) -> Pairs:
    """The distinct pairs of values that a goal gives to its two variables."""
    join = Join(Frame(1, {}), database[link.call.predicate], link.call.args)
    _, columns = joined(list(join.chunks([link.start, link.end])), 2)
    left, right = distinct_rows(columns) if len(link.call.variables) > 2 and len(columns[0]) else columns
    return left, right
