"""Removing the conditions that others make redundant (theta-subsumption)."""

from collections.abc import Collection, Iterator, Mapping, Sequence

from ....kb.budget import Budget
from ....kb.goals import Atom, conjoin, conjuncts, goal_of, negate, outer_variables
from ....kb.stack import recursive
from ....kb.terms import InternalName, Struct, Term, Var, args_of, key_of, subterms, variables
from ....kb.unify import Bindings, match, substitute
from ...constraints import feasible, is_arithmetic
from .standardizing import negated_goals

# The search is exponential at worst. Past this many tries at matching, what is left stays, which is sound.
TRIES_PER_CONDITION = 50
TRIES_FOR_ANY_CONDITIONS = 20_000
TRIES_PER_COMPARISON = 10  # what each comparison adds to the cost of deciding whether they imply another


class ConditionIndex:
    """Conditions, found by their predicate and by any constant or variable in them."""

    def __init__(self, conditions: Sequence[Term]) -> None:
        self._holding: dict[object, list[Term]] = {}
        for condition in conditions:
            key = key_of(condition)
            for mark in {None, *(part for part in subterms(condition) if type(part) is not Struct)}:
                self._holding.setdefault((key, mark), []).append(condition)

    def instances(self, pattern: Term, known: Mapping[Var, Term]) -> Iterator[tuple[Term, Bindings]]:
        """Each condition that the pattern matches, given values for some of its variables."""
        marks = [known.get(part) if type(part) is Var else part for part in subterms(pattern)]
        lists = [self._holding.get((key_of(pattern), mark), []) for mark in [None, *marks] if type(mark) is not Struct]
        for condition in min(lists, key=len):
            if (values := match(pattern, condition, known)) is not None:
                yield condition, values

    def covers(self, patterns: Sequence[Term], known: Mapping[Var, Term]) -> bool:
        """Whether some values for the other variables make every pattern one of the conditions."""
        if not patterns:
            return True
        return any(self.covers(patterns[1:], values) for _, values in self.instances(patterns[0], known))


def with_locals_numbered(condition: Term, outer: Collection[Var]) -> Term:
    """The condition with a numbered constant for each variable not in `outer`, so that its variants are equal."""
    local = [variable for variable in variables(condition) if variable not in outer]
    numbered: Bindings = {variable: Struct(InternalName("local"), (i,)) for i, variable in enumerate(local)}
    return substitute(condition, numbered) if local else condition


def entails(known: Sequence[Term], wanted: Sequence[Term], fixed: Collection[Var]) -> bool:
    """Whether some values for their other variables make each of the wanted conditions, or a branch of it, a known one.

    A variable that is local to a negation is matched only with its like. False if the search is too long.
    """
    forms = []
    for conditions in (known, wanted):
        outer = {*fixed, *outer_variables(conjoin(conditions))}
        forms.append([with_locals_numbered(condition, outer) for condition in conditions])
    index = ConditionIndex(forms[0])

    def ways(pattern: Term, values: Bindings) -> list[tuple[list[Term], Bindings]]:
        branches = [conjuncts(branch.term) for branch in goal_of(pattern).branches if branch.term != pattern]
        return [([], found) for _, found in index.instances(pattern, values)] + [(each, values) for each in branches]

    pending: list[tuple[list[Term], Bindings]] = [(forms[1], {variable: variable for variable in fixed})]
    with Budget(TRIES_FOR_ANY_CONDITIONS).until_spent() as budget:
        while pending:
            patterns, values = pending.pop()
            if not patterns:
                return True
            budget.spend(len(patterns))
            first, options = min([(each, ways(each, values)) for each in patterns], key=lambda pair: len(pair[1]))
            rest = [pattern for pattern in patterns if pattern is not first]
            pending += [(more + rest, found) for more, found in reversed(options)]
    return False


def is_ensured(condition: Term, known: Sequence[Term], never: Term) -> bool:
    """Whether a condition is a negation that follows from the `known` conditions and from a `never` being false."""
    if (denied := negated_goals(condition)) is None or len(outer_variables(never)) < len(variables(never)):
        return False
    true = [*known, *denied]
    mirrored = [Struct("\\=", args_of(goal)[::-1]) for goal in true if key_of(goal) == ("\\=", 2)]
    return ConditionIndex([*true, *mirrored]).covers(conjuncts(never), {})


def condense(conditions: Sequence[Term], fixed: Collection[Var], outer: Collection[Var]) -> list[Term]:
    """Fewer conditions that say the same of the fixed variables. Those that are not `outer` are local to a negation."""
    written: dict[Term, Term] = {}
    for condition in conditions:
        written.setdefault(with_locals_numbered(condition, outer), condition)
    return [written.get(form, form) for form in _Condenser(list(written), fixed).run()]


class _Condenser:
    """A condition can go if some substitution maps all the conditions into the others."""

    def __init__(self, conditions: list[Term], fixed: Collection[Var]) -> None:
        self._alive = dict.fromkeys(conditions)
        self._tests = [condition for condition in conditions if is_arithmetic(condition)]
        self._atoms = [condition for condition in conditions if not is_arithmetic(condition)]
        self._index = ConditionIndex(self._atoms)
        self._fixed = set(fixed)
        self._budget = Budget(TRIES_FOR_ANY_CONDITIONS + TRIES_PER_CONDITION * len(conditions))
        self._using: dict[Var, list[Term]] = {}
        for condition in conditions:
            self._note(condition)

    def run(self) -> list[Term]:
        self._pin()
        with self._budget.until_spent():
            for atom in reversed(self._atoms):
                if atom in self._alive and (images := self._map([atom], {}, {}, atom)):
                    self._replace(images)
        return list(self._alive)

    def _replace(self, images: dict[Term, Term]) -> None:
        for condition in images.keys() - set(images.values()):
            del self._alive[condition]
        for test in [image for image in images.values() if image not in self._alive]:
            self._alive[test] = None
            self._note(test)
            self._tests.append(test)

    def _note(self, condition: Term) -> None:
        for variable in variables(condition):
            self._using.setdefault(variable, []).append(condition)

    def _pin(self) -> None:
        """Fix the variables of each condition that can map only to itself. This settles a long chain in one pass."""
        pending = list(self._atoms)
        for atom in pending:
            loose = [variable for variable in variables(atom) if variable not in self._fixed]
            if loose and all(image is atom for image, _ in self._images(atom, {})):
                self._fixed.update(loose)
                pending += [other for variable in loose for other in self._using[variable] if not is_arithmetic(other)]

    def _images(self, atom: Term, values: Bindings) -> Iterator[tuple[Term, Bindings]]:
        known = {v: values.get(v, v) for v in variables(atom) if v in values or v in self._fixed}
        return ((image, found) for image, found in self._index.instances(atom, known) if image in self._alive)

    @recursive
    def _map(
        self, pending: list[Term], images: dict[Term, Term], values: Bindings, unwanted: Term
    ) -> dict[Term, Term] | None:
        """Extend a substitution so that it maps the `pending` conditions to others than the `unwanted` one.

        Gives the image of each condition whose variables it changes, or None if there is no such substitution.
        """
        pending = [each for each in dict.fromkeys(pending) if each not in images and each in self._alive]
        atom = next((each for each in pending if not is_arithmetic(each)), None)
        if atom is None:
            tests = {test: substitute(test, values) for test in pending}
            return images | tests if all(map(self._implied, tests.values())) else None
        for image, found in self._images(atom, values):
            self._budget.spend(1)
            moved = [
                other for v, value in found.items() if value is not v and v not in values for other in self._using[v]
            ]
            if image is not unwanted and (
                whole := self._map(pending + moved, images | {atom: image}, values | found, unwanted)
            ):
                return whole
        return None

    def _implied(self, test: Term) -> bool:
        if test in self._alive:
            return True
        self._budget.spend(TRIES_PER_COMPARISON * len(self._tests))
        others = [other for other in self._tests if other in self._alive]
        comparable = Atom(test).is_comparison and feasible([test])
        return comparable and not feasible([*others, negate(test)])
