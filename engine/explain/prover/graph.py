"""Every way to prove each true goal, as an AND/OR graph that is made only as far as the search goes."""

from collections.abc import Mapping, Sequence
from itertools import chain
from typing import NamedTuple, TypeAlias

from ....kb.clauses import Clause
from ....kb.errors import EvaluationError, Source
from ....kb.goals import TRUE, Aggregate, And, Forall, Goal, If, Not, Or, all_of, conjoin, goal_of, outer_variables
from ....kb.terms import Row, Struct, Term, Var, args_of, is_ground, key_of, variables
from ....kb.unify import Bindings, canonical, match, substitute, substitute_row
from ...core.computed import provider_of
from ...core.snapshot import Snapshot
from ...core.sorting import in_order
from ...rules import Paradox
from ..asking import holding_branches, named
from ..goals import called, is_compound
from ..proof import By, Condition
from ..rulebook import Rulebook
from .bodies import Bodies, Body, Choice
from .cycles import Cycles, gives_result, pruned_forms
from .generic import GenericConstants
from .heights import Heights
from .shallowest import Vertex

_FEW_WAYS = 4  # a goal with more may be doubly recursive, and so be worth better bounds
_LAST_RESORT = 1_000_000  # the height of a negation that may hold only because of the fact that it is to prove
_MANY_NODES = 2_000  # then one row stands for an aggregate that may be cut short, as its rows may hold more


class Label(NamedTuple):
    """What a step of a proof is `by`, with its clause and place if it has them."""

    by: By
    clause: Clause | None = None
    source: Source | None = None
    note: str = ""
    is_summary: bool = False


class Given:
    """A way to prove a goal whose premises are already known."""

    __slots__ = ("label", "premises", "step")

    def __init__(self, label: Label, premises: Sequence["Claim"] = ()) -> None:
        self.label, self.premises, self.step = label, premises, int(bool(premises))


class Instance:
    """A solution of a body. Its premises are made only if the search gets as far as it."""

    __slots__ = ("_graph", "label", "body", "_values", "step", "_premises", "head")

    def __init__(self, graph: "Graph", label: Label, body: Body, values: Row) -> None:
        self._graph, self.label, self.body, self._values = graph, label, body, values
        self.step = int(label.clause is not None)
        self._premises: list[Claim] | None = None
        self.head: Term | None = None  # see `Claim`

    @property
    def premises(self) -> list["Claim"]:
        if self._premises is None:
            values = dict(zip(self.body.inputs + self.body.outputs, self._values))
            self._premises = [self._graph.part(part, values, self.head) for part in self.body.parts]
        return self._premises


Way: TypeAlias = Given | Instance

STORED = Given(Label("fact"))
_SEVERAL = Label("rule")


class Claim(Vertex[Way]):
    """A true goal; or, with a `choice`, a part of a body under the values in `goal`.

    `head` is the fact that it serves to prove, where an aggregate under it may lead back to that.
    """

    __slots__ = ("_graph", "goal", "choice", "head")

    def __init__(self, graph: "Graph", goal: Term, choice: Choice | None = None, head: Term | None = None) -> None:
        Vertex.__init__(self)
        self._graph, self.goal, self.choice, self.head = graph, goal, choice, head

    def expand(self) -> Sequence[Way]:
        return self._graph.ways(self)


class Graph:
    def __init__(self, base: Snapshot, max_rows: int | None) -> None:
        self._base, self._max_rows = base, max_rows
        self._rulebook, self._bodies, self._heights = base.theory.state(Rulebook), base.state(Bodies), Heights(base)
        self._usual: dict[Var, Term] = {}  # of equally shallow proofs of a concept, its own plan's reads best
        self._nodes: dict[object, Claim] = {}
        self._cycles = Cycles(base)
        self.is_pruned, self.was_pruned = True, False  # whether it may leave out all but the best answers, and has
        self.paradox: Paradox | None = None  # the latest that left a body's solutions in doubt
        self.generic = GenericConstants()

    def unpruned(self) -> "Graph":
        """A new graph that leaves out no way."""
        graph = Graph(self._base, self._max_rows)
        graph.is_pruned, graph.generic = False, self.generic
        return graph

    def answer(self, goal: Term) -> Claim:
        """The node of an answer, which may hold variables."""
        return self._node(goal if is_ground(goal) else self.generic.freeze((goal,), outer_variables(goal))[0])

    def part(self, part: Condition | Choice, values: Mapping[Var, Term], head: Term | None) -> Claim:
        if isinstance(part, Condition):
            goal = substitute(part.goal, values)
            is_tied = head and (
                isinstance(part.form, Aggregate | Forall | Not) or self._cycles.is_later(goal_of(goal), head)
            )
            return self._node(goal, head if is_tied else None)
        key = substitute_row(part.inputs, values)
        if (part, key, head) not in self._nodes:
            self._nodes[part, key, head] = Claim(self, Struct("", key), part, head)
        return self._nodes[part, key, head]

    def _node(self, goal: Term, head: Term | None = None) -> Claim:
        goal = called(self._base, goal)
        identity = goal if head is None and is_ground(goal) else (canonical((goal,)), head)
        if (node := self._nodes.get(identity)) is None:
            node = self._nodes[identity] = Claim(self, goal, None, head)
            if self._base.store.has_fact(goal):
                node.best = STORED
            else:
                node.low = self._heights.least(goal)
        return node

    def ways(self, node: Claim) -> Sequence[Way]:
        """The ways to prove a node, other than by its being a stored fact."""
        goal, key, args, base = node.goal, key_of(node.goal), args_of(node.goal), self._base
        if node.choice is not None:
            ways = [way for body in node.choice.bodies for way in self._instances(_SEVERAL, body, args)]
            return _serving(ways, node.head)
        if base.store.defines(key) or self._rulebook.rules(key):
            return _serving(self._by_rules(goal, node.best is STORED), node.head or self._cycles.head(goal))
        match form := goal_of(goal):
            case And() | Or() | If():
                return self._instances(_SEVERAL, Body.of(base, form), ())
            case Not(inner):
                way = Given(Label("absence", note="" if base.kind_of(key_of(inner.term)) == "builtin" else "absent"))
                if self._cycles.leads_back(inner, node.head) and self._cycles.is_after(inner, node.head):
                    way.step = _LAST_RESORT
                return [way]
            case Aggregate() | Forall():
                return self._by_solutions(form, node.head)
        if provider := provider_of(base, key):
            goals, note, source, is_summary = provider.why(base, goal)
            return [Given(Label("category", None, source, note, is_summary), list(map(self._node, goals)))]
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
        try:
            rows = body.solutions(key, self.is_pruned)
        except Paradox as error:
            rows, self.paradox = error.certain, error
        self.was_pruned |= self.is_pruned and bool(body.pruned_questions)
        if body.leaves_open:
            rows = [named(row, body.outputs) for row in rows]
            rows = [self.generic.freeze(row, variables(*row)) for row in rows]
        rows = in_order(rows)
        if self._usual:
            usual = [(i, self._usual[output]) for i, output in enumerate(body.outputs) if output in self._usual]
            rows.sort(key=lambda row: sum(row[i] != thing for i, thing in usual))
        return [Instance(self, label, body, key + row) for row in rows]

    def _by_solutions(self, form: Aggregate | Forall, head: Term | None) -> list[Given]:
        """An aggregate rests on all its solutions, unless they are endless or may rest on `head` in their turn."""
        goal, label = all_of(form.parts), Label("aggregate")
        leads_back = self._cycles.leads_back(goal, head)
        if isinstance(form, Forall) and leads_back and is_compound(action := form.parts[1]):
            cases = self._solutions(form.parts[0])
            actions = [self._node(substitute(action.term, case)) for case in cases]
            return [Given(label, [*self._rows(form.parts[0], cases), *actions])]
        is_extreme = isinstance(form, Aggregate) and key_of(form.form)[0] in ("min", "max")
        is_endless = is_extreme and self._base.prepare(form.term, ())[0].predicate.component.unbounded
        pruned = pruned_forms(self._base, goal) if is_endless else []
        if isinstance(form, Aggregate) and is_extreme and (pruned or leads_back):
            found = [values for each in pruned or [goal] for values in self._solutions(each, is_pruned=bool(pruned))]
            label = label._replace(note="best solution")
            return [Given(label, self._rows(goal, [values])) for values in found if gives_result(form, values)]
        if leads_back and self._cycles.was_tested(args_of(form.term)[:2], head):
            solutions = self._solutions(goal)
            earlier = [each for each in solutions if all(self._branches(part, each, head) for part in goal.conjuncts)]
            label = label._replace(note="enough of its solutions") if earlier != solutions else label
            return [Given(label, self._rows(goal, earlier, head))]
        most = 1 if self._max_rows and len(self._nodes) > _MANY_NODES else self._max_rows
        return [Given(label, self._rows(goal, self._solutions(goal, most)))]

    def _solutions(self, goal: Goal, most: int | None = None, is_pruned: bool = False) -> list[Bindings]:
        """The first in standard order of those that are certain. A pruned goal that raises an error has none."""
        outputs, base = outer_variables(goal.term), self._base
        query, key = (base.query(goal.term, (), outputs), ()) if is_pruned else base.prepare(goal.term, outputs)
        try:
            rows = query.rows(key)
        except Paradox as error:
            rows = error.certain
        except EvaluationError:
            if not is_pruned:
                raise
            rows = ()
        return [dict(zip(outputs, row)) for row in in_order(rows)[:most]]

    def _branches(self, part: Goal, values: Bindings, head: Term | None) -> list[list[Term]]:
        """The goals of each branch by which a conjunct holds, but for those found after `head`."""
        term = substitute(part.term, values)
        branches = holding_branches(self._base, term) if is_compound(part) else [[term]]
        return [each for each in branches if head is None or not self._cycles.is_later(goal_of(conjoin(each)), head)]

    def _rows(self, goal: Goal, solutions: list[Bindings], head: Term | None = None) -> list[Claim]:
        """The true goals that some solutions rest on: the conjuncts of each, with each branch that held."""
        branches = [
            each for values in solutions for part in goal.conjuncts for each in self._branches(part, values, head)
        ]
        return list(map(self.answer, dict.fromkeys(chain(*branches))))


def _serving(ways: Sequence[Way], head: Term | None) -> Sequence[Way]:
    for way in ways if head else ():
        if isinstance(way, Instance):
            way.head = head
    return ways
