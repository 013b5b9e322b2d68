"""Proposals for a cluster's segment, shaped by its points.

A chart gives every segment seven coordinates, scaled so that the posterior is roughly standard
in each. It depends on the points alone, never on the current segment, so that steps in it are
symmetric and draws from it have a known density.
"""

import math
from typing import NamedTuple

import numpy as np

from ...core.kernels import inner, kernel
from ...core.moments import including, no_moments, principal_axis
from ...core.vectors import Vector, dot, minus, moved, norm, point, unit
from .model import Prior, draw, half_of, log_joint, log_prior, segment_of
from .segment import Segment, gaussian_width

# The slope and the offset towards each of two normals, the two ends, and the log of the width.
SLOPE, OFFSET, LOW, HIGH, LOG_WIDTH, SIZE = 0, 2, 4, 5, 6, 7


class Chart(NamedTuple):
    mean: Vector
    axis: Vector
    normals: tuple[Vector, Vector]
    best: tuple[float, ...]  # the likeliest value of each coordinate, and
    scale: tuple[float, ...]  # its doubt; 0 if the model does not have that coordinate


@inner
def chart_of(prior: Prior, points: np.ndarray) -> Chart:
    count, dims = points.shape
    mean, axis, along, across = _axis_of(points)
    low, high = 0.0, 0.0
    for i in range(count):
        place = dot(minus(point(points, i), mean), axis)
        low, high = min(low, place), max(high, place)
    freedom = (count - 2) * (dims - 1)
    least = prior.thinnest / gaussian_width(dims)
    sigma = max(math.sqrt(across / freedom * count) if freedom > 0 else prior.shortest / 2, least)
    width = sigma * (math.sqrt(4.0 + 4 * dims) if prior.flat else gaussian_width(dims))
    # An end lies one spacing past the last point, less what scatter has carried that point.
    spacing = max(high - low, prior.spread / count) / count
    blur = 0.4 * sigma if prior.flat else sigma
    beyond = spacing - 0.9 * blur * math.sqrt(2 * math.log(1 + blur / spacing))
    beyond = max(beyond, prior.shortest - (high - low) / 2)
    end = 0.0 if prior.span else 0.7 * (spacing + math.sqrt(blur * spacing))
    offset = sigma / math.sqrt(count)
    slope, third = offset / math.sqrt(along + offset**2), dims - 2.0
    first = unit((0.0, -axis[2], axis[1])) if abs(axis[0]) < 0.9 else unit((-axis[1], axis[0], 0.0))
    (a, b, c), (x, y, z) = axis, first
    return Chart(
        mean,
        axis,
        (first, (b * z - c * y, c * x - a * z, a * y - b * x)),
        (0.0, 0.0, 0.0, 0.0, low - beyond, high + beyond, math.log(width)),
        (slope, third * slope, offset, third * offset, end, end, (2 * max(freedom, 0.2)) ** -0.5),
    )


@inner
def _axis_of(points: np.ndarray) -> tuple[Vector, Vector, float, float]:
    """As `principal_axis`, from a guess that does not depend on the order of the points."""
    centre, zero = (0.0, 0.0, 0.0), (0.0, 0.0, 0.0)
    for i in range(len(points)):
        centre = moved(centre, point(points, i), 1 / len(points))
    sums, farthest = no_moments(), zero
    for i in range(len(points)):
        offset = minus(point(points, i), centre)
        sums = including(sums, offset, 1.0)
        farthest = offset if dot(offset, offset) > dot(farthest, farthest) else farthest
    guess = unit(farthest) if norm(farthest) > 0 else (0.0, 0.0, 1.0)
    _, axis, along, across = principal_axis(sums, guess)
    return centre, axis, along, across


@inner
def _segment_at(prior: Prior, chart: Chart, place: np.ndarray) -> Segment:
    origin, slant = chart.mean, chart.axis
    for k in range(2):
        origin = moved(origin, chart.normals[k], place[OFFSET + k])
        slant = moved(slant, chart.normals[k], place[SLOPE + k])
    axis = unit(slant)
    centre = moved(origin, axis, (place[HIGH] + place[LOW]) / 2)
    half = (place[HIGH] - place[LOW]) / 2
    return segment_of(prior, centre, axis, half, math.exp(place[LOG_WIDTH]))


@kernel
def _place_of(chart: Chart, segment: Segment) -> np.ndarray:
    place, cosine = np.empty(SIZE), dot(segment.axis, chart.axis)
    along = dot(minus(segment.centre, chart.mean), chart.axis) / cosine
    offset = minus(moved(segment.centre, segment.axis, -along), chart.mean)
    for k in range(2):
        place[SLOPE + k] = dot(segment.axis, chart.normals[k]) / cosine
        place[OFFSET + k] = dot(offset, chart.normals[k])
    along *= math.copysign(1.0, cosine)
    place[LOW], place[HIGH] = along - half_of(segment), along + half_of(segment)
    place[LOG_WIDTH] = math.log(segment.width)
    return place


@inner
def _log_target(prior: Prior, chart: Chart, segment: Segment, points: np.ndarray) -> float:
    """`log_joint`, as a density over the chart's coordinates."""
    jacobian = abs(dot(segment.axis, chart.axis)) ** (prior.dims + 1) * (1 if prior.span else 0.5)
    return log_joint(prior, segment, points) + math.log(jacobian)


@kernel
def propose(prior: Prior, chart: Chart, rng: np.random.Generator) -> Segment:
    """Draw each coordinate from Student's t with two degrees of freedom."""
    place = np.empty(SIZE)
    for k in range(SIZE):
        u = rng.random()
        place[k] = chart.best[k] + chart.scale[k] * (2 * u - 1) / math.sqrt(2 * u * (1 - u))
    return _segment_at(prior, chart, place)


@kernel
def log_weight(prior: Prior, chart: Chart, segment: Segment, points: np.ndarray) -> float:
    """A cluster's term in the posterior, over the density with which `propose` gives it."""
    value, place = _log_target(prior, chart, segment, points), _place_of(chart, segment)
    for k in range(SIZE):
        if chart.scale[k]:
            z = (place[k] - chart.best[k]) / chart.scale[k]
            value += math.log(chart.scale[k] * (2 + z * z) ** 1.5)
    return value


@kernel
def resampled(prior: Prior, old: Segment, points: np.ndarray, rng: np.random.Generator) -> Segment:
    """Metropolis-Hastings: a draw from the prior, which suits a cluster of a point or two, one
    from the chart, and then a step along each coordinate."""
    chart, new = chart_of(prior, points), draw(prior, rng)
    odds = log_joint(prior, new, points) - log_joint(prior, old, points)
    if math.log(rng.random()) < odds - log_prior(prior, new) + log_prior(prior, old):
        old = new
    new = propose(prior, chart, rng)
    odds = log_weight(prior, chart, new, points) - log_weight(prior, chart, old, points)
    segment = new if math.log(rng.random()) < odds else old
    place, value = _place_of(chart, segment), _log_target(prior, chart, segment, points)
    for k in range(SIZE):
        if chart.scale[k]:
            before = place[k]
            place[k] += 2 * chart.scale[k] * rng.standard_normal()
            new = _segment_at(prior, chart, place)
            new_value = _log_target(prior, chart, new, points)
            if math.log(rng.random()) < new_value - value:
                segment, value = new, new_value
            else:
                place[k] = before
    return segment
