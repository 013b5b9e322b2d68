"""Timings that can be compared with each other."""

import timeit
from collections.abc import Callable

import numpy as np


def seconds(*calls: Callable[[], object], rounds: int = 3) -> np.ndarray:
    """The best wall time of each call. They take turns, so that all meet the same machine."""
    for call in calls:
        call()
    return np.min([[timeit.timeit(call, number=1) for call in calls] for _ in range(rounds)], 0)
