"""The pixels of a ridge: those more than half way up from its ground to its crest."""

from typing import NamedTuple

import numpy as np

from ..kernels import inline, inner, kernel
from .windows import (
    FLANK,
    LENGTH,
    REACH,
    SUREST,
    Level,
    Window,
    further_on,
    is_claimed,
    place,
    sample,
    shared_slope,
    spread,
    value_at,
    window_at,
)

_FAR = 3 * REACH  # the furthest that a window paints, through a crossing
_INSIDE = 4  # steps from a window's middle that are clear of the tips, if it has neighbours
_MOMENT = sum(step**2 for step in range(-REACH, REACH + 1))


class _Ridge(NamedTuple):
    """The half-way level is `half + rise * along + tilt * across`, less `skew` on the left."""

    half: float
    rise: float
    tilt: float
    skew: float
    height: float
    breadth: float  # from the crest to where painting stops
    is_inside: bool  # whether the ridge goes on at both ends


@kernel
def survey(
    level: Level, scores: np.ndarray, turns: np.ndarray, chosen: np.ndarray, heights: np.ndarray
) -> None:
    """Set `heights` for the windows that have these flat indices."""
    tracks = np.empty((5, LENGTH))
    for index in chosen:
        r, c = divmod(index, scores.shape[1])
        cut = sample(level.sharp, level.zoom, window_at(scores, turns, r, c)[1], tracks)
        heights[r, c] = (cut.left + max(cut.far_left, 0) + cut.right + max(cut.far_right, 0)) / 2


@kernel
def paint(
    level: Level,
    scores: np.ndarray,
    turns: np.ndarray,
    heights: np.ndarray,
    chosen: np.ndarray,
    out: np.ndarray,
) -> None:
    """Write the score of each window that has one of these flat indices on its pixels in `out`."""
    tracks, levels = np.empty((5, LENGTH)), np.empty(2 * _FAR + 1)
    for index in chosen:
        r, c = divmod(index, scores.shape[1])
        _, window = window_at(scores, turns, r, c)
        cut, height = sample(level.sharp, level.zoom, window, tracks), float(heights[r, c])
        behind = further_on(heights, turns, r, c, -REACH)
        ahead = further_on(heights, turns, r, c, REACH)
        # A window that hangs over a tip is too low to go by.
        half = cut.crest - height + max(height, 0.9 * max(behind, ahead)) / 2
        rise = shared_slope(_rise(tracks[0]), _rise(tracks[4]))
        skew = (cut.left + max(cut.far_left, 0) - height) / 2
        breadth = FLANK * (1 + min(max(spread(cut), 0.0), 1.0) / 2)
        if height > 0 and breadth > 0:  # not so if `sharp` lacks values that `smooth` has
            ridge = _Ridge(half, rise, cut.tilt, skew, height, breadth, min(behind, ahead) > 0)
            first, last = -_extent(level, window, ridge, -1), _extent(level, window, ridge, 1)
            for along in range(first, last + 1):
                levels[_FAR + along] = _half_level(level, window, ridge, along)
            _fill(level, window, ridge, levels, first, last, out)


@inner
def _rise(track: np.ndarray) -> float:
    total = 0.0
    for step in range(LENGTH):
        total += (step - REACH) * track[step]
    return total / _MOMENT


@inner
def _sharp_at(level: Level, window: Window, along: float, across: float) -> float:
    row, col = place(window, along, across)
    return value_at(level.sharp, level.zoom * row, level.zoom * col)


@inner
def _extent(level: Level, window: Window, ridge: _Ridge, sign: int) -> int:
    """How far to paint: past the window, if the crest stays high and comes out with free sides."""
    last = REACH
    for step in range(REACH - 2, _FAR + 1):
        along = float(sign * step)
        half = ridge.half + ridge.rise * along
        if not _sharp_at(level, window, along, 0.0) > half:
            break
        left = _sharp_at(level, window, along, -1.5 * FLANK)
        if not (left > half or _sharp_at(level, window, along, 1.5 * FLANK) > half):
            last = max(last, step)
    return last


@inner
def _half_level(level: Level, window: Window, ridge: _Ridge, along: int) -> float:
    """The level to paint above at one step. It sinks where a ridge dims, to keep it whole."""
    claimed = 0
    for step in range(along - 2, along + 3):
        claimed += is_claimed(level, window, step)
    if claimed == 5:  # a finer ridge that runs along this one, not across it
        return np.inf
    half = ridge.half + ridge.rise * along
    if ridge.is_inside and abs(along) <= _INSIDE:
        dimming = half + ridge.height / 2 - _sharp_at(level, window, float(along), 0.0)
        if dimming > ridge.height / 3:
            return half - min(dimming, ridge.height / 2) / 2
    return half


@inline
def _span(middle: float, reach: float, scale: int, size: int) -> tuple[int, int]:
    return max(int((middle - reach) * scale), 0), min(int((middle + reach) * scale) + 1, size)


@inner
def _fill(
    level: Level,
    window: Window,
    ridge: _Ridge,
    levels: np.ndarray,
    first: int,
    last: int,
    out: np.ndarray,
) -> None:
    scale, sin, cos, length = level.scale, window.sin, window.cos, (last - first + 1) / 2
    row, col = place(window, (first + last) / 2, 0.0)
    top, bottom = _span(row, length * abs(sin) + ridge.breadth * abs(cos), scale, len(out))
    left, right = _span(col, length * abs(cos) + ridge.breadth * abs(sin), scale, out.shape[1])
    for r in range(top, bottom):
        for c in range(left, right):
            down, aside = r / scale - window.row, c / scale - window.col
            along, across = round(down * sin + aside * cos), down * cos - aside * sin
            if out[r, c] or abs(across) > ridge.breadth or not first <= along <= last:
                continue
            half = levels[_FAR + along] + ridge.tilt * across
            half += -ridge.skew if across < 0 else ridge.skew
            if value_at(level.sharp, r * level.zoom / scale, c * level.zoom / scale) > half:
                out[r, c] = min(max(window.score, 1), SUREST)
