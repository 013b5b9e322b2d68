"""Following a mask's outline: faces that look one way are linked from lane to lane, in chains.

`out` is the stride in the direction that the faces look, and `along` that from lane to lane.
"""

import math
from typing import Any

import numpy as np

from ..core.kernels import inline
from ..core.raster import ON, ONES, Raster
from ..core.vectors import Vector, moved, norm, scaled, unit

BROKEN = 3  # a step of the outline this high ends a chain
RANKS = 2048
SHORTEST = 2  # faces on either side of an anchor


def words_of(raster: Raster) -> np.ndarray:
    """The eight pixels from each index on."""
    return np.ndarray(len(raster.cells) - 7, "<u8", raster.cells, strides=(1,))


@inline
def faces(words: np.ndarray, index: int, out: int) -> Any:
    """Which of eight pixels are on, with background beyond."""
    beyond = words[np.uint64(index + out)]
    return words[np.uint64(index)] & ~(beyond | beyond >> np.uint64(1)) & ONES


@inline
def lone_pixels(words: np.ndarray, index: int, strides: tuple[int, int, int]) -> Any:
    """Which of eight pixels are on, and touch no other."""
    lone = faces(words, index, 1) & faces(words, index, -1)
    planes = np.int64(strides[0] > 0)
    for plane in range(-planes, (planes + 1) * (lone > 0)):
        for row in range(-1, 2):
            at = index + plane * strides[0] + row * strides[1]
            if at != index:
                lone &= ~(
                    words[np.uint64(at - 1)] | words[np.uint64(at)] | words[np.uint64(at + 1)]
                )
    return lone


@inline
def rise(cells: np.ndarray, index: int, out: int, along: int) -> int:
    """How many pixels further out the outline runs in the next lane, or +-BROKEN."""
    beside = index + along
    if cells[np.uint64(beside + out)]:
        for up in range(1, BROKEN):
            if (
                cells[np.uint64(index + (up + 1) * out)]
                or cells[np.uint64(beside + up * out)] != ON
            ):
                break
            if not cells[np.uint64(beside + (up + 1) * out)]:
                return up
        return BROKEN
    for down in range(BROKEN):
        cell = cells[np.uint64(beside - down * out)]
        if cell:
            return -down if cell == ON else -BROKEN
        if cells[np.uint64(index - down * out)] != ON:
            break
    return -BROKEN


@inline
def follow(
    cells: np.ndarray, head: int, out: int, along: int, heights: np.ndarray
) -> tuple[int, int]:
    """List the heights of the chain from a face on. Gives its length, and the rise that ends it."""
    length = height = step = 0
    while abs(step) < BROKEN:
        heights[np.uint64(length)] = height = height + step
        step = rise(cells, head + length * along + height * out, out, along)
        length += 1
    return length, step


@inline
def anchor(
    heights: np.ndarray,
    marks: np.ndarray,
    outward: Vector,
    onward: Vector,
    stack: np.ndarray,
    seeds: np.ndarray,
    count: int,
) -> int:
    """Add a seed for a chain, its halves, their halves and so on, wherever they are straight.

    Longer and straighter ones rank higher. Nothing depends on where the chain lies, or on which of
    its ends comes first, so a shifted or mirrored mask has the same seeds in the same order.
    """
    last, lean, climb = len(heights) - 1, 0, 0
    for k in range(len(heights) // 2):
        lean = lean or heights[last - k] - heights[k]
        climb += abs(heights[k + 1] - heights[k]) + abs(heights[last - k] - heights[last - k - 1])
    stack[0, 0], stack[0, 1], depth = (last + (lean > 0)) // 2, last // 2, 1
    while depth:
        depth -= 1
        middle, half = stack[depth, 0], stack[depth, 1]
        low, high, quarter = heights[middle - half], heights[middle + half], half // 2
        slope, level, bow = (high - low) / (2 * half), (high + low) / 2, 0.0
        for k in range(-1, 2):
            bow = max(bow, abs(heights[middle + k * quarter] - level - slope * k * quarter))
        if bow <= 1.01 + 0.12 * half:
            seed, chord = seeds[count], moved(scaled(onward, half), outward, (high - low) / 2)
            seed.mark, seed.half = marks[middle], norm(chord)
            seed.tx, seed.ty, seed.tz = unit(chord)
            size = int(12 * math.sqrt(max(norm(chord) - 1.5 * bow, 0.0)))
            tie_breaker = (5 * last + 3 * climb + int(4.001 * bow)) % 16
            seed.rank, count = min(16 * size, RANKS - 16) + tie_breaker, count + 1
        for side in range(-1, 2 if quarter >= SHORTEST else -1, 2):
            stack[depth, 0], stack[depth, 1] = middle + side * (half - quarter), quarter
            depth += 1
    return count
