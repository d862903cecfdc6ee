"""PDDL's derived predicates as rules.

A derived predicate is a least fixpoint, and may recurse through `forall`. Our `forall` is a negation, which a cycle in
the data would make an error, so such a quantifier becomes rules that number its cases and go through them in turn.
"""

from ..clauses import Clause
from ..goals import Not, disjoin, goal_of, negate
from ..stack import recursive
from ..terms import Key, Struct, Term, Var, args_of, key_of, make_list, struct, variables
from ..unify import renaming, substitute
from .formulas import Formulas, Scope, flat_conjunction, guarded, opposite
from .syntax import Form, Item

_CONNECTIVES = ("and", "or", "not", "imply", "exists", "forall")


def read_axioms(forms: list[Form], formulas: Formulas, changing: set[Key]) -> list[Clause]:
    """The rules of all the `:derived` sections. `changing` are the predicates that are derived, or in effects."""
    heads = [form.form(form[1], "a predicate") for form in forms]
    users: dict[str, set[str]] = {}
    for head, form in zip(heads, forms):
        for name in _predicates(form[2]):
            users.setdefault(name, set()).add(head.word)
    rules = []
    for head, form in zip(heads, forms):
        above = [head.word]
        for name in above:
            above += users.get(name, set()).difference(above)
        rules += _Axiom(head, formulas, set(above), changing).rules(form)
    return rules


@recursive
def _predicates(item: Item) -> set[str]:
    if isinstance(item, str):
        return set()
    return set().union(*map(_predicates, item)) if item.word in _CONNECTIVES else {item.word}


class _Axiom:
    """One `:derived` section. Its recursive parts are those that mention a predicate `above`, which rests on it."""

    def __init__(self, head: Form, formulas: Formulas, above: set[str], changing: set[Key]) -> None:
        self._head, self._formulas, self._above, self._changing = head, formulas, above, changing
        self._types: dict[Var, Term] = {}
        self._helpers: list[Clause] = []

    def rules(self, form: Form) -> list[Clause]:
        head = self._head
        scope, parameters, guards = self._variables(head, {}, start=1)
        if len(scope) < len(parameters):
            raise head.error(f"a variable is repeated in the head of `{head.word}`; use two, and `=`")
        atom = struct(self._formulas.names.predicates.keys[head.word][0], *parameters)
        body = guarded(guards, self._goal(form[2], scope, form, True))
        return [Clause(atom, body, form.source), *self._helpers]

    @recursive
    def _goal(self, item: Item, scope: Scope, place: Form, positive: bool) -> Term:
        """A condition or its opposite, with negation pushed inwards as far as the recursive atoms."""
        form = place.form(item, "a condition")
        if form.word not in _CONNECTIVES or self._above.isdisjoint(_predicates(form)):
            goal = self._formulas.condition(form, scope, place)
            return goal if positive else opposite(goal)
        match form.word:
            case "not":
                return self._goal(form.operands(1)[0], scope, form, not positive)
            case "exists" | "forall":
                declared, inner = form.operands(2)
                inside, own, guards = self._variables(form.form(declared, "variables"), scope)
                body = self._goal(inner, inside, form, positive)
                if (form.word == "exists") == positive:
                    return guarded(guards, body)
                return self._for_all([each for each in variables(body) if each in scope.values()], own, body, form)
            case "imply":
                premise, conclusion = form.operands(2)
                parts = [self._goal(premise, scope, form, not positive), self._goal(conclusion, scope, form, positive)]
            case _:
                parts = [self._goal(part, scope, form, positive) for part in form[1:]]
        return flat_conjunction(parts) if (form.word == "and") == positive else disjoin(parts)

    def _variables(self, form: Form, scope: Scope, start: int = 0) -> tuple[dict[Term, Var], list[Var], list[Term]]:
        inner, declared, guards = self._formulas.variables(form, scope, start)
        self._types.update(zip(declared, guards))
        return inner, declared, guards

    def _for_all(self, outer: list[Var], own: list[Var], body: Term, form: Form) -> Term:
        """`(forall (?y) (imply (needs ?x ?y) (ready ?y)))` is `(ready_from(X, 1) ; not ready_case(X, 1, _))`, with

        ready_case(X, N, Y) :- findall([Y], needs(X, Y), Cases), nth1(N, Cases, [Y]).
        ready_from(X, N) :- ready_case(X, N, Y), ready(Y), M is N + 1, (ready_from(X, M) ; not ready_case(X, M, _)).

        If steps could change `needs`, every object would be a case, and `needs` would be tested beside `ready`.
        """
        options = [branch.term for branch in goal_of(body).branches]
        fixed = [option for option in options if self._changing.isdisjoint(goal_of(option).called_keys())]
        number, following, cases = Var("N"), Var("M"), Var("Cases")
        given = [variable for variable in variables(*fixed) if variable in outer]
        case, onwards = self._helper("case", *given, number, *own), self._helper("from", *outer, number)
        self._changing.add(key_of(onwards))

        def holds_from(first: Term) -> Term:
            values = {number: first} | {variable: Var() for variable in own}
            return substitute(disjoin([onwards, negate(case)]), values)

        wanted = guarded(self._types_of(own), flat_conjunction(list(map(_counterexample, fixed))))
        listing = substitute(Struct("findall", (make_list(own), wanted, cases)), renaming(*own))
        numbering = [*self._types_of(given), listing, Struct("nth1", (number, cases, make_list(own)))]
        test = disjoin([option for option in options if option not in fixed])
        count = Struct("is", (following, Struct("+", (number, 1))))
        others = self._types_of([each for each in outer if each not in given])
        rules = {case: numbering, onwards: [*others, case, test, count, holds_from(following)]}
        self._helpers += [Clause(head, flat_conjunction(body), form.source) for head, body in rules.items()]
        return holds_from(1)

    def _types_of(self, declared: list[Var]) -> list[Term]:
        return [self._types[variable] for variable in declared]

    def _helper(self, role: str, *args: Term) -> Term:
        ours = self._formulas.names.predicates.reserve(f"{self._head.word}-{role}", len(args))
        return Struct(str(args_of(ours)[0]), args)


def _counterexample(goal: Term) -> Term:
    """The negation of a goal. A double negation is dropped, so that the result can bind its variables."""
    return read.parts[0].written if isinstance(read := goal_of(goal), Not) else opposite(goal)
