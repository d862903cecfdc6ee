"""What one name stands for, and the predicates that calls to it are analysed as.

A call whose argument has a constant or functor that selects among the rules is a call to a *part*: a predicate of its
own, with only those rules, and with that wrapper taken off. So dependencies follow unification: `can(a(X))` and
`can(b(X))` are as separate, and as fast, as `can_a(X)` and `can_b(X)`.
"""

from collections import defaultdict

from ...kb.clauses import Clause
from ...kb.relation import Relation
from ...kb.terms import CONS, Key, Row, Struct, Term, Var, args_of, key_of, variables
from .builtins import Builtin
from .literals import Predicate

Selector = tuple[int, object]  # a position, and the signature there


def signature(term: Term) -> object:
    """What a head's argument tells clauses apart by: a constant, or a functor other than a list's."""
    if type(term) is Struct:
        return None if term.name == CONS or not term.args else key_of(term)
    return None if type(term) is Var else term


class Definition:
    def __init__(self, key: Key, clauses: list[Clause], builtin: Builtin | None, library: bool) -> None:
        self.key = key
        self.facts: Relation | None = None
        self.predicates: dict[Selector | str, Predicate] = {}
        self._clauses, self._builtin, self._library = clauses, builtin, library
        self.selectors: dict[Selector, list[int]] = defaultdict(list)  # the clauses with each
        for number, clause in enumerate([] if library else clauses):
            for position, arg in enumerate(args_of(clause.head)):
                self.selectors[position, signature(arg)].append(number)

    def selects(self, position: int, arg: Term) -> bool:
        return (mark := signature(arg)) is not None and (position, mark) in self.selectors

    def stored(self) -> Predicate:
        """Its stored facts alone."""
        return self._current("facts") or self._keep("facts", Predicate(self.key, relation=self.facts))

    def whole(self) -> Predicate:
        if not self._clauses and not self._builtin:
            return self.stored()
        return self._current("whole") or self._keep("whole", self._derived(self._clauses, None))

    def called(self, args: Row) -> tuple[Predicate, Row]:
        """The predicate for a call, and the arguments that it takes."""
        for position, arg in enumerate(args if self.selectors else ()):
            if self.selects(position, arg):
                selector = position, signature(arg)
                part = self._current(selector) or self._keep(selector, self._part(position, arg))
                return part, (*args[:position], *args_of(arg), *args[position + 1 :])
        return self.whole(), args

    def _part(self, position: int, arg: Term) -> Predicate:
        numbers = sorted([*self.selectors[position, signature(arg)], *self.selectors.get((position, None), ())])
        wrapper = Struct(arg.name, tuple(Var() for _ in arg.args)) if type(arg) is Struct else arg
        template = tuple(wrapper if i == position else Var() for i in range(self.key[1]))
        return self._derived([self._clauses[number] for number in numbers], template)

    def _derived(self, clauses: list[Clause], template: Row | None) -> Predicate:
        predicate = Predicate(self.key, clauses, self._builtin, self._library, template=template)
        predicate.facts = None if self.facts is None else self.stored()
        if template is not None:
            predicate.arity = len(variables(*template))
        return predicate

    def _current(self, name: Selector | str) -> Predicate | None:
        predicate = self.predicates.get(name)
        return None if predicate is None or predicate.forgotten else predicate

    def _keep(self, name: Selector | str, predicate: Predicate) -> Predicate:
        self.predicates[name] = predicate
        return predicate
