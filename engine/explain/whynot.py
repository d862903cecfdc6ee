"""`whynot`: what blocks a goal, and what would make it true."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ...kb.errors import KBError, Source
from ...kb.goals import goal_of
from ...kb.names import positional
from ...kb.syntax.writer import Writer, write, write_all, write_key
from ...kb.terms import Key, Term, args_of, indicated_key, is_ground, key_of, struct
from ..core.snapshot import Snapshot
from ..report.model import Block, Node, heading
from ..report.result import Result
from ..rules import FIELD
from .failures.diagnosis import Diagnoser
from .failures.failure import Failure
from .goals import as_written, most_general
from .prover import Prover
from .repairs.proposals import proposed_repairs
from .repairs.search import MAX_SIZE, find_repairs
from .repairs.text import repair_lines
from .repairs.tweaks import Repair
from .trees import failure_report
from .wording import Wording

_MAX_LEADS = 3  # near misses to start repairs from; each gets a budget of its own
_MAX_ARITY = 1_000  # in `changing:`; a call of that many arguments is built to check the name


@dataclass(repr=False)
class WhyNot(Result):
    goal: Term
    wording: Wording
    failure: Failure | None = None
    repairs: Sequence[Repair] = ()
    changing: Sequence[Key] | None = None
    meant: Term | None = None  # the goal as it would be without a likely mistake

    @property
    def holds(self) -> bool:
        return self.failure is None

    @property
    def blockers(self) -> list[Term]:
        return list(map(self.wording.grammar.as_phrase, self.failure.blockers())) if self.failure else []

    def report(self) -> list[Block]:
        if self.failure is None:
            return [Node(self.wording.true(self.goal) or f"`{write(self.goal)}` holds", "`why` says why", "good")]
        tree = failure_report(self.wording, self.failure, as_written(goal_of(self.goal), {}) or self.failure.goal)
        advice = [] if self.meant is None else [Node(f"did you mean `{write(self.meant)}`?")]
        return [*tree, self._repairs() if self.repairs else Node(self._no_repair(), style="dim"), *advice]

    def _repairs(self) -> Node:
        lines = repair_lines(self.repairs, self.wording)
        title = f"It would hold with {'any one of these changes' if len(lines) > 1 else 'this change'}"
        return heading(title, [f"{number}. {line}" for number, line in enumerate(lines, 1)])

    def _no_repair(self) -> str:
        among = "" if self.changing is None else f" of {', '.join(map(write_key, self.changing)) or 'no predicate'}"
        return f"no repair: a bounded search found no change to at most {MAX_SIZE} facts{among} that makes it hold"

    def to_json(self) -> dict[str, Any]:
        return {
            "holds": self.holds,
            "blockers": write_all(self.blockers),
            "repairs": [_repair_json(repair, self.wording) for repair in self.repairs],
        }


def _repair_json(repair: Repair, wording: Wording) -> dict[str, list[str]]:
    """Each fact is whole, so that it can be added or removed; but a change to a document is given by its path."""
    add, remove = (
        [wording.grammar.abridged(fact) if key_of(fact) == FIELD else positional(fact) for fact in facts]
        for facts in (repair.add, repair.remove)
    )
    writer = Writer(*add, *repair.where)
    return {"add": writer.texts(add), "del": writer.texts(remove), "where": writer.texts(repair.where)}


def whynot(
    base: Snapshot, goal: Term, changing: Sequence[Term] | None = None, words: bool = True, source: Source | None = None
) -> WhyNot:
    with base:
        base.check_query(goal, source)
        keys = None if changing is None else [changeable(base, term, source) for term in changing]
        wording = Wording.of(base, words)
        if base.holds(goal):
            return WhyNot(goal, wording)
        failure = Diagnoser(base, Prover(base), keys or ()).diagnose(goal)
        computed = [each.goal for each in failure.failures() if each.reason == "category"]
        repairs = list(proposed_repairs(base, goal_of(goal), keys, computed))
        if not (repairs and computed == [goal]):
            repairs += find_repairs(base, goal_of(goal), keys, _leads(failure))
        return WhyNot(goal, wording, failure, repairs, keys, _meant(goal, failure))


def _leads(failure: Failure) -> list[Term]:
    """The goals about the objects that came nearest, from which the search for repairs also starts."""
    nearest = [each.misses[0].lead for each in failure.failures(width=1) if each.misses]
    return [goal for goal in nearest if goal is not None][:_MAX_LEADS]


def _meant(goal: Term, failure: Failure) -> Term | None:
    """The goal with the spelling that the facts have, if one of its own arguments looks misspelt; or else None."""
    for each in failure.failures():
        for near in [near for near in each.near if near.mistake]:
            for wanted, found in zip(args_of(each.goal), args_of(near.fact)):
                if is_ground(wanted) and wanted != found and wanted in args_of(goal):
                    return struct(key_of(goal)[0], *(found if arg == wanted else arg for arg in args_of(goal)))
    return None


def changeable(base: Snapshot, term: Term, source: Source | None) -> Key:
    """The predicate that an item of `changing:` names. It is an error if its facts cannot be changed."""
    if (key := indicated_key(term)) is None or key[1] > _MAX_ARITY:
        raise KBError(f"`changing:` takes predicates written as name/arity, not `{write(term)}`", source)
    if base.kind_of(key) not in ("user", "undefined"):
        raise KBError(f"`{write_key(key)}` is computed, so it has no facts to change", source)
    if (declaration := base.store.declaration(key)) and declaration.fixed:
        raise KBError(f"`{write_key(key)}` is declared `fixed`, so no repair may change it", source)
    base.check_names(most_general(key), source)
    return key
