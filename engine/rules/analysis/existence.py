"""Goals that only have to be satisfiable are set apart, so that their solutions are never multiplied with the rest."""

from collections.abc import Collection, Iterable

from ....kb.clauses import Clause
from ....kb.goals import conjoin
from ....kb.stack import recursive
from ....kb.terms import Var, key_of, struct
from ..builtins import Mode
from .literals import Call, Component, Literal, Predicate, Rule, call_of

SAME = Predicate.internal(("=", 2), Mode((0,), lambda value: ((value,),)))  # matches its second argument to its first


def set_apart(
    literals: list[Literal], bound: Collection[Var], wanted: Collection[Var], clause: Clause
) -> list[Literal]:
    """The same goals, with one test in place of each linked group that binds nothing wanted."""
    result = list(literals)
    for group in _groups(literals, bound):
        free = {variable for literal in group for variable in literal.variables if variable not in bound}
        calls = [call.predicate for literal in group if (call := call_of(literal))]
        if (
            len(group) > 1
            and free.isdisjoint(wanted)
            and not any(each.cyclic or each.component.higher_order for each in calls)
        ):
            result[result.index(group[0])] = _test(group, bound, clause)
            result = [literal for literal in result if literal not in group]
    return result


def _groups(literals: list[Literal], bound: Collection[Var]) -> list[list[Literal]]:
    """Goals that are linked by variables still free."""
    mentions: dict[Var, list[Literal]] = {}
    for literal in literals:
        for variable in literal.variables:
            if variable not in bound:
                mentions.setdefault(variable, []).append(literal)
    groups, placed = [], set[Literal]()
    for first in literals:
        if first not in placed:
            groups.append(group := [first])
            placed.add(first)
            for literal in group:
                for other in [other for variable in literal.variables for other in mentions.pop(variable, ())]:
                    if other not in placed:
                        placed.add(other)
                        group.append(other)
    order = {literal: i for i, literal in enumerate(literals)}
    return [sorted(group, key=order.__getitem__) for group in groups]


def _test(group: list[Literal], bound: Collection[Var], clause: Clause) -> Call:
    args = {variable: None for literal in group for variable in literal.variables if variable in bound}
    return helper_for(group, args, clause)


@recursive
def is_fixed(literal: Literal, clause: Clause) -> bool:
    """Whether a goal's answers stay the same while a clause runs: it is no part of the clause's own recursion."""
    call = call_of(literal)
    if call is None:
        return True
    predicate, component = call.predicate, call.predicate.component
    if not component.members:  # an evaluator made it, for some goals or for a relation that it is filling
        goals = [goal for rule in predicate.rules for goal in rule.body]
        return predicate.helper and not predicate.cyclic and bool(goals) and all([is_fixed(g, clause) for g in goals])
    rules = [rule for member in component.members for rule in member.rules] if predicate.cyclic else []
    return not component.opaque and all(rule.clause is not clause for rule in rules)


def helper_for(group: list[Literal], shown: Iterable[Var], clause: Clause) -> Call:
    """A call of a new predicate that stands for some goals of a clause, and has the variables `shown`."""
    args = tuple(shown)
    head = struct(clause.key[0], *args)
    written = Clause(head, conjoin([literal.goal for literal in group]), clause.source)
    helper = Predicate(key_of(head), [written], helper=True, rules=[Rule(args, group, clause)])
    helper.component = Component([], 0)
    return Call(helper, args)
