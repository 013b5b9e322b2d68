"""Choosing among candidate strokes, best first."""

import heapq
import math

import numpy as np

from ..geometry.raster import COVERED, Raster
from ..geometry.vectors import norm
from ..kernels import inner, kernel
from ..mixture.segment import LEAST_ELONGATION
from .candidates import stands_out
from .noise import Noise
from .stroke import (
    Stroke,
    cut_to,
    frame_of,
    length_of,
    load_stroke,
    on_axis,
    position,
    rejected,
    store_stroke,
    stride_vector,
    survey,
    width_of,
)
from .tips import tips_of
from .walk import STEP, tolerance_of, walk, walk_log

_GLANCES = 12
_LEAST_SEEN = 0.2  # share of its length along which a stroke's sides must be its own


@kernel
def select(raster: Raster, candidates: np.ndarray, noise: Noise, max_gap: float) -> np.ndarray:
    """Take the strokes whose sides no better stroke has claimed, and mark them covered."""
    log, chosen, count = walk_log(raster), np.empty_like(candidates), 0
    queue = [(-_rank(raster, load_stroke(candidates[j])), j) for j in range(len(candidates))]
    heapq.heapify(queue)
    while queue:
        j = heapq.heappop(queue)[1]
        offered = load_stroke(candidates[j])
        stroke = _unclaimed_part(raster, offered, max_gap, log)
        if stroke.score < _LEAST_SEEN * length_of(raster, stroke):
            continue
        if stroke.score < 0.8 * offered.score:
            if stands_out(raster, stroke, noise, max_gap):
                store_stroke(candidates[j], stroke)
                heapq.heappush(queue, (-_rank(raster, stroke), j))
            continue
        if norm(tips_of(raster, stroke, False)[1]) >= LEAST_ELONGATION * width_of(raster, stroke):
            margin = 0.8 * tolerance_of(stroke) - 0.6
            survey(raster, stroke, margin, 1, COVERED, (0, len(raster.cells)))
            store_stroke(chosen[count], stroke)
            count += 1
    return chosen[:count]


@kernel
def footprints(raster: Raster, candidates: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The middle and half the span, along the first array axis, of what choosing each touches."""
    middles, extents, k = np.empty(len(candidates)), np.empty(len(candidates)), 3 - raster.dims
    for j in range(len(candidates)):
        stroke = load_stroke(candidates[j])
        a, b = position(raster, stroke, stroke.first)[k], position(raster, stroke, stroke.last)[k]
        girth = 6 * max(stroke.bands[0].half, stroke.bands[1].half) + 6
        middles[j], extents[j] = (a + b) / 2, abs(a - b) / 2 + girth * raster.spacing[k]
    return middles, extents


@inner
def _rank(raster: Raster, stroke: Stroke) -> float:
    """Long, well-seen and smooth sides come first."""
    seen = stroke.score / length_of(raster, stroke)
    return stroke.score * math.sqrt(seen / max(stroke.roughness, 0.4))


@inner
def _unclaimed_part(raster: Raster, stroke: Stroke, max_gap: float, log: np.ndarray) -> Stroke:
    frame, covered = frame_of(raster, stroke.major, 0), 0
    for k in range(_GLANCES):
        t = stroke.first + (stroke.last - stroke.first) * (2 * k + 1) // (2 * _GLANCES)
        covered += on_axis(raster, frame, stroke, t) & COVERED != 0
    if covered <= 1:
        return stroke
    if covered == _GLANCES:
        return rejected(stroke)
    limits = stroke.first, stroke.last
    first_row, last_row, worth = walk(raster, stroke, limits, tolerance_of(stroke), max_gap, log)
    first, last = int(log[first_row, STEP]), int(log[last_row, STEP])
    return cut_to(stroke, first, last, worth * norm(stride_vector(raster, stroke)))
