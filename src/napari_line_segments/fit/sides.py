"""The score of a solid line, which is judged by its outline.

Along each side the outline is *seen*, *buried* under other foreground, or *absent*; where both
sides are absent there is a *gap*. Seen outline earns the log of how much likelier the line makes it
than chance does, and the rest costs. So a crossing costs little, and a chord through a heap earns
nothing. Lengths of outline are areas in a volume.
"""

import math

import numpy as np

from ..core.kernels import inline, inner
from ..core.raster import is_filled, is_on
from ..core.vectors import Vector, cross, dot, moved
from .state import NEVER, Fit, Record, across_of, dims_of, normal_of, place_of, tangent_of
from .stations import way_out
from .unseen import FLANK, STRIDE, girth

_HALF = 0.5 - 1e-8  # so that no end falls on a tie
_LEAST_ELONGATION = 1.5
_LENGTH = 20.0  # pixels; the length that prices are stated for


@inline
def _section(fit: Fit, radius: float) -> float:
    return 2 * radius if dims_of(fit) == 2 else math.pi * radius * radius


@inline
def side_unit(fit: Fit, radius: float) -> float:
    """How much of a line's outline counts as one independent observation."""
    c = fit.constants[0]
    return (c.unit + c.unit_per_width * 2 * radius) * girth(fit, radius) / 2


@inline
def least_spread(fit: Fit, line: Record) -> float:
    """The roughness that pixels cannot show. A hairline's depends on little but its angle."""
    c = fit.constants[0]
    return c.least_spread + c.hairline_spread * (line.radius < 0.75)


@inline
def side_tolerance(fit: Fit, line: Record) -> float:
    """How far from a side a mark may lie and still be that side's."""
    c = fit.constants[0]
    least = c.least_tolerance * math.sqrt(max(fit.raster.spacing) * math.sqrt(dims_of(fit) / 2))
    most = least + c.tolerance_per_width * 2 * line.radius
    return min(max(c.tolerance * line.sigma, least), most)


@inline
def side_price(fit: Fit, line: Record) -> float:
    """What a line costs, in nats. A longer one is placed more exactly, and so costs more."""
    c, length = fit.constants[0], max(line.stop - line.start, _LENGTH)
    crowding = c.price_per_clutter * math.log(1 + line.clutter / c.clear)
    return c.price + crowding + c.price_per_length * math.log(length / _LENGTH)


@inline
def side_doubt(fit: Fit, line: Record) -> float:
    """The support that the clutter round a line could give it."""
    c = fit.constants[0]
    return (
        c.doubt + c.doubt_per_clutter * math.log(1 + line.clutter / c.clear) - fit.head[0].lenience
    )


@inline
def count_outline(
    s: Record, mark: Record, offset: Vector, along: float, free: bool, flat: bool, limits: Vector
) -> float:
    """Add a mark to a station's sums. Gives how well it fits a side, or below 0 if the line has
    no claim on it. `limits` are the tolerance, the step, and the longest chain of clutter."""
    (tolerance, step, coarsest), size = limits, np.float64(mark.size)
    normal, tangent, across = normal_of(mark), tangent_of(s), across_of(s)
    # `out` is the distance from the axis, negative if the mark faces it; (ru, rv) is the way out.
    if flat:
        nu = normal[1] * across[1] + normal[2] * across[2]
        nt = normal[1] * tangent[1] + normal[2] * tangent[2]
        ru, rv, facing = math.copysign(1.0, nu), 0.0, abs(nu)
        out = (offset[1] * across[1] + offset[2] * across[2]) * ru
    else:
        third, nt = cross(tangent, across), dot(normal, tangent)
        u, v, nu, nv = (
            dot(offset, across),
            dot(offset, third),
            dot(normal, across),
            dot(normal, third),
        )
        # Within a pixel or so of the axis, only the mark's own normal tells the way out.
        ru, rv = u + 1.5 * nu, v + 1.5 * nv
        scale = math.copysign(1 / math.sqrt(ru * ru + rv * rv + 1e-12), ru * nu + rv * nv)
        ru, rv = ru * scale, rv * scale
        out, facing = u * ru + v * rv, nu * ru + nv * rv
    miss, beyond = out - s.radius, abs(out) - s.radius
    if beyond > tolerance:
        s.flank += size * nt * nt * ((beyond < tolerance + FLANK) & (mark.grain < coarsest))
        s.beside += size * (1 - nt * nt) * (mark.grain >= 2 * coarsest)
        return -1.0
    # Level within half the tolerance and 40 degrees, and nothing from the tolerance or 66 on.
    squared = miss * miss * (1 / tolerance**2)
    fits = max(1 - squared * squared, 0.0) ** 2 * min(max((facing - 0.4) * (1 / 0.35), 0.0), 1.0)
    weight, is_side = fits * size * free * mark.firmness, (fits > 0.3) & free & (size > 0)
    is_own = is_side | (free & (beyond < 0.6 * tolerance * (out > 0)))
    s.slit += (size - fits * size) * (1 - (3 - flat) * nt * nt) * ((out < 0) & (beyond < -0.5))
    s.marks += 1
    s.seen += weight
    s.shared += fits * size - weight
    s.taken += fits * size * (mark.signal > 0)
    s.spill0 += fits * max(0.5 * (size - step) - along, 0.0)
    s.spill1 += fits * max(0.5 * (size - step) + along, 0.0)
    s.bu += weight * ru
    s.pu += weight * miss * ru
    if not flat:
        s.bv += weight * rv
        s.pv += weight * miss * rv
    s.swell += weight * miss
    s.square += weight * miss * miss
    s.low = min(s.low, along - _HALF * size if is_side else step)
    s.high = max(s.high, along + _HALF * size if is_side else -step)
    s.cap += size * nt * is_own
    return fits - 2.0 * (not is_own)


@inner
def _set_rates(fit: Fit, line: Record, body: np.ndarray) -> float:
    """Set what outline earns and costs, from how rough and how flawed a line's body is: the more
    flaws it has, the less one more surprises. Gives what being broken at all costs beyond that."""
    c, unit, seen, absent, gap = fit.constants[0], side_unit(fit, line.radius), 0.0, 0.0, 0.0
    own, coarse, dents = 1.0, 0.0, 0.0
    for s in body[1:-1]:
        dents += s.absent * (s.waist < 1)
    for s in body:
        seen, own = seen + s.seen + s.shared, own + s.seen
        coarse += (s.pu * s.pu + s.pv * s.pv + s.swell * s.swell) / (s.seen + 1)
        absent, gap = absent + s.absent * (not s.bridged), gap + s.gap * (not s.bridged)
    # Noise makes sides that wander. Ones that are merely ragged count for more.
    coarse = min(coarse / own, line.sigma**2)
    spread = max(math.sqrt(coarse + c.ragged * (line.sigma**2 - coarse)), least_spread(fit, line))
    odds = c.chance * spread / (2 * line.radius + c.chance_width)
    chance, flaws = odds / (1 + odds), absent + gap
    line.strength = max(1 - flaws / (seen + flaws + c.flawless * unit), 0.1 + 0.9 * chance)
    line.unit, line.earning = unit, math.log(line.strength / chance)
    line.absence = c.absent * math.log(1 + (1 - chance) * seen / (flaws + c.flawed * unit))
    breaks = gap + c.gap_dents * dents + c.flawed * unit
    line.breaking = c.gap * math.log(1 + (1 - chance) * seen / breaks)
    thickness = 1 / (1 + (c.neck_radius / line.radius) ** 4)
    usual = line.sigma**2 + c.neck_slack + c.neck_dents * line.radius**2 * dents / (seen + 1)
    line.necking = c.neck * unit * thickness / usual
    marginal = c.damage / (c.damage_scale + gap / unit)
    line.breaking += marginal
    return c.damage * unit * math.log(1 + gap / unit / c.damage_scale) - marginal * gap


@inline
def _flaws(fit: Fit, line: Record, s: Record, caution: float) -> float:
    # Among parallel lines, two ends often face each other by chance.
    breaking = line.breaking + fit.constants[0].gap_beside * min(2 * s.beside / s.full, 1.0)
    cost = line.absence * s.absent + breaking * s.gap + caution * (s.absent + s.gap)
    return (cost + fit.constants[0].buried * s.buried) * (not s.bridged)


@inline
def _necked(line: Record, s: Record) -> float:
    return line.necking * s.waist**2 * (not s.bridged)


@inline
def _worth(fit: Fit, line: Record, s: Record, caution: float) -> float:
    c, alone = fit.constants[0], max(math.sqrt(s.bu * s.bu + s.bv * s.bv) - 0.4 * s.full, 0.0)
    earned = line.earning * (s.seen + c.bypass * s.bypassed - c.lone * alone - c.flank * s.flank)
    earned -= _necked(line, s) + c.kinked * line.unit * s.kink
    return earned - _flaws(fit, line, s, caution) + 2 * s.bridged * cap_worth(fit, line)


@inline
def _spared(fit: Fit, line: Record, s: Record, empty: float, caution: float) -> float:
    """What an end spares a station: its neck, and the flaws of the share `empty` beyond it."""
    unseen = max(s.absent + s.gap + s.buried, 1e-9)
    share = min(max(empty, 0.0) * s.full / unseen, 1.0)
    return share * _flaws(fit, line, s, caution) + _necked(line, s)


@inline
def cap_worth(fit: Fit, line: Record) -> float:
    """What an end earns if the outline closes round it."""
    c = fit.constants[0]
    across = _section(fit, max(line.radius - c.cap_radius, 0.0))
    return c.cap * line.unit + c.cap_per_width * line.earning * across


@inline
def _cap_at(fit: Fit, count: int, end: int, side: int, step: float) -> tuple[float, int]:
    """How much of a cap closes a line that ends at a station, and the station of its tip."""
    stations, last, before = fit.stations, fit.stations[end], fit.stations[end - side]
    flux, most, tip, closed = max(side * before.cap, 0.0), 0.0, end, _section(fit, last.radius)
    for n in range(
        min(int((1.4 * last.radius + 1) / step + 2.5), count - end if side > 0 else end + 1)
    ):
        flux += side * stations[np.uint64(end + side * n)].cap
        if flux > most + 0.03 * closed:
            most, tip = flux, end + side * n
    sides = (last.seen + before.seen) / (fit.constants[0].cap_sides * last.full)
    return min(most / closed, 1.0) * min(sides, 1.0), tip


@inner
def weigh_sides(fit: Fit, line: Record, count: int, step: float, first: int, stop: int) -> None:
    """Give each station its worth, at the rates of the body that the line has so far."""
    _set_rates(fit, line, fit.stations[first:stop])
    closed, caution = cap_worth(fit, line), fit.constants[0].caution
    for k in range(count):
        s = fit.stations[k]
        s.worth, s.open, s.close = _worth(fit, line, s, caution), NEVER, NEVER
        if 0 < k < count - 1 and s.low <= s.high:
            s.open = closed * _cap_at(fit, count, k, -1, step)[0]
            s.open += _spared(fit, line, s, 0.5 + s.low / step, caution)
            s.close = closed * _cap_at(fit, count, k, 1, step)[0]
            s.close += _spared(fit, line, s, 0.5 - s.high / step, caution)


@inner
def _evidence(fit: Fit, line: Record, body: np.ndarray, step: float) -> float:
    """What a body's stations are worth, less what tells against the whole of it."""
    c, total = fit.constants[0], -_set_rates(fit, line, body)
    seen = slit = net_u = net_v = empty = 0.0
    for s in body:
        total += _worth(fit, line, s, 0.0)
        seen, slit, net_u, net_v = seen + s.seen, slit + s.slit, net_u + s.bu, net_v + s.bv
        for k in range(-1, 2 if s.radius > 2 else -1):
            empty += not is_filled(
                fit.raster, moved(place_of(s), across_of(s), 0.45 * k * s.radius)
            )
    void = max(empty / (3 * len(body)) - (1 - line.strength), 0.0)
    against = (
        c.lopsided * math.hypot(net_u, net_v) + c.slit * max(slit, 0.0) + c.void * void**2 * seen
    )
    total += _spared(fit, line, body[0], 0.5 + body[0].low / step, 0.0)
    total += _spared(fit, line, body[-1], 0.5 - body[-1].high / step, 0.0)
    return total - line.earning * against


@inner
def _cap_depth(fit: Fit, line: Record, end: int, most: float) -> float:
    """How far beyond an end of the body the foreground runs on, up to the depth of a cap."""
    place, out, radius = way_out(fit, line, end)
    depth, lead = 0.0, 0
    for k in range(int(min(1.3 * radius + 1, most) / STRIDE)):
        lead += 1 if is_on(fit.raster, moved(place, out, (k + 0.5) * STRIDE)) else -2
        if lead > 0:
            depth, lead = (k + 1) * STRIDE, 0
    return depth


@inner
def score_sides(
    fit: Fit, line: Record, count: int, first: int, last: int, step: float, bends: float
) -> None:
    """Give a fitted line its tips, gain and support, and keep the claims between its tips."""
    c, claims, kept = fit.constants[0], fit.claims[line.claim :], 0
    evidence = _evidence(fit, line, fit.stations[first : last + 1], step)
    line.cap0, tip0 = _cap_at(fit, count, first, -1, step)
    line.cap1, tip1 = _cap_at(fit, count, last, 1, step)
    taken = seen = 0.0
    for s in fit.stations[max(first - 2, 0) : min(last + 3, count)]:
        taken, seen = taken + s.taken, seen + s.seen
    line.taken = min(taken, seen)
    low, high = line.start, line.stop  # as far as its outline goes
    for n in range(line.claims):
        station = claims[n].station
        if tip0 <= station <= tip1:
            at = (station - first + 1) * step + claims[n].along
            low, high = min(low, at), max(high, at)
            claims[kept].mark, claims[kept].value, kept = claims[n].mark, claims[n].value, kept + 1
    line.tip0 = line.start - _cap_depth(fit, line, 0, line.start - low + 1)
    line.tip1 = line.stop + _cap_depth(fit, line, 1, high - line.stop + 1)
    line.claims, length = kept, line.tip1 - line.tip0
    if length >= _LEAST_ELONGATION * 2 * line.radius:
        line.gain = evidence + (line.cap0 + line.cap1) * cap_worth(fit, line)
        line.gain -= line.unit * (side_price(fit, line) + bends)
        # A blob has caps too, so they are no support.
        line.support = evidence / line.unit + c.credit_per_length * math.log(length / _LENGTH)
        line.support += c.credit_per_elongation * math.log(length / (8 * line.radius + 4))
        line.support -= c.doubt_per_bend * bends + c.doubt_per_flaw * (1 - line.strength)
