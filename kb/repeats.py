"""Facts that were entered more than once.

A relation is a set, so it holds such a fact once, and a sum over it would come out short. The fact is therefore also
stored in a second relation, with the place where it was entered again. That relation is edited, undone and followed by
the rule engine like any other.
"""

from .clauses import Clause
from .terms import InternalName, Key, Term, args_of, is_internal, struct

_PREFIX = "repeats of "


def repeats_of(key: Key) -> Key:
    """The relation that holds a predicate's repeated facts."""
    return InternalName(_PREFIX + key[0]), key[1]


def repeated_key(key: Key) -> Key | None:
    """The predicate whose repeated facts a relation holds, or None for any other relation."""
    return (key[0].removeprefix(_PREFIX), key[1]) if is_internal(key) and key[0].startswith(_PREFIX) else None


def repeated_fact(clause: Clause) -> Term | None:
    """The fact that a clause records a repeat of, or None for any other clause."""
    key = repeated_key(clause.key)
    return key and struct(key[0], *args_of(clause.head))


def repeat_of(fact: Clause) -> Clause:
    """The clause that records a repeat of a fact."""
    return Clause(struct(repeats_of(fact.key)[0], *args_of(fact.head)), source=fact.source)
