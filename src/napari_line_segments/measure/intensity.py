"""An image's values along segments and across them."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..core.ends import lengths_of
from ..result import Detection
from ..scheduling import is_chunked
from .sampling import as_image, local_axes, sample, stations

_SECTIONS = np.linspace(0.1, 0.9, 11)[:, None]  # clear of the tips, which taper
_SIDE = 16  # samples on each side of the axis
_OFFSETS = np.linspace(-1, 1, 2 * _SIDE + 1)
_BATCH = 256  # segments, whose samples then fit the processor's cache
_LARGE_BATCH = 2**14  # for a chunked image, which each batch reads anew


def intensity_profiles(
    result: Detection, image: ArrayLike, to_world: ArrayLike | None = None
) -> pd.DataFrame:
    """A row for each pixel of each axis: `id`, `distance` from the first end, and `intensity`.

    `to_world` is as for `Detection.table`.
    """
    result, pixels = result.visible(), as_image(image, len(result.spacing))
    owner, share, places = stations(result.segments, pixels.shape)
    linear = np.diag(result.spacing) if to_world is None else np.asarray(to_world)[:-1, :-1]
    lengths = lengths_of(result.segments @ linear.T)
    values = sample(pixels, places)
    return pd.DataFrame(
        {"id": result.ids[owner], "distance": share * lengths[owner], "intensity": values}
    )


def axis_intensities(result: Detection, image: Any) -> dict[str, np.ndarray]:
    """The mean, least and greatest value along each axis, without missing pixels."""
    count = len(result.segments)
    mean, low, high = np.full((3, count), np.nan)
    for batch in _batches(np.arange(count), image):
        owner, _, places = stations(result.segments[batch], image.shape)
        values = sample(image, places)
        known = ~np.isnan(values)
        rows, starts, sizes = np.unique(batch[owner[known]], return_index=True, return_counts=True)
        mean[rows] = np.add.reduceat(values[known], starts) / sizes
        low[rows], high[rows] = (x.reduceat(values[known], starts) for x in (np.fmin, np.fmax))
    return {"intensity_mean": mean, "intensity_min": low, "intensity_max": high}


def half_maximum_widths(result: Detection, image: Any) -> tuple[np.ndarray, np.ndarray]:
    """Full widths at half maximum in the unit of `spacing`, and the backgrounds beside them.

    The profile is the median of several cross-sections, so that a crossing has no say.
    """
    count, sides = len(result.segments), len(result.spacing) - 1
    ends = result.segments.repeat(sides, axis=0)
    normals = local_axes(result)[2].reshape(-1, sides + 1) / result.spacing
    reach = 1.5 * result.widths.repeat(sides) + 2 / np.linalg.norm(normals, axis=1)
    widths, backgrounds = np.full((2, len(ends)), np.nan)
    rows = np.arange(len(ends))
    # A mask cut near the crest is narrower than its ridge, whose flanks then need a wider look.
    for _ in range(3):
        for batch in _batches(rows, image):
            centres = ends[batch, :1] + _SECTIONS * np.diff(ends[batch], axis=1)
            offsets = _OFFSETS[:, None, None] * (reach[batch, None] * normals[batch])[:, None, None]
            profiles = _quantile(sample(image, centres[:, None] + offsets), 0.5)
            shares, backgrounds[batch] = _peak_widths(profiles)
            widths[batch] = shares * reach[batch]
        rows = rows[widths[rows] > 0.65 * reach[rows]]
        reach[rows] = 2 * widths[rows]
    return widths.reshape(count, sides).mean(axis=1), backgrounds.reshape(count, sides).mean(axis=1)


def _batches(rows: np.ndarray, image: Any) -> list[np.ndarray]:
    size = _LARGE_BATCH if is_chunked(image) else _BATCH
    return [rows[start : start + size] for start in range(0, len(rows), size)]


def _peak_widths(profiles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The width of each central peak or dip as a share of the reach, and its background."""
    outer = np.abs(_OFFSETS) > 0.5
    sign = np.where(profiles[:, _SIDE] < _quantile(profiles[:, outer], 0.5), -1, 1)
    upright = profiles * sign[:, None]
    core = np.nan_to_num(upright[:, _SIDE - 2 : _SIDE + 3], nan=-np.inf)
    crest = _SIDE - 2 + core.argmax(axis=1)
    # Each flank has its own background, for a slope, and a low quantile overlooks a neighbour.
    outward = np.outer([-1, 1], np.arange(_SIDE - 1))
    flanks = upright[np.arange(len(crest))[:, None, None], crest[:, None, None] + outward]
    bases = _quantile(flanks[..., _SIDE // 2 :], 0.25)
    rises = flanks[..., 0] - bases
    above = flanks - (bases + rises / 2)[..., None]
    past = (~(above > 0)).argmax(axis=-1)[..., None]
    inside, outside = (np.take_along_axis(above, k, -1)[..., 0] for k in (past - 1, past))
    with np.errstate(invalid="ignore", divide="ignore"):
        widths = (past[..., 0] - 1 + inside / (inside - outside)).sum(axis=1) / _SIDE
    is_ridge = rises.min(axis=1) > 0.25 * np.abs(rises).max(axis=1)  # and not a step
    return np.where(is_ridge, widths, np.nan), sign * bases.mean(axis=1)


def _quantile(values: np.ndarray, share: float) -> np.ndarray:
    """Along the last axis, without NaN. NumPy's `nanquantile` would loop in Python."""
    rank = (share * (np.isfinite(values).sum(axis=-1, keepdims=True) - 1)).astype(int)
    return np.asarray(np.take_along_axis(np.sort(values), rank, axis=-1)[..., 0])
