"""The space-time plot of the Track widget."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from qtpy.QtWidgets import QStackedWidget

from ...progress import Progress, Steps
from ...series.tracking import Tracks
from ..layers.pager import Pager
from ..qt.controls import status_label
from ..qt.runner import Runner


class SpaceTimeView(QStackedWidget):
    """Reads the frames in a worker, marks the one on show, and goes to one that is clicked."""

    def __init__(self, say: Callable[[str], None]) -> None:
        super().__init__()
        self.runner = Runner(say)
        self.canvas: Any = None
        self._mark: Callable[[], None] = lambda: None
        self._hint = status_label()
        self._hint.value = "Click a tracked segment, or a row of the table, to plot its track."
        self.addWidget(self._hint.native)
        self.setMinimumSize(280, 200)

    def clear(self) -> None:
        """Show no track."""
        self.runner.abandon()
        if self.canvas is not None:
            self.removeWidget(self.canvas)
            self.canvas.deleteLater()
        self.canvas, self._mark = None, lambda: None

    def plot(self, pager: Pager, tracks: Tracks, number: int, stack: Any) -> None:
        """Plot one track, over the stack that was searched if there is one."""
        series = tracks.series
        times = np.arange(series.shape[0]) if series.times is None else series.times
        self.runner.start(_steps(tracks, number, stack), partial(self._show, pager, times))

    def mark(self) -> None:
        """Move the marker to the frame on show."""
        self._mark()

    def _show(self, pager: Pager, times: np.ndarray, figure: Any) -> None:
        from matplotlib.backends.backend_qtagg import FigureCanvasQTAgg  # slow to import

        self.clear()
        canvas: Any = FigureCanvasQTAgg(figure)  # type: ignore[no-untyped-call]
        [axes], self.canvas = figure.axes, canvas
        axes.set_xlim(axes.get_xlim())
        # Painted over a copy of the rest, since a whole plot would slow every step.
        marker = axes.axvline(times[0], color="magenta", lw=1, animated=True)
        rest: list[Any] = []

        def mark() -> None:
            marker.set_xdata([times[pager.frame]] * 2)
            if rest:
                canvas.restore_region(rest[0])
                axes.draw_artist(marker)
                canvas.update()

        def on_drawn(event: Any) -> None:
            if event.canvas is canvas and not canvas.is_saving():
                rest[:] = [canvas.copy_from_bbox(figure.bbox)]
                mark()

        def on_clicked(event: Any) -> None:
            if event.xdata is not None:
                pager.slide_to(int(np.abs(times - event.xdata).argmin()))

        canvas.mpl_connect("draw_event", on_drawn)
        canvas.mpl_connect("button_press_event", on_clicked)
        self._mark = mark
        self.setCurrentIndex(self.addWidget(canvas))


def _steps(tracks: Tracks, number: int, stack: Any) -> Steps[Any]:
    from ...series.plots import plot_track  # matplotlib is slow to import

    yield Progress("Reading frames", 0.0)
    return plot_track(tracks, number, stack)
