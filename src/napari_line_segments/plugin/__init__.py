"""The napari plugin. Only its widget needs Qt."""

from .layers.outputs import result_of
from .layers.tracker import series_of, tracks_of
from .search.job import detect_layer
from .search.series_job import detect_series_layer
from .series_files import load_layers, save_layer

__all__ = [
    "detect_layer",
    "detect_series_layer",
    "load_layers",
    "result_of",
    "save_layer",
    "series_of",
    "tracks_of",
]
