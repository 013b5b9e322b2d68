"""What the Measure widget does, with no Qt."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from napari.components import ViewerModel
from napari.layers import Labels, Layer, Points, Vectors
from pint import get_application_registry

from ..edit.remeasuring import remeasured
from ..geometry.directions import stretches
from ..io.export import write_labels, write_table
from ..io.files import PathLike, checked_suffix
from ..io.imports import read_points, read_segments, stated_unit
from ..io.rois import write_rois
from ..measure.intensity import intensity_profiles
from ..measure.solar import Limb, solar_axes
from ..measure.table import measure_segments
from ..result import Detection
from .layers.building import build_layers, plain_region
from .layers.document import document_of
from .layers.outputs import Result, result_of
from .layers.reading import finest, read_region
from .layers.region import Region, data_to_world

SUFFIXES = (".csv", ".ecsv", ".fits", ".zip", ".tif", ".tiff")


@dataclass(frozen=True, eq=False)
class Measurement:
    """A layer of segments as it stood at one moment. Its figures are worked out on first use."""

    result: Result
    image: Layer | None
    limb: Limb | None
    whole: Detection  # with the segments that the filters hide
    earlier: tuple[pd.DataFrame, Detection] | None = None  # a table to update, and what it is of

    def following(self, last: "Measurement") -> "Measurement":
        """The same, taking from `last` what edits have not changed. The image must be as it was."""
        if (
            (self.image, self.limb) != (last.image, last.limb)
            or self.result.region is not last.result.region
            or self.whole.points is not last.whole.points
        ):
            return self
        new = replace(self, earlier=(last.table, last.whole))
        vars(new)["pixels"] = last.pixels
        return new

    @cached_property
    def pixels(self) -> np.ndarray | None:
        """The image's plane or volume under the segments, with one value a pixel."""
        if self.image is None:
            return None
        pixels = read_region(finest(self.image), self.result.region)
        if isinstance(self.image, Labels):
            return np.asarray(pixels != 0)
        return pixels[..., :3].mean(axis=-1, dtype=np.float32) if self.image.rgb else pixels

    @cached_property
    def table(self) -> pd.DataFrame:
        """As `measure_segments` gives it, in the layer's world units."""
        detection, to_world, unit = self.result[:3]
        measure = partial(
            measure_segments, image=self.pixels, limb=self.limb, unit=unit, to_world=to_world
        )
        if self.earlier is None:
            return measure(detection)
        return remeasured(*self.earlier, self.whole, measure)

    @cached_property
    def profiles(self) -> pd.DataFrame:
        """As `intensity_profiles` gives them."""
        if self.pixels is None:
            raise ValueError("intensities need an image: choose one")
        profiles = intensity_profiles(self.result.detection, self.pixels, self.result.to_world)
        profiles.attrs["units"] = {"distance": self.table.attrs["units"].get("length")}
        return profiles

    def export(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Write a table, ImageJ's ROIs (.zip) or a label image (.tif), as the suffix says."""
        suffix = checked_suffix(path, *SUFFIXES)
        detection, region = self.result.detection, self.result.region
        if suffix == ".zip":
            write_rois(detection, path, plane=list(region.fixed.values()), overwrite=overwrite)
        elif not suffix.startswith(".tif"):
            write_table(self.table, path, overwrite=overwrite)
        elif self.image is None:
            raise ValueError("a label image takes its size from an image: choose one")
        else:
            write_labels(detection, _shape(self.image, region), path, overwrite=overwrite)

    def limb_layer(self) -> Vectors:
        """The limb's arc across the image, or else near the segments."""
        if self.limb is None:
            raise ValueError("there is no limb to show")
        region, ends = self.result.region, self.result.detection.segments.reshape(-1, 2)
        size = ends.max(axis=0, initial=0) if self.image is None else _shape(self.image, region)
        circle = self.limb.outline(20_000)
        places, steps = region.embed(circle[:-1]), np.diff(region.embed(circle), axis=0)
        inside = ((circle[:-1] >= 0) & (circle[:-1] <= size)).all(axis=1)
        if not inside.any():
            raise ValueError("the limb lies outside the image")
        looks = {"edge_color": "yellow", "vector_style": "line", "edge_width": max(size) / 400}
        return Vectors(
            np.stack([places, steps], 1)[inside],
            name="limb outline",
            metadata={"limb": self.limb},
            **looks,
            **region.placement,
        )


def measure_layer(
    lines: Layer, image: Layer | None = None, limb: Limb | None = None
) -> Measurement:
    """Measure a layer of segments on an Image or Labels layer that lies exactly under it."""
    result = result_of(lines)
    if image is not None and not (
        image.ndim == lines.ndim
        and np.allclose(data_to_world(image, lines.units), data_to_world(lines, None), atol=0)
    ):
        raise ValueError(
            f"{image.name!r} does not lie on the segments' pixels: "
            "give both layers the same axes, scale and position, or choose another image"
        )
    return Measurement(result, image, limb, lines.metadata["detection"])


def limb_of(layer: Layer | None, region: Region) -> Limb:
    """The limb in the header of a layer that was opened from a FITS file."""
    header: Any = None if layer is None else layer.metadata.get("fits_header")
    if header is None:
        raise ValueError('the image has no FITS header: set "Solar limb" to none, or another way')
    if sorted(region.ndim - number for number in solar_axes(header)) != region.axes:
        raise ValueError("the segments do not lie in the plane of the header's solar axes")
    return Limb.from_header(header)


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


def _shape(image: Layer, region: Region) -> tuple[int, ...]:
    return tuple(finest(image).shape[axis] for axis in region.axes)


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
