"""Lambda lifting: each `>>` lambda, `setof` and `bagof` becomes a call of a predicate of its own as it is read.

The variables that it shares with its clause are that predicate's first arguments, and its others are local. So nothing
is copied when it runs, and the engine treats it as any other rule. The writer gives it back as it was written.
"""

from collections import Counter
from collections.abc import Callable, Collection
from typing import cast

from ..clauses import Anonymous, Clause
from ..errors import Source
from ..goals import atoms_of, conjoin, outer_variables
from ..stack import recursive
from ..terms import (
    CONS,
    NIL,
    Struct,
    Term,
    Var,
    args_of,
    key_of,
    list_items,
    occurrences,
    variables,
)
from ..unify import canonical, renaming, substitute
from .operators import STANDARD, using
from .writer import write

COLLECTORS = {("setof", 3): "set", ("bagof", 3): "bag"}
_TAKE_CLOSURES = ("call", "maplist", "foldl", "include", "exclude", "partition")


def lift_lambdas(term: Term, source: Source | None, shared: Collection[Var] = ()) -> Term:
    """A clause or a goal with a closure in the place of each lambda. The `shared` variables also occur outside it."""
    scope = {*shared, *variables(_replace_lambdas(term, lambda _: NIL))}
    return _replace_lambdas(term, lambda found: _closure(found, scope, source))


def _replace_lambdas(term: Term, replace: Callable[[Struct], Term]) -> Term:
    @recursive
    def walk(term: Term, is_closure: bool) -> Term:
        if type(term) is not Struct or not term.args:
            return term
        if _is_lambda(term, is_closure):
            return replace(term)
        return Struct(
            term.name, tuple([walk(arg, not i and term.name in _TAKE_CLOSURES) for i, arg in enumerate(term.args)])
        )

    return walk(term, False)


def _is_lambda(term: Struct, is_closure: bool) -> bool:
    """Whether it is `Parameters >> Body`. Unless it stands where a closure must, `[a, b] >> c` is taken for data."""
    if key_of(term) != (">>", 2) or (parameters := _parameters(term)[1]) is None:
        return False
    body = term.args[1]
    uses_parameter = not set(variables(*parameters)).isdisjoint(variables(body))
    return is_closure or body == "true" or (uses_parameter and type(body) is Struct and body.name != CONS)


def _parameters(function: Struct) -> tuple[list[Var], list[Term] | None]:
    """The variables that a lambda declares free, as in `N/[X]>>Body`, and its parameters."""
    match function.args[0]:
        case Struct("/", (free, parameters)):
            return variables(free), list_items(parameters)
    return [], list_items(function.args[0])


def _closure(function: Struct, scope: set[Var], source: Source | None) -> Term:
    declared, parameters = _parameters(function)
    own = variables(*parameters or ())
    free = [v for v in variables(function) if v in declared or (v in scope and v not in own)]
    body = lift_lambdas(function.args[1], source, [*free, *own])
    shared = tuple(free) or (NIL,)  # a compound with no arguments would select no specialization
    head = (*shared, *(parameters or ()))
    written = Struct(">>", (function.args[0], body))
    return _anonymous(written, shared, head, lift_collectors(body, Struct("", head), source), source)


def _anonymous(
    written: Term, shared: tuple[Term, ...], head: tuple[Term, ...], body: Term, source: Source | None
) -> Struct:
    """A call, with the `shared` terms, of a new predicate that has one clause."""
    with using(STANDARD):
        name = Anonymous(write(Struct("", canonical((*shared, written)))))
    name.written, name.shared, name.clause = written, shared, Clause(Struct(name, head), body, source)
    return Struct(name, shared)


def lift_collectors(body: Term, head: Term, source: Source | None) -> Term:
    """A body or a query with a call in the place of each `setof` and `bagof`."""
    if not any(atom.key in COLLECTORS for atom in atoms_of(body)):
        return body
    in_head, in_body = set(variables(head)), Counter(occurrences([body]))

    @recursive
    def lifted(goal: Term, bound: set[Var]) -> Term:
        """`bound` has the variables of the goals before it, which in Prolog would have values by then."""
        name, args = key_of(goal)[0], args_of(goal)
        if key_of(goal) in COLLECTORS:
            elsewhere = in_body - Counter(occurrences(args[:2]))
            given = bound | (in_head - elsewhere.keys())
            return _collector(cast(Struct, goal), lifted(args[1], bound), given, {*in_head, *elsewhere}, source)
        positions = {",": (0, 1), ";": (0, 1), "->": (0, 1), "forall": (0, 1), "not": (0,), "call": (0,)}
        positions |= dict.fromkeys(("^", "findall", "aggregate_all"), (1,))
        parts = list(args)
        for i in [i for i in positions.get(name, ()) if i < len(args)]:
            parts[i] = lifted(args[i], bound)
            bound = bound if name == ";" else bound.union(outer_variables(parts[i]))
        return Struct(name, tuple(parts)) if name in positions and parts else goal

    return lifted(body, set())


def _collector(goal: Struct, inner: Term, given: set[Var], outside: set[Var], source: Source | None) -> Term:
    """The call for `setof(Template, inner, List)`, which has a list for each binding of the goal's free variables.

    Those of the template and before `^` are its own, unless they are `given`. `outside` are the rest of the clause's.
    """
    template, _, result = goal.args
    written, hidden = Struct(goal.name, (template, inner, found := Var("List"))), variables(template)
    while key_of(inner) == ("^", 2):
        marked, inner = args_of(inner)
        hidden += variables(marked)
    if type(inner) is Var:
        return goal  # it is refused, since its free variables cannot be known
    free = [v for v in variables(inner) if v not in hidden and (v in outside or v in outer_variables(inner))]
    inputs = [variable for variable in variables(template, inner) if variable in hidden and variable in given]
    own = renaming(*[variable for variable in variables(inner) if variable not in free])
    groups = [substitute(inner, own)] if free else []
    collecting = Struct("aggregate_all", (Struct(COLLECTORS[key_of(goal)], (template,)), inner, found))
    nonempty = [Struct("\\==", (found, NIL))] if inputs or not free else []
    head = (*free, *inputs, found)
    call = _anonymous(written, head, head, conjoin([*groups, collecting, *nonempty]), source)
    return Struct(call.name, (*free, *inputs, result))
