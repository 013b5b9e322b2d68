"""A grey or two-valued image becomes a mask."""

from .choice import likely_kind
from .finding import SCALES, find_foreground
from .masks import Foreground, as_mask
from .regions import height_band

__all__ = ["SCALES", "Foreground", "as_mask", "find_foreground", "height_band", "likely_kind"]
