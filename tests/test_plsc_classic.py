import numpy as np
import pytest
from published import assert_same_segments, dense_distances, draw, scattered
from scipy.special import softmax

from napari_line_segments import PlscClassic, detect, detect_points
from napari_line_segments.core.grid import grid_of
from napari_line_segments.inputs.masks import from_mask
from napari_line_segments.methods.grid_seeds import grid_seeds, scale_of
from napari_line_segments.methods.plsc_classic import State, maximisation
from napari_line_segments.methods.plsc_classic_steps import NEGLIGIBLE, expectation

SIGMA = 1.5


def dense_expectation(points, ends, priors):
    """Eq. 3.9 and 3.12, and in 3-D the volume under a sphere and a cylinder of Gaussians."""
    lengths, area = np.linalg.norm(ends[:, 1] - ends[:, 0], axis=1), 2 * np.pi * SIGMA**2
    mass = area + area**0.5 * lengths if points.shape[1] == 2 else area**1.5 + area * lengths
    logs = np.log(priors / mass) - dense_distances(points, ends) / (2 * SIGMA**2)
    matters = logs >= logs.max(axis=1, keepdims=True) - NEGLIGIBLE
    posterior = softmax(np.where(matters, logs, -np.inf), axis=1)
    np.testing.assert_allclose(posterior, softmax(logs, axis=1), atol=2e-3)
    return posterior, (posterior * logs).sum()


def dense_fit(points, own, weights):
    """Algorithm 2."""
    ordered = own[np.argsort(own[:, own.var(axis=0).argmax()], kind="stable")]
    front, rear = (half.mean(axis=0) for half in np.array_split(ordered, 2))
    nearer = np.linalg.norm(points - front, axis=1) <= np.linalg.norm(points - rear, axis=1)
    front, rear = (np.average(points, axis=0, weights=weights * side) for side in (nearer, ~nearer))
    axis = (rear - front) / np.linalg.norm(rear - front)
    along = (own - front) @ axis
    return front + np.outer([along.min(), along.max()], axis)


def start(dims, change):
    rng = np.random.default_rng(0)
    points, truth = scattered(rng, dims, outliers=30)
    grid, _ = grid_of(np.vstack([points, np.full(dims, 400.0)]))  # its density underflows
    ends = change(truth + rng.normal(0, 0.5, truth.shape))
    priors = rng.dirichlet(np.full(len(ends), 5))
    state = State(ends, expectation(grid, ends, priors, SIGMA))
    return grid.points, state, *dense_expectation(grid.points, ends, priors)


@pytest.mark.parametrize("dims", [2, 3])
def test_one_step_matches_a_dense_reference(dims):
    points, state, posterior, q = start(dims, lambda ends: np.r_[ends, ends[:1] - 300])
    found, labels = np.zeros_like(posterior), posterior.argmax(axis=1)
    found[state.posterior.points, state.posterior.clusters] = state.posterior.values
    np.testing.assert_allclose(found, posterior, atol=1e-9)
    np.testing.assert_array_equal(state.posterior.labels, labels)
    assert state.posterior.q == pytest.approx(q)

    ends, priors = maximisation(points, state, state, 3.0, 0.99)
    expected = [dense_fit(points, points[labels == j], posterior[:, j]) for j in range(3)]
    np.testing.assert_allclose(ends, expected, atol=1e-8)  # the fourth won no points
    np.testing.assert_allclose(priors, posterior.mean(axis=0)[:3])


def broken(ends):
    """The last segment as two pieces, about 4 apart."""
    knots = ends[2, 0] + np.outer([0, 0.45, 0.5, 1], ends[2, 1] - ends[2, 0])
    return np.r_[ends[:2], knots.reshape(2, 2, -1)]


def test_a_merge_pools_points_posteriors_and_priors():
    points, state, posterior, _ = start(2, broken)
    ends, priors = maximisation(points, state, state, 5.0, 0.99)
    merged = dense_fit(points, points[posterior.argmax(axis=1) >= 2], posterior[:, 2:].sum(axis=1))
    np.testing.assert_allclose(ends, [merged, *state.ends[:2]], atol=1e-8)
    shares = posterior.mean(axis=0)
    np.testing.assert_allclose(priors, [shares[2:].sum(), *shares[:2]])
    assert len(maximisation(points, state, state, 3.0, 0.99)[0]) == 4


def test_a_star_with_the_parameters_of_the_thesis():
    turns = 0.1 + np.pi * np.arange(8) / 8
    tips = 250 * np.c_[np.sin(turns), np.cos(turns)]
    truth = 276 + np.stack([-tips, tips], axis=1)
    result = detect(draw((553, 553), truth, 1.2), PlscClassic(T=80, sigma=3, epsilon_gap=40))
    assert result.converged
    assert_same_segments(result.segments, truth, 2)
    np.testing.assert_allclose(result.memberships.sum(axis=1), 1)


def test_seeds_sit_where_the_grid_crosses_and_point_every_way():
    mask = np.zeros((400, 30), bool)
    mask[5:395, 12:17] = True
    data, _ = from_mask(mask, None, np.ones(2))
    seeds = grid_seeds(data, 10.0, 1.0, np.random.default_rng(0))
    np.testing.assert_allclose(seeds.mean(axis=1), [(row, 14) for row in range(10, 400, 10)])
    halves = (seeds[:, 1] - seeds[:, 0]) / 2
    assert np.linalg.norm(halves, axis=1).max() <= 2**0.5
    assert len(np.unique(halves > 0, axis=0)) == 4
    assert scale_of(data).width == pytest.approx(5, abs=0.1)


@pytest.mark.parametrize("step", [0.01, 1, 1000])
def test_any_grid_step_finds_a_diagonal(step):
    mask = np.zeros((30, 30), bool)
    mask[range(5, 25), range(5, 25)] = True
    assert_same_segments(
        detect(mask, PlscClassic(T=step)).segments, [[(4.5,) * 2, (24.5,) * 2]], 0.1
    )


def test_segments_through_speckle_get_a_notice(line):
    assert not detect(line, "plsc-classic").notices
    speckled = line | (np.random.default_rng(0).random(line.shape) < 0.05)
    assert "may be chance" in detect(speckled, "plsc-classic").notices[0]


def test_a_fill_value_is_refused():
    points, _ = scattered(np.random.default_rng(0), 2)
    with pytest.raises(ValueError, match="fill value"):
        detect_points(np.r_[points, [(1e30, 0)]], "plsc-classic")


def test_a_sigma_that_would_make_the_posteriors_dense_is_refused():
    mask = np.random.default_rng(0).random((300, 300)) < 0.2
    with pytest.raises(ValueError, match="lower sigma or raise T"):
        detect(mask, PlscClassic(T=2, sigma=500))
