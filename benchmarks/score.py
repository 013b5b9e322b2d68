"""Grading found segments against true ones, one to one, so that fragments and duplicates cost."""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import maximum_bipartite_matching
from scipy.spatial import KDTree

from .scenes import Scene


def partners(found: np.ndarray, scene: Scene) -> np.ndarray:
    """For each true segment, the index of the found one that matches it, or -1.

    Both ends must be within half a width plus 1.5 pixels of the true axis, and within half a
    width plus 2 pixels plus 8 % of the length of the true tips along it.
    """
    truth, widths = scene.segments, scene.widths
    if len(found) == 0:
        return np.full(len(truth), -1)
    lengths = np.linalg.norm(truth[:, 1] - truth[:, 0], axis=1)
    aside, beyond = widths / 2 + 1.5, widths / 2 + 2 + 0.08 * lengths
    close = KDTree(truth.mean(1)).sparse_distance_matrix(
        KDTree(found.mean(1)), (aside + beyond).max(), output_type="ndarray"
    )
    i, j = close["i"], close["j"]
    axes = (truth[i, 1] - truth[i, 0]) / lengths[i, None]
    backwards = np.einsum("kd,kd->k", found[j, 1] - found[j, 0], axes) < 0
    misses = np.where(backwards[:, None, None], found[j, ::-1], found[j]) - truth[i]
    along = np.einsum("ked,kd->ke", misses, axes)
    across = np.linalg.norm(misses - along[..., None] * axes[:, None], axis=2)
    good = (across.max(1) <= aside[i]) & (np.abs(along).max(1) <= beyond[i])
    graph = csr_array((np.ones(good.sum()), (i[good], j[good])), (len(truth), len(found)))
    return maximum_bipartite_matching(graph, perm_type="column")


def f1(found: np.ndarray, scene: Scene) -> float:
    return 2 * np.count_nonzero(partners(found, scene) >= 0) / (len(found) + len(scene.segments))
