"""Walking along a stroke, looking for the edges of the foreground where its sides should be.

A side is seen (an edge is near), buried (under other foreground, as at a crossing) or absent.
Only seen sides count for a stroke, so a chord through a heap of rods earns nothing.
"""

import math
from typing import NamedTuple

import numpy as np

from ..geometry.raster import COVERED, MISSING, ON, Lane, Raster, flags, nearest
from ..geometry.vectors import norm
from ..kernels import inner
from .stroke import Band, Frame, Stroke, frame_of, lane_at, lean, on_axis, stride_vector, width_of

BURIED, ABSENT = np.inf, -np.inf
STEP, WORTH, RESIDUALS = 0, 1, 2  # columns of the log; each of up to four sides has a residual
PIXEL_ROUGHNESS = 0.29  # of a perfect edge on the pixel lattice
_BURIED_COST = 0.15


class Side(NamedTuple):
    frame: Frame
    band: Band
    other: Band
    outward: int
    lag: int  # steps by which this side is read early, to read the stroke square to its axis


@inner
def _sides(raster: Raster, stroke: Stroke, k: int) -> tuple[Side, Side]:
    frame, band, other = frame_of(raster, stroke.major, k), stroke.bands[k], stroke.bands[1 - k]
    lag = nearest(band.half * lean(raster, stroke, k))
    return Side(frame, band, other, -1, -lag), Side(frame, band, other, 1, lag)


@inner
def _edge(cells: np.ndarray, lane: Lane, i: int, outward: int) -> int:
    """The flags of pixel `i` if the foreground ends there, otherwise 0."""
    pixel = flags(cells, lane, i)
    return pixel if pixel & ~flags(cells, lane, i + outward) & ON else 0


@inner
def _residual(cells: np.ndarray, side: Side, t: int, drift: float, tolerance: float) -> float:
    """Offset of the nearest edge from the side. One that another stroke owns is buried."""
    t -= side.lag
    band, outward = side.band, side.outward
    lane = lane_at(side.frame, t, nearest(side.other.centre + side.other.slope * t))
    expected = band.centre + drift + band.slope * t + outward * (band.half - 0.5)
    i = nearest(expected)
    edge = _edge(cells, lane, i, outward)
    if edge:
        return BURIED if edge & COVERED else i - expected
    hop, j = (1 if expected > i else -1), i
    while True:
        j += hop
        if abs(j - expected) > tolerance:
            return BURIED if flags(cells, lane, i) & (ON | MISSING) else ABSENT
        edge = _edge(cells, lane, j, outward)
        if edge:
            return BURIED if edge & COVERED else j - expected
        hop = -hop - 1 if hop > 0 else 1 - hop


@inner
def grain_of(stroke: Stroke) -> float:
    """The size of the stroke's finest true detail: a pixel, or more if its sides are rough."""
    return max(1.0, 1.5 * stroke.roughness)


@inner
def stride_of(stroke: Stroke) -> int:
    return max(1, int(0.5 * stroke.bands[0].half + 0.3))


@inner
def walk(
    raster: Raster,
    stroke: Stroke,
    limits: tuple[int, int],
    tolerance: float,
    max_gap: float,
    log: np.ndarray,
) -> tuple[int, int, float]:
    """Walk both ways from the stroke's middle until it is lost, or the `limits` are passed.

    Gives the first and last row of the best stretch in the log, and its worth in steps.
    A negative `max_gap` leaves the longest gap to the stroke's own width and roughness.
    """
    sides = _sides(raster, stroke, 0) + _sides(raster, stroke, 1)
    frame, count = sides[0].frame, 2 * raster.dims - 2
    step_length = norm(stride_vector(raster, stroke))
    width, grain = width_of(raster, stroke), grain_of(stroke)
    usual_gap = 4.2 * grain * raster.spacing[stroke.major] / step_length
    longest_gap = usual_gap if max_gap < 0 else max_gap / step_length + 1e-6
    # A break across a wide stroke is more background, and so more evidence, than across a thin one.
    break_weight = max(1.0, math.sqrt(width / grain) / 1.5) if max_gap < 0 else 1.0
    absent_cost = min(1.0, (usual_gap / longest_gap) ** 2)
    patience = 2.0 * usual_gap + 1.0 * width / step_length
    stride, thick = stride_of(stroke), stroke.bands[0].half > 1.2
    middle, origin = (stroke.first + stroke.last) // 2, len(log) // 2
    first_row = last_row = origin
    bend = 0.0
    if raster.dims == 2:
        bend = min(0.012 * (stroke.last - stroke.first), 0.5 + 1.0 * stroke.bands[0].half)
    agility = 0.5 / (3.0 + 2 * stroke.bands[0].half)
    for heading in (1, -1):
        t, row = (middle, origin) if heading == 1 else (middle - stride, origin - 1)
        behind = gap = drift = 0.0
        while max(limits[0], 0) <= t <= min(limits[1], frame.sizes[0] - 1):
            worth, pull, seen, absent = 0.0, 0.0, 0, 0
            for k in range(4):
                if k < count:
                    residual = _residual(raster.cells, sides[k], t, drift, tolerance)
                    log[row, RESIDUALS + k] = residual + drift
                    if residual == ABSENT:
                        worth, absent = worth - absent_cost, absent + 1
                    elif residual == BURIED:
                        worth -= 0.2
                    else:
                        worth += 1 - 0.5 * (residual / tolerance) ** 2
                        seen, pull = seen + 1, pull + residual
            worth /= count
            hollow = (thick or not seen) and not on_axis(raster, frame, stroke, t)
            step = 1
            while step < stride and on_axis(raster, frame, stroke, t + heading * step):
                step += 1
            if hollow and thick:
                worth = max(worth - 0.7, -absent_cost)
            if seen == count:
                drift = min(max(drift + agility * step * pull, -bend), bend)
            if seen:
                gap = max(gap - step, 0.0) if max_gap < 0 else 0.0
            elif hollow or absent == count:
                gap += step * (break_weight if hollow else 1.0)
            log[row, STEP], log[row, WORTH] = t, worth * step
            first_row, last_row = min(first_row, row), max(last_row, row)
            behind = max(behind - worth * step, 0.0)
            if gap > longest_gap or behind > patience:
                break
            t, row = t + heading * step, row + heading
    return _best_stretch(log, first_row, last_row)


@inner
def _best_stretch(log: np.ndarray, first_row: int, last_row: int) -> tuple[int, int, float]:
    best, start, worth = (first_row, first_row, 0.0), first_row, 0.0
    for row in range(first_row, last_row + 1):
        if worth <= 0:
            start, worth = row, 0.0
        worth += log[row, WORTH]
        if worth > best[2]:
            best = start, row, worth
    return best


@inner
def _refitted_band(
    raster: Raster, stroke: Stroke, k: int, log: np.ndarray, rows: tuple[int, int], scale: float
) -> tuple[Band, float]:
    """Two parallel lines through the edges seen along minor axis `k`, and their mean square."""
    band, middle = stroke.bands[k], log[(rows[0] + rows[1]) // 2, STEP]
    total = spread = covariance = squares = 0.0
    low = high = (0.0, 0.0)
    for side in _sides(raster, stroke, k):
        n = sum_t = sum_r = 0.0
        for row in range(rows[0], rows[1] + 1):
            r, t = log[row, RESIDUALS + 2 * k + (side.outward > 0)], log[row, STEP] - middle
            if abs(r) < np.inf:
                w = 1 / (1 + (r / scale) ** 2) ** 2
                n, sum_t, sum_r = n + w, sum_t + w * t, sum_r + w * r
                spread, covariance = spread + w * t * t, covariance + w * t * r
                squares += w * r * r
        mean_t, mean_r = sum_t / max(n, 1e-9), sum_r / max(n, 1e-9)
        total, spread = total + n, spread - sum_t * mean_t
        covariance, squares = covariance - sum_t * mean_r, squares - sum_r * mean_r
        low, high = high, (mean_t + middle - side.lag, mean_r)
    turn = covariance / spread if spread > 0.1 else 0.0
    shift_low, shift_high = low[1] - turn * low[0], high[1] - turn * high[0]
    half = max(band.half + (shift_high - shift_low) / 2, 0.5)
    band = Band(band.centre + (shift_low + shift_high) / 2, band.slope + turn, half)
    return band, max(squares - turn * covariance, 0.0) / max(total - 2, 1.0)


@inner
def refitted(
    raster: Raster, stroke: Stroke, log: np.ndarray, stretch: tuple[int, int, float], scale: float
) -> Stroke:
    """The stroke that fits the edges seen along a stretch of a walk."""
    first_row, last_row, worth = stretch
    u, mean_square = _refitted_band(raster, stroke, 0, log, (first_row, last_row), scale)
    v = stroke.bands[1]
    if raster.dims == 3:
        v, mean_square_v = _refitted_band(raster, stroke, 1, log, (first_row, last_row), scale)
        mean_square = (mean_square + mean_square_v) / 2
    first, last = int(log[first_row, STEP]), int(log[last_row, STEP])
    score = worth * norm(stride_vector(raster, stroke))
    return Stroke(stroke.major, first, last, (u, v), math.sqrt(mean_square), score)


@inner
def tolerance_of(stroke: Stroke) -> float:
    """How far from a side an edge may lie and still be that side's."""
    return min(max(3.3 * stroke.roughness, 1.3), 1.2 + 0.6 * stroke.bands[0].half)


@inner
def grown(raster: Raster, section: Stroke, max_gap: float, log: np.ndarray) -> Stroke:
    """Grow one cross-section into a stroke, by walks that reach ever further. Score 0 if none."""
    stroke, stride = section, stride_of(section)
    reach = stride
    tolerance = 0.4 + stride * raster.spacing[section.major]  # the slope is not known yet
    for stage in range(12):
        middle = (stroke.first + stroke.last) // 2
        stretch = walk(raster, stroke, (middle - reach, middle + reach), tolerance, max_gap, log)
        before, stroke = (
            stroke,
            refitted(raster, stroke, log, stretch, tolerance * (1.0 if stage else 9.0)),
        )
        if stage < 2 and stretch[2] < 0.8 * reach + 0.5 * stride:
            return Stroke(stroke.major, middle, middle, stroke.bands, 0.0, 0.0)
        if stage >= 2 and stroke.score < 1.02 * before.score:
            return stroke
        tolerance = tolerance_of(stroke)
        if stage < 2:
            tolerance = max(tolerance, 1.2 + 0.1 * stroke.bands[0].half)
        reach *= 3 if stage < 2 else 6
    return stroke
