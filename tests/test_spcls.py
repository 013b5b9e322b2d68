import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from published import assert_same_segments, dense_distances, draw, scattered
from scipy.optimize import minimize_scalar

from napari_line_segments import Spcls, detect, detect_points
from napari_line_segments.core.grid import grid_of
from napari_line_segments.core.pairs import Pairs
from napari_line_segments.methods.spcls_steps import (
    Territory,
    depth_of,
    needed,
    typicalities,
    typicality,
    updated,
)


def penalty_of(gamma, K, p):
    return K * gamma / (p * (1 - p) * np.exp(2 - p))


def cost(u, d, gamma, penalty, p):
    return u * d + gamma * (u * np.log(np.maximum(u, 1e-300)) - u) + penalty * u**p


@pytest.mark.parametrize(
    ("d", "gamma", "penalty", "p", "u"),
    [
        (0, 1, 0.1, 0.5, 0.949994517332),
        (1, 1, 0.1, 0.5, 0.337543548486),
        (4.9, 1, 0.1, 0.5, 0.002979465898),
        (5.2, 1, 0.1, 0.5, 0),  # a root exists here, but zero costs less
        (2, 4, 3.2, 0.5, 0.287742440145),
        (3, 2, 0.5, 0.3, 0.172652963135),
    ],
)
def test_known_typicalities(d, gamma, penalty, p, u):
    assert typicality(d, gamma, penalty, p) == pytest.approx(u, rel=1e-9, abs=0)


@given(st.floats(0, 8), st.floats(0.1, 5), st.floats(0.01, 0.99), st.floats(0.05, 0.9))
def test_no_membership_costs_less_than_the_typicality(d, gamma, K, p):
    case = d, gamma, penalty_of(gamma, K, p), p
    assert cost(typicality(*case), *case) <= cost(np.linspace(0, 1, 2001), *case).min() + 1e-12


@pytest.mark.parametrize("dims", [2, 3])
@pytest.mark.parametrize(("K", "p"), [(0.9, 0.5), (0.05, 0.3)])
def test_one_step_matches_a_dense_reference(dims, K, p):
    rng = np.random.default_rng(0)
    points, truth = scattered(rng, dims, outliers=200)
    grid, _ = grid_of(points)
    points, ends = grid.points, truth + rng.normal(0, 1, truth.shape)
    gammas, charges = np.array([4.0, 9.0, 6.0]), np.array([1.0, 5.0, 0.2])
    depths = np.full(3, depth_of(K, p))

    support, costs = typicalities(grid, ends, np.sqrt(depths * gammas), depths, p)
    nobody = Territory(np.full(len(points), -1), np.arange(3))
    new = updated(points, ends, support, charges, nobody)

    found = support.matrix(len(points)).toarray()
    for j, d in enumerate(dense_distances(points, ends).T):
        case = d, gammas[j], penalty_of(gammas[j], K, p), p
        u = typicality(*case)
        np.testing.assert_allclose(found[:, j], u, rtol=1e-5)
        assert costs[j] == pytest.approx(cost(u, *case).sum(), rel=1e-5)
        mean = np.average(points, axis=0, weights=u)
        axis = np.linalg.eigh(np.cov(points.T, aweights=u))[1][:, -1]
        expected = [mean + a * best_end((points - mean) @ a, u, charges[j]) for a in (-axis, axis)]
        assert_same_segments(new[j : j + 1], [expected], 1e-3)


def best_end(along, u, charge):
    return minimize_scalar(lambda end: u @ (along - end).clip(0) ** 2 + charge * end).x


def test_a_cluster_must_add_three_tenths_of_its_support():
    spans = [np.arange(0, 10), np.arange(2, 12), np.arange(3, 13)]
    support = Pairs(np.array([0, 10, 20, 30], "i4"), np.concatenate(spans, dtype="i4"), np.ones(30))
    assert needed(support, np.arange(3), 13).tolist() == [True, False, True]


def test_outliers_have_exact_zeros_and_typicalities_stay_below_one(cross):
    result = detect(cross, "spcls")
    stray = dense_distances(result.points, result.segments).min(axis=1) > 4
    u = result.memberships.toarray()
    assert stray.sum() == 3
    assert not u[stray].any()
    assert (result.labels[stray] == -1).all()
    assert 0.5 < u[~stray].max(axis=1).min() <= u.max() < 0.7
    assert u.sum(axis=1).max() > 1  # the crossing is typical of both


def test_a_set_reach_and_sparsity_give_the_closed_form():
    mask = draw((40, 120), [[(20, 10), (20, 110)]], 9)
    result = detect(mask, Spcls(reach=3.0, K=0.2), spacing=0.5)
    gamma = 3.0**2 / depth_of(0.2, 0.5)
    middle = np.abs(result.points[:, 1] - 60) < 30
    d = (0.5 * (result.points[middle, 0] - 20)) ** 2
    expected = typicality(d, gamma, penalty_of(gamma, 0.2, 0.5), 0.5)
    np.testing.assert_allclose(result.memberships.toarray()[middle, 0], expected, rtol=5e-3)


def test_a_hairline_and_a_bar_each_get_their_own_reach():
    mask = draw((90, 160), [[(60, 20), (60, 140)]], 15)
    mask[20, 20:140] = mask[24, 80] = True
    result = detect(mask, "spcls")
    assert sorted(result.widths) == pytest.approx([1, 15], abs=0.6)
    assert (result.labels[result.points[:, 0] > 40] >= 0).mean() > 0.99
    assert result.labels[result.points[:, 0] == 24].tolist() == [-1]


def test_grid_seeds_on_a_star_leave_one_cluster_a_line():
    turns = 0.1 + np.pi * np.arange(8) / 8
    tips = 110 * np.c_[np.sin(turns), np.cos(turns)]
    truth = 120 + np.stack([-tips, tips], axis=1)
    result = detect(draw((240, 240), truth, 2), Spcls(seeding="grid", record_iterations=True))
    assert len(result.history[0]) > 100
    assert_same_segments(result.segments, truth, 2)


def test_the_cost_falls_while_a_grid_seed_grows(line):
    result = detect(line, Spcls(seeding="grid", grid_step=30))
    assert len(result.objective) > 10
    assert (np.diff(result.objective) < 1e-9).all()


def test_pieces_of_a_sparse_line_are_joined_but_not_across_a_real_gap():
    rng = np.random.default_rng(0)
    along = np.r_[rng.uniform(0, 100, 150), rng.uniform(130, 230, 150)]
    points = np.c_[along, rng.normal(0, 0.1, 300)]
    truth = [[(0, 0), (100, 0)], [(130, 0), (230, 0)]]
    assert_same_segments(detect_points(points, Spcls(seeding="grid")).segments, truth, 3)


@pytest.mark.parametrize("seeding", ["strokes", "grid"])
@pytest.mark.parametrize("density", [0.01, 0.15])
def test_speckle_gives_nothing(seeding, density):
    mask = np.random.default_rng(0).random((200, 200)) < density
    assert len(detect(mask, Spcls(seeding=seeding)).segments) == 0


def test_a_sparsity_that_leaves_no_reach_is_refused():
    with pytest.raises(ValueError, match=r"K must be below 0\.605"):
        Spcls(K=0.9, p=0.1)
