"""Which part of a layer is searched, and where that part lies in the world."""

from copy import deepcopy
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from napari.components import ViewerModel
from napari.layers import Layer, Points
from napari.utils.transforms import CompositeAffine

_PLACEMENT = ("scale", "translate", "rotate", "shear", "units", "axis_labels")


@dataclass(frozen=True, eq=False)
class Region:
    """A plane or a volume of a layer, as the layer stood when Detect was pressed."""

    axes: list[int]  # the layer's axes that are searched, in array order
    fixed: dict[int, int]  # the index along each other axis
    placement: dict[str, Any]  # arguments that put a new layer exactly on the source
    to_world: np.ndarray  # affine from the searched axes to the same axes of the world
    unit: str  # of `to_world`; empty if its axes measure different things

    @classmethod
    def shown(cls, viewer: ViewerModel, layer: Layer, volume: bool | None = None) -> Self:
        """The plane on show, or the volume that napari's 3-D view would show."""
        if volume is None:
            volume = shows_volume(viewer, layer)
        skipped = viewer.dims.ndim - layer.ndim
        order = [axis - skipped for axis in viewer.dims.order if axis >= skipped]
        axes = sorted(order[-3 if volume else -2 :])
        # Layer.world_to_data would ignore that the viewer's units can differ from the layer's.
        to_data = np.linalg.inv(data_to_world(layer, viewer.layers.units))
        index = to_data @ [*viewer.dims.point[skipped:], 1]
        fixed = {axis: round(index[axis]) for axis in range(layer.ndim) if axis not in axes}
        return cls._of(layer, axes, fixed)

    def on(self, layer: Layer) -> Self:
        """The same part of the data, where a layer's transform and units now put it."""
        return self._of(layer, self.axes, self.fixed)

    @classmethod
    def _of(cls, layer: Layer, axes: list[int], fixed: dict[int, int]) -> Self:
        unit = layer.units[axes[-1]]
        to_world = data_to_world(layer, (unit,) * layer.ndim) @ _embedding(axes, fixed)
        is_uniform = all(layer.units[axis].is_compatible_with(unit) for axis in axes)
        placement = {name: deepcopy(getattr(layer, name)) for name in _PLACEMENT}
        placement["affine"] = layer.affine.affine_matrix.copy()
        symbol = f"{unit:~}".replace("pixel", "px") if is_uniform else ""
        return cls(axes, fixed, placement, to_world[[*axes, -1]], symbol)

    @property
    def ndim(self) -> int:
        """The number of the layer's axes."""
        return len(self.axes) + len(self.fixed)

    @property
    def embedding(self) -> np.ndarray:
        """The affine from the searched axes to all the layer's axes."""
        return _embedding(self.axes, self.fixed)

    @property
    def spacing(self) -> np.ndarray:
        """The world length of a step along each searched axis."""
        return np.asarray(np.linalg.norm(self.to_world[:-1, :-1], axis=0))

    def embed(self, coordinates: np.ndarray) -> np.ndarray:
        """Give coordinates along the searched axes the layer's other axes too."""
        return np.asarray(coordinates @ self.embedding[:-1, :-1].T + self.embedding[:-1, -1])


def shows_volume(viewer: ViewerModel, layer: Layer) -> bool:
    """Whether a volume is searched by default. Scattered points seldom lie in the shown plane."""
    return viewer.dims.ndisplay == 3 or isinstance(layer, Points)


def put_on_slider(viewer: ViewerModel, layer: Layer, axis: int) -> None:
    """Turn the view, if it shows the layer's time axis, so that it shows a frame."""
    dims, axis = viewer.dims, axis + viewer.dims.ndim - layer.ndim
    if axis in dims.displayed:
        dims.order = (axis, *sorted(k for k in dims.order if k != axis))
        viewer.reset_view()


def data_to_world(layer: Layer, units: tuple[Any, ...] | None) -> np.ndarray:
    """A layer's whole transform as an affine matrix, in `units` wherever its own convert."""
    physical = CompositeAffine(layer.scale, layer.translate, rotate=layer.rotate, shear=layer.shear)
    factors = [
        (1 * own).m_as(wanted) if own.is_compatible_with(wanted) else 1
        for own, wanted in zip(layer.units, (units or layer.units)[-layer.ndim :], strict=True)
    ]
    return np.asarray(np.diag([*factors, 1]) @ layer.affine.affine_matrix @ physical.affine_matrix)


def data_to_data(viewer: ViewerModel, layer: Layer, other: Layer) -> np.ndarray:
    """The affine from one layer's data to another's, through the world."""
    units = viewer.layers.units
    # Axes that the first lacks stand where the viewer's sliders do.
    sliders = np.zeros((viewer.dims.ndim - layer.ndim, layer.ndim + 1))
    sliders[:, -1] = viewer.dims.point[: len(sliders)]
    to_world = np.vstack([sliders, data_to_world(layer, units)])[-other.ndim - 1 :]
    return np.linalg.solve(data_to_world(other, units), to_world)


def _embedding(axes: list[int], fixed: dict[int, int]) -> np.ndarray:
    matrix = np.eye(len(axes) + len(fixed) + 1)[:, [*axes, -1]]
    matrix[list(fixed), -1] = list(fixed.values())
    return matrix
