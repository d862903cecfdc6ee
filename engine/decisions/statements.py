"""`abstract` statements, checked and stored without looking at the model. Nothing is clustered here."""

from dataclasses import dataclass, field

from ...kb.change import Change
from ...kb.clauses import Clause, Statement
from ...kb.errors import KBError, Source, did_you_mean
from ...kb.syntax.writer import write, write_key
from ...kb.terms import InternalName, Row, Struct, Term, Var, args_of, is_ground
from ..core.base import Base
from ..core.snapshot import Snapshot
from .predicates import ATTRIBUTE_UTILITY, LARGEST_NUMBER, PROBABILITY, UTILITY
from .wording import quoting

CUTS = ("tolerance", "distance", "groups", "loss", "cost")
_OF_SIMILARITY = ("tolerance", "distance", "metric", "linkage")  # the sections that mean nothing by decision
WEIGHING = ("weighted", "expected_span")  # the metrics that weigh each state by its probability

CHOICES = {  # the first of each is the default
    "by": ("similarity", "decision"),
    "over": ("states", "actions"),
    "metric": ("euclidean", "span", "weighted", "expected_span"),
    "linkage": ("complete", "single", "fewest"),
}


@dataclass(frozen=True)
class Recipe:
    """What one statement asks for."""

    name: str
    model: Term
    by: str
    over: str
    metric: str
    linkage: str
    cut: str  # one of CUTS
    level: int | float  # the value of that section
    states: Row | None = None
    actions: Row | None = None
    given: Row | None = None
    evidence: Row = ()
    source: Source | None = field(default=None, compare=False)


def recipe_of(statement: Statement) -> Recipe:
    source = statement.source
    name = statement.sections.get("name")
    if name is None:
        raise KBError("`abstract` in a file needs `name:`, so that rules and commands can refer to it", source)
    if not isinstance(name, str):
        raise KBError(f"`name:` takes a plain name, not `{write(name)}`", source)
    by, over, metric, linkage = (_choice(statement, key) for key in CHOICES)
    cut, level = _cut(statement, "loss" if by == "decision" else "tolerance")
    for key in _OF_SIMILARITY if by == "decision" else ():
        if key in statement.sections:
            raise KBError(f"`{key}:` does not apply `by: decision`, which takes `groups:`, `loss:` or `cost:`", source)
    if over == "states" and metric in WEIGHING:
        raise KBError(f"`metric: {metric}` compares actions, not states; add `over: actions`", source)
    if linkage == "fewest" and cut != "tolerance":
        raise KBError(f"`linkage: fewest` builds no tree for `{cut}:` to cut; give it a `tolerance:`", source)
    subsets = _subset(statement, "states"), _subset(statement, "actions")
    given = tuple(statement.items("given")) if "given" in statement.sections else None
    method, context = (by, over, metric, linkage, cut, level), (given, tuple(statement.items("evidence")))
    return Recipe(name, model_name(statement.subject, source), *method, *subsets, *context, source)


def model_name(term: Term | None, source: Source | None = None) -> Term:
    if term is None:
        raise KBError("the name of a decision model is missing", source)
    if not is_ground(term):
        raise KBError(f"a decision model is named without variables, unlike `{write(term)}`{quoting(term)}", source)
    return term


def _choice(statement: Statement, key: str) -> str:
    choices = CHOICES[key]
    value = statement.sections.get(key, choices[0])
    if value not in choices:
        listed = f"{', '.join(choices[:-1])} or {choices[-1]}"
        advice = did_you_mean(write(value), choices)
        raise KBError(f"`{key}:` takes {listed}, not `{write(value)}`{advice}", statement.source)
    return str(value)


def _cut(statement: Statement, default: str) -> tuple[str, int | float]:
    cut, *others = [key for key in CUTS if key in statement.sections] or [default]
    if others:
        raise KBError(f"`{cut}:` and `{others[0]}:` both say where to cut; give one of them", statement.source)
    level = statement.sections.get(cut, 0)
    if cut == "groups" and not (isinstance(level, int) and level >= 1):
        raise KBError(f"`groups:` takes a whole number, 1 or more, not `{write(level)}`", statement.source)
    if not isinstance(level, int | float) or level < 0:
        raise KBError(f"`{cut}:` takes a number, 0 or more, not `{write(level)}`", statement.source)
    if level > LARGEST_NUMBER:
        raise KBError(f"`{cut}:` takes a number up to {LARGEST_NUMBER}", statement.source)
    return cut, level


def _subset(statement: Statement, key: str) -> Row | None:
    if key not in statement.sections:
        return None
    items = statement.items(key)
    if not items or not all(map(is_ground, items)):
        advice = quoting(statement.sections[key])
        raise KBError(f"`{key}:` takes a list of one or more {key}, without variables{advice}", statement.source)
    return tuple(items)


def stored(base: Snapshot) -> dict[Term, Statement]:
    """The `abstract` statements, by name."""
    return {statement.sections["name"]: statement for statement in base.store.statements("abstract")}


def declare(base: Base, statements: list[Statement]) -> None:
    """Store `abstract` statements. Each takes the place of an earlier abstraction with its name."""
    fresh: dict[str, Statement] = {}
    for statement in statements:
        recipe = recipe_of(statement)
        if (first := fresh.setdefault(recipe.name, statement)).identity != statement.identity:
            raise KBError(f"`{write(recipe.name)}` already names the abstraction at {first.source}", statement.source)
        known = stored(base)
        _check_no_cycle(recipe, known)
        check_name_is_free(base, recipe)
        old = known.get(recipe.name)
        if old is None or old.identity != statement.identity:
            base.apply(Change(_model_rules(statement), declare=[statement], withdraw=[old] if old else []))


def _check_no_cycle(recipe: Recipe, known: dict[Term, Statement]) -> None:
    name, model = recipe.name, recipe.model
    while model != name and model in known:
        model = recipe_of(known[model]).model
    if model == name:
        raise KBError(f"`{write(name)}` would be an abstraction of itself; give it another name", recipe.source)


def check_name_is_free(base: Snapshot, recipe: Recipe) -> None:
    """Raise if the user has utilities or probabilities under the recipe's name: an abstraction's are computed."""
    for key in (UTILITY, ATTRIBUTE_UTILITY, PROBABILITY):
        heads = [rule.head for rule in base.store.rules(key) if rule.owner is None]
        pattern = Struct(key[0], (recipe.name, *[Var() for _ in range(key[1] - 1)]))
        if any(args_of(head)[0] == recipe.name for head in heads) or base.store.facts(pattern):
            problem = f"`{write(recipe.name)}` is already a decision model, with its own `{write_key(key)}`"
            raise KBError(f"{problem}; give the abstraction another name", recipe.source)


def _model_rules(statement: Statement) -> list[Clause]:
    """The rules by which `utility/4`, `probability/3` and `likelihood/4` give an abstraction's tables."""
    name = statement.sections["name"]
    tables = {"utility": (name, Var("Action"), Var("State"), Var("U")), "probability": (name, Var("State"), Var("P"))}
    tables["likelihood"] = name, Var("Finding"), Var("State"), Var("P")
    return [
        Clause(Struct(table, args), Struct(InternalName(table), args), statement.source, statement)
        for table, args in tables.items()
    ]
