"""Regressed and learned conditions on numbers: no contradiction is offered, and no needed test is lost."""

import pytest

import kbshell


def base_of(text):
    kb = kbshell.KnowledgeBase()
    kb.add(text)
    return kb


def conditions(text, plan):
    return base_of(text).regress("z", plan=plan).to_json()["conditions"]


@pytest.mark.parametrize("test", ["Y =< X", "Y < X", "k(Z), Y =< Z, Z =< X"])
def test_two_reads_of_a_number_that_must_be_one_cannot_differ(test):
    text = f"operator a pre: n(X) set: m(X + 1). operator b pre: n(X), m(Y), {test} add: z. n(1). k(1)."
    assert conditions(text, "[a, b]") is None


def test_a_step_that_gives_two_values_one_outcome_is_not_called_impossible():
    text = "operator a pre: n(X) set: m(abs(X)). operator b pre: n(X), n(W), m(Y), X < W, Y > 0 add: z. n(1)."
    with pytest.raises(kbshell.LimitError, match="more than one outcome"):
        conditions(text, "[a, b]")


@pytest.mark.parametrize("cycle", ["X =< Y, Y =< Z, Z < X", "X < Y, Y =< Z, Z =< X"])
def test_a_cycle_of_comparisons_is_impossible_for_numbers_but_not_for_dates(cycle):
    text = f"operator a pre: n(X, Y, Z), {cycle} add: z. "
    assert conditions(text + "n(1, 2, 3).", "[a]") is None
    assert len(conditions(text + "n('2024-01-01', '2024-01-02', '2024-01-03').", "[a]")) == 4


@pytest.mark.parametrize("value", ["N mod 2", "N ** 0.5", "N ** -1", "N // 2", "N << 1", "log(N, 2)", "asin(N / 4)"])
def test_arithmetic_that_may_raise_stays(value):
    assert conditions(f"operator a pre: n(N) set: m({value}) add: z. n(2).", "[a]") == ["n(N)", f"M is {value}"]


def test_a_test_that_is_true_wherever_it_is_no_error_stays():
    assert conditions("operator a pre: n(N), sqrt(N) >= 0 add: z. n(2).", "[a]") == ["n(N)", "sqrt(N) >= 0"]


def test_a_sum_that_a_large_number_would_absorb_is_not_taken_to_grow():
    text = "operator a pre: n(X) set: m(X + 0.00001). operator b pre: n(X), m(Y), Y > X add: z. n(1)."
    regressed = ", ".join(conditions(text, "[a, b]"))
    learned = base_of("n(1). g :- n(X), Y is X + 0.00001, Y > X.").generalize("g").rule
    for value, verdict in ((1, True), (100_000_000_000, False)):
        kb = base_of(f"n({value}). {learned}")
        assert kb.holds(regressed) == kb.holds("g") == verdict
