"""An if-then-else in an operator is read as it is in a rule."""

import pytest
from bases import holding

import kbshell

FACTS = "r(1, 2). p(2). p(3). size(2, big). fee(2, 5). band(5, high). band(0, low). "
UNCLEAR = "(fee(P, F) -> true ; F = 0), band(F, B)"


@pytest.mark.parametrize("sections", [f"pre: p(P), {UNCLEAR} add: z(B)", f"pre: p(P) add: forall(({UNCLEAR}), z(B))"])
def test_an_unclear_condition_is_refused(sections):
    kb = holding(FACTS)
    with pytest.raises(kbshell.KBError, match="whether `F` is an input or an output"):
        kb.add(f"operator op(P) {sections}.")
    kb.add(f"operator op(P) {sections.replace('fee(P, F) -> true', 'fee(P, G) -> F = G')}.")
    kb.do("op(2)")
    assert kb.holds("z(high)") and not kb.holds("z(low)")


@pytest.mark.parametrize(("args", "holds"), [("1, 2", False), ("3, 2", True), ("3, 3", False)])
def test_a_precondition_means_what_the_same_body_does(args, holds):
    body = "(r(X, Y) -> r(Y, X) ; p(Y)), size(Y, _)"
    kb = holding(f"{FACTS} can(X, Y) :- {body}. operator op(X, Y) pre: {body} add: z.")
    assert kb.holds(f"can({args})") == holds
    assert kb.validate("z", plan=[f"op({args})"]).valid == holds
