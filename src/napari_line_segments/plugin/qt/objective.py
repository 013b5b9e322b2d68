"""A plot of a fit's objective, which marks the iteration on show."""

from typing import Any

import numpy as np
from matplotlib.backends.backend_qtagg import FigureCanvasQTAgg
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from napari import Viewer
from napari.layers import Layer
from qtpy.compat import isalive


def dock_objective(viewer: Viewer, layer: Layer, objective: np.ndarray) -> None:
    """Show the plot under the canvas until `layer`, whose first axis is the iteration, goes."""
    figure = Figure(layout="constrained")
    axes = figure.add_subplot(xlabel="Iteration", ylabel="Objective")
    axes.plot(objective, ".-")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    marker = axes.axvline(len(objective) - 1, color="magenta")
    canvas = FigureCanvasQTAgg(figure)  # type: ignore[no-untyped-call]
    canvas.setFixedHeight(150)
    dock = viewer.window.add_dock_widget(canvas, name="Objective", area="bottom")

    def is_open() -> bool:
        """The user may close the plot, or the window, first."""
        return isalive(canvas) and canvas.parent() is not None  # type: ignore[no-untyped-call]

    def follow() -> None:
        if is_open() and layer.ndim <= viewer.dims.ndim:
            marker.set_xdata([viewer.dims.point[-layer.ndim]] * 2)
            canvas.draw_idle()  # type: ignore[no-untyped-call]

    def close(event: Any) -> None:
        if viewer.layers[event.index] == layer:  # not `is`: plugins get napari's proxies
            viewer.dims.events.point.disconnect(follow)
            viewer.layers.events.removing.disconnect(close)
            if is_open():
                viewer.window.remove_dock_widget(dock)

    viewer.dims.events.point.connect(follow)
    viewer.layers.events.removing.connect(close)
