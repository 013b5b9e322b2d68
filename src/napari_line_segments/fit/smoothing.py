"""The M-step for one line: the axis and the width that its stations ask for.

The axis is a smoothing spline whose curvature has a long memory, so that it is the change of
curvature that costs. Its smoothing length, or none at all, is the one of greatest evidence.
"""

import math

import numpy as np

from ..core.kernels import inline, inner
from ..core.vectors import cross, dot, minus, moved, scaled
from .sides import least_spread, side_unit
from .state import Fit, Record, across_of, dims_of, is_mask, place_of, tangent_of
from .stations import THINNEST
from .unseen import girth

_RATIO = 1.7  # between the smoothing lengths that are tried
_LONGEST = 30  # stations; a longer one would be lost to rounding
_FAN = 5.0  # nats for a scatter that widens
_SCATTER_BEND, _SCATTER_FINEST = 5.0, 5.0  # nats for bending at all; sigmas


@inner
def _widen(
    fit: Fit, line: Record, stations: np.ndarray, step: float, grip: float
) -> tuple[float, float]:
    """Fit the radius as an even taper, which may also swell and narrow if that pays.

    Gives the change in the sum of squared misses, and the price in nats.
    """
    middle, w0, w1, w2, z0, z1 = (len(stations) - 1) / 2, 1e-9, 0.0, 0.0, 0.0, 0.0
    for k in range(len(stations)):
        s, at = stations[k], (k - middle) * step
        # A lone side tells little of the width, since the axis could move instead.
        doubt = 0.9 / (grip * s.seen + 1e-9)
        s.weight = max(s.seen - doubt * (s.bu * s.bu + s.bv * s.bv), 0.1 * s.seen)
        s.zu = s.swell - doubt * (s.bu * s.pu + s.bv * s.pv) + s.weight * s.radius
        w0, w1, w2 = w0 + s.weight, w1 + s.weight * at, w2 + s.weight * at * at
        z0, z1 = z0 + s.zu, z1 + s.zu * at
    stiffness = fit.constants[0].taper * side_unit(fit, line.radius) * (2 * line.radius + 4) ** 2
    slope = (z1 - z0 * w1 / w0) / (w2 - w1 * w1 / w0 + stiffness)
    for k in range(len(stations)):
        stations[k].dr = z0 / w0 + slope * ((k - middle) * step - w1 / w0)
    change, price = stiffness * slope * slope, _swell(fit, line, stations, step)
    for s in stations:
        s.dr = max(s.dr, THINNEST) - s.radius
        change += s.dr * (s.dr * s.seen - 2 * s.swell)
        s.pu -= s.dr * s.bu
        s.pv -= s.dr * s.bv
    return change, price


@inner
def _swell(fit: Fit, line: Record, stations: np.ndarray, step: float) -> float:
    """Add to the radii in `dr` a running mean of what they miss, if that pays. Gives the price."""
    c, seen, squares, saved = fit.constants[0], 1e-9, 0.0, 0.0
    share = step / (c.swell_length * (2 * line.radius + 4))
    if len(stations) * share < 2:
        return 0.0
    keep, pull, weight = math.exp(-share), 0.0, 0.0
    for s in stations:
        s.zu -= s.weight * s.dr
        s.d1, s.d2 = pull, weight = keep * pull + s.zu, keep * weight + s.weight
        more = s.dr - s.radius
        seen, squares = seen + s.seen, squares + s.square + more * (more * s.seen - 2 * s.swell)
    pull = weight = 0.0
    for s in stations[::-1]:
        s.d3 = (s.d1 + keep * pull) / (s.d2 + keep * weight + step)
        pull, weight = keep * pull + s.zu, keep * weight + s.weight
        saved += s.d3 * (2 * s.zu - s.d3 * s.weight)
    spreads = _spread(fit, line, squares / seen) / _spread(
        fit, line, max(squares - saved, 0) / seen
    )
    price = c.swell + c.swell_per_length * len(stations) * share
    if seen / side_unit(fit, line.radius) * math.log(spreads) < price:
        return 0.0
    for s in stations:
        s.dr += s.d3
    return price


@inner
def _straighten(stations: np.ndarray, bent: bool, grip: float) -> tuple[float, float]:
    """Unroll the axis. Put it (y) and the places that the marks ask for (z) relative to the best
    straight line. Gives that line's misfit, and the log determinant of its information."""
    count = len(stations)
    yu = yv = su = sv = w0 = w1 = w2 = u0 = u1 = v0 = v1 = 0.0
    for k in range(count):
        s = stations[k]
        s.weight = grip * s.seen + 1e-6
        s.yu, s.yv, s.zu, s.zv = yu, yv, yu + s.pu * (1 / s.weight), yv + s.pv * (1 / s.weight)
        w0, w1, w2 = w0 + s.weight, w1 + s.weight * k, w2 + s.weight * k * k
        u0, u1 = u0 + s.weight * s.zu, u1 + s.weight * s.zu * k
        v0, v1 = v0 + s.weight * s.zv, v1 + s.weight * s.zv * k
        if bent and 0 < k < count - 1:
            around = moved(place_of(stations[k + 1]), place_of(stations[k - 1]), 1.0)
            turn = moved(around, place_of(s), -2.0)
            su += dot(turn, across_of(s))
            sv += dot(turn, cross(tangent_of(s), across_of(s)))
        yu, yv = yu + su, yv + sv
    mean, misfit = w1 / w0, 0.0
    spread = w2 - w1 * mean + 0.02 * w0  # one station alone does not turn the line
    su, sv = (u1 - u0 * mean) / spread, (v1 - v0 * mean) / spread
    for k in range(count):
        s, u, v = stations[k], u0 / w0 + su * (k - mean), v0 / w0 + sv * (k - mean)
        s.yu, s.yv, s.zu, s.zv, s.du, s.dv = s.yu - u, s.yv - v, s.zu - u, s.zv - v, 0.0, 0.0
        misfit += s.weight * (s.zu * s.zu + s.zv * s.zv)
    return misfit, math.log(w0 * spread)


@inline
def _penalise(stations: np.ndarray, k: int, p: float, q: float, r: float, s: float) -> None:
    """Add the square of a sum of four stations' places to the lower bands of the matrix."""
    a, b, c, d = stations[k], stations[k + 1], stations[k + 2], stations[k + 3]
    a.d0, b.d0, c.d0, d.d0 = a.d0 + p * p, b.d0 + q * q, c.d0 + r * r, d.d0 + s * s
    b.d1, c.d1, d.d1 = b.d1 + p * q, c.d1 + q * r, d.d1 + r * s
    c.d2, d.d2, d.d3 = c.d2 + p * r, d.d2 + q * s, d.d3 + p * s


@inner
def smooth(stations: np.ndarray, stiffness: float, keep: float) -> tuple[float, float]:
    """Find the likeliest axis (f), if each step keeps a share of the curvature before it.

    Gives the misfit with the bending energy, and the log determinant of information over prior.
    """
    count, root = len(stations), math.sqrt(stiffness)
    for s in stations:
        s.d0, s.d1, s.d2, s.d3 = s.weight, 0.0, 0.0, 0.0
    first = root * math.sqrt(1 - keep * keep)
    _penalise(stations, 0, first, -2 * first, first, 0.0)
    for k in range(count - 3):
        _penalise(stations, k, -root * keep, root * (2 * keep + 1), -root * (keep + 2), root)
    # A banded LDL' factorisation with the forward substitution, and then the backward one.
    i1 = i2 = i3 = l11 = l12 = l21 = u1 = u2 = u3 = v1 = v2 = v3 = logs = 0.0
    product = 1.0
    for s in stations:
        e3 = s.d3
        e2 = s.d2 - e3 * l21
        e1 = s.d1 - e2 * l11 - e3 * l12
        s.d1, s.d2, s.d3 = e1 * i1, e2 * i2, e3 * i3
        pivot = max(s.d0 - e1 * s.d1 - e2 * s.d2 - e3 * s.d3, 1e-9)
        u = s.weight * s.zu - s.d1 * u1 - s.d2 * u2 - s.d3 * u3
        v = s.weight * s.zv - s.d1 * v1 - s.d2 * v2 - s.d3 * v3
        i1, i2, i3, l11, l12, l21 = 1 / pivot, i1, i2, s.d1, s.d2, l11
        u1, u2, u3, v1, v2, v3 = u, u1, u2, v, v1, v2
        s.fu, s.fv, product = u * i1, v * i1, product * pivot * (1 / stiffness)
        if not 1e-100 < product < 1e100:  # one logarithm serves many stations
            logs, product = logs + math.log(product), 1.0
    misfit = u1 = u2 = u3 = v1 = v2 = v3 = 0.0
    for s in stations[::-1]:
        s.fu, s.fv = u, v = s.fu - u1, s.fv - v1
        misfit += s.weight * (s.zu * (s.zu - u) + s.zv * (s.zv - v))
        u1, u2, u3 = u2 + s.d1 * u, u3 + s.d2 * u, s.d3 * u
        v1, v2, v3 = v2 + s.d1 * v, v3 + s.d2 * v, s.d3 * v
    return max(misfit, 0.0), logs + math.log(product * stiffness**2 / (1 - keep * keep))


@inline
def _spread(fit: Fit, line: Record, variance: float) -> float:
    if line.scatter:
        return max(math.sqrt(variance / (dims_of(fit) - 1)), fit.head[0].finest)
    return max(math.sqrt(variance), least_spread(fit, line))


@inner
def _bend(
    fit: Fit,
    line: Record,
    stations: np.ndarray,
    step: float,
    sums: tuple[float, float, float, float],
) -> tuple[float, float]:
    """Choose the smoothing length by climbing from the last one, and leave the axis in (d).

    `sums` are the marks' weight, the squared misses that no axis mends, and the straight line's
    misfit and information. Gives the misfit, and the price of the bends.
    """
    (seen, squares, misfit, known), c, across = sums, fit.constants[0], dims_of(fit) - 1
    if line.scatter:
        units, full = across * seen / line.unit, seen / len(stations)
        fixed, freedom = _SCATTER_BEND, 1.0
        finest = max(_SCATTER_FINEST * line.sigma, 2 * step)
    else:
        units, full = seen / side_unit(fit, line.radius), step * girth(fit, line.radius) / across
        fixed, freedom = c.bend, c.freedom
        finest = max(c.finest_bend + c.finest_bend_per_width * 2 * line.radius, step)
    coarsest = min(0.6 * len(stations), _LONGEST) * step
    start = min(line.smoothing or coarsest / 3, coarsest)
    level = home = found = max(int(math.log(start / finest) / math.log(_RATIO) + 0.5), 0)
    best = units * math.log(_spread(fit, line, (squares + misfit) / seen))
    hope = units * math.log(_spread(fit, line, squares / seen)) + fixed
    line.smoothing, price, least, way = 0.0, 0.0, np.inf, -1
    while best > hope and len(stations) > 4:
        length = finest * _RATIO**level
        keep = math.exp(-step / (c.memory * length))
        bent, information = smooth(stations, full * (length / step) ** 6, keep)
        cost = fixed + freedom * across * max(information - known, 0.0) / 2
        total = units * math.log(_spread(fit, line, (squares + bent) / seen)) + cost
        if total < best:
            best, line.smoothing, price, misfit = total, length, cost, bent
            for s in stations:
                s.du, s.dv = s.fu, s.fv
        if total < least:
            least, found = total, level
        if way < 0 and (level != found or level == 0):  # finer is no better, so try coarser
            way, level = 1, home
        if level != found or (way > 0 and finest * _RATIO ** (level + 1) > coarsest):
            break
        level += way
    return misfit, price


@inner
def _fan(fit: Fit, line: Record, stations: np.ndarray) -> float:
    """Give a scatter one sigma, or one that grows along it if that pays. Gives the price."""
    seen, middle, growth, plain, fanned = 1e-9, 0.0, 0.0, 1e-300, 1e-300
    for k in range(len(stations)):
        s, u, v = stations[k], stations[k].du - stations[k].yu, stations[k].dv - stations[k].yv
        s.d0 = max(s.square - 2 * (u * s.pu + v * s.pv) + s.seen * (u * u + v * v), 0.0)
        seen, middle, plain = seen + s.seen, middle + s.seen * k, plain + s.d0
    middle /= seen
    for _ in range(0 if is_mask(fit) else 4):  # Newton's method, on the log of the variance
        fanned, slope, curve = 1e-300, 0.0, 1e-300
        for k in range(len(stations)):
            part = stations[k].d0 * math.exp(-growth * (k - middle))
            fanned, slope = fanned + part, slope + part * (k - middle)
            curve += part * (k - middle) ** 2
        growth = min(max(growth + slope / curve, -4 / len(stations)), 4 / len(stations))
    pays = not is_mask(fit) and (dims_of(fit) - 1) * seen / 2 * math.log(plain / fanned) > _FAN
    for k in range(len(stations)):
        share = math.sqrt(fanned / plain * math.exp(growth * (k - middle))) if pays else 1.0
        stations[k].dr = 2 * max(share * line.sigma, fit.head[0].finest) - stations[k].radius
    return _FAN * pays


@inner
def refit(fit: Fit, line: Record, stations: np.ndarray, step: float) -> tuple[float, float]:
    """Give a line a node for each of these stations, where the marks ask for it.

    Gives the price of its bends in nats, and the furthest that a side moved.
    """
    grip = 1.0 if line.scatter else 1 / (dims_of(fit) - 1)
    squares, swelling = (0.0, 0.0) if line.scatter else _widen(fit, line, stations, step, grip)
    seen = 1e-9
    misfit, known = _straighten(stations, line.smoothing > 0, grip)
    for s in stations:
        seen, squares = seen + s.seen, squares + s.square - (s.pu * s.pu + s.pv * s.pv) / s.weight
    squares = max(squares, 0.0)
    misfit, price = _bend(fit, line, stations, step, (seen, squares, misfit, known))
    line.sigma = math.sqrt((squares + misfit) / seen)
    if line.scatter:  # its likelihood has no term for the bending energy
        line.sigma = _spread(fit, line, (squares + misfit) / max(seen - 2 * line.unit, seen / 4))
        for s in stations:
            misfit -= s.weight * ((s.zu - s.du) ** 2 + (s.zv - s.dv) ** 2)
        price += max(misfit, 0.0) / (2 * line.sigma**2 * line.unit) + _fan(fit, line, stations)
    line.count, line.step, shift, radii = len(stations), step, 0.0, 0.0
    nodes = fit.nodes[line.first : line.first + line.count]
    for k in range(line.count):
        s, node = stations[k], nodes[k]
        u, v = s.du - s.yu, s.dv - s.yv
        place = moved(moved(place_of(s), across_of(s), u), cross(tangent_of(s), across_of(s)), v)
        node.x, node.y, node.z = place
        node.radius, node.rate, node.seen = s.radius + s.dr, s.peak, s.seen / s.full
        shift, radii = max(shift, math.sqrt(u * u + v * v) + abs(s.dr)), radii + node.radius
    line.radius = radii / line.count
    if line.smoothing == 0:
        start = place_of(nodes[0])
        leg = scaled(minus(place_of(nodes[-1]), start), 1 / (line.count - 1))
        for k in range(line.count):
            nodes[k].x, nodes[k].y, nodes[k].z = moved(start, leg, k)
    return price + swelling, shift
