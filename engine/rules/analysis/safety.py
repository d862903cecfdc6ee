"""Unsafe rules: those with a goal that lacks an input, however the rule is called."""

from collections.abc import Collection, Iterator, Sequence

from ....kb.errors import Source
from ....kb.syntax.writer import Writer
from ....kb.terms import Key, Term, Var
from .literals import Absent, Aggregation, Call, Literal, Rule
from .ordering import MODES, Situation
from .procedures import Tier
from .program import Program

_CLAUSE_PRIORITY = 1200  # at which no goal is written in brackets


def unbound_inputs(program: Program, keys: Sequence[Key], used: Collection[Key]) -> Iterator[tuple[str, Source | None]]:
    """A message and a place for each unsafe rule of these predicates.

    In a predicate that is not `used`, a negation that only a caller could bind is unsafe too.
    """
    stuck: list[tuple[Rule, Literal, list[Var]]] = []
    for key in dict.fromkeys(keys):
        predicate = program.predicate(key)
        for rule in () if predicate.component.range_restricted else predicate.rules:
            waiting = _waiting(rule, rule.head)
            if not waiting and key not in used:
                waiting = [each for each in _waiting(rule, ()) if isinstance(each[0], Absent)]
            stuck += [(rule, *each) for each in waiting[:1] if rule.clause.owner is None]
    at_fault = {rule.clause.key for rule, _, _ in stuck}
    for rule, literal, unbound in stuck:
        call = literal.call if isinstance(literal, Absent | Aggregation) else literal
        if isinstance(call, Call) and not call.predicate.helper and call.predicate.key in at_fault - {rule.clause.key}:
            continue
        if unbound or (isinstance(call, Call) and call.predicate.helper):
            writer = Writer(literal.goal)
            names = ", ".join(f"`{writer.name(variable)}`" for variable in unbound) or "one of its variables"
            message = f"`{writer.text(literal.goal, _CLAUSE_PRIORITY)}` needs a value for {names}"
            yield f"{message}, and nothing binds it", rule.clause.source


def _waiting(rule: Rule, given: Sequence[Term]) -> list[tuple[Literal, list[Var]]]:
    """The goals of a rule that can never run when `given` have values, each with the variables that it lacks."""
    plan = MODES.plan(rule, tuple(given), ())
    if plan.safe:
        return []
    stuck = [each for each in plan.rest if MODES.choose([each], plan.bound, Situation()).tier >= Tier.UNSAFE]
    late = {v for each in plan.rest if each not in stuck and _may_bind(each) for v in each.variables} - plan.bound
    inputs = [(each, [v for v in getattr(each, "needs", each.variables) if v not in plan.bound]) for each in stuck]
    made = {v for each, needs in inputs for v in each.variables if v not in needs} - plan.bound
    found = [(each, needs) for each, needs in inputs if late.isdisjoint(needs)]
    return sorted(found, key=lambda each: not made.isdisjoint(each[1]))  # the cause before its consequences


def _may_bind(literal: Literal) -> bool:
    """Whether a goal may bind its variables when it runs. A disjunction is known to leave them open."""
    return not (isinstance(literal, Call) and literal.predicate.helper and not literal.predicate.component.higher_order)
