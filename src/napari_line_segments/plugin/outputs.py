"""Which layers are ours, and whether the user has made them their own."""

from contextlib import nullcontext
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary, ref

import numpy as np
from dask.base import tokenize
from napari.components import ViewerModel
from napari.layers import Layer, Points, Shapes

from ..result import Detection
from .layers import face_colours
from .region import Region, data_to_world


class _Record(NamedTuple):
    origin: tuple[Any, ...]  # the source, its plane, and which of the two outputs this is
    fingerprint: str


# Kept outside the layers, so that a duplicate, which copies metadata, is the user's own.
_records: WeakKeyDictionary[Layer, _Record] = WeakKeyDictionary()
_sources: WeakKeyDictionary[Layer, ref[Layer]] = WeakKeyDictionary()


class Result(NamedTuple):
    """What a layer of segments stands for."""

    detection: Detection  # as edited, without the segments that the filters hide
    to_world: np.ndarray  # affine from its array coordinates to the world
    unit: str  # of `to_world`; empty if its axes measure different things
    source: Layer | None  # the layer that was searched, if it is still there
    region: Region  # the plane or volume of the source that was searched


def is_result(layer: Layer) -> bool:
    """Whether this is a layer of our segments, be it detected, reopened or duplicated."""
    return isinstance(layer.metadata.get("region"), Region) and "detection" in layer.metadata


def result_of(lines: Layer, viewer: ViewerModel | None = None) -> Result:
    """The current result of a layer of segments. Give `viewer` to look for the source in it."""
    if not is_result(lines):
        raise ValueError(f"the layer {lines.name!r} does not hold detected segments")
    region = lines.metadata["region"]
    source = _sources[lines]() if lines in _sources else None
    if viewer is not None and source not in viewer.layers:
        source = None
    detection = lines.metadata["detection"].visible()
    return Result(detection, region.to_world, region.unit, source, region)


def is_output(layer: Layer) -> bool:
    """Whether a detection made this layer."""
    return layer in _records


def publish(
    viewer: ViewerModel, source: Layer, region: Region, lines: Layer, points: Points
) -> None:
    """Add a run's layers, each in place of its forerunner unless that has been edited."""
    plane = f" plane {','.join(map(str, region.fixed.values()))}" if region.fixed else ""
    new = {"points": points, "segments": lines}
    _sources[lines] = ref(source)
    origins = {role: (source.unique_id, region.fixed, role) for role in new}
    old = {role: x for role in new for x in viewer.layers if _is_untouched(x, origins[role])}
    # napari collects garbage, slowly, after each removal or else once after a batch.
    with viewer.layers.batched_update() if old else nullcontext():
        for role, layer in new.items():
            layer.name = f"{source.name}{plane} {role}"
            if role == "points" and lines.metadata["detection"].membership_kind == "typicality":
                layer.name += " (typicality, not posterior)"
            _records[layer] = _Record(origins[role], "")
            _place(viewer, layer, old.get(role))
    viewer.layers.selection.active = lines


def show_certainty(viewer: ViewerModel, certainty: bool) -> None:
    """Colour our points by certainty or by posterior, but for layers that the user recoloured."""
    for layer in viewer.layers:
        if not (isinstance(layer, Points) and is_output(layer) and len(layer.data)):
            continue
        if not {"index", "certainty"} <= set(layer.features):
            continue
        if np.allclose(layer.face_color, face_colours(layer, not certainty), atol=1e-3):
            was_untouched = _is_untouched(layer, _records[layer].origin)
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
        looks = [layer.edge_color, np.array(layer.edge_width), np.array(layer.z_index)]
        content = [vertices, *looks, repr(layer.text.string)]
    else:
        content = [layer.data, layer.edge_color, layer.edge_width]
    placement = (data_to_world(layer, None), str(layer.units))
    return str(tokenize(layer.name, layer.features, list(layer.metadata), placement, content))
