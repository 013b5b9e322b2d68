from .detection import detect, detect_points
from .foreground import find_foreground
from .imaging import detect_image
from .io.saved import load_result, save_result
from .io.saved_series import load_series, save_series
from .methods import METHODS, Dpm, Plsc, PlscClassic, Spcls
from .options import Options
from .result import Detection
from .series.frames import detect_frames, detect_series
from .series.result import Series
from .series.tracking import Tracks, track

__all__ = [
    "METHODS",
    "Detection",
    "Dpm",
    "Options",
    "Plsc",
    "PlscClassic",
    "Series",
    "Spcls",
    "Tracks",
    "detect",
    "detect_frames",
    "detect_image",
    "detect_points",
    "detect_series",
    "find_foreground",
    "load_result",
    "load_series",
    "save_result",
    "save_series",
    "track",
]
