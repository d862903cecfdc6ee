"""`generalize`: explanation-based generalization (Mitchell, Keller and Kedar-Cabelli 1986)."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ...kb.clauses import Clause
from ...kb.errors import KBError, Source
from ...kb.goals import conjoin
from ...kb.syntax.lexer import is_variable_name
from ...kb.syntax.writer import write, write_all, write_clause
from ...kb.terms import Term, Var, args_of, indicated_key, key_of, struct, variables
from ...kb.unify import match, resolve, substitute
from ..core.answers import RULE_HEADING
from ..core.base import Base
from ..explain.prover import prove
from ..report.model import Block, Node
from ..report.result import Result
from .conditions.naming import telling_names
from .conditions.tidying import Tidied, tidy
from .conditions.unfolding import Leaf, example_values, unfold


@dataclass(repr=False)
class Generalization(Result):
    """The rule that an example's proof shows. There is none if the goal does not hold."""

    example: Term
    head: Term | None = None
    conditions: list[Term] | None = None

    @property
    def found(self) -> bool:
        return self.head is not None

    @property
    def rule(self) -> str | None:
        """As it would stand in a file."""
        return None if self.head is None else write_clause(Clause(self.head, conjoin(self.conditions or [])))

    def report(self) -> list[Block]:
        if self.rule is None:
            return [Node(f"`{write(self.example)}` does not hold, so there is no proof to generalize", style="bad")]
        note = ["% the example is a stored fact, so no rule explains it"] if self.conditions == [self.head] else []
        return [Node(line) for line in [*self.rule.split("\n"), *note]]

    def to_sympy(self) -> list[Any]:
        """The conditions that are only about numbers, as sympy relations. It is `[false]` if there is no rule."""
        from ..constraints.symbolic import as_sympy

        return as_sympy(["fail"] if self.conditions is None else self.conditions)

    def to_json(self) -> dict[str, Any]:
        if self.head is None:
            return {"head": None, "conditions": None, "rule": None}
        head, *conditions = write_all([self.head, *(self.conditions or [])])
        return {"head": head, "conditions": conditions, "rule": self.rule}

    def own_format(self, suffix: str) -> str | None:
        return f"{RULE_HEADING} from: {write(self.example)}\n{self.rule or ''}\n" if suffix in (".kb", ".pl") else None


def generalize(base: Base, goal: Term, source: Source | None = None) -> Generalization:
    with base:
        base.check_query(goal, source)
        if type(goal) is Var or base.kind_of(key_of(goal)) != "user":
            advice = "write a rule whose body it is, and generalize that rule's head"
            raise KBError(f"`generalize` takes one goal that facts or rules define; {advice}", source)
        if (proof := prove(base, goal)) is None:
            return Generalization(goal)
        root = Leaf(struct(key_of(goal)[0], *[Var("X") for _ in args_of(goal)]), proof)
        is_operational = operational(base)
        leaves, bindings = unfold(base, [root], lambda leaf: leaf.proof is not proof and is_operational(leaf))
        head, found = resolve(root.goal, bindings), [leaf.goal for leaf in leaves]
        conditions, solved = tidy(base, found, variables(head), example_values(leaves)) or Tidied(found, {})
        head = resolve(head, solved)
        names = telling_names([*conditions, head], _written_names(head, conditions, proof.clause))
        return Generalization(proof.goal, substitute(head, names), [substitute(each, names) for each in conditions])


def operational(base: Base) -> Callable[[Leaf], bool]:
    """A test for the goals at which generalization stops: those declared `operational`, and the library's."""
    declared = {indicated_key(statement.subject or "") for statement in base.store.statements("operational")}
    return lambda leaf: key_of(leaf.goal) in declared or base.kind_of(key_of(leaf.goal)) != "user"


def _written_names(head: Term, conditions: list[Term], rule: Clause | None) -> dict[Var, str]:
    """The head's variables are called what the rule's author called them."""
    names: dict[Var, str] = {}
    used = set(variables(*conditions))
    for written, value in (rule and match(rule.head, head) or {}).items():
        if type(value) is Var and (name := written.name.lstrip("_") if value in used else written.name).strip("_"):
            names.setdefault(value, name if is_variable_name(name) else written.name)
    return names
