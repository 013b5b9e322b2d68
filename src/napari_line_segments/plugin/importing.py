"""Segments and points from other programs' files, placed on an image."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from napari.components import ViewerModel
from napari.layers import Layer, Points
from pint import get_application_registry

from ..core.directions import stretches
from ..io.files import PathLike
from ..io.imports import read_points, read_segments, stated_unit
from .layers.building import build_layers, plain_region
from .layers.document import document_of
from .layers.region import Region


def import_segments(viewer: ViewerModel, path: PathLike, image: Layer | None = None) -> Layer:
    """Add the segments of a CSV file or of ImageJ's ROIs, on an image's pixels and shown plane."""
    found = read_segments(path, plane=_plane(viewer, image))
    region, to_pixels = _landing(viewer, path, image, len(found.spacing))
    linear, offset = to_pixels[:-1, :-1], to_pixels[:-1, -1]
    across = stretches(np.diff(found.segments, axis=1)[:, 0], region.spacing[:, None] * linear)[1]
    placed = replace(
        found,
        segments=found.segments @ linear.T + offset,
        widths=found.widths * across,
        spacing=region.spacing,
        pixel_size=float(region.spacing.min()),
    )
    lines = build_layers(placed, region)[0]
    lines.name = f"{Path(path).stem} segments"
    document_of(lines).source = image
    return viewer.add_layer(lines)


def import_points(viewer: ViewerModel, path: PathLike, image: Layer | None = None) -> Layer:
    """As `import_segments`, for a point set to detect segments in."""
    found = read_points(path, plane=_plane(viewer, image))
    region, to_pixels = _landing(viewer, path, image, found.shape[1])
    points = found @ to_pixels[:-1, :-1].T + to_pixels[:-1, -1]
    size = (np.ptp(points, axis=0).max() / 100 if len(points) else 0) or 1
    looks = {"name": Path(path).stem, "size": size, "border_width": 0}
    return viewer.add_layer(Points(region.embed(points), **looks, **region.placement))


def _plane(viewer: ViewerModel, image: Layer | None) -> list[int]:
    return [] if image is None else list(Region.shown(viewer, image, False).fixed.values())


def _landing(
    viewer: ViewerModel, path: PathLike, image: Layer | None, dims: int
) -> tuple[Region, np.ndarray]:
    """Where a file's coordinates go, and the affine from them to that region's pixels."""
    unit = stated_unit(path)
    if image is None:
        region = plain_region(np.ones(dims))
        if unit:
            region = replace(
                region, unit=unit, placement=region.placement | {"units": [unit] * dims}
            )
        return region, np.eye(dims + 1)
    if image.ndim < dims:
        raise ValueError(f"{Path(path).name} is {dims}-D, but {image.name!r} is {image.ndim}-D")
    region = Region.shown(viewer, image, dims == 3)
    if not unit:
        return region, np.eye(dims + 1)
    one, own = get_application_registry()(unit), image.units[region.axes[-1]]
    if region.unit in ("", "px") or not one.is_compatible_with(own):
        raise ValueError(
            f"{Path(path).name} is in {unit}, but {image.name!r} is not: "
            "give that layer its scale and units, or choose no image"
        )
    return region, np.linalg.solve(region.to_world, np.diag([*[one.m_as(own)] * dims, 1]))
