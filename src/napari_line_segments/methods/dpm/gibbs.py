"""Neal's (2000) Algorithm 8, with clutter as one more choice for each point."""

from typing import NamedTuple

import numpy as np

from ...core.grid import Nearby, room_for
from ...core.kernels import inner, kernel
from ...core.vectors import point
from .model import Prior, density, draw
from .segment import COLUMNS, Segment, Sites, gather_near, load, store


class Reaches(NamedTuple):
    """For each point, a linked list of the segments that reach it, newest first."""

    first: np.ndarray  # (N,) an entry, or -1
    following: np.ndarray  # for each entry: the next, or -1,
    cluster: np.ndarray  # its segment, and
    density: np.ndarray  # that segment's density at the point
    used: int


@kernel
def _with_segment(
    reaches: Reaches, sites: Sites, segment: Segment, label: int, near: Nearby
) -> Reaches:
    first, following, cluster, values, used = reaches
    count = gather_near(sites, segment, near)
    if used + count > len(values):
        following = np.concatenate((following, following))
        cluster, values = np.concatenate((cluster, cluster)), np.concatenate((values, values))
    for k in range(count):
        i, entry = near.indices[k], used + k
        following[entry], cluster[entry], values[entry] = first[i], label, near.values[k]
        first[i] = entry
    return Reaches(first, following, cluster, values, used + count)


@kernel
def reassign(
    prior: Prior,
    sites: Sites,
    table: np.ndarray,
    labels: np.ndarray,
    auxiliaries: int,
    rng: np.random.Generator,
) -> int:
    """Draw each point's label given all the others, in place; clutter is -1.

    New clusters take the table's spare rows, of which there must be one for each point.
    Returns the number of rows now in use, emptied ones included.
    """
    count, near = len(labels), room_for(len(labels))
    sizes, rows = np.zeros(len(table), np.int64), labels.max() + 1
    for label in labels:
        sizes[label] += label >= 0
    entries = np.empty(2 * count, np.int64), np.empty(2 * count, np.int64), np.empty(2 * count)
    reaches = Reaches(np.full(count, -1), entries[0], entries[1], entries[2], 0)
    for j in range(rows):
        reaches = _with_segment(reaches, sites, load(table[j]), j, near)
    offers, weights = np.empty((auxiliaries, COLUMNS)), np.empty(auxiliaries)
    for i in range(count):
        own = labels[i]
        sizes[own] -= own >= 0
        alone = own >= 0 and sizes[own] == 0
        for k in range(auxiliaries):
            # A point that is alone keeps its cluster's segment as one of the auxiliaries.
            offer = load(table[own]) if alone and k == 0 else draw(prior, rng)
            store(offers[k], offer)
            weights[k] = density(offer, prior.dims, point(sites.grid.points, i))
            weights[k] *= prior.alpha / auxiliaries
        label, offered = _choose(reaches, sizes, i, sites.clutter[i], weights, rng.random())
        if alone and offered == 0:
            label = own
        elif offered >= 0:
            label, rows = rows, rows + 1
            store(table[label], load(offers[offered]))
            reaches = _with_segment(reaches, sites, load(table[label]), label, near)
        labels[i] = label
        sizes[label] += label >= 0
    return int(rows)


@inner
def _choose(
    reaches: Reaches, sizes: np.ndarray, i: int, clutter: float, weights: np.ndarray, u: float
) -> tuple[int, int]:
    """The cluster and the auxiliary that a uniform `u` picks; neither, for clutter."""
    total, entry = clutter, reaches.first[i]
    while entry >= 0:
        total += sizes[reaches.cluster[entry]] * reaches.density[entry]
        entry = reaches.following[entry]
    for weight in weights:
        total += weight
    left, entry = u * total, reaches.first[i]
    while entry >= 0:
        left -= sizes[reaches.cluster[entry]] * reaches.density[entry]
        if left < 0:
            return reaches.cluster[entry], -1
        entry = reaches.following[entry]
    for k in range(len(weights)):
        left -= weights[k]
        if left < 0:
            return -1, k
    return -1, -1
