"""From an input to a Detection: check it, and fit it whole or tile by tile."""

import operator

import numpy as np
from numpy.typing import ArrayLike

from .fitting import fit_steps
from .foreground.masks import Foreground, as_mask
from .inputs.masks import from_mask
from .inputs.points import as_points, from_points
from .methods import resolve
from .options import Options
from .progress import Progress, Steps, drain
from .result import Detection
from .scheduling import is_chunked


def detect(
    mask: ArrayLike,
    method: str | Options = "plsc",
    seed: int = 0,
    *,
    foreground: Foreground | None = None,
    exclude: ArrayLike | None = None,
    spacing: ArrayLike | None = None,
) -> Detection:
    """Find one segment for each straight object in a 2-D or 3-D mask.

    Parameters
    ----------
    mask
        A boolean or two-valued array. NaN and masked values are missing. A chunked array, such
        as dask's or zarr's, is read tile by tile, and its points load only when they are used.
    method
        A name in `METHODS`, or an options object such as `Plsc(min_length=20)`.
    seed
        For the methods that draw random numbers. The same seed gives the same result.
    foreground
        Whether the "high" or the "low" value is the objects; needed only if their shares
        of the image do not tell.
    exclude
        Of the mask's shape; its non-zero pixels are missing, neither object nor background.
    spacing
        The size of a pixel along each axis, which is then the unit of widths and options.
    """
    return drain(
        detect_steps(mask, method, seed, foreground=foreground, exclude=exclude, spacing=spacing)
    )


def detect_points(points: ArrayLike, method: str | Options = "plsc", seed: int = 0) -> Detection:
    """Find the segments along which (N, 2) or (N, 3) points lie, in any unit.

    `method` and `seed` are as for `detect`. The result keeps the points in their order.
    """
    return drain(detect_points_steps(points, method, seed))


def detect_steps(
    mask: ArrayLike,
    method: str | Options = "plsc",
    seed: int = 0,
    *,
    foreground: Foreground | None = None,
    exclude: ArrayLike | None = None,
    spacing: ArrayLike | None = None,
) -> Steps[Detection]:
    """`detect` as a generator that yields its progress."""
    options, seed = resolve(method), checked_seed(seed)
    if is_chunked(mask):
        from .tiles.detecting import tiled_steps  # dask is slow to import

        sizes = checked_spacing(spacing, np.ndim(mask))
        return (yield from tiled_steps(mask, options, seed, foreground, exclude, sizes))
    on, missing = as_mask(mask, foreground, exclude)
    sizes = checked_spacing(spacing, on.ndim)
    yield Progress("Reading", 0.0)
    return (yield from fit_steps(*from_mask(on, missing, sizes), sizes, options, seed))


def detect_points_steps(
    points: ArrayLike, method: str | Options = "plsc", seed: int = 0
) -> Steps[Detection]:
    """`detect_points` as a generator that yields its progress."""
    options, seed, array = resolve(method), checked_seed(seed), as_points(points)
    yield Progress("Reading", 0.0)
    return (yield from fit_steps(*from_points(array), np.ones(array.shape[1]), options, seed))


def checked_seed(seed: int) -> int:
    if not isinstance(seed, int | np.integer) or seed < 0:
        raise ValueError(f"seed must be a whole number, 0 or more, not {seed!r}")
    return operator.index(seed)


def checked_spacing(spacing: ArrayLike | None, dims: int) -> np.ndarray:
    if spacing is None:
        return np.ones(dims)
    sizes = np.asarray(spacing)
    usable = sizes.dtype.kind in "iuf" and sizes.shape in ((), (dims,))
    if not (usable and np.isfinite(sizes).all() and (sizes > 0).all()):
        raise ValueError(f"spacing must be one positive number or {dims}, not {spacing!r}")
    return np.full(dims, sizes, float)
