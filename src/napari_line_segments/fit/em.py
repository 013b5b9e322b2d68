"""EM for one line with the others held still: survey it, choose its ends, and fit it again."""

import math

import numpy as np

from ..core.kernels import inline, inner
from ..core.vectors import moved, square_to
from .pieces import score_pieces, weigh_pieces
from .scatter import fit_rate, scatter_price, score_scatter, weigh_scatter
from .sides import cap_worth, score_sides, side_price, side_tolerance, weigh_sides
from .smoothing import refit
from .state import NEVER, Fit, Record, is_grey, is_mask
from .stations import set_stations, way_out
from .survey import survey
from .unseen import STRIDE, is_near_ink

WIDEST_SCATTER = 4.0  # sigma on a mask, in pixels; a wider one would be a patch of the clutter
_LOOK = 6.0  # spacings of its points that a scatter looks ahead at least


@inline
def price_of(fit: Fit, line: Record) -> float:
    """What a line costs, in the unit of gains."""
    return line.unit * (scatter_price(fit, line) if line.scatter else side_price(fit, line))


@inner
def _worth_a_look(fit: Fit, line: Record, end: int, most: float) -> float:
    """How far beyond an end there are marks that the line might reach."""
    if line.smoothing > 0 or line.scatter:
        return most
    place, out, radius = way_out(fit, line, end)
    patience = max(1.4 * (4 + radius) / line.strength**3, fit.head[0].max_gap + 2 * radius + 3)
    far, last, across = 0.0, 0.0, square_to(out)
    while far < most and far - last < patience:
        far += 4 * STRIDE + 0.3 * radius
        if is_near_ink(fit, moved(place, out, far), across, 0.5 * radius + 0.4 + 0.02 * far):
            last = far
    return last


@inner
def _plan(fit: Fit, line: Record) -> tuple[float, float, int, int, int]:
    """The step, how far the line may grow, and how many stations go before, on and after it."""
    c, length, width = fit.constants[0], line.stop - line.start, 2 * line.radius
    if line.scatter:
        step, look = 1.5 * max(line.sigma, 1 / line.rate), _LOOK / line.rate
        margin, reach = width + step, length
    else:
        step, look = (
            max(c.step * math.sqrt(1 + length / c.step_length), c.step_per_width * width),
            c.look,
        )
        margin, reach = 0.7 * width + 1 + step, 2 * length
    reach = look + width + max(fit.head[0].max_gap, 0.0) + (c.ahead * line.smoothing or reach)
    before = margin + (_worth_a_look(fit, line, 0, reach) if line.grow0 else 0.0)
    after = margin + (_worth_a_look(fit, line, 1, reach) if line.grow1 else 0.0)
    step = max(step, 2 * (before + length + after) / len(fit.stations))
    body = int(length / step / 2) * 2 + 1  # odd, so that no mark in the middle falls on a tie
    step = max(length / body, 0.7 * step)
    line.start -= (body * step - length) / 2
    return step, reach, int(before / step) + 1, body, int(after / step) + 1


@inner
def _best_end(stations: np.ndarray, middle: int, side: int, price: float) -> int:
    """Where to stop, given that what lies further on could be other lines at this price."""
    inside, rest, end = NEVER, 0.0, -1
    for k in range(len(stations) - 1 if side > 0 else 0, middle - side, -side):
        s = stations[k]
        opening, closing = (s.open, s.close) if side > 0 else (s.close, s.open)
        if closing + rest > inside:
            inside, end = closing + rest, k
        inside += s.worth
        rest = max(rest, inside + opening - price)
    return end


@inner
def _best_station(stations: np.ndarray, first: int, stop: int) -> tuple[int, float]:
    """The station in the best part of a stretch, or -1 if it has no marks; and its whole worth."""
    best, most, total = -1, NEVER, 0.0
    for k in range(first, stop):
        worth = stations[k - 1].worth + 1.1 * stations[k].worth + stations[k + 1].worth
        total += stations[k].worth
        if worth > most and stations[k].open > NEVER:
            best, most = k, worth
    return best, total


@inner
def _find_weakest(line: Record, body: np.ndarray, step: float, price: float) -> None:
    """Note where a cut would lose least, with a piece of some length on either side."""
    line.slack, line.weakest, saved, since = -NEVER, 0.0, NEVER, 0
    for k in range(1, len(body)):
        saved -= body[k - 1].worth
        if body[k - 1].close > saved and k * step > 2 * line.radius:
            saved, since = body[k - 1].close, k
        if price - saved - body[k].open < line.slack and (len(body) - k) * step > 2 * line.radius:
            line.slack, line.weakest = price - saved - body[k].open, (since + k + 1) * step / 2


@inner
def settle(fit: Fit, line: Record, rounds: int, held: int, to_beat: float) -> float:
    """Fit the newest line to the marks that are free, list its claims, and give its gain.

    For the first `held` rounds its ends stay, and it looks for its sides further afield. It is
    given up if even then it falls well short of the gain `to_beat`.
    """
    stations, head, price = fit.stations, fit.head[0], 0.0
    line.gain, line.claim, line.claims, line.cap0, line.taken = NEVER, head.claims, 0, 0.0, 0.0
    for round_ in range(rounds * (3 if line.scatter else 1)):
        if not line.stop - line.start > 0 or (
            line.scatter and is_mask(fit) and line.sigma > WIDEST_SCATTER
        ):
            return NEVER
        step, reach, before, body, after = _plan(fit, line)
        count, rate, width = before + body + after, line.rate, 2 * line.radius
        tolerance = line.sigma if line.scatter else side_tolerance(fit, line)
        if round_ == 0 and held and not line.scatter:
            tolerance = max(tolerance, 1.2 + fit.constants[0].held_tolerance * width)
        set_stations(fit, line, step, before, count)
        survey(fit, line, step, count, tolerance)
        if line.scatter:
            weigh_scatter(fit, count, step)
        elif is_grey(fit):
            weigh_pieces(fit, line, count, step)
        else:
            weigh_sides(fit, line, count, step, before, before + body)
        middle, worth = _best_station(stations, before, before + body)
        if middle < 0 or (line.scatter and worth < 0):
            return NEVER
        if round_ < held and not line.scatter and worth + 2 * cap_worth(fit, line) < to_beat:
            return NEVER
        if round_ < held:
            first, last = before, before + body - 1
            stations[first].low, stations[last].high = -step / 2, step / 2
        else:
            price = price_of(fit, line)
            first = _best_end(stations[:count], middle, -1, price)
            last = _best_end(stations[:count], middle, 1, price)
        for k in (first - 1, last + 1):  # a node beyond each end, which has no say
            s = stations[k]
            s.seen = s.bu = s.bv = s.pu = s.pv = s.swell = s.square = s.clump = s.clumping = 0.0
        rim = 0.2 / rate if line.scatter and round_ >= held else 0.0
        line.start = step + stations[first].low - rim
        line.stop = (last - first + 1) * step + stations[last].high + rim
        shape = fit_rate(fit, line, stations[first - 1 : last + 2], step) if line.scatter else 0.0
        bends, shift = refit(fit, line, stations[first - 1 : last + 2], step)
        if round_ + 1 < min(held, 2) or round_ + 1 == held:
            continue
        grown0 = (before - 0.5 - first) * step - stations[first].low
        grown1 = (last - before - body + 0.5) * step + stations[last].high
        if line.scatter:
            least = max(0.5 * line.sigma, 0.3 / rate)
            moving = shift > 5 * head.tolerance * tolerance or abs(line.rate / rate - 1) > 0.1
            moving |= shape > 0 and round_ == 0
        else:
            # A straight line that hardly moved has seen all that there is, short of its reach.
            least = (
                0.6 * reach
                if line.smoothing == 0 and shift < 0.25 * tolerance
                else fit.constants[0].growth * (1 + 0.15 * width)
            )
            moving = (
                shift > fit.constants[0].settled * head.tolerance * tolerance
                or side_tolerance(fit, line) > 1.25 * tolerance
            )
        anew = moving and round_ >= held and (round_ == 0 or line.scatter)
        line.grow0, line.grow1 = anew or grown0 > least, anew or grown1 > least
        if not (line.grow0 or line.grow1 or moving):
            break
    _find_weakest(line, stations[first : last + 1], step, price)
    if line.scatter:
        score_scatter(fit, line, first, last, step, tolerance, bends + shape)
    elif is_grey(fit):
        score_pieces(fit, line, count, first, last, step, bends)
    else:
        score_sides(fit, line, count, first, last, step, bends)
    return line.gain
