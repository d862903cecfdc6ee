"""Rules that give each answer of a predicate together with the origins of its amounts.

An origin is a fingerprint. A stored cell or a constant has an arbitrary number modulo a large prime, and a computation
does to those numbers what it does to the amounts. So `(A + B) * K` and `K * B + K * A` have one origin, as they would
have one value however the cells were altered (the Schwartz-Zippel test of polynomial identity).
"""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from enum import Enum
from functools import partial
from math import factorial, prod

from ....kb.stack import recursive
from ....kb.terms import (
    InternalName,
    Row,
    Struct,
    Term,
    Var,
    args_of,
    is_number,
    list_items,
    make_list,
    subterms,
    variables,
)
from ....kb.unify import canonical, substitute_row
from ..analysis.literals import CALL, Aggregation, Call, Evaluate, Literal, Predicate, Rule
from ..builtins import Mode
from .errors import MergedAmounts, RepeatedFact, ground_goal
from .flow import Amounts, Flow, Slice, bound_by, ground_positions, hides_repeats, position_of
from .generated import READY, Generator, computation, refusal

_PRIME = 2**59 - 55  # large enough that two origins never meet by chance, and small enough for a column of integers
UNKNOWN = 0  # the origin of an argument that the caller does not give


class Depth(Enum):
    """How far origins are followed into the predicates that have names."""

    NAMES = "not at all; every amount of one predicate has the same origin"
    ANSWERS = "not at all; each answer has its own"
    RULES = "through their rules; two origins are an error only in a recursion that would multiply them"
    CHECKED = "all the way, and an answer with two origins is an error"


class Provenance:
    """Makes predicates that give origins.

    Their arguments are the original's, a signal to wait for, the origins of the inputs, those of the amounts, and the
    facts that the amounts are read from.
    """

    def __init__(self, flow: Flow, generator: Generator, depth: Depth) -> None:
        self.flow, self.generator, self.depth = flow, generator, depth
        self._made: dict[Amounts, Predicate] = {}

    def follows(self, predicate: Predicate) -> bool:
        """Whether origins come from its rules. Otherwise an answer of it is an origin itself."""
        if not self.flow.rules(predicate):
            return False
        if predicate.unnamed or self.depth is Depth.CHECKED:
            return True
        return self.depth is Depth.RULES and not self.generator.is_pending(predicate)

    def is_checked(self, predicate: Predicate) -> bool:
        """Whether it is an error for an answer of a followed predicate to have two origins."""
        return self.depth is Depth.CHECKED or (self.depth is Depth.RULES and predicate.component.growing)

    def call(self, amounts: Amounts, args: Row, given: Collection[int], origins: Sequence[Term]) -> Call:
        """A call that finds the `origins` of the amounts. Each argument at a position `given` has its own."""
        inputs = [fingerprint("argument", i) if i in given else UNKNOWN for i in self.flow.inputs(amounts)]
        return Call(self.predicate(amounts), (*args, READY, *inputs, *origins, Var()))

    @recursive
    def predicate(self, amounts: Amounts) -> Predicate:
        if amounts not in self._made:
            original = amounts.predicate
            extra = len(self.flow.inputs(amounts)) + len(amounts.positions) + 2
            made = self._made[amounts] = self.generator.variant(original, extra)
            made.rules = [_Traced(self, amounts, part).rule() for part in self.flow.slices(amounts)]
            made.awaited, made.raises = {*original.awaited, original.arity}, self.depth is Depth.CHECKED
            if self.is_checked(original) and not (original.unnamed or original.library):
                made.rules = self._checked(amounts, made.rules)
        return self._made[amounts]

    def _checked(self, amounts: Amounts, rules: list[Rule]) -> list[Rule]:
        """Rules with the same answers, which raise at the first that has two origins, before a recursion uses it."""
        original, width = amounts.predicate, len(amounts.positions) + 1
        proofs = self.generator.variant(original, self._made[amounts].arity - original.arity + 1)
        proofs.raises = True
        proofs.rules = [Rule((*rule.head, i), rule.body, rule.clause) for i, rule in enumerate(rules)]
        args = tuple(Var() for _ in range(proofs.arity - width - 1))
        one, other = (tuple(Var() for _ in range(width + 1)) for _ in range(2))
        ground = [args[i] for i in sorted({*ground_positions(original), *amounts.positions})]

        def compare(*values: Term) -> None:
            row = substitute_row(args[: original.arity], dict(zip(ground, values)))
            both = values[len(ground) : -width - 1], values[-width - 1 :]
            if any(a != b and _may_be_amount(row[i]) for i, a, b in zip(amounts.positions, *both)):
                sources = [(facts, rules[int(str(number))].clause.source) for *_, facts, number in both]
                raise MergedAmounts(original.goal(row), sources)

        head, clause, first = (*args, *one[:-1]), rules[0].clause, Call(proofs, (*args, *one))
        second = [Call(proofs, (*args, *other)), refusal(compare, (*ground, *one, *other))]
        return [Rule(head, [first], clause), Rule(head, [first, *second], clause)]


class _Traced:
    """Builds the rule that gives the answers of one rule together with their origins."""

    def __init__(self, origins: Provenance, amounts: Amounts, part: Slice) -> None:
        self._origins, self._amounts, self._part = origins, amounts, part
        self._flow, self._rule = origins.flow, part.rule
        self._followed = {call: used for call, used in part.calls.items() if origins.follows(used.predicate)}
        self._is_checked = origins.is_checked(amounts.predicate)
        self._ready: Term = READY
        self._body = [literal for literal in part.rule.body if literal not in self._followed]
        if any(origins.is_checked(call.predicate) for call in self._followed):
            self._prove_first()
        self._results = {(call, i): Var() for call, used in self._followed.items() for i in used.positions}
        self._given: dict[Var, Term] = {}  # the origins that the caller passes
        self._known: dict[Var, Term] = {}
        self._occurrences: dict[Call, Call] = {}
        self._facts: list[Term] = []

    def _prove_first(self) -> None:
        """Ask for origins only once the whole body holds, so that no error comes from an answer that is not used."""
        generator, original, rule = self._origins.generator, self._amounts.predicate, self._rule
        args = tuple(variables(*[variable for literal in rule.body for variable in literal.variables]))
        proof = generator.signalling(original, args, rule.body, rule.clause)
        proof.predicate.cyclic = generator.is_pending(original)
        self._body, self._ready = [proof], proof.args[-1]

    def rule(self) -> Rule:
        head = self._rule.head
        inputs = {position: Var() for position in self._flow.inputs(self._amounts)}
        for position, origin in inputs.items():
            self._receive(head[position], origin)
        for variable, givers in self._part.givers.items():
            own = self._apply(_combined, *[self._origin_from(giver, variable) for giver in givers])
            self._known[variable] = (
                self._apply(_first_known, self._given[variable], own) if variable in self._given else own
            )
        for call, used in self._part.calls.items():
            self._read(call, used)
        origins = [self._origin_of(head[i]) for i in self._amounts.positions]
        return Rule((*head, Var(), *inputs.values(), *origins, make_list(self._facts)), self._body, self._rule.clause)

    def _apply(self, function: Callable[..., Term], *args: Term) -> Term:
        """A term for the function's value, which the rule computes unless it is known already."""
        if not variables(*args):
            return function(*args)
        if function is _combined and len(args) == 1:
            return args[0]
        self._body.append(computation(function, args, result := Var()))
        return result

    def _receive(self, arg: Term, origin: Var) -> None:
        """Note the origins of the variables in an argument that the caller gives."""
        for i, variable in enumerate(variables(arg)):
            if variable in self._part.inputs:
                own = origin if arg is variable else self._apply(_part_of, origin, i)
                earlier = self._given.get(variable)
                self._given[variable] = own if earlier is None else self._apply(_first_known, earlier, own)

    def _origin_of(self, term: Term, giver: Literal | None = None) -> Term:
        """The origin of a term, as `giver` is handed it."""
        if type(term) is Var:
            is_own_result = giver in self._part.givers.get(term, ())
            return (self._given if is_own_result else self._given | self._known).get(term, UNKNOWN)
        if inside := variables(term):
            constants = [] if giver else [self._constant(part) for part in subterms(term) if is_number(part)]
            return self._apply(_of_compound, *constants, *self._amounts_among(inside, giver))
        return self._constant(term)

    def _amounts_among(self, among: Iterable[Var], giver: Literal | None) -> list[Term]:
        """The origins of those variables whose values could be amounts: a name found by two proofs is one name."""
        pairs = [(variable, self._origin_of(variable, giver)) for variable in among]
        return [self._apply(_if_amount, *pair) for pair in pairs if pair[1] != UNKNOWN]

    def _constant(self, constant: Term) -> int:
        """The origin of a constant that the rule has. Written once in a clause, it is the same in all its branches."""
        clause = self._rule.clause
        is_single = sum(part == constant for part in subterms(clause.term)) == 1
        return fingerprint(id(clause if is_single else self._rule), constant)

    def _origin_from(self, giver: Literal, variable: Var) -> Term:
        operands = variables(*self._part.operands[giver])
        if isinstance(giver, Evaluate):
            numbers = {part: self._constant(part) for part in subterms(giver.expression) if is_number(part)}
            origins = [self._origin_of(operand) for operand in operands]
            return self._apply(partial(_computed, giver.expression, [*numbers, *operands]), *numbers.values(), *origins)
        if isinstance(giver, Aggregation):
            self._facts += [ground_goal(giver.goal, giver.variables)] if self._is_checked else []
            shape = fingerprint(*canonical((giver.goal,)))
            return self._apply(fingerprint, shape, *giver.needs, *self._amounts_among(operands, giver))
        assert isinstance(giver, Call)
        position, predicate = position_of(variable, giver), giver.predicate
        if giver in self._followed:
            result = self._results[giver, position]
            inside = variables(giver.args[position])
            return result if giver.args[position] is variable else self._apply(_part_of, result, inside.index(variable))
        origins = self._amounts_among([each for each in operands if each in bound_by(giver)], giver)
        site = id(self._rule) if predicate.library and not origins else 0
        is_vague = self._origins.depth is Depth.NAMES and not predicate.builtin
        answer = () if is_vague else (variable, *args_of(self._answer(giver)))
        origin = self._apply(fingerprint, fingerprint(site, predicate.key, position), *answer, *origins)
        is_counted = hides_repeats(predicate) and self._origins.depth in (Depth.RULES, Depth.CHECKED)
        return self._of_occurrence(giver, variable, origin) if is_counted else origin

    def _of_occurrence(self, call: Call, variable: Var, of_answer: Term) -> Term:
        """The origin of each of the amounts that one answer of `call/N` or `permutation` stands for."""
        generator, clause, is_closure = self._origins.generator, self._rule.clause, call.predicate.builtin is CALL
        amounts = [each for each, givers in self._part.givers.items() if call in givers]
        if call not in self._occurrences:
            self._occurrences[call] = generator.occurrences(call, amounts, clause) if is_closure else _swaps(call)
            self._body.append(self._occurrences[call])
        index = self._occurrences[call].args[-1]
        own = self._apply(fingerprint, of_answer, index)
        if not is_closure or len(amounts) > 1 or variable is call.args[0] or len(bound_by(call)) < len(call.variables):
            return own
        self._body.append(listing := generator.origins_of(call, variable, clause))
        return self._apply(_first_known, self._apply(_nth_origin, listing.args[-1], index), own)

    def _read(self, call: Call, used: Amounts) -> None:
        """Replace a followed call by the one that gives origins, and note the facts that the call reads."""
        if call in self._followed:
            inputs = [self._origin_of(call.args[i], call) for i in self._flow.inputs(used)]
            results = [self._results[call, i] for i in used.positions]
            self._body.append(
                Call(self._origins.predicate(used), (*call.args, self._ready, *inputs, *results, facts := Var()))
            )
            if self._is_checked and (call.predicate.unnamed or not call.predicate.cyclic):
                self._facts.append(facts)
            elif self._is_checked and not call.predicate.library:  # in a recursion, a list of all would have no end
                self._facts.append(self._answer(call))
        elif self._is_checked and (not call.predicate.library or call.predicate.key[0] == "nth1"):
            self._facts.append(self._answer(call))
            if repeats := self._origins.generator.repeats(call.predicate):
                self._body.append(self._origins.generator.absent(call, _refusing_repeats(call, repeats), self._rule))

    def _answer(self, call: Call) -> Term:
        """The goal of a call, with a placeholder for each variable that it leaves unbound."""
        return ground_goal(call.goal, bound_by(call))


def _refusing_repeats(call: Call, repeats: Predicate) -> list[Literal]:
    def refuse(*row: Term) -> None:
        raise RepeatedFact(call.predicate.key, row)

    return [Call(repeats, call.args), refusal(refuse, call.args)]


def _swaps(permutation: Call) -> Call:
    """A call whose last argument numbers the orders that would differ from one if its equal amounts did."""

    def numbers(items: Term) -> list[Row]:
        counts = Counter(filter(_may_be_amount, list_items(items) or ()))
        return [(number,) for number in range(prod(map(factorial, counts.values())))]

    return Call(Predicate.internal((InternalName("swaps"), 2), Mode((0,), numbers)), (permutation.args[0], Var()))


def _nth_origin(origins: Term, index: Term) -> Term:
    return next(iter(sorted(list_items(origins) or (), key=repr)[int(str(index)) :]), UNKNOWN)


def fingerprint(*parts: object) -> int:
    """An arbitrary origin, the same for equal parts. It is never shown or saved."""
    return hash(repr(parts)) % _PRIME


def _combined(*origins: Term) -> Term:
    """The origin of an amount that several goals agree on, in whatever order they are written."""
    known = sorted({origin for origin in origins if origin != UNKNOWN}, key=repr)
    return UNKNOWN if not known else known[0] if len(known) == 1 else fingerprint(*known)


def _first_known(origin: Term, otherwise: Term) -> Term:
    return otherwise if origin == UNKNOWN else origin


def _of_compound(*origins: Term) -> Term:
    return fingerprint(*origins) if any(origin != UNKNOWN for origin in origins) else UNKNOWN


def _part_of(origin: Term, index: Term) -> Term:
    return UNKNOWN if origin == UNKNOWN else fingerprint(origin, index)


def _if_amount(value: Term, origin: Term) -> Term:
    return origin if _may_be_amount(value) else UNKNOWN


def _may_be_amount(value: Term) -> bool:
    """Whether it holds a number, or a text that one could be computed from: a date or a numeral."""
    return any(is_number(part) or (type(part) is str and part.lstrip("+-")[:1].isdigit()) for part in subterms(value))


def _computed(expression: Term, operands: list[Term], *origins: Term) -> int:
    return _evaluated(expression, dict(zip(operands, origins)))


@recursive
def _evaluated(expression: Term, origins: dict[Term, Term]) -> int:
    """An expression's value modulo the prime, with origins in the place of its variables and numbers."""
    if expression in origins:
        return int(str(origins[expression]))
    if not isinstance(expression, Struct):
        return fingerprint(expression)
    match expression.name, [_evaluated(arg, origins) for arg in expression.args]:
        case "+", [left, right]:
            return (left + right) % _PRIME
        case "-", [left, right]:
            return (left - right) % _PRIME
        case "-", [operand]:
            return -operand % _PRIME
        case "*", [left, right]:
            return left * right % _PRIME
        case "/", [left, right] if right:
            return left * pow(right, -1, _PRIME) % _PRIME
        case name, args:
            return fingerprint(name, args)
    raise AssertionError
