"""Segments with their widths, and the geometry that edits need of them."""

from typing import NamedTuple

import numpy as np

from ..core.ends import axis_of, distances, lengths_of
from ..result import Detection


class Bars(NamedTuple):
    """Unlike a result's segments, these ends are scaled by its spacing, as the widths are."""

    ends: np.ndarray  # (k, 2, D)
    widths: np.ndarray  # (k,)

    @classmethod
    def of(cls, result: Detection, which: np.ndarray | slice = slice(None)) -> "Bars":
        return cls(result.segments[which] * result.spacing, result.widths[which])

    def take(self, which: np.ndarray | list[int]) -> "Bars":
        return Bars(self.ends[which], self.widths[which])

    @property
    def lengths(self) -> np.ndarray:
        return lengths_of(self.ends)

    @property
    def axes(self) -> np.ndarray:
        return axis_of(self.ends)


def joined(bars: Bars) -> Bars:
    """One bar with the axis, the spread and the extent of several."""
    dims = bars.ends.shape[2]
    masses = bars.lengths * bars.widths ** (dims - 1) + np.finfo(float).tiny
    # Two points so placed have the moments of a uniform segment.
    middles = bars.ends.mean(axis=1, keepdims=True)
    places = (middles + (bars.ends - middles) / np.sqrt(3)).reshape(-1, dims)
    weights = np.repeat(masses / masses.sum(), 2)
    centre = np.average(places, axis=0, weights=weights)
    spreads, axes = np.linalg.eigh(np.cov(places.T, aweights=weights, ddof=0))
    axis = axes[:, -1] * (1 if axes[:, -1] @ bars.axes[0] >= 0 else -1)
    along = (bars.ends - centre) @ axis
    width2 = np.average(bars.widths**2, weights=masses) + 12 * np.abs(spreads[:-1]).mean()
    return Bars((centre + np.outer([along.min(), along.max()], axis))[None], np.sqrt([width2]))


def covered(bars: Bars, others: Bars) -> np.ndarray:
    """For k bars and k others, or one of either: (k, 9), which ninths of each run in the other."""
    places = np.linspace(bars.ends[:, 0], bars.ends[:, 1], 19)[1::2]
    inside = distances(places, others.ends) <= 0.5 * (bars.widths + others.widths)
    return np.asarray(inside & (np.abs((bars.axes * others.axes).sum(axis=1)) > 0.95)).T
