"""Corrections to a result. Each returns a new `Detection` and leaves the old one as it was."""

from .bare import from_segments

__all__ = ["from_segments"]
