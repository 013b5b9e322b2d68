"""The pixels of a ridge: those more than half way up from its ground to its crest."""

from typing import NamedTuple

import numpy as np

from ..core.kernels import inline, inner, kernel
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

_FAR = 4 * REACH  # the furthest that a window paints, through a crossing
_HALF = 0.55  # a little over, since blur and overlapping windows both widen a ridge
_CLEAR = 1.5 * FLANK  # from the crest to where a side must be free
_INSIDE = 4  # steps from a window's middle that are clear of the tips, if it has neighbours
_NEIGHBOURS = (-2 * REACH, -REACH, REACH, 2 * REACH)
_VEERS = (0.0, -0.065, 0.065)  # radians, to fill in between the directions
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
    tracks, levels, near = np.empty((5, LENGTH)), np.empty(2 * _FAR + 1), np.empty(4)
    for index in chosen:
        r, c = divmod(index, scores.shape[1])
        _, window = window_at(scores, turns, r, c)
        cut, height = sample(level.sharp, level.zoom, window, tracks), float(heights[r, c])
        for k in range(4):
            near[k] = further_on(heights, turns, r, c, _NEIGHBOURS[k])
        tallest = max(height, 0.9 * max(near[1], near[2]), 0.8 * max(near[0], near[3]))
        is_inside = max(min(near[1], near[2]), min(near[0], near[3])) > 0.6 * tallest
        ridge = _Ridge(
            # A window that hangs over a tip is too low to go by.
            cut.crest - height + _HALF * (height if is_inside else tallest),
            shared_slope(_rise(tracks[0]), _rise(tracks[4])),
            cut.tilt,
            (cut.left + max(cut.far_left, 0) - height) / 2,
            height,
            FLANK * (1 + min(max(spread(cut), 0.0), 1.0) / 2),
            is_inside,
        )
        if not (height > 0 and ridge.breadth > 0):  # as where `sharp` lacks values
            continue
        _fill(level, window, ridge, levels, -REACH, REACH, out)
        for sign, next_height in ((-1, near[0]), (1, near[3])):
            if next_height == 0:
                _prolong(level, window, ridge, levels, sign, out)


@inner
def _prolong(
    level: Level, window: Window, ridge: _Ridge, levels: np.ndarray, sign: int, out: np.ndarray
) -> None:
    """Paint on through a crossing, where no window looks like a ridge."""
    best, furthest = (window, ridge), REACH
    for veer in _VEERS:
        sin, cos = window.sin + veer * window.cos, window.cos - veer * window.sin
        rise, tilt = ridge.rise + veer * ridge.tilt, ridge.tilt - veer * ridge.rise
        turned = (
            Window(window.row, window.col, sin, cos, window.score),
            _Ridge(ridge.half, rise, tilt, ridge.skew, ridge.height, ridge.breadth, False),
        )
        extent = _extent(level, turned[0], turned[1], sign)
        if extent > furthest:
            best, furthest = turned, extent
    if furthest > REACH:
        near, far = sign * REACH, sign * furthest
        _fill(level, best[0], best[1], levels, min(near, far), max(near, far), out)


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
        left = _sharp_at(level, window, along, -_CLEAR) + _CLEAR * ridge.tilt
        right = _sharp_at(level, window, along, _CLEAR) - _CLEAR * ridge.tilt
        if not (left > half or right > half):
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
        dimming = half + (1 - _HALF) * ridge.height - _sharp_at(level, window, float(along), 0.0)
        if dimming > ridge.height / 3:
            return half - _HALF * min(dimming, 0.6 * ridge.height)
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
    for along in range(first, last + 1):
        levels[_FAR + along] = _half_level(level, window, ridge, along)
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
