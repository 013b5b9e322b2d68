"""Frames out of any array, each read once."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import groupby, islice
from math import prod
from typing import Any

import numpy as np

from ..foreground.masks import check_shape, varies
from ..scheduling import computed, is_chunked, is_lazy, known_shape

BLOCK_BYTES = 2**27  # the most that is read at once, from a store that keeps frames together
_SAMPLED_TENTHS = np.array([1, 3, 5, 7, 9])  # of the way through a series


class Stack:
    """An array with time on one axis. `shape` has time first."""

    def __init__(self, array: Any, time_axis: int = 0) -> None:
        self._array: Any = array if hasattr(array, "shape") else np.ma.array(array)
        shape, self.dtype = known_shape(self._array), np.dtype(self._array.dtype)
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
        if len(shape) == 3 and axis != 2:
            check_shape(shape)  # or the rows of a colour image would pass for frames
        self._most = max(BLOCK_BYTES // max(prod(self.shape[1:]) * self.dtype.itemsize, 1), 1)
        self._kept: dict[int, np.ndarray] = {}

    @cached_property
    def sample(self) -> list[np.ndarray]:
        """Those of a few evenly spread frames that are not blank, or else the first that is not."""
        count, blocks = self.shape[0], self._blocks
        spread = np.unique(_SAMPLED_TENTHS * count // 10)
        along = np.flatnonzero(np.isin(blocks, blocks[spread]))
        ahead = self._ahead((along if len(along) <= self._most else spread).tolist())
        found = [frame for number, frame in ahead if number in spread]
        return found or [frame for _, frame in islice(self._ahead(range(count)), 1)]

    def frames(self, wanted: Sequence[int]) -> Iterator[Any]:
        """The frames of some rising numbers. One that can be read alone stays lazy if it is."""
        for _, group in groupby(wanted, lambda frame: self._blocks[frame]):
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

    def _ahead(self, numbers: Sequence[int]) -> Iterator[tuple[int, np.ndarray]]:
        """Those of some frames that are not blank. All are held until `frames` comes to them."""
        for number, frame in zip(numbers, map(_loaded, self.frames(numbers)), strict=True):
            if varies(frame):
                self._kept[number] = frame
                yield number, frame
            else:  # a stand-in that takes no memory
                self._kept[number] = np.broadcast_to(np.zeros((), self.dtype), frame.shape)

    def _cut(self, key: int | slice) -> Any:
        return self._array[(slice(None),) * self._axis + (key,)]

    @cached_property
    def _blocks(self) -> np.ndarray:
        """For each frame, the first of those that are cheaper to read with it than apart."""
        numbers = np.arange(self.shape[0])
        if is_lazy(self._array):
            sizes = self._array.chunks[self._axis]
            starts = np.repeat(np.cumsum(sizes) - sizes, sizes)
        elif is_chunked(self._array):
            starts = numbers - numbers % self._array.chunks[self._axis]
        else:  # With time last, every frame of a memory map touches the whole file.
            is_strewn = isinstance(self._array, np.memmap) and self._axis == len(self.shape) - 1
            starts = 0 * numbers if is_strewn else numbers
        return np.asarray(numbers - (numbers - starts) % self._most)


def _loaded(block: Any) -> np.ndarray:
    """In memory, which a view of a memory map is not."""
    values = computed(block)
    return np.array(values) if isinstance(values, np.memmap) else np.asanyarray(values)
