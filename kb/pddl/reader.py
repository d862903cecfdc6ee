"""Reading PDDL files: a domain, a problem for the domain that is already loaded, or both."""

from collections.abc import Sequence
from fractions import Fraction
from pathlib import Path

from ..change import Change
from ..clauses import Clause, Statement
from ..errors import ReadError, Source
from ..store import Store
from ..terms import Struct, Term, Var, args_of, key_of, struct
from .domain import DomainReader, reads_cost
from .names import Names
from .problem import ProblemReader
from .syntax import Form, read_forms
from .updates import priced


def read_pddl(paths: Sequence[Path], store: Store) -> Change:
    """What these files add. A problem takes the place of the one before it."""
    definitions = _definitions(paths)
    stored = {key_of(each.subject or "")[0]: each for each in store.statements("pddl")}
    change, presumed = Change(), dict[str, Form]()
    if "domain" in definitions:
        name, form = definitions["domain"]
        if "domain" in stored and _name(stored["domain"]) != name:
            raise form.error(f"the domain `{_name(stored['domain'])}` is loaded, and there can be only one")
        reader = DomainReader(form, any(reads_cost(each) for _, each in definitions.values()))
        change, presumed = reader.read(name), reader.formulas.presumed
        stored["domain"] = change.declare[-1]
    if "problem" in definitions:
        name, form = definitions["problem"]
        if "domain" not in stored:
            raise form.error("this problem needs its domain; load the two together, or the domain first")
        names = Names([stored["domain"]])
        problem = ProblemReader(form, names, presumed)
        if "problem" in stored:
            change.remove += _facts_of(stored["problem"], Names(stored.values()), store)
        change.extend(problem.read(name, _name(stored["domain"])))
        _follow_metric(change, store, names, problem.metric())
    return change


def _definitions(paths: Sequence[Path]) -> dict[str, tuple[str, Form]]:
    """The name and text of the domain and of the problem."""
    found: dict[str, tuple[str, Form]] = {}
    for path in paths:
        try:
            forms = read_forms(path.read_text("utf-8-sig", errors="replace"), str(path))  # old comments are Latin-1
        except OSError as error:
            raise ReadError(f"cannot read this file: {error.strerror}", Source(str(path))) from None
        for item in forms or [forms]:
            match form := forms.form(item, "`define`"):
                case ["define", ["domain" | "problem" as kind, str(name)], *_]:
                    if found.setdefault(str(kind), (name, form))[1] is not form:
                        raise form.error(f"this is a second {kind}; load one at a time")
                case _:
                    raise form.error("expected `(define (domain NAME) ...)` or `(define (problem NAME) ...)`")
    return found


def _name(statement: Statement) -> Term:
    return args_of(statement.subject or "")[0]


def _facts_of(problem: Statement, names: Names, store: Store) -> list[Clause]:
    """The stored facts that belong to a loaded problem: the types of its objects, and the present state."""
    keys = [*names.predicates.keys.values(), *names.functions.keys.values()]
    patterns = [struct(name, *[Var() for _ in range(arity)]) for name, arity in keys]
    patterns += [Struct("isa", (ours, Var())) for ours in Names([problem]).objects.originals]
    return [Clause(fact) for pattern in patterns for fact in store.facts(pattern)]


def _follow_metric(change: Change, store: Store, names: Names, weights: dict[Term, Fraction] | None) -> None:
    """Set the operators' costs to suit a problem's metric."""
    fresh = [statement for statement in change.declare if statement.word == "operator"]
    change.declare = [statement for statement in change.declare if statement.word != "operator"]
    for operator in fresh or store.statements("operator"):
        is_pddl = key_of(operator.subject or "")[0] in names.actions.originals
        sections = priced(operator, weights) if is_pddl else operator.sections
        if isinstance(cost := sections.get("cost"), int | float) and cost < 0:
            problem = f"`{key_of(operator.subject or '')[0]}` improves the metric, but a cost cannot be negative"
            raise ReadError(f"{problem}; remove `:metric`, or state a bound in the goal", operator.source)
        if not fresh:
            if sections == operator.sections:
                continue
            change.withdraw.append(operator)
        change.declare.append(Statement("operator", operator.subject, sections, operator.source))
