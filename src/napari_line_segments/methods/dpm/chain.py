"""The state of the Markov chain: where it starts, and one sweep over it.

The state is a table of segments, and a label for each point: its row, or -1 for clutter.
"""

import math
from collections.abc import Iterator

import numpy as np
import scipy  # its slower parts load on first use

from ...core.grid import Nearby, room_for
from ...core.kernels import kernel
from ...fit.report import LEAST_ELONGATION
from .chart import resampled
from .gibbs import reassign
from .model import Prior, half_of, log_joint, members_of, points_at, segment_of
from .moves import merge, split
from .segment import COLUMNS, HALF, WIDTH, Sites, gather_near, load, store

_LEAST_POINTS = 5  # for which a segment must be the likeliest source


@kernel
def sweep(
    prior: Prior,
    sites: Sites,
    table: np.ndarray,
    labels: np.ndarray,
    auxiliaries: int,
    pairs: np.ndarray,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, float]:
    """Draw the labels in place, try a split or a merge at each pair of points, and draw the
    segments. Returns the new table, its clusters' sizes, which of them count as segments, and
    the log posterior up to a constant."""
    near = room_for(len(labels))
    table = np.concatenate((table, np.empty((len(labels) + len(pairs), COLUMNS))))
    rows = reassign(prior, sites, table, labels, auxiliaries, rng)
    for k in range(len(pairs)):
        i, j = pairs[k, 0], pairs[k, 1]
        if labels[i] == labels[j] >= 0:
            split(prior, sites, table, labels, (i, j), rows + k, near, rng)
        elif min(labels[i], labels[j]) >= 0:
            merge(prior, sites, table, labels, (i, j), near, rng)
    table = _without_empty(table, labels)
    sizes, value = np.empty(len(table), np.int64), 0.0
    for j in range(len(table)):
        members = members_of(sites, load(table[j]), j, labels, near)
        points, sizes[j] = points_at(sites, members), len(members)
        store(table[j], resampled(prior, load(table[j]), points, rng))
        value += log_joint(prior, load(table[j]), points)
    for i in range(len(labels)):
        value += math.log(sites.clutter[i]) if labels[i] < 0 else 0.0
    return table, sizes, _are_segments(table, _likeliest(sites, table, sizes, near)), value


@kernel
def _likeliest(sites: Sites, table: np.ndarray, sizes: np.ndarray, near: Nearby) -> np.ndarray:
    labels, best = np.full(len(sites.clutter), -1), sites.clutter.copy()
    for j in range(len(table)):
        for k in range(gather_near(sites, load(table[j]), near)):
            i, weight = near.indices[k], sizes[j] * near.values[k]
            if weight > best[i]:
                labels[i], best[i] = j, weight
    return labels


@kernel
def _are_segments(table: np.ndarray, likeliest: np.ndarray) -> np.ndarray:
    """The process always keeps a few clusters that are tiny, or hidden inside larger ones, and
    it fits blobs too. A segment is none of these."""
    wins, shown = np.zeros(len(table) + 1, np.int64), np.empty(len(table), np.bool_)
    for label in likeliest:
        wins[label] += 1
    for j in range(len(table)):
        is_long = 2 * table[j, HALF] >= LEAST_ELONGATION * table[j, WIDTH]
        shown[j] = is_long and wins[j] >= _LEAST_POINTS
    return shown


@kernel
def _without_empty(table: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The rows that have points, in order of first use; renumbers the labels to match."""
    renumbered, kept, count = np.full(len(table), -1), np.empty(table.shape), 0
    for i in range(len(labels)):
        if labels[i] >= 0:
            if renumbered[labels[i]] < 0:
                store(kept[count], load(table[labels[i]]))
                renumbered[labels[i]], count = count, count + 1
            labels[i] = renumbered[labels[i]]
    return kept[:count].copy()


@kernel
def start_from(prior: Prior, sites: Sites, guesses: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A state that the prior allows, with each point on the likeliest of the guesses."""
    table, near = guesses.copy(), room_for(len(sites.clutter))
    sizes = np.empty(len(table), np.int64)
    for j in range(len(table)):
        guess = load(table[j])
        width = min(max(guess.width, prior.thinnest), prior.thickest)
        half = max(half_of(guess), 1.01 * prior.shortest)
        store(table[j], segment_of(prior, guess.centre, guess.axis, half, width))
        sizes[j] = gather_near(sites, load(table[j]), near)
    labels = _likeliest(sites, table, sizes, near)
    return _without_empty(table, labels), labels


def pairs_of(
    prior: Prior, points: np.ndarray, count: int, rng: np.random.Generator
) -> Iterator[np.ndarray]:
    """For each sweep, `count` pairs of points at all distances, with no regard to the state."""
    tree, shape = (
        scipy.spatial.KDTree(points),
        (1 + 500 // count, count),
    )  # many sweeps share one query
    while True:
        first = rng.integers(len(points), size=shape)
        distances = prior.shortest * (2 * prior.spread / prior.shortest) ** rng.random((*shape, 1))
        targets = points[first] + distances * rng.standard_normal((*shape, prior.dims))
        nearest, next_nearest = np.moveaxis(tree.query(targets, 2)[1], -1, 0)
        yield from np.dstack([first, np.where(nearest == first, next_nearest, nearest)])
