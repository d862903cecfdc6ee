"""Totals and undefined predicates as format 1 meant them: equal amounts were one, and an undefined name was empty."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from itertools import count

from ...kb.change import Change
from ...kb.clauses import Clause, Statement
from ...kb.errors import KBError, Source, Warn
from ...kb.goals import Aggregate, Atom, Goal, Or, conjoin, goal_of, rewrite_atoms
from ...kb.stack import recursive
from ...kb.syntax.writer import write, write_key
from ...kb.terms import Key, Term, Var, args_of, indicator, is_internal, struct, variables
from ..core.base import Base
from ..rules import aggregate_of


def merge_branches(change: Change, warn: Warn) -> None:
    """Move each `;` that gives the amounts of a total into a rule of its own, where equal ones are still one."""
    taken = {key[0] for key in (*[rule.key for rule in change.add], *[table.key for table in change.tables])}
    names = (name for number in count(1) if (name := f"merged_amounts{number}") not in taken)

    @recursive
    def rewritten(goal: Goal, amounts: list[Term]) -> Goal:
        if isinstance(goal, Atom):
            return goal
        if isinstance(goal, Aggregate):
            kind, computed = aggregate_of(goal.form), [atom.term for atom in goal.atoms() if atom.is_evaluation]
            inner = [*variables(goal.form, *computed)] if kind and kind.counts_repeats and args_of(goal.form) else []
            return goal.map_parts(lambda part: rewritten(part, list(inner)))
        if not isinstance(goal, Or) or set(amounts).isdisjoint(goal.outer):
            return goal.map_parts(lambda part: rewritten(part, amounts))
        body = goal.term if taken & {"member", "nth1"} else rewrite_atoms(goal.term, _with_position)
        head = Atom(struct(next(names), *variables(*goal.shared, *goal_of(body).outer)))
        change.add.append(Clause(head.term, body, goal.source))
        change.declare.append(_merging(head.key))
        warn(
            f"each branch of `{write(goal.written)}` would now count, so it has become `{write_key(head.key)}`",
            goal.source,
        )
        return head

    for i, clause in enumerate(list(change.add)):
        if any(isinstance(goal, Aggregate) for goal in clause.goal.walk()):
            change.add[i] = replace(clause, body=rewritten(clause.goal, []).written)


def _with_position(atom: Atom) -> Term:
    """Each position of a list under `member` was a solution of its own."""
    return struct("nth1", Var(), *atom.args[::-1]) if atom.key == ("member", 2) else atom.term


def declare_what_was_assumed(base: Base, change: Change, warn: Warn) -> None:
    """Declare what the rules and statements of a change, which the base now holds, would otherwise be refused for."""
    goals = [*(clause.goal for clause in change.add), *(goal for each in change.declare for goal in _conditions(each))]
    for key, source in _undefined(base, goals).items():
        base.apply(Change(declare=[Statement("relation", indicator(key))]))
        warn(
            f"`{write_key(key)}` has no facts or rules; `relation {write_key(key)}` is declared, so it stays empty",
            source,
        )
    if any(isinstance(part, Aggregate) for goal in goals for part in goal.walk()):
        for key, source in _merged(base, goals).items():
            base.apply(Change(declare=[_merging(key)]))
            declared = f"`relation {write_key(key)} repeats: merge` is declared"
            warn(f"{declared}, so that its equal amounts still count once; remove that to have them refused", source)


def _merging(key: Key) -> Statement:
    return Statement("relation", indicator(key), {"repeats": "merge"})


def _conditions(statement: Statement) -> list[Goal]:
    """The goals that a statement asks. A plain effect reads as a call, to a predicate that its operator declares."""
    if statement.word in ("never", "goal") and statement.subject is not None:
        return [goal_of(statement.subject, statement.source)]
    parts = [item for section in ("pre", "add", "del", "set") for item in statement.items(section)]
    return [goal_of(conjoin(parts), statement.source)] if statement.word == "operator" else []


def _undefined(base: Base, goals: Iterable[Goal]) -> dict[Key, Source | None]:
    """The undefined predicates that the goals call, themselves or as closures, each with the place of one call."""
    found: dict[Key, Source | None] = {}
    for atom in [atom for goal in goals for atom in goal.atoms() if not atom.is_primitive]:
        keys = {atom.key}
        if base.kind_of(atom.key) == "builtin" and atom.key != ("instance_of", 2):
            with suppress(KBError):
                keys = base.program.dependencies(atom.term)
        found |= {key: atom.source for key in sorted(keys - found.keys()) if base.kind_of(key) == "undefined"}
    return {key: source for key, source in found.items() if not is_internal(key)}


def _merged(base: Base, goals: Iterable[Goal]) -> dict[Key, Source | None]:
    """The predicates whose rules may merge amounts that one of the goals totals, each with the place of that goal."""
    found: dict[Key, Source | None] = {}
    for goal in goals:
        with suppress(KBError):  # a rule that cannot be analysed says so when it is asked
            found |= dict.fromkeys(base.query(goal.term).predicate.component.may_merge, goal.source)
    return found
