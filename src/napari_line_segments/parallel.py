"""Kernels on a pool of threads. Work is cut up by its size, never by the number of threads,
so results are the same on every machine."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numba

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
