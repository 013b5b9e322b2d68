"""Small rings, such as the outlines of round particles, whose short stretches look straight."""

import math

import numpy as np

from ..geometry.raster import ON, RING, Lane, Raster, flags, nearest
from ..kernels import inline, inner, kernel
from ..mixture.segment import Segment, end_of, load

_WIDEST = 15.0  # radius, in widths; along a wider curve, straight pieces are worth having
_LOOKS, _MISSES = 24, 0.2
# Each look is far round from the last, so that a wrong circle is given up after a few.
_TURNS = 2 * np.pi * 7 * np.arange(_LOOKS) / _LOOKS
_SINES, _COSINES = np.sin(_TURNS), np.cos(_TURNS)


@kernel
def on_rings(raster: Raster, table: np.ndarray) -> np.ndarray:
    """Which segments are chords of a ring in a plane mask."""
    found = np.zeros(len(table), np.bool_)
    if raster.dims == 2:
        for row in table:
            chord = load(row)
            if _runs_on(raster, chord, -1.0) and _runs_on(raster, chord, 1.0):
                for side in (-1.0, 1.0):
                    if not _is_marked(raster, chord):
                        _seek_ring(raster, chord, side)
        for j in range(len(table)):
            found[j] = _is_marked(raster, load(table[j]))
    return found


@inner
def _runs_on(raster: Raster, chord: Segment, end: float) -> bool:
    """Whether there is foreground just past an end, straight on or to either side."""
    (_, y, x), (_, dy, dx) = end_of(chord, end * (1 + 1.5 / chord.half)), chord.axis
    found = 0
    for aside in (-1.0, -0.5, 0.0, 0.5, 1.0):
        found |= _is_on(
            raster, y + aside * (chord.width + 1) * dx, x - aside * (chord.width + 1) * dy
        )
    return found != 0


@inner
def _is_marked(raster: Raster, chord: Segment) -> bool:
    for share in (-0.7, -0.25, 0.25, 0.7):
        _, y, x = end_of(chord, share)
        if not _flags_at(raster, y, x) & RING:
            return False
    return True


@inner
def _seek_ring(raster: Raster, chord: Segment, side: float) -> None:
    """Mark a ring whose far side is where a ray from the chord's middle meets foreground."""
    (_, y, x), (_, dy, dx) = chord.centre, chord.axis
    least = max(1.5 + chord.width, chord.half**2 / (4 + chord.width))
    run = walls = 0
    for reach in range(int(2 * least), int(2 * _WIDEST * max(chord.width, 2.0))):
        if _is_on(raster, y + side * reach * dx, x - side * reach * dy):
            run += 1
        elif run:
            across = reach - (run + 1) / 2
            bow = chord.half**2 / (3 * across)  # how far the chord lies within its arc
            radius = (across + bow) / 2
            for tilt in (0.0, -0.07, 0.07):
                inward = side * (dx - tilt * dy), -side * (dy + tilt * dx)
                centre = y + (radius - bow) * inward[0], x + (radius - bow) * inward[1]
                if _is_ring(raster, centre, radius, chord.width) and _bows(raster, chord, centre):
                    _mark(raster, centre, radius, chord.width)
                    return
            run, walls = 0, walls + 1
            if walls == 2:  # one other stroke may pass through the ring
                return


@inline
def _is_on(raster: Raster, row: float, column: float) -> int:
    return _flags_at(raster, row, column) & ON


@inline
def _flags_at(raster: Raster, row: float, column: float) -> int:
    inside = 0 <= nearest(row) < raster.shape[1]
    lane = Lane(nearest(row) * raster.strides[1], 1, raster.shape[2] * inside)
    return flags(raster.cells, lane, nearest(column))


@inner
def _is_ring(raster: Raster, centre: tuple[float, float], radius: float, width: float) -> bool:
    """Whether foreground runs round a circle, with background beside it."""
    (y, x), misses, flank = centre, 0.0, width / 2 + 1.7
    for k in range(_LOOKS):
        dy, dx, on, beside = _SINES[k], _COSINES[k], 0, 0
        for r in (radius - 0.5, radius + 0.5):
            on |= _is_on(raster, y + r * dy, x + r * dx)
        for r in (radius - flank, radius + flank):
            beside |= on and _is_on(raster, y + r * dy, x + r * dx)
        misses += 1 - on + 0.5 * beside
        if misses > min(1.2 + 0.3 * k, _MISSES * _LOOKS):
            return False
    return True


@inner
def _bows(raster: Raster, chord: Segment, centre: tuple[float, float]) -> bool:
    """Whether a chord's pixels keep closer to a circle than to its axis, unlike a polygon's."""
    (_, y, x), (_, dy, dx), reach = chord.centre, chord.axis, int(chord.half + chord.width)
    count = aside = aside2 = radial = radial2 = 0.0
    for row in range(nearest(y) - reach, nearest(y) + reach + 1):
        for col in range(nearest(x) - reach, nearest(x) + reach + 1):
            along, across = (row - y) * dy + (col - x) * dx, (row - y) * dx - (col - x) * dy
            is_own = abs(along) < 0.8 * chord.half and abs(across) < chord.width / 2 + 1.5
            if is_own and _is_on(raster, row, col):
                r = math.hypot(row - centre[0], col - centre[1])
                count, aside, aside2 = count + 1, aside + across, aside2 + across**2
                radial, radial2 = radial + r, radial2 + r**2
    return (aside2 - aside**2 / count) - (radial2 - radial**2 / count) > 0.05 * count


@inner
def _mark(raster: Raster, centre: tuple[float, float], radius: float, width: float) -> None:
    (y, x), band = centre, width / 2 + 1
    reach = radius + band
    for row in range(max(nearest(y - reach), 0), min(nearest(y + reach) + 1, raster.shape[1])):
        for col in range(max(nearest(x - reach), 0), min(nearest(x + reach) + 1, raster.shape[2])):
            if (radius - band) ** 2 < (row - y) ** 2 + (col - x) ** 2 < reach**2:
                raster.cells[row * raster.strides[1] + col] |= RING
