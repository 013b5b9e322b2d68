"""The plot and the table of the Measure widget."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from magicgui.widgets import CheckBox, ComboBox, PushButton
from matplotlib.backends.backend_qtagg import FigureCanvasQTAgg
from matplotlib.figure import Figure
from qtpy.QtCore import QAbstractTableModel, QItemSelection, QModelIndex, Qt
from qtpy.QtWidgets import QTableView

from ...measure.plots import plot_histogram, plot_profiles, plot_rose
from ..measuring import Measurement
from ..qt.controls import group

ROSE, PROFILES = "orientation rose", "intensity along the selected"
_PLACES = r"id|(foot_|tip_)?(plane|row|col|x|y)[01]?(_px|_arcsec)?|width_px"


class PlotView:
    """A figure, and the controls that choose what it shows."""

    def __init__(self) -> None:
        self._measurement: Measurement | None = None
        self._selected: np.ndarray = np.empty(0)
        self.kind = ComboBox(
            label="Plot", choices=self._kinds, tooltip="A column gives a histogram."
        )
        self.weighted = CheckBox(
            text="Weight by length",
            tooltip="Here and in the order parameter, so that cutting a fibre changes nothing.",
        )
        self.save_button = PushButton(text="Save plot…", tooltip="As PNG or SVG.")
        self.figure = Figure((3.6, 3), layout="constrained")
        self.canvas: Any = FigureCanvasQTAgg(self.figure)  # type: ignore[no-untyped-call]
        self.canvas.setMinimumSize(280, 230)
        row = group([self.weighted, self.save_button], layout="horizontal", labels=False)
        self.controls = group([group([self.kind]), row], labels=False)
        self.controls.native.layout().insertWidget(1, self.canvas, stretch=1)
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
        return [ROSE, *profiles, *columns[~columns.str.fullmatch(_PLACES)]]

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


class TableView(QTableView):
    """A table that sorts by any column, and tells which ids the user picks."""

    def __init__(self, picked: Callable[[np.ndarray], None]) -> None:
        super().__init__()
        self.rows, self._picked = _Rows(), picked
        self.setModel(self.rows)
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.setSortingEnabled(True)
        self.sortByColumn(-1, Qt.SortOrder.AscendingOrder)

    def selectionChanged(self, selected: QItemSelection, deselected: QItemSelection) -> None:
        super().selectionChanged(selected, deselected)
        selection: Any = self.selectionModel()
        rows = [
            row for span in selection.selection() for row in range(span.top(), span.bottom() + 1)
        ]
        self._picked(self.rows.table.index.to_numpy()[rows])


class _Rows(QAbstractTableModel):
    """Formats only the cells in sight, so its size costs nothing."""

    def __init__(self) -> None:
        super().__init__()
        self.table, self._order = pd.DataFrame(), (-1, True)

    def show(self, table: pd.DataFrame) -> None:
        self.beginResetModel()
        places = [name for name in table if re.fullmatch(_PLACES, name)]
        table = table[[*table.columns.drop(places), *places]]  # the least telling come last
        column, ascending = self._order
        if 0 <= column < table.shape[1]:
            table = table.sort_values(table.columns[column], ascending=ascending, kind="stable")
        self.table = table.set_index(table["id"].to_numpy()) if "id" in table else table
        self.endResetModel()

    def sort(self, column: int, order: Qt.SortOrder = Qt.SortOrder.AscendingOrder) -> None:
        self._order = column, order == Qt.SortOrder.AscendingOrder
        self.show(self.table)

    def rowCount(self, parent: QModelIndex | None = None) -> int:
        return len(self.table)

    def columnCount(self, parent: QModelIndex | None = None) -> int:
        return len(self.table.columns)

    def data(self, index: QModelIndex, role: int = Qt.ItemDataRole.DisplayRole) -> str | None:
        if role != Qt.ItemDataRole.DisplayRole:
            return None
        value = self.table.iat[index.row(), index.column()]
        return f"{value:.5g}".replace("nan", "") if isinstance(value, float) else str(value)

    def headerData(
        self, section: int, orientation: Qt.Orientation, role: int = Qt.ItemDataRole.DisplayRole
    ) -> str | None:
        if role != Qt.ItemDataRole.DisplayRole:
            return None
        if orientation == Qt.Orientation.Vertical:
            return str(self.table.index[section])
        name = self.table.columns[section]
        return f"{name}\n{self.table.attrs['units'].get(name, '')}"
