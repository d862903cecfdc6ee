"""Places an error: the rule and goal that it arose in, the caller that left an input unbound, a bad value's fact."""

from collections.abc import Collection, Sequence

from ....kb.errors import EvaluationError, KBError, Source
from ....kb.stack import recursive
from ....kb.syntax.writer import Writer, write, write_key
from ....kb.terms import Struct, Term, Var, is_internal, subterms, variables
from ....kb.unify import Bindings, unify_rows
from ..analysis.literals import Absent, Aggregation, Call, Compare, Evaluate, Literal, Rule, call_of
from ..analysis.ordering import MODES, Situation
from ..analysis.procedures import Tier
from ..builtins import LIBRARY
from ..builtins.arithmetic import BadValue
from ..database import Database
from ..errors import StoreError
from ..growth import GrowthError

_MAX_TRACE = 4  # how many rules a bad value is followed back through; the search branches at each
_MAX_QUOTED = 200  # characters of a goal that a message quotes; a longer one would bury what the message says
_MAX_CHAIN = 6  # calls shown at each end of a chain, which a recursion can make very long
_NO_BRACKETS = 1200  # the priority at which no goal is written in brackets


class Unbound(EvaluationError):
    """A goal lacks an input. On its way out, the error moves to each caller that could have given the value."""

    def __init__(self, goal: Term, missing: Sequence[Var]) -> None:
        super().__init__("")
        self.is_settled = False  # no caller further out is at fault
        self._chain: list[str] = []  # the goals that were blamed before, the latest first, with their places
        self._goal = ""
        self.blame(goal, missing, None)

    def blame(self, goal: Term, missing: Sequence[Var], source: Source | None) -> None:
        """Say that this goal, at this place, lacks values for these variables."""
        if self._goal and self.placed:
            self._chain.insert(0, f"`{self._goal}`" + (f" ({self.source})" if self.source else ""))
        if len(self._chain) > 2 * _MAX_CHAIN:
            self._chain[_MAX_CHAIN:-_MAX_CHAIN] = ["..."]
        writer = Writer(goal)
        self._goal, names = writer.text(goal, _NO_BRACKETS), ", ".join(f"`{writer.name(each)}`" for each in missing)
        chain = f": it calls {', which calls '.join(self._chain)}" if self._chain else ""
        self.message = f"`{self._goal}` needs a value for {names}, and no other goal gives one{chain}"
        self.source = source or self.source


def located(database: Database, error: KBError, rule: Rule, literal: Literal, values: Bindings) -> KBError:
    """The error, with what is known of it in a rule that it passes through: at `literal`, with these `values`."""
    if isinstance(error, Unbound) and not error.is_settled:
        _blame_caller(error, rule, literal.under(values))
    if isinstance(error, StoreError) and not error.message:
        error.message = error.describe(database.store)
    if not _in_library(rule.clause.source) and not error.placed:
        _place(error, rule, literal, values)
    if isinstance(error, BadValue) and error.value is not None:
        _trace(error, _supplier(database, rule.under(values), error.value), database)
    error.args = (error.message,)
    return error


def _blame_caller(error: Unbound, rule: Rule, literal: Literal) -> None:
    """Move the blame to the call that the error came out of, if values for its variables would have avoided it."""
    call = call_of(literal)
    if call is None or call.predicate.unnamed or not call.predicate.rules or _in_library(rule.clause.source):
        return

    def can_run(bound: Collection[Var]) -> bool:
        return MODES.choose([call], bound, Situation()).tier < Tier.UNSAFE

    free = call.variables
    error.is_settled = can_run(()) or not can_run(free)
    if not error.is_settled:
        missing = [variable for variable in free if not can_run(set(free) - {variable})]
        error.blame(call.goal, missing or free, rule.clause.source)


def _place(error: KBError, rule: Rule, literal: Literal, values: Bindings) -> None:
    error.placed = True
    if isinstance(error, GrowthError) and _in_library(error.source):
        caller = "the query" if is_internal(rule.clause.key) else f"the rule for `{write_key(rule.clause.key)}`"
        error.message = error.message.replace(error.subject, f"{caller} has the goal `{write(literal.goal)}`, which", 1)
    if error.source is None or _in_library(error.source):
        error.source = rule.clause.source
    goal = write(literal.under(values).goal) if _is_worth_quoting(literal) else ""
    if 0 < len(goal) < _MAX_QUOTED and goal not in error.message and "; " not in error.message:
        error.message += f", in `{goal}`"
    if isinstance(error, BadValue) and error.advice:
        error.message += f"; {error.advice}"


def _trace(error: BadValue, fact: Term | None, database: Database) -> None:
    if fact is not None:
        source = database.store.source_of(fact)
        error.message += f"; the value comes from `{write(fact)}`" + (f" ({source})" if source else "")
        error.value = None


def _in_library(source: Source | None) -> bool:
    return source is not None and source.file == LIBRARY


def _is_worth_quoting(literal: Literal) -> bool:
    if isinstance(literal, Call):
        return literal.predicate.library and bool(literal.args) and not literal.predicate.helper
    return not isinstance(literal, Evaluate) or type(literal.expression) is not Var


def unbound(literal: Literal) -> Unbound:
    """The error for a literal that is still waiting for inputs when no other goal is left to bind them."""
    needs = literal.needs if isinstance(literal, Evaluate | Absent | Aggregation) else literal.variables
    if isinstance(literal, Call) and literal.predicate.awaited:
        needs = tuple(variables(*[literal.args[i] for i in sorted(literal.predicate.awaited)]))
    elif not isinstance(literal, Compare | Evaluate) and not (isinstance(literal, Absent | Aggregation) and needs):
        call = call_of(literal)
        assert call and call.predicate.builtin
        wanted = [variables(*[call.args[i] for i in mode.inputs]) for mode in call.predicate.builtin.modes]
        needs = tuple(sorted(wanted, key=len)[0]) if wanted else call.variables[:1]
    return Unbound(literal.goal, needs)


@recursive
def _supplier(database: Database, rule: Rule, value: Term, depth: int = 0) -> Term | None:
    """A fact that holds the value and that the rule reads, itself or through others; a stored one if possible."""
    for call in filter(None, map(call_of, rule.body)):
        predicate, relation = call.predicate, database.relation(call.predicate)
        rows = () if relation is None else relation.matching(call.args)
        row = next(
            (row for row in rows if value in row or (Struct in map(type, row) and value in subterms(*row))), None
        )
        if depth < _MAX_TRACE and (row is not None or relation is None):
            for inner in map(Rule.renamed, predicate.rules[:_MAX_TRACE]):
                bindings = unify_rows(inner.head, call.args if row is None else row)
                if bindings is not None and (
                    fact := _supplier(database, inner.under(bindings), value, depth + 1 + predicate.cyclic)
                ):
                    return fact
        if row is not None:
            return predicate.goal(row)
    return None
