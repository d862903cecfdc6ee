"""Sweeps: the categories at each weight, or each action's expected utility as a weight or probability moves."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from ....kb.terms import Term
from ..abstraction import Category
from ..arrays import Floats, Indexes
from ..wording import figure
from .common import COLOURS, MARKER, MAX_NAMED, label, length, margin, name_along, palette

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_ALONE, _NEVER_BEST = "#e4e4e4", "#cccccc"
_MAX_VECTOR_CELLS = 5000  # more make a file that is slow to open, so they are drawn as an image
_MAX_OUTLINED = 30  # ranges of a sweep; narrower ones would be all outline

Groupings = Sequence[tuple[float, float, list[Category]]]  # each with the weights at which it starts and ends


def draw_thresholds(
    sheet: "Figure",
    lines: Floats,
    ranges: Sequence[tuple[float, float, Term]],
    best: list[int],
    moving: str,
    now: float | None,
) -> None:
    """`lines` has a column for each action, with its expected utility at 0 and at 1. `best` has that of each range."""
    sheet.set_size_inches(7.5 + margin([action for *_, action in ranges]), 4.5)
    axes = sheet.subplots()
    axes.plot([0, 1], lines, color=_NEVER_BEST, linewidth=0.8)
    for (start, end, action), column, colour in zip(ranges, best, palette(len(ranges))):
        axes.plot([0, 1], lines[:, column], color=colour, linewidth=0.8)
        heights, words = np.interp([start, end], [0, 1], lines[:, column]), f"{start:.3g} to {end:.3g}: {label(action)}"
        axes.plot([start, end], heights, "o-", color=colour, linewidth=3, markersize=5, label=words, clip_on=False)
    if now is not None:
        axes.axvline(now, **MARKER, label=f"now: {figure(now)}")
    axes.set(xlabel=moving, ylabel="expected utility", xlim=(0, 1))
    axes.spines[["top", "right"]].set_visible(False)
    sheet.legend(loc="outside right center", frameon=False, title="best action")


def draw_groupings(sheet: "Figure", ranges: Groupings, attribute: Term, weight: float | None) -> None:
    from matplotlib.colors import ListedColormap

    members = list({member: None for *_, groups in ranges for group in groups for member in group.members})
    shades = _shades(ranges, members)
    order = np.lexsort(np.where(shades < 0, shades.max() + 1, shades).T[::-1])
    edges = [0, *((end + start) / 2 for (_, end, _), (start, _, _) in zip(ranges, ranges[1:])), 1]
    sheet.set_size_inches(8 + margin(members), length(len(members)) + 2.4)
    counts, bands = sheet.subplots(2, 1, sharex=True, height_ratios=[1.1, length(len(members))])
    counts.stairs([len(groups) for *_, groups in ranges], edges, baseline=None, color=COLOURS[0], linewidth=2)
    counts.set_ylabel("categories")
    counts.locator_params("y", integer=True, min_n_ticks=1, nbins=4)
    counts.spines[["top", "right"]].set_visible(False)
    colours = ListedColormap([_ALONE, *palette(int(shades.max()) + 1)])
    rows, is_large = np.arange(len(members) + 1) - 0.5, shades.size > _MAX_VECTOR_CELLS
    lines = "white" if len(members) <= MAX_NAMED and len(edges) <= _MAX_OUTLINED else "none"
    limits = {"vmin": -1.5, "vmax": colours.N - 1.5}
    bands.pcolormesh(edges, rows, shades[order], cmap=colours, edgecolors=lines, rasterized=is_large, **limits)
    bands.invert_yaxis()
    name_along(bands.yaxis, [members[place] for place in order], "member")
    now = ""
    if weight is not None:
        now = f"; the dashed line is {figure(weight)}, as it stands"
        for axes in (counts, bands):
            axes.axvline(weight, **MARKER)
    bands.set_xlabel(f"weight of {label(attribute)}{now}")
    bands.set_xlim(0, 1)


def _shades(ranges: Groupings, members: list[Term]) -> Indexes:
    """For each member and range, its category's colour, or -1. A category keeps the colour that most of it last had."""
    places = {member: place for place, member in enumerate(members)}
    shades, last = np.full((len(members), len(ranges)), -1), np.full(len(members), -1)
    for column, (*_, categories) in enumerate(ranges):
        groups = [[places[member] for member in category.members] for category in categories]
        free = dict.fromkeys(range(len(groups)))
        for rows in sorted((rows for rows in groups if len(rows) > 1), key=len, reverse=True):
            had = [shade for shade in last[rows].tolist() if shade in free]
            shade = int(np.bincount(had).argmax()) if had else next(iter(free))
            del free[shade]
            shades[rows, column] = last[rows] = shade
    return shades
