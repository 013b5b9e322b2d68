"""Walking along a stroke to find how far its sides go.

Only seen sides count for a stroke, so a chord through a heap of rods earns nothing.
"""

import math
from typing import NamedTuple

import numpy as np

from ..geometry.raster import Raster
from ..geometry.vectors import norm
from ..kernels import inline, inner, kernel
from .sides import ABSENT, BURIED, is_seen, residuals, sides_of
from .stroke import Stroke, on_axis, stride_vector, width_of

STEP, WORTH, RESIDUALS = 0, 1, 2  # columns of the log; each of up to four sides has a residual

# What a step is worth, where one with its sides seen just where expected is worth 1.
_BURIED_WORTH, _HOLLOW_WORTH = -0.2, -0.7
_MOST_WOBBLE = 0.012  # share of its length by which a stroke may stray from its axis


class Stretch(NamedTuple):
    """The best part of a walk: rows of its log, and their worth in steps."""

    first_row: int
    last_row: int
    worth: float


@kernel
def walk_log(raster: Raster) -> np.ndarray:
    return np.empty((2 * max(raster.shape) + 4, RESIDUALS + 4))


@inner
def stride_of(stroke: Stroke) -> int:
    """Steps between looks at the sides: more for a wide stroke, or one known to be long."""
    by_length = min((stroke.last - stroke.first) // 12, 2) * (stroke.porosity < 0.03)
    return max(1, int(0.5 * stroke.bands[0].half + 0.3), by_length)


@inner
def tolerance_of(stroke: Stroke) -> float:
    """How far from a side an edge may lie and still be that side's."""
    return min(max(3.3 * stroke.roughness, 1.3), 1.2 + 0.6 * stroke.bands[0].half)


class Manner(NamedTuple):
    """How forgiving a walk is. Lengths are in steps."""

    longest_gap: float
    break_weight: float  # how much more a clean break counts towards a gap than a neck does
    absent_cost: float
    patience: float  # how far the worth may fall from its best
    bend: float  # how far the walk may follow the stroke away from its axis


@inner
def _manner(raster: Raster, stroke: Stroke, max_gap: float) -> Manner:
    step, width = norm(stride_vector(raster, stroke)), width_of(raster, stroke)
    grain = max(1.0, 1.5 * stroke.roughness)
    gap = 1.9 * grain + 0.2 * min(width, 12 * grain)
    leniency = 1 + 5 * stroke.porosity  # one more gap is no surprise in a broken stroke
    gap = leniency * max(gap * raster.spacing[stroke.major] / step, 2.0)
    patience = 2 * gap + width / step + 2
    bend = min(_MOST_WOBBLE * (stroke.last - stroke.first), 0.5 + stroke.bands[0].half)
    if max_gap >= 0:
        longest = max_gap / step + 1e-6
        return Manner(longest, 1.0, min(1.0, (gap / longest) ** 2), patience, bend)
    # A break across a wide stroke is more background, and so more evidence, than across a thin one.
    return Manner(gap, max(1.0, math.sqrt(width / grain) / 1.2), leniency**-0.7, patience, bend)


@inline
def _worth(low: float, high: float, tolerance: float, absent_cost: float) -> float:
    """The mean over two opposite sides, from their residuals."""
    worth = 0.0
    for residual in (low, high):
        if is_seen(residual):
            worth += 1 - 0.5 / tolerance**2 * residual**2
        else:
            worth += _BURIED_WORTH if residual == BURIED else -absent_cost
    return worth / 2


@inner
def walk(
    raster: Raster,
    stroke: Stroke,
    limits: tuple[int, int],
    tolerance: float,
    max_gap: float,
    log: np.ndarray,
) -> Stretch:
    """Walk both ways from the stroke's middle until it is lost, or the `limits` are passed.

    A negative `max_gap` leaves the longest gap to the stroke's own width and roughness.
    """
    sides_u, sides_v = sides_of(raster, stroke, 0), sides_of(raster, stroke, 1)
    manner, frame, stride = _manner(raster, stroke, max_gap), sides_u.frame, stride_of(stroke)
    thick, agility = stroke.bands[0].half > 1.2, 0.5 / (2.3 + 2 * stroke.bands[0].half)
    middle, origin = (stroke.first + stroke.last) // 2, len(log) // 2
    lowest, highest = max(limits[0], 0), min(limits[1], frame.sizes[0] - 1)
    first_row = last_row = origin
    for heading in range(1, -2, -2):
        t, row = (middle, origin) if heading == 1 else (middle - 1, origin - 1)
        behind = gap = drift = 0.0
        while lowest <= t <= highest and gap <= manner.longest_gap and behind <= manner.patience:
            a, b = c, d = residuals(raster.cells, sides_u, t, drift, tolerance)
            worth = _worth(a, b, tolerance, manner.absent_cost)
            if raster.dims == 3:
                c, d = residuals(raster.cells, sides_v, t, 0.0, tolerance)
                worth = (worth + _worth(c, d, tolerance, manner.absent_cost)) / 2
            seen = is_seen(a) | is_seen(b) | is_seen(c) | is_seen(d)
            hollow = (thick or not seen) and not on_axis(raster, frame, stroke, t)
            if hollow and thick:
                worth = max(worth + _HOLLOW_WORTH, -manner.absent_cost)
            step = 1
            while step < stride and on_axis(raster, frame, stroke, t + heading * step):
                step += 1
            if seen:
                gap = max(gap - step, 0.0) if max_gap < 0 else 0.0
            elif hollow or max(a, b, c, d) == ABSENT:
                gap += step * (manner.break_weight if hollow else 1.0)
            entry = log[np.uint64(row)]
            entry[STEP], entry[WORTH] = t, worth * step
            entry[RESIDUALS], entry[RESIDUALS + 1] = a + drift, b + drift
            entry[RESIDUALS + 2], entry[RESIDUALS + 3] = c, d
            if manner.bend > 0.3 and abs(a - b) < 0.7 * tolerance:
                drift = min(max(drift + agility * step * (a + b), -manner.bend), manner.bend)
            else:
                drift *= 0.87  # in a crossing, trust the axis
            first_row, last_row = min(first_row, row), max(last_row, row)
            t, row, behind = t + heading * step, row + heading, max(behind - worth * step, 0.0)
    return _best_stretch(log, first_row, last_row)


@inner
def _best_stretch(log: np.ndarray, first_row: int, last_row: int) -> Stretch:
    best, start, worth = Stretch(first_row, first_row, 0.0), first_row, 0.0
    for row in range(first_row, last_row + 1):
        if worth <= 0:
            start, worth = row, 0.0
        worth += log[np.uint64(row), WORTH]
        if worth > best.worth:
            best = Stretch(start, row, worth)
    return best
