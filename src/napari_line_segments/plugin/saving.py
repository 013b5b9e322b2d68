"""napari's writer and reader for a result: the layers' own state travels in its metadata."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from napari.layers import Layer, Shapes

from ..edit.members import amended
from ..io.files import PathLike
from ..io.saved import SUFFIX, load_result, save_result
from ..result import Detection
from .layers.building import build_layers
from .layers.document import Document, document_of, documents
from .layers.outputs import name_layers
from .layers.reconciling import NO_SEGMENT
from .layers.region import Region


def save_layer(lines: Layer, path: PathLike, *, overwrite: bool = False) -> Path:
    """Save a layer of segments with its points, its transform and all that was done to it."""
    document = document_of(lines)
    # A feature may hold any object, and one that JSON has no type for is kept as text.
    state = json.loads(json.dumps(layer_state(document), default=as_plain))
    metadata = {**document.result.metadata, "layer": state}
    return save_result(amended(document.result, metadata=metadata), path, overwrite=overwrite)


def load_layers(path: PathLike) -> list[Layer]:
    """The points, if there are any, and the segments of a saved result."""
    result = load_result(path)
    if "layer" in result.metadata:
        lines, points = _restored(result, result.metadata["layer"])
    else:
        lines, points, _ = build_layers(result)
        name_layers(Path(path).stem, lines, points)
    return [points, lines] if len(result.points) else [lines]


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
    return [str(save_as_typed(lines, path))]


def save_as_typed(lines: Layer, path: str, save: Callable[..., Path] = save_layer) -> Path:
    """A save dialog has asked before replacing the name as it was typed, but no other."""
    is_complete = path.lower().endswith(SUFFIX)
    return save(lines, path if is_complete else path + SUFFIX, overwrite=is_complete)


def layer_state(document: Document) -> dict[str, Any]:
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


def _restored(result: Detection, state: dict[str, Any]) -> tuple[Layer, Layer]:
    to_world, rows = np.array(state["to_world"]), state.get("source_rows")
    region = Region(
        state["axes"], dict(state["fixed"]), state["placement"], to_world, state["unit"]
    )
    # A script may have edited the result since; `ids` tells whose looks were saved.
    looks = {k: look for k, look in zip(state["ids"], state["lines"], strict=True) if look}
    colours = dict(zip(state["ids"], np.array(state["colours"]), strict=True))
    indices = None if rows is None else np.array(rows, int)
    lines, points, _ = build_layers(result, region, indices, colours=colours, looks=looks)
    name_layers(state["name"], lines, points)
    lines.name = state["name"]
    if "points" in state:
        points.name, points.size = state["points"]["name"], state["points"]["size"]
    if isinstance(lines, Shapes):
        for shape in state["other_shapes"]:
            add_shape(lines, **shape)
    return lines, points


def add_shape(lines: Shapes, data: Any, features: dict[str, Any], **looks: Any) -> None:
    row = pd.DataFrame([{"id": NO_SEGMENT, **features}])
    table = pd.concat([lines.features, row], ignore_index=True)
    with document_of(lines).paused():
        lines.add([np.array(data)], **looks)
    lines.features = table


def as_plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    return None if value is pd.NA else str(value)
