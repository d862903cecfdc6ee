"""Tables become relations. A `relation` statement keeps what is known about each: its columns, and its repeats."""

from collections.abc import Sequence
from dataclasses import replace

from ...kb.change import Change, FactTable
from ...kb.clauses import Statement
from ...kb.errors import ReadError, Source
from ...kb.formats.sheet import Sheet, relation_name
from ...kb.formats.sources import Request
from ...kb.repeats import repeats_of
from ...kb.syntax.writer import write_key
from ...kb.terms import Key, indicator, make_list, struct
from ..core.base import Base
from ..rules import check_head


def load_table(base: Base, request: Request, headers: dict[object, list[str]], apart: Sequence[Request]) -> None:
    """Add the facts of a file's tables, but for those that are loaded `apart`. `headers` keeps their first order."""
    options = {key: str(value) for key, value in request.options.items()}
    sheets = request.read_sheets(base.warn)
    if "utility" in options:
        base.apply(Change(tables=list(sheets)))
        return
    if not sheets:
        base.warn("this file has no rows, so it defines nothing", Source(request.name))
    if "name" in options and len(sheets) > 1:
        raise ReadError("there are several tables, so `name:` needs `table:`", Source(request.name))
    if len({(sheet.name, len(sheet.columns)) for sheet in sheets}) < len(sheets):
        raise ReadError("two tables would have one name; load each with `table:` and `name:`", Source(request.name))
    left_out = {relation_name(str(each.options["table"])) for each in apart}
    for sheet in [sheet for sheet in sheets if sheet.name not in left_out]:
        if header := sheet.header:
            place = request.path, sheet.key
            sheet = _aligned(sheet, headers.get(place))
            if sheet.header != header and not column_names(base, sheet.key):
                kept = f"the columns of `{write_key(sheet.key)}` have moved, and are matched by name"
                base.warn(f"{kept}; a new session will take them in the file's order", Source(request.name))
            headers[place] = sheet.header or header
        sheet.name = options.get("name", sheet.name)
        add_sheet(base, sheet, options.get("repeats"))


def add_sheet(base: Base, sheet: Sheet, repeats: str | None, plain_facts: bool = False) -> None:
    """Add a table's rows, and declare its relation.

    Unless `repeats` says what identical rows mean, they are recorded as repeats, so that a sum of them is refused. The
    relation is then declared `repeats: unresolved`, which refuses a count as well, unless the rows are `plain_facts`.
    """
    if repeats == "number":
        sheet = _numbered(base, sheet)
    source = Source(sheet.file) if sheet.file else None
    check_head(struct(sheet.name, *[0] * len(sheet.columns)), source)
    earlier = [each for each in base.store.declarations(sheet.key) if each.subject == indicator(sheet.key)]
    sections = {key: value for statement in earlier for key, value in statement.sections.items()}
    tables: list[FactTable] = [as_declared(base, sheet)] if len(sheet) else []
    if repeats == "merge":
        base.apply(Change(tables=tables, drop=[repeats_of(sheet.key)]))
        if sections.get("repeats") == "unresolved":
            del sections["repeats"]
    elif base.apply(Change(tables=tables, notes_repeats=True)).added < len(sheet) and not plain_facts:
        sections.setdefault("repeats", "unresolved")
    if sheet.header:
        sections.setdefault("columns", make_list(sheet.header))
    statement = Statement("relation", indicator(sheet.key), sections, source)
    is_needed = sections or earlier or sheet.file or not len(sheet)
    if is_needed and [statement.identity] != [each.identity for each in earlier]:
        base.apply(Change(declare=[statement], withdraw=earlier))


def as_declared(base: Base, sheet: Sheet) -> Sheet:
    """A table with its columns as its relation has them."""
    return _aligned(sheet, column_names(base, sheet.key))


def _aligned(sheet: Sheet, names: list[str] | None) -> Sheet:
    """With its columns in the order of these, if they have the same names."""
    known = [name.casefold() for name in names or ()]
    own = [name.casefold() for name in sheet.header or ()]
    if known and sorted(known) == sorted(set(own)):
        columns = dict(zip(own, sheet.columns))
        return sheet if known == own else replace(sheet, columns=[columns[name] for name in known], header=names)
    if moved := [name for name, here in zip(known, own) if name != here and name in own]:
        message = f"the columns of `{write_key(sheet.key)}` are {', '.join(known)}, but `{moved[0]}` is elsewhere here"
        advice = "give the columns the same names, or the table another name"
        raise ReadError(f"{message}; {advice}", Source(sheet.file) if sheet.file else None)
    return sheet


def _numbered(base: Base, sheet: Sheet) -> Sheet:
    """With each row's number first. A further table of the same relation numbers on from the last."""
    relation = base.store.relations.get((sheet.name, len(sheet.columns) + 1))
    last = 0 if relation is None else max((row[0] for row in relation.scan() if type(row[0]) is int), default=0)
    numbers = range(last + 1, last + 1 + len(sheet))
    return replace(sheet, columns=[list(numbers), *sheet.columns], header=sheet.header and ["row", *sheet.header])


def column_names(base: Base, key: Key) -> list[str] | None:
    """The names of a relation's columns, from its declaration or from the header of its table."""
    declaration = base.store.declaration(key)
    return (declaration and declaration.names) or None
