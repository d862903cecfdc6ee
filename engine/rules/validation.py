"""What is refused as it is loaded."""

from collections.abc import Callable, Sequence

from ...kb.errors import LimitError, ReadError, Source
from ...kb.goals import RESERVED, Aggregate, Atom, Goal, If
from ...kb.limits import MAX_GOALS
from ...kb.syntax.writer import Writer, write, write_key
from ...kb.terms import NIL, Key, Term, Var, is_number, key_of
from .builtins.aggregates import check_form
from .builtins.unsupported import refusal_at_load

_UNDEFINABLE = RESERVED | {(name, 2) for name in (":-", "\\=", "==", "\\==", "[|]")} | {("!", 0), ("[]", 0)}


def check_head(head: Term, source: Source | None) -> None:
    key = key_of(head)
    if type(head) is Var or is_number(head) or head is NIL:
        raise ReadError(f"`{write(head)}` cannot be a fact or the head of a rule", source)
    if key == ("-->", 2):
        raise ReadError("grammar rules (`-->`) are not supported; write the two list arguments out", source)
    if key == (",", 2):
        raise ReadError("a head is one goal; end each fact with a full stop, or write `:-` after the head", source)
    if key in _UNDEFINABLE:
        raise ReadError(f"`{write_key(key)}` is part of the language, and cannot be defined", source)


def check_goal(goal: Goal, defines: Callable[[Key], bool]) -> None:
    """Refuse what has no declarative meaning, unless the user has given the name one."""
    atoms, source = goal.atoms(), goal.source
    if len(atoms) > MAX_GOALS:
        raise LimitError(f"a rule may have at most {MAX_GOALS:,} goals", source)
    for atom in atoms:
        if is_number(atom.term) or atom.key in (("[|]", 2), (":-", 2)) or atom.term is NIL:
            raise ReadError(f"`{write(atom.term)}` is not a goal", source)
        if (reason := refusal_at_load(atom.term)) and not defines(atom.key):
            raise ReadError(reason, source)
    for part in goal.walk():
        if isinstance(part, Aggregate):
            check_form(part.form, source)
    check_conditionals(goal, lambda atom, variable: None)


def check_conditionals(goal: Goal, binds: Callable[[Atom, Var], bool | None]) -> None:
    """Refuse an if-then-else that could be read two ways.

    `binds` tells whether a call can find values for one of its variables, or gives None if that is not known.
    """
    for part in goal.walk():
        if not isinstance(part, If):
            continue
        if part.unclear:
            raise _unclear(part, part.unclear, "nothing else in the clause binds it")
        for variable, atom in part.rivals:
            if atom.is_primitive or binds(atom, variable):
                raise _unclear(part, [variable], f"`{write(atom.term)}`, written after it, binds it too")
        for variable, atom in part.lookups:
            if not atom.is_primitive and binds(atom, variable) is False:
                raise _unclear(part, [variable], f"`{write(atom.term)}` needs a value for it")


def _unclear(goal: If, unclear: Sequence[Var], reason: str) -> ReadError:
    writer = Writer(goal.written)
    names = " or ".join(f"`{writer.name(variable)}`" for variable in unclear)
    return ReadError(
        f"the clause does not show whether {names} is an input or an output of `({write(goal.written)})`: both "
        f"branches have it, and {reason}; bind each input with a goal before the if-then-else, or write "
        "`(C, T ; not C, E)` with `_` for each output in `not C`",
        goal.source,
    )
