"""Calls to the library as format 1 meant them."""

from collections.abc import Callable
from dataclasses import replace

from ...kb.change import Change
from ...kb.clauses import Statement
from ...kb.declarations import declared_keys
from ...kb.errors import Source, Warn
from ...kb.goals import TRUE, Atom, conjoin, disjoin, rewrite_atoms
from ...kb.syntax.lifting import COLLECTORS
from ...kb.syntax.writer import write, write_key
from ...kb.terms import NIL, Key, Struct, Term, args_of, indicator, is_number, key_of, struct
from ..rules import TEXT_RESULTS, refusal

_OWN = "own_"
_ADDED = (
    "category_action/3 finding_lead/5 state_lead/5 "
    "atomic_concat/3 clumped/2 date_add/4 foldl/6 group_pairs_by_key/2 is_ordset/1 list_to_ord_set/2 "
    "ord_add_element/3 ord_del_element/3 ord_disjoint/2 ord_empty/1 ord_intersection/3 ord_memberchk/2 ord_subset/2 "
    "ord_subtract/3 ord_symdiff/3 ord_union/2 ord_union/3 otherwise/0 proper_length/2 seconds_between/3 selectchk/3 "
    "string_code/3 string_to_atom/2 text_concat/3 transpose_pairs/2 weekday/2 phrase/2 phrase/3 field/3"
)


def keep_library_meaning(change: Change, warn: Warn) -> None:
    """Rewrite the calls whose meaning has changed, and declare the standard names that used to be empty."""
    own = {*(each.key for each in change.add), *(table.key for table in change.tables)}
    own.update(declared_keys([each for each in change.declare if each.word == "relation"]))
    were_empty: dict[Key, Source | None] = {}

    def rewritten(goal: Term, source: Source | None) -> Term:
        def as_it_was(atom: Atom) -> Term:
            if atom.key in own:
                return atom.term
            if refusal(atom.key) or write_key(atom.key) in _ADDED.split():
                were_empty.setdefault(atom.key, source)
                return atom.term
            return _equivalent(atom, lambda message: warn(message, source))

        return rewrite_atoms(goal, as_it_was)

    _rewrite_goals(change, rewritten)
    for key, source in were_empty.items():
        change.declare.append(Statement("relation", indicator(key)))
        warn(f"`{write_key(key)}` is now a standard name; it is declared here, so that it stays your own", source)


def rename_collectors(change: Change, warn: Warn) -> None:
    """Give another name to the user's own `setof/3` or `bagof/3`, which are part of the language now."""
    renamed: dict[Key, Source | None] = {}

    def atom_renamed(term: Term, source: Source | None) -> Term:
        if key_of(term) not in COLLECTORS:
            return term
        renamed.setdefault(key_of(term), source)
        return Struct(_OWN + key_of(term)[0], args_of(term))

    _rewrite_goals(change, lambda goal, source: rewrite_atoms(goal, lambda atom: atom_renamed(atom.term, source)))
    change.add[:] = [replace(each, head=atom_renamed(each.head, each.source)) for each in change.add]
    for table in change.tables:
        table.name = key_of(atom_renamed(struct(table.name, *[0] * table.key[1]), None))[0]
    for key, source in renamed.items():
        warn(f"`{write_key(key)}` is now part of the language, so yours has become `{_OWN}{write_key(key)}`", source)


def _rewrite_goals(change: Change, rewritten: Callable[[Term, Source | None], Term]) -> None:
    """Replace the body of each rule, the goal of each `never` and `goal`, and the precondition of each operator."""
    for i, clause in enumerate(change.add):
        if clause.body != TRUE:
            change.add[i] = replace(clause, body=rewritten(clause.body, clause.source))
    for i, statement in enumerate(change.declare):
        if statement.word in ("never", "goal") and statement.subject is not None:
            change.declare[i] = replace(statement, subject=rewritten(statement.subject, statement.source))
        elif statement.word == "operator" and "pre" in statement.sections:
            precondition = rewritten(conjoin(statement.items("pre")), statement.source)
            if precondition != conjoin(statement.items("pre")):
                change.declare[i] = replace(statement, sections=statement.sections | {"pre": precondition})


def _equivalent(atom: Atom, warn: Callable[[str], None]) -> Term:
    """A goal that means today what a call to a builtin meant."""
    name, args = atom.key[0], atom.args
    match atom.term:
        case Struct("numlist", (low, high, items)) if not (type(low) is type(high) is int and high >= low):
            is_empty = conjoin([Struct("=:=", (low, Struct("+", (high, 1)))), Struct("=", (items, NIL))])
            return disjoin([atom.term, is_empty])
        case Struct("split_string", (text, str(separators), str(padding), parts)):
            padding = "".join(mark for mark in padding if mark not in separators)
            return Struct(name, (text, separators, padding, parts))
        case Struct("split_string", (_, _, padding, _)) if padding != "":
            warn(f"`{write(atom.term)}` now gives no empty parts between separators that are also padding")
    if (place := TEXT_RESULTS.get(atom.key)) is not None and is_number(args[place]):
        return Struct(name, (*args[:place], write(args[place]), *args[place + 1 :]))
    return atom.term
