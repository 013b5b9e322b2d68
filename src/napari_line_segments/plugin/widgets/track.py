"""The "Track segments" widget."""

from collections.abc import Iterator
from typing import Any

import napari
import numpy as np
import pandas as pd
from napari.layers import Layer
from pydantic import BaseModel, Field

from ...io.export import write_plot, write_table
from ..layers.document import name_beside
from ..layers.outputs import source_of
from ..layers.pager import pager_of
from ..layers.reading import stack_under
from ..layers.region import put_on_slider
from ..layers.tracker import Tracker, tracker_of
from ..qt.controls import controls_for, group, parse, row, status_label, tabs
from ..qt.dialogs import PLOTS, TABLES, ask_where
from ..qt.table import TableView
from .edit_tools import is_click, segment_near
from .limb_form import LimbForm
from .result_panel import ResultPanel
from .track_edits import TrackEdits
from .track_plot import SpaceTimeView


class _Clock(BaseModel):
    cadence: float | None = Field(
        None,
        gt=0,
        allow_inf_nan=False,
        title="Seconds a frame",
        description="If blank, the layer's scale if that is a time; or else speeds are per frame.",
    )


class TrackWidget(ResultPanel):
    """Links a series, shows its tracks as a table and a plot, and corrects them."""

    def __init__(self, napari_viewer: napari.Viewer) -> None:
        super().__init__(napari_viewer, "Series", "What to track.")
        self.tracker: Tracker | None = None
        self._wants_layer = self._is_limb_set = False
        self._make_controls()
        views = tabs({"Space-time plot": self.plot, "Table": self.table})
        top = [group([self.layer, self.cadence]), self.limb.controls, self.track_button]
        rows = [*top, self.summary, views, self.edits.controls]
        self.lay_out(rows, [row(self.export, self.save)], grows=views)
        self.limb.refresh()
        self.cadence.native.textEdited.connect(lambda: self.report(self._take_settings))
        self.start()

    @property
    def is_busy(self) -> bool:
        """Whether what is on show is yet to catch up with a change."""
        return bool(self.tracker and self.tracker.is_busy) or self.plot.runner.is_busy

    def suits(self, layer: Layer) -> bool:
        return pager_of(layer) is not None

    def attach(self, lines: Layer | None) -> None:
        self.tracker, tracker = None, None if lines is None else tracker_of(lines)
        # Tracks keep their own limb, and the controls show it. Other series take the controls'.
        is_tracked = tracker is not None and tracker.tracks is not None
        if tracker is not None and is_tracked:
            self.limb.show(tracker.limb)
        self.tracker, self._wants_layer, self._is_limb_set = tracker, False, not is_tracked
        self.track_button.enabled = self.save.enabled = tracker is not None
        self.edits.follow(tracker)
        self.table.rows.show(pd.DataFrame())
        self._show_selected()
        if tracker is None:
            return
        pager, clicks = tracker.pager, self.viewer.mouse_drag_callbacks
        put_on_slider(self.viewer, lines, pager.axis)
        pager.follow(self.viewer.dims)
        self.cadence.native.setPlaceholderText("optional")
        self.cadence.value = f"{pager.times:g}" if isinstance(pager.times, float) else ""
        self.listen(tracker.updated, self._on_updated)
        self.listen(tracker.failed, self._on_failed)
        self.listen(pager.turned, self.plot.mark)
        self.listen(pager.document.lines.selected_data.events.items_changed, self._on_picked)
        clicks.append(self._on_pressed)
        self.attachments.callback(clicks.remove, self._on_pressed)
        self.attachments.callback(self.plot.runner.abandon)
        tracker.keep_up()

    def commit_text(self) -> None:
        self.edits.text.commit()

    def _make_controls(self) -> None:
        [self.cadence] = controls_for(_Clock)
        self.limb = LimbForm(self.viewer, self._on_limb_set)
        self.limb.way.tooltip = "Makes the lower end the foot, and gives speeds in km/s."
        self.track_button = self.button("Track", self._track, "Link segments by axis and foot.")
        self.plot, self.table = SpaceTimeView(self.say), TableView(self._on_rows_picked)
        self.edits, self.summary = TrackEdits(self), status_label()
        self.export = self.button("Export…", self._export, "A table of the tracks, or the plot.")
        self.save = self.button(
            "Save result…", self.save_result, "To reopen with File > Open File(s)."
        )

    def _track(self) -> str:
        self._take_settings()
        self._wants_layer, self.summary.value = True, "Tracking…"
        tracker_of(self.chosen()).update()
        return ""

    def _take_settings(self) -> str:
        """Controls that the user has not touched leave a reopened series its times and limb."""
        if (tracker := self.tracker) is not None:
            document = tracker.pager.document
            if self.cadence.native.isModified():
                tracker.pager.times = parse(_Clock, [self.cadence]).cadence
            if self._is_limb_set:
                source = source_of(document, self.viewer)
                tracker.limb = self.limb.limb(document.lines, document.region, source)
            tracker.schedule()
        return ""

    def _on_limb_set(self) -> None:
        self._is_limb_set = True
        self.report(self._take_settings)

    def _on_failed(self, event: Any) -> None:
        self.say(event.message)
        self._show_selected()

    def _on_updated(self, event: Any) -> None:
        if (tracker := self.tracker) is None or (tracks := tracker.tracks) is None:
            return
        layers, paths = self.viewer.layers, event.paths
        if self._wants_layer and paths is not None:
            self._wants_layer = False  # one that the user removes stays away
            if paths not in layers:
                active = layers.selection.active
                layers.append(paths)
                layers.selection.active = active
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
        if self.tracker and is_free and is_click(pixel, event):
            document = self.tracker.pager.document
            document.select(segment_near(viewer, document, event.position))

    def _on_picked(self) -> None:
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
        self.edits.refresh()
        self.export.enabled = bool(tracker and tracker.tracks)
        rows = table[table.index.isin(self.edits.selected)]
        if tracker is None:
            self.summary.value = "There is no series yet: detect with 'All frames'."
        elif tracker.tracks is None:
            self.summary.value = "Press Track to link the segments from frame to frame."
        else:
            self.summary.value = f"Tracks: {len(table):,}. {_described(rows)}"
        if tracker is None or tracker.tracks is None or len(rows) != 1:
            self.plot.clear()
        elif not tracker.is_busy:
            pager = tracker.pager
            image = source_of(pager.document, self.viewer)
            stack = stack_under(image, pager.document.region, pager.axis)
            self.plot.plot(pager, tracker.tracks, self.edits.selected[0], stack)

    def _export(self) -> str:
        self.commit_text()
        figure = self.plot.canvas and self.plot.canvas.figure
        kinds = [*TABLES, *(PLOTS if figure else ())]
        name = name_beside(self.chosen(), "tracks")
        path, overwrite, _ = ask_where(self.native, "Export tracks", kinds, name)
        if figure and path.suffix.lower() in (".png", ".svg"):
            write_plot(figure, path, overwrite=overwrite)
        else:
            write_table(tracker_of(self.chosen()).linking()().summary, path, overwrite=overwrite)
        return f"Wrote {path.name}."


def _described(rows: pd.DataFrame) -> str:
    if len(rows) != 1:
        return f"Selected: {len(rows):,}." if len(rows) else ""
    one, units = rows.iloc[0], rows.attrs["units"]
    names = {"lifetime": "lifetime", "max_length": "greatest length", "tip_speed": "tip speed"}
    figures = (f"{x} {one[k]:.5g} {units.get(k, '')}" for k, x in names.items() if pd.notna(one[k]))
    frames = f"frames {one['first_frame']} to {one['last_frame']}"
    return f"Track {rows.index[0]}: {', '.join([frames, *figures])}."
