"""Which layers are ours, and whether the user has made them their own."""

from contextlib import nullcontext
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from dask.base import tokenize
from napari.components import ViewerModel
from napari.layers import Layer, Points, Shapes
from napari.utils.notifications import show_info

from ...edit import keep_edits
from ...edit.refitting import by_hand
from ...result import Detection
from .building import face_colours
from .document import Document, document_of, documents, is_result
from .region import Region, data_to_world

__all__ = [
    "Result",
    "is_output",
    "is_result",
    "name_layers",
    "publish",
    "result_of",
    "show_certainty",
    "source_of",
]


class _Record(NamedTuple):
    origin: tuple[Any, ...]  # the source, its plane, and which of the two outputs this is
    fingerprint: str


# Kept outside the layers, so that a duplicate, which copies metadata, is the user's own.
_records: WeakKeyDictionary[Layer, _Record] = WeakKeyDictionary()


class Result(NamedTuple):
    """What a layer of segments stands for."""

    detection: Detection  # as edited, without the segments that the filters hide
    to_world: np.ndarray  # affine from its array coordinates to the world
    unit: str  # of `to_world`; empty if its axes measure different things
    source: Layer | None  # the layer that was searched, if it is still there
    region: Region  # the plane or volume of the source that was searched


def result_of(lines: Layer, viewer: ViewerModel | None = None) -> Result:
    """The current result of a layer of segments. Give `viewer` to look for the source in it."""
    document = document_of(lines)
    region, source = document.region, source_of(document, viewer)
    return Result(document.result.visible(), region.to_world, region.unit, source, region)


def source_of(document: Document, viewer: ViewerModel | None) -> Layer | None:
    """The layer that was searched. For a reopened result, it is the one of the same name."""
    if viewer is None or document.source in viewer.layers:
        return document.source
    name = document.result.metadata.get("layer", {}).get("source")
    return next(
        (x for x in viewer.layers if x.name == name and x.ndim == document.lines.ndim), None
    )


def is_output(layer: Layer) -> bool:
    """Whether this layer shows a result."""
    return any(layer is x.lines or layer is x.points for x in documents())


def name_layers(stem: str, lines: Layer, points: Points) -> None:
    lines.name, points.name = f"{stem} segments", f"{stem} points"
    if lines.metadata["detection"].membership_kind == "typicality":
        points.name += " (typicality, not posterior)"


def publish(
    viewer: ViewerModel, source: Layer, region: Region, lines: Layer, points: Points
) -> None:
    """Add a run's layers, each in place of its forerunner unless that has been edited.

    What was done by hand to the last run's segments is done to these too.
    """
    plane = f" plane {','.join(map(str, region.fixed.values()))}" if region.fixed else ""
    name_layers(f"{source.name}{plane}", lines, points)
    document_of(lines).source = source
    new = {"points": points, "segments": lines}
    origins = {role: (source.unique_id, region.fixed, role) for role in new}
    old = {role: x for role in new for x in viewer.layers if _is_untouched(x, origins[role])}
    runs = [x for x, record in _records.items() if record.origin == origins["segments"]]
    runs = [x for x in runs if x in viewer.layers and is_result(x)]
    if runs:
        _succeed(document_of(runs[-1]), document_of(lines), list(old.values()))
    # napari collects garbage, slowly, after each removal or else once after a batch.
    with viewer.layers.batched_update() if old else nullcontext():
        for role, layer in new.items():
            _records[layer] = _Record(origins[role], "")
            _place(viewer, layer, old.get(role))
    viewer.layers.selection.active = lines


def _succeed(last: Document, new: Document, replaced: list[Layer]) -> None:
    """Carry hand edits over. The layers that they were made in stay, hidden."""
    count = by_hand(last.result).sum() + len(last.result.deleted)
    if count and not _is_same_scene(last.result, new.result):
        return
    if count:
        new.apply(lambda fresh: keep_edits(last.result, fresh))
        show_info(f"Hand edits kept from the last run: {count}. Undo gives the plain detection.")
    for layer in (last.lines, last.points):
        if (count or last.result.filters) and layer is not None and layer not in replaced:
            layer.visible = False


def _is_same_scene(a: Detection, b: Detection) -> bool:
    """Another threshold keeps most of the smaller foreground; another picture does not."""
    weights = np.pi ** np.arange(len(a.spacing))
    small, large = sorted(((result.points * weights).sum(axis=1) for result in (a, b)), key=len)
    return bool(2 * np.isin(small, large).sum() >= len(small))


def show_certainty(viewer: ViewerModel, certainty: bool) -> None:
    """Colour our points by certainty or by posterior, but for layers that the user recoloured."""
    for layer in viewer.layers:
        if not (isinstance(layer, Points) and is_output(layer) and len(layer.data)):
            continue
        if not {"index", "certainty"} <= set(layer.features):
            continue
        if np.allclose(layer.face_color, face_colours(layer, not certainty), atol=1e-3):
            was_untouched = layer in _records and _is_untouched(layer, _records[layer].origin)
            layer.face_color = face_colours(layer, certainty)
            if was_untouched:
                _seal(layer)


def _place(viewer: ViewerModel, layer: Layer, old: Layer | None) -> None:
    index = len(viewer.layers)
    if old is not None:
        layer.visible, layer.opacity, layer.blending = old.visible, old.opacity, old.blending
        index = viewer.layers.index(old)
        del viewer.layers[index]
    viewer.layers.insert(index, layer)
    _seal(layer)  # only now, since napari may have numbered its name


def _seal(layer: Layer) -> None:
    _records[layer] = _records[layer]._replace(fingerprint=_fingerprint(layer))


def _is_untouched(layer: Layer, origin: tuple[Any, ...]) -> bool:
    record = _records.get(layer)
    if record is None or record.origin != origin:
        return False
    return record.fingerprint == _fingerprint(layer)


def _fingerprint(layer: Layer) -> str:
    """A digest of what users can edit. Events would miss changes made in place."""
    if isinstance(layer, Points):
        symbols = (layer.symbol != layer.symbol[:1], str(layer.symbol[:1]))
        looks = [layer.face_color, layer.border_color, layer.border_width, layer.size, layer.shown]
        content = [layer.data, *looks, *symbols, repr(layer.text.string)]
    elif isinstance(layer, Shapes):
        vertices = np.concatenate(layer.data) if layer.data else None
        colours = layer.edge_color.astype(np.float32)  # as a switch between 2-D and 3-D does
        looks = [colours, np.array(layer.edge_width), np.array(layer.z_index)]
        content = [vertices, *looks, repr(layer.text.string)]
    else:
        content = [layer.data, layer.edge_color, layer.edge_width]
    placement = (data_to_world(layer, None), str(layer.units))
    return str(tokenize(layer.name, layer.features, list(layer.metadata), placement, content))
