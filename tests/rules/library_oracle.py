"""Each predicate of the library as a test on ground values, with the values to try in each position.

Here a list is a tuple, and any other compound is a `Compound`.
"""

from dataclasses import dataclass
from fractions import Fraction
from functools import reduce
from itertools import combinations, product


@dataclass(frozen=True)
class Compound:
    name: str
    args: tuple


def pair(key, value):
    return Compound("-", (key, value))


def lists_of(items, longest):
    return [each for size in range(longest + 1) for each in product(items, repeat=size)]


TEXT = ["", "a", "A", "1", 1, "01", "11", 11, "a1", "1a", "1-a", "-1", -1, "1.5", 1.5, "a-1-a", "-"]
INTEGER = [-1, 0, 1, 2, 3]
NUMBER = [*INTEGER, 0.5, 1.5, 11]
ITEM = ["a", 1, "1", Compound("f", ("a",))]
LIST = lists_of(ITEM[:3], 2) + [("a", 1, "a"), (1, 1, "a")]
TERM = [*ITEM, 1.5, (), ("a",), pair(1, "a"), "f", "-"]
SET = [each for size in range(4) for each in combinations([1, "1", "a"], size)]
NESTED = lists_of([(), (1,), ("1", "a")], 2)
NUMBERS = lists_of([1, 2, 0.5], 2)
PARTS = lists_of(["a", "1", 1, "1-a", ""], 2) + [("a", "1", "a")]
CHARACTERS = lists_of("a01-", 2) + [tuple("1.5")]
CODES = [tuple(map(ord, each)) for each in CHARACTERS]
PAIRS = lists_of([pair("a", 1), pair(1, "a"), pair("a", "1")], 2)
SPELLINGS = {"1": 1, "01": 1, "11": 11, "-1": -1, "1.5": 1.5, "0": 0, "00": 0, "-0": 0, "10": 10}


def rank(term):
    if isinstance(term, tuple):
        return rank(Compound("[|]", (term[0], term[1:])) if term else Compound("[]", ()))
    if isinstance(term, Compound):
        return 2, len(term.args), term.name, [rank(arg) for arg in term.args]
    return (1, term) if isinstance(term, str) else (0, term)


def ordered(items):
    return tuple(sorted(items, key=rank))


def parts(term):
    if isinstance(term, Compound):
        return term.name, *term.args
    return ("[|]", term[0], term[1:]) if isinstance(term, tuple) and term else (term,)


def by_key(pairs):
    return tuple(sorted(pairs, key=lambda each: rank(each.args[0])))


def runs(items, key):
    starts = [i for i in range(len(items)) if not i or key(items[i]) != key(items[i - 1])]
    return [items[start:end] for start, end in zip(starts, [*starts[1:], len(items)])]


def removals(items):
    return [(i, item, items[:i] + items[i + 1 :]) for i, item in enumerate(items)]


def slices(text):
    return [(i, j - i, len(text) - j, text[i:j]) for j in range(len(text) + 1) for i in range(j + 1)]


def text_of(codes):
    return "".join(map(chr, codes))


def is_number(term):
    return isinstance(term, int | float)


def only(keep, items):
    return tuple(item for item in items if keep(item))


def stepped(*lists):
    return len(set(map(len, lists))) == 1


# The names, the values for each position, and the test. The closures are the library's own predicates.
RELATIONS = [
    ("otherwise", [], lambda: True),
    ("== unify_with_occurs_check", [TERM, TERM], lambda a, b: a == b),
    ("\\== \\= dif", [TERM, TERM], lambda a, b: a != b),
    ("@<", [TERM, TERM], lambda a, b: rank(a) < rank(b)),
    ("@>", [TERM, TERM], lambda a, b: rank(a) > rank(b)),
    ("@=<", [TERM, TERM], lambda a, b: rank(a) <= rank(b)),
    ("@>=", [TERM, TERM], lambda a, b: rank(a) >= rank(b)),
    ("compare", [list("<=>"), TERM, TERM], lambda o, a, b: o == "<=>"[(rank(a) >= rank(b)) + (rank(a) > rank(b))]),
    ("atom string", [TERM], lambda a: isinstance(a, str)),
    ("number", [TERM], is_number),
    ("integer", [TERM], lambda a: isinstance(a, int)),
    ("float", [TERM], lambda a: isinstance(a, float)),
    ("atomic", [TERM], lambda a: len(parts(a)) == 1),
    ("compound", [TERM], lambda a: len(parts(a)) > 1),
    ("callable", [TERM], lambda a: a != () and not is_number(a)),
    ("is_list", [TERM], lambda a: isinstance(a, tuple)),
    ("between", [INTEGER, INTEGER, [*NUMBER, "1"]], lambda a, b, x: x in range(a, b + 1)),
    ("succ", [INTEGER, INTEGER], lambda a, b: a in range(9) and b == a + 1),
    ("plus", [NUMBER, NUMBER, NUMBER], lambda a, b, c: Fraction(a) + Fraction(b) == c),
    ("numlist", [INTEGER, INTEGER, NUMBERS], lambda a, b, x: a <= b and x == tuple(range(a, b + 1))),
    ("=..", [TERM, [*map(parts, TERM), (), (pair(1, "a"),)]], lambda t, x: x == parts(t)),
    ("functor", [TERM, TERM, INTEGER], lambda t, name, n: (name, n) == (parts(t)[0], len(parts(t)) - 1)),
    ("arg", [INTEGER, TERM, TERM], lambda n, t, x: (n, x) in enumerate(parts(t)[1:], 1)),
    ("member memberchk", [ITEM, [*LIST, "a"]], lambda x, xs: isinstance(xs, tuple) and x in xs),
    ("ord_memberchk", [ITEM, SET], lambda x, xs: x in xs),
    ("length proper_length", [LIST, [*INTEGER, "1"]], lambda xs, n: len(xs) == n),
    ("append", [LIST, LIST, LIST], lambda a, b, c: a + b == c),
    ("append flatten", [NESTED, LIST], lambda xss, xs: sum(xss, ()) == xs),
    ("select", [ITEM, LIST, LIST], lambda x, xs, ys: any(each[1:] == (x, ys) for each in removals(xs))),
    ("select", [ITEM, LIST, ITEM, LIST],
               lambda x, xs, y, ys: any(z == x and (i, y, rest) in removals(ys) for i, z, rest in removals(xs))),
    ("selectchk", [ITEM, LIST, LIST], lambda x, xs, ys: x in xs and removals(xs)[xs.index(x)][2] == ys),
    ("nth0", [[*INTEGER, "1"], LIST, ITEM], lambda n, xs, x: (n, x) in enumerate(xs)),
    ("nth1", [[*INTEGER, "1"], LIST, ITEM], lambda n, xs, x: (n, x) in enumerate(xs, 1)),
    ("nth0", [INTEGER, LIST, ITEM, LIST], lambda n, xs, x, ys: (n, x, ys) in removals(xs)),
    ("nth1", [INTEGER, LIST, ITEM, LIST], lambda n, xs, x, ys: (n - 1, x, ys) in removals(xs)),
    ("last", [LIST, ITEM], lambda xs, x: xs[-1:] == (x,)),
    ("nextto", [ITEM, ITEM, LIST], lambda x, y, xs: (x, y) in zip(xs, xs[1:])),
    ("same_length", [LIST, LIST], stepped),
    ("reverse", [LIST, LIST], lambda a, b: a == b[::-1]),
    ("permutation", [LIST, LIST], lambda a, b: ordered(a) == ordered(b)),
    ("delete", [LIST, ITEM, LIST], lambda xs, x, ys: ys == only(lambda y: y != x, xs)),
    ("sort list_to_ord_set", [LIST, LIST], lambda a, b: b == ordered(set(a))),
    ("msort", [LIST, LIST], lambda a, b: b == ordered(a)),
    ("sort", [[0], ["@<", "@>="], LIST, LIST],
             lambda _, order, a, b: b == (ordered(set(a)) if order == "@<" else ordered(a)[::-1])),
    ("keysort", [PAIRS, PAIRS], lambda a, b: b == by_key(a)),
    ("list_to_set", [LIST, LIST], lambda a, b: b == tuple(x for i, x in enumerate(a) if x not in a[:i])),
    ("clumped", [LIST, [(), (pair("a", 1),), (pair(1, 2),), (pair(1, 2), pair("a", 1))]],
               lambda a, b: b == tuple(pair(run[0], len(run)) for run in runs(a, rank))),
    ("sum_list sumlist", [NUMBERS, NUMBER], lambda xs, n: sum(xs) == n),
    ("max_list", [NUMBERS, NUMBER], lambda xs, n: ordered(xs)[-1:] == (n,)),
    ("min_list", [NUMBERS, NUMBER], lambda xs, n: ordered(xs)[:1] == (n,)),
    ("max_member", [ITEM, LIST], lambda x, xs: ordered(xs)[-1:] == (x,)),
    ("min_member", [ITEM, LIST], lambda x, xs: ordered(xs)[:1] == (x,)),
    ("is_set", [[*LIST, "a"]], lambda xs: isinstance(xs, tuple) and all(xs.count(x) == 1 for x in xs)),
    ("is_ordset", [[*LIST, "a"]], lambda xs: xs in SET),
    ("ord_empty", [SET], lambda xs: not xs),
    ("subset ord_subset", [LIST, LIST], lambda a, b: all(x in b for x in a)),
    ("ord_disjoint", [SET, SET], lambda a, b: not any(x in b for x in a)),
    ("subtract", [LIST, LIST, LIST], lambda a, b, c: c == only(lambda x: x not in b, a)),
    ("intersection", [LIST, LIST, LIST], lambda a, b, c: c == only(lambda x: x in b, a)),
    ("union", [LIST, LIST, LIST], lambda a, b, c: c == only(lambda x: x not in b, a) + b),
    ("ord_union", [SET, SET, SET], lambda a, b, c: c == ordered({*a, *b})),
    ("ord_union", [NESTED, SET], lambda sets, c: c == ordered(set(sum(sets, ())))),
    ("ord_intersection", [SET, SET, SET], lambda a, b, c: c == ordered({*a} & {*b})),
    ("ord_subtract", [SET, SET, SET], lambda a, b, c: c == ordered({*a} - {*b})),
    ("ord_symdiff", [SET, SET, SET], lambda a, b, c: c == ordered({*a} ^ {*b})),
    ("ord_add_element", [SET, ITEM, SET], lambda a, x, c: c == ordered({*a, x})),
    ("ord_del_element", [SET, ITEM, SET], lambda a, x, c: c == ordered({*a} - {x})),
    ("pairs_keys", [PAIRS, LIST], lambda pairs, xs: xs == tuple(each.args[0] for each in pairs)),
    ("pairs_values", [PAIRS, LIST], lambda pairs, xs: xs == tuple(each.args[1] for each in pairs)),
    ("pairs_keys_values", [PAIRS, LIST, LIST], lambda pairs, a, b: stepped(a, b) and pairs == tuple(map(pair, a, b))),
    ("transpose_pairs", [PAIRS, PAIRS], lambda a, b: b == by_key(pair(*each.args[::-1]) for each in a)),
    ("group_pairs_by_key", [PAIRS, [(), (pair("a", (1, "1")),), (pair(1, ("a",)), pair("a", (1,)))]],
                          lambda a, b: b == tuple(pair(run[0].args[0], tuple(each.args[1] for each in run))
                                                  for run in runs(a, lambda each: each.args[0]))),
    ("atom_concat string_concat text_concat", [TEXT, TEXT, TEXT], lambda a, b, c: c == f"{a}{b}"),
    ("atomic_concat", [TEXT, TEXT, TEXT], lambda a, b, c: c == f"{a}{b}"),
    ("atomic_list_concat", [PARTS, TEXT], lambda xs, c: c == "".join(map(str, xs))),
    ("atomic_list_concat", [PARTS, ["-", 1], TEXT], lambda xs, by, c: c == str(by).join(map(str, xs))),
    ("split_string", [TEXT, ["-"], ["", "a"], PARTS],
                    lambda t, by, pad, xs: xs == tuple(each.strip(pad) for each in str(t).split(by))),
    ("sub_atom sub_string", [TEXT, INTEGER, INTEGER, INTEGER, ["", "a", "1", "11", "-1", "a1"]],
                           lambda t, *row: row in slices(str(t))),
    ("string_code", [INTEGER, TEXT, [49, 97]], lambda n, t, code: (n, chr(code)) in enumerate(str(t), 1)),
    ("atom_length string_length", [TEXT, INTEGER], lambda t, n: len(str(t)) == n),
    ("atom_chars string_chars", [TEXT, [*CHARACTERS, ("11",), (1,)]], lambda t, xs: xs == tuple(str(t))),
    ("atom_codes string_codes", [TEXT, [*CODES, (1,)]], lambda t, xs: text_of(xs) == str(t)),
    ("atom_string string_to_atom", [TEXT, TEXT], lambda a, b: str(a) == b),
    ("atom_number", [TEXT, NUMBER], lambda t, n: SPELLINGS.get(str(t)) == n),
    ("number_string", [NUMBER, TEXT], lambda n, t: SPELLINGS.get(str(t)) == n),
    ("number_chars", [NUMBER, CHARACTERS], lambda n, xs: SPELLINGS.get("".join(xs)) == n),
    ("number_codes", [NUMBER, CODES], lambda n, xs: SPELLINGS.get(text_of(xs)) == n),
    ("char_code", [TEXT, [45, 49, 97, -1]], lambda t, code: code > 0 and t == chr(code)),
    ("upcase_atom string_upper", [TEXT, TEXT], lambda a, b: b == str(a).upper()),
    ("downcase_atom string_lower", [TEXT, TEXT], lambda a, b: b == str(a).lower()),
    ("maplist", [["atom"], LIST], lambda _, xs: all(isinstance(x, str) for x in xs)),
    ("maplist", [["atom_string"], LIST, LIST], lambda _, a, b: tuple(map(str, a)) == b),
    ("maplist", [["atom_concat"], LIST, LIST, lists_of(["a1", "11", 11], 2)],
                 lambda _, a, b, c: stepped(a, b) and c == tuple(f"{x}{y}" for x, y in zip(a, b))),
    ("foldl", [["atom_concat"], LIST, TEXT, TEXT], lambda _, xs, a, b: reduce(lambda t, x: f"{x}{t}", xs, a) == b),
    ("include", [["number"], LIST, LIST], lambda _, a, b: b == only(is_number, a)),
    ("exclude", [["atom"], LIST, LIST], lambda _, a, b: b == only(is_number, a)),
    ("partition", [["number"], LIST, LIST, LIST],
                 lambda _, a, b, c: (b, c) == (only(is_number, a), only(lambda x: not is_number(x), a))),
]  # fmt: skip

ORACLES = {(name, len(values)): (values, test) for names, values, test in RELATIONS for name in names.split()}
