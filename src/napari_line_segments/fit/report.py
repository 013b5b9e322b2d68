"""From the fitted lines to the paths that are reported, as curves or as straight segments."""

import math

import numpy as np

from ..core.kernels import inner, kernel
from ..core.moments import including, no_moments, principal_axis
from ..core.raster import is_filled, is_on
from ..core.vectors import dot, minus, moved, norm, point, project, square_to, unit
from .moves import excess_support
from .state import Fit, Record, claimed, dims_of, is_mask
from .stations import end_at, node_at, way_out
from .unseen import STRIDE

LEAST_ELONGATION = 1.8  # length over width; anything stubbier is a blob
_BOW = 0.035  # share of its length by which a long segment may stray from its chord
_HOOK = 10.0  # pixels, and four widths
_TIGHT = 0.065  # a piece that bows by more, as an arc of 30 degrees does, is no segment
# The columns of a vertex, after its three coordinates, and of a path.
WIDTH, STRENGTH = 3, 4
VERTICES, ROUGHNESS, CLUTTER, SUPPORT, IS_PIECE = range(5)


@inner
def _tip(fit: Fit, line: Record, end: int) -> float:
    """Where a line ends. With no cap, that is halfway through what buries it."""
    tip, cap, side = (line.tip1, line.cap1, 1) if end else (line.tip0, line.cap0, -1)
    if cap > 0.5:
        return tip
    (place, out, radius), c, far, depth = way_out(fit, line, end), fit.constants[0], 0.0, 0.0
    limit = min(c.deepest * radius + 6, 2 * radius + c.deepest_share * (line.stop - line.start))
    while far < limit and is_filled(fit.raster, moved(place, out, far + STRIDE / 2)):
        depth = far + STRIDE if is_on(fit.raster, moved(place, out, far + STRIDE / 2)) else depth
        far += STRIDE
    return side * max(side * tip, side * end_at(line, end) + depth / 2)


@kernel
def _stretches(fit: Fit, line: Record) -> list[tuple[float, float]]:
    """A line from tip to tip, cut at any gaps that are longer than the user allows."""
    start, stop, longest = _tip(fit, line, 0), _tip(fit, line, 1), fit.head[0].max_gap
    if longest < 0:
        return [(start, stop)]
    places, rim = (
        [np.float64(claim.along) for claim in fit.claims[claimed(line)] if not is_mask(fit)],
        0.0,
    )
    if is_mask(fit):
        rim, spokes = STRIDE / 2, int(line.radius + line.sigma + 1)
        for at in np.arange(start + rim, stop, STRIDE):
            place, tangent, _, _ = node_at(fit, line, at)
            for k in range(-2 * spokes, 2 * spokes + 1):
                if is_filled(fit.raster, moved(place, square_to(tangent), k * 1.4 * STRIDE)):
                    places.append(at)
                    break
    found = [(start, stop)]
    places.sort()
    for k in range(1, len(places)):
        if (
            start < places[k - 1]
            and places[k] < stop
            and places[k] - places[k - 1] > longest + 4 * rim
        ):
            found[-1] = found[-1][0], places[k - 1] + rim
            found.append((places[k] - rim, stop))
    return found


@inner
def _strength(fit: Fit, line: Record, rate: float) -> float:
    """The intensity on a line's axis."""
    if line.scatter:
        return rate / (math.sqrt(2 * math.pi) * line.sigma) ** (dims_of(fit) - 1)
    return line.strength


@inner
def _roughness(fit: Fit, line: Record) -> float:
    """The sigma of a line's density beyond its core."""
    if is_mask(fit):
        return max(line.sigma * (0.6 if line.scatter else 1.0), 0.3)
    return line.sigma


@inner
def _clutter(fit: Fit, line: Record) -> float:
    total = 0.0
    for claim in fit.claims[claimed(line)]:
        total += fit.marks[np.uint64(claim.mark)].clutter
    return max(total / max(line.claims, 1), 1e-300)


@kernel
def describe(fit: Fit, which: np.ndarray) -> np.ndarray:
    """A row for each of some lines: its excess support, strength, roughness and clutter."""
    rows = np.empty((len(which), 4))
    for k, j in enumerate(which):
        line = fit.lines[j]
        rows[k, 0], rows[k, 1] = excess_support(fit, line), _strength(fit, line, line.rate)
        rows[k, 2], rows[k, 3] = _roughness(fit, line), _clutter(fit, line)
    return rows


@kernel
def _sampled(fit: Fit, line: Record, start: float, stop: float) -> np.ndarray:
    """Evenly spaced vertices of a stretch. One whose ends meet is closed."""
    path = np.empty((2 if line.smoothing == 0 else int((stop - start) / line.step) + 3, 5))
    for k in range(len(path)):
        place, _, radius, rate = node_at(fit, line, start + (stop - start) * k / (len(path) - 1))
        path[k, 0], path[k, 1], path[k, 2] = place
        path[k, WIDTH], path[k, STRENGTH] = 2 * radius, _strength(fit, line, rate)
        if line.scatter and is_mask(fit):  # that of a flat bar of the same spread
            path[k, WIDTH] *= math.sqrt(12) / 4
    gap = norm(minus(point(path[:, :3], len(path) - 1), point(path[:, :3], 0)))
    facing = dot(way_out(fit, line, 0)[1], way_out(fit, line, 1)[1])
    if gap < min(4 * line.radius + 3 * line.step, (stop - start) / 6) and facing < -0.7:
        while (
            len(path) > 4
            and dot(
                minus(point(path[:, :3], 0), point(path[:, :3], len(path) - 1)),
                way_out(fit, line, 1)[1],
            )
            < 0
        ):
            path = path[:-1]
        return np.concatenate((path, path[:1]))
    return path


@inner
def _bow(places: np.ndarray, window: int) -> tuple[float, int]:
    """How far a path strays from its chord, averaged over so many vertices each way; and the
    vertex that strays most."""
    start, last = point(places, 0), len(places) - 1
    chord = minus(point(places, last), start)
    axis = unit(chord) if norm(chord) > 0 else (0.0, 0.0, 0.0)
    bow, most, worst, low, high, total = 0.0, -1.0, 0, 0, 0, (0.0, 0.0, 0.0)
    for k in range(1, last):
        while high <= min(k + window, last):
            total, high = moved(total, minus(point(places, high), start), 1.0), high + 1
        while low < k - window:
            total, low = moved(total, minus(point(places, low), start), -1.0), low + 1
        bow = max(bow, project(moved(start, total, 1 / (high - low)), start, axis)[1])
        aside = project(point(places, k), start, axis)[1]
        if aside > most:
            most, worst = aside, k
    return math.sqrt(bow), worst


@kernel
def _corners(fit: Fit, line: Record, path: np.ndarray, spacing: float, curved: bool) -> list[int]:
    """The vertices to keep: few enough for straight segments, or enough to follow a curve."""
    c, width, pixel = fit.constants[0], 2 * line.radius, 1.0 * is_mask(fit)
    corners, waiting = [0], [len(path) - 1]
    while waiting:
        first, last = corners[-1], waiting[-1]
        allowed, window = 0.15 * pixel + 0.03 * width, 0
        if not curved:
            long = min(_BOW * (last - first) * spacing, 1.5 * width + 3 * pixel)
            allowed, window = (
                max(c.stray * pixel + c.stray_per_width * width, long),
                int(c.detour * (last - first)),
            )
        elif last - first == len(path) - 1:  # a wobble does not make a curve of a straight object
            allowed = 0.8 * pixel + 0.15 * width
        bow, worst = _bow(path[first : last + 1, :3], window)
        if bow > allowed:
            waiting.append(first + worst)
        else:
            corners.append(waiting.pop())
    return corners


@kernel
def _straightened(path: np.ndarray) -> tuple[np.ndarray, float]:
    """The two ends of a path on its principal axis, and how far it strays from that on average."""
    places, ends, sums = path[:, :3], np.empty((2, 5)), no_moments()
    start, stop = point(places, 0), point(places, len(path) - 1)
    for k in range(len(path)):
        sums = including(sums, minus(point(places, k), start), 1.0)
    mean, axis, _, across = principal_axis(sums, unit(minus(stop, start)))
    mean, ends[0], ends[1] = moved(start, mean, 1.0), path[0], path[-1]
    for k, end in enumerate((start, stop)):
        ends[k, 0], ends[k, 1], ends[k, 2] = moved(mean, axis, project(end, mean, axis)[0])
    return ends, math.sqrt(across)


@kernel
def report(fit: Fit, curved: bool) -> tuple[np.ndarray, np.ndarray]:
    """A row for each vertex, and a row for each path. Blobs are left out, and so are the pieces of
    a line that could not stand alone."""
    vertices, rows = [np.empty((0, 5))], [(0.0, 0.0, 0.0, 0.0, 0.0)]
    for line in fit.lines[: fit.head[0].lines]:
        if not line.laid:
            continue
        whole, excess = line.tip1 - line.tip0, excess_support(fit, line)
        sigma, clutter = _roughness(fit, line), _clutter(fit, line)
        # By chance, a few points from a round cloud look somewhat drawn out.
        least = LEAST_ELONGATION + line.scatter * 6 / math.sqrt(1 + line.rate * whole / line.unit)
        price = line.cost / line.unit - line.rate * whole / line.unit if line.scatter else 0.0
        for start, stop in _stretches(fit, line):
            path = _sampled(fit, line, start, stop)
            spacing = (stop - start) / (len(path) - 1)
            corners = _corners(fit, line, path, spacing, curved)
            is_curve = curved and len(corners) > 2
            for k in range(1 if is_curve else len(corners) - 1):
                piece = path if is_curve else path[corners[k] : corners[k + 1] + 1]
                length, is_piece = (len(piece) - 1) * spacing, len(corners) > 2 and not curved
                support = excess - (line.support + price) * max(1 - length / whole, 0.0)
                if length < least * 2 * line.radius or support <= 0:
                    continue
                cap = line.cap0 if k == 0 else line.cap1 if k == len(corners) - 2 else 1.0
                if is_piece and cap < 0.5 and length < _HOOK + 8 * line.radius:
                    continue  # it turns the corner into another object
                if is_piece and _bow(piece[:, :3], 0)[0] > _TIGHT * length:
                    continue
                kept, stray = (path[np.array(corners)], 0.0) if is_curve else _straightened(piece)
                vertices.append(kept)
                rows.append(
                    (float(len(kept)), math.hypot(sigma, stray), clutter, support, 1.0 * is_piece)
                )
    every, count = np.empty((sum([len(some) for some in vertices]), 5)), 0
    for some in vertices:
        every[count : count + len(some)], count = some, count + len(some)
    return every, np.array(rows)[1:]
