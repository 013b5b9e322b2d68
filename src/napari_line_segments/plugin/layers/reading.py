"""Layer data becomes pixels and masks. All of it may be slow, and is meant for a worker."""

from itertools import product
from math import prod
from typing import Any

import numpy as np
from napari.components import ViewerModel
from napari.layers import Labels, Layer, Shapes
from PIL import Image, ImageDraw
from scipy import ndimage

from ...scheduling import is_chunked
from .region import Region, data_to_data

MAX_PIXELS = 2**30
MOST_UNTILED = 2**28  # pixels; a chunked plane or volume with more is worked on tile by tile


def finest(layer: Layer) -> Any:
    """A layer's array at full resolution, still lazy if it was."""
    return layer.data[0] if layer.multiscale else layer.data


def read_region(data: Any, region: Region) -> np.ndarray:
    """Load the searched pixels, and no others."""
    key = _key(data, region)
    _check_size("the layer", [data.shape[axis] for axis in region.axes])
    pixels: np.ndarray = np.asanyarray(data[key])
    return pixels


class _Uncopied:
    """An array with no `copy`, which dask would call, and so load the whole of a memory map."""

    def __init__(self, data: Any) -> None:
        self._data, self.shape, self.dtype, self.ndim = data, data.shape, data.dtype, data.ndim

    def __getitem__(self, key: Any) -> Any:
        return self._data[key]


def lazy_region(data: Any, region: Region, along: int | None = None) -> Any:
    """The searched pixels as a dask array, with the whole of one other axis if that is given."""
    import dask.array as da  # slow to import

    if not isinstance(data, da.Array):
        planes = tuple(1 if axis in region.fixed else -1 for axis in range(data.ndim))
        data = da.from_array(_Uncopied(data), getattr(data, "chunks", None) or planes, name=False)
    return data[_key(data, region, along)]


def needs_tiles(data: Any, region: Region) -> bool:
    """Whether the searched pixels are chunked, and too many to load for no good reason."""
    size = prod(data.shape[axis] for axis in region.axes)
    return is_chunked(data) and size > MOST_UNTILED


def intensities(layer: Layer, pixels: Any) -> Any:
    """Some of an Image or Labels layer's pixels, with one value each. Lazy ones stay so."""
    if isinstance(layer, Labels):
        return pixels != 0
    return pixels[..., :3].mean(axis=-1, dtype=np.float32) if layer.rgb else pixels


def stack_under(layer: Layer | None, region: Region, axis: int) -> Any:
    """The `intensities` of a region as it moves along an axis, none of them read yet."""
    if layer is None:
        return None
    if len(region.fixed) == 1 and not (isinstance(layer, Labels) or layer.rgb):
        return finest(layer)
    return intensities(layer, lazy_region(finest(layer), region, axis))


def read_cover(data: Any, to_data: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Which pixels of a region of `shape` lie under non-zero `data`, which may have another grid.

    `to_data` is the affine from the region's coordinates to those of `data`.
    """
    linear, offset = to_data[:-1, :-1], to_data[:-1, -1]
    ndim = len(offset)
    corners = np.array(list(product(*[(0, size - 1) for size in shape]))) @ linear.T + offset
    low = np.floor(corners.min(axis=0) + 0.5).clip(0, data.shape[:ndim]).astype(int)
    high = np.floor(corners.max(axis=0) + 1.5).clip(0, data.shape[:ndim]).astype(int)
    _check_size("the covering layer", (high - low).tolist())
    box = np.asarray(data[tuple(map(slice, low, high))]) != 0
    if box.ndim > ndim:
        box = box[..., :3].any(axis=-1)
    if not box.any():
        return np.zeros(shape, bool)
    # SciPy would take the 2 x 3 matrix of a flat mask over a volume for a homogeneous one.
    linear, offset = np.vstack([np.zeros(len(shape)), linear]), np.append(0, offset - low)
    return np.asarray(
        ndimage.affine_transform(box[None], linear, offset, shape, order=0, mode="grid-constant")
    )


def outlines(viewer: ViewerModel, shapes: Shapes, layer: Layer, region: Region) -> list[np.ndarray]:
    """The areas of a Shapes layer as polygons in a plane of `layer`, whatever plane they are on."""
    to_pixels = data_to_data(viewer, shapes, layer)[region.axes]
    turns = np.linspace(0, 2 * np.pi, 180, endpoint=False)
    circle = np.column_stack([np.cos(turns), np.sin(turns)])
    polygons = []
    for corners, kind in zip(shapes.data, shapes.shape_type, strict=True):
        if kind == "ellipse":  # given by the corners of its box
            corners = corners.mean(axis=0) + circle @ (corners[[1, 3]] - corners[0]) / 2
        if len(corners) > 2:
            polygons.append(corners @ to_pixels[:, :-1].T + to_pixels[:, -1])
    if not polygons:
        raise ValueError(f"{shapes.name!r} has no area yet: draw a polygon, rectangle or ellipse")
    return polygons


def fill_outlines(polygons: list[np.ndarray], shape: tuple[int, ...]) -> np.ndarray:
    """Which pixels of a plane lie in any of the polygons."""
    sheet = Image.new("1", (shape[1], shape[0]))
    for polygon in polygons:
        ImageDraw.Draw(sheet).polygon(polygon[:, ::-1].round().ravel().tolist(), fill=1)
    return np.array(sheet.convert("L")) > 0


def _key(data: Any, region: Region, along: int | None = None) -> tuple[Any, ...]:
    fixed = {axis: index for axis, index in region.fixed.items() if axis != along}
    if not all(0 <= index < data.shape[axis] for axis, index in fixed.items()):
        raise ValueError("the layer has no plane here: move the slider to where it is visible")
    return tuple(fixed.get(axis, slice(None)) for axis in range(region.ndim))


def _check_size(name: str, shape: list[int]) -> None:
    if prod(shape) > MAX_PIXELS:
        raise ValueError(
            f"{name} has {' x '.join(map(str, shape))} pixels to read, and the limit is "
            f"{MAX_PIXELS:,}: crop it, or add a coarser level as a layer of its own. Detect "
            "takes a chunked layer of any size that is not in colour"
        )
