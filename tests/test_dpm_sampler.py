"""The chain against the model, written out again in dense NumPy."""

from collections import Counter
from itertools import islice, product
from math import factorial

import numpy as np
import pytest
from scipy.integrate import quad

from napari_line_segments.core.grid import grid_of
from napari_line_segments.core.model import SKIRT
from napari_line_segments.methods.dpm.chain import pairs_of, start_from, sweep
from napari_line_segments.methods.dpm.gibbs import reassign
from napari_line_segments.methods.dpm.model import PARETO, Prior, draw
from napari_line_segments.methods.dpm.segment import COLUMNS, Sites

FOUR = np.array([(0.2, -0.9, -0.6), (-0.1, -0.2, -0.3), (0.0, 0.5, 0.4), (0.3, 0.7, -0.5)])


def prior_of(dims=2, flat=False, span=0.0):
    return Prior(1.7, dims, (0.0, 0.0, 0.0), 0.7, 0.3, 0.4, 2.5, flat, span)


def sites_of(points, clutter):
    grid, _ = grid_of(np.ascontiguousarray(points))
    return Sites(grid, np.full(len(points), clutter))


def densities(prior, points, centre, axis, half, width):
    """(points, segments): even over a core, and Gaussian in the distance from it."""
    per_sigma = np.sqrt(2 * np.pi) if prior.dims == 2 else np.sqrt(8)
    sigma, radius = width / per_sigma, 0.0
    if prior.flat:  # in 2-D
        sigma = np.maximum(0.12 * width, prior.thinnest / per_sigma)
        radius = width / 2 - SKIRT * sigma
    offsets = points[:, None] - centre
    along = (offsets * axis).sum(axis=2)
    across = np.linalg.norm(offsets - along[..., None] * axis, axis=2)
    beyond = 0.0 if prior.span else (np.abs(along) - half).clip(0)
    distance = np.hypot(beyond, (across - radius).clip(0)) / sigma
    length, edge = 2 * (prior.span or half), quad(lambda x: np.exp(-x * x / 2), 0, 9)[0] * sigma
    if prior.dims == 2:
        volume = length * 2 * radius + (2 * length + 4 * radius) * edge + 2 * np.pi * sigma**2
    else:
        volume = length * 2 * np.pi * sigma**2 + (2 * edge) ** 3
    return np.where(distance < 4, np.exp(-(distance**2) / 2), 0) / volume


def canonical(labels):
    seen = {-1: -1}
    return tuple(seen.setdefault(label, len(seen) - 1) for label in labels)


def posterior(prior, points, clutter):
    """Of every partition, with each cluster's evidence integrated over draws from the prior."""
    rng, shape = np.random.default_rng(0), (400_000, prior.dims)
    axis = rng.normal(size=shape)
    axis /= np.linalg.norm(axis, axis=1, keepdims=True)
    half = prior.shortest * (1 + rng.pareto(PARETO, len(axis)))
    width = np.exp(rng.uniform(np.log(prior.thinnest), np.log(prior.thickest), len(axis)))
    likelihood = densities(prior, points, rng.normal(0, prior.spread, shape), axis, half, width)
    weights = {}
    for labels in {canonical(x) for x in product(range(-1, len(points)), repeat=len(points))}:
        weights[labels] = clutter ** labels.count(-1)
        for label in range(max(labels) + 1):
            own = likelihood[np.equal(labels, label)]
            weights[labels] *= prior.alpha * factorial(len(own) - 1) * own.prod(axis=0).mean()
    return {labels: weight / sum(weights.values()) for labels, weight in weights.items()}


@pytest.mark.parametrize(
    "prior",
    [prior_of(), prior_of(dims=3), prior_of(flat=True), prior_of(span=1.5)],
    ids=["2-D", "3-D", "flat", "lines"],
)
@pytest.mark.parametrize(("auxiliaries", "moves"), [(3, 0), (1, 20)], ids=["Gibbs", "moves"])
def test_frequencies_match_the_posterior_over_all_partitions(prior, auxiliaries, moves):
    clutter = 0.03 if prior.dims == 2 else 0.01
    sites, rng = sites_of(FOUR[:, -prior.dims :], clutter), np.random.default_rng(1)
    wide = np.zeros((1, COLUMNS))
    wide[0, 5:8] = 1.0, 2.0, 2.5  # the last of the axis, the half-length and the width
    table, labels = start_from(prior, sites, wide)
    seen = Counter()
    for pairs in islice(pairs_of(prior, sites.grid.points, 20, rng), 20_000):
        table, *_ = sweep(prior, sites, table, labels, auxiliaries, pairs[:moves], rng)
        seen[canonical(labels.tolist())] += 1
    exact = posterior(prior, sites.grid.points, clutter)
    assert len(exact) == 52
    assert sum(abs(seen[x] / seen.total() - p) for x, p in exact.items()) / 2 < 0.035


def test_a_pass_of_algorithm_8_matches_a_dense_one():
    prior, setup = prior_of(), np.random.default_rng(2)
    sites = sites_of(setup.normal(0, 0.8, (60, 2)), 0.1)
    points, guesses = sites.grid.points, np.zeros((12, COLUMNS))
    for row in guesses:
        centre, axis, *rest = draw(prior, setup)
        row[:11] = *centre, *axis, *rest
    table, labels = start_from(prior, sites, guesses)

    def parameters(rows):
        rows = np.array(rows)
        return rows[:, 1:3], rows[:, 4:6], rows[:, 6] - SKIRT * rows[:, 8], rows[:, 7]

    rng, rows, expected, lone = np.random.default_rng(3), list(table[:, :11]), labels.copy(), 0
    for i in range(len(points)):
        own, expected[i] = expected[i], -1
        sizes = np.bincount(expected + 1, minlength=len(rows) + 1)[1:]
        offers = [rows[own]] if own >= 0 and sizes[own] == 0 else []
        kept, lone = len(offers), lone + len(offers)
        offers += [np.hstack(draw(prior, rng)) for _ in range(3 - kept)]
        weights = np.r_[sizes[::-1], [prior.alpha / 3] * 3]
        weights *= densities(prior, points[[i]], *parameters(rows[::-1] + offers))[0]
        pick = np.searchsorted(weights.cumsum(), rng.random() * (weights.sum() + 0.1))
        if pick < len(rows) + kept:
            expected[i] = len(rows) - 1 - pick if pick < len(rows) else own
        elif pick < len(weights):
            expected[i] = len(rows)
            rows.append(offers[pick - len(rows)])
    assert lone > 0
    assert len(rows) > len(table)

    roomy = np.vstack([table, np.empty((len(points), COLUMNS))])
    used = reassign(prior, sites, roomy, labels, 3, np.random.default_rng(3))
    np.testing.assert_array_equal(labels, expected)
    np.testing.assert_allclose(roomy[:used, :11], rows)
