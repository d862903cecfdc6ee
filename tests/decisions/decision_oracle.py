"""The paper's equations in exact fractions, and random models to try them on."""

from dataclasses import dataclass
from fractions import Fraction

import kbshell


@dataclass
class Model:
    actions: list
    states: list
    u: dict  # by action and state
    p: dict

    def load(self, rng=None):
        kb, rows = kbshell.KnowledgeBase(), [("m", *cell, float(value)) for cell, value in self.u.items()]
        if rng:
            rng.shuffle(rows)
        kb.add_rows("utility", rows)
        kb.add_rows("probability", [("m", state, float(chance)) for state, chance in self.p.items()])
        return kb

    def expected(self, action, p=None):
        return sum(chance * self.u[action, state] for state, chance in (p or self.p).items())

    def span(self, members, over="states", metric="euclidean"):
        if over == "states":
            return max(width([self.u[action, state] for state in members]) for action in self.actions)
        weights = self.p if metric == "expected_span" else dict.fromkeys(self.states, 1)
        return max(weights[state] * width([self.u[action, state] for action in members]) for state in self.states)


def width(values):
    return max(values) - min(values)


def distribution(rng, states):
    """In twentieths, so that zeros and ties are common."""
    drawn = rng.choices(states, k=20)
    return {state: Fraction(drawn.count(state), 20) for state in states}


def random_model(rng, most=8):
    """Tenths, which doubles hold inexactly, at times on top of a large offset."""
    actions, states = ([f"{letter}{i:02}" for i in range(rng.randint(1, most))] for letter in "as")
    offset = rng.choice([0, 0, 100, -12345])
    u = {(action, state): offset + Fraction(rng.randint(-3, 8), 10) for action in actions for state in states}
    return Model(actions, states, u, distribution(rng, states))


def partition(result):
    return sorted(category.members for category in result.categories)


def subtrees(result):
    """The members of each node."""
    nodes = [[leaf] for leaf in result.leaves]
    for merge in result.merges:
        nodes.append(sorted(nodes[merge.left] + nodes[merge.right]))
    return nodes


def fewest_by_brute_force(items, fits):
    """The least number of groups that each fit, trying every partition that could be one."""

    def least(rest, groups):
        if not rest:
            return len(groups)
        options = [[*groups[:i], [*group, rest[0]], *groups[i + 1 :]] for i, group in enumerate(groups)]
        options = [option for i, option in enumerate(options) if fits(option[i])]
        return min(least(rest[1:], option) for option in [*options, [*groups, rest[:1]]])

    return least(items, [])
