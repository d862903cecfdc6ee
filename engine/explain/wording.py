"""Goals as sentences, from the user's `say` templates."""

import re
from collections.abc import Callable, Collection, Iterator
from copy import copy
from decimal import ROUND_HALF_UP, Decimal, localcontext
from string import Formatter
from typing import NamedTuple

from ...kb.clauses import Statement
from ...kb.dates import read_date
from ...kb.errors import ReadError, did_you_mean
from ...kb.goals import RESERVED, Aggregate, Forall, If, Not, Or, goal_of, negand, negate
from ...kb.stack import recursive
from ...kb.syntax.writer import write, write_number
from ...kb.terms import (
    EXACT_FLOATS,
    Key,
    Struct,
    Term,
    Var,
    is_ground,
    key_of,
    list_items,
    occurrences,
    subterms,
    variables,
)
from ...kb.unify import match
from ..core.snapshot import Snapshot
from ..rules import aggregate_of, exact
from .abridging import Abridger, walks_documents
from .asking import per_program
from .grammar import Grammar

_NUMBER_FORMAT = re.compile(r",?(\.\d[f%])?")
_LAST_YEAR = 9999  # a number up to this may be a year, and so gets no comma

_COMPARISONS = {
    "<": ("is less than", "is not less than"),
    ">": ("is more than", "is not more than"),
    "=<": ("is at most", "is more than"),
    ">=": ("is at least", "is less than"),
    "@<": ("comes before", "does not come before"),
    "@>": ("comes after", "does not come after"),
    "@=<": ("does not come after", "comes after"),
    "@>=": ("does not come before", "comes before"),
    **dict.fromkeys(("=:=", "=", "==", "is"), ("is", "is not")),
    **dict.fromkeys(("=\\=", "\\=", "\\==", "dif"), ("is not", "is")),
    **dict.fromkeys(("member", "memberchk"), ("is one of", "is not one of")),
}
_DATES = {"years_between": "whole years", "days_between": "days"}


class Template(NamedTuple):
    pattern: Term
    pieces: list[tuple[str, Var | None, str]]  # text, and then a variable to write in some format
    cite: str | None = None

    @classmethod
    def read(cls, statement: Statement) -> "Template":
        pattern, text = statement.subject, statement.sections.get("as")
        atom = goal.goal.term if pattern is not None and isinstance(goal := goal_of(pattern), Not) else pattern
        if pattern is None or not isinstance(atom, str | Struct) or not isinstance(text, str):
            raise ReadError('write a goal and its wording: say light(X) as: "{X} is light"', statement.source)
        if not isinstance(cite := statement.sections.get("cite"), str | None):
            raise ReadError('`cite:` takes a text, such as "Regulation 4(2)"', statement.source)
        named = {each.name: each for each in variables(pattern) if each.name != "_"}
        try:
            return cls(pattern, list(_pieces(text, named)), cite)
        except ValueError as error:
            raise ReadError(f"in this wording, {str(error)[0].lower()}{str(error)[1:]}", statement.source) from None

    def fill(self, goal: Term, unknown: str) -> str | None:
        """The sentence for a goal, or None if the template does not fit. A variable reads `unknown` and a noun."""
        if (values := match(self.pattern, goal)) is None:
            return None
        words = []
        for text, variable, spec in self.pieces:
            words.append(text)
            if variable is not None and type(values[variable]) is Var:
                words.append(_unknown(variable, unknown, "".join(words)))
            elif variable is not None:
                words.append(_words(values[variable], spec))
        return "".join(words)


def _pieces(text: str, named: dict[str, Var]) -> Iterator[tuple[str, Var | None, str]]:
    for literal, name, spec, conversion in Formatter().parse(text):
        if name is not None and name not in named:
            raise ValueError(f"`{{{name}}}` is no variable of the goal{did_you_mean(name, named)}")
        if conversion or not _NUMBER_FORMAT.fullmatch(spec or ""):
            raise ValueError(f"the format of `{name}` is not known; write one like `{{{name}:,}}` or `{{{name}:,.2f}}`")
        yield literal, None if name is None else named[name], spec or ""


def _unknown(variable: Var, word: str, before: str) -> str:
    """The words for a variable without a value: `any year` for `Year`, `anything` for `X`, or a gap after `£`."""
    noun = re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", variable.name).strip().lower()
    if before[-1:].strip() or before.split()[-1:] == [noun]:
        return "…"
    return f"{word} {noun}" if len(noun) > 2 else f"{word}thing"


def _words(value: Term, spec: str = "") -> str:
    if not isinstance(value, int | float):
        return value if isinstance(value, str) else _compound_words(value)
    if not spec:
        return write_number(value)
    if type(value) is int and spec == "," and abs(value) < EXACT_FLOATS:
        return f"{value:,}"
    with localcontext(rounding=ROUND_HALF_UP):  # as `round` does in rules
        return format(Decimal(exact(value)), ",f" if spec == "," else spec)


@recursive
def _compound_words(value: Term) -> str:
    if (items := list_items(value)) is not None:
        return ", ".join(map(_words, items)) or "nothing"
    return write(value)


class Wording:
    """Words goals by the most specific `say` template that fits, and by the latest of equally specific ones."""

    def __init__(self, statements: list[Statement], nonterminals: Collection[Key] = ()) -> None:
        self._stored: Collection[Key] = ()
        self.grammar = Grammar(nonterminals)
        self._templates: dict[tuple[Key, bool], list[Template]] = {}
        for template in sorted(map(Template.read, statements[::-1]), key=_generality):
            self._templates.setdefault(_subject(template.pattern), []).append(template)
        self._commas = any("," in spec for each in self._templates.values() for t in each for _, _, spec in t.pieces)

    @classmethod
    def of(cls, base: Snapshot, words: bool) -> "Wording":
        wording = copy(per_program(base, _wording))
        wording._stored, wording.grammar = set(base.store.relations), copy(wording.grammar)
        wording.grammar.abridged = Abridger(per_program(base, walks_documents))
        if not words:
            wording._templates, wording._commas = {}, False
        return wording

    def __bool__(self) -> bool:
        return bool(self._templates)

    def mentions(self, goal: Term) -> bool:
        """Whether a template is about the predicate of a goal."""
        key = key_of(goal)
        return (key, False) in self._templates or (key, True) in self._templates

    def cite(self, goal: Term, holds: bool) -> str | None:
        """The citation of the wording that says whether a goal holds, or else that of the opposite wording."""
        if not self.mentions(goal):
            return None
        for said in (goal, negate(goal)) if holds else (negate(goal), goal):
            for pattern, _, cite in self._templates.get(_subject(said), ()):
                if cite and match(pattern, said) is not None:
                    return cite
        return None

    @recursive
    def true(self, goal: Term) -> str | None:
        """The sentence that says that a goal holds, or None if no template fits."""
        if key_of(goal) in RESERVED and isinstance(form := goal_of(goal), Not):
            return self.false(form.goal.term)
        return self._fill(goal, "some")

    @recursive
    def false(self, goal: Term, stored: bool = False) -> str | None:
        """The sentence that says that a goal fails, or None. `stored` says that it would have to be a stored fact."""
        if key_of(goal) in RESERVED and isinstance(form := goal_of(goal), Not):
            return self.true(form.goal.term)
        if not is_ground(goal) and len(found := occurrences([goal])) > len(set(found)):
            return None  # "anyone likes anyone" would deny more than `likes(X, X)`
        own = self._fill(negate(goal), "any")
        omitted = self.omitted(negate(goal) if own else goal) if key_of(goal) in self._stored else []
        if any(type(value) is not Var for value in omitted):
            return None  # the words would also deny the facts that have other values there
        if own is not None:
            return own
        lead = "there is no record that" if stored else "it is not the case that"
        return None if (sentence := self._fill(goal, "any")) is None else f"{lead} {sentence}"

    def omitted(self, goal: Term) -> list[Term]:
        """The arguments of a goal that its sentence leaves out."""
        for pattern, pieces, _ in self._templates.get(_subject(goal), ()):
            if (values := match(pattern, goal)) is not None:
                return [value for variable, value in values.items() if all(variable is not v for _, v, _ in pieces)]
        return []

    def value(self, term: Term) -> str:
        """A value in words. A number has commas if the templates use them and it is too long to be a year."""
        return _words(term, "," if self._commas and isinstance(term, int | float) and abs(term) > _LAST_YEAR else "")

    def _fill(self, goal: Term, unknown: str) -> str | None:
        for template in self._templates.get(_subject(goal), ()):
            if (sentence := template.fill(goal, unknown)) is not None:
                return sentence
        return None


def _wording(base: Snapshot) -> Wording:
    return Wording(base.store.statements("say"), {rule.key for rule in base.store.all_rules() if rule.grammar_rule})


def _subject(goal: Term) -> tuple[Key, bool]:
    """The predicate that a goal or a template is about, and whether it is negated."""
    inner = negand(goal)
    return key_of(goal if inner is None else inner), inner is not None


def _generality(template: Template) -> tuple[int, int]:
    return -sum(type(part) is not Var for part in subterms(template.pattern)), len(variables(template.pattern))


def builtin_words(goal: Term, holds: bool, text: Callable[[Term], str]) -> str | None:
    """A sentence that says whether a builtin goal `holds`, or None if it has none. `text` writes its values."""
    match goal_of(goal) if key_of(goal) in RESERVED else None:
        case Not(inner):
            return builtin_words(inner.term, not holds, text)
        case Aggregate(form, _, result) if holds and (entry := aggregate_of(form)):
            words = entry.words or f"the {key_of(form)[0]} of these is"
            return f"{words} {text(result)}" if entry.words or entry.takes != "terms" else None
        case Forall():
            return "every case meets the condition" if holds else "not every case meets the condition"
        case Or() | If() if not holds:
            return "none of the alternatives holds"
    match goal:
        case Struct("is", (result, expression)):
            return f"{write(expression)} {'comes' if holds else 'does not come'} to {text(result)}"
        case Struct(name, (left, right)) if name in _COMPARISONS:
            name = f"@{name}" if read_date(right) and f"@{name}" in _COMPARISONS else name
            return f"{text(left)} {_COMPARISONS[name][not holds]} {text(right)}"
        case Struct(name, (start, end, span)) if holds and name in _DATES:
            return f"there are {text(span)} {_DATES[name]} from {text(start)} to {text(end)}"
        case Struct("number" | "integer" as kind, (value,)):
            return f"{text(value)} is {'' if holds else 'not '}a {'whole ' if kind == 'integer' else ''}number"
        case Struct("between", (low, high, value)):
            return f"{text(value)} is {'' if holds else 'not '}from {text(low)} to {text(high)}"
    return None
