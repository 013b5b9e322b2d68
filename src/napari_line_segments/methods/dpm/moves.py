"""Split and merge, by sequential allocation, with fresh segments for the parts.

Single points cannot undo a segment that has broken into pieces head to tail. These moves can.
"""

import math
from typing import NamedTuple

import numpy as np

from ...core.grid import Nearby
from ...core.kernels import inner, kernel
from ...core.moments import Moments, including, no_moments, principal_axis
from ...core.vectors import Vector, dot, minus, norm, point, project, unit
from .chart import chart_of, log_weight, propose
from .model import Prior, members_of, points_at
from .segment import Sites, load, store


@kernel
def split(
    prior: Prior,
    sites: Sites,
    table: np.ndarray,
    labels: np.ndarray,
    pair: tuple[int, int],
    spare: int,
    near: Nearby,
    rng: np.random.Generator,
) -> None:
    """Try to part two points of one cluster; the second one's part takes the row `spare`."""
    label = labels[pair[0]]
    old = load(table[label])
    members = members_of(sites, old, label, labels, near)
    _shuffle(members, pair, rng)
    points, second = points_at(sites, members), np.zeros(len(members), np.bool_)
    odds = -_allocate(prior, points, second, rng.random(len(members)))
    odds -= log_weight(prior, chart_of(prior, points), old, points)
    parts = table[:2].copy()
    for side in range(2):
        part = points_at(sites, members[second == side])
        chart = chart_of(prior, part)
        store(parts[side], propose(prior, chart, rng))
        odds += log_weight(prior, chart, load(parts[side]), part)
    if math.log(rng.random()) < odds:
        store(table[label], load(parts[0]))
        store(table[spare], load(parts[1]))
        for i in members[second]:
            labels[i] = spare


@kernel
def merge(
    prior: Prior,
    sites: Sites,
    table: np.ndarray,
    labels: np.ndarray,
    pair: tuple[int, int],
    near: Nearby,
    rng: np.random.Generator,
) -> None:
    """Try to join the clusters of two points."""
    odds, members = 0.0, near.indices[:0]
    for i in pair:
        old = load(table[labels[i]])
        own = members_of(sites, old, labels[i], labels, near)
        part, members = points_at(sites, own), np.concatenate((members, own))
        odds -= log_weight(prior, chart_of(prior, part), old, part)
    _shuffle(members, pair, rng)
    points, label = points_at(sites, members), labels[pair[0]]
    chart = chart_of(prior, points)
    new = propose(prior, chart, rng)
    odds += log_weight(prior, chart, new, points) - math.log(rng.random())
    # The chance of the reverse split is at most 1, so most merges fail without it.
    if odds > 0 and odds + _allocate(prior, points, labels[members] != label, np.empty(0)) > 0:
        store(table[label], new)
        for i in members:
            labels[i] = label


@kernel
def _shuffle(members: np.ndarray, pair: tuple[int, int], rng: np.random.Generator) -> None:
    """Put the pair first, and the others in random order."""
    for k in range(len(members)):
        other = k + int(rng.random() * (len(members) - k))
        while k < 2 and members[other] != pair[k]:
            other = (other + 1) % len(members)
        members[k], members[other] = members[other], members[k]


class Part(NamedTuple):
    """The points dealt to one side so far."""

    sums: Moments
    mean: Vector
    axis: Vector
    along: float  # the variance along the axis, and
    across: float  # across it
    low: Vector  # the points at either end
    high: Vector


@inner
def _allocate(prior: Prior, points: np.ndarray, second: np.ndarray, chances: np.ndarray) -> float:
    """Deal the points to the side of the first or of the second, by how well each side predicts
    them, and give the log probability of that deal. With no `chances`, it is the one in `second`.
    """
    origin = point(points, 0)
    zero, apart = (0.0, 0.0, 0.0), minus(point(points, 1), origin)
    a = _grown(Part(no_moments(), zero, unit(apart), 0.0, 0.0, zero, zero), zero)
    b = _grown(Part(no_moments(), apart, unit(apart), 0.0, 0.0, apart, apart), apart)
    total, second[1] = 0.0, True
    for i in range(2, len(points)):
        place = minus(point(points, i), origin)
        odds = _prediction(prior, b, place, norm(apart)) - _prediction(prior, a, place, norm(apart))
        chance = 1 / (1 + math.exp(min(max(-odds, -30.0), 30.0)))
        if len(chances):
            second[i] = chances[i] < chance
        total += math.log(chance if second[i] else 1 - chance)
        a, b = (a, _grown(b, place)) if second[i] else (_grown(a, place), b)
    return total


@inner
def _grown(part: Part, place: Vector) -> Part:
    sums = including(part.sums, place, 1.0)
    if sums.weight == 1:
        return Part(sums, place, part.axis, 0.0, 0.0, place, place)
    guess = unit(minus(place, part.mean)) if sums.weight == 2 else part.axis
    mean, axis, along, across = principal_axis(sums, guess)
    low = place if dot(minus(place, part.low), axis) < 0 else part.low
    high = place if dot(minus(place, part.high), axis) > 0 else part.high
    return Part(sums, mean, axis, along, across, low, high)


@inner
def _prediction(prior: Prior, part: Part, place: Vector, apart: float) -> float:
    """Roughly, the log of a part's size times its predictive density: Student across, and
    uniform along with Pareto tails. `apart` stands in for its scale while it has few points."""
    count, normals = part.sums.weight, prior.dims - 1
    along, across2 = project(place, part.mean, part.axis)
    variance = part.across / normals + (apart / (2 * count**3)) ** 2 + prior.thinnest**2 / 8
    length = abs(dot(minus(part.high, part.low), part.axis)) + apart / count**2
    past = max(dot(minus(place, part.high), part.axis), dot(minus(part.low, place), part.axis))
    beyond = max(past - math.sqrt(variance), 0.0)
    variance *= 1 + (2 + along**2 / (part.along + variance)) / count
    value = math.log(count / length) - (count + 1) * math.log1p(beyond / length)
    value -= normals / 2 * math.log(variance)
    return value - (count + normals) / 2 * math.log1p(across2 / (count * variance))
