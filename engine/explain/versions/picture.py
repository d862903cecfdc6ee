"""A picture of a comparison: how far the answers move, and what is responsible."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from .comparison import Compared

_MAX_BARS = 10  # groups of causes; more would leave no room for their names
_BINS = 40
_UP, _DOWN = "#0072b2", "#d55e00"


def draw_comparison(sheet: "Figure", comparison: "Compared") -> None:
    """A histogram of the changes in the first amount, if there is one, above a bar for each group of causes."""
    amount = next(iter(comparison.totals), None)
    sheet.set_size_inches(9, 7 if amount else 4)
    sheet.suptitle(comparison.summary)
    if amount:
        _draw_moves(sheet.add_subplot(2, 1, 1), comparison, amount)
    bars = sheet.add_subplot(2, 1, 2) if amount else sheet.add_subplot()
    effects, _ = comparison.effects(_MAX_BARS)
    sizes = [each.totals[amount] if amount else each.changes for each in effects]
    labels = [f"{each.label}  ({each.changes:,})" for each in effects]
    bars.barh(range(len(sizes)), sizes, 0.6, color=[_DOWN if size < 0 else _UP for size in sizes])
    bars.set_yticks(range(len(sizes)), labels)
    bars.invert_yaxis()
    bars.set_xlabel(f"change in the total of {amount}" if amount else "changed answers")
    for axes in sheet.axes:
        axes.xaxis.set_major_formatter("{x:,.12g}")
        axes.spines[["top", "right"]].set_visible(False)


def _draw_moves(axes: "Axes", comparison: "Compared", amount: str) -> None:
    moves = comparison.moves(amount)
    axes.hist([moves[moves < 0], moves[moves >= 0]], _BINS, stacked=True, color=[_DOWN, _UP])
    axes.set_xlabel(f"change in {amount}")
    axes.set_ylabel("answers")
    axes.locator_params("y", integer=True)
