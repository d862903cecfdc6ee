"""The objects of a goal and a plan, and the variables that take their place."""

from collections.abc import Callable, Collection, Sequence

from ....kb.goals import Atom, rewrite_atoms
from ....kb.stack import recursive
from ....kb.terms import Row, Struct, Term, Var, args_of, key_of, struct, variables
from ....kb.unify import Bindings
from ...constraints import is_arithmetic
from ...core.base import Base
from ...planning.domain import operator_of, operators
from ...planning.steps import is_computed
from ..conditions.naming import capitalized, is_word
from .cast import classified, is_stored


def in_goal(goal: Term, replacement: Callable[[Term], Term | None]) -> Term:
    """The goal or step, with each part of its arguments that has a replacement replaced. Arithmetic stays as it is."""

    def replaced(atom: Atom) -> Term:
        if type(atom.term) is not Struct or is_arithmetic(atom.term):
            return atom.term
        return Struct(atom.term.name, tuple([_in_term(arg, replacement) for arg in atom.args]))

    return rewrite_atoms(goal, replaced)


@recursive
def _in_term(term: Term, replacement: Callable[[Term], Term | None]) -> Term:
    if (replaced := replacement(term)) is not None:
        return replaced
    args = [_in_term(arg, replacement) for arg in args_of(term)]
    return struct(key_of(term)[0], *args) if args else term


def swapped(goal: Term, old: Term, new: Term) -> Term:
    return in_goal(goal, {old: new}.get)


def mentions(goals: Sequence[Term], thing: Term) -> bool:
    return any(swapped(goal, thing, Var()) != goal for goal in goals)


def numbered_objects(base: Base, steps: Sequence[Term]) -> set[Term]:
    """The whole numbers that name objects in some steps: each has a type, as in `van(7)`, and is in no arithmetic."""
    typed, amounts = set[Term](), set[Term]()
    for step in [step for step in steps if int in map(type, args_of(step))]:
        operator, values = operator_of(base, step)
        sums = [arg for effect in operator.effects for arg in args_of(effect.atom) if is_computed(arg)]
        tests = [atom.term for atom in operator.goal.atoms() if is_arithmetic(atom.term)]
        plain = {classified(base, goal) for goal in operator.preconditions}.difference(variables(*sums, *tests))
        for parameter, value in values.items():
            (typed if parameter in plain else amounts).add(value)
    return {value for value in typed - amounts if type(value) is int}


def lift(
    base: Base, goal: Term, steps: Sequence[Term], target: Var, example: Term, constants: Collection[Term]
) -> tuple[Term, list[Term], Bindings]:
    """The goal and the steps with one variable for each object but the constants, and each variable's object."""
    standing: dict[Term, Var] = {example: target}
    numbered = numbered_objects(base, steps)

    def variable_for(term: Term) -> Var | None:
        is_object = (type(term) is str or term in numbered) and term not in constants
        return standing.setdefault(term, Var()) if is_object else standing.get(term)

    lifted = [in_goal(step, variable_for) for step in steps]
    # The goal is as stated, so an object that it names is not the target, even if it happens to be the example.
    general = in_goal(goal, lambda term: term if term == example else variable_for(term))
    return general, lifted, {variable: thing for thing, variable in standing.items()}


def object_name(base: Base, steps: Sequence[Term], thing: Term) -> str | None:
    """A variable name for an object of a plan: from an operator's parameter, its type or a one-place precondition."""
    is_pddl = bool(base.store.statements("pddl"))  # where a file without types lists them first among the preconditions
    changed = {key_of(effect.atom) for operator in operators(base) for effect in operator.effects}
    words, properties = [], []
    for step in [step for step in steps if thing in args_of(step)]:
        operator, values = operator_of(base, step)
        for parameter in [parameter for parameter, value in values.items() if value == thing]:
            words += [parameter.name] if is_word(parameter.name) else []
            own = [goal for goal in operator.preconditions if args_of(goal) == (parameter,)]
            properties += [
                key_of(each)[0] for each in own if is_pddl or is_stored(base, each) and key_of(each) not in changed
            ]
    types = sorted(str(args_of(fact)[1]) for fact in base.store.facts(Struct("isa", (thing, Var()))))
    names = [*[kind for kind in types if kind != "object"], *properties]
    return next(filter(None, map(capitalized, names + words if is_pddl else words + names)), None)


def participant_names(base: Base, steps: Sequence[Term], things: Sequence[Term]) -> list[str]:
    """A variable name for each object. Where nothing better is known, it is the object's own: `Chest` for `chest1`."""
    return [
        object_name(base, steps, thing) or capitalized(str(thing).rstrip("0123456789")) or "Object" for thing in things
    ]


def stored_objects(base: Base) -> set[Row]:
    """A row for each text that a stored fact has as an argument, other than a type."""
    return {(value,) for value in stored_values(base) if type(value) is str}


def stored_values(base: Base) -> set[Term]:
    """All that stored facts have as arguments, other than types. A number or a term can stand for an object too."""
    keys = [key for key in base.store.predicates() if key in base.store.relations and key != ("subtype", 2)]
    rows = [row[:1] if key == ("isa", 2) else row for key in keys for row in base.store.relations[key].scan()]
    return {value for row in rows for value in row}


def traits(base: Base, thing: Term) -> set[object]:
    """The places at which stored facts mention an object, and its types."""
    return {
        args_of(fact)[1] if key_of(fact) == ("isa", 2) else (key_of(fact), args_of(fact).index(thing))
        for fact in facts_about(base, thing)
    }


def facts_about(base: Base, thing: Term) -> list[Term]:
    patterns = [
        struct(name, *[thing if i == place else Var() for i in range(arity)])
        for name, arity in base.store.predicates()
        for place in range(arity)
    ]
    return [fact for pattern in patterns for fact in base.store.facts(pattern)]
