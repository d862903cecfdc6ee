"""Builtins on ground lists."""

from bisect import bisect
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby

from ....kb.errors import LimitError
from ....kb.stack import recursive
from ....kb.syntax.writer import write
from ....kb.terms import (
    CONS,
    NIL,
    Row,
    Struct,
    Term,
    Var,
    in_standard_order,
    list_items,
    make_list,
    split_list,
    standard_order,
)
from .aggregates import fold
from .arithmetic import BadValue
from .modes import (
    MAX_ITEMS,
    PER_ITEM,
    PER_ORDER,
    BuiltinTable,
    Solutions,
    as_integer,
    as_list,
    first_only,
    within_limit,
)
from .order import check_sorted, extreme_term

TABLE = BuiltinTable()

_MAX_PERMUTED = 10  # a list with more items has more orders than could be listed


def _leading(whole: Term) -> list[Term]:
    """The items that a list starts with, whatever it ends in. The rules in library.kb find just these too."""
    return split_list(whole)[0]


def _tails(whole: Term) -> list[Term]:
    """The list itself, and what follows each of its items."""
    tails = [whole]
    while type(whole) is Struct and whole.name == CONS and len(whole.args) == 2:
        tails.append(whole := whole.args[1])
    return tails


def _joined(front: Term, back: Term) -> Term | None:
    items = list_items(front)
    if len(items or ()) > MAX_ITEMS:  # a list that doubles would fill memory before it reached the usual limit
        raise LimitError(f"`append` may copy at most {MAX_ITEMS:,} items")
    return None if items is None else make_list(items, back)


def _splits(whole: Term) -> Solutions:
    items = _leading(whole)
    return [(make_list(items[:i]), tail) for i, tail in enumerate(_tails(whole))]


def _selections(whole: Term) -> Solutions:
    items, tails = _leading(whole), _tails(whole)
    places = [i for i, item in enumerate(items) if not i or item != items[i - 1]]  # equal neighbours leave one list
    return [(items[i], make_list(items[:i], tails[i + 1])) for i in places]


def _without_first(unwanted: Term, whole: Term) -> Term | None:
    items = as_list(whole)
    if unwanted not in items:
        return None
    items.remove(unwanted)
    return make_list(items)


def _permutations(whole: Term) -> Solutions:
    items = as_list(whole)
    orders = ((make_list(order),) for order in _orders(items))
    return orders if len(items) <= _MAX_PERMUTED else first_only(orders, MAX_ITEMS // len(items), "permutation")


def _orders(items: list[Term]) -> Iterator[list[Term]]:
    """Each distinct order once, by stepping to the next in lexicographic order."""
    rank = {item: place for place, item in enumerate(items)}
    ranks = sorted(rank[item] for item in items)
    while True:
        yield [items[place] for place in ranks]
        pivot = len(ranks) - 2
        while pivot >= 0 and ranks[pivot] >= ranks[pivot + 1]:
            pivot -= 1
        if pivot < 0:
            return
        ranks[pivot + 1 :] = ranks[:pivot:-1]
        successor = bisect(ranks, ranks[pivot], pivot + 1)
        ranks[pivot], ranks[successor] = ranks[successor], ranks[pivot]


def _nth(first: int) -> Callable[[Term, Term], Term | None]:
    """A place that is no integer matches nothing, as it would if the places were listed and then looked up."""

    def item(place: Term, whole: Term) -> Term | None:
        items = _leading(whole)
        return items[place - first] if type(place) is int and 0 <= place - first < len(items) else None

    return item


@recursive
def _flatten(term: Term) -> list[Term]:
    items, tail = split_list(term)
    return [leaf for item in items for leaf in _flatten(item)] + ([] if tail is NIL else [tail])


def _pair(term: Term) -> Row:
    if not (isinstance(term, Struct) and term.name == "-" and len(term.args) == 2):
        raise BadValue(term, "a pair `Key-Value`")
    return term.args


def _sorted_by(key: Callable[[Term], Term], items: list[Term], reverse: bool = False) -> list[Term]:
    ordered = sorted(items, key=lambda item: standard_order(key(item)), reverse=reverse)
    check_sorted([key(item) for item in (reversed(ordered) if reverse else ordered)])
    return ordered


def _sort_by(place: Term, order: Term, whole: Term) -> Term:
    """`sort/4`: by the argument at a place, or by the whole item for 0. A strict order keeps one item for each key."""

    def key(item: Term) -> Term:
        if place and not (isinstance(item, Struct) and 0 < as_integer(place) <= len(item.args)):
            raise BadValue(item, f"a term with an argument {write(place)}")
        return item.args[as_integer(place) - 1] if place and isinstance(item, Struct) else item

    if order not in ("@<", "@>", "@=<", "@>="):
        raise BadValue(order, "one of `@<`, `@>`, `@=<` and `@>=`")
    items = as_list(whole)
    if "=" not in str(order):
        items = list({key(item): item for item in reversed(items)}.values())
    return make_list(_sorted_by(key, items, reverse=">" in str(order)))


def _keysort(pairs: list[Term]) -> list[Term]:
    return _sorted_by(lambda pair: _pair(pair)[0], pairs)


def _grouped(pairs: list[Term]) -> Iterator[Term]:
    for key, group in groupby(map(_pair, pairs), key=lambda pair: pair[0]):
        yield Struct("-", (key, make_list([value for _, value in group])))


def _ordered_set(items: Iterable[Term]) -> Iterable[Term]:
    return check_sorted(in_standard_order(set(items)))


def _subtract(items: list[Term], others: list[Term]) -> list[Term]:
    unwanted = set(others)
    return [item for item in items if item not in unwanted]


def open_length(whole: Term, size: Term) -> Row | None:
    """The solution of `length` where the list or its size is known, or None. Its rules are far slower."""
    if (items := list_items(whole)) is not None:
        return whole, len(items)
    if type(whole) is Var and type(size) is int and size >= 0:
        return make_list([Var() for _ in range(within_limit(size))]), size
    return None


def _on_lists(name: str, signature: str, function: Callable[..., Iterable[Term]]) -> None:
    """Add a mode whose inputs and output are all lists, given a function on their items."""
    TABLE.function(name, signature, lambda *lists: make_list(list(function(*map(as_list, lists)))))


def _folding(kind: str) -> Callable[[Term], Term | None]:
    return lambda whole: fold(kind, [(item,) for item in as_list(whole)])


for _name in ("member", "memberchk"):
    TABLE.test(_name, 2, lambda item, whole: item in _leading(whole))
    TABLE.add(_name, "-+", lambda whole: dict.fromkeys(zip(_leading(whole))), PER_ITEM)
TABLE.function("length", "+-", lambda whole: len(as_list(whole)))
TABLE.function("proper_length", "+-", lambda whole: None if list_items(whole) is None else len(as_list(whole)))
TABLE.function("append", "++-", _joined)
TABLE.add("append", "--+", _splits, PER_ITEM)
TABLE.add("select", "-+-", _selections, PER_ITEM)
TABLE.function("selectchk", "++-", _without_first)
TABLE.add("permutation", "+-", _permutations, PER_ORDER, lazy=True)
TABLE.add("permutation", "-+", _permutations, PER_ORDER, lazy=True)
TABLE.test("permutation", 2, lambda a, b: in_standard_order(as_list(a)) == in_standard_order(as_list(b)))
TABLE.join_either_way("permutation", 2)
TABLE.function("nth0", "++-", _nth(0))
TABLE.function("nth1", "++-", _nth(1))
TABLE.add("nth0", "-+-", lambda whole: list(enumerate(_leading(whole))), PER_ITEM)
TABLE.add("nth1", "-+-", lambda whole: list(enumerate(_leading(whole), 1)), PER_ITEM)
TABLE.function("last", "+-", lambda whole: next(reversed(as_list(whole)), None))
TABLE.function("flatten", "+-", lambda whole: make_list(_flatten(whole)))
TABLE.function("delete", "++-", lambda whole, unwanted: make_list(_subtract(as_list(whole), [unwanted])))
TABLE.function("sort", "+++-", _sort_by)
TABLE.function("min_member", "-+", lambda whole: extreme_term("min", as_list(whole)))
TABLE.function("max_member", "-+", lambda whole: extreme_term("max", as_list(whole)))
for _name, _kind in {"sum_list": "sum", "sumlist": "sum", "max_list": "max", "min_list": "min"}.items():
    TABLE.function(_name, "+-", _folding(_kind))
_on_lists("reverse", "+-", reversed)
_on_lists("reverse", "-+", reversed)
TABLE.join_either_way("reverse", 2)
_on_lists("append", "+-", lambda lists: [item for part in lists for item in as_list(part)])
_on_lists("sort", "+-", _ordered_set)
_on_lists("msort", "+-", lambda items: check_sorted(in_standard_order(items)))
_on_lists("keysort", "+-", _keysort)
_on_lists("list_to_set", "+-", dict.fromkeys)
_on_lists("clumped", "+-", lambda items: [Struct("-", (item, len(list(run)))) for item, run in groupby(items)])
_on_lists("subtract", "++-", _subtract)
_on_lists("intersection", "++-", lambda a, b: filter(set(b).__contains__, a))
_on_lists("union", "++-", lambda a, b: _subtract(a, b) + b)
_on_lists("pairs_keys", "+-", lambda pairs: [_pair(pair)[0] for pair in pairs])
_on_lists("pairs_values", "+-", lambda pairs: [_pair(pair)[1] for pair in pairs])
_on_lists("transpose_pairs", "+-", lambda pairs: _keysort([Struct("-", _pair(pair)[::-1]) for pair in pairs]))
_on_lists("group_pairs_by_key", "+-", _grouped)
TABLE.test("subset", 2, lambda a, b: set(as_list(a)) <= set(as_list(b)))
TABLE.test("is_set", 1, lambda whole: (items := list_items(whole)) is not None and len(set(items)) == len(items))
