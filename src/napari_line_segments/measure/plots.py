"""Plots of a table of measurements. They need no screen, and leave pyplot's state alone."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from .orientation import alignment, orientation_histogram

_MOST_BINS = 60
_MOST_PROFILES = 10  # as many as there are colours


def plot_histogram(
    table: pd.DataFrame,
    column: str = "length",
    weight: str | None = None,
    *,
    start: float = -90,
    figure: Figure | None = None,
) -> Figure:
    """A histogram of a column, by count or weighted by another column.

    `angle` gets 90 bins from `start`. A `figure` that is given is cleared and drawn on.
    """
    figure, axes = fresh_axes(figure)
    known = table[np.isfinite(table[column])]
    values, weights = known[column].to_numpy(float), known[weight] if weight else None
    if column == "angle":
        totals, edges = orientation_histogram(values, weights, start=start)
    else:
        bins = int(np.clip(2 * np.sqrt(len(values)), 5, _MOST_BINS))
        # Values that differ only by rounding leave no room for bins between them.
        totals, edges = np.histogram(values.astype(np.float32).astype(float), bins, weights=weights)
    axes.stairs(totals, edges, fill=True)
    axes.set(xlabel=_label(table, column), title=f"N = {len(values):,}")
    axes.set_ylabel(f"total {_label(table, weight)}" if weight else "segments")
    axes.locator_params(axis="y", integer=not weight)
    return figure


def plot_rose(
    table: pd.DataFrame, weight: str | None = None, *, bins: int = 18, figure: Figure | None = None
) -> Figure:
    """A rose of `angle` as seen on screen, with its mean. A petal's area is its share."""
    figure, axes = fresh_axes(figure, projection="polar")
    weights = table[weight] if weight else None
    totals, edges = orientation_histogram(table["angle"], weights, bins, -90 - 90 / bins)
    starts, radii = np.radians([*edges[:-1], *edges[:-1] + 180]), np.tile(np.sqrt(totals), 2)
    axes.bar(starts, radii, np.pi / bins, align="edge", edgecolor="white", linewidth=0.5)
    order, mean, count, chance = alignment(table["angle"], weights)
    if order > 2 * chance:  # which random directions reach one time in twenty
        axes.plot(np.radians([mean, mean + 180]), [1.1 * radii.max()] * 2, "C1")
    summary = f"S = {order:.2f}, mean {mean:.1f}°, " if count else ""
    axes.set_thetagrids(range(0, 360, 45), ["0°", "45°", "90°", "-45°"] * 2)
    axes.set(yticks=[], axisbelow=True, title=f"{summary}N = {count:,}")
    return figure


def plot_profiles(profiles: pd.DataFrame, unit: str = "", figure: Figure | None = None) -> Figure:
    """Intensity against distance, for the first ten segments in `intensity_profiles`."""
    figure, axes = fresh_axes(figure)
    ids = profiles["id"].unique()
    for number in ids[:_MOST_PROFILES]:
        axes.plot("distance", "intensity", data=profiles[profiles["id"] == number], label=number)
    axes.set(xlabel=f"distance ({unit})" if unit else "distance", ylabel="intensity")
    if len(ids):
        axes.legend(title="id", fontsize="small", loc="upper left", bbox_to_anchor=(1, 1))
    if len(ids) > _MOST_PROFILES:
        axes.set_title(f"The first {_MOST_PROFILES} of {len(ids):,}")
    return figure


def fresh_axes(figure: Figure | None, **options: Any) -> tuple[Figure, Any]:
    """A cleared or new figure, and its only axes."""
    figure = figure or Figure((4.5, 3.4), layout="constrained")
    figure.clear()
    return figure, figure.add_subplot(**options)


def _label(table: pd.DataFrame, column: str) -> str:
    unit = table.attrs.get("units", {}).get(column)
    name = column.removesuffix(f"_{unit}").replace("_", " ")
    return f"{name} ({unit})" if unit else name
