"""What the Measure widget does, with no Qt."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
from napari.layers import Layer, Vectors

from ..edit.remeasuring import remeasured
from ..io.export import write_labels, write_table
from ..io.export_series import write_series_labels, write_series_rois
from ..io.files import PathLike, checked_suffix
from ..io.rois import write_rois
from ..measure.intensity import intensity_profiles
from ..measure.solar import Limb
from ..measure.table import column_units, measure_segments
from ..result import Detection
from ..series.measuring import measure_series
from ..series.result import Series
from ..series.tracking import Tracks
from .layers.outputs import Result, result_of
from .layers.pager import pager_of
from .layers.reading import finest, intensities, lazy_region, needs_tiles, read_region, stack_under
from .layers.region import Region, data_to_world
from .layers.tracker import tracker_of

_NO_IMAGE = "intensities need an image: choose one"


class _Exported(ABC):
    @property
    @abstractmethod
    def table(self) -> pd.DataFrame: ...

    def export(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Write a table, ImageJ's ROIs (.zip) or a label image (.tif), as the suffix says."""
        suffix = checked_suffix(path, ".csv", ".ecsv", ".fits", ".zip", ".tif", ".tiff")
        if suffix == ".zip":
            self._write_rois(path, overwrite)
        elif suffix.startswith(".tif"):
            self._write_labels(path, overwrite)
        else:
            write_table(self.table, path, overwrite=overwrite)

    @abstractmethod
    def _write_rois(self, path: PathLike, overwrite: bool) -> None: ...

    @abstractmethod
    def _write_labels(self, path: PathLike, overwrite: bool) -> None: ...


@dataclass(frozen=True, eq=False)
class Measurement(_Exported):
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
    def pixels(self) -> Any:
        """The image's plane or volume under the segments, if there is an image."""
        if self.image is None:
            return None
        data, region = finest(self.image), self.result.region
        read = lazy_region if needs_tiles(data, region) else read_region
        return intensities(self.image, read(data, region))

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
            raise ValueError(_NO_IMAGE)
        return _profiles(self.result.detection, self.pixels, self.result.to_world, self.result.unit)

    def _write_rois(self, path: PathLike, overwrite: bool) -> None:
        plane = list(self.result.region.fixed.values())
        write_rois(self.result.detection, path, plane=plane, overwrite=overwrite)

    def _write_labels(self, path: PathLike, overwrite: bool) -> None:
        if self.image is None:
            raise ValueError("a label image takes its size from an image: choose one")
        shape = _shape(self.image, self.result.region)
        write_labels(self.result.detection, shape, path, overwrite=overwrite)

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


@dataclass(frozen=True, eq=False)
class SeriesMeasurement(_Exported):
    """The same figures for every frame, after `frame` and any `track`."""

    result: Series | Tracks
    stack: Any
    limb: Limb | None
    to_world: np.ndarray

    @cached_property
    def table(self) -> pd.DataFrame:
        """As `measure_series` gives it."""
        return measure_series(self.result, self.stack, limb=self.limb, to_world=self.to_world)

    @cached_property
    def profiles(self) -> pd.DataFrame:
        """As `intensity_profiles` gives them."""
        if self.stack is None:
            raise ValueError(_NO_IMAGE)
        series = self.result.series if isinstance(self.result, Tracks) else self.result
        images = series.stack_of(self.stack).frames(list(series.frames))
        tables = {
            frame: _profiles(found, np.asanyarray(image), self.to_world, series.unit)
            for (frame, found), image in zip(series.frames.items(), images, strict=True)
        }
        table = series.stacked(tables)
        if isinstance(self.result, Tracks):
            tracks = self.result.detections.set_index(["frame", "id"])["track"]
            table.insert(0, "track", table.join(tracks, on=["frame", "id"])["track"])
        return table

    def _write_rois(self, path: PathLike, overwrite: bool) -> None:
        write_series_rois(self.result, path, overwrite=overwrite)

    def _write_labels(self, path: PathLike, overwrite: bool) -> None:
        write_series_labels(self.result, path, overwrite=overwrite)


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


def measure_all(
    lines: Layer, image: Layer | None = None, limb: Limb | None = None
) -> Measurement | SeriesMeasurement:
    """As `measure_layer`, but of a series it takes every frame and not only the one on show."""
    shown = measure_layer(lines, image, limb)
    if (pager := pager_of(lines)) is None:
        return shown
    stack = stack_under(image, shown.result.region, pager.axis)
    return SeriesMeasurement(tracker_of(lines).current(), stack, limb, shown.result.to_world)


def _shape(image: Layer, region: Region) -> tuple[int, ...]:
    return tuple(finest(image).shape[axis] for axis in region.axes)


def _profiles(
    result: Detection, pixels: np.ndarray, to_world: np.ndarray, unit: str
) -> pd.DataFrame:
    profiles = intensity_profiles(result, pixels, to_world)
    profiles.attrs["units"] = {"distance": column_units(result, to_world, unit)["length"]}
    return profiles
