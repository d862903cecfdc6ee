"""Tables become relations. A `relation` statement keeps what is known about each: its columns, and its repeats."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from ...kb import formats
from ...kb.change import Change, FactTable
from ...kb.clauses import Statement
from ...kb.declarations import Declaration, Field, folded
from ...kb.errors import KBError, ReadError, Source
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
        base.apply(Change(tables=[formats.read_grid(sheet, options) for sheet in sheets]))
        return
    if not sheets:
        base.warn("this file has no rows, so it defines nothing", Source(request.name))
    if "name" in options and len(sheets) > 1:
        raise ReadError("there are several tables, so `name:` needs `table:`", Source(request.name))
    if len({(sheet.name, len(sheet.columns)) for sheet in sheets}) < len(sheets):
        raise ReadError("two tables would have one name; load each with `table:` and `name:`", Source(request.name))
    left_out = {relation_name(str(each.options["table"])) for each in apart}
    for sheet in [sheet for sheet in sheets if sheet.name not in left_out]:
        if (header := sheet.header) and not _signatures(base, options.get("name", sheet.name)):
            place = request.path, sheet.key
            sheet = _aligned(sheet, headers.get(place))
            if sheet.header != header and not column_names(base, sheet.key):
                kept = f"the columns of `{write_key(sheet.key)}` have moved, and are matched by name"
                base.warn(f"{kept}; a new session will take them in the file's order", Source(request.name))
            headers[place] = sheet.header or header
        sheet.name = options.get("name", sheet.name)
        add_sheet(base, sheet, options)


def add_sheet(base: Base, sheet: Sheet, options: Mapping[str, str], plain_facts: bool = False) -> None:
    """Add a table's rows, and declare its relation.

    Unless `repeats:` says what identical rows mean, they are recorded as repeats, so that a sum of them is refused. The
    relation is then declared `repeats: unresolved`, which refuses a count as well, unless the rows are `plain_facts`.
    """
    sheet, repeats, source = as_declared(base, sheet, options), options.get("repeats"), sheet.source()
    check_head(struct(sheet.name, *[0] * len(sheet.columns)), source)
    earlier = [each for each in base.store.declarations(sheet.key) if each.subject == indicator(sheet.key)]
    sections = {key: value for statement in earlier for key, value in statement.sections.items()}
    tables: list[FactTable] = [sheet] if len(sheet) else []
    if repeats == "merge":
        base.apply(Change(tables=tables, drop=[repeats_of(sheet.key)]))
        if sections.get("repeats") == "unresolved":
            del sections["repeats"]
    elif base.apply(Change(tables=tables, notes_repeats=True)).added < len(sheet) and not plain_facts:
        sections.setdefault("repeats", "unresolved")
    if sheet.header and not _signatures(base, sheet.name):
        sections.setdefault("columns", make_list(sheet.header))
    statement = Statement("relation", indicator(sheet.key), sections, source)
    is_needed = sections or earlier or sheet.file or not len(sheet)
    if is_needed and [statement.identity] != [each.identity for each in earlier]:
        base.apply(Change(declare=[statement], withdraw=earlier))


def as_declared(base: Base, sheet: Sheet, options: Mapping[str, str] | None = None) -> Sheet:
    """A table as its relation has it: the declared columns, in their order, with each cell read as its column's type.

    Rows from Python that have no names are facts already, so they are taken as they are.
    """
    options, signatures = options or {}, _signatures(base, sheet.name)
    is_numbered = options.get("repeats") == "number"
    fields: Sequence[Field] = ()
    if signatures and (sheet.header or sheet.file):
        sheet, fields = _governed(sheet, signatures, is_numbered)
    sheet = formats.typed(sheet, fields, options, base.warn)
    if is_numbered:
        sheet = _numbered(base, sheet)
    return sheet if fields else _aligned(sheet, column_names(base, sheet.key))


def _signatures(base: Base, name: str) -> list[Declaration]:
    """The declarations that list the columns of a relation with this name, those with the most columns first."""
    return sorted([each for each in base.store.named(name) if each.signature], key=lambda each: -len(each.columns))


def _governed(sheet: Sheet, signatures: list[Declaration], is_numbered: bool) -> tuple[Sheet, Sequence[Field]]:
    """The sheet with just the columns of the first declaration that it fits, and the fields of those columns.

    If the rows are to be numbered, the first declared column is for that number, and is not looked for in the sheet.
    """
    errors = []
    for declared in signatures:
        fields = declared.columns[is_numbered:]
        try:
            places = _places(sheet, declared, is_numbered)
        except KBError as error:
            errors.append(error)
        else:
            header = sheet.header and [field.name for field in fields]
            return replace(sheet, columns=[sheet.columns[i] for i in places], header=header), fields
    raise errors[0]


def _places(sheet: Sheet, declared: Declaration, is_numbered: bool) -> Sequence[int]:
    """Where in the sheet each declared column is: by name, or in order if it has no header."""
    names, place = declared.names[is_numbered:], declared.signature and declared.signature.source
    declaration = f"the declaration of `{write_key(declared.predicate)}`{f' at {place}' if place else ''}"
    if is_numbered and (not names or folded(declared.names[0]) in map(folded, sheet.header or ())):
        message = f"`repeats: number` puts the row's number first, so {declaration} needs a first column for it"
        raise ReadError(f"{message}, such as `row: integer`", sheet.source())
    if not sheet.header:
        if len(names) != len(sheet.columns):
            message = f"this file gives `{write_key(sheet.key)}` and names no columns, so it does not fit {declaration}"
            raise ReadError(message, sheet.source())
        return range(len(names))
    own = Declaration((sheet.name, len(sheet.header)), tuple(map(Field, sheet.header)))
    try:
        return [own.position(name, holder="the table") for name in names]
    except KBError as error:
        raise ReadError(f"this table does not fit {declaration}: {error.message}", sheet.source()) from None


def _aligned(sheet: Sheet, names: list[str] | None) -> Sheet:
    """The sheet with its columns in the order of `names`, if it has just those columns.

    Raises `ReadError` if it has only some of them, and one of those is in another place.
    """
    known, own = list(map(folded, names or ())), list(map(folded, sheet.header or ()))
    if known and sorted(known) == sorted(set(own)):
        columns = dict(zip(own, sheet.columns))
        return sheet if known == own else replace(sheet, columns=[columns[name] for name in known], header=names)
    if moved := [name for name, here in zip(known, own) if name != here and name in own]:
        message = (
            f"the columns of `{write_key(sheet.key)}` are {', '.join(names or ())}, but `{moved[0]}` is elsewhere here"
        )
        advice = "give the columns the same names, or the table another name"
        raise ReadError(f"{message}; {advice}", sheet.source())
    return sheet


def _numbered(base: Base, sheet: Sheet) -> Sheet:
    """The sheet with each row's number as a first column. A further table of the relation goes on from the last."""
    relation = base.store.relations.get((sheet.name, len(sheet.columns) + 1))
    last = 0 if relation is None else max((row[0] for row in relation.scan() if type(row[0]) is int), default=0)
    numbers = range(last + 1, last + 1 + len(sheet))
    return replace(sheet, columns=[list(numbers), *sheet.columns], header=sheet.header and ["row", *sheet.header])


def column_names(base: Base, key: Key) -> list[str] | None:
    """The names of a relation's columns, from its declaration or from the header of its table."""
    declaration = base.store.declaration(key)
    return (declaration and declaration.names) or None
