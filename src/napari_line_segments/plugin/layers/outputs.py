"""Which layers are ours, and whether the user has made them their own."""

from collections.abc import Iterable
from contextlib import nullcontext
from functools import partial
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from dask.base import tokenize
from napari.components import ViewerModel
from napari.layers import Layer, Points, Shapes

from ...edit import keep_edits
from ...edit.refitting import by_hand
from ...result import Detection
from .document import Document, document_of, documents, is_result
from .painting import face_colours
from .region import Region, data_to_world

_MOST_REFILLED = 1000  # segments; more are better drawn in a worker, as a new layer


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
    viewer: ViewerModel, source: Layer, new: Document, refills: bool = False
) -> tuple[Document, int]:
    """Add a run's layers, each in place of its forerunner unless that has been edited.

    What was done by hand to the last run's segments is done to these too. With `refills`, the
    forerunners may take the new result instead, which is much quicker. Returns the document that
    shows it, and the number of hand edits kept.
    """
    region, new.source = new.region, source
    plane = f" plane {','.join(map(str, region.fixed.values()))}" if region.fixed else ""
    name_layers(f"{source.name}{plane}", new.lines, new.points)
    layers = {"points": new.points, "segments": new.lines}
    origins = {role: (source.unique_id, region.fixed, role) for role in layers}
    free = [(role, x) for role in layers for x in viewer.layers if _is_untouched(x, origins[role])]
    runs = [x for x, record in _records.items() if record.origin == origins["segments"]]
    runs = [document_of(x) for x in runs if x in viewer.layers and is_result(x)]
    last, donor = runs[-1] if runs else None, _donor(runs, new.result)
    # Edits that were carried over to another picture's run may by now be nowhere else.
    spared = [
        x
        for run in runs
        if run is not donor and hand_edits(run.result)
        for x in (run.lines, run.points)
    ]
    old = {role: x for role, x in free if x not in spared}
    edited = donor.result if donor and hand_edits(donor.result) else None
    if donor and (edited or donor.result.filters):
        hide(x for x in (donor.lines, donor.points) if x not in old.values())
    if refills and last and list(old.values()) == [last.points, last.lines] and _fits(last, new):
        _refill(last, new)
        new, layers = last, old
    else:
        # napari collects garbage, slowly, after each removal or else once after a batch.
        with viewer.layers.batched_update() if old else nullcontext():
            for role, layer in layers.items():
                _place(viewer, layer, old.get(role))
        if (top := viewer.layers.index(new.points)) > (below := viewer.layers.index(new.lines)):
            viewer.layers.move(top, below)
    if edited is not None:
        new.apply(partial(keep_edits, edited))
    for role, layer in layers.items():
        _records[layer] = _Record(origins[role], _fingerprint(layer))
    viewer.layers.selection.active = new.lines
    return new, 0 if edited is None else hand_edits(edited)


def _donor(runs: list[Document], fresh: Detection) -> Document | None:
    """The last run on the same picture, unless no run has anything to hand on."""
    if fresh.is_curved or not any(hand_edits(x.result) or x.result.filters for x in runs):
        return None
    return next((x for x in reversed(runs) if is_same_scene(x.result, fresh)), None)


def _refill(old: Document, new: Document) -> None:
    old.lines.selected_data = set()
    old.load(new.result, new.region, new.listing)
    old.past.clear()
    old.future.clear()
    old.changed()


def hide(layers: Iterable[Layer | None]) -> None:
    """Put the layers of an earlier run out of sight."""
    for layer in layers:
        if layer is not None:
            layer.visible = False


def hand_edits(result: Detection) -> int:
    """How many segments were drawn, changed, labelled or deleted by hand."""
    return int(by_hand(result).sum()) + len(result.deleted)


def _fits(old: Document, new: Document) -> bool:
    """Whether layers like the old ones are what the new result would get, and it is small."""
    kinds = [
        (type(x.lines), x.lines.name, x.points and x.points.name, x.region.axes, x.lines.units)
        for x in (old, new)
    ]
    return (
        kinds[0] == kinds[1]
        and isinstance(old.lines, Shapes)
        and not old.result.is_curved  # its layer is locked
        and np.array_equal(data_to_world(old.lines, None), data_to_world(new.lines, None))
        and max(len(old.result.ids), len(new.result.ids)) <= _MOST_REFILLED
    )


def is_same_scene(a: Detection, b: Detection) -> bool:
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
                _records[layer] = _records[layer]._replace(fingerprint=_fingerprint(layer))


def _place(viewer: ViewerModel, layer: Layer, old: Layer | None) -> None:
    index = len(viewer.layers)
    if old is not None:
        layer.visible, layer.opacity, layer.blending = old.visible, old.opacity, old.blending
        index = viewer.layers.index(old)
        del viewer.layers[index]
    viewer.layers.insert(index, layer)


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
