"""Kernels on a pool of threads. Work is cut up by its size, never by the number of threads,
so that number does not change a result."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from threading import get_ident
from typing import TypeVar

import numba

T = TypeVar("T")
R = TypeVar("R")

POINTS_PER_JOB = 50_000

_sharers: set[int] = set()  # the threads that are in `sharing`


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(thread_name_prefix="line-segments")


if hasattr(os, "register_at_fork"):  # a forked child has none of the pool's threads
    os.register_at_fork(after_in_child=_pool.cache_clear)
    os.register_at_fork(after_in_child=_sharers.clear)


def thread_count() -> int:
    return int(numba.config.NUMBA_NUM_THREADS)  # type: ignore[attr-defined]


@contextmanager
def sharing() -> Iterator[None]:
    """Count this thread among those that run side by side, and so divide the cores."""
    _sharers.add(get_ident())
    try:
        yield
    finally:
        _sharers.discard(get_ident())


def is_sharing() -> bool:
    return get_ident() in _sharers


def each(function: Callable[[T], R], jobs: Iterable[T]) -> list[R]:
    """Map over the jobs with up to NUMBA_NUM_THREADS threads, or a task's share of them.

    The caller is one of them, so it never waits for a pool that others have filled.
    """
    waiting, results = deque(enumerate(jobs)), {}
    threads = min(len(waiting), thread_count() // max(len(_sharers), 1))
    if threads < 2:
        return [function(job) for _, job in waiting]

    def work() -> None:
        while True:
            try:
                k, job = waiting.popleft()
            except IndexError:
                return
            results[k] = function(job)

    helpers = [_pool().submit(work) for _ in range(threads - 1)]
    work()
    for helper in helpers:
        if not helper.cancel():
            helper.result()
    return [results[k] for k in range(len(results))]


def spans(size: int, count: int) -> list[tuple[int, int]]:
    """Cut range(size) into `count` nearly equal (start, stop) pairs."""
    return [(size * k // count, size * (k + 1) // count) for k in range(count)]
