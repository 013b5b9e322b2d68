"""Kernels on a pool of threads. Work is cut up by its size, never by the number of threads,
so results are the same on every machine."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numba
import numpy as np

T = TypeVar("T")
R = TypeVar("R")

POINTS_PER_JOB = 50_000


def each(function: Callable[[T], R], jobs: Iterable[T]) -> list[R]:
    """Map over the jobs with up to NUMBA_NUM_THREADS threads, which end with the call."""
    jobs = list(jobs)
    threads = min(len(jobs), numba.config.NUMBA_NUM_THREADS)  # type: ignore[attr-defined]
    if threads < 2:
        return [function(job) for job in jobs]
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(function, jobs))


def spans(size: int, count: int) -> list[tuple[int, int]]:
    """Cut range(size) into `count` nearly equal (start, stop) pairs."""
    return [(size * k // count, size * (k + 1) // count) for k in range(count)]


def rounds(middles: np.ndarray, extents: np.ndarray, points: int) -> list[list[np.ndarray]]:
    """Sort the intervals `middles +- extents` into rounds of groups that cannot touch.

    Intervals wholly inside a slab form a group, for two staggered sets of slabs; the rest come
    last. Small slabs also keep a group's points in the processor's cache.
    """
    slabs = points // POINTS_PER_JOB
    if slabs > 1 and len(middles) > 16:
        slabs = min(slabs, int(np.ptp(middles) / (6 * extents.mean()))) // 2 * 2
    if slabs < 2 or len(middles) <= 16:
        return [[np.arange(len(middles))]]
    walls = np.sort(middles)[np.arange(1, 2 * slabs) * len(middles) // (2 * slabs)]
    left, found = np.ones(len(middles), bool), []
    for cuts in (walls[1::2], walls[::2]):
        slab = np.searchsorted(cuts, middles - extents)
        inside = left & (slab == np.searchsorted(cuts, middles + extents))
        groups = [np.flatnonzero(inside & (slab == k)) for k in range(len(cuts) + 1)]
        # Rounds stay short enough that a run can be stopped between them.
        found += [groups[k : k + 32] for k in range(0, len(groups), 32)]
        left &= ~inside
    return [*found, [np.flatnonzero(left)]]
