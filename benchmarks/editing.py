"""The cost of each edit, and of saving, as a function and through the widget. Needs a screen."""

import sys
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import napari
import numpy as np
import pandas as pd

from napari_line_segments import Detection, detect, edit, load_result, save_result
from napari_line_segments.plugin import detect_layer, load_layers, save_layer
from napari_line_segments.plugin.measuring import measure_layer
from napari_line_segments.plugin.widgets.edit import EditWidget

from .scenes import field

SIDES, ROUNDS = (512, 4096), 5
# CPU time serves on a busy machine.
CLOCK = time.process_time if "--cpu" in sys.argv else time.perf_counter
Times = dict[str, list[float]]


def timed(times: Times, name: str, call: Callable, *args: object, **keywords: object):
    start = CLOCK()
    value = call(*args, **keywords)
    times[name].append(1000 * (CLOCK() - start))
    return value


def targets(result: Detection) -> list[tuple[int, np.ndarray]]:
    """Segments of middling strength, whose middles no other segment covers."""
    middles, count = result.segments.mean(axis=1), len(result.ids)
    alone = (k for k in range(count // 2, count) if is_alone(result, k, middles[k]))
    return [(k, result.segments[k]) for k, _ in zip(alone, range(ROUNDS), strict=False)]


def is_alone(result: Detection, k: int, middle: np.ndarray) -> bool:
    return edit.segment_at(edit.delete(result, k), middle) is None


def functions(mask: np.ndarray, path: Path) -> Times:
    times, result = defaultdict(list), detect(mask)
    result.table()
    timed(times, "first edit (indexes the points)", edit.delete, result, 0)
    for k, ends in targets(result):
        without = timed(times, "delete", edit.delete, result, k)
        timed(times, "click to add", edit.add_at, without, ends.mean(axis=0))
        timed(times, "rough line", edit.add_line, without, ends + 2)
        pieces = timed(times, "split", edit.split, result, ends.mean(axis=0), k)
        timed(times, "merge", edit.merge, pieces, [k, pieces.ids[-1]])
        moved = timed(times, "move", edit.move, result, k, ends + 1)
        timed(times, "refit", edit.refit, moved)
        timed(times, "class or note", edit.annotate, result, k, note="seen")
        timed(times, "filter", edit.filter_segments, result, length=(25, None))
    timed(times, "save", save_result, moved, path, overwrite=True)
    timed(times, "reopen", load_result, path)
    return times


def widget(mask: np.ndarray, path: Path) -> Times:
    """Each time runs until the layers and the widget are up to date, without the next frame."""
    times, viewer = defaultdict(list), napari.Viewer(show=False)
    lines, _ = detect_layer(viewer, viewer.add_image(mask))
    panel, image = EditWidget(viewer), viewer.layers[0]
    tools, document = panel.tools, panel.tools.document
    document.select(np.array([0]))
    timed(times, "first edit (indexes the points)", tools.delete)
    for k, ends in targets(detect(mask)):
        document.select(np.array([k]))
        timed(times, "delete", tools.delete)
        timed(times, "click to add", tools.add_at, ends.mean(axis=0))
        timed(times, "undo", tools.undo)
        timed(times, "rough line", tools.add_line, ends + 2)
        before = measure_layer(lines, image)
        timed(times, "measure everything", getattr, before, "table")
        timed(times, "split", tools.split, ends.mean(axis=0))
        after = measure_layer(lines, image).following(before)
        timed(times, "measure after an edit", getattr, after, "table")
        document.select(document.result.ids[-2:])
        timed(times, "merge", tools.merge)
        timed(times, "class or note", tools.annotate, document.selected, note="seen")
        lines.data[-1][:] += 1  # as a drag leaves it
        timed(times, "move", lines.events.data, action="changed")
        timed(times, "refit", tools.refit)
        slider = panel.filters.sliders["length"]
        slider.setValue((25, slider.maximum()))
        timed(times, "filter", panel.filters.apply)
        panel.show_all.native.click()
        while len(document.past) > 1:  # so that each refit has one edit to work round
            document.undo()
    timed(times, "save", save_layer, lines, path, overwrite=True)
    timed(times, "reopen", lambda: [viewer.add_layer(layer) for layer in load_layers(path)])
    viewer.close()
    return times


def main() -> None:
    masks = {side: field(np.random.default_rng(0), side).mask for side in SIDES}
    columns = {}
    with TemporaryDirectory() as folder:
        path = Path(folder, "a.segments")
        functions(masks[SIDES[0]], path)  # loads the kernels
        for way in (functions, widget):
            for side, mask in masks.items():
                times = way(mask, path)
                columns[f"{way.__name__} {side}"] = {k: np.median(v) for k, v in times.items()}
    print("Median milliseconds\n")
    print(pd.DataFrame(columns).to_markdown(floatfmt=".1f"))


if __name__ == "__main__":
    main()
