from . import measuring
from .layers.outputs import result_of
from .layers.tracker import series_of, tracks_of
from .saving import load_layers, save_layer
from .search.jobs import detect_layer, detect_series_layer

__all__ = [
    "detect_layer",
    "detect_series_layer",
    "load_layers",
    "measuring",
    "result_of",
    "save_layer",
    "series_of",
    "tracks_of",
]
