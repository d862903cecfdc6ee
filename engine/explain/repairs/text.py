"""Repairs as lines to read."""

import re
from collections.abc import Sequence
from decimal import Decimal

from ....kb.syntax.writer import Writer, write_column
from ....kb.terms import ByName, Struct, Term, Var, args_of, key_of, variables
from ....kb.unify import substitute
from ...rules import FIELD
from ..wording import Wording, builtin_words
from .tweaks import Repair

_NARROW = 4  # columns; a wider row is not written out twice to show what changes in it


def repair_lines(repairs: Sequence[Repair], wording: Wording) -> list[str]:
    """A line for each repair. Where a fact may be either replaced or removed, one line says both."""
    removals = {repair.remove for repair in repairs if not repair.add}
    replaced = {repair.remove: repair for repair in repairs if len(repair.add) == len(repair.remove) == 1}
    either = [repair for remove, repair in replaced.items() if remove in removals]
    return [
        f"{_Line(repair, wording)}{'; or remove it' if repair in either else ''}"
        for repair in repairs
        if repair.add or repair.remove not in replaced
    ]


class _Line:
    def __init__(self, repair: Repair, wording: Wording) -> None:
        self._repair = repair
        self._abridged = wording.grammar.abridged
        self._writer = Writer(*map(self._abridged, repair.add), *repair.where)
        # Words will not do if they leave out a value that is new.
        kept = [(key_of(fact), wording.omitted(fact)) for fact in repair.remove]
        hides = any((own := wording.omitted(fact)) and (key_of(fact), own) not in kept for fact in repair.add)
        self._wording = Wording([]) if hides else wording

    def __str__(self) -> str:
        add, remove, where = self._repair
        left, steps = list(remove), []
        for fact in add:
            alike = [(len(_changes(old, fact)), i) for i, old in enumerate(left) if key_of(old) == key_of(fact)]
            steps.append(self._replacement(left.pop(min(alike)[1]), fact) if alike else f"add {self._fact(fact)}")
        steps += [f"remove {self._fact(fact)}" for fact in left]
        limits = re.sub(r"\b(\w+) is (.*?) and \1 is ", r"\1 is \2 and ", " and ".join(map(self._limit, where)))
        return " and ".join(steps) + (f", where {limits}" if limits else "")

    def _fact(self, fact: Term) -> str:
        gaps: dict[Var, Term] = {unknown: f"[{self._writer.name(unknown)}]" for unknown in variables(fact)}
        sentence = self._wording.true(substitute(fact, gaps))
        return f'"{sentence}"' if sentence else self._writer.text(self._abridged(fact))

    def _replacement(self, old: Term, new: Term) -> str:
        name = old.name if type(old) is Struct and type(old.name) is ByName else None
        if (name is None and key_of(old)[1] <= _NARROW and key_of(old) != FIELD) or self._wording.true(old):
            return f"replace {self._fact(old)} with {self._fact(new)}"
        text, shown = self._writer.text, self._abridged(old)
        if key_of(old) == FIELD and args_of(old)[:2] == args_of(new)[:2]:
            document, path, value = map(text, args_of(shown))
            return f"change {path} from {value} to {text(args_of(self._abridged(new))[2])} in {document}"
        cells = [
            f"{write_column(name.spelling(i - 1)) if name else f'column {i}'} from {text(a)} to {text(b)}"
            for i, a, b in _changes(old, new)
        ]
        return f"change {' and '.join(cells)} in {text(shown)}"

    def _limit(self, condition: Term) -> str:
        is_worded = any(map(self._wording.true, self._repair.add))
        text = (is_worded and builtin_words(condition, True, self._value)) or self._writer.text(condition)
        match condition:
            case Struct(_, (Var(), Struct("/", (int(top), int(bottom))))):  # few can work out a fraction at sight
                return f"{text} (about {Decimal(top) / bottom:.6g})"
        return text

    def _value(self, term: Term) -> str:
        return self._writer.text(term) if isinstance(term, Var | Struct) else self._wording.value(term)


def _changes(old: Term, new: Term) -> list[tuple[int, Term, Term]]:
    return [(column, a, b) for column, (a, b) in enumerate(zip(args_of(old), args_of(new)), 1) if a != b]
