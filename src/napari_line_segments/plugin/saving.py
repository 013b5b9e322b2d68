"""napari's writer and reader for a result: the layers' own state travels in its metadata."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import napari
import numpy as np
import pandas as pd
from napari.components import ViewerModel
from napari.layers import Layer, Shapes, Vectors

from ..edit.members import amended
from ..io.files import PathLike
from ..io.saved import SERIES_VERSION, SUFFIX, load_result, read_archive, read_header, save_result
from ..io.saved_series import load_series, save_series
from ..result import Detection
from ..series.result import Series
from ..series.tracking import Tracks
from .fits_reader import as_napari_scale
from .layers.building import build_layers
from .layers.document import Document, document_of, documents, name_beside
from .layers.outputs import name_layers
from .layers.pager import Page, Pager, pager_of, series_layers
from .layers.reconciling import NO_SEGMENT
from .layers.region import Region
from .layers.tracker import tracker_of


def save_layer(lines: Layer, path: PathLike, *, overwrite: bool = False) -> Path:
    """Save a layer of segments with its points, its transform and all that was done to it.

    For a series, that is every frame and any tracks.
    """
    document = document_of(lines)
    if (pager := pager_of(lines)) is None:
        metadata = _with_state(document.result.metadata, _state(document))
        return save_result(amended(document.result, metadata=metadata), path, overwrite=overwrite)
    result = tracker_of(lines).current()
    pager.put_aside()
    looks = [(frame, list(page.aside.items())) for frame, page in pager.pages.items()]
    state = _state(document) | {"time_axis": pager.axis, "lines": looks}
    series = replace(pager.series(), metadata=_with_state(pager.metadata, state))
    result = replace(result, series=series) if isinstance(result, Tracks) else series
    return save_series(result, path, overwrite=overwrite)


def load_layers(path: PathLike, viewer: ViewerModel | None = None) -> list[Layer]:
    """The layers of a saved result. A series follows the slider of `viewer`, or the current one."""
    if read_archive(path, read_header)["version"] == SERIES_VERSION:
        return _series_layers(load_series(path), Path(path).stem, viewer or napari.current_viewer())
    return _single_layers(load_result(path), Path(path).stem)


def get_reader(path: str | list[str]) -> Callable[[Any], list[Layer]] | None:
    return load_layers if isinstance(path, str) else None


def write(path: str, layers: Sequence[tuple[Any, dict[str, Any], str]]) -> list[str]:
    """Save the selected segments. Their points go with them, selected or not."""
    for _, state, _ in layers:
        if "detection" not in state["metadata"]:
            raise ValueError(f"the layer {state['name']!r} is not part of a line-segment result")
    [found] = (layer for layer in layers if layer[2] != "points")
    living = (x.lines for x in documents() if x.lines.metadata is found[1]["metadata"])
    lines = next(living, None) or Layer.create(*found)
    # The save dialog has asked before replacing the name as it was typed, but no other.
    is_complete = path.lower().endswith(SUFFIX)
    return [str(save_layer(lines, path if is_complete else path + SUFFIX, overwrite=is_complete))]


def _with_state(metadata: Mapping[str, Any], state: dict[str, Any]) -> dict[str, Any]:
    """A feature may hold any object, and one that JSON has no type for is kept as text."""
    return {**metadata, "layer": json.loads(json.dumps(state, default=_as_plain))}


def _as_plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    return None if value is pd.NA else str(value)


def _state(document: Document) -> dict[str, Any]:
    lines, points, listing = document.lines, document.points, document.listing
    region, result = document.region.on(lines), document.result
    listing.set_aside(lines, np.arange(len(listing.ids)))
    ids, others = result.ids.tolist(), np.flatnonzero(listing.ids == NO_SEGMENT)
    state = {
        **result.metadata.get("layer", {}),
        "name": lines.name,
        "axes": region.axes,
        "fixed": list(region.fixed.items()),
        "placement": region.placement,
        "to_world": region.to_world,
        "unit": region.unit,
        "ids": ids,
        "colours": listing.palette.of(result, np.arange(len(ids))),
        "lines": [listing.aside.get(id_) for id_ in ids],
        "other_shapes": [
            {
                "data": lines.data[row],
                "shape_type": lines.shape_type[row],
                "face_color": lines.face_color[row],
                **look,
                "features": look["features"] | dict(lines.features.loc[row, ["class", "note"]]),
            }
            for row, look in zip(others, listing.describe(lines, others), strict=True)
        ],
    }
    if document.source is not None:
        state["source"] = document.source.name
    if points is not None and len(points.data):
        state["points"] = {"name": points.name, "size": np.median(points.size)}
        state["source_rows"] = points.metadata["source_rows"]
    return state


def _single_layers(result: Detection, stem: str) -> list[Layer]:
    if (state := result.metadata.get("layer")) is None:
        lines, points, _ = build_layers(result)
        name_layers(stem, lines, points)
    else:
        # A script may have edited the result since; `ids` tells whose looks were saved.
        looks = {k: look for k, look in zip(state["ids"], state["lines"], strict=True) if look}
        colours = dict(zip(state["ids"], np.array(state["colours"]), strict=True))
        rows = None if state.get("source_rows") is None else np.array(state["source_rows"], int)
        lines, points, _ = build_layers(result, _region(state), rows, colours=colours, looks=looks)
        _restore(lines, points, state)
    return [points, lines] if len(result.points) else [lines]


def _series_layers(result: Series | Tracks, stem: str, viewer: ViewerModel | None) -> list[Layer]:
    series = result.series if isinstance(result, Tracks) else result
    state = series.metadata.get("layer") or _plain_state(series, stem)
    lines, points, pager = series_layers(_region(state), state["time_axis"], series.shape)
    pager.times, pager.metadata, looks = series.times, series.metadata, dict(state["lines"])
    known = {"layer": {"source": state.get("source")}}  # by which `source_of` finds the image
    for frame, found in series.frames.items():
        found = replace(found, metadata={**found.metadata, **known})
        pager.pages[frame] = Page(found, aside=dict(looks.get(frame, ())))
    pager.show(pager.frame)
    _restore(lines, points, state)
    paths = tracker_of(lines).resume(result, viewer) if isinstance(result, Tracks) else None
    if viewer is not None:
        pager.follow(viewer.dims)
    return [x for x in (_extent(pager), points, paths, lines) if x is not None]


def _region(state: dict[str, Any]) -> Region:
    fixed, to_world = dict(state["fixed"]), np.array(state["to_world"])
    return Region(state["axes"], fixed, state["placement"], to_world, state["unit"])


def _restore(lines: Layer, points: Layer, state: dict[str, Any]) -> None:
    """Give the layers their names, and the shapes that are no segments."""
    name_layers(state["name"].removesuffix(" segments"), lines, points)
    lines.name = state["name"]
    if "points" in state:
        points.name = state["points"]["name"]
        points.size = points.current_size = state["points"]["size"]
    if isinstance(lines, Shapes):
        for shape in state["other_shapes"]:
            _add_shape(lines, **shape)


def _add_shape(lines: Shapes, data: Any, features: dict[str, Any], **looks: Any) -> None:
    row = pd.DataFrame([{"id": NO_SEGMENT, **features}])
    table = pd.concat([lines.features, row], ignore_index=True)
    with document_of(lines).paused():
        lines.add([np.array(data)], **looks)
    lines.features = table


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


def _extent(pager: Pager) -> Layer:
    """Two unseen corners, which give the slider its range when the image is not open."""
    region = pager.document.region
    corners = region.embed(np.outer([0, 1], np.subtract(pager.shape[1:], 1)))
    corners[:, pager.axis] = 0, pager.shape[0] - 1
    data = np.stack([corners, np.zeros_like(corners)], axis=1)
    name = name_beside(pager.document.lines, "extent")
    return Vectors(data, name=name, visible=False, **region.placement)
