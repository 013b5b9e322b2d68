"""Moves on one segment, a split or a stretch, taken if they raise the objective."""

import math

import numpy as np

from ..geometry.moments import Moments, including, no_moments, principal_axis
from ..geometry.vectors import Vector, minus, moved, point
from ..kernels import inner, kernel
from .segment import (
    CHECKED,
    COLUMNS,
    LEAST_ELONGATION,
    MOVING,
    SETTLED,
    STATE,
    Segment,
    load,
)
from .sites import Sites, dims_of, gain, penalty, shift
from .sweep import lay
from .update import MEMBER, Workspace, fitted, improved, weigh_points, workspace

_TRIAL_STEPS = 4


@inner
def _spread_cost(sites: Sites, sums: Moments, length: float, axis: Vector) -> float:
    """Minus the log-likelihood of points with these moments as one segment, but for constants."""
    floor, across = sites.least_sigma, dims_of(sites) - 1
    variance = principal_axis(sums, axis)[3] * sums.weight / (sums.weight - 2) / across
    volume = (length + floor) * (variance + floor**2) ** (across / 2)
    return sums.weight * math.log(volume / sums.weight)


@inner
def _best_cut(
    sites: Sites, segment: Segment, members: np.ndarray, forced: bool, work: Workspace
) -> tuple[float, Segment, Segment]:
    """The most promising cut between members that are sorted along the segment: what it would
    gain, and the two pieces. If `forced`, the long gap nearest the middle is taken."""
    along, points = work.near.along, sites.grid.points
    centre, axis, after, before = segment.centre, segment.axis, no_moments(), no_moments()
    for k in members:
        offset = minus(point(points, work.near.indices[k]), centre)
        after = including(after, offset, work.weights[k])
    first, last = along[members[0]], along[members[-1]]
    whole = _spread_cost(sites, after, last - first, axis)
    best, cut, pieces = 0.0, (0.0, 0.0), (before, after)
    notable, every = 8 * (last - first) / len(members), 1 + len(members) // 8
    if sites.max_gap >= 0:
        notable = min(notable, sites.max_gap)
    for rank in range(len(members) - 1):
        k = members[rank]
        offset, weight = minus(point(points, work.near.indices[k]), centre), work.weights[k]
        before, after = including(before, offset, weight), including(after, offset, -weight)
        low, high = along[k], along[members[rank + 1]]
        gap = high - low - 4 * sites.least_sigma * (sites.pixel > 0)
        if min(before.weight, after.weight) < 3 or (rank % every and gap < notable):
            continue
        if forced:
            gained = min(before.weight, after.weight) * (gap > sites.max_gap)
        else:
            if gap <= sites.max_gap:
                low = high = (low + high) / 2
            gained = whole - _spread_cost(sites, before, low - first, axis)
            gained -= _spread_cost(sites, after, last - high, axis)
        if gained > best:
            best, cut, pieces = gained, (low, high), (before, after)
    if best == 0:
        return best, segment, segment
    head = moved(centre, axis, first), moved(centre, axis, cut[0])
    tail = moved(centre, axis, cut[1]), moved(centre, axis, last)
    return (
        best,
        fitted(sites, pieces[0], centre, head, segment),
        fitted(sites, pieces[1], centre, tail, segment),
    )


@kernel
def _members_in_order(segment: Segment, count: int, work: Workspace) -> np.ndarray:
    """The listed points that belong to a segment, sorted to within their mean spacing."""
    starts, places = np.zeros(count + 1, np.int64), np.full(count, -1)
    for k in range(count):
        if work.weights[k] > MEMBER:
            share = (work.near.along[k] / segment.half + 1) / 2
            places[k] = min(max(int(share * count), 0), count - 1)
            starts[places[k] + 1] += 1
    for place in range(count):
        starts[place + 1] += starts[place]
    members = np.empty(starts[count], np.int64)
    for k in range(count):
        if places[k] >= 0:
            members[starts[places[k]]] = k
            starts[places[k]] += 1
    return members


@inner
def _stretched(
    sites: Sites, row: np.ndarray, segment: Segment, worth: float, work: Workspace
) -> Segment:
    """A weak segment may be the densest part of a longer one, too dense for EM to extend."""
    if worth > 3 * penalty(sites, segment):
        return segment
    centre, axis, half, width, sigma, peak, _ = segment
    longer = Segment(centre, axis, 2 * half, 1.4 * width, 1.4 * sigma, 0.4 * peak, False)
    longer, found = improved(sites, longer, 8, work)
    if gain(found) <= worth + 0.5:
        return segment
    row[STATE] = MOVING
    return longer


@kernel
def split(sites: Sites, table: np.ndarray, rows: np.ndarray, forced: bool) -> np.ndarray:
    """Try to cut each of the rows at a gap or a bend. Gives the rows of the second pieces.

    If `forced`, the cuts are at gaps longer than the user allows, whatever the objective says.
    """
    work, pieces, count = workspace(sites), np.zeros((len(rows), COLUMNS)), 0
    for j in rows:
        row, segment = table[j], load(table[j])
        if row[STATE] != SETTLED:
            continue
        row[STATE] = CHECKED
        whole = shift(sites, segment, -1, 0.0, work.near)
        weigh_points(sites, segment, whole.near, segment.half, work)
        members = _members_in_order(segment, whole.near, work)
        promise, a, b = 0.0, segment, segment
        # The pieces of a blob would be as large as itself, and so be cut for ever.
        is_blob = 2 * segment.half < LEAST_ELONGATION * segment.width
        if len(members) >= 6 and not (forced and is_blob):
            promise, a, b = _best_cut(sites, segment, members, forced, work)
        if promise > (0.0 if forced else 0.7 * penalty(sites, segment)):
            steps = 0 if forced else _TRIAL_STEPS
            shift(sites, b, 1, 0.0, work.near)
            a = improved(sites, a, steps, work)[0]
            shift(sites, b, -1, 0.0, work.near)
            first = lay(sites, row, a, work)
            b, second = improved(sites, b, steps, work)
            if forced or gain(first) + gain(second) > gain(whole):
                lay(sites, pieces[count], b, work)
                row[STATE] = pieces[count, STATE] = SETTLED if forced else MOVING
                count += 1
                continue
            shift(sites, a, -1, 0.0, work.near)
        if not forced:
            segment = _stretched(sites, row, segment, gain(whole), work)
        lay(sites, row, segment, work)
    return pieces[:count]
