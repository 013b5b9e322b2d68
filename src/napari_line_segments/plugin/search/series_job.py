"""What the Detect button does for all frames, with no Qt."""

from collections import deque
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from napari.components import ViewerModel
from napari.layers import Labels, Layer, Points

from ...foreground import likely_side
from ...foreground.choice import SIDES, chosen_kind
from ...foreground.colour import without_colour
from ...options import Options
from ...progress import Progress, Steps, drain
from ...result import Detection
from ...series.frames import detect_frames
from ..layers.building import MAX_POINTS
from ..layers.outputs import name_layers
from ..layers.pager import Pager, pager_of, series_layers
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
        self._to_covers = {
            x: data_to_data(viewer, layer, getattr(settings, x)) for x in self._covers
        }
        if "within" in self._covers and not self._to_covers["within"][:, axis].any():
            del self._to_covers["within"]  # the same in every frame
        self._moving = {name: self._covers.pop(name)[0] for name in self._to_covers}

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
        return {
            "stack": self.data if is_plain else self,
            "time_axis": self.axis if is_plain else 0,
            "scales": self._settings.scales,
            "within": self._within(self.shape[1:]),
            "spacing": self.region.spacing,
            **self._foreground(),
        }

    def _foreground(self) -> dict[str, Any]:
        choice, threshold = self._choice, self._settings.threshold
        if isinstance(self.layer, Labels):
            return {"foreground": partial(np.not_equal, 0)}
        if choice is None and threshold is None:
            return {"foreground": "auto"}
        start = self.region.fixed[self.axis]
        for frame in np.roll(np.arange(self.shape[0]), -start).tolist():
            pixels = self[frame,]
            if (
                len(known := np.ma.masked_invalid(pixels).compressed())
                and known.min() < known.max()
            ):
                break
        if kind := chosen_kind(choice, threshold, [pixels]):
            return {"foreground": kind, "threshold": threshold}
        return {"foreground": SIDES[choice]}


class SeriesJob:
    """Its `steps` can run on any thread; `collect` puts what they have found in the viewer."""

    def __init__(
        self, viewer: ViewerModel, source: Frames, method: str | Options, seed: int
    ) -> None:
        self.viewer, self._source, self._method, self._seed = viewer, source, method, seed
        self.layer = source.layer
        self.pager: Pager | None = None
        self.layers: tuple[Layer, ...] = ()
        self._found: deque[tuple[int, Detection]] = deque()
        self._start = self._slider = source.region.fixed[source.axis]

    def steps(self) -> Steps[None]:
        """Search every frame."""
        yield Progress("Finding the foreground", 0.0)
        count, arguments = self._source.shape[0], self._source.arguments()
        record = self._source.record
        with closing(detect_frames(method=self._method, seed=self._seed, **arguments)) as results:
            for frame, result in results:
                metadata = {**result.metadata, "search": record}
                self._found.append((frame, replace(result, metadata=metadata)))
                yield Progress(f"Frame {frame + 1:,} of {count:,}", (frame + 1) / count)

    def collect(self) -> None:
        """Show the frames found so far. The slider keeps up with them, until the user moves it."""
        if not self._found:
            return
        pager = self.pager = self.pager or self._add_layers()
        for _ in range(len(self._found)):
            frame, result = self._found.popleft()
            pager.add(frame, result)
        if pager.frame == self._slider:
            self._slider = self._start if frame + 1 == pager.shape[0] else frame
            pager.slide_to(self._slider)
        else:
            self._slider = -1

    def notes(self) -> list[str]:
        """Sentences for the user on what has been collected."""
        if self.pager is None:
            return []
        results, count = [page.result for page in self.pager.pages.values()], self.pager.shape[0]
        done = f"{count:,}" if len(results) == count else f"{len(results):,} of {count:,}"
        notes = [f"Segments: {sum(len(x.ids) for x in results):,}, in {done} frames."]
        if "threshold" in (facts := results[0].metadata):
            notes.append(f"Foreground: {facts['foreground']}, threshold {facts['threshold']:.5g}.")
        if any(len(x.points) > MAX_POINTS for x in results):
            notes.append(f"At most {MAX_POINTS:,} points a frame are drawn; the fit used them all.")
        notices = list(dict.fromkeys(notice for x in results for notice in x.notices))
        return [*notes, *notices[:3], "The widget 'Track segments' links them."]

    def _add_layers(self) -> Pager:
        """An earlier run may have been long, or edited, so its layers stay, hidden."""
        source = self._source
        lines, points, pager = series_layers(source.region, source.axis, source.shape)
        for other in filter(None, map(pager_of, self.viewer.layers)):
            if other.document.source is self.layer:
                for layer in (other.document.lines, other.document.points):
                    if layer is not None:
                        layer.visible = False
        name_layers(f"{self.layer.name} series", lines, points)
        pager.document.source, self.layers = self.layer, (lines, points)
        self.viewer.add_layer(points)
        self.viewer.add_layer(lines)
        pager.follow(self.viewer.dims)
        return pager


def put_on_slider(viewer: ViewerModel, layer: Layer, axis: int) -> None:
    """Turn the view, if it shows the layer's time axis, so that it shows a frame."""
    dims, axis = viewer.dims, axis + viewer.dims.ndim - layer.ndim
    if axis in dims.displayed:
        dims.order = (axis, *sorted(k for k in dims.order if k != axis))
        viewer.reset_view()


def detect_series_layer(
    viewer: ViewerModel,
    layer: Layer,
    method: str | Options = "plsc",
    seed: int = 0,
    *,
    time_axis: int = 0,
    **settings: Any,
) -> tuple[Layer, ...]:
    """As `detect_layer`, in all frames along one of the layer's axes.

    The two layers hold the frame under the slider; `series_of` gives them all.
    """
    if not -layer.ndim <= time_axis < layer.ndim or layer.ndim < 3:
        raise ValueError(f"{layer.name!r} has {layer.ndim} axes, so no time axis {time_axis}")
    put_on_slider(viewer, layer, axis := time_axis % layer.ndim)
    job = SeriesJob(viewer, Frames(viewer, layer, Settings(**settings), axis), method, seed)
    drain(job.steps())
    job.collect()
    return job.layers
