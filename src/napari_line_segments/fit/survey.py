"""The E-step for one line: what the marks about it say at each of its stations."""

import numpy as np

from ..core.grid import gather
from ..core.kernels import inline, inner
from ..core.model import REACH, SKIRT
from ..core.vectors import Vector, minus, moved, norm, point, scaled
from .pieces import count_piece
from .scatter import count_point
from .sides import count_outline
from .state import Fit, Record, dims_of, is_grey, is_mask, place_of, tangent_of
from .stations import straight_run
from .unseen import FLANK, explain_unseen

_OUTLINE, _POINT, _PIECE = range(3)


@inner
def survey(fit: Fit, line: Record, step: float, count: int, tolerance: float) -> None:
    """Fill in the stations' sums, and list as the line's claims the marks that it could have.

    A scatter's radius is two sigmas, and it needs no `tolerance`.
    """
    stations, near, head = fit.stations, fit.near, fit.head[0]
    claims, listed, scatter, bent = fit.claims[line.claim :], 0, line.scatter, line.smoothing > 0
    head.stamp, head.work = head.stamp + 1, head.work + count
    dims = dims_of(fit)
    for s in stations[:count]:
        s.marks = s.seen = s.shared = s.taken = s.spill0 = s.spill1 = s.buried = s.bridged = 0.0
        s.bu = s.bv = s.pu = s.pv = s.swell = s.square = s.slit = s.cap = s.flank = 0.0
        s.evidence = s.clump = s.clumping = s.height = s.beside = 0.0
        s.low, s.high = step, -step
        if scatter:
            s.peak = s.rate / (SKIRT * s.radius) ** (dims - 1)
    first, limits = 0, (tolerance, step, fit.constants[0].coarsest_flank * (1 + line.radius))
    while first < count:
        stop, bow = straight_run(stations, first, count) if bent else (count, 0.0)
        a, b = stations[first], stations[stop - 1]
        chord, reach = minus(place_of(b), place_of(a)), max(a.radius, b.radius) + tolerance + FLANK
        reach, half = REACH * max(a.radius, b.radius) / 2 if scatter else reach, norm(chord) / 2
        axis = scaled(chord, 0.5 / half) if half > 0 else tangent_of(a)
        margin, centre = 0.5 * step + 0.25 * reach * bent, moved(place_of(a), chord, 0.5)
        per_length = (stop - 1 - first) / (2 * half) if half > 0 else 0.0
        found = gather(fit.grid, centre, axis, half + margin, reach + bow, near)
        run = first, stop, first + half * per_length + 0.5, per_length
        head.work += found // 10
        # Written out so that each case is compiled without the others' tests.
        if scatter:
            listed = _count(fit, claims, listed, found, run, limits, _POINT, False)
        elif is_grey(fit):
            listed = _count(fit, claims, listed, found, run, limits, _PIECE, False)
        elif dims_of(fit) == 2:
            listed = _count(fit, claims, listed, found, run, limits, _OUTLINE, True)
        else:
            listed = _count(fit, claims, listed, found, run, limits, _OUTLINE, False)
        first = stop
    line.claims = listed
    if not (scatter or is_grey(fit)):
        explain_unseen(fit, line, count, step, tolerance)
    if head.max_gap > 0:
        _bridge_gaps(line, stations[:count], step, head.max_gap)


@inline
def _offset(place: Vector, s: Record, flat: bool) -> tuple[Vector, float]:
    """A place relative to a station, and how far along from it that is."""
    x, y, z = minus(place, place_of(s))
    return (x, y, z), y * s.ty + z * s.tz if flat else x * s.tx + y * s.ty + z * s.tz


@inline
def _count(
    fit: Fit,
    claims: np.ndarray,
    listed: int,
    found: int,
    run: tuple[int, int, float, float],
    limits: Vector,
    kind: int,
    flat: bool,
) -> int:
    """Add each gathered mark to its station in a run of them, and give the new count of claims."""
    (first, stop, middle, per_length), step = run, limits[1]
    near, points, stamp, shares = fit.near, fit.grid.points, fit.head[0].stamp, not is_mask(fit)
    for n in range(found):
        i = near.indices[np.uint64(n)]
        mark, place = fit.marks[i], (0.0, points[i, 0], points[i, 1]) if flat else point(points, i)
        k = min(max(int(middle + near.along[np.uint64(n)] * per_length), first), stop - 1)
        s = fit.stations[np.uint64(k)]
        offset, along = _offset(place, s, flat)
        if abs(along) > 0.5 * step:
            k += 1 if along > 0 else -1
            if not first <= k < stop:
                continue
            s = fit.stations[np.uint64(k)]
            offset, along = _offset(place, s, flat)
        # Lines share the points of a point set, but a piece of outline has one owner.
        free = (((kind == _POINT) & shares) | (mark.signal == 0)) & (mark.stamp != stamp)
        if kind == _POINT:
            value = count_point(fit, s, mark, offset, along, free)
        elif kind == _PIECE:
            value = count_piece(fit, s, mark, offset, along, free, limits)
        else:
            value = count_outline(s, mark, offset, along, free, flat, limits)
        claim = claims[np.uint64(listed)]
        claim.mark, claim.station, claim.value, claim.along = i, k, value, along
        mark.stamp = max(mark.stamp, stamp * (value >= 0))
        listed += value >= 0
    return listed


@inner
def _bridge_gaps(line: Record, stations: np.ndarray, step: float, longest: float) -> None:
    """Give each station of a gap that the user allows its share of that gap, in `bridged`."""
    last, shortest, rim = -1, step / 2, 1
    if line.scatter:  # shorter gaps are chance, and the stations beside a gap keep their rate
        shortest, rim = max(shortest, 4 / line.rate), 0
    for k in range(len(stations)):
        if stations[k].low <= stations[k].high:
            gap = (k - last) * step + stations[k].low - stations[last].high
            if last >= 0 and shortest < gap <= longest + 2 * rim * line.radius + 1e-3 * step:
                for s in stations[last + 1 - rim : k + rim]:
                    s.bridged += 1 / (k + 1 - last)
            last = k
