"""Frames out of any array, each read once."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from math import prod
from typing import Any

import numpy as np

from ..scheduling import computed, is_lazy

BLOCK_BYTES = 2**27  # the most that is read at once, from a store that keeps frames together


class Stack:
    """An array with time on one axis. `shape` has time first."""

    def __init__(self, array: Any, time_axis: int = 0) -> None:
        self._array = array = array if hasattr(array, "shape") else np.asanyarray(array)
        shape, self.dtype = tuple(array.shape), np.dtype(array.dtype)
        if len(shape) not in (3, 4):
            raise ValueError(
                f"a series has a time axis and 2 or 3 others, but the shape is {shape}: "
                "use detect for one image, or choose a wavelength or channel first"
            )
        if not isinstance(time_axis, int | np.integer) or not -len(shape) <= time_axis < len(shape):
            raise ValueError(f"time_axis must be an axis of the shape {shape}, not {time_axis!r}")
        self._axis = axis = int(time_axis) % len(shape)
        self.shape: tuple[int, ...] = (shape[axis], *shape[:axis], *shape[axis + 1 :])
        if not shape[axis]:
            raise ValueError(f"the series has no frames: its shape is {shape}")
        self._kept: dict[int, np.ndarray] = {}

    def read(self, frame: int) -> np.ndarray:
        """One frame's values."""
        return self._kept[frame] if frame in self._kept else _loaded(self._cut(frame))

    def keep(self, frame: int, values: np.ndarray) -> None:
        """Hold a frame that was read ahead of its turn, until `frames` comes to it."""
        self._kept[frame] = values

    def frames(self, wanted: Sequence[int]) -> Iterator[Any]:
        """The frames of some rising numbers. One that can be read alone stays lazy if it is."""
        blocks = self._blocks()
        for _, group in groupby(wanted, lambda frame: blocks[frame]):
            numbers = list(group)
            unread = [frame for frame in numbers if frame not in self._kept]
            if len(unread) > 1:
                block = _loaded(self._cut(slice(unread[0], unread[-1] + 1)))
            for frame in numbers:
                if frame in self._kept:
                    yield self._kept.pop(frame)
                elif len(unread) > 1:
                    yield block.take(frame - unread[0], self._axis)
                else:
                    yield self._cut(frame)

    def _cut(self, key: int | slice) -> Any:
        return self._array[(slice(None),) * self._axis + (key,)]

    def _blocks(self) -> np.ndarray:
        """For each frame, the first of those that are cheaper to read with it than apart."""
        numbers, chunks = np.arange(self.shape[0]), getattr(self._array, "chunks", None)
        if is_lazy(self._array):
            sizes = self._array.chunks[self._axis]
            starts = np.repeat(np.cumsum(sizes) - sizes, sizes)
        elif chunks:
            starts = numbers - numbers % chunks[self._axis]
        else:  # With time last, every frame of a memory map touches the whole file.
            is_strewn = isinstance(self._array, np.memmap) and self._axis == len(self.shape) - 1
            starts = 0 * numbers if is_strewn else numbers
        most = max(BLOCK_BYTES // max(prod(self.shape[1:]) * self.dtype.itemsize, 1), 1)
        return np.asarray(numbers - (numbers - starts) % most)


def _loaded(block: Any) -> np.ndarray:
    """In memory, which a view of a memory map is not."""
    values = computed(block)
    return np.array(values) if isinstance(values, np.memmap) else np.asanyarray(values)
