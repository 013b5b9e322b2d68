"""Settings go from the widget to the command, and back to the widget."""

import numpy as np
import pandas as pd
import pytest
import tifffile
from numpy.testing import assert_allclose
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QFileDialog

from napari_line_segments import cli
from napari_line_segments.io.settings import load_settings
from napari_line_segments.plugin.widgets.detect import DetectWidget
from napari_line_segments.plugin.widgets.limb_form import TYPED


@pytest.fixture
def press(qtbot, monkeypatch):
    def press(button, path):
        for dialog in ("getSaveFileName", "getOpenFileName"):
            monkeypatch.setattr(QFileDialog, dialog, lambda *_: (str(path), ""))
        qtbot.mouseClick(button.native, Qt.MouseButton.LeftButton)

    return press


@pytest.fixture
def image():
    """Long and short bright bars, a long faint one, and a long bright one near the bottom."""
    image = np.random.default_rng(0).normal(size=(100, 100)).astype(np.float32)
    image[10:13, 10:90] = image[30:33, 10:30] = image[90:93, 10:90] = 100
    image[50:53, 10:90] = 40
    return image


@pytest.fixture
def widget(model, image, qtbot):
    model.add_image(image, scale=(0.5, 0.5), units=("um", "um"))
    widget = DetectWidget(model)
    qtbot.addWidget(widget.native)
    form = widget.inputs
    form.foreground.value, form.threshold.value = "high", "60"
    form.limb.way.value, form.heights["low"].value = TYPED, "10"
    for control, value in zip(form.limb.circle, ("1100", "50", "1000"), strict=True):
        control.value = value
    widget.fit.limits["min_length"].value, widget.fit.seed.value = "15", 7
    return widget


def test_the_command_finds_what_the_widget_does(widget, model, image, press, qtbot, tmp_path):
    press(widget.settings.save_button, tmp_path / "mine")
    widget.detect()
    qtbot.waitUntil(lambda: widget.detect_button.enabled, timeout=600_000)
    [shown] = (x.features for x in model.layers if "length" in getattr(x, "features", ()))
    tifffile.imwrite(tmp_path / "bars.tif", image)
    words = [tmp_path / "bars.tif", "--out", tmp_path, "--settings", tmp_path / "mine.json"]
    assert cli.main(["detect", *map(str, words)]) == 0
    table, columns = pd.read_csv(tmp_path / "bars.csv"), ["row0", "col0", "length", "width"]
    assert_allclose(table[["row0", "length"]], [[5.5, 40]], atol=0.1)
    assert_allclose(table[columns], shown[columns])


def test_loading_sets_every_control(widget, model, press, qtbot, tmp_path):
    widget.fit.method.value, widget.fit.knobs["dpm"]["sweeps"].value = "dpm", 50
    press(widget.settings.save_button, tmp_path / "first.json")
    fresh = DetectWidget(model)
    qtbot.addWidget(fresh.native)
    press(fresh.settings.load_button, tmp_path / "first.json")
    assert fresh.status.value == "Loaded first.json."
    press(fresh.settings.save_button, tmp_path / "second.json")
    assert load_settings(tmp_path / "second.json") == load_settings(tmp_path / "first.json")
    model.layers[0].scale = (1, 1)
    press(fresh.settings.load_button, tmp_path / "first.json")
    assert "another scale" in fresh.status.value


@pytest.mark.parametrize("axis", [None, 0, 2])
def test_a_stack_saves_its_time_axis_and_labels_mean_non_zero(model, press, qtbot, tmp_path, axis):
    units, scale = (np.roll(x, axis or 0).tolist() for x in (["min", "um", "um"], [0.5, 2, 3]))
    model.add_labels(np.zeros((9, 9, 9), int), scale=scale, units=units)
    widget = DetectWidget(model)
    qtbot.addWidget(widget.native)
    widget.inputs.frames.show(axis)
    press(widget.settings.save_button, tmp_path / "stack.json")
    search = load_settings(tmp_path / "stack.json")[1]
    assert (search.time_axis, search.cadence, search.spacing) == (axis, 30, (2, 3))
    assert (search.foreground, search.threshold) == ("high", 0)
    widget.inputs.frames.show(0 if axis is None else None)
    press(widget.settings.load_button, tmp_path / "stack.json")
    assert widget.inputs.frames.time_axis == axis


def test_a_file_that_holds_no_settings_is_named_and_kept(widget, press, tmp_path, replies):
    replies.append("No")
    (tmp_path / "mine.json").write_text("mine")
    press(widget.settings.save_button, tmp_path / "mine")
    press(widget.settings.load_button, tmp_path / "mine.json")
    assert "is not JSON" in widget.status.value
    assert (tmp_path / "mine.json").read_text() == "mine"
