"""The points, and the intensity that the mixture gives each of them.

Segments are laid on the points and lifted off them one at a time, so any change is judged by
the points near it alone. On a point set intensities add. On a mask they are the chances that
a pixel is on, and a pixel under two segments is no more than on: crossings saturate.
"""

import math
from typing import NamedTuple

import numpy as np

from ..geometry.grid import Grid, Nearby, gather
from ..kernels import inline, inner
from .segment import Segment, core_of, cross_section, gaussian_width, mass_of, profile

_FULL = 0.97  # a segment never makes a pixel certain, so it can always be lifted again
_PER_CHECK = 12  # points whose likelihood ratios can be multiplied without overflow


class Sites(NamedTuple):
    grid: Grid
    signal: np.ndarray  # (N,) intensity from the segments
    clutter: np.ndarray  # (N,) intensity of the clutter
    pixel: float  # area or volume of a pixel; 0 on a point set
    least_sigma: float
    grain: float  # the size of the clumps that clutter comes in
    log_chances: float  # log of the data's area or volume, over the false alarms allowed
    max_gap: float  # negative if the data decide
    widest_streak: float = math.inf  # of a segment that is not solid


@inline
def dims_of(sites: Sites) -> int:
    return sites.grid.points.shape[1]  # type: ignore[no-any-return]


@inline
def combined(sites: Sites, a: float, b: float) -> float:
    return a + b - sites.pixel * a * b


@inline
def background(sites: Sites, i: int) -> float:
    """The intensity at point `i` from clutter and from the segments now laid."""
    return combined(sites, sites.signal[i], sites.clutter[i])


@inner
def within_bounds(sites: Sites, segment: Segment) -> Segment:
    """The segment with a sigma and a peak that the data can bear."""
    centre, axis, half, width, sigma, peak, solid = segment
    width = width if solid else min(width, sites.widest_streak)
    sigma = max(min(sigma, width / gaussian_width(dims_of(sites))), sites.least_sigma)
    width = max(width, sigma * gaussian_width(dims_of(sites)))
    if peak * sites.pixel > _FULL:
        peak = _FULL / sites.pixel
    return Segment(centre, axis, max(half, width / 2), width, sigma, peak, solid)


@inner
def absence_weight(sites: Sites, segment: Segment) -> float:
    """The cost of an expected point that is absent: 1 if Poisson; on pixels, -log(1 - p) / p,
    held back because most absences are in the skirts, where p is lower."""
    chance = min(segment.peak * sites.pixel, 0.8)
    return -math.log1p(-chance) / chance if chance > 0 else 1.0


@inner
def penalty(sites: Sites, segment: Segment) -> float:
    """The log-likelihood ratio that a segment must reach: the log of the number of segments of
    its size and shape that could be told apart, over the false alarms allowed."""
    dims, length = dims_of(sites), 2 * segment.half
    places = max(min(mass_of(segment, dims), length / segment.width), 1.0)
    tests = places**2 * length ** (dims - 2) / segment.width ** (2 * dims - 2)
    widths = 0.0 if sites.pixel > 0 else 2.0 * dims - 3  # no pixel limits those tried on points
    return clumping(sites, segment) * max(sites.log_chances + widths + math.log(tests), 1.0)


@inner
def clumping(sites: Sites, segment: Segment) -> float:
    """How many of a segment's points one clump of clutter could account for."""
    if sites.pixel == 0:
        return 1.0
    dims = dims_of(sites)
    size = min(sites.grain, segment.width)
    if segment.solid:  # the lumps of a stroke are as coarse as its own width and roughness
        size = max(size, 0.3 * segment.width, 2 * segment.sigma)
    clump = 1.5 * max(min(sites.grain, 2 * segment.width), size) * cross_section(size, dims)
    return math.pow(max(clump / sites.pixel, 1.0), 0.85)


@inner
def gather_near(sites: Sites, segment: Segment, margin: float, near: Nearby) -> int:
    """List the points within a segment's reach or `margin` beyond its ends, with its intensity."""
    core = core_of(segment, dims_of(sites))
    half, radius = core.half + core.reach + margin, core.radius + core.reach
    count = gather(sites.grid, segment.centre, segment.axis, half, radius, near)
    for k in range(count):
        near.values[k] = segment.peak * profile(core, near.along[k], near.across2[k])
    return count


class Worth(NamedTuple):
    """What a segment adds to the objective is `evidence - cost`."""

    evidence: float  # log of the factor by which it raises the intensity at the points
    cost: float  # for expected points that are absent, and its penalty
    near: int  # points within its reach


@inner
def shift(sites: Sites, segment: Segment, sign: int, margin: float, near: Nearby) -> Worth:
    """Lay a segment on the points (`sign` 1), lift it off (-1) or only weigh it (0).

    Leaves the points within `margin` of its reach listed in `near`.
    """
    count = gather_near(sites, segment, margin, near)
    evidence, factor, present = 0.0, 1.0, 0.0
    for start in range(0, count, _PER_CHECK):
        for k in range(np.uint64(start), np.uint64(min(start + _PER_CHECK, count))):
            i, own = near.indices[k], near.values[k]
            signal = sites.signal[i]
            if sign < 0:
                signal = max((signal - own) / (1 - sites.pixel * own), 0.0)
            sites.signal[i] = combined(sites, signal, own) if sign > 0 else signal
            factor *= 1 + own * (1 / combined(sites, signal, sites.clutter[i]) - sites.pixel)
            present += own * sites.pixel
        if factor > 1e80:  # one logarithm serves many points
            evidence, factor = evidence + math.log(factor), 1.0
    absent = max(mass_of(segment, dims_of(sites)) - present, 0.0)
    cost = absence_weight(sites, segment) * absent + penalty(sites, segment)
    return Worth(evidence + math.log(factor), cost, count)


@inner
def gain(worth: Worth) -> float:
    return worth.evidence - worth.cost
