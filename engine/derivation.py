"""`derive`: everything that follows, all at once."""

from dataclasses import dataclass
from typing import Any

from ..kb.syntax.writer import write_key
from ..kb.terms import Key, Var, is_internal, struct
from .core.base import Base
from .report.model import Block, Node, Table
from .report.result import Result
from .rules.analysis.literals import Call, Component, Predicate, call_of
from .rules.analysis.termination import takes_any_list
from .rules.solver import Solver

_HELPER_STEPS = 100_000


@dataclass(repr=False)
class Derived(Result):
    counts: dict[Key, int]  # the facts of each predicate that has rules
    on_call: list[Key]  # those whose rules need inputs or have no end of facts, and so run only when called

    def report(self) -> list[Block]:
        table = Table(["predicate", "facts"], [[write_key(key), f"{count:,}"] for key, count in self.counts.items()])
        blocks: list[Block] = [table if self.counts else Node("there is nothing to derive", style="dim")]
        if self.on_call:
            blocks.append(Node(f"run when called: {', '.join(map(write_key, self.on_call))}", style="dim"))
        return blocks

    def to_json(self) -> dict[str, Any]:
        derived = {write_key(key): count for key, count in self.counts.items()}
        return {"derived": derived, "on_call": list(map(write_key, self.on_call))}


def _is_listable(solver: Solver, predicate: Predicate) -> bool:
    """Whether it needs no inputs. One that uses an inexact mode is listed, but its facts are not kept."""
    whole = solver.planner.whole(predicate)
    return predicate.component.total or bool(whole.inexact and whole.safe and not whole.open_outputs)


def _lacks_an_input(solver: Solver, predicate: Predicate) -> bool:
    """Whether one of its rules waits for a value that neither a goal nor a caller can give. Running it says which."""
    plain = [rule for rule in predicate.rules if all(_is_settled(call) for call in map(call_of, rule.body))]
    return not all(solver.planner.plan(rule, rule.head, (), costs=False).safe for rule in plain)


def _is_settled(call: Call | None) -> bool:
    return call is None or (call.predicate.component.total and not call.predicate.helper)


def _is_growing_helper(component: Component) -> bool:
    """Such a recursion, like a grammar, often has no end of facts, while the rules that call it need only a few."""
    users = [user for member in component.members for user in member.users]
    return component.growing and any(user.component is not component and not user.helper for user in users)


def derive(base: Base) -> Derived:
    with base:
        solver = base.solver
        keys = sorted({rule.key for rule in base.store.all_rules() if not is_internal(rule.key)})
        predicates = [solver.program.predicate(key) for key in keys]
        unlisted = {each for each in predicates if takes_any_list(each)}
        for component in solver.components_under(predicates):
            if component.forward and _is_growing_helper(component):
                unlisted.update(() if solver.derives_within(component, _HELPER_STEPS) else component.members)
            elif component.forward:
                solver.derive(component)
        counts = {}
        for predicate in predicates:
            if predicate.relation is not None:
                counts[predicate.key] = len(predicate.relation)
            elif predicate not in unlisted and (_is_listable(solver, predicate) or _lacks_an_input(solver, predicate)):
                goal = struct(predicate.key[0], *(Var() for _ in range(predicate.key[1])))
                counts[predicate.key] = len(base.query(goal).rows())
        solver.eager = True
        return Derived(counts, [key for key in keys if key not in counts])
