"""Rules for the source as a whole: imports point one way, and the heavy ones wait until they are needed."""

import ast
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent


def imported_layers(path):
    package = path.relative_to(ROOT).parts[:-1]
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.level > len(package):
            yield from [node.module.split(".")[0]] if node.module else (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level and node.module.startswith("kbshell"):
            yield "kbshell"


@pytest.mark.parametrize(("layer", "allowed"), [("kb", set()), ("engine", {"kb"}), ("shell", {"kb", "engine"})])
def test_direction(layer, allowed):
    assert {name for path in (ROOT / layer).rglob("*.py") for name in imported_layers(path)} == allowed


def test_a_small_query_imports_nothing_heavy():
    script = "import sys, kbshell.shell.cli, kbshell; kbshell.KnowledgeBase().ask('X is 1'); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert not {"numpy", "sympy", "scipy", "networkx", "prompt_toolkit", "matplotlib"} & set(modules)


def test_possessive_groups_are_atomic():
    """Before Python 3.11.5, `(?:...)*+` could match wrongly; `(?>...)*+` is right in every version."""
    innermost = re.compile(r"\((\?:)?[^()]*\)((?:[*+?]|\{+[\d,]*\}+)\+)?")
    for path in (path for layer in ("kb", "engine", "shell") for path in (ROOT / layer).rglob("*.py")):
        for line in path.read_text("utf-8").splitlines():
            rest = re.sub(r"\\.|\[[^\[\]]*\]", "x", line)
            while found := innermost.search(rest):
                assert not (found[1] and found[2]), f"{path}: {line}"
                rest = f"{rest[: found.start()]}x{rest[found.end() :]}"
