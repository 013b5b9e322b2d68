import numpy as np
import pytest
from hypothesis import settings

# No deadline, since any example may be the one that compiles the kernels.
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture
def line():
    """A one-pixel line from (20, 10) to (20, 50)."""
    mask = np.zeros((64, 64), bool)
    mask[20, 10:51] = True
    return mask


@pytest.fixture
def cross():
    """Two diagonals that meet at (32, 32), and three stray pixels."""
    mask = np.zeros((64, 64), bool)
    steps = np.arange(10, 55)
    mask[steps, steps] = mask[steps, 64 - steps] = True
    mask[[3, 30, 60], [30, 2, 33]] = True
    return mask


@pytest.fixture
def model():
    """A viewer with no window."""
    from napari.components import ViewerModel

    return ViewerModel()


@pytest.fixture
def widget(model, qtbot):
    """The Detect widget, on a viewer with no window."""
    from napari_line_segments.plugin.widgets.detect import DetectWidget

    widget = DetectWidget(model)
    qtbot.addWidget(widget.native)
    widget.show()
    yield widget
    widget.let_go()


@pytest.fixture
def click(qtbot):
    from qtpy.QtCore import Qt

    return lambda button: qtbot.mouseClick(button.native, Qt.MouseButton.LeftButton)


@pytest.fixture
def run(widget, click, qtbot):
    """Presses Detect, and gives the status line once the run, and any compiling, is over."""

    def press_and_wait():
        click(widget.detect_button)
        qtbot.waitUntil(lambda: widget.detect_button.enabled, timeout=600_000)
        return widget.status.value

    return press_and_wait


@pytest.fixture
def replies(monkeypatch):
    """The names of the buttons to press in the coming message boxes."""
    from qtpy.QtWidgets import QMessageBox

    names = []
    monkeypatch.setattr(QMessageBox, "warning", lambda *_: QMessageBox.StandardButton[names.pop(0)])
    return names
