"""From the click on Detect to the two layers in a real viewer. Needs a screen."""

import time

import napari
import numpy as np
import pandas as pd
from qtpy.QtWidgets import QApplication

from .hough import skimage_hough
from .scenes import field
from .timing import seconds


def click_to_layers() -> pd.DataFrame:
    """Milliseconds for a rerun and for new layers, beside a bare Hough call and its layer."""
    viewer = napari.Viewer()
    _, widget = viewer.window.add_plugin_dock_widget("napari-line-segments", "Detect line segments")
    rows = {}
    for side in (512, 2048):
        mask = field(np.random.default_rng(0), side).mask
        image = viewer.add_image(mask)

        def click(image: napari.layers.Image = image) -> None:
            widget.layer.value = image
            widget.detect_button.native.click()
            while not widget.detect_button.enabled:
                QApplication.processEvents()
                time.sleep(0.001)  # or the worker would wait for the GIL after every kernel

        def afresh(image: napari.layers.Image = image) -> None:
            image.name += "'"  # whose outputs then need new layers
            click(image)

        def hough(mask: np.ndarray = mask) -> None:
            viewer.layers.remove(viewer.add_shapes(skimage_hough(mask), shape_type="line"))

        rows[side] = 1e3 * seconds(click, afresh, hough)
    viewer.close()
    return pd.DataFrame(
        rows, ["Detect again", "Detect, replacing the layers", "Hough and its layer"]
    ).T
