"""Time measuring, exporting and importing, through the functions and through the widget.

The widget's times run from the click until the plot is drawn, the file is written or the layer is
there. It is given a viewer with no window, so napari's own drawing is left out.
"""

import os
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np
import pandas as pd
from magicgui import use_app
from napari.components import ViewerModel
from qtpy.QtWidgets import QFileDialog
from scipy import ndimage

from napari_line_segments.io.export import write_labels, write_table
from napari_line_segments.io.imports import read_segments
from napari_line_segments.io.rois import write_rois
from napari_line_segments.measure.table import measure_segments
from napari_line_segments.plugin import detect_layer
from napari_line_segments.plugin.layers.outputs import result_of
from napari_line_segments.plugin.widgets.measure import MeasureWidget

from .scenes import field
from .timing import seconds


def timings(side: int, folder: Path) -> dict[str, pd.Series]:
    rng, viewer = np.random.default_rng(0), ViewerModel()
    mask = field(rng, side).mask
    grey = ndimage.gaussian_filter(np.float32(mask), 0.7) + np.float32(
        rng.normal(0, 0.05, mask.shape)
    )
    result = result_of(detect_layer(viewer, viewer.add_image(mask))[0]).detection
    widget = MeasureWidget(viewer)
    widget.image.value = viewer.add_image(grey)
    table = measure_segments(result, grey)

    def measure() -> None:
        widget.measure()
        while widget.is_busy:
            use_app().process_events()
        use_app().process_events()

    def press(button: object, name: str) -> Callable[[], None]:
        def click() -> None:
            answer = lambda *_: (str(folder / name), "")  # noqa: E731
            with patch.multiple(QFileDialog, getSaveFileName=answer, getOpenFileName=answer):
                button.native.click()
            assert widget.status.value.startswith(("Wrote", "Read")), widget.status.value

        return click

    writers = {
        "a.csv": lambda path: write_table(table, path, overwrite=True),
        "a.ecsv": lambda path: write_table(table, path, overwrite=True),
        "a.fits": lambda path: write_table(table, path, overwrite=True),
        "a.zip": lambda path: write_rois(result, path, overwrite=True),
        "a.tif": lambda path: write_labels(result, mask.shape, path, overwrite=True),
    }
    rows = {"measure": seconds(lambda: measure_segments(result, grey), measure, rounds=2)}
    for name, write in writers.items():
        calls = (
            lambda write=write, name=name: write(folder / name),
            press(widget.export_button, name),
        )
        rows[f"export {name[1:]}"] = seconds(*calls, rounds=1)
    for name in ("a.csv", "a.zip"):
        calls = lambda name=name: read_segments(folder / name), press(widget.segments_button, name)
        rows[f"import {name[1:]}"] = seconds(*calls, rounds=1)
    frame = pd.DataFrame(rows, ["function", "widget"]).T
    return {f"{side} px, {len(table):,} segments: {way} (s)": frame[way] for way in frame}


def main() -> None:
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    with TemporaryDirectory() as folder:
        columns = timings(512, Path(folder)) | timings(4096, Path(folder))
    print(pd.DataFrame(columns).to_markdown(floatfmt=".3f"))


if __name__ == "__main__":
    main()
