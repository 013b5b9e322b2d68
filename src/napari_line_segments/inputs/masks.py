"""A mask as data for the methods."""

import math

import numpy as np

from ..core.grid import Grid
from ..core.kernels import kernel
from ..core.raster import ON, Raster, grid_of_pixels, index_of, raster_of
from ..core.vectors import point
from .data import Data, Placement

MAX_PIXELS_ON = 50_000_000
_LEAST_WALLS = 12  # fewer changes than this may fall on a coarser lattice by chance


def from_mask(
    on: np.ndarray, missing: np.ndarray | None, spacing: np.ndarray
) -> tuple[Data, Placement]:
    if on.size > MAX_PIXELS_ON and (count := np.count_nonzero(on)) > MAX_PIXELS_ON:
        raise ValueError(
            f"the mask has {count:,} foreground pixels and the limit is {MAX_PIXELS_ON:,}: "
            "crop it, bin it, or check that the objects are the foreground"
        )
    data, placed = from_pixels(on, missing, spacing)
    assert data.raster is not None
    raster, grid, points = data.raster, data.grid, placed.points
    blocks = _blocks(raster, grid)
    if blocks is None:
        return data, placed
    pitch, corner = blocks
    block_of = [
        ((np.arange(n) + 0.5 - c) // p).astype(int)
        for n, c, p in zip(on.shape, corner, pitch, strict=True)
    ]
    middles = [(np.bincount(b, np.arange(len(b))) / np.bincount(b)).astype(int) for b in block_of]
    small, unknown = on[np.ix_(*middles)], None if missing is None else missing[np.ix_(*middles)]
    data, placed = from_mask(small, unknown, pitch.mean() * spacing)
    where = [b[column] for b, column in zip(block_of, points.T.astype(int), strict=True)]
    rows = np.searchsorted(np.flatnonzero(small), np.ravel_multi_index(where, small.shape))
    rows = rows.clip(max=len(placed.points) - 1)
    origin, scale = corner + (pitch - 1) / 2 + pitch * placed.origin, pitch * placed.scale
    return data, Placement(
        origin, scale, points, rows if placed.rows is None else placed.rows[rows]
    )


def from_pixels(
    on: np.ndarray, missing: np.ndarray | None, spacing: np.ndarray
) -> tuple[Data, Placement]:
    """As `from_mask`, with each pixel taken as it is."""
    unit, shape = working_space(spacing)
    raster = raster_of(on, missing, shape)
    grid = grid_of_pixels(raster)
    points = grid.points if max(raster.spacing) == 1 else np.rint(grid.points / shape)
    return Data(grid, raster, unit, 0.25), Placement(np.zeros(on.ndim), 1 / shape, points, None)


def working_space(spacing: np.ndarray) -> tuple[float, np.ndarray]:
    """The working unit, and a pixel's sides in it."""
    # Stretching a plane takes bars to bars, so there the pixels' shape affects measurement only.
    dims = len(spacing)
    unit = math.prod(spacing.tolist()) ** (1 / dims) if np.ptp(spacing) else float(spacing[0])
    return unit, spacing / unit if dims == 3 else np.ones(2)


def _blocks(raster: Raster, grid: Grid) -> tuple[np.ndarray, np.ndarray] | None:
    """If each pixel of a smaller picture was enlarged to a block: its sides and the first corner.

    The blocks are then the true pixels, both of the strokes' steps and of the noise.
    """
    marks = np.zeros((3, max(raster.shape) + 2), bool)
    if not _mark_walls(raster, grid, marks) or marks.sum() < _LEAST_WALLS:
        return None
    walls = [np.flatnonzero(axis) for axis in marks[3 - raster.dims :]]
    whole = np.gcd.reduce(np.concatenate([np.diff(axis) for axis in walls]))
    if whole > 1:
        pitch, first = np.full(raster.dims, whole * 1.0), np.array([w[:1].sum() for w in walls])
    else:
        pitch, first = np.transpose([_uneven_lattice(axis) for axis in walls])
    if not pitch.max() < 1.05 * pitch.min():
        return None
    return pitch, 0.5 - (0.5 - first) % pitch


def _uneven_lattice(walls: np.ndarray) -> tuple[float, float]:
    """The pitch and the first wall of a lattice that was rounded to these walls, or NaN."""
    steps = np.diff(walls)
    single = steps <= steps.min(initial=2**31) + 1
    if single.sum() < 2 * _LEAST_WALLS:
        return np.nan, np.nan
    counts = np.append(0, np.rint(steps / steps[single].mean()).cumsum())
    pitch, first = np.polyfit(counts, walls, 1)
    regular = np.abs(first + pitch * counts - walls).max() < 0.9
    return (pitch, first) if regular else (np.nan, np.nan)


@kernel
def _mark_walls(raster: Raster, grid: Grid, walls: np.ndarray) -> bool:
    """Mark where along each axis the mask changes; give up at two changes a pixel apart."""
    for i in range(len(grid.points)):
        place = point(grid.points, i)
        index = index_of(raster, place)
        for axis in range(3 - raster.dims, 3):
            for side in range(2):
                wall = int(place[axis] * raster.per_length[axis] + 0.5) + side
                beside = raster.cells[index + (2 * side - 1) * raster.strides[axis]]
                if 0 < wall < raster.shape[axis] and beside != ON:
                    walls[axis, wall] = True
                    if walls[axis, wall - 1] or walls[axis, wall + 1]:
                        return False
    return True
