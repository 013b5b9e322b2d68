"""Places along a line: its nodes, and the stations at which it is measured."""

import math

import numpy as np

from ..core.kernels import inline, inner
from ..core.vectors import Vector, between, dot, minus, moved, norm, scaled, square_to, unit
from .state import Fit, Record, place_of, tangent_of

THINNEST = 0.35  # the radius of a diagonal row of pixels


@inline
def node_at(fit: Fit, line: Record, at: float) -> tuple[Vector, Vector, float, float]:
    """The place, tangent, radius and rate at a distance along a line."""
    k = min(max(int(at / line.step), 0), line.count - 2)
    a, b, share = fit.nodes[line.first + k], fit.nodes[line.first + k + 1], at / line.step - k
    inside = min(max(share, 0.0), 1.0)
    return (
        between(place_of(a), place_of(b), share),
        unit(minus(place_of(b), place_of(a))),
        a.radius + inside * (b.radius - a.radius),
        a.rate + inside * (b.rate - a.rate),
    )


@inline
def end_at(line: Record, end: int) -> float:
    return line.stop if end else line.start


@inline
def way_out(fit: Fit, line: Record, end: int) -> tuple[Vector, Vector, float]:
    """The place of end 0 or 1 of a line's body, the direction out of it, and the radius there."""
    place, tangent, radius, _ = node_at(fit, line, end_at(line, end))
    return place, scaled(tangent, 2.0 * end - 1), radius


@inline
def _beyond(end: Record, second: Record, third: Record, far: float) -> Vector:
    """The place so far beyond the last of three nodes, on the parabola that they make."""
    last, before = minus(place_of(end), place_of(second)), minus(place_of(second), place_of(third))
    step = norm(last)
    turn = minus(scaled(last, 1 / step), unit(before))
    return moved(moved(place_of(end), last, far / step), turn, 0.5 * far * (1 + far / step))


@inner
def set_stations(fit: Fit, line: Record, step: float, before: int, count: int) -> None:
    """Place so many stations along a line and beyond its ends, `before` of them before its body."""
    nodes, stations = fit.nodes[line.first : line.first + line.count], fit.stations
    last, bent = line.count - 1, line.smoothing > 0
    leg, start, length = 0, 0.0, norm(minus(place_of(nodes[1]), place_of(nodes[0])))
    for k in range(count):
        station, at = stations[k], line.start + (k - before + 0.5) * step
        while at > start + length and leg < last - 1:
            leg, start = leg + 1, start + length
            length = norm(minus(place_of(nodes[leg + 1]), place_of(nodes[leg])))
        a, b, share = nodes[leg], nodes[leg + 1], (at - start) / length
        if bent and share < 0:
            place = _beyond(a, b, nodes[2], -at)
        elif bent and share > 1:
            place = _beyond(b, a, nodes[last - 2], at - start - length)
        else:
            place = between(place_of(a), place_of(b), share)
        station.x, station.y, station.z = place
        radius = a.radius + share * (b.radius - a.radius)
        thinnest = 0.7 * min(a.radius, b.radius) if line.scatter else THINNEST
        station.radius = min(max(radius, thinnest), 1.3 * max(a.radius, b.radius))
        station.rate = a.rate + min(max(share, 0.0), 1.0) * (b.rate - a.rate)
    tangent = unit(minus(place_of(stations[1]), place_of(stations[0])))
    across = square_to(tangent)
    for k in range(count):
        station = stations[k]
        if bent:  # the way across is carried along without twisting
            behind, ahead = stations[max(k - 1, 0)], stations[min(k + 1, count - 1)]
            tangent = unit(minus(place_of(ahead), place_of(behind)))
            across = unit(moved(across, tangent, -dot(across, tangent)))
        station.tx, station.ty, station.tz = tangent
        (station.ux, station.uy, station.uz), station.kink = across, 0.0
    for k in range(2, (count - 2) * bent):
        around = moved(tangent_of(stations[k - 1]), tangent_of(stations[k + 1]), 1.0)
        change = moved(around, tangent_of(stations[k]), -2.0)
        change = moved(change, tangent_of(stations[k]), -dot(change, tangent_of(stations[k])))
        stations[k].kink = dot(change, change)


@inner
def straight_run(stations: np.ndarray, first: int, count: int) -> tuple[int, float]:
    """Where the nearly straight run from a station stops, and how far it may bow."""
    stop, least = first + 1, 1.0
    while stop < count:
        cosine = dot(tangent_of(stations[first]), tangent_of(stations[stop]))
        if not cosine > 0.97:
            break
        stop, least = stop + 1, min(least, cosine)
    chord = norm(minus(place_of(stations[stop - 1]), place_of(stations[first])))
    return stop, 0.3 * chord * math.sqrt(max(1 - least * least, 0.0))
