"""Goals that differ only in their constants have one shape, and share one compiled query."""

from ...kb.goals import Atom, rewrite_atoms
from ...kb.goals.grammar import calls_a_goal
from ...kb.stack import recursive
from ...kb.terms import Struct, Term, Var
from ...kb.unify import Bindings
from ...kb.values import NULL
from .analysis.program import Program
from .builtins.arithmetic import CONSTANTS


def shape_of(goal: Term, program: Program) -> tuple[Term, Bindings]:
    """The goal with a variable for each constant, and their values. Constants that select among rules stay."""
    values: Bindings = {}

    def lifted(atom: Atom) -> Term:
        if type(atom.term) is not Struct or not atom.args:
            return atom.term
        if atom.is_comparison and _scales_both_sides(atom):
            return atom.term
        if atom.is_primitive:
            args = [_lift(arg, values, arithmetic=not atom.is_unification) for arg in atom.args]
        else:
            definition = program.definition(atom.key)
            kept = [definition.selects(i, arg) or (not i and calls_a_goal(atom.key)) for i, arg in enumerate(atom.args)]
            args = [_lift(arg, values, keep) for arg, keep in zip(atom.args, kept)]
        return Struct(atom.key[0], tuple(args))

    return rewrite_atoms(goal, lifted), values


def _scales_both_sides(comparison: Atom) -> bool:
    """Whether it is like `A // 10 =:= B // 10`. A join can sort by such a side only while its constants are fixed."""
    return all(type(side) is Struct and not side.ground for side in comparison.args)


@recursive
def _lift(term: Term, values: Bindings, keep: bool = False, arithmetic: bool = False) -> Term:
    """The term with a new variable for each constant, noted in `values`. With `keep`, its own name stays."""
    if type(term) is Struct and term.args and (keep or arithmetic or not term.ground):
        return Struct(term.name, tuple([_lift(arg, values, arithmetic=arithmetic) for arg in term.args]))
    if keep or type(term) is Var or term in ("inf", "infinite", NULL) or (arithmetic and term in CONSTANTS):
        return term
    values[variable := Var("Given")] = term
    return variable
