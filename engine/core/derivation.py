"""`derive`: everything that follows, all at once."""

from dataclasses import dataclass
from typing import Any

from ...kb.syntax.writer import write_key
from ...kb.terms import Key, is_internal
from ..report.model import Block, Node, Table
from ..report.result import Result
from .base import Base


@dataclass(repr=False)
class Derived(Result):
    """What `derive` found."""

    counts: dict[Key, int]  # the facts of each predicate that has rules
    on_call: list[Key]  # those whose rules need inputs or have no end of facts, and so run only when called

    def report(self) -> list[Block]:
        table = Table(["predicate", "facts"], [[write_key(key), f"{count:,}"] for key, count in self.counts.items()])
        blocks: list[Block] = [table if self.counts else Node("there is nothing to derive", style="dim")]
        if self.on_call:
            blocks.append(Node(f"run when called: {', '.join(map(write_key, self.on_call))}", style="dim"))
        return blocks

    def to_json(self) -> dict[str, Any]:
        derived = {write_key(key): count for key, count in self.counts.items()}
        return {"derived": derived, "on_call": list(map(write_key, self.on_call))}


def derive(base: Base) -> Derived:
    with base:
        keys = sorted({rule.key for rule in base.store.all_rules() if not is_internal(rule.key)})
        counts = base.materialize(keys)
        return Derived(counts, [key for key in keys if key not in counts])
