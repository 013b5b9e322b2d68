"""First guesses at a line, for EM to start from: from a seed, or from pieces of other lines."""

import math

import numpy as np

from ..core.grid import gather
from ..core.kernels import inline, inner
from ..core.raster import is_filled
from ..core.vectors import Vector, between, dot, minus, moved, norm, point, scaled, unit
from .state import Fit, Record, dims_of, is_grey, is_mask, normal_of, place_of, tangent_of
from .stations import node_at
from .unseen import STRIDE

_WIDEST = 2.5  # lengths of a seed's side within which the other side is sought


@inner
def _width_behind(fit: Fit, place: Vector, inward: Vector, axis: Vector, half: float) -> float:
    """The depth behind a straight side at which the other side runs, or 0.

    The way out of the foreground that most places along the side agree on is not a hole.
    """
    raster, depth, filled, was_on, best, most = fit.raster, STRIDE, 0.0, True, 0.0, -1
    while most < 3 and depth < _WIDEST * 2 * half + 3 and depth - filled < 2 + 0.7 * filled:
        is_on = is_filled(raster, moved(place, inward, depth))
        if was_on and not is_on:
            width, agreed = max(depth - STRIDE, 0.9), 0
            slack = 2 * STRIDE + 0.08 * width
            for k in range(4):
                beside = moved(place, axis, (k - 1.5) * 1.6 * STRIDE * half)
                if is_filled(raster, moved(beside, inward, max(width - slack, 1.5 * STRIDE))):
                    out = width + slack  # the next rod may be only a hairline away
                    while out > width - slack / 2 and is_filled(raster, moved(beside, inward, out)):
                        out -= 3 * STRIDE
                    agreed += out > width - slack / 2
            if agreed > most and (agreed >= 2 or most < 0):
                best, most = width, agreed
        filled, was_on, depth = filled + 2 * STRIDE * is_on, is_on, depth + 2 * STRIDE
    return best


@inner
def _aim(fit: Fit, centre: Vector, guess: Vector, reach: float) -> Vector:
    """The direction that the free marks round a place face least, by power iteration."""
    xx = yy = zz = xy = yz = zx = 0.0
    for n in range(gather(fit.grid, centre, guess, reach, reach, fit.near)):
        mark = fit.marks[fit.near.indices[n]]
        weight = max(1 - (fit.near.along[n] ** 2 + fit.near.across2[n]) / reach**2, 0.0)
        weight *= mark.size * (mark.signal == 0)
        x, y, z = normal_of(mark)
        xx, yy, zz = xx + weight * x * x, yy + weight * y * y, zz + weight * z * z
        xy, yz, zx = xy + weight * x * y, yz + weight * y * z, zx + weight * z * x
    shift = 0.55 * (xx + yy + zz) + 1e-9
    for _ in range(12):
        image = dot((xx, xy, zx), guess), dot((xy, yy, yz), guess), dot((zx, yz, zz), guess)
        guess = unit(minus(scaled(guess, shift), image))
    return guess


@inner
def draft_from_seed(fit: Fit, line: Record, seed: Record) -> bool:
    """Make the newest line a short straight one at a seed, unless the seed has no other side."""
    axis, half, line.scatter = tangent_of(seed), float(np.float64(seed.half)), seed.mark < 0
    if line.scatter:
        centre, line.sigma, line.rate, line.radius = (
            place_of(seed),
            seed.sigma,
            seed.rate,
            2 * seed.sigma,
        )
    elif is_grey(fit):
        centre, line.radius = point(fit.grid.points, seed.mark), fit.marks[seed.mark].radius
        line.sigma, line.rate = 1.0, 1.0
    else:
        place, normal = point(fit.grid.points, seed.mark), normal_of(fit.marks[seed.mark])
        inward = unit(moved(scaled(normal, -1.0), axis, dot(normal, axis)))
        width = _width_behind(fit, place, inward, axis, half)
        if width == 0:
            return False
        centre, half = moved(place, inward, width / 2), max(half + 0.4987, width / 2)
        if dims_of(fit) == 3:  # a chain may run any way round a rod
            axis, half = _aim(fit, centre, axis, width + 3), width + 3
        line.radius, line.sigma, line.rate = (
            width / 2,
            0.4 + fit.constants[0].first_roughness * width,
            1.0,
        )
    line.first, line.count, line.step, line.smoothing = fit.head[0].nodes, 2, 2 * half, 0.0
    line.start, line.stop, line.clutter, line.strength, line.unit = 0.0, 2 * half, 0.0, 0.8, 1.0
    line.grow0 = line.grow1 = not line.scatter  # most strips are explained already
    for k in range(2):
        node = fit.nodes[line.first + k]
        node.x, node.y, node.z = moved(centre, axis, (2 * k - 1) * half)
        node.radius, node.rate = line.radius, line.rate
    return True


@inline
def bridge(start: Vector, leaving: Vector, stop: Vector, meeting: Vector, share: float) -> Vector:
    """A place on the cubic between two ends, given the ways out of both."""
    span, rest = norm(minus(stop, start)), 1 - share
    place = between(start, stop, share * share * (3 - 2 * share))
    return moved(moved(place, leaving, span * share * rest**2), meeting, span * share**2 * rest)


@inner
def draft_splice(fit: Fit, line: Record, head: np.ndarray, tail: np.ndarray) -> bool:
    """Make the newest line run along one piece, over a bridge and along another.

    Either piece may be missing, which its line of -1 says. Tells whether there is anything left.
    """
    if head[0] < 0:
        head, tail = tail, head
    if head[0] < 0:
        return False
    is_join = tail[0] >= 0
    a, b = fit.lines[int(head[0])], fit.lines[int(tail[0] if is_join else head[0])]
    first, second = abs(head[2] - head[1]), abs(tail[2] - tail[1])
    way_a, way_b = math.copysign(1.0, head[2] - head[1]), math.copysign(1.0, tail[2] - tail[1])
    start, leaving, radius_a, rate_a = node_at(fit, a, head[2])
    stop, arriving, radius_b, rate_b = node_at(fit, b, tail[1])
    gap = norm(minus(stop, start)) if is_join else 0.0
    total, share = first + gap + second, second / (first + second)
    if not total > a.radius:
        return False
    line.first, line.count = (
        fit.head[0].nodes,
        min(int(total / min(a.step, b.step)) + 3, len(fit.stations)),
    )
    line.step, line.start, line.stop = total / (line.count - 1), 0.0, total
    line.smoothing = max(a.smoothing, b.smoothing, line.step * is_join)
    line.clutter, line.strength = (
        a.clutter + share * (b.clutter - a.clutter),
        min(a.strength, b.strength),
    )
    line.grow0 = line.grow1 = not is_mask(fit)  # there the others may since have freed points
    is_mixed = a.scatter != b.scatter  # then the solid piece is taken for more of the scatter
    one, other = b if is_mixed and b.scatter else a, a if is_mixed and a.scatter else b
    line.scatter, line.unit, line.sigma = one.scatter, one.unit, max(one.sigma, other.sigma)
    line.radius = one.radius + share * (other.radius - one.radius)
    line.rate = one.rate + share * (other.rate - one.rate)
    for k in range(line.count):
        at, node = k * line.step, fit.nodes[line.first + k]
        if at <= first or not is_join:
            place, _, radius, rate = node_at(fit, a, head[1] + way_a * at)
        elif at >= first + gap:
            place, _, radius, rate = node_at(fit, b, tail[1] + way_b * (at - first - gap))
        else:
            over = (at - first) / gap
            place = bridge(start, scaled(leaving, way_a), stop, scaled(arriving, -way_b), over)
            radius, rate = (
                radius_a + over * (radius_b - radius_a),
                rate_a + over * (rate_b - rate_a),
            )
        node.x, node.y, node.z = place
        node.radius, node.rate = (line.radius, line.rate) if is_mixed else (radius, rate)
    return True


@inner
def reach_to(fit: Fit, line: Record, tip: Vector) -> None:
    """Lead the newest line on from its last node to a place, along a parabola."""
    start, leaving, _, _ = node_at(fit, line, line.stop)
    nodes, ahead = fit.nodes[line.first :], dot(minus(tip, start), leaving)
    aside = moved(minus(tip, start), leaving, -ahead)
    more = min(int(norm(minus(tip, start)) / line.step) + 1, len(fit.stations) - line.count)
    for k in range(line.count, line.count + more):
        share, node, last = (k + 1 - line.count) / more, nodes[k], nodes[k - 1]
        node.x, node.y, node.z = moved(moved(start, leaving, share * ahead), aside, share * share)
        node.radius, node.rate = last.radius, last.rate
        line.stop += norm(minus(place_of(node), place_of(last)))
    line.count, line.smoothing = line.count + more, max(line.smoothing, line.step)


@inner
def take_in(fit: Fit, line: Record, other: Record) -> None:
    """Widen the newest line to the far side of another that runs beside it."""
    nodes = fit.nodes[line.first : line.first + line.count]
    place, tangent, radius, _ = node_at(fit, other, (other.start + other.stop) / 2)
    offset = minus(place, place_of(nodes[0]))
    for node in nodes:
        if norm(minus(place, place_of(node))) < norm(offset):
            offset = minus(place, place_of(node))
    offset = moved(offset, tangent, -dot(offset, tangent))
    more = max(norm(offset) + radius - line.radius, 0.0) / 2
    line.radius += more
    for node in nodes:
        node.x, node.y, node.z = moved(place_of(node), offset, more / (norm(offset) + 1e-9))
        node.radius += more
