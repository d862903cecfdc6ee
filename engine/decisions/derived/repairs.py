"""The weights, probabilities and utilities at which another action would be the best.

Every expected utility is linear in each of these, up to a factor that all share. So each gives an exact range.
"""

import math
from collections.abc import Iterator
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from ....kb.terms import Row, Struct, Term, Var, args_of, is_ground, key_of
from ....kb.unify import substitute
from ...core.computed import Proposal
from ...core.snapshot import Snapshot
from ...rules import evaluate
from ..arrays import Floats
from ..catalog import Catalog, catalog
from ..decimals import as_term, difference, rounded, weighted_sum
from ..model import Model
from ..predicates import ATTRIBUTE_UTILITY, PROBABILITY, UTILITY, WEIGHT
from ..turning import Lines
from .premises import stated, stated_probability

_OF_EACH_KIND = 2  # repairs that are offered, nearest first
_CANDIDATES = 6  # states that are tried as the one to gain probability, and as the one to lose it
_MOST_ADDED = 8  # states of a model with no stated probabilities, all of which a repair would have to add
_LARGEST_DENOMINATOR = 10_000  # of a threshold that is given as a fraction
_SHOWN_DIGITS = 6  # of any other threshold, which is rounded into the range


class _Dial(NamedTuple):
    """Facts to replace, with an unknown in the new ones that now stands at `now` and may go from `low` to `high`."""

    remove: Row
    add: Row
    unknown: Var
    now: float
    low: float
    high: float
    lines: Lines
    rest: Var | None = None  # a second unknown, which makes up the sum `high`
    sharers: int = 1  # how many facts have that one


def repairs(base: Snapshot, goal: Term) -> Iterator[Proposal]:
    """Changes to one number that would make a false `best_action` goal true."""
    if key_of(goal) != ("best_action", 2) or not is_ground(goal):
        return
    known, (name, action) = catalog(base), args_of(goal)
    if (model := known.find(name)) is None or action not in model.actions.places:
        return
    if any(recipe.over == "actions" for recipe in known.lineage(name)):  # which actions it has may change too
        return
    detailed = model.detailed
    asked = detailed.actions.place(action)
    for dials in (_weights(base, detailed), _probabilities(known, model, asked), _utilities(base, detailed, asked)):
        found = [(dial, ends) for dial in dials if (ends := dial.lines.stretch_of(asked, dial.low, dial.high))]
        found.sort(key=lambda each: min(abs(end - each[0].now) for end in each[1]))
        yield from (_proposal(dial, *ends) for dial, ends in found[:_OF_EACH_KIND])


def _with(fact: Term, value: Term) -> Term:
    return Struct(key_of(fact)[0], (*args_of(fact)[:-1], value))


def _linear(model: Model, now: float, slopes: Floats) -> Lines:
    return Lines(*(difference(model.choice.expected, slopes * (now - point)) for point in (0, 1)))


def _weights(base: Snapshot, model: Model) -> Iterator[_Dial]:
    """Each weight alone, since weights need not sum to 1. It keeps its sign."""
    if (parts := model.attributes) is None:
        return
    for place, (name, now) in enumerate(zip(parts.names, parts.weights.tolist())):
        for fact in filter(base.store.has_fact, stated(base, WEIGHT[0], model.name, name)):
            lines = _linear(model, now, weighted_sum(np.nan_to_num(parts.values[..., place]), model.probabilities))
            low, high = (0, math.inf) if now >= 0 else (-math.inf, 0)
            yield _Dial((fact,), (_with(fact, unknown := Var("W")),), unknown, now, low, high, lines)


def _utilities(base: Snapshot, model: Model, asked: int) -> Iterator[_Dial]:
    """The action's own utility in the state where it loses most, or its value there for the weightiest attribute."""
    column = int(((model.utilities[model.choice.best] - model.utilities[asked]) * model.probabilities).argmax())
    names = model.name, model.actions[asked], model.states[column]
    facts, slope = stated(base, UTILITY[0], *names), model.probabilities[column]
    if not facts and (parts := model.attributes):
        place = int(np.abs(parts.weights).argmax())
        facts, slope = stated(base, ATTRIBUTE_UTILITY[0], *names, parts.names[place]), slope * parts.weights[place]
    for fact in filter(base.store.has_fact, facts):
        now = evaluate(args_of(fact)[-1])
        lines = _linear(model, now, (np.arange(len(model.actions)) == asked) * slope)
        yield _Dial((fact,), (_with(fact, unknown := Var("U")),), unknown, now, -math.inf, math.inf, lines)


def _probabilities(known: Catalog, model: Model, asked: int) -> Iterator[_Dial]:
    """Probability moved, before any evidence, to a state that speaks for the action from one that speaks against it.

    Where no probabilities are stated, it is taken from all the other states alike.
    """
    base, detailed = known.base, model.detailed
    root = known.model(detailed.name)
    facts = {state: fact for state in root.states for fact in stated_probability(base, root, state)}
    is_given = any(recipe.given is not None for recipe in known.lineage(model.name))
    if is_given or not all(map(base.store.has_fact, facts.values())) or (not facts and len(root.states) > _MOST_ADDED):
        return
    covered = root.states.select(tuple(detailed.states))
    prior = root.probabilities[covered]
    # How likely the evidence is in each state, up to a factor. It is not known where the prior is 0.
    weights = detailed.probabilities / np.where(prior > 0, prior, math.inf) if detailed.context else np.ones(len(prior))
    utilities = np.zeros((len(detailed.actions), len(root.states)))
    utilities[:, covered] = detailed.utilities * (weights / (weights.max() or 1))
    leads = utilities[asked] - utilities[detailed.choice.best]
    gains = leads[covered]
    gainers = covered[[each for each in (-gains).argsort(kind="stable") if weights[each]][:_CANDIDATES]].tolist()
    # A state is worth taking from if it speaks much against the action, or has much to give.
    harms = (((gains - level) * prior).argsort(kind="stable")[:_CANDIDATES] for level in (0, gains.max()))
    losers = [each for each in covered[np.union1d(*harms)].tolist() if root.states[each] in facts]
    shift = _Shift(root, facts, utilities)
    for gainer in gainers:
        others = [each for each in range(len(root.states)) if each != gainer]
        for givers in [[loser] for loser in losers] if facts else [others]:
            if (leads[givers] < leads[gainer]).any():
                yield shift.dial(gainer, givers)


class _Shift:
    """Moves of probability among a base model's states. `utilities` are weighted by the chance of the evidence."""

    def __init__(self, model: Model, facts: dict[Term, Term], utilities: Floats) -> None:
        self._model, self._facts, self._utilities = model, facts, utilities
        self._stated = np.array([evaluate(args_of(facts[each])[-1]) if each in facts else 0.0 for each in model.states])
        self._expected = utilities @ self._stated

    def dial(self, gainer: int, losers: list[int]) -> _Dial:
        """The new facts have a sum that makes all the probabilities add up to 1, even if the old ones were rounded."""
        model, utilities, moved = self._model, self._utilities, [gainer, *losers]
        total = float(difference(1, np.delete(self._stated, moved).sum()))
        fixed, shared = self._expected - utilities[:, moved] @ self._stated[moved], utilities[:, losers].mean(axis=1)
        lines = Lines(fixed + total * shared, fixed + (total - 1) * shared + utilities[:, gainer])
        states, more, less = model.states.at(np.array(moved)), Var("P"), Var("Q")
        old = [self._facts.get(state, Struct(PROBABILITY[0], (model.name, state, 0))) for state in states]
        add = _with(old[0], more), *(_with(fact, less) for fact in old[1:])
        remove = tuple([self._facts[state] for state in states if state in self._facts])
        return _Dial(remove, add, more, float(model.probabilities[gainer]), 0, total, lines, less, len(losers))


def _proposal(dial: _Dial, low: float, high: float) -> Proposal:
    """The repair for a dial, with which the action is the best between these two ends."""
    unknown, where = dial.unknown, list[Term]()
    if low > -math.inf:
        where.append(Struct(">", (unknown, _bound(low, ROUND_CEILING))))
    if high < math.inf:
        where.append(Struct("<", (unknown, _bound(high, ROUND_FLOOR))))
    example: dict[Var, Term] = {unknown: _plain_between(low, high, dial.now)}
    if dial.rest:
        rest = Struct("-", (as_term(dial.high), unknown))
        rest = rest if dial.sharers == 1 else Struct("/", (rest, dial.sharers))
        where.append(Struct("=:=", (dial.rest, rest)))
        example[dial.rest] = evaluate(substitute(rest, example))
    return Proposal(dial.add, dial.remove, tuple(where), example)


def _bound(threshold: float, rounding: str) -> Term:
    """A threshold as a short decimal or a simple fraction if it is one, and otherwise rounded in this direction."""
    short = float(Context(_SHOWN_DIGITS, rounding).create_decimal(Decimal(repr(threshold))))
    fraction = Fraction(threshold).limit_denominator(_LARGEST_DENOMINATOR)
    if short != threshold and fraction.denominator > 1 and math.isclose(fraction, threshold, rel_tol=1e-12):
        return Struct("/", fraction.as_integer_ratio())
    return as_term(short)


def _plain_between(low: float, high: float, now: float) -> int | float:
    """A number with few digits between two ends, near the end that is nearer to `now`."""
    sign, near = (1, low) if abs(low - now) <= abs(high - now) else (-1, high)
    first = -math.floor(math.log10(abs(near) or 1))
    steps = (
        (math.floor(sign * near * 10.0**places + 1e-9) + 1) * sign / 10.0**places for places in range(first, first + 13)
    )
    return as_term(rounded(next((each for each in steps if low < each < high), (low + high) / 2)))
