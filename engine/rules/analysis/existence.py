"""Goals that only have to be satisfiable are set apart, so that their solutions are never multiplied with the rest."""

from collections.abc import Collection

from ....kb.clauses import Clause
from ....kb.goals import conjoin
from ....kb.terms import Var, key_of, struct
from .literals import Call, Component, Literal, Predicate, Rule, call_of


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
    args = tuple({variable: None for literal in group for variable in literal.variables if variable in bound})
    head = struct(clause.key[0], *args)
    written = Clause(head, conjoin([literal.goal for literal in group]), clause.source)
    helper = Predicate(key_of(head), [written], helper=True, rules=[Rule(args, group, clause)])
    helper.component = Component([], 0)
    return Call(helper, args)
