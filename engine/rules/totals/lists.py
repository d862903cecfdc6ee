"""Which lists from `findall` are summed, in the same rule or in another that is handed the list."""

from ....kb.stack import recursive
from ....kb.terms import Row, Struct, Term, Var, args_of, key_of, subterms, variables
from ..analysis.literals import CALL, Aggregation, Call, Evaluate, Literal, Predicate, Rule, is_findall
from ..builtins.aggregates import AGGREGATES
from .flow import Amounts, Flow, Slice, called_goal

_SUMMING = {("sum_list", 2), ("sumlist", 2)}
# What these give does not change with a lost repeat, is a count, or is a sum that has been checked where it was taken.
_BLIND = {"length", "sort", "list_to_set", "max_list", "min_list", "max_member", "min_member", "sum_list", "sumlist"}


class Lists:
    def __init__(self, flow: Flow) -> None:
        self._flow = flow
        self._summed: dict[tuple[Predicate, bool], list[int]] = {}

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
            return list(args_of(goal)[:1]) if key_of(goal := called_goal(literal)) in _SUMMING else []
        if isinstance(literal, Call):
            return [literal.args[i] for i in self._summed_positions(literal.predicate, is_repeated)]
        return []

    @recursive
    def _summed_positions(self, predicate: Predicate, is_repeated: bool) -> list[int]:
        if predicate.builtin:
            return [0] if predicate.key in _SUMMING or (is_repeated and predicate.key == ("plus", 3)) else []
        is_repeated = is_repeated or predicate.cyclic
        if (predicate, is_repeated) not in self._summed:
            self._summed[predicate, is_repeated] = found = []
            for rule in self._flow.rules(predicate):
                part = self._flow.slice(rule, summed := self.summed_in(rule, is_repeated))
                inputs = part.inputs.intersection(self.carriers(part, summed))
                found += [i for i, arg in enumerate(rule.head) if not inputs.isdisjoint(variables(arg))]
        return self._summed[predicate, is_repeated]

    def carriers(self, part: Slice, summed: Row) -> list[Var]:
        """The variables of a slice whose values, with every repeat in them, go into the summed terms."""
        found = variables(*summed)
        for variable in found:
            givers = [giver for giver in part.givers[variable] if _keeps_repeats(giver)]
            found += [
                each
                for each in variables(*[term for giver in givers for term in part.operands[giver]])
                if each not in found
            ]
        return found

    def givers(self, part: Slice, summed: Row) -> list[Literal]:
        """The goals of a slice that give those variables."""
        return list({giver: None for variable in self.carriers(part, summed) for giver in part.givers[variable]})

    def comes_from_findall(self, amounts: Amounts) -> bool:
        """Whether the values of some arguments may come from a list that `findall` makes."""
        pending = list(seen := {amounts: None})
        for each in pending:
            for part in self._flow.slices(each):
                givers = self.givers(part, tuple(part.rule.head[i] for i in each.positions))
                if any(map(is_findall, givers)):
                    return True
                seen |= (
                    new := {used: None for call, used in part.calls.items() if call in givers and used not in seen}
                )
                pending += new
        return False


def _keeps_repeats(giver: Literal) -> bool:
    if isinstance(giver, Call):
        return not (giver.predicate.builtin and giver.predicate.key[0] in _BLIND)
    return isinstance(giver, Evaluate) or is_findall(giver)
