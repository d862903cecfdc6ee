"""From a term to a goal, with the scope of each variable."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence

from ..errors import Source
from ..stack import recursive
from ..terms import Key, Struct, Term, Var, key_of, variables
from .conditionals import Context, find_outputs
from .forms import PRIMITIVES, TRUE, Aggregate, And, Atom, Forall, Goal, If, Not, Or, all_of

_CONNECTIVES = {(",", 2), (";", 2), ("->", 2), ("not", 1), ("forall", 2), ("aggregate_all", 3), ("findall", 3)}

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
    if not all([type(part) is Atom for part in goal.conjuncts]):
        parameters = variables(head)
        _share(goal.conjuncts, {*parameters, *inputs, *(goal.outer if outputs is None else outputs)})
        if any([type(part) is If for part in goal.walk()]):
            find_outputs(goal.conjuncts, Context.of(inputs, inputs, parameters))
    return goal


@recursive
def _read(term: Term, source: Source | None) -> Goal:
    goal: Goal
    if type(term) is not Struct or (term.name, len(term.args)) not in _CONNECTIVES:
        return And((), source) if term == TRUE else _called_conditional(term, source) or Atom(term, source)
    match term:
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


def _called_conditional(term: Term, source: Source | None) -> Goal | None:
    """The goal of `call(G)`, if it holds an if-then-else, whose scope only the clause around it can show."""
    if type(term) is not Struct or term.name != "call" or len(term.args) != 1:
        return None
    goal = _read(term.args[0], source)
    return goal if any([type(part) is If for part in goal.walk()]) else None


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
    scope = {*outside, *[variable for goal in goals for variable in goal.outer]}
    mentions = Counter([variable for goal in goals for variable in goal.variables])
    for goal in goals:
        if type(goal) is Atom:
            continue
        goal.shared = shared = [variable for variable in goal.variables if variable in scope]
        match goal:
            case Or() | If():
                goal.shared = shared = [v for v in shared if v in outside or mentions[v] > 1]
                if isinstance(goal, If):
                    _share([*goal.condition.conjuncts, *goal.then.conjuncts], shared)
                for branch in goal.parts[2:] if isinstance(goal, If) else goal.parts:
                    _share(branch.conjuncts, shared)
            case Not(inner):
                _share(inner.conjuncts, shared)
            case Forall():
                _share(goal.expanded.goal.conjuncts, shared)
            case Aggregate(form, inner, _):
                goal.grouping = [variable for variable in variables(inner.written, form) if variable in scope]
                _share(inner.conjuncts, {*shared, *inner.outer, *variables(form)})


def rewrite_atoms(term: Term, rewrite: Callable[[Atom], Term]) -> Term:
    """A goal's term with each atom rewritten, from left to right. It skips the work of finding scopes."""

    @recursive
    def rewritten(goal: Goal) -> Term:
        return rewrite(goal) if type(goal) is Atom else goal.joined([rewritten(part) for part in goal.parts])

    return rewritten(_read(term, None))


def outer_variables(term: Term) -> list[Var]:
    """The variables that stand outside every negation, aggregate and condition of an if-then-else."""
    return _read(term, None).outer


def operands(term: Term, operator: str) -> list[Term]:
    """The parts that one binary operator joins, however they are bracketed."""
    parts, stack = [], [term]
    while stack:
        term = stack.pop()
        if type(term) is Struct and term.name == operator and len(term.args) == 2:
            stack += term.args[::-1]
        else:
            parts.append(term)
    return parts


def conjuncts(term: Term) -> list[Term]:
    return [part for part in operands(term, ",") if part != TRUE]
