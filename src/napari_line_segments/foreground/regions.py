"""Where in an image to look."""

from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from ..measure.solar import Limb

_RUN = 12  # equal values along the border, without which there is no padding
_LEAST = 256  # pixels; quiet data has smaller patches of one value by chance
_AROUND = 65  # the side of the square in which data must be solid to have padding
_SOLID = 0.3  # of that square; a half at a straight rim, and much less beside a line
_RIM = 2  # pixels that resampling has mixed with the padding


def height_band(
    shape: tuple[int, ...], limb: "Limb", low: float | None = None, high: float | None = None
) -> np.ndarray:
    """Which pixels of a 2-D image are from `low` to `high` pixels above the solar limb."""
    low, high = -np.inf if low is None else low, np.inf if high is None else high
    if not low < high:
        raise ValueError("the band's lowest height must be below its highest")
    band, columns = np.empty(shape, bool), np.arange(shape[1])
    for row in range(shape[0]):  # all at once would take 50 bytes a pixel
        heights = limb.heights(np.column_stack([np.full(shape[1], row), columns]))
        band[row] = (low <= heights) & (heights <= high)
    return band


def without_padding(values: np.ndarray, missing: np.ndarray | None) -> np.ndarray:
    """Where an image has no data: its missing values, and in 2-D its padding and banner.

    Padding is an area of one value that reaches the border and lies against solid, varying data.
    The blank paper of a drawing lies against thin lines, and stays.
    """
    unknown = np.zeros(values.shape, bool) if missing is None else missing
    if values.ndim != 2 or min(values.shape) <= _RUN or not _has_run(_border(values)):
        return unknown
    from scipy import ndimage  # slow to import

    rows = np.arange(len(values))[:, None]
    unknown = unknown | (rows < _banner(values)) | (rows[::-1] < _banner(values[::-1]))
    wider = np.pad(values, 3, "edge")  # so that a frame of one pixel counts
    varies = (wider[:-1, :-1] != wider[1:, :-1]) | (wider[:-1, :-1] != wider[:-1, 1:])
    areas, count = ndimage.label(~ndimage.maximum_filter(varies, 4))
    outer = np.zeros(count + 1, bool)
    outer[_border(areas)] = True
    rim = (areas > 0) & ndimage.maximum_filter(areas == 0, 3)
    varies[3:-2, 3:-2] &= ~unknown & ~_is_like_paper(values, unknown)
    texture = ndimage.uniform_filter(varies.astype(np.float32), _AROUND, mode="mirror")
    outer &= np.bincount(areas.ravel()) >= _LEAST
    is_padding = outer & (np.bincount(areas[rim], texture[rim] - _SOLID, count + 1) > 0)
    padding = ndimage.maximum_filter(is_padding[areas], 2 * (2 + _RIM) + 1)
    return np.asarray(unknown | padding[3:-2, 3:-2])


def _banner(values: np.ndarray) -> int:
    """How many first rows are a banner: flat but for lettering, and ending sharply at data."""
    rows = values[: len(values) // 3]
    flat = (rows[:, 1:] == rows[:, :-1]).mean(axis=1)
    count = int(np.argmax(flat < 0.5))
    is_banner = count >= _RUN and flat[count - 1] > 0.9 and np.median(flat[count:]) < 0.5
    return count if is_banner else 0


def _is_like_paper(values: np.ndarray, unknown: np.ndarray) -> np.ndarray:
    """Where an image that is mostly one value is nearly so, as JPEG leaves it beside a line."""
    sample = values[::3, ::3][~unknown[::3, ::3]].astype(float)
    if sample.size == 0:
        return unknown
    low, paper, high = np.quantile(sample, (0.005, 0.5, 0.995), method="nearest")
    ripple = 0.1 * (high - low) if np.mean(sample == paper) > 0.5 else 0.0
    return np.asarray((values > paper - ripple) & (values < paper + ripple))


def _border(image: np.ndarray) -> np.ndarray:
    return np.concatenate([image[0], image[:, -1], image[-1, ::-1], image[::-1, 0]])


def _has_run(values: np.ndarray) -> bool:
    windows = np.lib.stride_tricks.sliding_window_view(values, _RUN)
    return bool((windows == windows[:, :1]).all(axis=1).any())
