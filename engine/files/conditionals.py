"""If-then-else as format 1 read it: every variable that a condition shared was its input, except for a default."""

from dataclasses import replace

from ...kb.change import Change
from ...kb.clauses import Statement, items_of
from ...kb.errors import Warn
from ...kb.goals import TRUE, Atom, Goal, If, conjoin, goal_of
from ...kb.operators import conditional_effect
from ...kb.stack import recursive
from ...kb.terms import Struct, Term, Var, key_of, make_list, variables


def spell_out_conditionals(change: Change, warn: Warn) -> None:
    """Write with `;` and `not` each if-then-else that would now be read another way, or refused."""
    for i, clause in enumerate(change.add):
        if clause.body != TRUE:
            goal = goal_of(clause.body, head=clause.head, outputs=())
            change.add[i] = replace(clause, body=_as_it_was(goal))
    change.declare[:] = map(_statement, change.declare)


def _statement(statement: Statement) -> Statement:
    subject, sections = statement.subject or TRUE, dict(statement.sections)
    if statement.word in ("never", "goal", "formulate"):
        return replace(statement, subject=_as_it_was(goal_of(subject)))
    if statement.word != "operator":
        return statement
    precondition = goal_of(conjoin(statement.items("pre")), head=subject)
    if (spelt := _as_it_was(precondition)) is not precondition.written:
        sections["pre"] = spelt
    for kind in sections.keys() & {"add", "del", "set"}:
        sections[kind] = _effects(sections[kind], variables(subject, *precondition.outer))
    return replace(statement, sections=sections)


@recursive
def _effects(term: Term, scope: list[Var]) -> Term:
    """An operator's effects, with the condition of each one spelt out."""
    if (conditional := conditional_effect(term)) is not None:
        condition, inner = conditional
        goal = goal_of(condition, inputs=scope)
        return Struct(key_of(term)[0], (_as_it_was(goal), _effects(inner, [*scope, *goal.outer])))
    if (items := items_of(term)) == [term]:
        return term
    spelt = [_effects(item, scope) for item in items]
    return term if spelt == items else make_list(spelt)


def _as_it_was(goal: Goal) -> Term:
    """The term of a goal that was just read, with its outputs put back as format 1 had them."""
    for part in goal.walk():
        if isinstance(part, If) and part.otherwise is not None:
            part.outputs = _defaults(part.condition, part.otherwise)
            part.contextual |= bool(part.outputs)
    return goal.term


def _defaults(condition: Goal, otherwise: Goal) -> list[Var]:
    """The variables that the else branch sets, if it does nothing else and the condition looks each one up."""
    lookups = [atom for atom in condition.conjuncts if isinstance(atom, Atom) and _is_lookup(atom.key[0])]
    found = {arg for atom in lookups for arg in atom.args if type(arg) is Var}
    settings = [atom for atom in otherwise.conjuncts if isinstance(atom, Atom) and atom.key in (("=", 2), ("is", 2))]
    targets = [atom.args[0] for atom in settings]
    return variables(*targets) if len(settings) == len(otherwise.conjuncts) and found.issuperset(targets) else []


def _is_lookup(name: str) -> bool:
    return name[:1].isalpha() and name not in ("is", "number", "integer", "atom", "between", "dif")
