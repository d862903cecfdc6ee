"""The variables of one attempt at regression, and what is known of each."""

from collections.abc import Mapping

from ....kb.terms import Term, Var, variables
from ....kb.unify import Bindings, match, resolve, substitute, unify
from .choices import DeadEnd


class Unknowns:
    def __init__(self, objects: Mapping[Var, Term]) -> None:
        self.bindings: Bindings = {}  # the equations that the attempt has made
        self.objects: Bindings = dict(objects)  # the object that each of some stands for; these are given, and distinct
        self.values: Bindings = dict(objects)  # the value that each has on the trajectory, as far as that is known
        self.outer = set(objects)  # those that stand for one thing throughout; any other is local to a negation
        self.quantities: set[Var] = set()  # those that are read from changeable facts, or computed for one

    def current(self, term: Term) -> Term:
        return resolve(term, self.bindings)

    def instance(self, term: Term) -> Term:
        """The term with the values that its variables have on the trajectory."""
        return substitute(self.current(term), self.values)

    def are_other_objects(self, left: Term, right: Term) -> bool:
        """Whether two terms that unify cannot be the same, because of the objects that their variables stand for."""
        return bool(self.objects) and unify(substitute(left, self.objects), substitute(right, self.objects)) is None

    def equate(self, left: Term, right: Term) -> None:
        """Unify two terms, and pass on what is known of their variables. Raises `DeadEnd` if they must differ."""
        left, right = self.current(left), self.current(right)
        unifier = unify(left, right)
        if unifier is None or self.are_other_objects(left, right):
            raise DeadEnd
        self.bindings |= unifier
        self.outer.update(variables(left, right))
        for variable in unifier:
            value = self.current(variable)
            for known in (self.values, self.objects):
                if variable in known:
                    known |= {v: part for v, part in (match(value, known[variable]) or {}).items() if v not in known}
            if variable in self.quantities:
                self.quantities.update(variables(value))
