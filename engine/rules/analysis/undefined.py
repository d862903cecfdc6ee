"""Undefined predicates, where their being empty could make a goal true or a result wrong.

In a plain goal a misspelt name only loses answers, and draws a warning. Under a negation or an aggregate it would grant
what it was meant to forbid, so there the call becomes one that raises an error. So does a call through `call/N`, whose
name no warning has seen.
"""

from collections.abc import Callable, Iterable
from typing import NoReturn, TypeAlias

from ....kb.store import Store
from ....kb.syntax.writer import write_key
from ....kb.terms import InternalName, Key, is_internal
from ..builtins import Mode
from ..builtins.aggregates import ONLY
from ..builtins.unsupported import refusal
from ..errors import StoreError
from .literals import Absent, Aggregation, Call, Predicate, Rule, Undefined, calls_in

Suggest: TypeAlias = Callable[[Key, Store], str]  # the nearest names in a store, to append to a message

_OPTIONAL = ("subtype", 2)  # the library's `instance_of` asks it, and a flat hierarchy has none


class UndefinedError(StoreError):
    def __init__(self, undefined: Undefined, risk: str, suggest: Suggest) -> None:
        super().__init__(undefined.source)
        self._key, self._risk, self._suggest = undefined.key, risk, suggest

    def describe(self, store: Store) -> str:
        if unsupported := refusal(self._key):
            return unsupported
        name = write_key(self._key)
        fault = f"`{name}` has no facts or rules, and {self._risk} depends on it"
        return f"{fault}; if it is meant to be empty, declare `relation {name}`{self._suggest(self._key, store)}"


def first_undefined(members: Iterable[Predicate], defines: Callable[[Key], bool]) -> Undefined | None:
    """An undefined predicate that a component depends on, given what is known of the components under it."""
    for member in members:
        if member.stored and not (is_internal(member.key) or defines(member.key)):
            return Undefined(member.key, None)
        for used in member.uses:
            if (found := used.component.undefined) and not (member.library and used.key == _OPTIONAL):
                callers = [clause for clause in member.clauses if found.key in clause.goal.called_keys()]
                is_placed = found.source or member.library or not callers
                return found if is_placed else found._replace(source=callers[0].source)
    return None


def refuse_undefined(rules: Iterable[Rule], suggest: Suggest) -> None:
    """Make each negation or aggregate in these rules raise an error, if it depends on an undefined predicate."""
    for rule in rules:
        for literal in rule.body:
            if isinstance(literal, Absent | Aggregation) and not literal.call.predicate.is_check:
                is_negation = isinstance(literal, Absent) or literal.kind == ONLY
                literal.call = refusing(
                    literal.call, "a negation or a condition" if is_negation else "an aggregate", suggest
                )


def is_unsupported(predicate: Predicate) -> bool:
    """Whether it is a standard Prolog predicate that is not here. Every call to one is an error."""
    return bool(predicate.stored and predicate.component.undefined and refusal(predicate.key))


def refusing(call: Call, risk: str, suggest: Suggest) -> Call:
    """The call, or if it depends on an undefined predicate, one that raises an error. `risk` is what it stands in."""
    undefined = next(filter(None, [each.predicate.component.undefined for each in calls_in([call])]), None)
    if undefined is None:
        return call

    def refuse() -> NoReturn:
        raise UndefinedError(undefined, risk, suggest)

    raising = Predicate.internal((InternalName("undefined"), len(call.args)), Mode((), refuse))
    raising.original = call.predicate
    return Call(raising, call.args)
