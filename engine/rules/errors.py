"""Errors that the executors raise, and that other parts of the rule engine look into."""

from collections.abc import Collection, Sequence

from ...kb.errors import EvaluationError, Source
from ...kb.store import Store
from ...kb.syntax.writer import write
from ...kb.terms import Row
from .analysis.literals import Predicate

CYCLE_SHOWN = 8  # goals of a cycle that a message shows


class StoreError(EvaluationError):
    """The analysis of a rule serves many stores, so `blame.located` asks this for its message."""

    def __init__(self, source: Source | None = None) -> None:
        super().__init__("", source)

    def describe(self, store: Store) -> str:
        """The message, with the places of facts and the names that this store has."""
        raise NotImplementedError


class Paradox(EvaluationError):
    """A goal depends on itself through a negation or an aggregate, in a way that leaves it neither true nor false."""

    certain: Collection[Row] = ()  # the answers to the question that hold whatever that goal is


def paradox(cycle: Sequence[tuple[Predicate, Row]]) -> Paradox:
    """The error that shows a cycle of calls, each given as a predicate and its arguments."""
    texts = [write(predicate.goal(args)) for predicate, args in cycle[:CYCLE_SHOWN]]
    shown = " -> ".join([*texts, *(["..."] if len(cycle) > CYCLE_SHOWN else []), texts[0]])
    clauses = [clause for predicate, _ in cycle if not predicate.library for clause in reversed(predicate.clauses)]
    source = next((clause.source for clause in clauses if clause.body != "true"), None)
    error = Paradox(f"`{texts[0]}` depends on itself through a negation or an aggregate: {shown}", source)
    error.placed = source is not None
    return error
