"""Tidying a conjunction of conditions: what is settled goes, bounds merge, and a contradiction is found."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from ....kb.errors import EvaluationError
from ....kb.goals import TRUE, Atom, conjoin, conjuncts, goal_of, negand, negate, outer_variables
from ....kb.stack import recursive
from ....kb.terms import Struct, Term, Var, args_of, is_ground, is_number, key_of, make_list, variables
from ....kb.unify import Bindings, bind, resolve, substitute, unify
from ...constraints import feasible, is_arithmetic, is_definition, is_short_term, numeric_variables, simplify
from ...core.base import Base
from ...explain.asking import some_rows
from ...rules import BUILTINS
from .denials import in_context, with_values
from .standardizing import denied_by, negated_goals
from .subsumption import ConditionIndex, condense, with_locals_numbered

_SAMPLED_ROWS = 20  # of a relation, to see which columns hold numbers and so hold no dates


class Tidied(NamedTuple):
    conditions: list[Term]
    bindings: Bindings  # the variables that turned out to have one value


def tidy(
    base: Base,
    conditions: Sequence[Term],
    fixed: Collection[Var],
    example: Mapping[Var, Term],
    outer: Collection[Var] = (),
) -> Tidied | None:
    """Conditions that say the same of the fixed variables, or None if they cannot hold.

    The `example` gives values for variables, which show those that hold rounded numbers. The `outer` variables are
    local to no negation, even if the condition that binds them is not among these.
    """
    bindings: Bindings = {}
    current = list(conditions)
    computed = {args_of(condition)[0] for condition in conditions if is_definition(condition)}
    inexact = {
        v for v, value in example.items() if type(value) is float and not is_short_term(value) and v not in computed
    }
    while True:
        kept = set(variables(*[resolve(variable, bindings) for variable in fixed]))
        simpler = _simplified(base, current, kept, {*kept, *outer, *outer_variables(conjoin(current))}, inexact)
        if simpler is None:
            return None
        if solved := _solved(simpler):
            bindings |= solved
            current = [resolve(condition, bindings) for condition in simpler]
            continue
        shared = {*kept, *outer, *outer_variables(conjoin(simpler))}
        current = condense(simpler, kept, shared)
        if len(current) == len(simpler):
            needed = _needed_negations(current, shared)
            if needed is None or _is_contradictory(base, needed, shared, inexact):
                return None
            return Tidied(in_binding_order(needed), bindings)


@recursive
def truth_of(base: Base, condition: Term) -> bool | None:
    """Whether a test holds, if that depends on nothing unknown. One that raises an error is neither true nor false."""
    if base.kind_of(key_of(condition)) != "builtin":
        return None
    if (inner := negand(condition)) is not None:
        return None if (truth := truth_of(base, inner)) is None else not truth
    if len(parts := conjuncts(condition)) > 1:
        truths = [truth_of(base, part) for part in parts]
        return False if False in truths else all(truths) or None
    match condition:
        case "true" | "fail" | "false":
            return condition == TRUE
        case Struct("=" | "\\=" as name, (left, right)):
            return name == "=" if left == right else name != "=" if unify(left, right) is None else None
    if not is_ground(condition) or not (is_arithmetic(condition) or key_of(condition) in BUILTINS):
        return None
    try:
        return base.holds(condition)
    except EvaluationError:
        return None


def differ(pairs: Sequence[tuple[Term, Term]]) -> Term:
    """The condition that at least one pair is unequal."""
    return Struct("\\=", pairs[0] if len(pairs) == 1 else tuple([make_list(side) for side in zip(*pairs)]))


def _simplified(
    base: Base, conditions: list[Term], kept: set[Var], outer: set[Var], inexact: set[Var]
) -> list[Term] | None:
    """The conditions with their arithmetic simplified, inside negations too."""
    while (split := _unsettled(base, conditions, outer)) is not None:
        others, tests = split
        if (opened := with_values(others, tests, kept, inexact)) == others:
            if (simple := simplify(tests, {*kept, *variables(*others)}, inexact)) is None:
                return None
            tests, opened = simple, in_context(others, simple, outer, inexact)
        conditions = opened + tests
        if opened == others:
            return conditions
    return None


def _unsettled(base: Base, conditions: list[Term], outer: set[Var]) -> tuple[list[Term], list[Term]] | None:
    """The other conditions and the arithmetic ones, less settled tests and repeated inequalities. None if one fails."""
    numeric = numeric_variables(filter(is_arithmetic, conditions))
    tests, others, inequalities = list[Term](), list[Term](), set[object]()
    for condition in dict.fromkeys(conditions):
        if (truth := truth_of(base, condition)) is not None:
            if not truth:
                return None
            continue
        parts = negated_goals(condition) or []
        if (open_parts := [part for part in parts if not truth_of(base, part)]) != parts:
            condition = denial(open_parts, set(variables(condition)) - outer)
        if key_of(condition) == ("\\=", 2):
            pairs = _pairs(condition)
            if len(pairs) == 1 and all(is_number(side) or side in numeric for side in pairs[0]):
                tests.append(Struct("=\\=", pairs[0]))
            elif (identity := frozenset(map(frozenset, pairs))) not in inequalities:
                inequalities.add(identity)
                others.append(differ(pairs))
        elif is_arithmetic(condition):
            tests.append(condition)
        else:
            others.append(condition)
    return [other for other in others if not _follows(other, inequalities)], tests


def _pairs(inequality: Term) -> list[tuple[Term, Term]]:
    """The variables and values of which at least one pair must differ for an inequality to hold."""
    left, right = args_of(inequality)
    unifier = unify(left, right) or {}
    return [(variable, resolve(variable, unifier)) for variable in unifier]


def _follows(condition: Term, inequalities: set[object]) -> bool:
    """Whether a condition follows from an inequality, as `[A, B] \\= [C, D]` and `not (A = C, p)` do from `A \\= C`."""
    if key_of(condition) == ("\\=", 2):
        pairs = pairs if len(pairs := _pairs(condition)) > 1 else []
    else:
        pairs = [pair for part in negated_goals(condition) or () if key_of(part) == ("=", 2) for pair in _pairs(part)]
    return any(frozenset([frozenset(pair)]) in inequalities for pair in pairs)


def _solved(conditions: list[Term]) -> Bindings:
    """Bindings for the variables that equal a number, or that are computed just as another is."""
    solved: Bindings = {}
    computed: dict[Term, Var] = {}
    for condition in conditions:
        match condition:
            case Struct("is" | "=:=", (Var() as variable, int() | float() as value)):
                bind((variable,), (value,), solved)
            case Struct("is", (Var() as variable, expression)):
                bind((variable,), (computed.setdefault(expression, variable),), solved)
    return solved


def _needed_negations(conditions: list[Term], outer: set[Var]) -> list[Term] | None:
    """The conditions, less each negation that a wider one implies. None if the other conditions break a negation."""
    denied: dict[Term, list[Term]] = {}
    for condition in conditions:
        if parts := negated_goals(condition):  # what is local to one of its parts may be matched only with its like
            free = {*outer.intersection(variables(condition)), *outer_variables(conjoin(parts))}
            denied[condition] = [with_locals_numbered(part, free) for part in parts]
    owners: dict[Term, list[Term]] = {}
    for negation, parts in denied.items():
        for part in parts:
            owners.setdefault(part, []).append(negation)
    keys = set(map(key_of, owners))
    asserted = ConditionIndex([with_locals_numbered(each, outer) for each in conditions if key_of(each) in keys])
    inside, needless = ConditionIndex(list(owners)), set[Term]()
    for negation, parts in denied.items():
        known: Bindings = {variable: variable for variable in variables(negation) if variable in outer}
        if asserted.covers(parts, known):
            return None
        if negation not in needless:
            narrower = {other for part, _ in inside.instances(parts[0], known) for other in owners[part]} - {negation}
            needless.update(other for other in narrower if ConditionIndex(denied[other]).covers(parts, known))
    return [condition for condition in conditions if condition not in needless]


def _is_contradictory(base: Base, conditions: list[Term], outer: set[Var], inexact: set[Var]) -> bool:
    """Whether the tests fail once it is known what the negations imply, and which variables hold numbers."""
    tests = [each for each in conditions if is_arithmetic(each) or key_of(each) == ("\\=", 2)]
    if not tests:
        return False
    equal: Bindings = {}
    for implied in _implied_tests(conditions, outer):
        if key_of(implied) != ("=", 2):
            tests.append(implied)
        elif not bind(args_of(implied)[:1], args_of(implied)[1:], equal):
            return True
    tests = [resolve(test, equal) for test in tests]
    if any(truth_of(base, test) is False for test in tests):
        return True
    tests = list(filter(is_arithmetic, tests))
    doubtful = set(variables(*tests)) - numeric_variables(tests)
    numbers = [each for each in _in_number_columns(base, conditions) if each in doubtful]
    is_new = equal or numbers or not set(conditions).issuperset(tests)
    return bool(is_new) and not feasible(tests, variables(*[resolve(each, equal) for each in inexact]), numbers)


def _implied_tests(conditions: list[Term], outer: set[Var]) -> Iterator[Term]:
    """The tests that negations put on the other conditions: `not (n(X), X \\= N)` and `n(M)` imply `M = N`."""
    asserted = ConditionIndex([each for each in conditions if negand(each) is None])
    for condition in conditions:
        parts = negated_goals(condition) or []
        if len(parts) != 2:
            continue
        known: Bindings = {variable: variable for variable in variables(condition) if variable in outer}
        for atom, test in (parts, parts[::-1]):
            is_inequality = key_of(test) == ("\\=", 2)
            if (is_inequality or Atom(test).is_comparison) and set(variables(test)) <= {*known, *variables(atom)}:
                for _, values in asserted.instances(atom, known):
                    implied = substitute(Struct("=", args_of(test)) if is_inequality else negate(test), values)
                    yield from [implied] if outer.issuperset(variables(implied)) else []


def _in_number_columns(base: Base, conditions: list[Term]) -> Iterator[Var]:
    """The variables that stand in a column whose first stored facts all have a number there."""
    for condition in conditions:
        for column, arg in zip(zip(*some_rows(base, key_of(condition), _SAMPLED_ROWS)), args_of(condition)):
            if type(arg) is Var and all(map(is_number, column)):
                yield arg


def in_binding_order(conditions: Sequence[Term]) -> list[Term]:
    """The conditions, with each piece of arithmetic just after those that bind its variables."""
    places: dict[Term, tuple[int, int]] = {}
    bound_at: dict[Var, int] = {}
    for i, condition in enumerate(conditions):
        if not is_arithmetic(condition):
            places[condition] = i, 0
            for variable in outer_variables(condition):
                bound_at.setdefault(variable, i)
    for condition in filter(is_arithmetic, conditions):
        place = max([bound_at[v] for v in variables(condition) if v in bound_at], default=len(conditions))
        places[condition] = place, 1
        if key_of(condition) == ("is", 2):
            for variable in variables(args_of(condition)[0]):
                bound_at.setdefault(variable, place)
    return sorted(places, key=places.__getitem__)


def denial(conditions: Sequence[Term], local: Collection[Var]) -> Term:
    """The plainest condition that says that these do not all hold, for any values of the local variables."""
    if all(key_of(each) == ("=", 2) for each in conditions) and not any(v in local for v in variables(*conditions)):
        return differ([(args_of(each)[0], args_of(each)[1]) for each in conditions])
    goal = goal_of(conjoin(conditions))
    denied = None if any(variable in local for variable in goal.variables) else denied_by(goal)
    return negate(goal.term) if denied is None else denied


def for_distinct_objects(base: Base, condition: Term, objects: Bindings) -> Term:
    """A plainer condition, which implies this one and differs only where two of a plan's objects are the same."""
    if not objects or (parts := negated_goals(condition)) is None:
        return condition
    truths = {part: truth_of(base, substitute(part, objects)) for part in parts}
    unequal = [part for part in parts if key_of(part) == ("=", 2) and truths[part] is False]
    if unequal and all(variable in objects for variable in variables(*unequal)):
        return denial(unequal, ())
    rest = [part for part in parts if not (key_of(part) == ("\\=", 2) and truths[part])]
    return negate(conjoin(rest)) if rest else condition
