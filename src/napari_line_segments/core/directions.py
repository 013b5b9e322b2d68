"""Directions and thicknesses of segments, in any linear frame."""

import numpy as np


def orientations(vectors: np.ndarray) -> dict[str, np.ndarray]:
    """The `angle` of (m, D) vectors in degrees, and in 3-D their `elevation`.

    The angle runs from the column axis, anticlockwise on screen, within (-90, 90]. The elevation
    is positive if the plane index rises when one follows the segment at that angle.
    """
    rows, columns = vectors[:, -2], vectors[:, -1]
    # Rounding keeps the last bit of a fit from turning an upright segment's 90 into -90.
    heading = np.degrees(np.arctan2(-rows, columns)).round(9)
    angle = 90 - (90 - heading) % 180
    if vectors.shape[1] == 2:
        return {"angle": angle}
    rise = np.where(np.abs(heading - angle) > 90, -vectors[:, 0], vectors[:, 0])
    return {"angle": angle, "elevation": np.degrees(np.arctan2(rise, np.hypot(rows, columns)))}


def stretches(vectors: np.ndarray, linear: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """By what factors a linear map stretches each of (m, D) vectors, along it and across it.

    A round rod may come out oval; the second factor is for a round one of the same area.
    """
    lengths = np.linalg.norm(vectors, axis=1)
    mapped = np.linalg.norm(vectors @ linear.T, axis=1)
    along = np.divide(mapped, lengths, out=np.ones_like(lengths), where=lengths > 0)
    return along, (abs(np.linalg.det(linear)) / along) ** (1 / (len(linear) - 1))
