"""A result from segments alone."""

import dataclasses
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csc_array

from ..methods import Plsc
from ..result import Detection, unannotated

ORIGINS = ("detected", "drawn", "edited")


def from_segments(
    segments: ArrayLike,
    widths: ArrayLike = 1.0,
    *,
    spacing: ArrayLike = 1.0,
    significance: ArrayLike = np.nan,
    ids: ArrayLike | None = None,
    origins: ArrayLike = "drawn",
    classes: ArrayLike = "",
    notes: ArrayLike = "",
) -> Detection:
    """A `Detection` with no points, from (m, 2, D) ends in array coordinates.

    The other arguments are its fields of the same names, each one value or one for each segment;
    `spacing` has one for each axis.
    """
    ends = np.array(segments, float)
    if ends.ndim != 3 or ends.shape[1:] not in ((2, 2), (2, 3)):
        raise ValueError(f"segments must have shape (m, 2, 2) or (m, 2, 3), not {ends.shape}")
    if not np.isfinite(ends).all():
        raise ValueError("segments must be finite")
    count, _, dims = ends.shape
    fields: dict[str, Any] = unannotated(count)
    if ids is not None:
        fields["ids"] = _each("ids", ids, count, int)
        if len(np.unique(fields["ids"])) < count or (fields["ids"] < 0).any():
            raise ValueError("ids must be distinct whole numbers, 0 or more")
    for name, text in {"origins": origins, "classes": classes, "notes": notes}.items():
        fields[name] = np.array([str(x) for x in _each(name, text, count, object)], object)
    if unknown := set(fields["origins"]) - set(ORIGINS):
        raise ValueError(f"origins must be among {ORIGINS}, not {min(unknown)!r}")
    sizes = {"widths": _each("widths", widths, count), "spacing": _each("spacing", spacing, dims)}
    for name, values in sizes.items():
        if not (np.isfinite(values) & (values > 0)).all():
            raise ValueError(f"{name} must be positive numbers")
    fields |= sizes
    return Detection(
        segments=ends,
        significance=_each("significance", significance, count),
        pixel_size=float(sizes["spacing"].min()),
        converged=True,
        objective=np.empty(0),
        options=Plsc(),
        **_no_points(count, dims),
        **fields,
    )


def without_points(result: Detection) -> Detection:
    """The segments alone, with their errors. A tiled result's points are not loaded for it."""
    names = (field.name for field in dataclasses.fields(Detection))
    points = _no_points(len(result.segments), len(result.spacing))
    bare = Detection(**{x: getattr(result, x) for x in names if x not in points}, **points)
    vars(bare)["_errors"] = result.angle_errors, result.position_errors
    return bare


def _no_points(count: int, dims: int) -> dict[str, Any]:
    return {
        "points": np.empty((0, dims)),
        "memberships": csc_array((0, count)),
        "labels": np.empty(0, int),
    }


def _each(name: str, given: ArrayLike, count: int, dtype: type = float) -> np.ndarray:
    values: np.ndarray = np.asarray(given, dtype)
    if values.shape not in ((), (count,)):
        raise ValueError(f"{name} must be one value or {count}, not of shape {values.shape}")
    return np.broadcast_to(values, count).copy()
