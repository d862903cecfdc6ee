"""Rewrites each total of a component, so that it counts equal amounts apart or refuses those already merged."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from ....kb.clauses import Clause
from ....kb.stack import recursive
from ....kb.terms import Key, Row, Term, Var, is_number, key_of, struct, subterms, variables
from ....kb.unify import apart, match, substitute_row
from ..analysis.literals import (
    CALL,
    Absent,
    Aggregation,
    Call,
    Component,
    Literal,
    Predicate,
    Rule,
    is_findall,
)
from ..builtins.aggregates import AGGREGATES
from .errors import RepeatedFact
from .flow import Amounts, Flow, Resolver, ground_positions, hides_repeats
from .generated import CHECK, ORIGIN_OF, Generator, computation, refusal
from .lists import Lists
from .origins import UNKNOWN, Depth, Provenance
from .suspects import Suspects


def guard_totals(component: Component, rules: list[Rule], names: Resolver) -> list[Predicate]:
    """Rewrite the lowered rules of a component that has a total, in place.

    The result is the relations of repeats that were looked for. The rewriting is out of date once one comes to exist.
    """
    guards = _Guards(component, names)
    guards.rewrite(rules)
    return guards.generator.consulted


class _Total:
    """An aggregate that a lost repeat would change, and the goal that the user gave it, as a predicate."""

    def __init__(self, literal: Aggregation, clause: Clause, generator: Generator) -> None:
        call = literal.call
        while call.predicate.helper and call.predicate.original:  # it was rewritten with an earlier component
            call = Call(call.predicate.original, call.args[: call.predicate.original.arity])
        self.literal, self.clause, self.head = literal, clause, call.variables
        self.rule = Rule(self.head, [call], clause)
        written = Clause(struct("goal", *self.head), call.goal, clause.source)
        self.goal = Predicate(written.key, [written], helper=True, rules=[self.rule])
        self.goal.component, self.goal.cyclic = generator.component, generator.is_pending(call.predicate)
        self.group = tuple([variable for variable in literal.needs if variable in self.head])
        self.given = [self.head.index(variable) for variable in self.group]
        template = variables(*literal.template)
        self.amounts = Amounts(self.goal, tuple([i for i, variable in enumerate(self.head) if variable in template]))
        self.is_added = AGGREGATES[literal.kind].adds

    def keeping(self, kept: Row) -> Row:
        """The goal's variables, with a fresh one for each that is not kept."""
        return tuple([variable if variable in kept else Var() for variable in self.head])


class _Guards:
    def __init__(self, component: Component, names: Resolver) -> None:
        self._flow = flow = Flow(names)
        self.generator = Generator(flow, component)
        self._suspects = Suspects(flow, self.generator)
        self._origins = {depth: Provenance(flow, self.generator, depth) for depth in Depth}
        self._totals: dict[Aggregation, _Total] = {}
        self._summing: dict[tuple[Amounts, Lists], Predicate | None] = {}

    def rewrite(self, rules: list[Rule]) -> None:
        """The checks come last, because they ask again the rules that the first two steps change."""
        for rule in rules:
            for literal in rule.body:
                if isinstance(literal, Aggregation) and AGGREGATES[literal.kind].counts_repeats:
                    self._totals[literal] = _Total(literal, rule.clause, self.generator)
        if self.generator.component.collects:
            self._sum_lists(rules, Lists(self._flow, from_closures=False))
        if self.generator.component.higher_order:
            self._sum_lists(rules, Lists(self._flow, from_closures=True))
        for total in self._totals.values():
            self._count_apart(total)
        for total in self._totals.values():
            self._add_checks(total)
        written = {*self._summing.values(), *[total.literal.call.predicate for total in self._totals.values()]}
        for predicate in [predicate for predicate in self.generator.made if predicate not in written]:
            for rule in predicate.rules:  # so that a profile does not show these as the user's rules
                rule.clause = replace(rule.clause, body=CHECK)

    # Lists that are summed

    def _sum_lists(self, rules: list[Rule], lists: Lists) -> None:
        """Follow each list that is added up, by these rules or by the `call/N` that runs them, to where it is made."""
        for total in [total for total in self._totals.values() if total.is_added]:
            self._treat_as_sum(total, lists)
        root = self.generator.component.members[0]
        for rule in rules:
            by_caller = [rule.head[i] for i in root.added if rule in root.rules]
            rule.body[:] = self._with_lists_summed(rule, (*lists.summed_in(rule), *by_caller), lists, is_own=True)

    def _treat_as_sum(self, total: _Total, lists: Lists) -> None:
        """Note that an aggregate's values are added up, and so are the lists that they come from."""
        total.is_added = True
        total.rule.body[:] = self._with_lists_summed(total.rule, total.literal.template, lists, is_own=False)

    def _with_lists_summed(self, rule: Rule, summed: Row, lists: Lists, is_own: bool) -> list[Literal]:
        """A rule's body, in which each `findall` that goes into the summed terms is treated as a sum."""
        part, body = self._flow.slice(rule, summed), list(rule.body)
        for giver in lists.givers(part, summed):
            if isinstance(giver, Aggregation) and is_findall(giver):
                own = body[body.index(giver)] = giver if is_own else giver.under({})
                if not (total := self._totals.setdefault(own, _Total(own, rule.clause, self.generator))).is_added:
                    self._treat_as_sum(total, lists)
            elif isinstance(giver, Call) and (variant := self._summed_variant(part.calls[giver], lists)):
                body[body.index(giver)] = Call(variant, giver.args)
        return body

    @recursive
    def _summed_variant(self, amounts: Amounts, lists: Lists) -> Predicate | None:
        """A copy of a predicate for the callers that sum these arguments, if a `findall` may make them."""
        original = amounts.predicate
        if original.builtin is CALL and lists.from_closures and original.key[0] == "call":
            marked = replace(original, added=tuple(sorted({*original.added, *amounts.positions} - {0})))
            marked.component = original.component  # its goal is rewritten when it is known
            return marked
        if (amounts, lists) not in self._summing:
            self._summing[amounts, lists] = None
            if original.builtin is not CALL and lists.comes_from_findall(amounts):
                variant = self.generator.variant(original)
                if not variant.helper:  # a helper may not call itself
                    self._summing[amounts, lists] = variant
                for rule in self._flow.rules(original):
                    summed = tuple(rule.head[i] for i in amounts.positions)
                    variant.rules.append(
                        Rule(rule.head, self._with_lists_summed(rule, summed, lists, False), rule.clause)
                    )
                self._summing[amounts, lists], variant.awaited = variant, original.awaited
        return self._summing[amounts, lists]

    # Amounts that the aggregate's own goal gives twice

    def _count_apart(self, total: _Total) -> None:
        """Make the origins of the amounts part of each solution, if a `;` or a list in the goal may give one twice."""
        amounts, head = total.amounts, total.head
        if (ORIGIN_OF, 1) in map(key_of, total.literal.template):
            self._list_origins(total)
            return
        inside = self._suspects.inside(amounts, with_library=total.is_added) if amounts.positions else []
        if not any(map(self._suspects.has_rival_premises, inside)):
            if total.rule.body[0] is not total.literal.call:
                self._replace_goal(total, head, total.rule.body)
            return
        found = [Var() for _ in amounts.positions]
        body: list[Literal] = [self._origins[self._depth(total, inside)].call(amounts, head, total.given, found)]
        origins = found if total.is_added else [Var() for _ in found]
        if not total.is_added:  # a list has a name once, however many branches give it
            body += [computation(_if_number, (head[i], a), b) for i, a, b in zip(amounts.positions, found, origins)]
        self._replace_goal(total, (*head, *origins), body)

    def _list_origins(self, total: _Total) -> None:
        """Have a `bag` that asks for them list its amount's origins. They are unknown if it computes from inputs."""
        traced = self._origins[Depth.RULES].call(total.amounts, total.head, total.given, [origin := Var()])
        total.literal.template = (UNKNOWN if self._flow.inputs(total.amounts) else origin,)
        self._replace_goal(total, (*total.head, origin), [traced])

    def _depth(self, total: _Total, inside: list[Amounts]) -> Depth:
        """How far to follow origins: not at all, if no two goals in the aggregate can reach the same amount."""
        reached = Counter[Predicate]()
        for used in self._suspects.named(inside):
            reached.update({below.predicate for below in self._flow.under(used)})
        has_library = any(
            hides_repeats(each.predicate) or (each.predicate.library and not each.predicate.builtin) for each in inside
        )
        has_closure = any(predicate.builtin is CALL for predicate in reached)  # which may reach anything
        if max(reached.values(), default=1) == 1 and not (has_library or has_closure):
            return Depth.NAMES
        return Depth.RULES if total.is_added else Depth.ANSWERS

    def _replace_goal(self, total: _Total, head: Row, body: list[Literal]) -> None:
        """Have the aggregate fold the solutions of these goals. A helper that comes first is unfolded, for speed."""
        outer = apart(head)  # the helper's rule may have the very variables of the call to it
        first, *others = [literal.under(dict(zip(variables(*head), outer))) for literal in body]
        rule = Rule(outer, [first, *others], total.clause)
        if isinstance(first, Call) and first.predicate.helper and len(first.predicate.rules) == 1:
            inner = first.predicate.rules[0]
            if not first.predicate.awaited and (values := match(struct("", *first.args), struct("", *inner.head))):
                others = [literal.under(values) for literal in others]
                rule = Rule(substitute_row(outer, values), [*inner.body, *others], total.clause)
        helper = self.generator.helper(total.goal, len(head), [rule])
        helper.cyclic = total.goal.cyclic
        total.literal.call = Call(helper, head)

    # Amounts that a rule or a repeated fact has merged

    def _add_checks(self, total: _Total) -> None:
        """Put the checks inside the aggregate, so that no later test of a short total can cover their errors."""
        group, call = total.group, total.literal.call
        if rules := [Rule(group, body, total.clause) for body in (*self._merges(total), *self._repeated_rows(total))]:
            check = Absent(Call(self.generator.helper(total.goal, len(group), rules), group), group)
            check.call.predicate.is_check = True
            self._replace_goal(total, tuple(variables(*total.head, *call.args)), [call, check])

    def _merges(self, total: _Total) -> Iterator[list[Literal]]:
        """Goals that find the origins of each suspect solution, which raises if an answer under it has two."""
        suspects = self._suspects.of(total.amounts, is_inside=True) if total.is_added else None
        if suspects is None:
            return
        self.generator.component.may_merge += self._suspects.merging(total.amounts)
        ground = {*total.given, *total.amounts.positions, *ground_positions(total.goal)}
        shared = tuple([total.head[i] for i in sorted(ground)])
        origins = [Var() for _ in total.amounts.positions]
        traced = self._origins[Depth.CHECKED].call(total.amounts, total.keeping(shared), total.given, origins)
        counting = Aggregation("count", (), traced, shared, count := Var(), total.literal.goal)
        check: list[Literal] = [counting, refusal(lambda _: None, (count,))]
        known = shared
        if total.goal.cyclic:  # the suspects are only roughly known, and have no values for what the recursion gives
            known, check = total.group, [Call(total.goal, total.keeping(shared)), *check]
        yield self.generator.in_turn(total.goal, known, [suspects.call(total.keeping(known))], check, total.clause)

    def _repeated_rows(self, total: _Total) -> Iterator[list[Literal]]:
        """Goals that raise if a solution reads a table's identical rows, which may be two things to count."""
        statements = self._flow.names.store.statements("relation")
        if not any(statement.sections.get("repeats") == "unresolved" for statement in statements):
            return
        for table in self._suspects.called(total.goal):
            is_repeated = self._flow.declared(table, "unresolved") and self.generator.repeats(table)
            if is_repeated and (reading := self._suspects.reading(total.goal, table)):
                call = reading.call(total.keeping(total.group))
                counting = Aggregation("count", (), call, total.group, count := Var(), total.literal.goal)
                yield [counting, refusal(partial(_refuse_rows, table.key), (count,))]


def _refuse_rows(table: Key, count: Term) -> None:
    if count:
        raise RepeatedFact(table, None)


def _if_number(value: Term, origin: Term) -> Term:
    return origin if any(map(is_number, subterms(value))) else UNKNOWN
