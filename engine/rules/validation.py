"""What is refused as it is loaded."""

from collections.abc import Callable, Sequence

from ...kb.errors import LimitError, ReadError, Source
from ...kb.goals import RESERVED, Aggregate, Atom, Goal, If
from ...kb.limits import MAX_GOALS
from ...kb.syntax.writer import Writer, write, write_key
from ...kb.terms import NIL, Key, Term, Var, is_number, key_of
from .builtins.aggregates import check_form

_NO_ORDER = "answers never depend on the order of clauses or goals"

# Prolog's predicates that have no declarative meaning, and what to write instead.
_ADVICE = {
    "!/0": f"{_NO_ORDER}; write `(C -> T ; E)`, or add `not C` to the later clause",
    "*->/2": f"{_NO_ORDER}; write `(C, T ; not C, E)`",
    "once/1": f"{_NO_ORDER}; pick one with `aggregate_all(min(X), Goal, Least)`",
    "ignore/1": f"{_NO_ORDER}; write `(G ; not G)`",
    "var/1 nonvar/1 ground/1": "goals wait for their inputs; leave it out",
    "setof/3": "it groups by what is unbound; write `aggregate_all(set(T), Goal, List)`",
    "bagof/3": "it groups by what is unbound; write `findall(T, Goal, List)`",
    "catch/3 throw/1": "an error stops the command; guard the goal with a test, or forbid the case with `never`",
    "assert/1 asserta/1 assertz/1 retract/1 retractall/1 abolish/1 nb_setval/2 nb_getval/2 b_setval/2 b_getval/2 "
    "halt/0 halt/1": "rules have no effects; use the `assert` and `retract` commands, or an operator",
    "write/1 write/2 writeln/1 writeln/2 writeq/1 write_canonical/1 write_term/2 print/1 print_message/2 format/1 "
    "format/2 format/3 nl/0 nl/1 tab/1 put_char/1 get_char/1 read/1 read_term/2 read_term/3 read_line_to_string/2 "
    "open/3": "rules do no input or output; make the value an argument, and ask for it",
}
_REFUSED = {indicator: advice for indicators, advice in _ADVICE.items() for indicator in indicators.split()}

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
        if (indicator := f"{atom.key[0]}/{atom.key[1]}") in _REFUSED and not defines(atom.key):
            name = "the cut" if atom.term == "!" else f"`{indicator}`"
            raise ReadError(f"{name} is not supported, as {_REFUSED[indicator]}", source)
    for part in goal.walk():
        if isinstance(part, Aggregate):
            check_form(part.form, source)
    check_conditionals(goal, lambda atom: atom.is_primitive)


def check_conditionals(goal: Goal, generates: Callable[[Atom], bool]) -> None:
    """Refuse an if-then-else that could be read two ways. `generates` tells whether an atom binds its variables."""
    for part in goal.walk():
        if not isinstance(part, If):
            continue
        if part.unclear:
            raise _unclear(part, part.unclear, "nothing else in the clause binds it")
        for variable, atom in part.rivals:
            if generates(atom):
                raise _unclear(part, [variable], f"`{write(atom.term)}`, written after it, binds it too")


def _unclear(goal: If, unclear: Sequence[Var], reason: str) -> ReadError:
    writer = Writer(goal.written)
    names = " or ".join(f"`{writer.name(variable)}`" for variable in unclear)
    return ReadError(
        f"the clause does not show whether {names} is an input or an output of `({write(goal.written)})`: both "
        f"branches bind it, and {reason}; bind each input with a goal before the if-then-else, or write "
        "`(C, T ; not C, E)` with `_` for each output in `not C`",
        goal.source,
    )
