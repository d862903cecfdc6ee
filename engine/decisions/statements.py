"""Stores `abstract` statements. Nothing is clustered until a category is asked for."""

from ...kb.change import Change
from ...kb.clauses import Clause, Statement
from ...kb.errors import KBError
from ...kb.syntax.writer import write, write_key
from ...kb.terms import Struct, Term, Var, args_of
from ..base import Base
from .recipe import Recipe, recipe_of
from .tables import ATTRIBUTE_UTILITY, PROBABILITY, UTILITY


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


def check_name_is_free(base: Base, recipe: Recipe) -> None:
    """An abstraction's tables are computed, so no clause of the user's may add to them."""
    for key in (UTILITY, ATTRIBUTE_UTILITY, PROBABILITY):
        heads = [rule.head for rule in base.store.rules(key) if rule.owner is None]
        pattern = Struct(key[0], (recipe.name, *[Var() for _ in range(key[1] - 1)]))
        if any(args_of(head)[0] == recipe.name for head in heads) or base.store.facts(pattern):
            problem = f"`{write(recipe.name)}` is already a decision model, with its own `{write_key(key)}`"
            raise KBError(f"{problem}; give the abstraction another name", recipe.source)


def _model_rules(statement: Statement) -> list[Clause]:
    """An abstraction is a model too, so rules can read its tables as they read any other."""
    name = statement.sections["name"]
    tables = {"utility": (name, Var("Action"), Var("State"), Var("U")), "probability": (name, Var("State"), Var("P"))}
    return [
        Clause(Struct(table, args), Struct(f"${table}", args), statement.source, statement)
        for table, args in tables.items()
    ]
