"""The normal form: predicates, whose rules are flat lists of five kinds of literal."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from ....kb.clauses import Clause
from ....kb.declarations import Declaration
from ....kb.errors import Source
from ....kb.goals import negate
from ....kb.stack import recursive
from ....kb.terms import InternalName, Key, Row, Struct, Term, Var, occurrences, struct, variables
from ....kb.unify import resolve, resolve_row, substitute, substitute_row
from ..builtins import Builtin, Mode

if TYPE_CHECKING:
    from .procedures import Procedure

CALL = Builtin((), "call")  # stands for `call/N`, which resolution runs
NUMBERED_MEMBER = (InternalName("member"), 3)  # `member` inside an aggregate, which runs as `nth1`
EVERYTHING = -1  # as a set of sources: every bit is set


class Undefined(NamedTuple):
    """A predicate with no facts, rules or declaration, and the place of a rule that calls it."""

    key: Key
    source: Source | None


class Optimum(NamedTuple):
    """Which answer is the best of those that agree on the other arguments, their key."""

    position: int | None  # of the value; None if any answer will do
    sign: int  # 1 if the least value is the best, and -1 if the greatest is
    witness: int | None  # the position of what only goes along with the value, such as a route

    def key(self, arity: int) -> list[int]:
        return [i for i in range(arity) if i not in (self.position, self.witness)]


@dataclass(eq=False)
class Component:
    """A strongly connected component: predicates that depend on one another. Most are alone in theirs."""

    members: list["Predicate"]
    rank: int  # its stratum: higher than that of everything it depends on
    recursive: bool = False
    growing: bool = False  # the recursion may build new terms or numbers, and so may never end
    stratified: bool = True  # no recursion in it passes through a negation or an aggregate
    unbounded: bool = False  # it, or something that it depends on, is growing
    opaque: bool = False  # it depends on a computed relation or on `call`, so its dependencies are not all known
    higher_order: bool = False  # it depends on `call`, so it may turn out to be recursive
    range_restricted: bool = False  # it needs no inputs, and every answer is ground
    bottom_up: bool = False  # semi-naive evaluation can derive all of its facts
    bottom_up_only: bool = False  # its facts are finite, but top-down calls to it may grow without end
    by_local_strata: bool = False  # it is not stratified, but can be derived whole if its facts are locally stratified
    best_first: bool = False  # it is a recursion of which only the best answer for each key is wanted
    undefined: Undefined | None = None  # one of the undefined predicates that it depends on
    may_merge: list[Key] = field(default_factory=list)  # predicates under its totals whose rules may merge amounts
    collects: bool = False  # it, or something that it depends on, has a `findall`
    sources: int = EVERYTHING  # a bit for each name that it depends on; see `Program.bits`
    compiled: dict[object, Any] = field(default_factory=dict)  # the joins that derive and maintain it, once made

    @property
    def linear(self) -> bool:
        """Whether no rule in it has more than one recursive call."""
        return all(len(recursive_calls(rule, self)) < 2 for member in self.members for rule in member.rules)


@dataclass(eq=False, repr=False)
class Predicate:
    """What the rules say about one predicate. Its facts are not here, but in each snapshot's `Database`."""

    key: Key  # as the user knows it
    clauses: list[Clause] = field(default_factory=list)
    builtin: Builtin | None = None
    library: bool = False
    stored: bool = False  # it stands for the stored facts of its name, and has no rules
    helper: bool = False  # an auxiliary predicate, made for a query or for part of a rule's body
    identity: Row | None = None  # of a query: what the program files it under
    best: tuple[int, str] | None = None  # as declared: the position of which only the `min` or `max` is kept
    keyed: Declaration | None = None  # if it has rules, and a key that leaves them a value to disagree on
    template: Row | None = None  # of a specialization: the name's arguments, whose variables are its own arguments
    facts: "Predicate | None" = None  # the stored facts that belong to it beside its rules
    original: "Predicate | None" = None  # the one that a rewriting made it from, and that messages show for it
    rules: list["Rule"] = field(default_factory=list)
    arity: int = field(init=False)
    component: Component = field(init=False)
    uses: list["Predicate"] = field(default_factory=list)
    cyclic: bool = False  # a call to it may lead back to it
    constants: set[tuple[int, object]] = field(default_factory=set)  # each position and signature in a head
    ignored: set[int] = field(default_factory=set)  # the positions that no rule looks at, which link no goals
    awaited: set[int] = field(default_factory=set)  # of an if-then-else: the positions that a call must give values
    raises: bool = False  # it is a check that is likely to raise an error, so it is run a row at a time
    exclusive: bool = False  # of an if-then-else: no answer comes from two of its rules

    is_check: bool = False  # it never holds, and is there for the errors that it may raise
    added: tuple[int, ...] = ()  # of a `call/N`, or a query that one runs: the positions that the caller adds up
    preference: Optimum | None = None  # of a pruned copy: the answers that are wanted; see optima.py

    # What follows from its rules alone, kept once it has been worked out.
    pruned: dict[Optimum, "Predicate | None"] = field(default_factory=dict)  # its copies; None if it can have none
    measures: list[set[int]] | None = None  # see termination.py
    endings: dict[object, bool] = field(default_factory=dict)  # the same
    summed: dict[tuple[bool, bool], list[int]] = field(default_factory=dict)  # see totals/lists.py
    procedures: dict[object, "Procedure"] = field(default_factory=dict)  # by adornment

    def __post_init__(self) -> None:
        self.arity = self.key[1]

    @classmethod
    def internal(cls, key: Key, mode: Mode) -> "Predicate":
        """A builtin that the analysis itself puts into a rule."""
        predicate = cls(key, builtin=Builtin((mode,)), library=True)
        predicate.component = Component([predicate], 0, sources=0)
        return predicate

    @property
    def is_query(self) -> bool:
        """A query has a component of its own, while a helper in a rule's body shares the rule's."""
        return self.helper and self in self.component.members[:1]

    @property
    def unnamed(self) -> bool:
        """Whether it stands for a goal, and not for a name that the user could declare."""
        return self.helper if self.original is None else self.original.unnamed

    def goal(self, args: Row) -> Term:
        """A call to it, as the user would write that."""
        if self.original is not None:
            return self.original.goal(args[: self.original.arity])
        if self.key == NUMBERED_MEMBER:
            return Struct("member", (args[2], args[1]))
        if self.helper:
            return substitute(self.clauses[0].body, dict(zip(variables(self.clauses[0].head), args)))
        if self.template is not None:
            args = substitute_row(self.template, dict(zip(variables(*self.template), args)))
        return struct(self.key[0], *args)


class _Literal:
    """`variables` are those that it can bind or must wait for."""

    __slots__ = ("variables",)
    variables: tuple[Var, ...]


class Call(_Literal):
    __slots__ = ("predicate", "args")

    def __init__(self, predicate: Predicate, args: Row) -> None:
        self.predicate, self.args = predicate, args
        self.variables = tuple(variables(*args))

    def under(self, bindings: Mapping[Var, Term]) -> "Call":
        return Call(self.predicate, resolve_row(self.args, bindings))

    @property
    def goal(self) -> Term:
        return self.predicate.goal(self.args)


class Compare(_Literal):
    __slots__ = ("name", "left", "right")

    def __init__(self, name: str, left: Term, right: Term) -> None:
        self.name, self.left, self.right = name, left, right
        self.variables = tuple(variables(left, right))

    def under(self, bindings: Mapping[Var, Term]) -> "Compare":
        return Compare(self.name, resolve(self.left, bindings), resolve(self.right, bindings))

    @property
    def goal(self) -> Term:
        return Struct(self.name, (self.left, self.right))


class Evaluate(_Literal):
    __slots__ = ("result", "expression", "needs")

    def __init__(self, result: Term, expression: Term) -> None:
        self.result, self.expression = result, expression
        self.needs = tuple(variables(expression))
        self.variables = tuple(variables(result, expression))

    def under(self, bindings: Mapping[Var, Term]) -> "Evaluate":
        return Evaluate(resolve(self.result, bindings), resolve(self.expression, bindings))

    @property
    def goal(self) -> Term:
        if type(self.result) is Var and type(self.result.name) is InternalName:  # the amount of an aggregate
            return Struct(self.result.name, (self.expression,))
        return Struct("is", (self.result, self.expression))


class Absent(_Literal):
    """The call has no solution. Its variables are local, but for those in `shared`."""

    __slots__ = ("call", "shared", "needs")

    def __init__(self, call: Call, shared: Row) -> None:
        self.call, self.shared = call, shared
        self.variables = self.needs = tuple(variables(*shared))

    def under(self, bindings: Mapping[Var, Term]) -> "Absent":
        return Absent(self.call.under(bindings), resolve_row(self.shared, bindings))

    @property
    def goal(self) -> Term:
        return negate(self.call.goal)


class Aggregation(_Literal):
    """`result` folds the `template` over the distinct solutions of the call, for given values of `shared`."""

    __slots__ = ("kind", "template", "call", "shared", "result", "needs", "goal")

    def __init__(self, kind: str, template: Row, call: Call, shared: Row, result: Term, goal: Term) -> None:
        self.kind, self.template, self.call, self.shared, self.result = kind, template, call, shared, result
        self.goal = goal  # as the user wrote it
        self.needs = tuple(variables(*shared))
        self.variables = tuple(variables(*shared, result))

    def under(self, bindings: Mapping[Var, Term]) -> "Aggregation":
        template, shared = resolve_row(self.template, bindings), resolve_row(self.shared, bindings)
        result, goal = resolve_row((self.result, self.goal), bindings)
        return Aggregation(self.kind, template, self.call.under(bindings), shared, result, goal)


Literal: TypeAlias = Call | Compare | Evaluate | Absent | Aggregation


def call_of(literal: Literal) -> Call | None:
    """The call that a literal is or contains."""
    if isinstance(literal, Call):
        return literal
    return literal.call if isinstance(literal, Absent | Aggregation) else None


def calls_in(literals: Iterable[Literal]) -> list[Call]:
    """The calls that some literals make, with those in the rules of a helper in the place of a call to it."""
    found, pending, seen = [], list(literals), set[Predicate]()
    for literal in pending:
        if (call := call_of(literal)) and not (call.predicate.helper and not call.predicate.is_query):
            found.append(call)
        elif call and call.predicate not in seen:
            seen.add(call.predicate)
            pending += [inner for rule in call.predicate.rules for inner in rule.body]
    return found


def shared_variables(literal: Literal) -> tuple[Var, ...]:
    """Those that the call in a literal has in common with the rest of the rule."""
    return literal.needs if isinstance(literal, Absent | Aggregation) else literal.variables


@dataclass(eq=False)
class Rule:
    head: Row
    body: list[Literal]
    clause: Clause  # the one that the user wrote

    def under(self, bindings: Mapping[Var, Term]) -> "Rule":
        return Rule(resolve_row(self.head, bindings), [literal.under(bindings) for literal in self.body], self.clause)

    def renamed(self) -> "Rule":
        calls = [call for literal in self.body if (call := call_of(literal))]
        found = [*variables(*self.head), *(v for literal in (*self.body, *calls) for v in literal.variables)]
        return self.under({variable: Var(variable.name) for variable in found})


def reading_rule(predicate: Predicate) -> Rule:
    """The rule that just reads a predicate's relation."""
    args = tuple(Var() for _ in range(predicate.arity))
    return Rule(args, [Call(predicate, args)], Clause(predicate.goal(args)))


def ignored_positions(rule: Rule) -> set[int]:
    """The positions where its head has a variable that occurs nowhere else."""
    counts = Counter[Term](occurrences(rule.head))
    counts.update([variable for literal in rule.body for variable in literal.variables])
    return {i for i, arg in enumerate(rule.head) if counts[arg] == 1}


def recursive_calls(rule: Rule, component: Component) -> list[Call]:
    calls = [call for literal in rule.body if (call := call_of(literal))]
    return [call for call in calls if call.predicate.cyclic and call.predicate.component is component]


def may_cycle(caller: Predicate, callee: Predicate) -> bool:
    if caller.component.higher_order and callee.component.higher_order:
        return True
    return callee.cyclic and callee.component is caller.component


def is_length(predicate: Predicate) -> bool:
    return predicate.library and predicate.key == ("length", 2)


def is_findall(literal: Literal) -> bool:
    return isinstance(literal, Aggregation) and literal.kind == "bag"


@recursive
def own_rules(predicate: Predicate, seen: set[Predicate] | None = None) -> list[Rule]:
    """The rules of a predicate and of the helpers that were made for them, each helper's before its caller's.

    The helpers that check a recursive total call one another, so `seen` keeps each from being listed twice.
    """
    seen = set() if seen is None else seen
    if predicate in seen:
        return []
    seen.add(predicate)
    calls = [call for rule in predicate.rules for literal in rule.body if (call := call_of(literal))]
    inner = [rule for call in calls if call.predicate.helper for rule in own_rules(call.predicate, seen)]
    return [*inner, *predicate.rules]
