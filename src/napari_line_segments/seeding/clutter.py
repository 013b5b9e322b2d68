"""The rate of the foreground that no segment explains."""

import numpy as np

from ..geometry.raster import (
    MISSING,
    Raster,
    pixel_of,
)
from ..kernels import inline, kernel
from ..mixture.sites import Sites, background


@kernel
def _known_pixels(raster: Raster, shift: int) -> np.ndarray:
    """How many pixels are not missing in each block of side 2 ** shift."""
    (planes, rows, columns), side = raster.shape, 1 << shift
    known = np.empty(((planes - 1) // side + 1, (rows - 1) // side + 1, (columns - 1) // side + 1))
    for a, b, c in np.ndindex(known.shape):
        area = min(side, rows - b * side) * min(side, columns - c * side)
        known[a, b, c] = min(side, planes - a * side) * area
    if not raster.complete:
        for a, b, c in np.ndindex(raster.shape):
            if raster.cells[a * raster.strides[0] + b * raster.strides[1] + c] & MISSING:
                known[a >> shift, b >> shift, c >> shift] -= 1
    return known


@inline
def _sum_around(blocks: np.ndarray, a: int, b: int, c: int) -> float:
    total = 0.0
    for x in range(max(a - 1, 0), min(a + 2, blocks.shape[0])):
        for y in range(max(b - 1, 0), min(b + 2, blocks.shape[1])):
            for z in range(max(c - 1, 0), min(c + 2, blocks.shape[2])):
                total += blocks[x, y, z]
    return total


@kernel
def estimate_clutter(raster: Raster, sites: Sites) -> None:
    """Set each point's clutter to the rate of unexplained pixels in the blocks around it."""
    shift = 4 if raster.dims == 2 else 3
    exposed = _known_pixels(raster, shift)
    stray, blocks = np.zeros(exposed.shape), np.empty(len(sites.signal), np.uint32)
    flat_stray, flat_exposed = stray.reshape(-1), exposed.reshape(-1)
    rows, columns = exposed.shape[1], exposed.shape[2]
    for i in range(len(blocks)):
        a, b, c = pixel_of(raster, sites.grid, i)[0]
        blocks[i] = ((a >> shift) * rows + (b >> shift)) * columns + (c >> shift)
        if sites.signal[i] * sites.pixel > 0.6:  # on in any case, so it tells nothing
            flat_exposed[blocks[i]] -= 1
        else:
            flat_stray[blocks[i]] += sites.clutter[i] / background(sites, i)
    rates = np.zeros(stray.size)
    for i, block in enumerate(blocks):
        if rates[block] == 0:
            a, b, c = block // (rows * columns), block // columns % rows, block % columns
            rate = (_sum_around(stray, a, b, c) + 1) / (_sum_around(exposed, a, b, c) + 2)
            rates[block] = rate / sites.pixel
        sites.clutter[i] = rates[block]
