"""What one name stands for, and the predicates that calls to it are analysed as.

A call whose argument has a constant or functor that selects among the rules is a call to a *part*: a predicate of its
own, with only those rules, and with that wrapper taken off. So dependencies follow unification: `can(a(X))` and
`can(b(X))` are as separate, and as fast, as `can_a(X)` and `can_b(X)`. A closure selects a part too, in which its
`call` is an ordinary goal: `maplist(double, Xs, Ys)` is compiled like a recursion written for `double`.
"""

from collections import defaultdict
from dataclasses import replace

from ....kb.clauses import Clause
from ....kb.relation import Relation
from ....kb.terms import CONS, Key, Row, Struct, Term, Var, args_of, key_of, variables
from ....kb.unify import rename, substitute
from ..builtins import Builtin
from .literals import Predicate

Selector = tuple[int, object]  # a position, and the signature there


def signature(term: Term) -> object:
    """What a head's argument tells clauses apart by: a constant, or a functor other than a list's."""
    if type(term) is Struct:
        return None if term.name == CONS or not term.args else key_of(term)
    return None if type(term) is Var else term


def _closures(clause: Clause) -> list[int]:
    """The positions of its head that its body calls with further arguments."""
    calls = [atom.args for atom in clause.goal.atoms() if atom.key[0] == "call"]
    called = {args[0] for args in calls if len(args) > 1 and type(args[0]) is Var}
    return [position for position, arg in enumerate(args_of(clause.head)) if arg in called] if called else []


def _applied(clause: Clause, position: int, closure: Term) -> Clause:
    parameter = args_of(clause.head)[position]
    values = {parameter: rename(closure)} if type(parameter) is Var else {}
    return replace(clause, head=substitute(clause.head, values), body=substitute(clause.body, values))


class Definition:
    def __init__(self, key: Key, clauses: list[Clause], builtin: Builtin | None, library: bool) -> None:
        self.key = key
        self.facts: Relation | None = None
        self.predicates: dict[Selector | str, Predicate] = {}
        self._clauses, self._builtin, self._library = clauses, builtin, library
        self.selectors: dict[Selector, list[int]] = defaultdict(list)  # the clauses with each
        for number, clause in enumerate(clauses):
            for position, arg in enumerate(args_of(clause.head)):
                self.selectors[position, signature(arg)].append(number)
        self._closures = {position for clause in clauses for position in _closures(clause)}

    def selects(self, position: int, arg: Term) -> bool:
        if (mark := signature(arg)) is None:
            return False
        return position in self._closures or (not self._library and (position, mark) in self.selectors)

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
        numbers = sorted(n for mark in (signature(arg), None) for n in self.selectors.get((position, mark), ()))
        clauses = [self._clauses[number] for number in numbers]
        wrapper = Struct(arg.name, tuple(Var() for _ in arg.args)) if type(arg) is Struct else arg
        template = tuple(wrapper if i == position else Var() for i in range(self.key[1]))
        if position in self._closures:
            clauses = [_applied(clause, position, wrapper) for clause in clauses]
        return self._derived(clauses, template)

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
