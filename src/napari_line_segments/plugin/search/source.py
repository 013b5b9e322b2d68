"""The foreground of an Image or Labels layer, with no Qt."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, get_args

import numpy as np
from napari.components import ViewerModel
from napari.layers import Image, Labels, Layer, Points, Shapes

from ...foreground.colour import without_colour
from ...foreground.masking import SIDES, Area, Choice, Wanted, described
from ...measure.solar import Limb
from ..layers.reading import finest, lazy_region, needs_tiles, outlines, read_region
from ..layers.region import Region, data_to_data
from .scope import Scope


@dataclass(frozen=True)
class Settings:
    """Which pixels of a layer are searched, and which of those are the objects.

    Attributes
    ----------
    foreground
        For an Image: "bright" or "dark" lines, "edges", or "high" or "low" values. Chosen from
        the image if None.
    threshold, scales
        As for `find_foreground`. With no `foreground`, a threshold is a value of the image.
    exclude
        An Image or Labels layer. Pixels under its non-zero values are missing.
    within
        A Shapes or Labels layer. Only pixels under its areas or non-zero values are searched.
    limb, heights
        Only pixels between two heights above this limb are searched. The heights are in the
        layer's world units, and either may be None.
    volume
        Whether to search a stack in 3-D rather than its shown plane. If None, it is true in
        napari's 3-D view and for a Points layer.
    """

    foreground: Choice | None = None
    threshold: float | None = None
    scales: Sequence[int] | None = None
    exclude: Layer | None = None
    within: Layer | None = None
    limb: Limb | None = None
    heights: tuple[float | None, float | None] = (None, None)
    volume: bool | None = None

    def check(self, viewer: ViewerModel, layer: object) -> None:
        """Raise an error that names whatever does not suit this layer."""
        if not isinstance(layer, Image | Labels | Points):
            raise TypeError(f"layer must be Image, Labels or Points, not {type(layer).__name__}")
        for name, kind in (("exclude", Image), ("within", Shapes)):
            other = getattr(self, name)
            if not (other is None or isinstance(other, (kind, Labels))):
                raise TypeError(
                    f"{name} must be a layer, {kind.__name__} or Labels, not {type(other).__name__}"
                )
            if other is not None and isinstance(layer, Points):
                raise ValueError(f"{name} applies only to an Image or Labels layer")
        for given in (layer, self.exclude, self.within):
            if given is not None and given not in viewer.layers:
                raise ValueError(f"the layer {given.name!r} is not in the viewer")
        if self.exclude is layer:
            raise ValueError(
                "a layer cannot exclude itself: choose another exclusion layer, or none"
            )
        if self.foreground not in (None, *get_args(Choice)):
            raise ValueError(
                f"foreground must be one of {get_args(Choice)} or None, not {self.foreground!r}"
            )
        if not isinstance(layer, Image) and (self.foreground, self.threshold) != (None, None):
            raise ValueError("foreground and threshold apply only to an Image layer")
        if self.limb is not None and isinstance(layer, Points):
            raise ValueError("a band of heights applies only to an Image or Labels layer")
        if self.limb is None and tuple(self.heights) != (None, None):
            raise ValueError("a band of heights needs a limb")


class Source:
    """A layer as it stood. Make it on the GUI thread; it can be read on any."""

    def __init__(self, viewer: ViewerModel, layer: Layer, settings: Settings) -> None:
        settings.check(viewer, layer)
        self.layer, self.data, self._settings = layer, finest(layer), settings
        # A layer may say what its objects are, as the samples do.
        hint = layer.metadata.get("foreground") if settings.threshold is None else None
        self._choice = settings.foreground or next(
            (x for x in get_args(Choice) if x == str(hint)), None
        )
        choice: Any = "labels" if isinstance(layer, Labels) else self._choice
        self.wanted = Wanted(choice, settings.threshold, settings.scales)
        self._is_rgb = isinstance(layer, Image) and layer.rgb
        self.region = region = Region.shown(viewer, layer, settings.volume)
        covers = {
            name: (finest(other), data_to_data(viewer, layer, other) @ region.embedding)
            for name in ("exclude", "within")
            if isinstance(other := getattr(settings, name), Image | Labels)
        }
        drawn = settings.within if isinstance(settings.within, Shapes) else None
        if len(region.axes) > 2 and (drawn is not None or settings.limb is not None):
            raise ValueError("a drawn region or a band of heights needs a plane, not a volume")
        areas = None if drawn is None else outlines(viewer, drawn, layer, region)
        side = float(np.sqrt(region.spacing.prod()))
        heights = [None if x is None else x / side for x in settings.heights]
        self._scope = Scope(covers, areas, settings.limb, heights)

    @property
    def record(self) -> dict[str, Any]:
        """The settings in a form that suits JSON, to be saved with a result."""
        given = self._settings
        return {
            "foreground": self._choice,
            "threshold": given.threshold,
            "scales": given.scales and list(given.scales),
            "exclude": None if given.exclude is None else given.exclude.name,
            "within": None if given.within is None else given.within.name,
            "outlines": [outline.tolist() for outline in self._scope.outlines or ()],
            "limb": None if given.limb is None else repr(given.limb),
            "heights": list(given.heights),
        }

    @property
    def is_tiled(self) -> bool:
        return needs_tiles(self.data, self.region) and not self._is_rgb

    def read(self) -> Area:
        """The plane or volume, in memory."""
        pixels = read_region(self.data, self.region)
        if self._is_rgb:
            pixels = without_colour(pixels, SIDES.get(self._choice))
        return Area(pixels, self._scope.excluded(pixels.shape), self._scope.within(pixels.shape))

    def unread(self) -> Area:
        """The same in dask arrays."""
        pixels = lazy_region(self.data, self.region)
        return Area(pixels, *self._scope.lazily(pixels.shape))


def foreground_notes(facts: Any) -> list[str]:
    """A sentence on what was taken as the foreground, if the image is grey."""
    return [f"Foreground: {how}."] if (how := described(facts)) else []
