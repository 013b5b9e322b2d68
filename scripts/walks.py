"""Make the pictures of the docs by following their steps. On a server, run it under xvfb-run."""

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


def detected(sample: str, lowest_height: str = "", all_frames: bool = False) -> napari.Viewer:
    """A viewer with the bright lines of a sample."""
    viewer = napari.Viewer()
    viewer.window.resize(1500, 830)
    viewer.open_sample(PLUGIN, sample)
    widget = open_widget(viewer, "Detect line segments")
    widget.inputs.foreground.value = "bright"
    widget.inputs.frames.all_frames.value = all_frames
    if lowest_height:
        widget.inputs.limb.way.value = HEADER
        widget.inputs.heights["low"].value = lowest_height
    widget.detect()
    wait_until(lambda: widget.detect_button.enabled)
    if len(viewer.layers) != 3:
        raise SystemExit(widget.status.value)
    return viewer


def photograph(viewer: napari.Viewer, name: str, points: bool = False) -> None:
    """Save the window, by default with the points hidden so that the image shows."""
    viewer.layers[1].visible = points
    viewer.reset_view()
    let_events_run(1)
    viewer.screenshot(str(DOCS / name), canvas_only=False, flash=False)
    viewer.close()


def main() -> None:
    """Both walks, an edit and a series, in turn."""
    viewer = detected("limb", lowest_height="0.5")
    widget = open_widget(viewer, "Measure segments")
    widget.limb.way.value = HEADER
    wait_until(lambda: not widget.is_busy)
    widget.limb.show_button.native.click()
    widget.plot.kind.value = "inclination"
    photograph(viewer, "walk-spicules.png")

    viewer = detected("fibres")
    widget = open_widget(viewer, "Measure segments")
    document_of(viewer.layers[-1]).apply(edit.split, (46, 241))
    widget.plot.weighted.value = True
    wait_until(lambda: not widget.is_busy)
    photograph(viewer, "walk-fibres.png")

    viewer = detected("spicules")
    widget = open_widget(viewer, "Edit segments")
    slider = widget.filters.sliders["length"]
    slider.setValue((125, slider.maximum()))
    let_events_run(1)
    widget.tool_buttons["Select"].native.click()
    widget.tools.annotate(chosen := widget.tools.document.listing.ids[:1], class_="type II")
    widget.tools.document.select(chosen)
    photograph(viewer, "editing.png", points=True)

    viewer = detected("jets", all_frames=True)
    widget = open_widget(viewer, "Track segments")
    widget.track_button.native.click()
    wait_until(lambda: not widget.is_busy)
    widget.table.selectRow(2)
    wait_until(lambda: not widget.is_busy)
    photograph(viewer, "series-widget.png", points=True)


if __name__ == "__main__":
    main()
