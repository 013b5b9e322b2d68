"""Further kinds of scene that were used in development: drawings, and damaged strokes."""

from io import BytesIO
from itertools import pairwise

import numpy as np
from PIL import Image
from scipy import ndimage
from skimage.draw import disk, line_aa, polygon

from .scenes import Kind, Rng, Scene, along, bars, capsules, normal_of, smooth_noise, strewn


def table(rng: Rng) -> Scene:
    """A ruled form, scanned slightly askew."""
    rows, cols = (np.cumsum(rng.uniform(18, 50, 8)) - 140 for _ in range(2))
    ends = [[(r, cols[0]), (r, cols[-1])] for r in rows]
    ends += [[(rows[rng.integers(0, 3)], c), (rows[-1], c)] for c in cols]
    turn = rng.normal(0, 0.02)
    segments = np.array(ends) @ [[1, turn], [-turn, 1]] + 180
    widths = rng.uniform(1.1, 4, len(segments))
    return Scene(bars(460, segments, widths), segments, widths)


def zigzag(rng: Rng) -> Scene:
    """Polylines whose corners turn by 30 degrees or more."""
    ends = []
    for row in range(50, 450, 90):
        cols = np.cumsum(rng.uniform(35, 62, 8))
        ends += pairwise(
            np.column_stack([row + rng.uniform(9, 30, 8) * (-1) ** np.arange(8), cols])
        )
    segments, widths = np.array(ends), np.full(len(ends), rng.uniform(1.5, 6))
    return Scene(bars(520, segments, widths), segments, widths)


def compressed(rng: Rng) -> Scene:
    """Anti-aliased hairlines after heavy JPEG compression, thresholded."""
    segments, widths = strewn(rng, 400, 30, (40, 160), (1.5, 1.5))
    grey, file = np.zeros((400, 400)), BytesIO()
    for segment in segments.round().astype(int):
        rows, cols, ink = line_aa(*segment.ravel())
        grey[rows, cols] = np.maximum(grey[rows, cols], 255 * ink)
    Image.fromarray(grey.astype(np.uint8)).save(file, "JPEG", quality=15)
    return Scene(np.array(Image.open(file)) > 90, segments, widths)


def wedges(rng: Rng) -> Scene:
    """Jets that narrow to a fifth of their width."""
    segments, widths = strewn(rng, 480, 22, (60, 170), (5, 14))
    mask = np.zeros((480, 480), bool)
    for segment, width in zip(segments, widths, strict=True):
        out = np.outer([0.5, 0.1], width * normal_of(segment))
        mask[polygon(*np.vstack([segment + out, (segment - out)[::-1]]).T, mask.shape)] = True
    return Scene(mask, segments, widths)


def beaded(rng: Rng) -> Scene:
    """Fibres with swellings twice their width."""
    segments, widths = strewn(rng, 480, 22, (70, 200), (2.5, 6))
    mask = capsules((480, 480), segments, widths)
    for segment, width in zip(segments, widths, strict=True):
        for centre in rng.permutation(along(segment, 20)[2:-2])[:4]:
            mask[disk(tuple(centre), width, shape=mask.shape)] = True
    return Scene(mask, segments, widths)


def flipped(rng: Rng) -> Scene:
    """Bars in which up to a tenth of all pixels, on or off, are flipped."""
    segments, widths = strewn(rng, 450, 20, (60, 180), (3, 12))
    flips = rng.random((450, 450)) < rng.uniform(0.03, 0.1)
    return Scene(bars(450, segments, widths) ^ flips, segments, widths)


def turned(rng: Rng) -> Scene:
    """A mask rotated by nearest-neighbour sampling, which roughens it."""
    segments, widths = strewn(rng, 340, 30, (30, 130), (1.5, 5))
    angle = rng.uniform(0, np.pi)
    mask = ndimage.rotate(
        np.pad(bars(340, segments, widths), 80), np.degrees(angle), reshape=False, order=0
    )
    cos, sin = np.cos(angle), np.sin(angle)
    return Scene(mask, (segments - 169.5) @ [[cos, sin], [-sin, cos]] + 249.5, widths)


def worn(rng: Rng) -> Scene:
    """Bars that have lost a fifth to a half of their pixels, on a clean ground."""
    segments, widths = strewn(rng, 420, 16, (70, 200), (2, 12))
    kept = rng.random((420, 420)) < rng.uniform(0.5, 0.8)
    return Scene(bars(420, segments, widths) & kept, segments, widths)


def broken(rng: Rng) -> Scene:
    """Thin fibres with breaks of all lengths, as a threshold leaves them."""
    segments, widths = strewn(rng, 480, 20, (100, 260), (2, 4))
    return Scene(
        bars(480, segments, widths) & (smooth_noise(rng, 480, 1.5) < 1.1), segments, widths
    )


def stippled(rng: Rng) -> Scene:
    """Lines of round dots."""
    radius, mask = rng.uniform(1.2, 3), np.zeros((480, 480), bool)
    segments, widths = strewn(rng, 480, 10, (150, 320), (2 * radius, 2 * radius))
    for segment in segments:
        for centre in along(segment, int(np.linalg.norm(segment[1] - segment[0]) / (4 * radius))):
            mask[disk(tuple(centre), radius, shape=mask.shape)] = True
    return Scene(mask, segments, widths)


MORE: list[Kind] = [
    table, zigzag, compressed, wedges, beaded, flipped, turned, worn, broken, stippled,
]  # fmt: skip
