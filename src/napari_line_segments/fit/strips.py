"""Proposals from scattered points: the best-filled strip through each neighbourhood."""

import math

import numpy as np

from ..core.grid import Grid, Nearby, gather, grid_of, room_for
from ..core.kernels import inner, kernel
from ..core.parallel import each, spans
from ..core.vectors import Vector, minus, point, unit
from ..progress import Progress, Steps
from .state import SEED

NEIGHBOURS = 40
_MOST = 64  # neighbours; loops of a fixed length vectorise best
_DIRECTIONS = 12
_SEEDS_PER_STEP = 30_000
_WIDTHS = 8  # strips of half-width 1/3, 1/6, 1/12 ... of the neighbourhood's radius


def propose(
    points: np.ndarray, *, every: int, thinning: int, thinnest: float, widest: float, least: float
) -> Steps[np.ndarray]:
    """Strips that hold at least `least` nats more than their neighbourhood would give them.

    One point in `every` is the centre of a neighbourhood. `thinnest` is the least half-width of a
    strip, and `widest` the greatest radius. The points should come in no particular order: shares
    of them, each `thinning` times smaller than the last, have ever wider neighbourhoods.
    """
    found, count = [np.empty(0, SEED)], len(points)
    while count >= 4:
        grid = grid_of(points[:count])[0]
        centres = np.arange(0, count, min(every, 1 + count // 60))
        for start in range(0, len(centres), _SEEDS_PER_STEP):
            step = centres[start : start + _SEEDS_PER_STEP]
            jobs = [(grid, step[slice(*span)]) for span in spans(len(step), 1 + len(step) // 200)]
            for strips in each(lambda job: _strips(*job, thinnest, widest, least), jobs):
                strips["rate"] *= len(points) / count
                found.append(strips)
            yield Progress("Seeding", start / len(centres))
        count = count // thinning if count > NEIGHBOURS else 0
    best: np.ndarray = np.concatenate(found)
    return best[np.argsort(-best["rank"], kind="stable")]


@inner
def _excess(hits: int, tries: int, chance: float) -> float:
    """The binomial log-likelihood ratio of so many hits, or 0 if they are not too many."""
    if hits <= chance * tries:
        return 0.0
    misses = tries - hits
    evidence = hits * math.log(hits / (tries * chance))
    return evidence + misses * math.log(max(misses, 1) / (tries * (1 - chance)))


@inner
def _neighbourhood(
    grid: Grid, centre: Vector, radius: float, widest: float, near: Nearby, offsets: np.ndarray
) -> tuple[int, float]:
    """Offsets, in radii, of about NEIGHBOURS points in a ball; `radius` is a first guess."""
    dims, count = grid.points.shape[1], 0
    for _ in range(40):
        listed, count = gather(grid, centre, (0.0, 0.0, 1.0), radius, radius, near), 0
        for k in range(listed):
            offset = minus(point(grid.points, near.indices[k]), centre)
            for axis in range(3):
                offsets[axis, count] = offset[axis] / radius
            count += 0 < near.along[k] ** 2 + near.across2[k] <= radius * radius
        if listed == len(near.indices) - 1:
            radius *= 0.6
        elif count < 0.7 * min(NEIGHBOURS, len(grid.points) - 1) and radius < widest:
            radius = min(radius * min((NEIGHBOURS / (count + 1)) ** (1 / dims), 2.0), widest)
        elif count > _MOST:
            radius *= (NEIGHBOURS / count) ** (1 / dims)
        else:
            return count, radius
    return 0, radius


@inner
def _count_in_strips(
    offsets: np.ndarray, count: int, across2: np.ndarray, most: np.ndarray, partners: np.ndarray
) -> None:
    """For each width, the most neighbours in a strip through the centre and one other point."""
    for k in range(count, _MOST):
        offsets[0, k] = np.nan
    for level in range(len(most)):
        most[level] = 0
    for partner in range(count):
        x, y, z = offsets[0, partner], offsets[1, partner], offsets[2, partner]
        length2 = x * x + y * y + z * z
        # Among many, an even share of the far ones will do: they aim best.
        if count > _DIRECTIONS and (length2 < 0.25 or partner * 5 % 13 > 13 * 18 // count):
            continue
        inverse = np.float32(1) / length2
        for k in range(_MOST):
            a, b, c = offsets[0, k], offsets[1, k], offsets[2, k]
            across2[k] = a * a + b * b + c * c - (a * x + b * y + c * z) ** 2 * inverse
        for level in range(len(most)):
            bound, hits = np.float32(1 / (3 << level) ** 2), np.int32(0)
            for k in range(_MOST):
                hits += np.int32(across2[k] < bound)
            if hits > most[level]:
                most[level], partners[level] = hits, partner


@kernel
def _strips(
    grid: Grid, seeds: np.ndarray, thinnest: float, widest: float, least: float
) -> np.ndarray:
    dims, near = grid.points.shape[1], room_for(4 * NEIGHBOURS)
    offsets = np.zeros((3, 4 * NEIGHBOURS + 1), np.float32)
    across2 = np.empty(4 * NEIGHBOURS + 1, np.float32)
    most, partners = np.empty(_WIDTHS, np.int64), np.empty(_WIDTHS, np.int64)
    found, total, radius = np.zeros(len(seeds), SEED), 0, min(3 * grid.cell[2], widest)
    for i in seeds:
        centre = point(grid.points, i)
        count, radius = _neighbourhood(grid, centre, radius, widest, near, offsets)
        widths = min(int(math.log2(max(radius / (3 * thinnest), 1.0))) + 1, _WIDTHS)
        _count_in_strips(offsets, count, across2, most[:widths], partners)
        best = least
        for level in range(widths):
            half = 1 / (3 << level)
            chance = 4 / math.pi * half if dims == 2 else 1.5 * half * half
            evidence = _excess(most[level] - 1, count - 1, chance)
            if evidence > best:
                best, k, width = evidence, partners[level], 2 * half * radius
                axis = unit((float(offsets[0, k]), float(offsets[1, k]), float(offsets[2, k])))
                mass = most[level] + 1 - chance * count
                seed = found[total]
                (seed.x, seed.y, seed.z), (seed.tx, seed.ty, seed.tz) = centre, axis
                seed.half, seed.sigma, seed.rate = radius, width / 2.5, mass / (2 * radius)
                seed.mark, seed.rank = -1, int(100 * evidence)
        total += best > least
    return found[:total]
