"""How dense a point set is, from the distances to its points' neighbours."""

import math

import numpy as np
import scipy  # its slower parts load on first use

from ..core.parallel import POINTS_PER_JOB
from ..progress import Progress, Steps

NEIGHBOURS = 32
_WIDE = 256  # neighbours that make a region
_SAMPLE = 300


def volume_of(points: np.ndarray) -> float:
    """The area or volume that the points would fill evenly.

    That is their box, however it is turned, unless far groups or a sheet leave most of it empty.
    It is never flat, so that collinear points stand out from it.
    """
    sample = points[:: 1 + len(points) // 10_000]
    offsets = sample - np.median(sample, axis=0)
    distance = np.linalg.norm(offsets, axis=1)
    offsets = offsets[distance <= 5 * np.quantile(distance, 0.9)]
    sides = np.sqrt(12 * np.abs(np.linalg.eigvalsh(np.cov(offsets.T))))
    box, count = float(np.maximum(sides, sides.max() / 2).prod()), min(_WIDE, len(sample) // 4)
    if count < NEIGHBOURS:
        return box
    tree = scipy.spatial.KDTree(sample)
    balls = _balls(tree, sample[:: 1 + len(sample) // _SAMPLE], count) * _roundness(tree, count)
    return min(box, 1.5 * len(sample) / count * float(np.median(balls)))


def rates_at(points: np.ndarray, strays: np.ndarray) -> Steps[np.ndarray]:
    """The intensity of the strays round each point; 0 if they are too few to tell."""
    rates = np.zeros(len(points))
    if len(strays) > 2 * NEIGHBOURS:
        tree = scipy.spatial.KDTree(strays)
        mass = 0.9 * NEIGHBOURS / _roundness(tree, NEIGHBOURS)
        for start in range(0, len(points), POINTS_PER_JOB):
            part = slice(start, start + POINTS_PER_JOB)
            rates[part] = mass / _balls(tree, points[part], NEIGHBOURS)
            yield Progress("Fitting", start / len(points))
    return rates


def _balls(tree: "scipy.spatial.KDTree", places: np.ndarray, count: int) -> np.ndarray:
    """The size of the ball round each place that holds so many points."""
    radii = tree.query(places, [count], eps=0.1, workers=-1 if len(places) > 5000 else 1)[0][:, 0]
    return np.asarray(math.pi * (1 if tree.m == 2 else 4 / 3) * radii**tree.m)


def _roundness(tree: "scipy.spatial.KDTree", count: int) -> float:
    """How much of a ball of neighbours they fill: less than all, if they lie in a sheet."""
    if tree.m == 2:
        return 1.0
    around = tree.data[tree.query(tree.data[:: 1 + tree.n // _SAMPLE], count)[1]]
    spreads = np.linalg.svd(around - around.mean(axis=1, keepdims=True), compute_uv=False)
    ratio = np.median(
        (spreads[:, 2] + 1e-9 * spreads[:, 0]) / (spreads[:, 1] + 1e-9 * spreads[:, 0])
    )
    return min(float(ratio) / 0.75, 1.0)
