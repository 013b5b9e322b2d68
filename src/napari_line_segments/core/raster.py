"""A mask as one byte a pixel, to be read at any place, and the grid of its foreground points."""

from typing import NamedTuple

import numpy as np

from .grid import Grid
from .kernels import inline, kernel
from .parallel import each, spans
from .vectors import Vector

ON, MISSING = 1, 2
WORD = 8  # pixels that are read at once, and the length of a grid cell
ONES = np.uint64(0x0101010101010101)  # a word of foreground
_PAD = 4  # rows and planes of background round the mask, so that no stencil checks its bounds


class Raster(NamedTuple):
    """A 2-D mask is a single plane. A pixel's area or volume is 1."""

    cells: np.ndarray  # flat
    shape: tuple[int, int, int]
    strides: tuple[int, int, int]
    corner: int  # the index of the first pixel
    spacing: Vector
    per_length: Vector
    dims: int


NO_RASTER = Raster(np.empty(0, np.uint8), (0, 0, 0), (0, 0, 0), 0, (1.0,) * 3, (1.0,) * 3, 0)


def raster_of(on: np.ndarray, missing: np.ndarray | None, spacing: np.ndarray) -> Raster:
    *outer, columns = on.shape
    cells = np.zeros([*(n + 2 * _PAD for n in outer), (columns + _PAD) // WORD * WORD + WORD], "u1")
    inside = cells[*(slice(_PAD, -_PAD) for _ in outer), :columns]
    np.not_equal(on.view(np.uint8), 0, out=inside.view(bool))
    if missing is not None:
        np.copyto(inside, MISSING, where=missing)
    planes, rows, _ = (0, *cells.strides)[-3:]
    a, b, c = (1.0, *spacing.tolist())[-3:]
    depth, height, width = (1, *on.shape)[-3:]
    layout = (depth, height, width), (planes, rows, 1), _PAD * (planes + rows)
    return Raster(cells.ravel(), *layout, (a, b, c), (1 / a, 1 / b, 1 / c), on.ndim)


@inline
def index_of(raster: Raster, place: Vector) -> int:
    """The index of the pixel at a place, or of some background if that is outside the mask."""
    index = raster.corner
    for k in range(3):
        at = int(min(max(place[k] * raster.per_length[k] + 1.5, 0.0), raster.shape[k] + 1.0)) - 1
        index += at * raster.strides[k]
    return index


@inline
def is_filled(raster: Raster, place: Vector) -> bool:
    """Whether the pixel at a place is foreground, or is missing and so may be."""
    return raster.cells[np.uint64(index_of(raster, place))] != 0  # type: ignore[no-any-return]


@inline
def is_on(raster: Raster, place: Vector) -> bool:
    """Whether the pixel at a place is known to be foreground."""
    return raster.cells[np.uint64(index_of(raster, place))] == ON  # type: ignore[no-any-return]


@inline
def run_from(cells: np.ndarray, index: int, stride: int, limit: int) -> int:
    """How many pixels are on, one after another from an index on, up to a limit."""
    run = 0
    while run < limit and cells[np.uint64(index + run * stride)] == ON:
        run += 1
    return run


def grid_of_pixels(raster: Raster) -> Grid:
    """The foreground in raster order, which is already the order of a grid of flat cells."""
    words = raster.cells[raster.corner : len(raster.cells) - raster.corner].view(np.uint64)
    starts = _count_up(words)
    points, per_row = np.empty((starts[-1], raster.dims)), raster.strides[1] // WORD
    rows = raster.strides[0] // raster.strides[1] or raster.shape[1]
    jobs = spans(len(words) // per_row, 1 + len(words) // 200_000)
    each(lambda job: _list_pixels(raster, words, starts, rows, *job, points), jobs)
    if raster.dims == 3:  # the last plane has no padding after it
        starts = np.pad(starts, (0, 2 * _PAD * per_row), "edge")
    depth, height, width = raster.spacing
    origin = -depth / 2, -height / 2, -width / 2
    slack = 0.499 * depth, 0.499 * height, 0.499 * width
    shape, cell = (raster.shape[0], rows, per_row), (depth, height, width * WORD)
    return Grid(points, starts, shape, origin, cell, slack, np.empty((3, 0)))


@kernel
def _count_up(words: np.ndarray) -> np.ndarray:
    starts, count = np.empty(len(words) + 1, np.int32), np.uint64(0)
    for k in range(len(words)):
        starts[k] = count
        count += (words[k] & ONES) * ONES >> np.uint64(56)  # the sum of its bytes
    starts[-1] = count
    return starts


@kernel
def _list_pixels(
    raster: Raster,
    words: np.ndarray,
    starts: np.ndarray,
    rows: int,
    first: int,
    stop: int,
    points: np.ndarray,
) -> None:
    per_row, dims = raster.strides[1] // WORD, raster.dims
    busy, columns = np.empty(per_row + 1, np.uint64), np.empty(raster.strides[1] + 1)
    for line in range(first, stop):
        # Writing every candidate and counting the right ones is quicker than a branch.
        row_words, filled, count = words[line * per_row : (line + 1) * per_row], 0, 0
        for k in range(per_row):
            busy[np.uint64(filled)] = k
            filled += row_words[k] != 0
        for k in range(filled):
            word, column = row_words[busy[k]], float(np.int64(busy[k]) * WORD)
            for byte in range(WORD):
                columns[np.uint64(count)] = column + byte
                count += int(np.int64(word >> np.uint64(8 * byte))) & ON
        plane, row = divmod(line, rows)
        for k in range(count):
            i = np.uint64(starts[line * per_row] + k)
            points[i, 0] = plane * raster.spacing[0]
            points[i, dims - 2] = row * raster.spacing[1]
            points[i, dims - 1] = columns[k] * raster.spacing[2]
