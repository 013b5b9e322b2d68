"""Where the objects of a picture lie: strewn, combed, packed, branching, or rooted on a limb."""

import math
from typing import NamedTuple

import numba
import numpy as np

from .chance import SIDE, Rng, grain, log_uniform, sometimes

_MARGIN = 32  # pixels round the picture in which objects may start
_MOST = 400  # vertices of one object


class Crowd(NamedTuple):
    """Lengths are in pixels, and angles in radians."""

    count: int
    radius: float
    length: float
    unequal: float = 0.1  # spread of the log radius
    curvature: float = 0.0
    scatter: float = 9.0  # of the headings about the flow
    combed: float = 0.0  # 1 if objects bend with the flow
    gap: float = -99.0  # that objects keep between them
    overlap: float = 0.55  # most of an object that may lie on others
    beside: float = 0.0  # shares that start beside another, beyond its end, or on it
    behind: float = 0.0
    branching: float = 0.0
    round: float = 0.0  # share of particles that are no lines
    rooted: float = 0.0  # depth below the centre of a limb that all start from


class Objects(NamedTuple):
    """Axes between the centres of the caps, one after another."""

    vertices: np.ndarray
    offsets: np.ndarray
    radii: np.ndarray


def strewn(rng: Rng, width: float) -> Crowd:
    length = min(width * log_uniform(rng, 4, 60) + 8, 260)
    return Crowd(
        _filling(log_uniform(rng, 0.03, 0.55), width + 2, length),
        width / 2,
        length,
        unequal=rng.choice([0.05, 0.2, 0.5]),
        curvature=(rng.random() < 0.65) / log_uniform(rng, 2 * width + 8, 400),
        beside=sometimes(rng, 0.3, 0.1, 0.4),
        round=sometimes(rng, 0.2, 0.1, 0.4),
    )


def matted(rng: Rng, width: float) -> Crowd:
    count = _filling(rng.uniform(0.5, 1.6), width + 1, 250)
    return Crowd(count, width / 2, 300.0, 0.35, 1 / log_uniform(rng, 80, 800), overlap=0.9)


def combed(rng: Rng, width: float) -> Crowd:
    length = width * log_uniform(rng, 6, 40) + 10
    return Crowd(
        _filling(log_uniform(rng, 0.15, 1.0), width + 1.5, length),
        width / 2,
        length,
        unequal=rng.uniform(0.1, 0.4),
        curvature=1 / log_uniform(rng, 8 * width + 20, 1500),
        scatter=log_uniform(rng, 0.02, 0.3),
        combed=1.0,
        gap=rng.uniform(0.3, 1.0) * width + 0.7 if rng.random() < 0.55 else -99.0,
        overlap=0.35,
    )


def packed(rng: Rng, width: float) -> Crowd:
    length = width * log_uniform(rng, 2.6, 8)
    return Crowd(
        _filling(log_uniform(rng, 0.1, 1.3), width + 1, length),
        width / 2,
        length,
        unequal=rng.uniform(0.02, 0.15),
        curvature=(rng.random() < 0.4) / (width * log_uniform(rng, 5, 30)),
        scatter=log_uniform(rng, 0.1, 3),
        gap=width * rng.uniform(-0.13, 0.22) + rng.uniform(-0.4, 0.8),
        beside=rng.uniform(0.3, 0.65),
        behind=rng.uniform(0.1, 0.33),
        round=sometimes(rng, 0.35, 0.03, 0.3),
    )


def colony(rng: Rng, width: float) -> Crowd:
    """Its rods overlap, until they are jostled."""
    length = width * log_uniform(rng, 2.8, 6.5)
    return Crowd(
        _filling(rng.uniform(0.25, 1.15), width, length),
        width / 2,
        length,
        unequal=rng.uniform(0.02, 0.1),
        curvature=(rng.random() < 0.4) / (width * log_uniform(rng, 8, 30)),
        gap=-0.3 * width,
        beside=rng.uniform(0.5, 0.6),
        behind=0.385,
        round=sometimes(rng, 0.25, 0.03, 0.15),
    )


def branching(rng: Rng, width: float) -> Crowd:
    length, curvature = log_uniform(rng, 40, 200) + 4 * width, 1 / log_uniform(rng, 30, 200)
    count = _filling(log_uniform(rng, 0.06, 0.3), width + 2, length) + 2
    return Crowd(count, width / 2, length, 0.25, curvature, branching=0.8)


def rooted(rng: Rng, width: float) -> Crowd:
    return Crowd(
        int(log_uniform(rng, 30, 200) / (width + 1)) + 1,
        width / 2,
        log_uniform(rng, 25, 80) + 3 * width,
        unequal=0.25,
        curvature=(rng.random() < 0.3) / 200,
        scatter=rng.uniform(0.15, 0.55),
        overlap=0.6,
        rooted=rng.uniform(15, 70),
    )


def _filling(share: float, width: float, length: float) -> int:
    return int(share * (SIDE + 2 * _MARGIN) ** 2 / (width * min(length, 170))) + 1


def flow(rng: Rng, crowd: Crowd, angle: float) -> np.ndarray:
    """A heading at each pixel: about one angle, or along rays or circles round a far point."""
    if crowd.rooted:
        return np.full((SIDE, SIDE), angle)
    offsets = np.mgrid[:SIDE, :SIDE] - SIDE / 2.0
    offsets += log_uniform(rng, 95, 600) * np.array([np.sin(angle), np.cos(angle)])[:, None, None]
    waves = log_uniform(rng, 0.02, 0.4) * grain(rng, log_uniform(rng, 12, 50))
    return np.arctan2(*offsets) + rng.integers(2) * np.pi / 2 + waves


@numba.njit(cache=True)
def lay_out(rng: Rng, crowd: Crowd, headings: np.ndarray) -> Objects:
    """Grow objects one after another, each until it is long enough or has no room."""
    room = np.full((SIDE + 2 * _MARGIN, SIDE + 2 * _MARGIN), 99.0)
    vertices, trail = np.empty((crowd.count * _MOST, 3)), np.empty((2 * _MOST + 1, 3))
    offsets, radii, count = np.zeros(crowd.count + 1, np.int64), np.empty(crowd.count), 0
    for _ in range(12 * crowd.count):
        radius = max(crowd.radius * math.exp(crowd.unequal * rng.normal()), 0.45)
        length = max(crowd.length * math.exp(0.35 * rng.normal()), 5 * radius + 3) - 2 * radius
        is_round = rng.random() < crowd.round
        if is_round:
            radius, length = radius * rng.uniform(0.8, 1.7), radius * rng.uniform(0.1, 0.8)
        y, x, heading, back = _start(rng, crowd, headings, vertices, offsets, radii[:count], radius)
        if _at(room, y + _MARGIN, x + _MARGIN) < radius + crowd.gap:
            continue
        step = min(2 + radius / 2, length)
        steps, bend = min(int(length / step), _MOST - 1), crowd.curvature * rng.normal()
        trail[_MOST] = y, x, heading
        first = _grow(rng, crowd, headings, room, trail, radius, -step, int(back * steps), bend)
        rest = steps - (_MOST - first)
        last = _grow(rng, crowd, headings, room, trail, radius, step, rest, bend)
        axis, covered = trail[first : last + 1], 0
        for y, x, _ in axis:
            covered += _at(room, y + _MARGIN, x + _MARGIN) < 0.7 * radius + 0.5
        is_cramped = (len(axis) - 1) * step < (0.01 if is_round else max(2.4 * radius, length / 3))
        if is_cramped or (crowd.gap < -50 and covered > crowd.overlap * len(axis)):
            continue
        _occupy(room, axis, radius, 2 * crowd.radius + max(crowd.gap, 0) + 2)
        offsets[count + 1], radii[count] = offsets[count] + len(axis), radius
        vertices[offsets[count] : offsets[count + 1]] = axis
        count += 1
        if count == crowd.count:
            break
    return Objects(vertices[: offsets[count], :2].copy(), offsets[: count + 1], radii[:count])


@numba.njit(cache=True)
def _at(field: np.ndarray, y: float, x: float) -> float:
    last = len(field) - 1
    return field[min(max(round(y), 0), last), min(max(round(x), 0), last)]


@numba.njit(cache=True)
def _start(
    rng: Rng,
    crowd: Crowd,
    headings: np.ndarray,
    vertices: np.ndarray,
    offsets: np.ndarray,
    radii: np.ndarray,
    radius: float,
) -> tuple[float, float, float, float]:
    """A first place and heading, and the share of the object that lies behind it."""
    choice, side = rng.random(), 2 * rng.integers(0, 2) - 1
    if len(radii) and choice < crowd.beside + crowd.behind + crowd.branching:
        k = rng.integers(0, len(radii))
        y, x, heading = vertices[rng.integers(offsets[k], offsets[k + 1])]
        apart = radii[k] + radius + max(crowd.gap, -0.1 * radius) + rng.uniform(0.5, 1.5)
        if choice < crowd.beside:
            y, x = y + side * apart * math.cos(heading), x - side * apart * math.sin(heading)
            return y, x, heading + 0.07 * rng.normal(), rng.uniform(0.2, 0.8)
        if choice >= crowd.beside + crowd.behind:
            return y, x, heading + side * rng.uniform(0.4, 1.5), 0.0
        y, x, heading = vertices[offsets[k + 1] - 1 if side > 0 else offsets[k]]
        heading += (side < 0) * math.pi + 0.15 * rng.normal()
        apart -= rng.uniform(0, 0.5)
        y, x = y + apart * math.sin(heading), x + apart * math.cos(heading)
        return y, x, heading + 0.25 * rng.normal(), 0.0
    y, x = rng.uniform(-_MARGIN, SIDE + _MARGIN), rng.uniform(-_MARGIN, SIDE + _MARGIN)
    heading = _at(headings, y, x)
    if crowd.rooted:
        up, along = rng.uniform(-4, 35) - crowd.rooted, rng.uniform(-85, 85)
        y = SIDE / 2 + up * math.sin(heading) + along * math.cos(heading)
        x = SIDE / 2 + up * math.cos(heading) - along * math.sin(heading)
    return y, x, heading + crowd.scatter * rng.normal(), 0.0 if crowd.rooted else 0.5


@numba.njit(cache=True)
def _grow(
    rng: Rng,
    crowd: Crowd,
    headings: np.ndarray,
    room: np.ndarray,
    trail: np.ndarray,
    radius: float,
    step: float,
    steps: int,
    bend: float,
) -> int:
    """Walk on from the middle of the trail, backwards if the step is negative. Gives the end."""
    k, (y, x, heading), keep = _MOST, trail[_MOST], math.exp(-abs(step) / (35 + 6 * radius))
    drift = 0.0
    for _ in range(steps):
        drift = keep * drift + math.sqrt(1 - keep * keep) * crowd.curvature * rng.normal()
        bend += (1 - keep) * 2 * (drift - bend)
        ahead = y + step * math.sin(heading), x + step * math.cos(heading)
        if _at(room, ahead[0] + _MARGIN, ahead[1] + _MARGIN) < radius + crowd.gap:
            break
        turn = _at(headings, *ahead) - _at(headings, y, x)
        heading += step * 1.5 * bend + crowd.combed * math.sin(turn)
        (y, x), k = ahead, k + (1 if step > 0 else -1)
        trail[k] = y, x, heading
    return k


@numba.njit(cache=True)
def _occupy(room: np.ndarray, axis: np.ndarray, radius: float, reach: float) -> None:
    """Lower each pixel's room to its distance from the outline of a new object."""
    far = int(radius + reach)
    for y, x, _ in axis:
        y, x = y + _MARGIN, x + _MARGIN
        for row in range(max(int(y) - far, 0), min(int(y) + far + 1, len(room))):
            for column in range(max(int(x) - far, 0), min(int(x) + far + 1, len(room))):
                distance = math.sqrt((row - y) ** 2 + (column - x) ** 2)
                room[row, column] = min(room[row, column], distance - radius)
