"""`plan ... changing:`: the smallest changes to the facts after which there is a plan.

As in Göbelbecker and others' "Coming up with good excuses", each candidate change is made a step that can be taken only
before all the others, and the planner chooses among them. What it chooses is then checked by planning afresh.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from fractions import Fraction
from itertools import islice, product
from typing import TypeAlias

from ...kb.change import Change
from ...kb.clauses import Statement
from ...kb.errors import KBError
from ...kb.goals import Goal, conjoin, goal_of, negate
from ...kb.numbers import AMOUNT_PLACES
from ...kb.terms import (
    InternalName,
    Key,
    Row,
    Struct,
    Term,
    Var,
    args_of,
    in_standard_order,
    indicator,
    is_ground,
    is_number,
    key_of,
    number,
    struct,
    subterms,
)
from ..core.integrity import check_supposed
from ..core.snapshot import Snapshot
from ..core.sorting import in_order
from .alternatives import extended
from .domain import operators
from .plans import Excuse, Plan, find_plan
from .relevance import Relevance

Edit: TypeAlias = tuple[Term | None, Term | None]  # a fact to remove and one to add, either of which may be missing

_MAX_SIZE = 3  # facts in one repair, as for `whynot`
_MAX_REPAIRS = 3
_MAX_NEW_FACTS = 5_000  # that are considered for one predicate; each makes steps to ground
_FAR = 10  # a number is first tried this many times as large as any in the task, and then brought back
_CHOOSING_EFFORT, _CHECKING_EFFORT = 0.05, 0.02  # of a plain search; each is repeated several times
_EDIT, _OPTION, _LEFT, _BEGUN = map(InternalName, ("edit", "option", "left", "begun"))


def find_excuses(base: Snapshot, goal: Term, changing: Sequence[Key], effort: float) -> list[Excuse]:
    """A few repairs of the least size that is found, each with a plan that it allows."""
    candidates, found = _Candidates(base, goal_of(goal, outputs=())), list[Excuse]()
    edits = [edit for key in changing for edit in candidates.edits(key)]
    for size in range(1, _MAX_SIZE + 1):
        for _ in range(2 * _MAX_REPAIRS):
            if len(found) == _MAX_REPAIRS or not (chosen := _chosen(base, goal, edits, size, effort)):
                break
            edits = [edit for edit in edits if edit != chosen[0]]
            found += filter(None, [_Trial(base, goal, effort).least(chosen)])
        if found:
            break
    return sorted({str(each): each for each in found}.values(), key=lambda each: (len(each.changes), each.cost))


def _planned(base: Snapshot, goal: Term, effort: float) -> Plan:
    """A search that gives up, or meets an error, counts as finding no plan."""
    with suppress(KBError):
        return find_plan(base, goal, effort=effort, explains=False)
    return Plan(None)


def _chosen(base: Snapshot, goal: Term, edits: Sequence[Edit], size: int, effort: float) -> list[Edit]:
    """At most `size` of the edits, after which the planner finds a plan. It is empty if it finds none."""
    numbers = {key_of(each.atom) for operator in operators(base) for each in operator.effects if each.kind == "set"}
    facts: list[Term] = [Struct(_LEFT, (size,))]
    shapes: dict[tuple[Key | None, Key | None], int] = {}
    for index, edit in enumerate(edits):
        old, new = [None if fact is None else key_of(fact) for fact in edit]
        args = [arg for fact in edit if fact is not None for arg in args_of(fact)]
        facts.append(Struct(_OPTION, (shapes.setdefault((old, new), len(shapes)), index, *args)))
    statements = [_editor(*keys, shape, size, keys[1] in numbers) for keys, shape in shapes.items()]
    keys = {(_BEGUN, 0), *[key for pair in shapes for key in pair if key and not base.store.declares(key)]}
    statements += [Statement("relation", indicator(key)) for key in sorted(keys)]
    state = extended(base, lambda _: {"add": [_BEGUN]}, statements)
    state.edit(Change.of(facts))
    steps = _planned(state, goal, _CHOOSING_EFFORT * effort).steps or []
    return [
        edits[index] for step in steps if key_of(step)[0] == _EDIT for index in args_of(step)[1:] if type(index) is int
    ]


def _editor(old: Key | None, new: Key | None, shape: int, size: int, is_set: bool) -> Statement:
    """The operator that makes the edits of one shape."""
    before, after = [[] if key is None else [struct(key[0], *[Var() for _ in range(key[1])])] for key in (old, new)]
    index, left, fewer = Var(), Var(), Var()
    option = Struct(_OPTION, (shape, index, *[arg for fact in (*before, *after) for arg in args_of(fact)]))
    counting = [
        Struct(_LEFT, (left,)),
        Struct("between", (0, size, fewer)),
        Struct("=:=", (left, Struct("+", (fewer, 1)))),
    ]
    lists = {
        "pre": [option, negate(_BEGUN), *counting, *before],
        "del": [counting[0], *([] if is_set else before)],
        "add": [Struct(_LEFT, (fewer,)), *([] if is_set else after)],
        "set": after if is_set else [],
    }
    return Statement(
        "operator", Struct(_EDIT, (shape, index)), {key: conjoin(each) for key, each in lists.items() if each}
    )


class _Trial:
    def __init__(self, base: Snapshot, goal: Term, effort: float) -> None:
        self._base, self._goal, self._effort = base, goal, _CHECKING_EFFORT * effort

    def least(self, edits: list[Edit]) -> Excuse | None:
        """These edits, without any that is not needed, and with each number as near its old value as still works."""
        if (best := self._tried(edits)) is None:
            return None
        for edit in edits:
            if rest := [each for each in best.changes if each != edit]:
                best = self._tried(rest) or best
        for position, (old, new) in enumerate(best.changes):
            pairs = [] if old is None or new is None else list(zip(args_of(old), args_of(new)))
            for column in [i for i, (a, b) in enumerate(pairs) if a != b and is_number(a) and is_number(b)]:
                best = self._nearest(best, position, column)
        return best

    def _nearest(self, best: Excuse, position: int, column: int) -> Excuse:
        """Bisect between the old number, which fails, and the new one, in steps of the old one's last decimal place."""
        old, new = best.changes[position]
        assert type(old) is Struct and type(new) is Struct
        fails, works = Fraction(str(old.args[column])), Fraction(str(new.args[column]))
        unit = next((10**places for places in range(AMOUNT_PLACES) if fails * 10**places % 1 == 0), 10**AMOUNT_PLACES)
        while (middle := Fraction(round((fails + works) * unit / 2), unit)) not in (fails, works):
            if not min(fails, works) < middle < max(fails, works):
                break
            value = int(middle) if middle.denominator == 1 else number(float(middle))
            edits = [*best.changes[:position], (old, _with(new, column, value)), *best.changes[position + 1 :]]
            if nearer := self._tried(edits):
                best, works = nearer, middle
            else:
                fails = middle
        return best

    def _tried(self, edits: Sequence[Edit]) -> Excuse | None:
        old, new = [[fact for fact in facts if fact is not None] for facts in zip(*edits)]
        with suppress(KBError):
            state = self._base.overlay(change := Change.of(new, old))
            check_supposed(state.store, change.add)
            if not state.violation() and (plan := _planned(state, self._goal, self._effort)):
                return Excuse(edits, plan.steps or [], plan.cost or 0)
        return None


class _Candidates:
    """The edits that might matter to a goal."""

    def __init__(self, base: Snapshot, goal: Goal) -> None:
        nevers = [goal_of(each.subject or "true") for each in base.store.statements("never")]
        self._base, self._relevance = base, Relevance(base, operators(base), [goal, *nevers])
        self._goals = [goal, *nevers, *[rule.goal for rules in self._relevance.rules.values() for rule in rules]]
        for operator in self._relevance.operators:
            self._goals += [operator.goal, *map(operator.condition_of, operator.effects)]
        self._is_signed = any(isinstance(term, int | float) and term < 0 for term in subterms(goal.term))
        self._named = [arg for atom in goal.atoms() for arg in atom.args if is_ground(arg)]
        facts = [Struct("", row) for key in self._relevance.rules for row in self._rows(key)]
        terms = subterms(*facts, *[each.term for each in self._goals])
        self._far = _FAR * max([1, *[int(abs(term)) + 1 for term in terms if isinstance(term, int | float)]])

    def _rows(self, key: Key) -> list[Row]:
        relation = self._base.store.relations.get(key)
        return in_order(relation.scan()) if relation else []

    def edits(self, key: Key) -> Iterator[Edit]:
        """Other numbers in its facts, removals, and new facts, which replace any that have the same key."""
        if key not in self._relevance.rules:
            return
        name, rows = key[0], self._rows(key)
        is_number_column = [bool(rows) and all(is_number(row[i]) for row in rows) for i in range(key[1])]
        columns = self._key_columns(key, rows)
        for row, column in product(
            rows, [i for i in range(key[1]) if is_number_column[i] and i not in (columns or ())]
        ):
            least = -self._far if self._is_signed or str(row[column]).startswith("-") else 0
            for value in [each for each in (self._far, least) if each != row[column]]:
                yield struct(name, *row), _with(Struct(name, row), column, value)
        if not (key[1] and is_number_column[-1] and key in self._relevance.fluents):
            yield from [(struct(name, *row), None) for row in rows]
        holders = {} if columns is None else {tuple([row[i] for i in columns]): row for row in rows}
        values = [self._values(key, i, rows) for i in range(key[1])]
        if is_amount := bool(key[1]) and is_number_column[-1]:
            values[-1] = in_standard_order([row[-1] for row in rows])[:1]
        stored = set(rows)
        for row in islice(product(*values), _MAX_NEW_FACTS):
            old = holders.get(tuple([row[i] for i in columns or ()]))
            if row not in stored and not (old and is_amount and old[:-1] == row[:-1]):
                yield None if old is None else struct(name, *old), struct(name, *row)

    def _key_columns(self, key: Key, rows: Sequence[Row]) -> Sequence[int] | None:
        """The columns that decide the others: as declared, or all but the last, if the stored facts show that."""
        if (declaration := self._base.store.declaration(key)) and declaration.key is not None:
            return declaration.key
        if not (key[1] and rows) or len({row[:-1] for row in rows}) < len(rows):
            return None
        is_telling = len(rows) > 1 or key in self._relevance.fluents or is_number(rows[0][-1])
        return range(key[1] - 1) if is_telling else None

    def _values(self, key: Key, column: int, rows: Sequence[Row]) -> list[Term]:
        """What a column might hold: what it and its like do, and what the goals ask of it or join it with."""
        found = {row[column] for row in rows}
        found.update(*[other for other in zip(*rows) if any(type(each) is str for each in found.intersection(other))])
        for atoms in [goal.atoms() for goal in self._goals]:
            for arg in [atom.args[column] for atom in atoms if atom.key == key]:
                found.update([arg] if is_ground(arg) else self._named)
                for other in [
                    each for each in atoms if type(arg) is Var and arg in each.args and not each.is_primitive
                ]:
                    with suppress(KBError):
                        found.update([each[arg] for each in self._base.solve(other.term, _MAX_NEW_FACTS)])  # type: ignore[index]
        return sorted(in_standard_order(list(filter(is_ground, found))), key=lambda value: value not in self._named)


def _with(fact: Struct, column: int, value: Term) -> Struct:
    return Struct(fact.name, (*fact.args[:column], value, *fact.args[column + 1 :]))
