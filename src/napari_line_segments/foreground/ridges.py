"""Lines and edges in a grey image, from fine scales to coarse.

At each scale, every pixel gets the short straight window across which the image curves most.
The curvature at right angles to that is free of the line, so it measures the noise even where
lines are dense. Windows that stand out of the noise and are shaped like a ridge are followed
along it, and painted out to half its height.
"""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from scipy import ndimage
from skimage.util import view_as_blocks

from ..core.parallel import each, spans
from ..progress import Progress, Steps
from .painting import paint, survey
from .scanning import MARGIN, scan
from .tracing import follow, judge
from .windows import LENGTH, SUREST, Level

_STAGE = "Finding the foreground"
_FOLLOWED = 0.43  # of the threshold, down to which a ridge is followed
_BLOCK = 24  # the side of the squares in which noise is measured
_QUIETEST = 0.7  # of the typical noise; smoother places would show their artefacts
_STEEP = 5.5  # robust deviations over the median slope, somewhere on every edge
_TAILS = 1.2  # a slope's magnitude strays further than noise of the same median
_ROUNDING = 0.45  # the noise that stands for the contours of whole numbers
_BAND = 64  # rows to a job
_BATCH = 2**22  # pixels between reports of progress


def ridge_steps(
    values: np.ndarray, unknown: np.ndarray, kind: str, threshold: float, scales: Sequence[int]
) -> Steps[np.ndarray]:
    """The mask of "bright" or "dark" ridges, or of "edges", which are ridges of the slope."""
    marks = np.zeros(values.shape, np.uint8)  # the score of each pixel's ridge
    if unknown.all() or min(values.shape) < 3:
        return marks > 0
    image, floor = _normalised(values, unknown)
    if kind == "edges":
        image = np.hypot(*np.gradient(_blurred(image, 0.6)))
    elif kind == "dark":
        np.negative(image, out=image)
    yield Progress(_STAGE, 0.05)
    sharp, smooth = each(partial(_blurred, image), (0.6, 1.0))
    del image
    level = Level(1, smooth, sharp, 1, np.zeros_like(marks))
    while level.scale <= max(scales) and max(level.smooth.shape) > LENGTH:
        new = np.zeros_like(marks)
        if level.scale in scales:
            for part in _mark(level, floor, threshold * (_TAILS if kind == "edges" else 1), new):
                yield Progress(_STAGE, 1 - 0.9 * (1 - 0.75 * part) / level.scale**2)
        # Only the next scale may redraw a ridge: those beyond cannot tell it from its neighbours.
        marks = np.where(marks > 0, SUREST, new)
        level = _coarser(level, marks)
    return _steep(marks > 0, sharp) if kind == "edges" else marks > 0


def _steep(mask: np.ndarray, slope: np.ndarray) -> np.ndarray:
    """The edges that get steeper than the flanks of smooth noise, which are ridges of slope too."""
    sample = slope[:: 1 + len(slope) // 512, :: 1 + slope.shape[1] // 512]
    if not mask.any() or np.isnan(sample).all():
        return mask
    middle = np.nanmedian(sample)
    least = middle + _STEEP * 1.4826 * np.nanmedian(abs(sample - middle))
    edges, count = ndimage.label(mask, np.ones((3, 3)))
    is_kept = np.bincount(edges[mask & (slope > least)], minlength=count + 1) > 0
    return np.asarray(is_kept[edges])


def _normalised(values: np.ndarray, unknown: np.ndarray) -> tuple[np.ndarray, float]:
    """Float32 values of modest size about 0, NaN where unknown, and their least noise."""
    known = values[~unknown]
    sample = known[:: 1 + known.size // 100_000].astype(float)
    low, middle, high = np.percentile(sample, [1, 50, 99])
    is_blank = np.mean(sample == middle) > 0.5
    extent = float(known.max()) - float(known.min())
    spread = (extent if is_blank else high - low) or 1.0
    with np.errstate(over="ignore"):
        centred = np.subtract(values, middle, dtype=np.result_type(values, np.float32))
        image = (centred / centred.dtype.type(spread)).clip(-1e9, 1e9).astype(np.float32, order="C")
    image[unknown] = np.nan
    is_whole = extent > 1 and np.all(sample == sample.round())
    return image, max(2e-3 if is_blank else 1e-5, is_whole * _ROUNDING / spread)


def _blurred(image: np.ndarray, sigma: float) -> np.ndarray:
    """A Gaussian mean of the known values, which closes narrow gaps and leaves wide ones NaN."""

    def blur(values: np.ndarray) -> np.ndarray:
        return np.asarray(ndimage.gaussian_filter(values, sigma, mode="nearest", truncate=3))

    gaps = np.isnan(image)
    if not gaps.any():
        return blur(image)
    weights = blur((~gaps).astype(np.float32))
    return np.asarray(blur(np.where(gaps, 0, image)) / np.where(weights > 0.2, weights, np.nan))


def _coarser(level: Level, marks: np.ndarray) -> Level:
    scale = 2 * level.scale
    smooth = np.ascontiguousarray(_blurred(level.smooth, 3**0.5)[::2, ::2])
    claims, places = np.zeros(smooth.shape, np.uint8), np.nonzero(marks)
    nearest = np.ravel_multi_index((np.array(places) + level.scale) // scale, claims.shape, "clip")
    np.maximum.at(claims.ravel(), nearest, marks[places])
    return Level(scale, smooth, level.smooth, 2, claims)


def _mark(level: Level, floor: float, threshold: float, out: np.ndarray) -> Iterator[float]:
    """Paint one level's ridges into `out`, and yield the share that is done."""
    shape = level.smooth.shape
    padded = np.pad(_blurred(level.smooth, 1), MARGIN, constant_values=np.nan)
    scores, crosswise, heights = (np.zeros(shape, np.float32) for _ in range(3))
    turns, grades = (np.zeros(shape, np.uint8) for _ in range(2))
    bands = spans(shape[0], -(-shape[0] // _BAND))

    def scan_band(band: tuple[int, int]) -> None:
        rows = slice(*band)
        scan(padded[band[0] : band[1] + 2 * MARGIN], scores[rows], turns[rows], crosswise[rows])

    for start, stop in spans(len(bands), 1 + scores.size // _BATCH):
        yield 0.5 * start / len(bands)
        each(scan_band, bands[start:stop])
    scores /= np.maximum(_noise(crosswise, level.smooth), floor)
    yield 0.6
    each(lambda band: judge(level, scores, turns, _FOLLOWED * threshold, *band, grades), bands)
    graded = np.flatnonzero(grades)
    chosen = follow(
        scores, turns, grades, float(threshold), graded[np.argsort(-scores.flat[graded])]
    )
    survey(level, scores, turns, chosen, heights)
    for start, stop in spans(len(chosen), 1 + 100 * level.scale**2 * len(chosen) // _BATCH):
        yield 0.8 + 0.2 * start / max(len(chosen), 1)
        paint(level, scores, turns, heights, chosen[start:stop], out)


def _noise(crosswise: np.ndarray, smooth: np.ndarray) -> np.ndarray:
    """Each pixel's robust standard deviation of `crosswise`, from the blocks around it."""
    counts, side = [max(size // _BLOCK, 1) for size in smooth.shape], _BLOCK // 2
    axes = list(zip(smooth.shape, counts, strict=True))
    picks = np.ix_(*(np.linspace(0, size - 1, count * side).astype(int) for size, count in axes))
    sizes = np.where(np.isnan(smooth[picks]), np.nan, abs(crosswise[picks]))
    blocks = np.sort(view_as_blocks(sizes, (side, side)).reshape(*counts, -1))
    known = np.count_nonzero(~np.isnan(blocks), axis=-1)
    own = np.nan_to_num(np.take_along_axis(blocks, known[..., None] // 2, -1)[..., 0])
    around = ndimage.uniform_filter(own * known, 3) / ndimage.uniform_filter(known + 1e-3, 3)
    typical = np.median(own[known > 0]) if known.any() else 0
    caution = 1 + 0.5 / max(int(np.count_nonzero(known)), 1)  # few blocks can be quiet by chance
    noise = 1.4826 * caution * np.maximum(own, around).clip(_QUIETEST * typical).astype(np.float32)
    return np.asarray(noise[np.ix_(*(np.arange(size) * count // size for size, count in axes))])
