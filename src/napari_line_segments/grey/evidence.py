"""The evidence for bright lines and for dark ones, and which of them explains an image better."""

from typing import NamedTuple

import numpy as np

from ..core.parallel import each
from ..fit.state import PIECE
from ..progress import Progress, Steps
from .pyramid import pieces_of, pyramid, tiles_of
from .tubes import blurred, tubes_of

_STAGE = "Looking for lines"
_BATCH = 4  # tiles between reports of progress
_WIDE = 16.0  # pixels
_SAMPLE = 100_000  # values


class Picture(NamedTuple):
    """Float32 values of modest size about 0, NaN where unknown, at each level of a pyramid."""

    levels: list[np.ndarray]
    unit: float  # of those values, in the image's own
    faintest: float  # the least contrast that is more than their rounding
    spacing: np.ndarray  # a pixel's sides, whose product is 1


def picture_of(
    values: np.ndarray, unknown: np.ndarray, spacing: np.ndarray, of_slope: bool
) -> Picture:
    """Of an image's values, or of their slope."""
    if min(values.shape) < 3 or unknown.all():
        return Picture([np.full((1,) * values.ndim, np.nan, np.float32)], 1.0, 0.0, spacing)
    known = values[~unknown] if unknown.any() else values.reshape(-1)
    sample = known[:: 1 + known.size // _SAMPLE].astype(float)
    low, middle, high = np.percentile(sample, [1, 50, 99])
    spread = high - low or float(known.max()) - float(known.min()) or 1.0
    with np.errstate(over="ignore", invalid="ignore"):
        image = np.subtract(values, middle, dtype=np.result_type(values, np.float32), order="C")
        image /= spread
    image = image.clip(-1e9, 1e9, out=image).astype(np.float32, copy=False)
    image[unknown] = np.nan
    if of_slope:
        image = np.hypot(*np.gradient(blurred(image, 0.8)))
    is_whole = spread > 1 and np.all(sample == sample.round())
    return Picture(pyramid(image), float(spread), max(is_whole * 0.8 / spread, 1e-5), spacing)


def evidence(picture: Picture, signs: tuple[float, ...]) -> Steps[list[np.ndarray]]:
    """For each sign, 1 for bright lines and -1 for dark ones, the pieces of their axes."""
    levels = picture.levels
    yield Progress(_STAGE, 0.0)
    if levels[0].ndim == 3:
        found = each(lambda k: tubes_of(levels, k, picture.spacing, signs), range(len(levels)))
        return [np.concatenate(parts) for parts in zip(*found, strict=True)]
    jobs = [(tile, sign) for tile in tiles_of(levels) for sign in signs]
    parts: list[np.ndarray] = []
    while len(parts) < len(jobs):
        size = len(jobs) if levels[0].size < 2**21 else _BATCH
        parts += each(lambda job: pieces_of(levels, *job), jobs[len(parts) : len(parts) + size])
        yield Progress(_STAGE, len(parts) / len(jobs))
    return [np.concatenate(parts[k :: len(signs)], dtype=PIECE) for k in range(len(signs))]


def measure_heights(picture: Picture, pieces: np.ndarray, sign: float) -> None:
    """Give each piece its height over the mean of the ground on either side."""
    image, dims = picture.levels[0], picture.levels[0].ndim
    places = np.stack([pieces[axis] for axis in "xyz"[-dims:]])
    across = np.stack([0 * pieces["tx"], pieces["tz"], -pieces["ty"]][-dims:])
    across *= (0.7 * pieces["width"] + 0.5) / (np.linalg.norm(across, axis=0) + 1e-6)
    centre, left, right = (
        values_at(image, places + k * across, picture.spacing) for k in (0, -1, 1)
    )
    pieces["height"] = np.nan_to_num(sign * (centre - (left + right) / 2))


def values_at(image: np.ndarray, places: np.ndarray, spacing: np.ndarray) -> np.ndarray:
    """Those of the pixels nearest to (D, n) places."""
    indices = tuple(np.rint(x / side).astype(int) for x, side in zip(places, spacing, strict=True))
    return np.asarray(image.take(np.ravel_multi_index(indices, image.shape, "clip")))


def explained(pieces: np.ndarray) -> float:
    """How much of a picture some pieces account for: the area of those that are sure, and no gaps.

    Width counts only so far, or one strip of sky would outweigh many lines.
    """
    sureness = pieces["belief"] ** 2 * pieces["genuine"] ** 1.5
    breadth = (pieces["width"].clip(0, _WIDE) + 2) ** 1.25
    return float((pieces["length"] * breadth * sureness).sum())
