"""The changes that `assert`, `retract` and `change` stand for, and `watch`."""

from collections import Counter
from collections.abc import Sequence

from ...kb.change import Change, clause_of
from ...kb.clauses import Clause, Statement
from ...kb.errors import KBError, Source
from ...kb.goals import TRUE, conjuncts
from ...kb.names import check_whole
from ...kb.store import is_fact
from ...kb.syntax.writer import write
from ...kb.terms import Term, Var, indicator
from ...kb.unify import match
from ..rules import check_head, in_library
from .base import Base
from .changes import Callback, Watch
from .lint import singletons, unquoted_dates


def matching(base: Base, pattern: Term, source: Source | None = None) -> list[Clause]:
    """The facts that are instances of a pattern; or the rules, if it is written `Head :- Body`."""
    wanted = clause_of(pattern)
    if len(conjuncts(wanted.head)) > 1:
        raise KBError("`retract` takes one pattern; remove several with `change del: a, b`", source)
    check_head(wanted.head, source)
    rules = [rule for rule in base.store.rules(wanted.key) if rule.owner is None]
    found = [
        rule
        for rule in rules
        if (rule.body == TRUE) == (wanted.body == TRUE) and match(wanted.term, rule.term) is not None
    ]
    return [*map(Clause, base.store.facts(wanted.head) if wanted.body == TRUE else ()), *found]


def change_of(base: Base, add: Sequence[Term], remove: Sequence[Term], source: Source | None = None) -> Change:
    """The change that a user means by `add:` clauses and `del:` patterns."""
    removed = []
    for pattern in remove:
        head = clause_of(pattern).head
        if type(head) is not Var:
            base.check_names(head, source)
        removed += (found := matching(base, pattern, source))
        if not found and head is pattern and any(rule.body != TRUE for rule in base.store.rules(clause_of(head).key)):
            advice = "`retract` removes stored facts, or rules written as `Head :- Body`"
            base.warn(f"no stored fact matches `{write(pattern)}`; {advice}", source)
    # A predicate stays known when its last rule goes, as it does when its last fact goes.
    counts = Counter(clause.key for clause in set(removed) if not is_fact(clause))
    emptied = [key for key, count in counts.items() if count == len(base.store.rules(key))]
    known = [Statement("relation", indicator(key), source=source) for key in emptied if not in_library(key)]
    added = [check_whole(clause_of(term, source)) for term in add]
    base.warnings += [*unquoted_dates(added), *(problem for clause in added for problem in singletons(clause))]
    return Change(added, removed, declare=known, notes_repeats=True)


def watch(base: Base, goal: Term, callback: Callback | None = None, source: Source | None = None) -> Watch:
    with base:
        base.check_query(goal, source)
        return base.watches.add(goal, base.query, callback)
