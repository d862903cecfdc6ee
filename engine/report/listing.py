"""A result that only tells: what `show`, `help` and `set` give."""

from dataclasses import dataclass
from typing import Any

from .model import Block
from .result import Result


@dataclass(repr=False)
class Listing(Result):
    blocks: list[Block]
    fields: dict[str, Any]

    def report(self) -> list[Block]:
        return self.blocks

    def to_json(self) -> dict[str, Any]:
        return self.fields
