"""Growing one cross-section into a stroke: walk, fit the edges seen, and walk further."""

import math

import numpy as np

from ..geometry.raster import Raster
from ..geometry.vectors import norm
from ..kernels import inner
from .sides import ABSENT, is_seen, residuals, sides_of
from .stroke import Band, Stroke, stride_vector
from .walk import RESIDUALS, STEP, Stretch, stride_of, tolerance_of, walk

_FIRST_LOOKS = 3  # each way


@inner
def _aimed(raster: Raster, section: Stroke, lax: bool) -> Stroke:
    """A short stroke, from following a cross-section a few strides. Score 0 if it leads nowhere."""
    sides_u, sides_v, stride = (
        sides_of(raster, section, 0),
        sides_of(raster, section, 1),
        stride_of(section),
    )
    tolerance = (
        0.4 + stride * raster.spacing[section.major] + 0.3 * (section.bands[0].half - 0.5) * lax
    )  # the slope is not known yet
    ahead = back = (0, 0.0, 0.0)
    for heading in range(1, -2, -2):
        t, u, v = 0, 0.0, 0.0
        while abs(t) < _FIRST_LOOKS * stride:
            at, c, d = section.first + t + heading * stride, 0.0, 0.0
            a, b = residuals(raster.cells, sides_u, at, u, tolerance)
            if raster.dims == 3:
                c, d = residuals(raster.cells, sides_v, at, v, tolerance)
            if not is_seen(a + b + c + d):
                break
            t, u, v = t + heading * stride, u + (a + b) / 2, v + (c + d) / 2
        ahead, back = back, (t, u, v)
        if t == 0:
            break
    steps, middle = ahead[0] - back[0], section.first + (ahead[0] + back[0]) / 2
    if back[0] == 0 or steps < (2.0 if lax and stride > 1 else 2.7) * stride:
        return Stroke(section.major, 0, 0, section.bands, 0.0, 0.0, 0.0)
    bands = (
        _through(section.bands[0], middle, ahead[1], back[1], steps),
        _through(section.bands[1], middle, ahead[2], back[2], steps),
    )
    return Stroke(
        section.major, section.first + back[0], section.first + ahead[0], bands, 0.0, 0.0, 1.0
    )


@inner
def _through(flat: Band, middle: float, ahead: float, back: float, steps: int) -> Band:
    slope = (ahead - back) / steps
    return Band(flat.centre + (ahead + back) / 3 - slope * middle, slope, flat.half)


@inner
def _refitted_band(
    raster: Raster, stroke: Stroke, k: int, log: np.ndarray, stretch: Stretch, scale: float
) -> tuple[Band, float]:
    """Two parallel lines through the edges seen along minor axis `k`, and their mean square.

    Edges far off, compared with `scale`, weigh little.
    """
    band, lag, middle = (
        stroke.bands[k],
        sides_of(raster, stroke, k).lag,
        log[stretch.first_row, STEP],
    )
    total = spread = covariance = squares = 0.0
    low = high = (0.0, 0.0)
    for side in range(2):
        n = sum_t = sum_r = 0.0
        for row in range(stretch.first_row, stretch.last_row + 1):
            entry = log[np.uint64(row)]
            r, t = min(max(entry[RESIDUALS + 2 * k + side], -1e9), 1e9), entry[STEP] - middle
            w = 1 / (1 + (r / scale) ** 2) ** 2
            n, sum_t, sum_r = n + w, sum_t + w * t, sum_r + w * r
            spread, covariance, squares = (
                spread + w * t * t,
                covariance + w * t * r,
                squares + w * r * r,
            )
        mean_t, mean_r = sum_t / max(n, 1e-9), sum_r / max(n, 1e-9)
        total, spread = total + n, spread - sum_t * mean_t
        covariance, squares = covariance - sum_t * mean_r, squares - sum_r * mean_r
        low, high = high, (mean_t + middle - (2 * side - 1) * lag, mean_r)
    turn = covariance / spread if spread > 0.1 else 0.0
    shift_low, shift_high = low[1] - turn * low[0], high[1] - turn * high[0]
    half = max(band.half + (shift_high - shift_low) / 2, 0.5)
    band = Band(band.centre + (shift_low + shift_high) / 2, band.slope + turn, half)
    return band, max(squares - turn * covariance, 0.0) / max(total - 2, 1.0)


@inner
def _refitted(
    raster: Raster, stroke: Stroke, log: np.ndarray, stretch: Stretch, scale: float
) -> Stroke:
    u, mean_square = _refitted_band(raster, stroke, 0, log, stretch, scale)
    v = stroke.bands[1]
    if raster.dims == 3:
        v, mean_square_v = _refitted_band(raster, stroke, 1, log, stretch, scale)
        mean_square = (mean_square + mean_square_v) / 2
    first, last, broken = int(log[stretch.first_row, STEP]), int(log[stretch.last_row, STEP]), 0
    for row in range(stretch.first_row, stretch.last_row):
        broken += max(log[row, RESIDUALS], log[row, RESIDUALS + 1]) == ABSENT
    score, porosity = (
        stretch.worth * norm(stride_vector(raster, stroke)),
        broken / (last - first + 1),
    )
    return Stroke(stroke.major, first, last, (u, v), math.sqrt(mean_square), porosity, score)


@inner
def _swing(before: Stroke, after: Stroke) -> float:
    """How far a refit moved the stroke's sides, at whichever end they moved more."""
    swing = 0.0
    for k in range(2):
        a, b = before.bands[k], after.bands[k]
        for t in (after.first, after.last):
            swing = max(
                swing, abs(b.centre - a.centre + (b.slope - a.slope) * t) + abs(b.half - a.half)
            )
    return swing


@inner
def grown(raster: Raster, section: Stroke, max_gap: float, lax: bool, log: np.ndarray) -> Stroke:
    """The stroke that a cross-section belongs to; its score is 0 if there is none."""
    stroke, reach = _aimed(raster, section, lax), int(9.0) * stride_of(section)
    tolerance = 1.2 + (0.4 if lax else 0.1) * section.bands[0].half
    for _ in range(10):
        if stroke.score <= 0:
            break
        middle, before = (stroke.first + stroke.last) // 2, stroke
        stretch = walk(raster, stroke, (middle - reach, middle + reach), tolerance, max_gap, log)
        stroke = _refitted(raster, stroke, log, stretch, tolerance)
        room = reach - max(middle - stroke.first, stroke.last - middle)
        alike = _swing(before, stroke) < 0.3 * tolerance and tolerance_of(stroke) < 1.15 * tolerance
        alike &= stroke.porosity < before.porosity + 0.03
        if stroke.score < 1.05 * before.score or (alike and room > 2 + stride_of(before)):
            break
        tolerance, reach = tolerance_of(stroke), int(6.0) * reach
    return stroke
