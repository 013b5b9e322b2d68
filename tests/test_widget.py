"""Real clicks in a real viewer."""

import subprocess
import sys
import threading
from typing import Literal

import dask.array as da
import npe2
import numpy as np
import pytest
from numba.core import event
from numpy.testing import assert_allclose
from pydantic import Field
from qtpy.QtCore import Qt, QThreadPool
from qtpy.QtWidgets import QAbstractButton, QAbstractSpinBox, QComboBox, QLineEdit

from napari_line_segments import METHODS, Options, detect, samples
from napari_line_segments.foreground.scanning import scan
from napari_line_segments.plugin.demo import open_demo
from napari_line_segments.plugin.search import job as job_module
from napari_line_segments.plugin.widgets import detect as widget_module
from napari_line_segments.progress import Progress

PATIENCE = 600_000  # ms; the first detection may have to compile


@pytest.fixture
def viewer(make_napari_viewer, qtbot):
    viewer = make_napari_viewer(show=True)
    manager = npe2.PluginManager.instance()
    if "napari-line-segments" not in manager:
        manager.register(npe2.PluginManifest.from_distribution("napari-line-segments"))
    yield viewer
    wait_for_workers(qtbot)


@pytest.fixture
def widget(viewer):
    return viewer.window.add_plugin_dock_widget("napari-line-segments", "Detect line segments")[1]


@pytest.fixture
def click(qtbot):
    return lambda button: qtbot.mouseClick(button.native, Qt.MouseButton.LeftButton)


@pytest.fixture
def run(widget, click, qtbot):
    def press_and_wait():
        click(widget.detect_button)
        qtbot.waitUntil(lambda: widget.detect_button.enabled, timeout=PATIENCE)
        return widget.status.value

    return press_and_wait


def wait_for_workers(qtbot):
    qtbot.wait(20)
    pool = QThreadPool.globalInstance()
    qtbot.waitUntil(lambda: pool.activeThreadCount() == 0, timeout=PATIENCE)
    qtbot.wait(20)


def test_the_demo_ends_with_coloured_segments_on_the_canvas(viewer, qtbot):
    widget = open_demo(viewer)
    qtbot.waitUntil(lambda: widget.detect_button.enabled, timeout=PATIENCE)
    assert [x.name for x in viewer.layers] == ["spicules", "spicules points", "spicules segments"]
    picture = viewer.screenshot(flash=False)[..., :3]
    assert (np.ptp(picture, axis=2) > 100).mean() > 0.01


def test_the_button_gives_what_a_script_gives_every_time(viewer, widget, run, cross):
    mask = cross | (np.random.default_rng(0).random(cross.shape) < 0.01)
    source = viewer.add_image(mask)
    state = np.random.get_state()[1].copy()  # noqa: NPY002
    for _ in range(2):
        assert run().startswith("2 segments")
        assert len(viewer.layers) == 3
        assert viewer.layers[-1].features.equals(detect(mask).table())
    assert widget.layer.choices == (source,)
    assert (np.random.get_state()[1] == state).all()  # noqa: NPY002


def test_only_the_shown_frame_is_read_and_off_the_gui_thread(viewer, run, line):
    reads = []

    def read(block_id=None):
        reads.append(block_id[0])
        return line[None] & (block_id[0] == 7)

    class Stack:
        frames = da.map_blocks(read, chunks=((1,) * 1000, 64, 64), meta=np.empty((0, 0, 0), bool))
        shape, dtype, ndim, size = frames.shape, frames.dtype, 3, frames.size

        def __getitem__(self, key):
            threads.append(threading.current_thread())
            return self.frames[key]

    threads = []
    viewer.add_image(Stack(), contrast_limits=(0, 1), cache=False)
    viewer.dims.set_point(0, 7)
    reads.clear()
    threads.clear()
    run()
    assert reads == [7]
    assert threading.main_thread() not in threads
    assert_allclose(np.sort(viewer.layers[-1].data[0], 0), [(7, 20, 9.5), (7, 20, 50.5)], atol=0.1)


def test_errors_are_shown_and_detect_works_again(viewer, widget, run, line, qtbot):
    assert "no layer" in run()
    viewer.add_image(np.repeat(255 * (np.arange(64) < 40), 64).reshape(64, 64))
    assert "foreground to 'high' or 'low'" in run()
    viewer.add_image(line)
    for text, cause in [("-1", "greater than or equal to 0"), ("long", "valid number")]:
        widget.limits["min_length"].value = text
        assert "Shortest length" in run()
        assert cause in widget.status.value
    widget.limits["min_length"].value = ""
    widget.limits["min_width"].value, widget.limits["max_width"].value = "3", "2"
    assert "Least width 3.0 exceeds Greatest width 2.0" in run()
    assert len(viewer.layers) == 2
    widget.limits["min_width"].value = ""
    assert run().startswith("1 segment: median length 41 px")
    qtbot.keyClicks(widget.limits["min_length"].native, "50")
    assert run() == "No segments found."


def test_a_runtime_error_does_not_lock_the_widget(viewer, run, line, monkeypatch):
    def fail(*args, **kwargs):
        raise RuntimeError("<b>lost</b>")

    monkeypatch.setattr(job_module, "detect_steps", fail)
    viewer.add_image(line)
    assert run() == "Error: <b>lost</b>"


def test_an_empty_image_gets_a_plain_message(viewer, run):
    viewer.add_image(np.zeros((64, 64)))
    assert "no foreground" in run()
    assert len(viewer.layers[-1].data) == 0


def test_the_threshold_is_reported_and_can_be_set(viewer, widget, run, line):
    viewer.add_image(200 - 100 * line + np.eye(64))
    assert "values below" in run()
    widget.inputs.foreground.value, widget.inputs.threshold.value = "high", "200.5"
    assert "values above 200.5" in run()
    assert viewer.layers[-1].features.angle[0] == pytest.approx(-45)


def test_controls_follow_the_layer_and_the_view(viewer, widget, run, line):
    stack = viewer.add_image(np.stack([0 * line, line, 0 * line]))
    assert widget.inputs.volume.visible
    assert not widget.inputs.volume.value
    viewer.dims.ndisplay = 3
    widget.inputs.exclude.value = viewer.add_labels(
        np.tile(np.arange(64) > 40, (64, 1)).astype(int)
    )
    assert widget.layer.value is stack
    run()
    assert_allclose(viewer.layers[-1].features[["plane0", "length"]], [[1, 31]], atol=1)
    widget.layer.value = viewer.add_points(np.argwhere(line))
    assert not any(
        x.visible for x in (widget.inputs.volume, widget.inputs.threshold, widget.inputs.exclude)
    )
    assert run().startswith("1 segment")


def test_the_certainty_switch_recolours_now_and_later(viewer, widget, run, line):
    viewer.add_image(line)
    run()
    posterior = viewer.layers[1].face_color.copy()
    widget.certainty.native.click()
    for _ in range(2):
        assert_allclose(viewer.layers[1].face_color[20], (0.99, 0.91, 0.14, 1), atol=0.1)
        run()
    widget.certainty.native.click()
    assert len(viewer.layers) == 3
    assert_allclose(viewer.layers[1].face_color, posterior)


def test_every_control_has_a_tooltip(widget):
    controls = widget.native.findChildren((QAbstractButton, QAbstractSpinBox, QComboBox, QLineEdit))
    controls = [x for x in controls if not isinstance(x.parent(), QAbstractSpinBox)]
    assert len(controls) > 12
    assert all(x.toolTip() for x in controls)


def test_a_new_method_gets_its_own_folded_controls(viewer, monkeypatch, line, qtbot):
    class Other(Options):
        count: int = Field(default=2000, gt=0, le=5000, title="Count", description="a")
        rate: float = Field(default=1e-9, title="Rate", description="b")
        start: Literal["grid", "random"] = Field(default="grid", title="Start", description="c")
        split: bool = Field(default=True, title="Split", description="d")

    seen = []
    monkeypatch.setitem(METHODS, "other", Other)
    monkeypatch.setattr(job_module, "detect_steps", lambda _, *given, **__: seen.append(given))
    viewer.add_image(line)
    widget = widget_module.DetectWidget(viewer)
    viewer.window.add_dock_widget(widget)
    qtbot.waitUntil(lambda: widget.visible)
    assert not widget.knobs["plsc"].visible
    widget.unfold.native.click()
    widget.method.value = "other"
    knobs = widget.knobs["other"]
    assert [name for name, form in widget.knobs.items() if form.visible] == ["other"]
    assert (knobs["count"].min, knobs["count"].max) == (1, 5000)
    knobs["start"].value, knobs["split"].value = "random", False
    widget.detect()
    qtbot.waitUntil(lambda: bool(seen))
    assert seen == [(Other(start="random", split=False), 0)]


@pytest.mark.parametrize(
    "how", ["cancel", "close the dock", "destroy it", "remove the source", "close the viewer"]
)
def test_a_stopped_run_leaves_nothing(viewer, widget, click, qtbot, monkeypatch, how):
    started, release, steps_taken = threading.Event(), threading.Event(), []
    real_steps = job_module.detect_steps

    def stuck(*args, **kwargs):
        yield Progress("Seeding", 0.25)
        started.set()
        release.wait(60)
        for progress in real_steps(*args, **kwargs):
            steps_taken.append(progress)
            yield progress

    monkeypatch.setattr(job_module, "detect_steps", stuck)
    source = viewer.add_image(np.random.default_rng(0).random((2048, 2048)) < 0.3)
    click(widget.detect_button)
    click(widget.detect_button)
    qtbot.waitUntil(lambda: started.is_set() and widget.progress.value == 25, timeout=PATIENCE)
    assert widget.progress.visible
    assert QThreadPool.globalInstance().activeThreadCount() == 1

    if how == "close the viewer":
        threading.Timer(1, release.set).start()  # closing may wait for the worker
        viewer.close()
    elif how == "close the dock":
        viewer.window.remove_dock_widget(widget.native)
        release.set()
    elif how == "destroy it":  # what the window's close button does
        with qtbot.waitSignal(widget.native.destroyed):
            widget.native.deleteLater()
        release.set()
    else:
        click(widget.cancel_button) if how == "cancel" else viewer.layers.remove(source)
        assert widget.detect_button.enabled
        assert widget.status.value.startswith("Cancelled")
        release.set()
    wait_for_workers(qtbot)
    assert len(steps_taken) == 1
    assert list(viewer.layers) == (
        [] if how in ("remove the source", "close the viewer") else [source]
    )


def test_the_compiling_notice_shows_while_any_of_our_kernels_compiles(
    viewer, widget, qtbot, monkeypatch, line
):
    release, real_steps = threading.Event(), job_module.detect_steps

    def compiling(*args, **kwargs):
        with event.trigger_event("numba:compile", {"dispatcher": scan}):
            release.wait(60)
        return (yield from real_steps(*args, **kwargs))

    monkeypatch.setattr(job_module, "detect_steps", compiling)
    viewer.add_image(line)
    for _ in range(2):  # the second run starts during the compilation
        widget.cancel()
        widget.detect()
        qtbot.waitUntil(lambda: widget.status.value.startswith("Compiling"))
    release.set()
    qtbot.waitUntil(lambda: widget.status.value.startswith("1 segment"), timeout=PATIENCE)


@pytest.fixture
def preview(viewer, widget, qtbot):
    def settled():
        qtbot.waitUntil(lambda: not widget.inputs.is_previewing, timeout=PATIENCE)
        shown = viewer.layers["foreground preview"].data
        return shown[viewer.dims.current_step[: shown.ndim - 2]]

    widget.inputs.live.native.click()
    return settled


def test_the_preview_follows_the_settings_and_the_plane(viewer, widget, preview, run, line, qtbot):
    noise = np.random.default_rng(0).normal(size=(2, 64, 64))
    source = viewer.add_image(np.stack([20 * line, 20 * line.T]) + noise + np.arange(64))
    for plane, expected in enumerate([line, line.T]):
        viewer.dims.set_point(0, plane)
        assert preview()[expected].all()
        assert preview().sum() < 1.5 * line.sum()
    assert "bright lines" in widget.inputs.status.value
    assert viewer.layers.selection.active is source
    assert widget.layer.choices == (source,)
    shown = preview()
    run()
    assert_allclose(viewer.layers[-2].data[:, 1:], np.argwhere(shown))
    widget.inputs.foreground.value, widget.inputs.threshold.value = "high", "30"
    assert (preview() == (source.data[1] > 30)).all()
    widget.inputs.foreground.value = "dark"
    assert widget.inputs.threshold.value == ""
    assert not preview().any()
    widget.inputs.live.native.click()
    qtbot.waitUntil(lambda: "foreground preview" not in viewer.layers)


def test_deleting_the_preview_turns_it_off(viewer, widget, preview, line):
    viewer.add_image(line)
    preview()
    del viewer.layers["foreground preview"]
    assert not widget.inputs.live.value


def test_the_search_keeps_to_a_drawn_region(viewer, widget, preview, run, click, line):
    viewer.add_image(line | np.roll(line, 25, axis=0), scale=(2, 2), translate=(5, 9), units="um")
    widget.inputs.unfold.native.click()
    click(widget.inputs.draw)
    region = viewer.layers.selection.active
    assert (region.name, region.mode) == ("region", "add_polygon")
    assert "draw a polygon" in run()
    region.add_polygons(np.array([(35, -5), (35, 70), (60, 30)]))
    region.add_rectangles(np.array([(40, 0), (50, 63)]))
    assert preview()[[20, 45, 40], 30].tolist() == [2, 1, 0]
    assert run().startswith("1 segment")
    assert viewer.layers[-1].features.row0[0] == pytest.approx(95)


def test_the_search_keeps_to_a_band_above_the_limb(viewer, widget, run, line):
    viewer.add_image(line, scale=(0.5, 0.5), units="arcsec")
    limb = widget.inputs.limb
    limb.way.value = "from the FITS header"
    assert "no FITS header" in run()
    limb.way.value = "typed values"
    for control, text in zip(limb.circle, ("20", "-980", "1000"), strict=True):
        control.value = text
    widget.inputs.heights["high"].value = "10"
    run()
    assert_allclose(viewer.layers[1].data[:, 1], np.arange(20, 41))


@pytest.mark.parametrize("method", list(METHODS))
def test_each_method_can_be_cancelled_while_it_fits(viewer, widget, click, qtbot, method):
    source = viewer.add_image(np.tile(samples.spicules(), (3, 3)))
    widget.method.value = method

    def cancel_once_begun(*_):
        if widget.progress.value > 0:
            click(widget.cancel_button)

    widget.progress.changed.connect(cancel_once_begun)
    click(widget.detect_button)
    qtbot.waitUntil(lambda: widget.detect_button.enabled, timeout=PATIENCE)
    wait_for_workers(qtbot)
    assert widget.status.value == "Cancelled."
    assert list(viewer.layers) == [source]


def test_widgets_can_be_collected():
    """In a process of its own, since the fault is an abort."""
    script = """
import gc, weakref
from napari.components import ViewerModel
from napari_line_segments.plugin.widgets.edit import EditWidget
from napari_line_segments.plugin.widgets.detect import DetectWidget

for kind in (DetectWidget, EditWidget):
    widget = weakref.ref(kind(ViewerModel()))
    gc.collect()
    gc.collect()
print("alive")
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stdout.strip(), "Traceback" in done.stderr) == (0, "alive", False)


def test_our_widgets_open_as_tabs_and_leave_the_window_its_size(viewer, widget, qtbot):
    viewer.window.resize(1200, 850)
    for name in ("Edit segments", "Measure segments"):
        dock, _ = viewer.window.add_plugin_dock_widget("napari-line-segments", name)
        qtbot.waitUntil(lambda dock=dock: not dock.visibleRegion().isEmpty())
    assert len(dock.parentWidget().tabifiedDockWidgets(dock)) == 2
    assert dock.parentWidget().height() == 850
