"""The one decision on how the calls to a procedure are answered. `routines.py` carries it out."""

from enum import Enum

from ..analysis.literals import Predicate
from ..analysis.procedures import Planned, Scan
from ..forward.seminaive import ROUND_WORK
from ..planner import Planner
from .recursion import Recursion

_BULK_WORK = 5_000  # with less, setting up columns costs more than it saves
_BULK_INPUT = 100  # below this many rows in every relation, a large estimate only means a deep rule set
_BOUND_CALL_SHARE = 4  # a call with inputs is often repeated, so it must be this much larger to go on columns
_WORTH_MEMOIZING = 8  # lookups; fewer cost less than remembering their answer


class Strategy(Enum):
    """Each value is what `profile` prints."""

    JOINS = "compiled joins"
    MEMOIZED = "compiled joins, memoized"
    COLUMNS = "joins on columns, once there is enough work"
    GROUPED = "compiled joins, then all answers grouped by input"
    STRUCTURAL = "structural recursion"
    SEARCH = "breadth-first search of a tail recursion"
    WORK_LIST = "tail recursion on a work list"
    TABLED = "tabled (SLG)"
    BEST_FIRST = "the best answer for each key, best first"
    # A costly tabled call changes to one of these, and so does a query that needs all of a relation.
    MAGIC_SETS = "magic sets, semi-naive"
    SEMI_NAIVE = "derived whole, semi-naive"
    LOCAL_STRATA = "derived whole, by local strata"
    # Tabling changes to one of these when a goal depends on itself through a negation or an aggregate.
    LEAST_FIXPOINT = "least fixpoint, from the best answers"
    WELL_FOUNDED = "grounded, well-founded model"


def choose_strategy(planned: Planned, recursion: Recursion, planner: Planner, bulk: bool, capped: bool) -> Strategy:
    """The cheapest strategy that ends on cycles and repeats little work.

    `bulk` allows work on columns. `capped` says that recursions are to be cut short, which only tabling can do.
    """
    if planned.procedure.predicate.component.best_first:
        return Strategy.BEST_FIRST
    if not recursion.exists:
        # An inexact predicate is never derived whole, so only grouping lets its calls share one pass over the data.
        if bulk and planned.procedure.inexact and planner.without_inputs(planned.procedure):
            return Strategy.GROUPED
        if bulk and fits_columns(planned):
            return Strategy.COLUMNS
        return Strategy.MEMOIZED if is_worth_memoizing(planned) else Strategy.JOINS
    if recursion.is_structural:
        return Strategy.STRUCTURAL
    if recursion.is_tail and not capped:
        return Strategy.SEARCH if recursion.records_choices else Strategy.WORK_LIST
    return Strategy.TABLED


def column_work(planned: Planned) -> float:
    """The work of one call as compiled code, less the fixed cost that each further rule has on columns."""
    share = _BOUND_CALL_SHARE if planned.procedure.adornment.inputs else 1
    return (planned.work + planned.search_work) / share - ROUND_WORK * (len(planned.plans) - 1) / 2


def fits_columns(planned: Planned) -> bool:
    """Whether one call is work enough for columns, and needs all of its answers."""
    large = column_work(planned) > _BULK_WORK and planned.largest >= _BULK_INPUT
    return large and not planned.endless and not planned.stops_early


def is_worth_memoizing(planned: Planned) -> bool:
    """Not for a query, a few lookups, or work on lists, whose inputs cost more to hash than to use."""
    predicate = planned.procedure.predicate
    if _works_on_terms(predicate) or predicate.is_query:
        return False
    reads = any(isinstance(step.access, Scan) for plan in planned.plans for step in plan.steps)
    callees = [call.procedure.predicate for plan in planned.plans for call in plan.invocations]
    return (reads and planned.work > _WORTH_MEMOIZING) or not all(map(_works_on_terms, callees))


def _works_on_terms(predicate: Predicate) -> bool:
    return predicate.cyclic and predicate.component.growing
