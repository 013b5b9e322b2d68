"""Pieces of axis of all widths in a plane: each level of a pyramid gives those that suit it."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from ..core.kernels import kernel
from ..fit.state import PIECE
from .network import pieces_in

LEVELS = 5
_HANDOVER = 12.0, 17.0  # widths, in a level's pixels, over which the next level takes over
_TILE, _HALO = 896, 64  # multiples of the network's grain
_STRIDE = 8  # pixels between the samples of a slope
_SMALLEST = 8  # side of a level that could hold a line


class Tile(NamedTuple):
    """A part of one level, which is read with a halo round it."""

    level: int
    row: int
    column: int


def pyramid(image: np.ndarray) -> list[np.ndarray]:
    """The image, and its means over blocks of 2, 4 and more pixels a side. NaN are left out."""
    levels = [image]
    while len(levels) < LEVELS and min(levels[-1].shape) >= 2 * _SMALLEST:
        levels.append(_halved(levels[-1].reshape(-1, *levels[-1].shape[-2:]), image.ndim == 3))
        levels[-1] = levels[-1].reshape(levels[-1].shape[-image.ndim :])
    return levels


@kernel
def _halved(values: np.ndarray, is_volume: bool) -> np.ndarray:
    (planes, rows, columns), deep = values.shape, int(is_volume)
    shape = (planes + deep) >> deep, (rows + 1) // 2, (columns + 1) // 2
    sums, counts = np.zeros(shape, np.float32), np.zeros(shape, np.uint8)
    for z, y, x in np.ndindex(planes, rows, columns):
        if not np.isnan(values[z, y, x]):
            sums[z >> deep, y >> 1, x >> 1] += values[z, y, x]
            counts[z >> deep, y >> 1, x >> 1] += 1
    return sums / counts


def tiles_of(levels: Sequence[np.ndarray]) -> Iterator[Tile]:
    for k, level in enumerate(levels):
        starts = (range(0, max(side - 2 * _HALO, 1), _TILE) for side in level.shape)
        yield from (Tile(k, *corner) for corner in product(*starts))


def pieces_of(levels: Sequence[np.ndarray], tile: Tile, sign: float) -> np.ndarray:
    """A tile's own pieces, in the pixels of the image."""
    level, corner = levels[tile.level], np.array(tile[1:])
    stop = np.where(corner + _TILE + 2 * _HALO < level.shape, corner + _TILE, level.shape)
    low = np.maximum(corner - _HALO, 0)
    plane = sign * level[tuple(map(slice, low, stop + _HALO))]
    if not np.fmax.reduce(plane, axis=None) > np.fmin.reduce(plane, axis=None):
        return np.empty(0, PIECE)
    pieces = pieces_in(_levelled(plane))
    pieces["y"] += low[0]
    pieces["z"] += low[1]
    places = np.column_stack([pieces["y"], pieces["z"]])
    pieces = pieces[((corner - 0.5 <= places) & (places < stop - 0.5)).all(axis=1)]
    pieces = at_full_size(pieces, tile.level, len(levels), _HANDOVER)
    for axis in "yz":
        pieces[axis] += (2**tile.level - 1) / 2
    return pieces


def _levelled(plane: np.ndarray) -> np.ndarray:
    """Take off the slope that nearly all of a plane has, which could blind the network."""
    sample = plane[::_STRIDE, ::_STRIDE]
    for axis, side in enumerate(plane.shape):
        rises = np.diff(sample, axis=axis)
        if (rises := rises[~np.isnan(rises)]).size:
            low, middle, high = np.quantile(rises, (0.1, 0.5, 0.9))
            ramp = np.arange(side, dtype=np.float32) * np.float32(middle / _STRIDE)
            plane -= np.expand_dims(ramp, 1 - axis) * (low * high > 0)
    return plane


def at_full_size(
    pieces: np.ndarray, level: int, levels: int, handover: tuple[float, float]
) -> np.ndarray:
    """Scale a level's pieces about its first pixel, and weigh them so that all levels add up."""
    logs, limits, scale = np.log(pieces["width"]), np.log(handover), 2**level
    share = np.interp(logs + np.log(2), limits, (0, 1)) if level else np.ones(len(pieces))
    if level + 1 < levels:
        share *= np.interp(logs, limits, (1, 0))
    pieces, share = pieces[share > 0], share[share > 0]
    for name in ("x", "y", "z", "width", "extent"):
        pieces[name] *= scale
    pieces["belief"] *= share
    pieces["length"] *= share * scale
    pieces["flux"] /= scale
    return pieces
