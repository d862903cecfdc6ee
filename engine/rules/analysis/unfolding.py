"""Rewritings of a rule that keep its meaning, and bring its aggregates into a form that can be analysed."""

from collections.abc import Callable, Collection

from ....kb.goals import conjoin
from ....kb.terms import Term, Var, occurrences
from ....kb.unify import unify_rows
from .literals import Absent, Aggregation, Call, Compare, Literal, Rule, is_findall

_MAX_UNFOLDINGS = 64  # for one rule; each disjunction in it multiplies them

_LIST_FOLDS = {"min_list": "min", "max_list": "max", "sum_list": "sum", "sumlist": "sum", "length": "count"}
_EXTREMES = {"<": "min", ">": "max"}  # by how no other answer may compare with it


def unfolded(rule: Rule, is_wanted: Callable[[Call, Rule], object]) -> list[Rule]:
    """Rules that have the bodies of the wanted calls in the place of those calls. Past a limit, some calls stay."""
    done, pending, left = [], [rule], _MAX_UNFOLDINGS
    for rule in pending:
        call = next((each for each in rule.body if isinstance(each, Call) and is_wanted(each, rule)), None)
        if call is None or (left := left - len(call.predicate.rules)) < 0:
            done.append(rule)
            continue
        for inner in map(Rule.renamed, call.predicate.rules):
            if (bindings := unify_rows(inner.head, call.args)) is not None:
                pending.append(replacing(rule, call, *inner.body).under(bindings))
    return done


def replacing(rule: Rule, old: Literal, *new: Literal) -> Rule:
    """The rule with some goals, or none, in the place of one."""
    return Rule(rule.head, [each for goal in rule.body for each in (new if goal is old else [goal])], rule.clause)


def mentions(rule: Rule, term: Term) -> int:
    """How often a variable occurs in the rule's head and goals. Any other term counts as often mentioned."""
    uses = [each.args if isinstance(each, Call) else each.variables for each in rule.body]
    return (
        occurrences([*rule.head, *(arg for args in uses for arg in args)]).count(term) if isinstance(term, Var) else 99
    )


def only_enumerates(call: Literal, rule: Rule) -> bool:
    """Whether it is like `trip(B, _)` beside the `min` of `trip(B, C)`, which fails wherever that does."""
    extremes = [each.call for each in rule.body if isinstance(each, Aggregation) and each.kind in _EXTREMES.values()]
    return isinstance(call, Call) and any(
        other.predicate is call.predicate
        and all(a == b or mentions(rule, a) == 1 for a, b in zip(call.args, other.args))
        for other in extremes
    )


def with_aggregates(rule: Rule) -> Rule:
    """The rule with a plain aggregate for each that is spelt with `findall`, or as "there is no better one"."""
    for literal in rule.body:
        if isinstance(literal, Aggregation):
            rule = _folding(rule, literal, _LIST_FOLDS.values())
        elif isinstance(literal, Absent) and (literal.call.predicate.helper or not literal.call.predicate.cyclic):
            rule = _unbeaten(rule, literal)
    return rule


def fold_in_place_of_listing(rule: Rule) -> None:
    """Replace each `findall` whose list is only measured, or searched for an extreme, with an aggregate.

    A sum keeps its list, since a `findall` and a `sum` differ in which equal amounts they count.
    """
    for bag in [each for each in rule.body if isinstance(each, Aggregation)]:
        rule.body[:] = _folding(rule, bag, ("count", *_EXTREMES.values())).body


def _folding(rule: Rule, bag: Aggregation, kinds: Collection[str]) -> Rule:
    """The rule with an aggregate of one of these kinds for a `findall` and the only goal that uses its list."""
    if not is_findall(bag) or mentions(rule, bag.result) != 2 or bag.result in bag.call.variables:
        return rule
    for call in rule.body:
        if isinstance(call, Call) and call.predicate.library and len(call.args) == 2 and call.args[0] is bag.result:
            kind, result = _LIST_FOLDS.get(call.predicate.key[0], ""), call.args[1]
            template = () if kind == "count" else bag.template
            if kind in kinds and all(type(each) is Var for each in template):
                folded = Aggregation(kind, template, bag.call, bag.shared, result, conjoin([bag.goal, call.goal]))
                return rule if result in bag.call.variables else replacing(replacing(rule, call), bag, folded)
    return rule


def _unbeaten(rule: Rule, absent: Absent) -> Rule:
    """Turns `trip(B, D), not (trip(B, E), E < D)` into `trip(B, _)` and the `min` of `trip(B, E)`."""
    if len(absent.call.predicate.rules) != 1:
        return rule
    calls = {(each.predicate, each.args): each for each in rule.body if isinstance(each, Call)}
    for inner in unfolded(Rule((), [absent.call], rule.clause), lambda call, _: call is absent.call):
        goals = [each for each in inner.body if not (isinstance(each, Call) and (each.predicate, each.args) in calls)]
        match sorted(goals, key=lambda goal: isinstance(goal, Compare)):
            case [Call() as rival, Compare(name="<" | ">") as test] if _takes_any(absent.call):
                flipped = ">" if test.name == "<" else "<"
                for other, own, name in (test.left, test.right, test.name), (test.right, test.left, flipped):
                    key = tuple([arg for arg in rival.args if arg is not other])
                    call = calls.get((rival.predicate, tuple([own if arg is other else arg for arg in rival.args])))
                    is_single = len(key) == len(rival.args) - 1 and own not in occurrences(key)
                    if call and is_single and isinstance(other, Var) and not mentions(rule, other):
                        least = Aggregation(_EXTREMES[name], (other,), rival, key, own, absent.goal)
                        return replacing(replacing(rule, call, rival.under({other: Var()})), absent, least)
    return rule


def _takes_any(call: Call) -> bool:
    """Whether the head of its one rule puts no condition on its arguments."""
    head = call.predicate.rules[0].head
    return len(set(head)) == len(head) and all(isinstance(arg, Var) for arg in head)
