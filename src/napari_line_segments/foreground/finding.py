"""`find_foreground`: check the request, set padding aside, and hand on to the kind asked for."""

from collections.abc import Sequence
from typing import Literal, TypeAlias, get_args

import numpy as np
from numpy.typing import ArrayLike

from ..progress import Steps, drain
from .masks import split_missing
from .regions import without_padding
from .thresholds import automatic_threshold

Kind: TypeAlias = Literal["bright", "dark", "edges", "above", "below"]

KINDS: tuple[Kind, ...] = get_args(Kind)
SCALES = (1, 2, 4, 8)
SIGNAL_TO_NOISE = 7.0  # noise alone reaches 6.5 in about ten million pixels


def find_foreground(
    image: ArrayLike,
    kind: Kind,
    threshold: float | None = None,
    *,
    scales: Sequence[int] = SCALES,
    within: ArrayLike | None = None,
) -> np.ndarray:
    """Make a mask from a grey image.

    Parameters
    ----------
    image
        Grey values. NaN, infinite and masked values are missing, and so is padding.
    kind
        "bright" or "dark" for lines on any background, or "edges", all in 2-D; "above" or
        "below" for the values beyond one threshold.
    threshold
        For lines and edges, their least signal-to-noise ratio: lower it to find fainter ones.
        For "above" and "below", a value of the image; chosen from it if not given.
    scales
        For lines and edges, powers of two. Each finds lines up to about five times as wide.
    within
        Of the image's shape, and true where to look. The rest comes out as missing.

    Returns
    -------
    A boolean array of the image's shape. If values are missing it is a masked array, so that
    they stay missing in `detect`.
    """
    return drain(foreground_steps(image, kind, threshold, scales=scales, within=within))


def foreground_steps(
    image: ArrayLike,
    kind: Kind,
    threshold: float | None = None,
    *,
    scales: Sequence[int] = SCALES,
    within: ArrayLike | None = None,
) -> Steps[np.ndarray]:
    """`find_foreground` as a generator that yields its progress."""
    if kind not in KINDS:
        raise ValueError(f"kind must be one of {', '.join(map(repr, KINDS))}, not {kind!r}")
    if threshold is not None and not np.isfinite(threshold):
        raise ValueError(f"threshold must be a finite number, not {threshold}")
    values, missing = split_missing(image)
    if within is not None and np.shape(within) != values.shape:
        raise ValueError(f"within has shape {np.shape(within)}, but the image has {values.shape}")
    unknown = without_padding(values, missing)
    ignored = unknown if within is None else unknown | ~np.asarray(within, bool)
    if kind == "above" or kind == "below":
        if threshold is None:
            threshold = automatic_threshold(np.ma.array(values, mask=ignored), kind)
        mask = values > threshold if kind == "above" else values < threshold
    else:
        from .ridges import ridge_steps  # SciPy's filters are slow to import

        threshold = SIGNAL_TO_NOISE if threshold is None else threshold
        _check_ridges(values.shape, kind, threshold, scales)
        # What is outside `within` still serves as the ground beside a line.
        mask = yield from ridge_steps(values, unknown, kind, threshold, scales)
    if ignored.any():
        mask = np.ma.array(mask & ~ignored, mask=ignored, fill_value=False)
    return mask


def _check_ridges(
    shape: tuple[int, ...], kind: Kind, threshold: float, scales: Sequence[int]
) -> None:
    if len(shape) != 2:
        raise ValueError(
            f"{kind!r} needs a 2-D grey image, not the shape {shape}: make a colour image grey, "
            "take a stack plane by plane, or use 'above' or 'below' on a volume"
        )
    if threshold < 1:
        raise ValueError(
            f"the threshold for {kind!r} is a signal-to-noise ratio of 1 or more, not {threshold}"
        )
    if not (np.ndim(scales) == 1 and len(scales) and set(scales) <= {2**k for k in range(12)}):
        raise ValueError(f"scales must be powers of two, such as {SCALES}, not {scales!r}")
