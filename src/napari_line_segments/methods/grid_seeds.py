"""The published seeding (Koutroumbas 2018, as Stylianopoulos 2019 describes it): a short segment
of random direction wherever a line of a grid crosses the data."""

import math
from typing import NamedTuple

import numpy as np
import scipy  # its slower parts load on first use

from ..core.grid import Grid
from ..core.kernels import kernel
from ..core.raster import Raster, index_of, run_from
from ..core.vectors import point
from ..inputs.data import Data
from ..inputs.outline import pixel_side

_RHO = math.sqrt(2)  # the greatest half-length of a seed, in pixels
_SAMPLE = 500
_TINY, _HUGE = 1e-9, 1e9


class Scale(NamedTuple):
    """The sizes that the published methods leave to the user's eye, in working units."""

    width: float  # of a typical stroke
    pixel: float  # for a point set, the size of pixels in which its lines would be unbroken
    gap: float  # the longest that chance leaves in a stroke


def setting(data: Data, length: float | None, default: float) -> float:
    """A user's length in working units, kept where its square neither overflows nor vanishes."""
    return default if length is None else min(max(data.working(length), _TINY), _HUGE)


def scale_of(data: Data) -> Scale:
    if data.raster is None:
        return _scale_of_points(data.grid.points, data.resolution)
    side = pixel_side(data)
    return Scale(max(float(np.median(_stroke_widths(data.raster, data.grid))), side), side, side)


@kernel
def _stroke_widths(raster: Raster, grid: Grid) -> np.ndarray:
    """A stroke of width w cuts runs a and b from a row and a column, with 1/a² + 1/b² = 1/w²."""
    step = 1 + len(grid.points) // _SAMPLE
    widths = np.empty(len(grid.points[::step]))
    for k in range(len(widths)):
        index, total = index_of(raster, point(grid.points, k * step)), 0.0
        for axis in range(3 - raster.dims, 3):
            stride, limit = raster.strides[axis], raster.shape[axis]
            run = run_from(raster.cells, index, stride, limit) - 1
            run += run_from(raster.cells, index, -stride, limit)
            total += (run * raster.spacing[axis]) ** -2
        widths[k] = math.sqrt((raster.dims - 1) / total)
    return widths


def _scale_of_points(points: np.ndarray, resolution: float) -> Scale:
    """From the smallest neighbourhoods that are clearly long and thin, or else the thinnest."""
    if np.abs(points).max() > _HUGE**2:
        raise ValueError(
            "a point lies too far from the others to compute with: is it a fill value?"
        )
    found: list[tuple[float, float, float]] = []
    share = np.random.default_rng(0).permutation(points)
    while not found or (len(share) >= 100 and found[-1][0] > 0.25):
        count = min(16, len(share))
        around = share[scipy.spatial.KDTree(share).query(share[:_SAMPLE], count)[1]]
        around -= around.mean(axis=1, keepdims=True)
        spreads = np.linalg.svd(around, compute_uv=False).clip(resolution) / math.sqrt(count - 1)
        ratios = spreads[:, 1] / spreads[:, 0]
        thin = ratios <= np.median(ratios)  # the others are at crossings or in clutter
        along, across = np.median(spreads[thin, :2], axis=0)
        spacing = math.sqrt(12) * along / count * len(share) / len(points)
        found.append((np.median(ratios[thin]), max(across, resolution), spacing))
        share = share[: len(share) // 2]
    _, sigma, spacing = min(found)
    return Scale(4 * sigma, max(2 * sigma, 2 * spacing), 12 * spacing)


def grid_seeds(data: Data, step: float, pixel: float, rng: np.random.Generator) -> np.ndarray:
    """(m, 2, D) seeds, at the middle of each run of pixels on every `step`-th row and column.

    In a volume the runs are patches on planes. A point set is drawn in pixels of side `pixel`.
    """
    points, dims = data.grid.points, data.grid.points.shape[1]
    sides = np.full(dims, pixel) if data.raster is None else np.array(data.raster.spacing[-dims:])
    middles = []
    for axis, side in enumerate(sides):
        crossed = points[np.rint(points[:, axis] / side) % max(np.rint(step / side), 1) == 0]
        middles.append(_middles(np.unique(np.rint(crossed / sides), axis=0), axis) * sides)
    centres = np.unique(np.concatenate(middles), axis=0)
    if len(centres) == 0:  # the data lie within one cell of the grid
        centres = points.mean(axis=0, keepdims=True)
    halves = rng.normal(size=centres.shape)
    halves *= (_RHO * pixel * (1 - rng.random(len(halves))) / np.linalg.norm(halves, axis=1))[
        :, None
    ]
    return np.stack([centres - halves, centres + halves], axis=1)


def _middles(pixels: np.ndarray, axis: int) -> np.ndarray:
    """The centre of each connected group of pixels within one layer across `axis`."""
    layered = pixels * np.where(np.arange(pixels.shape[1]) == axis, 2, 1)
    links = scipy.spatial.KDTree(layered).query_pairs(1.5, output_type="ndarray")
    graph = scipy.sparse.coo_array((np.ones(len(links)), links.T), (len(pixels), len(pixels)))
    groups = scipy.sparse.csgraph.connected_components(graph, directed=False)[1]
    return np.stack([np.bincount(groups, x) / np.bincount(groups) for x in pixels.T], axis=1)
