"""The clutter near each line of a mask: outline that no line explains, and specks."""

import math

import numpy as np

from ..core.grid import Grid, gather
from ..core.kernels import inner, kernel
from ..core.vectors import Vector, dot, point, scaled
from .sides import side_price
from .state import SEED, Fit, claimed, dims_of, normal_of
from .stations import node_at
from .unseen import girth

_AROUND, _AROUND_WIDTHS = 24.0, 7.0  # pixels, and widths, within which clutter counts
_TRUSTED = 0.9  # a mark that is trusted this far is no clutter at all
_BLOCK = 32.0  # pixels; specks are counted in three of these along each axis
_SHORT_CHAIN = 3.5


@inner
def _set_trust(fit: Fit) -> None:
    for mark in fit.marks:
        mark.trust = 0.0
    for line in fit.lines[: fit.head[0].lines]:
        if line.laid:
            trust = 1 / (1 + (fit.constants[0].trusted / max(line.support, 1.0)) ** 4)
            for claim in fit.claims[claimed(line)]:
                fit.marks[np.uint64(claim.mark)].trust = 1.0 if line.scatter else trust


@kernel
def _doubtful(fit: Fit) -> tuple[Grid, np.ndarray]:
    """The grid of the outline that may be clutter, and its marks' indices."""
    grid, count = fit.grid, 0
    kept, before = np.empty(len(fit.marks) + 1, np.int32), np.empty(len(fit.marks) + 1, np.int32)
    for i in range(len(fit.marks)):
        before[i], kept[count] = count, i
        count += (fit.marks[i].trust < _TRUSTED) & (fit.marks[i].size > 0)
    before[-1], places = count, np.empty((count, dims_of(fit)))
    for n in range(count):
        for k in range(places.shape[1]):
            places[n, k] = grid.points[kept[n], k]
    return Grid(
        places, before[grid.starts], grid.shape, grid.origin, grid.cell, grid.slack, grid.walls
    ), kept


@inner
def _share_inside(fit: Fit, place: Vector, half: float) -> float:
    """How much of a box round a place lies within the mask."""
    share = 1.0
    for k in range(3 - dims_of(fit), 3):
        far = fit.raster.shape[k] * fit.raster.spacing[k] - place[k]
        share *= max(min(place[k], half) + min(far, half), half) / (2 * half)
    return share


@kernel
def rate_clutter(fit: Fit) -> None:
    """Give each solid line the density of the doubtful outline round it, and its new price.

    Only outline of about the line's own scale counts, and only as far as it runs across the line:
    neither speckle nor parallel neighbours say that a line is chance, and round particles hardly.
    """
    _set_trust(fit)
    (grid, kept), near, dims = _doubtful(fit), fit.near, dims_of(fit)
    for j, line in enumerate(fit.lines[: fit.head[0].lines]):
        if not line.laid or line.scatter:
            continue
        width, length, total = 2 * line.radius, line.stop - line.start, 0.0
        known = 0.0
        reach = (_AROUND + _AROUND_WIDTHS * width) / (dims - 1)
        looks, per_grain = 3 if length > 4 * reach else 1, 1 / (1.5 * width + 1)
        for k in range(looks):
            place, tangent, _, _ = node_at(fit, line, line.start + (k + 0.5) / looks * length)
            known += _share_inside(fit, place, 0.7 * reach)
            for n in range(gather(grid, place, (0.0, 0.0, 1.0), reach, reach, near)):
                mark = fit.marks[kept[near.indices[n]]]
                nearness = max(1 - (near.along[n] ** 2 + near.across2[n]) * (1 / reach**2), 0.0)
                ratio, across = mark.grain * per_grain, dims * dot(normal_of(mark), tangent) ** 2
                across += fit.constants[0].aligned * (across - 1) * (mark.signal != j + 1)
                alike = (2 * ratio / (1 + ratio * ratio)) ** 2
                alike *= fit.constants[0].round_clutter if mark.round else 1.0
                total += nearness * mark.size * (1 - mark.trust * (1 / _TRUSTED)) * across * alike
        volume = math.pi / 2 * reach**2 if dims == 2 else 8 * math.pi / 15 * reach**3
        line.gain += line.unit * side_price(fit, line)
        line.clutter = max(total, 0.0) / (known * volume) * (width + 1)
        line.gain -= line.unit * side_price(fit, line)


@kernel
def loose_lines(fit: Fit) -> tuple[np.ndarray, np.ndarray]:
    """The solid lines, dead or alive, that are made of specks, and a seed for each as a scatter."""
    found, seeds = np.empty(fit.head[0].lines, np.int64), np.empty(fit.head[0].lines, SEED)
    count = 0
    for j in range(len(found)):
        line, mass, size, loose = fit.lines[j], 0.0, 0.0, 0.0
        if not (line.laid or line.died) or line.scatter:
            continue
        length = line.stop - line.start
        if line.support * line.unit > 0.8 * line.earning * girth(fit, line.radius) * length:
            continue
        for claim in fit.claims[claimed(line)]:
            mark = fit.marks[np.uint64(claim.mark)]
            mass, size = mass + mark.mass, size + mark.size
            loose += mark.size * (mark.grain < _SHORT_CHAIN)
        if mass > 0 and loose > fit.constants[0].loose * (dims_of(fit) - 1) ** 2 * size:
            seed, found[count], count = seeds[count], j, count + 1
            (seed.x, seed.y, seed.z), (seed.tx, seed.ty, seed.tz), _, _ = node_at(
                fit, line, line.start + length / 2
            )
            seed.half = min(length / 2, 3 * line.smoothing or length)
            seed.sigma, seed.rate = (line.radius + line.sigma) / 2 + 0.2, mass / length
            seed.mark, seed.rank = -1, int(line.support)
    return found[:count], seeds[:count]


@kernel
def _round_each(sums: np.ndarray) -> np.ndarray:
    """Sums over each block and its neighbours."""
    total, (planes, rows, columns, kinds) = np.zeros_like(sums), sums.shape
    for z, y, x in np.ndindex(planes, rows, columns):
        for a in range(max(z - 1, 0), min(z + 2, planes)):
            for b in range(max(y - 1, 0), min(y + 2, rows)):
                for c in range(max(x - 1, 0), min(x + 2, columns)):
                    for k in range(kinds):
                        total[z, y, x, k] += sums[a, b, c, k]
    return total


@kernel
def rate_specks(fit: Fit) -> np.ndarray:
    """Give each mark the intensity and the size of the doubtful specks round it.

    Gives a place for each row of each free speck, and in a last column its pixels.
    """
    _set_trust(fit)
    grid, dims, raster, side = fit.grid, dims_of(fit), fit.raster, _BLOCK / (dims_of(fit) - 1)
    extent = [raster.shape[k] * raster.spacing[k] / side for k in range(3)]
    sums = np.zeros((int(extent[0]) + 1, int(extent[1]) + 1, int(extent[2]) + 1, 3))
    for z, y, x in np.ndindex(sums.shape[:3]):
        share = (
            min(extent[1] - y, 1)
            * min(extent[2] - x, 1)
            * (min(extent[0] - z, 1) if dims == 3 else 1)
        )
        sums[z, y, x, 2] = share * side**dims
    places, count = np.empty((len(fit.marks), dims + 1)), 0
    for i in range(len(fit.marks)):
        mark, (a, b, c) = fit.marks[i], scaled(point(grid.points, i), 1 / side)
        if mark.mass > 0 and mark.trust < 0.5:
            sums[int(a), int(b), int(c), 0] += mark.mass
            sums[int(a), int(b), int(c), 1] += mark.mass * mark.clump
            if mark.signal == 0 and mark.nz > 0.7:
                for k in range(dims):
                    places[count, k] = grid.points[i, k]
                is_lone = mark.size == 0 and mark.mass == 1
                places[count, dims], count = mark.mass * (1 if is_lone else 2 * dims), count + 1
    sums = _round_each(sums)
    for z, y, x in np.ndindex(sums.shape[:3]):
        mass = sums[z, y, x, 0] + fit.constants[0].least_specks
        rate = mass / sums[z, y, x, 2]
        # Independent pixels touch by chance, and that is no clumping.
        sums[z, y, x, 0], sums[z, y, x, 1] = (
            rate,
            sums[z, y, x, 1] / mass * (1 - min(rate, 0.2)) ** 8,
        )
    for i in range(len(fit.marks)):
        mark, (a, b, c) = fit.marks[i], scaled(point(grid.points, i), 1 / side)
        mark.clutter, mark.clumping = (
            sums[int(a), int(b), int(c), 0],
            sums[int(a), int(b), int(c), 1],
        )
    return places[:count]
