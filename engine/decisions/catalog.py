"""The models and abstractions of one knowledge base: made when asked for, and kept while what they rest on stands."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from ...kb.clauses import conjoin
from ...kb.errors import KBError, Source, did_you_mean
from ...kb.syntax.writer import write
from ...kb.terms import Key, Struct, Term, Var
from ..base import Base
from .abstraction import Abstraction
from .fewest import Cover, fewest
from .model import Model
from .reading import model_names, read_model
from .recipe import Recipe, recipe_of
from .relations import RELATIONS
from .space import Space
from .statements import check_name_is_free, stored
from .tables import ATTRIBUTE_UTILITY, PROBABILITY, UTILITY, WEIGHT
from .tree import Tree, build_tree

_Made = TypeVar("_Made")

_CLUSTERINGS_KEPT = 32


@contextmanager
def located(source: Source | None) -> Iterator[None]:
    """An error with no place of its own takes this one."""
    try:
        yield
    except KBError as error:
        error.source = error.source or source
        raise


def catalog(base: Base) -> "Catalog":
    return base.state(Catalog).current()


class Catalog:
    def __init__(self, base: Base) -> None:
        self.base = base
        self.recipes: dict[Term, Recipe] = {}
        self._models: dict[Term, Model | None] = {}
        self._abstractions: dict[Term, Abstraction] = {}
        # By content, so that they outlast another cut, an undo, and a change to another model.
        self._clusterings: dict[object, Tree | Cover] = {}
        self._making: list[Term] = []
        self._revisions: dict[Key, int] | None = None
        self._checked = False

    def clear(self) -> None:
        """The solver calls this whenever its own tables may be out of date."""
        self._checked = False

    def current(self) -> "Catalog":
        if not self._checked:
            revisions = self._dependencies()
            if revisions is None or revisions != self._revisions:
                self._models, self._abstractions = {}, {}
                self.recipes = {name: recipe_of(statement) for name, statement in stored(self.base).items()}
            self.base.solver.filled.append(self)
            self._revisions, self._checked = revisions, True
        return self

    def _dependencies(self) -> dict[Key, int] | None:
        """When each predicate under the models last changed, or None if they cannot all be known."""
        base, tables = self.base, (UTILITY, ATTRIBUTE_UTILITY, WEIGHT, PROBABILITY)
        keys = base.dependencies(conjoin([Struct(name, (Var(),) * arity) for name, arity in tables]))
        if any(key[0] == "call" or base.kind_of(key) in ("computed", "python") for key in keys - RELATIONS.keys()):
            return None
        return {key: base.revisions.get(key, 0) for key in keys}

    def find(self, name: Term) -> Model | None:
        """A model or an abstraction. Cells may be missing."""
        if name in self.recipes:
            return self.abstraction(name).model
        return self._kept(self._models, name, lambda: read_model(self.base, name))

    def model(self, name: Term) -> Model:
        if (model := self.find(name)) is None:
            advice = did_you_mean(write(name), map(write, self.names()))
            advice = advice or f"; it needs `utility({write(name)}, Action, State, U)` or `attribute_utility/5`"
            raise KBError(f"there is no decision model `{write(name)}`{advice}")
        return model

    def names(self) -> list[Term]:
        return [*model_names(self.base), *self.recipes]

    def abstraction(self, name: Term) -> Abstraction:
        if name not in self.recipes:
            advice = did_you_mean(write(name), map(write, self.recipes)) or "; `abstract MODEL name: NAME` makes one"
            raise KBError(f"there is no abstraction `{write(name)}`{advice}")
        recipe = self.recipes[name]

        def make() -> Abstraction:
            with located(recipe.source):
                check_name_is_free(self.base, recipe)
                return Abstraction(recipe, self.model(recipe.model), self._cluster_once)

        return self._kept(self._abstractions, name, make)

    def _kept(self, cache: dict[Term, _Made], name: Term, make: Callable[[], _Made]) -> _Made:
        if name not in cache:
            if name in self._making:
                cycle = " needs ".join(f"`{write(each)}`" for each in [*self._making[self._making.index(name) :], name])
                raise KBError(f"a decision model cannot rest on its own categories or decisions: {cycle}")
            outer = self._making
            try:
                self._making = [*outer, name]
                cache[name] = make()
            finally:
                self._making = outer
        return cache[name]

    def cluster(self, space: Space, recipe: Recipe) -> Tree | Cover:
        if recipe.linkage == "fewest":
            return fewest(space, float(recipe.level), self._report)
        return build_tree(space, recipe.linkage, self._report)

    def _cluster_once(self, space: Space, recipe: Recipe) -> Tree | Cover:
        key = space.digest, recipe.linkage, recipe.level if recipe.linkage == "fewest" else None
        found = self._clusterings.pop(key) if key in self._clusterings else self.cluster(space, recipe)
        self._clusterings[key] = found  # the latest used are last
        if len(self._clusterings) > _CLUSTERINGS_KEPT + len(self.recipes):
            del self._clusterings[next(iter(self._clusterings))]
        return found

    def _report(self, progress: str) -> None:
        self.base.solver.progress = progress
