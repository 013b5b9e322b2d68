"""Clutter that comes in clumps, the longest of which would pass for strokes."""

import math

import numpy as np

from ..geometry.grid import Grid
from ..geometry.raster import COVERED, ON, Raster, ahead, pixel_of
from ..kernels import kernel
from ..mixture.segment import HALF, WIDTH
from .noise import SAMPLE, Noise


@kernel
def clumps_of_clutter(raster: Raster, grid: Grid, noise: Noise) -> tuple[float, float]:
    """The mean run of uncovered foreground, which is 1 for speckle, and the number of clumps."""
    count, followed, skipped, every = 4, 0, 0, 1 + len(grid.points) // SAMPLE
    for i in range(0, len(grid.points), every):
        index = pixel_of(raster, grid, i)[1]
        if not raster.cells[index] & COVERED:
            for axis in range(3 - raster.dims, 3):
                count += 1
                followed += ahead(raster, index, axis, 1) & (ON | COVERED) == ON
                skipped += ahead(raster, index, axis, 2) & (ON | COVERED) == ON
    # Within a porous streak, pixels are as often on two steps away as one: that is no clump.
    chance = max(noise.speckle, noise.pitted * skipped / count)
    run = max(count / (count - followed) * (1 - chance), 1 + 1e-9)
    return run, every * (count - 4) / raster.dims / run**raster.dims


@kernel
def outlast_clumps(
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
