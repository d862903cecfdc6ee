"""What kind of recursion a strongly connected component is, and so how it can be evaluated."""

from collections.abc import Iterable

from ....kb.stack import recursive
from ....kb.terms import Var, has_compound
from .literals import CALL, Call, Compare, Component, Evaluate, Literal, Rule, recursive_calls
from .ordering import MODES
from .termination import takes_any_list


def classify(component: Component) -> None:
    """Set the properties of a component whose members have their rules, and whose dependencies are classified."""
    members, builtin, original = component.members, component.members[0].builtin, component.members[0].original
    below = [used.component for member in members for used in member.uses]
    rules = [rule for member in members for rule in member.rules]
    component.higher_order = builtin is CALL or any(other.higher_order for other in below)
    component.opaque = bool(builtin and builtin.kind != "builtin") or any(other.opaque for other in below)
    if component.recursive:
        component.stratified = not any([_recurs_negatively(rule, component) for rule in rules])
        component.growing = any([_builds(rule, component, in_calls=True) for rule in rules])
        component.growing &= original is None or original.component.growing  # origins are no more than the answers
    unbounded_below = any(other.unbounded for other in below)
    component.unbounded = component.growing or component.higher_order or unbounded_below
    component.range_restricted = builtin is None and MODES.is_range_restricted(component)
    nested = any(call.predicate.helper for rule in rules for call in recursive_calls(rule, component))
    derivable = component.range_restricted and not component.opaque and not any(map(takes_any_list, members))
    component.best_first = component.recursive and any(member.preference for member in members)
    derivable &= not component.best_first
    component.bottom_up = derivable and bool(rules) and component.stratified and not nested
    component.by_local_strata = derivable and not component.stratified
    if component.bottom_up and not unbounded_below and _only_takes_apart(rules, component):
        component.bottom_up_only, component.growing, component.unbounded = True, False, False


@recursive
def _recurs_negatively(rule: Rule, component: Component) -> bool:
    for call in recursive_calls(rule, component):
        if call not in rule.body:
            return True
        if call.predicate.helper and any([_recurs_negatively(inner, component) for inner in call.predicate.rules]):
            return True
    return False


def _only_takes_apart(rules: list[Rule], component: Component) -> bool:
    """Whether it is like `holds(Q) :- holds(implies(P, Q)), holds(P)`, whose facts hold no new terms."""
    passed = [arg for rule in rules for call in recursive_calls(rule, component) for arg in call.args]
    return has_compound(passed) and not any([_builds(rule, component, in_calls=False) for rule in rules])


@recursive
def _builds(rule: Rule, component: Component, in_calls: bool) -> bool:
    """Whether a recursive rule may pass on a value that no fact held."""
    calls = recursive_calls(rule, component)
    if not calls:
        return False
    passed = [*rule.head, *(arg for call in calls for arg in call.args if in_calls)]
    if has_compound(passed):
        return True
    nested = [inner for call in calls if call.predicate.helper for inner in call.predicate.rules]
    if any([_builds(inner, component, in_calls) for inner in nested]):
        return True
    found = {v for literal in rule.body if _only_finds(literal) and literal not in calls for v in literal.variables}
    made = {v for literal in rule.body if not _only_finds(literal) and literal not in calls for v in _made(literal)}
    return any(arg in made and arg not in found for arg in passed)


def _only_finds(literal: Literal) -> bool:
    return isinstance(literal, Call) and not literal.predicate.helper and literal.predicate.component.range_restricted


def _made(literal: Literal) -> Iterable[Var]:
    if isinstance(literal, Call):
        builtin = literal.predicate.builtin
        only_tests = builtin and builtin.modes and all(len(mode.inputs) == len(literal.args) for mode in builtin.modes)
        return () if only_tests else literal.variables
    if isinstance(literal, Compare):
        return ()
    return literal.variables if isinstance(literal, Evaluate) else set(literal.variables) - set(literal.needs)
