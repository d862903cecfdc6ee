"""Termination analysis: whether a call to a recursion that builds terms will end, as far as its arguments show.

It looks for a decreasing argument: a subterm of the caller's, or a number counted down to a bound.
"""

from collections.abc import Collection, Sequence

from ....kb.stack import recursive
from ....kb.terms import Row, Struct, Term, Var, has_compound, key_of, split_list, subterms, variables
from ..builtins import Mode
from .literals import Call, Compare, Evaluate, Predicate, Rule, call_of, recursive_calls
from .procedures import Invocation, Outlook, is_bound


def outlook(call: Call, bound: Collection[Var]) -> Outlook:
    """Whether a call has finitely many solutions, when the variables in `bound` have values."""
    predicate = call.predicate
    if not predicate.component.unbounded:
        return Outlook.FINITE
    if any(all(_is_open(call.args[i], bound) for i in measure) for measure in _measures(predicate)):
        return Outlook.ENDLESS
    return Outlook.ENDS if _ends(call, bound, bound) else Outlook.UNKNOWN


@recursive
def _ends(call: Call, ground: Collection[Var], closed: Collection[Var]) -> bool:
    """Whether each recursion under a call decreases an argument that is `closed`: ground, or a list of known length."""
    predicate = call.predicate
    given = tuple([(is_bound(arg, ground), is_bound(split_list(arg)[1], closed)) for arg in call.args])
    if given not in predicate.endings:
        counts_down = not predicate.cyclic or any(given[i][1] for i in _shrinking(predicate))
        known = counts_down and not predicate.component.higher_order
        predicate.endings[given] = known and all([_body_ends(rule, predicate, given) for rule in predicate.rules])
    return predicate.endings[given]


def _body_ends(rule: Rule, predicate: Predicate, given: tuple[tuple[bool, bool], ...]) -> bool:
    """Whether a rule's calls to other predicates end. `given` says of each argument if it is ground, and if closed."""
    ground = set(variables(*[arg for arg, (is_ground, _) in zip(rule.head, given) if is_ground]))
    ground.update(v for literal in rule.body if isinstance(literal, Evaluate) for v in literal.variables)
    closed = ground.union(variables(*[split_list(arg)[1] for arg, (_, closed) in zip(rule.head, given) if closed]))
    calls = [call for call in map(call_of, rule.body) if call and call.predicate is not predicate]
    return all([_ends(call, ground, closed) for call in calls if call.predicate.component.unbounded])


def takes_any_list(predicate: Predicate) -> bool:
    """Whether a predicate walks a list of any length, like `all([H|T]) :- ok(H), all(T)`, and so cannot be listed."""
    steps = [(call.args[i], rule.head[i]) for rule, call in _unchecked_calls(predicate) for i in _changed(rule, call)]
    return any(_is_partial_list(own) and split_list(own)[1] is passed for passed, own in steps)


def _unchecked_calls(predicate: Predicate) -> list[tuple[Rule, Call]]:
    """A predicate's calls to itself, with their rules, where no goal tests what differs from one call to the next."""
    rules = predicate.rules if predicate.cyclic else []
    calls = [(rule, call) for rule in rules for call in recursive_calls(rule, predicate.component)]
    return [(rule, call) for rule, call in calls if call.predicate is predicate and not _is_checked(rule, call)]


def _is_checked(rule: Rule, call: Call) -> bool:
    """Whether a goal of the rule looks at a value that the recursive call changes, and so may stop it."""
    sums = [literal for literal in rule.body if isinstance(literal, Evaluate) or key_of(literal.goal) == ("succ", 2)]
    varying = set(variables(*[call.args[i] for i in _changed(rule, call)]))
    varying.update(variables(*[each.result if isinstance(each, Evaluate) else each.goal for each in sums]))
    return any(not varying.isdisjoint(test.variables) for test in rule.body if test is not call and test not in sums)


def _changed(rule: Rule, call: Call) -> set[int]:
    """The positions at which a recursive call differs from the head of its rule."""
    return {i for i, own in enumerate(rule.head) if call.args[i] != own}


def descends(invocation: Invocation, inputs: Row) -> bool:
    """Whether a recursive call is given a proper part of one of its caller's inputs, in the same place."""
    return any(map(_is_part, invocation.inputs, inputs))


def _is_part(part: Term, whole: Term) -> bool:
    return has_compound([whole]) and part is not whole and part in subterms(whole)


def _is_open(term: Term, bound: Collection[Var]) -> bool:
    """Whether a term is a free variable, or a list that ends in one."""
    tail = split_list(term)[1]
    return type(tail) is Var and tail not in bound


@recursive
def _measures(predicate: Predicate) -> list[set[int]]:
    """Sets of positions that may bound a predicate's recursions. A call that leaves a whole set open is endless."""
    if predicate.measures is None:
        measures = [measure for rule in predicate.rules for measure in _inherited(rule, predicate)]
        if predicate.component.growing:
            measures += filter(None, [_changed(rule, call) for rule, call in _unchecked_calls(predicate)])
        predicate.measures = measures
    return predicate.measures


def _shrinking(predicate: Predicate) -> list[int]:
    """The positions that decrease in every recursive call of a predicate, provided that it calls only itself."""
    calls = [(rule, call) for rule in predicate.rules for call in recursive_calls(rule, predicate.component)]
    positions = range(predicate.arity if calls and all(call.predicate is predicate for _, call in calls) else 0)
    return [i for i in positions if all(_is_less(call.args[i], rule.head[i], rule) for rule, call in calls)]


def _is_less(passed: Term, own: Term, rule: Rule) -> bool:
    """Whether the argument `passed` is a part of the caller's `own`, or counts down from it to a bound."""
    for literal in rule.body:
        match literal.goal:
            case Struct("succ", args) if args == (passed, own):
                return True
            case Struct("is", (result, Struct("-", (start, int(step))))) if result is passed and start is own:
                return step > 0 and any(isinstance(test, Compare) and own in test.variables for test in rule.body)
    return _is_part(passed, own)


def _inherited(rule: Rule, predicate: Predicate) -> list[set[int]]:
    """The measures of the recursions that a rule calls, where only its caller can close them."""
    own = recursive_calls(rule, predicate.component)
    others = [literal for literal in rule.body if call_of(literal) not in own]
    calls = [call for call in others if isinstance(call, Call) and call.predicate.component.unbounded]
    wanted = [(call, {call.args[i] for i in measure}) for call in calls for measure in _measures(call.predicate)]
    waiting = {call for call, args in wanted if args.issubset(rule.head)}
    closable = {variable for literal in others if literal not in waiting for variable in literal.variables}
    places = {arg: i for i, arg in enumerate(rule.head) if type(arg) is Var and arg not in closable}
    return [{i for arg, i in places.items() if arg in args} for _, args in wanted if args.issubset(places)]


def generalized_left_recursion(rule: Rule, predicate: Predicate, bound: set[Var]) -> Rule | None:
    """A grammar's left recursion, `x(A, C) :- x(A, ['+'|B]), ...`, made to ask for every answer and then match.

    Asked as it stands, each call would be for a longer pattern than the last.
    """
    for call in recursive_calls(rule, predicate.component):
        if rule.clause.grammar_rule and _is_first_nonterminal(call, rule, bound):
            return _generalized(rule, call, call.args[-1:])
        if call.predicate is predicate and call in rule.body and _reads_nothing(call, rule.head, bound):
            return _generalized(rule, call, [arg for arg in call.args if _is_partial_list(arg)])
    return None


def _is_first_nonterminal(call: Call, rule: Rule, bound: set[Var]) -> bool:
    """Whether a call in a grammar rule starts at the rule's own given words, and has terminals after it."""
    is_first = len(call.args) > 1 and call.args[-2:-1] == rule.head[-2:-1] and call.args[-2] in bound
    return is_first and call in rule.body and type(call.args[-1]) is Struct


def _generalized(rule: Rule, call: Call, patterns: Sequence[Term]) -> Rule:
    """The rule with a variable for each of these arguments of a call, which is matched with it afterwards."""
    stand_ins: dict[Term, Term] = {arg: Var() for arg in patterns}
    same = Predicate.internal(("=", 2), Mode((0,), lambda value: ((value,),)))
    general = Call(call.predicate, tuple([stand_ins.get(arg, arg) for arg in call.args]))
    matches = [Call(same, (new, old)) for old, new in stand_ins.items()]
    return Rule(rule.head, [general, *matches, *(literal for literal in rule.body if literal is not call)], rule.clause)


def _reads_nothing(call: Call, head: Row, bound: set[Var]) -> bool:
    """Whether a call passes on the caller's inputs as they came, beside a list that nothing has bound yet."""
    given = [(arg, own) for arg, own in zip(call.args, head) if not bound.isdisjoint(variables(arg))]
    unchanged = bool(given) and all(arg == own and not _is_partial_list(arg) for arg, own in given)
    return unchanged and any(map(_is_partial_list, call.args))


def _is_partial_list(term: Term) -> bool:
    return type(term) is Struct and _is_open(term, ())
