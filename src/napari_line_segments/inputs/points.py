"""A point set as data for the methods."""

import numpy as np
from numpy.typing import ArrayLike

from ..core.grid import grid_of
from .bursts import merge_bursts
from .data import Data, Placement
from .masks import from_mask

MAX_POINTS = 5_000_000
_FINEST = 1e-6  # share of the data's extent below which a line's width is taken for rounding


def as_points(points: ArrayLike) -> np.ndarray:
    array = np.asanyarray(points)
    if array.dtype.kind not in "iuf":
        raise TypeError(f"points must be real numbers, not dtype {array.dtype}")
    if array.ndim != 2 or array.shape[1] not in (2, 3):
        raise ValueError(f"points must have shape (N, 2) or (N, 3), not {array.shape}")
    if len(array) > MAX_POINTS:
        raise ValueError(
            f"there are {len(array):,} points and the limit is {MAX_POINTS:,}: "
            "take a random share of them, or one region at a time"
        )
    values: np.ndarray = np.ma.filled(array.astype(float, order="C"), np.nan)
    if len(bad := np.flatnonzero(~np.isfinite(values).all(axis=1))):
        raise ValueError(f"points must be finite, but row {bad[0]} is {values[bad[0]].tolist()}")
    return values


def from_points(points: np.ndarray) -> tuple[Data, Placement]:
    """Repeats of a point count once, and so does a burst: they are no evidence of a line."""
    dims = points.shape[1]
    order = np.lexsort(points.T[::-1])
    fresh = np.ones(len(points), bool)
    fresh[1:] = np.diff(points[order], axis=0).any(axis=1)
    distinct, rows = points[order[fresh]], np.empty(len(points), int)
    rows[order] = np.cumsum(fresh) - 1
    if len(distinct) < 2:
        data, _ = from_mask(np.ones((len(distinct),) * dims, bool), None, np.ones(dims))
        return data, Placement(distinct.sum(axis=0), np.ones(dims), points, rows)
    pitch = _lattice_pitch(distinct)
    if pitch and (mask := _as_pixels(distinct, pitch)) is not None:
        data, placed = from_mask(mask, None, np.full(dims, pitch))
        origin = distinct.min(axis=0) + pitch * (placed.origin - 1)
        rows = rows if placed.rows is None else placed.rows[rows]
        return data, Placement(origin, pitch * placed.scale, points, rows)
    origin = np.median(distinct, axis=0)
    unit = 2 * float(np.quantile(np.linalg.norm(distinct - origin, axis=1), 0.9))
    rounding, working = float(np.spacing(np.abs(origin).max())), (distinct - origin) / unit
    if (merged := merge_bursts(working)) is not None:
        working, rows = merged[0], merged[1][rows]
    if (plane := _plane_of(working)) is not None:
        origin = origin + unit * np.median(working - working @ plane.T @ plane, axis=0)
        working = working @ plane.T
    grid, held = grid_of(working)
    data = Data(grid, None, unit, max(_FINEST, 0.3 * pitch / unit, rounding / unit))
    scale = np.full(working.shape[1], unit)
    return data, Placement(origin, scale, points, np.argsort(held)[rows], plane)


def _plane_of(points: np.ndarray) -> np.ndarray | None:
    """The (2, 3) axes of the plane that points in a volume lie in, to within a small part of their
    spacing. Against a volume, any row of them would stand out."""
    if points.shape[1] == 2 or len(points) < 4:
        return None
    spreads, axes = np.linalg.eigh(np.cov(points.T))
    depth, breadth, length = np.sqrt(spreads.clip(0))
    spacing = np.sqrt(12 * breadth * length / len(points))
    is_flat = breadth > _FINEST and depth < min(0.1 * spacing, 0.02 * breadth)
    return np.ascontiguousarray(axes[:, :0:-1].T) if is_flat else None


def _lattice_pitch(points: np.ndarray) -> float:
    """The step that all coordinates were rounded to, or 0."""
    steps = np.concatenate([np.diff(np.unique(column)) for column in points.T])
    multiples = steps / steps.min()
    regular = len(steps) >= 8 and np.abs(multiples - np.rint(multiples)).max() < 1e-2
    return float(steps.sum() / np.rint(multiples).sum()) if regular else 0.0


def _as_pixels(points: np.ndarray, pitch: float) -> np.ndarray | None:
    """The mask, if points on a lattice are the pixels of one. As a sample, each row of a solid
    bar would be a line of its own."""
    shape = np.rint(np.ptp(points, axis=0) / pitch) + 3
    if shape.prod() > min(2000 * len(points), 2**30):
        return None
    pixels = np.rint((points - points.min(axis=0)) / pitch).astype(int) + 1
    mask = np.zeros(shape.astype(int), bool)
    mask[tuple(pixels.T)] = True
    neighbours = sum(mask[tuple((pixels + step).T)] * 1 for step in np.eye(mask.ndim, dtype=int))
    return mask if np.mean(neighbours >= 2) > 0.2 else None
