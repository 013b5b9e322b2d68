"""The napari plugin. Only its widget needs Qt."""

from .job import detect_layer
from .outputs import result_of
from .saving import load_layers, save_layer

__all__ = ["detect_layer", "load_layers", "result_of", "save_layer"]
