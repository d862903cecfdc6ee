"""The values that fit an argument, traced from rules back to stored facts. No rule is run, so it is always quick."""

from collections.abc import Iterator
from heapq import nsmallest
from itertools import islice

from ...engine.core.snapshot import Snapshot
from ...kb.goals import TRUE, goal_of
from ...kb.syntax.writer import write_number, write_text
from ...kb.terms import CONS, Row, Term, Var, args_of, key_of, variables
from ...kb.unify import apart, canonical, resolve, unify, unify_rows

# These keep the search within the time between two key presses.
MAX_SUGGESTIONS = 200
_MAX_GOALS = 100  # followed through rules
_MAX_RULES = 200  # tried for each of them
_QUICK_FACTS = 30_000  # a larger relation is read only when Tab is pressed


def values_at(base: Snapshot, goal: Term, wanted: Var, typed: str, thorough: bool) -> set[str]:
    """The first texts that a variable of a goal might take, of those that begin with `typed` in lower case.

    Only a `thorough` search goes through large relations.
    """
    values: list[Term] = []
    queue, seen = [(goal, wanted)], set[Row]()
    for goal, wanted in islice(queue, _MAX_GOALS):
        if (shape := canonical((goal, wanted))) in seen:
            continue
        seen.add(shape)
        values += _stored(base, goal, wanted, thorough)
        for head, body in map(apart, islice(_definitions(base, goal), _MAX_RULES)):
            if (bindings := unify(head, goal)) is not None:
                values.append(value := resolve(wanted, bindings))
                atoms = [
                    resolve(atom.term, bindings) for atom, polarity in goal_of(body).polarities() if polarity.positive
                ]
                queue += [(atom, value) for atom in atoms if type(value) is Var and value in variables(atom)]
    names = {value for value in values if type(value) is str and value.lower().startswith(typed)}
    others = {_text(value) for value in {value for value in values if type(value) is not str}} - {""}
    return {*map(write_text, nsmallest(MAX_SUGGESTIONS, names)), *(text for text in others if text.startswith(typed))}


def _stored(base: Snapshot, goal: Term, wanted: Var, thorough: bool) -> list[Term]:
    relation, pattern = base.store.relations.get(key_of(goal)), args_of(goal)
    if relation is None or (len(relation) > _QUICK_FACTS and not thorough):
        return []
    if wanted not in pattern:
        return [resolve(wanted, unify_rows(pattern, row) or {}) for row in relation.matching(pattern)]
    position = pattern.index(wanted)
    if relation.blocks and tuple(variables(*pattern)) == pattern:  # a whole column, for which no row need be made
        return [value for block in relation.columns() for value in relation.symbols.decode(block.columns[position])]
    return [row[position] for row in relation.matching(pattern)]


def _definitions(base: Snapshot, goal: Term) -> Iterator[Row]:
    """The head and body of each rule for a goal, or the head and preconditions of each operator for an action."""
    key = key_of(goal)
    for rule in base.rules_of(key):
        yield rule.head, rule.body
    for operator in base.store.statements("operator"):
        if operator.subject is not None and key_of(operator.subject) == key:
            yield operator.subject, operator.sections.get("pre", TRUE)


def _text(value: Term) -> str:
    """A number, or the opening of a compound that is no list."""
    if isinstance(value, int | float):
        return write_number(value)
    return f"{write_text(key_of(value)[0])}(" if args_of(value) and key_of(value)[0] != CONS else ""
