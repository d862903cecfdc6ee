"""The scoping rule of if-then-else: which variables of a condition are its inputs, and which its outputs.

The inputs are those that the clause's other goals bind, and those that the condition needs. Any other variable that
both the condition and the else branch bind is an output. The rule reads one clause, and no definition of what it calls.
"""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from ..stack import recursive
from ..terms import Key, Term, Var, is_internal, key_of, variables
from .forms import Aggregate, Forall, If, Or
from .goal import Atom, Goal

_TESTS = {(name, 2) for name in ("\\=", "dif", "==", "\\==", "@<", "@>", "@=<", "@>=")}  # these bind nothing
# The positions that library predicates work from. A user may give such a name another meaning, so this only ever
# makes an input of a variable that something else may bind.
_NEEDED: dict[Key, tuple[int, ...]] = {
    **{(name, 1): (0,) for name in ("atom", "string", "number", "integer", "float", "atomic", "compound", "is_list")},
    **{(name, 2): (0,) for name in ("length", "last", "sort", "msort", "sum_list", "max_list", "min_list")},
    **{(name, 2): (1,) for name in ("member", "memberchk", "max_member", "min_member")},
    **{(name, 3): (1,) for name in ("nth0", "nth1", "select", "arg")},
    **{(name, 3): (0, 1) for name in ("between", "delete", "subtract", "union", "intersection")},
    ("subset", 2): (0, 1),
    ("nextto", 3): (2,),
    ("sub_atom", 5): (0,),
}


def needed_variables(atom: Atom) -> list[Var] | None:
    """The variables that an atom needs values for, if it calls the library. None if that is not known."""
    return variables(*[atom.args[i] for i in _NEEDED[atom.key]]) if atom.key in _NEEDED else None


class Context(NamedTuple):
    """What the rest of a clause does with the variables of one goal."""

    bound: set[Var]  # by the goals written before it, or given with a query
    bound_anywhere: set[Var]  # those, and the variables that later goals bind
    given: set[Var]  # the inputs of a query, which stand for constants and are read as constants are
    parameters: set[Var]  # those of the head, which a caller may or may not bind
    later: Sequence[Goal]  # the goals written after it
    head: Sequence[Var]  # the variables of the head, in order

    @classmethod
    def of(cls, bound: Collection[Var], given: Collection[Var], head: Sequence[Var] = ()) -> "Context":
        """The context of a whole body, or of the goal inside a negation or an aggregate."""
        return cls(set(bound), set(bound), set(given), set(head), (), head)


def find_outputs(goal: Goal, context: Context) -> None:
    """Settle the inputs and outputs of every if-then-else in a goal."""
    if _is_in_question(goal):
        _find_outputs(goal.conjuncts, context)


def _is_in_question(goal: Goal) -> bool:
    """Whether it holds an if-then-else that may have outputs. Most conditions only test what they share."""
    conditionals = (part for part in goal.walk() if type(part) is If)
    return any(_can_bind(each.condition, v, set(each.variables)) for each in conditionals for v in each.shared)


@recursive
def _find_outputs(goals: Sequence[Goal], context: Context) -> None:
    equations = [goal for goal in goals if isinstance(goal, Atom) and goal.is_unification]
    parameters = _bound_by(equations, context.parameters) if context.parameters else set()
    for i, goal in enumerate(goals):
        if not _is_in_question(goal):
            continue
        later = [*goals[i + 1 :], *context.later]
        anywhere = _bound_with([*goals[:i], *later], context.bound, parameters)
        earlier = _bound_with(goals[:i], context.bound, parameters | _bound_by(later, context.bound))
        here = Context(earlier, anywhere, context.given, parameters, later, context.head)
        if isinstance(goal, If):
            _settle(goal, here)
            inputs = set(goal.condition.variables).intersection(goal.shared).difference(goal.outputs)
            here = here._replace(bound=earlier | inputs, bound_anywhere=anywhere | inputs)
        if isinstance(goal, Or | If):
            for branch in goal.alternatives:
                _find_outputs(branch, here)
        else:
            inner = goal.expanded.goal if isinstance(goal, Forall) else goal.parts[0]
            _find_outputs(inner.conjuncts, Context.of(goal.shared, context.given))


def _settle(goal: If, context: Context) -> None:
    """Sort the variables that both the condition and the else branch can bind. Any other is an input."""
    condition, otherwise, bound_later = goal.condition, goal.otherwise, context.bound_anywhere
    known = bound_later | context.parameters
    findable = [variable for variable in goal.shared if _can_bind(condition, variable, known)]
    if otherwise is None or _fails(otherwise.conjuncts):
        goal.outputs = [variable for variable in findable if variable not in context.bound]
        return
    both = [variable for variable in findable if _can_bind(otherwise, variable, known)]
    looked_up = _looked_up(condition)  # by contrast, `X = a` only tests X, if anything else may give it a value
    candidates = [v for v in both if v not in context.bound and (v in looked_up or v not in known)]
    if candidates:
        known -= _results(goal, context.bound)
        candidates = [variable for variable in candidates if _can_bind(otherwise, variable, known)]
        defaults = _defaults(otherwise, candidates, known, context.head)
        if _fails(goal.then.conjuncts):  # then only one branch can bind anything
            candidates = [variable for variable in candidates if variable in defaults]
        _choose_outputs(goal, candidates, defaults, context)
    goal.contextual = bool(both)
    if not _fails(goal.then.conjuncts):
        goal.awaited = [variable for variable in both if variable not in goal.outputs]
    goal.rivals = [(v, atom) for v in goal.outputs if v in bound_later for atom in _binders(v, context)]


def _results(goal: If, bound: set[Var]) -> set[Var]:
    """What the then branch gives. The else branch of `(alias(X, Y) -> Name = Y ; Name = X)` cannot get X from that."""
    then, own = goal.then, set(goal.shared).difference(goal.condition.variables)
    assigned = [atom.args[0] for atom in then.atoms() if atom.is_unification]
    found = {v for v in own - bound if _fails(then.conjuncts) or _can_bind(then, v, set(goal.variables))}
    return found | own.intersection(assigned)


def _choose_outputs(goal: If, candidates: list[Var], defaults: set[Var], context: Context) -> None:
    """Of the variables that both branches bind and no earlier goal does, keep those that nothing shows to be inputs."""
    condition, only_looks_up = goal.condition, not goal.then.conjuncts
    bound = context.bound_anywhere
    needed = {variable for atom in condition.atoms() for variable in needed_variables(atom) or ()}
    needed = (needed & (context.parameters | bound)) - (defaults if only_looks_up else set())
    outputs = [variable for variable in candidates if variable not in needed]
    keys = set(condition.variables).intersection(goal.shared).difference(outputs, context.given)
    after_constants = _after_constants(condition, context.given)

    # What later goals bind is an input too, unless that would leave a lookup by some key with nothing to find.
    later = [variable for variable in outputs if variable in bound and variable not in defaults]
    is_keyed = bool(keys) or not after_constants.isdisjoint(later)
    is_lookup = only_looks_up or not keys.isdisjoint(bound) or context.parameters.isdisjoint(later)
    if len(later) < len(outputs) or not (is_keyed and is_lookup):
        keys, outputs = keys.union(later), [variable for variable in outputs if variable not in later]

    doubtful = [variable for variable in outputs if variable in context.parameters and variable not in defaults]
    if doubtful and keys.isdisjoint(bound):  # only a caller can say what to look up
        if defaults or not only_looks_up:  # it has another result, so these are what it is asked about
            outputs = [variable for variable in outputs if variable not in doubtful]
        elif len(doubtful) > 1 or not (keys or doubtful[0] in after_constants):
            goal.unclear = doubtful
    elif not defaults and _ignores_what_is_found(goal, outputs, context.bound):
        goal.unclear = doubtful
    goal.outputs = outputs
    goal.lookups = [(v, atom) for atom in condition.atoms() for v in doubtful if v in outputs and v in atom.args]


def _ignores_what_is_found(goal: If, outputs: list[Var], bound: set[Var]) -> bool:
    """Whether the then branch is a test of something else, as in `(exempt(U, R) -> strict ; barred(U, R))`."""
    return bool(goal.then.conjuncts) and not (
        set(outputs) & set(goal.then.variables) or goal.handed or _results(goal, bound)
    )


def _defaults(otherwise: Goal, candidates: list[Var], known: set[Var], head: Sequence[Var]) -> set[Var]:
    """The candidates that an else branch sets to a value, as `F = 0` and `F is 2 * G` do."""
    found: set[Term] = {goal.result for goal in otherwise.walk() if isinstance(goal, Aggregate)}
    for atom, polarity in otherwise.polarities():
        if polarity.positive and atom.is_evaluation:
            found.add(atom.args[0])
        elif polarity.positive and atom.is_unification:
            left, right = atom.args
            if left in candidates and right in candidates:  # `(parent(X, Top) -> true ; Top = X)`
                # Either could be set from the other. Results are written on the left, and as the later argument.
                in_head = [variable for variable in head if variable in atom.args]
                is_result = left is candidates[-1] or left not in in_head or in_head == [right, left]
                found.update([left] if is_result else [])
            else:  # `L = [H | T]` takes L apart, unless H and T are known
                sides = [(left, right), (right, left)]
                found.update([a for a, b in sides if type(b) is Var or known.issuperset(variables(b))])
    return {variable for variable in candidates if variable in found}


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


def _after_constants(condition: Goal, given: set[Var]) -> set[Var]:
    """The variables that a condition looks up by a constant, as `fee(ann, F)` does."""
    found: set[Var] = set()
    for atom in condition.atoms():
        constant = [given.issuperset(variables(arg)) for arg in atom.args]
        if any(constant) and not atom.is_primitive:
            found.update(variables(*atom.args[constant.index(True) :]))
    return found


def _fails(goals: Sequence[Goal]) -> bool:
    return any([isinstance(part, Atom) and part.is_failure for part in goals])


def _can_bind(goal: Goal, variable: Var, known: set[Var]) -> bool:
    return variable in _bound_by(goal.conjuncts, known - {variable})


def _looked_up(condition: Goal) -> set[Var]:
    """The variables that a condition gets from predicates, aggregates, `is` or patterns, or works out from those."""
    atoms = condition.atoms()
    found = {variable for atom in atoms if not atom.is_primitive for variable in _binds(atom, set())}
    found.update([variable for goal in condition.walk() if type(goal) is Aggregate for variable in goal.outer])
    for equation in [atom for atom in atoms if atom.is_unification or atom.is_evaluation] * 2:
        if not found.isdisjoint(equation.variables):
            found.update(equation.variables)
    found.update(variables(*[atom.args[0] for atom in atoms if atom.is_evaluation]))
    patterns = [atom.args for atom in atoms if atom.is_unification and _takes_apart(*atom.args)]
    return found.union(variables(*[side for sides in patterns for side in sides if type(side) is not Var]))


def _takes_apart(left: Term, right: Term) -> bool:
    """Whether an equation matches a variable against a pattern, as the terminals of a grammar rule do too."""
    return Var in (type(left), type(right)) or is_internal(key_of(left))


def _bound_with(goals: Sequence[Goal], known: set[Var], sources: set[Var]) -> set[Var]:
    """The `known` variables and those that the goals bind, alone or by working from values for the `sources`."""
    helped = _bound_by(goals, _bound_by(goals, known | sources))  # twice, as one choice may wait for the next
    return _bound_by(goals, known) | (helped - sources)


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
            return variables(*goal.args[1:]) if goal.key[0] == "call" else goal.variables
        case Aggregate():
            return goal.outer
        case Or() | If():
            given = frozenset(known.intersection(goal.shared))
            if given not in goal.bound_given:  # each link of a chain asks about all the links after it
                each = [_bound_by(branch, set(given)) for branch in goal.alternatives if not _fails(branch)]
                goal.bound_given[given] = set(goal.shared).intersection(*each) if each else set()
            return goal.bound_given[given]
    return ()
