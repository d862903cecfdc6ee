"""The predicates of a knowledge base and their dependencies, analysed on first use and forgotten when they change."""

from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path

from ...kb.clauses import TRUE, Clause, atoms_in
from ...kb.errors import Source
from ...kb.store import Store
from ...kb.syntax.reader import read_program
from ...kb.terms import CONS, Key, Struct, Term, Var, is_ground, key_of, struct
from .builtins import BUILTINS, Builtin
from .literals import Call, Compare, Component, Evaluate, Literal, Predicate, Rule, call_of
from .lowering import CONTROL, POSITIONS, Lowering

CALL = Builtin((), "call")
_USERS_OWN = (("isa", 2), ("subtype", 2))


@cache
def library_rules() -> dict[Key, list[Clause]]:
    rules: dict[Key, list[Clause]] = {}
    for clause in read_program(Path(__file__).with_name("library.kb").read_text("utf-8"), "library.kb").add:
        rules.setdefault(clause.key, []).append(clause)
    return rules


def in_library(key: Key) -> bool:
    return key in BUILTINS or (key[0] == "call" and key[1] > 0) or key in library_rules()


def signature(term: Term) -> object:
    """What a head's argument tells clauses apart by: a constant, or a functor other than a list's."""
    if type(term) is Struct:
        return None if term.name == CONS else key_of(term)
    return None if type(term) is Var else term


class Program:
    """`is_total` tells whether a component needs no inputs; it comes from the mode analysis."""

    def __init__(self, store: Store, is_total: Callable[[Component], bool]) -> None:
        self.store = store
        self.computed: dict[Key, Builtin] = {}
        self.known: dict[tuple[Key, bool], Predicate] = {}  # by name, and whether it is the library's
        self._is_total = is_total
        self._ranks = 0

    def predicate(self, key: Key) -> Predicate:
        """What a name means in the user's rules."""
        return self._analysed(self._lookup(key, from_library=False))

    def anonymous(self, args: Iterable[Var], goal: Term, source: Source | None = None) -> Predicate:
        """A predicate for a query: true of `args` when the goal holds."""
        head = struct("query", *args)
        return self._analysed(Predicate(key_of(head), [Clause(head, goal, source)], helper=True))

    def defines(self, key: Key) -> bool:
        """Whether the user's rules mean something of the user's by this name."""
        return self.store.defines(key) or key in self.computed or self.store.declares(key)

    def forget(self, predicates: Iterable[Predicate]) -> bool:
        """Drop the analysis and derived facts of these, and of all that use them. False if there were none."""
        pending = [predicate for predicate in predicates if not predicate.forgotten]
        for predicate in pending:
            if not predicate.forgotten:
                predicate.forgotten = True
                pending += predicate.users
                if not predicate.helper:
                    self.known.pop((predicate.key, predicate.library), None)
                for used in predicate.uses:
                    used.users.pop(predicate, None)
        return bool(pending)

    def redefine(self, keys: Iterable[Key]) -> bool:
        names = [(key, library) for key in keys for library in (False, True)]
        return self.forget([self.known[name] for name in names if name in self.known])

    def _lookup(self, key: Key, from_library: bool) -> Predicate:
        if key[0] == POSITIONS:
            key, from_library = ("nth1", 3), True
        if not from_library and (key, False) in self.known:
            return self.known[key, False]
        if from_library:
            library = key not in _USERS_OWN
        else:
            library = not self.store.defines(key) and in_library(key) and not self.defines(key)
        if (key, library) not in self.known:
            self.known[key, library] = self._library_predicate(key) if library else self._user_predicate(key)
        return self.known[key, library]

    def _library_predicate(self, key: Key) -> Predicate:
        builtin = CALL if key[0] == "call" else BUILTINS.get(key)
        return Predicate(key, library_rules().get(key, []), builtin=builtin, library=True)

    def _user_predicate(self, key: Key) -> Predicate:
        computed = None if self.store.defines(key) else self.computed.get(key)
        predicate = Predicate(key, self.store.rules(key), self.store.relations.get(key), computed)
        if not predicate.clauses and not predicate.builtin:
            predicate.relation = predicate.stored if predicate.stored is not None else self.store.empty(key)
        return predicate

    def _analysed(self, root: Predicate) -> Predicate:
        if not hasattr(root, "component"):
            visits: dict[Predicate, int] = {}
            try:
                self._visit(root, visits, [])
            except BaseException:
                self.forget(visits)
                raise
        return root

    def _visit(self, predicate: Predicate, visits: dict[Predicate, int], stack: list[Predicate]) -> int:
        """Tarjan's algorithm. It is here, and not networkx's, because it must be lazy and cost nothing to import."""
        low = visits[predicate] = len(visits)
        start = len(stack)
        stack.append(predicate)
        keys = {_key_called(atom): None for clause in predicate.clauses for atom, _ in atoms_in(clause.body)}
        predicate.uses = [self._lookup(key, predicate.library) for key in keys if key not in CONTROL]
        for used in predicate.uses:
            used.users[predicate] = None
            if not hasattr(used, "component"):
                low = min(low, visits[used] if used in visits else self._visit(used, visits, stack))
        if low == visits[predicate]:
            self._form_component(stack[start:])
            del stack[start:]
        return low

    def _form_component(self, members: list[Predicate]) -> None:
        component = Component(members, 0, recursive=len(members) > 1 or members[0] in members[0].users)
        for member in members:
            member.component, member.cyclic = component, component.recursive
        for member in members:
            self._lower(member)
        self._ranks += 1
        component.rank = self._ranks
        below = [used.component for member in members for used in member.uses]
        builtin = members[0].builtin
        component.dynamic = builtin is CALL or any(other.dynamic for other in below)
        component.volatile = bool(builtin and builtin.kind != "builtin") or any(other.volatile for other in below)
        declarations = [each for member in members if not member.helper for each in self.store.declarations(member.key)]
        merged = [each for each in declarations if each.sections.get("repeats") == "unresolved"]
        component.merged = next(filter(None, [*merged, *(other.merged for other in below)]), None)
        rules = [rule for member in members for rule in member.rules]
        if component.recursive:
            component.negative = any([_recurs_negatively(rule, component) for rule in rules])
            component.growing = any([_builds(rule, component) for rule in rules])
        component.total = builtin is None and self._is_total(component)
        nested = any(call.predicate.helper for rule in rules for call in recursive_calls(rule, component))
        component.forward = bool(rules) and component.total and not (component.negative or component.volatile or nested)

    def _lower(self, predicate: Predicate) -> None:
        def resolve(key: Key) -> Predicate:
            used = self._analysed(self._lookup(key, predicate.library))
            if predicate not in used.users:  # a call that lowering itself introduced
                used.users[predicate] = None
                predicate.uses.append(used)
            return used

        lowering = Lowering(predicate, resolve)
        predicate.rules = [rule for clause in predicate.clauses for rule in lowering.rules(clause)]
        heads = [rule.head for rule in predicate.rules]
        predicate.constants = {
            (i, mark) for head in heads for i, arg in enumerate(head) if (mark := signature(arg)) is not None
        }
        if predicate.clauses and predicate.stored is not None:
            facts = Predicate(predicate.key, stored=predicate.stored, relation=predicate.stored)
            facts.component = Component([facts], 0, total=True)
            predicate.rules.insert(0, reading_rule(facts))


def reading_rule(predicate: Predicate) -> Rule:
    """The rule that just reads a predicate's relation."""
    args = tuple(Var() for _ in range(predicate.key[1]))
    return Rule(args, [Call(predicate, args)], Clause(struct(predicate.key[0], *args), TRUE))


def recursive_calls(rule: Rule, component: Component) -> list[Call]:
    calls = [call for literal in rule.body if (call := call_of(literal))]
    return [call for call in calls if call.predicate.cyclic and call.predicate.component is component]


def _key_called(atom: Term) -> Key:
    return ("call", 1) if type(atom) is Var else key_of(atom)


def _recurs_negatively(rule: Rule, component: Component) -> bool:
    for call in recursive_calls(rule, component):
        if call not in rule.body:
            return True
        if call.predicate.helper and any([_recurs_negatively(inner, component) for inner in call.predicate.rules]):
            return True
    return False


def _builds(rule: Rule, component: Component) -> bool:
    """Whether a recursive rule may pass on a value that no fact held."""
    calls = recursive_calls(rule, component)
    if not calls:
        return False
    passed = [*rule.head, *(arg for call in calls for arg in call.args)]
    if any(type(arg) is Struct and not is_ground(arg) for arg in passed):
        return True
    if any([_builds(inner, component) for call in calls if call.predicate.helper for inner in call.predicate.rules]):
        return True
    found = {v for literal in rule.body if _only_finds(literal) and literal not in calls for v in literal.variables}
    made = {v for literal in rule.body if not _only_finds(literal) and literal not in calls for v in _made(literal)}
    return any(arg in made and arg not in found for arg in passed)


def _only_finds(literal: Literal) -> bool:
    return isinstance(literal, Call) and not literal.predicate.helper and literal.predicate.component.total


def _made(literal: Literal) -> Iterable[Var]:
    if isinstance(literal, Call):
        builtin = literal.predicate.builtin
        only_tests = builtin and builtin.modes and all(len(mode.inputs) == len(literal.args) for mode in builtin.modes)
        return () if only_tests else literal.variables
    if isinstance(literal, Compare):
        return ()
    return literal.variables if isinstance(literal, Evaluate) else set(literal.variables) - set(literal.needs)
