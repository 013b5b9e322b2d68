"""A table of any size."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from qtpy.QtCore import QAbstractTableModel, QItemSelection, QModelIndex, Qt
from qtpy.QtWidgets import QTableView

PLACES = r"id|(foot_|tip_)?(plane|row|col|x|y)[01]?(_px|_arcsec)?|width_px"  # names of columns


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
        places = [name for name in table if re.fullmatch(PLACES, name)]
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
