"""Backtracking by replay: a computation is run again from its start, with one of its choices made differently."""

from collections.abc import Iterable
from itertools import islice
from typing import TypeVar

_Option = TypeVar("_Option")


class DeadEnd(Exception):
    """The choices made so far lead nowhere."""


class Undecided(Exception):
    """There is a choice to be made, and this try does without whatever needs one."""


class Choices:
    """The options taken so far, to be taken again on the next try, except for the last that has an alternative."""

    def __init__(self) -> None:
        self._replay: list[int] = []
        self._taken: list[tuple[int, bool]] = []

    def pick(self, options: Iterable[_Option]) -> _Option:
        """The option for this try. Raises `DeadEnd` if there is none."""
        place = self._replay[len(self._taken)] if len(self._taken) < len(self._replay) else 0
        ahead = list(islice(options, place, place + 2))
        if not ahead:
            raise DeadEnd
        self._taken.append((place, len(ahead) > 1))
        return ahead[0]

    def presume(self) -> bool:
        """Whether to rely on something that is usual but not certain. If that leads nowhere, a later try does not."""
        return self.pick([True, False])

    def advance(self) -> bool:
        """Prepare the next try. False if every one has been made."""
        while self._taken and not self._taken[-1][1]:
            self._taken.pop()
        self._replay, self._taken = [place for place, _ in self._taken], []
        if self._replay:
            self._replay[-1] += 1
        return bool(self._replay)


class NoChoices(Choices):
    """For a try that chooses and presumes nothing. A dead end that it meets is met by every try."""

    def pick(self, options: Iterable[_Option]) -> _Option:
        ahead = list(islice(options, 2))
        if len(ahead) != 1:
            raise Undecided if ahead else DeadEnd
        return ahead[0]

    def presume(self) -> bool:
        return False
