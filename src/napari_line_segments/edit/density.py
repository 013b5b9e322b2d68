"""Memberships round an edit, from the same mixture as the default method fits."""

import math
from typing import Any

import numpy as np
from scipy.sparse import csc_array

from ..geometry.ends import distances
from ..geometry.grid import grid_of
from ..mixture import segment as column
from ..mixture.posterior import memberships
from ..mixture.sites import Sites
from ..mixture.sweep import lay_rows
from ..result import Detection
from .bars import Bars
from .members import Members, amended, box_of

_LEAST_MEMBERS = 3  # a line over fewer points is no fit to them, and has no significance


def grain_of(result: Detection) -> float:
    """The side of a pixel or, for a point set, a length far below any that matters."""
    members = Members.of(result)
    if members.step:
        return float(members.step * result.spacing.prod() ** (1 / len(result.spacing)))
    return 1e-6 * (float(np.nan_to_num(np.ptp(members.extent * result.spacing, axis=0)).max()) or 1)


def reweighed(
    result: Detection, fresh: np.ndarray, vacated: np.ndarray
) -> tuple[Members, np.ndarray, np.ndarray]:
    """Weigh again the points within reach of the `fresh` segments and those that were `vacated`.

    Gives the new members, the segments whose memberships changed, and the significance of the
    fresh ones.
    """
    members, bars = Members.of(result), Bars.of(result, fresh)
    reached, counts = [vacated], np.zeros(len(fresh))
    for j, (ends, width, sigma) in enumerate(zip(*bars, _sigmas(result, bars), strict=True)):
        reach = width / 2 + column.REACH * sigma
        rows = members.rows_in(box_of(ends, reach) / result.spacing)
        away = distances(members.points[rows] * result.spacing, ends)
        reached.append(rows[away <= reach])
        counts[j] = (away <= width / 2 + sigma).sum()
    rows = np.unique(np.concatenate(reached))
    significance = np.full(len(fresh), np.nan)
    if len(rows) == 0:
        return members, fresh, significance

    old = members.at(rows)[0]
    neighbours = np.flatnonzero(np.diff(old.indptr))
    segments = np.concatenate([neighbours, fresh])
    masses = np.concatenate([members.matrix(neighbours)[0].sum(axis=0), counts])
    table = _table(result, Bars.of(result, segments), masses)
    sites, order = _sites(result, rows)
    # The fresh come last, so that each is judged by what it adds to its neighbours.
    lay_rows(sites, table, np.arange(len(table)))
    values, labels = memberships(sites, table)
    values = values.tocsr()[np.argsort(order)].tocsc()
    labels = labels[np.argsort(order)]
    if result.membership_kind == "typicality":
        values, labels = _typicalities(values, sites.clutter[0], table, old[:, neighbours])
    judged = counts >= _LEAST_MEMBERS
    significance[judged] = table[len(neighbours) :][judged, column.GAIN] / math.log(10)
    return members.patched(rows, segments, values, labels), segments, significance


def significance_scale(result: Detection) -> float:
    """The factor that puts `reweighed`'s significance on the scale of the detected segments.

    A method also allows for the clumps in the whole image's clutter, which an edit cannot see.
    """
    if "_scale" not in vars(result):
        members, every, ratios = Members.of(result), np.arange(len(result.ids)), []
        detected = every[(result.origins == "detected") & (result.significance > 0)]
        for k in detected[:: 1 + len(detected) // 7]:
            without = amended(result, members.taking(np.where(every == k, -1, every)))
            [again] = reweighed(without, every[[k]], every[:0])[2]
            ratios += [result.significance[k] / again] if again > 0 else []
        vars(result)["_scale"] = np.median(ratios) if ratios else 1.0
    return float(vars(result)["_scale"])


def _sigmas(result: Detection, bars: Bars) -> np.ndarray:
    """A mask's bar has a flat core with narrow skirts; a point set's is all skirt."""
    share = 0.1 if result.pixel_size else 0.25
    return np.asarray(
        np.maximum(share * bars.widths, 0.25 * max(grain_of(result), result.pixel_size))
    )


def _table(result: Detection, bars: Bars, masses: np.ndarray) -> np.ndarray:
    """The mixture's table for bars that hold so many points each."""
    dims, sigmas = len(result.spacing), _sigmas(result, bars)
    halves, widths = bars.lengths / 2, np.maximum(bars.widths, sigmas)
    if not result.pixel_size:
        halves, widths = (
            halves + column.SKIRT * sigmas,
            sigmas * _plain(column.gaussian_width)(dims),
        )
    volumes = np.maximum(2 * halves, widths) * _plain(column.cross_section)(widths, dims)
    table = np.zeros((len(masses), column.COLUMNS))
    table[:, column.CENTRE][:, -dims:] = bars.ends.mean(axis=1)
    table[:, column.AXIS][:, -dims:] = bars.axes
    table[:, column.HALF], table[:, column.WIDTH], table[:, column.SIGMA] = halves, widths, sigmas
    table[:, column.PEAK] = np.maximum(masses, 1e-3) / volumes
    if result.pixel_size:
        table[:, column.SOLID] = table[:, column.PEAK] * grain_of(result) ** dims > 0.7
    return table


def _plain(function: Any) -> Any:
    """A function that was compiled for kernels alone to call, as Python."""
    return function.py_func


def _sites(result: Detection, rows: np.ndarray) -> tuple[Sites, np.ndarray]:
    """Some points with no segment laid on them yet, and the order in which they are held."""
    members, grain, dims = Members.of(result), grain_of(result), len(result.spacing)
    sides = np.ptp(members.extent, axis=0) * result.spacing + grain
    volume = float(np.maximum(sides, sides.max() / 4).prod())
    # The rate of clutter round about, drawn towards the whole image's if there is little of it.
    box = box_of(members.points[rows], 10 * grain / result.spacing).clip(*members.extent)
    around = np.setdiff1d(members.rows_in(box), rows, assume_unique=True)
    strays = (members.at(around)[1] < 0).sum()
    room = (np.ptp(box, axis=0) * result.spacing + grain).prod()
    rate = (1 + strays) / (room + volume / (1 + members.clutter))
    pixel = grain**dims if result.pixel_size else 0.0
    grid, order = grid_of(members.points[rows] * result.spacing)
    clutter = np.full(len(rows), min(rate, 0.5 / pixel) if pixel else rate)
    signal = np.zeros(len(rows))
    return Sites(grid, signal, clutter, pixel, 0.25 * grain, 0.0, math.log(volume), -1.0), order


def _typicalities(
    posteriors: csc_array, clutter: float, table: np.ndarray, kept: csc_array
) -> tuple[csc_array, np.ndarray]:
    """A typicality is a segment's density over its peak, so its neighbours keep theirs."""
    dense = posteriors.toarray()
    dense *= clutter / (1 - dense.sum(axis=1, keepdims=True)).clip(1e-15) / table[:, column.PEAK]
    dense[:, : kept.shape[1]] = kept.toarray()
    with_clutter = np.column_stack([np.full(len(dense), 0.1), dense])
    return csc_array(dense.clip(0, 1)), with_clutter.argmax(axis=1) - 1
