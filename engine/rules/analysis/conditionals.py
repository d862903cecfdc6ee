"""Refuses an if-then-else that could be read two ways, given what the predicates that its clause calls can bind."""

from collections.abc import Callable, Sequence

from ....kb.errors import ReadError
from ....kb.goals import Atom, Goal, If, needed_variables
from ....kb.syntax.writer import Writer, write
from ....kb.terms import Term, Var, has_compound
from .literals import Call
from .termination import takes_any_list


def check_conditionals(goal: Goal, resolve: Callable[[Term], Call]) -> None:
    """`resolve` gives the analysed call that an atom stands for."""
    for part in goal.walk():
        if not isinstance(part, If):
            continue
        if part.unclear:
            raise _unclear(part, part.unclear, "nothing else in the clause binds it")
        for variable, atom in part.rivals:
            if atom.is_primitive or _generates(atom, resolve(atom.term), variable):
                raise _unclear(part, [variable], f"`{write(atom.term)}`, written after it, binds it too")
        for variable, atom in part.lookups:
            if not atom.is_primitive and _walks(resolve(atom.term), variable):
                raise _unclear(part, [variable], f"`{write(atom.term)}` needs a value for it")


def _generates(atom: Atom, call: Call, variable: Var) -> bool:
    """Whether a call is sure to find values for a variable. A rule that needs inputs may only use it."""
    if call.predicate.library and (needed := needed_variables(atom)) is not None:
        return variable not in needed
    return call.predicate.component.range_restricted and not _walks(call, variable)


def _walks(call: Call, variable: Var) -> bool:
    """Whether a call recurses down the list that a variable holds, so that it would hold of some list or other."""
    heads = [arg for rule in call.predicate.rules for arg, given in zip(rule.head, call.args) if given is variable]
    return has_compound(heads) and takes_any_list(call.predicate)


def _unclear(goal: If, unclear: Sequence[Var], reason: str) -> ReadError:
    writer = Writer(goal.written)
    names = " or ".join(f"`{writer.name(variable)}`" for variable in unclear)
    return ReadError(
        f"the clause does not show whether {names} is an input or an output of `({write(goal.written)})`: both "
        f"branches have it, and {reason}; for an input, bind it with a goal before the if-then-else, or write "
        "`(C, T ; not C, E)`; for an output, give the condition its own variable, as in `(fee(P, G) -> F = G ; ...)`",
        goal.source,
    )
