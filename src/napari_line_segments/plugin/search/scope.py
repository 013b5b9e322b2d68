"""Which pixels of a plane or volume are searched."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple
from uuid import uuid4

import numpy as np

from ...foreground import height_band
from ...measure.solar import Limb
from ..layers.reading import fill_outlines, read_cover

_BLOCK_PIXELS = 2**20


class Scope(NamedTuple):
    """It holds no layer, so it can go to any thread or machine."""

    covers: dict[str, tuple[Any, np.ndarray]]  # "exclude" and "within", as `read_cover` takes them
    outlines: list[np.ndarray] | None
    limb: Limb | None
    heights: list[float | None]  # in pixels

    def excluded(self, shape: tuple[int, ...]) -> np.ndarray | None:
        """The pixels that count as missing."""
        return read_cover(*self.covers["exclude"], shape) if "exclude" in self.covers else None

    def within(self, shape: tuple[int, ...]) -> np.ndarray | None:
        """The pixels that the search keeps to, of which there must be some."""
        if (within := self._within(shape)) is not None and not within.any():
            raise ValueError("no pixel of the layer lies in the region or band that it is kept to")
        return within

    def lazily(self, shape: tuple[int, ...]) -> list[Any]:
        """`excluded` and `within` as dask arrays, each None if there is none."""
        import dask.array as da  # slow to import

        chunks = da.empty(shape, chunks=round(_BLOCK_PIXELS ** (1 / len(shape)))).chunks
        how: Any = {"chunks": chunks, "meta": np.empty(0, bool)}
        corner = (1,) * len(shape)
        return [
            None
            if part(self, corner) is None
            else da.map_blocks(partial(self._block, part), name=uuid4().hex, **how)
            for part in (Scope.excluded, Scope._within)
        ]

    def _block(self, part: Callable[..., Any], block_info: dict[None, Any]) -> Any:
        starts, stops = np.transpose(block_info[None]["array-location"])
        return part(self._from(starts), tuple((stops - starts).tolist()))

    def _from(self, origin: np.ndarray) -> "Scope":
        shift = np.eye(len(origin) + 1)
        shift[:-1, -1] = origin
        return Scope(
            {name: (data, affine @ shift) for name, (data, affine) in self.covers.items()},
            self.outlines and [outline - origin for outline in self.outlines],
            self.limb and replace(self.limb, centre=tuple(self.limb.centre - origin)),
            self.heights,
        )

    def _within(self, shape: tuple[int, ...]) -> np.ndarray | None:
        within = None
        if self.outlines is not None:
            within = fill_outlines(self.outlines, shape)
        elif "within" in self.covers:
            within = read_cover(*self.covers["within"], shape)
        if self.limb is not None:
            band = height_band(shape, self.limb, *self.heights)
            within = band if within is None else within & band
        return within
