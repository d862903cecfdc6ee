"""Everything that is known: facts, rules and statements. Each edit is recorded, so that it can be reverted."""

from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from dataclasses import replace
from itertools import repeat
from typing import TYPE_CHECKING, Any, TypeAlias

from .change import Change, FactTable
from .clauses import Anonymous, Clause, Statement
from .declarations import Declaration, Headings, declaration_of, declared_keys, has_names
from .edits import Delta, Edit
from .errors import Source
from .goals import TRUE
from .overlay import overlay_of
from .relation import Codes, Relation
from .repeats import repeated_key, repeats_of
from .syntax.operators import DIRECTIVE, STANDARD, Operators
from .terms import Key, Row, Struct, Term, args_of, is_ground, key_of, struct

if TYPE_CHECKING:
    from .columns.block import Block

COLUMN_ROWS = 20_000  # a table this long is stored in columns
_LINE_BITS = 40  # a stored fact's stamp is its file's number, then its line

Rows: TypeAlias = dict[Key, dict[Row, int]]  # of each predicate, with their stamps


def is_fact(clause: Clause) -> bool:
    """Whether it is stored as a row. A fact with variables, or one that a statement owns, is kept as a rule."""
    return clause.body == TRUE and clause.owner is None and is_ground(clause.head)


def _long_tables(tables: list[FactTable]) -> list[Key]:
    sizes: dict[Key, int] = {}
    for table in tables:
        sizes[table.key] = sizes.get(table.key, 0) + len(table)
    return [key for key, size in sizes.items() if size >= COLUMN_ROWS]


class Store:
    def __init__(self, codes: Codes | None = None) -> None:
        self.codes = codes or Codes()
        self.relations: dict[Key, Relation] = {}
        self._rules: dict[Key, dict[object, Clause]] = {}
        self._statements: dict[str, dict[Row, Statement]] = {}
        self.files: list[str] = [""]
        self._declared: dict[Key, list[Statement]] | None = None
        self._combined: dict[Key, Declaration] = {}  # what each predicate's statements say together
        self._operators: Operators | None = None
        self._borrowed: dict[Key, Relation] = {}  # the relations of the store that this one overlays
        self._borrows_theory = False
        self.is_overlay = False

    def overlay(self) -> "Store":
        """A store that shares everything with this one until it is edited. It is valid while this one is unchanged."""
        twin = copy(self)
        twin.relations, twin.files = dict(self.relations), list(self.files)
        twin._borrowed, twin._borrows_theory, twin.is_overlay = self.relations, True, True
        return twin

    def copy(self) -> "Store":
        """A store with the same contents, which no later edit of this one affects."""
        twin = self.overlay()
        twin.relations = {key: relation.copy() for key, relation in self.relations.items()}
        twin._borrowed, twin.is_overlay = {}, False
        twin._own_theory()
        return twin

    def own_relations(self) -> list[Relation]:
        """Those that it does not share with the store that it overlays."""
        return [relation for key, relation in self.relations.items() if relation is not self._borrowed.get(key)]

    def _own_theory(self) -> None:
        if self._borrows_theory:
            self._rules = {key: dict(rules) for key, rules in self._rules.items()}
            self._statements = {word: dict(statements) for word, statements in self._statements.items()}
            self._declared, self._borrows_theory = None, False

    # Reading

    def predicates(self) -> list[Key]:
        """Those with rules, or that have or had facts."""
        return [key for key in {**self.relations, **self._rules} if not repeated_key(key)]

    def defines(self, key: Key) -> bool:
        return key in self.relations or key in self._rules or (type(key[0]) is Anonymous and bool(self.rules(key)))

    def declarations(self, key: Key) -> list[Statement]:
        """The `relation` statements (which `:- dynamic` makes too) that name it."""
        if self._declared is None:
            declared: dict[Key, list[Statement]] = {}
            for statement in self.statements("relation"):
                for each in declared_keys([statement]):
                    declared.setdefault(each, []).append(statement)
            self._declared = declared
        return self._declared.get(key, [])

    def declaration(self, key: Key) -> Declaration | None:
        """The columns, types and key of a predicate, or None if no `relation` statement names it."""
        if key not in self._combined and (statements := self.declarations(key)):
            self._combined[key] = declaration_of(key, statements)
        return self._combined.get(key)

    def named(self, name: str) -> Sequence[Declaration]:
        """The declarations of the predicates of this name whose columns have names."""
        return lookup(name) if (lookup := self.operators.named) else ()

    def declares(self, key: Key) -> bool:
        return bool(self.declarations(key))

    def kept_extreme(self, key: Key) -> tuple[int, str] | None:
        """The position, from 0, of which a declaration keeps only the `min` or `max`, and which of those."""
        for statement in reversed(self.declarations(key)):
            match statement.sections.get("keep"):
                case Struct("min" | "max" as kind, (int(number),)) if 0 < number <= key[1]:
                    return number - 1, kind
        return None

    def rules(self, key: Key) -> list[Clause]:
        return key[0].clauses(key[1]) if type(key[0]) is Anonymous else list(self._rules.get(key, {}).values())

    def all_rules(self) -> Iterator[Clause]:
        return (rule for rules in self._rules.values() for rule in rules.values())

    def statements(self, word: str | None = None) -> list[Statement]:
        words = self._statements if word is None else [word]
        return [statement for each in words for statement in self._statements.get(each, {}).values()]

    @property
    def operators(self) -> Operators:
        """The standard operators, those that it declares, and the names of its columns."""
        if self._operators is None:
            keys = declared_keys(filter(has_names, self.statements("relation")))
            named = Headings({key: list(self.declarations(key)) for key in keys})
            self._operators = (replace(STANDARD, named=named) if keys else STANDARD).after(self.statements(DIRECTIVE))
        return self._operators

    def facts(self, pattern: Term) -> list[Term]:
        """The stored facts that unify with a pattern."""
        key = key_of(pattern)
        rows = self.relations[key].matching(args_of(pattern)) if key in self.relations else []
        return [struct(key[0], *row) for row in rows]

    def has_fact(self, fact: Term) -> bool:
        relation = self.relations.get(key_of(fact))
        return relation is not None and args_of(fact) in relation

    def source_of(self, fact: Term) -> Source | None:
        relation = self.relations.get(key_of(fact))
        return None if relation is None else self.source_at(relation.stamp(args_of(fact)) or 0)

    def source_at(self, stamp: int) -> Source | None:
        return Source(self.files[stamp >> _LINE_BITS], stamp & ((1 << _LINE_BITS) - 1)) if stamp else None

    # Editing

    def apply(self, change: Change, edit: Edit) -> None:
        """Make a change, and record it in an empty edit. Facts that go in by table make an edit of their own."""
        for key in change.drop:
            if key in self.relations:
                edit.dropped[key] = self.relations[key]
                edit.table_rows -= 0 if repeated_key(key) else len(self.relations[key])
                del self.relations[key]
        removed = self._rows_in(Change(change.remove))
        added = self._rows_in(change, removed)
        for key, rows in list(removed.items()):
            if repeats_of(key) in self.relations:
                gone = rows.keys() - added.get(key, {}).keys()
                removed.setdefault(repeats_of(key), {}).update(dict.fromkeys(gone, 0))
        for key, rows in list(added.items()):
            if (own := repeated_key(key)) is not None:  # a repeat that outlives its fact is now the only entry
                known = added.setdefault(own, {})
                known |= {row: rows.pop(row) for row in rows.keys() - known if row not in self.relations.get(own, ())}
        for key in {**removed, **added}:
            self._edit_facts(key, added.get(key, {}), removed.get(key, {}), edit)
        rules = [[clause for clause in clauses if not is_fact(clause)] for clauses in (change.add, change.remove)]
        self._edit_rules(rules[0], rules[1] + self._owned_by(change.withdraw), edit)
        self._edit_statements(change.declare, change.withdraw, edit)

    def add_tables(self, change: Change, edit: Edit) -> None:
        """Store the tables that `apply` leaves: those long enough for columns."""
        for key in _long_tables(change.tables):
            tables = [table for table in change.tables if table.key == key and len(table)]
            parts = [self._block(table) for table in tables]
            whole, old = parts[0].joined(parts), self._relation(key, edit).columns()
            is_first = whole.is_first()
            edit.table_rows += self._add_block(key, whole.select(is_first), edit)
            if change.notes_repeats:
                entries = [part for table, part in zip(tables, parts) if table.file not in change.reread]
                again = [whole.select(~is_first), *(part.select(part.is_in(old)) for part in entries)]
                if (repeats := whole.joined(again)).size:
                    self._add_block(repeats_of(key), repeats.select(repeats.is_first()), edit)

    def _add_block(self, key: Key, block: "Block", edit: Edit) -> int:
        """Add those of some distinct rows that are absent, and return how many that is."""
        relation = self._relation(key, edit)
        new = block.select(~block.is_in(old := relation.columns()))
        if new.size:
            edit.replaced[key] = relation.contents()
            relation.hold(new.after(old))
        return new.size

    def revert(self, edit: Edit, inverse: Edit) -> None:
        """Take back the latest edit, finished or not, and record that in an empty one."""
        inverse.table_rows = -edit.table_rows
        for key, relation in edit.dropped.items():
            inverse.introduced.append(key)
            self.relations[key] = overlay_of(relation) if self.is_overlay else relation
        for key, contents in edit.replaced.items():
            if key in self.relations and self.is_overlay:  # the edit is the base's, which may yet undo it
                inverse.replaced[key] = contents
                (earlier := Relation(key[1], self.codes)).set_contents(contents)
                self.relations[key] = overlay_of(earlier)
            elif key in self.relations:
                inverse.replaced[key] = self.relations[key].contents()
                self.relations[key].set_contents(contents)
        for key, delta in edit.facts.items():
            self._edit_facts(key, delta.removed, delta.added, inverse)
        for key in edit.introduced:
            if key in self.relations:
                inverse.dropped[key] = self.relations[key]
                del self.relations[key]
        self._edit_rules(edit.rules_removed, edit.rules_added, inverse)
        self._edit_statements(edit.withdrawn, edit.declared, inverse)
        for name, order in edit.orders.items():
            if name is None:
                self._rules = _reordered(self._rules, order)
            elif isinstance(name, str):
                self._statements[name], self._declared = _reordered(self._statements[name], order), None
                self._combined = {}
            else:
                self._rules[name] = _reordered(self._rules[name], order)

    def _file_stamp(self, file: str | None) -> int:
        if file is None:
            return 0
        if file not in self.files:
            self.files.append(file)
        return self.files.index(file) << _LINE_BITS

    def _rows_in(self, change: Change, removed: Rows | None = None) -> Rows:
        """The rows that a change adds, with their stamps, and with the repeats among them if it notes those."""
        found: Rows = {}
        for key, file, stamped in self._batches(change):
            rows = found.setdefault(key, {})
            stored = self.relations.get(key) if change.notes_repeats and file not in change.reread else None
            gone = removed.get(key, ()) if removed else ()
            for row, stamp in stamped:
                if row in rows:
                    is_repeat = change.notes_repeats
                else:
                    rows[row] = stamp
                    is_repeat = stored is not None and row in stored and row not in gone
                if is_repeat and row:
                    found.setdefault(repeats_of(key), {}).setdefault(row, stamp)
        return found

    def _batches(self, change: Change) -> Iterator[tuple[Key, str | None, Iterable[tuple[Row, int]]]]:
        """Each fact and each short table that a change adds: its predicate, its file, and its rows with stamps."""
        for clause in filter(is_fact, change.add):
            file, line = clause.source[:2] if clause.source else (None, 0)
            yield clause.key, file, [(args_of(clause.head), self._file_stamp(file) + line)]
        long = _long_tables(change.tables)
        for table in change.tables:
            if table.key not in long:
                first = self._file_stamp(table.file)
                stamps = [first + line for line in table.lines] if first and table.lines else repeat(first)
                yield table.key, table.file, zip(zip(*table.columns), stamps)

    def _relation(self, key: Key, edit: Edit) -> Relation:
        """The relation to write to: a new one, or an overlay if it still belongs to another store."""
        if key not in self.relations:
            edit.introduced.append(key)
            self.relations[key] = Relation(key[1], self.codes)
        elif self.relations[key] is self._borrowed.get(key):
            self.relations[key] = overlay_of(self.relations[key])
        return self.relations[key]

    def _edit_facts(self, key: Key, add: dict[Row, int], remove: dict[Row, int], edit: Edit) -> None:
        if not add and key not in self.relations:
            return
        relation = self._relation(key, edit)
        removed = {row: stamp for row in remove if row not in add and (stamp := relation.stamp(row)) is not None}
        added = {row: stamp for row, stamp in add.items() if row not in relation}
        if added or removed:
            edit.facts[key] = Delta(added, removed)
            relation.update(added, removed)

    def _block(self, table: FactTable) -> "Block":
        import numpy as np

        from .columns.block import Block

        symbols, lines = self.codes.symbols, table.lines
        stamps = np.full(len(table), self._file_stamp(table.file))
        if table.file and lines:
            stamps += np.arange(lines.start, lines.stop, lines.step) if isinstance(lines, range) else np.array(lines)
        return Block([symbols.encode(column) for column in table.columns], stamps, symbols)

    def _owned_by(self, statements: list[Statement]) -> list[Clause]:
        owners = {statement.identity for statement in statements}
        return [rule for rule in self.all_rules() if rule.owner and rule.owner.identity in owners] if owners else []

    def _edit_rules(self, add: list[Clause], remove: list[Clause], edit: Edit) -> None:
        if add or remove:
            self._own_theory()
        for rule in remove:
            rules, identity = self._rules.get(rule.key, {}), (rule.identity, rule.owner)
            if identity in rules:
                edit.note_order(rule.key, rules)
                if len(rules) == 1:
                    edit.note_order(None, self._rules)
                edit.rules_removed.append(rules[identity])
                del rules[identity]
            if not rules:
                self._rules.pop(rule.key, None)
        for rule in add:
            if (identity := (rule.identity, rule.owner)) not in self._rules.get(rule.key, ()):
                edit.rules_added.append(rule)
                self._rules.setdefault(rule.key, {})[identity] = rule

    def _edit_statements(self, declare: list[Statement], withdraw: list[Statement], edit: Edit) -> None:
        if declare or withdraw:
            self._own_theory()
            self._operators, self._combined = None, {}
        declared, self._declared = self._declared, None
        for statement in withdraw:
            known = self._statements.get(statement.word, {})
            if (identity := statement.identity) in known:
                edit.note_order(statement.word, known)
                edit.withdrawn.append(known[identity])
                del known[identity]
        for statement in declare:
            known = self._statements.setdefault(statement.word, {})
            if (identity := statement.identity) not in known:
                edit.declared.append(statement)
                known[identity] = statement
                if declared is not None and (keys := declared_keys([statement])):
                    declared.setdefault(keys[0], []).append(statement)
        self._declared = None if withdraw else declared


def _reordered(group: dict[Any, Any], order: list[object]) -> dict[Any, Any]:
    """The same members, with those that are in `order` first, in that order."""
    return {name: group[name] for name in order if name in group} | group
