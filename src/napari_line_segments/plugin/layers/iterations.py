"""A fit's iterations along a slider."""

from collections.abc import Iterator
from contextlib import contextmanager
from weakref import WeakKeyDictionary

import numpy as np
from napari.components import ViewerModel
from napari.layers import Layer, Vectors
from scipy.linalg import block_diag

from ...result import Detection
from .document import name_beside
from .outputs import result_of
from .region import data_to_world

# Kept outside the layers, so that a duplicate is the user's own and outlives a rerun.
_ours: WeakKeyDictionary[Vectors, object] = WeakKeyDictionary()  # with their source's id


def show_iterations(viewer: ViewerModel, result: Detection, shapes: Layer) -> Vectors:
    """Add `result.history` on a new first axis, in place of any earlier run's.

    `shapes` is the result's layer of segments, over which they are drawn. A viewer that has a
    window also gets a plot of the objective, for as long as the new layer stays.
    """
    if not result.history:
        raise ValueError("this result has no iterations: detect with record_iterations=True")
    remove_iterations(viewer)
    layer, source = _layer(viewer, result, shapes), result_of(shapes).source
    _ours[layer] = None if source is None else source.unique_id
    with _camera_kept(viewer):
        viewer.add_layer(layer)
        viewer.dims.set_point(0, len(result.history) - 1)
    viewer.layers.selection.active = shapes
    if hasattr(viewer, "window"):
        from ..qt.objective import dock_objective  # needs Qt

        dock_objective(viewer, layer, result.objective)
    return layer


def remove_iterations(viewer: ViewerModel, source: Layer | None = None) -> None:
    """Take away the iterations of an earlier run on this source, or on any."""
    for layer in [layer for layer in viewer.layers if layer in _ours]:
        if source is None or _ours[layer] == source.unique_id:
            with _camera_kept(viewer):
                viewer.layers.remove(layer)


@contextmanager
def _camera_kept(viewer: ViewerModel) -> Iterator[None]:
    """napari resets the view whenever an axis comes or goes."""
    camera = viewer.scene.camera
    view = camera.center, camera.zoom
    yield
    camera.center, camera.zoom = view


def _layer(viewer: ViewerModel, result: Detection, shapes: Layer) -> Vectors:
    """Vectors, since Shapes would take seconds to add. Iterations count from 0, as sliders do."""
    iteration = np.repeat(np.arange(len(result.history)), [len(x) for x in result.history])
    # napari aligns axes from the last, so the new one must go before those of every layer.
    between = viewer.dims.ndim - shapes.ndim
    added = 1 + between
    ends = np.empty((len(iteration), 2, added + shapes.ndim))
    ends[..., 0] = iteration[:, None]
    ends[..., 1:added] = viewer.dims.point[:between]
    ends[..., added:] = result_of(shapes).region.embed(np.concatenate(result.history))
    ends[:, 1] -= ends[:, 0]
    unscaled = data_to_world(shapes, None) / [*shapes.scale, 1]
    others = (viewer.layers.units or ("pixel",) * between)[:between]
    return Vectors(
        ends,
        ndim=ends.shape[2],
        name=name_beside(shapes, "iterations"),
        features={"iteration": iteration, "objective": result.objective[iteration]},
        vector_style="line",
        edge_color="magenta",
        edge_width=1.5 * float(np.median(shapes.edge_width)) if len(shapes.data) else 1,
        opacity=1,
        blending="translucent_no_depth",
        scale=[*np.ones(added), *shapes.scale],
        affine=block_diag(np.eye(added), unscaled),
        units=["pixel", *others, *shapes.units],
        axis_labels=["iteration", *viewer.dims.axis_labels],
    )
