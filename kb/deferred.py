"""Imports that wait until a name is first used, so that start-up pays only for what every command needs."""

import ast
import sys
from collections.abc import Callable
from functools import cache
from importlib import import_module
from pathlib import Path


def deferred_imports(module_name: str) -> Callable[[str], object]:
    """A `__getattr__` for a module, which gives each name that the module imports under `if TYPE_CHECKING:`.

    As in Scientific Python's SPEC 1, it reads the same import statements that type checkers do.
    """
    module = sys.modules[module_name]

    @cache
    def origins() -> dict[str, tuple[str, str]]:
        source = ast.parse(Path(str(module.__file__)).read_text("utf-8"))
        return {
            alias.asname or alias.name: ("." * node.level + (node.module or ""), alias.name)
            for node in ast.walk(source)
            if isinstance(node, ast.ImportFrom)
            for alias in node.names
        }

    def find(name: str) -> object:
        if name.startswith("__") or name not in origins():
            raise AttributeError(name)
        origin, original_name = origins()[name]
        setattr(module, name, value := getattr(import_module(origin, module.__package__), original_name))
        return value

    return find
