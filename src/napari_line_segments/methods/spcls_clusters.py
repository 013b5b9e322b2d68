"""The clusters of SPCLS: where they start, with what reach and sparsity, and when two are one."""

from typing import NamedTuple

import numpy as np

from ..core.ends import lengths_of
from ..core.pairs import Pairs, first_come, pairs_within, parallel_pairs
from ..inputs.data import Data
from ..inputs.outline import longest_gaps
from ..progress import Steps
from .grid_seeds import grid_seeds, scale_of, setting
from .plsc import Plsc
from .spcls_steps import REMEDY, depth_of

_FLAT = depth_of(0.9, 0.5)  # the depth that the usual K and p give
_DEPTHS = 2.0, 8.0  # on points: a reach of two to four sigmas
_INSET = 0.5  # the charge for length holds an end about this many reaches inside a square tip
_FILLED = 0.4  # the density that a gap needs to be bridged, over that of the two pieces
_UNLUCKY = 10  # a stretch of a point set that should hold this many may be empty by chance


class Clusters(NamedTuple):
    ends: np.ndarray
    reaches: np.ndarray
    depths: np.ndarray  # R² / gamma
    charges: np.ndarray  # for a unit of length
    porous: np.ndarray  # whether it may have stopped at a gap that is no end

    def only(self, rows: np.ndarray) -> "Clusters":
        return Clusters(*(field[rows] for field in self))


def from_strokes(data: Data, max_gap: float | None, seed: int) -> Steps[Clusters]:
    """The default method's segments, each with a reach of its own."""
    found = yield from Plsc(max_gap=max_gap).fit(data, seed)
    ends, model = found.segments.copy(), found.model
    assert model is not None
    if data.raster is None:
        # Typicality falls as the cluster's density does, and stops where clutter is denser.
        depths = np.log(model.strength[::2] / model.clutter).clip(*_DEPTHS)
        reaches = np.sqrt(2 * depths) * model.roughness
    else:
        depths, reaches = np.full(len(ends), _FLAT), (found.widths + 0.9) / 2 + model.roughness
        ends = _drawn_in(ends, _INSET * reaches)
    return Clusters(ends, reaches, depths, np.zeros(len(ends)), np.zeros(len(ends), bool))


def from_grid(data: Data, step: float | None, max_gap: float, seed: int) -> Clusters:
    """The paper's seeds, all with a reach of the typical width."""
    width, pixel, _ = scale_of(data)
    reach = max(width, 2 * pixel)
    step = setting(data, step, (2 if data.raster is None else 4) * reach)
    ends = grid_seeds(data, step, pixel, np.random.default_rng(seed))
    fields = reach, _FLAT, 0.0, data.raster is None or max_gap >= 0
    return Clusters(ends, *(np.full(len(ends), value) for value in fields))


def _drawn_in(ends: np.ndarray, distances: np.ndarray) -> np.ndarray:
    shares = distances / np.maximum(lengths_of(ends), 2.1 * distances)
    return np.asarray(ends + shares[:, None, None] * (ends[:, ::-1] - ends))


def join(
    data: Data, clusters: Clusters, support: Pairs, max_gap: float
) -> tuple[np.ndarray, np.ndarray]:
    """Stretch clusters over others in line with them, across gaps that no end could creep over.

    Gives the clusters that grew, and those that they absorbed.
    """
    ends, reaches, lengths = clusters.ends, clusters.reaches, lengths_of(clusters.ends)
    counts = np.diff(support.starts)
    rows = np.flatnonzero(counts >= 2)
    if not clusters.porous[rows].any():
        return rows[:0], rows[:0]
    gaps = 2 * reaches + (lengths if max_gap < 0 else max_gap)
    # Any angle will do, since a piece of a few points has no direction to speak of.
    pairs = rows[parallel_pairs(ends[rows], gaps[rows], 2 * reaches[rows], 0.0)]
    pairs = pairs[clusters.porous[pairs].any(axis=1) & (np.diff(counts[pairs])[:, 0] <= 0)]
    reach = reaches[pairs[:, 0]]
    joint, bridge, apart, stray = _in_line(ends[pairs])
    good = stray < reach
    if max_gap < 0:
        density = counts[pairs].sum(axis=1) / (lengths + reaches)[pairs].sum(axis=1)
        between = _drawn_in(bridge, 2 * reach)  # clear of the pieces' own points
        found = np.diff(pairs_within(data.grid, between, reach, REMEDY).starts)
        expected = density * (apart - 2.5 * reach) - _UNLUCKY * (data.raster is None)
        good &= found >= _FILLED * expected
        if data.raster is None:
            near = pairs_within(data.grid, bridge, reach, REMEDY)
            good &= density * longest_gaps(data.grid.points, bridge, near) <= _UNLUCKY
    pairs, joint = pairs[good], joint[good]
    chosen = first_come(pairs, len(ends))
    grown, absorbed = pairs[chosen].T
    ends[grown] = joint[chosen]
    clusters.porous[grown] = True
    return grown, absorbed


def _in_line(pairs: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """For (k, 2, 2, D) pairs of segments: the outer two ends, the inner two, the gap between the
    segments, and how far the inner ends stray from the line of the outer."""
    ends = pairs.reshape(-1, 4, pairs.shape[-1])
    along = np.einsum("ked,kd->ke", ends, ends[:, 1] - ends[:, 0])
    ordered = np.take_along_axis(ends, np.argsort(along, axis=1)[..., None], axis=1)
    outer, inner = ordered[:, ::3], ordered[:, 1:3]
    length = lengths_of(outer).clip(np.finfo(float).tiny)
    axes, offsets = (outer[:, 1:] - outer[:, :1]) / length[:, None, None], inner - outer[:, :1]
    stray = np.linalg.norm(offsets - (offsets * axes).sum(axis=2, keepdims=True) * axes, axis=2)
    return outer, inner, length - lengths_of(ends[:, :2]) - lengths_of(ends[:, 2:]), stray.max(1)
