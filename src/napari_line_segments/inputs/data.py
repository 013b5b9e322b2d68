"""What a method is given."""

from typing import NamedTuple

import numpy as np

from ..core.grid import Grid
from ..core.raster import Raster


class Data(NamedTuple):
    """Distinct points in working coordinates: pixels for a mask, about 1 across for a point set."""

    grid: Grid
    raster: Raster | None  # None for a point set
    unit: float  # one working unit, in the user's units
    resolution: float  # the least spread across a segment that the coordinates can show

    def working(self, length: float | None) -> float:
        """A length of the user's in working units; -1, as kernels want it, if it is not set."""
        return -1.0 if length is None else length / self.unit


class Placement(NamedTuple):
    """The way back from working coordinates to the input's: `origin + scale * x`."""

    origin: np.ndarray
    scale: np.ndarray
    points: np.ndarray  # the input's points, in its order
    rows: np.ndarray | None  # the working point that stands for each; None if they are the same
    plane: np.ndarray | None = None  # (2, 3) axes, if points in a volume were fitted in a plane

    def to_input(self, places: np.ndarray) -> np.ndarray:
        steps = self.scale * places
        return np.asarray(self.origin + (steps if self.plane is None else steps @ self.plane))

    def to_working(self, places: np.ndarray) -> np.ndarray:
        steps = places - self.origin
        return np.asarray((steps if self.plane is None else steps @ self.plane.T) / self.scale)
