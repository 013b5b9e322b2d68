"""What the Detect button does, with no Qt."""

from collections import deque
from contextlib import closing
from typing import Any

import numpy as np
from napari.components import ViewerModel
from napari.layers import Layer, Points

from ...edit.bare import without_points
from ...options import Options
from ...progress import Progress, Steps, drain
from ...result import Detection
from ...searching import search_frames, search_image, search_points
from ..layers.building import build_layers
from ..layers.document import document_of
from ..layers.iterations import remove_iterations, show_iterations
from ..layers.outputs import name_layers, publish
from ..layers.pager import Pager, series_layers
from ..layers.painting import MAX_POINTS
from ..layers.region import Region, put_on_slider
from .frames import Frames
from .source import Settings, Source, foreground_notes
from .succession import Succession

_NO_POINTS = "This layer was searched tile by tile, and its points are neither kept nor drawn."


class Job:
    """One press of Detect. Make it and end it on the GUI thread; its `steps` can run on any."""

    def __init__(
        self, source: Source, viewer: ViewerModel, method: str | Options, seed: int
    ) -> None:
        self.layer, self._viewer, self._method, self._seed = source.layer, viewer, method, seed
        self.layers: tuple[Layer, ...] = ()  # the segments and the points, once there are any
        self.other_foreground: str | None = None  # if that suits the layer nearly as well

    def steps(self) -> Steps[None]:
        """Read the layer and detect."""
        raise NotImplementedError

    def collect(self) -> bool:
        """Show what has been found meanwhile, and tell whether there was any."""
        return False

    def finish(self) -> list[str]:
        """Put the result in the viewer, and give sentences for the user on it."""
        raise NotImplementedError

    def stop(self) -> list[str]:
        """As `finish`, for a job that was cut short."""
        return []

    def run(self) -> tuple[Layer, ...]:
        """Do it all on this thread."""
        drain(self.steps())
        self.finish()
        return self.layers


class SingleJob(Job):
    """A plane, a volume or a set of points. `refills` is as for `publish`."""

    def __init__(
        self, source: Source, viewer: ViewerModel, *how: Any, refills: bool = False
    ) -> None:
        super().__init__(source, viewer, *how)
        self._source, self._region, self._data = source, source.region, source.data
        self._sizes = self.layer.size if isinstance(self.layer, Points) else None
        self._refills = refills and self._sizes is None
        self._notes: list[str] = []
        if len(self._region.axes) > viewer.dims.ndisplay:
            self._notes.append("napari shows lines that cross planes only in its 3-D view.")

    def steps(self) -> Steps[None]:
        if self._sizes is None:
            result, indices = (yield from self._search_pixels()), None
        else:
            result, indices = yield from self._search_points()
        yield Progress("Drawing", 0.0)
        lines, points, notes = build_layers(result, self._region, indices)
        if self._sizes is not None and len(points.data):
            points.size = self._sizes[indices]  # so that they cover the source's points
        self._notes = [*result.notices, *self._notes, *notes]
        self.layers = lines, points

    def finish(self) -> list[str]:
        new = document_of(self.layers[0])
        result, self.other_foreground = new.result, new.result.metadata.get("other_foreground")
        new, kept = publish(self._viewer, self.layer, new, self._refills and not result.history)
        if result.history:
            show_iterations(self._viewer, result, new.lines)
        else:
            remove_iterations(self._viewer, self.layer)
        notes = [*_summary(new.result, self._region), *self._notes]
        if kept:
            notes.append(f"Hand edits kept from the last run: {kept}. Undo gives the plain result.")
        return notes

    def _search_pixels(self) -> Steps[Detection]:
        source = self._source
        yield Progress("Reading the layer", 0.0)
        area = source.unread() if source.is_tiled else source.read()
        result = yield from search_image(
            area, source.wanted, self._method, self._seed, self._region.spacing
        )
        if source.is_tiled:
            result = without_points(result).noting(_NO_POINTS)
        return result.noting(*foreground_notes(result.metadata), search=source.record)

    def _search_points(self) -> Steps[tuple[Detection, np.ndarray]]:
        """Detect in world lengths; also tell which rows of the layer were searched."""
        axes, fixed, spacing = self._region.axes, self._region.fixed, self._region.spacing
        is_here = (self._data[:, list(fixed)].round() == list(fixed.values())).all(axis=1)
        points = self._data[is_here][:, axes]
        result = yield from search_points(points, self._method, self._seed, spacing)
        return result, np.flatnonzero(is_here)


class SeriesJob(Job):
    """All frames, which show as they come."""

    def __init__(self, source: Frames, viewer: ViewerModel, *how: Any) -> None:
        super().__init__(source, viewer, *how)
        self._source, self._succession = source, Succession(viewer, source)
        self._pager: Pager | None = None
        self._found: deque[tuple[int, Detection]] = deque()
        self._start = self._slider = source.region.fixed[source.axis]

    def steps(self) -> Steps[None]:
        yield Progress("Finding the foreground", 0.0)
        source, count = self._source, self._source.shape[0]
        how = source.wanted, self._method, self._seed, source.region.spacing
        with closing(search_frames(source.frames(), *how)) as results:
            for frame, found in results:
                result = found.noting(search=source.record)
                self._found.append((frame, self._succession.carried(frame, result)))
                yield Progress(f"Frame {frame + 1:,} of {count:,}", (frame + 1) / count)

    def collect(self) -> bool:
        """The slider keeps up with the frames, until the user moves it."""
        if not self._found:
            return False
        pager = self._pager = self._pager or self._add_layers()
        for _ in range(len(self._found)):
            frame, result = self._found.popleft()
            pager.add(frame, result)
        if pager.frame == self._slider:
            self._slider = self._start if frame + 1 == pager.shape[0] else frame
            pager.slide_to(self._slider)
        else:
            self._slider = -1
        return True

    def finish(self) -> list[str]:
        self.collect()
        if (pager := self._pager) is None or self.layers[0] not in self._viewer.layers:
            return []
        results, count = [page.result for page in pager.pages.values()], pager.shape[0]
        done = f"{count:,}" if len(results) == count else f"{len(results):,} of {count:,}"
        notes = [f"Segments: {sum(len(x.ids) for x in results):,}, in {done} frames."]
        notes += foreground_notes(results[0].metadata)
        if any(len(x.points) > MAX_POINTS for x in results):
            notes.append(f"At most {MAX_POINTS:,} points a frame are drawn; the fit used them all.")
        return [*notes, *pager.series().notices[:3], *self._succession.end(pager)]

    def stop(self) -> list[str]:
        return self.finish()

    def _add_layers(self) -> Pager:
        source = self._source
        lines, points, pager = series_layers(source.region, source.axis, source.shape)
        self._succession.begin(pager)
        name_layers(f"{self.layer.name} series", lines, points)
        pager.document.source, self.layers = self.layer, (lines, points)
        self._viewer.add_layer(points)
        self._viewer.add_layer(lines)
        pager.follow(self._viewer.dims)
        return pager


def detect_layer(
    viewer: ViewerModel,
    layer: Layer,
    method: str | Options = "plsc",
    seed: int = 0,
    **settings: Any,
) -> tuple[Layer, ...]:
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
    return SingleJob(Source(viewer, layer, Settings(**settings)), viewer, method, seed).run()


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
    return SeriesJob(Frames(viewer, layer, Settings(**settings), axis), viewer, method, seed).run()


def _summary(result: Detection, region: Region) -> list[str]:
    """An empty result has a notice instead."""
    if (count := len(result.segments)) == 0:
        return []
    table, noun = result.table(region.to_world), "line" if result.is_curved else "segment"
    length, width = (f"{table[c].median():.3g} {region.unit}".strip() for c in ("length", "width"))
    return [f"{count:,} {noun}{'s' * (count > 1)}: median length {length}, width {width}."]
