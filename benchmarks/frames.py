"""Stepping and editing with 20,000 segments and a million points in 400 frames. Needs a screen."""

from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

import napari
import numpy as np
import pandas as pd
from qtpy.QtCore import QThread
from qtpy.QtWidgets import QApplication

from napari_line_segments.plugin import detect_series_layer, load_layers, save_layer, series_of
from napari_line_segments.plugin.widgets.edit import EditWidget
from napari_line_segments.plugin.widgets.track import TrackWidget

from .editing import Times, timed

COUNTS, STEPS = (40, 400), 15


def jets(count: int) -> np.ndarray:
    """Fifty jets a frame, two pixels wide, each of which rises and falls in 25 frames."""
    stack, rng = np.zeros((count, 256, 256), bool), np.random.default_rng(0)
    for jet, start in enumerate(rng.integers(25, size=50)):
        row, col = 8 + 50 * (jet // 10), 8 + 24 * (jet % 10)
        for frame in range(count):
            life, age = divmod(frame + start, 25)
            length, left = 14 + round(18 * np.sin(np.pi * age / 24)), col + 12 * (life % 2)
            stack[frame, row : row + length, left : left + 2] = True
    return stack


def session(count: int, path: Path) -> tuple[Times, str]:
    """A step's time runs until its picture has been drawn."""
    times, viewer = defaultdict(list), napari.Viewer()

    def step(frame: int) -> None:
        viewer.dims.set_current_step(0, frame)
        QApplication.processEvents()

    def steps(name: str) -> None:
        for frame in np.linspace(0, count - 1, STEPS).astype(int).tolist():
            timed(times, name, step, frame)

    def settle() -> None:
        while tracker.is_busy:
            QApplication.processEvents()
            QThread.msleep(5)

    image = viewer.add_image(jets(count))
    steps("step, with the image alone")
    lines, _ = timed(times, "detect all frames", detect_series_layer, viewer, image)
    size = series_of(lines).overview()[["segments", "points"]].sum()
    steps("step")
    editor, tracker = EditWidget(viewer), TrackWidget(viewer)
    for widget in (editor, tracker):
        viewer.window.add_dock_widget(widget)
    timed(times, "track (in a worker)", lambda: (tracker.track_button.native.click(), settle()))
    timed(times, "plot a track (in a worker)", lambda: (tracker.table.selectRow(30), settle()))
    steps("step, with tracks, plot and the Edit widget")
    document = editor.tools.document
    for id_ in document.result.ids[:3]:
        document.select(np.array([id_]))
        timed(times, "delete a segment", editor.tools.delete)
    timed(times, "tracks catch up (in a worker)", settle)
    tracker.table.selectRow(40)
    timed(times, "delete a track", tracker.edits.delete.native.click)
    settle()
    timed(times, "save", save_layer, lines, path, overwrite=True)
    timed(times, "reopen", lambda: [viewer.add_layer(x) for x in load_layers(path, viewer)])
    settle()
    viewer.close()
    return times, f"{count} frames, {size['segments']:,} segments, {size['points']:,} points"


def main() -> None:
    columns = {}
    with TemporaryDirectory() as folder:
        for count in COUNTS:
            times, size = session(count, Path(folder, "a.segments"))
            columns[size] = {name: np.median(values) for name, values in times.items()}
    print("Median milliseconds\n")
    print(pd.DataFrame(columns).to_markdown(floatfmt=".0f"))


if __name__ == "__main__":
    main()
