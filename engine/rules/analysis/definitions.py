"""What one name stands for, and the predicates that calls to it are analysed as.

A call whose argument has a constant or functor that selects among the rules is a call to a *specialization*: a
predicate of its own, with only those rules, and with that wrapper taken off. So dependencies follow unification:
`can(a(X))` and `can(b(X))` are as separate, and as fast, as `can_a(X)` and `can_b(X)`. A closure selects one too, in
which its `call` is an ordinary goal: `maplist(double, Xs, Ys)` is compiled like a recursion written for `double`.
"""

from collections import defaultdict
from dataclasses import replace

from ....kb.clauses import Clause
from ....kb.declarations import Declaration
from ....kb.goals.grammar import calls_a_goal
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
    calls = [atom.args for atom in clause.goal.atoms() if calls_a_goal(atom.key)]
    called = {args[0] for args in calls if len(args) > 1 and type(args[0]) is Var}
    return [position for position, arg in enumerate(args_of(clause.head)) if arg in called] if called else []


def _applied(clause: Clause, position: int, closure: Term) -> Clause:
    parameter = args_of(clause.head)[position]
    values = {parameter: rename(closure)} if type(parameter) is Var else {}
    return replace(clause, head=substitute(clause.head, values), body=substitute(clause.body, values))


class Definition:
    """The clauses, stored facts or builtin behind one name."""

    def __init__(
        self,
        key: Key,
        clauses: list[Clause],
        builtin: Builtin | None,
        library: bool,
        has_facts: bool,
        best: tuple[int, str] | None = None,
        declaration: Declaration | None = None,
    ) -> None:
        has_values = declaration and declaration.key is not None and len(declaration.key) < key[1]
        self.keyed = declaration if has_values else None
        self.key, self.has_facts, self.best = key, has_facts, best
        self.is_stored = not clauses and not builtin and not best
        self._clauses, self._builtin, self._library = clauses, builtin, library
        self._selectors: dict[Selector, list[int]] = defaultdict(list)  # the numbers of the clauses with each
        for number, clause in enumerate(clauses):
            for position, arg in enumerate(args_of(clause.head)):
                self._selectors[position, signature(arg)].append(number)
        self._closures = {position for clause in clauses for position in _closures(clause)}

    def selects(self, position: int, arg: Term) -> bool:
        """Whether a call with this argument at this position goes to a specialization."""
        if (mark := signature(arg)) is None or (self.best and position == self.best[0]):
            return False
        if self.keyed and position not in (self.keyed.key or ()):  # a rival answer may come from any of the rules
            return False
        return position in self._closures or (not self._library and (position, mark) in self._selectors)

    def selecting_position(self, args: Row) -> int | None:
        """The first position at which a call's arguments select a specialization, if any."""
        return next((i for i, arg in enumerate(args) if self.selects(i, arg)), None) if self._selectors else None

    def general(self) -> Predicate:
        """A new predicate with all of the clauses."""
        return Predicate(self.key, self._clauses, self._builtin, self._library, best=self.best, keyed=self.keyed)

    def specialized(self, position: int, arg: Term) -> Predicate:
        """A new predicate for the calls that have the constant or functor of `arg` at `position`."""
        numbers = sorted(n for mark in (signature(arg), None) for n in self._selectors.get((position, mark), ()))
        clauses = [self._clauses[number] for number in numbers]
        wrapper = Struct(arg.name, tuple(Var() for _ in arg.args)) if type(arg) is Struct else arg
        template = tuple(wrapper if i == position else Var() for i in range(self.key[1]))
        if position in self._closures:
            clauses = [_applied(clause, position, wrapper) for clause in clauses]
        predicate = Predicate(self.key, clauses, self._builtin, self._library, template=template, best=self.best)
        predicate.arity, predicate.keyed = len(variables(*template)), self.keyed
        return predicate
