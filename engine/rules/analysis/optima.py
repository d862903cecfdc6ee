"""Pushes `min` and `max` into recursions, so that they end on cyclic data.

A *pruned* predicate is a copy that may leave out any answer but the best for each key; `fixpoints/best_first.py` makes
use of that. It stands in for the original wherever the answers that it leaves out could change nothing.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from itertools import product
from typing import Any, TypeAlias

from ....kb.errors import EvaluationError
from ....kb.stack import recursive
from ....kb.syntax.writer import write
from ....kb.terms import InternalName, Row, Struct, Term, Var, has_compound, variables
from ....kb.unify import renaming, substitute_row, unify_rows
from ..builtins import Mode
from .literals import (
    Absent,
    Aggregation,
    Call,
    Component,
    Evaluate,
    Literal,
    Optimum,
    Predicate,
    Rule,
    recursive_calls,
)
from .monotonicity import CHOICES, SIGNS, Influence, NotMonotone
from .unfolding import mentions, only_enumerates, replacing, unfolded, with_aggregates

Copies: TypeAlias = dict[Predicate, Predicate]
IsKnown: TypeAlias = Callable[[Predicate], bool]  # whether the present program has a predicate

_NO_PREFERENCE = Optimum(None, 0, None)
_MAX_ARITY = 12  # every pair of positions is tried as the value and its witness


class NegativeFactor(EvaluationError):
    """A rule is not monotone after all, as it multiplies by a negative number."""


def _check_factor(factor: Any) -> list[Row]:
    if isinstance(factor, int | float) and factor < 0:
        problem = f"`min` or `max` cannot be taken round a cycle that has the negative factor `{write(factor)}`"
        raise NegativeFactor(f"{problem}; limit the number of steps instead")
    return [()]


_NOT_NEGATIVE = Predicate.internal((InternalName("factor"), 1), Mode((0,), _check_factor))


# `min` and `max` outside the recursion


def push_down(rules: list[Rule], is_known: IsKnown) -> bool:
    """Have these rules call pruned predicates wherever they can. False if that is nowhere."""
    changed = False
    for rewritten in (_with_pruned_aggregates, _with_pruned_tests):  # a negation that is a `min` also holds a test
        for rule in rules:
            if (new := rewritten(rule, is_known)) is not rule:
                rule.body[:], changed = new.body, True
    return changed


def _with_pruned_aggregates(rule: Rule, is_known: IsKnown) -> Rule:
    new = written = with_aggregates(rule)
    for literal in written.body:
        if isinstance(literal, Aggregation) and literal.kind in SIGNS:
            new = _with_pruned_aggregate(new, literal, is_known)
    return rule if new is written else new


def _with_pruned_tests(rule: Rule, is_known: IsKnown) -> Rule:
    new = rule
    for literal in rule.body:
        if isinstance(literal, Call) and (call := _ignoring_values(literal, rule, is_known)):
            new = replacing(new, literal, call)
        elif isinstance(literal, Absent) and (
            call := _ignoring_values(literal.call, Rule(literal.shared, [literal.call], rule.clause), is_known)
        ):
            new = replacing(new, literal, Absent(call, literal.shared))
    return new


def _with_pruned_aggregate(rule: Rule, old: Aggregation, is_known: IsKnown) -> Rule:
    source, head = old.call.predicate, (*old.template, *old.needs)
    if source.helper and source.cyclic:
        return rule
    goals = unfolded(Rule(head + old.call.args, [old.call], rule.clause), lambda call, _: call.predicate.helper)
    wanted = Optimum(0, SIGNS[old.kind], 1 if old.template[1:] else None)
    bodies = [
        _with_pruned_calls(Rule(each.head[: len(head)], each.body, each.clause), wanted, is_known) for each in goals
    ]
    if bodies == [each.body for each in goals]:
        return rule
    if not source.helper and isinstance(only := bodies[0][0], Call):
        return _redirected(rule, old, only.predicate)
    copy = _copy(source)
    copy.rules = [Rule(each.head[len(head) :], body, each.clause) for each, body in zip(goals, bodies)]
    return _redirected(rule, old, copy)


def _redirected(rule: Rule, old: Aggregation, copy: Predicate) -> Rule:
    """The rule, with an aggregate, and the goals that only list its groups, on a copy of what it calls."""
    for each in [each for each in rule.body if isinstance(each, Call) and only_enumerates(each, rule)]:
        if each.predicate is old.call.predicate:
            rule = replacing(rule, each, Call(copy, each.args))
    call = Call(copy, old.call.args)
    return replacing(rule, old, Aggregation(old.kind, old.template, call, old.shared, old.result, old.goal))


def _with_pruned_calls(rule: Rule, wanted: Optimum, is_known: IsKnown) -> list[Literal]:
    """The body, with a pruned copy for each call that gives the wanted value of its head. Its best heads stay."""
    chosen: dict[Call, Optimum] = {}
    new = rule
    for call in [each for each in rule.body if isinstance(each, Call) and _may_be_endless(each.predicate)]:
        free = [i for i, arg in enumerate(call.args) if isinstance(arg, Var)]
        for position, sign, witness in product(free, SIGNS.values(), [*free, None]):
            with suppress(NotMonotone):
                preference = Optimum(position, sign, witness)
                gives_value = position != witness and Influence(rule, {call: preference}).head[:2] == wanted[:2]
                if (
                    gives_value
                    and _merged((flow := Influence(rule, {**chosen, call: preference})).head, wanted) == wanted
                ):
                    if flow.multiplies_values or flow.factors:
                        raise NotMonotone
                    new = replacing(new, call, Call(_pruned(call.predicate, preference, is_known), call.args))
                    chosen[call] = preference
                    break
    return new.body


def _may_be_endless(predicate: Predicate) -> bool:
    """Whether it is a finished, positive recursion of the user's that builds values, or calls one."""
    component = predicate.component if predicate.original is None else None
    if component is None or predicate.library or predicate.helper or predicate.arity > _MAX_ARITY:
        return False
    is_plain = component.stratified and not component.higher_order
    return is_plain and (component.growing if predicate.cyclic else component.unbounded)


def _ignoring_values(call: Call, rule: Rule, is_known: IsKnown) -> Call | None:
    """A pruned copy for a call that only asks if there is some value, as `trip(B, _)` does, or a small enough one."""
    predicate = call.predicate
    if _may_be_endless(predicate) and predicate.cyclic and predicate.component.bottom_up:
        unread = [i for i, arg in enumerate(call.args) if mentions(rule, arg) == 1]
        preferences = [Optimum(None, 0, position) for position in unread]
        if predicate.arity > 1:  # a bare counter may well have no least value
            tested = [i for i in range(predicate.arity) if i not in unread]
            preferences += [Optimum(position, SIGNS["min"], each) for position in tested for each in (None, *unread)]
        for preference in preferences if builds_keys(predicate, _NO_PREFERENCE) else ():
            with suppress(NotMonotone):
                if not builds_keys(predicate, preference) and _only_tests(rule, call, preference):
                    return Call(_pruned(predicate, preference, is_known), call.args)
    return None


def _only_tests(rule: Rule, call: Call, preference: Optimum) -> bool:
    """Whether the rule has all its answers from the call's best ones, as it puts their values only to thresholds."""
    if preference.position is None:
        return True
    flow = Influence(rule, {call: preference})
    return flow.head == _NO_PREFERENCE and not flow.factors and not flow.multiplies_values


def builds_keys(predicate: Predicate, preference: Optimum) -> bool:
    """Whether a recursive rule computes one of the other arguments, so that there may be no end of keys."""
    for rule in [rule for rule in predicate.rules if recursive_calls(rule, predicate.component)]:
        key = [rule.head[i] for i in preference.key(predicate.arity)]
        found = {
            v for each in rule.body if isinstance(each, Call) and not each.predicate.library for v in each.variables
        }
        if has_compound(key) or not found.issuperset(variables(*key)):
            return True
    return False


@recursive
def _pruned(predicate: Predicate, preference: Optimum, is_known: IsKnown) -> Predicate:
    """The pruned copy of a predicate. Raises NotMonotone if it can have none."""
    if preference in predicate.pruned and predicate.pruned[preference] is None:
        raise NotMonotone
    if (copy := predicate.pruned.get(preference)) and is_known(copy):
        return copy
    predicate.pruned[preference] = None
    if predicate.cyclic:
        rules = {
            member: [flat for rule in member.rules for flat in _flat(rule)] for member in predicate.component.members
        }
        copies = _pruned_recursion(rules, {predicate: preference})
        for member, each in copies.items():
            if each.preference:
                member.pruned[each.preference] = each
        return copies[predicate]
    flat = [each for rule in predicate.rules for each in unfolded(rule, lambda call, _: call.predicate.helper)]
    copy = _copy(predicate)
    copy.rules = [Rule(rule.head, _with_pruned_calls(rule, preference, is_known), rule.clause) for rule in flat]
    if [rule.body for rule in copy.rules] == [rule.body for rule in flat]:
        raise NotMonotone
    predicate.pruned[preference] = copy
    return copy


# The recursion itself


def _pruned_recursion(rules: Mapping[Predicate, list[Rule]], seeds: dict[Predicate, Optimum]) -> Copies:
    """Pruned copies of a recursion's members. The preferences spread from `seeds`, and from relaxed aggregates."""
    preferences, known = dict(seeds), None
    while preferences != known:
        known = dict(preferences)
        flows = {rule: _influence(rule, known) for own in rules.values() for rule in own}
        for member, rule in [(member, rule) for member, own in rules.items() for rule in own]:
            if flows[rule].head != _NO_PREFERENCE:
                preferences[member] = _merged(flows[rule].head, preferences.get(member, flows[rule].head))
    is_existential = any(each.position is None for each in seeds.values())
    if any(preferences[each] != seeds[each] for each in seeds) or any(
        (each.position is None) != is_existential for each in preferences.values()
    ):
        raise NotMonotone
    copies = {member: _copy(member, preferences.get(member)) for member in rules}
    all_values = any(flow.multiplies_values for flow in flows.values())
    for member, copy in copies.items():
        position = copy.preference.position if copy.preference else None
        for rule in rules[member]:
            if any(
                call.predicate not in copies or call not in rule.body
                for call in recursive_calls(rule, member.component)
            ):
                raise NotMonotone
            factors = [*flows[rule].factors, *([rule.head[position]] if all_values and position is not None else [])]
            checks = [goal for factor in factors for goal in _not_negative(factor)]
            copy.rules.append(_without_choices(_calling(Rule(rule.head, [*rule.body, *checks], rule.clause), copies)))
    return copies


def _influence(rule: Rule, preferences: Mapping[Predicate, Optimum]) -> Influence:
    calls = [each for each in rule.body if isinstance(each, Call) and each.predicate in preferences]
    return Influence(rule, {call: preferences[call.predicate] for call in calls})


def _merged(one: Optimum, other: Optimum) -> Optimum:
    """The preference that serves for both, where each may say less than it."""
    fields = [{each for each in pair if each is not None} for pair in zip(one, other)]
    if len(fields[0]) > 1 or len(fields[1] - {0}) > 1 or len(fields[2]) > 1 or fields[0] & fields[2]:
        raise NotMonotone
    return Optimum(min(fields[0], default=None), one.sign or other.sign, min(fields[2], default=None))


def _not_negative(factor: Term) -> list[Literal]:
    return [Evaluate(value := Var(), factor), Call(_NOT_NEGATIVE, (value,))]


def _copy(original: Predicate, preference: Optimum | None = None) -> Predicate:
    key = InternalName(original.key[0]), original.arity
    return Predicate(key, library=original.library, original=original, preference=preference, awaited=original.awaited)


def _flat(rule: Rule) -> list[Rule]:
    return unfolded(
        rule, lambda call, own: call.predicate.helper and call.predicate.cyclic and not only_enumerates(call, own)
    )


def _calling(rule: Rule, copies: Copies) -> Rule:
    """The rule, with copies in the place of the predicates that it calls."""
    body = [
        Call(copies.get(goal.predicate, goal.predicate), goal.args) if isinstance(goal, Call) else goal
        for goal in rule.body
    ]
    return Rule(rule.head, body, rule.clause)


def _without_choices(rule: Rule) -> Rule:
    choices = [each for each in rule.body if isinstance(each, Call) and each.predicate in CHOICES.values()]
    bindings = unify_rows(tuple([each.args[1] for each in choices]), tuple([each.args[0] for each in choices]))
    return Rule(rule.head, [each for each in rule.body if each not in choices], rule.clause).under(bindings or {})


# `min` and `max` inside the recursion


def stratified_copies(component: Component) -> Copies | None:
    """Predicates with the least fixpoint of a recursion through `min` or `max`, or None unless it is monotone.

    Each aggregate is first relaxed, so that any solution may be its result. That leaves a positive recursion, which is
    pruned. The copies have the rules as they were written, but their aggregates read the pruned predicates.
    """
    rules = {
        member: [flat for rule in member.rules for flat in _flat(with_aggregates(rule))] for member in component.members
    }
    try:
        pruned = _pruned_recursion(
            {each: [new for rule in rules[each] for new in _relaxed(rule, component)] for each in rules}, {}
        )
    except NotMonotone:
        return None
    copies = {member: _copy(member) for member in rules}
    for member, copy in copies.items():
        copy.rules = [_calling(_reading(rule, component, pruned), copies) for rule in rules[member]]
    return copies


def _extremes(rule: Rule, component: Component) -> list[Aggregation]:
    calls = recursive_calls(rule, component)
    return [each for each in rule.body if isinstance(each, Aggregation) and each.kind in SIGNS and each.call in calls]


def _relaxed(rule: Rule, component: Component) -> Iterator[Rule]:
    """Rules in which each solution of a recursive `min` or `max` is taken as its result."""
    extremes = _extremes(rule, component)
    new = Rule(
        rule.head,
        [each for each in rule.body if not (each in recursive_calls(rule, component) and only_enumerates(each, rule))],
        rule.clause,
    )
    for extreme in extremes:
        own = renaming(*[variable for variable in extreme.call.variables if variable not in extreme.needs])
        result = extreme.result
        results = result.args if isinstance(result, Struct) and result.name == extreme.kind else (result,)
        if len(results) != len(extreme.template):
            raise NotMonotone
        pairs = zip((extreme.kind, "witness"), substitute_row(extreme.template, own), results)
        new = replacing(new, extreme, extreme.call.under(own), *[Call(CHOICES[name], (a, b)) for name, a, b in pairs])
    yield from _flat(new)


def _reading(rule: Rule, component: Component, pruned: Copies) -> Rule:
    """The rule, with its recursive aggregates, and the goals that only list their groups, on the pruned predicates."""
    for old in _extremes(rule, component):
        source = old.call.predicate
        if (copy := pruned.get(source)) is None:
            copy = _copy(source)
            copy.rules = [_calling(flat, pruned) for each in source.rules for flat in _flat(each)]
        rule = _redirected(rule, old, copy)
    return rule
