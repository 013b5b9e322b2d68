"""What the button does, on a viewer with no window."""

import dask.array as da
import numpy as np
import pytest
from napari.layers import Image, Shapes
from numpy.testing import assert_allclose, assert_array_equal
from skimage import draw, filters

from napari_line_segments import METHODS
from napari_line_segments.plugin import detect_layer

LINE = [(20, 9.5), (20, 50.5)]


def ends(shapes):
    """The two ends of a layer's only line, from left to right."""
    [found] = shapes.data
    return found[np.argsort(found[:, -1])]


def noise(shape=(64, 64)):
    return np.random.default_rng(0).normal(0, 3, shape)


@pytest.mark.parametrize(
    "make",
    [
        lambda m: m,
        lambda m: np.uint8(255 * m),
        lambda m: np.uint8(255 * ~m),
        lambda m: np.uint8(m[..., None] * [0, 0, 255]),
        lambda m: np.uint8(255 - m[..., None] * [0, 0, 255]),
        lambda m: np.uint8(np.where(m[..., None], 255, [0, 0, 255])),
        lambda m: np.uint8(np.where(m[..., None], 0, [200, 0, 0])),
        lambda m: np.uint8(m[..., None] * [0, 0, 0, 255]),
        lambda m: np.uint8(255 - m[..., None] * [255, 255, 255, 0]),
        lambda m: [m, m[::2, ::2]],
        lambda m: da.from_array(m, chunks=16),
        lambda m: np.pad(m[5:-5, 5:-5].astype("f4"), 5, constant_values=np.nan),
    ],
)
def test_every_kind_of_image_gives_the_same_segment(model, line, make):
    shapes, points = detect_layer(model, model.add_image(make(line)))
    assert_allclose(ends(shapes), LINE, atol=0.1)
    assert shapes.shape_type == ["line"]
    assert_array_equal(points.data, np.argwhere(line))


@pytest.mark.parametrize(("sign", "kind"), [(1, "bright"), (-1, "dark")])
def test_a_grey_layer_is_searched_for_lines(model, line, sign, kind):
    shapes, _ = detect_layer(model, model.add_image(200 + sign * 100 * line + noise()))
    assert_allclose(ends(shapes), LINE, atol=0.3)
    assert shapes.metadata["detection"].metadata["foreground"] == kind
    assert shapes.features.contrast[0] == pytest.approx(100, rel=0.2)


def test_labels_mean_non_zero(model, line):
    labels = 7 * line
    labels[20, 30:51] = 2
    assert_allclose(ends(detect_layer(model, model.add_labels(labels))[0]), LINE, atol=0.1)


def test_a_sobel_magnitude_gives_the_edge(model):
    image = np.where(np.arange(64)[:, None] > 31, 100, 0) + noise()
    shapes, _ = detect_layer(model, model.add_image(filters.sobel(image)))
    assert_allclose(ends(shapes), [(31.5, -0.5), (31.5, 63.5)], atol=1)


def test_an_uneven_grey_image_needs_no_setting(model, line):
    shapes, _ = detect_layer(model, model.add_image(5 * np.arange(64) - 40 * line + noise()))
    assert_allclose(ends(shapes), LINE, atol=1)


def test_a_region_covers_what_it_covers_on_screen(model):
    layer = model.add_image(np.indices((64, 64)).sum(axis=0) % 2 == 0, scale=(2, 2))
    box = [(20, 20), (20, 100), (60, 100), (60, 20)]
    oval = model.add_shapes([box], shape_type="ellipse", translate=(10, 0))
    points = detect_layer(model, layer, within=oval)[1].data
    assert_allclose([points.min(axis=0), points.max(axis=0)], [(15, 10), (35, 50)], atol=1)
    assert len(points) == pytest.approx(np.pi * 10.5 * 20.5 / 2, rel=0.06)
    oval.translate = (500, 0)
    with pytest.raises(ValueError, match="no pixel"):
        detect_layer(model, layer, within=oval)


def test_threshold_and_foreground_can_be_set(model, line):
    layer = model.add_image(200 - 100 * line - 90 * np.roll(line, 20, axis=0))
    assert len(detect_layer(model, layer)[0].data) == 2
    shapes, _ = detect_layer(model, layer, foreground="low", threshold=105)
    assert_allclose(ends(shapes), LINE, atol=0.1)


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
def test_rows_and_columns_keep_their_places(model, order):
    mask = np.zeros((40, 100), bool)
    mask[draw.line(5, 10, 15, 90)] = True
    layer = model.add_image(mask)
    model.dims.order = order
    shapes, _ = detect_layer(model, layer)
    assert_allclose(ends(shapes), [(5, 10), (15, 90)], atol=1)
    assert_allclose(
        shapes.features[["row0", "col0", "row1", "col1"]], [shapes.data[0].ravel()], 1e-6
    )


def diagonal():
    return np.diag((np.arange(64) >= 10) & (np.arange(64) <= 50))


def test_features_and_limits_are_in_world_units(model):
    layer = model.add_image(diagonal(), scale=(2, 0.5), translate=(100, -30), units="um")
    shapes, _ = detect_layer(model, layer, METHODS["plsc"](min_length=80))
    [row] = shapes.features.itertuples()
    assert row.length == pytest.approx(84.5, abs=1)
    assert row.angle == pytest.approx(-76.0, abs=0.1)
    found = sorted([(row.row0, row.col0), (row.row1, row.col1)])
    assert_allclose(found, [(119, -25.25), (201, -4.75)], atol=1)
    assert len(detect_layer(model, layer, METHODS["plsc"](min_length=90))[0].data) == 0


@pytest.mark.parametrize(
    "extra", [{}, {"rotate": 30}, {"shear": [0.3], "affine": [[1, 0.2, 5], [0, -1, 9], [0, 0, 1]]}]
)
def test_outputs_lie_on_the_source(model, extra):
    layer = model.add_image(diagonal(), scale=(2, 0.5), translate=(100, -30), units="um", **extra)
    shapes, points = detect_layer(model, layer)
    for output in (shapes, points):
        assert output.units == layer.units
        assert output.affine is not layer.affine
        for place in [(0, 0), (10, 50), (50, 10)]:
            assert_allclose(output.data_to_world(place), layer.data_to_world(place))
    world = [layer.data_to_world(end) for end in shapes.data[0]]
    assert_allclose(shapes.features.iloc[0, 1:5], np.ravel(world), atol=1e-3)


def test_the_shown_plane_is_found_among_layers_of_other_scales_and_units(model, line):
    stack = np.zeros((6, 64, 64), bool)
    stack[3] = line
    model.add_image(np.zeros((50, 4, 4)), scale=(200, 1, 1), units="nm")
    layer = model.add_image(stack, scale=(2, 1, 1), units="um")
    model.dims.set_point(0, 6000)
    shapes, _ = detect_layer(model, layer)
    assert_allclose(ends(shapes), [(3, 20, 9.5), (3, 20, 50.5)], atol=0.1)
    assert shapes.features.length[0] == pytest.approx(41, abs=0.2)


def test_a_stack_with_time_last_keeps_a_result_for_each_plane(model, line):
    layer = model.add_image(np.stack([line, np.zeros_like(line), line], axis=-1), rgb=False)
    model.dims.order = (2, 0, 1)
    found = []
    for frame in range(3):
        model.dims.set_point(2, frame)
        found.append(detect_layer(model, layer)[0])
    assert [len(shapes.data) for shapes in found] == [1, 0, 1]
    assert_allclose(np.sort(found[2].data[0], axis=0), [(20, 9.5, 2), (20, 50.5, 2)], atol=0.1)
    assert list(found[1].features) == list(found[0].features)
    assert len(model.layers) == 7


def test_a_volume_takes_its_spacing_from_the_layer(model):
    z, y, x = np.indices((16, 40, 64))
    rod = (np.hypot((3 * z - x / 2 - 6) / 1.25**0.5, y - 20) <= 3.5) & (abs(x + 1.5 * z - 40) < 28)
    layer = model.add_image(rod, scale=(3, 1000, 1000), units=("um", "nm", "nm"))
    model.dims.ndisplay = 3
    place = model.dims.point
    [row] = detect_layer(model, layer)[0].features.itertuples()
    assert model.dims.point == place
    assert row.elevation == pytest.approx(26.6, abs=1.5)
    assert row.length == pytest.approx(50_000, rel=0.06)
    assert row.width == pytest.approx(7000, rel=0.2)


@pytest.mark.parametrize("ndim", [2, 3])
def test_points_keep_their_order(model, line, ndim):
    data = np.random.default_rng(0).permutation(np.vstack([np.argwhere(line), [(60, 3)]]))
    data = np.column_stack([data[:, 1], data])[:, -ndim:]
    shapes, points = detect_layer(model, model.add_points(data, size=2, scale=[3] * ndim))
    assert_allclose(ends(shapes)[:, -2:], LINE, atol=1)
    assert shapes.features.length[0] == pytest.approx(123 * (ndim - 1) ** 0.5, rel=0.05)
    assert_array_equal(points.data, data)
    assert_array_equal(points.size, model.layers[0].size)
    assert_array_equal(points.features["index"], np.arange(42))
    assert_array_equal(points.features["segment"], np.where(data[:, -2] == 20, 0, -1))


@pytest.mark.parametrize("count", [0, 1, 5])
def test_too_few_points_give_empty_layers(model, count):
    shapes, points = detect_layer(model, model.add_points(np.ones((count, 3)), ndim=3))
    assert (len(shapes.data), shapes.ndim) == (0, 3)
    assert points.features["segment"].tolist() == [-1] * count


def test_the_points_of_one_plane_name_their_rows(model, line):
    layer = model.add_points(np.argwhere(np.stack([line.T, line])))
    model.dims.set_point(0, 1)
    shapes, points = detect_layer(model, layer, volume=False)
    assert_allclose(ends(shapes), [(1, 20, 9.5), (1, 20, 50.5)], atol=1)
    assert_array_equal(points.features["index"], np.arange(41, 82))


@pytest.mark.parametrize(
    ("labels", "placement"),
    [
        (np.tile(np.arange(64) == 30, (64, 1)), {}),
        (np.ones((1, 1)), {"scale": (200, 1), "translate": (32, 30)}),
        (np.ones((1, 64)), {"rotate": [[0, -1], [1, 0]], "translate": (63, 30)}),
        (np.ones((2, 64, 1)), {"translate": (0, 0, 30)}),
    ],
)
def test_an_exclusion_layer_covers_what_it_covers_on_screen(model, line, labels, placement):
    image = line.astype(float)
    image[:, 30] = 1000
    layer = model.add_image(image)
    exclude = model.add_labels(labels.astype(int), **placement)
    shapes, points = detect_layer(model, layer, exclude=exclude)
    assert_allclose(ends(shapes), LINE, atol=0.1)
    assert len(points.data) == 40


def test_a_flat_exclusion_layer_covers_every_plane_of_a_volume(model, line):
    layer = model.add_image(np.stack([line] * 5))
    exclude = model.add_labels(np.tile(np.arange(64) >= 40, (64, 1)).astype(int))
    _, points = detect_layer(model, layer, exclude=exclude, volume=True)
    assert len(points.data) == 5 * 30


def test_bad_arguments_are_named_and_add_nothing(model, line):
    image, labels = model.add_image(line), model.add_labels(line.astype(int))
    points = model.add_points([(0, 0)])
    for layer, settings, error, cause in [
        (Shapes(), {}, TypeError, "not Shapes"),
        (Image(line), {}, ValueError, "not in the viewer"),
        (image, {"exclude": line}, TypeError, "exclude must be"),
        (image, {"exclude": image}, ValueError, "exclude itself"),
        (image, {"foreground": "dim"}, ValueError, "foreground must be"),
        (image, {"within": image}, TypeError, "within must be"),
        (image, {"heights": (0, 5)}, ValueError, "needs a limb"),
        (labels, {"threshold": 1}, ValueError, "only to an Image"),
        (points, {"exclude": labels}, ValueError, "exclude applies"),
    ]:
        with pytest.raises(error, match=cause):
            detect_layer(model, layer, **settings)
    assert len(model.layers) == 3


def test_a_slider_outside_the_stack_is_an_error(model, line):
    model.add_image(np.zeros((9, 4, 4)))
    layer = model.add_image(np.stack([line, line]), translate=(5, 0, 0))
    model.dims.set_point(0, 4)
    with pytest.raises(ValueError, match="no plane here"):
        detect_layer(model, layer)
