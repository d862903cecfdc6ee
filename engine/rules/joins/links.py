"""Comparisons that link the two sides of a join, rearranged so that one side's values can be sorted."""

from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple, TypeAlias

from ....kb.terms import InternalName, Struct, Term, Var, subterms, variables
from ..analysis.literals import Call, Compare, Evaluate, Literal
from ..builtins.arithmetic import COMPARISONS

Sum: TypeAlias = tuple[tuple[int, Term], ...]  # terms to add, each with a sign

DAY, SECOND = InternalName("day"), InternalName("second")  # as functions, the place of a date in time
_GAPS = {("days_between", 3): DAY, ("seconds_between", 3): SECOND}
_TERM_ORDERS = {(f"@{name}", 2): name for name in ("<", ">", "=<", ">=")}
_MAX_PARTS = 64  # of an expression that is rearranged; a longer one is left as a plain test


class JoinLink(NamedTuple):
    """It holds where the sign of `inner` less `outer` is one of `signs`."""

    inner: Sum
    signs: frozenset[int]
    outer: Sum
    # `values` compares two bare numbers or dates, `terms` uses standard order, `integers` is for `between`, and
    # `sums` is for any other arithmetic.
    kind: str

    @property
    def key(self) -> tuple[Sum, str]:
        """What the inner side is sorted by."""
        return self.inner, self.kind

    @property
    def direction(self) -> int:
        """1 if it sets a lower bound on the inner side, -1 for an upper bound, and 0 for both."""
        return sum(self.signs)


def definition_of(literal: Literal) -> tuple[Term, Term] | None:
    """The result of a goal that computes a number, and the expression for it."""
    if isinstance(literal, Evaluate):
        return literal.result, literal.expression
    if isinstance(literal, Call) and literal.predicate.library and literal.predicate.key in _GAPS:
        start, end, gap = literal.args
        if type(start) is type(end) is Var:
            unit = _GAPS[literal.predicate.key]
            return gap, Struct("-", (Struct(unit, (end,)), Struct(unit, (start,))))
    return None


def links_of(
    literal: Literal, inner: Collection[Var], outer: Collection[Var], defined: Mapping[Var, Term]
) -> list[JoinLink] | None:
    """Links that together say what a test says, or None. `defined` has the expressions for computed variables."""
    links = [_link(*comparison, inner, outer, defined) for comparison in _comparisons(literal, defined)]
    return [link for link in links if link] if links and all(links) else None


def measure_of(
    value: Var, inner: Collection[Var], outer: Collection[Var], defined: Mapping[Var, Term]
) -> JoinLink | None:
    """The link that compares a computed value with zero, if that value is the difference of the two sides."""
    return _link("<", value, 0, "sums", inner, outer, defined)


def _link(
    name: str,
    left: Term,
    right: Term,
    kind: str,
    inner: Collection[Var],
    outer: Collection[Var],
    defined: Mapping[Var, Term],
) -> JoinLink | None:
    """The link for one comparison, or None unless each term that it adds up belongs to one side."""
    signs = frozenset([sign for sign in (-1, 0, 1) if COMPARISONS[name].test(sign, 0)])
    terms = [*_terms(left, 1, defined), *_terms(right, -1, defined)]
    if kind == "values" and not all([type(side) is Var and side not in defined for side in (left, right)]):
        kind = "sums"
    own = [(sign, term) for sign, term in terms if any(v not in outer for v in variables(term))]
    others = [(-sign, term) for sign, term in terms if (sign, term) not in own]
    if name == "=\\=" or not own or not others or not all(v in inner for _, term in own for v in variables(term)):
        return None
    flip = own[0][0]
    first, second = (tuple([(flip * sign, term) for sign, term in side]) for side in (own, others))
    return JoinLink(first, frozenset([flip * sign for sign in signs]), second, kind)


def _comparisons(literal: Literal, defined: Mapping[Var, Term]) -> list[tuple[str, Term, Term, str]]:
    """The comparisons that a goal amounts to, each with the kind of link that it makes."""
    if isinstance(literal, Compare) and len(list(subterms(literal.left, literal.right))) <= _MAX_PARTS:
        name, left, right = literal.name, literal.left, literal.right
        if name in (">", ">="):
            name, left, right = "<" if name == ">" else "=<", right, left
        match defined.get(left, left) if type(left) is Var else left:
            case Struct("abs", (gap,)) if name in ("<", "=<"):
                return [(name, gap, right, "sums"), (name, Struct("-", (gap,)), right, "sums")]
        return [(name, left, right, "values")]
    if (computed := definition_of(literal)) and computed[0] not in defined and type(computed[0]) is not Struct:
        return [("=:=", *computed, "sums")]
    if isinstance(literal, Call) and literal.predicate.library and all(arg not in defined for arg in literal.args):
        key, args = literal.predicate.key, literal.args
        if key in _TERM_ORDERS and all(type(arg) is Var for arg in args):
            return [(_TERM_ORDERS[key], args[0], args[1], "terms")]
        if key == ("between", 3) and all(type(arg) is Var for arg in args):
            return [("=<", args[0], args[2], "integers"), ("=<", args[2], args[1], "integers")]
    return []


def _terms(expression: Term, sign: int, defined: Mapping[Var, Term]) -> Iterator[tuple[int, Term]]:
    """The terms that an expression adds up."""
    match expression:
        case Var() if expression in defined:
            others = {variable: term for variable, term in defined.items() if variable is not expression}
            yield from _terms(defined[expression], sign, others)
        case Struct("+" | "-" as name, (left, right)):
            yield from _terms(left, sign, defined)
            yield from _terms(right, sign if name == "+" else -sign, defined)
        case Struct("-", (negated,)):
            yield from _terms(negated, -sign, defined)
        case _:
            yield sign, expression
