"""Rules for the source as a whole: imports point one way, and the heavy ones wait until they are needed.

Imports inside functions, and those made only for types, count like any other.
"""

import ast
import re
import subprocess
import sys
import tomllib
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import networkx as nx

from kbshell.engine.api import features

ROOT = Path(__file__).parent.parent
FILES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for layer in ("kb", "engine", "shell")
    for path in (ROOT / layer).rglob("*.py")
}

# What each package of the engine may import, besides itself and `kb`.
SHARED = {"report", "rules", "constraints", "core"}
MAY_IMPORT = {
    "report": set(),
    "rules": set(),
    "constraints": {"rules"},
    "core": {"report", "rules"},
    "files": SHARED,
    "explain": SHARED,
    "planning": SHARED,
    "decisions": SHARED,
    "concepts": SHARED | {"explain", "planning"},
    "show": SHARED | {"files"},
    "api": SHARED | {"files", "explain", "planning", "decisions", "concepts", "show"},
}

# Libraries that take milliseconds to import, are optional, or that only some systems have.
HEAVY = {
    *("numpy", "scipy", "sympy", "networkx", "matplotlib", "pandas", "prompt_toolkit", "greenlet", "filelock"),
    *("wcwidth", "sqlite3", "hashlib", "difflib", "importlib.metadata", "pyarrow", "xlsxwriter"),
}


class Import(NamedTuple):
    module: str
    target: str
    when: str  # `always`, `in a function`, or `for types`


def imports_under(node, module, when="always"):
    if isinstance(node, ast.FunctionDef):
        when = "in a function"
    elif isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING":
        when = "for types"
    elif isinstance(node, ast.Import):
        yield from (Import(module, alias.name, when) for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        package = FILES[module].relative_to(ROOT).parts[: -node.level] if node.level else ()
        origin = [*package, *filter(None, [node.module])]
        for alias in node.names:
            submodule = ".".join([*origin, alias.name])
            yield Import(module, submodule if submodule in FILES else ".".join(origin), when)
    for child in ast.iter_child_nodes(node):
        yield from imports_under(child, module, when)


TREES = {module: ast.parse(path.read_text("utf-8")) for module, path in FILES.items()}
IMPORTS = sorted({each for module, tree in TREES.items() for each in imports_under(tree, module)})


def is_within(module, package):
    return f"{module}.".startswith(f"{package}.")


def test_every_package_is_listed_for_the_wheel():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["tool"]["setuptools"]["packages"]
    folders = {".".join(["kbshell", *path.parent.relative_to(ROOT).parts]) for path in FILES.values()}
    assert sorted(listed) == sorted({*folders, "kbshell", "kbshell.knowledge"})


def test_the_layers_import_one_way():
    above = {"kb": ("engine", "shell", "kbshell"), "engine": ("shell", "kbshell"), "shell": ("kbshell",)}
    assert [each for each in IMPORTS if each.target.split(".")[0] in above[each.module.split(".")[0]]] == []


def test_the_packages_of_the_engine_import_one_way():
    assert {module.split(".")[1] for module in FILES if module.startswith("engine.")} == set(MAY_IMPORT)
    assert nx.is_directed_acyclic_graph(nx.DiGraph(MAY_IMPORT))
    wrong = [
        each
        for each in IMPORTS
        if each.module.startswith("engine.") and each.target.startswith("engine.")
        if each.target.split(".")[1] not in {(own := each.module.split(".")[1]), *MAY_IMPORT[own]}
    ]
    assert wrong == []


def test_the_rule_engine_has_one_public_module():
    inside = [each for each in IMPORTS if each.target.startswith("engine.rules.")]
    assert [each for each in inside if not is_within(each.module, "engine.rules")] == []


def test_no_ring_of_imports_has_more_than_three_files():
    graph = nx.DiGraph([(each.module, each.target) for each in IMPORTS])
    assert [sorted(ring) for ring in nx.strongly_connected_components(graph) if len(ring) > 3] == []


def test_an_import_stands_in_a_function_only_to_put_off_a_heavy_library():
    graph = nx.DiGraph([(each.module, each.target) for each in IMPORTS if each.when == "always"])
    graph.add_edges_from((module, module.rpartition(".")[0]) for module in FILES)
    graph.add_nodes_from(each.target for each in IMPORTS)

    def is_heavy(module):
        return any(is_within(each, library) for each in {module, *nx.descendants(graph, module)} for library in HEAVY)

    assert [each for each in IMPORTS if each.when == "in a function" and not is_heavy(each.target)] == []


def test_only_deferred_imports_and_the_table_of_formats_import_by_name():
    by_name = [
        module for module, path in FILES.items() if re.search("import_module|__import__", path.read_text("utf-8"))
    ]
    assert sorted(by_name) == ["kb.deferred", "kb.formats.sources"]


def test_no_two_classes_have_one_name():
    names = Counter(node.name for tree in TREES.values() for node in ast.walk(tree) if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1 and not name.startswith("_")] == []


def test_every_deferred_feature_is_there_and_waits_until_it_is_used():
    script = "import sys, kbshell.shell.command_line; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    deferred = [each.target for each in IMPORTS if each.module == "engine.api.features" and each.when == "for types"]
    assert deferred and [module for module in deferred if f"kbshell.{module}" in loaded] == []
    aliases = [node for node in ast.walk(TREES["engine.api.features"]) if isinstance(node, ast.alias)]
    assert all(getattr(features, alias.asname or alias.name) is not None for alias in aliases)


def test_a_small_query_imports_nothing_heavy():
    script = (
        "import sys, kbshell.shell.command_line, kbshell; kbshell.KnowledgeBase().ask('X is 1'); print(*sys.modules)"
    )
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


CONNECTIVES = {",", ";", "->", "not", "forall", "aggregate_all", "findall"}


def names_compared(node):
    """The parts of a syntax node that hold a name to compare a term's with."""
    match node:
        case ast.MatchClass(ast.Name("Struct"), [name, *_]):
            return [name]
        case ast.Tuple([name, ast.Constant(int())]):  # a key
            return [name]
        case ast.Compare(left, _, others) if re.search(r"\bname$|key.*\[0\]$", ast.unparse(left)):
            return others
        case ast.Call(ast.Name("operands"), [_, ast.Constant(";" | "->") as name]):
            return [name]
    return []


def test_only_the_goals_package_and_the_syntax_know_the_connectives():
    """The depth of a term does not count the length of a conjunction, which is a matter of syntax too."""
    found = [
        f"{module}:{part.lineno}"
        for module, tree in TREES.items()
        if not any(is_within(module, owner) for owner in ("kb.goals", "kb.syntax", "kb.terms"))
        for node in ast.walk(tree)
        for name in names_compared(node)
        for part in ast.walk(name)
        if isinstance(part, ast.Constant) and part.value in CONNECTIVES
    ]
    assert found == []
