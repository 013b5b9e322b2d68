"""The noise of a mask, as told by neighbouring pixels."""

from typing import NamedTuple

import numpy as np

from ..geometry.grid import Grid
from ..geometry.raster import COVERED, MISSING, ON, Raster, ahead, pixel_of
from ..kernels import kernel

SAMPLE = 3000  # pixels that a rate is estimated from
_LEAST_PITTING = 0.05  # Canny edges of photographs and ragged outlines stay below


class Noise(NamedTuple):
    speckle: float  # the chance that a pixel of the background is on
    pitted: bool  # pixels come and go one by one, so that strokes may be porous


def noise_of(raster: Raster, grid: Grid) -> Noise:
    return Noise(_speckle_rate(raster), _pitting(raster, grid) > _LEAST_PITTING)


def noise_of_rest(raster: Raster, grid: Grid, whole: Noise) -> Noise:
    """Of what the chosen strokes leave. In a pitted mask they leave the porous ones on purpose."""
    least = _LEAST_PITTING / 2.5 if whole.pitted else _LEAST_PITTING
    return Noise(whole.speckle, _pitting(raster, grid) > least)


@kernel
def _speckle_rate(raster: Raster) -> float:
    """How often a pixel is on when its neighbours are off, which strokes hardly change."""
    cells, margin = raster.cells, raster.strides[3 - raster.dims]
    alone, on, after_off = 0, 0, np.zeros((3, 2))
    for index in range(margin, len(cells) - margin, (1 + len(cells) // SAMPLE) | 1):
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
def _pitting(raster: Raster, grid: Grid) -> float:
    """How common holes of one pixel are, against both the edges and the inside of the foreground
    that no stroke covers.

    It is the product of those two shares: ragged edges raise one and hairlines the other.
    """
    holes = edges = insides = 0
    for i in range(0, len(grid.points), 1 + len(grid.points) // SAMPLE):
        index = pixel_of(raster, grid, i)[1]
        if raster.cells[index] & COVERED:
            continue
        for axis in range(3 - raster.dims, 3):
            first = ahead(raster, index, axis, 1) & (ON | MISSING) != 0
            second = ahead(raster, index, axis, 2) & (ON | COVERED) == ON
            holes += second > first
            edges += first > second
            insides += first & second
    return holes / (edges + 10) * holes / (holes + insides + 10)
