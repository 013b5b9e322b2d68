"""The EM update of one segment, with the others held still."""

import math
from typing import NamedTuple

import numpy as np

from ..geometry.grid import Nearby, room_for
from ..geometry.moments import Moments, including, no_moments, principal_axis
from ..geometry.vectors import Vector, dot, minus, moved, point, project
from ..kernels import inner, kernel
from .segment import SKIRT, Segment, core_of, cross_section, gaussian_width, profile
from .sites import (
    Sites,
    Worth,
    absence_weight,
    background,
    combined,
    dims_of,
    shift,
    within_bounds,
)

MEMBER = 0.3  # the weight from which a point may be the end of a segment
_BINS = 24
_SKIRT_VARIANCE = 0.45  # what skirts add to a flat bar's variance, in sigma^2


class Workspace(NamedTuple):
    near: Nearby
    weights: np.ndarray  # of the listed points, for the segment in hand
    bins: np.ndarray  # (2 ends, _BINS, 4): likelihood factor, its log, count, outermost point


@kernel
def workspace(sites: Sites) -> Workspace:
    count = len(sites.signal)
    return Workspace(room_for(count), np.empty(count + 1), np.empty((2, _BINS, 4)))


@inner
def end_zone(sites: Sites, segment: Segment) -> float:
    """How far an end may move in one update."""
    if segment.solid:
        return min(6 * sites.least_sigma + 2 * segment.sigma, segment.half)
    return 0.8 * segment.half


@inner
def weigh_points(sites: Sites, segment: Segment, count: int, zone: float, work: Workspace) -> None:
    """The E-step as if the segment had no ends, and the evidence for each stretch near an end."""
    near, bins, core = work.near, work.bins, core_of(segment, dims_of(sites))
    for end in range(2):
        for b in range(_BINS):
            bins[end, b, 0], bins[end, b, 1], bins[end, b, 2], bins[end, b, 3] = 1.0, 0.0, 0.0, 0.0
    refund = absence_weight(sites, segment) * sites.pixel
    inner_edge, per_length = segment.half - zone, _BINS / (2 * zone)
    for k in range(count):
        near.values[k] = segment.peak * profile(core, 0.0, near.across2[k])
    for k in range(count):
        own, others = near.values[k], background(sites, near.indices[k])
        total = combined(sites, others, own)
        work.weights[k] = own / total
        out = abs(near.along[k])
        if inner_edge <= out < segment.half + zone:
            end, b = int(near.along[k] > 0), min(int((out - inner_edge) * per_length), _BINS - 1)
            bins[end, b, 0] *= total / others
            bins[end, b, 1] += refund * own
            if bins[end, b, 0] > 1e200:
                bins[end, b, 0], bins[end, b, 1] = 1.0, bins[end, b, 1] + math.log(bins[end, b, 0])
            if work.weights[k] > MEMBER:
                bins[end, b, 2] += 1
                bins[end, b, 3] = max(bins[end, b, 3], out)


@inner
def _likeliest_end(sites: Sites, segment: Segment, zone: float, bins: np.ndarray) -> float:
    """The distance from the centre to the end that has the greatest likelihood."""
    section = cross_section(segment.width, dims_of(sites))
    cost = absence_weight(sites, segment) * segment.peak * section
    # Under another solid segment every end is as likely as the next: stay put there.
    inertia = 0.3 * cost if segment.solid else 0.0
    evidence, best, best_end = 0.0, -np.inf, segment.half - zone
    for b in range(_BINS):
        evidence += bins[b, 1] + (math.log(bins[b, 0]) if bins[b, 0] > 1 else 0.0)
        if bins[b, 2] > 0:
            # The last pixels reach past their centres by half the length that they fill.
            rim = min(0.5 * bins[b, 2] * sites.pixel / section, 2.83 * sites.least_sigma)
            end = bins[b, 3] + rim
            worth = evidence - cost * end - inertia * abs(end - segment.half)
            if worth > best:
                best, best_end = worth, end
    return best_end


@inner
def fitted(
    sites: Sites, sums: Moments, origin: Vector, ends: tuple[Vector, Vector], like: Segment
) -> Segment:
    """The M-step: the segment with these moments about `origin`, and ends level with these."""
    dims = dims_of(sites)
    mean, axis, along, variance = principal_axis(sums, like.axis)
    mean = moved(origin, mean, 1.0)
    start, stop = project(ends[0], mean, axis)[0], project(ends[1], mean, axis)[0]
    length = max(abs(stop - start), sites.least_sigma)
    variance *= sums.weight / max(sums.weight - 2, 0.5) / (dims - 1)
    if sites.pixel == 0:
        sigma = max(math.sqrt(variance), sites.least_sigma)
        width = sigma * gaussian_width(dims)
        if 0.5 * length < sigma * math.sqrt(sums.weight):
            # The outermost of many points overshoot the end; their spread along it does not.
            stop = math.sqrt(3 * max(along - variance, 0.0)) + SKIRT * sigma
            start, length = -stop, 2 * stop
    else:
        sigma = like.sigma
        variance -= _SKIRT_VARIANCE * (sigma**2 - sites.least_sigma**2)
        packed = (sums.weight * sites.pixel / length / cross_section(1.0, dims)) ** (1 / (dims - 1))
        width = max(math.sqrt(max(variance, 0.0) * (12 if dims == 2 else 16)), packed)
        if not like.solid:
            width = max(width, 4 * sites.least_sigma)
        else:  # it may wobble, but does not turn into a wide, porous streak
            width = min(width, packed / min(0.75, like.peak * sites.pixel) ** (1 / (dims - 1)))
    peak = sums.weight / (length * cross_section(width, dims))
    centre = moved(mean, axis, (start + stop) / 2)
    return within_bounds(sites, Segment(centre, axis, length / 2, width, sigma, peak, like.solid))


@inner
def updated(sites: Sites, segment: Segment, count: int, zone: float, work: Workspace) -> Segment:
    """One EM step for a segment that is not laid, from the `count` points listed near it."""
    weigh_points(sites, segment, count, zone, work)
    low = -_likeliest_end(sites, segment, zone, work.bins[0]) - 1e-9 * zone
    high = _likeliest_end(sites, segment, zone, work.bins[1]) + 1e-9 * zone
    sums, near = no_moments(), work.near
    for k in range(count):
        offset = minus(point(sites.grid.points, near.indices[k]), segment.centre)
        inside = (low <= near.along[k]) & (near.along[k] <= high)
        sums = including(sums, offset, work.weights[k] * inside)
    if sums.weight < 2:
        return segment
    ends = moved(segment.centre, segment.axis, low), moved(segment.centre, segment.axis, high)
    return fitted(sites, sums, segment.centre, ends, segment)


@inner
def improved(sites: Sites, segment: Segment, steps: int, work: Workspace) -> tuple[Segment, Worth]:
    """The best that up to so many EM steps make of a segment that is not laid."""
    best, best_worth = segment, Worth(-np.inf, 0.0, 0)
    for step in range(steps + 1):
        zone = end_zone(sites, segment)
        worth = shift(sites, segment, 0, zone, work.near)
        progress = worth.evidence - worth.cost - (best_worth.evidence - best_worth.cost)
        if progress > 0:
            best, best_worth = segment, worth
        if step == steps or (step > 1 and progress < 0.5):
            break
        segment = updated(sites, segment, worth.near, zone, work)
    return best, best_worth


@inner
def movement(a: Segment, b: Segment) -> float:
    """How far the ends and sides moved from `a` to `b`, in widths."""
    along, across2 = project(b.centre, a.centre, a.axis)
    turn = math.sqrt(max(1 - dot(a.axis, b.axis) ** 2, 0.0))
    sideways = math.sqrt(across2) + turn * a.half + abs(a.width - b.width) / 2
    return max(sideways, 0.3 * (abs(along) + abs(a.half - b.half))) / a.width
