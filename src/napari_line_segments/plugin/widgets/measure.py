"""The "Measure segments" widget."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import napari
import numpy as np
import pandas as pd
from magicgui.widgets import ComboBox, Container, PushButton
from napari.layers import Image, Labels, Layer, Shapes
from napari.qt.threading import create_worker
from qtpy.compat import isalive
from qtpy.QtCore import QTimer
from qtpy.QtWidgets import QFileDialog, QTabWidget

from ...io.export import write_plot, write_table
from ...measure.orientation import alignment
from ..layers.document import Document, document_of
from ..layers.outputs import is_result, result_of
from ..measuring import Measurement, import_points, import_segments, measure_layer
from ..qt.controls import group, status_label
from .docking import open_as_tab
from .limb_form import LimbForm
from .measure_views import PlotView, TableView

PROFILES = "Intensity profiles (*.csv)"
EXPORTS = [
    "CSV table (*.csv)",
    "ECSV table (*.ecsv)",
    "FITS table (*.fits)",
    "ImageJ RoiSet (*.zip)",
    "Label image (*.tif *.tiff)",
    PROFILES,
]
PLOTS = ["PNG (*.png)", "SVG (*.svg)"]
_IMPORTS = "Tables and ImageJ ROIs (*.csv *.tsv *.txt *.ecsv *.zip *.roi);;All files (*)"
_SETTLE_MS = 150  # so that a drag or a typed number is measured once


class MeasureWidget(Container[Any]):
    """Keeps a plot and a table in step with a layer of segments, and reads and writes files."""

    def __init__(self, napari_viewer: napari.Viewer) -> None:
        self._viewer = napari_viewer
        self.measurement: Measurement | None = None  # what is on show
        self._worker: Any = None
        self._is_stale = False
        self._is_image_new = False  # since what is on show was measured
        self._document: Document | None = None
        self._arc: Any = None  # the layer that shows the limb
        self._events: list[Any] = []
        self._make_controls()
        super().__init__(labels=False)
        self._lay_out()
        self._connect()
        if (active := self._viewer.layers.selection.active) in self.layer.choices:
            self.layer.value = active
        self._on_layer_chosen()

    @property
    def is_busy(self) -> bool:
        """Whether what is on show is yet to catch up with a change."""
        return self._worker is not None or self._timer.isActive()

    def measure(self) -> None:
        """Start measuring in a worker. Any change to the segments or the controls does so too."""
        self._timer.stop()
        self._is_stale = self._worker is not None
        if self._is_stale:
            return
        try:
            measurement = self._current()
        except ValueError as error:
            self._show(error)
            return
        if self.measurement is not None and not self._is_image_new:
            measurement = measurement.following(self.measurement)
        self._worker = create_worker(_worked_out, measurement, _start_thread=False)
        self._worker.returned.connect(self._on_returned)
        self._worker.start()

    def _make_controls(self) -> None:
        self.layer = ComboBox(label="Segments", choices=self._results, tooltip="What to measure.")
        self.image = ComboBox(
            label="Image",
            choices=self._images,
            tooltip="Gives intensities, the width at half maximum and the border flag. "
            "Imported files are placed on it.",
        )
        self.limb = LimbForm(self._viewer, self._schedule)
        self.plot, self.table = PlotView(), TableView(self._select)
        self.export_button = PushButton(
            text="Export…", tooltip="The table, ImageJ ROIs, a label image or intensity profiles."
        )
        self.segments_button = PushButton(
            text="Import segments…", tooltip="From a CSV file or ImageJ's line ROIs."
        )
        self.points_button = PushButton(
            text="Import points…", tooltip="From a CSV file or ImageJ's point ROIs."
        )
        self.summary, self.status = status_label(), status_label()

    def _lay_out(self) -> None:
        tabs = QTabWidget()
        tabs.addTab(self.plot.controls.native, "Plot")
        tabs.addTab(self.table, "Table")
        imports = group(
            [self.segments_button, self.points_button], layout="horizontal", labels=False
        )
        self.extend([group([self.layer, self.image]), self.limb.controls, self.summary])
        self.extend([self.export_button, imports, self.status])
        self.native.layout().insertWidget(3, tabs, stretch=1)
        self.limb.refresh()

    def _connect(self) -> None:
        self._timer = QTimer(self.native)
        self._timer.setSingleShot(True)
        self._timer.timeout.connect(self.measure)
        self.layer.changed.connect(self._on_layer_chosen)
        self.image.changed.connect(self._on_image_chosen)
        self.plot.weighted.changed.connect(self._summarise)
        for button, action in (
            (self.export_button, self._export),
            (self.plot.save_button, self._save_plot),
            (self.limb.show_button, self._show_limb),
            (self.segments_button, partial(self._import, import_segments)),
            (self.points_button, partial(self._import, import_points)),
        ):
            button.native.clicked.connect(partial(self._report, action))
        open_as_tab(self)
        events = self._viewer.layers.events
        events.inserted.connect(self._on_inserted)
        events.removed.connect(self._on_removed)
        events.renamed.connect(self.reset_choices)

    def _results(self, _: object) -> list[Layer]:
        return [layer for layer in reversed(self._viewer.layers) if is_result(layer)]

    def _images(self, _: object) -> list[tuple[str, Layer | None]]:
        layers = [x for x in reversed(self._viewer.layers) if isinstance(x, Image | Labels)]
        return [*((x.name, x) for x in layers), ("none", None)]

    def _on_inserted(self, event: Any) -> None:
        self.reset_choices()
        if is_result(event.value):
            self.layer.value = event.value
        elif self.layer.value is None and isinstance(event.value, Image):
            self.image.value = event.value

    def _on_removed(self, event: Any) -> None:
        if event.value is self.image.value:
            self.image.value = None  # rather than whichever image comes next
        self.reset_choices()
        self._on_image_chosen()  # a box that has run out of choices does not say so

    def _on_layer_chosen(self) -> None:
        if self.layer.value is not None:
            source = result_of(self.layer.value, self._viewer).source
            self.image.value = source if source in self.image.choices else None
        self._on_image_chosen()

    def _on_image_chosen(self) -> None:
        for emitter in self._events:
            emitter.disconnect(self)
        lines, image = self.layer.value, self.image.value
        self._document = None if lines is None else document_of(lines)
        events = {} if image is None else image.events.emitters
        self._events = [events[x] for x in ("data", "paint", "scale", "translate") if x in events]
        for emitter in self._events:
            emitter.connect(self._on_image_changed)
        if self._document is not None:
            self._events.append(self._document.changed)
            self._document.changed.connect(self._schedule)
        if isinstance(lines, Shapes):
            self._events.append(lines.events.highlight)
            lines.events.highlight.connect(self._on_selected)
        self._on_image_changed()

    def _on_image_changed(self) -> None:
        self._is_image_new = True
        self._schedule()

    def _schedule(self) -> None:
        self._timer.start(_SETTLE_MS)

    def _current(self) -> Measurement:
        lines, image = self.layer.value, self.image.value
        if lines is None:
            raise ValueError("there are no segments yet: detect some, or import them")
        result = result_of(lines, self._viewer)
        has_header = image is not None and "fits_header" in image.metadata
        limb = self.limb.limb(lines, result.region, image if has_header else result.source)
        return measure_layer(lines, image, limb)

    def _on_returned(self, outcome: Measurement | Exception) -> None:
        self._worker = None
        if not isalive(self._timer):  # type: ignore[no-untyped-call]  # the window has closed
            return
        if self._is_stale:
            self.measure()
        else:
            self._is_image_new &= self._timer.isActive()  # it may have changed again meanwhile
            self._show(outcome)

    def _show(self, outcome: Measurement | Exception) -> None:
        self.measurement = None if isinstance(outcome, Exception) else outcome
        self.plot.show(self.measurement)
        self.table.rows.show(self.measurement.table if self.measurement else pd.DataFrame())
        self.summary.value = "" if self.measurement else f"Not measured: {outcome}"
        self._summarise()
        limb = self.measurement and self.measurement.limb
        if limb and self._arc in self._viewer.layers and self._arc.metadata["limb"] != limb:
            self._report(self._show_limb)

    def _summarise(self) -> None:
        if self.measurement is None:
            return
        table = self.measurement.table
        weights = table["length"] if self.plot.weighted.value else None
        order, mean, count, chance = alignment(table["angle"], weights)
        flags = ", ".join(f"{x} {table[x].sum():,}" for x in ("border", "overlap") if x in table)
        self.summary.value = (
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

    def _report(self, action: Callable[[], str], _: bool = False) -> None:
        try:
            self.status.value = action()
        except FileExistsError:
            self.status.value = "Error: that file exists. To replace it, choose it in the dialog."
        except (OSError, ValueError) as error:
            self.status.value = f"Error: {error}"

    def _export(self) -> str:
        # A script may have changed the image in place, so what is on show is not reused.
        measurement = self._current()
        path, kind, overwrite = self._ask_where("Export", EXPORTS)
        if path and kind == PROFILES:
            write_table(measurement.profiles, path, overwrite=overwrite)
        elif path:
            measurement.export(path, overwrite=overwrite)
        return path and f"Wrote {Path(path).name}."

    def _save_plot(self) -> str:
        path, _, overwrite = self._ask_where("Save plot", PLOTS)
        if path:
            write_plot(self.plot.figure, path, overwrite=overwrite)
        return path and f"Wrote {Path(path).name}."

    def _ask_where(self, title: str, kinds: list[str]) -> tuple[str, str, bool]:
        """A path, its kind, and whether the dialog has asked before replacing that very name."""
        path, kind = QFileDialog.getSaveFileName(self.native, title, "", ";;".join(kinds))
        suffixes = {x: x.partition("(")[2].rstrip(")").replace("*", "").split() for x in kinds}
        if not path or any(Path(path).suffix.lower() in x for x in suffixes.values()):
            return path, kind, True
        return path + suffixes[kind][0], kind, False

    def _import(self, add: Callable[..., Layer]) -> str:
        path, _ = QFileDialog.getOpenFileName(self.native, "Import", "", _IMPORTS)
        if not path:
            return ""
        layer = add(self._viewer, path, self.image.value)
        notices = layer.metadata["detection"].notices if is_result(layer) else ()
        return " ".join([f"Read {len(layer.data):,} from {Path(path).name}.", *notices])

    def _show_limb(self) -> str:
        layers, arc = self._viewer.layers, self._current().limb_layer()
        active = layers.selection.active
        if self._arc in layers:
            layers.remove(self._arc)
        self._arc = self._viewer.add_layer(arc)
        if active in layers:
            layers.selection.active = active  # or clicks would no longer add limb points
        return ""


def _worked_out(measurement: Measurement) -> Measurement | Exception:
    try:
        _ = measurement.table
    except Exception as error:  # a lazy image's reader may raise anything
        return error
    return measurement
