"""The source of one generated function, and how terms are built and matched in it.

The source is made of fixed templates and generated names only. Every name, text and number of the user's reaches it
as a value in the function's globals, never as code.
"""

import builtins
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from types import CodeType, FunctionType
from typing import Any

from ....kb.errors import KBError
from ....kb.stack import recursive
from ....kb.terms import NIL, Struct, Term, Var
from ..analysis.procedures import is_bound

_SHAPES_KEPT = 4096  # of generated source; a large rule set has a few hundred different ones


@lru_cache(maxsize=_SHAPES_KEPT)
def _code(source: str) -> CodeType:
    """Rules of the same shape are compiled once."""
    return next(item for item in compile(source, "<rule>", "exec").co_consts if isinstance(item, CodeType))


class Code:
    """A generated function that holds no facts. Given a snapshot's runtime, it becomes a function on that snapshot."""

    def __init__(self, code: CodeType, constants: dict[str, Any], links: dict[str, Callable[[Any], object]]) -> None:
        self._code, self._constants, self._links = code, constants, links

    def function(self, runtime: Any) -> Any:
        names = {**self._constants, "runtime": runtime, "routines": runtime.routines}
        for name, link in self._links.items():
            names[name] = link(runtime)
        function = names["run"] = FunctionType(self._code.replace(), names)  # a copy, as code caches its globals
        return function


def as_tuple(parts: Sequence[str]) -> str:
    return f"({', '.join(parts)},)" if parts else "()"


class Emitter:
    """Code only ever nests deeper within a rule, so each test or loop is a header that all later lines fall under."""

    def __init__(self, parameters: str) -> None:
        self.indent, self.loops = 1, 0
        self.names: dict[Term, str] = {}  # of bound variables, and of the compounds at hand
        self._lines = [f"def run({parameters}):"]
        self._globals: dict[str, Any] = {"__builtins__": builtins, "Struct": Struct, "NIL": NIL, "KBError": KBError}
        self._links: dict[str, Callable[[Any], object]] = {}
        self._count = self._hoisted = 0
        self._start = 1  # the line at which `assign_at_start` puts its own
        self._starts: list[tuple[int, object]] = []

    def finish(self, result: str) -> Code:
        self._globals["clauses"] = [(start + self._hoisted + 1, clause) for start, clause in self._starts]
        return Code(_code("\n".join([*self._lines, f" return {result}"])), self._globals, self._links)

    def note_clause(self, clause: object) -> None:
        """Say which clause the next lines run, for `exhaustion.py`."""
        self._starts.append((len(self._lines) - self._hoisted, clause))

    def line(self, text: str) -> None:
        self._lines.append(" " * self.indent + text)

    def open(self, header: str) -> None:
        self.line(f"{header}:")
        self.indent += 1

    def fresh(self) -> str:
        self._count += 1
        return f"v{self._count}"

    def assign(self, expression: str) -> str:
        self.line(f"{(name := self.fresh())} = {expression}")
        return name

    def assign_at_start(self, expression: str) -> str:
        self._hoisted += 1
        self._lines.insert(self._start, f" {(name := self.fresh())} = {expression}")
        return name

    def type_test(self, name: str, decimals_too: bool) -> str:
        """An expression for whether a local is an integer, or with `decimals_too` any number."""
        return f"type({name}) in {self.constant((int, float))}" if decimals_too else f"type({name}) is int"

    def constant(self, value: object) -> str:
        self._globals[name := f"c{len(self._globals)}"] = value
        return name

    def linked(self, find: Callable[[Any], object]) -> str:
        """A name for something of the snapshot's, such as an index, which `find` gets from the runtime."""
        self._links[name := f"s{len(self._links)}"] = find
        return name

    @property
    def bound(self) -> list[Var]:
        return [term for term in self.names if type(term) is Var]

    def is_bound(self, term: Term) -> bool:
        return is_bound(term, self.names)

    @recursive
    def value(self, term: Term) -> str:
        if type(term) is Struct and not term.ground and term not in self.names:
            self.names[term] = self.assign(f"Struct({self.constant(term.name)}, {self.row(term.args)})")
        return self.names[term] if type(term) is Var or term in self.names else self.constant(term)

    def row(self, terms: Iterable[Term]) -> str:
        return as_tuple([self.value(term) for term in terms])

    def match(self, patterns: Sequence[Term], values: Sequence[str]) -> None:
        """Go on only where the values fit the patterns, whose free variables are then bound."""
        tests: list[str] = []
        found: dict[Term, str] = {}
        pairs = list(zip(patterns, values))
        for pattern, value in pairs:
            if pattern is NIL:
                tests.append(f"{value} is NIL")
            elif pattern in found:
                tests.append(f"{value} == {found[pattern]}")
            elif self.is_bound(pattern):
                tests.append(f"{value} == {self.value(pattern)}")
            else:
                found[pattern] = value
                if type(pattern) is Struct:
                    args, name = self.fresh(), self.constant(pattern.name)
                    tests.append(f"type({value}) is Struct and {value}.name == {name}")
                    tests.append(f"len({args} := {value}.args) == {len(pattern.args)}")
                    pairs += [(arg, f"{args}[{i}]") for i, arg in enumerate(pattern.args)]
        if tests:
            self.open(f"if {' and '.join(tests)}")
        self.names.update(found)

    def loop(self, patterns: Sequence[Term | None], rows: str) -> None:
        """Match each of the rows. None stands for a position that is known to match."""
        targets = [self.fresh() for _ in patterns]
        self.open(f"for {as_tuple(targets)} in {rows}")
        self.loops += 1
        kept = [(pattern, target) for pattern, target in zip(patterns, targets) if pattern is not None]
        self.match([pattern for pattern, _ in kept], [target for _, target in kept])
