"""The tracks of a series in a viewer, kept in step with its edits."""

from collections import deque
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary, ref

import numpy as np
from napari import layers
from napari.components import ViewerModel
from napari.layers import Layer
from napari.utils.colormaps import Colormap
from napari.utils.events import EventEmitter

from ...colours import PALETTE
from ...edit.members import amended
from ...measure.solar import Limb
from ...progress import Progress, Steps
from ...result import AXES, PER_SEGMENT, Detection
from ...series.result import Series
from ...series.tracking import Tracks, track
from .document import UNDO_DEPTH, name_beside
from .pager import Pager, pager_of

_trackers: WeakKeyDictionary[Layer, "Tracker"] = WeakKeyDictionary()
_COLOURS = Colormap(PALETTE, name="tracks", interpolation="zero")


class Tracker:
    """It lives as long as its layer of segments, and keeps no layer alive."""

    def __init__(self, pager: Pager) -> None:
        self.pager = pager
        self.tracks: Tracks | None = None  # as last shown; edits may have come since
        self.limb: Limb | None = None
        self.past: deque[tuple[Tracks, Tracks]] = deque(maxlen=UNDO_DEPTH)  # before and after
        self._layer: Callable[[], Layer | None] = lambda: None
        self._is_empty = False
        self.is_corrected = False  # whether a link or a label is the user's
        self.updated, self.failed = EventEmitter(self, "updated"), EventEmitter(self, "failed")
        self._runner: Any = None

    @property
    def layer(self) -> Layer | None:
        """The paths of the tips."""
        return self._layer()

    @property
    def selected(self) -> list[int]:
        """The tracks of the selected segments."""
        tracks = self._tracks_in(self.pager.frame)
        return sorted(tracks[k] for k in self.pager.document.selected.tolist() if k in tracks)

    @property
    def is_busy(self) -> bool:
        """Whether the tracks on show are yet to catch up with a change."""
        return bool(self._runner and self._runner.is_busy)

    def keep_up(self) -> None:
        """From now on, bring any tracks up to date in a worker after each edit. It needs Qt."""
        from ..qt.runner import Runner

        if self._runner is None:
            self._runner = Runner(lambda message: self.failed(message=message))
            self.pager.edited.connect(self.schedule)
        self.schedule()

    def schedule(self) -> None:
        """Call `update` once changes pause, if there are tracks to keep up."""
        if self._runner and (self.tracks is not None or self.is_busy):
            self._runner.soon(self.update)

    def update(self) -> None:
        """Link and measure in the worker of `keep_up`, and then draw."""
        if self.pager.document.lines is not None:
            self._runner.start(_measured(self.linking()), self._on_measured)

    def current(self) -> Series | Tracks:
        """The series as it now stands, or its tracks if it has been tracked."""
        return self.pager.series() if self.tracks is None else self.linking()()

    def linking(self) -> Callable[[], Tracks]:
        """A function, for any thread, that links the series as it now stands."""
        series, tracks = self.pager.series(), self.tracks
        to_world = self.pager.document.region.to_world
        if tracks is None:
            return partial(track, series, limb=self.limb, to_world=to_world)
        return partial(replace(tracks, limb=self.limb, to_world=to_world).updated, series)

    def adopt(self, tracks: Tracks) -> None:
        """Colour and number the segments by these tracks."""
        self.tracks, self.pager.tracks_in = tracks, self._tracks_in
        self.pager.show(self.pager.frame)

    def resume(self, tracks: Tracks, viewer: ViewerModel | None) -> Layer | None:
        """Go on from tracks that were made before, and give their layer for the viewer to add."""
        self.limb = tracks.limb
        self.adopt(tracks)
        if hasattr(viewer, "window"):
            self.keep_up()
        return self.draw()

    def apply(self, edit: Callable[..., Tracks], *args: Any, **keywords: Any) -> None:
        """Show `edit(tracks, *args, **keywords)`, as one step that can be undone."""
        before = self.linking()()
        after = edit(before, *args, **keywords)
        self._change(before, after)
        self.past.append((before, after))
        self.is_corrected = True

    def undo(self) -> None:
        """Take back the last step."""
        if not self.past:
            raise ValueError("there is nothing to undo")
        self._change(*self.past[-1][::-1])
        self.past.pop()

    def select(self, number: int) -> None:
        """Select a track's segment, in the nearest frame that has one."""
        if self.tracks is not None and len(
            own := self.tracks.links[self.tracks.links[:, 2] == number]
        ):
            frame, id_, _ = own[np.abs(own[:, 0] - self.pager.frame).argmin()].tolist()
            self.pager.slide_to(frame)
            self.pager.document.select(np.array([id_]))

    def draw(self) -> Layer | None:
        """Bring the layer of paths up to date, or make one. There is none with no tracks."""
        if self.tracks is None:
            return None
        table, region = self.tracks.detections, self.pager.document.region
        table, axis, layer = table.sort_values(["track", "frame"]), self.pager.axis, self.layer
        if layer is not None and table.empty != self._is_empty:
            layer.visible = not table.empty  # since napari's layer cannot be empty
        self._is_empty = table.empty
        if table.empty:
            return None
        tips = region.embed(table[[f"tip_{x}" for x in AXES[-len(region.axes) :]]].to_numpy())
        tips[:, axis], numbers = table["frame"], table["track"].to_numpy()
        shades = numbers % len(PALETTE)
        if axis == 0:
            data = np.column_stack([numbers, tips])
            if layer is None:
                looks = {"tail_length": 30, "colormaps_dict": {"colour": _COLOURS}}
                layer = layers.Tracks(
                    data, blending="translucent_no_depth", **looks, **region.placement
                )
            else:
                layer.color_by, layer.data = "track_id", data
            layer.features = {"colour": (shades + 0.5) / len(PALETTE)}
            layer.color_by = "colour"
            layer.display_id |= layer is not self.layer
        else:  # A Tracks layer needs time first, so each tip gets an arrow for its last step.
            steps = np.diff(tips, axis=0, prepend=tips[:1])
            steps[np.diff(numbers, prepend=-1) != 0] = steps[:, axis] = 0
            if layer is None:
                layer = layers.Vectors(
                    None, ndim=region.ndim, vector_style="arrow", **region.placement
                )
            layer.data = np.stack([tips - steps, steps], axis=1)
            layer.edge_color = PALETTE[shades]
        if layer is not self.layer:
            layer.name = name_beside(self.pager.document.lines, "tracks")
            self._layer = ref(layer)
        return layer

    def _on_measured(self, tracks: Tracks) -> None:
        if self.pager.document.is_paused:  # a line is being drawn
            self._runner.soon(self.update)
        elif self.pager.document.lines is not None:
            self.adopt(tracks)
            self.updated(paths=self.draw())

    def _tracks_in(self, frame: int) -> dict[int, int]:
        if self.tracks is None:
            return {}
        return dict(self.tracks.links[self.tracks.links[:, 0] == frame, 1:].tolist())

    def _change(self, old: Tracks, new: Tracks) -> None:
        frames = {k: x for k, x in new.series.frames.items() if x is not old.series[k]}
        for frame in frames:
            now, was = self.pager.result(frame), old.series[frame]
            if any(getattr(now, name) is not getattr(was, name) for name in PER_SEGMENT):
                raise ValueError(f"frame {frame} has been edited since: undo that first")
        for frame, result in frames.items():
            self.pager.apply(frame, partial(_succeeding, result))
        self.adopt(replace(new, next_track=max(new.next_track, (self.tracks or old).next_track)))
        self.schedule()


def tracker_of(lines: Layer) -> Tracker:
    """The tracker of a layer that shows a series."""
    if (pager := pager_of(lines)) is None:
        raise ValueError(f"the layer {lines.name!r} is not a series: detect with 'All frames'")
    if lines not in _trackers:
        _trackers[pager.document.lines] = Tracker(pager)
    return _trackers[lines]


def series_of(lines: Layer) -> Series:
    """All frames of a layer of segments, as edited."""
    return tracker_of(lines).pager.series()


def tracks_of(lines: Layer) -> Tracks:
    """The tracks of a layer of segments, as edited. They are linked now if they never were."""
    return tracker_of(lines).linking()()


def _measured(link: Callable[[], Tracks]) -> Steps[Tracks]:
    tracks = link()
    yield Progress("Measuring", 0.5)
    _ = tracks.summary
    return tracks


def _succeeding(result: Detection, last: Detection) -> Detection:
    return amended(result, next_id=last.next_id)
