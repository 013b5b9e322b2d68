"""A chunked image cut into overlapping tiles, and tasks run on them."""

import math
from collections import defaultdict
from collections.abc import Callable, Generator, Sequence
from functools import partial
from itertools import product
from typing import Any, NamedTuple, TypeVar

import dask.array as da
import numpy as np

from ..foreground.masks import add_excluded, check_shape, split_missing
from ..parallel import spans
from ..scheduling import is_lazy, known_shape, run_tasks

R = TypeVar("R")

# By the number of axes. Tiles do not follow the chunks, so that chunking cannot change a result.
SIDES = {2: 2048, 3: 256}
MARGINS = {2: 128, 3: 32}
_PIXELS_PER_TASK = 2**27


class Tile(NamedTuple):
    """Two boxes, each a (2, D) pair of starts and stops. The cores cover the image once."""

    core: np.ndarray
    window: np.ndarray  # what is read: the core and a margin


class Image(NamedTuple):
    """A mask and the pixels to leave out of it, neither of them loaded."""

    array: da.Array
    exclude: Any

    @classmethod
    def of(cls, mask: Any, exclude: Any) -> "Image":
        array = da.asarray(mask) if is_lazy(mask) else da.from_array(mask, mask.chunks)
        check_shape(known_shape(array))
        if exclude is not None:
            exclude = exclude if hasattr(exclude, "shape") else np.asarray(exclude)
            if exclude.shape != array.shape:
                raise ValueError(
                    f"exclude has shape {exclude.shape}, but the mask has shape {array.shape}"
                )
        return cls(array, exclude)

    @property
    def grid(self) -> list[int]:
        """The number of tiles along each axis."""
        return [max(math.ceil(size / SIDES[self.array.ndim]), 1) for size in self.array.shape]

    def cores(self) -> list[np.ndarray]:
        cuts = map(spans, self.array.shape, self.grid)
        return [np.transpose(core) for core in product(*cuts)]

    def tile(self, core: np.ndarray, margin: int) -> Tile:
        return Tile(core, (core + np.array([[-margin], [margin]])).clip(0, self.array.shape))

    def each(
        self, function: Callable[..., R], tiles: Sequence[Tile]
    ) -> Generator[tuple[int, R], None, None]:
        """Yield each tile's place in the list, with `function(tile, values, missing)`."""
        batches = self._batches(tiles)
        jobs = (self._job([tiles[k] for k in batch]) for batch in batches)
        for k, results in enumerate(run_tasks(partial(_on_tiles, function), jobs)):
            yield from zip(batches[k], results, strict=True)

    def _batches(self, tiles: Sequence[Tile]) -> list[list[int]]:
        """Tiles within one large chunk share a task, or each would have to read it anew."""
        side, chunk = SIDES[self.array.ndim], np.array(self.array.chunksize)
        block = np.maximum(chunk, side)
        while block.prod() > max(_PIXELS_PER_TASK, chunk.prod()):
            block[block.argmax()] //= 2
        batches = defaultdict(list)
        for k, tile in enumerate(tiles):
            batches[tuple(tile.core.mean(axis=0) // block)].append(k)
        return list(batches.values())

    def _job(self, tiles: list[Tile]) -> tuple[Any, ...]:
        corners = np.concatenate([tile.window for tile in tiles])
        box = _slices(np.array([corners.min(axis=0), corners.max(axis=0)]))
        return self.array[box], None if self.exclude is None else self.exclude[box], tiles


def _on_tiles(
    function: Callable[..., R], pixels: np.ndarray, exclude: np.ndarray | None, tiles: list[Tile]
) -> list[R]:
    origin, results = np.min([tile.window[0] for tile in tiles], axis=0), []
    for tile in tiles:
        box = _slices(tile.window - origin)
        values, missing = split_missing(pixels[box])
        missing = add_excluded(missing, None if exclude is None else exclude[box], values.shape)
        results.append(function(tile, values, missing))
    return results


def _slices(box: np.ndarray) -> tuple[slice, ...]:
    return tuple(map(slice, *box.tolist()))
