"""The table of aggregates: how each is written, and what it makes of the distinct solutions of its goal."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Literal, NamedTuple, TypeAlias

from ....kb.dates import read_date
from ....kb.errors import EvaluationError, ReadError, Source
from ....kb.syntax.writer import write
from ....kb.terms import Row, Struct, Term, Var, args_of, in_standard_order, is_number, key_of, make_list, row_order
from .arithmetic import BadValue, evaluate, not_a_date, quotient, rounded, total
from .order import extreme_texts

# From the values that stay, in ascending order, those that a repair moves, and a sort key that compares any of them.
Formula: TypeAlias = Callable[[Sequence[Term], Sequence[Term], Callable[[Term], Any]], Term]


class AggregateKind(NamedTuple):
    """One aggregate. For one of numbers the first two fields are enough, though repairs then give no ranges."""

    parameters: Sequence[str]  # for each way to write it, what stands between its brackets
    fold: Callable[[Sequence[Row]], Term | None]  # from the parameters' values in each solution; None for no result
    # What its first parameter is: an arithmetic expression; that or a variable for a text (`ordered`); or any term.
    takes: Literal["numbers", "ordered", "terms"] = "numbers"
    counts_repeats: bool = True  # a value that two solutions have counts twice, so equal amounts must be kept apart
    words: str = ""  # what an explanation says before the result, if not "the NAME of these is"
    joined_by: str | None = None  # the arithmetic function that makes it from its values two at a time, for repairs
    formula: Formula | None = None  # for repairs, if no one function joins its values: its result as an expression

    @property
    def adds(self) -> bool:
        """Whether it is a total: a number that would change if one of two equal amounts were lost."""
        return self.takes == "numbers" and self.counts_repeats


def _values(rows: Sequence[Row]) -> list[Any]:
    return [row[0] for row in rows]


def _mean(rows: Sequence[Row]) -> Term | None:
    return quotient(total(_values(rows)), len(rows)) if rows else None


def _middle(ordered: Sequence[Term]) -> Term:
    """The middle one of some numbers in order, or an expression for the mean of the two middle ones."""
    half, is_odd = divmod(len(ordered), 2)
    return ordered[half] if is_odd else Struct("/", (Struct("+", (ordered[half - 1], ordered[half])), 2))


def _median(rows: Sequence[Row]) -> Term | None:
    return evaluate(_middle(sorted(_values(rows)))) if rows else None


def _median_formula(fixed: Sequence[Term], moving: Sequence[Term], key: Callable[[Term], Any]) -> Term:
    # Values too far out ever to be in the middle are dropped in pairs, as each would be a threshold to try.
    far = max((len(fixed) - len(moving) - 1) // 2, 0)
    return _middle(sorted([*fixed[far : len(fixed) - far], *moving], key=key))


def _extreme(name: str, rows: Sequence[Row]) -> Term | None:
    """The `min` or `max` of numbers, of dates or of other texts. Of tied witnesses, the first in standard order."""
    if not rows:
        return None
    values = _values(rows)
    kinds, pick = set(map(type, values)), min if name == "min" else max
    if not kinds <= {int, float} and (kinds != {str} or "null" in values):
        odd = "null" if "null" in values else next(v for v in values if not is_number(v))
        raise not_a_date(odd) if odd == "null" and any(map(read_date, values)) else BadValue(odd, "a number")
    best: set[Any] = extreme_texts(name, values) if str in kinds else {pick(values)}
    if len(rows[0]) == 1:
        extreme: Term = pick(best)
        return extreme
    witness, value = in_standard_order([row[::-1] for row in rows if row[0] in best], row_order)[0]
    return Struct(name, (value, witness))


def _only(rows: Sequence[Row]) -> Term | None:
    values = in_standard_order(set(_values(rows)))
    if len(values) > 1:
        raise EvaluationError(
            f"the condition of `->` holds in several ways (`{write(values[0])}`, `{write(values[1])}`), so the branch "
            "would depend on the order of the facts; write `(C, T ; not C, E)` for all of them, or pick with `min`"
        )
    return values[0] if values else None


ONLY = "only"  # what the condition of `->` hands to its branch, of which there may be one at most. No user writes it.

AGGREGATES = {
    "count": AggregateKind([""], len, "terms", words="the number of these is"),
    "sum": AggregateKind(["E"], lambda rows: rounded(total(_values(rows))), words="these add up to", joined_by="+"),
    "mean": AggregateKind(["E"], _mean),
    "median": AggregateKind(["E"], _median, formula=_median_formula),
    "min": AggregateKind(["E", "E, W"], partial(_extreme, "min"), "ordered", False, "the least of these is", "min"),
    "max": AggregateKind(["E", "E, W"], partial(_extreme, "max"), "ordered", False, "the greatest of these is", "max"),
    "bag": AggregateKind(["T"], lambda rows: make_list(in_standard_order(_values(rows))), "terms"),
    "set": AggregateKind(["T"], lambda rows: make_list(in_standard_order(set(_values(rows)))), "terms", False),
    ONLY: AggregateKind([], _only, "terms", False),
}


def aggregate_of(form: Term) -> AggregateKind | None:
    """The aggregate that a term such as `sum(X)` is a way to write, if any."""
    kind = None if type(form) is Var else AGGREGATES.get(key_of(form)[0])
    arities = [len(written.replace(",", " ").split()) for written in kind.parameters] if kind else []
    return kind if len(args_of(form)) in arities else None


def aggregate_forms() -> list[str]:
    """Each way to write an aggregate, such as `sum(E)`."""
    return [f"{name}({each})" if each else name for name, kind in AGGREGATES.items() for each in kind.parameters]


def check_form(form: Term, source: Source | None) -> AggregateKind:
    """The aggregate that a term is a way to write, or an error that lists them all."""
    if kind := aggregate_of(form):
        return kind
    *forms, last = aggregate_forms()
    raise ReadError(f"`{write(form)}` is no aggregate; write {', '.join(forms)} or {last}", source)


def fold(name: str, rows: Sequence[Row]) -> Term | None:
    """The aggregate of one row of parameter values for each solution, or None if it has none."""
    return AGGREGATES[name].fold(rows)
