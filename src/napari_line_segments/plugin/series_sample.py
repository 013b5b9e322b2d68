"""File > Open Sample, for a series."""

import numpy as np

from ..examples import glow
from .samples import LayerData

_FRAMES, _SHAPE, _JETS = 40, (160, 320), 14


def jets() -> list[LayerData]:
    """Generated spicules that rise, sway and fall, at 72.5 km a pixel and 5 s a frame."""
    rng = np.random.default_rng(2)
    feet = np.column_stack([np.full(_JETS, 148), np.linspace(25, 295, _JETS)])
    births, lives = rng.uniform(-6, 18, _JETS), rng.uniform(18, 32, _JETS)
    leans, reaches = rng.normal(0, 0.1, _JETS), rng.uniform(50, 110, _JETS)
    axes, widths = np.column_stack([-np.cos(leans), np.sin(leans)]), rng.uniform(3, 4.5, _JETS)
    stack = np.empty((_FRAMES, *_SHAPE), np.uint16)
    for frame in range(_FRAMES):
        ages = (frame - births) / lives
        spans = (15 + 4 * reaches * ages * (1 - ages))[:, None] * axes
        ends = np.stack([feet, feet + spans], 1) + np.outer(np.sin(4 * ages), [0, 2])[:, None]
        alive = (ages >= 0) & (ages <= 1)
        stack[frame] = rng.poisson(60 + 110 * glow(_SHAPE, ends[alive], widths[alive]))
    return [
        (stack, {"name": "jets", "scale": (5, 72.5, 72.5), "units": ("s", "km", "km")}, "image")
    ]
