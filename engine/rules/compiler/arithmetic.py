"""Arithmetic in generated code: Python's own on integers, and the builtin `evaluate` on anything else."""

from collections.abc import Callable
from typing import Any

from ....kb.errors import KBError
from ....kb.terms import Row, Struct, Term, Var, subterms, variables
from ....kb.unify import Bindings
from ..analysis.literals import Compare, Evaluate
from ..builtins.arithmetic import COMPARISONS, FUNCTIONS, compare, evaluate
from .emitter import Emitter

_MAX_PARTS = 40  # of an expression that is written inline; Python's parser limits how deep it may nest
_WORD = 1 << 256  # a larger product goes the slow way, which keeps to the limit on digits


def arithmetic(code: Emitter, literal: Compare | Evaluate, on_error: Callable[[Any, KBError, Bindings], None]) -> str:
    """Code for a comparison's truth or an expression's value, which is None after an error that a guard covers."""
    bound = code.bound

    def slowly(runtime: Any, row: Row) -> Term | None:
        values = dict(zip(bound, row))
        try:
            if isinstance(literal, Compare):
                return compare(literal.name, literal.left, literal.right, values)
            return evaluate(literal.expression, values)
        except KBError as error:
            on_error(runtime, error, values)
            return None

    slow = f"{code.constant(slowly)}(runtime, {code.row(bound)})"
    sides = (literal.left, literal.right) if isinstance(literal, Compare) else (literal.expression,)
    parts = list(subterms(*sides))
    bare = len(parts) == len(sides)  # decimals can be compared as they are, but not worked on
    if len(parts) > _MAX_PARTS or not all(_can_inline(part, bare) for part in parts):
        return slow
    tests = [code.type_test(_local(code, variable), bare) for variable in variables(*sides)]
    sources = [_inline(code, side, tests) for side in sides]
    fast = f" {COMPARISONS[literal.name].inline} ".join(sources) if isinstance(literal, Compare) else sources[0]
    if isinstance(literal, Evaluate) and any(type(part) is Struct and part.name == "*" for part in parts):
        value = code.fresh()
        tests.append(f"{code.constant(-_WORD)} < ({value} := {fast}) < {code.constant(_WORD)}")
        fast = value
    return f"({fast} if {' and '.join(tests) or 'True'} else {slow})"


def _local(code: Emitter, variable: Var) -> str:
    if not code.names[variable].isidentifier():
        code.names[variable] = code.assign(code.names[variable])
    return code.names[variable]


def _can_inline(part: Term, bare: bool) -> bool:
    if type(part) is Struct:
        function = FUNCTIONS.get((part.name, len(part.args)))
        return function is not None and function.inline is not None
    return type(part) in (int, Var) or (bare and type(part) is float)


def _inline(code: Emitter, term: Term, tests: list[str]) -> str:
    if type(term) is not Struct:
        return code.value(term)
    operands = [_inline(code, arg, tests) for arg in term.args]
    if term.name in ("mod", "div") and not (type(term.args[1]) is int and term.args[1]):
        tests.append(operands[1])  # a zero goes the slow way, to be reported
    return str(FUNCTIONS[term.name, len(term.args)].inline).format(*operands)
