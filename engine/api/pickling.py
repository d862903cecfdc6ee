"""What a base is pickled as: its facts with their places, its rules and statements, and its Python predicates.

Derived facts, compiled code, watches and the history for `undo` stay behind. The files that it came from are named, so
that `reload` and `unsaved` mean the same in the copy.
"""

from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

from ...kb.change import Change
from ...kb.relation import Contents, Relation
from ...kb.terms import Key, Row, Term
from ..core.base import Base
from ..files.session import Origins, session
from ..rules import Builtin
from .functions import Calls, PythonPredicate, define_function

if TYPE_CHECKING:
    from ...kb.columns.symbols import Column


class PickledRelation(NamedTuple):
    rows: dict[Row, int]
    blocks: "list[tuple[list[Column], Column]]"  # the columns of each, and its stamps


class PickledBase(NamedTuple):
    """The contents of a base. They share nothing that the base changes, so other threads may go on using it."""

    relations: dict[Key, PickledRelation]
    symbols: list[Term]  # what the codes in the blocks stand for
    files: list[str]  # what the numbers of files in the stamps stand for
    theory: Change
    computed: dict[Key, Builtin]
    functions: list[PythonPredicate]
    growth_limit: int
    origins: Origins
    checksums: dict[Any, str]


def pickled(base: Base, new: Base) -> PickledBase:
    """The contents of a base as plain data, leaving out the computed relations that a `new` base has anyway."""
    with base:
        store, own = base.store, session(base)
        functions = base.state(Calls).definitions
        known = {*functions, *new.program.computed}
        relations = {key: _pickled_relation(relation) for key, relation in store.relations.items()}
        return PickledBase(
            relations,
            list(store.codes.symbols.terms) if any(each.blocks for each in relations.values()) else [],
            list(store.files),
            Change(list(store.all_rules()), declare=store.statements()),
            {key: each for key, each in base.program.computed.items() if key not in known},
            list(functions.values()),
            base.controls.growth_limit,
            replace(own.origins, on_top=own.origins.on_top.copy(), saved=own.origins.saved.copy(), reread=None),
            dict(own.checksums),
        )


def _pickled_relation(relation: Relation) -> PickledRelation:
    blocks = [block.without(deleted) if deleted else block for block, deleted in relation.blocks.items()]
    return PickledRelation(dict(relation.rows), [(block.columns, block.stamps) for block in blocks if block.size])


def restore(base: Base, contents: PickledBase) -> None:
    """Fill a new base. Nothing is checked again, since it all held in the base that it came from."""
    with base:
        for key, builtin in contents.computed.items():
            base.define(key, builtin)
        for definition in contents.functions:
            define_function(base, *definition)
        store = base.store
        store.files = contents.files
        if contents.symbols:
            store.codes.symbols.reset(contents.symbols)
        for key, (rows, blocks) in contents.relations.items():
            relation = store.relations[key] = Relation(key[1], store.codes)
            relation.set_contents(Contents(rows, {_block(relation, *each): set() for each in blocks}))
        base.edit(contents.theory)
        base.controls.growth_limit = contents.growth_limit
        session(base).origins, session(base).checksums = contents.origins, contents.checksums


def _block(relation: Relation, columns: "list[Column]", stamps: "Column") -> Any:
    from ...kb.columns.block import Block  # imports numpy

    return Block(columns, stamps, relation.symbols)
