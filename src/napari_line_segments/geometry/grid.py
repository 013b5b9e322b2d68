"""Which points are near which segment, without looking at the others."""

from typing import NamedTuple

import numpy as np

from ..kernels import inline, inner, kernel
from .vectors import Vector, minus, point, project


class Grid(NamedTuple):
    """Points sorted by cell, so that the points of a row of cells are consecutive.

    Points beyond the grid belong to its outermost cells.
    """

    points: np.ndarray  # (N, D)
    starts: np.ndarray  # index of the first point of each cell, then N
    shape: tuple[int, int, int]
    origin: Vector
    cell: Vector
    slack: Vector  # how far inside its cell's walls every point is known to lie


@kernel
def grid_of(points: np.ndarray) -> tuple[Grid, np.ndarray]:
    """Index a point set; also gives the order in which the grid holds the points."""
    count, dims = points.shape
    low, extent = np.zeros(dims), np.zeros(dims)
    for k in range(dims * (count > 0)):  # far strays must not stretch the cells
        sample = np.sort(points[:: 1 + count // 128, k].copy())
        low[k] = sample[len(sample) // 50]
        extent[k] = sample[-1 - len(sample) // 50] - low[k]
    origin, size = point(low.reshape(1, dims), 0), point(extent.reshape(1, dims), 0)
    side = max(size[0], size[1], size[2], 1e-300)
    while side > 1e-300 and _cell_count(size, side) < count / 4:
        side *= 0.8
    shape = int(size[0] / side) + 1, int(size[1] / side) + 1, int(size[2] / side) + 1
    starts = np.zeros(shape[0] * shape[1] * shape[2] + 1, np.int32)
    grid = Grid(np.empty_like(points), starts, shape, origin, (side, side, side), (0.0, 0.0, 0.0))
    cells, order = np.empty(count, np.int64), np.empty(count, np.int64)
    for i in range(count):
        x, y, z = point(points, i)
        row = _cell(grid, 0, x) * shape[1] + _cell(grid, 1, y)
        cells[i] = row * shape[2] + _cell(grid, 2, z)
        starts[cells[i]] += 1
    for cell in range(1, len(starts)):
        starts[cell] += starts[cell - 1]
    for i in range(count - 1, -1, -1):
        starts[cells[i]] -= 1
        order[starts[cells[i]]] = i
        for k in range(dims):
            grid.points[starts[cells[i]], k] = points[i, k]
    return grid, order


@inner
def _cell_count(size: Vector, side: float) -> float:
    return (size[0] // side + 1) * (size[1] // side + 1) * (size[2] // side + 1)


@inline
def _cell(grid: Grid, k: int, x: float) -> int:
    return int(min(max((x - grid.origin[k]) * (1 / grid.cell[k]), 0.0), grid.shape[k] - 1.0))


@inline
def _cells(
    grid: Grid, k: int, centre: Vector, axis: Vector, span: tuple[float, float], pad: float
) -> tuple[int, int]:
    """First and last cell, along array axis `k`, within `pad` of a span of the line."""
    a, b = centre[k] + span[0] * axis[k], centre[k] + span[1] * axis[k]
    pad -= grid.slack[k]
    return _cell(grid, k, min(a, b) - pad), _cell(grid, k, max(a, b) + pad)


@inline
def _clipped(
    grid: Grid, plane: int, centre: Vector, axis: Vector, half: float, pad: float
) -> tuple[float, float]:
    """The span of a segment that is within `pad` of one plane of cells."""
    if abs(axis[0]) < 1e-9:
        return -half, half
    wall = grid.origin[0] + plane * grid.cell[0] - centre[0]
    pad -= grid.slack[0]
    a = (wall - pad if plane > 0 else -np.inf) / axis[0]
    b = (wall + grid.cell[0] + pad if plane < grid.shape[0] - 1 else np.inf) / axis[0]
    return max(-half, min(a, b)), min(half, max(a, b))


class Nearby(NamedTuple):
    """Room for the points near one segment."""

    indices: np.ndarray
    along: np.ndarray
    across2: np.ndarray  # squared distance from the line
    values: np.ndarray  # for the caller to fill


@kernel
def room_for(count: int) -> Nearby:
    return Nearby(
        np.empty(count + 1, np.uint32),
        np.empty(count + 1),
        np.empty(count + 1),
        np.empty(count + 1),
    )


@inner
def gather(
    grid: Grid, centre: Vector, axis: Vector, half: float, radius: float, out: Nearby
) -> int:
    """List the points of a cylinder of half-length `half`, as many as fit, and count them."""
    x, y, z = axis
    pad = (
        radius * np.sqrt(y * y + z * z),
        radius * np.sqrt(z * z + x * x),
        radius * np.sqrt(x * x + y * y),
    )
    # Seen along the planes' axis the cylinder is a strip, whose columns move on with each row.
    slope = z / (y if abs(y) > 1e-9 else 1e-9)
    row_reach, per_cell = grid.cell[1] / 2 - grid.slack[1], 1 / grid.cell[2]
    reach = radius * np.sqrt(1 + slope * slope) + row_reach * abs(slope) - grid.slack[2]
    start = centre[2] - grid.origin[2] + slope * (grid.origin[1] + grid.cell[1] / 2 - centre[1])
    start, step, reach = start * per_cell, slope * grid.cell[1] * per_cell, reach * per_cell
    count, room = 0, len(out.indices) - 1
    first_plane, last_plane = _cells(grid, 0, centre, axis, (-half, half), pad[0])
    for plane in range(first_plane, last_plane + 1):
        in_plane = _clipped(grid, plane, centre, axis, half, pad[0])
        first_row, last_row = _cells(grid, 1, centre, axis, in_plane, pad[1])
        leftmost, rightmost = _cells(grid, 2, centre, axis, in_plane, pad[2])
        for row in range(first_row, last_row + 1):
            first, last = leftmost, rightmost
            if 0 < row < grid.shape[1] - 1:  # the outermost rows also hold what lies beyond them
                first = int(min(max(start + step * row - reach, leftmost), rightmost))
                last = int(min(max(start + step * row + reach, leftmost), rightmost))
            base = (plane * grid.shape[1] + row) * grid.shape[2]
            low, high = np.uint64(base + first), np.uint64(base + last + 1)
            for i in range(grid.starts[low], grid.starts[high]):
                along, across2 = _placed(grid.points, i, centre, axis)
                # Writing every point and keeping some is quicker than a branch.
                k = np.uint64(count)
                out.indices[k], out.along[k], out.across2[k] = i, along, across2
                count += (abs(along) <= half) & (across2 <= radius * radius)
                if count == room:
                    return count
    return count


@inline
def _placed(points: np.ndarray, i: int, centre: Vector, axis: Vector) -> tuple[float, float]:
    """As `project`, with a third of its arithmetic in a plane."""
    if points.shape[1] == 3:
        return project(point(points, i), centre, axis)
    _, y, z = minus(point(points, i), centre)
    return y * axis[1] + z * axis[2], (y * axis[2] - z * axis[1]) ** 2
