"""A rerun replaces its own untouched layers, and no others."""

import numpy as np
import pytest
from napari.layers import Layer, Shapes
from numpy.testing import assert_allclose

from napari_line_segments import load_result
from napari_line_segments.plugin import detect_layer, save_layer
from napari_line_segments.plugin.layers import building as layers
from napari_line_segments.plugin.layers.outputs import show_certainty


@pytest.mark.parametrize("max_shapes", [0, 10])
def test_a_rerun_replaces_its_output_in_place(model, line, monkeypatch, max_shapes):
    monkeypatch.setattr(layers, "MAX_SHAPES", max_shapes)
    source = model.add_image(line, name="a")
    shapes, points = detect_layer(model, source)
    other = model.add_image(line, name="b")
    shapes.selected_data = {0}
    points.visible = False
    show_certainty(model, True)
    shapes, points = detect_layer(model, source)
    assert list(model.layers) == [source, points, shapes, other]
    assert [points.name, shapes.name] == ["a points", "a segments"]
    assert not points.visible


def test_each_source_has_its_own_output(model, line):
    for source in [model.add_image(line), model.add_image(line)]:
        detect_layer(model, source)
    assert len(model.layers) == 6


def delete_first(layer):
    layer.selected_data = {0}
    layer.remove_selected()


def move_in_place(layer):
    layer.data[0][0] += 1


def edit_a_cell(layer):
    layer.features.iloc[0, 0] = 99


def recolour(layer):
    setattr(layer, "edge_color" if isinstance(layer, Shapes) else "face_color", "black")


@pytest.mark.parametrize("which", [0, 1])
@pytest.mark.parametrize(
    "edit",
    [
        delete_first,
        move_in_place,
        edit_a_cell,
        lambda layer: layer.features.insert(0, "checked", True),
        lambda layer: layer.metadata.update(note="mine"),
        lambda layer: setattr(layer, "name", "mine"),
        lambda layer: setattr(layer, "translate", (1, 1)),
        lambda layer: setattr(layer, "text", {"string": {"constant": "mine"}}),
        recolour,
    ],
)
def test_an_edited_layer_is_kept(model, line, which, edit):
    source = model.add_image(line)
    first = detect_layer(model, source)
    edit(first[which])
    show_certainty(model, True)
    detect_layer(model, source)
    detect_layer(model, source)
    assert first[which] in model.layers
    # Deleting a segment changes its points too.
    both_changed = (which, edit) == (0, delete_first)
    assert (first[1 - which] in model.layers) == both_changed
    assert len(model.layers) == 4 + both_changed


def test_a_duplicate_is_kept(model, line):
    source = model.add_image(line)
    shapes, _ = detect_layer(model, source)
    copy = Layer.create(*shapes.as_layer_data_tuple())
    model.layers.remove(shapes)
    model.add_layer(copy)
    detect_layer(model, source)
    assert copy in model.layers


def test_the_certainty_switch_follows_deletions_and_spares_the_users_colours(model, cross):
    _, points = detect_layer(model, model.add_image(cross))
    posterior = points.face_color[1:].copy()
    delete_first(points)
    show_certainty(model, True)
    assert not np.allclose(points.face_color, posterior)
    show_certainty(model, False)
    assert_allclose(points.face_color, posterior)
    points.face_color = "red"
    show_certainty(model, True)
    assert (points.face_color == (1, 0, 0, 1)).all()


def test_a_crossing_is_a_blend_and_clutter_is_grey(model, cross):
    _, points = detect_layer(model, model.add_image(cross))
    at = {tuple(point): row for row, point in enumerate(points.data.tolist())}
    one, other, middle, stray = (at[p] for p in [(15, 15), (15, 49), (32, 32), (3, 30)])
    colours = points.face_color
    assert np.linalg.norm(colours[one] - colours[other]) > 0.5
    assert_allclose(colours[middle], (colours[one] + colours[other]) / 2, atol=0.1)
    assert_allclose(colours[stray], (0.5, 0.5, 0.5, 1), atol=0.01)
    assert_allclose(points.features["certainty"][[one, middle, stray]], [1, 0.5, 0], atol=0.1)


def test_switching_to_the_3d_view_is_no_edit(model, line):
    source = model.add_image(np.stack([0 * line, line, 0 * line]), name="a")
    for ndisplay in (2, 3, 2):
        model.dims.ndisplay = ndisplay
        lines, _ = detect_layer(model, source, volume=True)
        assert len(lines.data) == 1
        assert [x.name for x in model.layers] == ["a", "a points", "a segments"]


def test_the_settings_of_the_search_are_saved(model, line, tmp_path):
    corners = [[10, 0], [10, 63], [30, 63], [30, 0]]
    within = model.add_shapes([corners], shape_type="polygon", name="top")
    source = model.add_image(9.0 - 5 * line + np.eye(64))
    lines, _ = detect_layer(model, source, foreground="low", threshold=6, within=within)
    search = load_result(save_layer(lines, tmp_path / "a.segments")).metadata["search"]
    assert [search[x] for x in ("foreground", "threshold", "within")] == ["low", 6, "top"]
    assert_allclose(search["outlines"], [corners])
