"""What lies where two pieces meet end to end: full girth, a neck, or a break."""

from typing import NamedTuple

from ..geometry.grid import Grid, Nearby, gather
from ..geometry.vectors import moved, project
from ..kernels import inner
from ..mixture.segment import Segment, cross_section

_CLEARANCE = 3.0  # pixels beside a break in which a corner or a junction would show
_ROUGH = 0.5  # sigma, in pixels


class Bridge(NamedTuple):
    """Which breaks may be crossed."""

    longest: float
    widest: float
    least_cosine: float  # of the angle between the pieces
    needs_clearance: bool  # not those at a corner or a junction, where edges do end


@inner
def suited_to(usual: Bridge, stroke: Segment, blur: float) -> Bridge:
    """Rough strokes have necks and crooked pieces by chance; but a short one may be noise."""
    if blur > _ROUGH and stroke.half > 3.5 * stroke.width:
        return Bridge(usual.longest * (1 + 0.4 * blur), max(usual.widest, 9 * blur), 0.8, False)
    return usual


@inner
def _between(a: Segment, b: Segment, joint: Segment) -> tuple[float, float]:
    """Where along the joint the first piece stops and the second starts; reversed if they lap."""
    middle_a = project(a.centre, joint.centre, joint.axis)[0]
    middle_b = project(b.centre, joint.centre, joint.axis)[0]
    return min(middle_a + a.half, middle_b + b.half), max(middle_a - a.half, middle_b - b.half)


@inner
def has_no_neck(
    grid: Grid, a: Segment, b: Segment, joint: Segment, pixel: float, near: Nearby
) -> bool:
    """Whether the foreground keeps its girth where two pieces meet, as two objects would not."""
    dims, width = grid.points.shape[1], min(a.width, b.width)
    stop, start = _between(a, b, joint)
    if stop - start > 1.6 * min(a.half, b.half):  # one lies along the other
        return True
    slab = max(1.5 * pixel ** (1 / dims), width / 5)
    least = 0.45 * slab * cross_section(width, dims) * min(a.peak, b.peak)
    along = min(stop, start) - width / 2
    while along < max(stop, start) + width / 2:
        centre = moved(joint.centre, joint.axis, along)
        if gather(grid, centre, joint.axis, slab / 2, 0.5 * joint.width + 0.5, near) < least:
            return False
        along += slab / 2
    return True


@inner
def bridged_break(
    grid: Grid, a: Segment, b: Segment, joint: Segment, bridge: Bridge, near: Nearby
) -> float:
    """The length of the longest break between two pieces, or -1 if the bridge does not cross it."""
    if joint.width > bridge.widest:
        return -1.0
    stop, start = _between(a, b, joint)
    centre, half = moved(joint.centre, joint.axis, (stop + start) / 2), abs(start - stop) / 2 + 2
    radius = joint.width / 2 + 1
    count, beside = gather(grid, centre, joint.axis, half, radius + _CLEARANCE, near), 0
    for k in range(count):
        if near.across2[k] > radius**2:
            near.along[k], beside = -half, beside + 1
    longest, reached = 0.0, -half
    while reached < half:  # the points are few, and in no order
        following = half
        for k in range(count):
            if reached < near.along[k] < following:
                following = near.along[k]
        longest, reached = max(longest, following - reached - 1), following
    is_clear = beside < 2 and longest > 0.5
    return longest if longest < bridge.longest and (is_clear or not bridge.needs_clearance) else -1
