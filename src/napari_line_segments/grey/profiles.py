"""What the grey values say of a line: its contrast and noise, and where its sides and tips are."""

import math
from typing import NamedTuple

import numpy as np

from ..core.kernels import inline, inner, kernel
from ..core.paths import Paths
from ..core.vectors import Vector, between, cross, minus, moved, norm, point, square_to, times, unit

_HALF, _PER_WIDTH = 8, 6  # places on either side of the axis, and to a width
_FLANK = 4  # the place at which the ground starts; a section without it is unknown
_NARROWEST = 2.4  # the least width that they are spaced for
_MOST = 96  # sections of one line
_STRETCH, _PER_STRETCH = 22, 1.5  # independent sections over which a signal adds up, and a width
_CLEAR = 8.0  # the signal-to-noise ratio from which sides and tips are moved
_LOPSIDED = 0.15  # the lesser fall of a profile over the greater, below which it may be a step
_LAG = 3  # sections between independent ones


class Profiles(NamedTuple):
    """For each of m lines. `jitter` is the standard error of its axis, over its width."""

    paths: Paths
    contrast: np.ndarray
    signal_to_noise: np.ndarray
    jitter: np.ndarray


class _View(NamedTuple):
    """One level of the pyramid. A place's index in it is `place * scale + shift`."""

    values: np.ndarray  # 3-D
    scale: Vector
    shift: Vector
    sign: float


def profiles(levels: list[np.ndarray], spacing: np.ndarray, sign: float, paths: Paths) -> Profiles:
    """Measure each path on the level where it is a few pixels wide, and fit it to its profile."""
    dims, paths = len(spacing), Paths(paths.vertices.copy(), paths.offsets, paths.widths.copy())
    widths, rows = paths.mean_widths(), np.empty((len(paths.sizes), 3))
    level_of = np.log2(np.maximum(widths / (4 * spacing.min()), 1)).astype(int)
    for k, level in enumerate(levels):
        values, (a, b, c) = level.reshape(-1, *level.shape[-2:]), (0.0, *1 / (spacing * 2**k))[-3:]
        shift = 0.5 / 2**k - 0.5
        view = _View(
            values, (float(a), float(b), float(c)), (shift * (dims - 2), shift, shift), sign
        )
        _measure(view, paths, widths, np.flatnonzero(level_of.clip(max=len(levels) - 1) == k), rows)
    return Profiles(paths, *rows.T.copy())


@inline
def _value(view: _View, place: Vector) -> float:
    """Interpolated; NaN where it is missing or outside."""
    z, y, x = moved(times(place, view.scale), view.shift, 1.0)
    planes, rows, columns = view.values.shape
    if min(z, y, x) < -0.5 or z > planes - 0.5 or y > rows - 0.5 or x > columns - 0.5:
        return np.nan
    i, j, k, total = math.floor(z), math.floor(y), math.floor(x), 0.0
    for a in range(1 + (planes > 1)):
        for b in range(2):
            for c in range(2):
                weight = abs(1 - a - z + i) * abs(1 - b - y + j) * abs(1 - c - x + k)
                row, column = min(max(j + b, 0), rows - 1), min(max(k + c, 0), columns - 1)
                total += weight * view.values[min(max(i + a, 0), planes - 1), row, column]
    return view.sign * total


@inner
def _along(vertices: np.ndarray, at: float) -> tuple[Vector, Vector]:
    """The place and the tangent so far along a path, or beyond its ends."""
    for k in range(len(vertices) - 1):
        a, b = point(vertices, k), point(vertices, k + 1)
        leg = norm(minus(b, a))
        if at <= leg:
            break
        at -= leg * (k < len(vertices) - 2)
    return between(a, b, at / leg), unit(minus(b, a))


@inline
def _across(tangent: Vector, spoke: int) -> Vector:
    return cross(tangent, square_to(tangent)) if spoke else square_to(tangent)


@inner
def _section(view: _View, place: Vector, across: Vector, pitch: float, out: np.ndarray) -> None:
    """Fill in the values across a line, less the ground beside it."""
    for m in range(len(out)):
        out[m] = _value(view, moved(place, across, (m - _HALF) * pitch))
    for m in range(1, _HALF + 1):  # beyond a border, nothing is known to change
        for way in (-1, 1):
            if m != _FLANK and math.isnan(out[_HALF + way * m]):
                out[_HALF + way * m] = out[_HALF + way * (m - 1)]
    ground = 0.0
    for m in range(_FLANK, _FLANK + 3):
        ground += (out[_HALF - m] + out[_HALF + m]) / 6
    for m in range(len(out)):
        out[m] -= ground


@kernel
def _middle(values: np.ndarray) -> float:
    """The mean of the middle half of the known values, which crossings do not move."""
    known = np.sort(values[~np.isnan(values)])
    return (
        float(known[len(known) // 4 : len(known) - len(known) // 4].mean())
        if len(known)
        else np.nan
    )


@kernel
def _profile(sections: np.ndarray) -> np.ndarray:
    """The mean section. Only a slope that both sides share is the ground's, so a step stays."""
    profile = np.array([_middle(sections[:, m]) for m in range(sections.shape[1])])
    left, right = (profile[2] - profile[0]) / 2, (profile[-1] - profile[-3]) / 2
    slope = max(min(left, right), 0.0) + min(max(left, right), 0.0)
    return profile - slope * np.arange(-_HALF, _HALF + 1)


@kernel
def _sides(profile: np.ndarray) -> tuple[float, float, float]:
    """A profile's contrast, and the places at which it falls to half: NaN if it does not."""
    peak = max(profile[_HALF - 1 : _HALF + 2].mean(), profile[_HALF])
    grounds, places = (profile[: _HALF - 2].min(), profile[_HALF + 3 :].min()), np.full(2, np.nan)
    for k, way in enumerate((-1, 1)):
        half = (peak + grounds[k]) / 2
        for m in range(_HALF):
            inside, outside = profile[_HALF + way * m], profile[_HALF + way * (m + 1)]
            if inside >= half > outside:
                places[k] = way * (m + (inside - half) / (inside - outside))
                break
    return peak - (grounds[0] + grounds[1]) / 2, places[0], places[1]


@kernel
def _sidedness(profile: np.ndarray) -> float:
    """1 if a profile falls on both sides, and 0 if on one alone, as at the shoulder of a step."""
    peak = profile[_HALF - 1 : _HALF + 2].max()
    drops = peak - profile[: _HALF - 1].min(), peak - profile[_HALF + 2 :].min()
    return min(min(drops) / (_LOPSIDED * max(drops)), 1.0) if min(drops) > 0 else 0.0


@kernel
def _heights(sections: np.ndarray, profile: np.ndarray) -> np.ndarray:
    """How much of the mean profile each section holds. Only its even part counts, so no slope."""
    weights, heights = (profile + profile[::-1])[2:-2], np.zeros(len(sections))
    weights -= weights.mean()
    for n in range(len(sections)):
        heights[n] = (weights * sections[n, 2:-2]).sum()
    return heights / (weights * profile[2:-2]).sum()


@kernel
def _measure(
    view: _View, paths: Paths, widths: np.ndarray, which: np.ndarray, out: np.ndarray
) -> None:
    spokes, room = paths.vertices.shape[1] - 1, np.empty((2, _MOST, 2 * _HALF + 1))
    for j in which:
        vertices, length = paths.vertices[paths.offsets[j] : paths.offsets[j + 1]], 0.0
        for k in range(len(vertices) - 1):
            length += norm(minus(point(vertices, k + 1), point(vertices, k)))
        span = max(widths[j], _NARROWEST)
        pitch, body = span / _PER_WIDTH, max(length - span, length / 2)
        count = min(max(int(_LAG * body / span), _LAG + 2), _MOST)
        heights, sections, contrast, width = np.zeros(count), room[:spokes, :count], 0.0, 0.0
        sided = 1.0
        for spoke in range(spokes):
            for n in range(count):
                place, tangent = _along(vertices, (length - body) / 2 + body * (n + 0.5) / count)
                _section(view, place, _across(tangent, spoke), pitch, sections[spoke, n])
            profile = _profile(sections[spoke])
            height, left, right = _sides(profile)
            contrast, width = contrast + height / spokes, width + (right - left) * pitch / spokes
            sided = min(sided, _sidedness(profile))
            heights += _heights(sections[spoke], profile) / spokes
        # A line changes slowly along its length, so what changes within a width is noise.
        noise = _middle(np.abs(heights[_LAG:] - heights[:-_LAG])) + 1e-6
        ratio = sided * math.sqrt(min(_PER_STRETCH * body / span, _STRETCH)) / noise
        out[j] = contrast, ratio, min(0.33 * noise / math.sqrt(count / _LAG), 1.0)
        if ratio > _CLEAR and 0.6 < (width + 0.5) / (widths[j] + 0.5) < 1.4:
            paths.widths[paths.offsets[j] : paths.offsets[j + 1]] *= width / widths[j]
            if len(vertices) == 2:
                _centre(vertices, sections, pitch, length / body)
            for tip_first in (vertices[::1], vertices[::-1]):
                _move_tip(view, tip_first, pitch, noise * contrast, room[0, 0])


@kernel
def _centre(ends: np.ndarray, sections: np.ndarray, pitch: float, lever: float) -> None:
    """Lay a segment midway between the sides of each of its halves, if they are near it."""
    tangent, half = unit(minus(point(ends, 1), point(ends, 0))), sections.shape[1] // 2
    for spoke in range(len(sections)):
        first = sum(_sides(_profile(sections[spoke, :half]))[1:]) * pitch / 2
        second = sum(_sides(_profile(sections[spoke, -half:]))[1:]) * pitch / 2
        if abs(first) < 0.5 + pitch / 2 and abs(second) < 0.5 + pitch / 2:
            for end in range(2):
                shift = (first + second) / 2 + (2 * end - 1) * (second - first) * lever
                _shift(ends[end], _across(tangent, spoke), shift)


@inner
def _shift(vertex: np.ndarray, way: Vector, far: float) -> None:
    for k in range(len(vertex)):
        vertex[k] += far * way[3 - len(vertex) + k]


@kernel
def _move_tip(
    view: _View, vertices: np.ndarray, pitch: float, noise: float, room: np.ndarray
) -> None:
    """Put a path's first vertex where the line rises to half its height, if it does so clearly."""
    heights = np.empty(3 * _PER_WIDTH)
    for n in range(len(heights)):
        place, tangent = _along(vertices, (n - _PER_WIDTH) * pitch)
        _section(view, place, square_to(tangent), pitch, room)
        heights[n] = (room[_HALF - 1] + room[_HALF] + room[_HALF + 1]) / 3
    full, leg = _middle(heights[2 * _PER_WIDTH :]), minus(point(vertices, 1), point(vertices, 0))
    if full > 4 * noise and not abs(heights[0]) > full / 4:
        for n in range(2 * _PER_WIDTH, 0, -1):
            if heights[n - 1] < full / 2 <= heights[n]:
                at = n - _PER_WIDTH - (heights[n] - full / 2) / (heights[n] - heights[n - 1])
                _shift(vertices[0], unit(leg), min(at * pitch, norm(leg) / 2))
                return
