"""What the Detect button does, with no Qt."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from napari.components import ViewerModel
from napari.layers import Layer, Points

from ...detection import detect_points_steps, detect_steps
from ...options import Options
from ...progress import Progress, Steps, drain
from ...result import Detection
from ..layers.building import build_layers
from ..layers.iterations import remove_iterations, show_iterations
from ..layers.outputs import publish
from ..layers.region import Region
from .source import Settings, Source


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
        self, viewer: ViewerModel, source: Source, method: str | Options, seed: int
    ) -> None:
        self.viewer, self._source, self._method, self._seed = viewer, source, method, seed
        self.layer = layer = source.layer
        self._region, self._data = source.region, source.data
        self._sizes = layer.size if isinstance(layer, Points) else np.empty(0)
        self._notes: list[str] = []
        if len(self._region.axes) > viewer.dims.ndisplay:
            self._notes.append("napari shows lines that cross planes only in its 3-D view.")

    def steps(self) -> Steps[Outcome]:
        """Read the layer, detect, and build the new layers."""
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
        else:
            remove_iterations(self.viewer, self.layer)

    def _search_pixels(self) -> Steps[Detection]:
        mask, ignored, notes = yield from self._source.steps()
        result = yield from detect_steps(
            mask, self._method, self._seed, exclude=ignored, spacing=self._region.spacing
        )
        metadata = {**result.metadata, "search": self._source.record}
        return replace(result, notices=(*notes, *result.notices), metadata=metadata)

    def _search_points(self) -> Steps[tuple[Detection, np.ndarray]]:
        """Detect in world lengths; also tell which rows of the layer were searched."""
        axes, fixed, spacing = self._region.axes, self._region.fixed, self._region.spacing
        is_here = (self._data[:, list(fixed)].round() == list(fixed.values())).all(axis=1)
        points = self._data[is_here][:, axes]
        result = yield from detect_points_steps(points * spacing, self._method, self._seed)
        result = replace(
            result,
            segments=result.segments / spacing,
            history=tuple(segments / spacing for segments in result.history),
            extras={**result.extras, **{k: v / spacing for k, v in result.segment_extras.items()}},
            points=points,
            spacing=spacing,
        )
        return result, np.flatnonzero(is_here)


def detect_layer(
    viewer: ViewerModel,
    layer: Layer,
    method: str | Options = "plsc",
    seed: int = 0,
    **settings: Any,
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
    **settings
        The fields of `Settings`: foreground, threshold, scales, exclude, within, limb, heights
        and volume.

    Returns
    -------
    The layer of segments and the layer of points. Each has the `Detection` in its
    `metadata["detection"]`.
    """
    job = Job(viewer, Source(viewer, layer, Settings(**settings)), method, seed)
    outcome = drain(job.steps())
    job.finish(outcome)
    return outcome.lines, outcome.points


def _summary(result: Detection, region: Region) -> str:
    if len(result.points) == 0:
        return "No segments: there is no foreground here."
    if len(result.segments) == 0:
        return "No segments found."
    table = result.table(region.to_world)
    length, width = (f"{table[c].median():.3g} {region.unit}".strip() for c in ("length", "width"))
    return f"{len(table):,} segment{'s' * (len(table) > 1)}: median length {length}, width {width}."
