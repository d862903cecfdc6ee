"""One attempt at regression, with one way chosen for each condition of each step, and then of the goal.

A condition is taken back through the effects before it, until one supplies it or it reaches the first state.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

from ....kb.clauses import TRUE, Clause, conjoin, conjuncts
from ....kb.errors import LimitError
from ....kb.operators import Effect
from ....kb.stack import recursive
from ....kb.terms import Key, Struct, Term, Var, args_of, is_ground, key_of, struct, variables
from ....kb.unify import Bindings, match, rename, renaming, resolve, substitute, unify
from ...constraints import is_arithmetic
from ...core.base import Base
from ...explain.goals import CHOICES, branches, visible_variables, written_rules
from ...explain.proof import Proof, in_reading_order
from ...planning.steps import is_computed
from ..conditions.naming import capitalized
from ..conditions.subsumption import is_ensured, with_locals_numbered
from ..conditions.tidying import for_distinct_objects, tidy, truth_of
from ..conditions.unfolding import Leaf, as_condition, unfold
from .choices import DeadEnd, Pick, Waived
from .footprints import Footprints
from .history import Event, History
from .negation import Refuter, Timed, Unregressable, covers, denied_by
from .quantities import is_formula, same_quantities
from .rehearsal import Rehearsal, Rehearsed

MAX_GUESSED_DEPTH = 12  # of rules unfolded with no proof to follow


class Task(NamedTuple):
    """A goal and a plan in which variables may stand for objects."""

    goal: Term
    steps: Sequence[Term]
    objects: Mapping[Var, Term] = {}
    lasting: Collection[Key] = ()


class Regressed(NamedTuple):
    conditions: list[Term]
    objects: Bindings  # what each of the task's object variables has become


class TooDeep(LimitError):
    """Guessing at rules may never end."""


class Attempt:
    def __init__(self, base: Base, task: Task, rehearsal: Rehearsal, footprints: Footprints, pick: Pick) -> None:
        self._base, self._task, self._rehearsal, self._footprints = base, task, rehearsal, footprints
        self._pick = pick
        self._bindings: Bindings = {}
        self._objects: Bindings = dict(task.objects)  # these are given, and distinct
        self._values: Bindings = dict(task.objects)  # as in the rehearsal
        self._outer = set(task.objects)
        self._quantities: set[Var] = set()  # the values of changeable facts
        self._conditions: list[Term] = []
        self._read: dict[Term, Term] = {}  # the condition that first asked for each fact of the first state
        self._denied_at: dict[Term, int] = {}  # when each goal was last required not to hold
        self._history = History(self._bindings)
        self._refuter = Refuter(base, self._history, footprints, self._outer)
        self._deleted = {fact for step in rehearsal.steps for fact in step.deleted}
        self._now = 0
        self._guesses = 0

    def run(self, start: int) -> Regressed:
        self._now = start
        for step, rehearsed in zip(self._task.steps[start:], self._rehearsal.steps[start:]):
            self._step(step, rehearsed)
            self._now += 1
        self._observe(self._task.goal, self._now)
        self._require(self._task.goal, self._now)
        conditions = [self._current(condition) for condition in self._conditions]
        for left, right in same_quantities(self._base, conditions, self._objects, self._values):
            self._equate(left, right)
        objects = {variable: self._current(variable) for variable in self._task.objects}
        tidied = tidy(self._base, [self._current(each) for each in conditions], variables(*objects.values()))
        if tidied is None:
            raise DeadEnd
        return Regressed(tidied.conditions, {key: resolve(value, tidied.bindings) for key, value in objects.items()})

    # Steps

    def _step(self, step: Term, rehearsed: Rehearsed) -> None:
        operator = rehearsed.operator
        fresh = {each: Var(each.name) for each in variables(operator.head, *operator.statement.sections.values())}
        self._values |= {fresh[variable]: value for variable, value in rehearsed.values.items()}
        self._outer.update(fresh[variable] for variable in operator.parameters)
        self._equate(substitute(operator.head, fresh), step)
        self._require(precondition := substitute(operator.precondition, fresh), self._now)
        effects = [Effect(kind, substitute(a, fresh), substitute(c, fresh)) for kind, a, c in operator.effects]
        self._keep_sets_apart([effect for effect in effects if effect.kind == "set"])
        events = [event for effect in effects for event in self._events(effect)]
        events.sort(key=lambda event: event.kind == "add")
        self._history.record(*events)
        for statement in self._base.store.statements("never"):
            self._respect(rename(statement.subject or TRUE), precondition, events)

    def _events(self, effect: Effect) -> Iterator[Event]:
        kind, atom, guard = effect
        own = tuple([variable for variable in variables(atom, guard) if variable not in self._outer])
        if kind != "set":
            yield Event(self._now, kind, atom, TRUE if kind == "del" and guard == atom else guard, own)
            return
        name, (*others, value), old = key_of(atom)[0], args_of(atom), Var()
        yield Event(self._now, "del", struct(name, *others, old), guard, (*own, old))
        if is_computed(value):
            value, computation = (result := Var(capitalized(name) or "Value")), Struct("is", (result, value))
            if guard == TRUE:
                self._outer.add(result)
                self._quantities.add(result)
                self._conditions.append(computation)
            else:
                guard, own = conjoin([guard, computation]), (*own, result)
        yield Event(self._now, "add", struct(name, *others, value), guard, own)

    def _keep_sets_apart(self, effects: list[Effect]) -> None:
        """A step may not set one fact twice."""
        for one, other in combinations(effects, 2):
            if self._current(one.atom) != self._current(other.atom):
                clash = conjoin([Struct("=", (one.pattern, other.pattern)), one.condition, other.condition])
                self._add(self._refuter.refute([Timed(self._current(clash), self._now)]))

    def _respect(self, never: Term, precondition: Term, events: list[Event]) -> None:
        """It did not hold before the step. Often that is enough, as when the step moves a thing that has one place."""
        span, known = (self._now, self._now + 1), conjuncts(self._current(precondition))
        (step_alone := History(self._bindings)).record(*events)
        needed = Refuter(self._base, step_alone, self._footprints, self._outer).stays_false(never, *span)
        if needed is None or not all(is_ensured(condition, known, never) for condition in needed):
            self._add(self._refuter.stays_false(never, *span))

    # Conditions

    @recursive
    def _require(self, goal: Term, time: int) -> None:
        parts = [as_condition(self._base, part) for part in conjuncts(goal)]
        self._outer.update(visible_variables(conjoin(parts)))
        start, added = len(self._conditions), {}  # so that they end up in the written order
        for place in sorted(range(len(parts)), key=lambda place: self._patience(parts[place])):
            with suppress(Waived):
                self._condition(as_condition(self._base, self._current(parts[place])), time)
            added[place] = self._conditions[start:]
            del self._conditions[start:]
        self._conditions += [condition for place in sorted(added) for condition in added[place]]

    def _patience(self, goal: Term) -> int:
        """Facts go first and tests last, so that each finds its variables as far bound as they can be."""
        key = key_of(goal)
        if self._base.kind_of(key) == "builtin":
            return 0 if key == ("=", 2) else 2 if key in CHOICES else 3
        return 2 if self._base.store.rules(key) else 1

    @recursive
    def _condition(self, goal: Term, time: int) -> None:
        key = key_of(goal)
        if key == ("=", 2):
            self._equate(*args_of(goal))
        elif key == (",", 2):
            self._require(goal, time)
        elif (truth := truth_of(self._base, goal)) is not None:
            self._add([] if truth else None)
        elif is_arithmetic(goal) or not (self._footprints.readings(goal) or self._is_formula(goal)):
            self._conditions.append(goal)
        elif key in CHOICES:
            self._branch(goal, time)
        elif (denied := denied_by(goal)) is not None:
            self._absent(goal, denied, time)
        elif written_rules(self._base, key):
            self._derived(goal, time)
        elif self._base.kind_of(key) == "user":
            self._stored(goal, time)
        else:
            self._unchanged(goal, time)

    def _branch(self, choice: Term, time: int) -> None:
        options = branches(choice, self._outer)
        options.sort(key=lambda option: self._rehearsal.solution(self._instance(option), time) is None)
        branch = self._pick(options)
        self._observe(branch, time)
        self._require(branch, time)

    def _absent(self, goal: Term, denied: Term, time: int) -> None:
        if not self._refuter.touches(goal, time):
            self._conditions.append(goal)
            return
        form = with_locals_numbered(denied, self._outer)
        if (since := self._denied_at.get(form, time + 1)) <= time:
            self._add(self._refuter.stays_false(denied, since, time))
        else:
            self._add(self._refuter.refute([Timed(denied, time)]))
        self._denied_at[form] = time
        if time == self._now and self._base.kind_of(key_of(denied)) == "user":
            own = tuple([variable for variable in variables(denied) if variable not in self._outer])
            self._history.record(Event(time, "absent", denied, TRUE, own))

    def _unchanged(self, goal: Term, time: int) -> None:
        needed = self._refuter.sameness(goal, time)
        if any(truth_of(self._base, self._instance(condition)) is False for condition in needed):
            raise Unregressable(self._instance(goal))
        self._add([goal, *needed])

    def _stored(self, atom: Term, time: int) -> None:
        self._quantities.update(variable for variable in variables(atom) if variable not in self._objects)
        supplier = self._pick(self._suppliers(atom, time))
        if supplier is not None:
            self._outer.update(visible_variables(conjoin([supplier.atom, supplier.guard])))
            self._equate(atom, supplier.atom)
            self._observe(supplier.guard, supplier.time)
            self._require(supplier.guard, supplier.time)
        elif written_rules(self._base, key_of(atom)):
            self._unchanged(atom, time)
        else:
            self._initially(atom)
        self._add(self._refuter.survival(self._current(atom), supplier.time + 1 if supplier else 0, time))

    def _initially(self, atom: Term) -> None:
        """Steps that read the one fact of its kind, such as where someone is, read it into the same variables."""
        earlier = self._read.setdefault(self._instance(atom), atom)
        if earlier is not atom and len(self._base.store.facts(substitute(atom, self._objects))) < 2:
            self._equate(atom, earlier)
        self._conditions.append(atom)

    def _suppliers(self, atom: Term, time: int) -> Iterator[Event | None]:
        """The additions that could supply a fact, and None for the first state; the rehearsal's own comes first."""
        wanted, likeliest = substitute(atom, self._objects), self._instance(atom)
        others: list[Event | None] = []
        supplied_at = None
        for event in self._history.between(atom, 0, time, "del", "add", latest_first=True):
            if unify(substitute(event.atom, self._objects), wanted) is None:
                continue
            if event.kind == "add":
                if self._supplies(event, likeliest):
                    supplied_at = event.time
                    yield event
                else:
                    others.append(event)
            # A step that replaced the fact with the one wanted left no older value to choose.
            if covers(event, atom) or (event.kind == "del" and event.time == supplied_at and event.guard == TRUE):
                yield from others
                return
        is_missing = others and self._rehearsal.solution(likeliest, time) is None
        yield from [*others, None] if is_missing else [None, *others]

    def _supplies(self, event: Event, fact: Term) -> bool:
        unifier = unify(self._instance(event.atom), fact)
        if unifier is None or event.guard == TRUE:
            return unifier is not None
        return self._rehearsal.solution(resolve(self._instance(event.guard), unifier), event.time) is not None

    # Derived conditions

    def _derived(self, goal: Term, time: int) -> None:
        """Follow its proof. Failing that, try each rule; or, shown here by None, take it as a stored fact."""
        is_touched = self._refuter.touches(goal, time)
        proof = self._rehearsal.proof(self._instance(goal), time) if is_touched or self._trusts_proofs else None
        rules = [rule for rule in written_rules(self._base, key_of(goal)) if unify(rename(rule.head), goal) is not None]
        options: list[Proof | Clause | None] = [proof] if proof else []
        if is_touched:
            options += sorted(rules, key=lambda rule: not any(self._refuter.threats(rule.body, time, makes=True)))
            options += [None] if self._footprints.direct_cause(goal, True) else []
        elif not proof and len(rules) == 1 and self._is_transient(goal) and not self._base.store.facts(goal):
            options = [rules[0]] if self._guesses < MAX_GUESSED_DEPTH else []
        if not options:
            self._conditions.append(goal)
            return
        match self._pick(options):
            case Proof() as proof:
                self._follow(goal, proof, time)
            case Clause() as rule:
                self._guess(goal, rule, time)
            case None:
                self._stored(goal, time)

    @cached_property
    def _trusts_proofs(self) -> bool:
        """Where the plan fails, the way that a condition holds now may be at odds with what another one needs."""
        return self._pick([True, False])

    @recursive
    def _follow(self, goal: Term, proof: Proof, time: int) -> None:
        resting = self._resting(proof)

        def stops(leaf: Leaf) -> bool:
            is_open = leaf.proof in resting and key_of(leaf.goal) not in self._task.lasting
            return not (is_open or self._is_formula(leaf.goal) or any(self._refuter.threats(leaf.goal, time, False)))

        leaves, bindings = unfold(self._base, [Leaf(goal, proof)], stops)
        self._outer.update(visible_variables(conjoin([resolve(goal, bindings), *[leaf.goal for leaf in leaves]])))
        self._equate(goal, resolve(goal, bindings))
        for part, why in leaves:
            found = match(self._current(part), why.goal) or {}
            self._values |= {v: value for v, value in found.items() if v not in self._values and is_ground(value)}
        for part, why in sorted(leaves, key=lambda leaf: leaf.proof.by != "fact"):
            if why.clause is not None:
                self._conditions.append(part)
            elif why.by != "fact":
                self._condition(self._current(part), time)
            elif self._footprints.direct_cause(why.goal, True) or self._footprints.direct_cause(why.goal, False):
                self._stored(self._current(part), time)
            else:
                self._given_fact(self._current(part), why.goal, time)

    def _given_fact(self, atom: Term, fact: Term, time: int) -> None:
        """If an effect could undo another instance of the atom, it is this very fact that is relied on."""
        if any(self._refuter.threats(atom, time, makes=False)):
            self._equate(atom, fact)
        self._conditions.append(atom)

    def _resting(self, proof: Proof) -> set[Proof | None]:
        """The nodes that rest on a fact that an operator adds or the plan deletes, or on the absence of one."""
        users = defaultdict[Proof | None, list[Proof]](list)  # None stands for whatever can change
        for node in proof.nodes():
            for premise in [None] if self._can_change(node) else node.premises:
                users[premise].append(node)
        return set(in_reading_order(None, users.__getitem__))

    def _can_change(self, node: Proof) -> bool:
        if node.by == "fact" and key_of(node.goal) not in self._task.lasting:
            return node.goal in self._deleted or self._footprints.direct_cause(node.goal, True) is not None
        is_whole = node.by in ("absence", "aggregate")
        return is_whole and (self._is_transient(node.goal) or self._refuter.touches(node.goal, self._now))

    def _guess(self, goal: Term, rule: Clause, time: int) -> None:
        if self._guesses >= MAX_GUESSED_DEPTH:
            raise TooDeep(f"regression gave up: the plan does not make `{goal}` true here, and its rules go too deep")
        fresh = renaming(rule.term)
        self._outer.update(variables(head := substitute(rule.head, fresh)))
        self._equate(head, goal)
        self._guesses += 1
        self._require(substitute(rule.body, fresh), time)
        self._guesses -= 1

    def _is_transient(self, goal: Term) -> bool:
        return self._is_formula(goal) or self._footprints.cause(goal, True, self._task.lasting) is not None

    def _is_formula(self, goal: Term) -> bool:
        return not self._quantities.isdisjoint(variables(goal)) and is_formula(self._base, key_of(goal))

    # Variables

    def _current(self, term: Term) -> Term:
        return resolve(term, self._bindings)

    def _instance(self, term: Term) -> Term:
        return substitute(self._current(term), self._values)

    def _observe(self, goal: Term, time: int) -> None:
        if not is_ground(instance := self._instance(goal)):
            self._values |= self._rehearsal.solution(instance, time) or {}

    def _equate(self, left: Term, right: Term) -> None:
        left, right = self._current(left), self._current(right)
        unifier = unify(left, right)
        if unifier is None or unify(substitute(left, self._objects), substitute(right, self._objects)) is None:
            raise DeadEnd
        self._bindings |= unifier
        for variable in unifier:
            value = self._current(variable)
            for known in (self._values, self._objects):
                if variable in known:
                    known |= {v: part for v, part in (match(value, known[variable]) or {}).items() if v not in known}
            if variable in self._quantities:
                self._quantities.update(variables(value))

    def _add(self, conditions: list[Term] | None) -> None:
        if conditions is None:
            raise DeadEnd
        self._conditions += [for_distinct_objects(self._base, each, self._objects) for each in conditions]
        self._outer.update(visible_variables(conjoin(conditions)))
