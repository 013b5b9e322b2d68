"""What a fit works on: the marks, the lines laid on them, and room to measure one line."""

from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ..core.grid import Grid, Nearby
from ..core.kernels import inline
from ..core.raster import Raster
from ..core.vectors import Vector

Record: TypeAlias = Any  # one element of an array of the types below
NEVER = -1e30  # the gain of what cannot be a line
SPENT = 1e9


def _record(**groups: list[str]) -> np.dtype:
    """A record type, from the names of the fields of each NumPy type."""
    fields = [(x, kind) for kind, names in groups.items() for x in " ".join(names).split()]
    return np.dtype(fields, align=True)


# A point of a point set, a piece of a mask's outline, or a `PIECE`, whose tangent is the normal.
MARK = _record(
    f8=["signal"],  # the lines' summed intensity; on a mask, 1 + the index of its one owner
    f4=[
        "nx ny nz size",  # the outward normal, and the length or area
        "grain firmness",  # the length of its chain, and how far that is believed as a side
        "trust",  # how surely it is part of a line, and so not clutter
        "mass clump",  # the points or speck pixels that it stands for, and its speck's size
        "clutter clumping",  # the intensity of stray points around, and their specks' size
        "radius flux height",  # of a piece
        "tried",  # the radius of a line that failed on it, or SPENT if it may seed no other
    ],
    i4=["stamp"],  # the last survey that listed it
    b1=[
        "inside",  # whether its owner has it inside, not as a side
        "round",  # whether it is on a round particle
    ],
)
# A short piece of the axis of a line in a grey image, as it may be there.
PIECE = _record(
    f4=[
        "x y z tx ty tz width height",
        "extent length",  # how long it is, and how much axis it stands for on average
        "belief genuine",  # that it is there, and is not a gap between lines of the other sign
        "flux",  # summed by length towards a tip ahead, this comes to 1; towards one behind, -1
    ]
)
# A proposal: a straight side about a mark, or with `mark` -1 a strip of points.
SEED = _record(f8=["x y z"], f4=["tx ty tz half sigma rate"], i4=["mark rank"])
NODE = _record(f8=["x y z radius rate", "seen"])  # `seen` is the share of its outline that shows
CLAIM = _record(f4=["value along"], i4=["mark station"])
# Places along a line are distances from its first node. Gains are in nats times `unit`.
LINE = _record(
    f8=[
        "step start stop tip0 tip1",  # between nodes; its body, which has sides; its tips
        "radius sigma rate",  # sigma is the sides' roughness, or the points' scatter
        "smoothing",  # the length over which the axis is smoothed; 0 if it is straight
        "cap0 cap1 strength clutter",  # how closed each end is; the share of it that is whole
        "earning absence breaking",  # for each pixel of side that is seen, absent, or in a gap
        "necking",  # for the squared depth of a neck
        "unit gain cost support",  # `support` is the evidence for a line at all, in nats
        "taken",  # how much of its sides other lines had, up to as much as it has itself
        "weakest slack",  # where a cut would lose least, and how much
    ],
    i8=[
        "first count claim claims",  # its nodes and claims
        "waiting0 waiting1",  # see `attempt`
    ],
    b1=["laid died scatter grow0 grow1 retry"],
)
STATION = _record(
    f8=[
        "x y z tx ty tz ux uy uz radius rate peak",  # its place, tangent and a way across
        "kink",  # the squared change of the turn from one station to the next
        "marks seen shared spill0 spill1",  # the weight of free marks, of others', and overhangs
        "bu pu swell square",  # sums of the way that marks face, and of their misses
        "slit cap low high flank beside bv pv evidence clump clumping",
        "height",
        "full absent gap buried bypassed",  # how much side there should be, and why it is unseen
        "taken",  # how much of its sides other lines have
        "waist",  # how far the foreground falls short on all sides at once
        "bridged worth open close",  # what it adds to the score, and more as a first or last one
        "weight yu yv zu zv fu fv d0 d1 d2 d3 du dv dr",  # room for the smoother
    ]
)
# Lines i and j give way to two splices, each of two pieces: a line, and from where to where.
# To WIDEN, one piece of i takes in j. To REACH, a splice bends on to its tip, unless that is NaN.
# A REMATCH fits both lines again, in the other order.
JOIN, SPLIT, SWAP, REFIT, REMATCH, WIDEN, REACH = range(7)
MOVE = np.dtype(
    [
        ("kind", "i8"),
        ("cost", "f8"),
        ("lines", "i8", 2),
        ("ends", "i8", 2),
        ("held", "i8"),
        ("pieces", "f8", (4, 3)),
        ("tips", "f8", (2, 3)),
    ]
)
# How much of each pool is in use, counters, and the settings.
HEAD = _record(
    i8=["lines nodes claims stamp sweep changes work joined split swapped reached", "curved grey"],
    f8=["chances finest max_gap tolerance lenience"],
)


class Fit(NamedTuple):
    grid: Grid  # of the marks
    marks: np.ndarray
    raster: Raster  # empty for a point set
    lines: np.ndarray  # the pools only grow; a line that is replaced is merely not `laid`
    nodes: np.ndarray
    claims: np.ndarray
    stations: np.ndarray
    near: Nearby
    head: np.ndarray
    constants: np.ndarray


@inline
def dims_of(fit: Fit) -> int:
    return fit.grid.points.shape[1]


@inline
def is_mask(fit: Fit) -> bool:
    return fit.raster.dims > 0


@inline
def is_grey(fit: Fit) -> bool:
    return fit.head[0].grey > 0


@inline
def claimed(line: Record) -> slice:
    """A line's part of the pool of claims."""
    return slice(line.claim, line.claim + line.claims)


@inline
def place_of(node: Record) -> Vector:
    return node.x, node.y, node.z


@inline
def normal_of(mark: Record) -> Vector:
    return np.float64(mark.nx), np.float64(mark.ny), np.float64(mark.nz)


@inline
def tangent_of(station: Record) -> Vector:
    return np.float64(station.tx), np.float64(station.ty), np.float64(station.tz)


@inline
def across_of(station: Record) -> Vector:
    return station.ux, station.uy, station.uz
