"""A belief network in the Bayesian Interchange Format, as facts of `conditional/4` and `state_variable/2`."""

import math
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import product
from typing import NamedTuple

from ..errors import ReadError, Source, Warn, did_you_mean, located
from ..numbers import plain_number
from ..terms import Struct, Term, make_list, number
from .sheet import Sheet
from .sources import Request

_QUOTED = r'"[^"\n]*"'
_IGNORED = re.compile(rf"({_QUOTED})|//[^\n]*|/\*.*?\*/|(?<=[{{;])\s*property\s(?>{_QUOTED}|[^;])*+(?=;)", re.DOTALL)
_BLOCK = re.compile(rf'\s*(network|variable|probability)\b((?:{_QUOTED}|[^{{}}"])*)\{{')
_STATEMENT = re.compile(rf'\s*(?:\}}|((?>{_QUOTED}|\{{(?>{_QUOTED}|[^{{}};"])*+\}}|[^{{}};"]+)*+);)')
_TYPE = re.compile(r"type\s+discrete\s*\[\s*([0-9]{1,9})\s*\]\s*\{(.*)\}\s*", re.DOTALL)
_ENTRY = re.compile(r"(?:(table|default)\b|\((.*)\))(.*)", re.DOTALL)
# What a name is depends on the program that wrote the file. Each of these is tried in turn.
_NAMES = (
    re.compile(rf'{_QUOTED}|[^\s,|"]+'),  # a word, with or without commas between the words
    re.compile(rf'{_QUOTED}|[^\s,|"][^,|"]*'),  # all that stands between commas, such as `very low`
    re.compile(rf'{_QUOTED}|[\[(][^\[\]()]*[\])]|[^\s,|"][^,|"]*'),  # that, or an interval such as `(0,10]`
)
_MAX_QUOTED = 100  # characters of a name or a row in a message, which is enough to find it by
_NUMBERS_KEPT = 1024  # published tables use few different probabilities, many times each
_MAX_CELLS = 10_000_000  # of one table, which a single `default` line could ask for; each cell becomes a fact


class _Block(NamedTuple):
    word: str
    title: str
    line: int
    statements: list[tuple[str, int]]  # each with its line


def read_sheets(request: Request, warn: Warn) -> list[Sheet]:
    """The network's facts, for the model that `model:` names or else one named after the file."""
    model, file = request.options.get("model", request.relation), request.name
    network = _Network(file, list(_blocks(request.text(), file)))
    heads, conditions, chances, lines = zip(*network.facts())
    sheets = [Sheet("conditional", [[model] * len(lines), list(heads), list(conditions), list(chances)], file, lines)]
    if (state := request.option("state")) is not None:
        network.values_of(state, 0)
        sheets.append(Sheet("state_variable", [[model], [_term(state)]], file, [network.lines[state]]))
    return sheets


def _blocks(text: str, file: str) -> Iterator[_Block]:
    text = _IGNORED.sub(lambda found: found[1] or " " + "\n" * found[0].count("\n"), text).rstrip()
    position, line = 0, 1
    if text.lstrip().startswith("<"):
        raise ReadError("this is XML, such as XMLBIF; save the network again as plain BIF", Source(file, line))

    def take(pattern: re.Pattern[str], wanted: str) -> tuple[re.Match[str], int]:
        """The next match, and the line on which its first word stands."""
        nonlocal position, line
        found = pattern.match(text, position)
        passed = found[0] if found else text[position:]
        start = line + passed.count("\n", 0, len(passed) - len(passed.lstrip()))
        if found is None:
            raise ReadError(f"{wanted} is expected here", Source(file, start))
        position, line = found.end(), line + passed.count("\n")
        return found, start

    while position < len(text):
        opening, start = take(_BLOCK, "a `network`, `variable` or `probability` block")
        block = _Block(opening[1], opening[2].strip(), start, [])
        while True:
            found, start = take(_STATEMENT, "a line that ends in `;`, or a closing `}`,")
            if (statement := found[1]) is None:  # the closing brace
                break
            if statement:
                block.statements.append((statement, start))
        yield block


def _names(text: str, fit: Callable[[list[str]], bool]) -> list[str]:
    """The names in a list, by the first reading in which they `fit`, or else by the likeliest."""
    readings = []
    for pattern in _NAMES:
        readings.append([name.rstrip().strip('"') for name in pattern.findall(text)])
        if fit(readings[-1]):
            return readings[-1]
    return readings[1 if "," in text else 0]


def _term(name: str) -> Term:
    """A name as it is spelt. It is a number only if that would be written in just the same way."""
    return value if str(value := plain_number(name)) == name else name


def _clipped(message: str) -> str:
    """The message, with each long quotation from the file cut short."""
    parts = message.split("`")
    parts[1::2] = [part if len(part) <= _MAX_QUOTED else part[:_MAX_QUOTED] + "…" for part in parts[1::2]]
    return "`".join(parts)


@lru_cache(_NUMBERS_KEPT)
def _probability(text: str) -> Term:
    with suppress(ValueError):
        if 0 <= (chance := float(text)) <= 1:
            return number(chance)
    raise ReadError(_clipped(f"a probability is a number from 0 to 1, but this is `{text}`"))


class _Network:
    def __init__(self, file: str, blocks: list[_Block]) -> None:
        self._file, self._tables = file, [block for block in blocks if block.word == "probability"]
        self._values: dict[str, dict[str, Term]] = {}  # for each variable and value, the term `Variable = Value`
        self.lines: dict[str, int] = {}  # where each variable is declared
        for block in blocks:
            if block.word == "variable":
                self._declare(block)
        if not self._values:
            raise self._error("this file declares no variable, so it is no belief network", 0)

    def _error(self, message: str, line: int) -> ReadError:
        return ReadError(_clipped(message), Source(self._file, line))

    def _declare(self, block: _Block) -> None:
        name = block.title.strip('"')
        if name in self._values:
            raise self._error(f"`{name}` is declared already, on line {self.lines[name]}", block.line)
        if len(block.statements) != 1 or not (found := _TYPE.fullmatch(block.statements[0][0])):
            raise self._error(f"`{name}` needs one line such as `type discrete [ 2 ] {{ yes, no }};`", block.line)
        values = _names(found[2], lambda names: len(names) == int(found[1]))
        if not 0 < len(set(values)) == len(values) == int(found[1]):
            problem = f"`{name}` must list {found[1]} different values, as it says, and at least one"
            problem += f"; it lists {len(set(values)):,}"
            raise self._error(problem, block.statements[0][1])
        self._values[name] = {value: Struct("=", (_term(name), _term(value))) for value in values}
        self.lines[name] = block.line

    def values_of(self, variable: str, line: int) -> dict[str, Term]:
        if variable not in self._values:
            raise self._error(f"there is no variable `{variable}`{did_you_mean(variable, self._values)}", line)
        return self._values[variable]

    def facts(self) -> Iterator[tuple[Term, Term, Term, int]]:
        """The last three arguments of each `conditional` fact, and its line."""
        waiting, lists = dict(self.lines), dict[object, Term]()  # many variables have the same parents, and share lists
        for block in self._tables:
            title = block.title.removeprefix("(").removesuffix(")")
            variable, *parents = _names(title, lambda names: self._values.keys() >= set(names)) or [""]
            heads, *axes = (self.values_of(each, block.line) for each in (variable, *parents))
            if waiting.pop(variable, None) is None:
                raise self._error(f"`{variable}` has a `probability` block already", block.line)
            if math.prod(map(len, (heads, *axes))) > _MAX_CELLS:
                raise self._error(f"the table of `{variable}` would have over {_MAX_CELLS:,} cells", block.line)
            rows = self._rows(block, len(heads), parents)
            for values in product(*axes):
                if (row := rows.get(values) or rows.get(None)) is None:
                    missing = f"row `({', '.join(values)})`" if values else "`table`"
                    raise self._error(f"the {missing} of `{variable}` is missing", block.line)
                if (conditions := lists.get(key := (*parents, *values))) is None:
                    conditions = lists[key] = make_list([axis[value] for axis, value in zip(axes, values)])
                yield from [(head, conditions, chance, row[1]) for head, chance in zip(heads.values(), row[0])]
        if waiting:
            variable, line = next(iter(waiting.items()))
            raise self._error(f"`{variable}` has no `probability` block", line)

    def _rows(self, block: _Block, width: int, parents: list[str]) -> dict[object, tuple[list[Term], int]]:
        """The probabilities for each tuple of the parents' values, with their line. A `default` is under None."""
        rows: dict[object, tuple[list[Term], int]] = {}
        for text, line in block.statements:
            if not (found := _ENTRY.fullmatch(text)):
                raise self._error("a row starts with `table`, `default`, or its parents' values in brackets", line)
            keys: list[object] = [None] if found[1] else [self._key(found[2], parents, line)]
            if found[1] == "table":  # the variable's own value changes slowest, and the last parent's fastest
                keys = list(product(*[self._values[parent] for parent in parents]))
            with located(Source(self._file, line)):
                chances = list(map(_probability, found[3].replace(",", " ").split()))
            if len(chances) != width * len(keys):
                raise self._error(f"this row needs {width * len(keys):,} probabilities, not {len(chances):,}", line)
            for place, key in enumerate(keys):
                if key in rows:
                    raise self._error(f"this row is given already, on line {rows[key][1]}", line)
                rows[key] = chances[place :: len(keys)], line
        return rows

    def _key(self, text: str, parents: list[str], line: int) -> tuple[str, ...]:
        """The parents' values, from the text between the brackets that start a row."""
        values = _names(text, lambda names: len(names) == len(parents))
        if len(values) != len(parents):
            raise self._error(f"this row needs a value for each parent: {', '.join(parents) or 'there is none'}", line)
        for parent, value in zip(parents, values):
            if value not in self._values[parent]:
                raise self._error(f"`{parent}` has no value `{value}`{did_you_mean(value, self._values[parent])}", line)
        return tuple(values)
