"""A grey or two-valued image becomes a mask."""

from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

Foreground: TypeAlias = Literal["high", "low"]
Side: TypeAlias = Literal["above", "below"]

PAPER_SHARE = 0.85  # a higher value that covers more than this is paper, and the lower is ink
HOT_PIXELS = 1e-5  # shares of an image whose extreme values should not speak for the whole
SPECKS = 2e-3
ONE_PEAK = 0.7  # Otsu's split explains 2/pi of the variance of plain noise, and more of two peaks


def find_foreground(image: ArrayLike, side: Side, threshold: float | None = None) -> np.ndarray:
    """Make a mask from a grey image.

    Parameters
    ----------
    image
        Grey values. NaN, infinite and masked values are missing.
    side
        Whether the objects lie "above" or "below" the threshold.
    threshold
        In the image's values; `automatic_threshold` if not given.

    Returns
    -------
    A boolean array of the image's shape. If values are missing it is a masked array, so that
    they stay missing in `detect`.
    """
    if side not in ("above", "below"):
        raise ValueError(f"side must be 'above' or 'below', not {side!r}")
    if threshold is None:
        threshold = automatic_threshold(image, side)
    if not np.isfinite(threshold):
        raise ValueError(f"threshold must be a finite number, not {threshold}")
    values, missing = _split_missing(image)
    mask = values > threshold if side == "above" else values < threshold
    return mask if missing is None else np.ma.array(mask & ~missing, mask=missing, fill_value=False)


def automatic_threshold(image: ArrayLike, side: Side) -> float:
    """Otsu's threshold, kept clear of the background's noise.

    Thin lines can be too few to make a peak in the histogram. Otsu's method then cuts the
    background in two, so the threshold moves out to two robust deviations from the median.
    """
    from skimage.filters import threshold_otsu  # slow to import, and masks never need it

    # A few bright stars would otherwise draw the threshold up past a faint streak.
    sample = _sample(image, tamed=SPECKS)
    if sample[0] == sample[-1]:
        return float(sample[0])
    counts, edges = np.histogram(sample, np.linspace(sample[0], sample[-1], 257))
    otsu = float(threshold_otsu(hist=(counts, edges[1:])))
    above = sample > otsu
    if above.all() or not above.any() or np.corrcoef(sample, above)[0, 1] ** 2 > ONE_PEAK:
        return otsu
    median = float(np.median(sample))
    noise = 2 * 1.4826 * float(np.median(np.abs(sample - median)))
    return max(otsu, median + noise) if side == "above" else min(otsu, median - noise)


def likely_side(image: ArrayLike) -> Side:
    """The side on which objects stand out of the background: the histogram's longer tail."""
    sample = _sample(image, tamed=HOT_PIXELS)
    return "below" if np.mean((sample - sample.mean()) ** 3) < 0 else "above"


def is_grey(image: ArrayLike) -> bool:
    """Whether an image has more than two values, not counting missing ones."""
    values, missing = _split_missing(image)
    return _two_values(values, True if missing is None else ~missing) is None


def as_mask(
    array: ArrayLike, foreground: Foreground | None = None, exclude: ArrayLike | None = None
) -> tuple[np.ndarray, np.ndarray | None]:
    """Read a boolean or two-valued array as foreground and missing pixels.

    Returns two C-contiguous boolean arrays, which may be the input itself and must not be
    written to. The second is None if nothing is missing; the first is False wherever it is True.
    """
    if foreground not in (None, "high", "low"):
        raise ValueError(f"foreground must be 'high', 'low' or None, not {foreground!r}")
    values, missing = _split_missing(array)
    _check_shape(values.shape)
    missing = _add_excluded(missing, exclude, values.shape)
    known = True if missing is None else ~missing
    if values.dtype != bool:
        on = _pick_value(values, known, foreground)
    elif values.all(where=known) or not values.any(where=known):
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
        raise ValueError(
            "the image has more than two values: make a mask with "
            "find_foreground(image, 'above') or 'below', or with `labels > 0` for a label image"
        )
    low, high = places
    if not (low.any() and high.any()):
        return np.zeros(values.shape, bool)
    share = np.count_nonzero(high) / (np.count_nonzero(high) + np.count_nonzero(low))
    if foreground is None and 0.5 < share <= PAPER_SHARE:
        raise ValueError(
            f"the higher of the two values covers {share:.0%} of the image, so either could be "
            "the objects: set foreground to 'high' or 'low'"
        )
    is_high = share <= 0.5 if foreground is None else foreground == "high"
    return high if is_high else low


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


def _check_shape(shape: tuple[int, ...]) -> None:
    if len(shape) not in (2, 3):
        raise ValueError(f"the mask must be 2-D or 3-D, but its shape is {shape}")
    if len(shape) == 3 and shape[2] in (3, 4) and min(shape[:2]) > 4:
        raise ValueError(
            f"the shape {shape} is that of a colour image: make it grey first, as with "
            "skimage.color.rgb2gray, or if it is a volume, move its short axis to the front"
        )


def _split_missing(image: ArrayLike) -> tuple[np.ndarray, np.ndarray | None]:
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


def _add_excluded(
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


def _sample(image: ArrayLike, tamed: float, size: int = 1_000_000) -> np.ndarray:
    """Enough known values for their statistics, sorted, with a share clipped at each end."""
    values, missing = _split_missing(image)
    known = values if missing is None else values[~missing]
    if known.size > size:  # at random, since a stride could fall in step with the lines
        known = known.flat[np.random.default_rng(0).integers(known.size, size=size)]
    sample = np.sort(known.astype(float), axis=None) if known.size else np.zeros(1)
    few = min(max(int(tamed * sample.size), 4), sample.size // 500)
    return np.asarray(sample.clip(sample[few], sample[-1 - few]))
