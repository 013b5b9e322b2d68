"""One threshold for a whole image."""

from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from .masks import split_missing

Side: TypeAlias = Literal["above", "below"]

HOT_PIXELS = 1e-5  # shares of an image whose extreme values should not speak for the whole
SPECKS = 2e-3
ONE_PEAK = 0.7  # Otsu's split explains 2/pi of the variance of plain noise, and more of two peaks
_ENOUGH = 1_000_000  # values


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
    if above.all() or not above.any() or _explained(sample, above) > ONE_PEAK:
        return otsu
    median = float(np.median(sample))
    noise = 2 * 1.4826 * float(np.median(np.abs(sample - median)))
    return max(otsu, median + noise) if side == "above" else min(otsu, median - noise)


def likely_side(image: ArrayLike) -> Side:
    """The side on which objects stand out of the background: the histogram's longer tail."""
    sample = _sample(image, tamed=HOT_PIXELS)
    return "below" if np.mean((sample - sample.mean()) ** 3) < 0 else "above"


def _explained(values: np.ndarray, chosen: np.ndarray) -> float:
    """The share of the values' variance that lies between those chosen and the rest."""
    return float(np.corrcoef(values, chosen)[0, 1] ** 2) if 0 < chosen.mean() < 1 else 0.0


def _sample(image: ArrayLike, tamed: float) -> np.ndarray:
    """Enough known values for their statistics, sorted, with a share clipped at each end."""
    values, missing = split_missing(image)
    known = values if missing is None else values[~missing]
    if known.size > _ENOUGH:  # at random, since a stride could fall in step with the lines
        known = known.flat[np.random.default_rng(0).integers(known.size, size=_ENOUGH)]
    sample = np.sort(known.astype(float), axis=None) if known.size else np.zeros(1)
    few = min(max(int(tamed * sample.size), 4), sample.size // 500)
    return np.asarray(sample.clip(sample[few], sample[-1 - few]))
