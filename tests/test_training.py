"""The generated pictures, and that what the network is taught reads back as the same lines."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from napari_line_segments.grey.network import _pieces
from training.pictures import picture, turned
from training.targets import targets


def logit(values):
    values = values.clip(1e-6, 1 - 1e-6)
    return np.log(values / (1 - values))


@pytest.mark.parametrize("degrees", [0, 10, 77, 172, 200, 355])
@pytest.mark.parametrize("width", [3, 14])
def test_perfect_answers_give_the_line_back(degrees, width):
    axis = np.array([np.sin(np.radians(degrees)), np.cos(np.radians(degrees))])
    places = 64.3 + np.outer(np.linspace(-40, 40, 21), axis)
    vertices = np.column_stack([places, np.full(21, width)]).astype("f4")
    presence, details = targets(vertices, np.array([0, 21]))
    cells = np.argwhere(presence.any(axis=2))
    presence, details = presence[*cells.T], details[*cells.T]
    details = np.where(presence[..., None] > 0, details, 0)
    details[..., 3:] = logit(details[..., 3:])
    rows = np.hstack([cells, logit(presence), cells[:, :1], details.reshape(len(cells), -1)])
    pieces = _pieces(rows.astype("f4"))

    offsets = np.column_stack([pieces["y"], pieces["z"]]) - 64.3
    cosines = np.column_stack([pieces["ty"], pieces["tz"]]) @ axis
    assert_allclose(offsets @ (axis[1], -axis[0]), 0, atol=0.01)
    assert_allclose(abs(cosines), 1, atol=1e-4)
    assert_allclose(pieces["width"], width, rtol=1e-3)
    assert pieces["length"].sum() == pytest.approx(80 + width, rel=0.06)
    flux = pieces["length"] * pieces["flux"] * cosines
    assert_allclose([flux[offsets @ axis < 0].sum(), flux[offsets @ axis > 0].sum()], [-1, 1], 0.2)


def test_pictures_follow_their_seed_and_their_axes_turn_with_them():
    first, again = (picture(np.random.default_rng(4)) for _ in range(2))
    assert_array_equal(first.image, again.image)
    inside = ((first.vertices[:, :2] > 0) & (first.vertices[:, :2] < 127)).all(axis=1)
    assert inside.sum() > 10
    shown = [turned(first, way) for way in range(8)]
    on_axes = [x.image[*np.rint(x.vertices[inside, :2]).astype(int).T] for x in shown]
    assert_array_equal(on_axes, [on_axes[0]] * 8)
    assert on_axes[0].mean() > first.image.mean()
