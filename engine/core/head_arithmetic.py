"""Arithmetic or an aggregate in a rule's head or in a call. It is kept as a term, where a number was probably meant.

The same terms are ordinary data in a pair such as `Key-Value`, and in a program that works on expressions.
"""

from collections.abc import Iterator

from ...kb.clauses import Clause
from ...kb.goals import Aggregate, Atom
from ...kb.store import Store
from ...kb.syntax.writer import write
from ...kb.terms import Key, Struct, Term, Var, args_of, is_number, key_of, subterms, variables
from ..rules import FUNCTIONS, aggregate_of

_PAIRING = ("-", "/")  # these also join the two halves of a pair
_SAMPLE = 32  # facts of a relation that show what a column holds
_TAGS = ("integer", "float")  # functions whose names more often label a value


def unevaluated(rule: Clause, store: Store) -> str | None:
    """A warning about the first term in a rule that looks as if it was meant to be worked out."""
    for position, arg in enumerate(args_of(rule.head)):
        for term in _outermost_operations(arg):
            if _seems_numeric(term, rule, store) and not _is_symbolic(rule, position, store):
                form = "count" if term.name == "count" else write(term)
                remedy = f"aggregate_all({form}, Goal, Result)" if _is_aggregate(term) else f"Result is {form}"
                return f"`{write(term)}` in a head is a term, and is not worked out; write `{remedy}` in the body"
    return _unevaluated_in_body(rule, store)


def _unevaluated_in_body(rule: Clause, store: Store) -> str | None:
    """A warning about the first call that has arithmetic where its predicate has only numbers, as in `at(T - 1)`."""
    for atom in rule.goal.atoms():
        for position, arg in enumerate(atom.args):
            if _is_operation(arg) and _takes_numbers(atom.key, position, rule, store):
                problem = f"`{write(arg)}` in `{write(atom.term)}` is a term, and is not worked out"
                return f"{problem}; write `Value is {write(arg)}`, and pass `Value`"
    return None


def _takes_numbers(key: Key, position: int, caller: Clause, store: Store) -> bool:
    """Whether a predicate seems to take only numbers at a position.

    Its first facts must all have a number there. It must also have no rules, or be the caller's own predicate with no
    compound there in any head.
    """
    rows = store.relations[key].first_rows(_SAMPLE) if key in store.relations else []
    if not rows or not all(is_number(row[position]) for row in rows):
        return False
    heads = [args_of(rule.head)[position] for rule in store.rules(key)]
    return not heads or (key == caller.key and Struct not in map(type, heads))


def _is_aggregate(term: Struct) -> bool:
    return len(term.args) == 1 and (term.name == "count" or _gives_number(term))


def _gives_number(form: Term) -> bool:
    kind = aggregate_of(form)
    return form == "count" or (kind is not None and kind.takes != "terms")


def _is_operation(term: Term) -> bool:
    return type(term) is Struct and ((key_of(term) in FUNCTIONS and term.name not in _TAGS) or _is_aggregate(term))


def _outermost_operations(arg: Term) -> Iterator[Struct]:
    pending = [arg]
    for term in pending:
        if type(term) is Struct and _is_operation(term):
            yield term
        else:
            pending += args_of(term)


def _seems_numeric(term: Struct, rule: Clause, store: Store) -> bool:
    """Whether the term is made of operations on what the rule's body shows, or allows, to be numbers."""
    if not all(type(part) is Var or is_number(part) or _is_operation(part) for part in subterms(term)):
        return False
    if term.name == "count":
        return not term.ground and bool(rule.goal.conjuncts)
    known = [_holds_number(variable, rule, store) for variable in variables(term)]
    if False in known:
        return False
    if _is_aggregate(term):
        return not term.ground and bool(rule.goal.conjuncts)
    if term.name.isalpha() and len(term.args) == 1:
        return bool(known) and all(known)
    if all(part.name in _PAIRING for part in subterms(term) if type(part) is Struct):
        is_one_record = any(set(variables(term)) <= set(atom.variables) for atom in rule.goal.atoms())
        return bool(known) and (is_number(term.args[-1]) or (all(known) and not is_one_record))
    return True


def _holds_number(variable: Var, rule: Clause, store: Store) -> bool | None:
    """Whether a variable is a number, judging by the rule's arithmetic and a fact of each relation; None if unknown."""
    for goal in rule.goal.walk():
        if isinstance(goal, Aggregate) and goal.result is variable and _gives_number(goal.form):
            return True
        if isinstance(goal, Atom) and variable in goal.variables:
            if goal.is_evaluation or goal.is_comparison:
                return True
            if variable in goal.args and goal.key in store.relations:
                for row in store.relations[goal.key].first_rows(1):
                    return is_number(row[goal.args.index(variable)])
    return None


def _is_symbolic(rule: Clause, position: int, store: Store) -> bool:
    """Whether the predicate takes expressions apart, or some rule calls it with one at this position."""
    rules = store.rules(rule.key)
    if sum(_is_operation(args_of(other.head)[0]) for other in rules) > 1:
        return True
    for other in rules:
        head = args_of(other.head)
        own_calls = [atom for atom in other.goal.atoms() if atom.key == rule.key]
        takes_two = _is_operation(head[0]) and sum(call.args[0] in args_of(head[0]) for call in own_calls) > 1
        if takes_two or sum(map(_is_operation, head)) > 1:
            return True
    calls = [atom for other in store.all_rules() for atom in other.goal.atoms() if atom.key == rule.key]
    return any(_is_operation(call.args[position]) for call in calls)
