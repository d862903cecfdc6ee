"""Shallowest proofs, rebuilt on demand. Neither chainer records anything for them."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from ...kb.clauses import TRUE, Clause, conjuncts
from ...kb.errors import EvaluationError, Source
from ...kb.syntax.writer import write
from ...kb.terms import Row, Struct, Term, Var, args_of, is_ground, key_of
from ...kb.unify import canonical, match, substitute, substitute_row
from ..base import Base
from ..concepts.context import ANY_OBJECT, participants
from ..rules.literals import Component
from ..rules.program import recursive_calls
from ..sorting import in_order
from .bodies import Body, Choice, Rulebook, freeze, thaw
from .computed import explainer_of
from .goals import AGGREGATES, COMPOUNDS, called, is_hidden, visible_variables
from .proof import By, Condition, Proof
from .shallowest import Vertex, settle

_FEW_WAYS = 4
_MAX_BLIND_WAYS = 2_000


def prove(base: Base, goal: Term) -> Proof | None:
    """A shallowest proof of the goal's first answer in standard order."""
    with base:
        prover = Prover(base)
        return next(map(prover.proof, prover.answers(goal)), None)


class _Label(NamedTuple):
    by: By
    clause: Clause | None = None
    source: Source | None = None
    note: str = ""


_SEVERAL = _Label("rule")


class _Given:
    """A way whose premises are at hand."""

    __slots__ = ("label", "premises", "step")
    body = None

    def __init__(self, label: _Label, premises: Sequence["_Node"] = ()) -> None:
        self.label, self.premises, self.step = label, premises, int(bool(premises))


class _Instance:
    """A solution of a body. Its premises are made only if the search gets as far as it."""

    __slots__ = ("_prover", "label", "body", "_values", "step", "_premises")

    def __init__(self, prover: "Prover", label: _Label, body: Body, values: Row, step: int) -> None:
        self._prover, self.label, self.body, self._values, self.step = prover, label, body, values, step
        self._premises: list[_Node] | None = None

    @property
    def premises(self) -> list["_Node"]:
        if self._premises is None:
            values = dict(zip(self.body.inputs + self.body.outputs, self._values))
            self._premises = [self._prover.part(part, values) for part in self.body.parts]
        return self._premises


class _Node(Vertex[_Given | _Instance]):
    """A true goal; or, with a `choice`, a part of a body under the values in `goal`."""

    __slots__ = ("_prover", "goal", "choice")

    def __init__(self, prover: "Prover", goal: Term, low: int, choice: Choice | None = None) -> None:
        super().__init__(low)
        self._prover, self.goal, self.choice = prover, goal, choice

    def expand(self) -> Sequence[_Given | _Instance]:
        return self._prover.ways(self)


class Prover:
    """Good for one state of the base. Its proofs share their subproofs, and show up to `max_rows` of an aggregate."""

    def __init__(self, base: Base, max_rows: int | None = None) -> None:
        self._base, self._max_rows = base, max_rows
        self._rulebook = base.state(Rulebook)
        self._nodes: dict[object, _Node] = {}
        self._proofs: dict[_Node, Proof] = {}
        self._floors: dict[Component, int] = {}
        self._spent: Counter[Component | None] = Counter()
        self._thawed: dict[Term, Var] = {}
        self._usual: dict[Var, Term] = {}  # of equally shallow proofs of a concept, its own plan's reads best
        self.rows_read = 0  # behind aggregates

    def proof(self, fact: Term) -> Proof:
        """A shallowest proof of an answer, which must be true."""
        return self._proof(self._settled(fact), self._proofs, {})

    def proofs(self, goal: Term) -> Iterator[Callable[[], Proof]]:
        """A shallowest proof of each answer; and then, answer by answer, each that departs from it at one goal.

        Each is built only when it is called.
        """
        for answer in self.answers(goal):
            yield partial(self.proof, answer)
        for answer in self.answers(goal):
            yield from self._departures(self._settled(answer))

    def answers(self, goal: Term) -> Iterator[Term]:
        """The true instances of a goal, in standard order."""
        outputs = visible_variables(goal)
        query, key = self._base.prepare(goal, outputs)
        seen: set[Row] = set()
        complete = False
        while not complete:
            rows, complete = query.some(key, 2 * len(seen)) if outputs else (query.rows(key), True)
            for row in in_order(rows):
                if row not in seen:
                    seen.add(row)
                    names = {value: output for output, value in zip(outputs[::-1], row[::-1]) if type(value) is Var}
                    yield substitute(goal, dict(zip(outputs, substitute_row(row, names))))

    def _settled(self, fact: Term) -> _Node:
        node = self._node(freeze(fact, visible_variables(fact)))
        if not settle(node):
            raise EvaluationError(f"`{write(fact)}` held, but asking again gives no support for it")
        return node

    def _departures(self, root: _Node) -> Iterator[Callable[[], Proof]]:
        for node in _reached([root]):
            is_fact = node.best is not None and node.best.label.by == "fact"
            for way in [*node.ways, *(self._by_rules(node.goal) if is_fact else ())]:
                if way is not node.best and all(map(settle, way.premises)) and node not in _reached(way.premises):
                    yield partial(self._proof, root, {}, {node: way})

    # The graph

    def part(self, part: Condition | Choice, values: Mapping[Var, Term]) -> _Node:
        if isinstance(part, Condition):
            return self._node(substitute(part.goal, values))
        key = substitute_row(part.inputs, values)
        if (part, key) not in self._nodes:
            self._nodes[part, key] = _Node(self, Struct("", key), 0, part)
        return self._nodes[part, key]

    def _node(self, goal: Term) -> _Node:
        goal = called(self._base, goal)
        identity = goal if is_ground(goal) else canonical((goal,))
        node = self._nodes.get(identity)
        if node is None:
            node = self._nodes[identity] = _Node(self, goal, self._bound(goal))
        return node

    def _bound(self, goal: Term) -> int:
        if not self._rulebook.rules(key_of(goal)) or self._base.store.has_fact(goal):
            return 0
        return self._base.level(goal) + self._floor(self._component(goal))

    def _component(self, goal: Term) -> Component | None:
        has_rules = self._rulebook.rules(key_of(goal))
        return self._base.solver.program.call(goal).predicate.component if has_rules else None

    def _floor(self, component: Component | None) -> int:
        """The least height that the rules allow to any fact of a component."""
        if component is None:
            return 0
        if component not in self._floors:
            self._floors[component] = 0
            heights = [0 for member in component.members if member.facts]
            for rule in [rule for member in component.members for rule in member.clauses]:
                below = [self._component(goal) for goal in conjuncts(rule.body)]
                if component not in below:
                    heights.append(max([1 + self._floor(each) for each in below], default=0))
            self._floors[component] = min(heights, default=0)
        return self._floors[component]

    def ways(self, node: _Node) -> Sequence[_Given | _Instance]:
        goal, key, base = node.goal, key_of(node.goal), self._base
        if node.choice is not None:
            return [way for body in node.choice.bodies for way in self._instances(_SEVERAL, body, args_of(goal), 0)]
        if base.store.defines(key) or self._rulebook.rules(key):
            return self._as_fact(goal) or self._by_rules(goal)
        if key in COMPOUNDS:
            return self._instances(_SEVERAL, Body.of(base, goal), (), 0)
        if key == ("not", 1):
            return [_Given(_Label("absence"))]
        if key in AGGREGATES:
            return [_Given(_Label("aggregate"), self._rows(args_of(goal)[1]))]
        if key == ("forall", 2):
            return [_Given(_Label("aggregate"), self._rows(Struct(",", args_of(goal))))]
        if explainer := explainer_of(base, key):
            goals, note, source = explainer.why(goal)
            return [_Given(_Label("category", None, source, note), list(map(self._node, goals)))]
        return [_Given(_Label("builtin", note="Python" if base.kind_of(key) == "python" else ""))]

    def _as_fact(self, goal: Term) -> list[_Given]:
        store = self._base.store
        labels = [_Label("fact", None, store.source_of(goal))] if store.has_fact(goal) else []
        for rule in self._rulebook.rules(key_of(goal)):
            if rule.body == TRUE and match(rule.head, goal) is not None:
                labels.append(_Label("fact", rule, rule.source))
        return list(map(_Given, labels))

    def _by_rules(self, goal: Term) -> list[_Instance]:
        ways = []
        for rule in self._rulebook.rules(key_of(goal)):
            if rule.body != TRUE and (values := match(rule.head, goal)) is not None:
                body = self._rulebook.body(rule)
                self._usual |= participants(rule)
                key = tuple([values[variable] for variable in body.inputs])
                ways += self._instances(_Label("rule", rule, rule.source), body, key, 1)
        if len(ways) > _FEW_WAYS:
            self._spend(goal, len(ways))
        return ways

    def _spend(self, goal: Term, ways: int) -> None:
        """Without bounds, a doubly recursive rule has cubically many instances to look at; deriving it gives bounds."""
        component, solver = self._component(goal), self._base.solver
        self._spent[component] += ways
        if component is None or not self._spent[component] - ways <= _MAX_BLIND_WAYS < self._spent[component]:
            return
        rules = [rule for member in component.members for rule in member.rules]
        double = any(len(recursive_calls(rule, component)) > 1 for rule in rules)
        if double and component.forward and not component.growing:
            if not component.levels_exact:
                solver.forget(component.members)
            solver.try_to_derive(solver.program.call(goal).predicate.component)
            for node in self._nodes.values():
                node.low = node.low if node.best or node.choice else max(node.low, self._bound(node.goal))

    def _instances(self, label: _Label, body: Body, key: Row, step: int) -> list[_Instance]:
        rows = body.solutions(key)
        if usual := [(i, self._usual[output]) for i, output in enumerate(body.outputs) if output in self._usual]:
            rows.sort(key=lambda row: sum(row[i] != thing for i, thing in usual))
        return [_Instance(self, label, body, key + row, step) for row in rows]

    def _rows(self, goal: Term) -> list[_Node]:
        """What the solutions of an aggregate's goal rest on."""
        outputs = visible_variables(goal)
        query, key = self._base.prepare(goal, outputs)
        parts, nodes = conjuncts(goal), dict[_Node, None]()
        rows = in_order(query.rows(key))
        self.rows_read += len(rows)
        for row in rows[: self._max_rows]:
            values = dict(zip(outputs, row))
            for part in parts:
                part = substitute(part, values)
                if not is_ground(part) and key_of(part) not in COMPOUNDS:
                    part = freeze(part, visible_variables(part))
                nodes[self._node(part)] = None
        return list(nodes)

    # From the graph to a proof

    def _proof(self, node: _Node, done: dict[_Node, Proof], instead: Mapping[_Node, _Given | _Instance]) -> Proof:
        if node not in done:
            way = instead.get(node) or node.best
            assert way is not None
            by, clause, source, note = way.label
            proof = Proof(thaw(node.goal, self._thawed), by, clause, source, note=note)
            if way.body is not None:
                steps = sorted(_steps(way, instead), key=lambda step: step[0].place)
                steps = [step for step in steps if key_of(step[0].goal) != ANY_OBJECT]
                proof.conditions = [condition for condition, _ in steps]
                proof.premises = [self._proof(premise, done, instead) for _, premise in steps]
            elif way.premises:
                rows = [self._proof(premise, done, instead) for premise in way.premises]
                opened = [part for row in rows for part in (row.premises if key_of(row.goal) in COMPOUNDS else [row])]
                proof.premises = list(dict.fromkeys(opened))
            if len(proof.premises) == 1 and is_hidden(proof.premises[0].goal) and clause:
                proof = replace(proof.premises[0], goal=proof.goal)
            done[node] = proof
        return done[node]


def _steps(way: _Instance, instead: Mapping[_Node, _Given | _Instance]) -> list[tuple[Condition, _Node]]:
    """The conditions of an instance and their nodes, with each choice opened."""
    steps = []
    for part, premise in zip(way.body.parts, way.premises):
        if isinstance(part, Condition):
            steps.append((part, premise))
        else:
            chosen = instead.get(premise) or premise.best
            assert isinstance(chosen, _Instance)
            steps += _steps(chosen, instead)
    return steps


def _reached(roots: Sequence[_Node]) -> dict[_Node, None]:
    """The nodes of the shallowest proofs of some settled nodes, nearest first."""
    queue, seen = list(roots), dict.fromkeys(roots)
    for node in queue:
        for premise in node.best.premises if node.best else ():
            if premise not in seen:
                seen[premise] = None
                queue.append(premise)
    return seen
