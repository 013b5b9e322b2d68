"""The file dialogs of a series, and the Edit and Measure widgets that open them for one."""

from pathlib import Path
from typing import Any

from matplotlib.figure import Figure
from napari.layers import Layer

from ...io.export import write_plot, write_table
from ...io.saved import SUFFIX
from ...series.tracking import Tracks
from ..layers.pager import pager_of
from ..series_files import export_series, save_layer
from .edit import EditWidget
from .edit_tools import Tools
from .measure import EXPORTS, PLOTS, PROFILES, MeasureWidget


class EditAnyWidget(EditWidget):
    """It edits the frame on show, and saves them all."""

    def _save(self, tools: Tools) -> None:
        if pager_of(tools.lines) is None:
            super()._save(tools)
            return
        self._commit_text()
        try:
            self._report(ask_to_save(self, tools.lines))
        except (OSError, TypeError, ValueError) as error:
            self._report(f"Not saved: {error}")


class MeasureAnyWidget(MeasureWidget):
    """It measures the frame on show, and exports them all."""

    def _export(self) -> str:
        if (lines := self.layer.value) is None or pager_of(lines) is None:
            return super()._export()
        now = self._current()
        path, kind, overwrite = self._ask_where("Export all frames", EXPORTS)
        if path and kind == PROFILES:
            write_table(now.profiles, path, overwrite=overwrite)
            return f"Wrote the profiles of this frame to {Path(path).name}."
        if path:
            export_series(lines, path, now.image, now.limb, overwrite=overwrite)
        return path and f"Wrote all frames to {Path(path).name}."

    def _summarise(self) -> None:
        super()._summarise()
        if self.measurement and (lines := self.layer.value) and (pager := pager_of(lines)):
            self.summary.value = f"Frame {pager.frame}. {self.summary.value}"


def ask_to_save(widget: Any, lines: Layer) -> str:
    """Save a series where the user says, and tell what was done."""
    path, _, overwrite = MeasureWidget._ask_where(widget, "Save", [f"Line segments (*{SUFFIX})"])
    return path and f"Saved all frames to {save_layer(lines, path, overwrite=overwrite).name}."


def ask_to_export_tracks(widget: Any, tracks: Tracks, figure: Figure | None) -> str:
    """Write the summary, or the plot if there is one, and tell what was done."""
    kinds = [*EXPORTS[:3], *(PLOTS if figure else ())]
    path, _, overwrite = MeasureWidget._ask_where(widget, "Export tracks", kinds)
    if path and figure and path.lower().endswith((".png", ".svg")):
        write_plot(figure, path, overwrite=overwrite)
    elif path:
        write_table(tracks.summary, path, overwrite=overwrite)
    return path and f"Wrote {Path(path).name}."
