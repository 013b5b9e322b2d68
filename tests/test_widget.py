"""Real clicks on the Detect widget."""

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
from qtpy.QtCore import QPoint, QPointF, Qt, QThreadPool
from qtpy.QtGui import QWheelEvent
from qtpy.QtWidgets import QAbstractButton, QAbstractSpinBox, QApplication, QComboBox, QLineEdit

from napari_line_segments import METHODS, Options, Plsc, detect, samples, searching
from napari_line_segments.fit.moves import births
from napari_line_segments.plugin.demo import PLUGIN, open_demo
from napari_line_segments.plugin.widgets import detect as widget_module
from napari_line_segments.progress import Progress

PATIENCE = 600_000  # ms; the first detection may have to compile


@pytest.fixture
def app(make_napari_viewer, qtbot):
    """A real viewer, which takes a second to make: the tests that can do without use `model`."""
    viewer = make_napari_viewer(show=True)
    manager = npe2.PluginManager.instance()
    if PLUGIN not in manager:
        manager.register(npe2.PluginManifest.from_distribution(PLUGIN))
    yield viewer
    wait_for_workers(qtbot)


def wait_for_workers(qtbot):
    qtbot.wait(20)
    pool = QThreadPool.globalInstance()
    qtbot.waitUntil(lambda: pool.activeThreadCount() == 0, timeout=PATIENCE)
    qtbot.wait(20)


def test_the_demo_ends_with_coloured_segments_on_the_canvas(app, qtbot):
    widget = open_demo(app)
    qtbot.waitUntil(lambda: widget.detect_button.enabled, timeout=PATIENCE)
    assert [x.name for x in app.layers] == ["spicules", "spicules points", "spicules segments"]
    picture = app.screenshot(flash=False)[..., :3]
    assert (np.ptp(picture, axis=2) > 100).mean() > 0.01


def test_docking_leaves_the_whole_image_in_view_unless_it_was_zoomed(app, qtbot):
    app.add_image(np.zeros((10, 400)))
    qtbot.wait(300)
    app.reset_view()
    app.window.add_plugin_dock_widget(PLUGIN, "Detect line segments")
    qtbot.wait(500)
    assert 400 * app.scene.camera.zoom <= app.canvas.size[1]
    app.scene.camera.zoom = 20
    app.window.add_plugin_dock_widget(PLUGIN, "Edit segments")
    qtbot.wait(500)
    assert app.scene.camera.zoom > 15


def test_the_viewer_outlives_the_removal_of_an_earlier_image():
    script = """
import napari, numpy as np
from qtpy.QtTest import QTest
viewer = napari.Viewer()
viewer.window.add_plugin_dock_widget("napari-line-segments", "Detect line segments")
for size in (200, 201, 202):
    earlier = list(viewer.layers)
    viewer.add_image(np.eye(size))
    QTest.qWait(250)
    for layer in earlier:
        viewer.layers.remove(layer)
    QTest.qWait(250)
    viewer.add_points(np.argwhere(np.eye(size)))
    viewer.add_shapes([[(50, 20), (50, 150)]], shape_type="line")
    QTest.qWait(250)
viewer.close()
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_the_button_gives_what_a_script_gives_every_time(model, widget, run, cross):
    mask = cross | (np.random.default_rng(0).random(cross.shape) < 0.01)
    source = model.add_image(mask)
    state = np.random.get_state()[1].copy()  # noqa: NPY002
    for _ in range(2):
        assert run().startswith("2 segments")
        assert len(model.layers) == 3
        assert model.layers[-1].features.equals(detect(mask).table())
    assert widget.layer.choices == (source,)
    assert (np.random.get_state()[1] == state).all()  # noqa: NPY002


def test_a_rerun_refills_its_layers_and_keeps_hand_edits(model, widget, run, cross, line):
    model.add_image(cross | line)
    run()
    *_, points, lines = model.layers
    widget.fit.limits["min_length"].value = "50"
    assert run().startswith("2 segments")
    assert list(model.layers[1:]) == [points, lines]
    assert lines.features.equals(detect(cross | line, Plsc(min_length=50)).table())
    assert (set(points.features["segment"]), len(lines.data)) == ({-1, 0, 1}, 2)
    lines.remove([0])
    for _ in range(2):  # into new layers, and then into the same
        assert run().startswith("1 segment")
        assert "Hand edits kept from the last run: 1." in widget.status.value
        assert (len(model.layers), len(model.layers[-1].data), lines.visible) == (5, 1, False)


def test_only_the_shown_frame_is_read_and_off_the_gui_thread(model, run, line):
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
    model.add_image(Stack(), contrast_limits=(0, 1), cache=False)
    model.dims.set_point(0, 7)
    reads.clear()
    threads.clear()
    run()
    assert reads == [7]
    assert threading.main_thread() not in threads
    assert_allclose(np.sort(model.layers[-1].data[0], 0), [(7, 20, 9.5), (7, 20, 50.5)], atol=0.1)


def test_errors_are_shown_and_detect_works_again(model, widget, run, line, qtbot):
    assert "no layer" in run()
    model.add_image(np.repeat(255 * (np.arange(64) < 40), 64).reshape(64, 64))
    assert "foreground to 'high' or 'low'" in run()
    model.add_image(line)
    for text, cause in [("-1", "greater than or equal to 0"), ("long", "valid number")]:
        widget.fit.limits["min_length"].value = text
        assert "Shortest length" in run()
        assert cause in widget.status.value
    widget.fit.limits["min_length"].value = ""
    widget.fit.limits["min_width"].value, widget.fit.limits["max_width"].value = "3", "2"
    assert "Least width 3.0 exceeds Greatest width 2.0" in run()
    assert len(model.layers) == 2
    widget.fit.limits["min_width"].value = ""
    assert run().startswith("1 segment: median length 41 px")
    qtbot.keyClicks(widget.fit.limits["min_length"].native, "50")
    assert run().startswith("No lines: the limits on length and width drop")


def test_a_runtime_error_does_not_lock_the_widget(model, run, line, monkeypatch):
    def fail(*args, **kwargs):
        raise RuntimeError("<b>lost</b>")

    monkeypatch.setattr(searching, "detect_steps", fail)
    model.add_image(line)
    assert run() == "Error: <b>lost</b>"


def test_an_empty_image_gets_a_plain_message(model, run):
    model.add_image(np.zeros((64, 64)))
    assert "no foreground" in run()
    assert len(model.layers[-1].data) == 0


def test_the_threshold_is_reported_and_can_be_set(model, widget, run, line):
    model.add_image(200 - 100 * line + np.eye(64))
    widget.inputs.foreground.value = "low"
    assert "values below" in run()
    widget.inputs.foreground.value, widget.inputs.threshold.value = "high", "200.5"
    assert "values above 200.5" in run()
    assert model.layers[-1].features.angle[0] == pytest.approx(-45)


def test_a_close_call_offers_the_other_sign_in_one_click(model, widget, run, line, qtbot):
    noise = np.random.default_rng(0).normal(size=line.shape)
    model.add_image(20.0 * line - 19.0 * np.roll(line, 20, axis=0) + noise)
    assert not widget.other_button.visible
    assert "nearly as well" in run()
    first = model.layers[-1].features.row0[0]
    assert widget.other_button.text == f"Find {'dark' if first < 30 else 'bright'} lines instead"
    widget.other_button.native.click()
    qtbot.waitUntil(lambda: widget.detect_button.enabled, timeout=20_000)
    assert abs(model.layers[-1].features.row0[0] - first) == pytest.approx(20, abs=1)
    assert widget.other_button.native.isHidden()


def test_controls_follow_the_layer_and_the_view(model, widget, run, line):
    stack = model.add_image(np.stack([0 * line, line, 0 * line]))
    assert widget.inputs.volume.visible
    assert not widget.inputs.volume.value
    model.dims.ndisplay = 3
    widget.inputs.exclude.value = model.add_labels(np.tile(np.arange(64) > 40, (64, 1)).astype(int))
    assert widget.layer.value is stack
    run()
    assert_allclose(model.layers[-1].features[["plane0", "length"]], [[1, 31]], atol=1)
    widget.layer.value = model.add_points(np.argwhere(line))
    assert not any(
        x.visible for x in (widget.inputs.volume, widget.inputs.threshold, widget.inputs.exclude)
    )
    assert run().startswith("1 segment")


def test_the_certainty_switch_recolours_now_and_later(model, widget, run, line):
    model.add_image(line)
    run()
    posterior = model.layers[1].face_color.copy()
    widget.certainty.native.click()
    for _ in range(2):
        assert_allclose(model.layers[1].face_color[20], (0.99, 0.91, 0.14, 1), atol=0.1)
        run()
    widget.certainty.native.click()
    assert len(model.layers) == 3
    assert_allclose(model.layers[1].face_color, posterior)


def test_the_wheel_changes_no_control(widget):
    box, place = widget.fit.method.native, QPointF(5, 5)
    still = Qt.MouseButton.NoButton, Qt.KeyboardModifier.NoModifier, Qt.ScrollPhase.NoScrollPhase
    QApplication.sendEvent(box, QWheelEvent(place, place, QPoint(), QPoint(0, -120), *still, False))
    assert widget.fit.method.value == "plsc"


def test_every_control_has_a_tooltip(widget):
    controls = widget.native.findChildren((QAbstractButton, QAbstractSpinBox, QComboBox, QLineEdit))
    controls = [x for x in controls if not isinstance(x.parent(), QAbstractSpinBox)]
    assert len(controls) > 12
    assert all(x.toolTip() for x in controls)


def test_a_new_method_gets_its_own_folded_controls(model, monkeypatch, line, qtbot):
    class Other(Options):
        count: int = Field(default=2000, gt=0, le=5000, title="Count", description="a")
        rate: float = Field(default=1e-9, title="Rate", description="b")
        start: Literal["grid", "random"] = Field(default="grid", title="Start", description="c")
        split: bool = Field(default=True, title="Split", description="d")

    seen = []
    monkeypatch.setitem(METHODS, "other", Other)
    monkeypatch.setattr(searching, "detect_steps", lambda _, *given, spacing: seen.append(given))
    model.add_image(line)
    widget = widget_module.DetectWidget(model)
    qtbot.addWidget(widget.native)
    widget.show()
    qtbot.waitUntil(lambda: widget.visible)
    assert not widget.fit.knobs["plsc"].visible
    widget.fit.unfold.native.click()
    widget.fit.method.value = "other"
    knobs = widget.fit.knobs["other"]
    assert [name for name, form in widget.fit.knobs.items() if form.visible] == ["other"]
    assert (knobs["count"].min, knobs["count"].max) == (1, 5000)
    knobs["start"].value, knobs["split"].value = "random", False
    widget.detect()
    qtbot.waitUntil(lambda: bool(seen))
    assert seen == [(Other(start="random", split=False), 0)]


@pytest.mark.parametrize(
    "how", ["cancel", "close the dock", "destroy it", "remove the source", "close the viewer"]
)
def test_a_stopped_run_leaves_nothing(app, click, qtbot, monkeypatch, how):
    widget = app.window.add_plugin_dock_widget(PLUGIN, "Detect line segments")[1]
    started, release, steps_taken = threading.Event(), threading.Event(), []
    real_steps = searching.detect_steps

    def stuck(*args, **kwargs):
        yield Progress("Seeding", 0.25)
        started.set()
        release.wait(60)
        for progress in real_steps(*args, **kwargs):
            steps_taken.append(progress)
            yield progress

    monkeypatch.setattr(searching, "detect_steps", stuck)
    source = app.add_image(np.random.default_rng(0).random((2048, 2048)) < 0.3)
    click(widget.detect_button)
    click(widget.detect_button)
    qtbot.waitUntil(lambda: started.is_set() and widget.progress.value == 25, timeout=PATIENCE)
    assert widget.progress.visible
    assert QThreadPool.globalInstance().activeThreadCount() == 1

    if how == "close the viewer":
        threading.Timer(1, release.set).start()  # closing may wait for the worker
        app.close()
    elif how == "close the dock":
        app.window.remove_dock_widget(widget.native)
        release.set()
    elif how == "destroy it":  # what the window's close button does
        with qtbot.waitSignal(widget.native.destroyed):
            widget.native.deleteLater()
        release.set()
    else:
        click(widget.cancel_button) if how == "cancel" else app.layers.remove(source)
        assert widget.detect_button.enabled
        assert widget.status.value.startswith("Cancelled")
        release.set()
    wait_for_workers(qtbot)
    assert len(steps_taken) == 1
    assert list(app.layers) == (
        [] if how in ("remove the source", "close the viewer") else [source]
    )


def test_the_compiling_notice_shows_while_any_of_our_kernels_compiles(
    model, widget, qtbot, monkeypatch, line
):
    release, real_steps = threading.Event(), searching.detect_steps

    def compiling(*args, **kwargs):
        with event.trigger_event("numba:compile", {"dispatcher": births}):
            release.wait(60)
        return (yield from real_steps(*args, **kwargs))

    monkeypatch.setattr(searching, "detect_steps", compiling)
    model.add_image(line)
    for _ in range(2):  # the second run starts during the compilation
        widget.cancel()
        widget.detect()
        qtbot.waitUntil(lambda: widget.status.value.startswith("Compiling"))
    release.set()
    qtbot.waitUntil(lambda: widget.status.value.startswith("1 segment"), timeout=PATIENCE)


@pytest.mark.parametrize("method", list(METHODS))
def test_each_method_can_be_cancelled_while_it_fits(model, widget, click, qtbot, method):
    source = model.add_image(np.tile(samples.spicules(), (3, 3)))
    widget.fit.method.value = method

    def cancel_once_begun(*_):
        if widget.progress.value > 0:
            click(widget.cancel_button)

    widget.progress.changed.connect(cancel_once_begun)
    click(widget.detect_button)
    qtbot.waitUntil(lambda: widget.detect_button.enabled, timeout=PATIENCE)
    wait_for_workers(qtbot)
    assert widget.status.value == "Cancelled."
    assert list(model.layers) == [source]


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


def test_our_widgets_open_as_tabs_and_fit_a_low_window_unfolded(app, qtbot):
    app.window.resize(1200, 700)
    for name in ("Detect line", "Edit", "Measure", "Track"):
        dock, widget = app.window.add_plugin_dock_widget(PLUGIN, f"{name} segments")
        if name == "Detect line":
            widget.inputs.limb.way.value, widget.fit.method.value = "typed values", "plsc-classic"
            widget.fit.unfold.value = True
        qtbot.waitUntil(lambda dock=dock: not dock.visibleRegion().isEmpty())
    assert len(dock.parentWidget().tabifiedDockWidgets(dock)) == 3
    assert dock.parentWidget().height() == 700
