"""The models and abstractions of one knowledge base: made when asked for, and kept while what they rest on stands."""

from collections.abc import Callable, Collection, Iterator, Sequence
from typing import TypeAlias, TypeVar

from ...kb.errors import KBError, located
from ...kb.goals import conjoin
from ...kb.goals.grammar import calls_a_goal
from ...kb.stack import recursive
from ...kb.syntax.writer import write
from ...kb.terms import Key, Struct, Term, Var, args_of
from ..core.base import Problem
from ..core.snapshot import Snapshot
from .abstraction import Abstraction, Cluster, Clustering
from .arrays import Floats
from .beliefs import Beliefs
from .clustering.fewest import fewest
from .clustering.space import Space
from .clustering.tree import build_tree
from .findings import Findings
from .model import Model
from .networks.facts import read_network
from .networks.network import Network
from .predicates import ATTRIBUTE_UTILITY, MODEL_TABLES, NETWORK_TABLES, RELATIONS, STATE_VARIABLE
from .reading import Facts, model_names, read_model
from .selection.choosing import select
from .selection.regrets import Regrets
from .statements import Recipe, check_name_is_free, recipe_of, stored
from .wording import suggestion

_Made = TypeVar("_Made")
_Revisions: TypeAlias = dict[Key, int] | None

_CLUSTERINGS_KEPT = 32  # beyond those in use: enough to undo a run of trials without clustering again


def catalog(base: Snapshot) -> "Catalog":
    """The base's catalog, cleared of whatever its latest changes have outdated."""
    return base.state(Catalog).current()


class Catalog:
    def __init__(self, base: Snapshot) -> None:
        self.base = base
        self.recipes: dict[Term, Recipe] = {}
        self._parts: dict[Term, Facts] = {}  # attributes' values, which outlast a change of weights
        self._networks: dict[Term, Network | None] = {}  # which outlast a change of utilities
        self._models: dict[Term, Model | None] = {}
        self._findings: dict[Term, Findings] = {}
        self._likelihoods: dict[Term, dict[Term, Floats]] = {}
        self._abstractions: dict[Term, Abstraction] = {}
        # By content, so that they outlast another cut, an undo, and a change to another model.
        self._clusterings: dict[object, Clustering] = {}
        self._making: list[Term] = []
        self._revisions: tuple[_Revisions, ...] = None, None, None
        self._checked = False
        if base is not base.root:  # an overlay starts from the base's, and `current` drops what its change outdates
            root = base.root.state(Catalog)
            self.recipes, self._revisions, self._clusterings = root.recipes, root._revisions, root._clusterings
            self._parts, self._models, self._abstractions = root._parts, root._models, root._abstractions
            self._networks, self._findings, self._likelihoods = root._networks, root._findings, root._likelihoods

    def clear(self) -> None:
        """Note that answers may have changed. The snapshot calls this."""
        self._checked = False

    def current(self) -> "Catalog":
        if not self._checked:
            of_parts = self._revisions_under([ATTRIBUTE_UTILITY], trusted=())
            of_networks = self._revisions_under(NETWORK_TABLES, trusted=())
            of_models = self._revisions_under(MODEL_TABLES, trusted=RELATIONS)
            if of_parts is None or of_parts != self._revisions[0]:
                self._parts = {}
            if of_networks is None or of_networks != self._revisions[1]:
                self._networks = {}
            if of_models is None or of_models != self._revisions[2]:
                self._models, self._findings, self._likelihoods, self._abstractions = {}, {}, {}, {}
                self.recipes = {name: recipe_of(statement) for name, statement in stored(self.base).items()}
            self.base.clear_with_tables(self)
            self._revisions, self._checked = (of_parts, of_networks, of_models), True
        return self

    def _revisions_under(self, tables: Collection[Key], trusted: Collection[Key]) -> _Revisions:
        """The revision of each predicate that the tables depend on, or None if one may read others unseen."""
        base = self.base
        keys = base.program.dependencies(conjoin([Struct(name, (Var(),) * arity) for name, arity in tables]))
        if any(calls_a_goal(key) or base.kind_of(key) in ("computed", "python") for key in keys.difference(trusted)):
            return None
        return {key: base.revisions.get(key, 0) for key in keys}

    @recursive
    def find(self, name: Term) -> Model | None:
        """The model or abstraction of this name, if there is one. Some of its cells may be missing."""
        if name in self.recipes:
            return self.abstraction(name).model
        return self._kept(self._models, name, lambda: self._read(name))

    def _read(self, name: Term) -> Model | None:
        parts = self._parts[name] if name in self._parts else Facts(self.base, ATTRIBUTE_UTILITY, name)
        self._parts[name] = parts
        return read_model(self.base, name, parts, lambda: self.network(name))

    def network(self, name: Term) -> Network | None:
        if name not in self._networks:
            self._networks[name] = read_network(self.base, name)
        return self._networks[name]

    def beliefs(self, model: Model, given: Sequence[Term] | None = None, evidence: Sequence[Term] = ()) -> Beliefs:
        """What is believed of a model's base states, with these sections of a command."""
        name = model.detailed.name
        if name not in self._findings:
            self._findings[name] = Findings(self.base, self.model(name).states, self.network(name))
        return Beliefs.of(self.base, self._findings[name], model, given, evidence)

    def model(self, name: Term) -> Model:
        if (model := self.find(name)) is None:
            advice = suggestion(name, self.names())
            advice = advice or f"; it needs `utility({write(name)}, Action, State, U)` or `attribute_utility/5`"
            raise KBError(f"there is no decision model `{write(name)}`{advice}")
        return model

    def names(self) -> list[Term]:
        return [*model_names(self.base), *self.recipes]

    def abstraction(self, name: Term) -> Abstraction:
        if name not in self.recipes:
            advice = suggestion(name, self.recipes) or "; `abstract MODEL name: NAME` makes one"
            raise KBError(f"there is no abstraction `{write(name)}`{advice}")
        recipe = self.recipes[name]

        def make() -> Abstraction:
            with located(recipe.source):
                check_name_is_free(self.base, recipe)
                return self.carry_out(recipe, self.model(recipe.model), self._cluster_once)

        return self._kept(self._abstractions, name, make)

    def carry_out(self, recipe: Recipe, model: Model, cluster: Cluster) -> Abstraction:
        return Abstraction(recipe, self._source(recipe, model), cluster)

    def _source(self, recipe: Recipe, model: Model) -> Model:
        """The part of a model that a recipe takes, with the probabilities of the recipe's context."""
        source = model.part(recipe.actions, recipe.states).complete()
        if recipe.given is None and not recipe.evidence:
            return source
        return self.beliefs(source, recipe.given, recipe.evidence).as_model()

    def lineage(self, name: Term) -> list[Recipe]:
        """The recipes that lead from a base model to the model of this name, in order."""
        recipes = []
        while name in self.recipes:
            recipes.append(self.recipes[name])
            name = recipes[-1].model
        return recipes[::-1]

    def likelihoods(self, name: Term) -> dict[Term, Floats]:
        """For each finding, its probability in each state of an abstraction."""
        if name not in self._likelihoods:
            self._likelihoods[name] = self.beliefs(self.model(name)).likelihoods()
        return self._likelihoods[name]

    def problems(self) -> Iterator[Problem]:
        """Each faulty network, and each abstraction whose model is gone or has a gap. They would fail when used."""
        for fact in self.base.store.facts(Struct(STATE_VARIABLE[0], (Var(), Var()))):
            try:
                self.network(args_of(fact)[0])
            except KBError as error:
                yield Problem(error.message, error.source)
        for recipe in [each for each in self.recipes.values() if each.model not in self.recipes]:
            try:
                self._source(recipe, self.model(recipe.model))
            except KBError as error:
                yield Problem(f"the abstraction `{write(recipe.name)}` cannot be made: {error.message}", recipe.source)

    def _kept(self, cache: dict[Term, _Made], name: Term, make: Callable[[], _Made]) -> _Made:
        """The cache's entry, made if need be. Raises if making it needs that very entry."""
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

    def cluster(self, space: Space, recipe: Recipe, source: Model) -> Clustering:
        if recipe.by == "decision":
            self._report("seeking the actions worth keeping")
            return select(Regrets(source.regrets, source.magnitude), recipe.cut, recipe.level)
        if recipe.linkage == "fewest":
            return fewest(space, float(recipe.level), self._report)
        return build_tree(space, recipe.linkage, self._report)

    def _cluster_once(self, space: Space, recipe: Recipe, source: Model) -> Clustering:
        key: tuple[object, ...] = space.digest, recipe.linkage, recipe.level if recipe.linkage == "fewest" else None
        if recipe.by == "decision":
            key = space.digest, recipe.over, recipe.cut, recipe.level, source.probabilities.tobytes()
        found = self._clusterings.pop(key) if key in self._clusterings else self.cluster(space, recipe, source)
        self._clusterings[key] = found  # the latest used are last
        if len(self._clusterings) > _CLUSTERINGS_KEPT + len(self.recipes):
            del self._clusterings[next(iter(self._clusterings))]
        return found

    def _report(self, progress: str) -> None:
        self.base.controls.progress = progress
