"""What the executors can ask of the solver that runs them. It stands below them, so that imports point one way."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Protocol

from ...kb.budget import Budget
from ...kb.limits import DEFAULT_GROWTH
from ...kb.terms import Row
from .analysis.literals import Component, Predicate
from .analysis.procedures import JoinPlan, Planned, Procedure
from .analysis.program import Program
from .compiler.codegen import Resumption, Runtime, compile_rows
from .database import Database
from .growth import Growth
from .planner import Planner
from .profile import Profile

if TYPE_CHECKING:
    from ...kb.columns.symbols import Column

_IMPORT_WORK = 300_000  # what compiled code gets through while numpy is imported


@dataclass
class Controls:
    """What a base and all of its overlays share."""

    budget: Budget = field(default_factory=Budget)  # of the question being answered
    growth_limit: int = DEFAULT_GROWTH
    progress: str = ""  # a few words on what is being worked out, for the shell to show
    python_asks: int = 0  # how often Python predicates have asked the base in their turn
    bulk_work: float = 0  # all the work so far that columns could have done

    @contextmanager
    def charging(self, budget: Budget | None) -> Iterator[None]:
        """Inside, the executors charge their work to this budget. With None, they go on charging the present one."""
        outer = self.budget
        try:
            self.budget = budget or outer
            yield
        finally:
            self.budget = outer


class ColumnExecutor(Protocol):
    """Runs plans on columns. Each chunk that it gives has the input that each result came from, and the results."""

    @property
    def lookups(self) -> Any: ...
    def rows(self, procedure: Procedure, key: Row) -> list[Row]: ...
    def on_columns(self, procedure: Procedure, inputs: "list[Column]", size: int) -> list[Any]: ...
    def run(self, plan: JoinPlan, inputs: "Sequence[Column]", size: int) -> Iterator[Any]: ...


class Fixpoint(Protocol):
    """Answers the calls to a recursion whose facts depend on themselves through a negation or an aggregate."""

    def answers(self, procedure: Procedure, key: Row) -> Collection[Row]: ...


class Evaluator(ABC):
    """The state of evaluation in one snapshot."""

    backward: Runtime  # answers calls in whichever way is quickest
    plain: Runtime  # answers them a row at a time and derives no relation, as is needed in the middle of a change

    def __init__(self, program: Program, database: Database, controls: Controls, snapshot: object) -> None:
        self.program, self.database, self.controls = program, database, controls
        self.snapshot = snapshot  # handed to computed relations, which ask it in their turn
        self.store = database.store
        self.planner = Planner(database)
        self.profile: Profile | None = None
        self.origin: Evaluator | None = None  # of an overlay: the evaluator of the snapshot that it lies over
        self.changed = 0  # of an overlay: the names whose facts differ from the origin's, as `Program.bits`
        self.tables: list[Any] = []  # those that hold answers, which any change of facts empties
        self.resets: list[Callable[[], None]] = []  # each forgets something that holds for one command only

    def clear_tables(self) -> None:
        while self.tables:
            self.tables[-1].clear()
            self.tables.pop()

    def origin_for(self, component: Component) -> "Evaluator | None":
        """An overlay's origin, if a component has the same rules and facts there, so that the work can be shared."""
        if self.origin is None or component.sources & self.changed:
            return None
        return self.origin if component.members[0] in self.origin.program.users else None

    def note(self, procedure: Procedure, strategy: str) -> None:
        """Record for `profile` how a procedure is being answered."""
        if self.profile is not None:
            self.profile.note(procedure, strategy)

    def growth(self, component: Component) -> Growth:
        """The budget for one evaluation of a recursion."""
        return Growth(component, self.controls.growth_limit, self.controls.budget)

    def chainer(self, bulk: bool) -> Runtime:
        return self.backward if bulk else self.plain

    def on_rows(self, plan: JoinPlan, bulk: bool = True) -> Resumption:
        """A function that runs a plan on many rows of inputs, as compiled code."""
        function: Resumption = self.chainer(bulk).link(compile_rows(plan))
        return function if self.profile is None else self.profile.measure(plan, function)

    def is_bulk(self, work: float) -> bool:
        """Whether to put work that suits columns on them. They need numpy, so there must have been enough such work."""
        self.controls.bulk_work += work
        return self.store.codes.in_use or self.controls.bulk_work > _IMPORT_WORK

    @property
    @abstractmethod
    def bulk(self) -> ColumnExecutor: ...

    @abstractmethod
    def derive(self, component: Component) -> None:
        """Derive all the facts of a component, unless they are at hand."""

    @abstractmethod
    def try_to_derive(self, component: Component, work: float | None = None) -> bool:
        """The same, unless that raises an error or takes more than `work`. Says whether its facts are now at hand."""

    @abstractmethod
    def discard(self, predicates: Iterable[Predicate]) -> None:
        """Forget the derived facts of these predicates, and of all that depend on them. No query may be running."""

    @abstractmethod
    def components_under(self, predicates: Iterable[Predicate]) -> list[Component]:
        """The components that must be derived to answer `predicates`, their own included, dependencies first."""

    @abstractmethod
    def relink(self) -> None:
        """Drop the routines, which hold this snapshot's relations and tables. Plans and compiled code are kept."""

    def derive_wanted(self, plans: Iterable[JoinPlan]) -> bool:
        """Derive the recursions that these plans need whole. False if there are none."""
        callees = [step.callee for plan in plans for step in plan.steps if step.callee]
        wanted = in_stratum_order({component for callee in callees for component in callee.wants})
        for component in wanted:
            self.try_to_derive(component)
        return bool(wanted)

    def ready(self, procedure: Procedure, bulk: bool = True) -> Planned:
        """A procedure's plans, made after deriving the recursions that it needs whole: with `bulk` all, else few."""
        planned = self.planner.planned(procedure)
        wanted = [component for component in planned.wants if bulk or component.bottom_up_only]
        for component in in_stratum_order(wanted):
            if component is procedure.predicate.component:
                self.derive(component)
            elif not (component.growing and procedure.adornment.inputs):
                self.try_to_derive(component)
        return self.planner.planned(procedure)


def in_stratum_order(components: Iterable[Component]) -> list[Component]:
    """The components, each after all of those that it depends on."""
    return sorted(components, key=lambda component: component.rank)
