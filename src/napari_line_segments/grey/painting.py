"""The pixels of lines: those within half a width of an axis, with round tips."""

import numpy as np

from ..core.kernels import inner, kernel
from ..core.paths import Paths
from ..core.vectors import Vector, between, dot, minus, norm, point, times

_THINNEST = 0.6  # the least radius, in the longest side of a pixel, so that no line breaks up
_CHUNK = 8.0  # pixels of a leg that are painted at once


def painted(paths: Paths, shape: tuple[int, ...], spacing: np.ndarray) -> np.ndarray:
    """A mask, from paths whose coordinates are indices times `spacing`."""
    mask, (a, b, c) = np.zeros(shape, bool), (1.0, *spacing.tolist())[-3:]
    if mask.size:
        _paint(mask.reshape(-1, *shape[-2:]), paths, (a, b, c))
    return mask


@kernel
def _paint(mask: np.ndarray, paths: Paths, spacing: Vector) -> None:
    vertices, offsets, widths = paths
    for j in range(len(offsets) - 1):
        first, last, done = offsets[j], offsets[j + 1] - 1, 0.0
        legs = np.sqrt(((vertices[first + 1 : last + 1] - vertices[first:last]) ** 2).sum(axis=1))
        is_open = norm(minus(point(vertices, first), point(vertices, last))) > 0
        low, high = is_open * widths[first] / 2, legs.sum() - is_open * widths[last] / 2
        for v, leg in enumerate(legs):
            a, b = point(vertices, first + v), point(vertices, first + v + 1)
            start, stop, done = max(low - done, 0.0), min(high - done, leg), done + leg
            while start < stop:
                end = min(start + _CHUNK, stop)
                share = (start + end) / (2 * leg)
                width = (1 - share) * widths[first + v] + share * widths[first + v + 1]
                radius = max(width / 2, _THINNEST * max(spacing))
                _capsule(
                    mask, spacing, between(a, b, start / leg), between(a, b, end / leg), radius
                )
                start = end


@inner
def _capsule(mask: np.ndarray, spacing: Vector, a: Vector, b: Vector, radius: float) -> None:
    def span(k: int) -> range:
        low, high = (min(a[k], b[k]) - radius) / spacing[k], (max(a[k], b[k]) + radius) / spacing[k]
        return range(max(int(low), 0), min(int(high) + 1, mask.shape[k]))

    leg = minus(b, a)
    for z in span(0):
        for y in span(1):
            for x in span(2):
                place = times((float(z), float(y), float(x)), spacing)
                share = min(max(dot(minus(place, a), leg) / (dot(leg, leg) + 1e-12), 0.0), 1.0)
                away = minus(place, between(a, b, share))
                mask[z, y, x] |= dot(away, away) <= radius * radius
