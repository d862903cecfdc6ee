"""The rules and facts that are responsible for changed answers.

A *claim* is a goal with values that holds on one side and not on the other. Each of its derivations has a rule or a
fact that the other side lacks, or a condition that is a claim in its turn: on the same side, or under a negation on the
other. Claims are traced downwards a batch at a time, and the causes are then passed back up the edges between them.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np

from ....kb.clauses import Clause
from ....kb.columns.block import expand
from ....kb.columns.keys import HashTable, group
from ....kb.columns.symbols import Column
from ....kb.errors import Source
from ....kb.goals import Aggregate, Atom, Forall, Goal, Not, all_of, goal_of
from ....kb.syntax.writer import write, write_key
from ....kb.terms import Key, Row, Struct, Term, Var, args_of, struct, variables
from ...report.model import counted
from ..goals import called, conditions_of, most_general, negated, unknowns_of, written_rules
from .sides import Batch, VersionSide, padded, places_in

_FEW_FACTS = 5  # that differ in one relation; more are reported together, by the relation's name
_MAX_FACTS = 10  # of those that are named for one answer, since a mean may rest on every row
# A cause's code is its place in `Blame.causes`. One of the many facts that make up a single cause has a code too:
# (the cause's code + 1) * _FACT_CODES + the fact's place among them.
_FACT_CODES = 1 << 32


class Culprit(NamedTuple):
    """A rule or a fact that only one `side`, `old` or `new`, has; or the many such facts of one relation."""

    side: str
    text: str
    source: Source | None = None
    fact: Callable[[int], "Culprit"] | None = None  # of many facts: the one at a place

    def __str__(self) -> str:
        return str(self.source or self.text)


@dataclass
class Blame:
    """The causes of the changed answers, as sorted pairs: `changes[i]` rests on the cause with the code `codes[i]`."""

    causes: list[Culprit]
    changes: Column
    codes: Column

    def of_each(self, count: int) -> list[list[str]]:
        """For each change, the sources of its causes, or their text if they have none."""
        names = {code: self._name(code) for code in np.unique(self.codes).tolist()}
        found: list[list[str]] = [[] for _ in range(count)]
        for change, code in zip(self.changes.tolist(), self.codes.tolist()):
            if (name := names[code]) and name not in found[change]:
                found[change].append(name)
        return found

    def _name(self, code: int) -> str:
        """The source or the text of a cause. A cause that is many facts has no name, since those are named singly."""
        cause = self.causes[code if code < _FACT_CODES else code // _FACT_CODES - 1]
        if cause.fact is None:
            return str(cause)
        return "" if code < _FACT_CODES else str(cause.fact(code % _FACT_CODES))

    def groups(self, count: int) -> tuple[Column, Callable[[int], list[Culprit]]]:
        """For each change, a number that those with the same causes share; and a function for the causes of one."""
        changes, codes = (column.compress(self.codes < _FACT_CODES) for column in (self.changes, self.codes))
        turns, numbers = np.arange(len(changes)) - changes.searchsorted(changes), np.zeros(count, np.int64)
        known = 1  # the groups are the nodes of a trie: a group and one more cause give another group
        for turn in range(turns.max(initial=-1) + 1):
            own = changes.compress(turns == turn)
            distinct, places = group([numbers.take(own), codes.compress(turns == turn)])
            numbers[own], known = known + places, known + len(distinct[0])
        return numbers, lambda change: [self.causes[code] for code in codes.compress(changes == change).tolist()]


@dataclass
class _Site:
    """The claims about one goal on one side. `explain` traces new ones, which are given with their numbers."""

    explain: Callable[[Batch], None]
    inputs: Sequence[Var]
    claims: Column = field(default_factory=lambda: np.empty(0, np.int64))  # the number of each row that has been seen
    _first: Sequence[Column] = ()
    _table: HashTable | None = None

    def add(self, columns: list[Column]) -> tuple[list[Column], Column]:
        """The rows that are new, and each row's place among all. Most sites are visited once, and need no table."""
        if not self._first:
            self._first, places = group(columns)
            return self._first, places
        if self._table is None:
            self._table = HashTable(len(columns))
            self._table.add(self._first)
        places = self._table.add(columns)
        return self._table.rows(len(self.claims)), places


class BlameSearch:
    """Traces some changed answers, which are given by number, to the rules and facts that only one side has."""

    def __init__(self, changes: int) -> None:
        self._changes = self._claims = changes  # the changes take the first numbers
        self._sites: dict[tuple[VersionSide, object], _Site] = {}
        self._pending: dict[tuple[VersionSide, object], list[Batch]] = {}
        self._edges: list[tuple[Column, Column]] = []  # a claim, and one that it rests on
        self._marks: list[tuple[Column, Column]] = []  # a claim, and the code of a cause that it uses itself
        self._causes: dict[tuple[str, str], tuple[int, Culprit]] = {}  # by side and name, each with its code
        self._facts: dict[tuple[VersionSide, Key], Callable[[int], Culprit]] = {}

    def blame(self, answers: dict[VersionSide, Batch]) -> Blame:
        """The causes of the answers that only one side has. Each answer's owner is its change's number."""
        for side, batch in answers.items():
            if len(batch.owners) and side.may_differ(goal := goal_of(side.goal)):
                self._open(side, goal, batch)
        while self._pending:
            oldest = next(iter(self._pending))
            self._visit(oldest, self._pending.pop(oldest))
        return Blame([cause for _, cause in self._causes.values()], *self._passed_up())

    # Tracing claims downwards

    def _condition(self, side: VersionSide, form: Goal, batch: Batch) -> None:
        """Note a condition that holds for each row. It is looked at later, with all others like it."""
        if isinstance(form, Not | Forall):
            self._queue(side.other, negated(form), side.other.borrowed(batch.only(form.variables)), self._exceptions)
        elif isinstance(form, Atom) and all(variable in batch.values for variable in form.variables):
            site = self._sites.get((side, form.key))
            call = struct(form.key[0], *site.inputs) if site else most_general(form.key)
            values = {name: side.column(arg, batch) for name, arg in zip(variables(call), form.args)}
            if called(side.base, form.term) is form.term:
                self._queue(side, Atom(call), Batch(batch.owners, values), self._check, form.key)
            else:
                self._condition(side, goal_of(called(side.base, form.term)), batch)
        else:
            self._queue(side, form, batch.only(form.variables), self._check)

    def _queue(
        self,
        side: VersionSide,
        form: Goal,
        batch: Batch,
        then: Callable[[VersionSide, Goal, Batch], None],
        name: object = None,
    ) -> None:
        """Put off calling `then` on a batch, so that all the batches for one goal on one side are traced together."""
        identity = side, name or (form.term, then, *batch.values)
        if identity not in self._sites:
            self._sites[identity] = _Site(partial(then, side, form), list(batch.values))
        self._pending.setdefault(identity, []).append(batch)

    def _visit(self, identity: tuple[VersionSide, object], batches: list[Batch]) -> None:
        """Make a claim of each row of these batches that their site has not seen before, and trace those claims."""
        site, owners = self._sites[identity], np.concatenate([batch.owners for batch in batches])
        columns = [np.concatenate([batch.values[name] for batch in batches]) for name in site.inputs]
        rows, places = site.add(padded(columns, len(owners)))
        new = self._claims + np.arange(len(rows[0]))
        site.claims, self._claims = np.append(site.claims, new), self._claims + len(new)
        self._edges.append((owners, site.claims.take(places)))
        if len(new):
            site.explain(Batch(new, dict(zip(site.inputs, rows))))

    def _check(self, side: VersionSide, form: Goal, batch: Batch) -> None:
        """Go into a goal that holds on this side, for those of the rows for which it fails on the other."""
        if len((changed := side.unmatched(form.term, batch)).owners):
            self._open(side, form, changed)

    def _exceptions(self, side: VersionSide, form: Goal, batch: Batch) -> None:
        """Go into a goal that the other side negates, for those of the rows for which it holds on this one."""
        if len((holding := side.solutions(form.term, batch, ())).owners):
            self._open(side, form, holding)

    def _open(self, side: VersionSide, form: Goal, batch: Batch) -> None:
        """Go into the derivations of a goal on one side, for some distinct rows of values for which it holds."""
        is_call = isinstance(form, Atom) and all(variable in batch.values for variable in form.variables)
        if isinstance(form, Atom) and is_call and called(side.base, form.term) is form.term:
            self._by_clauses(side, form, batch)
        elif isinstance(form, Aggregate):
            inputs = batch.only(form.grouping)
            self._queue(side, form.goal, inputs, self._body)
            self._queue(side.other, form.goal, side.other.borrowed(inputs), self._body)
        else:
            for branch in form.branches:
                self._body(side, branch, batch)

    def _by_clauses(self, side: VersionSide, call: Atom, batch: Batch) -> None:
        """Trace the claims about a call: mark the facts that only this side has, and go into each rule."""
        args, size = [side.column(arg, batch) for arg in call.args], len(batch.owners)
        if facts := side.own_facts(call.key):
            places = places_in(padded(args, size), padded(facts.columns, facts.size))
            self._mark_facts(side, call.key, batch.owners.compress(places >= 0), places.compress(places >= 0))
        rules, inputs = written_rules(side.base, call.key), args_of(most_general(call.key))
        is_sole = len(rules) == 1 and not side.base.store.relations.get(call.key)
        if is_sole and side.own_rules(call.key) and not side.may_differ(rules[0].goal):
            self._mark(batch.owners, _rule(side, rules[0]))  # the only support of a true goal need not be asked
            return
        batch = Batch(batch.owners, dict(zip(variables(*inputs), args)))
        for rule in rules:
            fitting = [Atom(Struct("=", pair)) for pair in zip(inputs, args_of(rule.head))]
            self._body(side, all_of([*fitting, rule.goal]), batch, rule if rule in side.own_rules(call.key) else None)

    def _body(self, side: VersionSide, body: Goal, batch: Batch, own_rule: Clause | None = None) -> None:
        """Solve a body for a batch, and queue those of its conditions that may differ between the sides.

        `own_rule` is the rule that has this body, if only this side has it. It is then a cause for each row that has a
        solution.
        """
        suspects = [form for form in body.conjuncts if side.may_differ(form)]
        if not suspects and own_rule is None:
            return
        wanted = {variable for form in suspects for variable in form.variables}
        outputs = [each for each in unknowns_of(conditions_of(body), list(batch.values)) if each in wanted]
        solved = side.solutions(body.term, batch, outputs)
        if not len(solved.owners):
            return
        if own_rule:
            self._mark(solved.owners, _rule(side, own_rule))
        for form in suspects:
            self._condition(side, form, solved)

    # Causes

    def _mark(self, claims: Column, cause: Culprit) -> int:
        """Note that some claims use a cause, and give its code. The clauses of one line are one cause."""
        code = self._causes.setdefault((cause.side, str(cause)), (len(self._causes), cause))[0]
        self._marks.append((claims, np.full(len(claims), code)))
        return code

    def _mark_facts(self, side: VersionSide, key: Key, claims: Column, places: Column) -> None:
        """Note that each claim uses a fact that only this side has, which is at the matching one of `places`."""
        facts = side.own_facts(key)
        assert facts is not None
        if (side, key) not in self._facts:
            self._facts[side, key] = partial(
                _fact, side.name, key[0], facts.rows() or [()], facts.stamps, side.base.store.source_at
            )
        fact = self._facts[side, key]
        if facts.size <= _FEW_FACTS:
            for place in np.unique(places).tolist():
                self._mark(claims.compress(places == place), fact(place))
        elif len(claims):
            many = Culprit(side.name, f"{counted(facts.size, 'fact')} of {write_key(key)}", None, fact)
            self._marks.append((claims, (self._mark(claims, many) + 1) * _FACT_CODES + places))

    # Passing causes upwards

    def _passed_up(self) -> tuple[Column, Column]:
        """Two columns of sorted pairs: the number of a change, and the code of a cause that it rests on.

        Of the many facts that make up one cause, a change gets only the `_MAX_FACTS` that are the fewest steps below
        it.
        """
        (above, below), (claims, codes) = _concatenated(self._edges), _concatenated(self._marks)
        above, counts = above.take(below.argsort(kind="stable")), np.bincount(below, minlength=self._claims)
        starts, room, passed = np.cumsum(counts) - counts, np.full(self._claims, _MAX_FACTS), HashTable(2)
        arrived = []
        while len(claims):
            is_change, known = claims < self._changes, passed.size
            arrived.append((claims.compress(is_change), codes.compress(is_change)))
            passed.add([claims.compress(~is_change), codes.compress(~is_change)])
            claims, codes = passed.rows(known)
            steps = expand(starts.take(claims), counts.take(claims) * _within_room(room, claims, codes))
            claims, codes = _concatenated([(above.take(edges), codes.take(pairs)) for pairs, edges in steps])
        claims, codes = _concatenated(arrived)
        order, keep = np.lexsort((codes, claims)), np.zeros(len(claims), bool)
        keep[order] = (np.diff(claims.take(order), prepend=-1) | np.diff(codes.take(order), prepend=-1)) != 0
        keep[keep] = _within_room(room, claims.compress(keep), codes.compress(keep))
        order = order.compress(keep.take(order))
        return claims.take(order), codes.take(order)


def _rule(side: VersionSide, rule: Clause) -> Culprit:
    return Culprit(side.name, write(rule.term), rule.source)


def _fact(
    side: str, name: str, rows: list[Row], stamps: Column, source_at: Callable[[int], Source | None], place: int
) -> Culprit:
    fact: Term = struct(name, *rows[place])
    return Culprit(side, write(fact), source_at(int(stamps[place])))


def _within_room(room: Column, claims: Column, codes: Column) -> Column:
    """Whether to keep each pair of a claim and a cause's code.

    Each single fact uses up one of its claim's `room`, which is updated, and is dropped if none is left. Other causes
    are always kept.
    """
    single = np.flatnonzero(codes >= _FACT_CODES)
    single = single.take(claims.take(single).argsort(kind="stable"))
    owners, keep = claims.take(single), np.ones(len(claims), bool)
    keep[single] = np.arange(len(owners)) - owners.searchsorted(owners) < room.take(owners)
    np.subtract.at(room, owners, 1)
    return keep


def _concatenated(pairs: list[tuple[Column, Column]]) -> tuple[Column, Column]:
    first, second = (np.concatenate([np.empty(0, np.int64), *(pair[i] for pair in pairs)]) for i in (0, 1))
    return first, second
