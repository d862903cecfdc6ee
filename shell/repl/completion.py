"""Suggestions for what is being typed, and a hint about it for the status line."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from ...engine.core.base import Base
from ...engine.decisions.predicates import ATTRIBUTE_UTILITY, CONDITIONAL, LIKELIHOOD, UTILITY, WEIGHT
from ...engine.decisions.statements import CHOICES
from ...engine.files.tables import column_names
from ...engine.rules import aggregate_forms
from ...engine.show import catalog
from ...engine.show.overview import TOPICS
from ...kb.declarations import folded
from ...kb.errors import ReadError
from ...kb.formats.catalog import format_of
from ...kb.formats.sources import shipped
from ...kb.syntax.lexer import is_variable_name
from ...kb.syntax.reader import read_term
from ...kb.syntax.writer import write, write_key, write_text
from ...kb.terms import Key, Struct, Term, Var, indicator, key_of, struct
from ..commands import COMMANDS
from ..runner import VOCABULARY
from .constants import MAX_SUGGESTIONS, values_at
from .cursor import Cursor, OpenBracket

_MAX_GUESSES = 16  # goals that unfinished calls are completed to, at one key press
_MORE_ARGUMENTS = 4  # that an unfinished compound is guessed to have, at most
_QUOTES = "'\""
_TAKE_GOALS = ("", "not", "findall", "forall", "aggregate_all", "call")
_TAKE_FORMS = ("aggregate_all",)
_CHOICES = {
    **dict.fromkeys(("optimal", "words", "brief", "replace", "header"), ("true", "false")),
    **{key: choices for key, choices in CHOICES.items() if key != "by"},  # other commands take variables there
    "repeats": ("merge", "number"),
}
# Where a decision model's own names are found: a predicate, and the argument.
_MODELS, _ACTIONS, _STATES = ([(UTILITY, place), (ATTRIBUTE_UTILITY, place)] for place in range(3))
_MODEL_PARTS = {
    "actions": _ACTIONS,
    "states": _STATES,
    "given": _STATES,
    "probability": _STATES,
    "attribute": [(WEIGHT, 1)],
    "evidence": [(LIKELIHOOD, 1), (CONDITIONAL, 1)],
}


class Suggestion(NamedTuple):
    text: str  # replaces the cursor's prefix
    note: str = ""


def suggestions(base: Base, cursor: Cursor, thorough: bool = True) -> list[Suggestion]:
    """The completions that begin with what is typed. Unless `thorough`, none that would be slow to find."""
    if cursor.in_comment:
        return []
    with base:
        candidates = _Candidates(base, cursor, thorough).all()
        fitting = (each for each in candidates if each.text.lstrip(_QUOTES).lower().startswith(cursor.typed))
        return list(islice(fitting, MAX_SUGGESTIONS))


def hint(base: Base, cursor: Cursor) -> str:
    """The arguments of the predicate at the cursor, or else the usage of the command."""
    if cursor.call and (keys := _keys_called(base, cursor.call)):
        return "  or  ".join(_head(base, key) for key in keys)
    return COMMANDS[cursor.word].usage if cursor.word in COMMANDS and cursor.word != "query" else ""


class _Candidates:
    def __init__(self, base: Base, cursor: Cursor, thorough: bool) -> None:
        self._base, self._cursor, self._thorough = base, cursor, thorough

    def all(self) -> Iterable[Suggestion]:
        cursor = self._cursor
        section = cursor.sections[-1] if cursor.sections else ""
        takes_no_subject = cursor.word in COMMANDS and not COMMANDS[cursor.word].takes_subject
        if not cursor.wants_term or (cursor.at_subject and takes_no_subject):
            return [] if cursor.calls else _sections(cursor)
        if (
            section == "to"
            or (cursor.word, section) == ("compare", "with")
            or (cursor.at_subject and cursor.word in ("load", "save"))
        ):
            return _files(cursor)
        if cursor.calls and cursor.calls[-1].by_name and not cursor.calls[-1].arguments[-1]:
            return _column_names(self._base, cursor.calls[-1])
        if cursor.prefix and is_variable_name(cursor.prefix):
            return [Suggestion(name, "variable") for name in dict.fromkeys(cursor.variables)]
        if cursor.call and cursor.call.name in _TAKE_FORMS and len(cursor.call.arguments) == 1:
            return map(Suggestion, {"".join(form.partition("(")[:2]): None for form in aggregate_forms()})
        if calls := [call for call in cursor.calls if call.name not in _TAKE_GOALS]:
            return map(Suggestion, self._arguments(calls))
        return self._in_section(section) if section else self._subjects()

    def _subjects(self) -> Iterable[Suggestion]:
        base, cursor = self._base, self._cursor
        match cursor.word:
            case "":
                words = [word for word in COMMANDS if word not in ("query", "to")]
                return chain((Suggestion(f"{word} ", COMMANDS[word].summary) for word in words), self._goals())
            case "help":
                return [Suggestion(word, page.summary) for word, page in COMMANDS.items()]
            case "show":
                names = sorted({*catalog.names(base), *(key[0] for key in catalog.predicates(base, cursor.typed))})
                topics = [Suggestion(topic, "topic") for topic in TOPICS]
                return topics + [Suggestion(write_text(name)) for name in names]
            case "abstract" | "decide" | "investigate" | "sweep":
                return map(Suggestion, self._models())
            case "do":
                return self._actions()
            case "operational":
                return self._indicators()
            case "unwatch":
                return [Suggestion(write(watch.goal)) for watch in base.watches]
            case "plan" | "validate" | "regress" if cursor.at_subject:
                return chain(self._goals(), _sections(cursor))
        return self._goals()

    def _in_section(self, section: str) -> Iterable[Suggestion]:
        if section in _CHOICES:
            return map(Suggestion, _CHOICES[section])
        if section in _MODEL_PARTS:
            return map(Suggestion, self._columns(_MODEL_PARTS[section]))
        match section:
            case "by" if self._cursor.word == "abstract":
                return map(Suggestion, CHOICES["by"])
            case "example" | "target":
                return map(Suggestion, self._columns([(key, 0) for key in self._base.store.relations if key[1]]))
            case "changing" | "lasting" | "of":
                return self._indicators()
            case "plan":
                return _files(self._cursor) if self._cursor.prefix.startswith(tuple(_QUOTES)) else self._actions()
            case "pre" | "add" | "del" | "set":
                return self._goals()
        return []

    def _goals(self) -> Iterator[Suggestion]:
        base = self._base
        for key in catalog.predicates(base, self._cursor.typed):
            yield _opening(key, catalog.size_of(base, key))
        for key in [*catalog.computed_predicates(base), *catalog.builtins()]:
            if key[0][0].isalpha() and (kind := base.kind_of(key)) != "user":
                yield _opening(key, kind)

    def _actions(self) -> list[Suggestion]:
        return [_opening(key, "operator") for key in _operators(self._base)]

    def _indicators(self) -> list[Suggestion]:
        return [Suggestion(write_key(key)) for key in catalog.predicates(self._base, self._cursor.typed)]

    def _models(self) -> list[str]:
        return [*map(write_text, catalog.by_name(self._base, "abstract")), *self._columns(_MODELS)]

    def _columns(self, places: list[tuple[Key, int]]) -> list[str]:
        values: set[str] = set()
        for (name, arity), position in places:
            arguments = [Var() for _ in range(arity)]
            values |= values_at(
                self._base, struct(name, *arguments), arguments[position], self._cursor.typed, self._thorough
            )
        return sorted(values)

    def _arguments(self, calls: list[OpenBracket]) -> list[str]:
        """The values that go with the arguments before; or, if none do, as in a new fact, all that stand there."""
        if calls[0].by_name:
            return self._columns(_place_named(self._base, calls[0]))
        keys = _keys_called(self._base, calls[0])
        if len(calls[0].arguments) == 1 and any(self._base.kind_of(key) == "computed" for key in keys):
            return self._models()
        wanted, values = Var(), set[str]()
        for narrow in (True, False):
            for goal in islice(_goals_around(wanted, calls, [arity for _, arity in keys], narrow), _MAX_GUESSES):
                values |= values_at(self._base, goal, wanted, self._cursor.typed, self._thorough)
            if values:
                break
        return sorted(values)


def _operators(base: Base) -> dict[Key, Term]:
    return {key_of(each.subject): each.subject for each in base.store.statements("operator") if each.subject}


def _column_names(base: Base, call: OpenBracket) -> Iterator[Suggestion]:
    """The columns that a goal in braces has not named yet."""
    given = {folded(str(_constant(argument[:1]))) for argument in call.arguments[:-1]}
    for declaration in base.store.named(str(_constant([call.name]))):
        for name, kind in declaration.columns:
            plain = name.lower().replace(" ", "_")  # it names the same column, unless another differs only so
            is_clear = list(map(folded, declaration.names)).count(folded(name)) == 1 and write_text(plain) == plain
            if folded(name) not in given:
                yield Suggestion(f"{plain if is_clear else write_text(name)}: ", kind if isinstance(kind, str) else "")


def _place_named(base: Base, call: OpenBracket) -> list[tuple[Key, int]]:
    """The predicate and position of the column whose value is being typed, if there is such a column."""
    column = folded(str(_constant(call.arguments[-1][:1])))
    declarations = base.store.named(str(_constant([call.name])))
    return [(each.predicate, i) for each in declarations for i, name in enumerate(each.names) if folded(name) == column]


def _keys_called(base: Base, call: OpenBracket) -> list[Key]:
    name = _constant([call.name])
    own = catalog.predicates(base, str(name).lower())
    known = [*own, *catalog.computed_predicates(base), *_operators(base), *catalog.builtins()]
    return [key for key in dict.fromkeys(known) if key[0] == name]


def _head(base: Base, key: Key) -> str:
    """A predicate with names for its arguments, from its table's header or its first rule; or else its first fact."""
    if names := column_names(base, key):
        return f"{write_text(key[0])}({', '.join(names)})"
    if heads := [rule.head for rule in base.store.rules(key)[:1]]:
        return write(heads[0])
    if facts := catalog.first_facts(base, key, 1):
        return f"{write_key(key)}, such as {write(facts[0])}"
    return write(_operators(base).get(key, indicator(key)))


def _opening(key: Key, note: str) -> Suggestion:
    return Suggestion(write_text(key[0]) + "(" * bool(key[1]), f"{write_key(key)}  {note}".rstrip())


def _sections(cursor: Cursor) -> list[Suggestion]:
    meanings = {
        "to": "also write the result to this file",
        **(COMMANDS[cursor.word].keys if cursor.word in COMMANDS else {}),
    }
    keys = [key for key in VOCABULARY[cursor.word] if key in meanings and key not in cursor.sections]
    return [Suggestion(f"{key}: ", meanings[key]) for key in keys]


def _goals_around(wanted: Var, calls: list[OpenBracket], arities: Iterable[int], narrow: bool) -> Iterator[Term]:
    """The goals that these unfinished calls could become. The arity of an inner one can only be guessed."""
    call, *inner = calls
    before = [_constant(argument) if narrow else Var() for argument in call.arguments[:-1]]
    guesses = range(len(inner[0].arguments), len(inner[0].arguments) + _MORE_ARGUMENTS) if inner else ()
    for argument in _goals_around(wanted, inner, guesses, narrow) if inner else [wanted]:
        for arity in arities:
            if arity > len(before):
                rest = [Var() for _ in range(arity - len(before) - 1)]
                yield Struct(str(_constant([call.name])), (*before, argument, *rest))


def _constant(argument: list[str]) -> Term:
    with suppress(ReadError):
        return read_term(" ".join(argument))
    return Var()


def _files(cursor: Cursor) -> Iterator[Suggestion]:
    quote = cursor.prefix[0] if cursor.prefix.startswith(tuple(_QUOTES)) else '"'
    folder, slash, start = cursor.prefix.removeprefix(quote).rpartition("/")
    loads = cursor.word == "load" and not cursor.sections
    with suppress(OSError, ValueError):
        for path in sorted(Path(os.path.expanduser(folder + slash)).iterdir()):
            if (path.name.startswith(".") and not start.startswith(".")) or not path.name.isprintable():
                continue
            text = quote + folder + slash + re.sub(rf"[\\{quote}]", r"\\\g<0>", path.name)
            if path.is_dir():
                yield Suggestion(f"{text}/")
            elif not loads or format_of(path.suffix).holds:
                yield Suggestion(text + quote)
    if loads and not slash:
        yield from (Suggestion(f"{quote}{name}{quote}", "shipped") for name in shipped())
