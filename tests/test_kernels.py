"""Fast kernels against plain NumPy."""

import numba
import numpy as np
import pytest
from drawing import bars, scatter
from hypothesis import given
from hypothesis import strategies as st

from napari_line_segments.geometry.grid import gather, grid_of, room_for
from napari_line_segments.geometry.moments import including, no_moments, principal_axis
from napari_line_segments.geometry.raster import grid_of_pixels, raster_of
from napari_line_segments.geometry.vectors import point
from napari_line_segments.inputs.masks import from_mask
from napari_line_segments.inputs.points import from_points
from napari_line_segments.mixture import segment as columns
from napari_line_segments.mixture.iteration import iterate
from napari_line_segments.mixture.posterior import memberships
from napari_line_segments.progress import drain
from napari_line_segments.seeding import seeds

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


def intensity(points, row):
    """The density written out: a cylinder with Gaussian skirts, cut off at four sigmas."""
    along, across = along_and_across(points, row[columns.CENTRE], row[columns.AXIS])
    sigma, radius = row[columns.SIGMA], row[columns.WIDTH] / 2
    if points.shape[1] == 3:
        radius = np.sqrt(max(radius**2 - (2 - np.pi / 2) * sigma**2, 0))
    core = (np.array([row[columns.HALF], radius]) - np.sqrt(np.pi / 2) * sigma).clip(0)
    distance = np.hypot(*(np.array([abs(along), across]) - core[:, None]).clip(0))
    return row[columns.PEAK] * np.exp(-0.5 * (distance / sigma) ** 2) * (distance < 4 * sigma)


@pytest.mark.parametrize("dims", [2, 3])
@pytest.mark.parametrize("pixels", [True, False])
def test_the_fitted_mixture_matches_a_dense_one(dims, pixels, monkeypatch):
    monkeypatch.setattr("napari_line_segments.mixture.posterior.POINTS_PER_JOB", 40)
    ends, rng = ENDS[..., :dims], np.random.default_rng(0)
    if pixels:
        mask = bars(ends, 4, (60,) * dims) | (rng.random((60,) * dims) < 0.002)
        data, _ = from_mask(mask, None, np.ones(dims))
    else:
        data, _ = from_points(
            np.vstack([scatter(rng, ends, 150, 1), rng.uniform(0, 60, (40, dims))])
        )
    sites, table = drain(seeds(data, -1.0, 1.0, 0))
    table = drain(iterate(sites, table, 0.01, ""))
    dense = np.column_stack([intensity(data.grid.points, row) for row in table])
    assert len(table) == 2
    union = 1 - (1 - dense).prod(axis=1) if pixels else dense.sum(axis=1)
    assert sites.signal == pytest.approx(union, rel=1e-3, abs=1e-9)
    posterior = dense / (dense.sum(axis=1) + sites.clutter)[:, None]
    assert memberships(sites, table)[0].toarray() == pytest.approx(posterior, abs=1e-4)


@pytest.mark.parametrize("dims", [2, 3])
@pytest.mark.parametrize("width", [2.9, 8])
def test_the_density_holds_the_mass_of_a_flat_bar(dims, width):
    row = np.array([0, 0, 0, 0, 0, 1, 10, width, 1, 1], float)
    places = np.stack(np.meshgrid(*[np.arange(-15, 15, 0.25)] * dims), -1).reshape(-1, dims)
    section = width if dims == 2 else np.pi * width**2 / 4
    assert intensity(places, row).sum() * 0.25**dims == pytest.approx(20 * section, rel=0.002)
