"""Unification and substitution. Bindings are plain dictionaries, and terms are never mutated."""

from collections.abc import Iterable, Iterator, Mapping
from typing import TypeAlias

from .terms import Row, Struct, Term, Var, is_ground, occurrences, variables

Bindings: TypeAlias = dict[Var, Term]

_NUMBERED: dict[int, Var] = {}


def walk(term: Term, bindings: Mapping[Var, Term]) -> Term:
    """Follow a variable to its value, at the top only."""
    while type(term) is Var and term in bindings:
        term = bindings[term]
    return term


def unify(left: Term, right: Term, bindings: Mapping[Var, Term] | None = None) -> Bindings | None:
    """A copy of the bindings, extended so that `resolve` makes both terms equal. None if there is none.

    Where two variables meet, the left one is bound to the right one.
    """
    return unify_rows((left,), (right,), bindings)


def unify_rows(left: Row, right: Row, bindings: Mapping[Var, Term] | None = None) -> Bindings | None:
    extended = dict(bindings) if bindings else {}
    return extended if bind(left, right, extended) else None


def bind(left: Row, right: Row, bindings: Bindings) -> bool:
    """Unify two rows, with the occurs check, adding to `bindings`. If it returns False, those must be discarded."""
    pairs = list(zip(left, right))
    for a, b in pairs:
        a, b = walk(a, bindings), walk(b, bindings)
        if a is b:
            continue
        if type(b) is Var and type(a) is not Var:
            a, b = b, a
        if type(a) is Var:
            if type(b) is Struct and _occurs(a, b, bindings):
                return False
            bindings[a] = b
        elif type(a) is Struct and type(b) is Struct:
            if a.name != b.name or len(a.args) != len(b.args):
                return False
            pairs += zip(a.args, b.args)
        elif a != b:
            return False
    return True


def _occurs(variable: Var, term: Struct, bindings: Bindings) -> bool:
    pending: list[Term] = [] if term.ground else [term]
    seen: set[Var] = set()
    while pending:
        found = set(occurrences([pending.pop()])) - seen
        seen |= found
        pending += [bindings[other] for other in found if other in bindings]
    return variable in seen


def resolve(term: Term, bindings: Mapping[Var, Term]) -> Term:
    """Apply the result of unification, following chains of variables."""
    while type(term) is Var and term in bindings:
        term = bindings[term]
    return term if type(term) is not Struct or term.ground else _rebuilt(term, bindings, again=True)


def resolve_row(row: Iterable[Term], bindings: Mapping[Var, Term]) -> Row:
    return tuple([resolve(term, bindings) for term in row])


def substitute(term: Term, values: Mapping[Var, Term]) -> Term:
    """Replace variables all at once: the values are left as they are."""
    if type(term) is Var:
        return values.get(term, term)
    return term if type(term) is not Struct or term.ground else _rebuilt(term, values, again=False)


def _rebuilt(term: Struct, values: Mapping[Var, Term], again: bool) -> Term:
    """A compound with values for its variables, and with `again` for those of the values too. It does not recurse."""
    outer: list[tuple[str, Iterator[Term], list[Term]]] = []
    name, remaining = term.name, iter(term.args)
    done: list[Term] = []
    while True:
        for arg in remaining:
            if type(arg) is Var and not again:
                done.append(values.get(arg, arg))
                continue
            while type(arg) is Var and arg in values:
                arg = values[arg]
            if type(arg) is Struct and not arg.ground:
                outer.append((name, remaining, done))
                name, remaining, done = arg.name, iter(arg.args), []
                break
            done.append(arg)
        else:
            built = Struct(name, tuple(done))
            if not outer:
                return built
            name, remaining, done = outer.pop()
            done.append(built)


def substitute_row(row: Iterable[Term], values: Mapping[Var, Term]) -> Row:
    return tuple([substitute(term, values) for term in row])


def match(pattern: Term, term: Term, bindings: Mapping[Var, Term] | None = None) -> Bindings | None:
    """One-way unification: bindings under which `substitute` turns the pattern into the term."""
    extended = dict(bindings) if bindings else {}
    pairs = [(pattern, term)]
    for a, b in pairs:
        if type(a) is Var:
            if extended.setdefault(a, b) != b:
                return None
        elif type(a) is Struct and type(b) is Struct and a.name == b.name and len(a.args) == len(b.args):
            pairs += zip(a.args, b.args)
        elif a != b:
            return None
    return extended


def renaming(*terms: Term) -> Bindings:
    """A fresh variable of the same name for each variable."""
    return {variable: Var(variable.name) for variable in variables(*terms)}


def rename(term: Term) -> Term:
    return substitute(term, renaming(term))


def apart(row: Row) -> Row:
    """The row with each variable replaced by a fresh one, so that it shares none with any other term."""
    return row if all(map(is_ground, row)) else substitute_row(row, renaming(*row))


def numbered(index: int) -> Var:
    """The variable that stands in a given place in every canonical row."""
    return _NUMBERED.get(index) or _NUMBERED.setdefault(index, Var(f"_{index + 1}"))


def canonical(row: Row) -> Row:
    """The row with its variables numbered, so that rows which differ only in variable names are equal."""
    found = variables(*row)
    return substitute_row(row, {variable: numbered(i) for i, variable in enumerate(found)}) if found else row
