"""A mask as data for the methods."""

import numpy as np

from ..geometry.grid import Grid
from ..geometry.raster import ON, Raster, flags, grid_of_pixels, lane_through, pixel_of, raster_of
from ..kernels import kernel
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
    # Stretching a plane takes bars to bars, so there the pixels' shape affects measurement only.
    unit = float(spacing.min() if on.ndim == 3 else np.sqrt(spacing.prod()))
    shape = spacing / unit if on.ndim == 3 else np.ones(2)
    raster = raster_of(on, missing, shape)
    grid = grid_of_pixels(raster)
    points = grid.points if (shape == 1).all() else np.rint(grid.points / shape)
    pitch, corner = _blocks(raster, grid)
    if pitch == 1:
        data = Data(grid, raster, unit, 0.25 * float(shape.prod()) ** (1 / on.ndim))
        return data, Placement(np.zeros(on.ndim), 1 / shape, points, None)
    samples = np.ix_(
        *(np.arange(c, n, pitch).clip(0) for c, n in zip(corner, on.shape, strict=True))
    )
    small = on[samples]
    data, _ = from_mask(small, None if missing is None else missing[samples], pitch * spacing)
    blocks = np.ravel_multi_index(((points.astype(int) - corner) // pitch).T, small.shape)
    rows = np.searchsorted(np.flatnonzero(small), blocks)
    return data, Placement(corner + (pitch - 1) / 2, pitch / shape, points, rows)


def _blocks(raster: Raster, grid: Grid) -> tuple[int, np.ndarray]:
    """If each pixel of a smaller picture was enlarged to a block: its side, and the first corner.

    The blocks are then the true pixels, both of the strokes' steps and of the noise.
    """
    walls = np.zeros((3, max(raster.shape) + 2), bool)
    if _mark_walls(raster, grid, walls) and walls.sum() >= _LEAST_WALLS:
        places = [np.flatnonzero(axis) for axis in walls[3 - raster.dims :]]
        pitch = int(np.gcd.reduce(np.concatenate([np.diff(axis) for axis in places])))
        return pitch, np.array([-(-axis[:1].sum() % pitch) for axis in places])
    return 1, np.zeros(raster.dims, int)


@kernel
def _mark_walls(raster: Raster, grid: Grid, walls: np.ndarray) -> bool:
    """Mark where along each axis the mask changes; give up at two changes a pixel apart."""
    for i in range(len(grid.points)):
        pixel, index = pixel_of(raster, grid, i)
        for axis in range(3 - raster.dims, 3):
            lane = lane_through(raster, index, axis, pixel[axis])
            for side in range(2):
                wall = pixel[axis] + side
                if 0 < wall < lane.size and not flags(raster.cells, lane, wall + side - 1) & ON:
                    walls[axis, wall] = True
                    if walls[axis, wall - 1] or walls[axis, wall + 1]:
                        return False
    return True
