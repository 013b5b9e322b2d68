"""Proposals to join, split and swap lines. Each looks only at lines that it has not yet seen."""

import math
from typing import TypeAlias

import numpy as np

from ..core.grid import Grid, gather, grid_like, room_for
from ..core.kernels import inline, inner, kernel
from ..core.vectors import (
    Vector,
    between,
    dot,
    minus,
    moved,
    norm,
    point,
    project,
    scaled,
    square_to,
    unit,
)
from .drafts import bridge
from .em import price_of
from .sides import cap_worth
from .state import (
    JOIN,
    MOVE,
    REACH,
    REFIT,
    REMATCH,
    SPLIT,
    SWAP,
    WIDEN,
    Fit,
    Record,
    dims_of,
    place_of,
)
from .stations import end_at, node_at, way_out
from .unseen import girth, is_near_ink

Piece: TypeAlias = tuple[int, float, float]  # a line, and from where to where along it
NOTHING = (-1, 0.0, 0.0)


@inner
def propose(
    move: Record, kind: int, cost: float, i: int, j: int, pieces: tuple[Piece, Piece, Piece, Piece]
) -> None:
    move.kind, move.cost, move.lines[0], move.lines[1] = kind, cost, i, j
    move.held = kind in (SWAP, WIDEN, REACH)
    for k in range(4):
        move.pieces[k, 0], move.pieces[k, 1], move.pieces[k, 2] = pieces[k]


@inline
def _whole(fit: Fit, j: int) -> Piece:
    return j, fit.lines[j].start, fit.lines[j].stop


@inline
def _reversed(piece: Piece) -> Piece:
    return piece[0], piece[2], piece[1]


@inline
def _up_to(fit: Fit, j: int, end: int, meeting: Vector) -> Piece:
    """A line from its far end to a little short of a place near one end, where it may be bent."""
    line = fit.lines[j]
    place, out, _ = way_out(fit, line, end)
    back = max(-dot(minus(meeting, place), out), 0.0) + 1.5 * line.radius + 0.7 * line.step
    back = min(back, 0.7 * (line.stop - line.start))
    return j, end_at(line, 1 - end), end_at(line, end) - (2 * end - 1) * back


@inline
def _mismatch(fit: Fit, head: Piece, tail: Piece) -> float:
    """How badly one piece runs on into another: by turning, stepping aside or changing width."""
    if min(head[0], tail[0]) < 0:
        return 0.0
    start, leaving, radius, _ = node_at(fit, fit.lines[head[0]], head[2])
    stop, arriving, other, _ = node_at(fit, fit.lines[tail[0]], tail[1])
    leaving = scaled(leaving, math.copysign(1.0, head[2] - head[1]))
    arriving = scaled(arriving, math.copysign(1.0, tail[2] - tail[1]))
    mean, step = (
        between(leaving, arriving, 0.5),
        (fit.lines[head[0]].step + fit.lines[tail[0]].step) / 2,
    )
    chord = unit(moved(minus(stop, start), mean, 1.3 * step))
    twist = 2 * norm(minus(scaled(mean, 1 / (norm(mean) + 1e-9)), chord))
    swell = abs(math.log((radius + step / 4) / (other + step / 4)))
    return norm(minus(leaving, arriving)) + fit.constants[0].twist * twist + swell


@inline
def _bend(fit: Fit, head: Piece, tail: Piece) -> float:
    """How far the inner ends of two pieces lie from the chord between their outer ends."""
    a, b = fit.lines[head[0]], fit.lines[tail[0]]
    start, stop = node_at(fit, a, head[1])[0], node_at(fit, b, tail[2])[0]
    axis, inner_a, inner_b = (
        unit(minus(stop, start)),
        node_at(fit, a, head[2])[0],
        node_at(fit, b, tail[1])[0],
    )
    return math.sqrt(max(project(inner_a, start, axis)[1], project(inner_b, start, axis)[1]))


@inline
def _is_wanted(fit: Fit, a: Record, b: Record, bend: float) -> bool:
    """Whether a join that bends so much could stay whole in the report, or show a small ring."""
    if min(a.stop - a.start, b.stop - b.start) < 4 * a.step and bend < a.step:
        return True
    return (
        fit.head[0].curved
        or bend < fit.constants[0].straight_bend * (a.step + a.radius + b.radius) / 2
    )


@inner
def _may_pay(fit: Fit, a: Record, end_a: int, b: Record, end_b: int, mismatch: float) -> bool:
    """Whether the price of a line might pay for the background between two ends, and the turn."""
    (start, leaving, _), (stop, meeting, _) = way_out(fit, a, end_a), way_out(fit, b, end_b)
    span, across, empty = norm(minus(stop, start)), square_to(leaving), 0
    if (
        a.scatter
        or b.scatter
        or span <= fit.head[0].max_gap + 2 * a.radius * (fit.head[0].max_gap > 0)
    ):
        return True
    looks, aside = int(span / (1 + 0.3 * a.radius)) + 1, 0.5 * a.radius + 0.6 + 0.03 * span
    for k in range(looks):
        place = bridge(start, leaving, stop, meeting, (k + 0.5) / looks)
        is_bypassed = a.radius < 1 and is_near_ink(fit, place, across, aside + 1)
        empty += not (is_bypassed or is_near_ink(fit, place, across, aside))
    cost = 0.5 * min(a.breaking, b.breaking, 5.0) * girth(fit, a.radius) * span * empty / looks
    caps = (a.cap1 if end_a else a.cap0) * cap_worth(fit, a) + (
        b.cap1 if end_b else b.cap0
    ) * cap_worth(fit, b)
    saved = fit.constants[0].hope * (price_of(fit, a) - caps / 3) + span * (1 - empty / looks)
    return cost + 5 * a.unit * mismatch**2 < saved


@kernel
def _laid(fit: Fit) -> np.ndarray:
    return np.array([j for j in range(fit.head[0].lines) if fit.lines[j].laid])


@inline
def _put(places: np.ndarray, n: int, place: Vector) -> None:
    for k in range(places.shape[1]):
        places[n, k] = place[3 - places.shape[1] + k]


@kernel
def joins(fit: Fit) -> np.ndarray:
    """Pairs of ends that face each other."""
    head, lines, laid = fit.head[0], fit.lines, _laid(fit)
    ends, is_new = np.empty((2 * len(laid), dims_of(fit))), np.empty(len(laid), np.bool_)
    for e in range(len(ends)):
        _put(ends, e, way_out(fit, lines[laid[e // 2]], e % 2)[0])
    for k, j in enumerate(laid):
        is_new[k], lines[j].retry = j >= head.joined or lines[j].retry, False
    (grid, order), near, head.joined = grid_like(fit.grid, ends), room_for(len(ends)), head.lines
    moves, count = np.empty(len(ends) + 8, MOVE), 0
    for e in range(len(ends)):
        i, a = laid[e // 2], lines[laid[e // 2]]
        (place, out, radius), grain = way_out(fit, a, e % 2), 2 / a.rate if a.scatter else 1.0
        reach = min(0.8 * (a.stop - a.start), 30 * grain + 10 * radius) + 6 * radius + 8 * grain
        reach = max(reach, 1.1 * head.max_gap + 2 * radius)
        for n in range(
            gather(grid, moved(place, out, 0.35 * reach), out, 0.65 * reach, reach / 2, near)
        ):
            f = order[near.indices[n]]
            j, b = laid[f // 2], lines[laid[f // 2]]
            if not (is_new[e // 2] or is_new[f // 2]) or (a.stop - a.start, i) <= (
                b.stop - b.start,
                j,
            ):
                continue
            meeting = between(place, point(ends, f), 0.5)
            first, second = (
                _up_to(fit, i, e % 2, meeting),
                _reversed(_up_to(fit, j, f % 2, meeting)),
            )
            cost = _mismatch(fit, first, second) + 0.6 * norm(minus(meeting, place)) / reach
            bend = _bend(fit, first, second)
            if (
                cost < fit.constants[0].turn
                and _is_wanted(fit, a, b, bend)
                and _may_pay(fit, a, e % 2, b, f % 2, cost)
            ):
                if count == len(moves):
                    moves = np.concatenate((moves, moves))
                propose(moves[count], JOIN, cost, i, j, (first, second, NOTHING, NOTHING))
                moves[count].held = a.smoothing + b.smoothing > 0 or bend > 0.3 * a.step
                moves[count].ends[0], moves[count].ends[1], count = e % 2, f % 2, count + 1
    return moves[:count]


@inner
def _kink(fit: Fit, line: Record) -> float:
    """Where a line bends far more sharply than elsewhere, or 0."""
    nodes, kink, most, squares = fit.nodes[line.first :], 0.0, 0.0, 0.0
    for k in range(1, (line.count - 1) * (line.smoothing > 0)):
        turn = minus(
            between(place_of(nodes[k - 1]), place_of(nodes[k + 1]), 0.5), place_of(nodes[k])
        )
        at, squares = k * line.step, squares + dot(turn, turn)
        if dot(turn, turn) > most and min(at - line.start, line.stop - at) > 3 * line.radius:
            kink, most = at, dot(turn, turn)
    return kink if most * line.count > fit.constants[0].kink * squares else 0.0


@kernel
def splits(fit: Fit) -> np.ndarray:
    """Cuts at a line's weakest place, and at a kink."""
    head, count = fit.head[0], 0
    moves = np.empty(2 * (head.lines - head.split), MOVE)
    for j in range(head.split, head.lines):
        line = fit.lines[j]
        is_weak = line.slack < fit.constants[0].split_margin * line.unit
        for at in (line.weakest * is_weak, _kink(fit, line) if line.laid else 0.0):
            if at > 0 and line.laid:
                longer, shorter = (j, line.start, at), (j, at, line.stop)
                if at - line.start < line.stop - at:
                    longer, shorter = shorter, longer
                propose(moves[count], SPLIT, -line.gain, j, j, (longer, NOTHING, shorter, NOTHING))
                count += 1
    head.split = head.lines
    return moves[:count]


@kernel
def refits(fit: Fit) -> np.ndarray:
    """Each line as it is, to be fitted again now that those it shares points with have moved."""
    laid = _laid(fit)
    moves = np.empty(len(laid), MOVE)
    for k, j in enumerate(laid):
        propose(
            moves[k], REFIT, fit.lines[j].gain, j, j, (_whole(fit, j), NOTHING, NOTHING, NOTHING)
        )
    return moves


@kernel
def _node_grid(fit: Fit) -> tuple[Grid, np.ndarray]:
    """The grid of the laid lines' nodes, and the line and the place in it of each."""
    laid, count = _laid(fit), 0
    for j in laid:
        count += fit.lines[j].count
    places, owners, count = np.empty((count, dims_of(fit))), np.empty((count, 2), np.int64), 0
    for j in laid:
        for k in range(0, fit.lines[j].count):
            _put(places, count, place_of(fit.nodes[fit.lines[j].first + k]))
            owners[count, 0], owners[count, 1], count = j, k, count + 1
    grid, order = grid_like(fit.grid, places)
    return grid, owners[order]


@inline
def _may_be_walls(a: Record, b: Record, cosine: float) -> bool:
    """Whether two lines could be the sides of one rod that has holes between them."""
    return abs(cosine) > 0.95 and a.radius + b.radius > 2.2 and not (a.scatter or b.scatter)


@inline
def _may_have_stolen(fit: Fit, i: int, j: int, here: float, there: float) -> bool:
    """Whether the older of two lines has a cap where they touch, which may be the other's."""
    older, at = (fit.lines[i], here) if i < j else (fit.lines[j], there)
    near = 1.5 * (fit.lines[i].radius + fit.lines[j].radius) + older.step
    cap = max(older.cap0 * (at - older.start < near), older.cap1 * (older.stop - at < near))
    if older.scatter or fit.lines[max(i, j)].scatter or cap < 0.2:
        return False
    return fit.lines[max(i, j)].taken > fit.constants[0].stolen * older.unit


@kernel
def _contacts(fit: Fit) -> list[tuple[float, int, int, float, float, float, float]]:
    """Where a new line touches another: how closely, the lines, the place along each, the cosine
    between them, and the length of the other that is in touch."""
    head, lines, (grid, owners) = fit.head[0], fit.lines, _node_grid(fit)
    near, found = room_for(len(owners)), [(0.0, 0, 0, 0.0, 0.0, 0.0, 0.0)]
    latest = np.zeros(head.lines, np.int64)
    for i in range(head.swapped, head.lines):
        a = lines[i]
        for k in range(1, (a.count + 1) * a.laid, 3):
            place, tangent, radius, _ = node_at(fit, a, k * a.step)
            for n in range(gather(grid, place, tangent, 1.5 * a.step, 2 * radius + a.step, near)):
                j, b = owners[near.indices[n], 0], lines[owners[near.indices[n], 0]]
                if j >= head.swapped and (a.radius, i) <= (b.radius, j):
                    continue
                here, there = k * a.step + near.along[n], owners[near.indices[n], 1] * b.step
                _, heading, other, _ = node_at(fit, b, there)
                apart = math.sqrt(near.across2[n]) / (radius + other + a.step / 4)
                cosine, last = dot(tangent, heading), found[latest[j]]
                if apart > (1.6 if _may_be_walls(a, b, cosine) else 1):
                    continue
                is_plain = a.smoothing + b.smoothing == 0 and abs(cosine) < 0.8
                if is_plain and not _may_have_stolen(fit, i, j, here, there):
                    continue
                is_far = abs(last[3] - here) > 13 * a.step + 10 * radius
                if latest[j] == 0 or last[1] != i or is_far:
                    latest[j], last = len(found), (2.0, i, j, 0.0, 0.0, 0.0, 0.0)
                    found.append(last)
                if apart < last[0]:
                    last = apart, i, j, here, there, cosine, last[6]
                found[latest[j]] = last[0], i, j, last[3], last[4], last[5], last[6] + b.step
    head.swapped = head.lines
    return found[1:]


@kernel
def swaps(fit: Fit) -> np.ndarray:
    """Where two lines touch, their four arms paired in the other ways; and where one runs along
    another or ends on it, both fitted again with the newer one first, or both as one."""
    contacts, c, count = _contacts(fit), fit.constants[0], 0
    moves = np.empty(4 * len(contacts), MOVE)
    for _, i, j, s, t, cosine, overlap in contacts:
        a, b = fit.lines[i], fit.lines[j]
        gap = (a.radius + b.radius) * min(1 / math.sqrt(1.02 - cosine * cosine), 4) + 0.3 * a.step
        head_a = (i, a.start, s - gap) if s - gap > a.start + a.radius else NOTHING
        tail_a = (i, s + gap, a.stop) if s + gap < a.stop - a.radius else NOTHING
        head_b = (j, b.start, t - gap) if t - gap > b.start + b.radius else NOTHING
        tail_b = (j, t + gap, b.stop) if t + gap < b.stop - b.radius else NOTHING
        now = _mismatch(fit, head_a, tail_a) + _mismatch(fit, head_b, tail_b)
        for _ in range(2 * (a.smoothing + b.smoothing > 0 or abs(cosine) >= 0.8)):
            one, other = _mismatch(fit, head_a, tail_b), _mismatch(fit, head_b, tail_a)
            pieces = (
                (head_a, tail_b, head_b, tail_a) if one > 0 else (head_b, tail_a, head_a, tail_b)
            )
            is_likely = 0 < max(one, other) < c.turn and one + other < now + c.swap_margin
            if is_likely and _is_wanted(fit, a, b, _bend(fit, pieces[0], pieces[1])):
                propose(moves[count], SWAP, one + other - now, i, j, pieces)
                count += 1
            head_b, tail_b = _reversed(tail_b), _reversed(head_b)
        runs_along = overlap > 0.6 * min(a.stop - a.start, b.stop - b.start)
        if runs_along or _may_have_stolen(fit, i, j, s, t):
            pieces = _whole(fit, max(i, j)), NOTHING, _whole(fit, min(i, j)), NOTHING
            propose(moves[count], REMATCH, 2 * c.turn, i, j, pieces)
            count += 1
            if runs_along and _may_be_walls(a, b, cosine):
                i, j = (i, j) if a.stop - a.start > b.stop - b.start else (j, i)
                propose(
                    moves[count], WIDEN, c.turn, i, j, (_whole(fit, i), NOTHING, NOTHING, NOTHING)
                )
                count += 1
    return moves[:count]
