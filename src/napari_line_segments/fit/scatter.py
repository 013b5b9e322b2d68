"""The score of a line that points, or the specks of a mask, scatter about: a Poisson likelihood."""

import math

import numpy as np

from ..core.kernels import inline, inner
from ..core.model import REACH, end_share
from ..core.vectors import Vector, cross, dot
from .state import NEVER, Fit, Record, across_of, dims_of, is_mask, normal_of, tangent_of

_MEMBER = 0.4  # a point may be an end where the line is this strong against the rest
_WINDOW, _MOST_WINDOWS = 20.0, 12.0  # points over which a changing rate is averaged
_STROKE = 0.7  # what the outline of a stroke across it costs, as a share of what a speck earns
_VARYING, _PER_WINDOW = 4.0, 0.7  # nats for a rate that changes


@inline
def scatter_price(fit: Fit, line: Record) -> float:
    """The log of the number of such lines that could be told apart, over the false alarms."""
    dims, width = dims_of(fit), math.sqrt(2 * math.pi) * line.sigma
    length = max(line.stop - line.start, width)
    places = max(min(line.rate * length, length / width), 1.0)
    tests = places**2 * length ** (dims - 2) / width ** (2 * dims - 2)
    return max(fit.head[0].chances + 2 * dims - 3 + math.log(tests), 1.0)


@inline
def _is_stroke_across(fit: Fit, mark: Record, tangent: Vector) -> bool:
    """Whether a mark is on something that is drawn out across a line, as in lettering."""
    thickness = 2 * dims_of(fit) * mark.mass / max(mark.size, 1e-9)
    by_chance = 1.5 + 700 * mark.clutter**2  # dense speckle links up
    across = mark.grain * abs(dot(normal_of(mark), tangent))
    return thickness > 0 and across > 2.5 * thickness + by_chance


@inline
def count_point(
    fit: Fit, s: Record, mark: Record, offset: Vector, along: float, free: bool
) -> float:
    """Add a point to a station's sums. Gives the line's intensity there, or -1 if it has none."""
    u, v = dot(offset, across_of(s)), dot(offset, cross(tangent_of(s), across_of(s)))
    squared, others = (u * u + v * v) * (4 / s.radius**2), mark.clutter + mark.signal
    if is_mask(fit) and squared < 6:
        c, owner = fit.constants[0], int(mark.signal) - 1
        if owner >= 0:  # these specks may as well be its own, but not a side that runs along it
            s.buried += mark.mass
            if not fit.lines[owner].scatter:
                along_it = 1 - dot(normal_of(mark), tangent_of(s)) ** 2
                s.shared += c.scatter_overlap * mark.size * along_it
        elif free and _is_stroke_across(fit, mark, tangent_of(s)):
            s.shared += _STROKE * mark.size * math.log(1 + s.peak / others)
            return -1.0
    if not free or squared > REACH**2:
        return -1.0
    own = s.peak * math.exp(-0.5 * squared)
    weight = mark.mass * own / (own + others)
    s.evidence += mark.mass * math.log(1 + own / others)
    s.seen += weight
    s.pu += weight * u
    s.pv += weight * v
    s.square += weight * (u * u + v * v)
    s.clump += weight * mark.clump
    s.clumping += weight * mark.clumping
    if own > _MEMBER * others and mark.mass > 0:
        s.low, s.high = min(s.low, along), max(s.high, along)
    return own


@inline
def _expected(s: Record, step: float) -> float:
    return max(s.rate * step * (not s.bridged) - s.buried, 0.0) + s.shared


@inner
def weigh_scatter(fit: Fit, count: int, step: float) -> None:
    """Give each station its worth, as if the line had no ends."""
    for k in range(count):
        s = fit.stations[k]
        expected = _expected(s, step)
        s.worth, s.open, s.close = s.evidence - expected, NEVER, NEVER
        if 0 < k < count - 1 and s.low <= s.high:
            s.open, s.close = expected * (0.5 + s.low / step), expected * (0.5 - s.high / step)


@inner
def fit_rate(fit: Fit, line: Record, stations: np.ndarray, step: float) -> float:
    """Put one rate in the stations' `peak`, or a slowly changing one if that pays its price.

    Gives that price. Specks count as one observation if they are larger than chance makes them.
    """
    seen, clump, clumping, exposure = 1e-9, 0.0, 0.0, 0.0
    for k in range(len(stations)):
        s = stations[k]
        inside = min(line.stop, (k + 0.5) * step) - max(line.start, (k - 0.5) * step)
        s.d0 = max(inside, 0.0) * (not s.bridged)
        seen, exposure = seen + s.seen, exposure + s.d0
        clump, clumping = clump + s.clump, clumping + s.clumping
    line.rate = seen / max(exposure, line.sigma)
    line.unit = max(fit.constants[0].clumping * min(clump, clumping) / seen, 1.0)
    windows = min(seen / (_WINDOW * line.unit), len(stations) / 4, _MOST_WINDOWS)
    gain = points = length = 0.0
    for s in stations:  # a window is shorter where points are denser
        s.weight = keep = math.exp(-windows * (1 / len(stations) + s.seen / seen))
        s.d1, s.d2 = points, length = keep * points + s.seen, keep * length + s.d0
    points = length = 0.0
    for s in stations[::-1]:
        keep = s.weight
        s.d3 = max((s.d1 + keep * points) / (s.d2 + keep * length + 1e-9 * step), 0.1 * line.rate)
        points, length = keep * points + s.seen, keep * length + s.d0
        gain += s.seen * math.log(s.d3 / line.rate) - s.d0 * (s.d3 - line.rate)
    price = _VARYING + _PER_WINDOW * windows
    varies = windows > 1 and gain > price * line.unit
    for s in stations:
        s.peak = s.d3 if varies else line.rate
    return price if varies else 0.0


@inline
def _overshoot(line: Record, rate: float) -> float:
    """How far the outermost of many points lies beyond the end that they scatter about."""
    return line.sigma * min(max(0.5 * math.log(rate * line.sigma / 2), 0.0), 1.0)


@inner
def score_scatter(
    fit: Fit, line: Record, first: int, last: int, step: float, sigma: float, shape: float
) -> None:
    """Give a fitted line its tips, gain and support, and keep the claims that its ends leave it.

    `sigma` is the one that it was surveyed with, and `shape` the price of its bends and its rate.
    """
    stations, claims, listed = fit.stations, fit.claims[line.claim :], line.claims
    line.tip0 = line.start + _overshoot(line, stations[first].rate)
    line.tip1 = max(line.stop - _overshoot(line, stations[last].rate), line.tip0 + sigma)
    line.cost, line.claims, evidence = line.unit * (scatter_price(fit, line) + shape), 0, 0.0
    for k in range(first - 1, last + 2):
        at = (k - first + 1) * step
        inside = min(line.tip1, at + step / 2) - max(line.tip0, at - step / 2)
        line.cost += _expected(stations[k], step) * max(inside, 0.0) / step
    for claim in claims[:listed]:
        mark, at = fit.marks[claim.mark], (claim.station - first + 1) * step + claim.along
        if min(at - line.tip0, line.tip1 - at) > -REACH * sigma:
            value = claim.value * (
                end_share(at - line.tip0, sigma) + end_share(line.tip1 - at, sigma) - 1
            )
            evidence += mark.mass * math.log(1 + value / (mark.clutter + mark.signal))
            if value > mark.clutter or not is_mask(fit):
                kept, line.claims = claims[line.claims], line.claims + 1
                kept.mark, kept.value, kept.along = claim.mark, value, at
    line.support, line.cap0, line.cap1 = (evidence - line.cost) / line.unit, 1.0, 1.0
    line.gain = (evidence - line.cost) * (fit.constants[0].scatter_worth if is_mask(fit) else 1.0)
