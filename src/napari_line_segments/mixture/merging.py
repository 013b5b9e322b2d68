"""The merge move: two segments become one if that raises the objective."""

import math

import numpy as np

from ..geometry.grid import Grid, gather, room_for
from ..geometry.moments import including, no_moments, principal_axis
from ..geometry.vectors import dot, minus, moved, project
from ..kernels import inner, kernel
from .segment import (
    DELETED,
    MOVING,
    STATE,
    Segment,
    cross_section,
    end_of,
    load,
    mass_of,
)
from .sites import Sites, dims_of, gain, shift, within_bounds
from .sweep import lay
from .update import Workspace, improved, workspace

_LEAST_COSINE = 0.9
_TRIAL_STEPS = 4


@inner
def joined(a: Segment, b: Segment, dims: int) -> Segment:
    """One segment with the mass, the axis and the extent of two."""
    sums = no_moments()
    for segment in (a, b):
        # Two points so placed have the moments of a uniform segment.
        for side in (-(3**-0.5), 3**-0.5):
            offset = minus(end_of(segment, side), a.centre)
            sums = including(sums, offset, mass_of(segment, dims) / 2)
    mean, axis, _, spread = principal_axis(sums, a.axis)
    mean = moved(a.centre, mean, 1.0)
    low = high = 0.0
    for end in (end_of(a, -1.0), end_of(a, 1.0), end_of(b, -1.0), end_of(b, 1.0)):
        along = project(end, mean, axis)[0]
        low, high = min(low, along), max(high, along)
    heavier = a if mass_of(a, dims) > mass_of(b, dims) else b
    width = math.sqrt(heavier.width**2 + 8 * spread)
    sigma = math.sqrt(heavier.sigma**2 + 2 * spread)
    centre = moved(mean, axis, (low + high) / 2)
    peak = sums.weight / (high - low) / cross_section(width, dims)
    return Segment(centre, axis, (high - low) / 2, width, sigma, peak, a.solid and b.solid)


@inner
def _try_merge(sites: Sites, row_a: np.ndarray, row_b: np.ndarray, work: Workspace) -> None:
    a, b = load(row_a), load(row_b)
    joint = joined(a, b, dims_of(sites))
    gap = 2 * (joint.half - a.half - b.half)
    if joint.width > 2.5 * max(a.width, b.width):
        return
    if joint.peak < 0.5 * max(a.peak * a.solid, b.peak * b.solid):
        return  # or a faint streak could swallow stroke after stroke of a dense texture
    if sites.pixel > 0 and gap < -min(a.half, b.half):  # a bar cut lengthwise is flat, not blurred
        joint = Segment(*joint[:4], max(a.sigma, b.sigma), joint.peak, joint.solid)
    apart = gain(shift(sites, a, -1, 0.0, work.near)) + gain(shift(sites, b, -1, 0.0, work.near))
    if 0 < gap <= sites.max_gap:  # the user says that such a gap is no evidence
        apart -= mass_of(joint, dims_of(sites)) * math.log(joint.half / (a.half + b.half))
    joint, together = improved(sites, within_bounds(sites, joint), _TRIAL_STEPS, work)
    if gain(together) <= apart:
        lay(sites, row_a, a, work)
        lay(sites, row_b, b, work)
        return
    lay(sites, row_a, joint, work)
    row_a[STATE], row_b[STATE] = MOVING, DELETED


@kernel
def merge(
    sites: Sites, table: np.ndarray, rows: np.ndarray, ends: Grid, owners: np.ndarray
) -> None:
    """Try each of the rows with the segments that have an end near its line."""
    work, near, tried = workspace(sites), room_for(len(owners)), np.full(len(table), -1)
    for j in rows:
        if table[j, STATE] == DELETED:
            continue
        a, tried[j] = load(table[j]), j
        reach = 2 * a.half + max(sites.max_gap, 0.0)
        for i in range(gather(ends, a.centre, a.axis, reach, 2 * a.width, near)):
            k = owners[near.indices[i]]
            aligned = abs(dot(a.axis, load(table[k]).axis)) > _LEAST_COSINE
            if aligned and tried[k] != j and table[k, STATE] != DELETED:
                tried[k] = j
                _try_merge(sites, table[j], table[k], work)
