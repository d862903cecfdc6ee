"""The closure of a symmetric relation, answered from its connected components and never from its pairs.

Such a predicate holds of `A` and `B` when a rule without recursion takes `A` to some node, and steps that can each be
taken both ways lead from there to `B`. So `same(A, B)` stands for `starts_in(A, Class), is_in(B, Class)`.
"""

from collections.abc import Collection, Iterable
from contextlib import suppress
from functools import partial
from itertools import permutations
from typing import Any

from ....kb.errors import EvaluationError
from ....kb.terms import InternalName, Row, Struct, Term, Var, standard_order
from ....kb.unify import canonical, numbered, unify_rows
from ..analysis.existence import helper_for
from ..analysis.literals import Call, Literal, Predicate, Rule, recursive_calls
from ..analysis.ordering import MODES
from ..analysis.procedures import Adornment
from ..builtins import Builtin, Mode

_MAX_GOALS = 4  # of a step whose symmetry is looked for, in each order of its goals
_MAX_DEPTH = 3  # of rules that only call another, under such a step
_FEW_NODES = 2000  # once so many have been asked about one by one, all the edges are listed
_CLASS_SIZE, _ALL_NODES = 1000, 4000  # guesses, which put a goal that lists them after those that narrow it


def by_classes(predicate: Predicate) -> Predicate | None:
    """A predicate without recursion that has the same facts, if this one is the closure of a symmetric relation."""
    component = predicate.component
    if predicate.helper or component.members != [predicate] or not component.bottom_up:
        return None
    if "classes" not in component.compiled:
        component.compiled["classes"] = _rewritten(predicate)
    found: Predicate | None = component.compiled["classes"]
    return found


def linear_rules(predicate: Predicate, from_start: bool) -> list[Rule] | None:
    """For a closure that is written as `p(A, C) :- p(A, B), p(B, C)`, rules that take one step at a time; else None.

    They add each step at the far end if the walk is `from_start`, and otherwise at the near end. So a call that has one
    end does not ask for the closure of each node that it meets.
    """
    component, rules = predicate.component, predicate.rules
    if predicate.arity != 2 or component.members != [predicate] or not component.bottom_up or component.unbounded:
        return None
    bases = [rule for rule in rules if not recursive_calls(rule, component)]
    if not all(rule in bases or _is_transitivity(rule, predicate) for rule in rules):
        return None
    steps = []
    for base in map(Rule.renamed, bases):
        (start, end), other = base.head, Var()
        head, known = ((other, end), (other, start)) if from_start else ((start, other), (end, other))
        steps.append(Rule(head, [Call(predicate, known), *base.body], base.clause))
    return bases + steps


def _rewritten(predicate: Predicate) -> Predicate | None:
    if any(used.component.unbounded for used in predicate.uses if used is not predicate):
        return None
    bases = [rule for rule in predicate.rules if not recursive_calls(rule, predicate.component)]
    others = [rule for rule in predicate.rules if rule not in bases]
    chains = [rule for rule in others if _is_transitivity(rule, predicate)]
    swaps = [rule for rule in others if _is_symmetry(rule, predicate)]
    if chains and len(chains + swaps) == len(others) and (swaps or _is_symmetric(bases)):
        both_ways = bases + [_swapped(rule) for rule in bases if swaps]
        return _stand_in(both_ways, both_ways, predicate, flipped=False)
    for flipped in (False, True):
        steps = [step for rule in others if (step := _step(rule, predicate, flipped))]
        if bases and len(steps) == len(others) and _is_symmetric(steps):
            return _stand_in(list(map(_swapped, bases)) if flipped else bases, steps, predicate, flipped)
    return None


def _swapped(rule: Rule) -> Rule:
    return Rule(rule.head[::-1], rule.body, rule.clause)


def _forms(rule: Rule) -> set[Row]:
    """A short rule with its variables numbered, for each order of its goals."""
    goals = [Struct(str(id(each.predicate)), each.args) if isinstance(each, Call) else each.goal for each in rule.body]
    return {canonical((*rule.head, *order)) for order in permutations(goals)} if len(goals) <= _MAX_GOALS else set()


def _is_symmetry(rule: Rule, predicate: Predicate) -> bool:
    a, b = Var(), Var()
    return _forms(rule) == _forms(Rule((a, b), [Call(predicate, (b, a))], rule.clause))


def _is_transitivity(rule: Rule, predicate: Predicate) -> bool:
    a, b, c = Var(), Var(), Var()
    return _forms(rule) == _forms(Rule((a, c), [Call(predicate, (a, b)), Call(predicate, (b, c))], rule.clause))


def _step(rule: Rule, predicate: Predicate, flipped: bool) -> Rule | None:
    """For `p(A, C) :- p(A, B), Goals`, or with `flipped` for its mirror image, the rule that takes `B` to `C`."""
    call, *more = recursive_calls(rule, predicate.component)
    if more or call not in rule.body or call.predicate is not predicate:
        return None
    (start, end), (passed, middle) = (row[::-1] if flipped else row for row in (rule.head, call.args))
    step = Rule((middle, end), [literal for literal in rule.body if literal is not call], rule.clause)
    mentioned = Call(predicate, step.head).variables + tuple(v for literal in step.body for v in literal.variables)
    if type(start) is not Var or start is not passed or start in mentioned:
        return None
    return step if MODES.gives_all_answers(MODES.plan(step, (), step.head)) else None


def _is_symmetric(rules: list[Rule]) -> bool:
    """Whether the rules themselves show that they hold of `B` and `A` whenever they do of `A` and `B`."""
    for _ in range(_MAX_DEPTH):
        forms = {form for rule in rules for form in _forms(rule)}
        if all(forms & _forms(_swapped(rule)) or _calls_symmetric(rule) for rule in rules):
            return True
        rules = [inner for rule in rules for inner in _unfolded(rule)]
    return False


def _calls_symmetric(rule: Rule) -> bool:
    match rule.body:
        case [Call() as call] if call.args in (rule.head, rule.head[::-1]):
            return any(_is_symmetry(inner, call.predicate) for inner in call.predicate.rules)
    return False


def _unfolded(rule: Rule) -> list[Rule]:
    """The rule, or if its body is one call to rules, a rule for each of those."""
    match rule.body:
        case [Call() as call] if call.predicate.rules and not (call.predicate.cyclic or call.predicate.builtin):
            fitting = [(each, unify_rows(each.head, call.args)) for each in map(Rule.renamed, call.predicate.rules)]
            return [
                Rule(rule.head, each.body, rule.clause).under(found) for each, found in fitting if found is not None
            ]
    return [rule]


def _stand_in(bases: list[Rule], steps: list[Rule], predicate: Predicate, flipped: bool) -> Predicate:
    clause = predicate.rules[-1].clause
    a, b, label = Var("A"), Var("B"), Var("Class")
    base, step = (helper_for([Call(predicate, (a, b))], (a, b), clause).predicate for _ in range(2))
    base.rules, step.rules = bases, steps
    step = base if bases is steps else step

    def builtin(name: str, *methods: Any) -> Predicate:
        def run(method: Any, chainer: Any, *inputs: Term) -> Any:
            return method(_Classes.of(chainer, base, step), *inputs)

        inputs, fanouts = [(0,), (1,), ()], (1, _CLASS_SIZE, _ALL_NODES)
        modes = tuple(map(Mode, inputs, [partial(run, method) for method in methods], fanouts))
        made = Predicate.internal((InternalName(name), 2), modes[0])
        made.builtin = Builtin(modes, "chained")
        return made

    starts_in = builtin("starts_in", _Classes.entered, _Classes.entrants, _Classes.all_entered)
    is_in = builtin("is_in", _Classes.label, _Classes.members, _Classes.all_labels)
    goals: list[Literal] = [Call(starts_in, (a, label)), Call(is_in, (b, label))]
    return helper_for(goals, (b, a) if flipped else (a, b), clause).predicate


class _Edges:
    """The facts of a binary predicate by one of their arguments: asked for one by one, and after a while listed."""

    def __init__(self, routines: Any, predicate: Predicate, given: int) -> None:
        self._routines, self._predicate, self._given = routines, predicate, given
        self._asked = 0
        self._listed: dict[Term, list[Term]] | None = None

    def __call__(self, node: Term) -> Collection[Term]:
        if self._listed is not None:
            return self._listed.get(node, ())
        self._asked += 1
        if self._asked == _FEW_NODES:
            with suppress(EvaluationError):  # it may lie in facts that no question reaches
                self.listed()
        known, wanted = numbered(0), numbered(1)
        adornment = Adornment((wanted, known) if self._given else (known, wanted), (known,), (wanted,))
        return [other for (other,) in self._routines[MODES.procedure(self._predicate, adornment)].call((node,))]

    def listed(self) -> dict[Term, list[Term]]:
        if self._listed is None:
            found: dict[Term, list[Term]] = {}
            for row in self._routines[MODES.whole(self._predicate)].call(()):
                found.setdefault(row[self._given], []).append(row[1 - self._given])
            self._listed = found
        return self._listed


class _Classes:
    """The components of one snapshot, each found when it is first needed. Its label is its least member."""

    def __init__(self, routines: Any, base: Predicate, step: Predicate) -> None:
        self._forward, self._backward = _Edges(routines, base, 0), _Edges(routines, base, 1)
        self._steps = self._forward if base is step else _Edges(routines, step, 0)
        self._labels: dict[Term, Term] = {}
        self._members: dict[Term, list[Row]] = {}

    @classmethod
    def of(cls, chainer: Any, base: Predicate, step: Predicate) -> "_Classes":
        if base not in chainer.classes:
            chainer.solver.tables.append(chainer.classes)
            chainer.classes[base] = cls(chainer.complete_routines, base, step)
        classes: _Classes = chainer.classes[base]
        return classes

    def _label(self, node: Term) -> Term:
        if node not in self._labels:
            members, seen = [node], {node}
            for member in members:
                for other in self._steps(member):
                    if other not in seen:
                        seen.add(other)
                        members.append(other)
            is_plain = set(map(type, members)) in ({int}, {str})
            label = min(members) if is_plain else min(members, key=standard_order)  # type: ignore[type-var]
            self._members[label] = list(zip(members))
            self._labels.update(dict.fromkeys(members, label))
        return self._labels[node]

    def label(self, node: Term) -> list[Row]:
        return [(self._label(node),)]

    def members(self, label: Term) -> list[Row]:
        return self._members[self._label(label)]

    def all_labels(self) -> list[Row]:
        for nodes in self._forward.listed().values():
            for node in nodes:
                self._label(node)
        return list(self._labels.items())

    def entered(self, start: Term) -> Iterable[Row]:
        return list(zip(dict.fromkeys(map(self._label, self._forward(start)))))

    def entrants(self, label: Term) -> Iterable[Row]:
        return list(zip({start: None for (node,) in self.members(label) for start in self._backward(node)}))

    def all_entered(self) -> list[Row]:
        return [(start, label) for start in self._forward.listed() for (label,) in self.entered(start)]
