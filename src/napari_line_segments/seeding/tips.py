"""A stroke runs as far as its sides are seen; its segment runs on to the tips."""

import math

import numpy as np

from ..geometry.raster import COVERED, ON, Raster
from ..geometry.vectors import Vector, minus, moved, norm, unit
from ..kernels import inner, kernel
from ..mixture.segment import COLUMNS, Segment, store
from .noise import Noise
from .stroke import (
    Stroke,
    across_scale,
    frame_of,
    load_stroke,
    on_axis,
    pixel_counts,
    position,
    stride_vector,
    width_of,
)

_PIXEL_ROUGHNESS = 0.29  # of a perfect edge on the pixel lattice


@inner
def _tip(raster: Raster, stroke: Stroke, end: int, heading: int, all_chosen: bool) -> float:
    """Where the axis leaves the foreground or, if others bury it for long, part of the way.

    Once all strokes are chosen, foreground that none of them covers must be this one's own.
    """
    frame = frame_of(raster, stroke.major, 0)
    width = width_of(raster, stroke) / norm(stride_vector(raster, stroke))
    own = beyond = 0
    while True:
        pixel = on_axis(raster, frame, stroke, end + heading * (beyond + 1))
        if not pixel & ON:
            break
        beyond += 1
        if all_chosen and not pixel & COVERED:
            own = beyond
        if beyond > 1.6 * width + 8:  # it has run into a blob
            own = 0
            break
    buried = beyond - own
    return end + heading * (0.5 + own + min(buried, max(0.35 * buried, 0.8 * width - own)))


@inner
def tips_of(raster: Raster, stroke: Stroke, all_chosen: bool) -> tuple[Vector, Vector]:
    """The first tip, and the vector from it to the second."""
    start = position(raster, stroke, _tip(raster, stroke, stroke.first, -1, all_chosen))
    stop = position(raster, stroke, _tip(raster, stroke, stroke.last, 1, all_chosen))
    return start, minus(stop, start)


@kernel
def as_segments(raster: Raster, strokes: np.ndarray, noise: Noise) -> np.ndarray:
    """A table of the chosen strokes, tip to tip."""
    table = np.zeros((len(strokes), COLUMNS))
    pixel = raster.spacing[0] * raster.spacing[1] * raster.spacing[2]
    for j in range(len(strokes)):
        stroke = load_stroke(strokes[j])
        start, span = tips_of(raster, stroke, True)
        blur = math.sqrt(max(stroke.roughness**2 - _PIXEL_ROUGHNESS**2, 0.0))
        sigma = 1.3 * blur * across_scale(raster, stroke, 0)
        on, known = pixel_counts(raster, stroke, 0.0)
        width, fill = width_of(raster, stroke), max(on / known, 0.1)
        # With no specks about it, a pitted hairline has more likely been resampled than worn.
        solid = fill > 0.95 or not noise.pitted or (noise.speckle < 0.005 and width < 2)
        centre, half = moved(start, span, 0.5), norm(span) / 2
        store(table[j], Segment(centre, unit(span), half, width, sigma, fill / pixel, solid))
    return table
