"""`show MODEL`: a decision model's utilities, as the grid that it could be loaded from."""

from dataclasses import dataclass
from typing import Any

from ...kb.syntax.writer import write
from ..report.model import Block, Node, Table, counted
from ..report.result import Result
from .decimals import as_terms, product
from .model import Model
from .wording import MAX_ROWS, figure, json_name, remainder, short_name, spreadsheet

_MAX_COLUMNS = 10


@dataclass(repr=False)
class Grid(Result):
    model: Model

    def report(self) -> list[Block]:
        model, columns = self.model, slice(_MAX_COLUMNS)
        size = f"{counted(len(model.actions), 'action')} in {counted(len(model.states), 'state')}"
        weights = zip(model.attributes.weights, model.attributes.names) if model.attributes else ()
        formula = " + ".join(f"{figure(weight)} * {write(name)}" for weight, name in weights)
        lines = [
            *zip(map(short_name, model.actions[:MAX_ROWS]), model.utilities),
            ("(probability)", model.probabilities),
        ]
        table = Table(
            ["", *map(short_name, model.states[columns])], [[name, *map(figure, row[columns])] for name, row in lines]
        )
        advice = '`to: "FILE.csv"` writes them all'
        return [
            Node(f"{write(model.name)}: {size}", formula, "heading"),
            table,
            *remainder(len(model.actions) - MAX_ROWS, "action", advice),
            *remainder(len(model.states) - _MAX_COLUMNS, "state", advice),
        ]

    def to_json(self) -> dict[str, Any]:
        return {
            "name": json_name(self.model.name),
            "actions": list(map(json_name, self.model.actions)),
            "states": list(map(json_name, self.model.states)),
            "utilities": list(map(as_terms, self.model.utilities)),
            "probabilities": as_terms(product(self.model.probabilities, 1)),
        }

    def export(self, suffix: str) -> str | None:
        rows = ((action, *as_terms(row)) for action, row in zip(self.model.actions, self.model.utilities))
        return spreadsheet(["action", *(str(json_name(state)) for state in self.model.states)], rows, suffix)
