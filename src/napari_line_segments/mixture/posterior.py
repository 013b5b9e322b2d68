"""What the fitted mixture says of each point and each segment."""

import numpy as np
from scipy.sparse import csc_array

from ..geometry.grid import room_for
from ..kernels import kernel
from ..parallel import POINTS_PER_JOB, each, spans
from .segment import NEAR, load
from .sites import Sites, gather_near


def memberships(sites: Sites, table: np.ndarray) -> tuple[csc_array, np.ndarray]:
    """The posterior of each segment at each point, and each point's likeliest segment or -1."""
    starts = np.zeros(len(table) + 1, np.int32)
    np.cumsum(table[:, NEAR], out=starts[1:], dtype=np.int32)
    indices, values = np.empty(starts[-1], np.int32), np.empty(starts[-1])
    labels = np.empty(len(sites.signal), int)
    parts = min(1 + len(labels) // POINTS_PER_JOB, 16)
    jobs = spans(len(table), parts)
    each(lambda job: _intensities(sites, table, *job, starts, indices, values), jobs)
    _close_up(starts, indices, values)
    jobs = spans(len(labels), parts)
    each(lambda job: _normalise(sites.clutter, *job, starts, indices, values, labels), jobs)
    shares = values[: starts[-1]], indices[: starts[-1]], starts
    return csc_array(shares, (len(labels), len(table))), labels


@kernel
def _intensities(
    sites: Sites,
    table: np.ndarray,
    first: int,
    stop: int,
    starts: np.ndarray,
    indices: np.ndarray,
    values: np.ndarray,
) -> None:
    near = room_for(len(sites.signal))
    for j in range(first, stop):
        place, stop_place = starts[j], starts[j + 1]
        for k in range(gather_near(sites, load(table[j]), 0.0, near)):
            # Rounding at the very edge of the reach may list a point more or fewer than before.
            if near.values[k] > 0 and place < stop_place:
                indices[place], values[place] = near.indices[k], near.values[k]
                place += 1
        indices[place:stop_place], values[place:stop_place] = 0, 0.0


@kernel
def _close_up(starts: np.ndarray, indices: np.ndarray, values: np.ndarray) -> None:
    """Leave out the places whose value is 0."""
    start = place = 0
    for j in range(len(starts) - 1):
        for k in range(np.uint64(start), np.uint64(starts[j + 1])):
            indices[np.uint64(place)], values[np.uint64(place)] = indices[k], values[k]
            place += values[k] > 0
        start, starts[j + 1] = starts[j + 1], place


@kernel
def _normalise(
    clutter: np.ndarray,
    first: int,
    stop: int,
    starts: np.ndarray,
    indices: np.ndarray,
    values: np.ndarray,
    labels: np.ndarray,
) -> None:
    """Turn the intensities at a range of the points into posteriors, and label those points."""
    total, best = clutter[first:stop].copy(), clutter[first:stop].copy()
    labels[first:stop] = -1
    for dividing in (False, True):
        for j in range(len(starts) - 1):
            low, high = starts[j], starts[j + 1]
            if low == high or indices[low] >= stop or indices[high - 1] < first:
                continue  # each segment's points are in order
            for k in range(np.uint64(low), np.uint64(high)):
                i = np.uint64(indices[k] - first)
                if i >= np.uint64(stop - first):
                    continue
                if dividing:
                    values[k] /= total[i]
                else:
                    total[i] += values[k]
                    if values[k] > best[i]:
                        best[i], labels[np.uint32(indices[k])] = values[k], j
