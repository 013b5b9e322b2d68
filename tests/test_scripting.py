"""What scripts and the command see: empty and awkward arrays, imports, samples, the demo."""

import os
import subprocess
import sys
from functools import partial
from hashlib import sha256
from http.server import HTTPServer, SimpleHTTPRequestHandler
from threading import Thread

import numpy as np
import pandas as pd
import pooch
import pytest
from npe2 import PluginManifest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from napari_line_segments import cli, detect, detect_points, samples
from napari_line_segments.plugin import detect_layer
from napari_line_segments.plugin import samples as menu

LINE = [[(20, 9.5), (20, 50.5)]]


@pytest.mark.parametrize("count", [0, 1, 2, 64 * 64])
def test_too_little_or_too_much_gives_an_empty_result(line, count):
    result = detect((np.arange(64 * 64) < count).reshape(64, 64))
    assert result.segments.shape == (0, 2, 2)
    assert result.memberships.shape == (len(result.points), 0)
    assert result.table().to_csv(index=False).strip() == ",".join(detect(line).table())


def test_a_mask_and_its_points_give_the_same_segment(line):
    assert_allclose(np.sort(detect(line).segments, axis=1), LINE, atol=0.1)
    assert_allclose(np.sort(detect_points(np.argwhere(line)).segments, axis=1), LINE, atol=1)


@pytest.mark.parametrize("fill", [np.nan, -200])
def test_a_missing_frame_round_a_big_endian_image_makes_no_line(line, fill):
    image = np.pad(line[5:-5, 5:-5].astype(float), 5, constant_values=fill).astype(">f4")
    image.flags.writeable = False
    before = image.copy()
    for result in (detect(image, exclude=image == -200), detect(np.ma.masked_less(image, 0))):
        assert_allclose(np.sort(result.segments, axis=1), LINE, atol=1)
        assert len(result.points) == 41
    assert_array_equal(image, before)


@pytest.mark.parametrize(
    ("code", "unwanted"),
    [
        ("lines.detect(mask)", "napari qtpy PyQt6 pandas matplotlib"),
        (
            "from napari.components import ViewerModel; viewer = ViewerModel();"
            "from napari_line_segments.plugin import detect_layer;"
            "detect_layer(viewer, viewer.add_image(mask))",
            "napari.qt napari_line_segments.plugin.widgets",
        ),
    ],
)
def test_scripts_need_no_display_and_import_no_more_than_they_use(code, unwanted):
    start = "import sys, numpy, napari_line_segments as lines; mask = numpy.eye(40, dtype=bool)"
    env = {k: v for k, v in os.environ.items() if "DISPLAY" not in k}
    command = [sys.executable, "-c", f"{start}; {code}; print(*sys.modules)"]
    modules = subprocess.check_output(command, env=env, text=True).split()
    assert not set(modules) & set(unwanted.split())


def test_the_installed_manifest_names_real_commands():
    manifest = PluginManifest.from_distribution("napari-line-segments")
    manifest.validate_imports()
    names = {w.display_name for w in manifest.contributions.widgets}
    assert names == {"Detect line segments", "Edit segments", "Measure segments", "Track segments"}


@pytest.mark.parametrize(("sample", "count"), [(menu.spicules, 36), (menu.drawing, 27)])
def test_generated_samples_give_about_what_was_drawn(model, sample, count):
    [(data, arguments, _)] = sample()
    shapes, _ = detect_layer(model, model.add_image(data, **arguments))
    assert len(shapes.data) == pytest.approx(count, abs=2)


def test_the_real_frame_is_checked_cached_and_credited(tmp_path, monkeypatch, line, model):
    frame = np.uint8(np.where(line, 40, 120) + np.random.default_rng(0).integers(2, size=(64, 64)))
    Image.fromarray(frame).save(tmp_path / "frame.png")
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(pooch, "os_cache", lambda name: tmp_path / name)
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/frame.png"
        monkeypatch.setattr(samples, "HALPHA_URL", url)
        with pytest.raises(ValueError, match="SHA256"):
            menu.halpha()
        digest = sha256((tmp_path / "frame.png").read_bytes()).hexdigest()
        monkeypatch.setattr(samples, "HALPHA_SHA256", digest)
        menu.halpha()
        server.shutdown()
    [(image, arguments, _)] = menu.halpha()
    assert_array_equal(image, frame)
    assert "Jiang et al. 2021" in arguments["metadata"]["credit"]
    shapes, _ = detect_layer(model, model.add_image(image, **arguments))
    assert shapes.features.length.tolist() == pytest.approx([41], abs=1)
    assert "dark lines" in shapes.metadata["detection"].notices[0]


def test_the_demo_without_a_screen_writes_files_and_overwrites_none(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("napari_line_segments.cli.demo._has_screen", lambda: False)
    mine = tmp_path / "line-segments-demo.png"
    mine.write_text("mine")
    cli.main(["demo"])
    assert mine.read_text() == "mine"
    assert "line-segments-demo-2.csv" in capsys.readouterr().out
    table = pd.read_csv("line-segments-demo-2.csv", keep_default_na=False)
    pd.testing.assert_frame_equal(table, detect(samples.spicules()).table(), check_dtype=False)
    with Image.open("line-segments-demo-2.png") as picture:
        middle = 3 * (np.array([table.col0 + table.col1, table.row0 + table.row1])[:, 0] / 2 + 0.5)
        near = np.asarray(picture.crop((*(middle - 2), *(middle + 2))))
    assert (near == 255).all(axis=2).any()
