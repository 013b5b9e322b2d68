"""The Detect widget's preview of the foreground, and the places that it keeps a search to."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

PATIENCE = 600_000  # ms; the first preview may have to compile


@pytest.fixture
def preview(model, widget, qtbot):
    def settled():
        qtbot.waitUntil(lambda: not widget.inputs.is_previewing, timeout=PATIENCE)
        shown = model.layers["foreground preview"].data
        return shown[model.dims.current_step[: shown.ndim - 2]]

    widget.inputs.live.native.click()
    return settled


def test_the_preview_follows_the_settings_and_the_plane(model, widget, preview, run, line, qtbot):
    noise = np.random.default_rng(0).normal(size=(2, 64, 64))
    source = model.add_image(np.stack([20 * line, 20 * line.T]) + noise + np.arange(64))
    for plane, expected in enumerate([line, line.T]):
        model.dims.set_point(0, plane)
        assert preview()[expected].all()
        assert preview().sum() < 1.5 * line.sum()
    assert "bright lines" in widget.inputs.status.value
    assert model.layers.selection.active is source
    assert widget.layer.choices == (source,)
    shown = preview()
    run()
    assert_allclose(model.layers[-2].data[:, 1:], np.argwhere(shown))
    widget.inputs.foreground.value, widget.inputs.threshold.value = "high", "30"
    assert (preview() == (source.data[1] > 30)).all()
    widget.inputs.foreground.value = "dark"
    assert widget.inputs.threshold.value == ""
    assert not preview().any()
    widget.inputs.live.native.click()
    qtbot.waitUntil(lambda: "foreground preview" not in model.layers)


def test_deleting_the_preview_turns_it_off(model, widget, preview, line):
    model.add_image(line)
    preview()
    del model.layers["foreground preview"]
    assert not widget.inputs.live.value


def test_the_search_keeps_to_a_drawn_region(model, widget, preview, run, line):
    model.add_image(line | np.roll(line, 25, axis=0), scale=(2, 2), translate=(5, 9), units="um")
    widget.inputs.unfold.native.click()
    widget.inputs.draw.native.click()
    region = model.layers.selection.active
    assert (region.name, region.mode) == ("region", "add_polygon")
    assert "draw a polygon" in run()
    region.add_polygons(np.array([(35, -5), (35, 70), (60, 30)]))
    region.add_rectangles(np.array([(40, 0), (50, 63)]))
    assert preview()[[20, 45, 40], 30].tolist() == [2, 1, 0]
    assert run().startswith("1 segment")
    assert model.layers[-1].features.row0[0] == pytest.approx(95)


def test_the_search_keeps_to_a_band_above_the_limb(model, widget, run, line):
    model.add_image(line, scale=(0.5, 0.5), units="arcsec")
    limb = widget.inputs.limb
    limb.way.value = "from the FITS header"
    assert "no FITS header" in run()
    limb.way.value = "typed values"
    for control, text in zip(limb.circle, ("20", "-980", "1000"), strict=True):
        control.value = text
    widget.inputs.heights["high"].value = "10"
    run()
    assert_allclose(model.layers[1].data[:, 1], np.arange(20, 41))
