"""The prior over segments, and the density that a segment gives its points."""

import math
from typing import NamedTuple

import numpy as np

from ...core.grid import Nearby
from ...core.kernels import inner, kernel
from ...core.model import SKIRT
from ...core.vectors import Vector, dot, minus, moved, point, project, unit
from .segment import Segment, Sites, core_of, gather_near, gaussian_width, profile

PARETO = 0.5  # the shape k of the Pareto pair; small, so that it says little about length
_EDGE = 0.12  # the sigma of a flat stroke's edges, over its width


class Prior(NamedTuple):
    """Centres are Gaussian, directions uniform and widths log-uniform; the ends are a
    symmetric Pareto pair about the centre."""

    alpha: float
    dims: int
    middle: Vector  # the mean, and
    spread: float  # the sigma, of centres
    shortest: float  # the Pareto scale: the least distance from centre to end
    thinnest: float
    thickest: float
    flat: bool  # strokes of a mask are flat across, and scattered points Gaussian
    span: float  # for infinite lines, the radius of the data about `middle`; else 0


@kernel
def prior_for(
    alpha: float,
    middle: np.ndarray,
    spread: float,
    count: int,
    resolution: float,
    flat: bool,
    span: float,
) -> Prior:
    """The prior scaled to `count` points, most of them within `spread` of the (1, D) `middle`."""
    dims = middle.shape[1]
    # Under a sigma of 0.4 pixels, each row of a thick stroke would pass for a line.
    thinnest = gaussian_width(dims) * resolution * (1.6 if flat else 1.0)
    shortest, thickest = spread / count ** (1 / dims) / 4, 2 * max(spread, thinnest)
    return Prior(alpha, dims, point(middle, 0), spread, shortest, thinnest, thickest, flat, span)


@inner
def segment_of(prior: Prior, centre: Vector, axis: Vector, half: float, width: float) -> Segment:
    """The segment with ends `half` from its centre, as a density that integrates to 1.

    For infinite lines, the line through it, with an even density over the whole data.
    """
    if prior.span:
        centre, half = moved(centre, axis, dot(minus(prior.middle, centre), axis)), prior.span
    sigma = width / gaussian_width(prior.dims)
    if prior.flat:
        sigma = max(_EDGE * width, prior.thinnest / gaussian_width(prior.dims))
    tip = half + SKIRT * sigma
    radius = core_of(Segment(centre, axis, tip, width, sigma, 1.0), prior.dims).radius
    if prior.dims == 2:
        volume = 4 * tip * (radius + SKIRT * sigma) + (2 * math.pi - 4 * SKIRT**2) * sigma**2
    else:
        core, skirt = radius**2 + 2 * SKIRT * sigma * radius, 2 * sigma**2
        volume = 2 * math.pi * (tip * (core + skirt) + (1 - SKIRT**2) * skirt * radius)
    return Segment(centre, axis, tip, width, sigma, 1 / volume)


@inner
def half_of(segment: Segment) -> float:
    """From the centre to an end, which lies inside the tip by the scatter of the points."""
    return segment.half - SKIRT * segment.sigma


@kernel
def draw(prior: Prior, rng: np.random.Generator) -> Segment:
    centre = moved(prior.middle, _gaussian(prior.dims, rng), prior.spread)
    axis = unit(_gaussian(prior.dims, rng))
    half = prior.shortest / (1 - rng.random()) ** (1 / PARETO)
    width = prior.thinnest * math.exp(rng.random() * math.log(prior.thickest / prior.thinnest))
    return segment_of(prior, centre, axis, half, width)


@kernel
def _gaussian(dims: int, rng: np.random.Generator) -> Vector:
    return rng.standard_normal() if dims == 3 else 0.0, rng.standard_normal(), rng.standard_normal()


@inner
def log_prior(prior: Prior, segment: Segment) -> float:
    """The density of the centre, the unsigned direction, the half-length and the log width."""
    half = half_of(segment)
    if half < prior.shortest or not prior.thinnest <= segment.width <= prior.thickest:
        return -np.inf
    along, across2 = project(prior.middle, segment.centre, segment.axis)
    variance, free = prior.spread**2, prior.dims - (prior.span > 0)
    value = -(along**2 + across2) / (2 * variance) - free / 2 * math.log(2 * math.pi * variance)
    value -= math.log(math.pi * (prior.dims - 1) * math.log(prior.thickest / prior.thinnest))
    if prior.span:
        return value
    return value + math.log(PARETO / half) + PARETO * math.log(prior.shortest / half)


@inner
def density(segment: Segment, dims: int, place: Vector) -> float:
    along, across2 = project(place, segment.centre, segment.axis)
    return segment.peak * profile(core_of(segment, dims), along, across2)


@inner
def log_joint(prior: Prior, segment: Segment, points: np.ndarray) -> float:
    """One cluster's term in the log posterior: its size, its segment and its points."""
    count, core, product = len(points), core_of(segment, prior.dims), 1.0
    value = log_prior(prior, segment)
    if value == -np.inf:
        return value
    for i in range(count):
        along, across2 = project(point(points, i), segment.centre, segment.axis)
        product *= profile(core, along, across2)
        if product < 1e-200:  # one logarithm serves many points
            if product == 0:
                return -np.inf
            value, product = value + math.log(product), 1.0
    value += math.log(prior.alpha) + math.lgamma(count)
    return value + math.log(product) + count * math.log(segment.peak)


@kernel
def members_of(
    sites: Sites, segment: Segment, label: int, labels: np.ndarray, near: Nearby
) -> np.ndarray:
    """The indices of a cluster's points, which all lie within the reach of its segment."""
    count = 0
    for k in range(gather_near(sites, segment, near)):
        near.indices[count] = near.indices[k]
        count += labels[near.indices[k]] == label
    return near.indices[:count].copy()


@kernel
def points_at(sites: Sites, indices: np.ndarray) -> np.ndarray:
    """`points[indices]`, which numba is slow both to compile and to run."""
    points = np.empty((len(indices), sites.grid.points.shape[1]))
    for i in range(len(indices)):
        for k in range(points.shape[1]):
            points[i, k] = sites.grid.points[indices[i], k]
    return points
