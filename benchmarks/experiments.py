"""The eight experiments of Stylianopoulos (2019), redrawn at about their sizes.

The thesis's images are not public, so these follow its descriptions and its Table 4.1.
"""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from napari_line_segments import PlscClassic

from .scenes import Kind, Rng, Scene, bars, capsules, smooth_noise, strewn


def drawn(rng: Rng, side: int, segments: np.ndarray, width: float, bow: float = 0.0) -> Scene:
    """Segments given about the origin, turned a little and put in the middle of a picture."""
    turn, widths = rng.uniform(-0.08, 0.08), np.full(len(segments), width)
    cos, sin = np.cos(turn), np.sin(turn)
    segments = segments @ [[cos, sin], [-sin, cos]] + side / 2
    return Scene(bars(side, segments, widths, bow), segments, widths)


def box(half_height: float, half_width: float) -> np.ndarray:
    corners = np.array([(-1, -1), (-1, 1), (1, 1), (1, -1)]) * (half_height, half_width)
    return np.stack([corners, np.roll(corners, -1, axis=0)], axis=1)


class Cloud(NamedTuple):
    """A scene of points. The mask marks their nearest pixels, for the methods that need one."""

    mask: np.ndarray
    segments: np.ndarray
    widths: np.ndarray
    points: np.ndarray


def clouds(rng: Rng) -> Cloud:
    """Points scattered about five segments."""
    segments, widths = strewn(rng, 240, 5, (90, 150), (10, 18))
    owner = rng.integers(5, size=2118)
    points = segments[owner, 0] + rng.random((2118, 1)) * np.diff(segments, axis=1)[owner, 0]
    points += rng.normal(size=points.shape) * widths[owner, None] / 4
    mask = np.zeros((240, 240), bool)
    mask[tuple(points.round().astype(int).clip(0, 239).T)] = True
    return Cloud(mask, segments, widths, points)


def disk(rng: Rng) -> Scene:
    """Two boxes with slightly bowed sides, one inside the other."""
    return drawn(rng, 570, np.vstack([box(230, 200), box(90, 120) - (100, 0)]), 4.0, 0.006)


def star(rng: Rng, count: int) -> Scene:
    angles = np.pi * (np.arange(count) + rng.random()) / count
    tips = 260 * np.column_stack([np.sin(angles), np.cos(angles)])
    return drawn(rng, 553, np.stack([-tips, tips], axis=1), 1.2)


def strokes(rng: Rng) -> Scene:
    segments, widths = strewn(rng, 225, 56, (15, 55), (2.5, 2.5))
    return Scene(bars(225, segments, widths), segments, widths)


def books(rng: Rng) -> Scene:
    """Five boxes of nine visible edges each, on a table top."""
    edges = [box(102, 102)]
    for place in ((-50, -55), (-55, 35), (10, -15), (70, -55), (70, 35)):
        front, depth = box(rng.uniform(6, 10), rng.uniform(24, 30)), np.array([-24.0, 16])
        corners = front[:3, 0]
        sides = np.stack([corners, corners + depth], axis=1)
        edges.append(np.vstack([front, sides, front[:2] + depth]) + place)
    return drawn(rng, 227, np.vstack(edges), 1.6)


def pattern(rng: Rng) -> Scene:
    """Three nested squares, and forty rungs that end on them."""
    rungs = np.array(
        [
            [(outer, at), (outer - 45, at)]
            for outer in (170.0, 125.0)
            for at in (-80, -48, -16, 16, 48)
        ]
    )
    rungs[5:, :, 1] += 16
    turned = [rungs, -rungs, rungs[..., ::-1], -rungs[..., ::-1]]
    return drawn(rng, 386, np.vstack([*(box(h, h) for h in (170, 125, 80)), *turned]), 1.4)


def spicules(rng: Rng) -> Scene:
    """Blurred jets on a mottled ground, thresholded."""
    segments, widths = strewn(rng, 455, 20, (40, 120), (4, 9))
    grey = ndimage.gaussian_filter(capsules((455, 455), segments, widths) * 1.0, 1.5)
    return Scene(grey + 0.14 * smooth_noise(rng, 455, 2.5) > 0.5, segments, widths)


class Experiment(NamedTuple):
    kind: Kind
    options: PlscClassic  # these two are from Table 4.1
    minutes: float


def _row(kind: Kind, step: int, gap: int, cosine: float, sigma: int, minutes: float) -> Experiment:
    return Experiment(
        kind, PlscClassic(T=step, epsilon_gap=gap, epsilon_ang=cosine, sigma=sigma), minutes
    )


EXPERIMENTS = {
    "1 five clouds": _row(clouds, 50, 10, 0.80, 2, 0.45),
    "2 floppy disk": _row(disk, 60, 3, 0.95, 3, 8.25),
    "3 three lines": _row(lambda rng: star(rng, 3), 80, 40, 0.99, 3, 0.34),
    "4 eight lines": _row(lambda rng: star(rng, 8), 80, 40, 0.99, 3, 2.43),
    "5 short strokes": _row(strokes, 15, 1, 0.99, 2, 29.63),
    "6 books": _row(books, 15, 3, 0.99, 1, 28.85),
    "7 pattern": _row(pattern, 28, 1, 0.99, 1, 34.17),
    "8 spicules": _row(spicules, 20, 10, 0.98, 1, 16.05),
}
