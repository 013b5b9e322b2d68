"""Choosing among candidate strokes, best first, and finding their tips."""

import heapq
import math

import numpy as np

from ..geometry.raster import COVERED, MISSING, Raster
from ..geometry.vectors import minus, moved, norm, unit
from ..kernels import inner, kernel
from ..mixture.segment import COLUMNS, LEAST_ELONGATION, Segment, store
from .candidates import stands_out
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
from .walk import STEP, tolerance_of, walk, walk_log

PIXEL_ROUGHNESS = 0.29  # of a perfect edge on the pixel lattice

_GLANCES = 12
_LEAST_SEEN = 0.2  # share of its length along which a stroke's sides must be its own


@kernel
def select(raster: Raster, candidates: np.ndarray, speckle: float, max_gap: float) -> np.ndarray:
    """Take the strokes whose sides no better stroke has claimed, and mark them covered."""
    log, chosen, count = walk_log(raster), np.empty_like(candidates), 0
    queue = [(-_rank(raster, load_stroke(candidates[j])), j) for j in range(len(candidates))]
    heapq.heapify(queue)
    while queue:
        j = heapq.heappop(queue)[1]
        offered = load_stroke(candidates[j])
        stroke = _unclaimed_part(raster, offered, max_gap, log)
        if stroke.score < 0.2 * length_of(raster, stroke):
            continue
        if stroke.score < 0.8 * offered.score:
            if stands_out(raster, stroke, speckle, max_gap):
                store_stroke(candidates[j], stroke)
                heapq.heappush(queue, (-_rank(raster, stroke), j))
            continue
        tip_to_tip = _tip(raster, stroke, stroke.last, 1, False) - _tip(
            raster, stroke, stroke.first, -1, False
        )
        if tip_to_tip * norm(stride_vector(raster, stroke)) >= LEAST_ELONGATION * width_of(
            raster, stroke
        ):
            margin = tolerance_of(stroke) * 0.8 - 0.6
            sweep(raster, stroke, margin, 1, COVERED, (0, len(raster.cells)))
            store_stroke(chosen[count], stroke)
            count += 1
    return chosen[:count]


@inner
def _rank(raster: Raster, stroke: Stroke) -> float:
    clean = stroke.score / length_of(raster, stroke)
    return stroke.score * clean**0.5 / max(stroke.roughness, 0.4) ** 0.5


@inner
def _unclaimed_part(raster: Raster, stroke: Stroke, max_gap: float, log: np.ndarray) -> Stroke:
    frame, covered = frame_of(raster, stroke.major, 0), 0
    for k in range(_GLANCES):
        t = stroke.first + (stroke.last - stroke.first) * (2 * k + 1) // (2 * _GLANCES)
        covered += on_axis(raster, frame, stroke, t) & COVERED != 0
    if covered <= 1.0:
        return stroke
    if covered == _GLANCES:
        return Stroke(*stroke[:6], 0.0)
    limits = stroke.first, stroke.last
    first_row, last_row, worth = walk(raster, stroke, limits, tolerance_of(stroke), max_gap, log)
    first, last = int(log[first_row, STEP]), int(log[last_row, STEP])
    score = worth * norm(stride_vector(raster, stroke))
    return Stroke(stroke.major, first, last, stroke.bands, stroke.roughness, stroke.porosity, score)


@inner
def _tip(raster: Raster, stroke: Stroke, end: int, heading: int, all_chosen: bool) -> float:
    """Where the axis leaves the foreground or, if other strokes bury it for long, part-way there."""
    frame = frame_of(raster, stroke.major, 0)
    width = width_of(raster, stroke) / norm(stride_vector(raster, stroke))
    own = beyond = 0
    while True:
        pixel = on_axis(raster, frame, stroke, end + heading * (beyond + 1))
        if not pixel:
            break
        beyond += 1
        if all_chosen and not pixel & (COVERED | MISSING):
            own = beyond
        if beyond > 1.6 * width + 8.0:
            own = 0
            break
    buried = beyond - own
    return end + heading * (0.5 + own + min(buried, max(buried * 0.35, 0.8 * width - own)))


@kernel
def as_segments(raster: Raster, strokes: np.ndarray, speckle: float) -> np.ndarray:
    """A table of the chosen strokes, tip to tip."""
    table, pixel = (
        np.zeros((len(strokes), COLUMNS)),
        raster.spacing[0] * raster.spacing[1] * raster.spacing[2],
    )
    for j in range(len(strokes)):
        stroke = load_stroke(strokes[j])
        start = position(raster, stroke, _tip(raster, stroke, stroke.first, -1, True))
        span = minus(position(raster, stroke, _tip(raster, stroke, stroke.last, 1, True)), start)
        blur = math.sqrt(max(stroke.roughness**2 - PIXEL_ROUGHNESS**2, 0.0))
        sigma = 1.3 * blur * across_scale(raster, stroke, 0)
        on, known = sweep(raster, stroke, 0.0, 1 + (stroke.last - stroke.first) // 24, 0, (0, 0))
        width, fill = width_of(raster, stroke), max(on / max(known, 1), 0.1)
        # Noise that puts specks in the background also knocks pixels out of a thin stroke.
        solid = speckle < 0.005 or fill > 0.88 or width > 4
        store(
            table[j],
            Segment(
                moved(start, span, 0.5),
                unit(span),
                norm(span) / 2,
                width,
                sigma,
                fill / pixel,
                solid,
            ),
        )
    return table
