"""Loading files and text. All of one load is a single change, however many files it leads to."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from ...kb import pddl
from ...kb.change import Change
from ...kb.clauses import Statement, items_of
from ...kb.declarations import has_names, is_signature
from ...kb.errors import KBError, ReadError, Refusals, Source, Warn
from ...kb.formats import saved
from ...kb.formats.files import read_text
from ...kb.formats.sources import Request, request_for
from ...kb.goals import TRUE
from ...kb.names import Placer
from ...kb.relation import Relation
from ...kb.repeats import repeated_key
from ...kb.stack import recursive
from ...kb.store import Store
from ...kb.syntax.directives import MODULE
from ...kb.syntax.operators import DIRECTIVE, STANDARD, Operators, slot_of
from ...kb.syntax.reader import read_program
from ...kb.terms import Key, Term, indicated_key
from .. import files as own_package
from ..core.base import Base
from ..core.changes import Changed
from ..core.editing import change_of
from ..core.lint import singletons, unquoted_dates
from ..core.statements import STATEMENT_GROUPS
from ..rules import check_goals, check_head
from .conflicts import check_conflicts
from .modules import name_clashes
from .relations import declare as declare_relations
from .relations import declare_typed
from .session import Origins, session
from .stricter_rules import declare_what_was_assumed
from .tables import load_table


def start(base: Base, files: Sequence[str], options: Mapping[str, Term] | None = None) -> Changed:
    """Load the files that a base begins with. `undo` does not reach back before them."""
    with base:
        changed = load(base, files, options)
        session(base).forget_history()
        return changed


def load(
    base: Base, files: Sequence[Term | None], options: Mapping[str, Term] | None = None, source: Source | None = None
) -> Changed:
    return _load(base, [request_for(file, options or {}, source) for file in files], Change())


def tell(base: Base, text: str, file: str = "<text>") -> Changed:
    """Add clauses and statements that come from no file."""
    refusals = Refusals()
    change = read_program(text, file, False, base.store.operators, refusals=refusals, places=False)
    _check_readable(base, change, refusals)
    return _tell(base, change)


def edit(base: Base, add: Sequence[Term] = (), remove: Sequence[Term] = (), source: Source | None = None) -> Changed:
    """Add clauses and remove what matches some patterns, which are kept for `reload` to check the files against."""
    with base:
        changed = base.apply(change_of(base, add, remove, source))
        session(base).note_patterns(remove, changed.edits[0])
        return changed


def declare(base: Base, statement: Statement) -> Changed:
    return _tell(base, Change(declare=[statement]))


def reload(base: Base, force: bool = False) -> Changed:
    """Read every loaded file afresh, and keep the changes made on top of them. Only `force` lets the two conflict."""
    with base:
        origins = session(base).origins
        return rebuild(base, origins.loads, origins.on_top.change(base.store), only_files=True, force=force)


def undo(base: Base) -> Changed:
    """Reading the files afresh removes and adds everything, so taking that back is counted by its net effect too."""
    with base:
        reread = session(base).origins.reread
        if not (reread is not None and base.history and base.history[-1] is reread.edits):
            return base.undo()
        return replace(base.undo(), added=reread.removed, removed=reread.added, statements=reread.statements)


def rebuild(
    base: Base, loads: list[list[Request]], on_top: Change, only_files: bool = False, force: bool = False
) -> Changed:
    """Replace all that the base holds with what these loads give, and then make a change."""
    store, origins = base.store, Origins(loads, headers=dict(session(base).origins.headers))
    for request in session(base).origins.read.values():
        if request.path.exists() and not request.path.is_file():
            raise KBError(f"`{request.name}` is a pipe, so it cannot be read again; `save` keeps what it gave")
    steps: list[Load] = []
    for requests in loads:
        steps.append(Load(requests, steps[-1].operators if steps else STANDARD.after(on_top.declare)))
    latest = {identity: each for step in steps for identity, each in step.requests.items() if each.options}
    relations, rules, statements = dict(store.relations), _rule_identities(store), _statement_identities(store)
    columns = store.operators.named
    with session(base).loading(origins, only_files) as changed:
        base.apply(Change(remove=list(store.all_rules()), withdraw=store.statements(), drop=list(relations)))
        origins.on_top.note(declare_typed(base, on_top))
        for step in steps:
            step.requests = {identity: latest.get(identity, each) for identity, each in step.requests.items()}
            step.run(base, origins, latest)
        on_top = own_package.following_columns(base, on_top, columns, force) if columns else on_top
        if not force:
            check_conflicts(store, on_top, session(base), relations, rules)
        origins.on_top.note(install(base, on_top).edits)
    now = {key: relation for key, relation in store.relations.items() if not repeated_key(key)}
    facts_added = sum(_count_new(relation, relations.get(key)) for key, relation in now.items())
    facts_kept = sum(map(len, now.values())) - facts_added
    facts_before = sum(len(relation) for key, relation in relations.items() if not repeated_key(key))
    rules_now = _rule_identities(store)
    changed.added = facts_added + len(rules_now - rules)
    changed.removed = facts_before - facts_kept + len(rules - rules_now)
    changed.statements = len(statements ^ _statement_identities(store))
    origins.reread = changed
    return changed


def install(base: Base, change: Change) -> Changed:
    """Apply what was read: the names of columns, then the clauses, and then the statements that build on them."""
    with base.transaction() as changed:
        declare_relations(base, list(filter(has_names, change.declare)), list(filter(has_names, change.withdraw)))
        change = replace(change, withdraw=[each for each in change.withdraw if not has_names(each)])
        change = Placer(base.store.named).change(change)
        base.apply(replace(change, declare=[]))
        _declare_operators(base, [statement for statement in change.declare if statement.word == DIRECTIVE])
        for group in STATEMENT_GROUPS:
            if own := [statement for statement in change.declare if statement.word in group.keys]:
                group.declare(base, own)
    return changed


def _declare_operators(base: Base, statements: list[Statement]) -> None:
    latest = {slot_of(each.subject): each for each in statements}
    if latest:
        earlier = [each for each in base.store.statements(DIRECTIVE) if slot_of(each.subject) in latest]
        base.apply(Change(declare=list(latest.values()), withdraw=earlier))


def _check_readable(base: Base, change: Change, refusals: Refusals) -> None:
    """If some of a load cannot be read or defined, raise that together with all else that its rules are refused for."""
    rules = []
    for clause in change.add:
        with refusals:
            check_head(clause.head, clause.source)
            rules.append(clause)
    if refusals:
        declarations = [each for each in change.declare if each.word == "relation"]
        with base, refusals:
            trial = base.cold()
            trial.edit(Change(rules, tables=change.tables, declare=declarations))
            check_goals([rule.goal for rule in rules], trial.program)
        refusals.check()


def declare_nevers(base: Base, statements: list[Statement]) -> None:
    for statement in statements:
        if statement.subject is None:
            raise ReadError("`never` needs the goal that must not hold", statement.source)
    base.apply(Change(declare=statements))


def declare_tests(base: Base, statements: list[Statement]) -> None:
    """A test is only stored, so the rules that it tests may come later. Two may have one name, and both are run."""
    for statement in statements:
        if not isinstance(statement.subject, str) or "expect" not in statement.sections:
            form = 'test "an adult" assuming: age(ann, 18) expect: adult(ann)'
            raise ReadError(f"a test has a name and a goal that must hold: {form}", statement.source)
    base.apply(Change(declare=statements))


def read_saved(text: str, file: str, version: int, warn: Warn) -> Change:
    """The clauses and statements of a journal's text, which has only standard operators, as they are written today."""
    if version == saved.VERSION:
        return read_program(text, file, follow=lambda _, operators: operators, places=False)
    return own_package.read_format_1(text, file, warn)


class Load:
    """Some files and all that they name, each once. Programs are read at once, and the rest when it is run."""

    def __init__(self, requests: list[Request], operators: Operators) -> None:
        self.operators = operators  # with those that the files read so far declare
        self._refusals = Refusals()
        self._exports: dict[str, set[Key | None]] = {}  # of each file that is a module
        self.requests: dict[object, Request] = {}
        self._change = Change()
        self._in_format_1: list[Change] = []
        self._checksums: dict[Path, str] = {}
        self._warnings: list[tuple[str, Source | None]] = []
        for request in requests:
            self._gather(request)

    def run(self, base: Base, origins: Origins, others: Mapping[object, Request]) -> None:
        """Tables that the origins have read already are passed over. One that `others` ask for alone is read so."""
        self._refusals += name_clashes(base.store, self._change, self._exports)
        _check_readable(base, self._change, self._refusals)
        signatures = list(filter(is_signature, self._change.declare))
        declare_relations(base, signatures)  # first, since they govern the tables of their names
        singled_out = [each for each in others.values() if "table" in each.options]
        for request in self.requests.values():
            parts = [each for each in singled_out if each.is_part_of(request)]
            for each in (request, *parts):
                if each.is_table and each.identity not in origins.read:
                    load_table(base, each, origins.headers, parts if each is request else ())
                    origins.read[each.identity] = each
        change = Change()
        if paths := [request.shown_path for request in self.requests.values() if request.format.holds == "pddl"]:
            change = pddl.read_pddl(paths, base.store)
        change.extend(self._change)
        saved_from, read = session(base).saved_from, [request.path for request in origins.read.values()]
        held = {*saved_from, *read, *(path for each in read for path in saved_from.get(each, ()))}
        reread = {request.name for request in self.requests.values() if request.path in held}
        install(base, replace(change, notes_repeats=True, reread=reread))
        for earlier in self._in_format_1:
            declare_what_was_assumed(base, earlier, base.warn)
        base.warnings += unquoted_dates([*self._change.add, *self._change.declare])  # no plain fact can hold one
        origins.read.update(self.requests)
        session(base).checksums.update(self._checksums)
        for message, source in self._warnings:
            base.warn(message, source)

    def _warn(self, message: str, source: Source | None) -> None:
        self._warnings.append((message, source))

    @recursive
    def _gather(self, request: Request) -> None:
        is_new = request.identity not in self.requests
        if is_new or request.options:
            self.requests[request.identity] = request
        if is_new and request.format.holds in ("program", None):
            self._read_program(request)

    def _read_program(self, request: Request) -> None:
        text = read_text(request.path, request.name)
        if saved.is_saved(text):
            self._checksums[request.path] = saved.stated_checksum(text)
            if saved.is_cut_short(text):
                self._warn("this saved base lacks its last line, so it may have been cut short", Source(request.name))
        start = STANDARD if saved.is_saved(text) else self.operators  # a saved base declares all that it uses
        if saved.version_of(text, request.name) == saved.VERSION:
            follow = partial(self._follow, request)
            change = read_program(
                text, request.name, operators=start, follow=follow, refusals=self._refusals, places=False
            )
        else:
            change = own_package.read_format_1(text, request.name, self._warn)
            self._in_format_1.append(change)
            self._follow(request, change.declare, start)
        errors = [each for each in self._refusals if each.source and each.source.file == request.name]
        if errors and request.format.holds is None:
            errors[0].message += "; if this is a table, end its name in `.csv` or `.tsv`"
        change.declare = [each for each in change.declare if each.word not in ("load", MODULE, DIRECTIVE)]
        self._change.extend(change)

    def _follow(self, request: Request, statements: list[Statement], operators: Operators) -> Operators:
        """Read the files that these statements load, since the rest of the text may use their operators."""
        before = self.operators = self.operators.after(statements)
        self._change.declare += [each for each in statements if each.word == DIRECTIVE]  # in the order of reading
        for statement in statements:
            if statement.word == MODULE:
                self._exports[request.name] = set(map(indicated_key, items_of(statement.subject or "")))
            for inner in _requests(statement, request) if statement.word == "load" else ():
                if inner.path == request.path:
                    raise KBError(f"`{request.name}` loads itself; remove this `load`", statement.source)
                self._gather(inner)
        return operators.after(statements) if self.operators is before else self.operators


def _requests(load: Statement, within: Request | None = None) -> list[Request]:
    files = [None] if load.subject is None else items_of(load.subject)
    return [request_for(file, load.sections, load.source, within) for file in files]


def _take_loads(change: Change) -> list[Statement]:
    loads = [statement for statement in change.declare if statement.word == "load"]
    change.declare = [statement for statement in change.declare if statement.word != "load"]
    return loads


def _tell(base: Base, change: Change) -> Changed:
    change.notes_repeats = True
    requests = [request for statement in _take_loads(change) for request in _requests(statement)]
    base.warnings += unquoted_dates([*change.add, *change.declare])
    base.warnings += [problem for clause in change.add if clause.body == TRUE for problem in singletons(clause)]
    return _load(base, requests, change) if requests else install(base, change)


def _load(base: Base, requests: list[Request], typed: Change) -> Changed:
    with base:
        own = session(base)
        before = own.origins
        load, only_files = Load(requests, base.store.operators), not (typed.add or typed.tables or typed.declare)
        loads = before.loads if before.loads[-1:] == [requests] else [*before.loads, requests]
        if any(_is_read(request, before) for request in load.requests.values() if request.is_table):
            # Its rows may be read differently this time, so they take the place of the earlier ones.
            on_top = before.on_top.change(base.store)
            names = {request.name for request in load.requests.values()}
            kept = [each for each in on_top.remove if not (each.source and each.source.file in names)]
            if len(kept) < len(on_top.remove):
                base.warn("this brings back rows that were removed or replaced here; `reload` would keep them out")
            on_top.remove = kept
            on_top.extend(typed)
            return rebuild(base, loads, on_top, only_files)
        origins = Origins(loads, dict(before.read), before.on_top.copy(), headers=dict(before.headers))
        with own.loading(origins, only_files) as changed:
            origins.on_top.note(declare_typed(base, typed))
            load.run(base, origins, load.requests)
            origins.on_top.follow_load(base.store)
            origins.on_top.note(install(base, typed).edits)
        return changed


def _is_read(table: Request, origins: Origins) -> bool:
    databases = origins.read.values() if table.format.holds == "database" else ()
    return table.identity in origins.read or any(each.is_part_of(table) or table.is_part_of(each) for each in databases)


def _rule_identities(store: Store) -> set[object]:
    return {rule.identity for rule in store.all_rules() if rule.owner is None}


def _statement_identities(store: Store) -> set[object]:
    return {statement.identity for statement in store.statements()}


def _count_new(relation: Relation, old: Relation | None) -> int:
    if old is None:
        return len(relation)
    if relation.blocks or old.blocks:
        return sum(int((~block.is_in(old.columns())).sum()) for block in relation.columns())
    return len(relation.rows.keys() - old.rows.keys())
