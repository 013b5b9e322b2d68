"""Which pixels of a plane or volume are searched."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ...foreground import height_band
from ...measure.solar import Limb
from ..layers.reading import fill_outlines, read_cover


class Scope(NamedTuple):
    """It holds no layer, so it can go to any thread or machine."""

    covers: dict[str, tuple[Any, np.ndarray]]  # "exclude" and "within", as `read_cover` takes them
    outlines: list[np.ndarray] | None
    limb: Limb | None
    heights: list[float | None]  # in pixels

    @property
    def is_everything(self) -> bool:
        return not self.covers and self.outlines is None and self.limb is None

    def excluded(self, shape: tuple[int, ...]) -> np.ndarray | None:
        """The pixels that count as missing."""
        return read_cover(*self.covers["exclude"], shape) if "exclude" in self.covers else None

    def within(self, shape: tuple[int, ...]) -> np.ndarray | None:
        """The pixels that the search keeps to, of which there must be some."""
        if (within := self._within(shape)) is not None and not within.any():
            raise ValueError("no pixel of the layer lies in the region or band that it is kept to")
        return within

    def ignored_in(self, block_info: dict[None, Any]) -> np.ndarray:
        """The pixels of a dask block that are excluded or outside."""
        shape, origin = (
            block_info[None]["chunk-shape"],
            np.array(block_info[None]["array-location"]),
        )
        moved, ignored = self._from(origin[:, 0]), np.zeros(shape, bool)
        if (excluded := moved.excluded(shape)) is not None:
            ignored |= excluded
        if (within := moved._within(shape)) is not None:
            ignored |= ~within
        return ignored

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
