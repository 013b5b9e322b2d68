"""Places along and across segments, and an image's values there."""

from typing import Any

import numpy as np
from scipy import ndimage

from ..core.directions import stretches
from ..result import Detection
from ..scheduling import is_chunked, run_tasks

_PATCHES = {2: 2048, 3: 256}  # the side of what is read of a chunked image at once


def as_image(image: Any, dims: int) -> Any:
    """An array for `sample`, with NaN for what is missing. A chunked one is not loaded."""
    array = image if is_chunked(image) else np.asanyarray(image)
    if array.ndim != dims or array.dtype.kind not in "biuf":
        raise ValueError(
            f"the image must hold one number a pixel in {dims}-D, as the segments are, "
            f"not {array.dtype} of shape {array.shape}"
        )
    if is_chunked(array):
        return array
    if np.ma.is_masked(array) or not array.dtype.isnative or array.dtype == np.float16:
        array = np.ma.filled(array.astype(np.result_type(array.dtype, np.float32)), np.nan)
    return np.asarray(array)


def sample(image: Any, places: np.ndarray, order: int = 1) -> np.ndarray:
    """Values at (..., D) array coordinates: NaN outside the image and where it is missing."""
    if is_chunked(image):
        return _by_patches(image, places.reshape(-1, image.ndim), order).reshape(places.shape[:-1])
    indices = np.ascontiguousarray(places.reshape(-1, image.ndim).T)
    values = ndimage.map_coordinates(image, indices, float, order, "nearest")
    usable = np.isfinite(values)
    for index, size in zip(indices, image.shape, strict=True):
        usable &= (index >= -0.5) & (index <= size - 0.5)
    return np.where(usable, values, np.nan).reshape(places.shape[:-1])


def _by_patches(image: Any, places: np.ndarray, order: int) -> np.ndarray:
    """`sample` of a chunked image, which reads it only round the places, a patch at a time."""
    values, shape, side = np.empty(len(places)), np.array(image.shape), _PATCHES[image.ndim]
    pixels = places.clip(0, shape - 1).astype(np.int32)
    patches = np.ravel_multi_index(tuple(pixels.T // side), shape // side + 1)
    ranks = np.argsort(patches, kind="stable")
    groups = np.split(ranks, np.flatnonzero(np.diff(patches[ranks])) + 1) if len(ranks) else []

    def job(rows: np.ndarray) -> tuple[Any, ...]:
        low, high = np.transpose([(x.min(), x.max() + 2) for x in pixels[rows].T]).tolist()
        return image[*map(slice, low, high)], places[rows] - low, order

    for rows, some in zip(groups, run_tasks(_in_patch, map(job, groups)), strict=True):
        values[rows] = some
    return values


def _in_patch(patch: np.ndarray, places: np.ndarray, order: int) -> np.ndarray:
    return sample(as_image(patch, patch.ndim), places, order)


def local_axes(result: Detection) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Lengths (m,), unit axes (m, D) and unit normals (m, D - 1, D), in the scaled space."""
    spans = (result.segments[:, 1] - result.segments[:, 0]) * result.spacing
    lengths = np.linalg.norm(spans, axis=1)
    basis = np.linalg.svd(spans[:, None])[2]
    sign = np.where(np.einsum("md,md->m", basis[:, 0], spans) < 0, -1, 1)
    return lengths, sign[:, None] * basis[:, 0], basis[:, 1:]


def pixel_widths(result: Detection) -> np.ndarray:
    """The widths in array coordinates, whatever the spacing."""
    return np.asarray(
        result.widths * stretches(local_axes(result)[1], np.diag(1 / result.spacing))[1]
    )


def stations(
    segments: np.ndarray, shape: tuple[int, ...], step: float = 1, margin: float = 0
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The middles of pieces about `step` pixels long: their segment, share of it, and place.

    Those far outside an image of `shape` are left out, so a stray segment costs nothing.
    """
    starts, spans = segments[:, 0], segments[:, 1] - segments[:, 0]
    lengths = np.linalg.norm(spans, axis=1).clip(1e-9)
    pieces = np.maximum(lengths / step, 1).round()
    middle = np.einsum("md,md->m", np.divide(shape, 2) - starts, spans) / lengths**2
    reach = (np.linalg.norm(shape) / 2 + 1 + margin) / lengths
    first, stop = ((middle + x).clip(0, 1) * pieces for x in (-reach, reach))
    counts = (np.ceil(stop) - np.floor(first)).astype(int)
    owner = np.repeat(np.arange(len(segments)), counts)
    piece = np.arange(len(owner)) + (np.floor(first) - np.cumsum(counts) + counts)[owner]
    share = (piece + 0.5) / pieces[owner]
    return owner, share, starts[owner] + share[:, None] * spans[owner]
