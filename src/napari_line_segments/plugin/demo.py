"""napari, opened on a sample that is being detected."""

import napari

from .widgets.detect import DetectWidget

PLUGIN = "napari-line-segments"


def open_demo(viewer: napari.Viewer) -> DetectWidget:
    """Open the spicules, dock the widget and press Detect."""
    viewer.open_sample(PLUGIN, "spicules")
    widget: DetectWidget = viewer.window.add_plugin_dock_widget(PLUGIN, "Detect line segments")[1]
    widget.detect()
    return widget


def run_demo() -> None:
    """Show the demo until its window is closed."""
    open_demo(napari.Viewer())
    napari.run()
