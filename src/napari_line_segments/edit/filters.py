"""Hiding segments by their measurements."""

import numpy as np
from numpy.typing import ArrayLike

from ..result import Detection
from .members import amended

Range = tuple[float | None, float | None]
FILTERED = ("length", "width", "angle", "significance")


def filter_segments(
    result: Detection, to_world: ArrayLike | None = None, **ranges: Range
) -> Detection:
    """Hide the segments outside (low, high) ranges of length, width, angle or significance.

    None is an open end, and an angle's range runs through 90 degrees if `low` exceeds `high`.
    The ranges replace any earlier ones, so with none every segment shows again. They apply to
    `result.table(to_world)`. Nothing is thrown away: `visible()` gives what is left.
    """
    table, shown = result.table(to_world), np.ones(len(result.ids), bool)
    filters = {}
    for name, (low, high) in ranges.items():
        if name not in FILTERED:
            raise ValueError(f"segments can be filtered by {', '.join(FILTERED)}, not by {name!r}")
        least, most = (
            -np.inf if low is None else float(low),
            np.inf if high is None else float(high),
        )
        if not (least <= most or (name == "angle" and least > most)):
            raise ValueError(f"the range of {name} must run upwards, not from {low} to {high}")
        under, over = table[name].to_numpy() < least, table[name].to_numpy() > most
        shown &= ~(under & over if least > most else under | over)
        filters[name] = (least if least > -np.inf else None, most if most < np.inf else None)
    return amended(result, shown=shown, filters=filters)
