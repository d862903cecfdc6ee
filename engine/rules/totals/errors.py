"""What is said when a total would lose an amount."""

from collections.abc import Collection, Iterator, Sequence

from ....kb.errors import Source
from ....kb.repeats import repeats_of
from ....kb.stack import recursive
from ....kb.store import Store
from ....kb.syntax.writer import write, write_key
from ....kb.terms import (
    InternalName,
    Key,
    Row,
    Struct,
    Term,
    Var,
    args_of,
    key_of,
    list_items,
    row_order,
    struct,
    subterms,
    variables,
)
from ....kb.unify import substitute
from ..errors import StoreError

_UNBOUND = InternalName("unbound")
_MAX_SHOWN = 4  # facts that are named for each amount; a long computation would fill the screen


class MergedAmounts(StoreError):
    """One answer stands for two amounts. A source is the facts read, in nested lists, and the place of a rule."""

    def __init__(self, answer: Term, sources: Sequence[tuple[Term, Source | None]]) -> None:
        super().__init__(max((place for _, place in sources if place), default=None))
        self._answer, self._sources = answer, sources

    def describe(self, store: Store) -> str:
        facts = [list(dict.fromkeys(_flattened(nested))) for nested, _ in self._sources]
        texts, is_one_line = [], len({str(place) for _, place in self._sources}) == 1
        for own, other, (_, place) in zip(facts, facts[::-1], self._sources):
            telling = [fact for fact in own if fact not in other]
            rule = f"the rule at {place.exact if is_one_line else place}" if place else "a rule"
            texts.append(" with ".join([_placed(fact, store.source_of(fact)) for fact in telling[:_MAX_SHOWN]]) or rule)
        first, second = sorted(texts)
        where = f"one from {first} and one from {second}" if first != second else f"both from {first}"
        fault = f"`{write(self._answer)}` stands for two equal amounts, {where}, so a total would count only one"
        return f"{fault}; {_remedies(key_of(self._answer))}"


class RepeatedFact(StoreError):
    """A fact that a total reads was entered twice. If its row is not known, another repeat stands as the example."""

    def __init__(self, key: Key, row: Row | None) -> None:
        super().__init__()
        self._key, self._row = key, row

    def describe(self, store: Store) -> str:
        key, repeats = self._key, store.relations.get(repeats_of(self._key))
        row = self._row or min(repeats.scan() if repeats else (), key=row_order, default=())
        fact, again = struct(key[0], *row), struct(repeats_of(key)[0], *row)
        if not store.has_fact(again):
            return f"the table `{write_key(key)}` had identical rows, so a total may be short; {_table_remedies(key)}"
        first, second = store.source_of(fact), store.source_of(again)
        self.source = second or self.source
        known = [f"at {place}" for place in dict.fromkeys((first, second)) if place]
        places = f" ({' and '.join(known)})" if known else ""
        is_table = any(each.sections.get("repeats") == "unresolved" for each in store.declarations(key))
        fault = f"`{write(fact)}` was entered twice{places} and is one fact, so a total would count it once"
        return f"{fault}; {_table_remedies(key) if is_table else _remedies(key)}"


def ground_goal(goal: Term, bound: Collection[Var]) -> Term:
    """A goal that a rule can pass on as a value: each variable that is not `bound` becomes a mark with its name."""
    return substitute(goal, {each: Struct(_UNBOUND, (each.name,)) for each in variables(goal) if each not in bound})


def _with_variables(goal: Term) -> Term:
    """The inverse of `ground_goal`, for display."""
    marks = {part: Var(str(args_of(part)[0])) for part in subterms(goal) if key_of(part) == (_UNBOUND, 1)}

    @recursive
    def restored(term: Term) -> Term:
        if type(term) is not Struct or not term.args:
            return term
        return marks.get(term) or Struct(term.name, tuple([restored(arg) for arg in term.args]))

    return restored(goal)


def _flattened(nested: Term) -> Iterator[Term]:
    pending = [nested]
    while pending:
        if (items := list_items(term := pending.pop())) is None:
            yield term
        else:
            pending += reversed(items)


def _placed(fact: Term, place: Source | None) -> str:
    return f"`{write(_with_variables(fact))}`" + (f" ({place})" if place else "")


def _remedies(key: Key) -> str:
    name = write_key(key)
    declaration = f"`relation {name} repeats: merge`"
    return f"give `{name}` an argument that tells them apart, or declare {declaration} to count them once"


def _table_remedies(key: Key) -> str:
    return (
        "load the table with `repeats: number` for an argument that tells the rows apart, or declare "
        f"`relation {write_key(key)} repeats: merge` to count them once"
    )
