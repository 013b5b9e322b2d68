"""A result follows napari's own edits, and comes back from a file, on a viewer with no window."""

import gc
import weakref
from copy import deepcopy

import npe2
import numpy as np
import pytest
from napari.components import ViewerModel
from napari.layers import Layer
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal

from napari_line_segments import Plsc, detect, edit, save_result
from napari_line_segments.plugin import detect_layer, load_layers, result_of, save_layer
from napari_line_segments.plugin.layers import building as layers
from napari_line_segments.plugin.layers.document import document_of
from napari_line_segments.plugin.layers.outputs import show_certainty
from napari_line_segments.plugin.layers.painting import face_colours

GREY = (0.5, 0.5, 0.5, 1)


@pytest.fixture
def rows(model):
    """The layers for three lines, of lengths 51, 41 and 31, in the order of their ids."""
    mask = np.zeros((64, 64), bool)
    mask[10, 5:56] = mask[20, 10:51] = mask[30, 15:46] = True
    return detect_layer(model, model.add_image(mask, name="a"))


def by_id(lines):
    return lines.features.sort_values("id", kind="stable").reset_index(drop=True)


def drag(lines, row, end, place):
    data = [ends.copy() for ends in lines.data]
    data[row][end] = place
    lines.data = data


def right_end(lines, row):
    return lines.data[row][:, 1].argmax()


def test_napari_draws_and_drags_and_a_rerun_keeps_it_all(model, line):
    source = model.add_image(line)
    lines, points = detect_layer(model, source)
    lines.selected_data = {0}
    lines.add(np.array([(40, 10), (40, 20)]), shape_type="line")
    drag(lines, 0, right_end(lines, 0), (20, 39.5))
    assert lines.features.id.tolist() == [0, 1]
    assert lines.features.origin.tolist() == ["edited", "drawn"]
    assert_allclose(lines.features.length, [30, 10], atol=0.05)
    assert np.isnan(lines.features.significance[1])
    beyond = points.data[:, 1] > 40
    assert_allclose(points.face_color[beyond], [GREY] * 10)
    assert (points.features.segment[beyond] == -1).all()
    assert (points.features.segment[points.data[:, 1] < 40] == 0).all()

    for _ in range(2):
        again, _ = detect_layer(model, source)
        assert_allclose(by_id(again).iloc[:, :6], lines.features.iloc[:, :6])
    assert [x.visible for x in model.layers] == [True, False, False, True, True]


def test_edits_are_not_carried_onto_another_picture(model, line):
    source = model.add_image(line)
    lines, _ = detect_layer(model, source)
    document_of(lines).apply(edit.split, (20, 30))
    source.data = line.T
    assert detect_layer(model, source)[0].features.origin.tolist() == ["detected"]
    assert (lines.visible, len(lines.data)) == (True, 2)


def test_carried_edits_outlast_a_run_on_another_picture(model, line):
    source = model.add_image(line)
    first, _ = detect_layer(model, source)
    document_of(first).apply(edit.split, (20, 30))
    second, _ = detect_layer(model, source)
    model.layers.remove(first)
    source.data = line.T
    detect_layer(model, source)
    assert second in model.layers
    source.data = line
    assert detect_layer(model, source)[0].features.origin.tolist() == ["edited", "edited"]


def test_new_points_never_cover_their_segments(model, line):
    source = model.add_image(line)
    model.layers.remove(detect_layer(model, source)[1])
    lines, points = detect_layer(model, source)
    assert list(model.layers) == [source, points, lines]


def test_vectors_follow_a_change_of_data(model, cross, monkeypatch):
    monkeypatch.setattr(layers, "MAX_SHAPES", 0)
    lines, _ = detect_layer(model, model.add_image(cross))
    lines.data = lines.data * [[[1], [1]], [[1], [0.5]]]
    assert lines.features.origin.tolist() == ["detected", "edited"]
    lines.data = lines.data[1:]
    assert lines.features.id.tolist() == [1]


def test_bare_segments_can_be_edited_and_saved(tmp_path):
    lines = layers.build_layers(edit.from_segments([[(0, 0), (0, 30)]], notes="read"))[0]
    document_of(lines).apply(edit.split, (0, 10))
    document_of(lines).apply(edit.add_line, [(9, 0), (9, 5)])
    [again] = load_layers(save_layer(lines, tmp_path / "a.segments"))
    assert_allclose(again.features.length, [20, 10, 5])
    assert again.features.note.tolist() == ["read", "read", ""]


def test_undo_brings_back_a_deleted_line_with_all_that_it_had(rows):
    lines, points = rows
    lines.features["mine"] = ["x", "y", "z"]
    lines.features.loc[1, "note"] = "typed in the table"
    lines.edge_color = ["white", "red", "white"]
    before, colours = lines.features.copy(), points.face_color.copy()
    lines.selected_data = {1}
    lines.remove_selected()
    assert result_of(lines).detection.ids.tolist() == [0, 2]
    assert_allclose(points.face_color[points.data[:, 0] == 20], [GREY] * 41)
    assert document_of(lines).undo()
    assert_frame_equal(by_id(lines), before)
    assert_array_equal(lines.edge_color[-1], (1, 0, 0, 1))
    assert_allclose(points.face_color, colours, atol=1e-6)
    assert document_of(lines).redo()
    assert lines.features.mine.tolist() == ["x", "z"]


def test_ids_follow_their_lines_when_data_is_replaced(rows):
    lines, _ = rows
    document_of(lines).apply(edit.annotate, 2, note="last")
    lines.data = lines.data[:0:-1]
    assert lines.features[["id", "note"]].to_numpy().tolist() == [[2, "last"], [1, ""]]
    assert set(lines.features.origin) == {"detected"}


def test_a_pasted_line_is_new_and_no_id_is_used_twice(rows):
    lines, _ = rows
    lines.selected_data = {0}
    for expected in (3, 4):
        lines._copy_data()
        lines._paste_data()
        assert lines.features.id.tolist() == [0, 1, 2, expected]
        document_of(lines).undo()
        lines.selected_data = {0}


def test_a_change_with_no_event_is_seen_when_the_result_is_asked_for(rows):
    lines, _ = rows
    lines.data[2][:, 0] += 5
    lines.features.loc[0, "class"] = "jet"
    table = result_of(lines).detection.table()
    assert (table.row0[2], table["class"][0]) == (pytest.approx(35), "jet")


def test_other_shapes_stay_and_are_not_measured(rows):
    lines, _ = rows
    document_of(lines).apply(edit.annotate, 2, note="not inherited")
    lines.add(np.array([(40, 40), (50, 50)]), shape_type="rectangle")
    document_of(lines).apply(edit.delete, 0)
    assert lines.features[["id", "note"]].to_numpy().tolist()[-1] == [-1, ""]
    assert (lines.shape_type[-1], len(result_of(lines).detection.ids)) == ("rectangle", 2)


def test_measurements_follow_the_layers_transform(rows):
    lines, _ = rows
    lines.scale, lines.units = (2, 2), ("nm", "nm")
    assert_allclose(lines.features.length, [102, 82, 62], atol=0.1)
    assert result_of(lines).unit == "nm"


def test_the_result_and_its_history_follow_a_new_scale(model, line):
    lines, _ = detect_layer(model, model.add_image(line), Plsc(min_length=10))
    document_of(lines).apply(edit.delete, 0)
    lines.scale = (2, 0.5)
    document_of(lines).undo()
    found = result_of(lines).detection
    assert_allclose(found.table()[["length", "width"]], [(20.5, 2)], atol=0.1)
    assert_frame_equal(found.table(), lines.features, check_dtype=False)
    lines.scale = (3, 3)
    assert result_of(lines).detection.options.min_length == pytest.approx(30)


@pytest.mark.parametrize("max_shapes", [0, 10])
def test_filters_hide_lines_and_grey_their_points(model, cross, monkeypatch, max_shapes):
    monkeypatch.setattr(layers, "MAX_SHAPES", max_shapes)
    lines, points = detect_layer(model, model.add_image(cross))
    before, colours = lines.features.copy(), points.face_color.copy()
    document_of(lines).apply(edit.filter_segments, angle=(0, None))
    assert_allclose(lines.features.angle, [45], atol=0.1)
    document_of(lines).apply(edit.filter_segments, length=(100, None))
    assert len(lines.data) == len(result_of(lines).detection.ids) == 0
    assert_allclose(points.face_color, [GREY] * len(colours))
    document_of(lines).apply(edit.filter_segments)
    assert_frame_equal(by_id(lines), before)
    assert_allclose(points.face_color, colours, atol=1e-6)


def test_points_follow_in_either_colouring_but_keep_the_users_own(model, rows):
    lines, points = rows
    points.selected_data = {0}
    points.remove_selected()
    show_certainty(model, True)
    document_of(lines).apply(edit.delete, 0)
    assert_allclose(points.face_color, face_colours(points, True), atol=1e-6)
    assert_array_equal(points.features.certainty == 0, points.data[:, 0] == 10)
    points.face_color = "red"
    document_of(lines).undo()
    assert (points.face_color == (1, 0, 0, 1)).all()
    assert (points.features.segment >= 0).all()


def test_colouring_by_a_feature_follows_edits(rows):
    lines, _ = rows
    lines.edge_color = "origin"
    lines.add(np.array([(40, 10), (40, 20)]), shape_type="line")
    document_of(lines).apply(edit.add_line, [(50, 10), (50, 20)])
    assert lines.edge_color_mode == "cycle"
    assert_array_equal(lines.edge_color[3], lines.edge_color[4])
    assert len(np.unique(lines.edge_color, axis=0)) == 2


def test_a_duplicate_is_edited_apart(rows):
    lines, _ = rows
    copy = Layer.create(*deepcopy(lines.as_layer_data_tuple()))
    copy.remove([0])
    assert [len(result_of(x).detection.ids) for x in (lines, copy)] == [3, 2]


def test_a_removed_result_is_freed(model, line):
    lines = weakref.ref(detect_layer(model, model.add_image(line))[0])
    model.layers.clear()
    model.add_image(line)  # napari remembers the layer that was last current
    gc.collect()
    assert lines() is None


@pytest.mark.parametrize("extra", [{}, {"rotate": 30, "affine": np.diag([1, 1, -1, 1])}])
def test_napari_saves_and_reopens_everything(model, cross, tmp_path, extra):
    npe2.PluginManager.instance().discover()
    where = {"scale": (1, 2, 0.5), "translate": (0, 100, -30), "units": ("s", "um", "um"), **extra}
    source = model.add_image(np.stack([cross] * 3), name="a", **where)
    lines, points = detect_layer(model, source)
    lines.add([[(1, 60, 1), (1, 60, 11)], [(1, 1, 1), (1, 1, 41)]], shape_type="line")
    lines.add(
        np.array([(1, 40, 40), (1, 40, 50), (1, 50, 50)]), shape_type="polygon", edge_color="red"
    )
    lines.features["mine"] = [0.5, 1.5, 2.5, 3.5, 4.5]
    lines.features["note"] = ["=1", "", "hidden", "", "a cell"]
    document_of(lines).apply(edit.filter_segments, result_of(lines).to_world, length=(10, None))
    [path] = model.layers.save(str(tmp_path / "a.segments"), selected=True)

    viewer = ViewerModel()
    new_points, new_lines = viewer.open(path, plugin="napari-line-segments")
    assert (new_lines.name, new_points.name) == (lines.name, points.name)
    for old, new in [(lines, new_lines), (points, new_points)]:
        assert_frame_equal(new.features, old.features)
        assert_array_equal(new.data_to_world((1, 7, 9)), old.data_to_world((1, 7, 9)))
        assert_array_equal(np.vstack(new.data), np.vstack(old.data))
        assert new.units == old.units
    assert_allclose(new_lines.edge_color, lines.edge_color)
    assert_allclose(new_points.face_color, points.face_color, atol=1e-6)
    image = viewer.add_image(source.data, name="a", **where)
    assert result_of(new_lines, viewer).source is image
    document_of(new_lines).apply(edit.filter_segments)
    assert new_lines.features[["id", "note", "mine"]].iloc[-1].tolist() == [2, "hidden", 2.5]


def test_a_result_on_points_reopens_with_its_source_rows(model, line, tmp_path):
    source = model.add_points(np.argwhere(np.stack([line.T, line])), size=3)
    model.dims.set_point(0, 1)
    lines, points = detect_layer(model, source, volume=False)
    new_points, _ = load_layers(save_layer(lines, tmp_path / "a.segments"))
    assert_frame_equal(new_points.features, points.features)
    assert_array_equal(new_points.size, points.size)


def test_a_file_from_a_script_opens_with_its_spacing(line, tmp_path):
    points, lines = load_layers(save_result(detect(line, spacing=2), tmp_path / "b.segments"))
    assert (lines.name, lines.scale.tolist(), len(points.data)) == ("b segments", [2, 2], 41)
    assert lines.features.length[0] == pytest.approx(82, abs=0.2)


def test_typicality_is_named(model, line):
    assert "not posterior" in detect_layer(model, model.add_image(line), "spcls")[1].name
