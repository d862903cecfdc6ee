"""Local stratification: which facts of a recursion through negation or aggregates wait for which.

The goals beside a recursive call usually fix some of its arguments, its *key*: `part(P, Q, N), cost(Q, K)` says that
the cost of `P` waits only for that of each part. Where keys wait for one another in no cycle, they fall into strata.
"""

from collections import defaultdict
from typing import TYPE_CHECKING, NamedTuple

from ....kb.stack import recursive
from ....kb.terms import Row, Var
from ....kb.unify import unify_rows
from ..analysis.literals import Call, Component, Literal, Predicate, Rule, call_of, recursive_calls, shared_variables
from ..analysis.ordering import MODES
from ..analysis.procedures import JoinPlan, Tier, is_bound
from ..evaluator import Evaluator

if TYPE_CHECKING:
    from ....kb.columns.symbols import Column

_MIN_WORK = 5_000  # with less, tabling is quicker than setting up columns
_MAX_SPREAD = 50  # waits for each row that is read; with more, a recursive goal may be what keeps the join small


class LocalStrata(NamedTuple):
    positions: dict[Predicate, list[int]]  # of each member's key
    keys: list[dict[Predicate, list[Row]]]  # lowest stratum first
    size: int


class _Site(NamedTuple):
    """A rule's head, alone or with one call that it waits for, and the goals around them that do not recur."""

    atoms: list[Call]
    conditions: Rule  # its head is the variables that those goals bind
    later: list[Literal]  # the goals that do not recur either, but wait for the results of those that do


def local_strata(solver: Evaluator, component: Component) -> LocalStrata | None:
    """The keys of a component in the order to derive them in; or None if they are few, or may have a cycle."""
    sites = sites_of(component)
    positions = key_positions(component, sites)
    if not all(positions.values()):
        return None
    width, numbers = max(map(len, positions.values())), {member: i for i, member in enumerate(positions)}

    def node(atom: Call) -> Row:
        key = [atom.args[i] for i in positions[atom.predicate]]
        return numbers[atom.predicate], *key, *[0] * (width - len(key))

    plans = [solver.planner.plan(rule, (), sum(map(node, atoms), ())) for atoms, rule, _ in sites]
    work = sum(plan.work for plan in plans)
    if work < _MIN_WORK or not all(map(_is_cheap, plans)) or not solver.is_bulk(work):
        return None
    nodes, waiting, awaited = _graph(solver, plans, 1 + width)
    order = _in_strata(len(nodes), waiting, awaited)
    if order is None:
        return None
    return LocalStrata(positions, [_by_member(nodes, stratum, positions) for stratum in order], len(nodes))


def sites_of(component: Component, every_branch: bool = False) -> list[_Site]:
    """The sites of a component's rules. With `every_branch`, also those in its helpers that wait for nothing."""
    rules = [(Call(member, rule.head), rule) for member in component.members for rule in member.rules]
    return [site for head, rule in rules for site in _sites(head, rule, [], every_branch)]


def key_positions(component: Component, sites: list[_Site]) -> dict[Predicate, list[int]]:
    """For each member, the positions that have a value at every site."""
    positions = {member: set(range(member.arity)) for member in component.members}
    for atoms, conditions, _ in sites:
        for atom in atoms:
            positions[atom.predicate] &= {i for i, arg in enumerate(atom.args) if is_bound(arg, conditions.head)}
    return {member: sorted(key) for member, key in positions.items()}


@recursive
def _sites(head: Call, rule: Rule, outer: list[Literal], every_branch: bool) -> list[_Site]:
    """The sites of a rule, or of a helper's rule under the `outer` goals."""
    calls = recursive_calls(rule, head.predicate.component)
    goals = outer + [literal for literal in rule.body if call_of(literal) not in calls]
    steps = MODES.plan(Rule((), goals, rule.clause), (), ()).steps
    conditions = Rule(tuple(v for step in steps for v in step.binds), [step.literal for step in steps], rule.clause)
    later = [goal for goal in goals if goal not in conditions.body]
    found = [_Site([head], conditions, later)]
    for literal in rule.body:
        if (call := call_of(literal)) and call in calls:
            shared = shared_variables(literal)
            call = call.under({variable: Var() for variable in call.variables if variable not in shared})
            if not call.predicate.helper:
                found.append(_Site([head, call], conditions, later))
            for inner in map(Rule.renamed, call.predicate.rules if call.predicate.helper else ()):
                if (bindings := unify_rows(inner.head, call.args)) is not None:
                    around = [goal.under(bindings) for goal in goals]
                    sites = _sites(head.under(bindings), inner.under(bindings), around, every_branch)
                    found += [site for site in sites if every_branch or len(site.atoms) > 1]
    return found


def _is_cheap(plan: JoinPlan) -> bool:
    read = max([step.fanout for step in plan.steps], default=1)
    return all(step.tier == Tier.READY for step in plan.steps) and plan.rows <= _MAX_SPREAD * read


def _graph(solver: Evaluator, plans: list[JoinPlan], width: int) -> "tuple[list[Row], Column, Column]":
    """Each member's number with a key; and for each wait, the places among those of both its ends."""
    import numpy as np

    from ....kb.columns.keys import HashTable

    table = HashTable(width)
    waiting, awaited = [np.empty(0, np.int64)], [np.empty(0, np.int64)]
    for plan in plans:
        for _, columns in solver.bulk.run(plan, [], 1):
            heads = table.add(columns[:width])
            if columns[width:]:
                waiting.append(heads)
                awaited.append(table.add(columns[width:]))
    nodes = list(zip(*map(solver.store.codes.symbols.decode, table.rows())))
    return nodes, np.concatenate(waiting), np.concatenate(awaited)


def _in_strata(size: int, waiting: "Column", awaited: "Column") -> list[list[int]] | None:
    """Kahn's algorithm, on flat lists: networkx would take ten times as long as deriving the facts."""
    import numpy as np

    users = waiting.take(awaited.argsort()).tolist()
    starts = [0, *np.bincount(awaited, minlength=size).cumsum().tolist()]
    waits = np.bincount(waiting, minlength=size).tolist()
    strata = [[node for node in range(size) if not waits[node]]]
    while strata[-1]:
        strata.append(ready := [])
        for node in strata[-2]:
            for user in users[starts[node] : starts[node + 1]]:
                waits[user] -= 1
                if not waits[user]:
                    ready.append(user)
    return None if any(waits) else strata[:-1]


def _by_member(
    nodes: list[Row], stratum: list[int], positions: dict[Predicate, list[int]]
) -> dict[Predicate, list[Row]]:
    rows = defaultdict(list)
    for place in stratum:
        rows[nodes[place][0]].append(nodes[place])
    members = enumerate(positions.items())
    return {member: [row[1 : 1 + len(key)] for row in rows[i]] for i, (member, key) in members if i in rows}
