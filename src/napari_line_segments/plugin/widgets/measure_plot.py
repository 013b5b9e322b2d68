"""The plot of the Measure widget."""

from typing import Any

import numpy as np
from magicgui.widgets import CheckBox, ComboBox, PushButton
from matplotlib.backends.backend_qtagg import FigureCanvasQTAgg
from matplotlib.figure import Figure

from ...measure.plots import plot_histogram, plot_profiles, plot_rose
from ..measuring import Measurement
from ..qt.controls import column, group, row
from ..qt.table import PLACES

ROSE, PROFILES = "orientation rose", "intensity along the selected"


class PlotView:
    """A figure, and the controls that choose what it shows."""

    def __init__(self, save_button: PushButton) -> None:
        self._measurement: Measurement | None = None
        self._selected: np.ndarray = np.empty(0)
        self.kind = ComboBox(
            label="Plot", choices=self._kinds, tooltip="A column gives a histogram."
        )
        self.weighted = CheckBox(
            text="Weight by length",
            tooltip="Here and in the order parameter, so that cutting a fibre changes nothing.",
        )
        self.save_button = save_button
        self.figure = Figure((3.6, 3), layout="constrained")
        self.canvas: Any = FigureCanvasQTAgg(self.figure)  # type: ignore[no-untyped-call]
        self.canvas.setMinimumSize(280, 230)
        self.controls = column(group([self.kind]), self.canvas, row(self.weighted, save_button))
        self.controls.native.layout().setStretchFactor(self.canvas, 1)
        self.kind.changed.connect(self._draw)
        self.weighted.changed.connect(self._draw)

    def show(self, measurement: Measurement | None) -> None:
        """Plot these figures, or nothing."""
        self._measurement = measurement
        if measurement is not None:  # or else the choice would be lost to a passing error
            with self.kind.changed.blocked():
                self.kind.reset_choices()
        self._draw()

    def select(self, ids: np.ndarray) -> None:
        """Say whose profiles to draw; with no ids, everyone's."""
        before, self._selected = self._selected, ids
        if self.kind.value == PROFILES and not np.array_equal(before, ids):
            self._draw()

    def _kinds(self, box: Any) -> list[str]:
        if self._measurement is None:
            return list(box.choices) or [ROSE]
        columns = self._measurement.table.select_dtypes("number").columns
        profiles = [] if self._measurement.image is None else [PROFILES]
        return [ROSE, *profiles, *columns[~columns.str.fullmatch(PLACES)]]

    def _draw(self) -> None:
        measurement, weight = self._measurement, "length" if self.weighted.value else None
        if measurement is None:
            self.figure.clear()
        elif self.kind.value == ROSE:
            plot_rose(measurement.table, weight, figure=self.figure)
        elif self.kind.value == PROFILES:
            rows = measurement.profiles
            rows = rows[rows["id"].isin(self._selected)] if len(self._selected) else rows
            plot_profiles(rows, measurement.result.unit, self.figure)
        else:
            plot_histogram(measurement.table, self.kind.value, weight, figure=self.figure)
        self.save_button.enabled = measurement is not None
        self.canvas.draw_idle()
