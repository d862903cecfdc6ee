from bases import holding


def test_choices_nested_hundreds_deep_are_explained():
    goal = "a(X)"
    for _ in range(300):
        goal = f"(b(X) ; a(X), {goal})"
    kb = holding(f"a(1). b(2). n(N) :- aggregate_all(count, (X = 1, {goal}), N).")
    assert "a(1)" in str(kb.why("n(1)"))
