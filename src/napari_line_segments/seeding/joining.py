"""Joining the pieces of a stroke too lumpy, wobbly or broken to be walked in one go."""

import numpy as np

from ..geometry.grid import Grid, gather, grid_of, room_for
from ..geometry.vectors import dot, project
from ..kernels import inner, kernel
from ..mixture.merging import joined
from ..mixture.segment import (
    HALF,
    SIGMA,
    Segment,
    end_of,
    ends_of,
    load,
    store,
)
from .junctures import Bridge, bridged_break, has_no_neck, suited_to

_SHORT_BREAK = 4.6  # pixels
_WIDEST_BROKEN = 6.0  # pixels; damage does not cut cleanly through a wider stroke
_MOST_STRAY = 0.023  # from the axis, over the length; so an arc may turn by about 20 degrees
_BROKEN_SHARE = 0.1  # of the pieces; if so many end at a short break, the strokes are damaged
_LONG_BREAK = 3.5  # in damaged strokes, as a multiple of the mean short one


def join_pieces(grid: Grid, table: np.ndarray, pixel: float, max_gap: float) -> np.ndarray:
    """The table with pieces joined. Short breaks are bridged, and longer ones where short ones
    are common; but not if `max_gap` is set, which the walks have heeded already."""
    side = pixel ** (1 / grid.points.shape[1])
    short = _SHORT_BREAK * side if max_gap < 0 else 0.0
    bridge = Bridge(short, _WIDEST_BROKEN * side, 0.94, needs_clearance=True)
    whole, breaks, span = _join(grid, table, pixel, bridge)
    if breaks > 1 + _BROKEN_SHARE * len(table):
        long = max(_LONG_BREAK * span / breaks, short)
        return _join(grid, whole, pixel, bridge._replace(longest=long, needs_clearance=False))[0]
    return whole


@inner
def _usual_blur(table: np.ndarray) -> float:
    """The sigma within which lies 70 % of all length. A piece of a staircase is smooth itself."""
    low = high = 0.0
    for j in range(len(table)):
        high = max(high, table[j, SIGMA])
    for _ in range(12):
        blur, balance = (low + high) / 2, 0.0
        for j in range(len(table)):
            balance += table[j, HALF] * ((table[j, SIGMA] <= blur) - 0.7)
        low, high = (low, blur) if balance > 0 else (blur, high)
    return high


@kernel
def _join(
    grid: Grid, table: np.ndarray, pixel: float, usual: Bridge
) -> tuple[np.ndarray, int, float]:
    """The rows that are left, the number of breaks that were bridged, and their summed length."""
    dims, blur, successor = grid.points.shape[1], _usual_blur(table), np.arange(len(table))
    ends, order = grid_of(ends_of(table, dims, 0.0).reshape(2 * len(table), dims))
    near_ends, near, breaks, span = room_for(len(order)), room_for(len(grid.points)), 0, 0.0
    for j in range(len(table)):
        growing = successor[j] == j
        while growing:
            a, growing = load(table[j]), False
            bridge = suited_to(usual, a, blur)
            reach = 4 + 2 * blur + 3 * bridge.longest * (not bridge.needs_clearance)
            half, radius = a.half + a.width + reach, a.width + 1 + 3 * blur
            for i in range(gather(ends, a.centre, a.axis, half, radius, near_ends)):
                k = order[near_ends.indices[i]] // 2
                while successor[k] != k:
                    k = successor[k]
                b = load(table[k])
                if _is_lump_on(b, a, blur):
                    successor[k] = j
                    continue
                if k == j or abs(dot(a.axis, b.axis)) < bridge.least_cosine:
                    continue
                joint = joined(a, b, dims)
                if not _runs_straight(a, b, joint, blur):
                    continue
                if not has_no_neck(grid, a, b, joint, pixel, near):
                    gap = bridged_break(grid, a, b, joint, bridge, near)
                    if gap < 0:
                        continue
                    breaks, span = breaks + 1, span + gap
                store(table[j], Segment(*joint[:5], min(a.peak, b.peak), joint.solid))
                successor[k], growing = j, True
                break
    return table[successor == np.arange(len(table))], breaks, span


@inner
def _is_lump_on(lump: Segment, stroke: Segment, blur: float) -> bool:
    """Whether a short piece lies wholly along the edge of a long one."""
    reach = (stroke.width + lump.width) / 2 + 2 * blur
    for end in (end_of(lump, -1.0), end_of(lump, 1.0)):
        along, across2 = project(end, stroke.centre, stroke.axis)
        if abs(along) > stroke.half + blur or across2 > reach**2:
            return False
    return lump.half < 0.3 * stroke.half


@inner
def _runs_straight(a: Segment, b: Segment, joint: Segment, blur: float) -> bool:
    """Whether two pieces are of a width, and stray from one axis by little for their length."""
    thick, thin = max(a.width, b.width), min(a.width, b.width)
    allowed = min(thick + 1.5, _MOST_STRAY * 2 * joint.half) + 1.5 * blur
    for end in (end_of(a, -1.0), end_of(a, 1.0), end_of(b, -1.0), end_of(b, 1.0)):
        if project(end, joint.centre, joint.axis)[1] > allowed**2:
            return False
    short, long = (a, b) if a.half < b.half else (b, a)
    nearest = min(
        project(end_of(short, -1.0), long.centre, long.axis)[1],
        project(end_of(short, 1.0), long.centre, long.axis)[1],
    )
    if nearest > (0.5 * (thick + thin) + blur) ** 2:  # side by side, with a gap between
        return False
    return thick < 3 * thin + blur
