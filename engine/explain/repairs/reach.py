"""Which goals a change to some facts can reach, read off the rules without running them.

The constants of a changed fact are carried from the bodies of rules to their heads: a change to `pay(ann, _)` may
reach `rich(ann)`, but never `rich(bob)`.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property
from typing import TypeAlias

from ....kb.goals import RESERVED, Aggregate, Atom, Forall, Goal, If, all_of
from ....kb.terms import Key, Struct, Term, Var, args_of, is_ground, key_of
from ....kb.unify import Bindings
from ...constraints import partial_calls
from ...core.snapshot import Snapshot
from ...rules import AGGREGATES, FUNCTIONS
from ..asking import some_rows
from ..goals import is_recursive
from ..rulebook import rulebook_for_repairs
from .days import DATE_POSITIONS, day_of

Column: TypeAlias = tuple[Key, int]
Pattern: TypeAlias = tuple[Term | None, ...]  # a constant, or None for anything

_MAX_PATTERNS = 16  # of one predicate; then all of it counts as reached
_A_DATE = "2000-01-01"  # to search from, where the rules and facts give none
_SAMPLED_ROWS = 3  # of a relation, to see which columns hold dates; the first may have an empty cell


class Dependencies:
    """The written rules that some goals rest on, the first being the goal to repair. Only facts may change."""

    def __init__(self, base: Snapshot, goals: Sequence[Goal]) -> None:
        self._base, self._goals, rulebook = base, goals, base.theory.state(rulebook_for_repairs)
        direct = [atom.key for goal in goals for atom in goal.atoms()]
        keys = list(dict.fromkeys([*direct, *sorted(base.program.dependencies(all_of(goals).term))]))
        self.rules = [rule for key in keys for rule in rulebook.rules(key)]
        self.uses: dict[Key, list[tuple[Term, Term]]] = defaultdict(list)  # each call, and the head of its rule
        for rule in self.rules:
            for atom in _calls(rule.goal):
                self.uses[atom.key].append((atom.term, rule.head))
        self.keys = set(keys)
        self._stored = [key for key in keys if key[1] and key in base.store.relations]
        self._opaque = {(key, (None,) * key[1]) for key in (*keys, *self.uses) if self._may_call_anything(key)}
        self._reaches: dict[frozenset[tuple[Key, Pattern]], Reach] = {}

    @cached_property
    def parts(self) -> list[Goal]:
        """Every goal inside the goals and the bodies of their rules."""
        return [part for goal in (*self._goals, *(rule.goal for rule in self.rules)) for part in goal.walk()]

    def reach(self, facts: Iterable[Term]) -> "Reach":
        """What a change to these facts, which may hold variables, can reach."""
        changed = frozenset((key_of(fact), _pattern(fact, {})) for fact in facts)
        if changed not in self._reaches:
            self._reaches[changed] = Reach(self, changed | self._opaque if changed else ())
        return self._reaches[changed]

    @cached_property
    def ordered(self) -> dict[Column, Term]:
        """The columns that hold dates, or that a test of standard order reads, each with a value of the kind expected.

        The kind spreads from where it shows to every variable and column that is joined or compared with that place.
        """
        shown: list[tuple[Term | Column, Term]] = []
        linked: dict[Term | Column, list[Term | Column]] = defaultdict(list)
        for part in [*self.parts, *(Atom(rule.head) for rule in self.rules)]:
            links: list[tuple[Term | Column, Term]] = []
            match part:
                case Atom(Struct("@<" | "@>" | "@=<" | "@>=", (a, b)) | Struct("compare", (_, a, b))):
                    shown += [(a, b if is_ground(b) else _A_DATE), (b, a if is_ground(a) else _A_DATE)]
                case Atom(key=key, args=args) if key in DATE_POSITIONS:
                    shown += [(args[i], _A_DATE) for i in DATE_POSITIONS[key]]
                case Atom(args=(a, b)) if part.is_comparison or part.is_unification:
                    shown += [(one, other) for one, other in ((a, b), (b, a)) if day_of(other)]
                    links = [(a, b)]
                case Aggregate(Struct(name, (a, *_)), _, b) if (
                    name in AGGREGATES and AGGREGATES[name].takes == "ordered"
                ):
                    links = [(a, b)]
                case Atom(key=key, args=args) if self._base.kind_of(key) != "builtin":
                    links = [((key, i), arg) for i, arg in enumerate(args)]
            for one, other in links:
                linked[one].append(other)
                linked[other].append(one)
        rows = [(key, row) for key in self._stored for row in some_rows(self._base, key, _SAMPLED_ROWS)]
        shown += [((key, i), value) for key, row in rows for i, value in enumerate(row) if day_of(value)]
        found: dict[Term | Column, Term] = {}
        for place, example in shown:
            if type(place) in (Var, tuple) and place not in found:
                found[place] = example
                shown += [(other, example) for other in linked[place]]
        return {place: example for place, example in found.items() if isinstance(place, tuple)}

    @cached_property
    def many_valued(self) -> set[Key]:
        """The predicates of which the rules expect several facts about one thing.

        They are gathered by an aggregate or a `forall`, followed by a recursion, or read twice in one conjunction.
        """
        found = [key for part in self.parts if isinstance(part, Aggregate | Forall) for key in part.called_keys()]
        found += [key for rule in self.rules if is_recursive(self._base, rule.head) for key in rule.goal.called_keys()]
        for body in [self._goals[0], *(rule.goal for rule in self.rules)]:
            reads = Counter((goal.key, goal.args[:1]) for goal in body.conjuncts if isinstance(goal, Atom))
            found += [key for (key, _), count in reads.items() if count > 1]
        return set(found)

    @cached_property
    def has_partial_functions(self) -> bool:
        """Whether some rule computes what has no value for some numbers, as a division by a variable does."""
        return any(key_of(call) in FUNCTIONS for call in partial_calls(*(rule.body for rule in self.rules)))

    def facts_about(self, thing: Term) -> list[Term]:
        """The stored facts that the goals may rest on, and that have a thing as their first argument."""
        patterns = [Struct(name, (thing, *(Var() for _ in range(1, arity)))) for name, arity in self._stored]
        return [fact for pattern in patterns for fact in self._base.store.facts(pattern)]

    def is_foreign(self, key: Key) -> bool:
        """Whether only a `call` leads to a predicate, so that any change must be taken to reach it."""
        return key not in self.keys and (self._base.kind_of(key) != "builtin" or self._may_call_anything(key))

    def _may_call_anything(self, key: Key) -> bool:
        """Whether a predicate may read what its rules do not show. Python ones may, once any has asked the base."""
        kind = self._base.kind_of(key)
        calls = kind == "builtin" and key not in RESERVED and self._base.program.predicate(key).component.higher_order
        return calls or kind == "computed" or (kind == "python" and self._base.controls.python_asks > 0)


class Reach:
    """For each predicate, the patterns of the facts that one change may add or remove."""

    def __init__(self, dependencies: Dependencies, changed: Collection[tuple[Key, Pattern]]) -> None:
        self._dependencies = dependencies
        self._patterns: dict[Key, list[Pattern]] = {}
        pending = sorted(changed, key=repr)
        for key, pattern in pending:
            known = self._patterns.setdefault(key, [])
            if any(all(a is None or a == b for a, b in zip(other, pattern)) for other in known):
                continue
            known.append(pattern := pattern if len(known) < _MAX_PATTERNS else (None,) * key[1])
            for atom, head in dependencies.uses.get(key, ()):
                if (values := _meet(atom, pattern)) is not None:
                    pending.append((key_of(head), _pattern(head, values)))

    def touches(self, goal: Goal) -> bool:
        """Whether the answers to a goal may change."""
        return next(self._meetings(goal), None) is not None

    def cases(self, goal: Goal) -> list[Bindings]:
        """Values for some variables of a goal, such that every answer that may come or go has one set of them."""
        visible = goal.outer
        found = {tuple((v, values[v]) for v in visible if v in values): None for values in self._meetings(goal)}
        return [{}] if () in found else list(map(dict, found))

    def _meetings(self, goal: Goal) -> Iterator[Bindings]:
        for atom in _calls(goal) if self._patterns else ():
            if self._dependencies.is_foreign(atom.key):
                yield {}
            for pattern in self._patterns.get(atom.key, ()):
                if (values := _meet(atom.term, pattern)) is not None:
                    yield values


def _calls(goal: Goal) -> list[Atom]:
    """The atoms of a goal. The condition of an if-then-else is there twice: the else branch asks it for any outputs."""
    return [*goal.atoms(), *(atom for part in goal.walk() if isinstance(part, If) for atom in part.unless.atoms())]


def _pattern(atom: Term, values: Bindings) -> Pattern:
    return tuple([values.get(a) if type(a) is Var else None if type(a) is Struct else a for a in args_of(atom)])


def _meet(atom: Term, pattern: Pattern) -> Bindings | None:
    """The values that the pattern gives to the atom's variables, or None if their constants differ."""
    values: Bindings = {}
    for arg, constant in zip(args_of(atom), pattern):
        if constant is not None and type(arg) is Var:
            values[arg] = constant
        elif constant is not None and type(arg) is not Struct and arg != constant:
            return None
    return values
