"""The tips, width and significance of clusters, from the points that belong to them."""

import math
from typing import NamedTuple

import numpy as np
import scipy  # its slower parts load on first use
from scipy.sparse import csc_array

from ..core.ends import lengths_of
from ..core.kernels import kernel
from ..core.pairs import Pairs, along_of, frame_of, set_ends
from ..core.vectors import point, project
from .data import Data


class Outline(NamedTuple):
    tips: np.ndarray
    widths: np.ndarray
    counts: np.ndarray


def pixel_side(data: Data) -> float:
    """The side of a square or cube of a pixel's size; 0 for a point set."""
    return 0.0 if data.raster is None else math.prod(data.raster.spacing) ** (1 / data.raster.dims)


def outline(data: Data, ends: np.ndarray, members: Pairs) -> Outline:
    """Each segment drawn to its outermost members, and as wide as their spread."""
    side, dims = pixel_side(data), ends.shape[2]
    tips, spread = _extents(data.grid.points, ends, members, side)
    if data.raster is None:
        widths = 4 * np.sqrt(spread / (dims - 1)).clip(data.resolution)
    else:  # of a flat bar or a round rod, which is never thinner than a pixel
        widths = np.sqrt(spread * (12 if dims == 2 else 8)).clip(side)
    return Outline(tips, widths, np.diff(members.starts))


@kernel
def _extents(
    points: np.ndarray, ends: np.ndarray, members: Pairs, side: float
) -> tuple[np.ndarray, np.ndarray]:
    tips, spread, places = ends.copy(), np.zeros(len(ends)), np.empty(len(points))
    for j in range(len(ends)):
        frame, own = frame_of(ends[j]), members.indices[members.starts[j] : members.starts[j + 1]]
        if len(own) == 0:
            continue
        low, high, squares = np.inf, -np.inf, 0.0
        for k in range(len(own)):
            places[k], across2 = project(point(points, own[k]), frame.centre, frame.axis)
            low, high, squares = min(low, places[k]), max(high, places[k]), squares + across2
        # The last pixels reach past their centres by half of the step that led to them.
        before = after = math.sqrt(points.shape[1]) * side
        for along in places[: len(own)]:
            before = min(before, along - low if along - low > side / 4 else np.inf)
            after = min(after, high - along if high - along > side / 4 else np.inf)
        set_ends(tips[j], frame.centre, frame.axis, low - before / 2, high + after / 2)
        # Rows of pixels that lie along the axis hide the spread within each row.
        aligned = (ends[j, 1] - ends[j, 0]) ** 2
        hidden = (aligned.sum() - aligned.max() < side**2) * (points.shape[1] - 1) * side**2 / 12
        spread[j] = squares / len(own) + hidden
    return tips, spread


def significance(data: Data, shapes: Outline) -> np.ndarray:
    """-log10 of a bound on how many bands as full the same points would give if evenly strewn."""
    points, dims = data.grid.points, data.grid.points.shape[1]
    pixel = pixel_side(data) ** dims
    if data.raster is None:
        sides = np.ptp(np.quantile(points, (0.01, 0.99), axis=0), axis=0)
        volume = float(np.maximum(sides, max(sides.max() / 2, data.resolution)).prod())
    else:
        volume = math.prod(data.raster.shape) * pixel
    section = shapes.widths if dims == 2 else math.pi / 4 * shapes.widths**2
    size = np.maximum(
        np.maximum(lengths_of(shapes.tips), shapes.widths) * section, shapes.counts * pixel
    )
    found, expected = shapes.counts, size * len(points) / volume
    evidence = scipy.special.rel_entr(found, expected) + (
        scipy.special.rel_entr((size / pixel - found).clip(0), (size / pixel - expected).clip(1e-9))
        if pixel
        else expected - found
    )
    tests = 2 * np.log(np.maximum(volume / shapes.widths**dims, 1))  # a place for each end
    return np.asarray((np.where(found > expected, evidence, 0) - tests) / math.log(10))


@kernel
def members_of(labels: np.ndarray, count: int) -> Pairs:
    """The points that have each of `count` labels, in order; -1 is no label."""
    starts, indices = np.zeros(count + 2, np.int32), np.empty(len(labels), np.int32)
    for label in labels:
        starts[label + 1] += 1
    starts[:] = np.cumsum(starts) - starts
    for i in range(len(labels)):
        indices[starts[labels[i] + 1]] = i
        starts[labels[i] + 1] += 1
    own = indices[starts[0] :]
    return Pairs(starts[:-1] - starts[0], own, np.ones(len(own)))


def columns(matrix: csc_array) -> Pairs:
    return Pairs(matrix.indptr.astype(np.int32), matrix.indices.astype(np.int32), matrix.data)


def cut_at_gaps(
    data: Data, ends: np.ndarray, members: Pairs, memberships: Pairs, gap: float
) -> tuple[Pairs, np.ndarray]:
    """Share each cluster's memberships among the stretches that its members fill without a longer
    gap. Also gives the cluster that each stretch came from."""
    points = data.grid.points
    longest = gap + 1.5 * pixel_side(data)  # between centres, and a diagonal step is no gap
    pieces, parents = _pieces(points, ends, members, memberships, longest)
    entries = memberships.values, (memberships.indices, pieces)
    return columns(csc_array(entries, (len(points), len(parents)))), parents


@kernel
def longest_gaps(points: np.ndarray, ends: np.ndarray, members: Pairs) -> np.ndarray:
    """The longest step along each segment from one member to the next; with none, its length."""
    gaps = np.empty(len(ends))
    for j in range(len(ends)):
        places = _places(points, ends, members, j)
        gaps[j] = (
            (places[1:] - places[:-1]).max() if len(places) > 1 else 2 * frame_of(ends[j]).half
        )
    return gaps


@kernel
def _places(points: np.ndarray, ends: np.ndarray, members: Pairs, j: int) -> np.ndarray:
    frame, own = frame_of(ends[j]), members.indices[members.starts[j] : members.starts[j + 1]]
    return np.sort(np.array([along_of(frame, points, i) for i in own]))


@kernel
def _pieces(
    points: np.ndarray, ends: np.ndarray, members: Pairs, memberships: Pairs, longest: float
) -> tuple[np.ndarray, np.ndarray]:
    pieces, parents = np.empty(len(memberships.indices), np.int64), [0][:0]
    for j in range(len(ends)):
        frame, places = frame_of(ends[j]), _places(points, ends, members, j)
        cuts = ((places[1:] + places[:-1]) / 2)[places[1:] - places[:-1] > longest]
        for k in range(memberships.starts[j], memberships.starts[j + 1]):
            along = along_of(frame, points, memberships.indices[k])
            pieces[k] = len(parents) + np.searchsorted(cuts, along)
        parents.extend([j] * (len(cuts) + 1))
    return pieces, np.array(parents)
