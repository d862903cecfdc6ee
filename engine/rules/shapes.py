"""Goals that differ only in their constants have one shape, and share one compiled query."""

from ...kb.stack import recursive
from ...kb.terms import Struct, Term, Var, key_of
from ...kb.unify import Bindings
from .analysis.lowering import CONTROL
from .analysis.program import Program
from .builtins.arithmetic import CONSTANTS


def shape_of(goal: Term, program: Program) -> tuple[Term, Bindings]:
    """The goal with a variable for each constant, and their values. Constants that select among rules stay."""
    values: Bindings = {}

    @recursive
    def lift(term: Term, keep: bool = False, arithmetic: bool = False) -> Term:
        if type(term) is Struct and term.args and (keep or arithmetic or not term.ground):
            return Struct(term.name, tuple([lift(arg, arithmetic=arithmetic) for arg in term.args]))
        if keep or type(term) is Var or term in ("inf", "infinite") or (arithmetic and term in CONSTANTS):
            return term
        values[variable := Var("Given")] = term
        return variable

    @recursive
    def walk(goal: Term) -> Term:
        match goal:
            case Struct("," | ";" | "->" | "forall" as name, (left, right)):
                return Struct(name, (walk(left), walk(right)))
            case Struct("not", (inner,)):
                return Struct("not", (walk(inner),))
            case Struct("aggregate_all" | "findall" as name, (form, inner, result)):
                return Struct(name, (form, walk(inner), result))
            case Struct(name, args) if key_of(goal) in CONTROL:
                return Struct(name, tuple([lift(arg, arithmetic=name != "=") for arg in args]))
            case Struct(name, args) if args:
                definition = program.definition(key_of(goal))
                return Struct(name, tuple([lift(arg, definition.selects(i, arg)) for i, arg in enumerate(args)]))
        return goal

    return walk(goal), values
