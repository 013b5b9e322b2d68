"""PLSC as published: Algorithms 2-4 of Stylianopoulos (2019), with their slips corrected."""

from typing import NamedTuple

import numpy as np
from pydantic import Field
from scipy.sparse import csc_array

from ..core.labels import renumbering
from ..core.pairs import first_come, parallel_pairs, strongest
from ..inputs.data import Data
from ..inputs.outline import columns, cut_at_gaps, members_of, outline, significance
from ..progress import Progress, Steps
from .grid_seeds import grid_seeds, scale_of, setting
from .method import Found, Method
from .plsc_classic_steps import Posterior, expectation, fit_segments

_CHANCE = (
    "This method gives every point a segment, stray ones too. "
    "Segments with a significance below 0 may be chance."
)


class State(NamedTuple):
    ends: np.ndarray
    posterior: Posterior


class PlscClassic(Method):
    """Probabilistic line segment clustering as Stylianopoulos (2019) published it."""

    T: float | None = Field(
        default=None,
        gt=0,
        title="Grid step T",
        description="Seeds go where every T-th row and column crosses the data. Each object needs "
        "one between its crossings. If unset, from the typical width.",
    )
    sigma: float | None = Field(
        default=None,
        gt=0,
        title="Spread σ",  # noqa: RUF001
        description="The spread of points about every segment. If unset, from the typical width.",
    )
    epsilon_gap: float | None = Field(
        default=None,
        ge=0,
        title="Merge gap ε",
        description="Merge only segments this close. If unset, from the typical width, "
        "or the longest gap if that is more.",
    )
    epsilon_ang: float = Field(
        default=0.99,
        ge=0,
        le=1,
        title="Merge cosine ε",
        description="Merge only segments with at least this cosine of the angle between them.",
    )
    epsilon: float | None = Field(
        default=None,
        gt=0,
        title="Tolerance ε",
        description="Stop once the coordinates of all ends change by less than this in sum. "
        "If unset, a tenth of a pixel.",
    )
    max_iters: int = Field(
        default=100, ge=1, title="Iteration limit", description="Stop after this many iterations."
    )

    def fit(self, data: Data, seed: int) -> Steps[Found]:
        width, pixel, usual_gap = scale_of(data)
        step = setting(data, self.T, 6 * max(width, 2 * pixel))
        sigma = setting(data, self.sigma, max(width, pixel) / 2)
        bridged = setting(data, self.max_gap, 0.0) + 1.5 * pixel  # between pixels' centres
        gap = setting(data, self.epsilon_gap, max(width + usual_gap, bridged))
        tolerance = setting(data, self.epsilon, 0.1 * pixel)

        ends = grid_seeds(data, step, pixel, np.random.default_rng(seed))
        yield Progress("Seeding", 1.0)
        priors = np.full(len(ends), 1 / len(ends))
        now = best = State(ends, expectation(data.grid, ends, priors, sigma))
        values: list[float] = []
        history, converged = [], False
        while not converged and len(values) < self.max_iters:
            yield Progress("Fitting", len(values) / self.max_iters)
            ends, priors = maximisation(data.grid.points, now, best, gap, self.epsilon_ang)
            fewer = len(ends) < len(now.ends)
            converged = not fewer and _change(now.ends, ends) < tolerance
            now = State(ends, expectation(data.grid, ends, priors, sigma))
            if fewer or now.posterior.q > best.posterior.q:
                best = now
            values.append(now.posterior.q)
            if self.record_iterations:
                history.append(
                    outline(data, ends, members_of(now.posterior.labels, len(ends))).tips
                )
        fit = self._report(data, best)
        notices = [_CHANCE] if (fit.significance < 0).any() else []
        return fit._replace(converged=converged, objective=values, history=history, notices=notices)

    def _report(self, data: Data, state: State) -> Found:
        ends, (points, clusters, values, labels, _) = state
        memberships = columns(csc_array((values, (points, clusters)), (len(labels), len(ends))))
        members = members_of(labels, len(ends))
        if self.max_gap is not None:
            gap = data.working(self.max_gap)
            memberships, parents = cut_at_gaps(data, ends, members, memberships, gap)
            ends, labels = ends[parents], strongest(memberships, len(labels))
            members = members_of(labels, len(ends))
        shapes = outline(data, ends, members)
        kept, sure = shapes.counts >= 2, significance(data, shapes)
        weighed = memberships.matrix(len(labels))[:, kept], renumbering(kept)[labels]
        return Found(shapes.tips[kept], shapes.widths[kept], sure[kept], weighed)


def maximisation(
    points: np.ndarray, now: State, best: State, gap: float, cosine: float
) -> tuple[np.ndarray, np.ndarray]:
    """Lines 19-39 of Algorithm 4: the next segments and priors, by FIT or else by MERGE."""
    count, posterior = len(now.ends), now.posterior
    priors = np.bincount(posterior.clusters, posterior.values, count) / len(points)
    kept = np.bincount(posterior.labels, minlength=count) >= 2
    if not kept.any():  # there are as many seeds as points, and the thesis would end with nothing
        return fit_segments(points, posterior, np.zeros(count, int)), np.ones(1)
    # An earlier best state has already been tried, and had nothing to merge.
    if kept.all() and best is now and len(pairs := _merges(best.ends, gap, cosine)):
        groups = np.full(count, -1)
        groups[pairs] = np.arange(len(pairs))[:, None]
        merged, rest = fit_segments(points, best.posterior, groups), groups < 0
        return np.concatenate([merged, best.ends[rest]]), np.r_[priors[pairs].sum(1), priors[rest]]
    return fit_segments(points, posterior, renumbering(kept)[:-1]), priors[kept]


def _merges(ends: np.ndarray, gap: float, cosine: float) -> np.ndarray:
    """The pairs of Algorithm 3: each segment in turn takes the closest that is still free."""
    gaps = np.full(len(ends), gap)
    pairs = parallel_pairs(ends, gaps, gaps, cosine)
    return np.asarray(pairs[first_come(pairs, len(ends))])


def _change(before: np.ndarray, after: np.ndarray) -> float:
    """The L1 distance between two sets of ends, whichever way round each segment is."""
    moves = (np.abs(ends - before).sum(axis=(1, 2)) for ends in (after, after[:, ::-1]))
    return float(np.minimum(*moves).sum())
