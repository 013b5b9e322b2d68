"""Choosing among candidate strokes, best first, and finding their tips."""

import heapq
import math

import numpy as np

from ..geometry.raster import COVERED, Raster
from ..geometry.vectors import minus, moved, norm, unit
from ..kernels import inner, kernel
from ..mixture.segment import COLUMNS, LEAST_ELONGATION, Segment, store
from .candidates import stands_out, walk_log
from .stroke import (
    Stroke,
    across_scale,
    frame_of,
    length_of,
    load_stroke,
    on_axis,
    position,
    store_stroke,
    stride_vector,
    sweep,
    width_of,
)
from .walk import PIXEL_ROUGHNESS, STEP, tolerance_of, walk

_LEAST_SEEN = 0.2  # share of its length along which a stroke's sides must be its own


@kernel
def select(raster: Raster, candidates: np.ndarray, speckle: float, max_gap: float) -> np.ndarray:
    """Take the strokes whose sides no better stroke has claimed, as rows of segments."""
    log, chosen, count = walk_log(raster), np.zeros((len(candidates), COLUMNS)), 0
    queue = [(-_rank(raster, load_stroke(candidates[j])), j) for j in range(len(candidates))]
    heapq.heapify(queue)
    while queue:
        j = heapq.heappop(queue)[1]
        offered = load_stroke(candidates[j])
        stroke = _unclaimed_part(raster, offered, max_gap, log)
        if stroke.score < 0.2 * length_of(raster, stroke):
            continue
        if stroke.score < 0.8 * offered.score:
            if stands_out(raster, stroke, speckle):
                store_stroke(candidates[j], stroke)
                heapq.heappush(queue, (-_rank(raster, stroke), j))
            continue
        segment = _as_segment(raster, stroke)
        if 2 * segment.half >= LEAST_ELONGATION * segment.width:
            margin = tolerance_of(stroke) * 1.0 - 0.6
            sweep(raster, stroke, margin, 1, COVERED, (0, len(raster.cells)))
            store(chosen[count], segment)
            count += 1
    return chosen[:count]


@inner
def _rank(raster: Raster, stroke: Stroke) -> float:
    clean = stroke.score / length_of(raster, stroke)
    return stroke.score * clean**0.5 / max(stroke.roughness, 0.4) ** 0.5


@inner
def _unclaimed_part(raster: Raster, stroke: Stroke, max_gap: float, log: np.ndarray) -> Stroke:
    limits = stroke.first, stroke.last
    first_row, last_row, worth = walk(raster, stroke, limits, tolerance_of(stroke), max_gap, log)
    first, last = int(log[first_row, STEP]), int(log[last_row, STEP])
    score = worth * norm(stride_vector(raster, stroke))
    return Stroke(stroke.major, first, last, stroke.bands, stroke.roughness, score)


@inner
def _tip(raster: Raster, stroke: Stroke, end: int, heading: int) -> float:
    """Where the axis leaves the foreground or, if it is buried for long, half-way there."""
    frame = frame_of(raster, stroke.major, 0)
    width = width_of(raster, stroke) / norm(stride_vector(raster, stroke))
    beyond = 0
    while beyond < 2.0 * width + 8.0 and on_axis(
        raster, frame, stroke, end + heading * (beyond + 1)
    ):
        beyond += 1
    return end + heading * (0.5 + min(beyond, max(beyond * 0.5, 0.8 * width)))


@inner
def _as_segment(raster: Raster, stroke: Stroke) -> Segment:
    start = position(raster, stroke, _tip(raster, stroke, stroke.first, -1))
    span = minus(position(raster, stroke, _tip(raster, stroke, stroke.last, 1)), start)
    on, known = sweep(raster, stroke, 0.0, 1 + (stroke.last - stroke.first) // 24, 0, (0, 0))
    blur = math.sqrt(max(stroke.roughness**2 - PIXEL_ROUGHNESS**2, 0.0))
    sigma = 1.5 * blur * across_scale(raster, stroke, 0)
    width, fill = width_of(raster, stroke), max(on / max(known, 1), 0.65)
    return Segment(moved(start, span, 0.5), unit(span), norm(span) / 2, width, sigma, fill)
