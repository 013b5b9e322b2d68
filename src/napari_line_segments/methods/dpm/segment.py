"""One component of the sampler's mixture: a flat core about a segment, with Gaussian skirts."""

import math
from typing import NamedTuple

import numpy as np

from ...core.grid import Grid, Nearby, gather
from ...core.kernels import inline, inner, kernel
from ...core.model import REACH, SKIRT
from ...core.vectors import Vector, moved


class Sites(NamedTuple):
    grid: Grid
    clutter: np.ndarray  # (N,) its intensity at each point


class Segment(NamedTuple):
    centre: Vector
    axis: Vector
    half: float  # half the length, and
    width: float  # the width, of a flat bar of the same peak and mass
    sigma: float
    peak: float  # expected points in a unit of area or volume


# A table has a row for each segment, with the fields above.
CENTRE, AXIS = slice(0, 3), slice(3, 6)
HALF, WIDTH, SIGMA, PEAK = range(6, 10)
COLUMNS = 10


@kernel
def ends_of(table: np.ndarray, dims: int, inset: float) -> np.ndarray:
    """The (m, 2, D) ends of a table's segments, drawn in from the tips by `inset` sigmas."""
    ends = np.empty((len(table), 2, dims))
    for j in range(len(table)):
        segment = load(table[j])
        for end in range(2):
            tip = moved(
                segment.centre, segment.axis, (2 * end - 1) * (segment.half - inset * segment.sigma)
            )
            for k in range(dims):
                ends[j, end, k] = tip[3 - dims + k]
    return ends


@inner
def load(row: np.ndarray) -> Segment:
    centre, axis = (row[0], row[1], row[2]), (row[3], row[4], row[5])
    return Segment(centre, axis, row[HALF], row[WIDTH], row[SIGMA], row[PEAK])


@inner
def store(row: np.ndarray, segment: Segment) -> None:
    row[0], row[1], row[2] = segment.centre
    row[3], row[4], row[5] = segment.axis
    row[HALF], row[WIDTH] = segment.half, segment.width
    row[SIGMA], row[PEAK] = segment.sigma, segment.peak


@inner
def gaussian_width(dims: int) -> float:
    """The width of a segment with no core, in sigmas."""
    return 2 * SKIRT if dims == 2 else math.sqrt(8.0)


class Core(NamedTuple):
    half: float
    radius: float
    falloff: float  # 1 / (2 sigma^2)
    reach: float


@inner
def core_of(segment: Segment, dims: int) -> Core:
    sigma, radius = segment.sigma, segment.width / 2
    if dims == 3:
        radius = math.sqrt(max(radius * radius - (2 - SKIRT**2) * sigma * sigma, 0.0))
    half, radius = max(segment.half - SKIRT * sigma, 0.0), max(radius - SKIRT * sigma, 0.0)
    return Core(half, radius, 0.5 / (sigma * sigma), REACH * sigma)


@inline
def profile(core: Core, along: float, across2: float) -> float:
    """The density over its peak, at a point `along` the axis and sqrt(`across2`) from it."""
    beyond, aside = max(abs(along) - core.half, 0.0), max(math.sqrt(across2) - core.radius, 0.0)
    distance2 = beyond * beyond + aside * aside
    # exp(-x) as (exp(-x / 64)) ** 64, with no call or branch, so that loops over it vectorise.
    x = core.falloff / 64 * distance2
    value = (1 - x * (1 - x * (1 / 2 - x * (1 / 6 - x * (1 / 24))))) ** 64
    return value if distance2 < core.reach**2 else 0.0


@inner
def gather_near(sites: Sites, segment: Segment, near: Nearby) -> int:
    """List the points within a segment's reach, with its intensity at each."""
    core = core_of(segment, sites.grid.points.shape[1])
    half, radius = core.half + core.reach, core.radius + core.reach
    count = gather(sites.grid, segment.centre, segment.axis, half, radius, near)
    for k in range(count):
        near.values[k] = segment.peak * profile(core, near.along[k], near.across2[k])
    return count
