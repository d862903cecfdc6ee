"""What explanations need to know of a concept's rule: its conditions on the other participants, and who those were."""

from ...kb.clauses import Clause, conjuncts
from ...kb.terms import InternalName, Var, args_of, key_of
from ...kb.unify import Bindings

RECOGNIZED = ("recognized", 2)
# True of everything, so never shown. It lists the objects when no condition does.
ANY_OBJECT = (InternalName("object"), 1)


def context_goals(clause: Clause) -> set[int]:
    """Their places among the conjuncts of the body, in which they come last."""
    if clause.owner is None or clause.owner.word != "concept" or "context" not in clause.owner.sections:
        return set()
    own = ("structural", "assumptions") if key_of(clause.head) == RECOGNIZED else ("functional",)
    return set(range(sum(len(clause.owner.items(section)) for section in own), len(conjuncts(clause.body))))


def participants(clause: Clause) -> Bindings:
    """The object of the example's plan that each variable of the rule stood for."""
    pairs = clause.owner.items("objects") if clause.owner and clause.owner.word == "concept" else []
    return {variable: thing for variable, thing in map(args_of, pairs) if type(variable) is Var}
