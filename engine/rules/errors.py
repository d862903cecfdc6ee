"""Errors that an analysed rule raises, and that are worded only once the facts it ran on are at hand."""

from ...kb.errors import EvaluationError, Source
from ...kb.store import Store


class StoreError(EvaluationError):
    """The analysis of a rule serves many stores, so `blame.located` asks this for its message."""

    def __init__(self, source: Source | None = None) -> None:
        super().__init__("", source)

    def describe(self, store: Store) -> str:
        """The message, with the places of facts and the names that this store has."""
        raise NotImplementedError
