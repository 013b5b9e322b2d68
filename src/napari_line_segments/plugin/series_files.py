"""Saving, reopening and exporting layers that show a series. Single results pass through."""

import json
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import dask.array as da
import napari
import numpy as np
from napari.components import ViewerModel
from napari.layers import Labels, Layer, Vectors

from ..io.export import write_table
from ..io.export_series import write_series_labels, write_series_rois
from ..io.files import PathLike, checked_suffix
from ..io.saved import SERIES_VERSION, read_archive, read_header
from ..io.saved_series import load_series, save_series
from ..measure.solar import Limb
from ..series.measuring import measure_series
from ..series.result import Series
from ..series.tracking import Tracks
from . import saving
from .fits_reader import as_napari_scale
from .layers.document import documents
from .layers.outputs import name_layers
from .layers.pager import Page, Pager, pager_of, series_layers
from .layers.reading import finest
from .layers.region import Region
from .layers.tracker import tracker_of
from .measuring import SUFFIXES


def save_layer(lines: Layer, path: PathLike, *, overwrite: bool = False) -> Path:
    """Save a layer of segments with its points, its transform and all that was done to it.

    For a series, that is every frame and any tracks.
    """
    if (pager := pager_of(lines)) is None:
        return saving.save_layer(lines, path, overwrite=overwrite)
    result = _current(lines)
    pager.put_aside()
    looks = [(frame, list(page.aside.items())) for frame, page in pager.pages.items()]
    state = saving.layer_state(pager.document) | {"time_axis": pager.axis, "lines": looks}
    metadata = {**pager.metadata, "layer": json.loads(json.dumps(state, default=saving.as_plain))}
    if isinstance(result, Tracks):
        result = replace(result, series=replace(result.series, metadata=metadata))
    else:
        result = replace(result, metadata=metadata)
    return save_series(result, path, overwrite=overwrite)


def load_layers(path: PathLike, viewer: ViewerModel | None = None) -> list[Layer]:
    """The layers of a saved result. A series follows the slider of `viewer`, or the current one."""
    if read_archive(path, read_header)["version"] != SERIES_VERSION:
        return saving.load_layers(path)
    result = load_series(path)
    series = result.series if isinstance(result, Tracks) else result
    state = series.metadata.get("layer") or _plain_state(series, Path(path).stem)
    place = state["axes"], dict(state["fixed"]), state["placement"], np.array(state["to_world"])
    region, axis = Region(*place, state["unit"]), state["time_axis"]
    lines, points, pager = series_layers(region, axis, series.shape)
    name_layers(stem := state["name"].removesuffix(" segments"), lines, points)
    lines.name, looks = state["name"], dict(state["lines"])
    pager.times, pager.metadata = series.times, series.metadata
    known = {"layer": {"source": state.get("source")}}  # by which `source_of` finds the image
    for frame, found in series.frames.items():
        found = replace(found, metadata={**found.metadata, **known})
        pager.pages[frame] = Page(found, aside=dict(looks.get(frame, ())))
    pager.show(pager.frame)
    for shape in state["other_shapes"]:
        saving.add_shape(lines, **shape)
    layers = [_extent(f"{stem} extent", pager), points, lines]
    if isinstance(result, Tracks):
        (tracker := tracker_of(lines)).limb = result.limb
        tracker.adopt(result)
        if (paths := tracker.draw()) is not None:
            layers.insert(2, paths)
    if (viewer := viewer or napari.current_viewer()) is not None:
        pager.follow(viewer.dims)
    return layers


def get_reader(path: str | list[str]) -> Callable[[Any], list[Layer]] | None:
    return load_layers if isinstance(path, str) else None


def write(path: str, layers: Sequence[tuple[Any, dict[str, Any], str]]) -> list[str]:
    """Save the selected segments, and for a series all its frames."""
    for lines in (document.lines for document in documents()):
        if pager_of(lines) and any(state["metadata"] is lines.metadata for _, state, _ in layers):
            return [str(saving.save_as_typed(lines, path, save_layer))]
    return saving.write(path, layers)


def export_series(
    lines: Layer,
    path: PathLike,
    image: Layer | None = None,
    limb: Limb | None = None,
    *,
    overwrite: bool = False,
) -> None:
    """Write all frames as a table, ImageJ's ROIs (.zip) or labels (.tif), with any tracks."""
    suffix, result, pager = (
        checked_suffix(path, *SUFFIXES),
        _current(lines),
        tracker_of(lines).pager,
    )
    if suffix == ".zip":
        write_series_rois(result, path, overwrite=overwrite)
    elif suffix.startswith(".tif"):
        write_series_labels(result, path, overwrite=overwrite)
    else:
        to_world = pager.document.region.to_world
        table = measure_series(result, stack_under(pager, image), limb=limb, to_world=to_world)
        write_table(table, path, overwrite=overwrite)


def stack_under(pager: Pager, image: Layer | None) -> Any:
    """The frames of an Image or Labels layer that a series lies on, with one value a pixel."""
    if image is None:
        return None
    data, region, is_rgb = finest(image), pager.document.region, getattr(image, "rgb", False)
    if len(region.fixed) == 1 and not (is_rgb or isinstance(image, Labels)):
        return data
    if not isinstance(data, da.Array):
        data = da.from_array(
            data, tuple(1 if k in region.fixed else -1 for k in range(data.ndim)), name=False
        )
    key = region.fixed | {pager.axis: slice(None)}
    data = data[tuple(key.get(axis, slice(None)) for axis in range(region.ndim))]
    return data != 0 if isinstance(image, Labels) else data[..., :3].mean(-1) if is_rgb else data


def _current(lines: Layer) -> Series | Tracks:
    tracker = tracker_of(lines)
    return tracker.pager.series() if tracker.tracks is None else tracker.linking()()


def _plain_state(series: Series, stem: str) -> dict[str, Any]:
    """The place of a series that came from no layer."""
    axis, unit = series.time_axis, as_napari_scale(1.0, series.unit or "pixel")[1]
    units = [unit] * len(series.spacing)
    units.insert(axis, "pixel")
    return {
        "name": f"{stem} segments",
        "axes": [k for k in range(len(series.shape)) if k != axis],
        "fixed": [(axis, min(series.frames))],
        "time_axis": axis,
        "placement": {"scale": np.insert(series.spacing, axis, 1), "units": units},
        "to_world": np.diag([*series.spacing, 1.0]),
        "unit": series.unit or "px",
        "lines": [],
        "other_shapes": [],
    }


def _extent(name: str, pager: Pager) -> Layer:
    """Two unseen corners, which give the slider its range when the image is not open."""
    region = pager.document.region
    corners = region.embed(np.outer([0, 1], np.subtract(pager.shape[1:], 1)))
    corners[:, pager.axis] = 0, pager.shape[0] - 1
    data = np.stack([corners, np.zeros_like(corners)], axis=1)
    return Vectors(data, name=name, visible=False, **region.placement)
