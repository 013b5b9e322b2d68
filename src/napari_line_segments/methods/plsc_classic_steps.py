"""The E-step and the FIT procedure of Stylianopoulos (2019), on sparse lists."""

import math
from typing import NamedTuple

import numpy as np

from ..core.ends import lengths_of
from ..core.grid import Grid, grid_of
from ..core.kernels import inner, kernel
from ..core.pairs import Frame, Pairs, along_of, pairs_within, set_ends
from ..core.vectors import Vector, dot, minus, moved, norm, point, unit
from ..inputs.outline import members_of

NEGLIGIBLE = 7.0  # a posterior below exp(-7) of a point's greatest is taken for zero
_FIRST_REACH = 4.6  # in sigmas: enough for most points that lie on a stroke


class Posterior(NamedTuple):
    points: np.ndarray  # these three list the entries that are not zero
    clusters: np.ndarray
    values: np.ndarray
    labels: np.ndarray  # each point's likeliest cluster
    q: float  # the Q-function, Eq. 3.12


def expectation(grid: Grid, ends: np.ndarray, priors: np.ndarray, sigma: float) -> Posterior:
    """The posteriors under Eq. 3.9. Points far from every segment are sought ever further out."""
    count, dims = grid.points.shape
    girth, lengths = math.sqrt(2 * math.pi) * sigma, lengths_of(ends)
    peaks = np.log(priors / (girth ** (dims - 1) * (girth + lengths)))
    labels, rows, parts, q = np.full(count, -1), np.arange(count), [], 0.0
    reach = _FIRST_REACH * sigma
    while True:
        pairs = pairs_within(grid, ends, np.full(len(ends), reach), "lower sigma or raise T")
        part = _posteriors(pairs, peaks, 0.5 / sigma**2, reach, rows, labels)
        parts.append(part[:3])
        q += part.q
        left = np.flatnonzero(labels[rows] < 0)
        if len(left) == 0:
            points, clusters, values = (np.concatenate(x) for x in zip(*parts, strict=True))
            return Posterior(points, clusters, values, labels, q)
        grid, order = grid_of(grid.points[left])
        rows, reach = rows[left[order]], 2 * reach


@kernel
def _posteriors(
    pairs: Pairs,
    peaks: np.ndarray,
    falloff: float,
    reach: float,
    rows: np.ndarray,
    labels: np.ndarray,
) -> Posterior:
    """Label and list the points for which no segment beyond `reach` can matter."""
    starts, indices, logs = pairs
    best, totals = np.full(len(rows), -np.inf), np.zeros(len(rows))
    clusters, values = np.empty(len(logs), np.int32), np.empty(len(logs))
    for j in range(len(peaks)):
        for k in range(np.uint64(starts[j]), np.uint64(starts[j + 1])):
            i, log = np.uint32(indices[k]), peaks[j] - falloff * logs[k]
            logs[k], clusters[k], best[i] = log, j, max(best[i], log)
    unseen, count, q = peaks.max() - falloff * reach**2, 0, 0.0
    for k in range(len(logs)):
        i, log, place = np.uint32(indices[k]), logs[k], np.uint64(count)
        indices[place], clusters[place], logs[place] = i, clusters[k], log
        count += (best[i] - log <= NEGLIGIBLE) & (best[i] - unseen >= NEGLIGIBLE)
    for k in range(count - 1, -1, -1):
        i, place = np.uint32(indices[np.uint64(k)]), np.uint64(k)
        if logs[place] == best[i]:
            labels[rows[i]], values[place] = clusters[place], 1.0
        else:
            values[place] = math.exp(logs[place] - best[i])
        totals[i] += values[place]
    for k in range(count):
        i = np.uint32(indices[k])
        values[k] /= totals[i]
        indices[k], q = rows[i], q + values[k] * logs[k]
    return Posterior(indices[:count], clusters[:count], values[:count], labels, q)


@kernel
def fit_segments(points: np.ndarray, posterior: Posterior, groups: np.ndarray) -> np.ndarray:
    """Algorithm 2 for each group of clusters, which pool their points and their posteriors.

    `groups` numbers the groups from 0, with -1 for a cluster in none.
    """
    count, dims = groups.max() + 1, points.shape[1]
    starts, members, _ = members_of(groups[posterior.labels], count)
    halves, keys = np.empty((count, 2, dims)), np.empty(len(points))
    for g in range(count):
        _halve(points, members[starts[g] : starts[g + 1]], keys, halves[g])
    sums, weights = np.zeros((count, 2, dims)), np.zeros((count, 2))
    for k in range(len(posterior.values)):
        g, i = groups[np.uint32(posterior.clusters[k])], posterior.points[k]
        if g >= 0:
            front, rear = minus(point(points, i), point(halves[g], 0)), _span(halves[g])
            side = int(2 * dot(front, rear) > dot(rear, rear))
            weights[g, side] += posterior.values[k]
            for axis in range(dims):
                sums[g, side, axis] += posterior.values[k] * points[i, axis]
    for g in range(count):
        if weights[g, 0] > 0 and weights[g, 1] > 0:
            for side in range(2):
                for axis in range(dims):
                    halves[g, side, axis] = sums[g, side, axis] / weights[g, side]
        _stretch(points, members[starts[g] : starts[g + 1]], halves[g])
    return halves


@inner
def _span(ends: np.ndarray) -> Vector:
    return minus(point(ends, 1), point(ends, 0))


@kernel
def _halve(points: np.ndarray, own: np.ndarray, keys: np.ndarray, centroids: np.ndarray) -> None:
    """The centroids of the two halves of a cluster's points, sorted along their widest axis."""
    origin, sums, squares = point(points, own[0]), (0.0, 0.0, 0.0), (0.0, 0.0, 0.0)
    for i in own:
        x, y, z = minus(point(points, i), origin)
        sums, squares = moved(sums, (x, y, z), 1.0), moved(squares, (x * x, y * y, z * z), 1.0)
    dims, size, widest, most = points.shape[1], (len(own) + 1) // 2, 0, -1.0
    for axis in range(dims):
        spread = len(own) * squares[3 - dims + axis] - sums[3 - dims + axis] ** 2
        if spread >= most:
            widest, most = axis, spread
    for k in range(len(own)):
        keys[k] = points[own[k], widest]
    median = np.partition(keys[: len(own)], size - 1)[size - 1]
    ties, front = size, (0.0, 0.0, 0.0)
    for k in range(len(own)):
        ties -= keys[k] < median
    for k in range(len(own)):
        ties -= keys[k] == median
        if keys[k] < median or (keys[k] == median and ties >= 0):
            front = moved(front, minus(point(points, own[k]), origin), 1.0)
    first = moved(origin, front, 1 / size)
    second = moved(origin, minus(sums, front), 1 / (len(own) - size))
    set_ends(centroids, first, minus(second, first), 0.0, 1.0)


@inner
def _stretch(points: np.ndarray, own: np.ndarray, ends: np.ndarray) -> None:
    """Move two points of a line along it, to the extreme projections of a cluster's points."""
    if norm(_span(ends)) > 0:
        line, low, high = Frame(point(ends, 0), unit(_span(ends)), 0.0), np.inf, -np.inf
        for i in own:
            along = along_of(line, points, i)
            low, high = min(low, along), max(high, along)
        set_ends(ends, line.centre, line.axis, low, high)
