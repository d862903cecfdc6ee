"""Goals in a form that keeps its meaning when it is moved out of its clause and put beside other conditions."""

from collections.abc import Iterator

from ....kb.clauses import Clause
from ....kb.goals import Aggregate, And, Atom, Forall, Goal, If, Not, Or, conjoin, conjuncts, disjoin, negand, negate
from ....kb.stack import recursive
from ....kb.terms import Struct, Term, Var, args_of, key_of, list_items, make_list, variables
from ....kb.unify import renaming, substitute, unify
from ...core.base import Base
from ...explain.goals import called, most_general, negated


@recursive
def standardized(goal: Goal) -> Term:
    """The goal with its local variables standardized apart, and each if-then-else spelt out as a disjunction.

    No two negations, aggregates or branches then have a local variable in common, so none can capture another's.
    """
    match goal:
        case If():
            return standardized(goal.expanded)
        case Or():
            branches = [_with_new_locals(standardized(branch), goal) for branch in goal.parts]
            return disjoin([branch for branch in branches if "fail" not in conjuncts(branch)])
        case And():
            return conjoin([standardized(part) for part in goal.parts])
        case Not() | Forall():
            return _with_new_locals(goal.joined([standardized(part) for part in goal.parts]), goal)
        case Aggregate():
            return _with_new_locals(goal.term, goal)
    return goal.term


def _with_new_locals(term: Term, goal: Goal) -> Term:
    local = [variable for variable in variables(term) if variable not in goal.shared]
    return substitute(term, renaming(*local)) if local else term


def as_condition(base: Base, goal: Term) -> Term:
    """The goal that a `call` stands for, with `X \\= f(_)` as a negation, whose meaning does not rest on a name."""
    goal = called(base, Struct("call", (goal,)) if type(goal) is Var else goal)
    return negate(Struct("=", args_of(goal))) if Atom(goal).wildcards else goal


def denied_by(goal: Goal) -> Term | None:
    """What must have no solution for a `not`, a `forall` or a `\\=` to hold. None for any other goal."""
    if isinstance(goal, Not | Forall):
        return negated(goal).term
    return Struct("=", goal.args) if isinstance(goal, Atom) and goal.key == ("\\=", 2) else None


def negated_goals(condition: Term) -> list[Term] | None:
    """The conjuncts under a `not`. None for any other condition."""
    return None if (goal := negand(condition)) is None else conjuncts(goal)


def _list_walked_by(base: Base, goal: Term) -> Term | None:
    """The list over which a library predicate such as `maplist` or `include` calls a goal. None for any other goal."""
    key = key_of(goal)
    rules = base.rules_of(key) if base.kind_of(key) == "builtin" and key[1] > 1 else []
    only_library = all(base.kind_of(used) == "builtin" for rule in rules for used in rule.goal.called_keys())
    return args_of(goal)[1] if rules and only_library else None


def unknown_shapes(base: Base, goal: Term, example: Term) -> Iterator[tuple[Term, Term]]:
    """Each argument that keeps a library goal from being unfolded, and a term of the shape that an example gives it."""
    if key_of(goal)[0] == "call" and type(closure := args_of(example)[0]) is not Var:
        yield args_of(goal)[0], most_general(key_of(closure))
    elif (items := _list_walked_by(base, goal)) is not None and (known := list_items(args_of(example)[1])) is not None:
        yield from [(items, make_list([Var("Item") for _ in known]))] if list_items(items) is None else []


def library_unfolding(base: Base, goal: Term) -> Term | None:
    """What a `call` calls, or the bodies of the rules for a goal such as `maplist(done, [a, b])`, if known."""
    if (callee := called(base, goal)) is not goal:
        return callee
    if (items := _list_walked_by(base, goal)) is None or list_items(items) is None:
        return None
    cases = []
    for rule in base.rules_of(key_of(goal)):
        head, body = renamed_rule(rule)
        cases += [] if unify(head, goal) is None else [conjoin([Struct("=", (head, goal)), body])]
    return disjoin(cases)


def renamed_rule(rule: Clause) -> tuple[Term, Term]:
    """The head and the standardized body of a rule, with new variables."""
    fresh = renaming(rule.term)
    body = standardized(rule.goal)
    return substitute(rule.head, fresh), substitute(body, renaming(body) | fresh)
