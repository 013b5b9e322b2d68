"""The outline of a mask as marks, and its straight stretches as seeds."""

from typing import Any, NamedTuple

import numpy as np
from numba.cpython.unsafe import numbers

from ..core.grid import Grid
from ..core.kernels import inline, inner, kernel
from ..core.raster import ONES, WORD, Raster, run_from
from ..core.vectors import Vector, minus, moved, norm, scaled, times
from .chains import BROKEN, RANKS, SHORTEST, anchor, faces, follow, lone_pixels, rise
from .state import MARK, SEED

CELL = 8  # pixels; the side of the marks' grid cells, or twice it in a volume
SPECK = 12  # the longest chain of a speck
_NO_CLUTTER = 1e-3
_trailing_zeros: Any = numbers.trailing_zeros


class _Found(NamedTuple):
    """Marks and seeds as they are found, and room to follow a chain."""

    marks: np.ndarray  # rows of a place in sixths of a pixel, normal, size, grain, mass and clump
    seeds: np.ndarray
    heights: np.ndarray
    slots: np.ndarray  # the mark of each face of the chain
    stack: np.ndarray


@kernel
def outline(raster: Raster, words: np.ndarray, firm: float) -> tuple[Grid, np.ndarray, np.ndarray]:
    """The grid of the marks, the marks, and the seeds, best first.

    A mark stands for two faces between foreground and background, or for a lone pixel.
    """
    busy, total = _busy_words(raster, words)
    longest = max(raster.shape) + 1
    rows, seeds = np.empty((total, 10), np.float32), np.empty(total // 2 + 1, SEED)
    chain = np.empty((2, longest), np.int64)
    found = _Found(rows, seeds, chain[0], chain[1], np.empty((64, 2), np.int64))
    count = seeded = 0
    for n in range(len(busy)):
        lone = np.uint64(busy[n, 3])
        while lone:
            column = busy[n, 2] + np.int64(_trailing_zeros(lone) >> np.uint64(3))
            place = float(busy[n, 0]), float(busy[n, 1]), float(column)
            _note(rows[count], place, (0.0, 0.0, 1.0), 0.0, 1.0, 1.0, 1.0)
            count, lone = count + 1, lone & (lone - np.uint64(1))
    for direction in range(6 - 2 * raster.dims, 6):
        count, seeded = _trace(raster, words, busy, direction, found, count, seeded)
    grid, marks, places = _in_grid(raster, rows[:count], firm)
    starts, ranked = np.zeros(RANKS + 1, np.int32), np.empty(seeded, SEED)
    for seed in seeds[:seeded]:
        seed.mark = places[seed.mark]
        starts[RANKS - seed.rank] += 1
    _accumulate(starts)
    for seed in seeds[:seeded]:
        ranked[starts[RANKS - 1 - seed.rank]] = seed
        starts[RANKS - 1 - seed.rank] += 1
    return grid, marks, ranked


@kernel
def _busy_words(raster: Raster, words: np.ndarray) -> tuple[np.ndarray, int]:
    """The plane, row, column and lone pixels of each word that has faces; and how many faces."""
    (planes, rows, columns), strides = raster.shape, raster.strides
    busy = np.empty((planes * rows * (columns // WORD + 1) + 1, 4), np.int64)
    count, total, filled = 0, np.uint64(0), np.empty(columns // WORD + 2, np.int64)
    for plane in range(planes):
        for row in range(rows):
            base, some = raster.corner + plane * strides[0] + row * strides[1], 0
            for column in range(0, columns, WORD):
                filled[np.uint64(some)] = column
                some += words[np.uint64(base + column)] != 0
            for column in filled[:some]:
                index, each = base + column, np.uint64(0)
                for axis in range(3 - raster.dims, 3):
                    each += faces(words, index, strides[axis]) + faces(words, index, -strides[axis])
                total += each * ONES >> np.uint64(56)  # the sum of its bytes
                busy[count, 0], busy[count, 1], busy[count, 2] = plane, row, column
                busy[count, 3] = lone_pixels(words, index, strides)
                count += int(each > 0)
    return busy[:count], np.int64(total)  # type: ignore[return-value]


@inline
def _along_axis(k: int, length: float) -> Vector:
    return length * (k == 0), length * (k == 1), length * (k == 2)


@inline
def _note(
    row: np.ndarray,
    place: Vector,
    normal: Vector,
    size: float,
    grain: float,
    mass: float,
    clump: float,
) -> None:
    row[0], row[1], row[2] = scaled(place, 6.0)
    row[3], row[4], row[5] = normal
    row[6], row[7], row[8], row[9] = size, grain, mass, clump


@inner
def _trace(
    raster: Raster,
    words: np.ndarray,
    busy: np.ndarray,
    direction: int,
    found: _Found,
    count: int,
    seeded: int,
) -> tuple[int, int]:
    """Add the marks and seeds of the chains that face one way, and give the new counts."""
    cells, strides, spacing, dims = raster.cells, raster.strides, raster.spacing, raster.dims
    axis, sign, heights = direction // 2, 2 * (direction % 2) - 1, found.heights
    lane = axis + 1 if axis < 2 else 3 - dims
    third, out, along = 3 - axis - lane, sign * strides[axis], strides[lane]
    outward, onward = _along_axis(axis, sign * spacing[axis]), _along_axis(lane, spacing[lane])
    lean = _along_axis(lane, spacing[axis] ** 2 / spacing[lane])
    tilt = _along_axis(third, spacing[axis] ** 2 / spacing[third])
    for n in range(len(busy)):
        index = raster.corner + busy[n, 0] * strides[0] + busy[n, 1] * strides[1] + busy[n, 2]
        heads = (
            faces(words, index, out) & ~faces(words, index - along, out) & ~np.uint64(busy[n, 3])
        )
        while heads:
            byte = np.int64(_trailing_zeros(heads) >> np.uint64(3))
            head, heads = index + byte, heads & (heads - np.uint64(1))
            back = rise(cells, head, out, -along)
            if abs(back) < BROKEN:
                continue
            length, ahead = follow(cells, head, out, along, heights)
            is_stair = length == 1 and ahead != back  # of a side that faces another way
            if is_stair and run_from(cells, head, -out, 3) == 3:
                continue
            deepest = 2 * length + 4 if length <= SPECK else 3  # of a speck, or of a hairline
            origin, first = (float(busy[n, 0]), float(busy[n, 1]), float(busy[n, 2] + byte)), 0
            while first < length:
                rest = length - 2 * first  # faces go in pairs, with any odd one in the middle
                size, level, rises, mass = rest if rest == 1 or rest == 3 else 2, 0, 0, 0
                for k in range(first, first + size):
                    height, found.slots[np.uint64(k)] = heights[np.uint64(k)], count
                    at, level = head + k * along + height * out, level + height
                    if dims == 3:
                        rises += rise(cells, at, out, strides[third]) - rise(
                            cells, at, out, -strides[third]
                        )
                    run = run_from(cells, at, -out, deepest)
                    mass += run * (run < deepest)
                low, high, each = max(first - 2, 0), min(first + size + 1, length - 1), 1 / size
                slope = (heights[np.uint64(high)] - heights[np.uint64(low)]) / max(high - low, 1)
                normal = minus(moved(outward, lean, -slope), scaled(tilt, 0.5 * rises * each))
                place = moved(origin, _along_axis(lane, 1.0), first + (size - 1) / 2)
                place = moved(place, _along_axis(axis, sign), level * each + 0.5)
                inverse, clump = 1 / norm(normal), min(length, SPECK) ** (dims - 1) * mass * each
                area, grain = size * inverse * (not is_stair), length * spacing[lane]
                row = found.marks[np.uint64(count)]
                _note(row, place, scaled(normal, inverse), area, grain, mass / (2 * dims), clump)
                count, first = count + 1, first + size
            if length > 2 * SHORTEST:
                chain = heights[:length]
                seeded = anchor(
                    chain, found.slots, outward, onward, found.stack, found.seeds, seeded
                )
    return count, seeded


@inner
def _accumulate(counts: np.ndarray) -> None:
    total = 0
    for k in range(len(counts)):
        counts[k] = total = total + counts[k]


@kernel
def _in_grid(raster: Raster, rows: np.ndarray, firm: float) -> tuple[Grid, np.ndarray, np.ndarray]:
    """The grid and the marks, from the rows that were found; and the index of each row's mark."""
    dims, spacing, (a, b, c) = raster.dims, raster.spacing, raster.shape
    size = CELL // (dims - 1)
    shape = a // size + 1, b // size + 1, c // size + 1
    starts = np.zeros(shape[0] * shape[1] * shape[2] + 2, np.int32)
    slots, side = np.empty(len(rows), np.uint32), 1 / (6 * size)
    for n in range(len(rows)):
        z, y, x = (rows[n, 0] + 3.5) * side, (rows[n, 1] + 3.5) * side, (rows[n, 2] + 3.5) * side
        slots[n] = (int(z) * shape[1] + int(y)) * shape[2] + int(x) + 1
        starts[np.uint64(slots[n] + 1)] += 1
    _accumulate(starts)
    points, marks = np.empty((len(rows), dims)), np.empty(len(rows), MARK)
    for n in range(len(rows)):
        slot, row = np.uint64(starts[slots[n]]), rows[n]
        starts[slots[n]] += 1
        slots[n], mark = slot, marks[slot]
        mark.nx, mark.ny, mark.nz, mark.size = row[3], row[4], row[5], row[6]
        mark.grain, mark.mass, mark.clump = row[7], row[8], row[9]
        mark.firmness = row[7] ** 2 / (row[7] ** 2 + firm**2)
        for k in range(3 - dims, 3):  # the border may have cut an object, and so be no side of it
            mark.firmness *= 1 if -2.5 < row[k] < 6 * raster.shape[k] - 3.5 else 0.5
        mark.signal, mark.trust, mark.clutter, mark.clumping = 0.0, 0.0, _NO_CLUTTER, 1.0
        mark.stamp, mark.tried, mark.inside, mark.round = 0, 0.0, False, False
        sixths = (
            np.float64(np.rint(row[0])),
            np.float64(np.rint(row[1])),
            np.float64(np.rint(row[2])),
        )
        points[slot, 0], points[slot, dims - 2], points[slot, dims - 1] = times(
            scaled(sixths, 1 / 6), spacing
        )
    origin, cell, slack = scaled(spacing, -0.5), scaled(spacing, size), scaled(spacing, -1e-3)
    return Grid(points, starts[:-1], shape, origin, cell, slack, np.empty((3, 0))), marks, slots
