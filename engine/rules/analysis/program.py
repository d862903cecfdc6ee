"""The predicates of a knowledge base and their dependencies, analysed on first use and forgotten when they change."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from pathlib import Path

from ....kb.clauses import TRUE, Clause
from ....kb.errors import Source
from ....kb.goals import RESERVED
from ....kb.relation import Relation
from ....kb.stack import recursive
from ....kb.store import Store
from ....kb.syntax.reader import read_program
from ....kb.terms import (
    InternalName,
    Key,
    Row,
    Struct,
    Term,
    Var,
    args_of,
    has_compound,
    is_ground,
    key_of,
    occurrences,
    struct,
    variables,
)
from ....kb.unify import unify_rows
from ..builtins import BUILTINS, Builtin
from .definitions import Definition, signature
from .literals import Call, Compare, Component, Evaluate, Literal, Predicate, Rule, recursive_calls
from .lowering import POSITIONS, Lowering
from .termination import takes_any_list

LIBRARY = "library.kb"
CALL = Builtin((), "call")
_USERS_OWN = (("isa", 2), ("subtype", 2))


@cache
def library_rules() -> dict[Key, list[Clause]]:
    rules: dict[Key, list[Clause]] = {}
    library = read_program((Path(__file__).parent.parent / "builtins" / LIBRARY).read_text("utf-8"), LIBRARY)
    facts = [Clause(Struct(table.name, row)) for table in library.tables for row in zip(*table.columns)]
    for clause in facts + library.add:
        rules.setdefault(clause.key, []).append(clause)
    return rules


def in_library(key: Key) -> bool:
    return key in BUILTINS or (key[0] == "call" and key[1] > 0) or key in library_rules()


class Program:
    """`is_total` tells whether a component needs no inputs; it comes from the mode analysis."""

    def __init__(self, store: Store, is_total: Callable[[Component], bool]) -> None:
        self.store = store
        self.computed: dict[Key, Builtin] = {}
        self.definitions: dict[tuple[Key, bool], Definition] = {}  # by name, and whether it is the library's
        self._is_total = is_total
        self._ranks = 0

    def definition(self, key: Key, from_library: bool = False) -> Definition:
        """What a name means in the user's rules, or in the library's."""
        if key[0] == POSITIONS:
            key, from_library = ("nth1", 3), True
        if not from_library and (key, False) in self.definitions:
            return self.definitions[key, False]
        library = key not in _USERS_OWN if from_library else not self.defines(key) and in_library(key)
        if (key, library) not in self.definitions:
            self.definitions[key, library] = _library_definition(key) if library else self._user_definition(key)
        return self.definitions[key, library]

    def predicate(self, key: Key) -> Predicate:
        return self._analysed(self.definition(key).whole())

    def call(self, atom: Term, from_library: bool = False) -> Call:
        predicate, args = self._callee(atom, from_library)
        return Call(self._analysed(predicate), args)

    def anonymous(
        self, inputs: Sequence[Var], outputs: Sequence[Var], goal: Term, source: Source | None = None
    ) -> Predicate:
        """A predicate for a query: true of the inputs, followed by the outputs, when the goal holds."""
        clause = Clause(struct(InternalName("query"), *inputs, *outputs), goal, source, inputs=inputs)
        return self._analysed(Predicate(clause.key, [clause], helper=True))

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
                for used in predicate.uses:
                    used.users.pop(predicate, None)
        return bool(pending)

    def redefine(self, keys: Iterable[Key]) -> bool:
        old = [self.definitions.pop((key, library), None) for key in keys for library in (False, True)]
        return self.forget([predicate for each in old if each for predicate in each.predicates.values()])

    def _user_definition(self, key: Key) -> Definition:
        clauses, computed = self.store.rules(key), None if self.store.defines(key) else self.computed.get(key)
        definition = Definition(key, clauses, computed, library=False)
        definition.facts = self.store.relations.get(
            key, None if clauses or computed else Relation(key[1], self.store.codes)
        )
        return definition

    def _callee(self, atom: Term, from_library: bool) -> tuple[Predicate, Row]:
        if type(atom) is Var:
            atom = Struct("call", (atom,))
        closure, *extra = args_of(atom) if key_of(atom)[0] == "call" and args_of(atom) else [Var()]
        if isinstance(closure, str | Struct) and not self.defines(key_of(atom)):
            called = struct(key_of(closure)[0], *args_of(closure), *extra)
            if key_of(called) not in RESERVED:
                atom, from_library = called, False  # the library only calls what the user hands it
        return self.definition(key_of(atom), from_library).called(args_of(atom))

    def _analysed(self, root: Predicate) -> Predicate:
        if not hasattr(root, "component"):
            visits: dict[Predicate, int] = {}
            try:
                self._visit(root, visits, [])
            except BaseException:
                self.forget(visits)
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
        predicate.uses = list(dict.fromkeys(used for used, _ in calls))
        for used, args in calls:
            constants = frozenset([(i, arg) for i, arg in enumerate(args) if is_ground(arg)])
            used.users[predicate] = constants & used.users.get(predicate, constants)
        for used in predicate.uses:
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
            component.growing = any([_builds(rule, component, in_calls=True) for rule in rules])
        unbounded_below = any(other.unbounded for other in below)
        component.unbounded = component.growing or component.dynamic or unbounded_below
        component.total = builtin is None and self._is_total(component)
        nested = any(call.predicate.helper for rule in rules for call in recursive_calls(rule, component))
        derivable = component.total and not component.volatile and not any(map(takes_any_list, members))
        component.forward = derivable and bool(rules) and not (component.negative or nested)
        component.layered = derivable and component.negative
        if component.forward and not unbounded_below and _only_takes_apart(rules, component):
            component.dismantling, component.growing, component.unbounded = True, False, False

    def _lower(self, predicate: Predicate) -> None:
        def resolve(atom: Term) -> Call:
            call = self.call(atom, predicate.library)
            if predicate not in call.predicate.users:  # a call that lowering itself introduced
                call.predicate.users[predicate] = frozenset()
                predicate.uses.append(call.predicate)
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
        predicate.rules = rules if predicate.template is None else _unwrapped(rules, predicate.template)
        heads = [rule.head for rule in predicate.rules]
        if heads and not predicate.library:
            predicate.ignored = set.intersection(*map(_ignored, predicate.rules))
        predicate.constants = {
            (i, mark) for head in heads for i, arg in enumerate(head) if (mark := signature(arg)) is not None
        }


def _library_definition(key: Key) -> Definition:
    return Definition(key, library_rules().get(key, []), CALL if key[0] == "call" else BUILTINS.get(key), library=True)


def _ignored(rule: Rule) -> set[int]:
    """The positions where its head has a variable that occurs nowhere else."""
    counts = Counter[Term](occurrences(rule.head))
    counts.update([variable for literal in rule.body for variable in literal.variables])
    return {i for i, arg in enumerate(rule.head) if counts[arg] == 1}


def _unwrapped(rules: list[Rule], template: Row) -> list[Rule]:
    """The rules that fit a part's template, with its variables as their arguments."""
    head = tuple(variables(*template))
    fitting = [(rule, unify_rows(template, rule.head)) for rule in rules]
    return [Rule(head, rule.body, rule.clause).under(bindings) for rule, bindings in fitting if bindings is not None]


def reading_rule(predicate: Predicate) -> Rule:
    """The rule that just reads a predicate's relation."""
    args = tuple(Var() for _ in range(predicate.arity))
    return Rule(args, [Call(predicate, args)], Clause(predicate.goal(args), TRUE))


@recursive
def _recurs_negatively(rule: Rule, component: Component) -> bool:
    for call in recursive_calls(rule, component):
        if call not in rule.body:
            return True
        if call.predicate.helper and any([_recurs_negatively(inner, component) for inner in call.predicate.rules]):
            return True
    return False


def _only_takes_apart(rules: list[Rule], component: Component) -> bool:
    """Whether it is like `holds(Q) :- holds(implies(P, Q)), holds(P)`, whose facts hold no new terms."""
    passed = [arg for rule in rules for call in recursive_calls(rule, component) for arg in call.args]
    return has_compound(passed) and not any([_builds(rule, component, in_calls=False) for rule in rules])


@recursive
def _builds(rule: Rule, component: Component, in_calls: bool) -> bool:
    """Whether a recursive rule may pass on a value that no fact held."""
    calls = recursive_calls(rule, component)
    if not calls:
        return False
    passed = [*rule.head, *(arg for call in calls for arg in call.args if in_calls)]
    if has_compound(passed):
        return True
    nested = [inner for call in calls if call.predicate.helper for inner in call.predicate.rules]
    if any([_builds(inner, component, in_calls) for inner in nested]):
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
