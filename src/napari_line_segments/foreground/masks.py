"""Two-valued arrays and missing values."""

from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

Foreground: TypeAlias = Literal["high", "low"]

PAPER_SHARE = 0.85  # a higher value that covers more than this is paper, and the lower is ink
GREY = (
    "the image has more than two values: use detect_image, make a mask with find_foreground, "
    "or for a label image pass `labels > 0`"
)


def is_grey(image: ArrayLike) -> bool:
    """Whether an image has more than two values, not counting missing ones."""
    values, missing = split_missing(image)
    return _two_values(values, True if missing is None else ~missing) is None


def as_mask(
    array: ArrayLike, foreground: Foreground | None = None, exclude: ArrayLike | None = None
) -> tuple[np.ndarray, np.ndarray | None]:
    """Read a boolean or two-valued array as foreground and missing pixels.

    Returns two C-contiguous boolean arrays, which may be the input itself and must not be
    written to. The second is None if nothing is missing; the first is False wherever it is True.
    """
    checked_side(foreground)
    values, missing = split_missing(array)
    check_shape(values.shape)
    missing = add_excluded(missing, exclude, values.shape)
    known = True if missing is None else ~missing
    if values.dtype != bool:
        on = _pick_value(values, known, foreground)
    elif not (seen := values if missing is None else values[known]).any() or seen.all():
        on = np.zeros(values.shape, bool)
    else:
        on = ~values if foreground == "low" else values
    # numba would compile every kernel again for a read-only or strided array.
    return np.require(on if missing is None else on & known, requirements=["C", "W"]), missing


def _pick_value(
    values: np.ndarray, known: np.ndarray | bool, foreground: Foreground | None
) -> np.ndarray:
    """Where a two-valued array holds its foreground value."""
    places = _two_values(values, known)
    if places is None:
        raise ValueError(GREY)
    low, high = places
    if not (low.any() and high.any()):
        return np.zeros(values.shape, bool)
    side = foreground or side_by_counts(np.count_nonzero(low), np.count_nonzero(high))
    return high if side == "high" else low


def side_by_counts(lows: Any, highs: Any) -> Foreground:
    """Which of two values is the objects, by how many pixels have each."""
    share = highs / (lows + highs)
    if 0.5 < share <= PAPER_SHARE:
        raise ValueError(
            f"the higher of the two values covers {share:.0%} of the image, so either could be "
            "the objects: set foreground to 'high' or 'low'"
        )
    return "high" if share <= 0.5 else "low"


def _two_values(
    values: np.ndarray, known: np.ndarray | bool
) -> tuple[np.ndarray, np.ndarray] | None:
    """Where the known values are the lower and the higher of two, or None if there is a third."""
    if values.size == 0:
        return values.astype(bool), values.astype(bool)
    first = values.flat[np.argmax(known)]
    same = (values == first) & known
    rest = same ^ known
    second = values.flat[np.argmax(rest)]
    if np.any((values != second) & rest):
        return None
    return (same, rest) if first < second else (rest, same)


def checked_side(foreground: Foreground | None) -> Foreground | None:
    if foreground not in (None, "high", "low"):
        raise ValueError(f"foreground must be 'high', 'low' or None, not {foreground!r}")
    return foreground


def check_shape(shape: tuple[int, ...]) -> None:
    if len(shape) not in (2, 3):
        raise ValueError(f"the mask must be 2-D or 3-D, but its shape is {shape}")
    if len(shape) == 3 and shape[2] in (3, 4) and min(shape[:2]) > 4:
        raise ValueError(
            f"the shape {shape} is that of a colour image: make it grey first, as with "
            "skimage.color.rgb2gray, or if it is a volume, move its short axis to the front"
        )


def split_missing(image: ArrayLike) -> tuple[np.ndarray, np.ndarray | None]:
    """An image's plain values, and where they are missing if any are."""
    array = np.asanyarray(image)
    if array.dtype.kind not in "biuf":
        raise TypeError(
            "the image must be an array of booleans or real numbers, "
            f"not {type(image).__name__} of dtype {array.dtype}"
        )
    values, missing = np.asarray(array), np.ma.getmask(array)
    if values.dtype.kind == "f":
        missing = missing | ~np.isfinite(values)
    return values, np.array(missing, order="C") if missing.any() else None


def known_values(frame: np.ndarray) -> np.ndarray:
    """Those that are not missing, in a row."""
    values, missing = split_missing(frame)
    return values.ravel() if missing is None else values[~missing]


def varies(frame: np.ndarray) -> bool:
    """Whether it is not blank."""
    known = known_values(frame)
    return bool(known.size and known.min() < known.max())


def add_excluded(
    missing: np.ndarray | None, exclude: ArrayLike | None, shape: tuple[int, ...]
) -> np.ndarray | None:
    if exclude is None:
        return missing
    excluded = np.asarray(exclude)
    if excluded.dtype.kind not in "biuf":
        raise TypeError(f"exclude must hold booleans or numbers, not dtype {excluded.dtype}")
    if excluded.shape != shape:
        raise ValueError(f"exclude has shape {excluded.shape}, but the mask has shape {shape}")
    excluded = excluded.astype(bool, order="C")
    if missing is not None:
        excluded |= missing
    return excluded if excluded.any() else None
