"""A `field` whose path has variables runs a step at a time, so that it visits only the parts that the path allows."""

from collections.abc import Iterable
from itertools import groupby

from ....kb.terms import NIL, InternalName, Term, Var, is_ground, make_list, split_list, variables
from ..builtins import Builtin
from ..builtins.documents import FIELD, STEP_MODES
from .literals import Call, Literal, Predicate

_STEP = Predicate.internal((InternalName("field"), 3), STEP_MODES[0])
_STEP.builtin = Builtin(STEP_MODES)


def in_steps(call: Call) -> list[Call]:
    """The calls that a `field` comes to: one for each run of constants in its path, and one for each other key."""
    if not _is_field(call.predicate):
        return [call]
    node, path, value = call.args
    keys, tail = split_list(path)
    if all(map(is_ground, keys)):
        return [call]
    steps: list[tuple[Predicate, Term]] = []
    for is_known, run in groupby(keys, is_ground):
        own = list(run)
        steps += [(call.predicate, make_list(own))] if is_known else [(_STEP, key) for key in own]
    steps += [] if tail is NIL else [(call.predicate, tail)]
    nodes = [node, *(Var() for _ in steps[1:]), value]
    return [Call(predicate, (nodes[i], part, nodes[i + 1])) for i, (predicate, part) in enumerate(steps)]


def _is_field(predicate: Predicate) -> bool:
    return predicate.key == FIELD and predicate.library and predicate.builtin is not None


def with_parts(known: Iterable[Var], goals: Iterable[Literal]) -> set[Var]:
    """These variables, and those that stand for the one value at a known path in a known document."""
    found = set(known)
    for call in [goal for goal in goals if isinstance(goal, Call)]:
        if (call.predicate is _STEP or _is_field(call.predicate)) and found.issuperset(variables(*call.args[:2])):
            found.update(call.variables)
    return found
