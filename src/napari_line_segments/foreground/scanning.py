"""The direction in which each pixel looks most like a ridge."""

import numpy as np

from ..core.kernels import inner, kernel
from .windows import COSINES, DIRECTIONS, REACH, SINES

MARGIN = REACH + 1


@kernel
def scan(padded: np.ndarray, best: np.ndarray, turns: np.ndarray, crosswise: np.ndarray) -> None:
    """For each pixel: the greatest curvature across a window, summed along it; that window's
    direction; and the same sum at right angles to it. `padded` has MARGIN more on each side.
    """
    height, width = best.shape
    curvature = np.empty((height + 2 * REACH, width + 2 * REACH), np.float32)
    sums = np.empty((2, height, width), np.float32)
    for first in range(DIRECTIONS // 2):
        for side in range(2):
            turn = first + side * DIRECTIONS // 2
            _curve(padded, SINES[turn], COSINES[turn], curvature)
            _sum_along(curvature, SINES[turn], COSINES[turn], sums[side])
        for side in range(2):
            turn, own, other = first + side * DIRECTIONS // 2, sums[side], sums[1 - side]
            for r in range(height):
                for c in range(width):
                    wins = (turn == 0) | (own[r, c] > best[r, c])
                    turns[r, c] = turn if wins else turns[r, c]
                    crosswise[r, c] = other[r, c] if wins else crosswise[r, c]
                    best[r, c] = own[r, c] if wins else best[r, c]


@inner
def _curve(image: np.ndarray, sin: float, cos: float, out: np.ndarray) -> None:
    """Minus the second derivative across a direction; 0 where values are missing."""
    rr, cc, rc = np.float32(cos * cos), np.float32(sin * sin), np.float32(sin * cos / 2)
    for r in range(len(out)):
        up, here, down, row = image[r], image[r + 1], image[r + 2], out[r]
        for c in range(len(row)):
            twice = here[c + 1] + here[c + 1]
            value = rr * (twice - up[c + 1] - down[c + 1]) + cc * (twice - here[c] - here[c + 2])
            value += rc * (up[c] + down[c + 2] - up[c + 2] - down[c])
            row[c] = np.float32(0) if np.isnan(value) else value


@inner
def _sum_along(values: np.ndarray, sin: float, cos: float, out: np.ndarray) -> None:
    for r in range(len(out)):
        row = out[r]
        for c in range(len(row)):
            row[c] = 0
        for step in range(-REACH, REACH + 1):
            shifted = values[r + REACH + round(step * sin), REACH + round(step * cos) :]
            for c in range(len(row)):
                row[c] += shifted[c]
