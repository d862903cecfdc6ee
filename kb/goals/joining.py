"""Joining and splitting goals that are held as plain terms."""

from collections.abc import Sequence

from ..terms import Struct, Term, key_of

TRUE = "true"


def conjoin(terms: Sequence[Term]) -> Term:
    result = terms[-1] if terms else TRUE
    for term in terms[-2::-1]:
        result = Struct(",", (term, result))
    return result


def disjoin(terms: Sequence[Term]) -> Term:
    result = terms[-1] if terms else "fail"
    for term in terms[-2::-1]:
        is_guarded = key_of(term) == ("->", 2)  # on its own, it would take what follows for its else branch
        result = Struct(";", (conjoin([term, TRUE]) if is_guarded else term, result))
    return result


def negate(term: Term) -> Term:
    return Struct("not", (term,))


def operands(term: Term, operator: str) -> list[Term]:
    """The parts that one binary operator joins, however they are bracketed."""
    parts, stack = [], [term]
    while stack:
        term = stack.pop()
        if type(term) is Struct and term.name == operator and len(term.args) == 2:
            stack += term.args[::-1]
        else:
            parts.append(term)
    return parts


def conjuncts(term: Term) -> list[Term]:
    return [part for part in operands(term, ",") if part != TRUE]


def negand(term: Term) -> Term | None:
    """The `G` of `not G`, or None for any other term."""
    return term.args[0] if type(term) is Struct and term.name == "not" and len(term.args) == 1 else None
