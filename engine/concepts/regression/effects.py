"""A step's precondition and effects in variables of its own, and the goals under which it has no one outcome."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import combinations_with_replacement, permutations

from ....kb.goals import TRUE, conjoin, conjuncts
from ....kb.operators import Effect, Operator
from ....kb.terms import Key, Struct, Term, Var, args_of, key_of, make_list, occurrences, struct, subterms, variables
from ....kb.unify import Bindings, match, renaming, substitute
from ...planning.steps import is_computed
from ..conditions.naming import capitalized
from ..conditions.standardizing import standardized
from .history import Event


class StepInstance:
    """An operator, renamed apart for the step that is taken after `time` others."""

    def __init__(self, operator: Operator, time: int) -> None:
        self._operator, self.time = operator, time
        self.renaming = {variable: Var(variable.name) for variable in operator.scope}
        self.head = substitute(operator.head, self.renaming)
        self.precondition = substitute(standardized(operator.goal), self.renaming)
        self.computations: list[Term] = []  # an `is` for each value that it is sure to set
        self._assignments: dict[Event, bool] = {}  # with whether the instances of each can have different values
        events = [event for effect in operator.effects for event in self._events(effect)]
        self.events = sorted(events, key=lambda event: event.kind == "add")

    def clashes(self, has_one_value: Callable[[Key], bool]) -> Iterator[Term]:
        """Goals that hold if the step sets one thing to two values. Two settings that agree are no clash.

        An effect cannot clash with itself if it only looks up relations that have one value for each thing.
        """
        for one, other in combinations_with_replacement(self._assignments, 2):
            if one is other and self._assignments[one] and (keys := _lookups(one)) and all(map(has_one_value, keys)):
                continue
            if key_of(one.atom) == key_of(other.atom) and (one is not other or self._assignments[one]):
                fresh = renaming(*other.own)
                (*thing, value), (*same, rival) = args_of(one.atom), args_of(substitute(other.atom, fresh))
                tests = [Struct("=", (make_list(thing), make_list(same))), Struct("\\=", (value, rival))]
                yield conjoin([*tests, one.guard, substitute(other.guard, fresh)])

    def ambiguity(self) -> Term:
        """A goal that holds if the precondition can also be met with other values for the effects to use."""
        operator = self._operator
        deciding = make_list([self.renaming[variable] for variable in operator.deciding[len(operator.parameters) :]])
        other = {
            variable: Var(variable.name) for variable in variables(self.precondition) if variable not in self._given
        }
        return conjoin([substitute(self.precondition, other), Struct("\\=", (substitute(deciding, other), deciding))])

    @property
    def shows_its_values(self) -> bool:
        """Whether other values for the effects to use always give another outcome, as each can be read from a fact."""
        added = [event for event in self.events if event.kind == "add"]
        keys = Counter(key_of(event.atom) for event in added)
        shown = {
            arg for each in added if each.guard == TRUE and keys[key_of(each.atom)] == 1 for arg in args_of(each.atom)
        }
        for result, expression in map(args_of, self.computations):
            if result in shown and len(occurrences([expression])) == 1 and _is_one_to_one(expression):
                shown.update(variables(expression))
        operator = self._operator
        return all(self.renaming[variable] in shown for variable in operator.deciding[len(operator.parameters) :])

    def repeated_reads(self, precondition: Term) -> Iterator[tuple[Term, Term]]:
        """Pairs of the precondition's goals, as they now stand, of which the first may as well be the second.

        The precondition can always be met in that way too, and every way must give the step the same outcome.
        """
        goals = conjuncts(precondition)
        hidden = set(self.renaming.values()) - self._given
        for one, other in [(a, b) for a, b in permutations(goals, 2) if key_of(a) == key_of(b) and a != b]:
            fixed: Bindings = {variable: variable for variable in variables(one) if variable not in hidden}
            if (values := match(one, other, fixed)) and all(substitute(goal, values) in goals for goal in goals):
                yield one, other
                return

    @property
    def _given(self) -> set[Var]:
        return set(variables(self.head))

    def _events(self, effect: Effect) -> Iterator[Event]:
        """A `set` deletes the old value and adds the new one."""
        kind, atom = effect.kind, substitute(effect.atom, self.renaming)
        guard = effect.condition if effect.condition == TRUE else standardized(self._operator.condition_of(effect))
        guard = substitute(guard, self.renaming)
        own = tuple([variable for variable in variables(atom, guard) if variable not in self.renaming.values()])
        if kind != "set":
            yield Event(self.time, kind, atom, TRUE if kind == "del" and guard == atom else guard, own)
            return
        name, (*others, value), old = key_of(atom)[0], args_of(atom), Var()
        yield Event(self.time, "del", struct(name, *others, old), guard, (*own, old))
        varies = not set(own).isdisjoint(variables(value))
        if is_computed(value):
            value, computation = (result := Var(capitalized(name) or "Value")), Struct("is", (result, value))
            if guard == TRUE:
                self.computations.append(computation)
            else:
                guard, own = conjoin([guard, computation]), (*own, result)
        yield (assignment := Event(self.time, "add", struct(name, *others, value), guard, own))
        self._assignments[assignment] = varies


def revalued(operators: Iterable[Operator]) -> set[Key]:
    """The relations that these operators change only by setting a value for a thing that they have read one of."""
    effects = [(operator, effect) for operator in operators for effect in operator.effects]
    others = {key_of(effect.atom) for operator, effect in effects if not _replaces(operator, effect)}
    return {key_of(effect.atom) for _, effect in effects} - others


def _replaces(operator: Operator, effect: Effect) -> bool:
    """Whether an effect is a `set` that applies only to things which have a value already."""
    key, thing = key_of(effect.atom), args_of(effect.atom)[:-1]
    goals = [*operator.preconditions, *conjuncts(effect.condition)]
    return effect.kind == "set" and any(key_of(goal) == key and args_of(goal)[:-1] == thing for goal in goals)


def _lookups(assignment: Event) -> list[Key]:
    """The relations whose last arguments give the value that is set for a thing. Empty if it rests on more."""
    *thing, value = args_of(assignment.atom)
    unknown, keys = set(assignment.own).difference(variables(*thing)), []
    for goal in conjuncts(assignment.guard):
        if key_of(goal) == ("is", 2):
            if unknown.isdisjoint(variables(args_of(goal)[1])):
                unknown.difference_update(variables(args_of(goal)[0]))
        elif (args := args_of(goal)) and args[-1] in unknown and unknown.isdisjoint(variables(*args[:-1])):
            unknown.difference_update(args[-1:])
            keys.append(key_of(goal))
    return keys if unknown.isdisjoint(variables(value)) else []


def _is_one_to_one(expression: Term) -> bool:
    """Whether an expression with one variable only adds to it and scales it."""
    return all(
        part.name in ("+", "-", "*") and not part.ground if type(part) is Struct else part != 0
        for part in subterms(expression)
    )
