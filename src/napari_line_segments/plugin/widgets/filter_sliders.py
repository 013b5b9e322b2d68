"""Two-handled sliders that hide segments by their measurements."""

import math
from typing import Any

import numpy as np
from qtpy.QtCore import Qt, QTimer
from qtpy.QtWidgets import QCheckBox, QFormLayout, QLabel, QWidget
from superqt import QLabeledDoubleRangeSlider
from superqt.utils import signals_blocked

from ...edit.filters import FILTERED, Range, filter_segments
from ...result import Detection
from ..layers.document import Document


class FilterSliders(QWidget):
    """A handle at the end of its slider is no limit."""

    def __init__(self) -> None:
        super().__init__()
        self._document: Document | None = None
        self._applied: Detection | None = None
        # Waiting for the event loop skips the positions that a drag has already left behind.
        self._soon = QTimer(self)
        self._soon.setSingleShot(True)
        self._soon.timeout.connect(self.apply)
        form = QFormLayout(self)
        form.setContentsMargins(0, 0, 0, 0)
        form.setRowWrapPolicy(QFormLayout.RowWrapPolicy.WrapAllRows)
        self.sliders: dict[str, Any] = {
            name: QLabeledDoubleRangeSlider(Qt.Orientation.Horizontal) for name in FILTERED
        }
        self._labels = {name: QLabel(name.capitalize()) for name in FILTERED}
        self.outside = QCheckBox("Keep the angles outside this range")
        self.outside.setToolTip("For upright objects, whose angles lie near both -90 and 90.")
        self.outside.toggled.connect(lambda: self._soon.start())
        for name, slider in self.sliders.items():
            slider.setHandleLabelPosition(slider.LabelPosition.NoLabel)
            slider.setEdgeLabelMode(slider.EdgeLabelMode.LabelIsValue)
            slider.setToolTip(f"Hide segments whose {name} is out of range. They are not deleted.")
            slider.valueChanged.connect(lambda: self._soon.start())
            form.addRow(self._labels[name], slider)
            if name == "angle":
                form.addRow(self.outside)

    def follow(self, document: Document | None) -> None:
        """Show a result's filters, on sliders that span its segments."""
        if document is not self._document:
            self._document, self._applied = document, None
        if document is None or document.result is self._applied:
            return
        table, unit = document.result.table(document.region.to_world), document.region.unit
        for name, slider in self.sliders.items():
            low, high = document.result.filters.get(name, (None, None))
            values = np.array([*table[name], low, high], float)
            least, most, decimals = (-90, 90, 0) if name == "angle" else _span(values)
            handles = least if low is None else low, most if high is None else high
            with signals_blocked(slider), signals_blocked(self.outside):
                slider.setDecimals(decimals)
                slider.setRange(least, most)
                slider.setValue(tuple(sorted(handles)))
                if name == "angle":
                    self.outside.setChecked(handles[0] > handles[1])
        for name, suffix in {"length": unit, "width": unit, "angle": "°"}.items():
            self._labels[name].setText(name.capitalize() + (f" ({suffix})" if suffix else ""))
        self._soon.stop()

    def apply(self) -> None:
        """Filter by the sliders. A run of such changes is one step to undo."""
        if (document := self._document) is None:
            return
        ranges: dict[str, Range] = {}
        for name, slider in self.sliders.items():
            low, high = slider.value()
            if name == "angle" and self.outside.isChecked():
                ranges[name] = high, low
            elif low > slider.minimum() or high < slider.maximum():
                ranges[name] = (
                    low if low > slider.minimum() else None,
                    high if high < slider.maximum() else None,
                )

        def filtered(result: Detection) -> Detection:
            self._applied = filter_segments(result, document.region.to_world, **ranges)
            return self._applied

        document.sync()
        continues = document.result is self._applied
        document.apply(filtered)
        if continues:
            document.past.pop()


def _span(values: np.ndarray) -> tuple[float, float, int]:
    """Round bounds for a slider that holds the values, and how many decimals to show."""
    values = values[np.isfinite(values)]
    least, most = values.min(initial=0), values.max(initial=0) or 1
    decimals = max(2 - math.floor(math.log10(most - least)), 0)
    return math.floor(least), (math.floor(most * 10**decimals) + 1) / 10**decimals, decimals
