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
    jobs = spans(len(table), min(1 + len(sites.signal) // POINTS_PER_JOB, 16))
    each(lambda job: _intensities(sites, table, *job, starts, indices, values), jobs)
    labels = _normalise(sites.clutter, starts, indices, values)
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
def _normalise(
    clutter: np.ndarray, starts: np.ndarray, indices: np.ndarray, values: np.ndarray
) -> np.ndarray:
    """Turn intensities into posteriors, and close up the places of those that are 0."""
    total, best, labels = clutter.copy(), clutter.copy(), np.full(len(clutter), -1)
    start = place = 0
    for j in range(len(starts) - 1):
        for k in range(start, starts[j + 1]):
            i, value = np.uint32(indices[k]), values[k]
            total[i] += value
            if value > best[i]:
                best[i], labels[i] = value, j
            indices[place], values[place] = i, value
            place += value > 0
        start, starts[j + 1] = starts[j + 1], place
    for k in range(place):
        values[k] /= total[np.uint32(indices[k])]
    return labels
