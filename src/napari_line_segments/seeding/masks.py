"""Seeds for a mask: solid strokes first, then sparse streaks among what is left."""

import math

import numpy as np

from ..geometry.grid import Grid
from ..geometry.raster import Raster
from ..mixture.sites import Sites
from ..mixture.sweep import lay_rows, sweep
from ..progress import Progress, Steps
from .births import give_birth
from .clumps import clumps_of_clutter, outlast_clumps
from .clutter import estimate_clutter, specks
from .joining import join_pieces
from .noise import noise_of
from .rings import on_rings
from .strips import propose
from .strokes import find_strokes

_DENSEST_SPECKLE = 0.35  # in denser speckle, only a solid stroke shows


def seed_mask(
    raster: Raster, grid: Grid, resolution: float, max_gap: float, false_alarms: float
) -> Steps[tuple[Sites, np.ndarray]]:
    pixel, count, noise = math.prod(raster.spacing), len(grid.points), noise_of(raster, grid)
    side = pixel ** (1 / raster.dims)
    table = yield from find_strokes(raster, grid, noise, max_gap)
    table = join_pieces(grid, table, pixel, max_gap, noise)
    table = table.compress(~on_rings(raster, table), axis=0)
    run, clumps = clumps_of_clutter(raster, grid, noise)
    kept = outlast_clumps(table, run, side, clumps, false_alarms)
    # Weakest first, so that of two that explain the same points the stronger survives.
    table = table.take(kept.nonzero()[0][::-1], axis=0)
    log_chances = math.log(math.prod(raster.shape) * pixel / false_alarms)
    signal, clutter = np.zeros(count), np.full(count, noise.speckle / pixel)
    sites = Sites(grid, signal, clutter, pixel, resolution, run * side, log_chances, max_gap)
    yield from sweep(lay_rows, sites, table, np.arange(len(table)), Progress("Seeding", 1.0))
    estimate_clutter(raster, sites)
    loose = specks(raster, grid, noise.pitted)
    if len(loose) > 12 and noise.speckle < _DENSEST_SPECKLE:
        loose = loose.take(np.random.default_rng(0).permutation(len(loose)), axis=0)
        proposals = yield from propose(
            loose, every=13, thinning=7, thinnest=0.6 * side, widest=64 * side, least=6.0
        )
        born = yield from give_birth(sites, proposals)
        if len(born):
            table = np.concatenate([born, table])
            estimate_clutter(raster, sites)
    return sites, table
