"""What `target:` names: a variable, an object, a type, a predicate of one place, or an operator's parameter."""

from collections.abc import Sequence
from typing import NamedTuple

from ...kb.errors import KBError, Source, did_you_mean
from ...kb.goals import TRUE, conjoin, conjuncts, outer_variables
from ...kb.syntax.writer import write
from ...kb.terms import Struct, Term, Var, args_of, indicated_key, is_ground, key_of, subterms, variables
from ...kb.unify import resolve, substitute, unify
from ..core.answers import shown_variables
from ..core.base import Base
from .conditions.naming import capitalized
from .formulation.cast import instances
from .formulation.examples import plan_for
from .formulation.objects import facts_about, mentions
from .serving.places import Parameter, parameters, places_for


class Target(NamedTuple):
    """The variable that a concept is about. It may be yet to take the place of an object in the goal and the plans."""

    variable: Var
    thing: Term | None = None
    kind: Term = TRUE  # a goal that the variable must meet
    places: Sequence[Term] = ()  # where the steps have it, if the goal does not


def target_of(
    base: Base, named: Term | None, goal: Term, plans: Sequence[Sequence[Term]], source: Source | None
) -> Target:
    """The target that a user means. A name is an object's if it is one, and else a type's or a predicate's."""
    steps = [step for plan in plans for step in plan]
    if named is None:
        return Target(_only_variable(goal, source))
    if type(named) is Var:
        is_there = named in outer_variables(goal) or named in variables(*steps)
        return Target(named) if is_there else _of_parameters(base, _called(base, named.name, source), goal, source)
    if is_ground(named) and (mentions([goal, *steps], named) or _is_object(base, named)):
        return Target(Var(), named)
    variable = next(iter(shown_variables(named)), Var())
    if fitting := [each for each in parameters(base) if _is_place(each, named, variable)]:
        return _of_parameters(base, fitting, goal, source)
    if (kind := _kind(base, named, variable)) is not None:
        return _of_kind(base, kind, variable, goal, source)
    if type(named) is str:
        return _of_parameters(base, _called(base, named, source), goal, source)
    if is_ground(named):
        return Target(Var(), named)
    raise KBError(f"`target:` takes one variable, object, type or parameter, not `{write(named)}`", source)


def _only_variable(goal: Term, source: Source | None) -> Var:
    found = shown_variables(goal)
    if len(found) != 1:
        problem = "has several variables" if found else "has no variable"
        advice = "say what the concept is about with `target:`, or ask for all with `roles: true`"
        raise KBError(f"`{write(goal)}` {problem}; {advice}", source)
    return found[0]


def _is_object(base: Base, name: Term) -> bool:
    facts = [fact for fact in facts_about(base, name) if key_of(fact) != ("subtype", 2)]
    return any(key_of(fact) != ("isa", 2) or args_of(fact)[0] == name for fact in facts)


def _is_place(parameter: Parameter, named: Term, variable: Var) -> bool:
    """Whether a step such as `sew(X, _, _)` has its one variable at this parameter."""
    others = [arg for arg in args_of(named) if arg is not variable]
    unifier = unify(parameter.operator.head, named) if all(type(arg) is Var for arg in others) else None
    is_plain = unifier is not None and len(shown_variables(named)) == 1
    return is_plain and resolve(parameter.variable, unifier or {}) is resolve(variable, unifier or {})


def _kind(base: Base, named: Term, variable: Var) -> Term | None:
    """The goal that says of the variable what a type, a predicate or a goal such as `knife(X)` does."""
    if type(named) is str and instances(base, kind := Struct("instance_of", (variable, named))):
        return kind
    name, arity = (named, 1) if type(named) is str else indicated_key(named) or ("", 0)
    if arity == 1 and base.kind_of((name, 1)) != "undefined":
        return Struct(name, (variable,))
    is_goal = variables(named) == [variable] and base.kind_of(key_of(named)) != "undefined"
    return named if is_goal else None


def _of_kind(base: Base, kind: Term, variable: Var, goal: Term, source: Source | None) -> Target:
    """The one object of the kind that the goal names, or else a variable of the goal, or else what the steps use."""
    if not (things := instances(base, kind)):
        raise KBError(f"nothing meets `{write(kind)}`, so no plan can show what it is for", source)
    if len(named := [each for each in things.intersection(subterms(goal)) if mentions([goal], each)]) == 1:
        return Target(variable, named[0], kind)
    for own in shown_variables(goal):
        of_kind = substitute(kind, {variable: own})
        if own is variable or plan_for(base, conjoin([of_kind, goal]), False, source).found:
            return Target(own, None, of_kind)
    return Target(variable, None, kind, places_for(base, variable, things))


def _called(base: Base, name: str, source: Source | None) -> list[Parameter]:
    """The parameters with this name, which may be spelt as in a PDDL file."""
    if found := [each for each in parameters(base) if capitalized(each.variable.name) == capitalized(name)]:
        return found
    names = [each.variable.name for each in parameters(base)]
    names += [key[0] for key in base.store.predicates() if key[1] == 1]
    names += [str(arg) for fact in base.store.facts(Struct("isa", (Var(), Var()))) for arg in args_of(fact)]
    problem = "no variable of the goal or the plan, and no object, type or parameter"
    raise KBError(f"the target `{name}` is {problem}{did_you_mean(name, names)}", source)


def _of_parameters(base: Base, found: list[Parameter], goal: Term, source: Source | None) -> Target:
    """What the goal has for one of the parameters, if its step reaches the goal; or else whatever the steps have."""
    achieving = []
    for parameter in found:
        for effect in [each for each in parameter.operator.effects if each.kind != "del"]:
            for unifier in [each for part in conjuncts(goal) if (each := unify(effect.pattern, part)) is not None]:
                achieving.append((parameter, resolve(parameter.variable, unifier), unifier))
    own = {v for _, value, unifier in achieving for v in shown_variables(goal) if resolve(v, unifier) is value}
    things = {value for _, value, _ in achieving if is_ground(value)}
    if len(own) + len(things) == 1:
        return Target(own.pop()) if own else Target(Var(), things.pop())
    if base.store.statements("pddl"):  # where one name often stands for objects of several types
        types = {tuple(each.types(base)[:1]) for each in [parameter for parameter, _, _ in achieving] or found}
        if len(types) > 1:
            example = write(found[0].place(Var("X")))
            problem = f"the parameters called `{found[0].variable.name}` have different types"
            raise KBError(f"{problem}; name one by its step, as in `target: {example}`", source)
        found = [each for each in found if tuple(each.types(base)[:1]) in types]
    variable = Var()
    return Target(variable, places=[each.place(variable) for each in found])
