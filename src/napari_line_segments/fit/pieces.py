"""The score of a line in a grey image, which is judged by the pieces of axis that lie along it.

Each station earns by the log of how surely an axis runs there, and an end by how surely there is a
tip. Pieces count only in their own direction, so a crossing hides nothing.
"""

import math

from ..core.kernels import inline, inner
from ..core.raster import MISSING, index_of
from ..core.vectors import Vector, cross, dot
from .sides import cap_worth, side_price, side_unit
from .state import NEVER, Fit, Record, across_of, dims_of, normal_of, place_of, tangent_of
from .unseen import girth

_SWERVE = 0.42  # the sine of the angle from which a piece is another line's
_WIDER = 2.2  # and the ratio of widths
_SHORTEST = 4.0  # pixels by which a line is longer than a blob


@inline
def glare(height: float) -> int:
    """A height in quarter octaves, as a byte of the raster that is neither blank nor missing."""
    return int(min(max(128 + 4 * math.log2(max(height, 1e-9)), MISSING + 1), 255))


@inline
def count_piece(
    fit: Fit, s: Record, mark: Record, offset: Vector, along: float, free: bool, limits: Vector
) -> float:
    """Add a piece to a station's sums, as if it were both sides of an outline. Gives how well it
    fits, or below 0 if the line has no claim on it. `limits` start with the tolerance and step."""
    tolerance, step, _ = limits
    u, v = dot(offset, across_of(s)), dot(offset, cross(tangent_of(s), across_of(s)))
    aside, ratio = u * u + v * v, (mark.radius + 0.7) / (s.radius + 0.7)
    cosine = dot(normal_of(mark), tangent_of(s))
    runs_along = max(1 - ((1 - cosine**2) / _SWERVE**2) ** 2, 0.0)
    fits = runs_along * max(1 - (aside / tolerance**2) ** 2, 0.0) * (1 / _WIDER < ratio < _WIDER)
    if fits == 0:
        if aside > s.radius**2 or ratio > (0.85 if runs_along else 1 / _WIDER):
            return -1.0
        # It is of a finer line, or of the texture of this one.
        s.slit += mark.size * (mark.radius / s.radius) ** (dims_of(fit) - 1)
        return 0.0 if free else -1.0
    size, grip = fits * mark.size * girth(fit, s.radius), 1 / (dims_of(fit) - 1)
    if not free:
        s.shared += size
        return -1.0
    swell = mark.radius - s.radius
    s.seen += size
    s.height += size * mark.height
    s.spill0 += size * max(0.5 - (0.5 * step + along) / mark.grain, 0.0)
    s.spill1 += size * max(0.5 - (0.5 * step - along) / mark.grain, 0.0)
    s.pu += grip * size * u
    s.pv += grip * size * v
    s.swell += size * swell
    s.square += size * (grip * aside + swell * swell)
    s.cap += mark.size * math.copysign(1.0, cosine) * mark.flux
    if fits * mark.firmness > 0.5 * fit.constants[0].even_belief:
        s.low, s.high = min(s.low, along - mark.grain / 4), max(s.high, along + mark.grain / 4)
    return fits


@inline
def _worth(fit: Fit, line: Record, s: Record, step: float, share: float) -> float:
    """What a station is worth, if the line runs through this share of it."""
    c, full = fit.constants[0], share * s.full
    own = s.evidence / (s.evidence + s.shared + 1e-9)
    belief = min((s.evidence + s.shared) / full, 1.0) - c.slit * s.slit / step
    odds = math.log((max(belief, 0.0) + c.least_belief) / (c.even_belief + c.least_belief))
    worth = full * odds * (c.sureness * own if odds > 0 else line.absence)
    worth -= c.buried * min(s.shared, full)
    least = 0.0 if s.bridged else -c.buried * full if s.buried else worth
    return max(worth, least) - c.kinked * line.unit * s.kink


@inline
def _cap_at(fit: Fit, count: int, end: int, side: int, step: float) -> float:
    """How surely a line that ends at a station has its tip there."""
    flux = 0.0
    for n in range(-1, int((4 + fit.stations[end].radius) / step) + 1):
        if 0 <= end - side * n < count:
            s = fit.stations[end - side * n]
            flux += -1.0 if s.buried and n <= 0 else max(side * s.cap, -9.0 * (n >= 0))
    return min(max(flux, 0.0), 1.0) ** fit.constants[0].tip_power


@inline
def _trimmed(fit: Fit, line: Record, s: Record, step: float, empty: float) -> float:
    """What a station gains if the line leaves out this share of it."""
    return _worth(fit, line, s, step, min(max(1 - empty, 0.3), 1.0)) - s.worth


@inner
def weigh_pieces(fit: Fit, line: Record, count: int, step: float) -> None:
    """Give each station its worth, and what it adds as a first or last one."""
    c, stations, line.unit = fit.constants[0], fit.stations, side_unit(fit, line.radius)
    line.earning = c.sureness * math.log((1 + c.least_belief) / (c.even_belief + c.least_belief))
    height = seen = squares = 1e-9
    for k in range(count):
        s, before, after = stations[k], stations[max(k - 1, 0)], stations[min(k + 1, count - 1)]
        s.evidence = max(s.seen - s.spill0 - s.spill1, 0.0) + before.spill1 + after.spill0
        s.full, height, seen = step * girth(fit, s.radius), height + s.height, seen + s.seen
        squares += s.evidence * min(s.evidence / s.full, 1.0)
    # The surer a line is, the more a lapse in it tells.
    line.absence = c.gap * min(squares / seen, 1.0) ** c.steadiness
    line.breaking = line.absence * math.log(1 + c.even_belief / c.least_belief)
    closed, dazzling = cap_worth(fit, line), glare(c.dazzle * height / seen)
    for s in stations[:count]:  # an axis may be missing, or lost beside a much brighter line
        cell = fit.raster.cells[index_of(fit.raster, place_of(s))]
        s.buried = cell == MISSING or cell > dazzling
    for k in range(count):
        s = stations[k]
        s.worth = _worth(fit, line, s, step, 1.0) + 2 * s.bridged * closed
        s.open = s.close = NEVER
        if 0 < k < count - 1 and s.low <= s.high:
            s.open = closed * _cap_at(fit, count, k, -1, step)
            s.open += _trimmed(fit, line, s, step, 0.5 + s.low / step)
            s.close = closed * _cap_at(fit, count, k, 1, step)
            s.close += _trimmed(fit, line, s, step, 0.5 - s.high / step)


@inner
def score_pieces(
    fit: Fit, line: Record, count: int, first: int, last: int, step: float, bends: float
) -> None:
    """Give a fitted line its tips, gain and support, and keep the claims between its tips."""
    c, claims, kept, body = (
        fit.constants[0],
        fit.claims[line.claim :],
        0,
        fit.stations[first : last + 1],
    )
    evidence = _trimmed(fit, line, body[0], step, 0.5 + body[0].low / step)
    evidence += _trimmed(fit, line, body[-1], step, 0.5 - body[-1].high / step)
    seen = shared = belief = 0.0
    for s in body:
        evidence, seen, shared = evidence + s.worth, seen + s.seen, shared + s.shared
        belief += min(s.evidence / s.full, 1.0)
    for n in range(line.claims):
        if first <= claims[n].station <= last:
            claims[kept].mark, claims[kept].value, kept = claims[n].mark, claims[n].value, kept + 1
    line.claims, line.tip0, line.tip1, line.taken = kept, line.start, line.stop, min(shared, seen)
    line.cap0, line.cap1 = _cap_at(fit, count, first, -1, step), _cap_at(fit, count, last, 1, step)
    line.strength = max(belief / len(body), 0.5)
    if line.stop - line.start > 3 * line.radius + _SHORTEST:
        own = seen / (seen + shared + 1e-9)  # a line's double gets nothing for its tips
        line.gain = evidence + own * (line.cap0 + line.cap1) * cap_worth(fit, line)
        line.gain -= line.unit * (side_price(fit, line) + bends)
        line.support = evidence / line.unit - c.doubt_per_bend * bends
        line.support += c.doubt_per_flaw * (belief / len(body) - 0.5)
