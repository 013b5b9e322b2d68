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


def evenly(path: np.ndarray, count: int) -> np.ndarray:
    """So many places at even steps along a path, from end to end."""
    if len(path) == 2:
        return path[0] + np.outer(np.arange(count) / (count - 1), path[1] - path[0])
    along = np.append(0, np.linalg.norm(np.diff(path, axis=0), axis=1).cumsum())
    steps = np.linspace(0, along[-1], count)
    return np.column_stack([np.interp(steps, along, values) for values in path.T])


def paths_f1(found: list[np.ndarray], truth: list[np.ndarray], widths: np.ndarray) -> float:
    """As `f1`, for paths: each place on one must be as near to its twin on the other as ends are.

    With no true path, it falls with each one that is found.
    """
    if not (found and truth):
        return 0.0 if truth else (1 + len(found)) ** -0.7
    ours, theirs = (np.array([evenly(p, 7) for p in ps]) for ps in (found, truth))
    lengths = np.linalg.norm(np.diff(theirs, axis=1), axis=2).sum(axis=1)
    axes = np.gradient(theirs, axis=1)
    axes /= np.linalg.norm(axes, axis=2, keepdims=True)
    aside, beyond = widths / 2 + 1.5, widths / 2 + 2 + np.minimum(0.1 * lengths, 10)
    bend = np.linalg.norm(np.diff(axes, axis=1), axis=2).max(axis=1)
    apart = np.linalg.norm(theirs[:, None, 3] - ours[:, 3], axis=2)
    t, f = np.nonzero(apart < 2 * (aside + beyond)[:, None])
    misses = np.stack([ours[f], ours[f, ::-1]]) - theirs[t]
    along = np.abs((misses * axes[t]).sum(axis=-1))
    across = np.sqrt(((misses**2).sum(axis=-1) - along**2).clip(0))
    near = (across <= aside[t, None] + bend[t, None] * (1 + along)) & (along <= beyond[t, None])
    good = np.zeros(apart.shape, bool)
    good[t, f] = near.all(axis=2).any(axis=0)
    matches = maximum_bipartite_matching(csr_array(good), perm_type="column")
    return 2 * np.count_nonzero(matches >= 0) / (len(found) + len(truth))
