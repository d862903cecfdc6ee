"""What each aggregate makes of the distinct solutions of its goal."""

from collections.abc import Sequence
from typing import Any

from ....kb.dates import read_date
from ....kb.errors import EvaluationError, ReadError, Source
from ....kb.syntax.writer import write
from ....kb.terms import Row, Struct, Term, Var, in_standard_order, is_number, key_of, make_list, row_order
from .arithmetic import BadValue, not_a_date, quotient, rounded, total
from .order import extreme_texts

FORMS = "count, sum(E), min(E), max(E), mean(E), min(E, W), max(E, W), bag(T) or set(T)"
KINDS = {("count", 0), ("sum", 1), ("mean", 1), ("bag", 1), ("set", 1), ("min", 1), ("max", 1), ("min", 2), ("max", 2)}
COUNTING = ("count", "sum", "mean", "bag")  # those that a repeated solution would change
NUMERIC = ("sum", "mean", "min", "max")

ONLY = "only"  # what the condition of `->` hands to its branch: there may be one at most


def check_form(form: Term, source: Source | None) -> None:
    if type(form) is Var or key_of(form) not in KINDS:
        raise ReadError(f"`{write(form)}` is no aggregate; write {FORMS}", source)


def fold(kind: str, rows: Sequence[Row]) -> Term | None:
    """The aggregate of one row of template values for each solution, or None if it has none."""
    if kind == "count":
        return len(rows)
    values = [row[0] for row in rows]
    if kind == "sum":
        return rounded(total(values))
    if kind in ("bag", "set"):
        return make_list(in_standard_order(values if kind == "bag" else set(values)))
    if not rows:
        return None
    if kind == "mean":
        return quotient(total(values), len(values))
    return _only(values) if kind == ONLY else _extreme(kind, rows, values)


def _extreme(kind: str, rows: Sequence[Row], values: list[Any]) -> Term:
    """Of numbers, of dates or of other texts. Of tied witnesses, the first in standard order."""
    kinds, pick = set(map(type, values)), min if kind == "min" else max
    if not kinds <= {int, float} and (kinds != {str} or "null" in values):
        odd = "null" if "null" in values else next(v for v in values if not is_number(v))
        raise not_a_date(odd) if odd == "null" and any(map(read_date, values)) else BadValue(odd, "a number")
    best = extreme_texts(kind, values) if str in kinds else {pick(values)}
    if len(rows[0]) == 1:
        return pick(best)
    witness, value = in_standard_order([row[::-1] for row in rows if row[0] in best], row_order)[0]
    return Struct(kind, (value, witness))


def _only(values: list[Term]) -> Term:
    first, *others = in_standard_order(set(values))
    if others:
        raise EvaluationError(
            f"the condition of `->` holds in several ways (`{write(first)}`, `{write(others[0])}`), so the branch "
            "would depend on the order of the facts; write `(C, T ; not C, E)` for all of them, or pick with `min`"
        )
    return first
