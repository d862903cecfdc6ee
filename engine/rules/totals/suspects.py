"""Rules for the answers that could stand for two amounts, so that origins need be found for those alone.

An answer is suspect if its predicate's rules give it from two different sets of premises, if it is a repeated fact, or
if it takes an amount from a suspect answer. That is found by plain joins and a count, which run on columns.
"""

from typing import NamedTuple

from ....kb.graphs import leading_to, reachable
from ....kb.stack import recursive
from ....kb.terms import Key, Row, Var, is_ground, subterms, variables
from ....kb.unify import canonical
from ..analysis.literals import CALL, Aggregation, Call, Compare, Literal, Predicate, Rule
from ..analysis.paths import with_parts
from .flow import Amounts, Flow, Slice, bound_by, ground_positions, hides_repeats
from .generated import Generator


class Subset(NamedTuple):
    """Some answers of a predicate: those whose arguments at `positions` are an answer of another."""

    predicate: Predicate
    positions: list[int]

    def call(self, args: Row) -> Call:
        return Call(self.predicate, tuple([args[i] for i in self.positions]))


class Suspects:
    """Its rules never call the component that is being rewritten, so that they add nothing to a recursion there."""

    def __init__(self, flow: Flow, generator: Generator) -> None:
        self._flow, self._generator = flow, generator
        self._may_merge: dict[Amounts, bool] = {}  # whether it, or anything that it comes from, may merge two
        self._made: dict[object, Subset | None] = {}

    @recursive
    def of(self, amounts: Amounts, is_inside: bool = False) -> Subset | None:
        """The suspect answers, or None if the rules allow none. What `is_inside` an aggregate counts each amount."""
        predicate, flow = amounts.predicate, self._flow
        if not flow.rules(predicate):
            return self._repeats(predicate)
        if (amounts, is_inside) not in self._made:
            if amounts not in self._may_merge:
                self._may_merge |= leading_to(self._merges, amounts, flow.sources)
            is_possible = (
                any(self._may_merge[each] for each in self._outside(amounts)) if is_inside else self._may_merge[amounts]
            )
            if not is_possible:
                return self._made.setdefault((amounts, is_inside), None)
            subset = self._made[amounts, is_inside] = self._subset(predicate)
            for part in flow.slices(amounts):
                for call, used in part.calls.items():
                    below = self.of(used, is_inside and (used.predicate.unnamed or used.predicate.library))
                    subset.predicate.rules += self._through(subset, predicate, part.rule, call, below)
            if not is_inside and self.has_rival_premises(amounts):
                subset.predicate.rules += self._rivals(subset, amounts)
        return self._made[amounts, is_inside]

    def reading(self, predicate: Predicate, table: Predicate) -> Subset | None:
        """The answers whose proofs may read a repeated row of a table, for an amount or for anything else."""
        return self._reading(predicate, table, leading_to(lambda each: each is table, predicate, self._callees))

    @recursive
    def _reading(self, predicate: Predicate, table: Predicate, uses_it: dict[Predicate, bool]) -> Subset | None:
        if predicate is table or not uses_it[predicate]:
            return self._repeats(table) if predicate is table else None
        if (predicate, table) not in self._made:
            subset = self._made[predicate, table] = self._subset(predicate)
            for rule in self._flow.rules(predicate):
                for call in [literal for literal in rule.body if isinstance(literal, Call)]:
                    below = self._reading(call.predicate, table, uses_it)
                    subset.predicate.rules += self._through(subset, predicate, rule, call, below)
        return self._made[predicate, table]

    def called(self, predicate: Predicate) -> list[Predicate]:
        """The predicate, and all that it calls outside negations and aggregates, however indirectly."""
        return reachable([predicate], self._callees)

    def _callees(self, predicate: Predicate) -> list[Predicate]:
        return [each.predicate for rule in self._flow.rules(predicate) for each in rule.body if isinstance(each, Call)]

    def inside(self, amounts: Amounts, with_library: bool = True) -> list[Amounts]:
        """The amounts of an aggregate's goal, and of the disjunctions and library predicates in it that give them."""

        def inner(each: Amounts) -> list[Amounts]:
            sources = self._flow.sources(each)
            return [used for used in sources if used.predicate.unnamed or (with_library and used.predicate.library)]

        return reachable([amounts], inner)

    def _outside(self, amounts: Amounts) -> list[Amounts]:
        """What an aggregate's goal takes amounts from that it cannot count apart: named predicates and closures."""
        inside = self.inside(amounts)
        return [*self.named(inside), *[each for each in inside if each.predicate.builtin is CALL]]

    def named(self, inside: list[Amounts]) -> list[Amounts]:
        """The amounts that those inside an aggregate take from predicates with names, once for each goal."""
        used = [used for each in inside for used in self._flow.sources(each)]
        return [each for each in used if not (each.predicate.unnamed or each.predicate.library)]

    def merging(self, amounts: Amounts) -> list[Key]:
        """The user's predicates that an aggregate's goal takes amounts from, and under which a rule may merge some."""
        named = [each for each in self.named(self.inside(amounts)) if each.predicate.original is None]
        return [each.predicate.key for each in named if any(map(self.has_rival_premises, self._flow.under(each)))]

    def has_rival_premises(self, amounts: Amounts) -> bool:
        """Whether its rules get the amounts in two ways, or one does from premises that its head does not determine."""
        if hides_repeats(amounts.predicate):
            return True
        slices = self._flow.slices(amounts)
        shapes = {_shape(part, amounts) for part in slices}
        return (len(shapes) > 1 and not amounts.predicate.exclusive) or any(map(_hidden_variables, slices))

    def _merges(self, amounts: Amounts) -> bool:
        """Whether a predicate's own rules or facts may merge two amounts."""
        return self._repeats(amounts.predicate) is not None or self.has_rival_premises(amounts)

    def _repeats(self, predicate: Predicate) -> Subset | None:
        """The repeated facts of a predicate without rules. Whatever `call/N` or `permutation` gives is suspect."""
        repeats = predicate if hides_repeats(predicate) else self._generator.repeats(predicate)
        return None if repeats is None else Subset(repeats, list(range(predicate.arity)))

    def _subset(self, predicate: Predicate) -> Subset:
        """An empty subset, over the positions for which all of `_goals` leave values."""
        positions = [i for i in range(predicate.arity) if i not in predicate.ignored]
        for rule in self._flow.rules(predicate) if self._is_rough(predicate) else ():
            bound = {variable for literal in self._goals(predicate, rule) for variable in literal.variables}
            positions = [i for i in positions if bound.issuperset(variables(rule.head[i]))]
        made = self._generator.variant(predicate, len(positions) - predicate.arity, stands_alone=True)
        made.awaited = {
            positions.index(i) for i in predicate.awaited if i in positions and not self._is_rough(predicate)
        }
        return Subset(made, positions)

    def _goals(self, predicate: Predicate, rule: Rule) -> list[Literal]:
        """The body of a rule; or where suspects are rough, only the plain calls in it that can run by themselves."""
        if not self._is_rough(predicate):
            return rule.body
        return [literal for literal in rule.body if isinstance(literal, Call) and self._is_free(literal.predicate)]

    def _is_rough(self, predicate: Predicate) -> bool:
        """Whether it recurs through an aggregate. More suspects then cost less than running that aggregate again."""
        return self._generator.is_pending(predicate) or (predicate.cyclic and not predicate.component.stratified)

    def _is_free(self, predicate: Predicate) -> bool:
        return (
            not predicate.helper and not self._generator.is_pending(predicate) and predicate.component.range_restricted
        )

    def _through(self, subset: Subset, owner: Predicate, rule: Rule, call: Call, below: Subset | None) -> list[Rule]:
        """The rule for the answers that a rule of `owner` gives where one of its calls has an answer in `below`."""
        if below is None:
            return []
        goals = self._goals(owner, rule)
        if not self._is_rough(owner) or self._is_rough(call.predicate) or self._is_free(call.predicate):
            is_whole = len(below.positions) == len(call.args)
            goals = [below.call(call.args), *[goal for goal in goals if goal is not call or not is_whole]]
        return [Rule(subset.call(rule.head).args, goals, rule.clause)]

    def _rivals(self, subset: Subset, amounts: Amounts) -> list[Rule]:
        """The rules for the answers that have more than one set of premises."""
        predicate, slices = amounts.predicate, self._flow.slices(amounts)
        width = max(len(_hidden_variables(part)) for part in slices)
        is_closed = predicate.unnamed or set(ground_positions(predicate)).issuperset(subset.positions)
        proofs, uncounted = [], []
        numbers: dict[object, int] = {}
        for part in slices:
            number = numbers.setdefault(_shape(part, amounts), len(numbers))
            head, hidden = subset.call(part.rule.head).args, _hidden_variables(part)
            goals = self._goals(predicate, part.rule)
            proofs.append(Rule((*head, number, *hidden, *[0] * (width - len(hidden))), goals, part.rule.clause))
            if not is_closed or not {each for goal in goals for each in goal.variables}.issuperset(hidden):
                uncounted.append(Rule(head, goals, part.rule.clause))
        if uncounted:
            return [Rule(rule.head[: len(subset.positions)], rule.body, rule.clause) for rule in proofs]
        head, clause, count = tuple(Var() for _ in subset.positions), slices[0].rule.clause, Var()
        make = self._generator.helper if predicate.unnamed or predicate.cyclic else self._generator.derivable
        proof = Call(make(predicate, len(head) + 1 + width, proofs), (*head, *[Var() for _ in range(1 + width)]))
        proof.predicate.awaited = subset.predicate.awaited
        answer = Call(self._generator.helper(predicate, len(head), [Rule(head, [proof], clause)]), head)
        counting = Aggregation("count", (), proof, head, count, answer.goal)
        return [Rule(head, [answer, counting, Compare(">", count, 1)], clause)]


def _shape(part: Slice, amounts: Amounts) -> object:
    """Equal for two rules that get their amounts by the same goals, and differ only in their other conditions."""
    head, givers = part.rule.head, list(part.operands)
    terms = [*[head[i] for i in amounts.positions], *[term for giver in givers for term in part.operands[giver]]]
    called = tuple([giver.predicate for giver in givers if isinstance(giver, Call)])
    if any(map(is_ground, subterms(*terms))) or any(predicate.library for predicate in called):
        return part.rule  # it has constants of its own
    return called, canonical((*head, *[giver.goal for giver in givers]))


def _hidden_variables(part: Slice) -> list[Var]:
    """The variables that choose the premises which give a rule's amounts, but are not in its head."""
    chosen: list[Var] = []
    for giver in part.operands:
        if isinstance(giver, Call):
            chosen += bound_by(giver)
        elif isinstance(giver, Aggregation):
            chosen += giver.needs
    shown = with_parts(variables(*part.rule.head), part.rule.body)
    return [variable for variable in dict.fromkeys(chosen) if variable not in shown]
