"""Which lists from `findall` are summed, in the same rule or in another that is handed the list."""

from ....kb.graphs import leading_to, reachable
from ....kb.stack import recursive
from ....kb.terms import Row, Struct, Term, Var, key_of, subterms, variables
from ..analysis.literals import CALL, Aggregation, Call, Evaluate, Literal, Predicate, Rule, is_findall
from ..builtins.aggregates import AGGREGATES
from .flow import Amounts, Flow, Slice, called_goal

_SUMMING = {("sum_list", 2), ("sumlist", 2)}
# What these give does not change with a lost repeat, is a count, or is a sum that has been checked where it was taken.
_BLIND = {"length", "sort", "list_to_set", "max_list", "min_list", "max_member", "min_member", "sum_list", "sumlist"}


class Lists:
    """With `from_closures`, it follows the lists that a `call/N` may give, and takes no `call/N` to add anything up."""

    def __init__(self, flow: Flow, from_closures: bool) -> None:
        self._flow, self.from_closures = flow, from_closures
        self._from_findall: dict[Amounts, bool] = {}

    def summed_in(self, rule: Rule, is_repeated: bool = False) -> Row:
        """The terms that a rule adds up. Any addition does so in a rule that `is_repeated` for each item of a list."""
        return tuple([term for literal in rule.body for term in self._summed_by(literal, is_repeated)])

    def _summed_by(self, literal: Literal, is_repeated: bool) -> list[Term]:
        if isinstance(literal, Aggregation) and AGGREGATES[literal.kind].adds:
            return self._flow.operands_of(literal)
        if isinstance(literal, Evaluate) and is_repeated:
            sums = [term for term in subterms(literal.expression) if type(term) is Struct and term.name == "+"]
            return list(variables(*sums))
        if isinstance(literal, Call) and literal.predicate.builtin is CALL:
            name, _ = key = key_of(called_goal(literal))  # a goal that cannot be seen through may add up anything
            return [] if self.from_closures or (name in _BLIND and key not in _SUMMING) else list(literal.variables)
        if isinstance(literal, Call):
            return [literal.args[i] for i in self._summed_positions(literal.predicate, is_repeated)]
        return []

    @recursive
    def _summed_positions(self, predicate: Predicate, is_repeated: bool) -> list[int]:
        if predicate.builtin:
            return [0] if predicate.key in _SUMMING or (is_repeated and predicate.key == ("plus", 3)) else []
        is_repeated = is_repeated or predicate.cyclic
        if (manner := (is_repeated, self.from_closures)) not in predicate.summed:
            predicate.summed[manner] = found = []
            for rule in self._flow.rules(predicate):
                part = self._flow.slice(rule, summed := self.summed_in(rule, is_repeated))
                inputs = part.inputs.intersection(self.carriers(part, summed))
                found += [i for i, arg in enumerate(rule.head) if not inputs.isdisjoint(variables(arg))]
        return predicate.summed[manner]

    def carriers(self, part: Slice, summed: Row) -> list[Var]:
        """The variables of a slice whose values, with every repeat in them, go into the summed terms."""

        def operands(variable: Var) -> list[Var]:
            givers = [giver for giver in part.givers[variable] if _keeps_repeats(giver)]
            return variables(*[term for giver in givers for term in part.operands[giver]])

        return reachable(variables(*summed), operands)

    def givers(self, part: Slice, summed: Row) -> list[Literal]:
        """The goals of a slice that give those variables."""
        return list({giver: None for variable in self.carriers(part, summed) for giver in part.givers[variable]})

    def comes_from_findall(self, amounts: Amounts) -> bool:
        """Whether the values of some arguments may come from a list that `findall`, or a closure, makes."""
        if amounts not in self._from_findall:
            self._from_findall |= leading_to(self._has_findall, amounts, self._sources)
        return self._from_findall[amounts]

    def _has_findall(self, amounts: Amounts) -> bool:
        if self.from_closures:
            return amounts.predicate.builtin is CALL
        return any(is_findall(giver) for _, giver in self._all_givers(amounts))

    def _sources(self, amounts: Amounts) -> list[Amounts]:
        return [part.calls[giver] for part, giver in self._all_givers(amounts) if isinstance(giver, Call)]

    def _all_givers(self, amounts: Amounts) -> list[tuple[Slice, Literal]]:
        heads = [(part, tuple(part.rule.head[i] for i in amounts.positions)) for part in self._flow.slices(amounts)]
        return [(part, giver) for part, terms in heads for giver in self.givers(part, terms)]


def _keeps_repeats(giver: Literal) -> bool:
    if isinstance(giver, Call):
        return not (giver.predicate.builtin and giver.predicate.key[0] in _BLIND)
    return isinstance(giver, Evaluate) or is_findall(giver)
