"""The "Measure segments" widget."""

from collections.abc import Callable
from functools import partial
from typing import Any

import napari
import numpy as np
import pandas as pd
from magicgui.widgets import ComboBox
from napari.layers import Image, Labels, Layer, Shapes

from ...io.export import write_plot, write_table
from ...measure.orientation import alignment
from ...progress import Progress, Steps
from ..importing import import_points, import_segments
from ..layers.document import Document, document_of, is_result
from ..layers.outputs import source_of
from ..layers.pager import pager_of
from ..measuring import Measurement, measure_all, measure_layer
from ..qt.controls import group, row, status_label, tabs
from ..qt.dialogs import PLOTS, TABLES, ask_where, ask_which
from ..qt.runner import Runner
from ..qt.table import TableView
from .limb_form import LimbForm
from .measure_plot import PlotView
from .result_panel import ResultPanel

PROFILES = "Intensity profiles (*.csv)"
EXPORTS = [*TABLES, "ImageJ RoiSet (*.zip)", "Label image (*.tif *.tiff)", PROFILES]
_IMPORTS = ["Tables and ImageJ ROIs (*.csv *.tsv *.txt *.ecsv *.zip *.roi)", "All files (*)"]
_IMAGE_EVENTS = ("data", "paint", "scale", "translate")


class MeasureWidget(ResultPanel):
    """Keeps a plot and a table in step with a layer of segments, and reads and writes files."""

    def __init__(self, napari_viewer: napari.Viewer) -> None:
        super().__init__(napari_viewer, "Segments", "What to measure.")
        self.measurement: Measurement | None = None  # what is on show
        self._last: Measurement | None = None  # the same, unless the image has changed since
        self._document: Document | None = None
        self._arc: Any = None  # the layer that shows the limb
        self._image_events: list[Any] = []
        self._runner = Runner(self.say)
        self._make_controls()
        views = tabs({"Plot": self.plot.controls.native, "Table": self.table})
        rows = [group([self.layer, self.image]), self.limb.controls, self.summary, views]
        files = [self.export_button, row(self.segments_button, self.points_button)]
        self.lay_out(rows, files, grows=views)
        self.limb.refresh()
        self.image.changed.connect(self._on_image_chosen)
        self.plot.weighted.changed.connect(self._summarise)
        self.viewer.layers.events.inserted.connect(self._on_inserted)
        self.viewer.layers.events.removing.connect(self._on_removing)
        self.start()

    @property
    def is_busy(self) -> bool:
        """Whether what is on show is yet to catch up with a change."""
        return self._runner.is_busy

    def measure(self) -> None:
        """Start measuring in a worker. Any change to the segments or the controls does so too."""
        self._runner.abandon()
        try:
            measurement = self._current()
        except ValueError as error:
            self._show(error)
            return
        if self._last is not None:
            measurement = measurement.following(self._last)
        self._runner.start(_worked_out(measurement), self._show, self._show)

    def attach(self, lines: Layer | None) -> None:
        self._document = document = None if lines is None else document_of(lines)
        if document is not None:
            source = source_of(document, self.viewer)
            self.image.reset_choices()
            self.image.value = source if source in self.image.choices else None
            self.listen(document.changed, self._schedule)
        if isinstance(lines, Shapes):
            self.listen(lines.events.highlight, self._on_selected)
        self._on_image_chosen()

    def let_go(self) -> None:
        super().let_go()
        self._runner.abandon()

    def _make_controls(self) -> None:
        self.image = ComboBox(
            label="Image",
            choices=self._images,
            tooltip="Gives intensities, the width at half maximum and the border flag. "
            "Imported files are placed on it.",
        )
        show = self.button("Show the limb", self._show_limb, "Draw it, to check it by eye.")
        self.limb = LimbForm(self.viewer, self._schedule, show)
        self.plot = PlotView(self.button("Save plot…", self._save_plot, "As PNG or SVG."))
        self.table, self.summary = TableView(self._select), status_label()
        self.export_button = self.button(
            "Export…", self._export, "The table, ImageJ ROIs, a label image or intensity profiles."
        )
        self.segments_button, self.points_button = (
            self.button(text, partial(self._import, add), f"From a CSV file or ImageJ's {rois}.")
            for text, add, rois in (
                ("Import segments…", import_segments, "line ROIs"),
                ("Import points…", import_points, "point ROIs"),
            )
        )

    def _images(self, _: object) -> list[tuple[str, Layer | None]]:
        layers = [x for x in reversed(self.viewer.layers) if isinstance(x, Image | Labels)]
        return [*((x.name, x) for x in layers), ("none", None)]

    def _on_inserted(self, event: Any) -> None:
        """A reopened result may come before its image."""
        document, is_image = self._document, isinstance(event.value, Image)
        if is_image and (document is None or event.value is source_of(document, self.viewer)):
            self.image.reset_choices()
            self.image.value = event.value

    def _on_removing(self, event: Any) -> None:
        if self.viewer.layers[event.index] == self.image.value:
            self.image.value = None  # rather than whichever image comes next

    def _on_image_chosen(self) -> None:
        for emitter in self._image_events:
            emitter.disconnect(self._on_image_changed)
        events = {} if self.image.value is None else self.image.value.events.emitters
        self._image_events = [events[name] for name in _IMAGE_EVENTS if name in events]
        for emitter in self._image_events:
            emitter.connect(self._on_image_changed)
        self._on_image_changed()

    def _on_image_changed(self) -> None:
        self._last = None
        self._schedule()

    def _schedule(self) -> None:
        self._runner.soon(self.measure)

    def _current(self) -> Measurement:
        lines, image = self.chosen(), self.image.value
        document = document_of(lines)
        has_header = image is not None and "fits_header" in image.metadata
        with_header = image if has_header else source_of(document, self.viewer)
        return measure_layer(lines, image, self.limb.limb(lines, document.region, with_header))

    def _show(self, outcome: Measurement | Exception) -> None:
        self._last = self.measurement = None if isinstance(outcome, Exception) else outcome
        self.plot.show(self.measurement)
        self.table.rows.show(self.measurement.table if self.measurement else pd.DataFrame())
        self.summary.value = "" if self.measurement else f"Not measured: {outcome}"
        self._summarise()
        limb = self.measurement and self.measurement.limb
        if limb and self._arc in self.viewer.layers and self._arc.metadata["limb"] != limb:
            self.report(self._show_limb)

    def _summarise(self) -> None:
        if self.measurement is None or self.lines is None:
            return
        table, pager = self.measurement.table, pager_of(self.lines)
        weights = table["length"] if self.plot.weighted.value else None
        order, mean, count, chance = alignment(table["angle"], weights)
        flags = ", ".join(f"{x} {table[x].sum():,}" for x in ("border", "overlap") if x in table)
        self.summary.value = (f"Frame {pager.frame}. " if pager else "") + (
            f"Segments: {count:,} ({flags}).\n"
            f"Order parameter {order:.2f} (random: {chance:.2f}), mean angle {mean:.1f}°."
            if count
            else "No segments."
        )

    def _on_selected(self) -> None:
        if self._document is not None:  # `document_of` would sync in the middle of napari's edit
            self.plot.select(self._document.selected)

    def _select(self, ids: np.ndarray) -> None:
        if self._document is not None:
            self._document.select(ids)
            self._on_selected()

    def _export(self) -> str:
        # A script may have changed the image in place, so what is on show is not reused.
        now = self._current()
        path, overwrite, kind = ask_where(self.native, "Export", EXPORTS, self.chosen().name)
        whole = measure_all(self.chosen(), now.image, now.limb)
        if kind == PROFILES:
            write_table(whole.profiles, path, overwrite=overwrite)
        else:
            whole.export(path, overwrite=overwrite)
        return f"Wrote {'all frames to ' if pager_of(self.lines) else ''}{path.name}."

    def _save_plot(self) -> str:
        path, overwrite, _ = ask_where(self.native, "Save plot", PLOTS, self.chosen().name)
        write_plot(self.plot.figure, path, overwrite=overwrite)
        return f"Wrote {path.name}."

    def _import(self, add: Callable[..., Layer]) -> str:
        path = ask_which(self.native, "Import", _IMPORTS)
        layer = add(self.viewer, path, self.image.value)
        notices = layer.metadata["detection"].notices if is_result(layer) else ()
        return " ".join([f"Read {len(layer.data):,} from {path.name}.", *notices])

    def _show_limb(self) -> str:
        layers, arc = self.viewer.layers, self._current().limb_layer()
        active = layers.selection.active
        if self._arc in layers:
            layers.remove(self._arc)
        self._arc = self.viewer.add_layer(arc)
        if active in layers:
            layers.selection.active = active  # or clicks would no longer add limb points
        return ""


def _worked_out(measurement: Measurement) -> Steps[Measurement]:
    yield Progress("Measuring", 0.0)
    _ = measurement.table
    return measurement
