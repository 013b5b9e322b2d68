"""What the edges seen on a walk say of the stroke."""

import math

import numpy as np

from ..geometry.raster import Raster
from ..geometry.vectors import norm
from ..kernels import inner
from .sides import ABSENT, is_seen, sides_of
from .stroke import Band, Stroke, stride_vector
from .walk import RESIDUALS, STEP, Stretch

_MOST_BOW = 0.065  # sagitta over length; such an arc turns by 30 degrees


@inner
def _refitted_band(
    raster: Raster, stroke: Stroke, k: int, log: np.ndarray, stretch: Stretch, scale: float
) -> tuple[Band, float]:
    """Two parallel lines through the edges seen along minor axis `k`, and their mean square.

    Edges far off, compared with `scale`, weigh little.
    """
    band, lag = stroke.bands[k], sides_of(raster, stroke, k).lag
    origin = log[stretch.first_row, STEP]
    total = spread = covariance = squares = 0.0
    low = high = (0.0, 0.0)
    for side in range(2):
        n = sum_t = sum_r = 0.0
        for row in range(stretch.first_row, stretch.last_row + 1):
            entry = log[np.uint64(row)]
            r, t = min(max(entry[RESIDUALS + 2 * k + side], -1e9), 1e9), entry[STEP] - origin
            w = 1 / (1 + 1 / scale**2 * r**2) ** 2
            n, sum_t, sum_r = n + w, sum_t + w * t, sum_r + w * r
            spread, covariance = spread + w * t * t, covariance + w * t * r
            squares += w * r * r
        mean_t, mean_r = sum_t / max(n, 1e-9), sum_r / max(n, 1e-9)
        total, spread = total + n, spread - sum_t * mean_t
        covariance, squares = covariance - sum_t * mean_r, squares - sum_r * mean_r
        low, high = high, (mean_t + origin - (2 * side - 1) * lag, mean_r)
    turn = covariance / spread if spread > 0.1 else 0.0
    shift_low, shift_high = low[1] - turn * low[0], high[1] - turn * high[0]
    half = max(band.half + (shift_high - shift_low) / 2, 0.5)
    band = Band(band.centre + (shift_low + shift_high) / 2, band.slope + turn, half)
    return band, max(squares - turn * covariance, 0.0) / max(total - 2, 1.0)


@inner
def refitted(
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
    score = stretch.worth * norm(stride_vector(raster, stroke))
    porosity = broken / (last - first + 1)
    return Stroke(stroke.major, first, last, (u, v), math.sqrt(mean_square), porosity, score)


@inner
def is_arc(log: np.ndarray, stretch: Stretch, half: float) -> bool:
    """Whether the edges seen bow so much, for their length, that they are part of a tight curve."""
    first, last = log[stretch.first_row, STEP], log[stretch.last_row, STEP]
    n = sum_x = sum_xx = sum_r = sum_xr = 0.0
    for row in range(stretch.first_row, stretch.last_row + 1):
        r = (log[row, RESIDUALS] + log[row, RESIDUALS + 1]) / 2
        if is_seen(r):
            x = ((2 * log[row, STEP] - first - last) / (last - first + 1)) ** 2
            n, sum_x, sum_xx = n + 1, sum_x + x, sum_xx + x * x
            sum_r, sum_xr = sum_r + r, sum_xr + x * r
    sagitta = abs(n * sum_xr - sum_x * sum_r) / max(n * sum_xx - sum_x * sum_x, 0.05 * n * n + 1e-9)
    return bool(sagitta > max(0.3, 0.3 * half) + _MOST_BOW * (last - first))
