"""`check`: mistakes that loading lets through."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from ...kb.clauses import Clause
from ...kb.errors import KBError, Source
from ...kb.goals import Aggregate, Atom, Goal, If, Or, all_of, atoms_of, conjoin
from ...kb.syntax.writer import Writer, write, write_key
from ...kb.terms import Key, Row, Struct, Term, Var, args_of, is_ground, key_of, struct
from ...kb.unify import Bindings, bind, canonical, resolve_row
from ..constraints import feasible, is_arithmetic
from ..core.base import Base, Problem
from ..core.computed import computed_problems
from ..core.head_arithmetic import unevaluated
from ..core.lint import singletons, unquoted_dates
from ..report.model import Block, Node, counted
from ..report.result import Result
from ..rules import refusal, unbound_inputs
from .asking import answers
from .coverage import declaration_problems
from .failures.near import is_misspelling, misspelt_facts
from .goals import most_general
from .rulebook import Rulebook

_MAX_CASES = 64  # ways through one rule's disjunctions; a rule with more is not checked for contradiction
_MAX_SUGGESTIONS = 100  # names that get one, as each is compared with all the others
_MAX_UNUSED = 1_000  # predicates that are compared, each only with those that have the same first letter
_FEW = 2  # a name with more clauses than this is taken to be meant


@dataclass(repr=False)
class Checked(Result):
    problems: list[Problem]

    @property
    def found(self) -> bool:
        return not self.problems

    def report(self) -> list[Block]:
        lines = [Node(f"{source}: {message}" if source else message) for message, source in self.problems]
        count = counted(len(lines), "problem")
        return [*lines, Node(count, style="bad") if lines else Node("no problems found", style="good")]

    def to_json(self) -> dict[str, Any]:
        return {"problems": [{"message": text, "source": source and str(source)} for text, source in self.problems]}


class _Use(NamedTuple):
    goal: Term
    source: Source | None


def check(base: Base) -> Checked:
    with base:
        rules = [rule for rule in base.store.all_rules() if rule.owner is None]
        nevers = [Clause("never", each.subject or "true", each.source) for each in base.store.statements("never")]
        uses = list(_uses(base, rules + nevers))
        used = {key_of(use.goal) for use in uses}
        problems = [
            *_undefined(base, uses),
            *_strays(base, used),
            *_misspelt_values(base, uses),
            *(problem for rule in rules + nevers for problem in singletons(rule)),
            *(Problem(message, rule.source) for rule in rules if (message := unevaluated(rule, base.store))),
            *unquoted_dates([*_compound_facts(base), *rules, *base.store.statements()]),
            *(Problem(*each) for each in unbound_inputs(base.program, [rule.key for rule in rules], used)),
            *_contradictions(base, rules + nevers),
            *_violations(base, nevers),
            *declaration_problems(base),
            *computed_problems(base),
        ]
        return Checked(sorted(dict.fromkeys(problems), key=lambda problem: (problem.source or ("",))[:2]))


def _uses(base: Base, rules: list[Clause]) -> Iterator[_Use]:
    """Each call in the rules, in the preconditions of operators, and in `goal` and `say` statements."""
    goals = [(rule.body, rule.source) for rule in rules]
    goals += [(conjoin(each.items("pre")), each.source) for each in base.store.statements("operator")]
    goals += [(each.subject or "true", each.source) for word in ("goal", "say") for each in base.store.statements(word)]
    for goal, source in goals:
        yield from (_Use(atom.term, source) for atom in atoms_of(goal) if type(atom.term) is not Var)


def _compound_facts(base: Base) -> Iterator[Clause]:
    """The stored facts that have a compound argument. Rows that came from a table never do, and are not read."""
    for (name, _), relation in base.store.relations.items():
        for fact in [struct(name, *row) for row in relation.rows if Struct in map(type, row)]:
            yield Clause(fact, source=base.store.source_of(fact))


# Names


def _undefined(base: Base, uses: list[_Use]) -> Iterator[Problem]:
    advice: dict[Key, str] = {}
    for goal, source in uses:
        if base.kind_of(key := key_of(goal)) == "undefined":
            if key not in advice:
                advice[key] = base.suggestion(key) if len(advice) < _MAX_SUGGESTIONS else ""
            if advice[key].startswith("; there is"):
                called = f"`{write(key[0])}` is called with {counted(key[1], 'argument')}"
                yield Problem(f"arity mismatch: {called}, and `{write_key(key)}` is undefined{advice[key]}", source)
            else:
                undefined = f"`{write_key(key)}` is undefined: it has no facts or rules{advice[key]}"
                yield Problem(refusal(key) or undefined, source)


def _strays(base: Base, used: set[Key]) -> Iterator[Problem]:
    """A problem for each unused predicate with few clauses that has almost the name or the arity of another."""
    store = base.store
    sizes = {key: len(store.relations.get(key, ())) + len(store.rules(key)) for key in store.predicates()}
    alike: dict[str, list[Key]] = {}
    for key in sizes:
        alike.setdefault(_outline(key), []).append(key)
    unused = [key for key, size in sizes.items() if 0 < size <= _FEW and key not in used and not store.declares(key)]
    for key in unused[:_MAX_UNUSED]:
        rules, nothing = store.rules(key), f"nothing uses `{write_key(key)}`"
        source = rules[0].source if rules else store.source_of(store.facts(most_general(key))[0])
        for other in [other for other in alike[_outline(key)] if other in used or sizes[other] > sizes[key]]:
            if other[0] == key[0] and not rules:
                yield Problem(f"arity mismatch: {nothing}; did you mean `{write_key(other)}`?", source)
            elif other[1] == key[1] and is_misspelling(other[0], key[0]):
                yield Problem(f"{nothing}; is it a misspelling of `{write_key(other)}`?", source)


def _outline(key: Key) -> str:
    """The parts of a name that a misspelling leaves as they are: the first letter, and the digits."""
    return key[0][:1] + "".join(filter(str.isdigit, key[0]))


def _misspelt_values(base: Base, uses: list[_Use]) -> Iterator[Problem]:
    """A problem for each call that no fact matches, though one would but for a misspelt constant."""
    store, seen = base.store, set[Row]()
    for goal, source in uses:
        key, general = key_of(goal), canonical((goal,))
        if key not in store.relations or store.rules(key) or not any(map(is_ground, args_of(goal))):
            continue
        if general not in seen and len(seen) < _MAX_SUGGESTIONS and not store.facts(goal):
            seen.add(general)
            for near in misspelt_facts(base, goal)[:1]:
                place = f" ({near.source})" if near.source else ""
                almost = f"`{write(near.fact)}`{place} almost does: {near.mistake}"
                yield Problem(f"no fact matches `{write(goal)}`; {almost}", source)


# Meaning


def _contradictions(base: Base, rules: list[Clause]) -> Iterator[Problem]:
    for rule in rules:
        cases = _cases(base, rule.goal)
        if cases and not any(map(feasible, cases)):
            core = Writer(*cases[0]).texts(_core(cases[0]))
            tests = ", ".join(core)
            fault = f"the conditions `{tests}` contradict each other" if len(core) > 1 else f"`{tests}` is always false"
            more = ", and its other branches fare no better" if len(cases) > 1 else ""
            yield Problem(f"this rule can never hold: {fault}{more}", rule.source)


def _core(tests: list[Term]) -> list[Term]:
    """A subset of some contradictory tests that is still contradictory, and from which no test can be dropped."""
    for test in list(tests):
        if not feasible(rest := [other for other in tests if other is not test]):
            tests = rest
    return tests


def _cases(base: Base, body: Goal) -> list[list[Term]]:
    """The arithmetic tests on each way through a body and the rules of its tests; none if the ways are too many."""
    cases, pending = [], [(list(body.conjuncts), list[Term](), Bindings())]
    for parts, tests, bindings in pending:
        if len(pending) > _MAX_CASES:
            return []
        for i, goal in enumerate(parts):
            if bodies := _opened(base, goal):
                pending += [([*each.conjuncts, *parts[i + 1 :]], list(tests), dict(bindings)) for each in bodies]
                break
            match goal:
                case Atom(is_unification=True, args=args) if not bind(args[:1], args[1:], bindings):
                    break
                case Atom(Struct("between", (low, high, value))) if base.kind_of(goal.key) == "builtin":
                    tests += [
                        Struct(">=", (value, low)),
                        *([] if high == "infinite" else [Struct("=<", (value, high))]),
                    ]
                case Aggregate("count", _, result):
                    tests.append(Struct(">=", (result, 0)))
                case _ if is_arithmetic(goal.term):
                    tests.append(goal.term)
        else:
            cases.append(list(resolve_row(tests, bindings)))
    return cases


def _opened(base: Base, goal: Goal) -> Sequence[Goal]:
    """The branches of a choice, or the bodies of the rules of a test; nothing for any other goal."""
    if isinstance(goal, Or | If):
        return goal.branches
    rulebook = base.theory.state(Rulebook)
    if not isinstance(goal, Atom) or not rulebook.rules(goal.key) or goal.key in base.store.relations:
        return []
    component = base.program.predicate(goal.key).component
    if component.range_restricted or component.recursive:
        return []
    return [all_of([Atom(Struct("=", (head, goal.term))), body]) for head, body in rulebook.unfoldings(goal.term)]


def _violations(base: Base, nevers: list[Clause]) -> Iterator[Problem]:
    """A problem for each `never` that holds. No change can break one, but a Python predicate's answers may change."""
    for never in nevers:
        try:
            if (instance := next(answers(base, never.body), None)) is not None:
                yield Problem(f"this `never` is violated: {write(instance)}", never.source)
        except KBError as error:
            yield Problem(error.message, never.source)
