"""The frames of an Image or Labels layer."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from napari.components import ViewerModel
from napari.layers import Labels, Layer, Points

from ...foreground import likely_side
from ...foreground.choice import SIDES, chosen_kind
from ...foreground.colour import without_colour
from ...series.stacks import Stack
from ..layers.reading import read_cover, read_region
from ..layers.region import data_to_data
from .source import Settings, Source


class Frames(Source):
    """A layer as an array with time first, whose frames are read as `Source` reads one."""

    def __init__(self, viewer: ViewerModel, layer: Layer, settings: Settings, axis: int) -> None:
        super().__init__(viewer, layer, settings)
        if isinstance(layer, Points):
            raise TypeError("all frames needs an Image or Labels layer")
        if axis not in self.region.fixed:
            raise ValueError(
                f"axis {axis} is not a slider of {layer.name!r}: choose another time axis, "
                "or search planes rather than the volume"
            )
        self.axis, self.dtype = axis, np.dtype(np.float32 if self._is_rgb else self.data.dtype)
        self.shape = tuple(self.data.shape[k] for k in (axis, *self.region.axes))
        self._side = SIDES.get(self._choice)
        covers = self._scope.covers
        self._to_covers = {x: data_to_data(viewer, layer, getattr(settings, x)) for x in covers}
        if "within" in covers and not self._to_covers["within"][:, axis].any():
            del self._to_covers["within"]  # the same in every frame
        self._moving = {name: covers.pop(name)[0] for name in self._to_covers}

    @property
    def _is_rgb(self) -> bool:
        return bool(getattr(self.layer, "rgb", False))

    def __getitem__(self, key: tuple[int]) -> np.ndarray:
        region = replace(self.region, fixed=self.region.fixed | {self.axis: key[0]})
        pixels = read_region(self.data, region)
        if self._is_rgb:
            if self._side is None and np.ptp(pixels[..., :3]):  # once, for all frames
                self._side = "high" if likely_side(pixels[..., :3].sum(-1)) == "above" else "low"
            pixels = without_colour(pixels, self._side)
        for name, data in self._moving.items():
            covered = read_cover(data, self._to_covers[name] @ region.embedding, pixels.shape)
            pixels = np.ma.array(pixels, mask=covered if name == "exclude" else ~covered)
        return pixels

    def arguments(self) -> dict[str, Any]:
        """Those of `detect_frames`. It may read frames, so call it in a worker."""
        # The layer's own array is read in the chunks that suit it, and on a cluster's workers.
        is_plain = len(self.region.fixed) == 1 and not (self._is_rgb or self._moving)
        stack, axis = (self.data, self.axis) if is_plain else (self, 0)
        return {
            "stack": stack,
            "time_axis": axis,
            "scales": self._settings.scales,
            "within": self._scope.within(self.shape[1:]),
            "spacing": self.region.spacing,
            **self._foreground(Stack(stack, axis)),
        }

    def _foreground(self, stack: Stack) -> dict[str, Any]:
        choice, threshold = self._choice, self._settings.threshold
        if isinstance(self.layer, Labels):
            return {"foreground": partial(np.not_equal, 0)}
        if (choice is None and threshold is None) or not stack.sample:
            return {"foreground": "auto"}
        if kind := chosen_kind(choice, threshold, stack.sample):
            return {"foreground": kind, "threshold": threshold}
        return {"foreground": SIDES[choice]}
