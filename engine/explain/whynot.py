"""`whynot`."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from ...kb.errors import KBError, Source
from ...kb.limits import deep_recursion
from ...kb.syntax.writer import Writer, write, write_all, write_key
from ...kb.terms import Key, Struct, Term, Var, args_of, indicated_key, is_number, key_of, struct, variables
from ...kb.unify import substitute
from ..base import Base
from ..report.model import Block, Node, heading
from ..report.result import Result
from .diagnosis import Diagnoser
from .drafts import Repair
from .failure import Failure
from .prover import Prover
from .repairs import MAX_SIZE, find_repairs
from .trees import Trees
from .wording import Wording, builtin_words

_NARROW = 4  # columns; a wider row is not written out twice to show what changes in it


@dataclass(repr=False)
class WhyNot(Result):
    goal: Term
    wording: Wording
    failure: Failure | None = None
    repairs: Sequence[Repair] = ()
    changing: Sequence[Key] | None = None
    meant: Term | None = None  # the goal as it would be without a likely slip

    @property
    def holds(self) -> bool:
        return self.failure is None

    @property
    def blockers(self) -> list[Term]:
        return self.failure.blockers() if self.failure else []

    def report(self) -> list[Block]:
        if self.failure is None:
            return [Node(self.wording.true(self.goal) or f"`{write(self.goal)}` holds", "`why` says why", "good")]
        with deep_recursion:
            tree = Trees(self.wording).failure(self.failure)
        advice = [] if self.meant is None else [Node(f"did you mean `{write(self.meant)}`?")]
        return [tree, self._repairs() if self.repairs else Node(self._no_repair(), style="dim"), *advice]

    def _repairs(self) -> Node:
        # Where a fact may take another number or go, one line says both.
        removals = {repair.remove for repair in self.repairs if not repair.add}
        varied = {repair.remove for repair in self.repairs if len(repair.add) == len(repair.remove) == 1}
        lines = [
            self._repair(repair) + ("; or remove it" if repair.add and repair.remove in removals & varied else "")
            for repair in self.repairs
            if repair.add or repair.remove not in varied
        ]
        title = f"It would hold with {'any one of these changes' if len(lines) > 1 else 'this change'}"
        return heading(title, [f"{number}. {line}" for number, line in enumerate(lines, 1)])

    def _no_repair(self) -> str:
        among = "" if self.changing is None else f" of {', '.join(map(write_key, self.changing)) or 'no predicate'}"
        return f"no repair: a bounded search found no change to at most {MAX_SIZE} facts{among} that makes it hold"

    def _repair(self, repair: Repair) -> str:
        writer = Writer(*repair.add, *repair.where)
        named: dict[Var, Term] = {unknown: f"[{writer.name(unknown)}]" for unknown in variables(*repair.add)}

        def text(fact: Term) -> str:
            sentence = self.wording.true(substitute(fact, named))
            return f'"{sentence}"' if sentence else writer.text(fact)

        def replacement(old: Term, new: Term) -> str:
            if key_of(old)[1] <= _NARROW or self.wording.true(old):
                return f"replace {text(old)} with {text(new)}"
            pairs = enumerate(zip(args_of(old), args_of(new)), 1)
            cells = [f"column {i} from {writer.text(a)} to {writer.text(b)}" for i, (a, b) in pairs if a != b]
            return f"change {' and '.join(cells)} in {text(old)}"

        removed, steps = list(repair.remove), []
        for fact in repair.add:
            old = next((each for each in removed if key_of(each) == key_of(fact)), None)
            steps.append(f"add {text(fact)}" if old is None else replacement(old, fact))
            removed = [each for each in removed if each is not old]
        steps += [f"remove {text(fact)}" for fact in removed]

        def value(term: Term) -> str:
            return self.wording.value(term) if is_number(term) else writer.text(term)

        worded = any(self.wording.true(fact) for fact in repair.add)
        limits = [(worded and builtin_words(each, True, value)) or writer.text(each) for each in repair.where]
        limits = [limit + _roughly(each) for limit, each in zip(limits, repair.where)]
        where = re.sub(r"\b(\w+) is (.*?) and \1 is ", r"\1 is \2 and ", " and ".join(limits))
        return " and ".join(steps) + (f", where {where}" if where else "")

    def to_json(self) -> dict[str, Any]:
        return {
            "holds": self.holds,
            "blockers": write_all(self.blockers),
            "repairs": list(map(_repair_json, self.repairs)),
        }


def _roughly(condition: Term) -> str:
    """A bound that no decimal gives exactly is a fraction, which few readers can work out at sight."""
    match condition:
        case Struct(_, (Var(), Struct("/", (int(top), int(bottom))))):
            return f" (about {Decimal(top) / bottom:.6g})"
    return ""


def _repair_json(repair: Repair) -> dict[str, list[str]]:
    writer = Writer(*repair.add, *repair.where)
    return {"add": writer.texts(repair.add), "del": writer.texts(repair.remove), "where": writer.texts(repair.where)}


def whynot(
    base: Base, goal: Term, changing: Sequence[Term] | None = None, words: bool = True, source: Source | None = None
) -> WhyNot:
    with base:
        base.check_query(goal, source)
        keys = None if changing is None else [_changeable(base, term, source) for term in changing]
        wording = Wording.of(base) if words else Wording([])
        if base.holds(goal):
            return WhyNot(goal, wording)
        failure = Diagnoser(base, Prover(base)).diagnose(goal)
        causes = [each.misses[0].findings[0].goal for each in failure.failures() if each.reason == "chain"]
        return WhyNot(goal, wording, failure, find_repairs(base, goal, keys, causes), keys, _meant(goal, failure))


def _meant(goal: Term, failure: Failure) -> Term | None:
    """The goal with the spelling that the facts have, if one of its own arguments looks like a slip."""
    for each in failure.failures():
        for near in [near for near in each.near if near.slip]:
            for wanted, found in zip(args_of(each.goal), args_of(near.fact)):
                if isinstance(wanted, str) and wanted != found and wanted in args_of(goal):
                    return struct(key_of(goal)[0], *(found if arg == wanted else arg for arg in args_of(goal)))
    return None


def _changeable(base: Base, term: Term, source: Source | None) -> Key:
    if (key := indicated_key(term)) is None or key[1] > 1000:
        raise KBError(f"`changing:` takes predicates written as name/arity, not `{write(term)}`", source)
    if base.kind_of(key) not in ("user", "undefined"):
        raise KBError(f"`{write_key(key)}` is computed, so it has no facts to change", source)
    base.check_query(struct(key[0], *(Var() for _ in range(key[1]))), source)
    return key
