"""Holding facts to the types and keys that are declared for them, and declarations to the names that rules use."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from itertools import chain
from operator import itemgetter

from ...kb.change import Change
from ...kb.clauses import Clause, Statement
from ...kb.declarations import Declaration, declared_keys, has_names
from ...kb.edits import Delta, Edit
from ...kb.errors import KBError
from ...kb.names import Placer, names_in, terms_of
from ...kb.relation import Relation
from ...kb.store import Store, is_fact
from ...kb.terms import Key, Row, Term, args_of

_SMALL_SHARE = 0.25  # of a relation; up to here, looking up the key of each new row costs less than reading every key


def check_facts(store: Store, edits: list[Edit]) -> None:
    """Raise `KBError` if these edits, which have been made, leave a stored fact that its declaration forbids."""
    added: dict[Key, list[Row]] = {}
    whole: dict[Key, None] = {}
    for edit in edits:
        whole |= dict.fromkeys([*edit.replaced, *declared_keys(edit.declared)])
        for key, delta in edit.facts.items():
            added.setdefault(key, []).extend(delta.added)
    _check_heads(store, [*(rule for edit in edits for rule in edit.rules_added), *chain(*map(store.rules, whole))])
    for key in {**whole, **added}:
        declaration, relation = store.declaration(key), store.relations.get(key)
        if declaration is None or relation is None:
            continue
        if key in whole or len(added[key]) > max(_SMALL_SHARE * len(relation), 1):
            _check_rows(store, declaration, _suspects(declaration, relation))
        else:
            _check_rows(store, declaration, [row for row in added[key] if row in relation])


def check_supposed(store: Store, clauses: list[Clause]) -> None:
    """Raise `KBError` if one of some clauses, which an overlay has been given, breaks a declared type or key."""
    edit = Edit(rules_added=[clause for clause in clauses if not is_fact(clause)])
    for fact in filter(is_fact, clauses):
        edit.facts.setdefault(fact.key, Delta({}, {})).added[args_of(fact.head)] = 0
    check_facts(store, [edit])


def _check_heads(store: Store, rules: list[Clause]) -> None:
    for rule in rules:
        if declaration := store.declaration(rule.key):
            declaration.check(args_of(rule.head), rule.source)


def _check_rows(store: Store, declaration: Declaration, rows: Iterable[Row]) -> None:
    relation = store.relations[declaration.predicate]
    for row in rows:
        if not declaration.fits(row):
            declaration.check(row, store.source_at(relation.stamp(row) or 0))
        rivals = relation.matching(declaration.same_key(row)) if declaration.key is not None else []
        if len(rivals) > 1:
            rival = next(each for each in rivals if each != row)
            source, earlier = (store.source_at(relation.stamp(each) or 0) for each in (row, rival))
            message = declaration.second_value(row, rival, earlier)
            raise KBError(f"{message}; remove one of them, or add a column to the key", source)


def _suspects(declaration: Declaration, relation: Relation) -> list[Row]:
    """A list of the first row that has a value of the wrong type, or else that repeats a key. It may be empty."""
    for position, column in declaration.typed:
        values = column_values(relation, position, with_integers=column.type not in ("integer", "number"))
        if wrong := {value for value in values if not column.fits(value)}:
            return [next(row for row in relation.scan() if row[position] in wrong)]
    if declaration.key is not None and has_repeated_key(relation, declaration.key):
        first: dict[Row, Row] = {}
        return [next(row for row in relation.scan() if first.setdefault(declaration.key_of(row), row) != row)]
    return []


def column_values(relation: Relation, position: int, with_integers: bool = True) -> Collection[Term]:
    """The values in one column of a relation, with few repeats or none. Unwanted integers may be left out."""
    if not relation.blocks:
        return set(map(itemgetter(position), relation.scan()))
    from ...kb.columns.keys import sorted_distinct
    from ...kb.columns.symbols import FIRST_SYMBOL

    columns = [block.columns[position] for block in relation.columns()]
    distinct = [sorted_distinct(each.copy() if with_integers else each[each >= FIRST_SYMBOL]) for each in columns]
    return [value for codes in distinct for value in relation.symbols.decode(codes)]


def has_repeated_key(relation: Relation, key: tuple[int, ...]) -> bool:
    """Whether two rows of a relation agree at all of these positions."""
    if not key:
        return len(relation) > 1
    if not relation.blocks:
        return len(set(map(itemgetter(*key), relation.scan()))) < len(relation)
    from ...kb.columns.keys import distinct_rows

    blocks = relation.columns()
    whole = blocks[0].joined(blocks)
    return len(distinct_rows([whole.columns[position] for position in key])[0]) < whole.size


def check_columns(store: Store, edits: list[Edit]) -> None:
    """Raise `KBError` if these edits move or take away a column that an earlier rule or statement names."""
    if not any(has_names(each) for edit in edits for each in edit.declared + edit.withdrawn):
        return
    placer = Placer(store.named)
    new = {each for edit in edits for each in chain(edit.rules_added, edit.declared)}
    items: list[Clause | Statement] = [*store.all_rules(), *store.statements()]
    for term in [term for item in items if item not in new for term in terms_of(item)]:
        for old, placed in zip(names_in(term), names_in(placer.term(term))):
            if old.written != placed.written or len(old.columns) != len(placed.columns):
                problem = f"the columns of `{old}` would move, and this goal has been read with them where they are"
                raise KBError(f"{problem}; change the declaration in its file, and `reload`", old.source)


def without_keys(store: Store) -> Change:
    """The change after which no relation has a key, so that answers which conflict can be explained."""
    keyed = [each for each in store.statements("relation") if "key" in each.sections]
    others = [replace(each, sections={k: v for k, v in each.sections.items() if k != "key"}) for each in keyed]
    return Change(declare=others, withdraw=keyed)
