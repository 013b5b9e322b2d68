"""Memberships held segment by segment, so that an edit can replace a few and share the rest."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.sparse import csc_array

from ..result import Detection


class Column(NamedTuple):
    """The points of one segment."""

    rows: np.ndarray
    values: np.ndarray
    owned: np.ndarray  # whether this is the point's likeliest segment


NO_MEMBERS = Column(np.empty(0, int), np.empty(0), np.empty(0, bool))


@dataclass(frozen=True, eq=False)
class Members:
    """A result's points and memberships, by place. A box is a (2, D) pair of array corners."""

    points: np.ndarray
    order: np.ndarray  # that sorts the points by their first coordinate,
    keys: np.ndarray  # and that coordinate, sorted
    extent: np.ndarray  # the box of all the points
    step: float  # between neighbouring pixels, in array coordinates; 0 for a point set
    clutter: float  # the number of points that no segment explained at first
    columns: Sequence[Column]
    boxes: np.ndarray  # (m, 2, D), of each segment's points

    @classmethod
    def of(cls, result: Detection) -> "Members":
        """Made once for a detection, and handed on from each edit to the next."""
        if "_members" not in vars(result):
            vars(result)["_members"] = cls._indexed(result)
        members: Members = vars(result)["_members"]
        return members

    @classmethod
    def _indexed(cls, result: Detection) -> Self:
        points, matrix = result.points, csc_array(result.memberships)
        starts, sizes = matrix.indptr, np.diff(matrix.indptr)
        owned = result.labels[matrix.indices] == np.repeat(np.arange(len(sizes)), sizes)
        spans = map(slice, starts[:-1].tolist(), starts[1:].tolist())
        columns = [Column(matrix.indices[s], matrix.data[s], owned[s]) for s in spans]
        boxes = np.full((len(sizes), 2, points.shape[1]), np.nan)
        places = points.take(matrix.indices, axis=0)
        for side, extreme in enumerate((np.minimum, np.maximum)):
            boxes[sizes > 0, side] = extreme.reduceat(places, starts[:-1][sizes > 0])
        order = np.argsort(points[:, 0], kind="stable")
        step = _step(points) if result.pixel_size else 0.0
        clutter = float((result.labels < 0).sum())
        return cls(points, order, points[order, 0], box_of(points), step, clutter, columns, boxes)

    def rows_in(self, box: np.ndarray) -> np.ndarray:
        """The points in a box, in ascending order."""
        first, stop = self.keys.searchsorted(box[0, 0]), self.keys.searchsorted(box[1, 0], "right")
        rows = self.order[first:stop]
        for axis in range(1, box.shape[1]):
            values = self.points[:, axis][rows]
            rows = rows[(values >= box[0, axis]) & (values <= box[1, axis])]
        return np.sort(rows)

    def at(self, rows: np.ndarray) -> tuple[csc_array, np.ndarray]:
        """The (n, m) memberships and (n,) labels of n points, given in ascending order."""
        near = np.flatnonzero(meeting(self.boxes, box_of(self.points[rows])))
        columns = [self.columns[k] for k in near.tolist()]
        found, values, owned = _joined(columns)
        owners = np.repeat(near, [len(column.rows) for column in columns])
        places = rows.searchsorted(found).clip(max=len(rows) - 1)
        here = rows[places] == found
        labels = np.full(len(rows), -1)
        labels[places[here & owned]] = owners[here & owned]
        shape = len(rows), len(self.columns)
        return csc_array((values[here], (places[here], owners[here])), shape), labels

    def matrix(self, segments: Sequence[int] | np.ndarray) -> tuple[csc_array, np.ndarray]:
        """The (N, k) memberships of all points in k segments, and which entries are `owned`."""
        columns = [self.columns[k] for k in segments]
        rows, values, owned = _joined(columns)
        starts = np.cumsum([0, *(len(column.rows) for column in columns)])
        return csc_array((values, rows, starts), (len(self.points), len(columns))), owned

    def rows_of(self, segments: Sequence[int] | np.ndarray) -> np.ndarray:
        """The points that have any membership in these segments, in ascending order."""
        return np.unique(_joined([self.columns[k] for k in segments]).rows)

    def taking(self, segments: np.ndarray) -> Self:
        """These segments' columns, in this order; -1 gives an empty one."""
        columns = [*self.columns, NO_MEMBERS]
        boxes = np.concatenate([self.boxes, [box_of(self.points[:0])]])
        return replace(self, columns=[columns[k] for k in segments.tolist()], boxes=boxes[segments])

    def patched(
        self, rows: np.ndarray, segments: np.ndarray, values: csc_array, labels: np.ndarray
    ) -> Self:
        """With new (n, k) `values` and (n,) `labels`, from 0 to k - 1, at n ascending `rows`."""
        columns, boxes = list(self.columns), self.boxes.copy()
        for j, k in enumerate(segments):
            span = slice(values.indptr[j], values.indptr[j + 1])
            places, elsewhere = values.indices[span], ~np.isin(columns[k].rows, rows)
            old = Column(*(part[elsewhere] for part in columns[k]))
            columns[k] = _joined(
                [old, Column(rows[places], values.data[span], labels[places] == j)]
            )
            boxes[k] = box_of(self.points[columns[k].rows])
        return replace(self, columns=columns, boxes=boxes)


class _Edited(Detection):
    """A result that puts the whole image's memberships and labels together only when asked."""

    @cached_property
    def memberships(self) -> csc_array:
        return Members.of(self).matrix(range(len(self.ids)))[0]

    @cached_property
    def labels(self) -> np.ndarray:
        matrix, owned = Members.of(self).matrix(range(len(self.ids)))
        labels = np.full(len(self.points), -1)
        owners = np.repeat(np.arange(len(self.ids)), np.diff(matrix.indptr))
        labels[matrix.indices[owned]] = owners[owned]
        return labels


def amended(result: Detection, members: Members | None = None, **changes: Any) -> Detection:
    """As `dataclasses.replace`, at no cost for the size of the image."""
    Members.of(result)  # so that the two share it
    fields = vars(result) | changes
    if members is not None:
        for stale in ("memberships", "labels", "_errors"):
            fields.pop(stale, None)
        fields["_members"] = members
    new = object.__new__(_Edited)
    vars(new).update(fields)
    new.__post_init__()
    return new


def differing(old: Detection, new: Detection) -> np.ndarray:
    """The points of the segments that came, went, or were weighed again, hidden or shown."""
    both = [(Members.of(result), np.flatnonzero(result.shown)) for result in (old, new)]
    columns = [{id(members.columns[k]): k for k in shown.tolist()} for members, shown in both]
    same = columns[0].keys() & columns[1].keys()
    parts = [
        members.rows_of([own[key] for key in own.keys() - same])
        for (members, _), own in zip(both, columns, strict=True)
    ]
    return np.union1d(parts[0], parts[1])


def box_of(places: np.ndarray, margin: np.ndarray | float = 0.0) -> np.ndarray:
    """The box round (n, D) places; NaN, which meets nothing, if there are none."""
    if len(places) == 0:
        return np.full((2, places.shape[1]), np.nan)
    low, high = np.transpose([(values.min(), values.max()) for values in places.T])
    return np.array([low - margin, high + margin])


def meeting(boxes: np.ndarray, box: np.ndarray) -> np.ndarray:
    """Which of (m, 2, D) boxes overlap another."""
    sides = zip(boxes[:, 0].T, boxes[:, 1].T, *box, strict=True)
    return np.asarray(np.all([(a <= high) & (b >= low) for a, b, low, high in sides], axis=0))


def _joined(columns: Sequence[Column]) -> Column:
    return Column(*map(np.concatenate, zip(NO_MEMBERS, *columns, strict=True)))


def _step(points: np.ndarray) -> float:
    """1 for a mask, but a Points layer may list pixels in any unit."""
    sample = points[:: 1 + len(points) // 4096]
    gaps = np.concatenate([np.diff(np.unique(axis)) for axis in sample.T])
    return 1.0 if len(gaps) == 0 or (sample == sample.round()).all() else float(gaps.min())
