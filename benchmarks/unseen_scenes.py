"""Kinds of scene that were made after the method's constants were chosen."""

import numpy as np
from scipy import ndimage
from skimage.draw import disk
from skimage.feature import canny

from .scenes import Kind, Rng, Scene, along, bars, capsules, normal_of, smooth_noise, strewn


def scratches(rng: Rng) -> Scene:
    """Hairlines that fade towards both ends, under noise, thresholded."""
    segments, widths = strewn(rng, 450, 16, (90, 240), (1.5, 2.5))
    grey = np.zeros((450, 450))
    for segment, width in zip(segments, widths, strict=True):
        out = np.hypot(*np.indices(grey.shape) - segment.mean(0)[:, None, None])
        fade = 1 - 0.45 * (2 * out / np.linalg.norm(segment[1] - segment[0])) ** 2
        grey = np.maximum(grey, bars(450, segment[None], width[None]) * fade)
    return Scene(grey + rng.normal(0, 0.17, grey.shape) > 0.5, segments, widths)


def hairy(rng: Rng) -> Scene:
    """Rods with specks and small grains stuck to their sides."""
    segments, widths = strewn(rng, 480, 18, (80, 200), (5, 12))
    mask = capsules((480, 480), segments, widths)
    for segment, width in zip(segments, widths, strict=True):
        for centre in rng.permutation(along(segment, 30))[:12]:
            place = centre + rng.choice([-0.5, 0.5]) * width * normal_of(segment)
            mask[disk(tuple(place), rng.uniform(1, 3), shape=mask.shape)] = True
    return Scene(mask, segments, widths)


def interlaced(rng: Rng) -> Scene:
    """Bars whose odd rows are shifted by a pixel or two, as in a scanning microscope."""
    segments, widths = strewn(rng, 420, 20, (60, 180), (3, 9))
    mask, shift = bars(420, segments, widths), rng.integers(1, 3)
    mask[1::2] = np.roll(mask[1::2], shift, axis=1)
    return Scene(mask, segments + np.array([0, shift / 2]), widths)


def tiles(rng: Rng) -> Scene:
    """Canny edges of separate tilted rectangles in a noisy picture."""
    grey, ends = 0.05 * smooth_noise(rng, 480, 1), []
    for centre in np.mgrid[60:480:120, 60:480:120].reshape(2, -1).T:
        turn, width = rng.uniform(0, np.pi), rng.uniform(25, 55)
        axis = centre + np.outer(
            [-1, 1], rng.uniform(20, 45) * np.array([np.sin(turn), np.cos(turn)])
        )
        grey += rng.choice([-0.6, 0.6]) * bars(480, axis[None], np.array([width]))
        out = width / 2 * normal_of(axis)
        corners = np.vstack([axis + out, (axis - out)[::-1]])
        ends += zip(corners, np.roll(corners, 1, axis=0), strict=True)
    return Scene(canny(grey, 1.5, 0.25, 0.5), np.array(ends), np.ones(len(ends)))


def eroded(rng: Rng) -> Scene:
    """Blurred fibres under too high a threshold: thin, with swollen crossings."""
    segments, widths = strewn(rng, 450, 24, (60, 200), (3, 4.5))
    grey = sum(bars(450, s[None], w[None]) * 1.0 for s, w in zip(segments, widths, strict=True))
    grey = ndimage.gaussian_filter(grey, 2) + 0.04 * smooth_noise(rng, 450, 1.5)
    return Scene(grey > 0.48, segments, widths)


UNSEEN: list[Kind] = [scratches, hairy, interlaced, tiles, eroded]
