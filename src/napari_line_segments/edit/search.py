"""Detection in a small part of a result's data, or of the grey image behind it."""

from typing import Any

import numpy as np
from scipy import ndimage

from ..detection import detect, detect_points
from ..methods import Plsc
from ..result import Detection
from .bars import Bars
from .members import Members, box_of

_LEAST_SIDE = 5  # a last axis of 3 or 4 would be taken for colour


def among(
    result: Detection, box: np.ndarray, free: np.ndarray, taken: np.ndarray, options: Plsc
) -> Bars:
    """The segments among the points `free` in a box. The points `taken` belong to segments that
    stay, and so are neither for nor against a new one."""
    members = Members.of(result)
    if len(free) < 3:
        return Bars.of(result, free[:0])
    if not members.step:
        return Bars.of(detect_points(members.points[free] * result.spacing, options))
    mask, missing, corner = cropped(result, box, free, taken)
    return _in_crop(result, mask, missing, corner, members.step, options)


def cropped(
    result: Detection, box: np.ndarray, free: np.ndarray, taken: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Masks of two sets of a result's pixels in a box, and where their corner lies."""
    members = Members.of(result)
    # The crop takes in one blank pixel beyond the outermost points, and none where it cuts.
    origin, far = box_of(members.extent, members.step)
    low, high = (box.clip(origin, far) - origin) / members.step
    low, high = np.ceil(low - 1e-6), np.floor(high + 1e-6)
    corner = origin + low * members.step
    masks = np.zeros((2, *np.maximum(high - low + 1, _LEAST_SIDE).astype(int)), bool)
    for mask, rows in zip(masks, (free, taken), strict=True):
        mask[tuple(np.rint((members.points[rows] - corner) / members.step).astype(int).T)] = True
    return masks[0], masks[1], corner


def in_image(
    result: Detection, box: np.ndarray, image: Any, guess: np.ndarray, reach: float
) -> Bars:
    """The segments in a box of a grey image, at half the contrast of what lies near the guess."""
    members, nothing = Members.of(result), Bars.of(result, slice(0))
    low, high = np.array([np.floor(box[0]), np.ceil(box[1]) + 1]).clip(0, image.shape).astype(int)
    if (high - low).min() < _LEAST_SIDE:
        return nothing
    crop = np.asanyarray(image[tuple(map(slice, low, high))]).astype(float)
    missing = np.ma.getmaskarray(crop) | ~np.isfinite(np.asarray(crop))
    if missing.all():
        return nothing
    pixels = np.ceil(reach / result.spacing).astype(int)
    grey = np.where(missing, np.median(np.asarray(crop)[~missing]), crop)
    relief = ndimage.gaussian_filter(grey, 1.0) - ndimage.uniform_filter(grey, 4 * pixels + 1)
    relief -= np.median(relief)

    rows = members.rows_in(np.array([low, high - 1]))
    known = np.rint(members.points[rows[members.at(rows)[1] >= 0]] - low).astype(int)
    if len(known):  # objects here are bright or dark as those already found are
        relief *= np.sign(relief[tuple(known.T)].mean())
        missing[tuple(known.T)] = True
    path = (np.linspace(guess[0], guess[1], 20) / result.spacing - low).T

    def height(sign: int) -> float:
        peaks = ndimage.maximum_filter(np.where(missing, 0, sign * relief), 2 * pixels + 1)
        return float(np.median(ndimage.map_coordinates(peaks, path, order=0)))

    sign = 1 if len(known) else max((1, -1), key=height)
    noise = 1.48 * np.median(np.abs(relief))
    mask = sign * relief > max(height(sign) / 2, noise, 1e-9 * np.abs(grey).max())
    return _in_crop(result, mask, missing, low, 1.0, Plsc())


def _in_crop(
    result: Detection,
    mask: np.ndarray,
    missing: np.ndarray,
    corner: np.ndarray,
    step: float,
    options: Plsc,
) -> Bars:
    found = detect(mask, options, exclude=missing, spacing=step * result.spacing)
    return Bars((corner + step * found.segments) * result.spacing, found.widths)
