"""Every way to prove each true goal, as an AND/OR graph that is made only as far as the search goes."""

from collections.abc import Mapping, Sequence
from itertools import chain
from typing import NamedTuple, TypeAlias

from ....kb.clauses import Clause
from ....kb.errors import Source
from ....kb.goals import TRUE, Aggregate, And, Forall, Goal, If, Not, Or, all_of, goal_of, outer_variables
from ....kb.terms import Row, Struct, Term, Var, args_of, is_ground, key_of, variables
from ....kb.unify import canonical, match, substitute, substitute_row
from ...core.computed import provider_of
from ...core.snapshot import Snapshot
from ...core.sorting import in_order
from ..asking import holding_branches, named
from ..goals import called, is_compound
from ..proof import By, Condition
from ..rulebook import Rulebook
from .bodies import Bodies, Body, Choice
from .generic import GenericConstants
from .heights import Heights
from .shallowest import Vertex

_FEW_WAYS = 4  # a goal with more may be doubly recursive, and so be worth better bounds
_MANY_NODES = 2_000  # then one row stands for an aggregate that may be cut short, as its rows may hold more


class Label(NamedTuple):
    """What a step of a proof is `by`, with its clause and place if it has them."""

    by: By
    clause: Clause | None = None
    source: Source | None = None
    note: str = ""


class Given:
    """A way to prove a goal whose premises are already known."""

    __slots__ = ("label", "premises", "step")

    def __init__(self, label: Label, premises: Sequence["Claim"] = ()) -> None:
        self.label, self.premises, self.step = label, premises, int(bool(premises))


class Instance:
    """A solution of a body. Its premises are made only if the search gets as far as it."""

    __slots__ = ("_graph", "label", "body", "_values", "step", "_premises")

    def __init__(self, graph: "Graph", label: Label, body: Body, values: Row) -> None:
        self._graph, self.label, self.body, self._values = graph, label, body, values
        self.step = int(label.clause is not None)
        self._premises: list[Claim] | None = None

    @property
    def premises(self) -> list["Claim"]:
        if self._premises is None:
            values = dict(zip(self.body.inputs + self.body.outputs, self._values))
            self._premises = [self._graph.part(part, values) for part in self.body.parts]
        return self._premises


Way: TypeAlias = Given | Instance

STORED = Given(Label("fact"))
_SEVERAL = Label("rule")


class Claim(Vertex[Way]):
    """A true goal; or, with a `choice`, a part of a body under the values in `goal`."""

    __slots__ = ("_graph", "goal", "choice")

    def __init__(self, graph: "Graph", goal: Term, choice: Choice | None = None) -> None:
        Vertex.__init__(self)
        self._graph, self.goal, self.choice = graph, goal, choice

    def expand(self) -> Sequence[Way]:
        return self._graph.ways(self)


class Graph:
    def __init__(self, base: Snapshot, max_rows: int | None) -> None:
        self._base, self._max_rows = base, max_rows
        self._rulebook, self._bodies, self._heights = base.theory.state(Rulebook), base.state(Bodies), Heights(base)
        self._usual: dict[Var, Term] = {}  # of equally shallow proofs of a concept, its own plan's reads best
        self._nodes: dict[object, Claim] = {}
        self.generic = GenericConstants()

    def answer(self, goal: Term) -> Claim:
        """The node of an answer, which may hold variables."""
        return self._node(goal if is_ground(goal) else self.generic.freeze((goal,), outer_variables(goal))[0])

    def part(self, part: Condition | Choice, values: Mapping[Var, Term]) -> Claim:
        if isinstance(part, Condition):
            return self._node(substitute(part.goal, values))
        key = substitute_row(part.inputs, values)
        if (part, key) not in self._nodes:
            self._nodes[part, key] = Claim(self, Struct("", key), part)
        return self._nodes[part, key]

    def _node(self, goal: Term) -> Claim:
        goal = called(self._base, goal)
        identity = goal if is_ground(goal) else canonical((goal,))
        if (node := self._nodes.get(identity)) is None:
            node = self._nodes[identity] = Claim(self, goal)
            if self._base.store.has_fact(goal):
                node.best = STORED
            else:
                node.low = self._heights.least(goal)
        return node

    def ways(self, node: Claim) -> Sequence[Way]:
        """The ways to prove a node, other than by its being a stored fact."""
        goal, key, args, base = node.goal, key_of(node.goal), args_of(node.goal), self._base
        if node.choice is not None:
            return [way for body in node.choice.bodies for way in self._instances(_SEVERAL, body, args)]
        if base.store.defines(key) or self._rulebook.rules(key):
            return self._by_rules(goal, node.best is STORED)
        match form := goal_of(goal):
            case And() | Or() | If():
                return self._instances(_SEVERAL, Body.of(base, form), ())
            case Not(inner):
                return [Given(Label("absence", note="" if base.kind_of(key_of(inner.term)) == "builtin" else "absent"))]
            case Aggregate() | Forall():
                return [Given(Label("aggregate"), self._rows(all_of(form.parts)))]
        if provider := provider_of(base, key):
            goals, note, source = provider.why(base, goal)
            return [Given(Label("category", None, source, note), list(map(self._node, goals)))]
        return [Given(Label("builtin", note="Python" if base.kind_of(key) == "python" else ""))]

    def _by_rules(self, goal: Term, is_stored: bool) -> list[Way]:
        ways: list[Way] = []
        rules = self._rulebook.fitting(goal)
        fitting = [(rule, values) for rule in rules if (values := match(rule.head, goal)) is not None]
        for rule, values in fitting:
            if rule.body == TRUE:
                ways.append(Given(Label("fact", rule, rule.source)))
                continue
            label, body = Label("rule", rule, rule.source), self._bodies.of(rule)
            key = tuple([values[variable] for variable in body.inputs])
            self._usual |= rule.usual_values
            # The only support of a true goal must hold. Asking would walk the rest of a list at each of its items.
            is_certain = len(fitting) == 1 and not is_stored and not body.outputs
            ways += [Instance(self, label, body, key)] if is_certain else self._instances(label, body, key)
        if len(ways) > _FEW_WAYS and self._heights.sharpen(goal, len(ways)):
            for node in self._nodes.values():
                if node.best is None and node.choice is None:
                    node.low = max(node.low, self._heights.least(node.goal))
        return ways

    def _instances(self, label: Label, body: Body, key: Row) -> list[Instance]:
        """A way for each solution of a body, in standard order, but with a concept's own participants first."""
        rows = body.solutions(key)
        if body.leaves_open:
            rows = [named(row, body.outputs) for row in rows]
            rows = [self.generic.freeze(row, variables(*row)) for row in rows]
        rows = in_order(rows)
        if self._usual:
            usual = [(i, self._usual[output]) for i, output in enumerate(body.outputs) if output in self._usual]
            rows.sort(key=lambda row: sum(row[i] != thing for i, thing in usual))
        return [Instance(self, label, body, key + row) for row in rows]

    def _rows(self, goal: Goal) -> list[Claim]:
        """The true goals that an aggregate rests on: the conjuncts of each solution, with each branch that held."""
        outputs = outer_variables(goal.term)
        query, key = self._base.prepare(goal.term, outputs)
        most = 1 if self._max_rows and len(self._nodes) > _MANY_NODES else self._max_rows
        found: list[Term] = []
        for row in in_order(query.rows(key))[:most]:
            for part in goal.conjuncts:
                term = substitute(part.term, dict(zip(outputs, row)))
                found += chain(*holding_branches(self._base, term)) if is_compound(part) else [term]
        return list(map(self.answer, dict.fromkeys(found)))
