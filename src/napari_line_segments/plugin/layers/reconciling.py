"""What napari's own tools did to a layer of segments, as edits to its result."""

import numpy as np
import pandas as pd
from napari.layers import Layer, Shapes

from ...edit import annotate, delete, move
from ...edit.bars import Bars
from ...edit.change import changed, new_rows, places_of
from ...edit.snapping import typical_width
from ...result import Detection
from .region import Region

NO_SEGMENT = -1  # the id of a shape that is not a line in the result's plane


def reconciled(
    result: Detection, layer: Layer, region: Region, listed: np.ndarray
) -> tuple[Detection, np.ndarray]:
    """The result as the layer now has it, and the id in each of the layer's rows.

    `listed` is what that second value was when the two last agreed.
    """
    ends = _ends(layer, region)
    claimed = pd.to_numeric(
        layer.features.get("id", pd.Series([None] * len(ends))), errors="coerce"
    )
    claims = claimed.fillna(NO_SEGMENT).to_numpy(int)
    known = listed[listed != NO_SEGMENT]
    before = result.segments[places_of(result, known)].astype(np.float32)
    if not isinstance(layer, Shapes) and len(ends) == len(before):  # a vector's tip is rounded
        ends = np.where(np.abs(ends - before) <= 1e-6 * np.abs(before).max(initial=0), before, ends)
    ids, moved = _identify(ends, claims, known, before)

    # A row's text is its own unless napari has copied or shifted it.
    own = (ids == claims) | (np.array_equal(ids, listed))
    result = _with_text(result, layer.features[own & (ids >= 0)], ids[own & (ids >= 0)])
    if len(gone := np.setdiff1d(known, ids)):
        result = delete(result, gone)
    if moved.any():
        result = move(result, ids[moved], ends[moved])
    if (drawn := (ids == NO_SEGMENT) & ~np.isnan(ends).any(axis=(1, 2))).any():
        bars = Bars(ends[drawn] * result.spacing, np.full(drawn.sum(), typical_width(result)))
        rows = new_rows(result, bars)
        result, ids[drawn] = changed(result, gone[:0], rows), rows["ids"]
    return result, ids


def _ends(layer: Layer, region: Region) -> np.ndarray:
    """(n, 2, D) ends of a layer's rows along the searched axes; NaN for other kinds of shape."""
    if not isinstance(layer, Shapes):
        return np.asarray(layer.data.cumsum(axis=1)[..., region.axes], np.float32)
    nothing = np.full((2, layer.ndim), np.nan)
    shapes = zip(layer.data, layer.shape_type, strict=True)
    ends = np.array([data if kind == "line" else nothing for data, kind in shapes], np.float32)
    ends = ends.reshape(-1, 2, layer.ndim)
    elsewhere = ends[..., list(region.fixed)].round() != list(region.fixed.values())
    ends[elsewhere.any(axis=(1, 2))] = np.nan
    return np.asarray(ends[..., region.axes])


def _identify(
    ends: np.ndarray, claims: np.ndarray, known: np.ndarray, before: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The id of each row, and whether its line has moved.

    Place counts for more than the id that a row claims, since napari gives a new shape the
    features of the selected one, and keeps features by row when `data` is replaced.
    """
    ids, moved = np.full(len(ends), NO_SEGMENT), np.zeros(len(ends), bool)
    places = pd.Index(known).get_indexer(claims)
    rows = np.flatnonzero(places >= 0)
    rows = rows[(ends[rows] == before[places[rows]]).all(axis=(1, 2))]
    rows = rows[np.unique(claims[rows], return_index=True)[1]]
    ids[rows] = claims[rows]

    left = {known[k]: before[k].tobytes() for k in np.flatnonzero(~np.isin(known, ids))}
    by_place = {place: id_ for id_, place in left.items()}
    rows = np.flatnonzero((ids == NO_SEGMENT) & ~np.isnan(ends).any(axis=(1, 2)))
    for row in rows:
        ids[row] = by_place.pop(ends[row].tobytes(), NO_SEGMENT)
        left.pop(ids[row], None)
    for row in rows[ids[rows] == NO_SEGMENT]:
        if left.pop(claims[row], None):
            ids[row], moved[row] = claims[row], True
    return ids, moved


def _with_text(result: Detection, features: pd.DataFrame, ids: np.ndarray) -> Detection:
    """With the classes and notes that were typed into napari's features table."""
    places = places_of(result, ids)
    for name, keyword, texts in [
        ("class", "class_", result.classes),
        ("note", "note", result.notes),
    ]:
        if name in features:
            typed = features[name].astype(object).fillna("").to_numpy()
            differs = typed != texts[places]
            for text in set(typed[differs]):
                result = annotate(result, ids[differs & (typed == text)], **{keyword: str(text)})
    return result
