"""A base in another process: pickled, forked, and on a Dask cluster."""

import multiprocessing
import pickle
import threading

import numpy as np
import pandas
import pytest

import kbshell
from kbshell.kb.store import COLUMN_ROWS

POLICY = """
:- op(700, xfx, likes).
relation person(id: integer, region: text, pay: number) key: id.
rate(north, 0.2). rate(south, 0.3).
tax(P, T) :- person{id: P, region: R, pay: Pay}, rate(R, Rate), Pay > 100, T is Pay * Rate.
doubled(Xs, Ys) :- maplist([X, Y]>>(Y is 2 * X), Xs, Ys).
never person(_, _, Pay), Pay < 0.
say rate(R, Rate) as: "the rate in the {R} is {Rate}".
ann likes bob.
"""


def copy_of(thing):
    return pickle.loads(pickle.dumps(thing))


def shout(text):
    return text.upper()


@pytest.fixture
def kb(tmp_path):
    (file := tmp_path / "tax.kb").write_text(POLICY)
    return kbshell.load(file)


def test_a_copy_has_the_rules_declarations_places_and_functions(kb):
    kb.predicate(shout, outputs=1)
    kb.add("person(1, north, 200). deep(" + "f(" * 2000 + "a" + ")" * 2001 + ". long :- " + "true, " * 2000 + "true.")
    kb.set(growth=77)
    twin = copy_of(kb)
    assert str(twin.why("tax(1, T)")) == str(kb.why("tax(1, T)")) and "tax.kb:4" in str(twin.why("tax(1, T)"))
    assert twin.ask("doubled([1, 2], L), X likes bob, shout(X, Y), long") == [{"L": [2, 4], "X": "ann", "Y": "ANN"}]
    assert twin.ask("deep(X)") == kb.ask("deep(X)")
    for text, refusal in [("person(2, north, -1).", "never"), ("person(1, south, 5).", "conflicts with")]:
        with pytest.raises(kbshell.KBError, match=refusal):
            twin.add(text)
    with pytest.raises(kbshell.LimitError, match="77"):
        len(twin.assuming("n(0). n(N) :- n(M), N is M + 1.").ask("aggregate_all(count, n(_), C)"))


def test_a_copy_is_a_base_of_its_own(kb):
    kb.add("person(1, north, 200). taxed(P) :- tax(P, _).")
    twin = copy_of(kb)
    twin.retract("taxed(P) :- tax(P, _)")
    twin.add("person(2, south, 200).")
    twin.reload()
    assert (len(twin.ask("tax(P, T)")), len(kb.ask("tax(P, T)")), twin.unsaved) == (2, 1, True)
    assert kb.holds("taxed(1)") and not twin.holds("taxed(1)")


def test_long_tables_keep_their_rows_and_lines(kb, tmp_path):
    rows = "".join(f"{n},{'north' if n % 2 else 'south'},{n}.5\n" for n in range(COLUMN_ROWS))
    (file := tmp_path / "person.csv").write_text("id,region,pay\n" + rows)
    kb.load(file)
    kb.change(add="person(-1, south, 1000)", remove="person(500, _, _)")
    twin = copy_of(kb)
    assert twin.ask("tax(P, T)") == kb.ask("tax(P, T)") and "person.csv:503" in str(twin.why("tax(501, _)"))


@pytest.mark.parametrize(
    ("name", "ask"),
    [
        ("cup", lambda kb: kb.why("concept22(mug1)")),
        ("cup", lambda kb: kb.whynot("light(stein1)")),
        ("blocks", lambda kb: kb.plan("on(a, b), on(b, c)", optimal=True)),
        ("robot", lambda kb: kb.decide("zones")),
    ],
)
def test_the_shipped_bases_and_their_results(name, ask):
    kb = kbshell.load(name)
    assert str(copy_of(ask(copy_of(kb)))) == str(ask(kb))


def test_cases_answers_and_errors_pickle(kb):
    case = kb.assuming(person=[(1, "north", 200)]).assuming("person(2, south, 200)")
    assert copy_of(copy_of(case).ask("tax(P, T)")) == [{"P": 1, "T": 40}, {"P": 2, "T": 60}]
    for bad in (lambda: kb.assuming(person=[(1, "north", -5)]), lambda: kb.holds("X > 1"), lambda: kb.holds("a > 1")):
        with pytest.raises(kbshell.KBError) as caught:
            bad()
        twin = copy_of(caught.value)
        assert isinstance(caught.value, type(twin)) and str(twin) == str(caught.value)


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="this system cannot fork")
@pytest.mark.filterwarnings("ignore:.*multi-threaded:DeprecationWarning")
def test_a_fork_while_another_thread_asks(kb):
    started, never = threading.Event(), threading.Event()
    kb.predicate(lambda: started.set() or never.wait(0.3), name="slow")
    (asking := threading.Thread(target=kb.holds, args=["slow"])).start()
    started.wait()
    context = multiprocessing.get_context("fork")
    verdict = context.Value("b", False)

    def decide():
        verdict.value = kb.assuming(person=[(1, "north", 200)]).holds("tax(1, 40)")

    (child := context.Process(target=decide, daemon=True)).start()
    child.join(30)
    asking.join()
    assert verdict.value


def taxes(people, kb):
    """The tax of each person in a partition, and the proof for its last."""
    case = kb.assuming(person=people)
    return case.ask("tax(P, T)").rows, str(case.why("tax(P, T)", P=people["id"].iloc[-1]))


def test_partitions_on_a_cluster_of_two_processes(kb):
    import cloudpickle
    from distributed import Client, LocalCluster

    cloudpickle.register_pickle_by_value(__import__(__name__))  # the workers cannot import this file
    kb.predicate(lambda text: text.upper(), name="shout", outputs=1)
    ids = np.arange(2 * COLUMN_ROWS + 300)
    people = pandas.DataFrame({"id": ids, "region": np.where(ids % 2, "north", "south"), "pay": 100 + ids % 1000})
    parts = [people[:COLUMN_ROWS], people[COLUMN_ROWS:-300], people[-300:-5], people[-5:]]
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(processes=True, **options) as cluster, Client(cluster) as client:
        shared, workers = client.scatter(kb, broadcast=True), list(client.nthreads())
        futures = [client.submit(taxes, part, shared, workers=workers[i % 2]) for i, part in enumerate(parts)]
        results = client.gather(futures)
        assert client.submit(lambda kb: kb.holds("shout(a, 'A')"), shared).result()
        with pytest.raises(kbshell.NeverError):
            client.submit(taxes, parts[-1].assign(pay=-1), shared).result()
    whole = kb.assuming(person=people)
    assert [row for rows, _ in results for row in rows] == whole.ask("tax(P, T)").rows
    assert [proof for _, proof in results] == [str(whole.why("tax(P, T)", P=part["id"].iloc[-1])) for part in parts]
