"""Where a file's edit and a change made on top of it are about the same thing, so that `reload` cannot keep both."""

from collections.abc import Iterator, Mapping, Sequence

from ...kb.change import Change
from ...kb.clauses import Clause
from ...kb.errors import KBError
from ...kb.relation import Relation
from ...kb.repeats import repeated_key
from ...kb.store import Store
from ...kb.syntax.writer import write
from ...kb.terms import Key, Row, Term, args_of, struct
from .session import Session


def check_conflicts(
    files: Store, on_top: Change, before: Session, relations: Mapping[Key, Relation], rules: set[object]
) -> None:
    """Raise an error if a file has edited a fact or rule that was also removed or replaced on top of it.

    `files` holds what the files give now; `relations` and `rules` (as identities) are those of the base before.
    """
    net, removing = before.origins.on_top, {clause.head for clause in on_top.remove}
    for key, gone in net.went.facts.items():
        if key in files.relations and not repeated_key(key):
            known, came = relations.get(key, ()), net.came.facts.get(key, {})
            # Only a row that was read from a file has a positive stamp.
            removed = [row for row, stamp in gone.items() if stamp > 0 and struct(key[0], *row) in removing]
            for old, news in _rivals(files.relations[key], removed, came, before.patterns.get(key, {})):
                if fresh := [row for row in news if row not in known and row not in gone]:
                    new = struct(key[0], *max(fresh, key=lambda row: sum(a == b for a, b in zip(row, old))))
                    raise _conflict(struct(key[0], *old), Clause(new, source=files.source_of(new)))
    for identity, rule in net.went.rules.items():
        now = {each.identity: each for each in files.rules(rule.key) if each.owner is None}
        edited = [now[each] for each in now if each not in rules and each not in net.went.rules]
        if edited and rule.source and identity not in now:
            raise _conflict(rule.term, edited[0])


def _rivals(
    now: Relation, removed: list[Row], came: dict[Row, int], patterns: Mapping[Row, Sequence[Term]]
) -> Iterator[tuple[Row, Sequence[Row]]]:
    """Each removed row, with the rows of `now` that could be the file's edit of it.

    Those are the rows that match the pattern that it was removed by. If a step or another fact replaced it, and the
    file no longer has it either, any row could be.
    """
    is_replaced = any(row not in now for row in came)
    for row in {id(patterns[row]): row for row in removed if row in patterns}.values():  # one for each command
        yield row, [each for pattern in patterns[row] for each in now.matching(args_of(pattern))]
    for row in removed:
        if row not in now and (is_replaced or row not in patterns):
            yield row, list(now.scan())
            return


def _conflict(old: Term, new: Clause) -> KBError:
    message = f"`{write(old)}` was removed or replaced here, and the file now has `{write(new.term)}`"
    advice = "`undo` that change and make it again after `reload`, or keep both with `reload force: true`"
    return KBError(f"{message}, so nothing was reloaded; {advice}", new.source)
