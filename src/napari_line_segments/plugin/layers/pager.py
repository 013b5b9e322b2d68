"""Two layers that hold one frame of a series at a time, so that its length costs nothing."""

from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from napari.components import Dims
from napari.layers import Layer, Points
from napari.utils.events import EventEmitter

from ...colours import PALETTE
from ...edit import filter_segments, from_segments, keep_edits
from ...edit.scaling import respaced
from ...result import Detection
from ...series.result import Series
from .building import build_layers
from .document import UNDO_DEPTH, document_of
from .listing import Listing
from .painting import Palette, line_colours
from .region import Region, data_to_world

_pagers: WeakKeyDictionary[Layer, "Pager"] = WeakKeyDictionary()


@dataclass(eq=False)
class Page:
    """What a `Document` holds of one frame."""

    result: Detection
    colours: dict[int, np.ndarray] = field(default_factory=dict)
    aside: dict[int, dict[str, Any]] = field(default_factory=dict)
    past: deque[Detection] = field(default_factory=lambda: deque(maxlen=UNDO_DEPTH))
    future: list[Detection] = field(default_factory=list)


class Pager:
    """Puts the frame under the slider into a layer's `Document`, where it is edited as any result.

    It lives as long as that layer, and keeps no layer alive. The filters are those of all frames.
    """

    def __init__(self, lines: Layer, axis: int, shape: tuple[int, ...]) -> None:
        """`lines` starts out empty, with time along `axis`. `shape` has time first."""
        self.document, self.axis, self.shape = document_of(lines), axis, shape
        self.times: Any = None  # as `Series` takes them; if None, the layer's scale may tell
        self.metadata: Mapping[str, Any] = {}  # of the series
        self.frame = self.document.region.fixed[axis]
        self.pages: dict[int, Page] = {}  # of the frames that were searched or drawn in
        self._filters: Mapping[str, Any] | None = None  # as last set in any frame
        self.tracks_in: Callable[[int], dict[int, int]] | None = None  # a frame's tracks, by id
        self.edited = EventEmitter(self, "edited")
        self.turned = EventEmitter(self, "turned")
        self._blank = self.document.result
        self._page = Page(self._blank, past=self.document.past, future=self.document.future)
        self._dims: Dims | None = None
        self._is_turning = False
        self.document.changed.connect(self._on_changed)
        _pagers[lines] = self

    def follow(self, dims: Dims) -> None:
        """Keep to a viewer's slider from now on."""
        if self._dims is None:
            self._dims = dims
            dims.events.point.connect(self._on_moved)
            for layer in self._layers():
                layer.events.visible.connect(self._on_moved)
        self._on_moved()

    def slide_to(self, frame: int) -> None:
        """Move the slider."""
        if (dims := self._dims) is not None:
            lines = self.document.lines
            place = data_to_world(lines, dims.units)[self.axis, [self.axis, -1]] @ [frame, 1]
            dims.set_point(dims.ndim - lines.ndim + self.axis, place)
        if frame != self.frame:  # the layers are hidden
            self.show(frame)

    def add(self, frame: int, result: Detection) -> None:
        """Take in a frame that has been searched. Lines that were drawn there meanwhile stay."""
        if frame in self.pages:
            self.apply(frame, lambda drawn: keep_edits(drawn, result))
            return
        self.pages[frame] = Page(result)
        if frame == self.frame:
            self.show(frame)
        self.edited()

    def series(self) -> Series:
        """All frames as they now stand."""
        self.document.sync()
        region, lines = self.document.region, self.document.lines
        times, step = self.times, lines.scale[self.axis] * lines.units[self.axis]
        if times is None and step.is_compatible_with("s"):
            times = abs(step.m_as("s"))
        frames = {frame: self.result(frame) for frame in self.pages}
        place = sum(axis < self.axis for axis in region.axes)
        return Series(frames, self.shape, times, region.unit, place, self.metadata)

    def result(self, frame: int) -> Detection:
        """A frame as edited, scaled and filtered."""
        page = self.pages.get(frame) or Page(self._blank)
        page.result = respaced(page.result, self.document.result.spacing)
        if self._filters not in (None, page.result.filters):
            # Its history too, or else an undo there would change every frame's filters.
            page.result = self._filtered(page.result)
            page.past = deque(map(self._filtered, page.past), UNDO_DEPTH)
            page.future = list(map(self._filtered, page.future))
        return page.result

    def apply(self, frame: int, edit: Callable[[Detection], Detection]) -> None:
        """Edit any frame, as one step that can be undone there."""
        if frame == self.frame:
            self.document.apply(edit)
            return
        before, page = self.result(frame), self.pages[frame]
        page.result = edit(before)
        page.past.append(before)
        page.future.clear()
        self.edited()

    def show(self, frame: int) -> None:
        """Fill the layers with a frame. What is selected stays so, and so do its tracks."""
        document, lines = self.document, self.document.lines
        if self._is_turning or document.is_paused:  # a line is being drawn
            return
        document.sync()
        selected = document.selected
        if frame != self.frame:
            tracks = {self._tracks(self.frame).get(id_) for id_ in selected.tolist()}
            selected = np.array([k for k, x in self._tracks(frame).items() if x in tracks], int)
        lines.selected_data = set()  # which commits any text that is being typed for it
        self._is_turning = True
        try:
            with document.paused():
                self._turn(frame)
            document.select(selected)
            document.changed()
        finally:
            self._is_turning = False
        self.turned()

    def put_aside(self) -> None:
        """Note in the page on show what the user has added to its rows."""
        listing = self.document.listing
        listing.set_aside(self.document.lines, np.arange(len(listing.ids)))
        self._page.aside, self._page.colours = listing.aside, listing.palette.colours

    def _turn(self, frame: int) -> None:
        document, lines = self.document, self.document.lines
        self.put_aside()
        result, tracks = self.result(frame), self._tracks(frame)
        self.frame, self._page = frame, self.pages.get(frame) or Page(result)
        _colour(page := self._page, tracks)
        region = replace(document.region, fixed=document.region.fixed | {self.axis: frame})
        document.load(result, region, listing := Listing(result, Palette(page.colours), page.aside))
        document.past, document.future = page.past, page.future
        if self.tracks_in is not None:
            lines.features["track"] = np.array([tracks.get(k, -1) for k in listing.ids], int)
            lines.events.features()

    def _layers(self) -> list[Layer]:
        return [x for x in (self.document.lines, self.document.points) if x is not None]

    def _tracks(self, frame: int) -> dict[int, int]:
        return {} if self.tracks_in is None else self.tracks_in(frame)

    def _filtered(self, result: Detection) -> Detection:
        return filter_segments(result, self.document.region.to_world, **self._filters or {})

    def _on_moved(self) -> None:
        dims, lines = self._dims, self.document.lines
        if dims is None or lines is None or lines.ndim > min(dims.ndim, len(dims.point)):
            return
        if not any(layer.visible for layer in self._layers()):  # as those of earlier runs are
            return
        to_world = data_to_world(lines, dims.units)
        frame = round(np.linalg.solve(to_world, [*dims.point[-lines.ndim :], 1])[self.axis])
        if (frame := min(max(frame, 0), self.shape[0] - 1)) != self.frame:
            self.show(frame)

    def _on_changed(self) -> None:
        if not self._is_turning and self.document.result is not self._page.result:
            if self.document.result.filters != self._page.result.filters:
                self._filters = self.document.result.filters
            self._page.result = self.document.result
            if len(self._page.result.ids):
                page = self.pages.setdefault(self.frame, self._page)
                if page is not self._page:  # the frame came while a line was being drawn
                    page.result = keep_edits(self._page.result, page.result)
            self.edited()


def series_layers(region: Region, axis: int, shape: tuple[int, ...]) -> tuple[Layer, Points, Pager]:
    """Empty layers for a series, whose frames are `region` moved along `axis`."""
    blank = from_segments(np.empty((0, 2, len(region.axes))), spacing=region.spacing)
    lines, points, _ = build_layers(blank, region)
    return lines, points, Pager(lines, axis, shape)


def pager_of(lines: Layer) -> Pager | None:
    """What pages through a layer of segments, if it shows a series."""
    return _pagers.get(lines)


def _colour(page: Page, tracks: dict[int, int]) -> None:
    """Segments take their track's colour, but for lines that the user has recoloured."""
    if not (page.colours or tracks):
        page.colours = Palette.unlike(page.result).colours
    for id_, track in tracks.items():
        old, new = page.colours.get(id_), PALETTE[track % len(PALETTE)]
        page.colours[id_] = new
        if old is not None and id_ in page.aside and (old != new).any():
            was, now = line_colours(page.result, np.array([old, new]))
            if np.allclose(page.aside[id_]["edge_color"], was, atol=1e-3):
                page.aside[id_]["edge_color"] = now.tolist()
