"""Magic sets for linear recursions: one call is answered bottom-up, by rules rewritten for its inputs."""

from collections.abc import Collection

from ....kb.relation import Relation
from ....kb.terms import Row
from ....kb.unify import unify_rows
from ..analysis.literals import Call, Component, Literal, Predicate, Rule
from ..analysis.procedures import JoinPlan
from ..evaluator import Evaluator
from ..forward.seminaive import SemiNaive
from .recursion import Recursion


def answers_by_magic_sets(solver: Evaluator, recursion: Recursion, key: Row) -> Collection[Row]:
    """The rows of outputs for one call to a left or tail recursion."""
    predicates = _left_linear(recursion, key) if recursion.is_left else _tail_linear(recursion, key)
    try:
        for predicate in predicates:
            solver.database.derived[predicate] = Relation(predicate.arity, solver.store.codes)
            SemiNaive(solver, predicate.component).run()
        return solver.database[predicates[-1]].scan()
    finally:
        solver.database.drop(predicates)


def _left_linear(recursion: Recursion, key: Row) -> list[Predicate]:
    """Every recursive call has the same inputs, so one predicate over the outputs is enough."""
    answers = _predicate(recursion, len(recursion.procedure.adornment.outputs), cyclic=True)
    for plan in recursion.planned.plans:
        calls: list[Literal] = [Call(answers, site.call.outputs) for site in recursion.sites if site.plan is plan]
        if (bindings := unify_rows(plan.inputs, key)) is not None:
            answers.rules.append(Rule(plan.outputs, calls + _others(recursion, plan), plan.rule.clause).under(bindings))
    return [answers]


def _tail_linear(recursion: Recursion, key: Row) -> list[Predicate]:
    """The magic predicate, which holds the inputs of every call that is made; and then the answers to any of them."""
    plans, onward = recursion.planned.plans, {site.plan: site.call.inputs for site in recursion.sites}
    magic = _predicate(recursion, len(key), cyclic=True)
    answers = _predicate(recursion, len(recursion.procedure.adornment.outputs), cyclic=False)
    magic.rules.append(Rule(key, [], plans[0].rule.clause))
    for plan in plans:
        body = [Call(magic, plan.inputs), *_others(recursion, plan)]
        (magic if plan in onward else answers).rules.append(
            Rule(onward.get(plan, plan.outputs), body, plan.rule.clause)
        )
    return [magic, answers]


def _others(recursion: Recursion, plan: JoinPlan) -> list[Literal]:
    """A plan's goals without its recursive calls."""
    return [step.literal for step in plan.steps if all(step is not site.step for site in recursion.sites)]


def _predicate(recursion: Recursion, arity: int, cyclic: bool) -> Predicate:
    original = recursion.procedure.predicate
    predicate = Predicate((original.key[0], arity), cyclic=cyclic)
    predicate.component = Component([predicate], 0, cyclic, growing=cyclic and original.component.growing)
    return predicate
