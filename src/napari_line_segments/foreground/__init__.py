"""A grey or two-valued image becomes a mask."""

from .choice import likely_kind
from .finding import find_foreground
from .regions import height_band

__all__ = ["find_foreground", "height_band", "likely_kind"]
