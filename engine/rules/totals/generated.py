"""Makes the predicates and literals that the rewriting adds to a component."""

from collections.abc import Callable, Sequence

from ....kb.repeats import repeats_of
from ....kb.terms import InternalName, Row, Term, Var
from ..analysis.literals import Absent, Call, Component, Literal, Predicate, Rule
from ..builtins import Mode
from .flow import Flow


class Generator:
    """Most of what it makes are helpers of the component. What may recur outside it is left to be analysed."""

    def __init__(self, flow: Flow, component: Component) -> None:
        self._flow, self.component = flow, component
        self.consulted: list[Predicate] = []  # relations whose absence the rewriting relied on

    def is_pending(self, predicate: Predicate) -> bool:
        """Whether a call to it may lead back to the component that is being rewritten."""
        return predicate.cyclic and predicate.component is self.component

    def helper(self, original: Predicate, arity: int, rules: Sequence[Rule] = ()) -> Predicate:
        """A helper that is in no recursion. Messages show it as the original."""
        helper = _made_from(original, arity)
        helper.helper, helper.rules, helper.component = True, list(rules), self.component
        return helper

    def variant(self, original: Predicate, extra: int = 0, stands_alone: bool = False) -> Predicate:
        """A predicate for rules like the original's, with `extra` more arguments. It recurs if the original does.

        With `stands_alone`, those rules will call nothing that is pending, even if the original's do.
        """
        if original.cyclic and (stands_alone or not self.is_pending(original)):
            return _made_from(original, original.arity + extra)
        variant = self.helper(original, original.arity + extra)
        variant.cyclic = original.cyclic
        return variant

    def absent(self, call: Call, goals: list[Literal], within: Rule) -> Absent:
        """The negation of some goals, for given values of the variables of a call, which messages show for it."""
        helper = self.helper(call.predicate, len(call.args), [Rule(call.args, goals, within.clause)])
        return Absent(Call(helper, call.args), call.variables)

    def repeats(self, predicate: Predicate) -> Predicate | None:
        """The repeated facts of a stored relation, unless it has never had any or is declared `repeats: merge`."""
        if not predicate.stored or self._flow.declared(predicate, "merge"):
            return None
        self.consulted.append(repeats := self._flow.names.predicate(repeats_of(predicate.key)))
        if self._flow.names.store.defines(repeats.key):
            return repeats
        return predicate if self._flow.declared(predicate, "unresolved") else None  # format 1 did not save which


def _made_from(original: Predicate, arity: int) -> Predicate:
    return Predicate((InternalName(original.key[0]), arity), library=original.library, original=original)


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
