"""What the Detect button does, with no Qt."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from napari.components import ViewerModel
from napari.layers import Image, Labels, Layer, Points

from ..detection import detect_points_steps, detect_steps
from ..foreground import Foreground
from ..options import Options
from ..progress import Progress, Steps, drain
from ..result import Detection
from .iterations import show_iterations
from .layers import build_layers
from .outputs import publish
from .reading import apply_threshold, finest, read_exclusion, read_region, without_colour
from .region import Region, data_to_world


@dataclass(frozen=True, eq=False)
class Outcome:
    """Two layers that no viewer holds yet, and sentences for the user on how they came about."""

    result: Detection
    lines: Layer
    points: Points
    notes: list[str]


class Job:
    """One detection. Make it and `finish` it on the GUI thread; its `steps` can run on any."""

    def __init__(
        self,
        viewer: ViewerModel,
        layer: Layer,
        method: str | Options = "plsc",
        seed: int = 0,
        *,
        foreground: Foreground | None = None,
        threshold: float | None = None,
        exclude: Layer | None = None,
        volume: bool | None = None,
    ) -> None:
        _check(viewer, layer, foreground, threshold, exclude)
        self.viewer, self.layer = viewer, layer
        self._method, self._seed = method, seed
        self._foreground, self._threshold = foreground, threshold
        self._region = Region.shown(viewer, layer, volume)
        self._data = finest(layer)
        self._sizes = layer.size if isinstance(layer, Points) else np.empty(0)
        self._exclusion = None if exclude is None else (finest(exclude), self._map_to(exclude))
        self._notes: list[str] = []
        if len(self._region.axes) > viewer.dims.ndisplay:
            self._notes.append("napari shows lines that cross planes only in its 3-D view.")

    def steps(self) -> Steps[Outcome]:
        """Read the layer, detect, and build the new layers."""
        yield Progress("Reading the layer", 0.0)
        if isinstance(self.layer, Points):
            result, indices = yield from self._search_points()
        else:
            result, indices = (yield from self._search_pixels()), None
        yield Progress("Drawing", 0.0)
        lines, points, notes = build_layers(result, self._region, indices)
        if indices is not None and len(indices):
            points.size = self._sizes[indices]  # so that they cover the source's points
        notes = [_summary(result, self._region), *result.notices, *self._notes, *notes]
        return Outcome(result, lines, points, notes)

    def finish(self, outcome: Outcome) -> None:
        """Put the new layers in the viewer."""
        publish(self.viewer, self.layer, self._region, outcome.lines, outcome.points)
        if outcome.result.history:
            show_iterations(self.viewer, outcome.result, outcome.lines)

    def _search_pixels(self) -> Steps[Detection]:
        pixels = read_region(self._data, self._region)
        if isinstance(self.layer, Image) and self.layer.rgb:
            pixels = without_colour(pixels, self._foreground)
        if self._exclusion is not None:
            # Masked here, so that what is excluded has no say in the threshold either.
            pixels = np.ma.array(pixels, mask=read_exclusion(*self._exclusion, pixels.shape))
        yield Progress("Finding the foreground", 0.0)
        foreground = None
        if isinstance(self.layer, Labels):
            pixels = pixels != 0
        else:
            pixels, foreground, note = apply_threshold(pixels, self._foreground, self._threshold)
            self._notes += [note] if note else []
        spacing = self._region.spacing
        steps = detect_steps(
            pixels, self._method, self._seed, foreground=foreground, spacing=spacing
        )
        return (yield from steps)

    def _search_points(self) -> Steps[tuple[Detection, np.ndarray]]:
        """Detect in world lengths; also tell which rows of the layer were searched."""
        axes, fixed, spacing = self._region.axes, self._region.fixed, self._region.spacing
        is_here = (self._data[:, list(fixed)].round() == list(fixed.values())).all(axis=1)
        points = self._data[is_here][:, axes]
        result = yield from detect_points_steps(points * spacing, self._method, self._seed)
        result = replace(result, segments=result.segments / spacing, points=points, spacing=spacing)
        return result, np.flatnonzero(is_here)

    def _map_to(self, other: Layer) -> np.ndarray:
        """The affine from the searched region to another layer's data, through the world."""
        units = self.viewer.layers.units
        to_world = data_to_world(self.layer, units) @ self._region.embedding
        # Axes that the source lacks stand where the viewer's sliders do.
        sliders = np.zeros((self.viewer.dims.ndim - self.layer.ndim, to_world.shape[1]))
        sliders[:, -1] = self.viewer.dims.point[: len(sliders)]
        to_world = np.vstack([sliders, to_world])[-other.ndim - 1 :]
        return np.linalg.solve(data_to_world(other, units), to_world)


def detect_layer(
    viewer: ViewerModel,
    layer: Layer,
    method: str | Options = "plsc",
    seed: int = 0,
    *,
    foreground: Foreground | None = None,
    threshold: float | None = None,
    exclude: Layer | None = None,
    volume: bool | None = None,
) -> tuple[Layer, Points]:
    """Detect segments in a layer and add the result to the viewer, as the Detect button does.

    Parameters
    ----------
    viewer
        A napari `Viewer`, or a bare `ViewerModel`.
    layer
        One of its Image, Labels or Points layers.
    method, seed
        As for `detect`. Lengths in the options are in the layer's world units.
    foreground
        Whether an image's objects have the "high" or the "low" values. Automatic if None.
    threshold
        The value that parts an image's objects from its background. Automatic if None.
    exclude
        An Image or Labels layer. Pixels under its non-zero values are missing.
    volume
        Whether to search a stack in 3-D rather than its shown plane. If None, it is true in
        napari's 3-D view and for a Points layer.

    Returns
    -------
    The layer of segments and the layer of points. Each has the `Detection` in its
    `metadata["detection"]`.
    """
    job = Job(
        viewer,
        layer,
        method,
        seed,
        foreground=foreground,
        threshold=threshold,
        exclude=exclude,
        volume=volume,
    )
    outcome = drain(job.steps())
    job.finish(outcome)
    return outcome.lines, outcome.points


def _check(viewer: ViewerModel, layer: Any, foreground: Any, threshold: Any, exclude: Any) -> None:
    if not isinstance(layer, Image | Labels | Points):
        raise TypeError(f"layer must be Image, Labels or Points, not {type(layer).__name__}")
    if not isinstance(exclude, Image | Labels | None):
        raise TypeError(f"exclude must be an Image or Labels layer, not {type(exclude).__name__}")
    for given in (layer, exclude):
        if given is not None and given not in viewer.layers:
            raise ValueError(f"the layer {given.name!r} is not in the viewer")
    if exclude is layer:
        raise ValueError("a layer cannot exclude itself: choose another exclusion layer, or none")
    if foreground not in (None, "high", "low"):
        raise ValueError(f"foreground must be 'high', 'low' or None, not {foreground!r}")
    if not isinstance(layer, Image) and (foreground, threshold) != (None, None):
        raise ValueError("foreground and threshold apply only to an Image layer")
    if isinstance(layer, Points) and exclude is not None:
        raise ValueError("exclude applies only to an Image or Labels layer")


def _summary(result: Detection, region: Region) -> str:
    if len(result.points) == 0:
        return "No segments: the layer is blank here, with no foreground to search."
    if len(result.segments) == 0:
        return "No segments found."
    table = result.table(region.to_world)
    length, width = (f"{table[c].median():.3g} {region.unit}".strip() for c in ("length", "width"))
    return f"{len(table):,} segment{'s' * (len(table) > 1)}: median length {length}, width {width}."
