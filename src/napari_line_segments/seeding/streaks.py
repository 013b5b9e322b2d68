"""Proposals for what no walk can follow in a mask: porous streaks and dotted lines."""

import math

import numpy as np

from ..geometry.grid import Grid
from ..geometry.raster import COVERED, ON, Raster, lane_through, pixel_of, run_through
from ..kernels import inner, kernel
from ..mixture.segment import COLUMNS, PEAK
from ..progress import Steps
from .noise import Noise
from .strips import propose

_DENSEST_SPECKLE = 0.35  # in denser speckle, only a solid stroke shows
_WIDEST_DOT = 12  # pixels


def propose_streaks(raster: Raster, grid: Grid, noise: Noise) -> Steps[tuple[np.ndarray, float]]:
    """Strips of the foreground that is on no stroke: of its pixels if the mask is pitted, and
    otherwise of its dots, because the shapes of larger clumps would pass for streaks.

    Also gives the mean diameter of those pixels or dots.
    """
    specks, size = _specks(raster, grid, noise.pitted)
    side = size * math.prod(raster.spacing) ** (1 / raster.dims)
    if len(specks) <= 12 or noise.speckle >= _DENSEST_SPECKLE:
        return np.empty((0, COLUMNS)), side
    shuffled = specks.take(np.random.default_rng(0).permutation(len(specks)), axis=0)
    proposals = yield from propose(
        shuffled, every=13, thinning=7, thinnest=0.6 * side, widest=64 * side, least=6.0
    )
    proposals[:, PEAK] *= size**raster.dims
    return proposals, side


@kernel
def _specks(raster: Raster, grid: Grid, pitted: bool) -> tuple[np.ndarray, float]:
    """Their places, and their mean diameter in pixels."""
    chosen, count, sizes = np.empty(len(grid.points), np.uint32), 0, 0.0
    for i in range(len(grid.points)):
        if not raster.cells[np.uint64(pixel_of(raster, grid, i)[1])] & COVERED:
            size = 1.0 if pitted else _dot_size(raster, grid, i)
            chosen[count], count, sizes = i, count + (size > 0), sizes + size
    found = np.empty((count, raster.dims))
    for i in range(count):
        for k in range(raster.dims):
            found[i, k] = grid.points[chosen[i], k]
    return found, sizes / max(count, 1)


@inner
def _dot_size(raster: Raster, grid: Grid, i: int) -> float:
    """The diameter of the round dot whose middle is point `i`, or 0 if there is none."""
    (pixel, index), least, most = pixel_of(raster, grid, i), _WIDEST_DOT, 0
    for axis in range(2, 2 - raster.dims, -1):
        lane = lane_through(raster, index, axis, pixel[axis])
        first, last = run_through(raster.cells, lane, pixel[axis], _WIDEST_DOT // 2 + 1)
        if (first + last) // 2 != pixel[axis] or last - first >= _WIDEST_DOT:
            return 0.0
        least, most = min(least, last - first + 1), max(most, last - first + 1)
    if most > 2 * least or not _stands_alone(raster, index, most // 2 + 1):
        return 0.0
    return (least + most) / 2


@inner
def _stands_alone(raster: Raster, index: int, reach: int) -> bool:
    """Whether the square, or cube, so far round a pixel is all background."""
    planes = reach * (raster.dims - 2)
    for plane in range(-planes, planes + 1):
        for row in range(-reach, reach + 1):
            on_wall = reach in (abs(plane), abs(row))
            for column in range(-reach, reach + 1, 1 if on_wall else 2 * reach):
                place = index + plane * raster.strides[0] + row * raster.strides[1] + column
                if 0 <= place < len(raster.cells) and raster.cells[place] & ON:
                    return False
    return True
