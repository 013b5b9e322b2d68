"""The table and the colours, from results whose geometry is written down here."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from napari_line_segments import Detection, Options
from napari_line_segments.colours import CLUTTER, point_colours, segment_colours
from napari_line_segments.plugin.layers import building as layers
from napari_line_segments.plugin.layers.region import Region

MEASURES = ["length", "width", "angle", "significance", "angle_error", "position_error"]


def made(segments, spacing=None, samples=41):
    """A result with segments of width 2, and points strung along them."""
    segments = np.asarray(segments, float)
    count, _, ndim = segments.shape
    points = np.linspace(segments[:, 0], segments[:, 1], samples, axis=1).reshape(-1, ndim)
    labels, ones = np.repeat(np.arange(count), samples), np.ones(count)
    memberships = sparse.csr_array(
        (np.ones(len(labels)), (np.arange(len(labels)), labels)), (len(labels), count)
    )
    spacing = np.array(spacing or [1.0] * ndim)
    fit = (points, memberships, labels, spacing, 1.0, True, np.zeros(1), Options())
    return Detection(segments, 2 * ones, 5 * ones, *fit)


@pytest.mark.parametrize(
    ("step", "angle"),
    [((0, 1), 0), ((-1, 1), 45), ((1, 1), -45), ((1, 0), 90), ((1, 1e-14), 90), ((1, -1e-14), 90)],
)
def test_angles_are_anticlockwise_on_screen_from_either_end(step, angle):
    assert_allclose(made([[(0, 0), step], [step, (0, 0)]]).table().angle, angle)


def test_columns_are_the_same_when_empty():
    flat = ["id", "row0", "col0", "row1", "col1", *MEASURES, "origin", "class", "note"]
    assert list(made(np.empty((0, 2, 2))).table()) == flat
    assert list(made([[(0, 0), (1, 1)]]).table()) == flat


def test_a_volume_has_planes_and_elevation():
    ends = [(0, 0, 0), (2, -3, 3)]
    table = made([ends, ends[::-1]], spacing=[1.5 * 2**0.5, 1, 1]).table()
    assert list(table)[:7] == ["id", "plane0", "row0", "col0", "plane1", "row1", "col1"]
    assert_allclose(table[["length", "width", "angle", "elevation"]], [[6, 2, 45, 45]] * 2)


def test_a_stretch_across_widens_and_a_stretch_along_lengthens():
    result = made([[(0, 0), (0, 10)], [(0, 0), (10, 0)]])
    table = result.table([[3, 0, 7], [0, 1, 0], [0, 0, 1]])
    assert_allclose(table[MEASURES[:4]], [[10, 6, 0, 5], [30, 2, 90, 5]])
    assert_allclose(table.angle_error / result.angle_errors, [3, 1 / 3])
    assert_allclose(table.position_error / result.position_errors, [3, 1])
    assert_allclose(table.row1, [7, 37])


def test_spacing_is_not_applied_twice():
    result = made([[(0, 0), (0, 10)]], spacing=[4, 2])
    quarter_turn = [[0, -2, 0], [4, 0, 0], [0, 0, 1]]
    errors = [*result.angle_errors, *result.position_errors]
    assert_allclose(result.table()[MEASURES], [[20, 2, 0, 5, *errors]])
    assert_allclose(result.table(quarter_turn)[MEASURES], [[20, 2, 90, 5, *errors]])


def test_a_wrong_affine_is_named():
    with pytest.raises(ValueError, match=r"to_world must have shape \(3, 3\)"):
        made([[(0, 0), (1, 1)]]).table(np.eye(2))


def test_segments_that_touch_differ_in_colour():
    rungs = [[(20 * k, 0), (20 * k, 40)] for k in range(20)]
    rail = [[(0, 20), (380, 20)]]
    colours = segment_colours(made(rungs + rail, samples=400))
    assert np.linalg.norm(colours[:-1] - colours[-1], axis=1).min() > 0.5


def test_points_blend_their_segments_and_clutter_is_grey():
    memberships = sparse.csr_array([[1, 0], [0.5, 0.5], [0, 0], [0.5, 0]])
    colours = point_colours(memberships, np.array([[1, 0, 0], [0, 0, 1]]))
    assert_allclose(colours, [[1, 0, 0], [0.5, 0, 0.5], CLUTTER, [0.75, 0.25, 0.25]])


@pytest.mark.parametrize("indices", [None, np.arange(123)])
def test_a_large_result_is_thinned_for_display_only(model, monkeypatch, line, indices):
    monkeypatch.setattr(layers, "MAX_SHAPES", 2)
    monkeypatch.setattr("napari_line_segments.plugin.layers.painting.MAX_POINTS", 50)
    result = made([[(row, 5), (row, 45)] for row in (0, 10, 20)])
    region = Region.shown(model, model.add_image(line))
    lines, points, notes = layers.build_layers(result, region, indices)
    assert_allclose(lines.data, [[(row, 5), (0, 40)] for row in (0, 10, 20)])
    assert lines.features.equals(result.table())
    assert points.shown.sum() == 50
    assert len(points.data) == (50 if indices is None else 123)
    assert_allclose(points.data, result.points[points.features["index"]])
    assert "50 of 123 points" in notes[0]
    assert "vectors" in notes[1]
