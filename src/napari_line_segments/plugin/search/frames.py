"""The frames of an Image or Labels layer."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from napari.components import ViewerModel
from napari.layers import Layer, Points

from ...foreground.colour import brightness, likely_foreground, without_colour
from ...foreground.masking import SIDES, Area
from ...series.stacks import Stack
from ..layers.reading import read_cover, read_region
from ..layers.region import data_to_data
from .source import Settings, Source


class Frames(Source):
    """A layer along its time axis."""

    def __init__(self, viewer: ViewerModel, layer: Layer, settings: Settings, axis: int) -> None:
        super().__init__(viewer, layer, settings)
        if isinstance(layer, Points):
            raise TypeError("all frames needs an Image or Labels layer")
        if axis not in self.region.fixed:
            raise ValueError(
                f"axis {axis} is not a slider of {layer.name!r}: choose another time axis, "
                "or search planes rather than the volume"
            )
        self.axis, self.shape = axis, tuple(self.data.shape[k] for k in (axis, *self.region.axes))
        covers = self._scope.covers
        affines = {name: data_to_data(viewer, layer, getattr(settings, name)) for name in covers}
        self._moving = {
            name: (covers.pop(name)[0], affine)
            for name, affine in affines.items()
            if affine[:, axis].any()
        }

    def frames(self) -> Area:
        """As `search_frames` takes them. It may read some, so call it in a worker."""
        if self._is_rgb:
            side = SIDES.get(self.wanted.choice)
            side = side or likely_foreground(self._stack(brightness, np.float32).sample)
            stack = self._stack(partial(without_colour, foreground=side), np.float32)
        elif self._moving or len(self.region.fixed) > 1:
            stack = self._stack(np.asanyarray, self.data.dtype)
        else:  # read in the chunks that suit it, and on a cluster's workers
            stack = Stack(self.data, self.axis)
        return Area(stack, self._scope.excluded(self.shape[1:]), self._scope.within(self.shape[1:]))

    def _stack(self, to_grey: Callable[[np.ndarray], np.ndarray], dtype: Any) -> Stack:
        def read(frame: int) -> np.ndarray:
            region = replace(self.region, fixed=self.region.fixed | {self.axis: frame})
            pixels = to_grey(read_region(self.data, region))
            for name, (data, affine) in self._moving.items():
                covered = read_cover(data, affine @ region.embedding, pixels.shape)
                pixels = np.ma.array(pixels, mask=covered if name == "exclude" else ~covered)
            return pixels

        return Stack(_Unread(self.shape, dtype, read))


@dataclass
class _Unread:
    """An array that gives one frame at a time."""

    shape: tuple[int, ...]
    dtype: Any
    read: Callable[[int], np.ndarray]

    def __getitem__(self, key: tuple[int]) -> np.ndarray:
        return self.read(*key)
