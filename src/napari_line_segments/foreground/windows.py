"""A short straight window that may lie along a ridge, and the profile across it.

Lengths are in the pixels of one level of a pyramid, where the blur is one pixel.
"""

import math
from typing import NamedTuple

import numpy as np

from ..core.kernels import inline, inner

DIRECTIONS = 16
SINES = np.sin(np.pi * np.arange(DIRECTIONS) / DIRECTIONS)
COSINES = np.cos(np.pi * np.arange(DIRECTIONS) / DIRECTIONS)
REACH = 7  # from a window's middle to its ends
LENGTH = 2 * REACH + 1
FLANK = 2.5  # from a crest to the ground beside it
SUREST = 255  # scores are kept in a byte

_BETTER = 1.8  # how much more a window must score than a finer one, to redraw its ridge


class Level(NamedTuple):
    """One scale of an image. Missing values are NaN."""

    scale: int  # the side of a pixel, in those of the image
    smooth: np.ndarray
    sharp: np.ndarray  # half as blurred, for outlines
    zoom: int  # pixels of `sharp` to one of `smooth`
    claims: np.ndarray  # the scores of the ridges that finer levels have found


class Window(NamedTuple):
    """Its middle, its direction, and its curvature over the noise."""

    row: float
    col: float
    sin: float
    cos: float
    score: float


class Profile(NamedTuple):
    """The mean cross-section of a window, with the ground's tilt taken out of its drops."""

    crest: float
    tilt: float
    left: float  # the drop from the crest to a flank
    right: float
    far_left: float  # the drop from that flank to twice as far out
    far_right: float


@inner
def window_at(scores: np.ndarray, turns: np.ndarray, r: int, c: int) -> tuple[bool, Window]:
    """Whether a pixel's window scores more than those beside it, and the window, centred."""
    sin, cos = SINES[turns[r, c]], COSINES[turns[r, c]]
    dr, dc = (1, 0) if abs(cos) > abs(sin) else (0, 1)
    before, here, after = scores[r - dr, c - dc], scores[r, c], scores[r + dr, c + dc]
    shift = (after - before) / (2 * (2 * here - before - after))
    # Windows overlap so much that every other one will do.
    is_crest = before < here >= after and (c if dr else r) % 2 == 0
    return is_crest, Window(r + shift * dr, c + shift * dc, sin, cos, float(here))


@inline
def place(window: Window, along: float, across: float) -> tuple[float, float]:
    """The row and column of a point given in a window's own frame."""
    return (
        window.row + along * window.sin + across * window.cos,
        window.col + along * window.cos - across * window.sin,
    )


@inline
def value_at(image: np.ndarray, row: float, col: float) -> float:
    """Interpolated; NaN outside the image."""
    height, width = image.shape
    if not (0 <= row <= height - 1 and 0 <= col <= width - 1) or min(height, width) < 2:
        return math.nan
    r, c = min(int(row), height - 2), min(int(col), width - 2)
    upper = image[r, c] + (col - c) * (image[r, c + 1] - image[r, c])
    lower = image[r + 1, c] + (col - c) * (image[r + 1, c + 1] - image[r + 1, c])
    return float(upper + (row - r) * (lower - upper))


@inner
def sample(image: np.ndarray, zoom: int, window: Window, tracks: np.ndarray) -> Profile:
    """Fill (5, LENGTH) `tracks`, FLANK apart. The outer two may be off the data."""
    for step in range(LENGTH):
        for track in range(5):
            row, col = place(window, step - REACH, (track - 2) * FLANK)
            tracks[track, step] = value_at(image, zoom * row, zoom * col)
        for outer, flank in ((0, 1), (4, 3)):
            if math.isnan(tracks[outer, step]):
                tracks[outer, step] = tracks[flank, step]
    left, crest, right = _mean(tracks[1]), _mean(tracks[2]), _mean(tracks[3])
    up_left, up_right = left - _mean(tracks[0]), _mean(tracks[4]) - right
    # Only a slope that both sides share is the ground's, so a step is never levelled.
    up = shared_slope(up_left, up_right)
    to_left, to_right = crest - left - up, crest - right + up
    return Profile(crest, up / FLANK, to_left, to_right, up_left - up, up - up_right)


@inline
def spread(profile: Profile) -> float:
    """The drop beyond the flanks over that to them: 0 for a hairline, 3 for a broad swell."""
    return (profile.far_left + profile.far_right) / (profile.left + profile.right)


@inline
def shared_slope(first: float, second: float) -> float:
    """The gentler of two slopes, or 0 if they are opposed."""
    return max(min(first, second), 0.0) + min(max(first, second), 0.0)


@inline
def agree(first: int, second: int) -> bool:
    """Whether two directions are the same or neighbours."""
    return (DIRECTIONS + 1 + first - second) % DIRECTIONS <= 2


@inner
def further_on(values: np.ndarray, turns: np.ndarray, r: int, c: int, along: int) -> float:
    """The greatest value among windows of like direction, about `along` from a pixel's."""
    row, col = r + round(along * SINES[turns[r, c]]), c + round(along * COSINES[turns[r, c]])
    greatest = 0.0
    for i in range(max(row - 2, 0), min(row + 3, len(values))):
        for j in range(max(col - 2, 0), min(col + 3, values.shape[1])):
            if values[i, j] > greatest and agree(turns[i, j], turns[r, c]):
                greatest = values[i, j]
    return greatest


@inner
def is_claimed(level: Level, window: Window, along: int) -> bool:
    """Whether a finer level has a ridge at this step of a window, and the better right to it."""
    for across in range(-1, 2):
        row, col = place(window, along, across)
        r, c = round(row), round(col)
        is_inside = 0 <= r < len(level.claims) and 0 <= c < level.claims.shape[1]
        if is_inside and _BETTER * level.claims[r, c] > min(window.score, SUREST):
            return True
    return False


@inner
def _mean(values: np.ndarray) -> float:
    total = 0.0
    for step in range(len(values)):
        total += values[step]
    return total / len(values)
