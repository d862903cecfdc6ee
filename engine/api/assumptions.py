"""What a case assumes, read from the text, rows and documents that Python gives."""

from collections.abc import Mapping, Sequence, Sized
from dataclasses import dataclass, field, replace
from typing import Any

from ...kb import formats
from ...kb.change import Change, FactTable, clause_of
from ...kb.clauses import Statement
from ...kb.declarations import Declaration
from ...kb.errors import KBError, ReadError, Source, located
from ...kb.goals import TRUE, conjuncts
from ...kb.names import Placer
from ...kb.repeats import repeats_of
from ...kb.syntax.reader import read_program
from ...kb.terms import Key, indicator
from ...kb.values import column_from_python
from ..core.base import Base
from ..core.cases import assume
from ..files import tables
from ..files.moved_columns import following_columns
from ..rules import FIELD
from .facade import Arguments, one_or_many

CASE = "<case>"  # where explanations and errors say that an assumed fact comes from


@dataclass
class Assumed:
    """The facts of one case, apart from any base."""

    change: Change = field(default_factory=Change)
    frames: list[Key] = field(default_factory=list)  # given as data frames, whose identical rows may be two things

    def on(self, base: Base) -> Base:
        """An overlay of a base in which these facts hold, once they have been checked. Use it inside `with base:`."""
        undefined = [each.key for each in self.change.tables if not len(each) and base.kind_of(each.key) != "user"]
        case = assume(base, replace(self.change, declare=[Statement("relation", indicator(key)) for key in undefined]))
        for key in self.frames:
            before, after = (len(each.store.relations.get(repeats_of(key), ())) for each in (base, case))
            if after > before and not any("repeats" in each.sections for each in case.store.declarations(key)):
                case.apply(Change(declare=[Statement("relation", indicator(key), {"repeats": "unresolved"})]))
        return case

    def following(self, old: Base, new: Base) -> "Assumed":
        """The same assumptions for another version of their base, in which named columns may have other places."""
        try:
            moved = following_columns(new, self.change, old.store.named, force=False)
        except ReadError as error:
            problem = "this assumed rule takes columns by position, and the new version has moved them"
            raise KBError(f"{problem}; name them, as in `job{{pay: Pay}}`", error.source) from None
        return replace(self, change=Placer(new.store.named).change(moved))


def read_assumptions(base: Base, facts: Any, named: Mapping[str, Any]) -> Assumed:
    """Read the arguments of `assuming`. Beside `facts`, a keyword that starts with a capital is a parameter."""
    if isinstance(facts, Assumed):
        return facts
    parameters = {name: value for name, value in named.items() if facts is not None and name[:1].isupper()}
    assumptions = Assumed(Change() if facts is None else _read_facts(base, facts, parameters))
    for name, given in named.items():
        if name not in parameters:
            with located(Source(CASE)):
                found = _read_tables(base, name, given)
            assumptions.change.tables += found
            assumptions.frames += [table.key for table in found if formats.is_frame(given)]
    return assumptions


def _read_facts(base: Base, facts: Any, parameters: dict[str, object]) -> Change:
    """Clauses from a text that has full stops or commas between them, from a term, or from a list of either."""
    if isinstance(facts, Change):
        return facts
    if isinstance(facts, Mapping):
        raise KBError("a document needs the name of its relation, as in `assuming(request=document)`")
    if isinstance(facts, str) and not parameters:
        change = read_program(facts, CASE, False, base.store.operators)
        if change.declare:
            statement = change.declare[0]
            raise KBError(f"a case takes facts and rules; add `{statement.word}` to the base", statement.source)
    else:
        arguments = Arguments(parameters)
        change = Change([clause_of(term, Source(CASE)) for term in arguments.items(one_or_many(facts))])
        arguments.check_used()
    change.add = [
        replace(clause, head=head)
        for clause in change.add
        for head in (conjuncts(clause.head) if clause.body == TRUE else [clause.head])
    ]
    return change


def _read_tables(base: Base, name: str, given: Any) -> list[FactTable]:
    """The table that one keyword gives. With no rows, it is an empty table for each predicate of that name."""
    if isinstance(given, Mapping):
        if is_one_value(base.store.named(name), given):
            return [FactTable(name, [column_from_python([given])], CASE)]
        given = [given]
    elif isinstance(given, list | tuple) and given and isinstance(given[0], Mapping) and _may_be_documents(base, name):
        advice = "put each document in a tuple, as in `[(document,)]`, or declare the name of the column"
        raise KBError(f"the dictionaries for `{name}/1` could be documents or rows; {advice}")
    if (sheet := formats.read_rows(name, given)) is not None:
        return [FactTable(name, tables.as_declared(base, sheet).columns, CASE)]
    if isinstance(given, Sized) and len(given):
        raise KBError(f"the rows for `{name}` hold no values; give a fact that has no arguments as text")
    return [FactTable(name, [[]] * key[1], CASE) for key in base.known_keys() if key[0] == name and key[1]]


def _may_be_documents(base: Base, name: str) -> bool:
    """Whether the rules read documents, and the relation of this name has a single column, which has no name."""
    known = base.known_keys()
    return FIELD in known and not base.store.named(name) and [key[1] for key in known if key[0] == name] == [1]


def is_one_value(declared: Sequence[Declaration], given: Mapping[Any, Any]) -> bool:
    """Whether a dictionary is one value, and not a row that names the columns of its relation."""
    return not declared or any(len(each.names) == 1 and each.names != list(given) for each in declared)
