"""Which kind of foreground suits an image, when the user has not said."""

import numpy as np
from numpy.typing import ArrayLike

from .finding import Kind
from .masks import split_missing
from .regions import without_padding
from .thresholds import automatic_threshold, explained, likely_side

_TWO_TONES = 0.75  # of the variance, explained by one threshold
_BULK = 49  # the side of a square that no object fills
_SMALLEST = 32  # side of an image whose noise can be measured


def likely_kind(image: ArrayLike) -> Kind:
    """A threshold for a volume, or for objects of one tone on a ground of another; else ridges."""
    from scipy import ndimage  # slow to import

    values, missing = split_missing(image)
    unknown = without_padding(values, missing)
    known = np.ma.array(values, mask=unknown)
    plain = likely_side(known)
    if values.ndim != 2 or min(values.shape) < _SMALLEST or unknown.all():
        return plain
    stride = 1 + max(values.shape) // 1024
    seen = ~unknown[::stride, ::stride]
    small = np.where(seen, values[::stride, ::stride], 0).astype(float)
    threshold = automatic_threshold(np.ma.array(small, mask=~seen), plain)
    mask = seen & (small > threshold if plain == "above" else small < threshold)
    bulk = ndimage.minimum_filter(mask, _BULK // stride + 1)
    if not bulk.any() and explained(small[seen], mask[seen]) > _TWO_TONES:
        return plain
    share = ndimage.uniform_filter(seen.astype(float), _BULK)
    side = likely_side(small[seen] - ndimage.uniform_filter(small, _BULK)[seen] / share[seen])
    return "bright" if side == "above" else "dark"
