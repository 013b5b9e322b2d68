"""Seeded masks with known segments. Ends are tips, as (row, column)."""

from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage
from scipy.spatial.distance import cdist
from skimage.draw import circle_perimeter, disk, polygon

Rng = np.random.Generator
Range = tuple[float, float]


class Scene(NamedTuple):
    mask: np.ndarray
    segments: np.ndarray
    widths: np.ndarray


def along(segment: np.ndarray, count: int) -> np.ndarray:
    return np.linspace(segment[0], segment[1], count)


def strewn(
    rng: Rng, side: int, count: int, lengths: Range, widths: Range, dims: int = 2
) -> tuple[np.ndarray, np.ndarray]:
    """Random segments that may cross, but not run along each other or line up end to end."""
    segments, sizes, axes = np.empty((0, 2, dims)), np.empty(0), np.empty((0, dims))
    while len(segments) < count:
        width, axis = rng.uniform(*widths), rng.normal(size=dims)
        axis /= np.linalg.norm(axis)
        half = max(rng.uniform(*lengths), 4 * width) / 2
        segment = rng.uniform(0, side, dims) + np.outer((-half, half), axis)
        if segment.min() < width + 1 or segment.max() > side - width - 2:
            continue
        theirs = np.linspace(segments[:, 0], segments[:, 1], 40, axis=1).reshape(-1, dims)
        apart = cdist(along(segment, 40), theirs).reshape(40, -1, 40) - (width + sizes[:, None]) / 2
        parallel = (np.abs(axes @ axis) > 0.92) & (apart.min((0, 2)) < 8 + width)
        hidden = (apart.min(2) < 1).any(1).mean() > 0.4 or ((apart.min(0) < 1).mean(1) > 0.3).any()
        if not (parallel.any() or hidden):
            segments, axes = np.vstack([segments, segment[None]]), np.vstack([axes, axis])
            sizes = np.append(sizes, width)
    return segments, sizes


def normal_of(segment: np.ndarray) -> np.ndarray:
    d_row, d_col = segment[1] - segment[0]
    return np.array([d_col, -d_row]) / np.hypot(d_row, d_col)


def bars(side: int, segments: np.ndarray, widths: np.ndarray, bow: float = 0.0) -> np.ndarray:
    """Flat-ended polygons, bowed by a share of their length."""
    mask = np.zeros((side, side), bool)
    for segment, width in zip(segments, widths, strict=True):
        sag = bow * np.linalg.norm(segment[1] - segment[0]) * (2 / 3 - np.linspace(-1, 1, 9) ** 2)
        spine, out = along(segment, 9) + np.outer(sag, normal_of(segment)), normal_of(segment)
        outline = np.vstack([spine + out * width / 2, spine[::-1] - out * width / 2])
        mask[polygon(*outline.T, mask.shape)] = True
    return mask


def capsules(shape: tuple[int, ...], segments: np.ndarray, widths: np.ndarray) -> np.ndarray:
    """Round-ended rods, tip to tip, in any dimension."""
    mask = np.zeros(shape, bool)
    for (a, b), width in zip(segments, widths, strict=True):
        low = np.maximum(np.minimum(a, b) - width, 0).astype(int)
        box = tuple(map(slice, low, np.minimum(np.maximum(a, b) + width + 1, shape).astype(int)))
        length, offsets = np.linalg.norm(b - a), np.moveaxis(np.mgrid[box], 0, -1) - a
        t = np.clip(offsets @ (b - a) / length, width / 2, length - width / 2)
        mask[box] |= np.linalg.norm(offsets - t[..., None] * (b - a) / length, axis=-1) <= width / 2
    return mask


def smooth_noise(rng: Rng, side: int, sigma: float) -> np.ndarray:
    noise = ndimage.gaussian_filter(rng.normal(size=(side, side)), sigma)
    return noise / noise.std()


def pen(rng: Rng) -> Scene:
    """Lines one to eight pixels wide, drawn by Pillow."""
    segments, widths = strewn(rng, 480, 40, (30, 200), (0.5, 8.5))
    segments, widths, image = segments.round(), widths.round().clip(1), Image.new("L", (480, 480))
    for segment, width in zip(segments, widths, strict=True):
        ImageDraw.Draw(image).line(segment[:, ::-1].ravel().tolist(), 1, int(width))
    return Scene(np.array(image) > 0, segments, widths)


def bowed(rng: Rng) -> Scene:
    """Fibres that bow by up to 1.5 % of their length."""
    segments, widths = strewn(rng, 480, 25, (60, 200), (1.5, 6))
    return Scene(bars(480, segments, widths, rng.uniform(0.008, 0.015)), segments, widths)


def ragged(rng: Rng) -> Scene:
    """Blurred rods under noise, thresholded, so that their edges fray."""
    segments, widths = strewn(rng, 450, 22, (50, 160), (5, 14))
    grey = ndimage.gaussian_filter(capsules((450, 450), segments, widths) * 1.0, 1.5)
    return Scene(grey + 0.16 * smooth_noise(rng, 450, rng.uniform(0.5, 2)) > 0.5, segments, widths)


def discs(rng: Rng) -> Scene:
    """Strokes among discs, which are not segments."""
    segments, widths = strewn(rng, 480, 18, (60, 200), (1.5, 6))
    mask = bars(480, segments, widths)
    room = ndimage.distance_transform_edt(~mask)
    for row, col, radius in rng.uniform((25, 25, 2), (455, 455, 22), (60, 3)):
        if room[int(row), int(col)] > radius + 3:
            mask[disk((row, col), radius)] = True
            room = np.minimum(room, np.hypot(*np.indices(mask.shape) - [[[row]], [[col]]]) - radius)
    return Scene(mask, segments, widths)


def bubbles(rng: Rng) -> Scene:
    """Strokes among small rings, which are not segments."""
    segments, widths = strewn(rng, 450, 20, (60, 200), (1.2, 3))
    rings = np.zeros((450, 450), bool)
    for row, col, radius in rng.integers((0, 0, 3), (450, 450, 10), (60, 3)):
        rings[circle_perimeter(row, col, radius, shape=rings.shape)] = True
    return Scene(bars(450, segments, widths) | rings, segments, widths)


def mottled(rng: Rng) -> Scene:
    """Strokes among the blobs that a threshold cuts from smooth noise."""
    segments, widths = strewn(rng, 450, 20, (70, 200), (2, 7))
    blobs = smooth_noise(rng, 450, rng.uniform(1, 2.5)) > rng.uniform(1.6, 2.3)
    return Scene(bars(450, segments, widths) | blobs, segments, widths)


def dotted(rng: Rng) -> Scene:
    """Lines of single pixels two to five apart, with some specks."""
    segments, widths = strewn(rng, 400, 14, (90, 240), (1, 1))
    mask = rng.random((400, 400)) < 0.002
    for segment in segments:
        count = int(np.linalg.norm(segment[1] - segment[0]) / rng.uniform(2, 5))
        mask[tuple(along(segment, count).round().astype(int).T)] = True
    return Scene(mask, segments, widths)


def thumbnail(rng: Rng) -> Scene:
    """Short, thin strokes in a tiny picture."""
    segments, widths = strewn(rng, 72, 10, (10, 30), (1.1, 2))
    return Scene(bars(72, segments, widths), segments, widths)


def giant(rng: Rng) -> Scene:
    """Crossing rods up to sixty pixels wide."""
    segments, widths = strewn(rng, 1100, 14, (200, 600), (20, 60))
    return Scene(capsules((1100, 1100), segments, widths), segments, widths)


def raft(rng: Rng) -> Scene:
    """Stubby rods packed side by side and end to end, a pixel or two apart."""
    width, turn, ends = rng.uniform(12, 22), rng.uniform(0, np.pi), []
    for row in np.arange(-130, 130, width + 1.8):
        stops = -150 + np.cumsum(rng.uniform(2.6, 5, 12)) * width - 3 * width
        ends += [[(row, a + 1), (row, b)] for a, b in pairwise(stops) if b < 150]
    cos, sin = np.cos(turn), np.sin(turn)
    segments = np.array(ends) @ [[cos, sin], [-sin, cos]] + 240
    widths = np.full(len(segments), width)
    grey = ndimage.gaussian_filter(capsules((480, 480), segments, widths) * 1.0, 0.8)
    return Scene(grey + 0.05 * smooth_noise(rng, 480, 1.5) > 0.6, segments, widths)


def patchy(rng: Rng) -> Scene:
    """Strokes under speckle whose density varies from none to a fifth."""
    segments, widths = strewn(rng, 450, 20, (60, 200), (1.5, 4))
    density = 0.2 * (smooth_noise(rng, 450, 40) / 2).clip(0, 1)
    return Scene(bars(450, segments, widths) | (rng.random((450, 450)) < density), segments, widths)


def zoomed(rng: Rng) -> Scene:
    """A small picture enlarged five times by interpolation, which leaves its strokes lumpy."""
    segments, widths = strewn(rng, 130, 16, (25, 70), (1.4, 3))
    grey = ndimage.zoom(
        bars(130, segments, widths) * 1.0, 5, order=1, grid_mode=True, mode="nearest"
    )
    return Scene(grey > 0.45, 5 * segments + 2, 5 * widths)


def streaks(rng: Rng) -> Scene:
    """Trails that are only some four times denser than the speckle around them."""
    segments, widths = strewn(rng, 420, 8, (140, 300), (3, 7))
    rate = rng.uniform(0.02, 0.08)
    chance = np.where(bars(420, segments, widths), 0.15 + 3 * rate, rate)
    return Scene(rng.random((420, 420)) < chance, segments, widths)


def field(rng: Rng, side: int) -> Scene:
    """A picture of any multiple of 512 pixels a side, at one density of strokes."""
    tiles = []
    for _ in range(4):
        segments, widths = strewn(rng, 512, 90, (20, 110), (1.3, 4))
        tiles.append(Scene(bars(512, segments, widths), segments, widths))
    layout = rng.integers(0, 4, (side // 512, side // 512))
    return Scene(
        np.block([[tiles[k].mask for k in row] for row in layout]),
        np.vstack([tiles[k].segments + 512 * np.array(at) for at, k in np.ndenumerate(layout)]),
        np.concatenate([tiles[k].widths for k in layout.flat]),
    )


Kind = Callable[[Rng], Scene]
DEVELOPMENT: list[Kind] = [
    pen, bowed, ragged, discs, bubbles, mottled, dotted,
    thumbnail, giant, raft, patchy, zoomed, streaks,
]  # fmt: skip
