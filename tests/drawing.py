"""Known geometry for the tests, and how to compare a result with it."""

import numpy as np
from scipy.optimize import linear_sum_assignment
from skimage.draw import line


def hairlines(*ends, shape=(64, 64)):
    mask = np.zeros(shape, bool)
    for start, stop in ends:
        mask[line(*start, *stop)] = True
    return mask


def bars(ends, width, shape, spacing=1.0):
    """Flat-ended bars or cylinders; the ends and the width are in the unit of `spacing`."""
    places = np.moveaxis(np.indices(shape), 0, -1) * np.asarray(spacing)
    mask = np.zeros(shape, bool)
    for a, b in np.asarray(ends, float):
        share = (places - a) @ (b - a) / ((b - a) @ (b - a))
        aside = np.linalg.norm(places - a - share[..., None] * (b - a), axis=-1)
        mask |= (share >= 0) & (share <= 1) & (aside <= width / 2)
    return mask


def scatter(rng, ends, count, sigma):
    """`count` points along each segment, with Gaussian noise."""
    ends = np.repeat(np.asarray(ends, float), count, axis=0)
    points = ends[:, 0] + rng.random((len(ends), 1)) * (ends[:, 1] - ends[:, 0])
    return points + rng.normal(0, sigma, points.shape)


def worst_miss(found, expected):
    """How far the worst end is from where it should be; infinite if the counts differ."""
    expected = np.asarray(expected, float)
    if len(found) != len(expected):
        return np.inf
    misses = [
        np.linalg.norm(ends[:, None] - expected[None], axis=-1).max(-1)
        for ends in (found, found[:, ::-1])
    ]
    miss = np.minimum(*misses)
    return miss[linear_sum_assignment(miss)].max(initial=0)


def jets():
    """Eight frames, the fourth blank: a bar 50 long, and one that grows from 20 by 3 a frame."""
    stack = np.zeros((8, 64, 64), bool)
    stack[:, 5:55, 44:47] = True
    for frame in range(8):
        stack[frame, 5 : 25 + 3 * frame, 14:17] = True
    stack[3] = False
    return stack
