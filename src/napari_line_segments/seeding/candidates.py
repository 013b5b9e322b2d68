"""Candidate strokes, grown from runs of foreground on a sparse set of scan lines."""

import numpy as np

from ..geometry.excess import excess
from ..geometry.grid import Grid
from ..geometry.raster import (
    COVERED,
    ON,
    RETRIED,
    TRIED,
    Pixel,
    Raster,
    lane_through,
    neighbours,
    pixel_of,
    run_through,
)
from ..kernels import inline, inner, kernel
from .growth import grown
from .noise import Noise
from .stroke import (
    FIELDS,
    Band,
    Stroke,
    length_of,
    minor_axes,
    pixel_counts,
    store_stroke,
    survey,
    width_of,
)
from .walk import walk_log

_SCAN_EVERY = 3
_LEAST_FILL = 0.65
_FLANK, _FLANK_EXCESS = 2.0, 0.15  # pixels beside a porous stroke, and how far above speckle
_LEAST_EVIDENCE = 20.0  # nats; laxer than the mixture's test, which has the last word


@inline
def _run(raster: Raster, index: int, axis: int, at: int, limit: int) -> tuple[int, int]:
    return run_through(raster.cells, lane_through(raster, index, axis, at), at, limit)


@inline
def _section(
    raster: Raster, pixel: Pixel, index: int, axis: int, stop: int, retrying: bool
) -> Stroke:
    """The run along `axis` from a pixel, as a cross-section. Score 0 if it cannot be a new one."""
    flat = Band(0.0, 0.0, 0.5)
    nothing = Stroke(0, 0, 0, (flat, flat), 0.0, 0.0, 0.0)
    first, last = _run(raster, index, axis, pixel[axis], raster.shape[axis])
    index += ((first + last) // 2 - first) * raster.strides[axis]
    # The run's middle may lie in the next slab, whose marks are another thread's.
    marks = raster.cells[np.uint64(index)]
    if marks & COVERED or (index < stop and marks & (RETRIED if retrying else TRIED)):
        return nothing
    if (
        retrying and not marks & TRIED and last - first < 2 and raster.dims == 2
    ):  # a speck, with no second chance
        return nothing
    chord = (last - first + 1) * raster.spacing[axis]
    major, third = 3 - axis, 0
    limit = int(chord * (1 if raster.dims == 2 else 3)) + 1
    along, across = _run(raster, index, major, pixel[major], limit), (0, 0)
    if raster.dims == 3:
        across = _run(raster, index, third, pixel[third], limit)
        longer = (across[1] - across[0] + 1) * raster.spacing[0]
        # A hairline's runs tie, so a second look takes the other axis.
        if longer + 0.01 * retrying > (along[1] - along[0] + 1) * raster.spacing[major]:
            major, third, along, across = third, major, across, along
    if (along[1] - along[0] + 1) * raster.spacing[major] < 0.8 * chord:
        return nothing
    if minor_axes(major)[0] != axis:
        return nothing
    u = Band((first + last) / 2, 0.0, (last - first + 1) / 2)
    v = Band((across[0] + across[1]) / 2, 0.0, (across[1] - across[0] + 1) / 2)
    return Stroke(major, pixel[major], pixel[major], (u, v), 0.0, 0.0, 1.0)


@inner
def stands_out(raster: Raster, stroke: Stroke, noise: Noise, max_gap: float) -> bool:
    """Whether a stroke is long for its width, and fuller than speckle would make it."""
    length = length_of(raster, stroke)
    if length < max(width_of(raster, stroke), 4.0):
        return False
    on, known = pixel_counts(raster, stroke, 0.0)
    least_fill = _LEAST_FILL * (1 - stroke.porosity if max_gap >= 0 else 1.0)
    if stroke.score > 0.6 * length > 30:  # its sides were seen, so it bows out of its own band
        least_fill = 0.0
    if on <= max(noise.speckle + 0.1, least_fill) * known:
        return False
    if noise.pitted and on < 0.88 * known:  # it may be a chance chord through a porous streak
        on_around, known_around = pixel_counts(raster, stroke, _FLANK)
        if on_around - on > (noise.speckle + _FLANK_EXCESS) * (known_around - known):
            return False
    return excess(on, known, noise.speckle) > _LEAST_EVIDENCE


@kernel
def find_candidates(
    raster: Raster,
    grid: Grid,
    slab: tuple[int, int],
    part: tuple[int, int],
    noise: Noise,
    max_gap: float,
    retrying: bool,
) -> np.ndarray:
    """Rows of the strokes that grow from runs starting at one part of a slab of the points.

    A stroke marks its core as tried, but only within the slab, so that threads do not steer
    each other. When `retrying`, other scan lines are used and thick runs are followed more laxly.
    """
    log, found, count = walk_log(raster), np.empty(((part[1] - part[0]) // 3 + 1, FIELDS)), 0
    territory = pixel_of(raster, grid, slab[0])[1], pixel_of(raster, grid, slab[1] - 1)[1] + 1
    for i in range(slab[0] + part[0], slab[0] + part[1]):
        pixel, index = pixel_of(raster, grid, i)
        if raster.cells[np.uint64(index)] & (COVERED | RETRIED if retrying else TRIED):
            continue
        for axis in range(1, 3):
            if (pixel[3 - axis] + retrying) % _SCAN_EVERY and (
                raster.dims == 2 or (pixel[0] + retrying) % _SCAN_EVERY
            ):
                continue
            if pixel[axis] and raster.cells[index - raster.strides[axis]] & ON:
                continue
            if neighbours(raster, index) < 2:
                break
            stroke = _section(raster, pixel, index, axis, territory[1], retrying)
            if stroke.score > 0:
                stroke = grown(raster, stroke, max_gap, retrying, log)
            if stroke.score > 0:
                good = stands_out(raster, stroke, noise, max_gap)
                inset = 0.6 * stroke.bands[0].half - max(1.0, 1.5 * stroke.roughness)
                survey(raster, stroke, -inset, 1, RETRIED if retrying else TRIED, territory)
                if good and count < len(found):
                    store_stroke(found[count], stroke)
                    count += 1
    return found[:count].copy()
