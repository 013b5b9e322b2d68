"""The one step that every edit comes down to: some segments go, and others come."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csc_array

from ..core.model import Model
from ..result import PER_SEGMENT, Detection, unannotated, unmeasured
from .bars import Bars
from .density import judged, model_of, reweighed
from .members import Members, amended

Rows = dict[str, np.ndarray]  # some segments: an array for each name in PER_SEGMENT


def places_of(result: Detection, ids: ArrayLike) -> np.ndarray:
    """Where in `result.segments` the segments with these ids are, in the order given."""
    wanted = np.atleast_1d(np.array(list(ids) if isinstance(ids, set) else ids))
    if wanted.size and wanted.dtype.kind not in "iu":
        raise TypeError(f"ids must be whole numbers, not {ids!r}")
    if len(unknown := wanted[~np.isin(wanted, result.ids)]):
        raise ValueError(f"there is no segment with id {unknown[0]}")
    order = np.argsort(result.ids, kind="stable")
    wanted = np.array(list(dict.fromkeys(wanted.ravel().tolist())), int)
    return np.asarray(order[result.ids.searchsorted(wanted, sorter=order)])


def rows_of(result: Detection, places: np.ndarray) -> Rows:
    return {name: getattr(result, name)[places] for name in PER_SEGMENT}


def new_rows(result: Detection, bars: Bars, origin: str = "drawn") -> Rows:
    """Segments with ids that the result has never used."""
    rows = unannotated(len(bars.widths), origin, result.next_id)
    return rows | shape_of(result, bars) | {"significance": np.full(len(bars.widths), np.nan)}


def shape_of(result: Detection, bars: Bars) -> Rows:
    shape = {"segments": bars.ends / result.spacing, "widths": bars.widths}
    return shape | unmeasured(len(bars.widths))


def changed(
    result: Detection, gone: np.ndarray, rows: Mapping[str, np.ndarray] | None = None, **more: Any
) -> Detection:
    """The result less the segments at the places `gone`, and with `rows`, in order of id.

    Only the points of these segments are weighed again. `more` are other fields to replace.
    """
    result.require_straight("editing")
    rows = rows or rows_of(result, gone[:0])
    members, count, model = Members.of(result), len(rows["ids"]), model_of(result)
    kept = np.delete(np.arange(len(result.ids)), gone)
    order = np.argsort(np.concatenate([result.ids[kept], rows["ids"]]), kind="stable")
    sources = np.concatenate([kept, np.full(count, -1)])[order]
    fields = {
        name: np.concatenate([getattr(result, name)[kept], rows[name]])[order]
        for name in PER_SEGMENT
    }
    extras = {name: _taken(values, sources) for name, values in result.segment_extras.items()}
    new = amended(
        result, members.taking(sources), extras={**result.extras, **extras}, **fields, **more
    )
    fresh = np.flatnonzero(sources < 0)
    added, new.significance[fresh] = judged(new, fresh, model)
    places = np.where(sources < 0, len(result.ids) + np.cumsum(sources < 0) - 1, sources)
    new = amended(new, model=Model.joined([model, added]).take(places))
    members, touched = reweighed(new, fresh, members.rows_of(gone))
    new = amended(new, members)
    if "_errors" in vars(result):  # they would otherwise be worked out anew for the whole image
        errors = np.array([_taken(values, sources) for values in vars(result)["_errors"]])
        matrix = members.matrix(touched)[0]
        local = csc_array(
            (matrix.data, np.arange(matrix.nnz), matrix.indptr), (matrix.nnz, len(touched))
        )
        errors[:, touched] = new.errors_of(touched, new.points[matrix.indices], local)
        vars(new)["_errors"] = tuple(errors)
    return new


def _taken(values: np.ndarray, sources: np.ndarray) -> np.ndarray:
    """The entries of the segments that stay, and NaN for those whose source is -1."""
    return np.asarray(np.concatenate([values, np.full((1, *values.shape[1:]), np.nan)])[sources])
