"""Which segment of one frame is which of the next.

A jet keeps its axis and its foot while its tip races along that axis, so midpoints are no guide.
Each open track is compared with the segments near its last one, and all are matched at once.
"""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import min_weight_full_bipartite_matching
from scipy.spatial import KDTree

from ..core.ends import lengths_of
from .result import Series

NEW = -1

# Changes from one frame to the next that each cost as much. Distances are in girths: a
# segment's width and a pixel on each side.
_ASIDE = 0.6
_FOOT_ALONG, _FOOT_SHARE = 1.0, 0.1  # and that share of the length
_TIP_SHARE = 0.5
_TURN = np.radians(5)
_LOG_GIRTH = 0.25
_MISSED = np.log(4)  # the cost of going unseen in a frame, as if one time in four
_LIMIT = 4.5  # the cost at which a link is no better than none


def relink(series: Series, links: np.ndarray, next_track: int, max_missed: int) -> np.ndarray:
    """Rows of (frame, id, track): those of `links` that still exist, and one for each new segment
    that shows. New tracks are numbered from `next_track`, in order of appearance."""
    results = series.frames.values()
    frames = np.repeat(list(series.frames), [len(result.ids) for result in results])
    ids, shown, segments, widths = (
        np.concatenate([getattr(result, name) for result in results])
        for name in ("ids", "shown", "segments", "widths")
    )
    known = {(frame, number): track for frame, number, track in links.tolist()}
    keys = zip(frames.tolist(), ids.tolist(), strict=True)
    tracks = np.array([known.get(key, NEW) for key in keys], int)
    if (shown & (tracks == NEW)).any():
        ends, clock = segments * series.spacing, frames // series.stride
        girths = widths + 2 * max(result.pixel_size for result in results)

        def extend(rows: np.ndarray, clock: np.ndarray) -> np.ndarray:
            return _link(clock[rows], ends[rows], girths[rows], tracks[rows], max_missed)

        rows, last = np.flatnonzero(shown | (tracks != NEW)), tracks.max()
        if last != NEW:  # Going backwards, a segment can join a track that starts after it.
            earlier = extend(rows[::-1], -clock)[::-1]
            tracks[rows] = np.where(earlier > last, NEW, earlier)
        found = extend(rows, clock)
        tracks[rows] = np.where(found > last, found - last - 1 + next_track, found)
    return np.column_stack([frames, ids, tracks]).compress(tracks != NEW, axis=0)


def _link(
    frames: np.ndarray, ends: np.ndarray, girths: np.ndarray, given: np.ndarray, max_missed: int
) -> np.ndarray:
    """A track for each of n segments, which come in order of `frames`.

    Those whose `given` track is NEW join an open track or start one; the rest keep theirs.
    """
    tracks, next_track = given.copy(), given.max(initial=-1) + 1
    drifts = np.zeros((len(frames), ends.shape[2]))  # of each track's foot, per frame
    turns = np.cumsum(np.diff(frames, prepend=0) != 0)  # a blank frame tells against no track
    last = np.empty(0, int)  # the latest segment of each open track
    for here in np.split(np.arange(len(frames)), np.flatnonzero(np.diff(frames)) + 1):
        if not len(here):
            continue
        last = last[frames[here[0]] - frames[last] <= max_missed + 1]
        old, new = last[~np.isin(tracks[last], tracks[here])], here[tracks[here] == NEW]
        if len(old) and len(new):
            steps = frames[here[0]] - frames[old]
            expected = ends[old] + (steps[:, None] * drifts[old])[:, None]
            i, j = _neighbours(expected, ends[new], girths[old] * steps)
            costs, misses = _costs(
                expected[i], ends[new[j]], girths[old[i]], girths[new[j]], steps[i]
            )
            costs += _MISSED * (turns[here[0]] - turns[old[i]] - 1)
            chosen = _matched(i, j, costs, len(old), len(new))
            i, j = i[chosen], j[chosen]
            tracks[new[j]] = tracks[old[i]]
            drifts[new[j]] = drifts[old[i]] + 0.3 * misses[chosen] / steps[i, None]
        born = here[tracks[here] == NEW]
        tracks[born] = next_track + np.arange(len(born))
        next_track += len(born)
        last = np.concatenate([last[~np.isin(tracks[last], tracks[here])], here])
    return tracks


def _neighbours(old: np.ndarray, new: np.ndarray, girths: np.ndarray) -> tuple[np.ndarray, ...]:
    """The pairs in which an end of the new segment is near an end of the old."""
    reach = 4 * girths + lengths_of(old) / 2
    dims = old.shape[2]
    near = KDTree(new.reshape(-1, dims)).query_ball_point(old.reshape(-1, dims), reach.repeat(2))
    i = np.repeat(np.arange(len(near)) // 2, [len(found) for found in near])
    return np.divmod(np.unique(i * len(new) + np.concatenate(near).astype(int) // 2), len(new))


def _costs(
    old: np.ndarray, new: np.ndarray, before: np.ndarray, after: np.ndarray, steps: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The cost of each link, and how far the foot is to the side of where it was expected."""
    spans = np.stack([old[:, 1] - old[:, 0], new[:, 1] - new[:, 0]])
    lengths = np.linalg.norm(spans, axis=2).clip(1e-12)
    axes = spans / lengths[..., None]
    cosines = np.einsum("nd,nd->n", *axes)
    moves = np.where(cosines[:, None, None] < 0, new[:, ::-1], new) - old
    # The longer segment has the surer axis, and the end that moves less along it is the foot.
    axis = np.where((lengths[0] > lengths[1])[:, None], *axes)
    along = np.einsum("ned,nd->ne", moves, axis)
    foot, rows = np.abs(along).argmin(axis=1), np.arange(len(old))
    aside = moves[rows, foot] - along[rows, foot, None] * axis
    girth, spread, longer = (before + after) / 2, np.sqrt(steps), lengths.max(axis=0)
    turn = np.arccos(np.abs(cosines).clip(max=1))
    changes = [
        np.linalg.norm(aside, axis=1) / (_ASIDE * girth * spread),
        along[rows, foot] / ((_FOOT_ALONG * girth + _FOOT_SHARE * longer) * spread),
        along[rows, 1 - foot] / (_TIP_SHARE * longer * spread),
        turn / np.hypot(_TURN * spread, girth / lengths.min(axis=0) / 4),
        np.log(after / before) / _LOG_GIRTH,
    ]
    # The tails are heavy, since a detection can be far out in one respect alone.
    return 2.5 * np.log1p(np.square(changes) / 4).sum(axis=0), aside


def _matched(i: np.ndarray, j: np.ndarray, costs: np.ndarray, olds: int, news: int) -> np.ndarray:
    """Which pairs are in the cheapest matching, where a track may also go without at the limit."""
    good, each = costs < _LIMIT, np.arange(olds)
    weights = 1 + np.append(costs[good], np.full(olds, _LIMIT))  # a zero would be no edge
    places = np.append(i[good], each), np.append(j[good], news + each)
    _, partners = min_weight_full_bipartite_matching(
        csr_array((weights, places), (olds, news + olds))
    )
    return np.flatnonzero(partners[i] == j)
