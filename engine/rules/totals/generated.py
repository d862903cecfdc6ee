"""Makes the predicates and literals that the rewriting adds to a component."""

from collections.abc import Callable, Sequence
from typing import cast

from ....kb.clauses import Clause
from ....kb.goals import conjoin
from ....kb.repeats import repeats_of
from ....kb.terms import InternalName, Row, Struct, Term, Var, variables
from ....kb.unify import substitute
from ..analysis.literals import Absent, Call, Component, Evaluate, Literal, Predicate, Rule
from ..builtins import Mode
from .flow import Flow, bound_by, called_goal

CHECK = InternalName("check for equal amounts")  # stands for the body of a clause in the rules made to check it
ORIGIN_OF = InternalName("origin of")  # wraps the template of a `bag` that is to list origins
READY = 1  # the value of a signal


class Generator:
    """Most of what it makes are helpers of the component. What may recur outside it is left to be analysed."""

    def __init__(self, flow: Flow, component: Component) -> None:
        self._flow, self.component = flow, component
        self.made: list[Predicate] = []
        self.consulted: list[Predicate] = []  # relations whose absence the rewriting relied on

    def is_pending(self, predicate: Predicate) -> bool:
        """Whether a call to it may lead back to the component that is being rewritten."""
        return predicate.cyclic and predicate.component is self.component

    def _made_from(self, original: Predicate, arity: int) -> Predicate:
        self.made.append(Predicate((InternalName(original.key[0]), arity), library=original.library, original=original))
        return self.made[-1]

    def helper(self, original: Predicate, arity: int, rules: Sequence[Rule] = ()) -> Predicate:
        """A helper that is in no recursion. Messages show it as the original."""
        helper = self._made_from(original, arity)
        helper.helper, helper.rules, helper.component = True, list(rules), self.component
        return helper

    def derivable(self, original: Predicate, arity: int, rules: Sequence[Rule]) -> Predicate:
        """A predicate with a component of its own, so that it can be derived once where several goals read it all."""
        made = self._made_from(original, arity)
        made.rules = list(rules)
        return made

    def variant(self, original: Predicate, extra: int = 0, stands_alone: bool = False) -> Predicate:
        """A predicate for rules like the original's, with `extra` more arguments. It recurs if the original does.

        With `stands_alone`, those rules will call nothing that is pending, even if the original's do.
        """
        if original.cyclic and (stands_alone or not self.is_pending(original)):
            return self._made_from(original, original.arity + extra)
        variant = self.helper(original, original.arity + extra)
        variant.cyclic = original.cyclic
        return variant

    def signalling(self, original: Predicate, args: Row, goals: list[Literal], clause: Clause) -> Call:
        """A call that holds when the goals do. It binds `args`, and last a signal that another call can wait for."""
        return Call(self.helper(original, len(args) + 1, [Rule((*args, READY), goals, clause)]), (*args, Var()))

    def in_turn(
        self, original: Predicate, args: Row, first: list[Literal], then: list[Literal], clause: Clause
    ) -> list[Literal]:
        """Two conjunctions that share `args`. The second runs only where the first holds, whatever the estimates."""
        signalling = self.signalling(original, args, first, clause)
        waiting = self.helper(original, len(args) + 1, [Rule(signalling.args, then, clause)])
        waiting.awaited, waiting.raises = {len(args)}, True
        return [signalling, Call(waiting, signalling.args)]

    def absent(self, call: Call, goals: list[Literal], within: Rule) -> Absent:
        """The negation of some goals, for given values of the variables of a call, which messages show for it."""
        helper = self.helper(call.predicate, len(call.args), [Rule(call.args, goals, within.clause)])
        return Absent(Call(helper, call.args), call.variables)

    def occurrences(self, call: Call, amounts: list[Var], clause: Clause) -> Call:
        """A call whose last argument numbers the amounts that one answer of a `call/N` stands for.

        Its goal is known only as it runs. So it is then run inside a sum of ones, which is rewritten like any other.
        """
        bound, library_call = bound_by(call), self._flow.names.library_call
        copies = {amount: Var() for amount in amounts if amount in bound and amount is not call.args[0]}
        goals, one = [substitute(called_goal(call), copies)], cast(Term, 1)
        for amount, copy in copies.items():
            goals += [Struct("==", (amount, copy)), Struct("number", (copy,))]
            one = Struct("+", (one, Struct("*", (0, copy))))
        ones, answers, most, index = Var(), Var(), Var(), Var()
        counting: list[Literal] = [Evaluate(answers, 1)]
        if len(bound) < len(call.variables):  # branches that bind different variables give an answer each already
            counting = [library_call("call", Struct("aggregate_all", ("count", conjoin(goals), answers)))]
        body: list[Literal] = [
            library_call("call", Struct("aggregate_all", (Struct("sum", (one,)), conjoin(goals), ones))),
            *counting,
            Evaluate(most, Struct("max", (Struct("-", (ones, answers)), 0))),
            library_call("between", 0, most, index),
        ]
        args = (*variables(*bound, *call.variables), index)
        helper = self.helper(call.predicate, len(args), [Rule(args, body, clause)])
        helper.awaited = set(range(len(bound)))
        return Call(helper, args)

    def origins_of(self, call: Call, amount: Var, clause: Clause) -> Call:
        """A call whose last argument lists the origins that the goal of a `call/N`, if written out, gives an amount."""
        copy, args = Var(), (*call.variables, Var())
        goals = [substitute(called_goal(call), {amount: copy}), Struct("==", (amount, copy))]
        listing = Struct("aggregate_all", (Struct("bag", (Struct(ORIGIN_OF, (copy,)),)), conjoin(goals), args[-1]))
        rule = Rule(args, [self._flow.names.library_call("call", listing)], clause)
        helper = self.helper(call.predicate, len(args), [rule])
        helper.awaited = set(range(len(call.variables)))
        return Call(helper, args)

    def repeats(self, predicate: Predicate) -> Predicate | None:
        """The repeated facts of a stored relation, unless it has never had any or is declared `repeats: merge`."""
        if not predicate.stored or self._flow.declared(predicate, "merge"):
            return None
        self.consulted.append(repeats := self._flow.names.predicate(repeats_of(predicate.key)))
        if self._flow.names.store.defines(repeats.key):
            return repeats
        return predicate if self._flow.declared(predicate, "unresolved") else None  # format 1 did not save which


def computation(function: Callable[..., Term], args: Row, result: Var) -> Call:
    """A literal that binds `result` to the function's value."""
    mode = Mode(tuple(range(len(args))), lambda *values: [(function(*values),)])
    return Call(Predicate.internal((InternalName("origin"), len(args) + 1), mode), (*args, result))


def refusal(check: Callable[..., None], args: Row) -> Call:
    """A literal that never holds, and is there for the error that `check` may raise."""

    def run(*values: Term) -> list[Row]:
        check(*values)
        return []

    return Call(Predicate.internal((InternalName("refusal"), len(args)), Mode(tuple(range(len(args))), run)), args)
