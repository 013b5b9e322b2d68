"""New segments from scattered points: the best-filled strip in a neighbourhood, grown by EM."""

import math

import numpy as np

from ..geometry.grid import Grid, Nearby, gather, grid_of, room_for
from ..geometry.vectors import Vector, minus, point, unit
from ..kernels import inner, kernel
from ..mixture.segment import (
    COLUMNS,
    GAIN,
    MOVING,
    PEAK,
    STATE,
    Segment,
    cross_section,
    load,
    store,
)
from ..mixture.sites import Sites, gain, penalty, shift, within_bounds
from ..mixture.sweep import lay
from ..mixture.update import improved, workspace
from ..parallel import POINTS_PER_JOB, each
from ..progress import Progress, Steps

NEIGHBOURS = 40
_MOST = 64
_DIRECTIONS = 12
_WIDTHS = 8  # strips of half-width 1/3, 1/6, 1/12 ... of the neighbourhood's radius
_GROWTH_STEPS = 30


def propose(
    points: np.ndarray, share: float, every: int, radii: tuple[float, float], least: float
) -> Steps[np.ndarray]:
    """Strips that hold at least `least` nats more than their neighbourhood would give them.

    The `points` are that `share` of the data, and one in `every` is the centre of a
    neighbourhood. `radii` are the least half-width of a strip and the greatest radius.
    """
    grid = grid_of(points)[0]
    found = []
    for start in range(0, len(points), 4 * POINTS_PER_JOB):
        seeds = np.arange(start, min(start + 4 * POINTS_PER_JOB, len(points)), every)
        jobs = np.array_split(seeds, 1 + len(seeds) // 2000)
        found += each(lambda job: _strips(grid, job, *radii, least), jobs)
        yield Progress("Seeding", start / len(points))
    proposals = np.concatenate(found)
    proposals[:, PEAK] /= share
    return proposals


def give_birth(sites: Sites, proposals: np.ndarray) -> Steps[np.ndarray]:
    """Grow the proposals, best first, and lay those that earn their penalty."""
    ranked, born = proposals[np.argsort(-proposals[:, GAIN], kind="stable")], [proposals[:0]]
    for start in range(0, len(ranked), 2000):
        born.append(_grow(sites, ranked[start : start + 2000]))
        yield Progress("Seeding", start / len(ranked))
    return np.concatenate(born)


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
def _excess(hits: int, count: int, chance: float) -> float:
    """The log-likelihood ratio of so many hits in `count` tries, if they are too many."""
    if hits <= chance * count:
        return 0.0
    misses = count - hits
    evidence = hits * math.log(hits / (count * chance))
    return evidence + misses * math.log(max(misses, 1) / (count * (1 - chance)))


@kernel
def _strips(
    grid: Grid, seeds: np.ndarray, thinnest: float, widest: float, least: float
) -> np.ndarray:
    dims, near = grid.points.shape[1], room_for(4 * NEIGHBOURS)
    offsets = np.zeros((3, 4 * NEIGHBOURS + 1), np.float32)
    across2 = np.empty(4 * NEIGHBOURS + 1, np.float32)
    most, partners = np.empty(_WIDTHS, np.int64), np.empty(_WIDTHS, np.int64)
    found, total, radius = np.zeros((len(seeds), COLUMNS)), 0, min(3 * grid.cell[2], widest)
    for seed in seeds:
        centre = point(grid.points, seed)
        count, radius = _neighbourhood(grid, centre, radius, widest, near, offsets)
        widths = min(int(math.log2(max(radius / (3 * thinnest), 1.0))) + 1, _WIDTHS)
        most[:], offsets[:, count:_MOST] = 0, np.nan
        for partner in range(count):
            x, y, z = offsets[0, partner], offsets[1, partner], offsets[2, partner]
            length2 = x * x + y * y + z * z
            if count > _DIRECTIONS and (length2 < 0.25 or partner * 5 % 13 > 13 * 18 // count):
                continue
            inverse = np.float32(1) / length2
            for k in range(_MOST):
                a, b, c = offsets[0, k], offsets[1, k], offsets[2, k]
                across2[k] = a * a + b * b + c * c - (a * x + b * y + c * z) ** 2 * inverse
            for level in range(widths):
                bound, hits = np.float32(1 / (3 << level) ** 2), np.int32(0)
                for k in range(_MOST):
                    hits += np.int32(across2[k] < bound)
                if hits > most[level]:
                    most[level], partners[level] = hits, partner
        best = least
        for level in range(widths):
            half = 1 / (3 << level)
            chance = 4 / math.pi * half if dims == 2 else 1.5 * half * half
            evidence = _excess(most[level] - 1, count - 1, chance)
            if evidence > best:
                best, k, width = evidence, partners[level], 2 * half * radius
                axis = unit((float(offsets[0, k]), float(offsets[1, k]), float(offsets[2, k])))
                peak = (most[level] + 1 - chance * count) / (
                    2 * radius * cross_section(width, dims)
                )
                store(found[total], Segment(centre, axis, radius, width, width / 2, peak, False))
                found[total, GAIN] = evidence
        total += best > least
    return found[:total]


@kernel
def _grow(sites: Sites, proposals: np.ndarray) -> np.ndarray:
    work, born, count = workspace(sites), np.zeros_like(proposals), 0
    for row in proposals:
        segment = load(row)
        if sites.pixel > 0:  # a streak in a mask has a flat core
            segment = Segment(
                *segment[:4], max(segment.width / 8, 1.4 * sites.least_sigma), segment.peak, False
            )
        segment = within_bounds(sites, segment)
        if gain(shift(sites, segment, 0, 0.0, work.near)) + penalty(sites, segment) < 2:
            continue
        segment, worth = improved(sites, segment, _GROWTH_STEPS, work)
        if gain(worth) > 0:
            lay(sites, born[count], segment, work)
            born[count, STATE] = MOVING
            count += 1
    return born[:count]
