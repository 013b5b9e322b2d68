import numpy as np
import pytest
from napari.utils._proxies import PublicOnlyProxy

from napari_line_segments import Dpm, PlscClassic
from napari_line_segments.plugin import detect_layer
from napari_line_segments.plugin.layers.iterations import show_iterations


def record(viewer, source):
    shapes, _ = detect_layer(viewer, source, PlscClassic(record_iterations=True))
    (layer,) = (x for x in viewer.layers if x.name.endswith(" iterations"))
    return layer, shapes, shapes.metadata["detection"]


def test_the_last_iteration_lies_on_the_result(model, line):
    placed = {"scale": (2, 0.5), "translate": (7, -3), "rotate": 20, "units": "um"}
    layer, shapes, result = record(model, model.add_image(line, **placed))
    start, step = layer.data[-1]
    assert model.dims.point[0] == start[0] == len(result.history) - 1
    assert model.dims.axis_labels[0] == "iteration"
    np.testing.assert_allclose(
        [layer.data_to_world(end)[1:] for end in (start, start + step)],
        [shapes.data_to_world(end) for end in shapes.data[0]],
        atol=1e-3,
    )


def test_a_rerun_replaces_the_layer_and_its_axis(model, cross):
    source = model.add_image(cross)
    first, *_ = record(model, source)
    names = [layer.name for layer in model.layers]
    model.scene.camera.zoom = 40
    record(model, source)
    assert model.scene.camera.zoom == 40
    assert first not in model.layers
    assert [layer.name for layer in model.layers] == names
    assert model.dims.ndim == 3


@pytest.mark.parametrize("in_stack", [True, False])
def test_a_stack_keeps_its_own_slider(model, line, in_stack):
    stack = model.add_image(np.stack([line] * 5), name="stack")
    source = stack if in_stack else model.add_image(line, name="plane")
    model.dims.set_point(0, 3)
    layer, *_ = record(model, source)
    assert model.dims.point[1] == 3
    np.testing.assert_allclose(layer.data[-1, 0, 1:3], (3, 20), atol=0.01)


def test_a_result_without_iterations_is_refused(model, line):
    shapes, _ = detect_layer(model, model.add_image(line))
    with pytest.raises(ValueError, match="record_iterations"):
        show_iterations(model, shapes.metadata["detection"], shapes)


def test_the_plot_follows_the_slider_and_leaves_with_the_layer(make_napari_viewer, cross):
    viewer = make_napari_viewer()
    source = viewer.add_image(cross)
    record(PublicOnlyProxy(viewer), source)  # as a plugin's widget gets it
    layer, _, result = record(PublicOnlyProxy(viewer), source)
    curve, marker = viewer.window.dock_widgets["Objective"].figure.axes[0].lines
    np.testing.assert_array_equal(curve.get_ydata(), result.objective)
    viewer.dims.set_point(0, 0)
    assert marker.get_xdata()[0] == 0
    viewer.layers.remove(layer)
    assert "Objective" not in viewer.window.dock_widgets


def test_a_rerun_that_records_nothing_leaves_no_stale_iterations(make_napari_viewer, cross, line):
    viewer = make_napari_viewer()
    source = viewer.add_image(cross)
    layer, *_ = record(viewer, source)
    detect_layer(viewer, viewer.add_image(line))
    assert layer in viewer.layers
    detect_layer(viewer, source)
    assert layer not in viewer.layers
    assert "Objective" not in viewer.window.dock_widgets


def test_iterations_and_intervals_of_scaled_points_are_in_the_layers_coordinates(model):
    noise = np.random.default_rng(0).normal(0, 0.05, (60, 2))
    source = model.add_points(np.linspace((20, 10), (40, 50), 60) + noise, scale=(10, 3))
    lines, _ = detect_layer(model, source, Dpm(record_iterations=True))
    result = lines.metadata["detection"]
    for ends in (result.segments, result.history[-1], result.extras["end_intervals"]):
        np.testing.assert_allclose(ends.reshape(-1, 2).mean(axis=0), (30, 30), atol=3)


def test_the_plot_can_be_closed_before_its_layer(make_napari_viewer, qtbot, cross):
    viewer = make_napari_viewer()
    layer, *_ = record(viewer, viewer.add_image(cross))
    viewer.window.remove_dock_widget(viewer.window.dock_widgets["Objective"])
    qtbot.wait(20)
    viewer.dims.set_point(0, 0)
    viewer.layers.remove(layer)
    assert viewer.dims.ndim == 2
