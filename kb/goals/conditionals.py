"""The scoping rule of if-then-else: which variables of a condition are its inputs, and which its outputs.

The inputs are those that the clause's other goals bind, and those that the condition needs. Any other variable that
both the condition and the else branch bind is an output. The rule reads one clause, and no definition of what it calls.
"""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from ..stack import recursive
from ..terms import Key, Term, Var, variables
from .forms import Aggregate, Atom, Forall, Goal, If, Not, Or, all_of

# The library's tests, which bind nothing.
_TESTS = {
    *[(name, 2) for name in ("\\=", "dif", "==", "\\==", "@<", "@>", "@=<", "@>=", "subset")],
    *[
        (name, 1)
        for name in [
            "atom",
            "string",
            "number",
            "integer",
            "float",
            "atomic",
            "compound",
            "callable",
            "is_list",
            "is_set",
        ]
    ],
}
# The library's predicates that work from some of their arguments, with the positions of those.
_NEEDED: dict[Key, tuple[int, ...]] = {
    **{(name, 2): (1,) for name in ("member", "memberchk", "max_member", "min_member")},
    **{
        (name, 2): (0,)
        for name in ["length", "last", "sort", "msort", "sum_list", "max_list", "min_list", "atom_length"]
    },
    **{(name, 3): (1,) for name in ("nth0", "nth1", "select", "arg")},
    **{(name, 3): (0, 1) for name in ["between", "delete", "subtract", "union", "intersection", "years_between"]},
    ("nextto", 3): (2,),
    ("sub_atom", 5): (0,),
    ("sub_string", 5): (0,),
}


class Context(NamedTuple):
    """What the rest of a clause does with the variables of one goal."""

    bound: set[Var]  # by the goals written before it, or given with a query
    given: set[Var]  # the inputs of a query, which stand for constants and are read as constants are
    parameters: set[Var]  # those of the head, which a caller may or may not bind
    later: Sequence[Goal]  # the goals written after it


@recursive
def find_outputs(goals: Sequence[Goal], context: Context) -> None:
    """Settle the inputs and outputs of every if-then-else in a conjunction."""
    equations = [goal for goal in goals if isinstance(goal, Atom) and goal.is_unification]
    parameters = _bound_by(equations, context.parameters) if context.parameters else set()
    for i, goal in enumerate(goals):
        if not any([type(part) is If for part in goal.walk()]):
            continue
        later = [*goals[i + 1 :], *context.later]
        here = Context(_bound_by(goals[:i], context.bound), context.given, parameters, later)
        match goal:
            case If(condition, then, otherwise):
                _settle(goal, here)
                inputs = set(condition.variables).intersection(goal.shared).difference(goal.outputs)
                here = here._replace(bound=here.bound | inputs)
                find_outputs([*condition.conjuncts, *then.conjuncts], here)
                find_outputs(otherwise.conjuncts if otherwise else (), here)
            case Or(branches):
                for branch in branches:
                    find_outputs(branch.conjuncts, here)
            case Not(inner) | Aggregate(_, inner, _):
                find_outputs(inner.conjuncts, Context(set(goal.shared), context.given, set(), ()))
            case Forall():
                find_outputs(goal.expanded.goal.conjuncts, Context(set(goal.shared), context.given, set(), ()))


def _settle(goal: If, context: Context) -> None:
    """Sort the variables that both the condition and the else branch can bind. Any other is an input."""
    condition, otherwise, known = goal.condition, goal.otherwise, context.bound | context.parameters
    if otherwise is None or _fails(otherwise):
        goal.outputs = [v for v in goal.shared if v not in context.bound and _can_bind(condition, v, known)]
        return
    both = [v for v in goal.shared if _can_bind(condition, v, known) and _can_bind(otherwise, v, known)]
    looked_up, bound_later = _looked_up(condition), _bound_by(context.later, context.bound)
    # `X = a` in a condition tests X, if anything else may give it a value.
    free = [v for v in both if v not in context.bound and (v in looked_up or v not in known | bound_later)]
    defaults = _defaults(otherwise, free, known) if free else set()
    keys = set(condition.variables).intersection(goal.shared).difference(free, context.given)
    after_constants = _after_constants(condition, context.given)
    if not keys:  # as in `(fee(P, F) -> true ; std(P, F)), person(P)`
        keys = {v for v in free if v in bound_later and v not in defaults and v not in after_constants}
        free = [variable for variable in free if variable not in keys]
    doubtful = [variable for variable in free if variable in context.parameters and variable not in defaults]
    if doubtful and keys.isdisjoint(context.bound | bound_later):  # only a caller can say what to look up
        if defaults or goal.then.conjuncts:  # it has some other result, so these are what it is asked about
            free = [variable for variable in free if variable not in doubtful]
        elif len(doubtful) > 1 or not (keys or doubtful[0] in after_constants):
            goal.unclear = doubtful
    goal.contextual, goal.outputs = bool(both), free
    goal.awaited = [] if _fails(goal.then) else [variable for variable in both if variable not in free]
    goal.rivals = [(v, atom) for v in free if v in bound_later for atom in _binders(v, context)]


def _defaults(otherwise: Goal, free: list[Var], known: set[Var]) -> set[Var]:
    """The variables among `free` that an else branch sets to a value, as `F = 0` and `F is 2 * G` do."""
    found: set[Term] = set()
    for goal in otherwise.walk():
        if isinstance(goal, Aggregate):
            found.add(goal.result)
    for atom, polarity in otherwise.polarities():
        if polarity.positive and atom.is_evaluation:
            found.add(atom.args[0])
        elif polarity.positive and atom.is_unification:
            left, right = atom.args
            if left in free and right in free:  # `(parent(X, Top) -> true ; Top = X)`
                found.update([left] if left is free[-1] else [])
            else:  # `L = [H | T]` takes L apart, unless H and T are known
                sides = [(left, right), (right, left)]
                found.update([a for a, b in sides if type(b) is Var or known.issuperset(variables(b))])
    return {variable for variable in free if variable in found}


def _binders(variable: Var, context: Context) -> list[Atom]:
    """The later atoms that may bind a variable. An if-then-else that has another result only uses it."""
    goals = [goal for goal in context.later if type(goal) is not If or set(goal.shared) - context.bound == {variable}]
    binding = [goal for goal in goals if _can_bind(goal, variable, context.bound)]
    return [
        atom
        for goal in binding
        for atom, polarity in goal.polarities()
        if polarity.positive and _can_bind(atom, variable, set(atom.variables))
    ]


def _after_constants(condition: Goal, given: set[Var]) -> list[Var]:
    """The variables that a condition looks up by a constant, as `fee(ann, F)` does."""
    found = []
    for atom in condition.atoms():
        constant = [given.issuperset(variables(arg)) for arg in atom.args]
        if any(constant) and not atom.is_primitive:
            found += variables(*atom.args[constant.index(True) :])
    return found


def _fails(goal: Goal) -> bool:
    return any([isinstance(part, Atom) and part.is_failure for part in goal.conjuncts])


def _can_bind(goal: Goal, variable: Var, known: set[Var]) -> bool:
    return variable in _bound_by(goal.conjuncts, known - {variable})


def _looked_up(condition: Goal) -> set[Var]:
    """The variables that a condition gets from predicates and aggregates, and those that it works out from them."""
    atoms = condition.atoms()
    found = {variable for atom in atoms if not atom.is_primitive for variable in _binds(atom, set())}
    found.update([variable for goal in condition.walk() if type(goal) is Aggregate for variable in goal.outer])
    for equation in [atom for atom in atoms if atom.is_unification or atom.is_evaluation] * 2:
        if not found.isdisjoint(equation.variables):
            found.update(equation.variables)
    return found


@recursive
def _bound_by(goals: Sequence[Goal], known: set[Var]) -> set[Var]:
    """The `known` variables, and those that have values once all the goals hold."""
    bound, atoms = set(known), [goal for goal in goals if type(goal) is Atom]
    for choice in [None, *[goal for goal in goals if type(goal) is not Atom]]:
        bound.update(_binds(choice, bound) if choice else ())
        count = -1
        while count < len(bound):  # one equation may give another its value
            count = len(bound)
            for atom in atoms:
                bound.update(_binds(atom, bound))
    return bound


def _binds(goal: Goal, known: set[Var]) -> Collection[Var]:
    """The variables that have values once one goal holds, given values for those `known`."""
    match goal:
        case Atom() if goal.is_unification:
            return goal.variables if any([known.issuperset(variables(side)) for side in goal.args]) else ()
        case Atom() if goal.is_evaluation:
            return variables(goal.args[0])
        case Atom() if not goal.is_primitive and goal.key not in _TESTS:
            needed = (0,) if goal.key[0] == "call" else _NEEDED.get(goal.key, ())
            return variables(*[arg for i, arg in enumerate(goal.args) if i not in needed])
        case Aggregate():
            return goal.outer
        case Or() | If():
            branches = [[goal.condition, goal.then], goal.parts[2:]] if isinstance(goal, If) else zip(goal.parts)
            bodies = [all_of(branch) for branch in branches if branch]
            each = [_bound_by(body.conjuncts, known) for body in bodies if not _fails(body)]
            return set(goal.shared).intersection(*each) if each else ()
    return ()
