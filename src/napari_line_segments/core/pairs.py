"""Lists of neighbours for segments given by their (m, 2, D) ends: points, and other segments."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csc_array

from .grid import Grid, gather, grid_of, room_for
from .kernels import inline, inner, kernel
from .vectors import Vector, dot, minus, moved, norm, point, project, unit

_MOST_PAIRS, _MOST_PAIRS_A_POINT = 20_000_000, 30  # whichever allows more


class Frame(NamedTuple):
    centre: Vector
    axis: Vector
    half: float


class Pairs(NamedTuple):
    """A value for each segment and each point near it, as in a sparse column matrix."""

    starts: np.ndarray
    indices: np.ndarray
    values: np.ndarray

    def matrix(self, points: int) -> csc_array:
        return csc_array((self.values, self.indices, self.starts), (points, len(self.starts) - 1))


@inner
def frame_of(ends: np.ndarray) -> Frame:
    span = minus(point(ends, 1), point(ends, 0))
    axis = unit(span) if norm(span) > 0 else (0.0, 0.0, 1.0)
    return Frame(moved(point(ends, 0), span, 0.5), axis, norm(span) / 2)


@inner
def set_ends(ends: np.ndarray, origin: Vector, axis: Vector, low: float, high: float) -> None:
    start, stop, dims = moved(origin, axis, low), moved(origin, axis, high), ends.shape[1]
    for k in range(dims):
        ends[0, k], ends[1, k] = start[3 - dims + k], stop[3 - dims + k]


@inline
def distance2(half: float, along: float, across2: float) -> float:
    """The squared distance from a segment, of a point placed as `project` gives it."""
    return max(abs(along) - half, 0.0) ** 2 + across2


def pairs_within(grid: Grid, ends: np.ndarray, reaches: np.ndarray, remedy: str) -> Pairs:
    """The squared distances of the points that are nearer to each segment than its reach."""
    limit = min(max(_MOST_PAIRS, _MOST_PAIRS_A_POINT * len(grid.points)), 2**30)
    pairs = _pairs_within(grid, ends, reaches, limit)
    if pairs.starts[-1] < 0:
        raise ValueError(f"over {limit:,} pairs of a point and a segment are in reach: {remedy}")
    return pairs


@kernel
def _pairs_within(grid: Grid, ends: np.ndarray, reaches: np.ndarray, limit: int) -> Pairs:
    near, starts = room_for(len(grid.points)), np.full(len(ends) + 1, -1, np.int32)
    indices, values = np.empty(3 * len(grid.points), np.int32), np.empty(3 * len(grid.points))
    starts[0] = total = 0
    for j in range(len(ends)):
        centre, axis, half = frame_of(ends[j])
        count = gather(grid, centre, axis, half + reaches[j], reaches[j], near)
        if total + count > limit:
            break
        if total + count > len(values):
            indices, values = np.concatenate((indices, indices)), np.concatenate((values, values))
        for k in range(count):
            place, squared = np.uint64(total), distance2(half, near.along[k], near.across2[k])
            indices[place], values[place] = near.indices[k], squared
            total += squared < reaches[j] ** 2
        starts[j + 1] = total
    return Pairs(starts, indices[:total], values[:total])


@kernel
def strongest(pairs: Pairs, points: int) -> np.ndarray:
    """For each point, the segment with the greatest value above 0, or -1."""
    best, labels = np.zeros(points), np.full(points, -1)
    for j in range(len(pairs.starts) - 1):
        for k in range(pairs.starts[j], pairs.starts[j + 1]):
            i, value = np.uint32(pairs.indices[np.uint64(k)]), pairs.values[np.uint64(k)]
            if value > best[i]:
                best[i], labels[i] = value, j
    return labels


def parallel_pairs(
    ends: np.ndarray, gaps: np.ndarray, asides: np.ndarray, cosine: float
) -> np.ndarray:
    """(k, 2) indices of segments parallel to `cosine`, where one has an end within the other's gap,
    and no further aside from its line than allowed. Sorted by first index, then closest first."""
    if len(ends) < 2:
        return np.empty((0, 2), int)
    tips, order = grid_of(ends.reshape(-1, ends.shape[2]))
    close = _close_pairs(tips, order // 2, ends, gaps, asides, cosine)
    both = np.concatenate([close, close[:, [1, 0, 2]]])
    return both[np.lexsort((-both[:, 1], both[:, 2], both[:, 0])), :2].astype(int)


@kernel
def _close_pairs(
    tips: Grid,
    owners: np.ndarray,
    ends: np.ndarray,
    gaps: np.ndarray,
    asides: np.ndarray,
    cosine: float,
) -> np.ndarray:
    near, found = room_for(len(owners)), [(0.0, 0.0, 0.0)]
    for j in range(len(ends)):
        (centre, axis, half), gap = frame_of(ends[j]), gaps[j]
        for i in range(gather(tips, centre, axis, half + gap, asides[j], near)):
            k, squared = owners[near.indices[i]], distance2(half, near.along[i], near.across2[i])
            if k != j and squared <= gap**2 and abs(dot(axis, frame_of(ends[k]).axis)) >= cosine:
                found.append((float(j), float(k), squared))
    return np.array(found)[1:]


@kernel
def first_come(pairs: np.ndarray, count: int) -> np.ndarray:
    """Which pairs are taken in turn, if each of `count` segments may be in one only."""
    taken, chosen = np.zeros(count, np.bool_), np.zeros(len(pairs), np.bool_)
    for k in range(len(pairs)):
        if not (taken[pairs[k, 0]] or taken[pairs[k, 1]]):
            taken[pairs[k, 0]] = taken[pairs[k, 1]] = chosen[k] = True
    return chosen


@inline
def along_of(frame: Frame, points: np.ndarray, i: int) -> float:
    return project(point(points, i), frame.centre, frame.axis)[0]
