"""The widget and the command find the same segments with the same settings."""

import dask.array as da
import numpy as np
import pandas as pd
import pytest
import tifffile
from numpy.testing import assert_allclose

from napari_line_segments import Plsc, cli, detect_series
from napari_line_segments.io.settings import Search, save_settings
from napari_line_segments.plugin import detect_layer, detect_series_layer, series_of
from napari_line_segments.tiles import cutting

BAR = np.zeros((64, 160), bool)
BAR[19:22, 10:150] = True
COVER = np.zeros(BAR.shape, np.uint8)
COVER[40:] = 1
GREY = np.float32(10 * BAR + 50 * COVER + np.random.default_rng(0).normal(size=BAR.shape))
CASES = {
    "ink": (np.uint8(255 * ~BAR), {}),
    "grey": (GREY, {}),
    "values": (GREY, {"foreground": "high"}),
    "threshold": (-GREY, {"threshold": -5}),
    "lines": (GREY, {"foreground": "bright", "threshold": 9, "scales": (1, 2)}),
    "colour": (np.uint8(np.where(BAR[..., None], [200, 0, 0], [255, 255, 90])), {}),
}


@pytest.mark.parametrize("form", ["whole", "frames", "tiles"])
@pytest.mark.parametrize("case", CASES)
def test_saved_settings_give_the_same_segments(model, tmp_path, monkeypatch, form, case):
    image, settings = CASES[case]
    if form == "frames":
        image = np.stack([image, image[:, ::-1]])
    tifffile.imwrite(tmp_path / "in.tif", image)
    tifffile.imwrite(tmp_path / "cover.tif", COVER)
    if form == "tiles":
        monkeypatch.setattr("napari_line_segments.cli.inputs.MOST_AT_ONCE", 0)
        monkeypatch.setattr("napari_line_segments.plugin.layers.reading.MOST_UNTILED", 0)
        monkeypatch.setitem(cutting.SIDES, 2, 80)
        image = da.from_array(image, 50)
    save_settings(Plsc(), Search(**settings), tmp_path / "set.json")
    monkeypatch.chdir(tmp_path)
    words = "detect in.tif --out out --settings set.json --exclude cover.tif"
    assert cli.main(words.split()) == 0
    written = pd.read_csv("out/in.csv")

    layer, cover = model.add_image(image, rgb=case == "colour"), model.add_labels(COVER)
    search = detect_series_layer if form == "frames" else detect_layer
    lines, _ = search(model, layer, exclude=cover, **settings)
    shown = series_of(lines).table() if form == "frames" else lines.features
    columns = ["row0", "col0", "row1", "col1", "width"]
    assert_allclose(written[columns], shown[columns], rtol=1e-6)
    assert_allclose(written["length"], [140] * (1 + (form == "frames")), atol=4)


def test_what_a_series_excludes_has_no_say_in_its_threshold():
    series = detect_series(GREY[None], foreground="above", exclude=COVER)
    assert_allclose(series.table()["length"], [140], atol=1)
