"""The deepest worded conditions that decide a goal."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple

from ....kb.errors import KBError, Source
from ....kb.goals import negate
from ....kb.goals.grammar import terminals_in
from ....kb.stack import recursive
from ....kb.syntax.writer import write
from ....kb.terms import Term, is_ground, key_of
from ...core.snapshot import Snapshot
from ...report.model import Block, Node, heading
from ...report.result import Result
from ..asking import answers
from ..proof import in_reading_order
from ..why import why
from ..wording import Wording, builtin_words
from .digest import digest_of
from .grounds import Ground, Part
from .walk import Walk

_MAX_REASONS, _MAX_DETAILS = 20, 6  # that are printed; Python and JSON have them all


class Reason(NamedTuple):
    """A sentence, the citation of its wording or of the nearest goal above it, and the figures that bear it out."""

    text: str
    cite: str | None = None
    details: tuple[str, ...] = ()


@dataclass(repr=False)
class Brief(Result):
    """The verdict on a goal, and if it is the one that was asked about, its reasons and their digest."""

    holds: bool
    text: str
    reasons: Sequence[Reason] = ()
    digest: str | None = None
    asked_why: bool = False

    @property
    def found(self) -> bool:
        return self.holds or not self.asked_why

    def report(self) -> list[Block]:
        if self.digest is None:
            return [Node(self.text, f"`{'why' if self.holds else 'whynot'}` says why", "good" if self.holds else "bad")]
        lines = [
            Node(text, cite or "", children=_first([Node(each, style="dim") for each in details], _MAX_DETAILS))
            for text, cite, details in self.reasons
        ]
        own = lines.pop(0) if lines[0].text == self.text else Node("")  # the goal may be its own first reason
        lines = [*own.children, *_first(lines, _MAX_REASONS)]
        title = heading(f"{self.text}, because" if lines else self.text, lines, own.note)
        return [title, Node(f"digest {self.digest}", style="dim")]

    def to_json(self) -> dict[str, Any]:
        reasons = [{"text": text, "cite": cite, "details": list(details)} for text, cite, details in self.reasons]
        return {"holds": self.holds, "text": self.text, "reasons": reasons, "digest": self.digest}


def _first(lines: list[Node], count: int) -> list[Node]:
    """The first `count` lines and a line that counts the rest; or all of them, if only one would be left out."""
    more = len(lines) - count
    return lines if more <= 1 else [*lines[:count], Node(f"and {more:,} more", style="dim")]


def brief(
    base: Snapshot,
    goal: Term,
    asked_why: bool,
    words: bool = True,
    number: Term = 1,
    source: Source | None = None,
    holds: bool | None = None,
) -> Brief:
    """The reasons why a goal holds, in the proof of that `number`; or without `asked_why`, why it does not.

    `holds` is given by a caller that has checked the goal and asked it already.
    """
    with base:
        if holds is None:
            base.check_query(goal, source)
            holds = base.holds(goal)
        letter = _Letter(Wording.of(base, words))
        if holds != asked_why:
            return Brief(holds, letter.verdict(Ground(goal, holds, "rule")), asked_why=asked_why)
        walk = Walk(base)
        if number == 1:
            root = walk.ground(next(answers(base, goal)) if holds and not is_ground(goal) else goal, holds)
        elif proof := why(base, goal, number, words, source).proof:
            root = walk.converter.of_proof(proof)
        else:
            raise KBError(f"there is no proof {number} of `{write(goal)}`", source)
        return Brief(holds, letter.verdict(root), letter.reasons(root), digest_of(base, root), asked_why)


class _Said(NamedTuple):
    """What there is to say under a goal: worded reasons, and the figures of tests that no wording speaks for yet."""

    reasons: list[Reason]
    figures: list[str]


class _Letter:
    """Puts grounds into words.

    A worded goal gives way to the worded conditions under it. It stays if it has none, or if it has a test of its own:
    "the income is over the limit" decides, and the amounts that were compared are only its details.
    """

    def __init__(self, wording: Wording) -> None:
        self._wording = wording
        self._said: dict[tuple[Ground, str | None], _Said] = {}
        self._sentences: dict[Ground, str | None] = {}

    def reasons(self, root: Ground) -> list[Reason]:
        """The reasons for a goal. If nothing that decides it is worded, they are its own conditions, as terms."""
        found = self._say(root, None).reasons if self._wording else []
        if not found:
            deciding = [part for part in root.parts if part.decides] or [Part(root, True)]
            found = [Reason(self._plain(part.ground), None, self._plain_details(part)) for part in deciding]
        return list({reason.text: reason for reason in found}.values())

    def verdict(self, root: Ground) -> str:
        return self._sentence(root) or f"`{write(root.goal)}` {'holds' if root.holds else 'does not hold'}"

    def _say(self, ground: Ground, cite: str | None) -> _Said:
        """What there is to say of a ground. `cite` is the citation of the nearest goal above it that has one."""
        if (ground, cite) not in self._said:
            sentence, own_cite = self._sentence(ground), self._wording.cite(ground.goal, ground.holds) or cite
            if ground.holds and key_of(ground.goal) == ("=", 2):  # it would only say that a value is itself
                reasons, figures = list[Reason](), list[str]()
            elif ground.kind == "test":
                rows = [
                    text for part in ground.parts if part.ground.kind != "test" for text in self._figures(part.ground)
                ]
                reasons, figures = [], rows if sentence else [*rows, self._plain(ground)]
            else:
                parts = () if ground.is_summary else ground.parts
                reasons, figures = self._conditions(parts, own_cite) if parts else ([], [])
            if sentence and (figures or not reasons):
                reasons, figures = [Reason(sentence, own_cite, tuple(dict.fromkeys(figures))), *reasons], []
            self._said[ground, cite] = _Said(list(dict.fromkeys(reasons)), figures)
        return self._said[ground, cite]

    @recursive
    def _conditions(self, parts: Sequence[Part], cite: str | None) -> _Said:
        """What the deciding conditions of a goal say. One that only supplies values to a test is a detail of that."""
        said = {part: self._say(part.ground, cite) for part in parts if part.decides}
        figures: list[str] = []
        for part in parts:
            if part.decides and (own := said[part].figures):
                suppliers = _suppliers(part)
                facts = [each for each in suppliers if self._sentence(each.ground)]
                if len(facts) == 1 and facts[0].ground.kind == "record" and (fact := said.get(facts[0])):
                    reasons = [each._replace(details=(*each.details, *own)) for each in fact.reasons]
                    said[facts[0]] = _Said(reasons, [])  # "Ben has £21,500" says it, with its test as the detail
                    continue
                figures += [*(text for each in suppliers for text in self._figures(each.ground)), *own]
                said |= {each: _Said([], []) for each in suppliers}
        return _Said([reason for each in said.values() for reason in each.reasons], figures)

    def _figures(self, root: Ground) -> Iterable[str]:
        """The first sentence on each path down from a goal that supplies a value, or the words of a builtin."""
        if (sentence := self._sentence(root)) or not root.parts:
            return [sentence] if sentence else [self._plain(root)] if root.kind == "test" else []
        below = in_reading_order(root, lambda each: [] if self._sentence(each) else [p.ground for p in each.parts])
        return filter(None, map(self._sentence, below))

    def _sentence(self, ground: Ground) -> str | None:
        """The sentence that a `say` statement gives a ground, or None if it has no wording."""
        goal, wording = ground.goal, self._wording
        if ground not in self._sentences and wording.mentions(goal):
            is_stored = ground.kind == "record"
            self._sentences[ground] = wording.true(goal) if ground.holds else wording.false(goal, is_stored)
        return self._sentences.get(ground)

    def _plain(self, ground: Ground) -> str:
        """A goal that has no wording: a test in words, and any other as a term."""
        is_test = ground.kind == "test" and not terminals_in(ground.goal)
        words = builtin_words(ground.goal, ground.holds, self._wording.value) if is_test else None
        return words or self._wording.grammar.line(ground.goal if ground.holds else negate(ground.goal), ground.holds)

    def _plain_details(self, part: Part) -> tuple[str, ...]:
        return () if part.ground.kind != "test" else tuple([self._plain(each.ground) for each in _suppliers(part)])


def _suppliers(part: Part) -> list[Part]:
    """The conditions that give a test its values, directly or through builtins, in the order of their rule."""
    earlier = [_suppliers(each) for each in part.suppliers if each.ground.kind == "test"]
    return list(dict.fromkeys(chain(*earlier, part.suppliers)))
