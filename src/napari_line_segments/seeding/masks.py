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
from .clutter import estimate_clutter
from .joining import join_pieces
from .noise import noise_of, noise_of_rest
from .rings import on_rings
from .streaks import propose_streaks
from .strokes import find_strokes


def seed_mask(
    raster: Raster, grid: Grid, resolution: float, max_gap: float, false_alarms: float
) -> Steps[tuple[Sites, np.ndarray]]:
    pixel, count, noise = math.prod(raster.spacing), len(grid.points), noise_of(raster, grid)
    side = pixel ** (1 / raster.dims)
    table = yield from find_strokes(raster, grid, noise, max_gap)
    table = join_pieces(grid, table, pixel, max_gap)
    table = table.compress(~on_rings(raster, table), axis=0)
    rest = noise_of_rest(raster, grid, noise)
    run, clumps = clumps_of_clutter(raster, grid, rest)
    kept = outlast_clumps(table, run, side, clumps, false_alarms)
    # Weakest first, so that of two that explain the same points the stronger survives.
    table = table.take(kept.nonzero()[0][::-1], axis=0)
    log_chances = math.log(math.prod(raster.shape) * pixel / false_alarms)
    signal, clutter = np.zeros(count), np.full(count, noise.speckle / pixel)
    sites = Sites(grid, signal, clutter, pixel, resolution, run * side, log_chances, max_gap)
    yield from sweep(lay_rows, sites, table, np.arange(len(table)), Progress("Seeding", 1.0))
    estimate_clutter(raster, sites)
    proposals, speck = yield from propose_streaks(raster, grid, rest)
    if not (noise.pitted or rest.pitted):  # a line of dots must not spread over a texture
        sites = sites._replace(widest_streak=1.5 * speck + side)
    if len(proposals) and len(born := (yield from give_birth(sites, proposals))):
        table = np.concatenate([born, table])
        estimate_clutter(raster, sites)
    return sites, table
