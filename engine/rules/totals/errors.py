"""What is said when a total would lose an amount."""

from collections.abc import Iterator, Sequence

from ....kb.errors import Source
from ....kb.repeats import repeats_of
from ....kb.store import Store
from ....kb.syntax.writer import write, write_key
from ....kb.terms import Key, Row, Term, key_of, list_items, row_order, struct
from ..errors import StoreError

_MAX_SHOWN = 4  # facts that are named for each amount; a long computation would fill the screen


class MergedAmounts(StoreError):
    """One answer stands for two amounts. A source is the facts read, in nested lists, and the place of a rule."""

    def __init__(self, answer: Term, sources: Sequence[tuple[Term, Source | None]]) -> None:
        super().__init__(max((place for _, place in sources if place), default=None))
        self._answer, self._sources = answer, sources

    def describe(self, store: Store) -> str:
        facts = [list(dict.fromkeys(_flattened(nested))) for nested, _ in self._sources]
        texts = []
        for own, other, (_, place) in zip(facts, facts[::-1], self._sources):
            telling = [fact for fact in own if fact not in other]
            rule = f"the rule at {place}" if place else "a rule"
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
        places = f" (at {first or 'no place'} and at {second or 'no place'})" if first or second else ""
        is_table = any(each.sections.get("repeats") == "unresolved" for each in store.declarations(key))
        fault = f"`{write(fact)}` was entered twice{places} and is one fact, so a total would count it once"
        return f"{fault}; {_table_remedies(key) if is_table else _remedies(key)}"


def _flattened(nested: Term) -> Iterator[Term]:
    pending = [nested]
    while pending:
        if (items := list_items(term := pending.pop())) is None:
            yield term
        else:
            pending += reversed(items)


def _placed(fact: Term, place: Source | None) -> str:
    return f"`{write(fact)}`" + (f" ({place})" if place else "")


def _remedies(key: Key) -> str:
    name = write_key(key)
    declaration = f"`relation {name} repeats: merge`"
    return f"give `{name}` an argument that tells them apart, or declare {declaration} to count them once"


def _table_remedies(key: Key) -> str:
    return (
        "load the table with `repeats: number` for an argument that tells the rows apart, or declare "
        f"`relation {write_key(key)} repeats: merge` to count them once"
    )
