"""The foreground of an Image or Labels layer, with no Qt."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, get_args
from uuid import uuid4

import numpy as np
from napari.components import ViewerModel
from napari.layers import Image, Labels, Layer, Points, Shapes

from ...foreground import (
    SCALES,
    Foreground,
    as_mask,
    foreground_steps,
    likely_kind,
)
from ...foreground.choice import SIDES, Choice, chosen_kind
from ...foreground.colour import without_colour
from ...measure.solar import Limb
from ...progress import Progress, Steps
from ..layers.reading import finest, lazy_region, needs_tiles, outlines, read_region
from ..layers.region import Region, data_to_data
from .scope import Scope

_BLOCK_PIXELS = 2**20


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
    scales: Sequence[int] = SCALES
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


class Found(NamedTuple):
    """The foreground, the pixels that are not searched if any, and sentences on how they came."""

    mask: np.ndarray
    ignored: np.ndarray | None
    notes: tuple[str, ...]


class Tiled(NamedTuple):
    """As `Found`, in dask arrays. `side` says which of two values is the objects, if known."""

    mask: Any
    side: Foreground | None
    ignored: Any
    notes: tuple[str, ...]


class Source:
    """A layer as it stood. Make it on the GUI thread; its `steps` can run on any."""

    def __init__(self, viewer: ViewerModel, layer: Layer, settings: Settings) -> None:
        settings.check(viewer, layer)
        self.layer, self.data, self._settings = layer, finest(layer), settings
        # A layer may say what its objects are, as the samples do.
        hint = layer.metadata.get("foreground") if settings.threshold is None else None
        self._choice = settings.foreground or next(
            (x for x in get_args(Choice) if x == str(hint)), None
        )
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
            "scales": list(given.scales),
            "exclude": None if given.exclude is None else given.exclude.name,
            "within": None if given.within is None else given.within.name,
            "outlines": [outline.tolist() for outline in self._scope.outlines or ()],
            "limb": None if given.limb is None else repr(given.limb),
            "heights": list(given.heights),
        }

    def steps(self) -> Steps[Found]:
        """Read the pixels and find their foreground."""
        yield Progress("Reading the layer", 0.0)
        pixels = read_region(self.data, self.region)
        choice, threshold = self._choice, self._settings.threshold
        if isinstance(self.layer, Labels):
            pixels = pixels != 0
        elif self.layer.rgb:
            pixels = without_colour(pixels, SIDES.get(choice))
        if (excluded := self._scope.excluded(pixels.shape)) is not None:
            # Masked here, so that what is excluded has no say in the threshold either.
            pixels = np.ma.array(pixels, mask=excluded)
        within = self._scope.within(pixels.shape)
        yield Progress("Finding the foreground", 0.0)
        kind = chosen_kind(choice, threshold, [pixels])
        if kind is None:
            outside = None if within is None else ~within
            return Found(*as_mask(pixels, SIDES.get(choice), outside), ())
        if kind == "auto":
            kind = likely_kind(pixels)
        mask, threshold = yield from foreground_steps(
            pixels, kind, threshold, scales=self._settings.scales, within=within
        )
        ignored = np.ma.getmaskarray(mask) if np.ma.is_masked(mask) else None
        return Found(np.asarray(mask), ignored, (foreground_note(kind, threshold),))

    def tiled(self) -> Tiled | None:
        """The foreground of a huge chunked layer, unread; None if it has to be found whole."""
        if not needs_tiles(self.data, self.region) or getattr(self.layer, "rgb", False):
            return None
        import dask.array as da  # slow to import

        pixels, threshold = lazy_region(self.data, self.region), self._settings.threshold
        ignored = None
        if not self._scope.is_everything:
            blocks = da.empty(pixels.shape, chunks=round(_BLOCK_PIXELS ** (1 / pixels.ndim)))
            how: Any = {"chunks": blocks.chunks, "meta": np.empty(0, bool), "name": uuid4().hex}
            ignored = da.map_blocks(self._scope.ignored_in, **how)
        if isinstance(self.layer, Labels):
            return Tiled(pixels != 0, None, ignored, ())
        kind = chosen_kind(self._choice, threshold, _some_pieces(pixels))
        if kind is None:
            return Tiled(pixels, SIDES.get(self._choice), ignored, ())
        if threshold is None or kind not in ("above", "below"):
            return None
        mask = pixels > threshold if kind == "above" else pixels < threshold
        mask = da.ma.masked_array(mask, ~np.isfinite(pixels)) if pixels.dtype.kind == "f" else mask
        return Tiled(mask, None, ignored, (foreground_note(kind, threshold),))


def _some_pieces(pixels: Any) -> list[np.ndarray]:
    """Five, along the diagonal."""
    sides = np.minimum(pixels.shape, round(_BLOCK_PIXELS ** (1 / pixels.ndim)))
    corners = np.linspace(0, pixels.shape - sides, 5).astype(int)
    return [np.asarray(pixels[*map(slice, x, x + sides)]) for x in corners]


def foreground_note(kind: str, threshold: float) -> str:
    """A sentence on what was taken as the foreground of a grey image."""
    if kind in ("above", "below"):
        return f"Foreground: values {kind} {threshold:.5g}."
    what = kind if kind == "edges" else f"{kind} lines"
    return f"Foreground: {what}, over {threshold:.3g} times the noise."
