"""Seeds for a mask: solid strokes first, then sparse streaks among what is left."""

import math

import numpy as np

from ..geometry.grid import Grid
from ..geometry.raster import Raster
from ..mixture.segment import HALF, WIDTH
from ..mixture.sites import Sites
from ..mixture.sweep import lay_rows, sweep
from ..progress import Progress, Steps
from .births import give_birth
from .clutter import clumps_of_clutter, estimate_clutter, speckle_rate, specks
from .joining import join_pieces
from .strips import propose
from .strokes import find_strokes


def seed_mask(
    raster: Raster, grid: Grid, resolution: float, max_gap: float, false_alarms: float
) -> Steps[tuple[Sites, np.ndarray]]:
    pixel, count, speckle = math.prod(raster.spacing), len(grid.points), speckle_rate(raster)
    side = pixel ** (1 / raster.dims)
    table = yield from find_strokes(raster, grid, speckle, max_gap)
    # Weakest first, so that of two that explain the same points the stronger survives.
    table = join_pieces(grid, table, pixel)[::-1].copy()
    run, clumps = clumps_of_clutter(raster, grid, speckle)
    table = table[_outlast_clumps(table, run, side, clumps, false_alarms)]
    log_chances = math.log(math.prod(raster.shape) * pixel / false_alarms)
    signal, clutter = np.zeros(count), np.full(count, speckle / pixel)
    sites = Sites(grid, signal, clutter, pixel, resolution, run * side, log_chances, max_gap)
    yield from sweep(lay_rows, sites, table, np.arange(len(table)), 0.0, Progress("Seeding", 1.0))
    estimate_clutter(raster, sites)
    loose = specks(raster, grid)
    if len(loose) > 10 and speckle < 0.35:  # in denser speckle, only a solid stroke shows
        shuffled = np.random.default_rng(0).permutation(len(loose))
        proposals = yield from propose(loose[shuffled], 12, 6, (0.6 * side, 64 * side), 6.0)
        born = yield from give_birth(sites, proposals)
        if len(born):
            table = np.concatenate([born, table])
            estimate_clutter(raster, sites)
    return sites, table


def _outlast_clumps(
    table: np.ndarray, run: float, side: float, clumps: float, share: float
) -> np.ndarray:
    """Which strokes are too long to be drawn-out clumps of clutter, whose mean `run` is in pixels.

    Clumps of a given length grow rarer geometrically. They may make up a `share` of the strokes
    kept, a false discovery rate, so short rods are safe among many of their kind.
    """
    persistence = np.minimum(-side / math.log(1 - 1 / run), 1.5 * table[:, WIDTH])
    expected = clumps * np.exp(-2 * table[:, HALF] / (1.7 * persistence))
    ranked = np.sort(expected)
    cut = ranked[ranked <= share * np.arange(1, len(table) + 1)].max(initial=0)
    return np.flatnonzero(expected <= cut)
