"""Why a solid line's outline is not seen: it is buried, one side is absent, or there is a gap."""

import math

import numpy as np

from ..core.kernels import inline, inner
from ..core.raster import is_filled
from ..core.vectors import Vector, cross, moved, scaled
from .state import Fit, Record, across_of, dims_of, place_of, tangent_of

FLANK = 3.0  # pixels beside a side in which clutter is counted
STRIDE = math.sqrt(2) / 4  # between looks at the raster; irrational, so that none falls on a tie


@inline
def is_near_ink(fit: Fit, place: Vector, way: Vector, aside: float) -> bool:
    """Whether there is foreground at a place, or so far from it either way."""
    if is_filled(fit.raster, place) or is_filled(fit.raster, moved(place, way, aside)):
        return True
    return is_filled(fit.raster, moved(place, way, -aside))


@inline
def girth(fit: Fit, radius: float) -> float:
    """The outline of a unit length of line."""
    return 2.0 if dims_of(fit) == 2 else 2 * math.pi * radius


@inner
def explain_unseen(fit: Fit, line: Record, count: int, step: float, tolerance: float) -> None:
    """Share out each station's unseen outline among absent, gap and buried."""
    c, stations = fit.constants[0], fit.stations
    for k in range(count):
        s, around = stations[k], girth(fit, stations[k].radius)
        s.full, s.absent, s.gap, s.waist, s.bypassed = step * around, 0.0, 0.0, 0.0, 0.0
        s.flank *= tolerance / FLANK * around / girth(fit, s.radius + tolerance + FLANK / 2)
        gained = stations[max(k - 1, 0)].spill1 + stations[min(k + 1, count - 1)].spill0
        s.buried = s.full + s.spill0 + s.spill1 - gained - s.seen
        missing = (min(s.buried - s.shared, s.full) - c.overlooked * s.full) / (1 - c.overlooked)
        if missing > 0:
            least = most = 0.0
            if s.marks == 0:  # it is all foreground, or all background
                least = most = not is_filled(fit.raster, place_of(s))
            looks = 0 if s.marks == 0 else 3 if missing < 0.9 * s.full and s.radius > 1 else 1
            for look in range(looks):  # a neck may be shorter than a step
                both, either = _dents(fit, s, (look - looks // 2) * step / 3, line.sigma)
                least, most = max(least, both), most + either / looks
            s.waist = s.radius * least if s.marks == 0 else _waist(fit, s, step)
            s.gap = missing * least * math.sqrt(missing / s.full)
            s.absent = max(min(missing, s.full * (least + max(least, most)) / 2) - s.gap, 0.0)
        elif s.swell < -0.5 * s.seen:
            s.waist = _waist(fit, s, step)
        s.buried -= s.absent + s.gap
    if line.radius < 1 and line.sigma < c.bypass_roughness and dims_of(fit) == 2:
        _forgive_bypasses(fit, stations[:count], step)


@inline
def _spoke(s: Record, k: int) -> Vector:
    """One of the two ways out of a station's axis, or of four in a volume."""
    return scaled(cross(tangent_of(s), across_of(s)) if k > 1 else across_of(s), 2 * (k % 2) - 1.0)


@inline
def _waist(fit: Fit, s: Record, step: float) -> float:
    """The depth of the deepest neck in a station, as where two rods touch end to end."""
    depth, looks = s.radius * (s.radius > 2), int(step / (2 * STRIDE)) + 2
    for spoke in range(2 * dims_of(fit) - 2):
        way, deepest = _spoke(s, spoke), 0.0
        for look in range(looks * (depth > 0)):
            centre, dent = moved(place_of(s), tangent_of(s), STRIDE * (2 * look + 1 - looks)), 0.0
            rim = moved(centre, way, s.radius - STRIDE)
            while dent < depth and not is_filled(fit.raster, moved(rim, way, -dent)):
                dent += STRIDE
            deepest = max(deepest, dent)
        depth = min(depth, deepest)
    return depth


@inner
def _forgive_bypasses(fit: Fit, stations: np.ndarray, step: float) -> None:
    """Thinning leads a hairline off its axis at a crossing, and back unbroken. That is no gap."""
    first, aside = 1, np.inf
    for k in range(1, len(stations)):
        s, before = stations[k], stations[k - 1]
        if s.gap + s.absent > s.full / 4:
            if k == first and before.marks > 0:
                aside = _follow_ink(fit, before, step, before.pu / (before.seen + 1))
            aside = _follow_ink(fit, s, step, aside)
            continue
        if k > first and abs(_follow_ink(fit, s, step, aside)) < 1.5:
            for s in stations[first - 1 : k + 1]:
                s.bypassed, s.gap, s.absent = s.bypassed + s.gap + s.absent, 0.0, 0.0
        first, aside = k + 1, np.inf


@inline
def _follow_ink(fit: Fit, s: Record, step: float, aside: float) -> float:
    """How far from the axis foreground leaves a station that it entered so far aside, keeping as
    near as it can; infinite if it breaks off or strays."""
    looks = int(step / 0.8) + 1
    for look in range(looks):
        if abs(aside) > fit.constants[0].widest_bypass:
            return np.inf
        place = moved(place_of(s), tangent_of(s), step * ((look + 1) / looks - 0.5))
        last, aside = aside, np.inf
        for k in range(-2, 3):
            at = last + 1.5 * STRIDE * k
            if abs(at) < abs(aside) and _meets_hairline(fit, s, moved(place, across_of(s), at)):
                aside = at
    return aside


@inline
def _meets_hairline(fit: Fit, s: Record, place: Vector) -> bool:
    """One look may slip between the pixels of a diagonal."""
    return is_near_ink(fit, place, tangent_of(s), 1.5 * STRIDE)


@inline
def _dents(fit: Fit, s: Record, along: float, sigma: float) -> tuple[float, float]:
    """How surely the foreground falls short of a station's sides: at least, and at most."""
    c, raster, least, most = fit.constants[0], fit.raster, 1.0, 0.0
    centre = moved(place_of(s), tangent_of(s), along)
    for spoke in range(2 * dims_of(fit) - 2):
        dent = 0.0
        for k in range(4):
            inward = k * (c.dent + c.dent_per_roughness * sigma) if k else -0.501
            out = max(s.radius - inward, 0.25)
            at = moved(centre, _spoke(s, spoke), out)
            if _meets_hairline(fit, s, at) if out < 0.5 else is_filled(raster, at):
                break
            dent = k * k / 9
        least, most = min(least, dent), max(most, dent)
    return least, most
