"""Growing one cross-section into a stroke: walk, fit the edges seen, and walk further."""

import numpy as np

from ..geometry.raster import Raster
from ..kernels import inline, inner
from .edge_fit import is_arc, refitted
from .sides import Sides, beside, is_seen, residuals, sides_of
from .stroke import Band, Stroke, rejected
from .walk import stride_of, tolerance_of, walk

_FIRST_LOOKS = 3  # each way


@inline
def _drift(
    raster: Raster, u: Sides, v: Sides, t: int, drift: tuple[float, float], tolerance: float
) -> tuple[float, float]:
    """How much further the cross-section has moved along each minor axis by step `t`."""
    a, b = residuals(raster.cells, beside(u, drift[1]), t, drift[0], tolerance)
    if raster.dims == 2 or not is_seen(a + b):
        return (a + b) / 2, 0.0
    c, d = residuals(raster.cells, beside(v, drift[0] + (a + b) / 2), t, drift[1], tolerance)
    return (a + b) / 2, (c + d) / 2


@inner
def _aimed(raster: Raster, section: Stroke, lax: bool) -> Stroke:
    """A short stroke, from following a cross-section a few strides. Score 0 if it leads nowhere."""
    sides_u, sides_v = sides_of(raster, section, 0), sides_of(raster, section, 1)
    stride = stride_of(section)
    tolerance = 0.4 + stride * raster.spacing[section.major]  # any slope up to 45 degrees
    if lax:
        tolerance += 0.3 * (section.bands[0].half - 0.5)
    ahead = back = (0, 0.0, 0.0)
    for heading in range(1, -2, -2):
        t, u, v = 0, 0.0, 0.0
        while abs(t) < _FIRST_LOOKS * stride:
            at = section.first + t + heading * stride
            du, dv = _drift(raster, sides_u, sides_v, at, (u, v), tolerance)
            if not is_seen(du + dv):
                break
            t, u, v = t + heading * stride, u + du, v + dv
        ahead, back = back, (t, u, v)
        if t == 0:
            break
    steps, middle = ahead[0] - back[0], section.first + (ahead[0] + back[0]) / 2
    if back[0] == 0 or steps < (2 if lax and stride > 1 else 3) * stride:
        return rejected(section)
    bands = (
        _through(section.bands[0], middle, ahead[1], back[1], steps),
        _through(section.bands[1], middle, ahead[2], back[2], steps),
    )
    first, last = section.first + back[0], section.first + ahead[0]
    return Stroke(section.major, first, last, bands, 0.0, 0.0, 1.0)


@inner
def _through(flat: Band, middle: float, ahead: float, back: float, steps: int) -> Band:
    slope = (ahead - back) / steps
    return Band(flat.centre + (ahead + back) / 3 - slope * middle, slope, flat.half)


@inner
def _swing(before: Stroke, after: Stroke) -> float:
    """How far a refit moved the stroke's sides, at whichever end they moved more."""
    swing = 0.0
    for k in range(2):
        a, b = before.bands[k], after.bands[k]
        for t in (after.first, after.last):
            sideways = b.centre - a.centre + (b.slope - a.slope) * t
            swing = max(swing, abs(sideways) + abs(b.half - a.half))
    return swing


@inner
def grown(raster: Raster, section: Stroke, max_gap: float, lax: bool, log: np.ndarray) -> Stroke:
    """The stroke that a cross-section belongs to; its score is 0 if there is none."""
    stroke, reach = _aimed(raster, section, lax), 9 * stride_of(section)
    tolerance = 1.2 + (0.4 if lax else 0.1) * section.bands[0].half
    for _ in range(10):
        if stroke.score <= 0:
            break
        middle, before = (stroke.first + stroke.last) // 2, stroke
        stretch = walk(raster, stroke, (middle - reach, middle + reach), tolerance, max_gap, log)
        stroke = refitted(raster, stroke, log, stretch, tolerance)
        room = reach - max(middle - stroke.first, stroke.last - middle)
        # Another walk would see the same if this one ended by itself and changed little.
        alike = _swing(before, stroke) < 0.3 * tolerance and tolerance_of(stroke) < 1.15 * tolerance
        alike &= stroke.porosity < before.porosity + 0.03
        if stroke.score < 1.05 * before.score or (alike and room > 2 + stride_of(before)):
            return rejected(stroke) if is_arc(log, stretch, stroke.bands[0].half) else stroke
        tolerance, reach = tolerance_of(stroke), 6 * reach
    return stroke
