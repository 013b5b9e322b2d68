"""Which windows lie along ridges."""

import math

import numpy as np

from ..core.kernels import inner, kernel
from .windows import (
    COSINES,
    LENGTH,
    REACH,
    SINES,
    Level,
    Profile,
    agree,
    further_on,
    is_claimed,
    sample,
    spread,
    window_at,
)

# Upper limits for a window that may go on with a ridge, and for one that may start it, on:
# the greater drop from the crest over the lesser, which is vast at a step; the crest's shortfall
# from its mean height, which is large for stars; and the profile's `spread`.
_LIMITS = ((8.0, 0.45, 1.8), (3.0, 0.28, 1.0))
_CLAIMED = 0.65  # the share of a window along which finer ridges leave it nothing to explain
_FADED = 0.35  # of its first window's score, below which a ridge has ended
_STRIDE = 5  # the longest step from one window of a ridge to the next


@kernel
def judge(
    level: Level,
    scores: np.ndarray,
    turns: np.ndarray,
    least: float,
    top: int,
    bottom: int,
    grades: np.ndarray,
) -> None:
    """Grade the windows in rows `top` to `bottom` that score over `least`, by their shape."""
    tracks = np.empty((5, LENGTH))
    for r in range(max(top, 1), min(bottom, len(scores) - 1)):
        for c in range(1, scores.shape[1] - 1):
            if not scores[r, c] > least:
                continue
            is_crest, window = window_at(scores, turns, r, c)
            if not is_crest:
                continue
            claimed = 0
            for along in range(-REACH, REACH + 1):
                claimed += is_claimed(level, window, along)
            if claimed <= _CLAIMED * LENGTH:
                grades[r, c] = _grade(sample(level.smooth, 1, window, tracks), tracks)


@kernel
def follow(
    scores: np.ndarray, turns: np.ndarray, grades: np.ndarray, threshold: float, order: np.ndarray
) -> np.ndarray:
    """The flat indices of the windows that start a ridge, and of all that lead on from them.

    `order` lists the graded windows strongest first, so that a ridge's tips do not start it anew.
    """
    height, width = scores.shape
    graded, taken = np.zeros_like(scores), np.zeros_like(grades)
    for index in order:
        r, c = divmod(index, width)
        graded[r, c] = scores[r, c]
    queue, done, count = np.empty_like(order), 0, 0
    for index in order:
        r, c = divmod(index, width)
        if taken[r, c] or grades[r, c] < len(_LIMITS) or _in_line(graded, turns, r, c) <= threshold:
            continue
        least = _FADED * scores[r, c]
        taken[r, c], queue[count], count = 1, index, count + 1
        while done < count:
            r, c = divmod(queue[done], width)
            done, turn = done + 1, turns[r, c]
            for i in range(max(r - _STRIDE, 0), min(r + _STRIDE + 1, height)):
                for j in range(max(c - _STRIDE, 0), min(c + _STRIDE + 1, width)):
                    is_open = graded[i, j] > least and not taken[i, j] and agree(turns[i, j], turn)
                    if is_open and abs((i - r) * COSINES[turn] - (j - c) * SINES[turn]) < 1.5:
                        taken[i, j], queue[count], count = 1, i * width + j, count + 1
    return queue[:count]


@inner
def _grade(profile: Profile, tracks: np.ndarray) -> int:
    """How many of the two sets of limits a window meets."""
    left, right = profile.left, profile.right
    if not (left > 0 and right > 0):
        return 0
    shortfall = 0.0
    for step in range(LENGTH):
        twice_height = 2 * tracks[2, step] - tracks[1, step] - tracks[3, step]
        shortfall += max(1 - twice_height / (left + right), 0.0) ** 2 / LENGTH
    grade = 0
    for lopsided, uneven, broad in _LIMITS:
        is_two_sided = max(left, right) < lopsided * min(left, right)
        grade += is_two_sided and math.sqrt(shortfall) < uneven and spread(profile) < broad
    return grade


@inner
def _in_line(scores: np.ndarray, turns: np.ndarray, r: int, c: int) -> float:
    """A window's score, or if it is more, that of three end to end, as on a long faint ridge."""
    own = total = float(scores[r, c])
    for end in (-LENGTH, LENGTH):
        total += min(further_on(scores, turns, r, c, end), own)
    return max(own, total / 2)  # not the root of 3, since the other two were searched for
