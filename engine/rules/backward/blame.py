"""What an error says: in which rule and goal it arose, and which fact supplied a bad value."""

from ....kb.errors import EvaluationError, KBError, Source
from ....kb.stack import recursive
from ....kb.syntax.writer import Writer, write
from ....kb.terms import (
    Struct,
    Term,
    Var,
    subterms,
    variables,
)
from ....kb.unify import Bindings, unify_rows
from ..analysis.literals import Absent, Aggregation, Call, Compare, Evaluate, Literal, Rule, call_of
from ..builtins import LIBRARY
from ..builtins.arithmetic import BadValue
from ..database import Database
from ..errors import StoreError

_MAX_TRACE = 4  # how far a bad value is followed back through rules
_MAX_QUOTED = 200


class Unbound(EvaluationError):
    """A goal lacks an input."""


def located(database: Database, error: KBError, rule: Rule, literal: Literal, values: Bindings) -> KBError:
    if isinstance(error, StoreError) and not error.message:
        error.message = error.describe(database.store)
    if not _in_library(rule.clause.source) and not error.placed:
        _place(error, rule, literal, values)
    if isinstance(error, BadValue) and error.value is not None:
        _trace(error, _supplier(database, rule.under(values), error.value), database)
    error.args = (error.message,)
    return error


def _place(error: KBError, rule: Rule, literal: Literal, values: Bindings) -> None:
    error.placed = True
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
    needs = literal.needs if isinstance(literal, Evaluate | Absent | Aggregation) else literal.variables
    if isinstance(literal, Call) and literal.predicate.awaited:
        needs = tuple(variables(*[literal.args[i] for i in sorted(literal.predicate.awaited)]))
    elif not isinstance(literal, Compare | Evaluate) and not (isinstance(literal, Absent | Aggregation) and needs):
        call = call_of(literal)
        assert call and call.predicate.builtin
        wanted = [variables(*[call.args[i] for i in mode.inputs]) for mode in call.predicate.builtin.modes]
        needs = tuple(sorted(wanted, key=len)[0]) if wanted else call.variables[:1]
    writer = Writer(literal.goal)
    goal, names = writer.text(literal.goal, 1200), ", ".join(f"`{writer.name(variable)}`" for variable in needs)
    return Unbound(f"`{goal}` needs a value for {names}, and no other goal gives one")


@recursive
def _supplier(database: Database, rule: Rule, value: Term, depth: int = 0) -> Term | None:
    """A fact that the rule reads, itself or through other rules, and that holds the value. A stored one if possible."""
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
