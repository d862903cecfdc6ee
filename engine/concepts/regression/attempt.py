"""One attempt at regression, with one way chosen for each condition of each step, and then of the goal.

A condition is taken back through the effects before it, until one supplies it or it reaches the first state.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache, cached_property
from typing import NamedTuple

from ....kb.clauses import Clause
from ....kb.errors import LimitError
from ....kb.goals import TRUE, And, Goal, If, Or, conjoin, conjuncts, goal_of, outer_variables
from ....kb.stack import recursive
from ....kb.syntax.writer import write
from ....kb.terms import Key, Struct, Term, Var, args_of, is_ground, key_of, variables
from ....kb.unify import Bindings, rename, resolve, substitute, unify
from ...constraints import is_arithmetic
from ...core.base import Base
from ...explain.goals import written_rules
from ...explain.proof import Proof, in_reading_order
from ..conditions.standardizing import (
    as_condition,
    denied_by,
    library_unfolding,
    renamed_rule,
    standardized,
    unknown_shapes,
)
from ..conditions.subsumption import is_ensured, with_locals_numbered
from ..conditions.tidying import for_distinct_objects, tidy, truth_of
from ..conditions.unfolding import Leaf, example_values, unfold
from .choices import Choices, DeadEnd, Undecided
from .effects import StepInstance, revalued
from .history import Event, History
from .negation import Refuter, Timed, Unregressable
from .quantities import is_formula, same_quantities
from .read_sets import ReadSets
from .recursion import Recursions
from .trajectory import TakenStep, Trajectory
from .unknowns import Unknowns

MAX_GUESSED_DEPTH = 12  # of rules unfolded with no proof to follow; a recursive one could be unfolded without end


class RegressionTask(NamedTuple):
    """A goal and a plan in which variables may stand for objects."""

    goal: Term
    steps: Sequence[Term]
    objects: Mapping[Var, Term] = {}
    lasting: Collection[Key] = ()
    keeps_choices: bool = False  # whether a condition that the plan leaves alone keeps every way in which it can hold
    bounds_costs: bool = False  # whether it is a condition that no step's cost is negative


class Regressed(NamedTuple):
    conditions: list[Term]
    objects: Bindings  # what each of the task's object variables has become


class Inconclusive(LimitError):
    """An attempt has failed in a way that does not show the plan to be impossible."""


class Attempt:
    def __init__(
        self, base: Base, task: RegressionTask, trajectory: Trajectory, read_sets: ReadSets, choices: Choices
    ) -> None:
        self._base, self._task, self._trajectory, self._read_sets = base, task, trajectory, read_sets
        self._choices = choices
        self._unknowns = Unknowns(task.objects)
        self._current, self._instance, self._equate = (
            self._unknowns.current,
            self._unknowns.instance,
            self._unknowns.equate,
        )
        self._conditions: list[Term] = []
        self._steps: list[StepInstance] = []
        self._read: dict[Term, Term] = {}  # the condition that first asked for each fact of the first state
        self._merges_reads: bool | None = None  # None until there are two reads that could be of one fact
        self._denied_at: dict[Term, int] = {}  # when each goal was last required not to hold
        self._history = History(self._unknowns.bindings)
        recursions = Recursions(base, trajectory, read_sets)
        kept = revalued({taken.operator for taken in trajectory.steps})
        self._refuter = Refuter(base, self._history, read_sets, self._unknowns.outer, recursions, kept)
        self._nevers = [rename(standardized(goal_of(each.subject or TRUE))) for each in base.store.statements("never")]
        self._now = 0
        self._guesses = 0
        self._is_function = cache(self._presume_one_value)

    def run(self, start: int) -> Regressed:
        """The conditions before the step at `start`. `DeadEnd` proves that no state allows the choices made."""
        try:
            self._now = start
            for step, taken in zip(self._task.steps[start:], self._trajectory.steps[start:]):
                self._step(step, taken)
                self._now += 1
            self._observe(self._task.goal, self._now)
            self._require(standardized(goal_of(self._task.goal, inputs=self._task.objects)), self._now)
            conditions = [self._current(condition) for condition in self._conditions]
            for one, other in same_quantities(self._base, conditions, self._unknowns.objects, self._unknowns.values):
                self._merge_reads(one, other)
            return self._with_one_outcome(self._tidied())
        except DeadEnd:
            if self._refuter.approximated is None:
                raise
            raise Unregressable(self._instance(self._refuter.approximated)) from None

    def _tidied(self) -> Regressed:
        objects = {variable: self._current(variable) for variable in self._task.objects}
        conditions, outer = map(self._current, self._conditions), variables(*map(self._current, self._unknowns.outer))
        tidied = tidy(self._base, list(conditions), variables(*objects.values()), self._unknowns.values, outer)
        if tidied is None:
            raise DeadEnd
        return Regressed(tidied.conditions, {key: resolve(value, tidied.bindings) for key, value in objects.items()})

    # Steps

    def _step(self, step: Term, taken: TakenStep) -> None:
        self._steps.append(instance := StepInstance(taken.operator, self._now))
        self._unknowns.values |= {
            instance.renaming[v]: value for v, value in taken.values.items() if v in instance.renaming
        }
        self._equate(instance.head, step)
        for one, other in instance.repeated_reads(self._current(instance.precondition)):
            self._equate(one, other)
        self._require(instance.precondition, self._now)
        self._add(instance.computations)
        if self._task.bounds_costs and not is_ground(taken.operator.cost):
            self._require(Struct(">=", (substitute(taken.operator.cost, instance.renaming), 0)), self._now)
        self._unknowns.quantities.update(variables(*[args_of(each)[0] for each in instance.computations]))
        for clash in instance.clashes(self._is_function):
            self._add(self._refuter.refute([Timed(self._current(clash), self._now)]))
        self._history.record(*instance.events)
        for never in self._nevers:
            self._respect(never, instance)

    def _presume_one_value(self, key: Key) -> bool:
        """Whether to presume that a stored relation has one value for each thing. If so, that becomes a condition.

        Only the first state is asked, since `set:` keeps it so.
        """
        effects = [effect for taken in self._trajectory.steps for effect in taken.operator.effects]
        if self._base.kind_of(key) != "user" or written_rules(self._base, key):
            return False
        if any(effect.kind == "add" and key_of(effect.atom) == key for effect in effects):
            return False
        things, values = [Var() for _ in range(key[1] - 1)], (Var("Value"), Var("Other"))
        two = conjoin([*[Struct(key[0], (*things, value)) for value in values], Struct("\\=", values)])
        if self._base.holds(two) or not self._choices.presume():
            return False
        self._add(self._refuter.refute([Timed(two, 0)]))
        return True

    def _respect(self, never: Term, step: StepInstance) -> None:
        """Keep a `never` false. That it was so before the step is often enough, as when a thing only moves."""
        span, known = (self._now, self._now + 1), conjuncts(self._current(step.precondition))
        (step_alone := History(self._unknowns.bindings)).record(*step.events)
        needed = None
        with suppress(Unregressable):
            needed = Refuter(self._base, step_alone, self._read_sets, self._unknowns.outer).stays_false(never, *span)
        if needed is None or not all(is_ensured(condition, known, never) for condition in needed):
            self._add(self._refuter.stays_false(never, *span))

    def _with_one_outcome(self, regressed: Regressed) -> Regressed:
        """A step is presumed to have one outcome. Where several values are in sight, that becomes a condition."""
        steps = self._trajectory.steps
        doubtful = [each for each in self._steps if self._merges_reads is False or steps[each.time].is_ambiguous]
        certain = [step for step in doubtful if step.shows_its_values]  # for these alone, failure is a proof
        regressed = self._unambiguous(certain) or regressed
        try:
            return self._unambiguous([step for step in doubtful if step not in certain]) or regressed
        except DeadEnd:
            advice = "make what its precondition looks up a parameter"
            raise Inconclusive(f"regression gave up: a step of the plan has more than one outcome; {advice}") from None

    def _unambiguous(self, steps: list[StepInstance]) -> Regressed | None:
        """The conditions, with one value for each thing that these steps look up. None if there are no steps."""
        for step in steps:
            self._add(self._refuter.refute([Timed(self._current(step.ambiguity()), step.time)]))
        return self._tidied() if steps else None

    # Conditions

    @recursive
    def _require(self, goal: Term, time: int) -> None:
        """Add the conditions on the first state under which a standardized goal holds after `time` steps."""
        parts = [goal_of(as_condition(self._base, part)) for part in conjuncts(goal)]
        self._unknowns.outer.update([variable for part in parts for variable in part.outer])
        start, added = len(self._conditions), {}  # so that they end up in the written order
        for place in sorted(range(len(parts)), key=lambda place: self._rank(parts[place])):
            with suppress(Undecided):
                self._condition(parts[place].term, time)
            added[place] = self._conditions[start:]
            del self._conditions[start:]
        self._conditions += [condition for place in sorted(added) for condition in added[place]]

    def _rank(self, goal: Goal) -> int:
        """Equations and facts go first and tests last, so that each finds its variables as far bound as they can be."""
        key = key_of(goal.term)
        if self._base.kind_of(key) == "builtin":
            return 0 if key == ("=", 2) else 2 if isinstance(goal, Or | If) else 3
        return 2 if self._base.store.rules(key) else 1

    @recursive
    def _condition(self, term: Term, time: int) -> None:
        goal = goal_of(term := as_condition(self._base, self._current(term)))
        if key_of(term) == ("=", 2):
            self._equate(*args_of(term))
        elif isinstance(goal, And):
            self._require(term, time)
        elif (truth := truth_of(self._base, term)) is not None:
            self._add([] if truth else None)
        elif is_arithmetic(term) or not (self._read_sets.readings(term) or self._is_formula(term)):
            self._conditions.append(term)
        elif isinstance(goal, Or | If):
            self._choice(goal, time)
        elif (denied := denied_by(goal)) is not None:
            self._absent(term, denied, time)
        elif written_rules(self._base, key_of(term)):
            self._derived(term, time)
        elif self._base.kind_of(key_of(term)) == "user":
            self._stored(term, time)
        else:
            self._library(term, time)

    def _choice(self, goal: Or | If, time: int) -> None:
        """Regress one branch, first that which holds on the trajectory, unless they can all stay."""
        if self._stays_open(goal.term, time):
            self._conditions.append(goal.term)
            return
        branches = [branch.term for branch in goal.branches]
        branches.sort(key=lambda branch: self._trajectory.solution(self._instance(branch), time) is None)
        self._observe(branch := self._choices.pick(branches), time)
        self._require(branch, time)

    def _absent(self, goal: Term, denied: Term, time: int) -> None:
        """Regress a goal that says that `denied` has no solution."""
        if not self._refuter.touches(goal, time):
            self._conditions.append(goal)
            return
        form = with_locals_numbered(denied, self._unknowns.outer)
        if (since := self._denied_at.get(form, time + 1)) <= time:
            self._add(self._refuter.stays_false(denied, since, time))
        else:
            self._add(self._refuter.refute([Timed(denied, time)]))
        self._denied_at[form] = time
        if time == self._now and self._base.kind_of(key_of(denied)) == "user":
            own = tuple([variable for variable in variables(denied) if variable not in self._unknowns.outer])
            self._history.record(Event(time, "absent", denied, TRUE, own))

    def _library(self, goal: Term, time: int) -> None:
        """For a goal that the user does not define. `call`, `maplist` and the like unfold if the plan bears on them.

        What they call, and how long their list is, are taken to be as on the trajectory.
        """
        if self._refuter.touches(goal, time):
            for argument, shape in unknown_shapes(self._base, goal, self._instance(goal)):
                self._refuter.approximated = goal
                self._equate(argument, shape)
            if (unfolding := library_unfolding(self._base, self._current(goal))) is not None:
                self._observe(goal, time)
                self._require(unfolding, time)
                return
        self._unchanged(goal, time)

    def _unchanged(self, goal: Term, time: int) -> None:
        """For a goal that cannot be traced: it must hold at the start, and no effect may make it false."""
        needed = self._refuter.sameness(goal, time)
        if any(truth_of(self._base, self._instance(condition)) is False for condition in needed):
            raise Unregressable(self._instance(goal))
        self._add([goal, *needed])

    def _stored(self, atom: Term, time: int) -> None:
        """Regress a fact: an effect or the first state supplies it, and no later step deletes it."""
        self._unknowns.quantities.update(
            variable for variable in variables(atom) if variable not in self._unknowns.objects
        )
        supplier = self._choices.pick(self._suppliers(atom, time))
        if supplier is not None:
            self._equate(atom, supplier.atom)
            self._observe(supplier.guard, supplier.time)
            self._require(supplier.guard, supplier.time)
        elif written_rules(self._base, key_of(atom)):
            self._unchanged(atom, time)
        else:
            earlier = self._read.setdefault(self._instance(atom), atom)
            if earlier is not atom and len(self._base.store.facts(substitute(atom, self._unknowns.objects))) < 2:
                self._merge_reads(atom, earlier)
            self._conditions.append(atom)
        self._add(self._refuter.survival(self._current(atom), supplier.time + 1 if supplier else 0, time))

    def _merge_reads(self, one: Term, other: Term) -> None:
        """Presume that two reads of the one fact of its kind, such as where someone is, are of the same fact."""
        if self._merges_reads is None and self._current(one) != self._current(other):
            self._merges_reads = self._choices.presume()
        if self._merges_reads:
            self._equate(one, other)

    def _suppliers(self, atom: Term, time: int) -> Iterator[Event | None]:
        """The additions that could supply a fact, and None for the first state. The trajectory's own comes first."""
        likeliest = self._instance(atom)
        others: list[Event | None] = []
        for event in self._history.between(atom, 0, time, "del", "add", latest_first=True):
            if self._unknowns.are_other_objects(event.atom, atom):
                continue
            if event.kind == "add" and self._supplies(event, likeliest):
                yield event
            elif event.kind == "add":
                others.append(event)
            if event.covers(atom):
                yield from others
                return
        is_missing = others and self._trajectory.solution(likeliest, time) is None
        yield from [*others, None] if is_missing else [None, *others]

    def _supplies(self, event: Event, fact: Term) -> bool:
        unifier = unify(self._instance(event.atom), fact)
        if unifier is None or event.guard == TRUE:
            return unifier is not None
        return self._trajectory.solution(resolve(self._instance(event.guard), unifier), event.time) is not None

    # Derived conditions

    def _derived(self, goal: Term, time: int) -> None:
        """Regress a derived goal along its proof, or else through one of its rules, or else (None) as a fact."""
        is_touched, is_stored = self._refuter.touches(goal, time), bool(self._base.store.facts(goal))
        has_guide = is_touched or (not self._stays_open(goal, time) and self._trusts_proofs)
        proof = self._trajectory.proof(self._instance(goal), time) if has_guide else None
        rules = [rule for rule in written_rules(self._base, key_of(goal)) if unify(rename(rule.head), goal) is not None]
        options: list[Proof | Clause | None] = [proof] if proof else []
        if is_touched:
            options += sorted(rules, key=lambda rule: not any(self._refuter.threats(rule.goal.term, time, makes=True)))
            options += [None] if is_stored or self._read_sets.direct_cause(goal, True) else []
        elif not proof and len(rules) == 1 and self._is_transient(goal) and not is_stored:
            may_be_added = self._read_sets.direct_cause(goal, True)
            options = [rules[0]] if self._guesses < MAX_GUESSED_DEPTH and not may_be_added else []
        if not options:
            self._conditions.append(goal)
            return
        match self._choices.pick(options):
            case Proof() as proof:
                self._follow(goal, proof, time)
            case Clause() as rule:
                self._guess(goal, rule, time)
            case None:
                self._stored(goal, time)

    @cached_property
    def _trusts_proofs(self) -> bool:
        """Whether to keep the way that an untouched condition holds now. It may be at odds with what others need."""
        return self._choices.presume()

    @recursive
    def _follow(self, goal: Term, proof: Proof, time: int) -> None:
        """Unfold a goal along its proof, as far as that rests on facts that change, and regress the leaves."""
        changeable = self._changeable_nodes(proof)

        def stops(leaf: Leaf) -> bool:
            is_open = leaf.proof in changeable and key_of(leaf.goal) not in self._task.lasting
            is_open = is_open and not (
                self._stays_open(leaf.goal, time) and len(self._base.store.rules(key_of(leaf.goal))) > 1
            )
            return not (is_open or self._is_formula(leaf.goal) or any(self._refuter.threats(leaf.goal, time, False)))

        leaves, bindings = unfold(self._base, [Leaf(goal, proof)], stops)
        self._unknowns.outer.update(outer_variables(conjoin([leaf.goal for leaf in leaves])))
        self._equate(goal, resolve(goal, bindings))
        found = example_values([Leaf(self._current(part), why) for part, why in leaves])
        self._unknowns.values |= {
            variable: value for variable, value in found.items() if variable not in self._unknowns.values
        }
        for part, why in sorted(leaves, key=lambda leaf: leaf.proof.by != "fact"):
            if why.clause is not None and stops(Leaf(part, why)):
                self._conditions.append(part)
            elif why.by != "fact" or key_of(part) != key_of(why.goal):  # as under a `call` of a variable
                self._condition(part, time)
            elif self._read_sets.direct_cause(why.goal, True) or self._read_sets.direct_cause(why.goal, False):
                self._stored(self._current(part), time)
            else:
                if any(self._refuter.threats(self._current(part), time, makes=False)):
                    self._equate(part, why.goal)  # an effect could undo another instance, but not this very fact
                self._conditions.append(part)

    def _changeable_nodes(self, proof: Proof) -> set[Proof | None]:
        """The nodes that rest on a fact that an operator adds or the plan deletes, or on the absence of one."""
        users = defaultdict[Proof | None, list[Proof]](list)  # None stands for whatever can change
        for node in proof.nodes():
            for premise in [None] if self._can_change(node) else node.premises:
                users[premise].append(node)
        return set(in_reading_order(None, users.__getitem__))

    def _can_change(self, node: Proof) -> bool:
        if node.by == "fact" and key_of(node.goal) not in self._task.lasting:
            return node.goal in self._trajectory.deleted or self._read_sets.direct_cause(node.goal, True) is not None
        is_whole = node.by not in ("fact", "rule")
        return is_whole and (self._is_transient(node.goal) or self._refuter.touches(node.goal, self._now))

    def _guess(self, goal: Term, rule: Clause, time: int) -> None:
        """Regress a goal through one of its rules, with no proof to follow."""
        if self._guesses >= MAX_GUESSED_DEPTH:
            problem = f"the plan does not make `{write(goal)}` true here, and its rules go too deep"
            raise Inconclusive(f"regression gave up: {problem}")
        head, body = renamed_rule(rule)
        self._equate(head, goal)
        self._guesses += 1
        self._require(body, time)
        self._guesses -= 1

    def _stays_open(self, goal: Term, time: int) -> bool:
        """Whether a goal is not to be narrowed to the way in which it holds on the trajectory."""
        return self._task.keeps_choices and not (self._is_formula(goal) or self._refuter.touches(goal, time))

    def _is_transient(self, goal: Term) -> bool:
        return self._is_formula(goal) or self._read_sets.cause(goal, True, self._task.lasting) is not None

    def _is_formula(self, goal: Term) -> bool:
        return not self._unknowns.quantities.isdisjoint(variables(goal)) and is_formula(self._base, key_of(goal))

    def _observe(self, goal: Term, time: int) -> None:
        """Note the values of the goal's first answer on the trajectory."""
        if not is_ground(instance := self._instance(goal)):
            self._unknowns.values |= self._trajectory.solution(instance, time) or {}

    def _add(self, conditions: list[Term] | None) -> None:
        """Add conditions on the first state. None stands for one that cannot hold."""
        if conditions is None:
            raise DeadEnd
        for condition in conditions:
            self._unknowns.outer.update(outer_variables(condition))
            if key_of(condition) == ("=", 2):
                self._equate(*args_of(condition))
            else:
                self._conditions.append(for_distinct_objects(self._base, condition, self._unknowns.objects))
        while self._refuter.presumed:
            fact, time, _ = self._refuter.presumed.pop()
            self._require(fact, time)
