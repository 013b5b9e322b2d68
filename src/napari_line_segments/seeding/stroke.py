"""A stroke: a straight band of a mask, described plane by plane along one array axis.

Its cross-sections are then lanes of whole pixels, so even a hairline is read without aliasing.
"""

import math
from typing import NamedTuple

import numpy as np

from ..geometry.raster import MISSING, ON, Lane, Raster, flags, nearest
from ..geometry.vectors import Vector, norm, times, unit
from ..kernels import inline, inner


class Band(NamedTuple):
    """Along one minor axis, step t of a stroke spans `centre + slope * t +- half` pixels."""

    centre: float
    slope: float
    half: float


class Stroke(NamedTuple):
    major: int  # the array axis that it steps along
    first: int
    last: int
    bands: tuple[Band, Band]  # the second serves volumes only
    roughness: float  # root mean square distance of the edges from its sides, in pixels
    porosity: float  # the share of its length in which it is broken
    score: float  # the length along which its sides are seen; 0 if it is no stroke


FIELDS = 12


@inner
def store_stroke(row: np.ndarray, stroke: Stroke) -> None:
    row[0], row[1], row[2] = stroke.major, stroke.first, stroke.last
    row[3], row[4], row[5] = stroke.bands[0]
    row[6], row[7], row[8] = stroke.bands[1]
    row[9], row[10], row[11] = stroke.roughness, stroke.porosity, stroke.score


@inner
def load_stroke(row: np.ndarray) -> Stroke:
    bands = Band(row[3], row[4], row[5]), Band(row[6], row[7], row[8])
    return Stroke(int(row[0]), int(row[1]), int(row[2]), bands, row[9], row[10], row[11])


@inline
def minor_axes(major: int) -> tuple[int, int]:
    first = 1 if major == 2 else 2
    return first, 3 - major - first


@inline
def in_array_order(major: int, t: float, u: float, v: float) -> Vector:
    if major == 0:
        return t, v, u
    return (v, t, u) if major == 1 else (v, u, t)


@inner
def position(raster: Raster, stroke: Stroke, t: float) -> Vector:
    u, v = stroke.bands
    pixel = in_array_order(stroke.major, t, u.centre + u.slope * t, v.centre + v.slope * t)
    return times(pixel, raster.spacing)


@inline
def stride_vector(raster: Raster, stroke: Stroke) -> Vector:
    """The move along the stroke from one step to the next."""
    u, v = stroke.bands
    return times(in_array_order(stroke.major, 1.0, u.slope, v.slope), raster.spacing)


@inner
def across_scale(raster: Raster, stroke: Stroke, k: int) -> float:
    """The distance from the axis that one pixel along minor axis `k` amounts to."""
    axis = minor_axes(stroke.major)[k]
    return raster.spacing[axis] * math.sqrt(1 - unit(stride_vector(raster, stroke))[axis] ** 2)


@inner
def width_of(raster: Raster, stroke: Stroke) -> float:
    u, v = stroke.bands
    width = 2 * u.half * across_scale(raster, stroke, 0)
    if raster.dims == 3:
        return math.sqrt(width * 2 * v.half * across_scale(raster, stroke, 1))
    return width


@inner
def length_of(raster: Raster, stroke: Stroke) -> float:
    return (stroke.last - stroke.first + 1) * norm(stride_vector(raster, stroke))


@inner
def lean(raster: Raster, stroke: Stroke, k: int) -> float:
    """How many steps along the stroke a move of one pixel along minor axis `k` amounts to."""
    axis = minor_axes(stroke.major)[k]
    step = stride_vector(raster, stroke)
    return raster.spacing[axis] * step[axis] / norm(step) ** 2


class Frame(NamedTuple):
    """Strides and sizes of the major axis, one minor axis and the remaining axis."""

    strides: tuple[int, int, int]
    sizes: tuple[int, int, int]


@inline
def frame_of(raster: Raster, major: int, k: int) -> Frame:
    u, v = minor_axes(major)[k], minor_axes(major)[1 - k]
    strides, sizes = raster.strides, raster.shape
    return Frame((strides[major], strides[u], strides[v]), (sizes[major], sizes[u], sizes[v]))


@inline
def lane_at(frame: Frame, t: int, v: int) -> Lane:
    inside = (np.uint64(t) < np.uint64(frame.sizes[0])) & (np.uint64(v) < np.uint64(frame.sizes[2]))
    base = t * frame.strides[0] + v * frame.strides[2]
    return Lane(base, frame.strides[1], frame.sizes[1] if inside else 0)


@inner
def survey(
    raster: Raster, stroke: Stroke, margin: float, every: int, flag: int, within: tuple[int, int]
) -> tuple[int, int]:
    """Count the foreground and the known pixels in every so many of a stroke's cross-sections.

    Those whose flat index is `within` the given range also get the flag.
    """
    (u, v), frame, cells = stroke.bands, frame_of(raster, stroke.major, 0), raster.cells
    lean_u = lean(raster, stroke, 0)
    half_u = max(u.half + margin, 0.5)
    half_v = max(v.half + margin, 0.5) if raster.dims == 3 else 0.5
    overhang = int(abs(lean_u) * half_u)
    on = known = 0
    for t in range(stroke.first - overhang, stroke.last + overhang + 1, every):
        centre_u, centre_v = u.centre + u.slope * t, v.centre + v.slope * t
        for j in range(math.ceil(centre_v - half_v), math.floor(centre_v + half_v) + 1):
            half = half_u
            if raster.dims == 3:
                half *= math.sqrt(max(1 - ((j - centre_v) / half_v) ** 2, 0.25))
            low, high = -half, half
            if overhang:  # cut the ends square to the stroke
                a, b = (stroke.first - 0.5 - t) / lean_u, (stroke.last + 0.5 - t) / lean_u
                low, high = max(low, min(a, b)), min(high, max(a, b))
            lane = lane_at(frame, t, j)
            stop = min(math.floor(centre_u + high) + 1, lane.size)
            for i in range(max(math.ceil(centre_u + low), 0), stop):
                index = lane.base + i * lane.stride
                pixel = cells[np.uint64(index)]
                on += pixel & ON
                known += pixel & MISSING == 0
                if within[0] <= index < within[1]:
                    cells[np.uint64(index)] = pixel | flag
    return on, known


@inline
def on_axis(raster: Raster, frame: Frame, stroke: Stroke, t: int) -> int:
    """The flags of the pixel on the axis at step `t`, or 0 if it is background."""
    u, v = stroke.bands
    lane = lane_at(frame, t, nearest(v.centre + v.slope * t))
    pixel = flags(raster.cells, lane, nearest(u.centre + u.slope * t))
    return pixel if pixel & (ON | MISSING) else 0


@inner
def pixel_counts(raster: Raster, stroke: Stroke, margin: float) -> tuple[int, int]:
    """About how many pixels within `margin` of a stroke are on, and how many are known."""
    every = 1 + (stroke.last - stroke.first) // 20
    on, known = survey(raster, stroke, margin, every, 0, (0, 0))
    return every * on, every * max(known, 1)


@inner
def cut_to(stroke: Stroke, first: int, last: int, score: float) -> Stroke:
    return Stroke(stroke.major, first, last, stroke.bands, stroke.roughness, stroke.porosity, score)


@inner
def rejected(stroke: Stroke) -> Stroke:
    return cut_to(stroke, stroke.first, stroke.last, 0.0)
