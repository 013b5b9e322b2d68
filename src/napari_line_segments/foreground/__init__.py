"""A grey or two-valued image becomes a mask."""

from .choice import likely_kind
from .finding import KINDS, SCALES, Kind, find_foreground, foreground_steps
from .masks import Foreground, as_mask, is_grey
from .regions import height_band
from .thresholds import automatic_threshold, likely_side

__all__ = [
    "KINDS",
    "SCALES",
    "Foreground",
    "Kind",
    "as_mask",
    "automatic_threshold",
    "find_foreground",
    "foreground_steps",
    "height_band",
    "is_grey",
    "likely_kind",
    "likely_side",
]
