"""Seeds for a mask: solid strokes first, then sparse streaks among what is left."""

import math

import numpy as np

from ..geometry.grid import Grid
from ..geometry.raster import Raster
from ..mixture.segment import HALF, WIDTH
from ..mixture.sites import Sites
from ..mixture.sweep import lay_rows, sweep
from ..parallel import POINTS_PER_JOB, each, spans
from ..progress import Progress, Steps
from .births import give_birth, propose
from .candidates import find_candidates
from .clutter import clumps_of_clutter, estimate_clutter, speckle_rate, specks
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
    run, stray = clumps_of_clutter(raster, grid)
    run = max(run * (1 - speckle), 1 + 1e-9)
    table = table[_outlast_clumps(table, run, side, stray / run**raster.dims, false_alarms)]
    grain = run * side
    log_chances = math.log(math.prod(raster.shape) * pixel / false_alarms)
    signal, clutter = np.zeros(count), np.full(count, speckle / pixel)
    sites = Sites(grid, signal, clutter, pixel, resolution, grain, log_chances, max_gap)
    yield from sweep(lay_rows, sites, table, np.arange(len(table)), 0.0, Progress("Seeding", 1.0))
    estimate_clutter(raster, sites)
    loose = specks(raster, grid)
    if len(loose) > 10 and speckle < 0.35:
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
    parts = 1 + count // (4 * POINTS_PER_JOB)
    for part in range(parts):
        jobs = [(slab, spans(slab[1] - slab[0], parts)[part]) for slab in slabs]
        found += each(
            lambda job: find_candidates(raster, grid, *job, speckle, max_gap, retrying), jobs
        )
        yield Progress("Seeding", (retrying + (part + 1) / parts) / 2)
    candidates = np.concatenate(found)
    return candidates[np.argsort(-candidates[:, -1], kind="stable")]


def _outlast_clumps(
    table: np.ndarray, run: float, side: float, clumps: float, share: float
) -> np.ndarray:
    """Which strokes are too long to be drawn-out clumps of clutter, whose mean `run` is in pixels.

    Clumps of a given length grow rarer geometrically. They may make up a `share` of the strokes
    kept (Benjamini and Hochberg 1995), so short rods are safe among many of their kind.
    """
    persistence = np.minimum(-side / math.log(1 - 1 / run), 1.5 * table[:, WIDTH])
    expected = clumps * np.exp(-2 * table[:, HALF] / (1.7 * persistence))
    ranked = np.sort(expected)
    return expected <= ranked[ranked <= share * np.arange(1, len(table) + 1)].max(initial=0)
