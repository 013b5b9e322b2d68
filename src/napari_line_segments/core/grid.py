"""Which points are near which segment, without looking at the others."""

from typing import NamedTuple

import numpy as np

from .kernels import inline, inner, kernel
from .vectors import Vector, minus, point, project, scaled

_SAMPLE = 1024
_FAR = 100  # usual gaps between sampled coordinates; a longer gap gets no more cells than this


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
    walls: np.ndarray  # (3, any) where each cell starts, if they are not evenly spaced


def grid_of(points: np.ndarray) -> tuple[Grid, np.ndarray]:
    """Index a point set; also gives the order in which the grid holds the points."""
    sample = (
        np.sort(points[:: 1 + len(points) // _SAMPLE], axis=0) if len(points) else np.zeros((1, 3))
    )
    return _grid_round(points, sample)


@kernel
def _grid_round(points: np.ndarray, sample: np.ndarray) -> tuple[Grid, np.ndarray]:
    """Cells of about four points, given sorted samples of their coordinates."""
    (count, dims), packed = sample.shape, np.zeros_like(sample)  # with far groups drawn together
    for k in range(dims):
        logs = distinct = 0.0
        for n in range(1, count, 1 + count // 64):
            if sample[n, k] > sample[n - 1, k]:
                logs, distinct = logs + np.log(sample[n, k] - sample[n - 1, k]), distinct + 1
        longest = _FAR * np.exp(logs / distinct) if distinct else np.inf
        for n in range(1, count):
            packed[n, k] = packed[n - 1, k] + min(sample[n, k] - sample[n - 1, k], longest)
    origin, size = point(sample, 0), point(packed, count - 1)
    extent = minus(point(sample, count - 1), origin)
    is_even = max(minus(extent, scaled(size, 3.0))) <= 0
    size = extent if is_even else size
    side = max(size[0], size[1], size[2], 1e-300)
    while side > 1e-300 and _cell_count(size, side) < len(points) / 4:
        side *= 0.8
    shape = int(size[0] / side) + 1, int(size[1] / side) + 1, int(size[2] / side) + 1
    walls = np.zeros((3, 0 if is_even else max(shape) + 1))
    for k in range(dims):
        n = 0
        for j in range(walls.shape[1]):
            while n + 1 < count and packed[n + 1, k] <= j * side:
                n += 1
            walls[3 - dims + k, j] = sample[n, k] + j * side - packed[n, k]
    empty = Grid(
        points, np.empty(0, np.int32), shape, origin, (side, side, side), (0.0, 0.0, 0.0), walls
    )
    return grid_like(empty, points)


@kernel
def grid_like(other: Grid, points: np.ndarray) -> tuple[Grid, np.ndarray]:
    """As `grid_of`, with the cells of another grid."""
    (count, dims), shape, total = points.shape, other.shape, 0
    starts = np.zeros(shape[0] * shape[1] * shape[2] + 1, np.int32)
    grid = Grid(
        np.empty_like(points), starts, shape, other.origin, other.cell, (0.0, 0.0, 0.0), other.walls
    )
    cells, order = np.empty(count, np.uint64), np.empty(count, np.int64)
    for i in range(count):
        x, y, z = point(points, i)
        row = _cell(grid, 0, x) * shape[1] + _cell(grid, 1, y)
        cells[i] = row * shape[2] + _cell(grid, 2, z)
        starts[cells[i]] += 1
    for j in range(len(starts)):
        starts[j] = total = total + starts[j]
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
    if grid.walls.shape[1] == 0:
        return int(min(max((x - grid.origin[k]) * (1 / grid.cell[k]), 0.0), grid.shape[k] - 1.0))
    low, high = 0, grid.shape[k]
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if grid.walls[k, middle] <= x else (low, middle)
    return low


@inline
def _wall(grid: Grid, k: int, cell: int) -> float:
    if grid.walls.shape[1] == 0:
        return grid.origin[k] + cell * grid.cell[k]
    return grid.walls[k, cell]  # type: ignore[no-any-return]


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
    pad -= grid.slack[0]
    low = _wall(grid, 0, plane) - pad if plane > 0 else -np.inf
    high = _wall(grid, 0, plane + 1) + pad if plane < grid.shape[0] - 1 else np.inf
    a, b = (low - centre[0]) / axis[0], (high - centre[0]) / axis[0]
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
    reach = radius * np.sqrt(1 + slope * slope) - grid.slack[1] * abs(slope) - grid.slack[2]
    count, room = 0, len(out.indices) - 1
    first_plane, last_plane = _cells(grid, 0, centre, axis, (-half, half), pad[0])
    for plane in range(first_plane, last_plane + 1):
        in_plane = _clipped(grid, plane, centre, axis, half, pad[0])
        first_row, last_row = _cells(grid, 1, centre, axis, in_plane, pad[1])
        leftmost, rightmost = _cells(grid, 2, centre, axis, in_plane, pad[2])
        for row in range(first_row, last_row + 1):
            first, last = leftmost, rightmost
            if 0 < row < grid.shape[1] - 1:  # the outermost rows also hold what lies beyond them
                a = centre[2] + slope * (_wall(grid, 1, row) - centre[1])
                b = centre[2] + slope * (_wall(grid, 1, row + 1) - centre[1])
                first = max(_cell(grid, 2, min(a, b) - reach), leftmost)
                last = min(_cell(grid, 2, max(a, b) + reach), rightmost)
            base = (plane * grid.shape[1] + row) * grid.shape[2]
            low, high = np.uint64(base + first), np.uint64(base + max(last + 1, first))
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
