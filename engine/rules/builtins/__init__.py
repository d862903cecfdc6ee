"""The relations that are computed: the library, and the `arithmetic` and `aggregates` of the language.

The library is the one table `BUILTINS`, which `terms`, `lists`, `texts`, `dates` and `documents` fill, and the rules
in library.kb. A builtin works on ground arguments. Where none of its `modes` fits, a rule of the same name takes over,
or the goal waits. `unsupported` has the advice for the standard Prolog predicates that are not here.
"""

from functools import cache
from pathlib import Path

from ....kb.clauses import Clause
from ....kb.goals.grammar import PHRASES, calls_a_goal
from ....kb.syntax.reader import read_program
from ....kb.terms import Key, Struct
from . import dates, documents, lists, terms, texts
from .modes import YES, Builtin, Mode, Solutions, best_mode

__all__ = ["BUILTINS", "LIBRARY", "YES", "Builtin", "Mode", "Solutions", "best_mode"]
__all__ += ["in_library", "library_keys", "library_rules"]

BUILTINS = terms.TABLE | lists.TABLE | texts.TABLE | dates.TABLE | documents.TABLE
LIBRARY = "library.kb"


@cache
def library_rules() -> dict[Key, list[Clause]]:
    """The clauses of each predicate in library.kb, which is read on first use."""
    rules: dict[Key, list[Clause]] = {}
    library = read_program(Path(__file__).with_name(LIBRARY).read_text("utf-8"), LIBRARY)
    facts = [Clause(Struct(table.name, row)) for table in library.tables for row in zip(*table.columns)]
    for clause in facts + library.add:
        rules.setdefault(clause.key, []).append(clause)
    return rules


def library_keys() -> list[Key]:
    """Every predicate of the library but `call`, which has any arity. Listings and suggestions read this."""
    return sorted({*BUILTINS, *PHRASES, *library_rules()})


def in_library(key: Key) -> bool:
    return key in BUILTINS or calls_a_goal(key) or key in library_rules()
