"""Refuses heads and goals that have no meaning, as they are loaded."""

from collections.abc import Iterable

from ...kb.clauses import Anonymous
from ...kb.errors import LimitError, ReadError, Refusals, Source
from ...kb.goals import RESERVED, Aggregate, Goal, conjuncts
from ...kb.limits import MAX_GOALS
from ...kb.syntax.lifting import COLLECTORS
from ...kb.syntax.writer import write, write_key
from ...kb.terms import NIL, Struct, Term, Var, is_number, key_of
from .analysis.conditionals import check_conditionals
from .analysis.program import Program
from .builtins.aggregates import check_form
from .builtins.unsupported import refusal_at_load

_UNDEFINABLE = (
    {*RESERVED, *COLLECTORS} | {(name, 2) for name in (":-", "-->", "\\=", "==", "\\==", "[|]")} | {("!", 0), ("[]", 0)}
)


def check_head(head: Term, source: Source | None) -> None:
    """Refuse a fact or a head that is no predicate of the user's: a number, a list, or part of the language."""
    key = key_of(head)
    if type(head) is Var or is_number(head) or head is NIL:
        raise ReadError(f"`{write(head)}` cannot be a fact or the head of a rule", source)
    if len(conjuncts(head)) > 1:
        raise ReadError("a head is one goal; end each fact with a full stop, or write `:-` after the head", source)
    if key in _UNDEFINABLE:
        raise ReadError(f"`{write_key(key)}` is part of the language, and cannot be defined", source)


def check_goals(goals: Iterable[Goal], program: Program) -> None:
    """Check each goal, and raise all that is refused in one error."""
    refusals = Refusals()
    for goal in goals:
        with refusals:
            check_goal(goal, program)
    refusals.check()


def check_goal(goal: Goal, program: Program) -> None:
    """Refuse what has no declarative meaning, unless the user has given the name one."""
    atoms, source = goal.atoms(), goal.source
    if len(atoms) > MAX_GOALS:
        raise LimitError(f"a rule may have at most {MAX_GOALS:,} goals", source)
    refusals = Refusals()
    for atom in atoms:
        if is_number(atom.term) or atom.key in (("[|]", 2), (":-", 2)) or atom.term is NIL:
            refusals.append(ReadError(f"`{write(atom.term)}` is not a goal", source))
        if (reason := refusal_at_load(atom.term)) and not program.defines(atom.key):
            refusals.append(ReadError(reason, source))
        for term in (atom.term, *atom.args):
            if type(term) is Struct and type(term.name) is Anonymous:
                with refusals:
                    check_goal(term.name.clause.goal, program)
    refusals.check()
    for part in goal.walk():
        if isinstance(part, Aggregate):
            check_form(part.form, source)
    check_conditionals(goal, program.call)
