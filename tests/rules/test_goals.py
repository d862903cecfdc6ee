"""Goals as trees: their forms, scopes and polarities, and terms that keep their meaning apart from their clause."""

import random
import re
from itertools import product

from oracle import NUMBERS, model, random_program
from rule_helpers import base_of

from kbshell.kb.change import clause_of
from kbshell.kb.goals import Aggregate, And, Atom, Forall, If, Not, Or, disjoin, goal_of
from kbshell.kb.syntax.reader import read_term
from kbshell.kb.syntax.writer import write
from kbshell.kb.terms import args_of
from kbshell.kb.unify import substitute, unify_rows


def body(rule):
    return clause_of(read_term(rule)).goal


def names(variables):
    return " ".join(variable.name for variable in variables)


def test_each_form_and_what_it_shares():
    goal = body("h(A) :- p(A, B), (q(B, C) ; r(C)), (s(D) -> t(A, D) ; u), not v(B, E), forall(w(E), x(A, E))")
    assert type(goal) is And
    scopes = [(type(part), names(part.shared), names(part.local)) for part in goal.parts]
    assert scopes == [(Atom, "A B", ""), (Or, "B", "C"), (If, "A", "D"), (Not, "B", "E"), (Forall, "A", "E")]


def test_findall_is_an_aggregate_that_is_shown_as_written():
    match body("h(K, L) :- findall(V, p(K, V), L)"):
        case Aggregate(form, Atom(term), result) as goal:
            assert [write(form), write(term), write(result), names(goal.grouping)] == ["bag(V)", "p(K, V)", "L", "K"]
    assert write(goal.substitute({goal.grouping[0]: "a"}).written) == "findall(V, p(a, V), L)"


def test_polarities():
    goal = body("h :- a, not (b, not c), forall(d, e), (f -> g ; i), aggregate_all(count, j, _)")
    signs = {atom.term: (polarity.sign, polarity.positive) for atom, polarity in goal.polarities()}
    assert {name for name, (_, positive) in signs.items() if positive} == set("agi")
    assert {name: sign for name, (sign, _) in signs.items() if sign < 1} == {"b": -1, "d": -1, "f": 0, "j": 0}


def test_a_chain_has_a_branch_for_each_condition():
    (_, chain) = body("h(P, F) :- p(P), (a(P, F) -> true ; b(P, F) -> true ; F = 0)").parts
    branches = [write(branch.term) for branch in chain.branches]
    assert branches == ["a(P, F)", "not a(P, _), b(P, F)", "not a(P, _), not b(P, _), F = 0"]


def test_a_branch_after_a_bare_condition_is_not_its_else():
    assert type(goal_of(disjoin([read_term("a -> b"), "c"]))) is Or


def test_a_body_keeps_its_meaning_when_the_head_is_given_values():
    for seed in range(25):
        program = random_program(random.Random(seed), NUMBERS)
        rules = [rule for stratum in program.strata for rule in stratum if "-> true" in " ".join(rule[1])]
        base = base_of(program.text())
        for head, goals in rules[:1]:
            program.strata.append([(re.sub(r"^\w+", "alone", head), goals)])
            rule = clause_of(read_term(f"{head} :- {', '.join(goals)}"))
            program.derived["alone"] = rule.key[1]
            true = model(program)["alone"]
            for row in product(range(5), repeat=rule.key[1]):
                if (values := unify_rows(args_of(rule.head), row)) is not None:
                    for asked in (substitute(rule.goal.term, values), rule.goal.substitute(values).term):
                        assert base.holds(asked) == (row in true), (seed, write(asked))
