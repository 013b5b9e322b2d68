"""The pieces that overlapping tiles found become whole segments.

Two pieces are of one object if they coincide where both tiles could see them. Each is then
believed only in its own tile's core, well away from the edge at which the tile cut it off.
Lengths here are scaled by the spacing, and a box is a (2, D) pair of corners.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from ..core.ends import axis_of, lengths_of, project

_LEAST_OVERLAP = 0.6  # of the longer of two pieces, as far as both tiles see them
_BOW, _MOST_BOW = 0.01, 2  # how far a piece may stray from its object: of its length; in pixels


class Pieces(NamedTuple):
    """What is known of k segments, each measured as in a Detection."""

    ends: np.ndarray  # (k, 2, D)
    widths: np.ndarray
    significance: np.ndarray
    angle_errors: np.ndarray
    position_errors: np.ndarray

    def take(self, which: np.ndarray) -> "Pieces":
        return Pieces(*(values[which] for values in self))


class View(NamedTuple):
    """A tile answers for its `core`, and found its `pieces` in the wider `window`."""

    core: np.ndarray
    window: np.ndarray
    pieces: Pieces


def stitch(views: Sequence[View], slack: np.ndarray, pixel: float) -> tuple[Pieces, np.ndarray]:
    """The whole segments, and for the views' pieces in turn, the one that each is part of or -1.

    A piece is still believed `slack` beyond its core, so that an object on a seam is seen twice.
    """
    pieces = Pieces(*map(np.concatenate, zip(*(view.pieces for view in views), strict=True)))
    counts = [len(view.pieces.widths) for view in views]
    cores = np.repeat([view.core for view in views], counts, axis=0)
    beyond = slack + pieces.widths[:, None] / 2
    trusted, shares = _clipped(pieces.ends, cores[:, 0] - beyond, cores[:, 1] + beyond)
    inner = _clipped(pieces.ends, cores[:, 0] + 2 * beyond, cores[:, 1] - 2 * beyond)[1] == 1
    places = np.split(np.arange(len(shares)), np.cumsum(counts)[:-1])
    at_seams = [rows[(shares[rows] > 0) & ~inner[rows]] for rows in places]
    links = [np.empty((2, 0), int)]
    for a, b, box in _overlaps(np.array([view.window for view in views])):
        i, j = _partners(pieces.take(at_seams[a]), pieces.take(at_seams[b]), box, pixel)
        links.append(np.array([at_seams[a][i], at_seams[b][j]]))
    pairs = np.hstack(links)
    graph = coo_array((np.ones(pairs.shape[1]), tuple(pairs)), (len(shares), len(shares)))
    groups = connected_components(graph, directed=False)[1]

    # A piece with no partner stands as it is, if its tile had the best view of it.
    alone, middles = np.bincount(groups)[groups] == 1, pieces.ends.mean(axis=1)
    kept = ~alone | ((middles >= cores[:, 0]) & (middles < cores[:, 1])).all(axis=1)
    owners = np.full(len(kept), -1)
    _, first, owners[kept] = np.unique(groups[kept], return_index=True, return_inverse=True)
    whole = pieces.take(np.flatnonzero(kept)[first])
    rows, parts_of = np.unique(owners[~alone], return_inverse=True)
    joints = _joined(pieces.take(~alone), trusted[~alone], shares[~alone], parts_of)
    for values, joint in zip(whole, joints, strict=True):
        values[rows] = joint
    return whole, owners


def _overlaps(windows: np.ndarray) -> list[tuple[int, int, np.ndarray]]:
    """The pairs of boxes that overlap, each with the box that they share."""
    sides = np.ptp(windows, axis=1).max(axis=0)
    near = KDTree(windows.mean(axis=1) / sides).query_pairs(1, np.inf, output_type="ndarray")
    shared = np.stack([windows[near, 0].max(axis=1), windows[near, 1].min(axis=1)], axis=1)
    pairs = zip(near, shared, strict=True)
    return [(a, b, box) for (a, b), box in pairs if (box[0] < box[1]).all()]


def _clipped(ends: np.ndarray, low: np.ndarray, high: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The parts of segments that lie between two corners, and what share of each that is."""
    steps = ends[:, 1] - ends[:, 0]
    divisors = np.where(np.abs(steps) < 1e-12, 1e-12, steps)
    walls = (low - ends[:, 0]) / divisors, (high - ends[:, 0]) / divisors
    enters, leaves = np.where(divisors > 0, walls, walls[::-1])
    span = np.column_stack([enters.max(axis=1), leaves.min(axis=1)]).clip(0, 1)
    return ends[:, :1] + span[..., None] * steps[:, None], (span[:, 1] - span[:, 0]).clip(0)


def _partners(a: Pieces, b: Pieces, box: np.ndarray, pixel: float) -> tuple[np.ndarray, np.ndarray]:
    """Which of two tiles' pieces are each other's best match within the box that both see."""
    (ends_a, shares_a), (ends_b, shares_b) = _clipped(a.ends, *box), _clipped(b.ends, *box)
    seen_a, seen_b = np.flatnonzero(shares_a), np.flatnonzero(shares_b)
    i, j = np.nonzero(np.abs(axis_of(a.ends[seen_a]) @ axis_of(b.ends[seen_b]).T) > 0.95)
    i, j = seen_a[i], seen_b[j]
    along = project(ends_b[j], ends_a[i, None])[0]
    common = along.clip(0, lengths_of(ends_a)[i, None])
    overlap = np.ptp(common, axis=1) / np.maximum(lengths_of(ends_a)[i], lengths_of(ends_b)[j])
    places = ends_a[i, :1] + common[..., None] * axis_of(ends_a)[i, None]
    apart = project(places, ends_b[j, None])[1].max(axis=1)
    longer = np.maximum(lengths_of(a.ends)[i], lengths_of(b.ends)[j])
    bow = np.minimum(_BOW * longer, _MOST_BOW * pixel)
    allowed = (a.widths[i] + b.widths[j]) / 4 + pixel + bow
    alike = np.flatnonzero((overlap > _LEAST_OVERLAP) & (apart < allowed))
    ranked = alike[np.argsort((apart / allowed - overlap)[alike], kind="stable")]
    for_a, for_b = (ranked[np.unique(k[ranked], return_index=True)[1]] for k in (i, j))
    best = np.intersect1d(for_a, for_b)
    return i[best], j[best]


def _joined(pieces: Pieces, ends: np.ndarray, shares: np.ndarray, groups: np.ndarray) -> Pieces:
    """One segment for each group, from the `ends` and `shares` of its pieces' trusted parts."""
    count, lengths = groups.max(initial=-1) + 1, lengths_of(ends)
    weights = lengths / np.bincount(groups, lengths)[groups]
    averaging = coo_array((weights, (groups, np.arange(len(groups)))), (count, len(groups))).tocsr()
    middles, steps, dims = ends.mean(axis=1), ends[:, 1] - ends[:, 0], ends.shape[2]
    centres = averaging @ middles
    offsets = middles - centres[groups]
    moments = offsets[:, None] * offsets[..., None] + steps[:, None] * steps[..., None] / 12
    spreads, axes = np.linalg.eigh(
        (averaging @ moments.reshape(-1, dims**2)).reshape(-1, dims, dims)
    )
    axes = axes[..., -1]
    first = np.unique(groups, return_index=True)[1]
    axes[(axes * steps[first]).sum(axis=1) < 0] *= -1
    along = ((ends - centres[groups, None]) * axes[groups, None]).sum(axis=2)
    tips = np.zeros((count, 2))
    np.minimum.at(tips[:, 0], groups, along.min(axis=1))
    np.maximum.at(tips[:, 1], groups, along.max(axis=1))
    # The pieces err independently, and each in its trusted part by more than in its whole.
    shifts = weights / shares * pieces.position_errors**2
    turns = weights / shares * (lengths**2 / 12 * np.radians(pieces.angle_errors)) ** 2
    turns += shifts * along.mean(axis=1) ** 2
    return Pieces(
        centres[:, None] + tips[..., None] * axes[:, None],
        averaging @ pieces.widths,
        averaging @ (pieces.significance * shares / lengths) * np.ptp(tips, axis=1),
        np.degrees(np.sqrt(averaging @ turns) / spreads[:, -1]),
        np.sqrt(averaging @ shifts),
    )
