"""Magic sets for a pruned recursion: which arguments every call has values for, and the rules that pass them on."""

from collections.abc import Collection, Iterable
from typing import NamedTuple, TypeAlias

from ....kb.terms import InternalName, Row, Var, variables
from ..analysis.literals import Call, Component, Literal, Predicate, Rule, recursive_calls
from ..analysis.optima import builds_keys
from ..analysis.ordering import MODES
from ..analysis.procedures import is_bound

Given: TypeAlias = dict[Predicate, tuple[int, ...]]  # for each member, the positions that every call to it gives


class DeltaRule(NamedTuple):
    """A rule for `target`, to be run on each new row of `source`, which matches `args`."""

    target: Predicate
    source: Call
    rule: Rule  # without the source


def demands(predicate: Predicate, inputs: Collection[int]) -> list[Given]:
    """The ways to answer calls that have these positions, the likely cheapest first.

    One takes only the arguments that the recursion hands on unchanged, such as the start of a route, and finds all the
    answers for those. The other finds just what the call depends on.
    """
    fixed, needed = (_given(predicate, inputs, follows_goals) for follows_goals in (False, True))
    has_other_starts = not fixed[predicate] and _given(predicate, range(predicate.arity), False)[predicate]
    is_open = any(member.preference and builds_keys(member, member.preference) for member in fixed)
    ways = [needed] if fixed == needed else [needed, fixed] if has_other_starts or is_open else [fixed, needed]
    return [given for given in ways if _is_safe(given)]


def _given(predicate: Predicate, inputs: Collection[int], follows_goals: bool) -> Given:
    keys = {
        each: each.preference.key(each.arity) if each.preference else range(each.arity)
        for each in predicate.component.members
    }
    given = {each: tuple([i for i in key if each is not predicate or i in inputs]) for each, key in keys.items()}
    known = None
    while given != known:
        known = dict(given)
        for member, rule in _rules(known):
            goals = _linked(rule, member, known) if follows_goals else []
            bound = {*variables(*_picked(rule.head, known[member])), *(v for goal in goals for v in goal.variables)}
            for call in recursive_calls(rule, member.component):
                given[call.predicate] = tuple([i for i in given[call.predicate] if is_bound(call.args[i], bound)])
    return given


def _linked(rule: Rule, member: Predicate, given: Given) -> list[Literal]:
    """The goals outside the recursion that can run on what a call gives, each sharing a variable with those before."""
    calls = recursive_calls(rule, member.component)
    pending, found = [goal for goal in rule.body if goal not in calls], list[Literal]()
    bound = set(variables(*_picked(rule.head, given[member])))
    while goal := next(
        (each for each in pending if not bound.isdisjoint(each.variables) and can_run([each], bound, rule)), None
    ):
        pending.remove(goal)
        found.append(goal)
        bound.update(goal.variables)
    return found


def can_run(goals: list[Literal], bound: Iterable[Var], rule: Rule) -> bool:
    """Whether some goals of a rule give every answer, and ground ones, once these variables have values."""
    outputs = tuple([variable for goal in goals for variable in goal.variables])
    plan = MODES.plan(Rule(outputs, goals, rule.clause), tuple(bound), outputs)
    return plan.safe and not plan.rest and not plan.inexact and plan.bound.issuperset(outputs)


def _is_safe(given: Given) -> bool:
    for member, rule in _rules(given):
        calls = recursive_calls(rule, member.component)
        goals = [goal for goal in rule.body if goal not in calls]
        bound = variables(*_picked(rule.head, given[member]), *[arg for call in calls for arg in call.args])
        found = {*bound, *(variable for goal in goals for variable in goal.variables)}
        if not can_run(goals, bound, rule) or not found.issuperset(variables(*rule.head)):
            return False
    return True


def _rules(members: Iterable[Predicate]) -> list[tuple[Predicate, Rule]]:
    return [(member, rule) for member in members for rule in member.rules]


def _picked(args: Row, positions: Iterable[int]) -> Row:
    return tuple([args[i] for i in positions])


class Rewritten:
    """The rules, over stand-ins for the members' `answers` and `calls`, whose relations an evaluation supplies."""

    def __init__(self, given: Given) -> None:
        self._component = Component([], 0, range_restricted=True)
        self.answers = {member: self._stand_in(member.key[0], member.arity) for member in given}
        self.calls = {member: self._stand_in("asked", len(positions)) for member, positions in given.items()}
        self.triggers: list[DeltaRule] = []
        for member, stand_in in self.answers.items():
            stand_in.original, stand_in.preference = member, member.preference
            for rule in member.rules:
                self._add(member, rule, given)

    def _stand_in(self, name: str, arity: int) -> Predicate:
        stand_in = Predicate((InternalName(name), arity), cyclic=True)
        stand_in.component = self._component
        return stand_in

    def _add(self, member: Predicate, rule: Rule, given: Given) -> None:
        asked = Call(self.calls[member], _picked(rule.head, given[member]))
        premises = {
            call: Call(self.answers[call.predicate], call.args) for call in recursive_calls(rule, member.component)
        }
        body = [premises.get(goal, goal) if isinstance(goal, Call) else goal for goal in rule.body]
        hands_on = True
        for call in premises:
            onward = _picked(call.args, given[call.predicate])
            hands_on &= call.predicate is member and onward == asked.args
            if call.predicate is not member or onward != asked.args:
                goals = [] if _is_bound_by(onward, asked.args) else _linked(rule, member, given)
                self.triggers.append(DeltaRule(self.calls[call.predicate], asked, Rule(onward, goals, rule.clause)))
        if not premises or not hands_on:  # otherwise a premise exists only once this very call has been made
            self.triggers.append(DeltaRule(self.answers[member], asked, Rule(rule.head, body, rule.clause)))
        for premise in premises.values():
            others = [goal for goal in body if goal is not premise]
            goals = others if hands_on else [asked, *others]
            self.triggers.append(DeltaRule(self.answers[member], premise, Rule(rule.head, goals, rule.clause)))


def _is_bound_by(terms: Row, others: Row) -> bool:
    return set(variables(*others)).issuperset(variables(*terms))
