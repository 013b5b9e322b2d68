"""The napari plugin. Only its widget needs Qt."""

from .job import detect_layer
from .outputs import result_of
from .series_files import load_layers, save_layer
from .series_job import detect_series_layer
from .tracking import series_of, tracks_of

__all__ = [
    "detect_layer",
    "detect_series_layer",
    "load_layers",
    "result_of",
    "save_layer",
    "series_of",
    "tracks_of",
]
