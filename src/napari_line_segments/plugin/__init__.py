"""The napari plugin. Only its widget needs Qt."""

from .job import detect_layer

__all__ = ["detect_layer"]
