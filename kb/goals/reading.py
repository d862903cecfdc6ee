"""From a term to a goal, with the scope of each variable."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence

from ..errors import Source
from ..stack import recursive
from ..terms import Key, Struct, Term, Var, key_of, subterms, variables
from .conditionals import Context, find_outputs
from .forms import Aggregate, And, Forall, If, Not, Or, all_of
from .goal import PRIMITIVES, Atom, Goal
from .joining import TRUE, conjuncts

# Each connective, with the positions of its arguments that are goals.
_CONNECTIVES: dict[Key, tuple[int, ...]] = {
    **{(name, 2): (0, 1) for name in (",", ";", "->", "forall")},
    **{(name, 3): (1,) for name in ("aggregate_all", "findall")},
    ("not", 1): (0,),
}

RESERVED: set[Key] = {(TRUE, 0), *PRIMITIVES, *_CONNECTIVES}  # the goals that are part of the language


def goal_of(
    term: Term,
    source: Source | None = None,
    *,
    head: Term = TRUE,
    inputs: Collection[Var] = (),
    outputs: Collection[Var] | None = None,
) -> Goal:
    """The goal that a term stands for, in a clause that has these variables outside it.

    A caller may or may not bind the variables of `head`. The `inputs` always have values, and the `outputs` are those
    whose values are wanted: by default all of its outer variables, as in a query.
    """
    goal = _read(term, source)
    if not _is_flat(goal):
        parameters = variables(head)
        _share(goal.conjuncts, {*parameters, *inputs, *(goal.outer if outputs is None else outputs)})
        find_outputs(goal, Context.of(inputs, inputs, parameters))
    return goal


def _is_flat(goal: Goal) -> bool:
    """Whether it is only atoms, which have no scopes to work out."""
    return type(goal) is Atom or (type(goal) is And and all([type(part) is Atom for part in goal.parts]))


def _read(term: Term, source: Source | None) -> Goal:
    if type(term) is Struct and _goal_positions(term):
        return _read_compound(term, source)
    return And((), source) if term == TRUE else Atom(term, source)


def _goal_positions(term: Struct) -> tuple[int, ...]:
    """Which arguments are goals. `call(G)` is read as G if that holds an if-then-else, which needs its clause."""
    if term.name == "call" and len(term.args) == 1 and ("->", 2) in map(key_of, subterms(term)):
        return (0,)
    return _CONNECTIVES.get((term.name, len(term.args)), ())


@recursive
def _read_compound(term: Struct, source: Source | None) -> Goal:
    goal: Goal
    match term:
        case Struct("call", (inner,)):
            return _read(inner, source)
        case Struct(",", _):
            goal = all_of([_read(part, source) for part in conjuncts(term)], source)
            if type(goal) is not And:
                return goal
        case Struct(";", (Struct("->", (condition, then)), otherwise)):
            goal = If([_read(part, source) for part in (condition, then, otherwise)], source)
        case Struct(";", _):
            goal = Or([_read(part, source) for part in _disjuncts(term)], source)
        case Struct("->", parts):
            goal = If([_read(part, source) for part in parts], source)
        case Struct("not", (inner,)):
            goal = Not(_read(inner, source), source)
        case Struct("forall", (condition, action)):
            goal = Forall(_read(condition, source), _read(action, source), source)
        case Struct("findall", (template, inner, result)):
            goal = Aggregate(Struct("bag", (template,)), _read(inner, source), result, source, findall=True)
        case _:
            goal = Aggregate(term.args[0], _read(term.args[1], source), term.args[2], source)
    goal.written = term
    return goal


def _disjuncts(term: Term) -> list[Term]:
    """The alternatives that `;` joins. An if-then-else is one of them."""
    parts, stack = [], [term]
    while stack:
        match stack.pop():
            case Struct(";", (left, right)) if key_of(left) != ("->", 2):
                stack += (right, left)
            case part:
                parts.append(part)
    return parts


@recursive
def _share(goals: Sequence[Goal], outside: Collection[Var]) -> None:
    """Give each goal of a conjunction its shared variables. `outside` are those that the conjunction shares."""
    nested = [goal for goal in goals if type(goal) is not Atom]
    if not nested:
        return
    scope = {*outside, *[variable for goal in goals for variable in goal.outer]}
    is_chosen = any([type(goal) is Or or type(goal) is If for goal in nested])
    mentions = Counter([variable for goal in goals for variable in goal.variables]) if is_chosen else {}
    for goal in nested:
        goal.shared = shared = [variable for variable in goal.variables if variable in scope]
        match goal:
            case Not(inner):
                _share(inner.conjuncts, shared)
            case Forall():
                _share(goal.expanded.goal.conjuncts, shared)
            case Aggregate(form, inner, _):
                goal.grouping = [variable for variable in variables(inner.written, form) if variable in scope]
                _share(inner.conjuncts, {*shared, *inner.outer, *variables(form)})
            case Or() | If():  # a variable that only one choice has is local to each of its branches
                goal.shared = shared = [v for v in shared if v in outside or mentions[v] > 1]
                for branch in goal.alternatives:
                    _share(branch, shared)


@recursive
def rewrite_atoms(term: Term, rewrite: Callable[[Atom], Term]) -> Term:
    """A goal's term with each atom rewritten, from left to right. It is much quicker than making a `Goal`."""
    if type(term) is not Struct or not (positions := _goal_positions(term)):
        return term if term == TRUE else rewrite(Atom(term))
    args = [rewrite_atoms(arg, rewrite) if i in positions else arg for i, arg in enumerate(term.args)]
    return Struct(term.name, tuple(args))


def atoms_of(term: Term) -> list[Atom]:
    """The atoms of a goal's term, from left to right. It is much quicker than making a `Goal`."""
    atoms, stack = [], [term]
    while stack:
        if type(term := stack.pop()) is Struct and (positions := _goal_positions(term)):
            stack += [term.args[i] for i in reversed(positions)]
        elif term != TRUE:
            atoms.append(Atom(term))
    return atoms


def outer_variables(term: Term) -> list[Var]:
    """The variables that stand outside every negation, aggregate and condition of an if-then-else."""
    return _read(term, None).outer
