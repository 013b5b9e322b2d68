"""The colours of a result's segments and points, kept in step with its edits."""

from typing import Any, Self
from weakref import WeakKeyDictionary

import numpy as np
from napari.layers import Points
from napari.utils.colormaps import ensure_colormap
from scipy import sparse

from ...colours import colour_unlike, point_colours, segment_colours
from ...edit.members import Members, differing, meeting
from ...result import Detection
from .region import Region

MAX_POINTS = 200_000  # past this, napari takes seconds to draw a frame
_by_certainty: WeakKeyDictionary[Points, bool] = WeakKeyDictionary()  # as when it last had points


class Palette:
    """A colour for each segment, which stays with its id."""

    def __init__(self, colours: dict[int, np.ndarray]) -> None:
        self.colours = colours

    @classmethod
    def unlike(cls, result: Detection) -> Self:
        """One in which segments that touch differ."""
        colours = segment_colours(result, drawn_rows(result))
        return cls(dict(zip(result.ids.tolist(), colours, strict=True)))

    def of(self, result: Detection, places: np.ndarray) -> np.ndarray:
        """(k, 3) colours. A new segment gets one unlike its neighbours'."""
        ids = result.ids[places].tolist()
        for place, id_ in zip(places, ids, strict=True):
            if id_ not in self.colours:
                boxes = Members.of(result).boxes
                near = result.ids[meeting(boxes, boxes[place])].tolist()
                others = [self.colours[k] for k in near if k in self.colours]
                self.colours[id_] = colour_unlike(np.reshape(others, (-1, 3)), id_)
        return np.reshape([self.colours[id_] for id_ in ids], (-1, 3))


def drawn_rows(result: Detection) -> np.ndarray:
    """Which points are drawn: all, or a random `MAX_POINTS`."""
    if (count := len(result.points)) <= MAX_POINTS:
        return np.arange(count)
    return np.sort(np.random.default_rng(0).choice(count, MAX_POINTS, replace=False))


def point_fields(
    result: Detection, palette: Palette, rows: np.ndarray, source_rows: np.ndarray | None = None
) -> tuple[np.ndarray, dict[str, np.ndarray], dict[str, Any]]:
    """The RGBA, features and metadata of a layer that holds some rows of a result's points."""
    indices = rows if source_rows is None else source_rows
    memberships = sparse.csr_array(result.memberships)[rows]
    blend, features = _point_looks(result, memberships, result.labels[rows], palette)
    metadata = {"posterior_colours": (indices, blend), "rows": rows, "source_rows": source_rows}
    return blend, {"index": indices, **features}, {"detection": result, **metadata}


def refill(layer: Points, result: Detection, region: Region, palette: Palette) -> None:
    """Put another result's pixels in a layer, which stays coloured by certainty if it is.

    The caller has the layer redrawn.
    """
    if len(layer.data) and {"index", "certainty"} <= set(layer.features):
        _by_certainty[layer] = np.allclose(layer.face_color, face_colours(layer, True), 0, 1e-3)
    rows = drawn_rows(result)
    _, features, metadata = point_fields(result, palette, rows)
    layer.metadata.update(metadata)
    layer.selected_data = set()
    layer.data = region.embed(result.points[rows])
    if not layer.visible:  # napari has kept the old slice, whose rows may be gone
        layer.set_view_slice()
    quicken(layer)
    layer.features = features
    if len(rows) and layer.face_color_mode == "direct":
        layer.face_color[:] = face_colours(layer, _by_certainty.get(layer, False))


def quicken(layer: Points) -> None:
    """At every redraw napari spells out each point's symbol, which is slow unless it is text."""
    layer.symbol.fill(str(layer.current_symbol))


def face_colours(layer: Points, certainty: bool) -> np.ndarray:
    """RGBA for a layer of our points: by certainty, or else blended from their segments."""
    if certainty:
        return certainty_colours(layer.features["certainty"].to_numpy())
    indices, colours = layer.metadata["posterior_colours"]
    rows = np.searchsorted(indices, layer.features["index"].to_numpy())
    return np.asarray(colours.take(rows, axis=0, mode="clip"))


def _point_looks(
    result: Detection, memberships: Any, labels: np.ndarray, palette: Palette
) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """RGBA and features of some points, to which hidden segments are as clutter."""
    memberships = sparse.csc_array(memberships)
    places = np.flatnonzero(result.shown & (np.diff(memberships.indptr) > 0))
    shares = memberships[:, places].tocsr()
    certainty = shares.max(axis=1).toarray().ravel() if shares.nnz else np.zeros(len(labels))
    ids = np.append(np.where(result.shown, result.ids, -1), -1)
    blend = opaque(point_colours(shares, palette.of(result, places)))
    return blend, {"segment": ids[labels], "certainty": certainty}


def repaint(layer: Points, old: Detection, new: Detection, palette: Palette) -> None:
    """Update those of a layer's points that differ between two results."""
    drawn, (indices, blends) = layer.metadata["rows"], layer.metadata["posterior_colours"]
    rows = differing(old, new)
    slots = drawn.searchsorted(rows).clip(max=len(drawn) - 1)
    slots = slots[drawn[slots] == rows]
    if not len(slots) or "index" not in layer.features:
        return
    blend, features = _point_looks(new, *Members.of(new).at(drawn[slots]), palette)
    listed, places, which = layer.features["index"].to_numpy(), slots, np.arange(len(slots))
    if not np.array_equal(listed, indices):  # the user has added or removed points
        places = np.flatnonzero(np.isin(listed, indices[slots]))
        which = indices[slots].searchsorted(listed[places])

    # Colours of the user's own match neither of ours, and stay.
    colours = layer.face_color[places]
    if np.allclose(colours, blends[slots[which]], atol=1e-3):
        layer.face_color[places] = blend[which]
    elif "certainty" in layer.features and np.allclose(
        colours, certainty_colours(layer.features["certainty"].to_numpy()[places]), atol=1e-3
    ):
        layer.face_color[places] = certainty_colours(features["certainty"][which])
    blends[slots] = blend
    for name in features.keys() & set(layer.features):
        layer.features.iloc[places, layer.features.columns.get_loc(name)] = features[name][which]
    if layer.face_color_mode != "direct":
        layer.refresh_colors()
    if layer.visible:  # napari sends every point to the canvas again, and does so on showing too
        layer.events.face_color()
    layer.events.features()


def certainty_colours(certainty: np.ndarray) -> np.ndarray:
    return np.asarray(ensure_colormap("viridis").map(certainty))


def line_colours(result: Detection, colours: np.ndarray) -> np.ndarray:
    """Pale cores, which show on their own points; with no points, full colours."""
    return opaque(0.6 + 0.4 * colours if len(result.points) else colours)


def line_widths(result: Detection, places: np.ndarray) -> np.ndarray:
    if result.pixel_size:
        share = 0.3 if len(result.points) else 0.7
        return np.asarray(np.maximum(share * result.widths[places] / result.spacing.min(), 0.5))
    return np.full(
        len(places), np.ptp(result.segments, axis=(0, 1)).max() / 400 if len(places) else 0
    )


def opaque(colours: np.ndarray) -> np.ndarray:
    return np.column_stack([colours, np.ones(len(colours))]).astype(np.float32)
