"""From a FITS file to segments, as functions and through the widget. Needs a screen."""

import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import napari
import numpy as np
import pandas as pd
from astropy.io import fits
from qtpy.QtCore import QEventLoop, QTimer
from scipy import ndimage
from skimage.filters import sato, threshold_otsu

from napari_line_segments import detect_image
from napari_line_segments.io.fits import read_fits
from napari_line_segments.plugin.widgets.detect import DetectWidget

from .hough import skimage_hough
from .scenes import Scene, field
from .score import f1

ROUNDS = {512: 3, 4096: 1}
# CPU time serves on a busy machine.
CLOCK = time.process_time if "--cpu" in sys.argv else time.perf_counter


def grey(scene: Scene) -> np.ndarray:
    """The strokes, blurred, at eight times the noise, on a slope ten times their height."""
    strokes = 8 * ndimage.gaussian_filter(scene.mask.astype(np.float32), 0.7)
    noise = np.random.default_rng(0).standard_normal(strokes.shape, np.float32)
    return strokes + noise + np.linspace(0, 80, len(strokes), dtype=np.float32)


def peer(image: np.ndarray) -> np.ndarray:
    ridges = sato(image, (1, 2), black_ridges=False)
    return skimage_hough(ridges > threshold_otsu(ridges))


def wait_until(is_done: Callable[[], bool]) -> None:
    while not is_done():
        loop = QEventLoop()
        QTimer.singleShot(5, loop.quit)
        loop.exec()


def measure(scene: Scene, path: Path, viewer: napari.Viewer, widget: DetectWidget) -> dict:
    """Milliseconds for each step. Those of the widget run until its layers are in the viewer."""
    image, figures = grey(scene), {}
    fits.writeto(path, image, overwrite=True)

    def timed(name: str, call: Callable[[], object]):
        start = CLOCK()
        value = call()
        figures[name] = 1000 * (CLOCK() - start)
        return value

    def preview() -> None:
        widget.inputs.live.value = True
        wait_until(lambda: not widget.inputs.is_previewing)

    def press_detect() -> None:
        widget.detect()
        wait_until(lambda: widget.detect_button.enabled)

    timed("read_fits", partial(read_fits, path))
    found = timed("detect_image", partial(detect_image, image)).segments
    timed("detect_image, told the kind", partial(detect_image, image, "bright"))
    rival = timed("sato and Hough", partial(peer, image))
    timed("napari: open", partial(viewer.open, path, plugin="napari-line-segments"))
    timed("widget: preview, with its pause", preview)
    timed("widget: Detect", press_detect)
    if not widget.status.value[0].isdigit():
        raise SystemExit(widget.status.value)
    viewer.layers.clear()
    return figures | {"F1, ours": f1(found, scene), "F1, sato and Hough": f1(rival, scene)}


def main() -> None:
    viewer = napari.Viewer(show=False)
    widget, columns = DetectWidget(viewer), {}
    with TemporaryDirectory() as folder:
        for side, rounds in ROUNDS.items():
            scene = field(np.random.default_rng(0), side)
            runs = [measure(scene, Path(folder, "a.fits"), viewer, widget) for _ in range(rounds)]
            columns[side] = pd.DataFrame(runs).min()
    table = pd.DataFrame(columns)
    table.loc["time, ours over theirs"] = table.loc["detect_image"] / table.loc["sato and Hough"]
    is_time = ~table.index.str.match("F1|time")
    print("Milliseconds\n", table[is_time].to_markdown(floatfmt=".0f"), sep="\n", end="\n\n")
    print(table[~is_time].to_markdown(floatfmt=".2f"))


if __name__ == "__main__":
    main()
