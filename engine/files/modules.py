"""A base has one name space, so a module's private predicate must have a name that no other file defines."""

from collections.abc import Collection, Iterator, Mapping

from ...kb.change import Change
from ...kb.errors import KBError, ReadError, Source
from ...kb.store import Store
from ...kb.syntax.writer import write_key
from ...kb.terms import Key, Var, struct


def name_clashes(store: Store, change: Change, exports: Mapping[str, Collection[Key | None]]) -> Iterator[KBError]:
    """An error for each predicate that Prolog would keep apart from another of its name. `exports` is by file."""
    if not exports:
        return
    places = [(clause.key, clause.source) for clause in change.add]
    places += [(table.key, Source(table.file or "", (table.lines or [0])[0])) for table in change.tables]
    defined: dict[Key, dict[str, Source]] = {}
    for key, source in places:
        if source:
            defined.setdefault(key, {}).setdefault(source.file, source)
    for key, sources in defined.items():
        for module in [file for file in sources if key not in exports.get(file, [key])]:
            facts = store.facts(struct(key[0], *[Var() for _ in range(key[1])]))
            known = [*sources.values(), *(rule.source for rule in store.rules(key)), *map(store.source_of, facts)]
            if other := next((each for each in known if each and each.file != module), None):
                fault = f"`{write_key(key)}` is private to this module, but {other} defines it too"
                yield ReadError(f"{fault}; a base has one name space, so rename one of them", sources[module])
