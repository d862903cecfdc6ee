"""Loading files and text: all of one load is a single change."""

from collections.abc import Callable, Sequence
from importlib import import_module
from pathlib import Path

from ..kb.change import Change
from ..kb.clauses import Statement
from ..kb.errors import ReadError, Source
from ..kb.syntax.reader import read_program
from .base import Base
from .changes import Changed

SHIPPED = Path(__file__).resolve().parent.parent / "knowledge"

# The package whose `statements.declare(base, statements)` takes each word, in the order that they are run.
_DECLARERS = {
    ("operator", "goal"): "planning",
    ("say",): "explain",
    ("operational", "concept", "formulate"): "concepts",
    ("abstract",): "decisions",
}


def load(base: Base, files: Sequence[str]) -> Changed:
    change = Change()
    pddl = [Path(file) for file in files if file.lower().endswith(".pddl")]
    if pddl:
        change.extend(import_module("..kb.pddl.reader", __package__).read_pddl(pddl, base.store))
    for file in files:
        if Path(file) not in pddl:
            path = (
                Path(file) if Path(file).exists() or not (SHIPPED / f"{file}.kb").exists() else SHIPPED / f"{file}.kb"
            )
            try:
                text = path.read_text("utf-8-sig")
            except (OSError, UnicodeError) as error:
                raise ReadError(str(error), Source(file)) from None
            change.extend(read_program(text, file if path == Path(file) else path.name))
    return install(base, change)


def install(base: Base, change: Change) -> Changed:
    """Apply what was read: the clauses first, and then the statements that build on them."""
    statements = change.declare
    change.declare = [statement for statement in statements if statement.word in ("never", "relation")]
    with base.transaction() as changed:
        base.apply(change)
        for words, package in _DECLARERS.items():
            if own := [statement for statement in statements if statement.word in words]:
                declare: Callable[[Base, list[Statement]], None] = import_module(
                    f".{package}.statements", __package__
                ).declare
                declare(base, own)
    return changed
