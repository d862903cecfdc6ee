"""`whynot` for a limit on the length of a route, where the routes have no end."""

import pytest

import kbshell

ROADS = """
road(a, b, 5).  road(b, c, 4).  road(c, a, 3).  road(b, a, 2).  road(c, d, 9).  road(a, c, 12).
limit(8).
trip(a, 0).
trip(B, D) :- trip(A, C), road(A, B, W), D is C + W.
"""


@pytest.mark.parametrize("test, blocker", [("D < 8", "18 < 8"), ("limit(L), L >= D", "8 >= 18")])
def test_the_shortest_route_is_the_one_that_misses_the_limit(test, blocker):
    kb = kbshell.KnowledgeBase()
    kb.add(f"{ROADS} near(B) :- trip(B, D), {test}.")
    missed = kb.whynot("near(d)")
    assert [str(each) for each in missed.blockers] == [blocker]
    assert "✓ trip(d, 18)" in str(missed)
