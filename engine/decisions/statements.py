"""Stores `abstract` statements. Nothing is clustered until a category is asked for."""

from ...kb.change import Change
from ...kb.clauses import Clause, Statement
from ...kb.errors import KBError
from ...kb.syntax.writer import write
from ...kb.terms import Struct, Term, Var
from ..base import Base
from .recipe import Recipe, recipe_of


def stored(base: Base) -> dict[Term, Statement]:
    """The `abstract` statements, by name."""
    return {statement.sections["name"]: statement for statement in base.store.statements("abstract")}


def declare(base: Base, statements: list[Statement]) -> None:
    """Each takes the place of an earlier abstraction with its name."""
    fresh: dict[str, Statement] = {}
    for statement in statements:
        recipe = recipe_of(statement)
        if (first := fresh.setdefault(recipe.name, statement)).identity != statement.identity:
            raise KBError(f"`{write(recipe.name)}` already names the abstraction at {first.source}", statement.source)
        known = stored(base)
        _check_name(base, recipe, known)
        old = known.get(recipe.name)
        if old is None or old.identity != statement.identity:
            base.apply(Change(_model_rules(statement), declare=[statement], withdraw=[old] if old else []))


def _check_name(base: Base, recipe: Recipe, known: dict[Term, Statement]) -> None:
    name, model = recipe.name, recipe.model
    while model != name and model in known:
        model = recipe_of(known[model]).model
    if model == name:
        raise KBError(f"`{write(name)}` would be an abstraction of itself; give it another name", recipe.source)
    tables = Struct("utility", (name, Var(), Var(), Var())), Struct("attribute_utility", (name, *_variables("ASTV")))
    if name not in known and any(base.store.facts(table) for table in tables):
        raise KBError(f"`{write(name)}` is already a decision model; give the abstraction another name", recipe.source)


def _model_rules(statement: Statement) -> list[Clause]:
    """An abstraction is a model too, so rules can read its tables as they read any other."""
    name = statement.sections["name"]
    tables = {"utility": (name, *_variables("ASU")), "probability": (name, *_variables("SP"))}
    return [
        Clause(Struct(table, args), Struct(f"${table}", args), statement.source, statement)
        for table, args in tables.items()
    ]


def _variables(names: str) -> list[Var]:
    return [Var(name) for name in names]
