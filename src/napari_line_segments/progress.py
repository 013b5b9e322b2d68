"""Long jobs are generators: they yield their progress and return their result."""

from collections.abc import Generator
from typing import NamedTuple, TypeAlias, TypeVar

T = TypeVar("T")


class Progress(NamedTuple):
    """What a job is doing, and how much of that stage is done, from 0 to 1."""

    stage: str
    fraction: float


Steps: TypeAlias = Generator[Progress, None, T]


def drain(steps: Steps[T]) -> T:
    """Run a job to its end."""
    try:
        while True:
            next(steps)
    except StopIteration as end:
        result: T = end.value
        return result
