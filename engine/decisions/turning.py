"""Where the best action changes, as one number moves that every expected utility is linear in."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ...kb.syntax.writer import write
from ...kb.terms import Term
from ..report.model import Block, Node, Table
from ..report.result import Result
from .arrays import Floats
from .decimals import as_term, difference, tidy
from .model import Axis
from .pictures.common import label
from .pictures.sweeps import draw_thresholds
from .wording import figure, json_name, spreadsheet

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_QUOTIENT_ERROR = 100  # a quotient of two differences is good to two digits fewer than they are


class Lines(NamedTuple):
    """Each action's expected utility when the number is 0, and when it is 1."""

    at_zero: Floats
    at_one: Floats

    def stretch_of(self, action: int, low: float, high: float) -> tuple[float, float] | None:
        """The ends of the part of a range in which an action is the best, if it is at more than a point."""
        leads, later = (difference(each[action], each) for each in self)
        slopes = difference(later, leads)
        if ((slopes == 0) & ((leads < 0) | ((leads == 0) & (np.arange(len(leads)) < action)))).any():
            return None
        crossings = -leads / np.where(slopes == 0, math.inf, slopes)
        crossings = tidy(crossings, _QUOTIENT_ERROR * np.abs(crossings))
        low, high = crossings[slopes > 0].max(initial=low), crossings[slopes < 0].min(initial=high)
        return (float(low), float(high)) if low < high else None

    def contenders(self) -> list[int]:
        """The actions that no other matches at both 0 and 1, in the order in which they could be best."""
        order = np.lexsort((-self.at_one, -self.at_zero))
        before = np.maximum.accumulate(np.append(-math.inf, self.at_one[order]))[:-1]
        found: list[int] = order[self.at_one[order] > before].tolist()
        return found


class Reign(NamedTuple):
    """A range in which one action is the best. At its ends it ties with its neighbours."""

    start: int | float
    end: int | float
    action: Term


@dataclass(repr=False)
class Thresholds(Result):
    """The best action of a model as a state's probability, or an attribute's weight, goes from 0 to 1."""

    name: Term
    section: str  # `probability` or `attribute`
    subject: Term
    now: float | None  # where it stands, if the model as it stands is among those swept
    actions: Axis
    lines: Lines

    def __post_init__(self) -> None:
        stretches = ((self.lines.stretch_of(each, 0, 1), self.actions[each]) for each in self.lines.contenders())
        self.ranges = [Reign(as_term(ends[0]), as_term(ends[1]), action) for ends, action in stretches if ends]

    @property
    def quantity(self) -> str:
        return "weight" if self.section == "attribute" else "probability"

    def report(self) -> list[Block]:
        title = f"{write(self.name)} as the {self.quantity} of {write(self.subject)} goes from 0 to 1"
        rows = [[figure(start), figure(end), write(action)] for start, end, action in self.ranges]
        now = "" if self.now is None else f"it is {figure(self.now)} now"
        return [Node(title, now, "heading"), Table(["from", "to", "best action"], rows)]

    def to_json(self) -> dict[str, Any]:
        ranges = [{"from": start, "to": end, "action": json_name(action)} for start, end, action in self.ranges]
        return {"name": json_name(self.name), self.section: json_name(self.subject), "now": self.now, "ranges": ranges}

    def own_format(self, suffix: str) -> str | bytes | None:
        return spreadsheet(["from", "to", "action"], self.ranges, suffix)

    def draw(self, sheet: "Figure") -> None:
        sheet.suptitle(f"the best action of {label(self.name)}")
        best, moving = (
            [self.actions.place(each.action) for each in self.ranges],
            f"{self.quantity} of {label(self.subject)}",
        )
        draw_thresholds(sheet, np.array(self.lines), self.ranges, best, moving, self.now)
