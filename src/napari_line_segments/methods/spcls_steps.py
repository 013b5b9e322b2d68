"""The two updates of SPCLS, typicalities and segments, and the test for redundant clusters.

With d a squared distance and q = 1 - p, each cluster minimises

    sum_i [u d + gamma (u ln u - u) + lambda u^p] + charge * length.

It is held by its reach R and its depth R² / gamma, which together fix gamma and lambda.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..core.grid import Grid
from ..core.kernels import inner, kernel
from ..core.moments import including, no_moments, principal_axis
from ..core.pairs import Frame, Pairs, along_of, frame_of, pairs_within, set_ends
from ..core.vectors import dot, minus, moved, point

UNCOVERED = 0.3  # the share of its support that a cluster must add to those before it
REMEDY = "lower the reach or raise the grid step"
_KNOTS = 512  # to a unit of d / gamma, which interpolates typicalities to about 1e-6


def typicality(d: ArrayLike, gamma: float, penalty: float, p: float) -> np.ndarray:
    """The u that minimises the cost at squared distances `d`; `penalty` is lambda."""
    from scipy.special import lambertw  # slow to import

    q, scaled = 1 - p, np.asarray(d) / gamma
    depth = (math.log(gamma / (penalty * q)) - p) / q
    z = -penalty * p * q / gamma * np.exp(q * np.minimum(scaled, depth))
    return np.where(scaled < depth, np.exp(-scaled + lambertw(z).real / q), 0.0)


def depth_of(K: float, p: float) -> float:
    """R² / gamma when lambda = K gamma / (p q e^(2 - p))."""
    return 2 + math.log(p / K) / (1 - p)


@lru_cache(maxsize=8)
def _curves(p: float, deepest: int) -> np.ndarray:
    """Typicality, and cost over gamma, against (R² - d) / gamma; both times exp(R² / gamma)."""
    inside = np.arange(deepest * _KNOTS + 2) / _KNOTS + 1e-10  # at 0 it has dropped to zero
    penalty = math.exp(-p - (1 - p) * inside[-1]) / (1 - p)  # any depth gives the same curves
    u = math.exp(inside[-1]) * typicality(inside[-1] - inside, 1.0, penalty, p)
    return np.stack([u, math.exp(-p) * u**p - u], axis=1)


def typicalities(
    grid: Grid, ends: np.ndarray, reaches: np.ndarray, depths: np.ndarray, p: float
) -> tuple[Pairs, np.ndarray]:
    """The typicalities that are not zero, and each cluster's cost but for its length."""
    pairs = pairs_within(grid, ends, reaches, REMEDY)
    return pairs, _look_up(pairs, reaches, depths, _curves(p, math.ceil(depths.max(initial=8))))


@kernel
def _look_up(
    pairs: Pairs, reaches: np.ndarray, depths: np.ndarray, curves: np.ndarray
) -> np.ndarray:
    costs = np.zeros(len(reaches))
    for j in range(len(reaches)):
        gamma, factor, cost = reaches[j] ** 2 / depths[j], math.exp(-depths[j]), 0.0
        values, rim = pairs.values[pairs.starts[j] : pairs.starts[j + 1]], reaches[j] ** 2
        for k in range(len(values)):
            place = max(rim - values[k], 0.0) * (_KNOTS / gamma)
            knot = np.uint32(place)
            share, next_ = place - knot, knot + np.uint32(1)
            values[k] = factor * (curves[knot, 0] + share * (curves[next_, 0] - curves[knot, 0]))
            cost += curves[knot, 1] + share * (curves[next_, 1] - curves[knot, 1])
        costs[j] = gamma * factor * cost
    return costs


@kernel
def totals(pairs: Pairs) -> np.ndarray:
    """Each cluster's total typicality."""
    sums = np.zeros(len(pairs.starts) - 1)
    for j in range(len(sums)):
        sums[j] = pairs.values[pairs.starts[j] : pairs.starts[j + 1]].sum()
    return sums


class Territory(NamedTuple):
    """An end may rest on points that another cluster holds, but does not advance on them."""

    holders: np.ndarray  # a cluster for each point, or -1
    names: np.ndarray  # what the clusters in hand are called there


@kernel
def updated(
    points: np.ndarray, ends: np.ndarray, support: Pairs, charges: np.ndarray, land: Territory
) -> np.ndarray:
    """The weighted principal axes, each as long as its points will pay for."""
    new, places, free = ends.copy(), np.empty(len(points)), np.empty(len(points))
    for j in range(len(ends)):
        span = slice(support.starts[j], support.starts[j + 1])
        own, u, old, sums = (
            support.indices[span],
            support.values[span],
            frame_of(ends[j]),
            no_moments(),
        )
        if len(own) < 2:
            continue
        for k in range(len(own)):
            sums = including(sums, minus(point(points, own[k]), old.centre), u[k])
        mean, axis, _, _ = principal_axis(sums, old.axis)
        line = Frame(moved(old.centre, mean, 1.0), axis, 0.0)
        for k in range(len(own)):
            holder = land.holders[np.uint32(own[k])]
            places[k] = along_of(line, points, own[k])
            free[k] = u[k] * ((holder < 0) | (holder == land.names[j]))
        middle, half = -dot(mean, axis), old.half * abs(dot(old.axis, axis))
        low = -_end(places, u, free, -1.0, half - middle, charges[j])
        high = _end(places, u, free, 1.0, half + middle, charges[j])
        least = 1e-3 * math.sqrt(charges[j] / sums.weight)  # a point would lose its direction
        set_ends(new[j], line.centre, axis, min(low, -least), max(high, least))
    return new


@inner
def _end(
    places: np.ndarray, u: np.ndarray, free: np.ndarray, side: float, old: float, charge: float
) -> float:
    end = _balance(places, u, side, old, charge)
    return end if end <= old else max(_balance(places, free[: len(u)], side, old, charge), old)


@inner
def _balance(places: np.ndarray, u: np.ndarray, side: float, end: float, charge: float) -> float:
    """The end e that minimises sum u max(place - e, 0)² + charge e, by Newton's method from `end`.
    It is exact once the same points lie beyond it twice running."""
    before = -1.0
    for _ in range(100):
        weight = moment = 0.0
        for k in range(len(u)):
            beyond = u[k] * (side * places[k] > end)
            weight, moment = weight + beyond, moment + beyond * side * places[k]
        if weight == before:
            break
        before, end = weight, (moment - charge / 2) / weight if weight > 0 else -np.inf
    return end


@kernel
def needed(support: Pairs, order: np.ndarray, points: int) -> np.ndarray:
    """Which clusters add enough points to those that are kept before them in `order`."""
    covered, kept = np.zeros(points, np.bool_), np.zeros(len(support.starts) - 1, np.bool_)
    for j in order:
        own, fresh = support.indices[support.starts[j] : support.starts[j + 1]], 0
        for i in own:
            fresh += not covered[np.uint32(i)]
        kept[j] = fresh >= max(UNCOVERED * len(own), 2)
        if kept[j]:
            for i in own:
                covered[np.uint32(i)] = True
    return kept
