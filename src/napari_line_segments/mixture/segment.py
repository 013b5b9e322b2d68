"""One component of the mixture: a flat core about a segment, with Gaussian skirts.

With no core this is the density of Stylianopoulos (2019), a Gaussian of the distance from the
segment. Point sets use that form. A mask's cross-section is flat, so there the core is kept.
"""

import math
from typing import NamedTuple

import numpy as np

from ..geometry.vectors import Vector, moved
from ..kernels import inline, inner, kernel

SKIRT = math.sqrt(math.pi / 2)  # the area under half a Gaussian of height 1 and sigma 1
REACH = 4.0  # sigmas beyond the core at which the density is cut off
LEAST_ELONGATION = 1.8  # length over width; anything stubbier is a blob


class Segment(NamedTuple):
    centre: Vector
    axis: Vector
    half: float  # half the length, and
    width: float  # the width, of a flat bar of the same peak and mass
    sigma: float
    peak: float  # expected points in a unit of area or volume
    solid: bool  # an unbroken stroke of a mask, not a scatter of points


# A table has a row for each segment: the fields above, then what the fit knows about it.
CENTRE, AXIS = slice(0, 3), slice(3, 6)
HALF, WIDTH, SIGMA, PEAK, SOLID, STATE, COST, GAIN, NEAR = range(6, 15)
COLUMNS = 15
NEW, MOVING, SETTLED, CHECKED, DELETED = range(5)  # CHECKED: settled, and no move helps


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
    return Segment(centre, axis, row[HALF], row[WIDTH], row[SIGMA], row[PEAK], row[SOLID] > 0)


@inner
def store(row: np.ndarray, segment: Segment) -> None:
    row[0], row[1], row[2] = segment.centre
    row[3], row[4], row[5] = segment.axis
    row[HALF], row[WIDTH] = segment.half, segment.width
    row[SIGMA], row[PEAK], row[SOLID] = segment.sigma, segment.peak, segment.solid


@inner
def end_of(segment: Segment, side: float) -> Vector:
    return moved(segment.centre, segment.axis, side * segment.half)


@inner
def gaussian_width(dims: int) -> float:
    """The width of a segment with no core, in sigmas."""
    return 2 * SKIRT if dims == 2 else math.sqrt(8.0)


@inner
def cross_section(width: float, dims: int) -> float:
    return width if dims == 2 else math.pi / 4 * width * width


@inner
def mass_of(segment: Segment, dims: int) -> float:
    """The number of points that a segment expects."""
    return segment.peak * 2 * segment.half * cross_section(segment.width, dims)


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
