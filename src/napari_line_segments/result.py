"""What every method returns."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csc_array, sparray

from .core.directions import orientations, stretches
from .core.ends import lengths_of
from .core.labels import renumbering
from .core.model import Model
from .core.paths import Paths
from .options import Options

if TYPE_CHECKING:
    import pandas as pd

EMPTY = "No lines:"  # how the notice starts that says why a result is empty
AXES = ("plane", "row", "col")
# The fields of a Detection that have an entry for each segment.
PER_SEGMENT = (
    *("segments", "widths", "significance", "contrast", "jitter"),
    *("ids", "origins", "classes", "notes", "shown"),
)
_WEIGHED = ("memberships", "labels")


class Part(NamedTuple):
    """The per-point fields of a Detection, for some of its points."""

    points: np.ndarray
    memberships: sparray
    labels: np.ndarray


def _unset() -> np.ndarray:
    return np.empty(0)


@dataclass(frozen=True, eq=False)
class Detection:
    """The m segments found among N points in D dimensions.

    Coordinates are in array-axis order, with pixel centres at integers.

    Attributes
    ----------
    segments
        (m, 2, D) ends in array coordinates, tip to tip.
    widths
        (m,) full widths, in the unit of `spacing`.
    significance
        (m,) -log10 of the number of equally good segments that clutter alone would give.
    points
        (N, D) array coordinates of the foreground pixels, or the given points in their order.
    memberships
        Sparse (N, m). Under a mixture, what a row lacks of 1 is clutter.
    labels
        (N,) each point's likeliest segment, as its place in `segments`, or -1 for clutter.
    spacing
        (D,) the size of a pixel along each axis.
    pixel_size
        The side of the pixels that were fitted, in the unit of `spacing`; 0 for a point set.
    converged
        Whether the fit settled before its iteration limit.
    objective
        The objective's value after each iteration.
    options
        The method and its settings.
    model
        The fitted mixture, in array coordinates, if the method has one.
    history
        With `record_iterations`, the segments after each iteration, before any limits apply.
    notices
        What the user should know about this run, as sentences.
    extras
        What only one method gives, by name.
    contrast
        (m,) how far each line of a grey image stands out from the ground beside it, in the
        image's values. NaN in a mask, and for a line that was drawn or reshaped.
    jitter
        (m,) the standard error that a grey image's noise gives each axis, over the line's width.
    ids
        (m,) numbers that stay with their segments through edits. At first, 0 to m - 1.
    origins
        (m,) "detected", "drawn" or "edited".
    classes, notes
        (m,) the user's text; empty if there is none.
    shown
        (m,) False for the segments that the filters hide. See `visible`.
    filters
        The (low, high) range last asked for, by column of the table; None is an open end.
    deleted, deleted_widths
        (k, 2, D) and (k,): what the user deleted, which a refit does not bring back.
    next_id
        The id of the next new segment. No id is used twice.
    metadata
        Anything else to save with the result, such as the seed; it must suit JSON.
    """

    segments: np.ndarray
    widths: np.ndarray
    significance: np.ndarray
    points: np.ndarray
    memberships: sparray
    labels: np.ndarray
    spacing: np.ndarray
    pixel_size: float
    converged: bool
    objective: np.ndarray
    options: Options
    model: Model | None = None
    history: tuple[np.ndarray, ...] = ()
    notices: tuple[str, ...] = ()
    extras: Mapping[str, np.ndarray] = field(default_factory=dict)
    contrast: np.ndarray = field(default_factory=_unset)
    jitter: np.ndarray = field(default_factory=_unset)
    ids: np.ndarray = field(default_factory=_unset)
    origins: np.ndarray = field(default_factory=_unset)
    classes: np.ndarray = field(default_factory=_unset)
    notes: np.ndarray = field(default_factory=_unset)
    shown: np.ndarray = field(default_factory=_unset)
    filters: Mapping[str, tuple[float | None, float | None]] = field(default_factory=dict)
    deleted: np.ndarray = field(default_factory=_unset)
    deleted_widths: np.ndarray = field(default_factory=_unset)
    next_id: int = 0
    metadata: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        count, fields = len(self.segments), vars(self)
        for name, fresh in unannotated(count).items():
            if len(fields[name]) == 0:
                fields[name] = fresh
        for name in PER_SEGMENT:
            if len(fields[name]) != count:
                raise ValueError(f"{name} has {len(fields[name])} entries for {count} segments")
        fields["deleted"] = self.deleted.reshape(-1, 2, len(self.spacing))
        fields["next_id"] = max(self.next_id, int(self.ids.max(initial=-1)) + 1)

    @property
    def flat_paths(self) -> Paths:
        """`paths`, held flat."""
        if self.model and self.is_curved:
            return self.model.paths
        return Paths.straight(self.segments, self.widths)

    @property
    def paths(self) -> list[np.ndarray]:
        """The (k, D) vertices along each line's axis; k is 2 for a straight one."""
        return self.flat_paths.arrays()

    @property
    def is_curved(self) -> bool:
        """Whether any line bends."""
        return self.model is not None and self.model.paths.is_curved

    def require_straight(self, doing: str) -> None:
        """Refuse curves, for what only serves segments."""
        if self.is_curved:
            raise ValueError(f"{doing} curves is not possible yet: detect straight lines instead")

    @property
    def membership_kind(self) -> str:
        """Whether `memberships` holds each point's "posterior" or its "typicality"."""
        return getattr(self.options, "membership_kind", "posterior")

    @property
    def segment_extras(self) -> dict[str, np.ndarray]:
        """The extras that hold coordinates for each segment, and so have shape (m, ..., D)."""
        shape = len(self.segments), len(self.spacing)
        return {k: v for k, v in self.extras.items() if v.shape[:1] + v.shape[1:][-1:] == shape}

    def parts(self) -> Iterator[Part]:
        """The points with their memberships and labels: all at once, or tile after tile."""
        yield Part(self.points, self.memberships, self.labels)

    def noting(self, *notices: str, **metadata: Any) -> Self:
        """With more of both. Unlike `replace`, it keeps the errors and loads no tile's points."""
        new = copy(self)
        vars(new).update(notices=(*notices, *self.notices), metadata={**self.metadata, **metadata})
        return new

    def visible(self) -> "Detection":
        """The result without the segments that the filters hide, whose points become clutter."""
        kept = self.shown
        if kept.all():
            return self
        changes: dict[str, Any] = {name: getattr(self, name)[kept] for name in PER_SEGMENT}
        new = replace(
            self,
            memberships=self.memberships.tocsc()[:, kept],
            labels=renumbering(kept)[self.labels],
            model=self.model and self.model.take(kept),
            extras={**self.extras, **{k: v[kept] for k, v in self.segment_extras.items()}},
            **changes,
        )
        if "_errors" in vars(self):  # with no points, they could not be worked out again
            vars(new)["_errors"] = self.angle_errors[kept], self.position_errors[kept]
        return new

    @cached_property
    def _errors(self) -> tuple[np.ndarray, np.ndarray]:
        return self.errors_of(slice(None), self.points, self.memberships)

    def errors_of(
        self, rows: np.ndarray | slice, points: np.ndarray, memberships: sparray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Angle and position errors of some segments, from their memberships at some points."""
        from .core.errors import standard_errors  # scipy.special is slow to import

        segments = self.segments[rows] * self.spacing
        with np.errstate(over="ignore"):  # a segment may have lost all its points
            angle, place = standard_errors(
                points * self.spacing, segments, memberships, self.pixel_size
            )
        noise = (self.jitter * self.widths)[rows]
        turn = np.degrees(np.sqrt(12) * noise / lengths_of(segments).clip(np.finfo(float).tiny))
        angle, place = np.hypot(angle, turn), np.hypot(place, noise)
        # A line that was put in place, not fitted, has no errors to speak of.
        placed = np.isnan(self.significance[rows]) & (self.origins[rows] != "detected")
        placed |= len(self.points) == 0  # nor has a result that was kept without its points
        if self.is_curved:  # and a curve has no one direction or place
            placed |= self.flat_paths.sizes[rows] > 2
        return np.where(placed, np.nan, angle), np.where(placed, np.nan, place)

    @property
    def angle_errors(self) -> np.ndarray:
        """(m,) standard errors of direction, in degrees, in the space scaled by `spacing`."""
        return self._errors[0]

    @property
    def position_errors(self) -> np.ndarray:
        """(m,) standard errors across the axis at its middle, in the unit of `spacing`."""
        return self._errors[1]

    def table(self, to_world: ArrayLike | None = None) -> "pd.DataFrame":
        """One row a segment: id, ends, length, width, angle, significance, errors and annotations.

        Parameters
        ----------
        to_world
            A (D + 1, D + 1) affine matrix from array coordinates to the frame to measure in.
            By default that frame is the array's, scaled by `spacing`.
        """
        import pandas as pd  # slow to import, and detection itself never needs it

        ndim = len(self.spacing)
        affine = np.diag([*self.spacing, 1.0]) if to_world is None else np.asarray(to_world, float)
        if affine.shape != (ndim + 1, ndim + 1):
            raise ValueError(f"to_world must have shape {(ndim + 1, ndim + 1)}, not {affine.shape}")
        linear, offset = affine[:-1, :-1], affine[:-1, -1]
        ends = self.segments @ linear.T + offset
        own = self.flat_paths
        steps, paths = own.axes(), own.mapped(linear)
        vectors = paths.axes()
        along, across = stretches(steps * self.spacing, linear / self.spacing)
        return pd.DataFrame(
            {
                "id": self.ids,
                **{
                    f"{name}{end}": ends[:, end, axis]
                    for end in (0, 1)
                    for axis, name in enumerate(AXES[-ndim:])
                },
                "length": np.linalg.norm(vectors, axis=1),
                "width": self.widths * across,
                **orientations(vectors),
                **(paths.bends() if self.options.seeks_curves else {}),
                **({"contrast": self.contrast} if self.metadata.get("has_contrast") else {}),
                "significance": self.significance,
                "angle_error": self.angle_errors * across / along,
                "position_error": self.position_errors * across,
                "origin": pd.Series(self.origins, dtype=object),
                "class": pd.Series(self.classes, dtype=object),
                "note": pd.Series(self.notes, dtype=object),
            }
        )


class Deferred(Detection):
    """A result whose points are weighed when `memberships` or `labels` is first used."""

    _weigh: Callable[[], tuple[csc_array, np.ndarray]]

    @classmethod
    def of(cls, weigh: Callable[[], tuple[csc_array, np.ndarray]], **fields: Any) -> Self:
        """From a function that gives those two, and every other field."""
        result = cls._lacking(_WEIGHED, fields)
        vars(result)["_weigh"] = weigh
        return result

    @classmethod
    def _lacking(cls, names: tuple[str, ...], fields: dict[str, Any]) -> Self:
        result = cls(**fields, **dict.fromkeys(names))  # type: ignore[arg-type]
        for name in names:
            del vars(result)[name]
        return result

    def __getattr__(self, name: str) -> Any:
        # Before Python 3.12, a cached property would make all results' threads share one lock.
        if name not in _WEIGHED:
            raise AttributeError(f"a Detection has no attribute {name!r}")
        vars(self).update(zip(_WEIGHED, self._weigh(), strict=True))
        return vars(self)[name]


def shared_notices(parts: Iterable[Iterable[str]]) -> list[str]:
    """Those of several tiles or frames, once each. That one of them is empty is no news."""
    return list(dict.fromkeys(x for some in parts for x in some if not x.startswith(EMPTY)))


def unmeasured(count: int) -> dict[str, np.ndarray]:
    """Of so many segments, what only a grey image tells."""
    return {"contrast": np.full(count, np.nan), "jitter": np.zeros(count)}


def unannotated(count: int, origin: str = "detected", first_id: int = 0) -> dict[str, np.ndarray]:
    """Of so many new segments, all but their shapes and their significance."""
    return {
        **unmeasured(count),
        "ids": first_id + np.arange(count),
        "origins": np.full(count, origin, object),
        "classes": np.full(count, "", object),
        "notes": np.full(count, "", object),
        "shown": np.ones(count, bool),
    }
