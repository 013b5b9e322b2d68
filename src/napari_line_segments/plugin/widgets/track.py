"""The "Track segments" widget."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from typing import Any

import napari
import numpy as np
import pandas as pd
from magicgui.widgets import ComboBox, Container, PushButton
from napari.layers import Layer
from pydantic import BaseModel, Field
from qtpy.QtCore import QTimer
from qtpy.QtWidgets import QTabWidget

from ...edit import segment_at
from ...progress import Progress, Steps
from ...series.tracking import Tracks
from ..layers.outputs import source_of
from ..layers.pager import pager_of
from ..layers.tracker import Tracker, tracker_of
from ..qt.controls import controls_for, group, parse, status_label
from ..qt.runner import Runner, error_text
from ..search.series_job import put_on_slider
from ..series_files import stack_under
from .docking import open_as_tab, when_destroyed
from .limb_form import LimbForm
from .measure_views import TableView
from .series_dialogs import ask_to_export_tracks, ask_to_save
from .track_edits import Action, TrackEdits
from .track_view import SpaceTimeView

_SETTLE_MS = 300  # so that a run of edits is measured once
_CLICK, _REACH = 4, 8  # screen pixels that a click may slip, and may miss by


class _Clock(BaseModel):
    cadence: float | None = Field(
        None,
        gt=0,
        allow_inf_nan=False,
        title="Seconds a frame",
        description="If blank, the layer's scale if that is a time; or else speeds are per frame.",
    )


class TrackWidget(Container[Any]):
    """Links a series, keeps the tracks' layer, table and plot up to date, and corrects them."""

    def __init__(self, napari_viewer: napari.Viewer) -> None:
        self._viewer = napari_viewer
        self.tracker: Tracker | None = None
        self._wants_layer = False
        self._attachments, self._runner = ExitStack(), Runner(self._say, lambda _: None)
        self._make_controls()
        super().__init__(labels=False)
        self._lay_out()
        self._connect()
        self._on_layer_chosen()

    @property
    def is_busy(self) -> bool:
        """Whether what is on show is yet to catch up with a change."""
        return self._runner.is_busy or self._timer.isActive() or self.plot.runner.is_busy

    def track(self) -> None:
        """Start linking and measuring in a worker. Once there are tracks, any edit does so too."""
        self._timer.stop()
        if (tracker := self.tracker) is None:
            return
        pager, document = tracker.pager, tracker.pager.document
        try:
            if self.cadence.native.isModified():
                pager.times = parse(_Clock, [self.cadence]).cadence
            if self._is_limb_set:
                source = source_of(document, self._viewer)
                tracker.limb = self.limb.limb(document.lines, document.region, source)
            self._runner.start(_measured(tracker.linking()), self._on_tracked)
            self.summary.value = "Tracking…"
        except ValueError as error:
            self._say(error_text(error))

    def _make_controls(self) -> None:
        self.layer = ComboBox(label="Series", choices=self._series, tooltip="What to track.")
        [self.cadence] = controls_for(_Clock)
        self.limb, self._is_limb_set = LimbForm(self._viewer, self._on_limb_set), False
        self.limb.way.tooltip = "Makes the lower end the foot, and gives speeds in km/s."
        self.track_button = PushButton(text="Track", tooltip="Link segments by axis and foot.")
        self.plot, self.table = SpaceTimeView(self._say), TableView(self._on_rows_picked)
        self.edits = edits = TrackEdits(self._report)
        self.export = edits.button("Export…", self._export, "A table of the tracks, or the plot.")
        self.save = edits.button("Save result…", self._save, "To reopen with File > Open.")
        self.summary, self.status = status_label(), status_label()

    def _lay_out(self) -> None:
        tabs = QTabWidget()
        tabs.addTab(self.plot, "Space-time plot")
        tabs.addTab(self.table, "Table")
        files = group([self.export, self.save], layout="horizontal", labels=False)
        self.extend([group([self.layer, self.cadence]), self.limb.controls, self.track_button])
        self.extend([self.summary, self.edits.controls, files, self.status])
        self.native.layout().insertWidget(4, tabs, stretch=1)
        self._on_limb_shown()

    def _connect(self) -> None:
        self._timer = QTimer(self.native)
        self._timer.setSingleShot(True)
        self._timer.timeout.connect(self.track)
        self.layer.changed.connect(self._on_layer_chosen)
        self.cadence.changed.connect(self._schedule)
        self.limb.way.changed.connect(self._on_limb_shown)
        self.track_button.clicked.connect(self._on_track_pressed)
        events = self._viewer.layers.events
        for event in (events.inserted, events.removed, events.renamed):
            event.connect(self._on_layers_changed)
        self.native_parent_changed.connect(
            lambda parent: self._attach(None if parent is None else self.layer.value)
        )
        open_as_tab(self)
        when_destroyed(self, self._detach)

    def _series(self, _: object) -> list[Layer]:
        return [layer for layer in reversed(self._viewer.layers) if pager_of(layer)]

    def _on_layers_changed(self, event: Any) -> None:
        self.reset_choices()
        if event.type == "inserted" and pager_of(event.value):
            self.layer.value = event.value
        self._on_layer_chosen()  # the box is silent when its last choice goes

    def _on_layer_chosen(self) -> None:
        lines = self.layer.value
        if lines is None or tracker_of(lines) is not self.tracker:
            self._attach(lines)

    def _detach(self) -> None:
        self._attachments.close()
        self._runner.abandon()
        self.plot.runner.abandon()

    def _attach(self, lines: Layer | None) -> None:
        self.edits.select([])
        self._detach()
        self._timer.stop()
        self.tracker = tracker = None if lines is None else tracker_of(lines)
        self._is_limb_set = False
        self.track_button.enabled = self.save.enabled = tracker is not None
        self.table.rows.show(pd.DataFrame())
        self._show_selected()
        self.summary.value = "" if tracker else "There is no series yet: detect with 'All frames'."
        if tracker is None:
            return
        pager, clicks = tracker.pager, self._viewer.mouse_drag_callbacks
        put_on_slider(self._viewer, pager.document.lines, pager.axis)
        pager.follow(self._viewer.dims)
        self.cadence.native.setPlaceholderText("optional")
        self.cadence.value = f"{pager.times:g}" if isinstance(pager.times, float) else ""
        for event, callback in (
            (pager.edited, self._schedule),
            (pager.turned, self.plot.mark),
            (pager.document.lines.selected_data.events.items_changed, self._on_segments_picked),
        ):
            event.connect(callback)
            self._attachments.callback(event.disconnect, callback)
        clicks.append(self._on_pressed)
        self._attachments.callback(clicks.remove, self._on_pressed)
        self._schedule()

    def _on_track_pressed(self) -> None:
        self._wants_layer = True
        self.track()

    def _on_limb_shown(self) -> None:
        self.limb.refresh()
        self.limb.show_button.visible = False

    def _on_limb_set(self) -> None:
        self._is_limb_set = True
        self._schedule()

    def _schedule(self) -> None:
        is_wanted = self._runner.is_busy or self._timer.isActive()
        if self.tracker and (self.tracker.tracks is not None or is_wanted):
            self._runner.abandon()
            self._timer.start(_SETTLE_MS)

    def _on_tracked(self, tracks: Tracks) -> None:
        if (tracker := self.tracker) is None:
            return
        if tracker.pager.document.is_paused:  # a line is being drawn
            self._timer.start(_SETTLE_MS)
            return
        tracker.adopt(tracks)
        layers = self._viewer.layers
        if (paths := tracker.draw()) is not None and paths not in layers and self._wants_layer:
            active = layers.selection.active
            layers.append(paths)
            layers.selection.active = active
        self._wants_layer &= paths is None  # one that the user removes stays away
        summary, times = tracks.summary, tracks.series.times
        if times is not None and len(times) > 1 and not self.cadence.value:
            self.cadence.native.setPlaceholderText(f"{np.median(np.diff(times)):g}")
        self.table.rows.show(summary.set_index(summary["track"].to_numpy()).drop(columns="track"))
        self._show_selected()

    def _on_pressed(self, viewer: Any, event: Any) -> Iterator[None]:
        """A click selects, whichever layer is active, unless a tool has a use for it."""
        pixel, active = np.array(event.pos), viewer.layers.selection.active
        yield
        while event.type == "mouse_move":
            yield
        is_free = viewer.dims.ndisplay == 2 and (active is None or active.mode == "pan_zoom")
        if self.tracker and is_free and np.linalg.norm(event.pos - pixel) < _CLICK:
            document = self.tracker.pager.document
            place = np.asarray(document.lines.world_to_data(event.position))[document.region.axes]
            id_ = segment_at(document.result, place, reach=_REACH / viewer.scene.camera.zoom)
            document.select(np.array([] if id_ is None else [id_], int))

    def _on_segments_picked(self) -> None:
        """A track stays selected through the frames that miss it."""
        if self.tracker is None or self.tracker.pager.document.is_paused:
            return
        if not set(numbers := self.tracker.selected) <= set(self.edits.selected):
            self.edits.select(numbers)
            self._show_selected()

    def _on_rows_picked(self, numbers: np.ndarray) -> None:
        if self.tracker and len(numbers):
            self.edits.select(sorted(set(numbers.tolist())))
            self.tracker.select(int(numbers[-1]))
            self._show_selected()

    def _show_selected(self) -> None:
        tracker, table = self.tracker, self.table.rows.table
        self.edits.refresh(tracker)
        self.export.enabled = bool(tracker and tracker.tracks)
        rows = table[table.index.isin(self.edits.selected)]
        self.summary.value = f"Tracks: {len(table):,}. {_described(rows)}"
        if tracker is None or tracker.tracks is None or len(rows) != 1:
            self.plot.clear()
        elif not self._timer.isActive():
            stack = stack_under(tracker.pager, source_of(tracker.pager.document, self._viewer))
            self.plot.plot(tracker.pager, tracker.tracks, self.edits.selected[0], stack)

    def _export(self, tracker: Tracker) -> str:
        self.edits.commit_text()
        figure = self.plot.canvas and self.plot.canvas.figure
        return ask_to_export_tracks(self, tracker.linking()(), figure)

    def _save(self, tracker: Tracker) -> str:
        self.edits.commit_text()
        return ask_to_save(self, tracker.pager.document.lines)

    def _report(self, action: Action) -> None:
        try:
            if (tracker := self.tracker) is not None:
                before = tracker.tracks
                self._say(action(tracker))
                if tracker.tracks is not before:
                    self._schedule()
        except (OSError, ValueError) as error:
            self._say(error_text(error))

    def _say(self, message: str) -> None:
        self.status.value = message


def _measured(link: Callable[[], Tracks]) -> Steps[Tracks]:
    tracks = link()
    yield Progress("Measuring", 0.5)
    _ = tracks.summary
    return tracks


def _described(rows: pd.DataFrame) -> str:
    if len(rows) != 1:
        return f"Selected: {len(rows):,}." if len(rows) else ""
    row, units = rows.iloc[0], rows.attrs["units"]
    names = {"lifetime": "lifetime", "max_length": "greatest length", "tip_speed": "tip speed"}
    figures = (f"{x} {row[k]:.4g} {units.get(k, '')}" for k, x in names.items() if pd.notna(row[k]))
    frames = f"frames {row['first_frame']} to {row['last_frame']}"
    return f"Track {rows.index[0]}: {', '.join([frames, *figures])}."
