"""`find_foreground`: check the request, set padding aside, and hand on to the kind asked for."""

from collections.abc import Sequence
from typing import Literal, TypeAlias, get_args

import numpy as np
from numpy.typing import ArrayLike

from ..grey.lines import Request, grey_lines
from ..methods.plsc import Plsc
from ..progress import Steps, drain
from .masks import check_shape, split_missing
from .regions import without_padding
from .thresholds import automatic_threshold

Kind: TypeAlias = Literal["bright", "dark", "edges", "above", "below"]

KINDS: tuple[Kind, ...] = get_args(Kind)


def find_foreground(
    image: ArrayLike,
    kind: Kind,
    threshold: float | None = None,
    *,
    scales: Sequence[int] | None = None,
    within: ArrayLike | None = None,
) -> np.ndarray:
    """Make a mask from a grey image.

    Parameters
    ----------
    image
        Grey values. NaN, infinite and masked values are missing, and so is padding.
    kind
        "bright" or "dark" for the lines that `detect_image` finds, or in 2-D "edges"; "above" or
        "below" for the values beyond one threshold.
    threshold
        For lines and edges, their least signal-to-noise ratio: raise it to keep only clear ones.
        For "above" and "below", a value of the image; chosen from it if not given.
    scales
        For lines and edges, powers of two. Each finds lines up to about five times as wide.
        By default, lines of every width are found.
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
    scales: Sequence[int] | None = None,
    within: ArrayLike | None = None,
) -> Steps[np.ndarray]:
    """`find_foreground` as a generator that yields its progress."""
    if kind not in KINDS:
        raise ValueError(f"kind must be one of {', '.join(map(repr, KINDS))}, not {kind!r}")
    if threshold is not None and not np.isfinite(threshold):
        raise ValueError(f"threshold must be a finite number, not {threshold}")
    values, unknown, ignored = searched(image, within)
    if kind == "above" or kind == "below":
        if threshold is None:
            threshold = automatic_threshold(np.ma.array(values, mask=ignored), kind)
        mask = values > threshold if kind == "above" else values < threshold
    else:
        check_shape(values.shape)
        how = Request(kind, threshold, scales), np.ones(values.ndim), Plsc(curved=True)
        mask = (yield from grey_lines(values, unknown, ignored, *how)).mask
    if ignored.any():
        mask = np.ma.array(mask & ~ignored, mask=ignored, fill_value=False)
    return mask


def searched(
    image: ArrayLike, within: ArrayLike | None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """An image's values; where they are missing or padding; and where else they are ignored too."""
    values, missing = split_missing(image)
    if within is not None and np.shape(within) != values.shape:
        raise ValueError(f"within has shape {np.shape(within)}, but the image has {values.shape}")
    unknown = without_padding(values, missing)
    return values, unknown, unknown if within is None else unknown | ~np.asarray(within, bool)
