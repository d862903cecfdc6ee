"""What is refused as it is loaded."""

from collections.abc import Callable

from ...kb.clauses import atoms_in
from ...kb.errors import ReadError, Source
from ...kb.syntax.writer import write, write_key
from ...kb.terms import NIL, Key, Struct, Term, Var, args_of, is_number, key_of
from .aggregates import check_form
from .lowering import CONTROL

_NO_ORDER = "answers never depend on the order of clauses or goals"
_NO_EFFECTS = "rules have no effects; use the `assert` and `retract` commands, or an operator"
_NO_OUTPUT = "rules do no input or output; make the value an argument, and ask for it"

_REFUSED: dict[Key, str] = {
    ("!", 0): f"the cut is not supported, as {_NO_ORDER}; write `(C -> T ; E)`, or add `not C` to the later clause",
    ("*->", 2): "`*->` is not supported; write `(C, T ; not C, E)`",
    ("once", 1): f"`once` is not supported, as {_NO_ORDER}; pick one with `aggregate_all(min(X), Goal, Least)`",
    **{
        (name, 1): f"`{name}` is not supported, as goals wait for their inputs; leave it out"
        for name in ("var", "nonvar", "ground")
    },
    **{
        (name, 3): f"`{name}` is not supported; write `aggregate_all({form}(T), Goal, List)`"
        for name, form in (("setof", "set"), ("bagof", "bag"))
    },
    **{(name, 1): _NO_EFFECTS for name in ("assert", "asserta", "assertz", "retract", "retractall")},
    **dict.fromkeys([("nb_setval", 2), ("b_setval", 2), ("halt", 0)], _NO_EFFECTS),
    **{(name, 1): _NO_OUTPUT for name in ("write", "writeln", "writeq", "print", "read", "format", "tab", "put_char")},
    **dict.fromkeys([("nl", 0), ("format", 2), ("format", 3)], _NO_OUTPUT),
}

_RESERVED = CONTROL | {(name, 2) for name in (":-", "\\=", "==", "\\==", "[|]")} | {("!", 0), ("[]", 0)}


def check_head(head: Term, source: Source | None) -> None:
    key = key_of(head)
    if type(head) is Var or is_number(head) or head is NIL:
        raise ReadError(f"`{write(head)}` cannot be a fact or the head of a rule", source)
    if key == ("-->", 2):
        raise ReadError("grammar rules (`-->`) are not supported; write the two list arguments out", source)
    if key == (",", 2):
        raise ReadError("a head is one goal; end each fact with a full stop, or write `:-` after the head", source)
    if key in _RESERVED:
        raise ReadError(f"`{write_key(key)}` is part of the language, and cannot be defined", source)


def check_goal(goal: Term, source: Source | None, defines: Callable[[Key], bool]) -> None:
    """Refuse what has no declarative meaning, unless the user has given the name one."""
    for atom, _ in atoms_in(goal):
        key = key_of(atom)
        if is_number(atom) or key in (("[|]", 2), (":-", 2)) or atom is NIL:
            raise ReadError(f"`{write(atom)}` is not a goal", source)
        if type(atom) is not Var and key in _REFUSED and not defines(key):
            named = "" if key[0] in _REFUSED[key] or key[0] == "!" else f"`{write_key(key)}`: "
            raise ReadError(named + _REFUSED[key], source)
    _check_aggregates(goal, source)


def _check_aggregates(goal: Term, source: Source | None) -> None:
    pending = [goal]
    for goal in pending:
        if type(goal) is Struct and key_of(goal) == ("aggregate_all", 3):
            check_form(goal.args[0], source)
        if key_of(goal) in CONTROL:
            pending += args_of(goal)
