"""Painting objects: glowing, absorbing or opaque, and even, tapering, beaded or ragged."""

import math
from typing import NamedTuple

import numba
import numpy as np

from .chance import SIDE, Rng, grain, log_uniform, sometimes
from .crowds import Objects

ADD, ABSORB, COVER, HIGHEST = range(4)  # how an object meets those under it


class Look(NamedTuple):
    """Across a solid object, the level is 1 + dome, rim and tilt terms of the way to its side."""

    blend: int
    solid: bool
    contrasts: float  # the brightest object over the dimmest
    flicker: float  # spread of the log brightness along an object,
    swell: float  # and of the log radius,
    wavelength: float  # over this many pixels
    fading: float = 0.0  # share of the brightness that is lost by the far end
    taper: float = 0.0  # and of the radius
    pointed: float = 0.0  # radii over which both ends narrow
    square: float = 2.0  # the exponent of the caps' superellipse
    dome: float = 0.0
    rim: float = 0.0
    tilt: float = 0.0
    shadow: float = 0.0  # that an opaque object casts beside it
    mottle: float = 0.0
    ragged: float = 0.0  # of the outline, in radii


def glowing(rng: Rng, width: float) -> Look:
    return Look(
        ADD if rng.random() < 0.8 else HIGHEST,
        False,
        rng.choice([1.5, 2.5, 5, 100], p=[0.27, 0.33, 0.22, 0.18]),
        sometimes(rng, 0.6, 0.05, 0.4),
        sometimes(rng, 0.4, 0.03, 0.2),
        width * log_uniform(rng, 1, 12),
        fading=sometimes(rng, 0.3, 0.2, 0.8),
        taper=sometimes(rng, 0.2, 0.1, 0.5),
        mottle=sometimes(rng, 0.2, 0.1, 0.5),
    )


def solid(rng: Rng, width: float) -> Look:
    blend, is_wide = rng.choice([ADD, ABSORB, COVER, HIGHEST], p=[0.15, 0.3, 0.3, 0.25]), width > 5
    return Look(
        int(blend),
        True,
        rng.choice([1.1, 1.6, 3.0]),
        sometimes(rng, 0.5, 0.02, 0.25),
        sometimes(rng, 0.35, 0.02, 0.13),
        width * log_uniform(rng, 0.7, 6),
        taper=sometimes(rng, 0.12, 0.1, 0.6),
        pointed=sometimes(rng, 0.2, 3, 9),
        square=rng.choice([2.0, 2.0, 3.0, 8.0]),
        dome=sometimes(rng, 0.55, 0.2, 1),
        rim=sometimes(rng, 0.3 * is_wide, 0.2, 1.2),
        tilt=sometimes(rng, 0.2 * is_wide, 0.1, 0.5),
        shadow=sometimes(rng, 0.6 * (blend == COVER), 0.1, 0.6),
        mottle=sometimes(rng, 0.45, 0.03, 0.3),
        ragged=sometimes(rng, 0.25, 0.03, 0.15),
    )


def paint(rng: Rng, objects: Objects, look: Look) -> tuple[np.ndarray, np.ndarray]:
    """The objects' light, of which the dimmest has about 1; and the radius at each vertex."""
    radius = float(np.median(objects.radii)) if len(objects.radii) else 1.0
    mottle = np.exp(look.mottle * grain(rng, log_uniform(rng, 0.5, 0.7 + radius / 2)))
    ragged = 1 + look.ragged * grain(rng, log_uniform(rng, 0.8, 1 + radius)).clip(-2.5, 2.5)
    return _paint(rng, objects, look, mottle, ragged)


@numba.njit(cache=True)
def _wobble(rng: Rng, along: np.ndarray, wavelength: float) -> np.ndarray:
    """A smooth random function of about unit variance."""
    total = np.zeros(len(along))
    for _ in range(4):
        total += np.sin(along * rng.normal() * 1.5 / wavelength + rng.uniform(0, 7))
    return 0.7 * total


@numba.njit(cache=True)
def _paint(
    rng: Rng, objects: Objects, look: Look, mottle: np.ndarray, ragged: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    light, all_radii = np.zeros((SIDE, SIDE), np.float32), np.empty(len(objects.vertices))
    nearest, count = np.full((SIDE, SIDE, 3), np.inf), len(objects.radii)
    most = 1.3 * look.contrasts * math.exp(look.flicker + look.mottle)
    for k in range(count):
        part = slice(objects.offsets[k], objects.offsets[k + 1])
        axis, radius = objects.vertices[part], objects.radii[k]
        along = np.arange(len(axis)) * math.hypot(axis[1, 0] - axis[0, 0], axis[1, 1] - axis[0, 1])
        radii = radius * np.exp(look.swell * _wobble(rng, along, look.wavelength))
        if along[-1] > 4 * radius:
            radii *= 1 - look.taper * along / along[-1]
        if look.pointed and along[-1] > 10 * radius:
            from_end = np.minimum(along, along[-1] - along) / (look.pointed * radius)
            radii *= np.sqrt(np.minimum(0.08 + from_end, 1.0))
        rank = (k + rng.random()) / count if look.blend == COVER else rng.random()
        heights = np.exp(look.flicker * _wobble(rng, along, look.wavelength))
        heights *= look.contrasts**rank * (1 - look.fading * (along / along[-1] - 0.3))
        all_radii[part] = np.maximum(radii, 0.4)
        for row, column in _near(axis, all_radii[part], look, nearest):
            out, side, at = nearest[row, column]
            nearest[row, column, 0], out = np.inf, out * ragged[row, column]
            n, share = int(at), at % 1
            height = (heights[n] + share * (heights[n + 1] - heights[n])) * mottle[row, column]
            level, cover = _profile(look, out, side, radii[n])
            level, under = height * level, light[row, column]
            if look.blend == HIGHEST:
                light[row, column] = max(under, level)
            elif look.blend == COVER:
                shade = look.shadow * max(1 - max(out - 1, 0) / 0.6, 0)
                light[row, column] = under * (1 - cover) * (1 - shade) + level
            else:
                light[row, column] += level * max(1 - (look.blend == ABSORB) * under / most, 0)
    return light, all_radii


@numba.njit(cache=True)
def _profile(look: Look, out: float, side: float, radius: float) -> tuple[float, float]:
    """An object's level and cover, so many radii from its axis."""
    if not look.solid:
        return 0.5 ** (out * out), 0.0
    cover, inside = min(max((1 - out) * radius + 0.5, 0.0), 1.0), min(out, 1.0)
    level = 1 + look.dome * (math.sqrt(1 - 0.9 * inside**2) - 1) + look.rim * inside**3
    return cover * (level + look.tilt * inside * side), cover


@numba.njit(cache=True)
def _near(
    axis: np.ndarray, radii: np.ndarray, look: Look, nearest: np.ndarray
) -> list[tuple[int, int]]:
    """List the pixels near an axis. Note their radii from it, their side and their vertex."""
    found, reach = [(0, 0)], 1.7 if look.solid else 2.6 + (look.contrasts > 10)
    for n in range(len(axis) - 1):
        (y, x), (dy, dx) = axis[n], (axis[n + 1, 0] - axis[n, 0], axis[n + 1, 1] - axis[n, 1])
        length, far = math.hypot(dy, dx), reach * radii[n] + 1
        rows = range(max(int(y + min(dy, 0) - far), 0), min(int(y + max(dy, 0) + far) + 1, SIDE))
        left, right = int(x + min(dx, 0) - far), int(x + max(dx, 0) + far) + 1
        for row in rows:
            for column in range(max(left, 0), min(right, SIDE)):
                along = ((row - y) * dy + (column - x) * dx) / length
                across = ((row - y) * dx - (column - x) * dy) / length
                share = min(max(along / length, 0.0), 0.999)
                over, out = abs(along - share * length), abs(across)
                is_cap = (n == 0 and along < 0) or (n == len(axis) - 2 and along > length)
                if is_cap and look.square > 2:
                    out = (out**look.square + over**look.square) ** (1 / look.square)
                else:
                    out = math.sqrt(out * out + over * over)
                if out < far:
                    scaled = out / (radii[n] + share * (radii[n + 1] - radii[n]))
                    if nearest[row, column, 0] == np.inf:
                        found.append((row, column))
                    if scaled < nearest[row, column, 0]:
                        nearest[row, column] = scaled, across / (out + 1e-9), n + share
    return found[1:]
