"""A chunked image cut into overlapping tiles, and tasks run on them."""

import math
from collections import defaultdict
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Any, NamedTuple, TypeVar

import dask.array as da
import numpy as np

from ..core.parallel import spans
from ..foreground.masking import Area, Masking
from ..foreground.masks import Foreground, check_shape, checked_side, split_missing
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


@dataclass(frozen=True, eq=False)
class Image:
    """Pixels in a dask array, and how each tile of them becomes a mask. `detect` takes it."""

    area: Area
    masking: Masking

    @classmethod
    def of(cls, mask: Any, foreground: Foreground | None, exclude: Any) -> "Image":
        if isinstance(mask, Image):
            return mask
        array = da.asarray(mask) if is_lazy(mask) else da.from_array(mask, mask.chunks)
        exclude = exclude if exclude is None or hasattr(exclude, "shape") else np.asarray(exclude)
        return cls(Area(array, exclude), Masking(checked_side(foreground)))

    def __post_init__(self) -> None:
        check_shape(shape := known_shape(self.area.pixels))
        if (exclude := self.area.exclude) is not None and exclude.shape != shape:
            raise ValueError(f"exclude has shape {exclude.shape}, but the mask has shape {shape}")

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.area.pixels.shape)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def chunks(self) -> tuple[int, ...]:
        return tuple(self.area.pixels.chunksize)

    @property
    def grid(self) -> list[int]:
        """The number of tiles along each axis."""
        return [max(math.ceil(size / SIDES[self.ndim]), 1) for size in self.shape]

    def cores(self) -> list[np.ndarray]:
        cuts = map(spans, self.shape, self.grid)
        return [np.transpose(core) for core in product(*cuts)]

    def tile(self, core: np.ndarray, margin: int) -> Tile:
        return Tile(core, (core + np.array([[-margin], [margin]])).clip(0, self.shape))

    def each(
        self, function: Callable[..., R], tiles: Sequence[Tile]
    ) -> Generator[tuple[int, R], None, None]:
        """Yield each tile's place in the list, with `function(tile, values, missing)`."""
        batches = self._batches(tiles)
        jobs = (self._job([tiles[k] for k in batch]) for batch in batches)
        for k, results in enumerate(run_tasks(partial(_on_tiles, function, self.masking), jobs)):
            yield from zip(batches[k], results, strict=True)

    def _batches(self, tiles: Sequence[Tile]) -> list[list[int]]:
        """Tiles within one large chunk share a task, or each would have to read it anew."""
        side, chunk = SIDES[self.ndim], np.array(self.chunks)
        block = np.maximum(chunk, side)
        while block.prod() > max(_PIXELS_PER_TASK, chunk.prod()):
            block[block.argmax()] //= 2
        batches = defaultdict(list)
        for k, tile in enumerate(tiles):
            batches[tuple(tile.core.mean(axis=0) // block)].append(k)
        return list(batches.values())

    def _job(self, tiles: list[Tile]) -> tuple[Any, ...]:
        reads = np.array([self.masking.needs(tile.window) for tile in tiles]).clip(0, self.shape)
        box = np.array([reads[:, 0].min(axis=0), reads[:, 1].max(axis=0)])
        return tiles, reads, *self.area.cut(_slices(box))


def _on_tiles(
    function: Callable[..., R], masking: Masking, tiles: list[Tile], reads: np.ndarray, *loaded: Any
) -> list[R]:
    origin, results = reads[:, 0].min(axis=0), []
    for tile, read in zip(tiles, reads, strict=True):
        mask = masking.of_tile(Area(*loaded).cut(_slices(read - origin)))
        results.append(function(tile, *split_missing(mask[_slices(tile.window - read[0])])))
    return results


def _slices(box: np.ndarray) -> tuple[slice, ...]:
    return tuple(map(slice, *box.tolist()))
