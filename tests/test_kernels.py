"""Fast kernels against plain NumPy."""

import numba
import numpy as np
import pytest
from drawing import scatter
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm

from napari_line_segments.core.ends import distances
from napari_line_segments.core.grid import gather, grid_of, room_for
from napari_line_segments.core.model import Model
from napari_line_segments.core.moments import including, no_moments, principal_axis
from napari_line_segments.core.paths import Paths
from napari_line_segments.core.raster import grid_of_pixels, raster_of
from napari_line_segments.core.vectors import point
from napari_line_segments.fit.chains import words_of
from napari_line_segments.fit.outline import outline
from napari_line_segments.fit.smoothing import smooth
from napari_line_segments.fit.state import STATION

ENDS = np.array([[(8, 8, 9), (52, 40, 30)], [(10, 44, 20), (50, 6, 18)]], float)


def padded(vectors):
    return np.pad(vectors, [(0, 0)] * (vectors.ndim - 1) + [(3 - vectors.shape[-1], 0)])


def along_and_across(points, centre, axis):
    along = (padded(points) - centre) @ axis
    return along, np.linalg.norm(padded(points) - centre - np.outer(along, axis), axis=1)


@numba.njit
def gathered(grid, centre, axis, half, radius):
    near = room_for(len(grid.points))
    return near.indices[: gather(grid, centre, axis, half, radius, near)]


@given(st.integers(0, 10_000), st.sampled_from([2, 3]), st.booleans())
def test_gather_finds_exactly_the_points_of_a_cylinder(seed, dims, pixels):
    rng = np.random.default_rng(seed)
    if pixels:
        mask, spacing = rng.random(rng.integers(5, 30, dims)) < 0.3, rng.uniform(0.5, 2, dims)
        grid = grid_of_pixels(raster_of(mask, None, spacing))
        assert np.allclose(grid.points, np.argwhere(mask) * spacing)
    else:
        grid = grid_of(10 + 4 * rng.standard_t(2, (500, dims)))[0]
    centre, axis = padded(rng.uniform(-3, 25, dims)), padded(rng.normal(size=dims))
    axis[1] *= seed % 4 > 0
    axis /= np.linalg.norm(axis)
    half, radius = rng.uniform(0, 30), rng.uniform(0, 6)
    along, across = along_and_across(grid.points, centre, axis)
    found = gathered(grid, tuple(centre), tuple(axis), half, radius)
    assert found.tolist() == np.flatnonzero((abs(along) <= half) & (across <= radius)).tolist()


@numba.njit
def axis_of(points, weights):
    sums = no_moments()
    for i in range(len(points)):
        sums = including(sums, point(points, i), weights[i])
    return principal_axis(sums, (0.6, 0.0, 0.8))


@pytest.mark.parametrize("dims", [2, 3])
def test_the_weighted_axis_is_the_leading_eigenvector(dims):
    rng = np.random.default_rng(0)
    points, weights = scatter(rng, ENDS[:1, :, :dims], 50, 2), rng.random(50)
    mean, axis, along, across = axis_of(points, weights)
    values, vectors = np.linalg.eigh(np.cov(padded(points).T, aweights=weights, bias=True))
    assert mean == pytest.approx(np.average(padded(points), 0, weights))
    assert abs(vectors[:, -1] @ axis) == pytest.approx(1)
    assert (along, across) == pytest.approx((values[-1], values[:-1].sum()))


def intensity(points, ends, width, sigma):
    """The density over its peak, written out: a core with Gaussian skirts and blurred ends."""
    length = np.linalg.norm(ends[1] - ends[0])
    along, across = along_and_across(points, padded(ends[0]), padded(ends[1] - ends[0]) / length)
    aside = (across - max(width / 2 - np.sqrt(np.pi / 2) * sigma, 0)).clip(0) / sigma
    inside = np.minimum(along, length - along) / sigma
    return np.exp(-0.5 * aside**2) * norm.cdf(inside) * (aside < 4) * (inside > -4)


@pytest.mark.parametrize("dims", [2, 3])
@pytest.mark.parametrize("has_cores", [True, False])
def test_posteriors_match_a_dense_mixture(dims, has_cores):
    ends, rng = ENDS[..., :dims], np.random.default_rng(0)
    grid = grid_of(scatter(rng, ends, 300, 4))[0]
    widths, strengths, sigmas = np.array([[6, 9], [0.9, 0.4], [1.0, 2.0]])
    paths, clutter = Paths.straight(ends, widths), np.full(2, 0.01)
    model = Model(paths, strengths.repeat(2), sigmas, clutter, np.ones(dims), has_cores)
    lines = zip(ends, widths * has_cores, sigmas, strict=True)
    dense = strengths * np.column_stack([intensity(grid.points, *line) for line in lines])
    posteriors, labels = model.memberships(grid)
    assert posteriors.toarray() == pytest.approx(dense / (dense.sum(1)[:, None] + 0.01), abs=1e-4)
    assert np.array_equal(labels, np.where(dense.max(1) > 0.01, dense.argmax(1), -1))


def test_a_bent_path_has_the_density_of_its_nearest_leg():
    vertices = np.array([(0, 0), (30, 5), (55, 25), (60, 60)], float)
    grid = grid_of(np.random.default_rng(0).uniform(5, 52, (3000, 2)))[0]
    paths = Paths(vertices, np.array([0, 4]), np.zeros(4))
    model = Model(paths, np.ones(4), np.ones(1), np.ones(1), np.ones(2), False)
    away = np.min([distances(grid.points, vertices[k : k + 2]) for k in range(3)], axis=0)
    own = np.exp(-0.5 * away**2) * (away < 4)
    assert model.memberships(grid)[0].toarray()[:, 0] == pytest.approx(own / (own + 1), abs=1e-4)


@numba.njit
def smoothed(stations, stiffness, keep):
    return smooth(stations, stiffness, keep)


@given(st.integers(5, 40), st.floats(0.1, 1e4), st.floats(0.1, 0.99))
def test_the_banded_smoother_matches_a_dense_solution(count, stiffness, keep):
    rng, stations = np.random.default_rng(count), np.zeros(count, STATION)
    stations["weight"], stations["zu"] = weights, asked = rng.uniform(0.1, 5, (2, count))
    curvature = np.diff(np.eye(count), 2, axis=0)
    news = np.vstack([np.sqrt(1 - keep**2) * curvature[:1], curvature[1:] - keep * curvature[:-1]])
    information = np.diag(weights) + stiffness * news.T @ news
    axis = np.linalg.solve(information, weights * asked)
    misfit, log_ratio = smoothed(stations, stiffness, keep)
    assert stations["fu"] == pytest.approx(axis, abs=1e-6)
    energy = stiffness * ((news @ axis) ** 2).sum()
    assert misfit == pytest.approx(weights @ (asked - axis) ** 2 + energy, rel=1e-6)
    prior = (count - 2) * np.log(stiffness) + np.log(1 - keep**2)
    assert log_ratio == pytest.approx(np.linalg.slogdet(information)[1] - prior, abs=1e-6)


@pytest.mark.parametrize(("dims", "size"), [(2, 2 * np.pi * 20), (3, 4 * np.pi * 20**2)])
def test_the_marks_of_a_ball_have_its_outline_and_face_outwards(dims, size):
    ball = np.linalg.norm(np.indices((50,) * dims) - 24.3, axis=0) < 20
    raster = raster_of(ball, None, np.ones(dims))
    grid, marks, _ = outline(raster, words_of(raster), 1.0)
    normals = np.column_stack([marks[name] for name in ("nx", "ny", "nz")[-dims:]])
    outwards = (normals * (grid.points - 24.3) / 20).sum(axis=1)
    assert np.linalg.norm(grid.points - 24.3, axis=1) == pytest.approx(20, abs=0.6)
    assert np.average(outwards, weights=marks["size"]) > 0.95
    assert marks["size"].sum() == pytest.approx(size, rel=0.12)
