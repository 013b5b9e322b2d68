"""Bursts: tight, round groups of points, each from one source, as in localisation microscopy."""

import numpy as np
import scipy  # its slower parts load on first use

from ..core.grid import Grid, gather, grid_of, room_for
from ..core.kernels import kernel
from ..core.vectors import point

_SAMPLE, _LARGEST = 500, 128
_MORE, _FURTHER = 1.5, 2.6  # along a line, so many times more neighbours are so much further off


def merge_bursts(points: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
    """If the points come in bursts: the middle of each, and each point's burst."""
    radius = _burst_radius(points)
    if not radius:
        return None
    bursts = _gather_bursts(points, *grid_of(points), radius)
    sizes = np.bincount(bursts)
    return np.column_stack([np.bincount(bursts, values) / sizes for values in points.T]), bursts


def _burst_radius(points: np.ndarray) -> float:
    """The distance past which a point's neighbours stop growing in number for a while, or 0."""
    most = min(len(points) // 10, _LARGEST)
    if most < 3:
        return 0.0
    sample = points[:: 1 + len(points) // _SAMPLE]
    distances, neighbours = scipy.spatial.KDTree(points).query(sample, most + 1)
    every, counts = np.sort(distances[:, 1:], axis=None), np.geomspace(0.3, most / (2 * _MORE), 40)
    near, far = (every[(counts * len(sample) * more).astype(int)] for more in (1, _MORE))
    is_knee = far > _FURTHER * near
    for count, radius in zip(counts[is_knee], near[is_knee], strict=True):
        if count > 4:  # groups this large could be short lines
            groups = points[neighbours[:, : int(count) + 1]]
            spreads = np.linalg.svd(groups - groups.mean(axis=1, keepdims=True), compute_uv=False)
            if np.median(spreads[:, 1] / spreads[:, 0]) < 0.5:
                return 0.0
        return 2.2 * float(radius)
    return 0.0


@kernel
def _gather_bursts(points: np.ndarray, grid: Grid, order: np.ndarray, radius: float) -> np.ndarray:
    """Each point that has no burst yet starts one, with those round it."""
    near = room_for(len(points))
    bursts, count = np.full(len(points), -1), 0
    for i in range(len(points)):
        if bursts[i] < 0:
            for n in range(gather(grid, point(points, i), (0.0, 0.0, 1.0), radius, radius, near)):
                if bursts[order[near.indices[n]]] < 0:
                    bursts[order[near.indices[n]]] = count
            count += 1
    return bursts
