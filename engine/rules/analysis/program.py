"""The predicates of a knowledge base and their dependencies: the one analysis of its rules."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from functools import reduce
from itertools import count, filterfalse
from operator import or_
from typing import NamedTuple, TypeAlias

from ....kb.clauses import Clause
from ....kb.declarations import declared_keys
from ....kb.errors import Source, did_you_mean
from ....kb.goals import RESERVED, atoms_of
from ....kb.goals.grammar import called_goal, calls_a_goal
from ....kb.graphs import reachable
from ....kb.stack import recursive
from ....kb.store import Store
from ....kb.syntax.writer import write_key
from ....kb.terms import (
    InternalName,
    Key,
    Row,
    Struct,
    Term,
    Var,
    args_of,
    is_ground,
    is_internal,
    key_of,
    struct,
    variables,
)
from ....kb.unify import canonical, unify_rows
from .. import analysis, totals
from ..builtins import BUILTINS, Builtin, in_library, library_keys, library_rules
from ..builtins.aggregates import AGGREGATES
from .components import classify
from .definitions import Definition, signature
from .literals import (
    CALL,
    NUMBERED_MEMBER,
    Aggregation,
    Call,
    Component,
    Predicate,
    Rule,
    calls_in,
    ignored_positions,
    is_findall,
    own_rules,
    reading_rule,
)
from .lowering import Lowering
from .undefined import first_undefined, is_unsupported, refuse_undefined, refusing

_USERS_OWN = (("isa", 2), ("subtype", 2))  # the library's rules call the user's predicates of these names
_PRUNED = InternalName("pruned")
_SOURCE_BITS = 4096  # so a component's sources take at most half a kilobyte
_MAX_QUERIES = 4096  # analysed queries that are kept, so that a long run of different ones stays small
_MAX_VARIANTS = 64  # programs kept by `with_facts_for`, for the same reason

Constants: TypeAlias = frozenset[tuple[int, Term]]  # positions and values of a call's ground arguments


class QueryForm(NamedTuple):
    """A query apart from any snapshot. Those with the same `identity` share their analysis and compiled code."""

    goal: Term
    inputs: tuple[Var, ...]
    outputs: tuple[Var, ...]
    source: Source | None
    identity: Row

    @classmethod
    def of(cls, goal: Term, inputs: Sequence[Var], outputs: Sequence[Var], source: Source | None) -> "QueryForm":
        identity = canonical((goal, len(inputs), *inputs, *outputs, str(source)))
        return cls(goal, tuple(inputs), tuple(outputs), source, identity)


class Program:
    """The analysis of one set of rules: dependencies, strata, adornments and termination.

    A predicate is analysed when a goal first reaches it, and what has been found never changes. Other rules have
    another program, made by `changed`, which shares the analysis of every predicate that the change does not reach.
    """

    def __init__(self, store: Store) -> None:
        self.store = store  # only its rules and declarations are read, and which names have facts
        self.computed: dict[Key, Builtin] = {}
        # For each analysed predicate, those that call it, each with the constants that all of its calls have.
        self.users: dict[Predicate, dict[Predicate, Constants]] = {}
        self._users_by_constant: dict[Predicate, dict[tuple[int, Term] | None, list[Predicate]]] = {}  # by their rarest
        self._own_users: set[Predicate] = set()  # the entries above that are not shared with another program
        self._definitions: dict[tuple[Key, bool], Definition] = {}  # by name, and whether it is the library's
        self._predicates: dict[Definition, dict[object, Predicate]] = {}  # by selector, or `facts`, or `general`
        self._own_predicates: set[Definition] = set()
        self._queries: dict[Row, Predicate] = {}
        self.kept_queries: set[Row] = set()  # those whose answers are maintained, which are never let go
        self._variants: dict[frozenset[Key], Program] = {}
        self._bits: dict[Key, int] = {}
        self._ranks = count(1)
        self.calls_python = False  # a Python predicate's answers may change unannounced

    # Names

    def defines(self, key: Key) -> bool:
        """Whether the user's rules mean something of the user's by this name."""
        return self.store.defines(key) or key in self.computed or self.store.declares(key)

    def definition(self, key: Key, from_library: bool = False) -> Definition:
        """What a name means in the user's rules, or in the library's."""
        from_library = from_library or key == NUMBERED_MEMBER
        if not from_library and (key, False) in self._definitions:
            return self._definitions[key, False]
        library = key not in _USERS_OWN if from_library else not self.defines(key) and in_library(key)
        if (key, library) not in self._definitions:
            self._definitions[key, library] = _library_definition(key) if library else self._user_definition(key)
        return self._definitions[key, library]

    def _user_definition(self, key: Key) -> Definition:
        computed = None if self.store.defines(key) else self.computed.get(key)
        has_facts, best = key in self.store.relations, self.store.kept_extreme(key)
        rules = self.store.rules(key)
        return Definition(key, rules, computed, False, has_facts, best, self.store.declaration(key) if rules else None)

    def suggestion(self, key: Key, store: Store) -> str:
        """What an unknown predicate may have been meant as, to append to a message."""
        known = (*store.predicates(), *declared_keys(store.statements("relation")), *self.computed)
        own = [each for each in known if not is_internal(each)]
        if others := [write_key(other) for other in [*own, *library_keys()] if other[0] == key[0]]:
            return f"; there is {' and '.join(f'`{other}`' for other in dict.fromkeys(others))}"
        return did_you_mean(key[0], dict(own)) or did_you_mean(key[0], dict(library_keys()))

    def bits(self, keys: Iterable[Key]) -> int:
        """A set of names as bits, to test against `Component.sources`. Past thousands of names, some share a bit."""
        mask = 0
        for key in keys:
            mask |= 1 << self._bits.setdefault(key, 1 + len(self._bits) % _SOURCE_BITS)
        return mask

    # Predicates

    def predicate(self, key: Key) -> Predicate:
        """The analysed predicate for every fact of a name."""
        return self.analysed(self._general(self.definition(key)))

    def call(self, atom: Term, from_library: bool = False) -> Call:
        """The analysed predicate that an atomic goal calls, with the arguments that it takes."""
        predicate, args = self._callee(atom, from_library)
        return Call(self.analysed(predicate), args)

    def library_call(self, name: str, *args: Term) -> Call:
        """A call to the library's predicate of this name, whatever the user has defined."""
        return self.call(Struct(name, args), from_library=True)

    def component(self, atom: Term) -> Component:
        """The component that an atomic goal calls. Its properties say how the goal recurs, and whether it ends."""
        return self.call(atom).predicate.component

    def pruned_forms(self, atom: Term) -> list[Term]:
        """Goals that give only the best answers to an atomic one, if a `min` or `max` has been pushed into it."""
        copies = list(self.call(atom).predicate.pruned.values())
        return [Struct(_PRUNED, (atom, number)) for number, each in enumerate(copies) if each in self.users]

    def dependencies(self, goal: Term) -> set[Key]:
        """Every predicate that a goal calls, however indirectly. What computed relations ask is not known."""
        called = [self.call(atom.term).predicate for atom in atoms_of(goal) if not atom.is_primitive]
        return {each.key for each in reachable(called, lambda predicate: predicate.uses) if each.original is None}

    def query(self, form: QueryForm, added: tuple[int, ...] = ()) -> Predicate:
        """A predicate that is true of a query's inputs, followed by its outputs, when its goal holds.

        `added` are the positions of the arguments that the caller will add up.
        """
        goal, inputs, outputs, source, identity = form
        identity = (*identity, InternalName("added"), *added) if added else identity
        if identity not in self._queries:
            clause = Clause(struct(InternalName("query"), *inputs, *outputs), goal, source, inputs=inputs)
            predicate = Predicate(clause.key, [clause], helper=True, identity=identity, added=added)
            self._queries[identity] = self.analysed(predicate)
            if len(self._queries) > _MAX_QUERIES + len(self.kept_queries):
                self._forget([self._queries[next(filterfalse(self.kept_queries.__contains__, self._queries))]])
        return self._queries[identity]

    def stored(self, key: Key) -> Predicate | None:
        """The predicate for a name's stored facts, if a goal has reached it."""
        definition = self._definitions.get((key, False))
        return None if definition is None else self._known(definition, "facts")

    def users_within(self, predicate: Predicate, values: set[tuple[int, Term]]) -> list[Predicate]:
        """The users of a predicate whose calls have no constant but these, each given as a position and a value."""
        users = self.users.get(predicate, {})
        if (index := self._users_by_constant.get(predicate)) is None:
            index = self._users_by_constant[predicate] = {}
            sharing = Counter(pair for constants in users.values() for pair in constants)
            for user, constants in users.items():
                index.setdefault(min(constants, key=sharing.__getitem__, default=None), []).append(user)
        return [user for pair in (None, *values) for user in index.get(pair, ()) if users[user] <= values]

    def dependents(self, predicates: Iterable[Predicate]) -> list[Predicate]:
        """These predicates, and every analysed one that depends on them."""
        return reachable(predicates, lambda predicate: self.users.get(predicate, ()))

    # Other programs

    def changed(self, store: Store, keys: Iterable[Key], computed: Mapping[Key, Builtin] | None = None) -> "Program":
        """The program for a store in which the names in `keys` are defined otherwise, with more computed relations."""
        twin = copy(self)
        twin.store, twin.computed, twin._variants = store, {**self.computed, **(computed or {})}, {}
        twin.calls_python = any(builtin.kind == "python" for builtin in twin.computed.values())
        twin.users, twin._queries = dict(self.users), dict(self._queries)
        twin._definitions, twin._predicates = dict(self._definitions), dict(self._predicates)
        twin._users_by_constant = {}
        for program in (self, twin):
            program._own_users, program._own_predicates = set(), set()
        old = [twin._definitions.pop((key, library), None) for key in keys for library in (False, True)]
        twin._forget([predicate for each in old if each for predicate in twin._predicates.pop(each, {}).values()])
        return twin

    def with_facts_for(self, store: Store, keys: frozenset[Key]) -> "Program":
        """The same, where those names only gained their first facts. Searches suppose that often, so it is kept."""
        if keys not in self._variants:
            if len(self._variants) >= _MAX_VARIANTS:
                del self._variants[next(iter(self._variants))]
            self._variants[keys] = self.changed(store.overlay(), keys)
        return self._variants[keys]

    def depends_on_having_facts(self, key: Key) -> bool:
        """Whether a name's analysis differs once it has a stored relation. For a declared table it does not."""
        return (
            not self.store.declares(key)
            or bool(self.store.rules(key) or self.store.kept_extreme(key))
            or key in self.computed
        )

    def _forget(self, predicates: Iterable[Predicate]) -> None:
        for predicate in self.dependents(predicates):
            self.users.pop(predicate, None)
            self._own_users.discard(predicate)
            self._users_by_constant.pop(predicate, None)
            if predicate.identity is not None:
                self._queries.pop(predicate.identity, None)
            for used in predicate.uses:
                if used in self.users:
                    self._users_to_edit(used).pop(predicate, None)

    def _users_to_edit(self, predicate: Predicate) -> dict[Predicate, Constants]:
        self._users_by_constant.pop(predicate, None)
        if predicate not in self._own_users:
            self.users[predicate] = dict(self.users.get(predicate, ()))
            self._own_users.add(predicate)
        return self.users[predicate]

    # Finding the predicate for a call

    def _callee(self, atom: Term, from_library: bool) -> tuple[Predicate, Row]:
        if type(atom) is Var:
            atom = Struct("call", (atom,))
        if type(atom) is Struct and atom.name == _PRUNED:
            whole, args = self._callee(atom.args[0], from_library)
            pruned = list(whole.pruned.values())[int(str(atom.args[1]))]
            return pruned if pruned and pruned in self.users else whole, args
        called = called_goal(atom)
        if called is not None and key_of(called) not in RESERVED and not self.defines(key_of(atom)):
            atom, from_library = called, False  # the library only calls what the user hands it
        definition, args = self.definition(key_of(atom), from_library), args_of(atom)
        if (position := definition.selecting_position(args)) is None:
            return self._general(definition), args
        selector = position, signature(args[position])
        predicate = self._known(definition, selector)
        predicate = predicate or self._add(definition, selector, definition.specialized(position, args[position]))
        return predicate, (*args[:position], *args_of(args[position]), *args[position + 1 :])

    def _general(self, definition: Definition) -> Predicate:
        if definition.is_stored:
            return self._facts(definition)
        return self._known(definition, "general") or self._add(definition, "general", definition.general())

    def _facts(self, definition: Definition) -> Predicate:
        return self._known(definition, "facts") or self._add(
            definition, "facts", Predicate(definition.key, stored=True)
        )

    def _known(self, definition: Definition, name: object) -> Predicate | None:
        predicate = self._predicates.get(definition, {}).get(name)
        return predicate if predicate in self.users else None

    def _add(self, definition: Definition, name: object, predicate: Predicate) -> Predicate:
        if definition.has_facts and not predicate.stored:
            predicate.facts = self._facts(definition)
        if definition not in self._own_predicates:
            self._predicates[definition] = dict(self._predicates.get(definition, ()))
            self._own_predicates.add(definition)
        self._predicates[definition][name] = predicate
        self._users_to_edit(predicate)
        return predicate

    # Strongly connected components

    def analysed(self, root: Predicate) -> Predicate:
        """The predicate, once it and all that it calls have their components."""
        if not hasattr(root, "component"):
            visits: dict[Predicate, int] = {}
            try:
                self._users_to_edit(root)
                self._visit(root, visits, [])
            except BaseException:
                self._forget([*visits, *(each for each in self.users if not hasattr(each, "component"))])
                raise
        return root

    @recursive
    def _visit(self, predicate: Predicate, visits: dict[Predicate, int], stack: list[Predicate]) -> int:
        """Tarjan's algorithm. It is here, and not networkx's, because it must be lazy and cost nothing to import."""
        low = visits[predicate] = len(visits)
        start = len(stack)
        stack.append(predicate)
        atoms = [atom.term for clause in predicate.clauses for atom in clause.goal.atoms() if not atom.is_primitive]
        calls = [self._callee(atom, predicate.library) for atom in atoms]
        calls += [(predicate.facts, ())] if predicate.facts else []
        self._note_calls(predicate, calls + _lowered_calls(predicate))
        for used in predicate.uses:
            if not hasattr(used, "component"):
                low = min(low, visits[used] if used in visits else self._visit(used, visits, stack))
        if low == visits[predicate]:
            self._form_component(stack[start:])
            del stack[start:]
        return low

    def _note_calls(self, predicate: Predicate, calls: list[tuple[Predicate, Row]]) -> None:
        predicate.uses = list(dict.fromkeys([*predicate.uses, *(used for used, _ in calls)]))
        for used, args in calls:
            users = self._users_to_edit(used)
            constants = frozenset([(i, arg) for i, arg in enumerate(args) if is_ground(arg)])
            users[predicate] = constants & users.get(predicate, constants)

    def _form_component(self, members: list[Predicate]) -> None:
        component = Component(members, 0, recursive=len(members) > 1 or members[0] in members[0].uses)
        for member in members:
            member.component, member.cyclic = component, component.recursive
        if members[0].original is None:
            component.undefined = first_undefined(members, self.defines)
            for member in members:
                self._lower(member)
            self._guard(component)
            self._push_down(component)
        component.rank = next(self._ranks)
        below = [used.component for member in members for used in member.uses if used.component is not component]
        classify(component)
        if not component.opaque:
            own = self.bits([member.key for member in members if not member.helper])
            component.sources = reduce(or_, [other.sources for other in below], own)

    def _guard(self, component: Component) -> None:
        """Rewrite the goals that an undefined predicate or a merged amount would make silently wrong."""
        rules = [rule for member in component.members for rule in own_rules(member)]
        if any(used.keyed for member in component.members for used in member.uses):
            self._note_rewriting(component, [])  # the check of a key also reads the values that a call does not ask for
        if component.undefined:
            refuse_undefined(rules, self.suggestion)
        aggregates = [literal for rule in rules for literal in rule.body if isinstance(literal, Aggregation)]
        below = [used.component for member in component.members for used in member.uses]
        component.collects = any(map(is_findall, aggregates)) or any(each.collects for each in below)
        component.higher_order = any(each.higher_order for each in below)
        if (
            component.collects
            or component.higher_order
            or any(AGGREGATES[each.kind].counts_repeats for each in aggregates)
        ):
            self._note_rewriting(component, totals.guard_totals(component, rules, self))
        for rule in rules if component.collects else ():
            analysis.fold_in_place_of_listing(rule)

    def _push_down(self, component: Component) -> None:
        """Have the rules ask a recursion that may not end for its best answers alone, if they need no others."""
        members = [member for member in component.members if not member.library]
        if any(used.component.unbounded and not used.library for member in members for used in member.uses):
            rules = [rule for member in members for rule in own_rules(member)]
            if analysis.push_down(rules, self.users.__contains__):
                self._note_rewriting(component, [])

    def _note_rewriting(self, component: Component, consulted: list[Predicate]) -> None:
        for member in component.members:
            self._note_calls(member, _lowered_calls(member) + [(each, ()) for each in consulted])
            for used in member.uses:
                self.analysed(used)

    def _lower(self, predicate: Predicate) -> None:
        def resolve(atom: Term) -> Call:
            call = self.call(atom, predicate.library)
            if predicate not in self.users[call.predicate]:  # a call that lowering itself introduced
                self._users_to_edit(call.predicate)[predicate] = frozenset()
                predicate.uses.append(call.predicate)
            if is_unsupported(call.predicate) or (calls_a_goal(key_of(atom)) and not self.defines(key_of(atom))):
                call = refusing(call, "a `call`", self.suggestion)
            ignored = () if call.predicate.component is predicate.component else call.predicate.ignored
            return (
                Call(call.predicate, tuple([Var() if i in ignored else arg for i, arg in enumerate(call.args)]))
                if ignored
                else call
            )

        lowering = Lowering(predicate, resolve)
        rules = [rule for clause in predicate.clauses for rule in lowering.rules(clause)]
        if predicate.facts:
            rules.insert(0, reading_rule(predicate.facts))
        if predicate.best and rules:
            rules = [lowering.best_of(rules, *predicate.best)]
        predicate.rules = rules if predicate.template is None else _unwrapped(rules, predicate.template)
        heads = [rule.head for rule in predicate.rules]
        if heads and not predicate.library:
            predicate.ignored = set.intersection(*map(ignored_positions, predicate.rules))
        predicate.constants = {
            (i, mark) for head in heads for i, arg in enumerate(head) if (mark := signature(arg)) is not None
        }


def _lowered_calls(predicate: Predicate) -> list[tuple[Predicate, Row]]:
    """The calls in its lowered rules, but for those to the builtins that a rewriting makes for one place."""
    calls = [(call.predicate, call.args) for rule in predicate.rules for call in calls_in(rule.body)]
    return [(used, args) for used, args in calls if not (used.builtin and is_internal(used.key))]


def _library_definition(key: Key) -> Definition:
    defined = ("nth1", 3) if key == NUMBERED_MEMBER else key
    builtin = CALL if calls_a_goal(key) else BUILTINS.get(defined)
    return Definition(key, library_rules().get(defined, []), builtin, library=True, has_facts=False)


def _unwrapped(rules: list[Rule], template: Row) -> list[Rule]:
    """The rules that fit a part's template, with its variables as their arguments."""
    head = tuple(variables(*template))
    fitting = [(rule, unify_rows(template, rule.head)) for rule in rules]
    return [Rule(head, rule.body, rule.clause).under(bindings) for rule, bindings in fitting if bindings is not None]
