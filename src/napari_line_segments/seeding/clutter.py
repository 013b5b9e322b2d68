"""The rate and the grain of the foreground that no segment explains."""

import numpy as np

from ..geometry.grid import Grid
from ..geometry.raster import COVERED, MISSING, ON, Raster, flags, lane_through, pixel_of
from ..kernels import kernel
from ..mixture.sites import Sites
from .candidates import has_neighbour

_SAMPLE = 3000


@kernel
def speckle_rate(raster: Raster) -> float:
    """How often a pixel is on when its neighbours are off, which strokes hardly change."""
    cells, alone, on = raster.cells, 1, 0
    margin = raster.strides[3 - raster.dims]
    step = 1 + len(cells) // _SAMPLE
    for index in range(margin, len(cells) - margin, step | 1):
        around = cells[index] & MISSING
        for axis in range(3 - raster.dims, 3):
            around |= cells[index - raster.strides[axis]] | cells[index + raster.strides[axis]]
        alone += around == 0
        on += (around == 0) & cells[index] & ON
    return min(max(on / alone, 1e-3), 0.9)


@kernel
def grain_of_clutter(raster: Raster, grid: Grid) -> float:
    """The mean run of uncovered foreground, beyond what independent pixels would give."""
    count, followed = 4, 0
    for i in range(0, len(grid.points), 1 + len(grid.points) // _SAMPLE):
        pixel, index = pixel_of(raster, grid, i)
        if not raster.cells[index] & COVERED:
            for axis in range(3 - raster.dims, 3):
                lane = lane_through(raster, index, axis, pixel[axis])
                count += 1
                followed += flags(raster.cells, lane, pixel[axis] + 1) & (ON | COVERED) == ON
    return count / (count - followed)


@kernel
def estimate_clutter(raster: Raster, sites: Sites) -> None:
    """Set each point's clutter to the rate of unexplained pixels in the blocks around it."""
    shift = 4 if raster.dims == 2 else 3
    side = 1 << shift
    planes, rows, columns = raster.shape
    shape = (planes - 1 >> shift) + 1, (rows - 1 >> shift) + 1, (columns - 1 >> shift) + 1
    stray, exposed = np.zeros(shape), np.empty(shape)
    for a in range(shape[0]):
        for b in range(shape[1]):
            for c in range(shape[2]):
                area = min(side, rows - b * side) * min(side, columns - c * side)
                exposed[a, b, c] = min(side, planes - a * side) * area
    if not raster.complete:
        for a in range(planes):
            for b in range(rows):
                base = a * raster.strides[0] + b * raster.strides[1]
                for c in range(columns):
                    if raster.cells[base + c] & MISSING:
                        exposed[a >> shift, b >> shift, c >> shift] -= 1
    blocks = np.empty(len(sites.signal), np.uint32)
    flat_stray, flat_exposed = stray.reshape(-1), exposed.reshape(-1)
    for i in range(len(blocks)):
        (a, b, c), _ = pixel_of(raster, sites.grid, i)
        blocks[i] = ((a >> shift) * shape[1] + (b >> shift)) * shape[2] + (c >> shift)
        if sites.signal[i] * sites.pixel > 0.1:
            flat_exposed[blocks[i]] -= 1
        else:
            flat_stray[blocks[i]] += 1
    rates = np.zeros(stray.size)
    for i in range(len(blocks)):
        block = blocks[i]
        if rates[block] == 0:
            a, b, c = block // (shape[1] * shape[2]), block // shape[2] % shape[1], block % shape[2]
            count, area = 1.0, 2.0
            for x in range(max(a - 1, 0), min(a + 2, shape[0])):
                for y in range(max(b - 1, 0), min(b + 2, shape[1])):
                    for z in range(max(c - 1, 0), min(c + 2, shape[2])):
                        count, area = count + stray[x, y, z], area + exposed[x, y, z]
            rates[block] = count / area / sites.pixel
        sites.clutter[i] = rates[block]


@kernel
def specks(raster: Raster, grid: Grid) -> np.ndarray:
    """The points on no stroke, if they are speckle. If most are in clumps, whose shapes would
    pass for streaks, then only those that stand alone."""
    points, count, alone = grid.points, 0, 0
    loose, lone = np.empty(len(points), np.uint32), np.empty(len(points), np.uint32)
    for i in range(len(points)):
        index = pixel_of(raster, grid, i)[1]
        if not raster.cells[index] & COVERED:
            loose[count], lone[alone] = i, i
            count, alone = count + 1, alone + (not has_neighbour(raster, index))
    expected = count * (1 - count / len(raster.cells)) ** (3**raster.dims - 1)
    chosen = loose[:count] if alone > 0.4 * expected else lone[:alone]
    found = np.empty((len(chosen), raster.dims))
    for i in range(len(chosen)):
        for k in range(raster.dims):
            found[i, k] = points[chosen[i], k]
    return found
