"""Looking for the edges of the foreground where the sides of a stroke should be.

A side is seen (an edge is near), buried (under other foreground, as at a crossing) or absent.
"""

from typing import NamedTuple

import numpy as np

from ..geometry.raster import COVERED, MISSING, ON, Lane, Raster, flags, nearest
from ..kernels import inline, inner
from .stroke import Band, Frame, Stroke, frame_of, lane_at, lean

BURIED, ABSENT = np.inf, -np.inf


class Sides(NamedTuple):
    """The two sides of a stroke along one minor axis."""

    frame: Frame
    band: Band
    other: Band
    lag: int  # steps by which they are read early and late, to cross the stroke squarely


@inline
def sides_of(raster: Raster, stroke: Stroke, k: int) -> Sides:
    band = stroke.bands[k]
    lag = nearest(band.half * lean(raster, stroke, k)) if abs(band.half * band.slope) > 0.3 else 0
    return Sides(frame_of(raster, stroke.major, k), band, stroke.bands[1 - k], lag)


@inline
def _edge(cells: np.ndarray, lane: Lane, i: int, outward: int) -> int:
    """The flags of pixel `i` if the foreground ends there, otherwise 0."""
    pixel = flags(cells, lane, i)
    return pixel if pixel & ~flags(cells, lane, i + outward) & ON else 0


@inline
def _residual(
    cells: np.ndarray, sides: Sides, outward: int, t: int, drift: float, tolerance: float
) -> float:
    t -= outward * sides.lag
    band, other = sides.band, sides.other
    lane = lane_at(sides.frame, t, nearest(other.centre + other.slope * t))
    expected = band.centre + band.slope * t + outward * (band.half - 0.5) + drift
    i = j = nearest(expected)
    hop = 1 if expected > i else -1
    while abs(j - expected) <= tolerance:
        edge = _edge(cells, lane, j, outward)
        if edge:
            return BURIED if edge & COVERED else j - expected
        j, hop = j + hop, -hop - 1 if hop > 0 else 1 - hop
    return BURIED if flags(cells, lane, i) & (ON | MISSING) else ABSENT


@inline
def residuals(
    cells: np.ndarray, sides: Sides, t: int, drift: float, tolerance: float
) -> tuple[float, float]:
    """Offsets of the nearest edges from both sides, moved over by `drift`, at step `t`.

    An edge that a chosen stroke has covered counts as buried. So does one at the image's border,
    unless the other side is seen: else any blob that the border cuts would have a straight side.
    """
    low = _residual(cells, sides, -1, t, drift, tolerance)
    high = _residual(cells, sides, 1, t, drift, tolerance)
    if is_seen(low) != is_seen(high) and _touches_border(sides, t, drift, tolerance, is_seen(low)):
        return (BURIED, high) if is_seen(low) else (low, BURIED)
    if sides.frame.sizes[2] > 1 and sides.other.half < 1.1 and max(low, high) == ABSENT:
        return _in_next_lanes(cells, sides, t, drift, tolerance)
    return low, high


@inline
def _touches_border(sides: Sides, t: int, drift: float, tolerance: float, low: bool) -> bool:
    centre, reach = sides.band.centre + sides.band.slope * t + drift, sides.band.half + tolerance
    return centre < reach if low else centre + reach > sides.frame.sizes[1] - 1


@inner
def _in_next_lanes(
    cells: np.ndarray, sides: Sides, t: int, drift: float, tolerance: float
) -> tuple[float, float]:
    """In a volume, a hairline that is a voxel off misses its lane altogether."""
    for offset in (-1.0, 1.0):
        low = _residual(cells, beside(sides, offset), -1, t, drift, tolerance)
        high = _residual(cells, beside(sides, offset), 1, t, drift, tolerance)
        if is_seen(low + high):
            return low, high
    return ABSENT, ABSENT


@inline
def beside(sides: Sides, offset: float) -> Sides:
    """The same sides, read in lanes moved along the other minor axis."""
    centre, slope, half = sides.other
    return Sides(sides.frame, sides.band, Band(centre + offset, slope, half), sides.lag)


@inline
def is_seen(residual: float) -> bool:
    return abs(residual) < np.inf
