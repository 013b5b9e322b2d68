"""Seeds for a mask: solid strokes first, then sparse streaks among what is left."""

import math

import numpy as np

from ..geometry.grid import Grid
from ..geometry.raster import Raster
from ..kernels import kernel
from ..mixture.segment import HALF, SOLID, WIDTH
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
    table = join_pieces(grid, table, pixel)
    run, clumps = clumps_of_clutter(raster, grid, speckle)
    if run > 1.15:  # clumps are texture, not the noise that makes strokes porous
        table[:, SOLID] = True
    table = table.compress(_outlast_clumps(table, run, side, clumps, false_alarms), axis=0)
    log_chances = math.log(math.prod(raster.shape) * pixel / false_alarms)
    signal, clutter = np.zeros(count), np.full(count, speckle / pixel)
    sites = Sites(grid, signal, clutter, pixel, resolution, run * side, log_chances, max_gap)
    yield from sweep(lay_rows, sites, table, np.arange(len(table)), 0.0, Progress("Seeding", 1.0))
    estimate_clutter(raster, sites)
    loose = specks(raster, grid)
    if len(loose) > 12 and speckle < 0.35:  # in denser speckle, only a solid stroke shows
        shuffled = np.random.default_rng(0).permutation(len(loose))
        proposals = yield from propose(
            loose.take(shuffled, axis=0), 13, 7, (0.6 * side, 64 * side), 6.0
        )
        born = yield from give_birth(sites, proposals)
        if len(born):
            table = np.concatenate([born, table])
            estimate_clutter(raster, sites)
    return sites, table


@kernel
def _outlast_clumps(
    table: np.ndarray, run: float, side: float, clumps: float, share: float
) -> np.ndarray:
    """Which strokes are too long to be drawn-out clumps of clutter, whose mean `run` is in pixels.

    Clumps of a given length grow rarer geometrically. They may make up a `share` of the strokes
    kept, a false discovery rate, so short rods are safe among many of their kind.
    """
    expected, cut = np.empty(len(table)), 0.0
    for j in range(len(table)):
        persistence = min(-side / math.log(1 - 1 / run), 1.5 * table[j, WIDTH])
        expected[j] = clumps * math.exp(-2 * table[j, HALF] / (1.7 * persistence))
    for rank, count in enumerate(np.sort(expected)):
        if count <= share * (rank + 1):
            cut = count
    return expected <= cut
