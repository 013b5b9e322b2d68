"""From an input to a Detection: check it, run the method, and restore the input's coordinates."""

import operator

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csc_array

from .foreground import Foreground, as_mask
from .inputs.data import Data, Placement
from .inputs.masks import from_mask
from .inputs.points import as_points, from_points
from .measure.segments import stretches
from .methods import Method, resolve
from .methods.method import Fit
from .options import Options
from .progress import Progress, Steps, drain
from .result import Detection

_UNSETTLED = "The fit ended on its iteration limit, before it had settled."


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
        A boolean or two-valued array. NaN and masked values are missing.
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
    options, seed = resolve(method), _checked_seed(seed)
    on, missing = as_mask(mask, foreground, exclude)
    sizes = _checked_spacing(spacing, on.ndim)
    yield Progress("Reading", 0.0)
    return (yield from _detect(*from_mask(on, missing, sizes), sizes, options, seed))


def detect_points_steps(
    points: ArrayLike, method: str | Options = "plsc", seed: int = 0
) -> Steps[Detection]:
    """`detect_points` as a generator that yields its progress."""
    options, seed, array = resolve(method), _checked_seed(seed), as_points(points)
    yield Progress("Reading", 0.0)
    return (yield from _detect(*from_points(array), np.ones(array.shape[1]), options, seed))


def _checked_seed(seed: int) -> int:
    if not isinstance(seed, int | np.integer) or seed < 0:
        raise ValueError(f"seed must be a whole number, 0 or more, not {seed!r}")
    return operator.index(seed)


def _checked_spacing(spacing: ArrayLike | None, dims: int) -> np.ndarray:
    if spacing is None:
        return np.ones(dims)
    sizes = np.asarray(spacing)
    usable = sizes.dtype.kind in "iuf" and sizes.shape in ((), (dims,))
    if not (usable and np.isfinite(sizes).all() and (sizes > 0).all()):
        raise ValueError(f"spacing must be one positive number or {dims}, not {spacing!r}")
    return np.full(dims, sizes, float)


def _detect(
    data: Data, placed: Placement, spacing: np.ndarray, options: Method, seed: int
) -> Steps[Detection]:
    count, dims = data.grid.points.shape
    if count < 3:
        none = np.empty(0)
        fit = Fit(np.empty((0, 2, dims)), none, none, csc_array((count, 0)), np.full(count, -1))
    else:
        fit = yield from options.fit(data, seed)
    vectors, to_user = fit.segments[:, 1] - fit.segments[:, 0], placed.scale * spacing
    square = to_user.min() == to_user.max()
    widths = fit.widths * (to_user[0] if square else stretches(vectors, np.diag(to_user))[1])
    kept = options.allows(np.linalg.norm(vectors * to_user, axis=1), widths)
    memberships, labels = fit.memberships, fit.labels
    if not kept.all():
        renumbered = np.append(np.where(kept, np.cumsum(kept) - 1, -1), -1)
        memberships, labels = memberships[:, kept], renumbered[labels]
    if placed.rows is not None:
        memberships, labels = memberships.tocsr()[placed.rows].tocsc(), labels[placed.rows]
    return Detection(
        segments=placed.origin + placed.scale * fit.segments[kept],
        widths=widths[kept],
        significance=fit.significance[kept],
        points=placed.points,
        memberships=memberships,
        labels=labels,
        spacing=spacing,
        pixel_size=0.0 if data.raster is None else data.unit,
        converged=fit.converged,
        objective=np.array(fit.objective),
        options=options,
        metadata={"seed": seed},
        history=tuple(placed.origin + placed.scale * segments for segments in fit.history),
        notices=(*fit.notices, *(() if fit.converged else (_UNSETTLED,))),
        extras={
            **fit.extras,
            **{k: placed.origin + placed.scale * v[kept] for k, v in fit.segment_extras.items()},
        },
    )
