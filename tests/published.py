"""Scenes and plain geometry for the tests of SPCLS and the published PLSC."""

import numpy as np
from scipy.optimize import linear_sum_assignment


def dense_distances(points, ends):
    """(N, m) squared distances from points to segments."""
    ends = np.asarray(ends, float)
    spans, offsets = ends[:, 1] - ends[:, 0], points[:, None] - ends[:, 0]
    shares = ((offsets * spans).sum(-1) / (spans**2).sum(-1)).clip(0, 1)
    return ((offsets - shares[..., None] * spans) ** 2).sum(-1)


def draw(shape, ends, width):
    pixels = np.indices(shape).reshape(len(shape), -1).T
    return (dense_distances(pixels, ends).min(axis=1) <= width**2 / 4).reshape(shape)


def scattered(rng, dims, outliers=0):
    """Points about three segments, two of which cross, and those segments."""
    truth = np.array(
        [[(10, 10, 20), (80, 70, 60)], [(10, 70, 20), (80, 10, 60)], [(95, 10, 5), (95, 90, 30)]],
        float,
    )[..., :dims]
    along = truth[:, 0] + rng.random((200, 3, 1)) * (truth[:, 1] - truth[:, 0])
    points = rng.normal(along, 0.6).reshape(-1, dims)
    return np.vstack([points, rng.uniform(0, 100, (outliers, dims))]), truth


def assert_same_segments(found, expected, tolerance):
    """In any order, and either way round."""
    expected = np.asarray(expected, float)
    assert found.shape == expected.shape
    misses = [np.abs(found[:, None] - e).max(axis=(2, 3)) for e in (expected, expected[:, ::-1])]
    misses = np.minimum(*misses)
    assert misses[linear_sum_assignment(misses)].max() <= tolerance
