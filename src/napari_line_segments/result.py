"""What every method returns."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import sparray

from .measure.segments import orientations, stretches
from .options import Options

if TYPE_CHECKING:
    import pandas as pd

AXES = ("plane", "row", "col")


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
        (N,) each point's likeliest segment, or -1 for clutter.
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
    history
        With `record_iterations`, the segments after each iteration, before any limits apply.
    notices
        What the user should know about this run, as sentences.
    extras
        What only one method gives, by name.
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
    history: tuple[np.ndarray, ...] = ()
    notices: tuple[str, ...] = ()
    extras: Mapping[str, np.ndarray] = field(default_factory=dict)

    @cached_property
    def _errors(self) -> tuple[np.ndarray, np.ndarray]:
        from .measure.errors import standard_errors  # scipy.special is slow to import

        points, segments = self.points * self.spacing, self.segments * self.spacing
        return standard_errors(points, segments, self.memberships, self.pixel_size)

    @property
    def angle_errors(self) -> np.ndarray:
        """(m,) standard errors of direction, in degrees, in the space scaled by `spacing`."""
        return self._errors[0]

    @property
    def position_errors(self) -> np.ndarray:
        """(m,) standard errors across the axis at its middle, in the unit of `spacing`."""
        return self._errors[1]

    def table(self, to_world: ArrayLike | None = None) -> "pd.DataFrame":
        """One row a segment: id, ends, length, width, angle, significance and errors.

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
        steps = self.segments[:, 1] - self.segments[:, 0]
        vectors = steps @ linear.T
        along, across = stretches(steps * self.spacing, linear / self.spacing)
        return pd.DataFrame(
            {
                "id": np.arange(len(ends)),
                **{
                    f"{name}{end}": ends[:, end, axis]
                    for end in (0, 1)
                    for axis, name in enumerate(AXES[-ndim:])
                },
                "length": np.linalg.norm(vectors, axis=1),
                "width": self.widths * across,
                **orientations(vectors),
                "significance": self.significance,
                "angle_error": self.angle_errors * across / along,
                "position_error": self.position_errors * across,
            }
        )
