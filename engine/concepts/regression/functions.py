"""Python predicates that were not seen to ask the base when a plan was tried, but may do so for other arguments."""

import gc
import sys
from collections.abc import Iterable, Iterator
from types import BuiltinFunctionType, CodeType, FunctionType, ModuleType

from ....kb.terms import Key, Term
from ...core.base import Base

_CONSTANTS = (type(None), bool, int, float, complex, str, bytes, range)


def may_ask_base(base: Base, goals: Iterable[Term]) -> list[Key]:
    """The Python predicates that these goals depend on, but for those that plainly have no way to reach the base."""
    functions = {key: each.function for key, each in base.program.computed.items() if each.function}
    used = {key for goal in set(goals) for key in base.program.dependencies(goal)} if functions else ()
    return [key for key, function in functions.items() if key in used and not _is_self_contained(function)]


def _is_self_contained(function: object) -> bool:
    """Whether it refers only to plain data, the standard library, and other functions of which that is true."""
    pending, seen = [function], set[int]()
    for value in pending:
        if type(value) in _CONSTANTS or id(value) in seen:
            continue
        seen.add(id(value))
        if isinstance(value, ModuleType | BuiltinFunctionType | type):
            module = value.__name__ if isinstance(value, ModuleType) else value.__module__ or ""
            if module.partition(".")[0] not in sys.stdlib_module_names:
                return False
        elif isinstance(value, FunctionType):
            pending += [value.__globals__[name] for name in _names(value.__code__) if name in value.__globals__]
            pending += [value.__defaults__, value.__kwdefaults__, *gc.get_referents(*value.__closure__ or ())]
        elif type(value) in (tuple, list, set, frozenset, dict):
            pending += gc.get_referents(value)
        else:
            return False
    return True


def _names(code: CodeType) -> Iterator[str]:
    """The global and attribute names in some code, and in the functions and comprehensions inside it."""
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)
