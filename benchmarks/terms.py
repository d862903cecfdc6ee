"""Puzzles, grammars and open lists beside SWI-Prolog: the CPU time of the first query, without start-up or loading."""

import argparse
import gc
import sys
import tempfile
import time
from pathlib import Path

from harness import print_header, print_row, run

WORDS = 10_000

# SWI-Prolog's clock is too coarse for one run, so it repeats the query for half a second.
TIMED = (
    "statistics(cputime, A), between(1, inf, N), setof(X, result(X), Xs), statistics(cputime, B), B - A > 0.5, "
    "T is (B - A) / N, format('~w ~w', [T, Xs])"
)

CLUES = """
    member(h(red, english, _, _, _), Hs), member(h(_, spanish, dog, _, _), Hs),
    member(h(green, _, _, coffee, _), Hs), member(h(_, ukrainian, _, tea, _), Hs),
    right_of(h(green, _, _, _, _), h(ivory, _, _, _, _), Hs), member(h(_, _, snails, _, winston), Hs),
    member(h(yellow, _, _, _, kools), Hs), next_to(h(_, _, _, _, chesterfield), h(_, _, fox, _, _), Hs),
    next_to(h(_, _, _, _, kools), h(_, _, horse, _, _), Hs), member(h(_, _, _, juice, lucky), Hs),
    member(h(_, japanese, _, _, parliament), Hs), next_to(h(_, norwegian, _, _, _), h(blue, _, _, _, _), Hs),
    member(h(_, Owner, zebra, _, _), Hs), member(h(_, _, _, water, _), Hs).
right_of(A, B, [B, A|_]).
right_of(A, B, [_|T]) :- right_of(A, B, T).
next_to(A, B, Hs) :- right_of(A, B, Hs).
next_to(A, B, Hs) :- right_of(B, A, Hs).
"""
HOUSES = "result(Owner) :- Hs = [h(_, norwegian, _, _, _), _, h(_, _, _, milk, _), _, _]," + CLUES
HOUSES_BY_RULES = (
    """
street(Hs) :- length(Hs, 5).
first(H, [H|_]).
middle(H, [_, _, H, _, _]).
result(Owner) :- street(Hs), first(h(_, norwegian, _, _, _), Hs), middle(h(_, _, _, milk, _), Hs),"""
    + CLUES
)

CRYPTARITHM = """
assign([], _).
assign([D|Ds], Digits) :- select(D, Digits, Others), assign(Ds, Others).
result(Money) :-
    M = 1, assign([S, E, N, D, O, R, Y], [0, 2, 3, 4, 5, 6, 7, 8, 9]), S > 0,
    Money is 10000*M + 1000*O + 100*N + 10*E + Y,
    Money =:= 1000*S + 100*E + 10*N + D + 1000*M + 100*O + 10*R + E.
"""

SENTENCES = """
text([], S, S).
text([T|Ts], S0, S) :- sentence(T, S0, S1), text(Ts, S1, S).
sentence(s(N, V), S0, S) :- noun_phrase(N, S0, S1), verb_phrase(V, S1, S).
noun_phrase(np(D, N), [D, N|S], S) :- determiner(D), noun(N).
verb_phrase(vp(V, N), [V|S0], S) :- verb(V), noun_phrase(N, S0, S).
"""
GRAMMAR = """
text([]) --> [].
text([T|Ts]) --> sentence(T), text(Ts).
sentence(s(N, V)) --> noun_phrase(N), verb_phrase(V).
noun_phrase(np(D, N)) --> [D, N], {determiner(D), noun(N)}.
verb_phrase(vp(V, N)) --> [V], {verb(V)}, noun_phrase(N).
result(N) :- words(Words), phrase(text(Trees), Words), length(Trees, N).
"""
LEXICON = """
determiner(the).  determiner(a).
noun(cat).  noun(dog).  noun(bird).
verb(sees).  verb(hears).
"""
PARSE = "result(N) :- words(Words), text(Trees, Words, []), length(Trees, N)."
GENERATE = "result(N) :- trees(Trees), text(Trees, Words, Tail), finish(Tail), length(Words, N).\nfinish([_]).\n"

OPEN_LIST = """
numbers(0, L, L).
numbers(N, [N-_|L], Tail) :- N > 0, M is N - 1, numbers(M, L, Tail).
join(A-B, B-C, A-C).
result(N) :- numbers({n}, A, B), numbers({n}, C, D), join(A-B, C-D, Both-[]), length(Both, N).
"""


def programs(words: int) -> dict[str, str]:
    nouns, verbs = ["cat", "dog", "bird"], ["sees", "hears"]
    sentences = [("the", nouns[i % 3], verbs[i % 2], "a", nouns[i // 3 % 3]) for i in range(words // 5)]
    text = f"words([{', '.join(word for sentence in sentences for word in sentence)}]).\n"
    trees = f"trees([{', '.join('s(np({}, {}), vp({}, np({}, {})))'.format(*each) for each in sentences)}]).\n"
    return {
        "five houses": HOUSES,
        "five houses, the street made by rules": HOUSES_BY_RULES,
        "SEND + MORE = MONEY": CRYPTARITHM,
        f"parsing {words:,} words": SENTENCES + LEXICON + text + PARSE,
        f"parsing {words:,} words with `-->`": GRAMMAR + LEXICON + text,
        f"generating {words:,} words with an open tail": SENTENCES + LEXICON + trees + GENERATE,
        f"two open lists of {words:,}, joined": OPEN_LIST.format(n=words),
    }


def measure(path: str) -> None:
    """Print the time and the answers of the first query, with the collector set as the command line sets it."""
    import kbshell
    from kbshell.shell import cli

    gc.freeze()
    gc.set_threshold(*cli._COLLECTION_THRESHOLDS)
    base = kbshell.KnowledgeBase()
    base.load(path)
    list(base.ask("X = 1"))
    start = time.process_time()
    answers = [answer["X"] for answer in base.ask("result(X)")]
    print(time.process_time() - start, f"[{','.join(map(str, answers))}]")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="?", default="", help="run those whose name holds this text")
    parser.add_argument("--words", type=int, default=WORDS)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--measure", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.measure:
        measure(options.measure)
        return
    print_header("program", "kbshell (ms)", "SWI-Prolog (ms)", "ratio")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "program.pl")
        for name, text in programs(options.words).items():
            if options.only in name:
                path.write_text(text)
                own = [sys.executable, __file__, "--measure", path]
                peer = ["swipl", "-O", "-q", "-g", f"consult('{path}'), {TIMED}", "-t", "halt"]
                runs = [[run(command, 30).output.split() for _ in range(options.repeats)] for command in (own, peer)]
                if not all(each and each[1:] == runs[1][0][1:] for side in runs for each in side):
                    sys.exit(f"{name}: the answers differ: {runs}")
                ours, theirs = (1000 * min(float(each[0]) for each in side) for side in runs)
                print_row(name, f"{ours:.1f}", f"{theirs:.2f}", f"{ours / theirs:.0f}x")


if __name__ == "__main__":
    main()
