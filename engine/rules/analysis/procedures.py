"""A procedure is a predicate as it is called in one way; a plan is one of its rules, put in order for that call."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any, NamedTuple, TypeAlias

from ....kb.stack import recursive
from ....kb.terms import Row, Struct, Term, Var, is_ground, variables
from ....kb.unify import Bindings, apart, bind, canonical, numbered, resolve_row, substitute_row, unify_rows
from ..builtins import Mode
from .definitions import signature
from .literals import Absent, Aggregation, Call, Component, Literal, Predicate, Rule

_MAX_ADORNMENT_DEPTH = 3  # a call with free variables nested deeper is left to resolution, so adornments stay few
MANY_ROWS = 64  # from here, it pays to stop at the first solution or to avoid a cross product


class Adornment(NamedTuple):
    """A call's arguments, over numbered variables: ground `inputs`, free `outputs`, and free ones that nobody wants."""

    args: Row
    inputs: tuple[Var, ...]
    outputs: tuple[Var, ...]


@dataclass(eq=False, repr=False)
class Procedure:
    """It takes a row of inputs, and gives rows of outputs."""

    predicate: Predicate
    adornment: Adornment

    # Modes, which start out hopeful and only get worse.
    safe: bool = True  # no goal in it lacks an input
    open_outputs: frozenset[int] = frozenset()  # those that may hold variables
    inexact: frozenset[object] = frozenset()  # its goals that give only some of their answers, and how each runs
    readers: dict["Procedure", None] = field(default_factory=dict)

    versions: list[Any] = field(default_factory=list)  # its plans for data of different sizes, which the planner keeps

    def instances(self, rules: list[Rule]) -> list[tuple[Rule, Row, Row]]:
        """Each rule whose head fits, with what its inputs and outputs are there."""
        found = []
        for rule in rules:
            bindings: Bindings = {}
            if bind(self.adornment.args, rule.head, bindings):
                inputs, outputs = (
                    resolve_row(self.adornment.inputs, bindings),
                    resolve_row(self.adornment.outputs, bindings),
                )
                untouched = bindings.keys().isdisjoint(variables(*rule.head))
                found.append((rule if untouched else rule.under(bindings), inputs, outputs))
        return found

    def args(self, key: Row) -> Row:
        """The arguments of the call with these inputs, with a variable that has no name for each output."""
        args, inputs, outputs = self.adornment
        values = dict(zip((*inputs, *outputs), (*key, *(Var() for _ in outputs))))
        return substitute_row(args, values)

    def outputs_in(self, args: Row, facts: Iterable[Row]) -> dict[Row, None]:
        """The rows of outputs that some facts give to a call, whose `args` are the adornment's with inputs put in."""
        outputs, free = self.adornment.outputs, [arg for arg in args if not is_ground(arg)]
        if free == list(outputs):
            places = [i for i, arg in enumerate(args) if type(arg) is Var]
            return {tuple([fact[i] for i in places]): None for fact in facts}
        unifiers = [unify_rows(args, apart(fact)) for fact in facts]
        return {canonical(resolve_row(outputs, each)): None for each in unifiers if each is not None}

    @property
    def whole(self) -> bool:
        """Whether it asks for all of its predicate."""
        return not self.adornment.inputs and all(type(arg) is Var for arg in self.adornment.args)


class Invocation(NamedTuple):
    procedure: Procedure
    inputs: Row
    outputs: tuple[Var, ...]


class Scan(NamedTuple):
    """Reading a relation that is at hand, stored or derived. `size` is the rows that it had when the plan was made."""

    predicate: Predicate
    size: int


Access: TypeAlias = Scan | Mode | Invocation | None


class Tier(IntEnum):
    """How far a goal is from being safe to run. A ready one always goes first."""

    READY = 0
    LATE = 1  # it may not end, or may close a cycle through negation, unless the other goals narrow it first
    OPEN = 2  # it may leave variables unbound, so resolution takes over from here
    UNSAFE = 3  # something in it lacks an input
    WAITING = 4


class Outlook(IntEnum):
    """Whether a goal that is late or open has finitely many solutions."""

    FINITE = 0  # whatever its arguments
    ENDS = 1  # for these arguments
    UNKNOWN = 2
    ENDLESS = 3


@dataclass(eq=False, slots=True)
class Step:
    literal: Literal
    tier: Tier
    access: Access = None  # how its call is answered
    fanout: float = 1
    work: float = 1
    binds: Collection[Var] = ()
    outlook: Outlook = Outlook.FINITE
    inexact: object = None  # set if it gives only some answers; equal for steps that leave out the same ones
    callee: "Planned | None" = None  # the estimates that were used for its call, unless that is recursive
    live: tuple[Var, ...] = ()  # the variables that are bound after it, and still needed
    dedupe: bool = False  # whether to drop repeated bindings after it
    lookup: Any = None  # a `Lookup` of joins/splitting.py, if a search can stand in for it
    rivals: tuple[Call, ...] = ()  # later calls that could give its values instead; see columns/intersection.py


@dataclass(eq=False)
class JoinPlan:
    """Match `inputs`, run `steps`, hand whatever is in `rest` to resolution, and give `outputs`."""

    rule: Rule
    inputs: Row
    steps: list[Step]
    outputs: Row
    rest: list[Literal] = field(default_factory=list)
    safe: bool = True
    inexact: set[object] = field(default_factory=set)
    bound: set[Var] = field(default_factory=set)
    rows: float = 1
    work: float = 1
    search_work: float = 0  # what its searches cost beyond `work`, if it runs a row at a time and not on columns
    compiled: dict[object, Any] = field(default_factory=dict, init=False)  # its generated code, once made

    @property
    def written(self) -> list[Literal]:
        """Its goals in order, without the check that the rewriting of a total has put among them."""
        literals = [*(step.literal for step in self.steps), *self.rest]
        return [each for each in literals if not (isinstance(each, Absent) and each.call.predicate.original)]

    @property
    def invocations(self) -> list[Invocation]:
        return [step.access for step in self.steps if isinstance(step.access, Invocation)]


@dataclass(eq=False)
class Planned:
    """A procedure's plans for data of about one size, and the estimates for one call that its callers plan with."""

    procedure: Procedure
    plans: list[JoinPlan]
    rows: float = 1
    work: float = 1
    search_work: float = 0  # as for a plan
    largest: int = 0  # the size of the largest relation that it reads
    endless: bool = False  # it may never run out of answers
    lazy: bool = False  # it calls a builtin that may give very many rows
    wants: frozenset[Component] = frozenset()  # recursions that it needs whole, and so should be derived first
    compiled: dict[object, Any] = field(default_factory=dict)  # its generated code and strategy, once made

    @property
    def streams(self) -> bool:
        """Whether a few of its answers can be had only by cutting its recursions or builtins short."""
        return self.endless or self.lazy

    @property
    def stops_early(self) -> bool:
        """Whether compiled code gains by stopping early: at a test's first solution of many, or at a check's error."""
        is_test = not self.procedure.adornment.outputs and any(plan.rows > MANY_ROWS for plan in self.plans)
        return is_test or self.procedure.predicate.raises


def is_bound(term: Term, bound: Collection[Term]) -> bool:
    if type(term) is Var:
        return term in bound
    if type(term) is not Struct or term.ground:
        return True
    return bool(bound) and all([variable in bound for variable in variables(term)])


def counts_rows(aggregate: Aggregation, access: Access, bound: Collection[Var]) -> bool:
    """Whether it is just the size of a relation, or of one key's rows."""
    free = [arg for arg in aggregate.call.args if not is_bound(arg, bound)]
    plain = bool(free) and len(set(free)) == len(free) and all(type(arg) is Var for arg in free)
    return aggregate.kind == "count" and isinstance(access, Scan) and plain


class AdornmentMaker:
    """Abstracts the arguments of one call. `inputs` and `outputs` are then the caller's side of the adornment."""

    def __init__(self, bound: Collection[Var], unwanted: Collection[Var]) -> None:
        self._bound = bound
        self._unwanted = unwanted
        self._free: dict[Var, Var] = {}
        self.inputs: list[Term] = []
        self.outputs: list[Var] = []
        self.too_deep = False

    def adornment(self, predicate: Predicate, args: Row) -> Adornment:
        # A constant or functor that some head mentions stays, so that the other heads are never tried.
        abstracted = [self._abstract(arg, 0, (i, signature(arg)) in predicate.constants) for i, arg in enumerate(args)]
        inputs = tuple([numbered(2 * i) for i in range(len(self.inputs))])
        return Adornment(tuple(abstracted), inputs, tuple([self._free[variable] for variable in self.outputs]))

    @recursive
    def _abstract(self, term: Term, depth: int, keep: bool = False) -> Term:
        if self.too_deep:
            return term
        if not keep and is_bound(term, self._bound):
            self.inputs.append(term)
            return numbered(2 * len(self.inputs) - 2)
        if type(term) is Var:
            if term not in self._free:
                self._free[term] = numbered(2 * len(self._free) + 1)
                if term not in self._unwanted:
                    self.outputs.append(term)
            return self._free[term]
        if type(term) is not Struct or not term.args:
            return term
        if depth == _MAX_ADORNMENT_DEPTH:
            self.too_deep = True
            return term
        return Struct(term.name, tuple([self._abstract(arg, depth + 1) for arg in term.args]))
