"""Make the walks' pictures by following their steps. On a server, run it under xvfb-run."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import napari
from screenshot import let_events_run

from napari_line_segments import edit
from napari_line_segments.plugin.demo import PLUGIN
from napari_line_segments.plugin.layers.document import document_of
from napari_line_segments.plugin.widgets.limb_form import HEADER

DOCS = Path(__file__).resolve().parents[1] / "docs"


def wait_until(is_done: Callable[[], bool]) -> None:
    """Let a widget's worker finish, and the window draw."""
    while not is_done():
        let_events_run(0.1)
    let_events_run(1)


def open_widget(viewer: napari.Viewer, name: str) -> Any:
    """Dock one of the widgets, as the menu does."""
    return viewer.window.add_plugin_dock_widget(PLUGIN, name)[1]


def detected(sample: str, lowest_height: str = "") -> napari.Viewer:
    """A viewer with the bright lines of a sample."""
    viewer = napari.Viewer()
    viewer.window.resize(1500, 830)
    viewer.open_sample(PLUGIN, sample)
    widget = open_widget(viewer, "Detect line segments")
    widget.inputs.foreground.value = "bright"
    if lowest_height:
        widget.inputs.limb.way.value = HEADER
        widget.inputs.heights["low"].value = lowest_height
    widget.detect()
    wait_until(lambda: widget.detect_button.enabled)
    if len(viewer.layers) != 3:
        raise SystemExit(widget.status.value)
    return viewer


def photograph(viewer: napari.Viewer, name: str) -> None:
    """Save the window, with the points hidden so that the image shows."""
    viewer.layers[1].visible = False
    viewer.reset_view()
    let_events_run(1)
    viewer.screenshot(str(DOCS / name), canvas_only=False, flash=False)
    viewer.close()


def main() -> None:
    """Both walks, in turn."""
    viewer = detected("limb", lowest_height="0.5")
    widget = open_widget(viewer, "Measure segments")
    widget.limb.way.value = HEADER
    wait_until(lambda: not widget.is_busy)
    widget.limb.show_button.native.click()
    widget.plot.kind.value = "inclination"
    photograph(viewer, "walk-spicules.png")

    viewer = detected("fibres")
    widget = open_widget(viewer, "Measure segments")
    document_of(viewer.layers[-1]).apply(edit.split, (134, 390))
    widget.plot.weighted.value = True
    wait_until(lambda: not widget.is_busy)
    photograph(viewer, "walk-fibres.png")


if __name__ == "__main__":
    main()
