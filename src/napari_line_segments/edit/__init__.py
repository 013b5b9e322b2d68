"""Corrections to a result. Each returns a new `Detection` and leaves the old one as it was."""

from .bare import from_segments
from .filters import filter_segments
from .refitting import keep_edits, refit
from .steps import add_at, add_line, annotate, delete, merge, move, segment_at, split

__all__ = [
    "add_at",
    "add_line",
    "annotate",
    "delete",
    "filter_segments",
    "from_segments",
    "keep_edits",
    "merge",
    "move",
    "refit",
    "segment_at",
    "split",
]
