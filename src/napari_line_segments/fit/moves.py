"""Every change to the set of lines. Proposals only propose: here the score accepts or refuses."""

import math

import numpy as np

from ..core.kernels import inline, inner, kernel
from ..core.vectors import point
from .drafts import draft_from_seed, draft_splice, reach_to, take_in
from .em import settle
from .sides import side_doubt
from .state import JOIN, NEVER, REACH, REMATCH, SPENT, WIDEN, Fit, Record, claimed, is_mask

_WORK = 500_000  # stations that one call surveys, so that a run can be stopped between calls
_BIRTH_ROUNDS, _MOVE_ROUNDS = 8, 2
_LEAST_GAIN = 0.5  # nats that a move must add
_LEAST_SUPPORT = 4.0  # nats; caps alone do not give birth


@inner
def _lay(fit: Fit, j: int, laid: bool) -> None:
    """Lay a line on its marks, or lift it. Where lines share points, its gain is found anew."""
    line = fit.lines[j]
    line.laid = laid
    if is_mask(fit):
        for claim in fit.claims[claimed(line)]:
            mark = fit.marks[np.uint64(claim.mark)]
            mark.signal, mark.inside = (j + 1) * laid, claim.value < 0.3 and not line.scatter
        return
    line.gain = -line.cost
    for claim in fit.claims[claimed(line)]:
        mark = fit.marks[np.uint64(claim.mark)]
        others = mark.signal if laid else max(mark.signal - claim.value, 0.0)
        mark.signal = others + claim.value * laid
        line.gain += math.log(1 + claim.value / (others + mark.clutter))
    line.support = line.gain


@inner
def _keep_newest(fit: Fit) -> None:
    head, line = fit.head[0], fit.lines[fit.head[0].lines]
    _lay(fit, head.lines, True)
    line.waiting0, line.waiting1, line.retry, line.died = -1, -1, False, False
    head.lines, head.nodes, head.claims = (
        head.lines + 1,
        head.nodes + line.count,
        head.claims + line.claims,
    )


@inline
def _may_go_on(fit: Fit, started: int) -> bool:
    """Whether the pools have room for two more lines of any size, and this call has time."""
    head = fit.head[0]
    return (
        head.work - started < _WORK
        and head.lines + 2 < len(fit.lines)
        and head.nodes + 2 * len(fit.stations) < len(fit.nodes)
        and head.claims + 2 * len(fit.near.indices) < len(fit.claims)
    )


@inline
def _mark_tried(fit: Fit, line: Record, only_inside: bool) -> None:
    is_round = line.gain == NEVER and line.cap0 > 0.8 and line.cap1 > 0.8  # too stubby for a line
    for claim in fit.claims[claimed(line)]:
        mark = fit.marks[np.uint64(claim.mark)]
        if claim.value > 0.5 and (mark.inside or not only_inside):
            mark.tried = SPENT if mark.tried else line.radius
        mark.round |= is_round


@kernel
def births(fit: Fit, seeds: np.ndarray) -> int:
    """Grow seeds in turn, and lay the lines that pay. Gives how many seeds it got through.

    A long side inside another line may take that line's place.
    """
    head, started = fit.head[0], fit.head[0].work
    for n in range(len(seeds)):
        seed, rival, mark = seeds[n], -1, fit.marks[seeds[n].mark]
        if seed.mark >= 0:
            rival = int(mark.signal) - 1
            may_oust = rival < 0 or (mark.inside and seed.half > fit.lines[rival].radius + 2)
            is_short = seed.half < fit.constants[0].second_try
            if mark.tried == SPENT or (mark.tried and is_short) or not may_oust:
                continue
        if not _may_go_on(fit, started):
            return n
        line = fit.lines[head.lines]
        has_width = draft_from_seed(fit, line, seed)
        if seed.mark >= 0:
            failed, mark.tried = mark.tried, SPENT
            if not has_width or 0.75 < failed / line.radius < 1.33:
                continue
        if rival >= 0:
            _lay(fit, rival, False)
        gain = settle(fit, line, _BIRTH_ROUNDS, 0, NEVER)
        # What older lines have taken of its sides, it may yet win back in a rematch.
        hope = fit.constants[0].rematch * line.earning * line.taken if rival < 0 < line.taken else 0
        is_supported = line.scatter or line.support + hope / line.unit > _LEAST_SUPPORT
        if is_supported and gain + hope > (fit.lines[rival].gain if rival >= 0 else 0):
            _keep_newest(fit)
            head.changes += 1
        elif not line.scatter:
            _mark_tried(fit, line, rival >= 0)
            if rival >= 0:
                _lay(fit, rival, True)
    return len(seeds)


@inner
def _must_wait(fit: Fit, move: Record) -> bool:
    """Whether a join must wait for the next sweep, since a better one for either end had to."""
    a, b, sweep = fit.lines[move.lines[0]], fit.lines[move.lines[1]], fit.head[0].sweep
    waits = (a.waiting1 if move.ends[0] else a.waiting0) == sweep
    if waits or (b.waiting1 if move.ends[1] else b.waiting0) == sweep:
        a.retry = True
        return True
    return False


@inner
def _take_ends(fit: Fit, move: Record) -> None:
    for k in range(2 * (move.kind == JOIN)):
        line = fit.lines[move.lines[k]]
        if move.ends[k] == 0:
            line.waiting0 = fit.head[0].sweep
        else:
            line.waiting1 = fit.head[0].sweep


@kernel
def attempt(fit: Fit, moves: np.ndarray) -> int:
    """Replace one line or two with splices of their pieces, wherever that raises the score.

    A line of negative gain is worth no less than none. Gives how many moves it got through.
    """
    head, lines, started = fit.head[0], fit.lines, fit.head[0].work
    for n in range(len(moves)):
        move = moves[n]
        i, j = move.lines[0], move.lines[1]
        if move.kind == JOIN and _must_wait(fit, move):
            continue
        if not (lines[i].laid and lines[j].laid):
            _take_ends(fit, move)
            continue
        if not _may_go_on(fit, started):
            return n
        old, new, pools = NEVER, NEVER, (head.lines, head.nodes, head.claims)
        for k in move.lines[: 1 + (i != j)]:
            _lay(fit, k, False)
            old = max(old + lines[k].gain, old, lines[k].gain)
        for k in range(0, 4, 2):
            line, is_last = lines[head.lines], max(move.pieces[2, 0], move.pieces[3, 0]) < 0
            if draft_splice(fit, line, move.pieces[k], move.pieces[k + 1]):
                if move.kind == WIDEN:
                    take_in(fit, line, lines[j])
                if move.kind == REACH and not math.isnan(move.tips[k // 2, 0]):
                    reach_to(fit, line, point(move.tips, k // 2))
                to_beat = old if is_last else NEVER
                gain = settle(fit, line, _MOVE_ROUNDS + move.held, move.held, to_beat)
                if k == 0 and move.kind == REMATCH and gain < lines[max(i, j)].gain + line.unit:
                    break  # the other would only get back what it had
                if gain > NEVER:
                    new = max(new + gain, new, gain)
                    _keep_newest(fit)
        if new > old + _LEAST_GAIN * lines[i].unit:
            _take_ends(fit, move)
            head.changes += 1
            continue
        for k in range(pools[0], head.lines):
            _lay(fit, k, False)
        head.lines, head.nodes, head.claims = pools
        for k in move.lines[: 1 + (i != j)]:
            _lay(fit, k, True)
    return len(moves)


@inline
def excess_support(fit: Fit, line: Record) -> float:
    """The nats by which a line beats the best that clutter would give in as many false alarms."""
    return line.support if line.scatter else line.support - side_doubt(fit, line)


@kernel
def lay(fit: Fit, which: np.ndarray, laid: bool) -> None:
    """Lay lines, or lift them and free their marks to seed others."""
    for j in which:
        _lay(fit, j, laid)
        for claim in fit.claims[claimed(fit.lines[j])]:
            fit.marks[claim.mark].tried *= laid


@kernel
def restore(fit: Fit, lifted: np.ndarray) -> None:
    """Lay lifted lines again, unless the newer ones that took their marks gain more."""
    lines, owed = fit.lines, np.zeros(fit.head[0].lines + 1)
    for j in lifted:
        for claim in fit.claims[claimed(lines[j])]:
            owed[int(fit.marks[claim.mark].signal)] += max(lines[j].gain, 0) / lines[j].claims
    for j in range(len(owed) - 1):
        if owed[j + 1] > 0 and fit.constants[0].owed * owed[j + 1] > lines[j].gain:
            _lay(fit, j, False)
    for j in lifted:
        taken = 0.0
        for claim in fit.claims[claimed(lines[j])]:
            taken += fit.marks[claim.mark].signal
        if taken == 0:
            _lay(fit, j, True)


@kernel
def deaths(fit: Fit) -> None:
    """Take away the lines that do not pay their price, or that clutter could have made."""
    for j in range(fit.head[0].lines):
        line = fit.lines[j]
        if line.laid and not is_mask(fit):
            _lay(fit, j, False)
            _lay(fit, j, True)
        if line.laid and min(line.gain, excess_support(fit, line)) <= 0:
            _lay(fit, j, False)
            _mark_tried(fit, line, False)
            line.died = True
            fit.head[0].changes += 1
