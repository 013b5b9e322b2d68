"""A huge chunked layer is searched tile by tile."""

import dask.array as da
import numpy as np
import pytest
import zarr
from numpy.testing import assert_allclose

from napari_line_segments import detect, edit, find_foreground
from napari_line_segments.measure.solar import Limb
from napari_line_segments.plugin import detect_layer, load_layers, save_layer
from napari_line_segments.plugin.layers import reading
from napari_line_segments.plugin.layers.document import document_of
from napari_line_segments.plugin.measuring import measure_layer
from napari_line_segments.plugin.widgets.edit_tools import Tools


@pytest.fixture
def mask(monkeypatch):
    """Two tiles, which cannot be read whole. Row 20 is 2200 long, and row 50 is 200."""
    monkeypatch.setattr(reading, "MOST_UNTILED", 10_000)
    monkeypatch.setattr(reading, "MAX_PIXELS", 100_000)
    mask = np.zeros((64, 2400), bool)
    mask[19:22, 100:2300] = mask[49:52, 1500:1700] = True
    return mask


def lazy(array):
    return da.from_array(array, 500)


def grey(mask):
    image = 5 * mask + np.random.default_rng(0).random(mask.shape)
    image[:, 900:910] = np.nan
    return image


@pytest.mark.parametrize(
    ("add", "settings"),
    [
        (lambda m, x: m.add_image(zarr.array(np.uint8(255 * ~x), chunks=(64, 500))), {}),
        (lambda m, x: m.add_labels(lazy(np.stack([x] * 3) * np.arange(1, 2401))), {}),
        (lambda m, x: m.add_image(lazy(grey(x))), {"foreground": "high", "threshold": 3}),
        (lambda m, x: m.add_image(lazy(grey(x))), {}),
    ],
    ids=["ink in zarr", "a plane of labels", "grey", "grey, left open"],
)
def test_segments_come_whole_and_with_no_points(model, mask, add, settings):
    lines, points = detect_layer(model, add(model, mask), **settings)
    assert_allclose(sorted(lines.features["length"]), [200, 2200], atol=1)
    assert len(points.data) == 0
    assert "tile by tile" in " ".join(lines.metadata["detection"].notices)


def test_the_search_keeps_to_its_part_in_every_tile(model, mask):
    image = model.add_image(lazy(mask))
    area = model.add_shapes([[(0, 1100), (63, 2200)]], shape_type="rectangle")
    cover = model.add_labels(np.ones((1, 1), int), scale=(20, 100), translate=(50, 1649.5))
    band = {"limb": Limb((30, -9000), 9000), "heights": (0, 2100)}
    lines, _ = detect_layer(model, image, within=area, exclude=cover, **band)
    ends = lines.features.sort_values("row0")[["col0", "col1"]]
    assert_allclose(np.sort(ends), [(1100, 2100), (1500, 1600)], atol=1)


def test_it_is_measured_edited_and_saved_unread(model, mask, tmp_path):
    image = model.add_image(lazy(mask))
    lines, _ = detect_layer(model, image)
    assert lines.features.equals(detect(lazy(mask)).table())
    result = lines.metadata["detection"]
    longest = edit.filter_segments(result, length=(1000, None)).visible()
    assert longest.angle_errors.tolist() == [result.angle_errors[0]]
    assert_allclose(measure_layer(lines, image).table["fwhm"], 3, atol=0.1)
    document_of(lines).apply(edit.delete, 1)
    Tools(model, lines, print).add_at(np.array([50, 1600.0]))
    [again] = load_layers(save_layer(lines, tmp_path / "a.segments"))
    assert_allclose(again.features["length"], [2200, 200], atol=2)


def test_lines_are_found_in_tiles_as_in_the_whole(model, mask):
    image = mask * 8 + np.random.default_rng(0).normal(size=mask.shape) + np.arange(2400) / 50
    lines, _ = detect_layer(model, model.add_image(lazy(image)), foreground="bright")
    whole = detect(find_foreground(image, "bright"))
    assert_allclose(sorted(whole.table()["length"]), [200, 2200], atol=5)
    assert_allclose(sorted(lines.features["length"]), sorted(whole.table()["length"]), atol=1)


def test_only_searched_pixels_decide_the_threshold(model, mask):
    image = grey(mask)
    image[:, :1000] *= 100
    image[:, 2200:] *= 100
    area = model.add_shapes([[(0, 1100), (63, 2399)]], shape_type="rectangle")
    cover = model.add_labels(np.ones((1, 1), int), scale=(200, 200), translate=(0, 2299.5))
    image = model.add_image(lazy(image))
    lines, _ = detect_layer(model, image, foreground="high", within=area, exclude=cover)
    assert_allclose(sorted(lines.features["length"]), [200, 1100], atol=1)


def test_colour_is_read_whole_or_refused(model, mask):
    with pytest.raises(ValueError, match=r"64 x 2400 pixels.*crop.*not in colour"):
        detect_layer(model, model.add_image(lazy(np.uint8(np.dstack([mask] * 3))), rgb=True))
