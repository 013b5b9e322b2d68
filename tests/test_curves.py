"""Bent objects as paths: in scripts, the widget and the command."""

from itertools import pairwise

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from drawing import bars, scatter
from PIL import Image
from scipy.spatial import KDTree

from benchmarks.score import evenly
from napari_line_segments import (
    Plsc,
    cli,
    detect,
    detect_points,
    detect_series,
    edit,
    save_result,
    track,
)
from napari_line_segments.io.export import label_image
from napari_line_segments.io.rois import write_rois
from napari_line_segments.measure.table import measure_segments
from napari_line_segments.methods.plsc import BENDS
from napari_line_segments.plugin import detect_series_layer

CURVED = Plsc(curved=True)
T = np.linspace(0, 1, 41)
WAVES = [
    np.column_stack([100 + 30 * np.sin(7 * T), 10 + 180 * T]),
    np.column_stack([10 + 180 * T, 70 + 25 * np.cos(6 * T)]),
]
HELIX = np.column_stack([8 + 50 * T, 32 + 20 * np.sin(6 * T), 32 + 20 * np.cos(6 * T)])


def drawn(paths, width, shape):
    away = KDTree(np.vstack([evenly(path, 2000) for path in paths])).query(
        np.moveaxis(np.indices(shape), 0, -1), distance_upper_bound=width
    )
    return away[0] <= width / 2


def furthest(found, truth):
    """The worst distance between a true path and the found one most like it, either way."""
    assert len(found) == len(truth)
    ours, theirs = ([KDTree(evenly(path, 1000)) for path in paths] for paths in (found, truth))
    return max(
        min(max(a.query(b.data)[0].max(), b.query(a.data)[0].max()) for a in ours) for b in theirs
    )


@pytest.fixture(scope="module")
def waves():
    return drawn(WAVES, 3, (200, 200))


@pytest.mark.parametrize("width", [1.5, 3, 8])
def test_curves_stay_whole_through_a_crossing(width):
    result = detect(drawn(WAVES, width, (200, 200)), CURVED)
    assert furthest(result.paths, WAVES) < 1 + width / 2
    assert np.array_equal(result.segments, [path[[0, -1]] for path in result.paths])
    assert result.widths == pytest.approx([width] * 2, abs=0.4)
    assert (result.labels >= 0).mean() > 0.98


@pytest.mark.parametrize("spacing", [(1, 1, 1), (2, 1, 1)])
def test_a_helix_in_a_volume_is_one_path(spacing):
    result = detect(drawn([HELIX], 5, (66, 64, 64))[:: spacing[0]], CURVED, spacing=spacing)
    assert furthest([path * spacing for path in result.paths], [HELIX]) < 4 * spacing[0]


@pytest.mark.parametrize("truth", [WAVES, [3 * HELIX]], ids=["2-D", "3-D"])
def test_curves_are_found_among_points(truth):
    rng = np.random.default_rng(0)
    on = [scatter(rng, list(pairwise(path)), 10, 0.8) for path in truth]
    points = np.vstack([*on, rng.uniform(0, 200, (300, truth[0].shape[1]))])
    assert furthest(detect_points(points, CURVED).paths, truth) < 4


def test_a_ring_is_closed_a_corner_parts_and_a_bar_has_two_vertices():
    arms = [[(20, 130), (110, 140)], [(110, 140), (100, 195)], [(170, 20), (190, 180)]]
    ring = np.abs(np.hypot(*(np.indices((200, 200)) - 60)) - 45) <= 2
    *straight, closed = sorted(detect(bars(arms, 4, (200, 200)) | ring, CURVED).paths, key=len)
    assert furthest(straight, np.array(arms)) < 4
    assert [len(path) for path in straight] == [2, 2, 2]
    assert np.array_equal(closed[0], closed[-1])
    assert np.hypot(*(closed - 60).T) == pytest.approx(45, abs=1)


def test_the_table_of_an_arc():
    turn = np.radians(np.linspace(30, 150, 60))
    arc = np.column_stack([110 - 80 * np.sin(turn), 100 + 80 * np.cos(turn)])
    [row] = detect(drawn([arc], 2, (120, 200)), CURVED, spacing=0.5).table().to_dict("records")
    assert row["length"] == pytest.approx(40 * np.radians(120), rel=0.02)
    assert row["angle"] == pytest.approx(0, abs=1.5)
    assert row["sagitta"] == pytest.approx(20, abs=0.7)
    assert row["straightness"] == pytest.approx(np.sqrt(3) / np.radians(120), abs=0.01)
    assert row["curvature"] == pytest.approx(1 / 40, rel=0.07)


def test_a_straight_run_on_bent_objects_suggests_curves(waves):
    assert BENDS in detect(waves).notices
    assert detect(waves, CURVED).notices == ()
    sticks = [[(k, 10), (k + 30, 190)] for k in range(10, 160, 12)]
    assert detect(bars(sticks, 3, (200, 200))).notices == ()


@pytest.mark.parametrize(
    "use",
    [
        lambda result: edit.delete(result, [0]),
        lambda result: edit.add_at(result, (5, 5)),
        lambda result: edit.annotate(result, [0], note="bent"),
        lambda result: edit.keep_edits(result, edit.from_segments([[(0, 0), (9, 9)]])),
        lambda result: label_image(result, (200, 200)),
        lambda result: save_result(result, "a.segments"),
        lambda result: write_rois(result, "a.zip"),
        measure_segments,
    ],
)
def test_what_serves_only_segments_refuses_curves(waves, use, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ValueError, match="curves is not possible yet"):
        use(detect(waves, CURVED))
    assert not list(tmp_path.iterdir())


def test_so_do_tiles_and_tracks(waves):
    with pytest.raises(ValueError, match="tiling curves is not possible yet"):
        detect(da.zeros((9000, 9000), dtype=bool, chunks=1000), CURVED)
    with pytest.raises(ValueError, match="tracking curves is not possible yet"):
        track(detect_series(np.stack([waves] * 2), CURVED))


def test_a_curved_run_that_finds_only_segments_can_be_measured(line):
    table = measure_segments(detect(line, CURVED))
    assert table.columns.is_unique
    assert table["curvature"].tolist() == [0]


def test_the_widget_draws_paths_and_keeps_an_edited_straight_result(model, widget, run, waves):
    model.add_image(waves, name="a")
    assert BENDS in run()
    straight = model.layers["a segments"]
    straight.remove([0])
    widget.fit.lines.value = True
    assert run().startswith("2 lines")
    curves = model.layers[-1]
    assert straight in model.layers
    assert curves.shape_type == ["path", "path"]
    assert furthest(curves.data, WAVES) < 2.5
    model.dims.ndisplay = 3
    model.dims.ndisplay = 2
    assert not curves.editable
    widget.fit.method.value = "spcls"
    assert (widget.fit.lines.enabled, widget.fit.lines.value) == (False, False)


def test_each_frame_of_a_series_shows_its_own_paths(model, waves):
    layer = model.add_image(np.stack([waves, waves.T]))
    lines, _ = detect_series_layer(model, layer, CURVED)
    for frame, order in enumerate([[1, 2], [2, 1]]):
        model.dims.set_point(0, frame)
        assert furthest([path[:, order] for path in lines.data], WAVES) < 2.5


def test_the_command_tabulates_and_draws_curves(waves, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Image.fromarray(np.uint8(waves) * 255).save("a.png")
    assert cli.main(["detect", "a.png", "--out", "out", "--curved", "--overlay"]) == 0
    lengths = detect(waves, CURVED).table()["length"]
    assert pd.read_csv("out/a.csv")["length"].tolist() == pytest.approx(lengths.tolist())
    white = np.argwhere(np.asarray(Image.open("out/a.overlay.png")).min(axis=2) == 255) // 3
    assert waves[tuple(white.T)].mean() > 0.95
    assert cli.main(["detect", "a.png", "--out", "out", "--curved", "--rois"]) != 0
    assert "--rois is not possible with --curved" in capsys.readouterr().err
