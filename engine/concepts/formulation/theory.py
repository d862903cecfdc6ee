"""All that a concept's definition depends on, other than facts."""

from collections.abc import Sequence
from zlib import crc32

from ....kb.goals import conjoin
from ....kb.syntax.writer import write_all
from ....kb.terms import Term, Var, args_of, key_of, subterms
from ...constraints import is_arithmetic
from ...core.base import Base
from ...planning.domain import operators
from ...planning.steps import is_computed
from .objects import swapped


class Theory:
    """The operators, as any can make a condition transient, and the rules beneath a goal and its plan's steps."""

    def __init__(self, base: Base, concept: str, goal: Term, steps: Sequence[Term]) -> None:
        self._base, self._goal, self._operators = base, goal, operators(base)
        self._statements = [
            each for word in ("operator", "operational", "never") for each in base.store.statements(word)
        ]
        taken = {key_of(step) for step in steps}
        goals = [goal, *[each.subject or "true" for each in base.store.statements("never")]]
        for operator in self._operators:
            if operator.key in taken:
                goals += [operator.precondition, *[effect.condition for effect in operator.effects]]
        rules = [rule for key in base.program.dependencies(conjoin(goals)) for rule in base.store.rules(key)]
        self._rules = [rule for rule in rules if rule.owner is None or rule.owner.subject != concept]

    @property
    def checksum(self) -> str:
        """A hash that ignores order, layout and the names of variables, and so is the same after `save` and `load`."""
        texts = sorted(write_all(part.identity) for parts in (self._statements, self._rules) for part in parts)
        return f"v{crc32(ascii(texts).encode()):08x}"

    @property
    def constants(self) -> set[Term]:
        """What the operators and the user's rules name, and the predicates that the goal passes to a `call`."""
        terms = [rule.term for rule in self._rules if rule.owner is None]
        terms += [term for operator in self._operators for term in operator.statement.identity[1:]]
        dependencies = self._base.program.dependencies
        used = dependencies(self._goal)
        names = {name for name, _ in used}.intersection(subterms(self._goal))
        terms += [name for name in names if not used <= dependencies(swapped(self._goal, name, Var()))]
        parts = list(subterms(*terms))
        plain = [arg for part in parts if not (is_arithmetic(part) or is_computed(part)) for arg in args_of(part)]
        return {part for part in parts if type(part) is str} | {arg for arg in plain if type(arg) is int}
