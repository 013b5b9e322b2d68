"""The rate and the grain of the foreground that no segment explains."""

import numpy as np

from ..geometry.grid import Grid
from ..geometry.raster import COVERED, MISSING, ON, Raster, flags, lane_through, pixel_of
from ..kernels import kernel
from ..mixture.sites import Sites, background
from .candidates import has_neighbour

_SAMPLE = 3000


@kernel
def speckle_rate(raster: Raster) -> float:
    """How often a pixel is on when its neighbours are off, which strokes hardly change."""
    cells, margin = raster.cells, raster.strides[3 - raster.dims]
    alone, on, after_off = 0, 0, np.zeros((3, 2))
    for index in range(margin, len(cells) - margin, (1 + len(cells) // _SAMPLE) | 1):
        pixel = cells[index] & ON
        around = unknown = cells[index] & MISSING | (index % raster.strides[1] >= raster.shape[2])
        for axis in range(3 - raster.dims, 3):
            before = cells[index - raster.strides[axis]]
            around |= before | cells[index + raster.strides[axis]]
            after_off[axis, pixel] += (before | unknown) == 0
        alone, on = alone + (around == 0), on + ((around == 0) & pixel)
    rate = on / max(alone, 1)
    if alone < 50:  # in a mask this full, one neighbour that is off has to do
        rate = 1.0
        for axis in range(3 - raster.dims, 3):
            rate = min(rate, after_off[axis, 1] / (after_off[axis, 0] + after_off[axis, 1] + 1))
    return min(max(rate, 1e-3), 0.99)


@kernel
def clumps_of_clutter(raster: Raster, grid: Grid) -> tuple[float, float]:
    """The mean run of uncovered foreground, beyond what independent pixels would give."""
    count, followed, every = 4, 0, 1 + len(grid.points) // _SAMPLE
    for i in range(0, len(grid.points), every):
        pixel, index = pixel_of(raster, grid, i)
        if not raster.cells[index] & COVERED:
            for axis in range(3 - raster.dims, 3):
                lane = lane_through(raster, index, axis, pixel[axis])
                count += 1
                followed += flags(raster.cells, lane, pixel[axis] + 1) & (ON | COVERED) == ON
    return count / (count - followed), every * (count - 4) / raster.dims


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
        covered = sites.signal[i] * sites.pixel
        if covered > 0.6:  # on in any case, so it tells nothing
            flat_exposed[blocks[i]] -= 1
        else:
            flat_stray[blocks[i]] += sites.clutter[i] / background(sites, i)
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
