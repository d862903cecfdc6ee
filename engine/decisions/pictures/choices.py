"""Categories found by decision: what each action gives up in each state, beside the loss for each number of them."""

from typing import TYPE_CHECKING

import numpy as np

from ..abstraction import Abstraction
from ..arrays import Indexes
from ..model import Model
from .common import COLOURS, MARKER, MAX_NAMED, heat_map, length, margin, name_along, rule_off

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_CURVE_WIDTH, _CURVE_HEIGHT = 3.6, 2.8  # in inches
_FULL_SHADE = 90  # the percentile of the shortfalls that is darkest, so that a few large ones do not hide the rest
_MOST_LINEAR = 30  # groups on a plain axis; a longer curve is drawn on a logarithmic one


def draw_choice(sheet: "Figure", abstraction: Abstraction, title: str) -> None:
    source = abstraction.source
    width, height = _size(source)
    sheet.suptitle(title)
    if width > 2 * height:
        sheet.set_size_inches(width, height + _CURVE_HEIGHT)
        parts, place = sheet.add_gridspec(2, 1, height_ratios=[height, _CURVE_HEIGHT]), (1, 3, 2)
    else:
        sheet.set_size_inches(width + _CURVE_WIDTH, height)
        parts, place = sheet.add_gridspec(1, 2, width_ratios=[width, _CURVE_WIDTH]), (int(height / _CURVE_HEIGHT), 1, 1)
    _draw_shortfalls(sheet.add_subfigure(parts[0]).subplots(), source, np.sort(abstraction.kept))
    _draw_curve(sheet.add_subfigure(parts[1]).add_subplot(*place), abstraction)


def draw_model(sheet: "Figure", model: Model, title: str) -> None:
    """A model with no categories, in which each state goes with its best action."""
    sheet.suptitle(title)
    sheet.set_size_inches(_size(model))
    _draw_shortfalls(sheet.subplots(), model, np.unique(model.utilities.argmax(axis=0)))


def _size(model: Model) -> tuple[float, float]:
    width = length(len(model.states), 0.6) + margin(model.actions) + 1.4
    return max(width, 5), max(length(len(model.actions)) + margin(model.states) + 0.8, _CURVE_HEIGHT + 0.6)


def _draw_shortfalls(axes: "Axes", model: Model, kept: Indexes) -> None:
    """Each kept action heads a block on the diagonal: its states, and the other actions that it best stands in for."""
    shortfalls = model.utilities.max(axis=0) - model.utilities
    of_state = model.utilities[kept].argmax(axis=0)
    ranks = (-np.bincount(of_state, minlength=len(kept))).argsort(kind="stable").argsort()  # the widest block first
    of_state, of_action = ranks[of_state], ranks[model.stand_ins(kept)]
    columns = np.lexsort((shortfalls.mean(axis=0), shortfalls[kept].min(axis=0), of_state))
    is_spare = ~np.isin(np.arange(len(model.actions)), kept)
    rows = np.lexsort((model.regrets.sum(axis=1), is_spare, of_action))
    darkest = np.percentile(shortfalls, _FULL_SHADE) or shortfalls.max() or 1
    meaning = "utility short of the best in the state"
    heat_map(axes, shortfalls[np.ix_(rows, columns)], meaning, cmap="viridis_r", vmin=0, vmax=darkest)
    name_along(axes.yaxis, model.actions.at(rows), "action")
    name_along(axes.xaxis, model.states.at(columns), "state")
    rule_off(axes, of_action[rows], of_state[columns], "white")
    for block, row in enumerate(np.flatnonzero(~is_spare[rows])):
        start, count = np.searchsorted(of_state[columns], block), np.count_nonzero(of_state == block)
        corners = np.array([[0, 0], [count, 0], [count, 1], [0, 1]]) + [start - 0.5, row - 0.5]
        axes.fill(*corners.T, fill=False, edgecolor=MARKER["color"], linewidth=1.5, zorder=3, clip_on=False)
        if len(rows) <= MAX_NAMED:
            axes.get_yticklabels()[row].set(fontweight="bold", color=MARKER["color"])
    axes.set_title("a red frame marks the states in which that action is taken", fontsize=9)


def _draw_curve(axes: "Axes", abstraction: Abstraction) -> None:
    groups, losses, floors = np.array(abstraction.curve, np.float64).T
    axes.plot(groups, losses, "o-", color=COLOURS[0], markersize=4, clip_on=False)
    if (floors < losses).any():
        axes.fill_between(groups, floors, losses, color=COLOURS[0], alpha=0.2, label="the least loss lies in here")
        axes.legend(frameon=False)
    axes.axvline(len(abstraction.groups), **MARKER)
    if groups[-1] > _MOST_LINEAR:
        axes.set_xscale("log")
        axes.xaxis.set_major_formatter("{x:,.0f}")
    else:
        axes.locator_params("x", integer=True, min_n_ticks=1)
    axes.set(xlabel="groups", ylabel="expected utility given up", ylim=(0, None))
    axes.spines[["top", "right"]].set_visible(False)
