"""The forms that a goal takes, as explanations see them."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence

from ...kb.clauses import Clause, conjoin, conjuncts, negate, operands, outer_variables
from ...kb.errors import EvaluationError
from ...kb.terms import Key, Struct, Term, Var, args_of, is_internal, is_number, key_of, struct, variables
from ...kb.unify import substitute
from ..core.base import Base
from ..rules.analysis.lowering import CONTROL
from ..rules.builtins.arithmetic import COMPARISONS, evaluate
from .proof import Condition

CHOICES = ((";", 2), ("->", 2))
COMPOUNDS = ((",", 2), *CHOICES)
AGGREGATES = (("aggregate_all", 3), ("findall", 3))
NEGATIONS = (("not", 1), ("forall", 2))
_DIFFERENCES = (("\\=", 2), ("dif", 2))
_INSTANCE_OF = ("instance_of", 2)


def written_rules(base: Base, key: Key) -> list[Clause]:
    """The rules that an explanation goes through: the user's, and the library's for the type hierarchy."""
    return base.rules_of(key) if key == _INSTANCE_OF else base.store.rules(key)


def most_general(key: Key) -> Term:
    return struct(key[0], *(Var() for _ in range(key[1])))


def is_hidden(goal: Term) -> bool:
    """Whether a statement made it for its own use. A rule that only calls such a goal is explained as that goal is."""
    return is_internal(key_of(goal))


def is_comparison(goal: Term) -> bool:
    return type(goal) is Struct and goal.name in COMPARISONS and len(goal.args) == 2


def gap(comparison: Term, values: Mapping[Var, Term] | None = None) -> float:
    """How far apart its sides are, as a share of the greater."""
    try:
        left, right = (evaluate(side, values or {}) for side in args_of(comparison))
        return abs(left - right) / (max(abs(left), abs(right)) or 1)
    except (EvaluationError, OverflowError):
        return 0


def negated(negation: Term) -> Term:
    """The goal that a `not` or a `forall` says has no solution."""
    first, *action = args_of(negation)
    return conjoin([first, *map(negate, action)])


def branches(choice: Term, outside: Collection[Var]) -> list[Term]:
    """The alternatives of a disjunction or if-then-else, which shares `outside` with the rest of its clause."""
    found = []
    failed: list[Term] = []
    for branch in _alternatives(choice):
        if key_of(branch) == ("->", 2):
            condition = args_of(branch)[0]
            found.append(conjoin([*failed, *args_of(branch)]))
            own = {variable: Var(variable.name) for variable in variables(condition) if variable not in outside}
            failed.append(negate(substitute(condition, own)))
        else:
            found.append(conjoin([*failed, branch]))
    return found


def _alternatives(choice: Term) -> list[Term]:
    """Only the right side of `;` is opened, since an else branch reaches to the closing bracket and no further."""
    found = []
    while key_of(choice) == (";", 2):
        left, choice = args_of(choice)
        found.append(left)
    return [*found, choice]


def visible_variables(goal: Term) -> list[Var]:
    """Those that a solution gives values to. The `_` of `X \\= f(_)` stands for anything, so it gets none."""
    if key_of(goal) not in CONTROL and key_of(goal) not in _DIFFERENCES:
        return variables(goal)
    tests = [part for part in operands(goal, ",") if key_of(part) in _DIFFERENCES]
    wildcards = {variable for variable in variables(*tests) if variable.name == "_"}
    return [variable for variable in outer_variables(goal) if variable not in wildcards]


def called(base: Base, goal: Term) -> Term:
    """The goal that `call/N` stands for; any other goal as it is."""
    while type(goal) is Struct and goal.name == "call" and base.kind_of(key_of(goal)) == "builtin":
        closure, *extra = goal.args
        if type(closure) is Var or is_number(closure):
            break
        goal = struct(key_of(closure)[0], *args_of(closure), *extra)
    return goal


def conditions_of(goal: Term, place: tuple[int, ...] = ()) -> list[Condition]:
    return [Condition(part, (*place, i)) for i, part in enumerate(conjuncts(goal))]


def unknowns_of(conditions: Sequence[Condition], inputs: Sequence[Var]) -> list[Var]:
    """The variables to solve for: not those that belong to a single choice."""
    counts = Counter(variable for condition in conditions for variable in variables(condition.goal))
    found = [
        variable
        for goal, _ in conditions
        for variable in visible_variables(goal)
        if variable not in inputs and (counts[variable] > 1 or key_of(goal) not in CHOICES)
    ]
    return list(dict.fromkeys(found))


def independent_groups(conditions: Sequence[Condition], unknowns: Collection[Var]) -> list[list[Condition]]:
    """The conditions that hold unknowns, in groups that share none."""
    groups: list[tuple[set[Var], list[Condition]]] = []
    for condition in conditions:
        if own := {variable for variable in variables(condition.goal) if variable in unknowns}:
            joined = [group for group in groups if group[0] & own]
            groups = [group for group in groups if not group[0] & own]
            members = [member for _, others in joined for member in others]
            groups.append((own.union(*[held for held, _ in joined]), [*members, condition]))
    return [sorted(members, key=lambda member: member.place) for _, members in groups]


def is_recursive(base: Base, goal: Term) -> bool:
    return type(goal) is not Var and key_of(goal) not in CONTROL and base.solver.program.call(goal).predicate.cyclic
