"""A mask as one byte a pixel, and the grid of its foreground points."""

from typing import NamedTuple

import numpy as np

from ..kernels import inline, kernel
from ..parallel import each, spans
from .grid import Grid
from .vectors import Vector, point

ON, MISSING, TRIED, RETRIED, COVERED, RING = 1, 2, 4, 8, 16, 32
_WORD = 8  # pixels read at once when skipping background, and the length of a grid cell
_ALL_ON = np.uint64(0x0101010101010101)

Pixel = tuple[int, int, int]


class Raster(NamedTuple):
    """Flags for each pixel. A 2-D mask is a single plane."""

    cells: np.ndarray  # flat
    shape: tuple[int, int, int]
    strides: tuple[int, int, int]
    spacing: Vector
    dims: int
    complete: bool  # no pixel is missing


def raster_of(on: np.ndarray, missing: np.ndarray | None, spacing: np.ndarray) -> Raster:
    planes, rows, columns = (1, *on.shape)[-3:]
    padded = -(-columns // _WORD) * _WORD
    cells = np.zeros((planes, rows, padded), np.uint8)
    np.not_equal(on.view(np.uint8), 0, out=cells[..., :columns].view(bool).reshape(on.shape))
    if missing is not None:
        np.copyto(cells[..., :columns], MISSING, where=missing)
    depth, height, width = (1.0, *spacing.tolist())[-3:]
    shape, strides = (planes, rows, columns), (rows * padded, padded, 1)
    return Raster(cells.ravel(), shape, strides, (depth, height, width), on.ndim, missing is None)


def grid_of_pixels(raster: Raster) -> Grid:
    """The foreground in raster order, which is already the order of a grid of flat cells."""
    words = raster.cells.view(np.uint64)
    starts = _count_up(words)
    points = np.empty((starts[-1], raster.dims))
    planes, rows, _ = raster.shape
    jobs = spans(planes * rows, 1 + len(words) // 200_000)
    each(lambda job: _list_pixels(raster, words, starts, *job, points), jobs)
    depth, height, width = raster.spacing
    shape = planes, rows, raster.strides[1] // _WORD
    origin = -depth / 2, -height / 2, -width / 2
    slack = 0.499 * depth, 0.499 * height, 0.499 * width
    return Grid(points, starts, shape, origin, (depth, height, width * _WORD), slack)


@kernel
def _count_up(words: np.ndarray) -> np.ndarray:
    starts, count = np.empty(len(words) + 1, np.int32), np.uint64(0)
    for k in range(len(words)):
        starts[k] = count
        count += (words[k] & _ALL_ON) * _ALL_ON >> np.uint64(56)  # the sum of its bytes
    starts[-1] = count
    return starts


@kernel
def _list_pixels(
    raster: Raster, words: np.ndarray, starts: np.ndarray, first: int, stop: int, points: np.ndarray
) -> None:
    per_row, dims = raster.strides[1] // _WORD, raster.dims
    busy, columns = np.empty(per_row + 1, np.uint64), np.empty(raster.strides[1] + 1)
    for line in range(first, stop):
        # Writing every candidate and counting the right ones is quicker than a branch.
        row_words, filled, count = words[line * per_row : (line + 1) * per_row], 0, 0
        for k in range(per_row):
            busy[np.uint64(filled)] = k
            filled += row_words[k] != 0
        for k in range(filled):
            word, column = row_words[busy[k]], float(np.int64(busy[k]) * _WORD)
            for byte in range(_WORD):
                columns[np.uint64(count)] = column + byte
                count += int(np.int64(word >> np.uint64(8 * byte))) & ON
        plane, row = divmod(line, raster.shape[1])
        for k in range(count):
            i = np.uint64(starts[line * per_row] + k)
            points[i, 0] = plane * raster.spacing[0]
            points[i, dims - 2] = row * raster.spacing[1]
            points[i, dims - 1] = columns[k] * raster.spacing[2]


class Lane(NamedTuple):
    """A line of pixels along one array axis."""

    base: int
    stride: int
    size: int


@inline
def flags(cells: np.ndarray, lane: Lane, i: int) -> int:
    """The flags of pixel `i` of a lane; beyond the image lies background."""
    if np.uint64(i) < np.uint64(lane.size):
        return np.int64(cells[np.uint64(lane.base + i * lane.stride)])  # type: ignore[return-value]
    return 0


@inline
def run_through(cells: np.ndarray, lane: Lane, i: int, limit: int) -> tuple[int, int]:
    """First and last pixel of the run of foreground through `i`, up to `limit` each way."""
    first = last = i
    while i - first < limit and flags(cells, lane, first - 1) & ON:
        first -= 1
    while last - i < limit and flags(cells, lane, last + 1) & ON:
        last += 1
    return first, last


@inline
def nearest(x: float) -> int:
    return int(np.floor(x + 0.5))


@inline
def pixel_of(raster: Raster, grid: Grid, i: int) -> tuple[Pixel, int]:
    """The position in the raster of foreground point `i`, and its flat index."""
    x, y, z = point(grid.points, i)
    a, b, c = raster.spacing
    pixel = int(x * (1 / a) + 0.5), int(y * (1 / b) + 0.5), int(z * (1 / c) + 0.5)
    return pixel, pixel[0] * raster.strides[0] + pixel[1] * raster.strides[1] + pixel[2]


@inline
def lane_through(raster: Raster, index: int, axis: int, at: int) -> Lane:
    """The lane along `axis` through the pixel with this flat index and position on that axis."""
    return Lane(index - at * raster.strides[axis], raster.strides[axis], raster.shape[axis])


@inline
def ahead(raster: Raster, index: int, axis: int, steps: int) -> int:
    """The flags so many pixels further on. It may look round the image's edge: for rates only."""
    place = min(index + steps * raster.strides[axis], len(raster.cells) - 1)
    return np.int64(raster.cells[np.uint64(place)])  # type: ignore[return-value]


@inline
def neighbours(raster: Raster, index: int) -> int:
    """How many others a pixel touches. It may look round the image's edge, which does no harm."""
    planes, found = raster.dims - 2, 0
    for plane in range(-planes, planes + 1):
        for row in range(-1, 2):
            middle = index + plane * raster.strides[0] + row * raster.strides[1]
            if 0 < middle < len(raster.cells) - 1:
                for i in range(middle - 1, middle + 2):
                    found += raster.cells[np.uint64(i)] & ON
            elif middle == index:
                return 2
    return found - 1
