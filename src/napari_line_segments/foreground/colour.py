"""A colour picture as one value a pixel."""

from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np

from .masks import Foreground
from .thresholds import likely_side


def brightness(pixels: Any) -> Any:
    """Of RGB or RGBA. Lazy pixels stay so."""
    return pixels[..., :3].sum(axis=-1, dtype=np.float32)


def likely_foreground(sample: Sequence[np.ndarray]) -> Foreground:
    """Whether strokes are brighter or darker than their ground, by the `brightness` of frames."""
    return "low" if sample and likely_side(np.stack(sample)) == "below" else "high"


def without_colour(pixels: np.ndarray, foreground: Foreground | None) -> np.ndarray:
    """One value a pixel from RGB or RGBA, such that a stroke of any hue stands out."""
    transparent = pixels[..., 3] == 0 if pixels.shape[-1] == 4 else np.False_
    if transparent.mean() > 0.5:  # strokes on a transparent sheet
        return pixels[..., 3]
    channels = [np.asarray(pixels[..., index], np.float32) for index in range(3)]
    is_high = (foreground or likely_foreground([reduce(np.add, channels)])) == "high"
    # Shifted until the background is grey, or white on blue would be lost in the blue channel.
    background = np.nanmedian(pixels[::3, ::3, ..., :3].reshape(-1, 3), axis=0)
    tints = (background - background.mean()).tolist()
    shifted = (channel - tint for channel, tint in zip(channels, tints, strict=True))
    grey = reduce(np.maximum if is_high else np.minimum, shifted)
    # The mean keeps the detail of a false-colour picture where one channel is saturated.
    return np.ma.array((grey + sum(channels) / 3) / 2, mask=transparent)
