"""The core that every feature builds on: ask goals, and change what is known, atomically."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple, TypeVar

from ...kb.change import Change
from ...kb.clauses import Clause, Statement, atoms_in, conjoin, keys_in, outer_variables
from ...kb.errors import KBError, NeverError, Source, did_you_mean
from ...kb.goals import TRUE, Goal, goal_of
from ...kb.interrupts import Monitor, interrupts_held
from ...kb.store import Edit, Store
from ...kb.syntax.writer import write, write_key
from ...kb.terms import Key, Row, Term, Var, args_of, is_ground, is_internal, key_of, struct, subterms
from ...kb.unify import Bindings, apart, canonical, substitute
from ..rules.analysis.lowering import CONTROL
from ..rules.analysis.program import in_library, library_rules
from ..rules.builtins import BUILTINS, Builtin
from ..rules.query import Query
from ..rules.shapes import shape_of
from ..rules.solver import Solver
from ..rules.validation import check_goal, check_head
from .changes import Changed, Watch

_State = TypeVar("_State")

MAX_UNDO = 1000
_MAX_QUERIES = 4096


class Problem(NamedTuple):
    message: str
    source: Source | None = None


class Base(Monitor):
    """Use it inside `with base:`, which holds its lock. Such blocks nest."""

    def __init__(self, store: Store | None = None) -> None:
        super().__init__()
        self.store = store or Store()
        self._is_fork = store is not None
        self.solver = Solver(self.store)
        self.version = 0  # moves on with every edit, a supposed one too, so that caches can tell
        self.revisions: dict[Key, int] = {}  # the version at which each predicate's own clauses last changed
        self.warnings: list[Problem] = []  # for the caller to show and clear
        self.issue_warnings: Callable[[], None] = lambda: None  # called before a change stands, which it may prevent
        self.history: deque[list[Edit]] = deque(maxlen=MAX_UNDO)
        self.reactions: list[Callable[[Base, list[Edit]], None]] = []  # may add to a change before it is checked
        self.listeners: list[Callable[[list[Edit]], None]] = []  # told of each change, and each undo, once it stands
        self.watches: list[Watch] = []
        self.python_asks = 0  # how many calls of Python predicates have asked the base
        self._edits: list[Edit] | None = None  # of the transaction under way
        self._unsettled = False  # an edit is under way, or was cut short
        self._queries: dict[Row, Query] = {}
        self._nevers: dict[Statement, Query] = {}
        self._extensions: list[Callable[[Base], None]] = []
        self._states: dict[object, Any] = {}

    def _tidy(self, interrupted: bool) -> None:
        if interrupted and self._edits is not None:  # it landed between a `with` and its context manager
            self._abandon(self._edits, 0)
            self._edits = None
        self.solver.settle(interrupted)
        if not self._is_fork:  # which shares its symbols with a base that may be in the middle of a query
            self.store.codes.collect_garbage(self.version)

    def state(self, make: Callable[["Base"], _State]) -> _State:
        """A feature's own caches for this base, made on first use."""
        if make not in self._states:
            self._states[make] = make(self)
        state: _State = self._states[make]
        return state

    def extend(self, extension: Callable[["Base"], None]) -> None:
        """Let a feature define its computed relations here, and again in each fork."""
        self._extensions.append(extension)
        extension(self)

    def warn(self, message: str, source: Source | None = None) -> None:
        self.warnings.append(Problem(message, source))

    def fork(self) -> "Base":
        """An independent copy of the clauses and statements, without history, watches or reactions."""
        twin = Base(self.store.copy())
        twin.solver.program.computed = dict(self.solver.program.computed)
        twin.solver.growth_limit = self.solver.growth_limit
        for extension in self._extensions:
            twin.extend(extension)
        return twin

    # Predicates

    def define(self, key: Key, builtin: Builtin) -> None:
        """Add a computed relation. Clauses of the user's with the same name take its place."""
        self.solver.define(key, builtin)

    def kind_of(self, key: Key) -> str:
        """One of `user`, `computed`, `python`, `builtin` (the language and library), and `undefined`."""
        if key in CONTROL:
            return "builtin"
        if self.store.defines(key):
            return "user"
        if computed := self.solver.program.computed.get(key):
            return computed.kind
        return "user" if self.store.declares(key) else "builtin" if in_library(key) else "undefined"

    def rules_of(self, key: Key) -> list[Clause]:
        """The rules that a name stands for: the user's, or else the library's."""
        return library_rules().get(key, []) if self.kind_of(key) == "builtin" else self.store.rules(key)

    def dependencies(self, goal: Term) -> set[Key]:
        """Every predicate that a goal calls, however indirectly. What computed relations ask is not known."""
        program = self.solver.program
        pending = [program.call(atom).predicate for atom, _ in atoms_in(goal) if key_of(atom) not in CONTROL]
        seen = set(pending)
        for predicate in pending:
            pending += (new := [used for used in predicate.uses if used not in seen])
            seen.update(new)
        return {predicate.key for predicate in seen}

    def check_query(self, goal: Term, source: Source | None = None) -> None:
        """Refuse a goal that a user asks if it has no meaning, or names a predicate that nothing mentions."""
        check_goal(read := goal_of(goal, source), self.solver.program.defines)
        for key in read.called_keys():
            if self.kind_of(key) == "undefined" and not self._is_mentioned(key):
                raise KBError(f"nothing is known about `{write_key(key)}`{self.suggestion(key)}", source)

    def suggestion(self, key: Key) -> str:
        """What an unknown predicate may have been meant as, to append to a message."""
        own = [each for each in (*self.store.predicates(), *self.solver.program.computed) if not is_internal(each)]
        if others := [write_key(other) for other in [*own, *BUILTINS, *library_rules()] if other[0] == key[0]]:
            return f"; there is {' and '.join(f'`{other}`' for other in dict.fromkeys(others))}"
        return did_you_mean(key[0], [name for name, _ in own]) or did_you_mean(key[0], [name for name, _ in BUILTINS])

    def _is_mentioned(self, key: Key) -> bool:
        if key in keys_in(rule.body for rule in self.store.all_rules()):
            return True
        statements = [statement for word in ("operator", "never", "goal") for statement in self.store.statements(word)]
        return any(key_of(term) == key and args_of(term) for each in statements for term in subterms(*each.identity))

    # Asking

    def query(
        self, goal: Term, inputs: Sequence[Var] = (), outputs: Sequence[Var] | None = None, source: Source | None = None
    ) -> Query:
        """A prepared query. By default its outputs are all the goal's other variables that are not local."""
        if outputs is None:
            outputs = [variable for variable in outer_variables(goal) if variable not in inputs]
        identity = canonical((goal, len(inputs), *inputs, *outputs, str(source)))
        if identity not in self._queries:
            if len(self._queries) >= _MAX_QUERIES:
                self._queries.pop(next(iter(self._queries))).release()
            self._queries[identity] = Query(self.solver, goal, inputs, outputs, source)
        return self._queries[identity]

    def prepare(
        self, goal: Term, outputs: Sequence[Var] | None = None, source: Source | None = None
    ) -> tuple[Query, Row]:
        """A query that all goals of this shape share, and the inputs that make it this goal."""
        shape, values = shape_of(goal, self.solver.program)
        return self.query(shape, list(values), outputs, source), tuple(values.values())

    def solve(self, goal: Term, limit: int | None = None, source: Source | None = None) -> list[Bindings]:
        """Each answer, as values for the goal's variables (to be applied with `substitute`), in no set order."""
        outputs = outer_variables(goal)
        query, key = self.prepare(goal, outputs, source)
        rows = query.rows(key) if limit is None else list(query.some(key, limit)[0])[:limit]
        if query.procedure.open_outputs:
            rows = [apart(row) for row in rows]
        return [dict(zip(outputs, row)) for row in rows]

    def holds(self, goal: Term, source: Source | None = None) -> bool:
        query, key = self.prepare(goal, (), source)
        return bool(query.rows(key))

    def level(self, fact: Term) -> int:
        """A lower bound on the height of a true fact's proofs, where a stored fact's is 0. It costs one lookup."""
        call = self.solver.program.call(fact)
        predicate = call.predicate
        if predicate.rules and predicate.relation is not None and predicate.component.levels_exact and is_ground(fact):
            return predicate.relation.stamp(call.args) or 0
        return 0

    # Changing

    def apply(self, change: Change) -> Changed:
        """Make a change, all or nothing. Inside a transaction it is part of that, and is checked at its end."""
        with self, self.transaction() as changed:
            self._edit(change)
        return changed

    @contextmanager
    def transaction(self) -> Iterator[Changed]:
        """Every change made inside is one step for `undo`, and none stands if it raises. The outcome is set on exit."""
        changed, outermost = Changed(), self._edits is None
        with ExitStack() as commit, self._recording() as edits:
            start = len(edits)
            yield changed
            if outermost:
                self._react(edits)
                self._check(edits)
            changed.count(edits if outermost else edits[start:])
            if outermost:
                self._commit(changed, commit)
                self.history.append(edits)

    @contextmanager
    def supposing(self, change: Change) -> Iterator[None]:
        """Inside, the change has been made, and no `never` is checked. Afterwards all is as it was."""
        with self._recording() as edits:
            start = len(edits)
            self._edit(change)
            self._react(edits[start:])
            yield
            self._roll_back(edits, start)

    def undo(self) -> Changed:
        if not self.history:
            raise KBError("there is nothing to undo")
        changed = Changed()
        with self, ExitStack() as commit, self._recording() as inverses:
            for edit in reversed(self.history[-1]):
                inverses.append(inverse := Edit())
                self._revert(edit, inverse)
            changed.count(inverses)
            self._commit(changed, commit)
            self.history.pop()
        return changed

    def violation(self) -> tuple[Term, Statement] | None:
        """An instance of a `never` that holds now, and that statement."""
        for statement, query in self._never_queries().items():
            query.keep()
            if rows := query.rows():
                return substitute(query.goal, dict(zip(query.outputs, next(iter(rows))))), statement
        return None

    def _never_queries(self) -> dict[Statement, Query]:
        statements, old = self.store.statements("never"), self._nevers
        if list(old) != statements:
            for statement in old.keys() - statements:
                old[statement].release()
            self._nevers = {each: old.get(each) or self._never_query(each) for each in statements}
        return self._nevers

    def _never_query(self, statement: Statement) -> Query:
        goal = statement.subject or "true"
        return Query(self.solver, goal, (), outer_variables(goal), statement.source)

    @contextmanager
    def _recording(self) -> Iterator[list[Edit]]:
        """The edits made so far. Those made inside are taken back if it raises."""
        outer = self._edits
        edits = self._edits = [] if outer is None else outer
        start = len(edits)
        try:
            yield edits
        except BaseException:
            self._abandon(edits, start)
            raise
        finally:
            if self._edits is edits:
                self._edits = outer

    def _abandon(self, edits: list[Edit], start: int) -> None:
        if len(edits) > start:
            with interrupts_held():
                self._roll_back(edits, start)

    def _edit(self, change: Change) -> None:
        assert self._edits is not None
        for clause in change.add:
            check_head(clause.head, clause.source)
        for table in change.tables:
            source = Source(table.file, table.lines[0] if table.lines else 0) if table.file else None
            check_head(struct(table.name, *[0] * len(table.columns)), source)
        self._edits.append(edit := Edit())
        self._unsettled = True
        self.store.apply(change, edit)
        self._follow(edit)
        if change.tables:
            self._edits.append(edit := Edit())
            self._unsettled = True
            self.store.add_tables(change.tables, edit)
            self._follow(edit)

    def _revert(self, edit: Edit, inverse: Edit) -> None:
        self._unsettled = True
        self.store.revert(edit, inverse)
        self._follow(inverse, edit)

    def _follow(self, edit: Edit, reverting: Edit | None = None) -> None:
        self.version += 1
        self.revisions.update(dict.fromkeys([*edit.facts, *edit.redefined], self.version))
        self.solver.follow(edit, reverting)
        self._unsettled = False

    def _roll_back(self, edits: list[Edit], start: int) -> None:
        if self._unsettled:  # an interrupt can land anywhere, so nothing that was derived or indexed is trusted
            self.solver.forget_all()
            for query in (*self._queries.values(), *self._nevers.values()):
                query.release()
        while len(edits) > start:
            self._revert(edits[-1], Edit())
            edits.pop()

    def _react(self, edits: list[Edit]) -> None:
        for reaction in self.reactions:
            reaction(self, list(edits))

    def _check(self, edits: list[Edit]) -> None:
        goals = [rule.goal for edit in edits for rule in edit.rules_added]
        goals += [_condition(each) for edit in edits for each in edit.declared]
        for goal in goals:
            check_goal(goal, self.solver.program.defines)
        if any(edits) and (violation := self.violation()):
            raise NeverError(write(violation[0]), violation[1].source)
        undefined = {
            key: goal.source for goal in goals[::-1] for key in goal.called_keys() if self.kind_of(key) == "undefined"
        }
        for count, (key, source) in enumerate(reversed(undefined.items())):
            advice = self.suggestion(key) if count < 20 else ""
            self.warn(f"`{write_key(key)}` has no facts or rules, so it never holds{advice}", source)

    def _commit(self, changed: Changed, afterwards: ExitStack) -> None:
        """From here on the change stands, and no interrupt comes between it and those who must hear of it."""
        changed.follow(self.watches)
        self.issue_warnings()
        for watch in reversed(self.watches):
            afterwards.callback(watch.notify)
        afterwards.enter_context(interrupts_held())
        for listener in reversed(self.listeners):
            afterwards.callback(listener, changed.edits)
        for watch in self.watches:
            watch.accept()


def _condition(statement: Statement) -> Goal:
    """The goal that a statement asks of the base."""
    subject = statement.subject or TRUE
    if statement.word in ("never", "goal"):
        return goal_of(subject, statement.source)
    return goal_of(conjoin(statement.items("pre")), statement.source, head=subject)
