"""Belief networks, against enumerating every combination of values in exact fractions. All networks are invented."""

import math
import random
from fractions import Fraction
from itertools import product

import pytest
from bases import holding

import kbshell
from kbshell.engine.decisions.networks import network as networks


class Invented:
    """A random network in tenths, so that zeros are common, with utilities over one of its variables."""

    def __init__(self, rng):
        self.rng, names = rng, rng.sample("abcdefg", rng.randint(1, 6))
        self.values = {name: ["x", "y", 3][: rng.choice([1, 2, 2, 2, 3, 3])] for name in names}
        self.parents = {name: rng.sample(names[:i], rng.randint(0, min(i, 3))) for i, name in enumerate(names)}
        self.tables = {name: {row: self.shares(name) for row in self.rows(name)} for name in names}
        self.state = rng.choice(names)
        self.states = self.values[self.state]
        self.u = {action: {state: rng.randint(-5, 9) for state in self.states} for action in ("go", "stay", "wait")}

    def rows(self, name):
        return product(*(self.values[parent] for parent in self.parents[name]))

    def shares(self, name):
        drawn = self.rng.choices(self.values[name], [self.rng.random() for _ in self.values[name]], k=10)
        return {value: Fraction(drawn.count(value), 10) for value in self.values[name]}

    def utilities(self):
        return "".join(f"utility(m, {a}, {s}, {u}).\n" for a, row in self.u.items() for s, u in row.items())

    def facts(self):
        lines = [f"state_variable(m, {self.state})."]
        for name, table in self.tables.items():
            for row, shares in table.items():
                for value, share in shares.items():
                    given = self.rng.sample([f"{p} = {v}" for p, v in zip(self.parents[name], row)], len(row))
                    lines.append(f"conditional(m, {name} = {value}, [{', '.join(given)}], {share}).")
        return "\n".join(self.rng.sample(lines, len(lines))) + self.utilities().join("\n\n")

    def bif(self):
        text = 'network "n" { property "a; b"; }\n'
        for name, values in self.values.items():
            text += f"variable {name} {{ // x\n type discrete[{len(values)}] {{ {', '.join(map(str, values))} }}; }}\n"
        for name, table in self.tables.items():
            text += f"probability ( {name} {'|' * bool(self.parents[name])} {', '.join(self.parents[name])} ) {{\n"
            rows = {row: [str(float(share)) for share in shares.values()] for row, shares in table.items()}
            if self.rng.random() < 0.3 or not self.parents[name]:
                text += f"table {' '.join(cell for column in zip(*rows.values()) for cell in column)};"
            else:
                text += f"default {', '.join(rows.popitem()[1])}; /* the last\n row */"
                text += "".join(f"({', '.join(map(str, row))}) {', '.join(cells)};\n" for row, cells in rows.items())
            text += "}\n"
        return text

    def evidence(self):
        """Items in every form, and the values that they leave each variable."""
        items, allowed = [], {name: set(values) for name, values in self.values.items()}
        for name in self.rng.choices(list(self.values), k=self.rng.randint(0, 3)):
            chosen = self.rng.sample(self.values[name], self.rng.randint(1, max(len(self.values[name]) - 1, 1)))
            denied = self.rng.random() < 0.3
            items.append(f"{'not ' * denied}{name} = {chosen[0] if len(chosen) == 1 else chosen}")
            allowed[name] = allowed[name] - set(chosen) if denied else allowed[name] & set(chosen)
        return items, allowed

    def joint(self, allowed):
        """The probability of each state together with the evidence."""
        found = dict.fromkeys(self.states, 0)
        for values in product(*allowed.values()):
            world = dict(zip(allowed, values))
            rows = {name: tuple(world[parent] for parent in self.parents[name]) for name in world}
            found[world[self.state]] += math.prod(self.tables[name][rows[name]][world[name]] for name in world)
        return found

    def worth(self, weights):
        return max(sum(weights[state] * row[state] for state in self.states) for row in self.u.values())


def normalized(weights):
    return pytest.approx({state: float(weight / sum(weights.values())) for state, weight in weights.items()}, abs=1e-12)


@pytest.mark.parametrize("seed", range(36))
def test_inference_and_the_value_of_each_test_are_exact(seed, tmp_path, monkeypatch):
    invented = Invented(random.Random(seed))
    if seed % 2:
        (tmp_path / "m.bif").write_text(invented.bif())
        kb = kbshell.load(tmp_path / "m.bif", state=invented.state)
        kb.add(invented.utilities())
    else:
        kb = holding(invented.facts())
    if seed % 3 == 0:  # as in a large network, each inference gets an order of its own
        monkeypatch.setattr(networks, "SMALL_CELLS", 1)
    for _ in range(4):
        items, allowed = invented.evidence()
        joint = invented.joint(allowed)
        if not (total := sum(joint.values())):
            with pytest.raises(kbshell.KBError, match="impossible"):
                kb.decide("m", evidence=items)
            continue
        assert kb.decide("m", evidence=items).probability == normalized(joint)
        informed = {
            name: sum(invented.worth(invented.joint(allowed | {name: {value}})) for value in values)
            for name, values in allowed.items()
            if len(values) > 1 and name != invented.state
        }
        values = {name: float((worth - invented.worth(joint)) / total) for name, worth in informed.items()}
        tests = kb.investigate("m", evidence=items).tests
        assert {each.finding: each.value for each in tests} == pytest.approx(values, abs=1e-10)
        for test in tests:
            for value, _, action in test.outcomes:
                assert action == kb.decide("m", evidence=[*items, f"{test.finding} = {value}"]).action


@pytest.mark.parametrize("seed", range(15))
def test_another_prior_keeps_the_likelihoods(seed):
    invented = Invented(random.Random(seed))
    items, allowed = invented.evidence()
    joint, prior = invented.joint(allowed), invented.joint(invented.values)
    given = {state: Fraction(1, sum(map(bool, prior.values()))) for state in prior if prior[state]}
    if any(joint.values()):
        weights = {state: joint[state] and joint[state] / prior[state] for state in prior}
        assert holding(invented.facts()).decide("m", given=given, evidence=items).probability == normalized(weights)


UTILITIES = "utility(m, go, a, 1). utility(m, go, b, 0). utility(m, stay, a, 0). utility(m, stay, b, 1).\n"
SMALL = f"""{UTILITIES}state_variable(m, s). conditional(m, s = a, [], 1/4). conditional(m, s = b, [], 3/4).
conditional(m, f = yes, [s = a], 0.9). conditional(m, f = no, [s = a], 0.1).
conditional(m, f = yes, [s = b], 0.1). conditional(m, f = no, [s = b], 0.9).
"""


def test_a_network_follows_changes_and_is_saved(tmp_path):
    kb = holding(SMALL)
    assert kb.decide("m", evidence={"f": True}).probability == {"a": 0.75, "b": 0.25}
    swap = {
        "remove": "conditional(m, s = _, _, _)",
        "add": "conditional(m, s = a, [], 1), conditional(m, s = b, [], 0)",
    }
    assert kb.whatif("best_action(m, A)", **swap).to_json()["gained"] == [{"A": "go"}]
    assert kb.holds("best_action(m, stay)")
    kb.change(**swap)
    kb.save(tmp_path / "saved.kb")
    assert kbshell.load(tmp_path / "saved.kb").decide("m", evidence={"f": "no"}).probability == {"a": 1, "b": 0}
    kb.undo()
    case = kb.assuming("probability(m, a, 0.5). probability(m, b, 0.5).")
    assert case.decide("m", evidence={"f": "no"}).probability == {"a": 0.1, "b": 0.9}
    assert kb.decide("m").probability == {"a": 0.25, "b": 0.75}


def test_no_number_of_findings_rounds_a_probability_to_zero():
    kb = holding(
        UTILITIES + "state_variable(m, s). odds(a, 0.001). odds(b, 0.002).\n"
        "conditional(m, f(N) = V, [s = S], P) :- between(0, 400, N), odds(S, Q), (V = yes, P = Q; V = no, P is 1 - Q)."
    )
    evidence = [f"f({n}) = yes" for n in range(400)]
    assert kb.decide("m", evidence=evidence).probability["a"] == pytest.approx(2.0**-400, rel=1e-9, abs=0)
    (last,) = kb.investigate("m", evidence=evidence).tests
    assert [each.probability for each in last.outcomes] == pytest.approx([0.998, 0.002])


PAIRS = f"""{UTILITIES}state_variable(m, s). half(yes). half(no).
conditional(m, cause(N) = V, [s = S], 0.5) :- between(1, 40, N), half(V), member(S, [a, b]).
conditional(m, sign(I, J) = V, [cause(I) = A, cause(J) = B], 0.5) :-
    between(1, 40, I), between(1, 40, J), I < J, half(V), half(A), half(B).
"""


def test_a_wide_network_is_refused_only_for_evidence_that_makes_it_wide():
    kb, signs = holding(PAIRS), [f"sign({i}, {j}) = yes" for j in range(1, 41) for i in range(1, j)]
    assert kb.decide("m", evidence=signs[:20]).probability == {"a": 0.5, "b": 0.5}
    assert len(kb.investigate("m", evidence=signs[:2]).tests) == 40 + len(signs) - 2
    with pytest.raises(kbshell.LimitError, match="too wide"):
        kb.decide("m", evidence=signs)


def test_a_grid_is_summed_out_in_one_sweep():
    # Each cell copies the one above or the one to its left, or tosses a coin, so its chance follows from theirs alone.
    kb = holding(
        UTILITIES + "state_variable(m, s). conditional(m, s = a, [], 0.5). conditional(m, s = b, [], 0.5).\n"
        "bit(a, 1). bit(b, 0). cell(I, J) :- between(0, 16, I), between(0, 16, J), I + J > 0.\n"
        "name(0, 0, s). name(I, J, c(I, J)) :- cell(I, J).\n"
        "from(I, J, [C = A], X) :- cell(I, J), I * J =:= 0, K is max(I - 1, 0), L is max(J - 1, 0), name(K, L, C),"
        " bit(A, X).\n"
        "from(I, J, [c(K, J) = A, c(I, L) = B], M) :- cell(I, J), I * J > 0, K is I - 1, L is J - 1,"
        " bit(A, X), bit(B, Y), M is (X + Y) / 2.\n"
        "conditional(m, c(I, J) = V, Parents, P) :- from(I, J, Parents, M), bit(V, X),"
        " P is 0.01 + 0.98 * (1 - abs(X - M))."
    )
    lean = {(0, 0): 0.5}  # how far above a half each cell's chance of `a` is, if the state is `a`
    for i, j in list(product(range(17), repeat=2))[1:]:
        parents = [lean[each] for each in [(i - 1, j), (i, j - 1)] if each in lean]
        lean[i, j] = 0.98 * sum(parents) / len(parents)
    assert kb.decide("m", evidence=["c(16, 16) = a"]).probability["a"] == pytest.approx(0.5 + lean[16, 16])


CYCLE = "state_variable(m, s). conditional(m, s = V, [f = F], 0.5) :- member(V, [a, b]), member(F, [yes, no])."


@pytest.mark.parametrize(
    ("old", "new", "message", "line"),
    [
        (SMALL.split("\n")[1], "state_variable(m, f). conditional(m, s = V, [f = no], 0.5) :- V = a; V = b.", "row", 2),
        (SMALL.split("\n")[1], CYCLE, "cannot have a cycle", 3),
        (SMALL.split("\n")[3], "", r"missing; add `conditional\(m, f = Value, \[s = b\], P\)", 3),
        ("conditional(m, f = no, [s = b], 0.9).", "", r"missing; add `conditional\(m, f = no, \[s = b\], P\)", 4),
        ("no, [s = b]", "no, [s = c]", "`s` has no value `c`", 4),
        ("no, [s = b]", "no, [t = b]", "no variable `t`", 4),
        ("no, [s = b]", "no, []", "the same parents", 4),
        ("no, [s = b]", "no, s = b", "must be a list", 4),
        ("f = no, [s = b]", "f, [s = b]", "not of the form", 4),
        ("[s = b], 0.9", "[s = b], 0.8", "sum to 0.9, not 1", 4),
        ("f = no, [s = b]", "f = yes, [s = b]", "two values", 4),
        ("state_variable(m, s).", "", "which variable is the state", 2),
        ("state_variable(m, s).", "state_variable(m, f).", "no value of `f`", 2),
        ("state_variable(m, s).", "state_variable(m, s). likelihood(m, f = yes, a, 1).", "both", 2),
    ],
)
def test_a_fault_in_a_network_is_named_and_placed(old, new, message, line):
    with pytest.raises(kbshell.KBError, match=message) as raised:
        holding(SMALL.replace(old, new)).decide("m")
    assert raised.value.source.line == line


BIF = """variable s { type discrete [ 2 ] { a, b }; }
variable F { type discrete [ 2 ] { <5, 007 }; }
probability ( s ) { table 0.5, 0.5; }
probability ( F | s ) {
  (a) 0.2, 0.8;
  (b) 0.6, 0.4;
}
"""


def test_a_file_keeps_its_spelling(tmp_path):
    (tmp_path / "n.bif").write_text(BIF)
    kb = holding(UTILITIES + f'load "{tmp_path}/n.bif" model: m state: s. load "{tmp_path}/n.bif" model: other.')
    assert kb.decide("m", evidence={"F": "<5"}).probability == {"a": 0.25, "b": 0.75}
    assert kb.holds("conditional(other, 'F' = '007', [s = b], 0.4)")


@pytest.mark.parametrize(
    ("variable", "values", "seen"),
    [
        ("blood test", ["very low", "not low"], "very low"),
        ("größe", ["[0,10]", "(10,20]"], "[0,10]"),
        ("x", ["0.0", "1.0"], 0),
        ("x", ["0", "1"], "0"),
    ],
)
def test_names_are_read_as_other_programs_write_them(tmp_path, variable, values, seen):
    text = f"""variable s {{ type discrete [ 2 ] {{ a, b }}; property screen = 5" wide; }}
    variable {variable} {{ type discrete [ 2 ] {{ {", ".join(values)} }}; }}
    probability ( {variable} ) {{ table 0.5, 0.5; }}
    probability ( s | {variable} ) {{ ( {values[1]} ) 0.9, 0.1; ( {values[0]} ) 0.25, 0.75; }}"""
    (tmp_path / "n.bif").write_text(text, encoding="cp1252")
    kb = kbshell.load(tmp_path / "n.bif", model="m", state="s", encoding="cp1252")
    kb.add(UTILITIES)
    for evidence in ({variable: seen}, [(variable, seen)]):
        assert kb.decide("m", evidence=evidence).probability == {"a": 0.25, "b": 0.75}


def test_the_digest_of_a_decision_follows_the_tables_of_its_network():
    def digests(text):
        kb = holding(text + "abstract m name: c evidence: [f = yes].")
        return {kb.why("best_action(c, go)", brief=True).digest, kb.whynot("best_action(c, stay)", brief=True).digest}

    changed = SMALL.replace("[s = b], 0.9", "[s = b], 0.95").replace("[s = b], 0.1", "[s = b], 0.05")
    assert digests(SMALL) == digests("other(1)." + "\n" + SMALL)
    assert digests(SMALL).isdisjoint(digests(changed))


def test_a_proof_names_the_network_that_gives_a_state_its_probability():
    kb = holding(
        UTILITIES + "state_variable(m, s). conditional(m, r = t, [], 1).\n"
        "conditional(m, s = a, [r = t], 0.5). conditional(m, s = b, [r = t], 0.5)."
    )
    assert "state_variable(m, s)" in str(kb.why("expected_utility(m, go, U)"))
    other = "stay" if kb.holds("best_action(m, go)") else "go"
    assert "add probability(m, " in str(kb.whynot(f"best_action(m, {other})"))


def test_a_letter_on_a_decision_leaves_out_the_merits_of_the_other_actions():
    kb = holding(
        "pay(ann, 5). pay(bob, 3). fit(P) :- pay(P, N), N > 0. utility(m, P, s, U) :- fit(P), pay(P, U).\n"
        'say fit(P) as: "{P} is fit". say best_action(m, P) as: "{P} is the best".'
    )
    assert kb.why("best_action(m, ann)", brief=True).reasons == [("ann is the best", None, ("5 is more than 3",))]


@pytest.mark.parametrize(
    ("old", "new", "message", "line"),
    [
        ("variable s", "<?xml version='1.0'?>", "this is XML", 1),
        ("(b) 0.6, 0.4;", "", r"row `\(b\)` of `F` is missing", 4),
        ("(b)", "(c)", "`s` has no value `c`", 6),
        ("(b)", "(a)", "given already", 6),
        ("0.6, 0.4", "0.6", "needs 2 probabilities", 6),
        ("0.6,", "nan,", "from 0 to 1", 6),
        ("0.4;", "0.4", "ends in `;`", 6),
        ("F | s", "F | t", "no variable `t`", 4),
        ("a, b }", "a, a }", "2 different values", 1),
        ("probability ( s ) { table 0.5, 0.5; }", "", "no `probability` block", 1),
    ],
)
def test_a_fault_in_a_file_is_named_and_placed(tmp_path, old, new, message, line):
    (tmp_path / "n.bif").write_text(BIF.replace(old, new))
    with pytest.raises(kbshell.ReadError, match=message) as raised:
        kbshell.load(tmp_path / "n.bif")
    assert raised.value.source.line == line


TEMP = f"""{UTILITIES}likelihood(m, temp = high, a, 0.6). likelihood(m, temp = low, a, 0.1).
likelihood(m, temp = high, b, 0.1). likelihood(m, temp = low, b, 0.7).
"""


def test_each_case_has_its_own_likelihoods():
    kb = holding(UTILITIES + "likelihood(m, f, a, 0.5).")
    for chance, posterior in [(0.5, 0.5), (0.125, 0.8), (0, 1)]:
        case = kb.assuming(likelihood=[("m", "f", "b", chance)])
        assert case.decide("m", evidence={"f": 1}).probability["a"] == posterior


def test_a_network_is_checked_before_it_is_used():
    assert "a probability is missing" in str(
        holding(SMALL.replace("conditional(m, f = no, [s = b], 0.9).", "")).check()
    )


def test_values_that_sum_to_less_than_one_leave_room_for_another():
    kb = holding(TEMP + "test_cost(m, temp, 0.1).")
    assert kb.decide("m", evidence="not temp = [high, low]").probability == {"a": 0.6, "b": 0.4}
    assert kb.decide("m", evidence=["temp \\= high", "not temp = low"]).probability == {"a": 0.6, "b": 0.4}
    (test,) = kb.investigate("m").tests
    assert (test.value, test.net, test.outcomes[-1]) == (0.3, 0.2, (None, 0.25, "go"))


@pytest.mark.parametrize(
    ("more", "evidence", "message"),
    [
        ("", "[temp = high, temp = low]", "impossible: no value of `temp`"),
        ("", "[temp = hihg]", "did you mean `high`"),
        ("", "[temp]", "needs a value"),
        ("likelihood(m, temp = mid, a, 0.5).", "[temp = high]", "sum to 1.2"),
        ("likelihood(m, temp = mid, a, 0.3).", "[temp = mid]", r"add `likelihood\(m, temp = mid, b, P\)"),
        ("likelihood(m, f, a, 0). likelihood(m, f, b, 1). probability(m, a, 1).", "[temp = low, f]", ": `f` has"),
        ("test_cost(m, tmep, 1).", "[]", "no finding `tmep`"),
        ("probability(m, a, 0.5). probability(m, b, 0.49).", "[]", "sum to 0.99"),
    ],
)
def test_a_fault_in_the_evidence_is_named(more, evidence, message):
    with pytest.raises(kbshell.KBError, match=message):
        holding(TEMP + more).investigate("m", evidence=evidence)


@pytest.mark.parametrize(
    ("goal", "figures"), [("probability({}, S, P)", [0.25, 0.75]), ("likelihood({}, f = yes, S, P)", [0.9, 0.1])]
)
def test_asking_for_the_figures_of_a_network_says_where_they_are(goal, figures):
    kb = holding(SMALL + "likelihood(m, drip, a, 0.5). likelihood(m, drip, b, 0.2). abstract m name: other.")
    for limit in (None, 5):
        with pytest.raises(kbshell.KBError, match="`abstract m name: whole over: actions` and then") as raised:
            kb.ask(goal.format("m"), limit)
        assert goal.format("whole") in str(raised.value)
    kb.abstract("m", name="whole", over="actions")
    assert [answer["P"] for answer in kb.ask(goal.format("whole"))] == figures
    assert kb.holds("likelihood(m, drip, a, 0.5), not probability(m, _, _)")
    kb.add("probability(m, a, 1).")
    assert kb.holds("probability(m, a, 1)") and not kb.holds("probability(m, b, _)")


def test_a_negative_cost_of_a_test_is_refused():
    with pytest.raises(kbshell.KBError, match=r"cannot be negative, in `test_cost\(m, f, -1\)`"):
        holding(SMALL + "test_cost(m, f, -1).").investigate("m")


@pytest.mark.parametrize("old", ["0.6", "(b)", "F | s"])
def test_a_long_token_of_a_file_is_cut_short_in_an_error(tmp_path, old):
    (tmp_path / "n.bif").write_text(BIF.replace(old, old[0] + "x" * 5000 + old[1:]))
    with pytest.raises(kbshell.ReadError, match="xxx…") as raised:
        kbshell.load(tmp_path / "n.bif")
    assert len(raised.value.message) < 200
