"""Seeds for a mask: solid strokes first, then sparse streaks among what is left."""

import math

import numpy as np

from ..geometry.grid import Grid
from ..geometry.raster import Raster
from ..mixture.sites import Sites
from ..mixture.sweep import lay_rows, sweep
from ..parallel import POINTS_PER_JOB, each, spans
from ..progress import Progress, Steps
from .births import give_birth, propose
from .candidates import find_candidates
from .clutter import estimate_clutter, grain_of_clutter, speckle_rate, specks
from .joining import join_pieces
from .selection import as_segments, select
from .stroke import FIELDS


def seed_mask(
    raster: Raster, grid: Grid, resolution: float, max_gap: float, false_alarms: float
) -> Steps[tuple[Sites, np.ndarray]]:
    pixel, count, speckle = math.prod(raster.spacing), len(grid.points), speckle_rate(raster)
    side = pixel ** (1 / raster.dims)
    table = yield from _strokes(raster, grid, speckle, max_gap)
    # Weakest first, so that of two that explain the same points the stronger survives.
    table = join_pieces(grid, table, pixel)[::-1].copy()
    grain = grain_of_clutter(raster, grid) * (1 - speckle) * side
    log_chances = math.log(math.prod(raster.shape) * pixel / false_alarms)
    signal, clutter = np.zeros(count), np.ones(count)
    sites = Sites(grid, signal, clutter, pixel, resolution, grain, log_chances, max_gap)
    yield from sweep(lay_rows, sites, table, np.arange(len(table)), 0.0, Progress("Seeding", 1.0))
    estimate_clutter(raster, sites)
    loose = specks(raster, grid)
    if len(loose) > 10:
        proposals = yield from propose(loose, 1.0, int(12.0), (0.6 * side, 32 * side), 6.0)
        born = yield from give_birth(sites, proposals)
        if len(born):
            table = np.concatenate([born, table])
            estimate_clutter(raster, sites)
    return sites, table


def _strokes(raster: Raster, grid: Grid, speckle: float, max_gap: float) -> Steps[np.ndarray]:
    """Choose among candidates, then look again where a candidate that lost had been."""
    chosen = [np.empty((0, FIELDS))]
    for retrying in (False, True):
        candidates = yield from _candidates(raster, grid, speckle, max_gap, retrying)
        for start in range(0, len(candidates), 20_000):
            chosen.append(select(raster, candidates[start : start + 20_000], speckle, max_gap))
            yield Progress("Seeding", start / len(candidates))
    return as_segments(raster, np.concatenate(chosen), speckle)


def _candidates(
    raster: Raster, grid: Grid, speckle: float, max_gap: float, retrying: bool
) -> Steps[np.ndarray]:
    """Each thread works through a slab of the mask. The best candidates come first."""
    count, found = len(grid.points), []
    slabs = spans(count, min(1 + count // POINTS_PER_JOB, 8))
    parts = 1 + count // (16 * POINTS_PER_JOB)
    for part in range(parts):
        jobs = [(slab, spans(slab[1] - slab[0], parts)[part]) for slab in slabs]
        found += each(
            lambda job: find_candidates(raster, grid, *job, speckle, max_gap, retrying), jobs
        )
        yield Progress("Seeding", (retrying + (part + 1) / parts) / 2)
    candidates = np.concatenate(found)
    return candidates[np.argsort(-candidates[:, -1], kind="stable")]
