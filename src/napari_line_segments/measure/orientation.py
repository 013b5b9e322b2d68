"""Statistics of directions that have no head or tail."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike


class Alignment(NamedTuple):
    """How well segments line up in a plane."""

    order: float  # 1 if all are parallel, 0 if no direction is preferred
    mean_angle: float  # in degrees, within (-90, 90]; it means nothing if `order` is near `chance`
    n: int  # the number of segments
    chance: float  # the mean order of as many random segments with the same weights


def alignment(angles: ArrayLike, weights: ArrayLike | None = None) -> Alignment:
    """The order parameter |sum w exp(2i angle)| / sum w, of angles in degrees. NaN is left out."""
    degrees, w = _weighted(angles, weights)
    if not w.sum():
        return Alignment(np.nan, np.nan, len(w), np.nan)
    mean = np.average(np.exp(2j * np.radians(degrees)), weights=w)
    angle = 90 - (90 - np.angle(mean, deg=True).round(9) / 2) % 180
    chance = np.sqrt(np.pi) / 2 * np.linalg.norm(w) / w.sum()
    return Alignment(float(abs(mean)), float(angle), len(w), float(chance))


def orientation_histogram(
    angles: ArrayLike, weights: ArrayLike | None = None, bins: int = 90, start: float = -90
) -> tuple[np.ndarray, np.ndarray]:
    """Totals and edges of bins over the 180 degrees from `start`; move it to keep a peak whole."""
    degrees, w = _weighted(angles, weights)
    return np.histogram(start + (degrees - start) % 180, bins, (start, start + 180), weights=w)


def _weighted(angles: ArrayLike, weights: ArrayLike | None) -> tuple[np.ndarray, np.ndarray]:
    degrees = np.asarray(angles, float)
    w = np.ones_like(degrees) if weights is None else np.asarray(weights, float)
    if w.shape != degrees.shape or (w < 0).any():
        raise ValueError("weights must be one number for each angle, and none negative")
    known = np.isfinite(degrees + w)
    return degrees[known], w[known]
