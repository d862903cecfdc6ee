"""One state of a knowledge base, and all the ways to ask it."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from itertools import count
from types import TracebackType
from typing import Any, ClassVar, Self, TypeVar

from ...kb import pddl
from ...kb.budget import Budget
from ...kb.change import Change
from ...kb.clauses import Clause, Statement
from ...kb.declarations import declared_keys
from ...kb.edits import Edit
from ...kb.errors import KBError, LimitError, Source, located
from ...kb.goals import RESERVED, TRUE, goal_of, outer_variables
from ...kb.interrupts import Monitor
from ...kb.relation import Relation
from ...kb.store import Store
from ...kb.syntax.writer import write_key
from ...kb.terms import Key, Row, Term, Var, args_of, is_ground, key_of, struct, subterms
from ...kb.unify import Bindings, apart, substitute
from .. import rules
from ..rules import (
    Builtin,
    Component,
    KeyConflict,
    Profile,
    Program,
    Query,
    QueryForm,
    Solver,
    check_goal,
    check_head,
    in_library,
    library_rules,
    materialize,
    out_of_memory,
    refusal,
    shape_of,
)
from .integrity import without_keys
from .join_check import JoinCheck

_State = TypeVar("_State")

_versions = count(1)


class Snapshot(Monitor):
    """Stored and derived relations, with their indexes and tables. Use it inside `with`, which holds its lock.

    `overlay` gives another snapshot, which shares all that a change does not reach. That one is used inside the `with`
    of the snapshot that it came from, and until that snapshot changes.
    """

    # Gives the proofs of some facts as text. engine/api/ sets it, since proofs are a feature.
    proof_lines: ClassVar[Callable[["Snapshot", list[Term]], list[str]]] = lambda snapshot, facts: []

    def __init__(self, store: Store | None = None, origin: Self | None = None) -> None:
        super().__init__()
        self.store = store or Store()
        self._solver: Solver = origin._solver.overlay(self.store, self) if origin else Solver.of(self.store, self)
        self.controls = self._solver.controls  # the limit on growth, and the line of progress
        self.version: int = origin.version if origin else next(_versions)  # equal only where the contents are
        self.revisions: dict[Key, int] = dict(origin.revisions) if origin else {}  # when each predicate last changed
        self.budget: Budget | None = origin.budget if origin else None  # for questions that are given no other
        self.root: Self = origin.root if origin else self  # the base that all the overlays lie over
        self._theory: Self | None = origin.theory if origin else None
        self._origins = [(each, each.version) for each in (origin, self.root)] if origin else []
        self._states: dict[object, Any] = {}
        self._nevers: dict[Statement, QueryForm] = dict(origin._nevers) if origin else {}
        if origin:
            self.lock, self.depth = origin.lock, 1  # so that only the root's `with` tidies up

    def _tidy(self, interrupted: bool) -> None:
        self._solver.settle(interrupted)

    def _out_of_memory(self, traceback: TracebackType | None) -> LimitError:
        return out_of_memory(traceback)

    def _complete(self, error: object) -> None:
        """Add the proofs of both answers to the error for a key conflict. They are found with the keys taken away."""
        if isinstance(error, KeyConflict) and error.store:
            store, error.store = error.store.overlay(), None
            store.apply(without_keys(store), Edit())
            keyless = Snapshot(store)
            keyless._solver.define(self.program.computed)
            with suppress(KBError):
                error.message = error.message_with(Snapshot.proof_lines(keyless, error.facts))

    def state(self, make: Callable[[Self], _State]) -> _State:
        """A feature's own caches for this snapshot, made on first use.

        Keep those that read only rules and statements on `theory`, and those that read neither on `root`.
        """
        if make not in self._states:
            self._states[make] = make(self)
        state: _State = self._states[make]
        return state

    @property
    def theory(self) -> Self:
        """The earliest snapshot under this one that has the same rules and statements."""
        return self._theory or self

    def clear_with_tables(self, cache: Any) -> None:
        """Have `cache.clear()` called once, as soon as any answer may have changed."""
        self._solver.tables.append(cache)

    # Other snapshots

    def overlay(self, change: Change | None = None, budget: Budget | None = None) -> Self:
        """The snapshot in which a change has been made, with no `never` checked. Its work is charged to `budget`."""
        twin = type(self)(self.store.overlay(), self)
        twin.budget = budget or self.budget
        if change is not None:
            with self.controls.charging(twin.budget):
                twin.suppose(change)
        return twin

    def cold(self, profile: Profile | None = None) -> Self:
        """An overlay with the same facts and nothing derived, so that a change to it has nothing to maintain."""
        twin = self.overlay()
        twin._solver.start_cold(profile)
        return twin

    def release(self) -> None:
        """Give back the memory of an overlay's own facts. It cannot be asked afterwards.

        Its parts refer to one another, so they would wait for Python's collector, which counts objects and not bytes.
        """
        own = [*self.store.own_relations(), *self._solver.database.own_relations()]
        self._origins = [(self.root, 0)]  # no snapshot has that version
        self.note_change(())
        self._solver.relink()
        for relation in own:
            relation.hold(())

    def refiller(self, keys: Sequence[Key]) -> "rules.Refiller":
        """What puts one case's rows after another into these relations of this overlay, which must be new."""
        return rules.Refiller(self._solver, keys, self._origins[0][0]._solver)

    def note_change(self, keys: Iterable[Key]) -> None:
        """Record that the facts or rules of these predicates have changed, for the caches that rest on them."""
        self.version = next(_versions)
        for key in keys:
            self.revisions[key] = self.version

    def copy(self) -> Self:
        """A snapshot with the same contents that outlasts any change to this one. It takes time in their size."""
        twin = type(self)(self.store.copy())
        twin.controls.growth_limit = self.controls.growth_limit
        twin._solver.define(self.program.computed)
        return twin

    def suppose(self, change: Change) -> None:
        """Make a further change to an overlay in place, with whatever the base would add to it, such as a concept."""
        self.edit(change)

    def edit(self, change: Change) -> None:
        """Make just this change, in place and unchecked. It is for an overlay or a snapshot that nothing else uses."""
        self._edit(change, [])

    def _edit(self, change: Change, edits: list[Edit]) -> None:
        """Make a change in place. Each edit is put in `edits` before it is made, so that it can be reverted."""
        for clause in change.add:
            check_head(clause.head, clause.source)
        for table in change.tables:
            source = Source(table.file, table.lines[0] if table.lines else 0) if table.file else None
            check_head(struct(table.name, *[0] * len(table.columns)), source)
        edits.append(edit := Edit())
        self.store.apply(change, edit)
        self._follow(edit)
        if change.tables:
            edits.append(edit := Edit())
            self.store.add_tables(change, edit)
            self._follow(edit)

    def _follow(self, edit: Edit) -> None:
        """Catch up with an edit that the store already has."""
        self.note_change([*edit.facts, *edit.redefined])
        program = self.program
        self._solver.follow(edit)
        if self.program is not program:
            self._theory = None

    # Predicates

    @property
    def program(self) -> Program:
        """The analysis of its rules."""
        return self._solver.program

    def define(self, key: Key, builtin: Builtin) -> None:
        """Add a computed relation, whose modes take the snapshot first. The user's clauses of that name replace it."""
        self._solver.define({key: builtin})
        self.version, self._theory = next(_versions), None

    def kind_of(self, key: Key) -> str:
        """One of `user`, `computed`, `python`, `builtin` (the language and library), and `undefined`."""
        if key in RESERVED:
            return "builtin"
        if self.store.defines(key):
            return "user"
        if computed := self.program.computed.get(key):
            return computed.kind
        return "user" if self.store.declares(key) else "builtin" if in_library(key) else "undefined"

    def rules_of(self, key: Key) -> list[Clause]:
        """The rules that a name stands for: the user's, or else the library's."""
        return library_rules().get(key, []) if self.kind_of(key) == "builtin" else self.store.rules(key)

    def check_query(self, goal: Term, source: Source | None = None) -> None:
        """Refuse a goal that a user asks, for what `check_names` refuses, or for joining numbers with their texts."""
        self.check_names(goal, source)
        with located(source):
            JoinCheck(self.prepare(goal, ())[0]).run(self.store, self.revisions)

    def check_names(self, goal: Term, source: Source | None = None) -> None:
        """Refuse a goal that a user asks if it has no meaning, or names a predicate that nothing mentions."""
        self.check_spelling(goal, source)
        check_goal(read := goal_of(goal, source), self.program)
        for key in read.called_keys():
            if self.kind_of(key) == "undefined" and key not in self.known_keys():
                unknown = f"nothing is known about `{write_key(key)}`{self.suggestion(key)}"
                raise KBError(refusal(key) or unknown, source)

    def check_spelling(self, term: Term, source: Source | None = None) -> None:
        """Refuse a term that spells a name as its PDDL file does, such as `cart-1`, which reads as a subtraction."""
        if statements := self.store.statements("pddl"):
            pddl.check_spelling(term, statements, source)

    def suggestion(self, key: Key) -> str:
        """What an unknown predicate may have been meant as, to append to a message."""
        return self.program.suggestion(key, self.store)

    def known_keys(self) -> dict[Key, None]:
        """The predicates that the user has defined or declared, or that a rule or a statement mentions."""
        store = self.store
        called = [key for rule in store.all_rules() for key in rule.goal.called_keys()]
        statements = [statement for word in ("operator", "never", "goal") for statement in store.statements(word)]
        named = [key_of(term) for each in statements for term in subterms(*each.identity) if args_of(term)]
        return dict.fromkeys([*store.predicates(), *declared_keys(store.statements("relation")), *called, *named])

    # Asking

    def query(
        self, goal: Term, inputs: Sequence[Var] = (), outputs: Sequence[Var] | None = None, source: Source | None = None
    ) -> Query:
        """A prepared query. By default its outputs are all the goal's other variables that are not local."""
        if outputs is None:
            outputs = [variable for variable in outer_variables(goal) if variable not in inputs]
        return self.bind(QueryForm.of(goal, inputs, outputs, source))

    def bind(self, form: QueryForm) -> Query:
        """A query that was prepared in any snapshot, as `query.form`, to be asked of this one."""
        if any([origin.version != version for origin, version in self._origins]):
            raise KBError("the base has changed since this change was supposed; ask again")
        return Query(self._solver, form, self.budget)

    def prepare(
        self, goal: Term, outputs: Sequence[Var] | None = None, source: Source | None = None
    ) -> tuple[Query, Row]:
        """A query that all goals of this shape share, and the inputs that make it this goal."""
        shape, values = shape_of(goal, self.program)
        return self.query(shape, list(values), outputs, source), tuple(values.values())

    def solve(
        self, goal: Term, limit: int | None = None, source: Source | None = None, budget: Budget | None = None
    ) -> list[Bindings]:
        """Each answer, as values for the goal's variables (to be applied with `substitute`), in no set order."""
        outputs = outer_variables(goal)
        query, key = self.prepare(goal, outputs, source)
        rows = query.rows(key, budget) if limit is None else list(query.some(key, limit, budget)[0])[:limit]
        if query.procedure.open_outputs:
            rows = [apart(row) for row in rows]
        return [dict(zip(outputs, row)) for row in rows]

    def holds(self, goal: Term, source: Source | None = None, budget: Budget | None = None) -> bool:
        query, key = self.prepare(goal, (), source)
        return bool(query.rows(key, budget))

    def nevers(self) -> dict[Statement, Query]:
        """Each `never`, with the query whose answers would break it."""
        statements = self.store.statements("never")
        if list(self._nevers) != statements:
            for statement in self._nevers.keys() - statements:
                self.bind(self._nevers[statement]).release()
            self._nevers = {each: self.query(each.subject or TRUE, source=each.source).form for each in statements}
        return {statement: self.bind(form) for statement, form in self._nevers.items()}

    def violation(self) -> tuple[Term, Statement] | None:
        """An instance of a `never` that holds now, and that statement."""
        for statement, query in self.nevers().items():
            query.keep()
            if rows := query.rows():
                return substitute(query.goal, dict(zip(query.outputs, next(iter(rows))))), statement
        return None

    # Derived facts

    def materialize(self, keys: Sequence[Key]) -> dict[Key, int]:
        """Derive and keep the facts of these predicates. Gives their number for each that can be listed."""
        return materialize(self._solver, keys)

    def derive(self, component: Component, exact_levels: bool = False) -> None:
        """Derive a component whole, if that raises no error; with `exact_levels`, afresh if changes have moved them."""
        if exact_levels and not self.has_exact_levels(component):
            self._solver.discard(component.members)
        self._solver.try_to_derive(component)

    def relation(self, atom: Term) -> tuple[Relation | None, Row]:
        """The relation that a goal reads, if it is stored or has been derived, and the goal's arguments in it."""
        call = self.program.call(atom)
        return self._solver.database.relation(call.predicate), call.args

    @property
    def derived_facts(self) -> int:
        """How many have been derived and are being maintained."""
        return sum(map(len, self._solver.database.derived.values()))

    def has_exact_levels(self, component: Component) -> bool:
        """Whether the stamps of its derived facts are still the rounds that found them."""
        return component not in self._solver.database.maintained

    def founding(self, fact: Term) -> tuple[float, set[Row]]:
        """When a true fact on a cycle was found, and the tests on totals and negations that it then rested on."""
        self.holds(fact)
        return self._solver.founding(self.program.call(fact))

    def level(self, fact: Term) -> int:
        """A lower bound on the height of a true fact's proofs, where a stored fact's is 0. It costs one lookup."""
        call = self.program.call(fact)
        relation = self._solver.database.derived.get(call.predicate)
        if relation is None or not self.has_exact_levels(call.predicate.component) or not is_ground(fact):
            return 0
        return relation.stamp(call.args) or 0
