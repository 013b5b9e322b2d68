"""Proposals to lead an open end on, round a bend or over a crossing, to outline that is free."""

import math

import numpy as np

from ..core.grid import gather
from ..core.kernels import inner, kernel
from ..core.raster import is_filled
from ..core.vectors import Vector, dot, minus, moved, norm, point, scaled, unit
from .sides import side_tolerance
from .splices import NOTHING, Piece, propose
from .state import MOVE, REACH, Fit, Record, is_grey, normal_of
from .stations import node_at

_MOST = 96  # marks that vote


@kernel
def reaches(fit: Fit) -> np.ndarray:
    """Each end led on; and a curve parted at a fork, where each part may lead on to a stub."""
    head, c, votes, count = fit.head[0], fit.constants[0], np.empty((_MOST, 8)), 0
    moves = np.empty(8, MOVE)
    for j in range(head.reached, head.lines):
        line, first = fit.lines[j], 0
        if not line.laid or line.scatter:
            continue
        if count + line.count + 2 > len(moves):
            moves = np.concatenate((moves, np.empty(count + line.count, MOVE)))
        back = min(line.radius + line.step, (line.stop - line.start) / 2)
        for piece in (j, line.start, line.stop - back), (j, line.stop, line.start + back):
            support = _offer(fit, moves[count], piece, NOTHING, votes)
            count += support > c.least_reach * line.unit
        for k in range(1, (line.count - 1) * (line.smoothing > 0) * head.curved):
            if fit.nodes[line.first + k].seen > c.hidden:
                if first > 1 and k > first + 1:
                    before, after = (
                        (j, line.start, first * line.step),
                        (j, line.stop, k * line.step),
                    )
                    support = _offer(fit, moves[count], before, after, votes)
                    count += support > c.fork * line.unit
                first = k
    head.reached = head.lines
    return moves[:count]


@inner
def _offer(fit: Fit, move: Record, one: Piece, other: Piece, votes: np.ndarray) -> float:
    """Propose that one or two pieces of a line each reach on. Gives the outline that they gain."""
    line, total = fit.lines[one[0]], 0.0
    for k in range(1 + (other[0] >= 0)):
        _, far, at = other if k else one
        start, tangent, radius, _ = node_at(fit, line, at)
        leaving = scaled(tangent, math.copysign(1.0, at - far))
        listed = _list_votes(fit, start, leaving, radius, votes)
        support, tip = _best_arc(fit, line, start, leaving, votes[:listed])
        move.tips[k, 0], move.tips[k, 1], move.tips[k, 2] = tip
        total += support
    propose(move, REACH, -total, one[0], one[0], (one, NOTHING, other, NOTHING))
    return total


@inner
def _list_votes(fit: Fit, start: Vector, leaving: Vector, radius: float, votes: np.ndarray) -> int:
    """Each free mark ahead asks for the axis to pass a radius behind it.

    Its row is how far ahead that is, the way aside, and its normal, scaled by its weight.
    """
    half, count, behind = 10 + 4 * radius, 0, 0.0 if is_grey(fit) else radius
    for n in range(gather(fit.grid, moved(start, leaving, half), leaving, half, half, fit.near)):
        i = fit.near.indices[n]
        mark = fit.marks[i]
        if mark.signal > 0 or mark.size * mark.firmness < 0.5 or count == len(votes):
            continue
        offset = minus(moved(point(fit.grid.points, i), normal_of(mark), -behind), start)
        ahead = dot(offset, leaving)
        aside = moved(offset, leaving, -ahead)
        if ahead > radius + 2 and norm(aside) < fit.constants[0].reach_turn * ahead:
            row, count = votes[count], count + 1
            row[0], row[7] = ahead, mark.size * mark.firmness
            row[1], row[2], row[3] = aside
            row[4], row[5], row[6] = normal_of(mark)
    return count


@inner
def _best_arc(
    fit: Fit, line: Record, start: Vector, leaving: Vector, votes: np.ndarray
) -> tuple[float, Vector]:
    """The outline along the best parabola through a vote, less its price; and that vote's place."""
    best, tip, tolerance = 0.0, (np.nan, np.nan, np.nan), side_tolerance(fit, line)
    for vote in votes:
        ahead, aside = vote[0], (vote[1], vote[2], vote[3])
        support, bend = -line.unit * 4 * dot(aside, aside) / ahead**2, scaled(aside, 1 / ahead**2)
        for other in votes:
            miss = moved((other[1], other[2], other[3]), bend, -(other[0] ** 2))
            if other[0] < ahead + tolerance and dot(miss, miss) < tolerance**2:
                facing = dot(
                    (other[4], other[5], other[6]), unit(moved(leaving, bend, 2 * other[0]))
                )
                is_side_or_cap = abs(facing) < 0.6 or (facing > 0 and other[0] > ahead - tolerance)
                agrees = abs(facing) > 0.93 if is_grey(fit) else is_side_or_cap
                support += other[7] * agrees * (1 - dot(miss, miss) / tolerance**2)
        looks, k = math.ceil(ahead / 1.5), 0
        while support > best and k < looks:
            far, k = ahead * (k + 0.5) / looks, k + 1
            place = moved(moved(start, leaving, far), bend, far * far)
            support -= 3 * line.absence * (not is_filled(fit.raster, place))
        if support > best:
            best, tip = support, moved(moved(start, leaving, ahead), aside, 1.0)
    return best, tip
