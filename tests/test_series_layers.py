"""Series and tracks in a viewer with no window."""

import tracemalloc

import dask.array as da
import numpy as np
import pytest
from drawing import jets
from numpy.testing import assert_allclose

from napari_line_segments import detect_series, edit, load_series, save_series, track
from napari_line_segments.measure.solar import Limb
from napari_line_segments.plugin import (
    detect_series_layer,
    load_layers,
    save_layer,
    series_of,
    tracks_of,
)
from napari_line_segments.plugin.layers.document import document_of
from napari_line_segments.plugin.layers.outputs import show_certainty
from napari_line_segments.plugin.layers.painting import certainty_colours
from napari_line_segments.plugin.layers.reading import stack_under
from napari_line_segments.plugin.layers.region import Region
from napari_line_segments.plugin.layers.tracker import tracker_of
from napari_line_segments.plugin.widgets.limb_form import TYPED
from napari_line_segments.plugin.widgets.track import TrackWidget
from napari_line_segments.series.tracking import Tracks


def lengths(lines):
    return sorted(lines.features["length"].round().tolist())


def go(model, frame, axis=0):
    model.dims.set_current_step(axis, frame)


@pytest.fixture
def layers(model):
    return detect_series_layer(model, model.add_image(jets(), name="jets"))


def test_the_layers_hold_the_frame_under_the_slider(model, layers):
    lines, points = layers
    for frame in (0, 7, 3, 4, 3, 2):
        go(model, frame)
        assert lengths(lines) == ([] if frame == 3 else [20 + 3 * frame, 50])
        assert np.array_equal(points.data[:, 1:], np.argwhere(jets()[frame]))
        assert {*points.data[:, 0], *(x[0, 0] for x in lines.data)} <= {frame}
    assert not document_of(lines).past


@pytest.mark.parametrize(
    ("add", "axis"),
    [
        (lambda m: m.add_image(np.moveaxis(jets(), 0, -1), rgb=False), -1),
        (lambda m: m.add_image(da.from_array(255 * ~jets(), (1, -1, -1))), 0),
        (lambda m: m.add_image(np.stack([jets()] * 2)), 1),
        (lambda m: m.add_image(np.uint8(jets()[..., None] * [200, 0, 90]), rgb=True), 0),
        (lambda m: m.add_labels(jets() * np.arange(1, 65)), 0),
    ],
    ids=["time last", "lazy ink", "two channels", "colour", "labels"],
)
def test_any_kind_of_layer_gives_the_same_tracks(model, add, axis):
    lines, _ = detect_series_layer(model, add(model), time_axis=axis)
    tracker = tracker_of(lines)
    tracker.adopt(tracks_of(lines))
    assert_allclose(sorted(tracker.tracks.summary["max_length"]), [41, 50], atol=0.1)
    assert len(tracker.draw().data) == 14
    go(model, 5, axis)
    assert lengths(lines) == [35, 50]


def test_every_frame_follows_a_scale_that_is_set_after_the_run(model, layers, tmp_path):
    lines, _ = layers
    before = series_of(lines).table()[["length", "width"]]
    for layer in model.layers:
        layer.scale, layer.units = (5, 0.1, 0.1), ("s", "um", "um")
    saved = load_series(save_layer(lines, tmp_path / "a.segments"))
    for series in (series_of(lines), tracks_of(lines).series, saved):
        assert series.unit == "µm"
        assert_allclose(series.table()[["length", "width"]], 0.1 * before)


def test_hidden_segments_step_after_the_view_has_changed(model, layers):
    lines, _ = layers
    lines.visible = False
    for ndisplay, frame in ((3, 1), (2, 5)):
        model.dims.ndisplay = ndisplay
        go(model, frame)
        document_of(lines).apply(edit.split, document_of(lines).result.segments[0].mean(axis=0))
        assert len(lines.data) == 3


def test_the_limb_in_the_track_widget_is_the_one_in_use(model, layers, qtbot, click):
    first, limb = layers[0], Limb((1000, 30), 900)
    widget = TrackWidget(model)
    qtbot.addWidget(widget.native)
    widget.limb.show(limb)
    second, _ = detect_series_layer(model, model.layers[0])
    click(widget.track_button)
    qtbot.waitUntil(lambda: not widget.is_busy, timeout=60_000)
    assert "inclination" in tracks_of(second).summary
    widget.layer.value = first
    widget.limb.show(None)
    widget.layer.value = second
    assert float(widget.limb.circle["radius"].value) == 900
    assert (widget.limb.way.value, tracker_of(second).limb) == (TYPED, limb)
    widget.let_go()


def test_a_threshold_applies_to_every_grey_frame(model):
    stack = 9 * jets() + np.random.default_rng(0).random(jets().shape)
    image = model.add_image(np.moveaxis(stack, 0, 1))
    lines, _ = detect_series_layer(model, image, time_axis=1, foreground="high", threshold=5)
    assert series_of(lines).overview()["points"].tolist() == jets().sum(axis=(1, 2)).tolist()


def test_an_exclusion_may_differ_from_frame_to_frame(model):
    cover = np.zeros(jets().shape, int)
    cover[2, :, 30:] = 1
    lines, _ = detect_series_layer(model, model.add_image(jets()), exclude=model.add_labels(cover))
    assert series_of(lines).overview()["segments"].tolist() == [2, 2, 1, 0, 2, 2, 2, 2]


def test_a_frame_keeps_its_edits_looks_and_undo(model, layers):
    lines, _ = layers
    go(model, 1)
    lines.remove([int(lines.features["length"].argmax())])
    lines.features = lines.features.assign(mine="kept")
    lines.edge_color = "red"
    lines.add_rectangles([[[1, 2, 2], [1, 2, 9], [1, 9, 9], [1, 9, 2]]])
    go(model, 3)
    lines.add_lines([[[3, 5, 5], [3, 5, 35]]])
    go(model, 1)
    assert series_of(lines).overview()["segments"].tolist() == [2, 1, 2, 1, 2, 2, 2, 2]
    assert lines.shape_type == ["rectangle", "line"]
    assert (lines.features["mine"][1], lines.edge_color[1].tolist()) == ("kept", [1, 0, 0, 1])
    assert document_of(lines).undo()
    assert series_of(lines).overview()["segments"].tolist() == [2, 2, 2, 1, 2, 2, 2, 2]


def test_filters_and_certainty_apply_to_all_frames(model, layers):
    lines, points = layers
    go(model, 0)
    document_of(lines).apply(edit.filter_segments, length=(30, None))
    show_certainty(model, True)
    for frame in (3, 2):
        go(model, frame)
    assert lengths(lines) == [50]
    assert_allclose(points.face_color, certainty_colours(points.features["certainty"]), atol=1e-3)
    assert series_of(lines).overview()["segments"].tolist() == [1, 1, 1, 0, 2, 2, 2, 2]


def test_undoing_a_deletion_never_loses_a_later_edit(model, layers):
    lines, _ = layers
    tracker = tracker_of(lines)
    go(model, 1)
    tracker.apply(Tracks.delete, [0])
    document = document_of(lines)
    document.apply(edit.annotate, document.result.ids, note="later")
    with pytest.raises(ValueError, match="edited since"):
        tracker.undo()
    document.undo()
    tracker.undo()
    assert tracks_of(lines).summary["detections"].tolist() == [7, 7]


def test_a_saved_series_reopens_without_its_image(model, tmp_path):
    image = model.add_image(jets(), scale=(5, 2, 2), translate=(9, 1, 1), units=("s", "km", "km"))
    lines, _ = detect_series_layer(model, image)
    tracker_of(lines).apply(Tracks.split, 0, 5)
    go(model, 6)
    lines.features = lines.features.assign(mine="kept")
    go(model, 0)
    before = tracks_of(lines).summary
    assert (before["cadence"][0], before.attrs["units"]["tip_speed"]) == (5, "km/s")
    save_layer(lines, tmp_path / "a.segments")
    model.layers.clear()
    *_, lines = map(model.add_layer, load_layers(tmp_path / "a.segments", model))
    assert tracks_of(lines).summary.equals(before)
    go(model, 6)
    assert (lengths(lines), lines.features["mine"].tolist()) == ([76, 100], ["kept"] * 2)


def test_tracks_from_a_script_open_as_layers(model, tmp_path):
    tracks = track(detect_series(jets(), times=5, spacing=(2, 2), unit="km"))
    save_series(tracks, tmp_path / "a.segments")
    *_, paths, lines = map(model.add_layer, load_layers(tmp_path / "a.segments", model))
    go(model, 7)
    assert (lengths(lines), len(paths.data)) == ([82, 100], 14)
    assert tracks_of(lines).summary.equals(tracks.summary)


def test_a_rerun_keeps_hand_edits_and_corrected_tracks(model, layers):
    lines, image = layers[0], model.layers["jets"]
    go(model, 1)
    lines.remove([int(lines.features["length"].argmax())])
    second, _ = detect_series_layer(model, image)
    assert series_of(second).overview()["segments"].tolist() == [2, 1, 2, 0, 2, 2, 2, 2]
    assert [(x.visible, x in model.layers) for x in layers] == [(False, True)] * 2
    tracker_of(second).apply(Tracks.split, 0, 5)
    tracker_of(second).apply(Tracks.annotate, 0, note="mine")
    for _ in range(2):
        again, _ = detect_series_layer(model, image)
        assert tracks_of(again).summary.equals(tracks_of(second).summary)
    assert [x.visible for x in model.layers if "tracks" in x.name] == [False, True]
    image.data = jets()[:, ::-1, ::-1]  # another scene
    assert len(series_of(detect_series_layer(model, image)[0]).table()) == 14


def test_a_memory_mapped_stack_is_not_loaded_to_be_measured(model, tmp_path):
    stack = np.memmap(tmp_path / "stack", np.uint8, "w+", shape=(400, 256, 256))
    stack[7, 20, 10:50] = 3
    layer = model.add_labels(stack)
    tracemalloc.start()
    frame = np.asarray(stack_under(layer, Region.shown(model, layer), 0)[7])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert frame.sum() == 40
    assert peak < stack.nbytes / 4
