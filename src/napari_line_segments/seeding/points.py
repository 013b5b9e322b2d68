"""Seeds for a point set: births at every scale, in turn with estimates of the clutter."""

import math

import numpy as np
import scipy  # its slower parts load on first use

from ..geometry.grid import Grid
from ..mixture.iteration import is_still, iterate
from ..mixture.posterior import memberships
from ..mixture.segment import COLUMNS, GAIN, HALF, MOVING, STATE, WIDTH
from ..mixture.sites import Sites
from ..parallel import POINTS_PER_JOB
from ..progress import Progress, Steps
from .births import give_birth
from .strips import propose

_ROUNDS = 6
_WEAK = 15.0  # nats above the penalty
_CLUTTER_NEIGHBOURS = 32


def seed_points(
    grid: Grid, resolution: float, max_gap: float, false_alarms: float, rng: np.random.Generator
) -> Steps[tuple[Sites, np.ndarray]]:
    """The points are distinct and of about unit extent, and known to within `resolution`."""
    points, count = grid.points, len(grid.points)
    volume = _volume(points)
    log_chances = math.log(volume / false_alarms)
    clutter = np.full(count, count / volume)
    sites = Sites(grid, np.zeros(count), clutter, 0.0, resolution, 0.0, log_chances, max_gap)
    table, stray = np.empty((0, COLUMNS)), points
    first = yield from _proposals(points, resolution, rng)
    for round_ in range(_ROUNDS):
        # The first proposals come again: a thin line may have been lost under a wide one.
        fresh = (yield from _proposals(stray, resolution, rng)) if round_ else first[:0]
        born = yield from give_birth(sites, np.concatenate([first, fresh]))
        table, before = np.concatenate([table, born]), len(stray)
        for _ in range(10):
            table = yield from iterate(sites, table, 0.1, "Seeding")
            if is_still(table):
                break
        labels = memberships(sites, table)[1]
        stray = points[labels < 0]
        # A short, weak segment must not prove itself by the hole that it leaves in the clutter.
        weak = (table[:, GAIN] < _WEAK) & (table[:, HALF] < 10 * table[:, WIDTH])
        doubtful = np.append(weak, True)[labels]
        yield from _estimate_clutter(sites, points[doubtful], volume)
        table[:, STATE] = MOVING
        if round_ and not len(born) and abs(len(stray) - before) <= 0.1 * before:
            break
    return sites, table


def _volume(points: np.ndarray) -> float:
    """Of the box that holds the points evenly, whichever way they are turned and far strays
    apart. It is never flat, so that collinear points stand out from it."""
    sample = points[:: 1 + len(points) // 10_000]
    offsets = sample - np.median(sample, axis=0)
    distance = np.linalg.norm(offsets, axis=1)
    offsets = offsets[distance <= 5 * np.quantile(distance, 0.9)]
    sides = np.sqrt(12 * np.abs(np.linalg.eigvalsh(np.cov(offsets.T))))
    return float(np.maximum(sides, sides.max() / 2).prod())


def _proposals(
    points: np.ndarray, resolution: float, rng: np.random.Generator
) -> Steps[np.ndarray]:
    every = min(1 + len(points) // 600, 6)
    shuffled, thinnest = rng.permutation(points), 2 * resolution
    return propose(shuffled, every=every, thinning=3, thinnest=thinnest, widest=1e3, least=4.0)


def _estimate_clutter(sites: Sites, stray: np.ndarray, volume: float) -> Steps[None]:
    """The mean rate of the stray points, or their local rate where that is clearly higher."""
    points, dims = sites.grid.points, stray.shape[1]
    mean = (1 + (sites.clutter / (sites.clutter + sites.signal)).sum()) / volume
    sites.clutter[:] = mean
    if len(stray) <= 2 * _CLUTTER_NEIGHBOURS:
        return
    tree, ball = scipy.spatial.KDTree(stray), math.pi * (1 if dims == 2 else 4 / 3)
    for start in range(0, len(points), POINTS_PER_JOB):
        part = slice(start, start + POINTS_PER_JOB)
        radius = tree.query(points[part], [_CLUTTER_NEIGHBOURS], eps=0.1, workers=-1)[0][:, 0]
        sites.clutter[part] = np.maximum(0.9 * _CLUTTER_NEIGHBOURS / (ball * radius**dims), mean)
        yield Progress("Seeding", start / len(points))
