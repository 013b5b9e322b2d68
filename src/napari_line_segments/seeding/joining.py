"""Joining the pieces of a stroke too lumpy or wobbly to be walked in one go."""

import numpy as np

from ..geometry.grid import Grid, Nearby, gather, grid_of, room_for
from ..geometry.vectors import dot, moved, project
from ..kernels import inner, kernel
from ..mixture.merging import joined
from ..mixture.segment import (
    DELETED,
    HALF,
    SIGMA,
    STATE,
    Segment,
    cross_section,
    end_of,
    ends_of,
    load,
    store,
)


@kernel
def join_pieces(grid: Grid, table: np.ndarray, pixel: float) -> np.ndarray:
    """The table with pieces joined, and in reverse order."""
    dims = grid.points.shape[1]
    ends, order = grid_of(ends_of(table, dims, 0.0).reshape(2 * len(table), dims))
    for i in range(len(order)):
        order[i] //= 2
    _join(grid, table, pixel, _usual_blur(table), ends, order)
    kept, count = np.empty_like(table), 0
    for j in range(len(table) - 1, -1, -1):
        if table[j, STATE] != DELETED:
            for k in range(table.shape[1]):
                kept[count, k] = table[j, k]
            count += 1
    return kept[:count]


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
    grid: Grid, table: np.ndarray, pixel: float, blur: float, ends: Grid, owners: np.ndarray
) -> None:
    near_ends, near = room_for(len(owners)), room_for(len(grid.points))
    dims, successor = grid.points.shape[1], np.arange(len(table))
    for j in range(len(table)):
        growing = table[j, STATE] != DELETED
        while growing:
            a, growing = load(table[j]), False
            half, radius = a.half + a.width + 4 + 2 * blur, a.width + 1 + 3 * blur
            for i in range(gather(ends, a.centre, a.axis, half, radius, near_ends)):
                k = owners[near_ends.indices[i]]
                while successor[k] != k:
                    k = successor[k]
                b = load(table[k])
                if _is_lump_on(b, a, blur):
                    table[k, STATE], successor[k] = DELETED, j
                    continue
                if k == j or abs(dot(a.axis, b.axis)) < 0.94:
                    continue
                joint = joined(a, b, dims)
                straight = _runs_straight(a, b, joint, blur)
                if straight and _has_no_neck(grid, a, b, joint, pixel, near):
                    store(table[j], Segment(*joint[:5], min(a.peak, b.peak), joint.solid))
                    table[k, STATE], successor[k], growing = DELETED, j, True
                    break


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
    allowed = min(0.5 * thick + 0.5, 0.04 * joint.half) + 1.5 * blur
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
    return thick < 2.2 * thin + blur


@inner
def _has_no_neck(
    grid: Grid, a: Segment, b: Segment, joint: Segment, pixel: float, near: Nearby
) -> bool:
    """Whether the foreground keeps its girth where two pieces meet, as two objects would not."""
    dims, width = grid.points.shape[1], min(a.width, b.width)
    middle_a = project(a.centre, joint.centre, joint.axis)[0]
    middle_b = project(b.centre, joint.centre, joint.axis)[0]
    low, high = max(middle_a - a.half, middle_b - b.half), min(middle_a + a.half, middle_b + b.half)
    if high - low > 1.6 * min(a.half, b.half):  # one lies along the other
        return True
    slab = max(1.5 * pixel ** (1 / dims), width / 5)
    least = 0.45 * slab * cross_section(width, dims) * min(a.peak, b.peak)
    along = min(low, high) - width / 2
    while along < max(low, high) + width / 2:
        centre = moved(joint.centre, joint.axis, along)
        if gather(grid, centre, joint.axis, slab / 2, 0.5 * joint.width + 0.5, near) < least:
            return False
        along += slab / 2
    return True
