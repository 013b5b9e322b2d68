"""Whether segments are straight, whole and alone."""

from typing import Any

import numpy as np
from scipy.spatial import KDTree

from ..result import Detection
from .sampling import local_axes, sample

_BATCH = 100  # segments whose neighbours are held at once


def sagittas(result: Detection) -> np.ndarray:
    """How far the parabola through each segment's points bows from its chord; NaN if unknown."""
    lengths, axes, normals = local_axes(result)
    middles, count, dims = result.segments.mean(axis=1), len(lengths), len(result.spacing)
    moments, targets = np.zeros((count, 5)), np.zeros((count, 3, dims - 1))
    # The points of a tiled result need not fit in memory together.
    for part in result.parts():
        pairs = part.memberships.tocoo()
        owner = pairs.col
        offsets = (part.points.take(pairs.row, 0) - middles.take(owner, 0)) * result.spacing
        along = np.einsum("nd,nd->n", offsets, axes.take(owner, 0))
        along *= 2 / lengths.clip(1e-300)[owner]
        across = np.einsum("nd,nkd->kn", offsets, normals.take(owner, 0))
        weights = pairs.data * (np.abs(along) <= 1)
        if result.pixel_size:  # The pixels that bow out of the straight band passed for clutter.
            weights = weights / np.bincount(pairs.row, pairs.data).clip(1e-300)[pairs.row]
        for power in range(5):
            moments[:, power] += np.bincount(owner, weights, count)
            for side, aside in enumerate(across if power < 3 else ()):
                targets[:, power, side] += np.bincount(owner, weights * aside, count)
            weights = weights * along
    normal_equations = moments[:, np.add.outer(np.arange(3), np.arange(3))]
    known = np.linalg.det(normal_equations) > 1e-6 * moments[:, 0] ** 3
    bows = np.full(count, np.nan)
    parabolas = np.linalg.solve(normal_equations[known], targets[known])
    bows[known] = np.linalg.norm(parabolas[:, 2], axis=1)
    return bows


def straightness(bows: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Chord over arc, for parabolas with these sagittas and chords."""
    slope = (4 * bows / lengths.clip(1e-300)).clip(1e-9)
    return np.asarray(2 / (np.hypot(1, slope) + np.arcsinh(slope) / slope))


def at_border(result: Detection, image: Any) -> np.ndarray:
    """Which segments end at the image's edge or at missing pixels, and so may be cut short."""
    _, axes, normals = local_axes(result)

    def past(directions: np.ndarray, distance: np.ndarray | float) -> np.ndarray:
        steps = directions / result.spacing
        return np.asarray(steps * (distance + 1 / np.linalg.norm(steps, axis=-1, keepdims=True)))

    beyond = past(np.stack([-axes, axes], axis=1), 0)
    aside = past(normals, result.widths[:, None, None] / 2)
    around = np.concatenate([aside, -aside, 0 * aside[:, :1]], axis=1)
    probes = (result.segments + beyond)[:, :, None] + around[:, None]
    return np.asarray(np.isnan(sample(image, probes, order=0)).any(axis=(1, 2)))


def overlapping(result: Detection) -> np.ndarray:
    """Which segments share space with another, each taken as a round-ended rod of its width."""
    lengths, axes, _ = local_axes(result)
    middles, radii = result.segments.mean(axis=1) * result.spacing, result.widths / 2
    halves = (lengths / 2 - radii).clip(0)
    tree, flags = KDTree(middles), np.zeros(len(middles), bool)
    for start in range(0, len(middles), _BATCH):
        batch = slice(start, start + _BATCH)
        # Of two that touch, the longer has the other's middle within its own length.
        near = tree.query_ball_point(middles[batch], 2 * (halves + radii)[batch])
        i, j = start + np.repeat(np.arange(len(near)), list(map(len, near))), np.concatenate(near)
        gaps = _distances(middles[j] - middles[i], axes[i], halves[i], axes[j], halves[j])
        hit = (i != j) & (gaps < radii[i] + radii[j])
        flags[i[hit]] = flags[j[hit]] = True
    return flags


def _distances(
    offsets: np.ndarray, u: np.ndarray, half_u: np.ndarray, v: np.ndarray, half_v: np.ndarray
) -> np.ndarray:
    """Between the segments s u and offset + t v, where |s| <= half_u and |t| <= half_v."""
    cosine, on_u, on_v = (np.einsum("nd,nd->n", *x) for x in ((u, v), (u, offsets), (v, offsets)))
    s = ((on_u - cosine * on_v) / (1 - cosine**2).clip(1e-12)).clip(-half_u, half_u)
    t = (cosine * s - on_v).clip(-half_v, half_v)
    s = (cosine * t + on_u).clip(-half_u, half_u)
    return np.asarray(np.linalg.norm(offsets + t[:, None] * v - s[:, None] * u, axis=1))
