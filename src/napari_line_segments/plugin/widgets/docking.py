"""How our widgets live in napari's window."""

import weakref
from collections.abc import Callable
from functools import partial
from typing import Any

from magicgui.widgets import Container
from qtpy.QtCore import Qt, QTimer
from qtpy.QtWidgets import QDockWidget, QMainWindow

_OURS = "line_segments"  # a Qt property of our docks


def when_destroyed(widget: Container[Any], method: Callable[[], None]) -> None:
    """Call a bound method as the widget's window closes, unless Python has collected its owner.

    A plain slot would run on an object that the collector has emptied, and abort the process.
    """
    living = weakref.WeakMethod(method)
    slot = weakref.finalize(widget, lambda: (call := living()) and call())
    slot.atexit = False
    widget.native.destroyed.connect(slot)


def open_as_tab(widget: Container[Any]) -> None:
    """Have it dock as a tab beside our other widgets. Stacked, they would outgrow the screen."""
    widget.native_parent_changed.connect(_on_parent_changed)


def _on_parent_changed(parent: Any) -> None:
    dock = getattr(parent, "native", parent)
    if isinstance(dock, QDockWidget) and not dock.property(_OURS):
        dock.setProperty(_OURS, True)
        dock.dockLocationChanged.connect(partial(_on_docked, weakref.ref(dock)))


def _on_docked(find: Callable[[], Any], area: Qt.DockWidgetArea) -> None:
    dock = find()
    window = dock.parentWidget()
    if dock.property("placed") or not isinstance(window, QMainWindow):
        return
    dock.setProperty("placed", True)  # from now on it stays where the user puts it
    for other in window.findChildren(QDockWidget):
        is_open = other is not dock and other.isVisibleTo(window) and not other.isFloating()
        if is_open and other.property(_OURS) and window.dockWidgetArea(other) == area:
            window.tabifyDockWidget(other, dock)
            QTimer.singleShot(0, dock.raise_)
            return
