"""Two things that napari's canvas needs of a docked widget."""

import numpy as np
from napari.components import ViewerModel
from qtpy.QtCore import QTimer
from qtpy.QtWidgets import QOpenGLWidget, QWidget  # type: ignore[attr-defined]

_DOCKING_MS = 200


def enter_canvas(widget: QWidget) -> None:
    """Make current the OpenGL context of the canvas that a widget is docked beside.

    napari 0.10 frees a removed layer's buffers in whichever context is current. If that is the
    window's own, a later drawing ends the process.
    """
    while parent := widget.parentWidget():
        widget = parent
    for canvas in widget.findChildren(QOpenGLWidget):
        canvas.makeCurrent()


def keep_in_view(viewer: ViewerModel, widget: QWidget) -> None:
    """A new dock narrows the canvas. If that cuts off layers that were whole, zoom out."""
    if _shows_all(viewer):
        timer = QTimer(widget)
        timer.setSingleShot(True)
        timer.timeout.connect(lambda: _shows_all(viewer) or viewer.fit_to_view())
        timer.start(_DOCKING_MS)


def _shows_all(viewer: ViewerModel) -> bool:
    sides = np.ptp(viewer.layers.extent.world, axis=0)[list(viewer.dims.displayed[-2:])]
    return bool((sides * viewer.scene.camera.zoom <= viewer.canvas.size).all())
