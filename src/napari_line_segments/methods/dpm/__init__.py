"""A Dirichlet-process mixture of segments and clutter, sampled by Markov chain Monte Carlo."""

import math
from itertools import islice
from typing import Literal

import numpy as np
from pydantic import Field, field_validator

from ...core.ends import axis_of, lengths_of
from ...core.grid import grid_of
from ...core.model import SKIRT, Model
from ...core.paths import Paths
from ...fit.density import rates_at, volume_of
from ...fit.judging import judge
from ...fit.search import Settings
from ...inputs.data import Data
from ...progress import Progress, Steps
from ..method import Found, Method
from ..plsc import Plsc, search_of
from .chain import pairs_of, start_from, sweep
from .model import Prior, prior_for
from .segment import (
    AXIS,
    CENTRE,
    COLUMNS,
    HALF,
    SIGMA,
    WIDTH,
    Sites,
    ends_of,
)
from .summary import (
    Sample,
    ends_with_intervals,
    likeliest,
    match,
    mean_memberships,
    spaced,
)

_SOFTENED = 0.94  # the width that the model's soft edges fit to a sharp stroke of width 1
_KEPT = 200  # samples held in memory, at most


class Dpm(Method):
    """The Dirichlet-process mixture of van Rossum et al. (2016), with clutter, split and merge."""

    shape: Literal["segments", "lines"] = Field(
        default="segments",
        title="Shape",
        description="Lines are infinite, so collinear objects become one. "
        "They are drawn from edge to edge of the data.",
    )
    alpha: float = Field(
        default=1.0,
        gt=0,
        title="Concentration",
        description="The Dirichlet process's alpha. Raise it to expect more segments.",
    )
    sweeps: int = Field(
        default=200,
        ge=2,
        title="Sweeps",
        description="Passes over the points. The first half is burn-in, and the rest are samples.",
    )
    auxiliaries: int = Field(
        default=3,
        ge=1,
        le=1000,
        title="Auxiliaries",
        description="How many new segments from the prior each point is offered in a sweep.",
    )
    start: Literal["seeds", "one cluster"] = Field(
        default="seeds",
        title="Start from",
        description="One cluster needs more sweeps. If both starts agree, the chain has mixed.",
    )
    max_points: int | None = Field(
        default=None,
        ge=10,
        title="Most points",
        description="Larger inputs are sampled at random down to this many points. If unset, "
        "enough to leave about 100 on each segment.",
    )

    @field_validator("max_gap")
    @classmethod
    def _refuse_gap(cls, gap: float | None) -> None:
        if gap is not None:
            raise ValueError("leave it unset for dpm, whose posterior decides which gaps to bridge")

    def fit(self, data: Data, seed: int) -> Steps[Found]:
        start = (yield from Plsc(false_alarms=1.0).fit(data, seed)).model
        assert start is not None
        guesses, points = _guesses(start), data.grid.points
        is_stray = start.memberships(data.grid)[1] < 0
        rng, count = np.random.default_rng(seed), len(points)
        used = min(count, self.max_points or _enough(data, is_stray, len(guesses)))
        # A mask's clutter is as mapped, thinned to the subsample's rate. A point set's is even,
        # and the chain draws how many points it expects.
        if data.raster is None:
            clutter = np.full(count, 1 / volume_of(points))
        else:
            strays = points[is_stray]
            mean = (1 + len(strays)) / math.prod(data.raster.shape)
            clutter = np.maximum((yield from rates_at(points, strays)), mean) * (used / count)
        thinned = Sites(data.grid, clutter)
        sites = _subsample(thinned, used, rng)
        prior = self._prior(data, sites.grid.points)
        samples, counts, values, history = yield from self._run(prior, sites, guesses, rng)

        tracks, owners = match(samples)
        chances = yield from mean_memberships(thinned, samples, owners, tracks.shape[1])
        flat = _ends(prior, sites, tracks.reshape(-1, COLUMNS))
        ends, intervals = ends_with_intervals(flat.reshape(*tracks.shape[:2], 2, prior.dims))
        width, sigma = np.nanmedian(tracks[..., [WIDTH, SIGMA]], axis=0).T
        widths = width / _SOFTENED if prior.flat else 4 * sigma
        verdicts = yield from judge(search_of(data, Settings(), seed), Paths.straight(ends, widths))
        notice = f"The sampler ran on a random {used:,} of the {count:,} points; all are labelled."
        return Found(
            ends,
            widths,
            np.nan_to_num(verdicts.significance),
            (chances, likeliest(chances)),
            _has_levelled(values[self.sweeps // 2 :]),
            values,
            history,
            notices=[notice] if used < count else [],
            extras={"count_posterior": np.bincount(counts) / len(counts)},
            segment_extras={} if prior.span else {"end_intervals": intervals},
        )

    def _prior(self, data: Data, points: np.ndarray) -> Prior:
        middle = np.median(points, axis=0, keepdims=True)
        distances = np.linalg.norm(points - middle, axis=1)
        spread = float(np.quantile(distances, 0.75))  # whatever a few far points do
        span = float(distances.max()) if self.shape == "lines" else 0.0
        flat = data.raster is not None
        return prior_for(self.alpha, middle, spread, len(points), data.resolution, flat, span)

    def _run(
        self, prior: Prior, sites: Sites, guesses: np.ndarray, rng: np.random.Generator
    ) -> Steps[tuple[list[Sample], list[int], list[float], list[np.ndarray]]]:
        """Samples and counts of segments after burn-in; every sweep's log posterior and ends."""
        table, labels = start_from(prior, sites, guesses)
        # About one move for each cluster, so that all of them together visit each point once.
        shares = np.bincount(labels + 1) / len(labels)
        moves = pairs_of(prior, sites.grid.points, 3 + int(1 / np.sum(shares**2)), rng)
        if self.start == "one cluster":
            table, labels = start_from(prior, sites, _one_cluster(prior))
        burn_in = self.sweeps // 2
        keep = set(burn_in + spaced(self.sweeps - burn_in, _KEPT))
        samples, counts, values, history = [], [], [], []
        for step, pairs in enumerate(islice(moves, self.sweeps)):
            rate = 1.0 if prior.flat else rng.gamma(1 + np.count_nonzero(labels < 0))
            now = sites._replace(clutter=rate * sites.clutter)
            table, sizes, shown, value = sweep(
                prior, now, table, labels, self.auxiliaries, pairs, rng
            )
            values.append(value - rate)
            counts.append(int(shown.sum()))
            if step in keep:
                samples.append(Sample(table, labels.copy(), sizes, shown, values[-1], rate))
            if self.record_iterations:
                history.append(_ends(prior, sites, table[shown]))
            yield Progress("Sampling", step / self.sweeps)
        return samples, counts[burn_in:], values, history


def _guesses(model: Model) -> np.ndarray:
    """The table of the default method's segments."""
    ends, dims = model.paths.ends, len(model.metric)
    table = np.zeros((len(ends), COLUMNS))
    table[:, CENTRE][:, -dims:], table[:, AXIS][:, -dims:] = ends.mean(axis=1), axis_of(ends)
    table[:, HALF], table[:, WIDTH] = lengths_of(ends) / 2, model.paths.mean_widths()
    if not model.has_cores:
        table[:, WIDTH] = model.roughness * (2 * SKIRT if dims == 2 else math.sqrt(8))
    return table


def _enough(data: Data, is_stray: np.ndarray, segments: int) -> int:
    """A mask's pixels are no independent sample: with many on a stroke, its least wobble would
    be evidence for two."""
    on_segments = max(1 - float(is_stray.mean()), 0.05)
    return max(5000 if data.raster is None else 1000, int(100 * segments / on_segments))


def _subsample(sites: Sites, count: int, rng: np.random.Generator) -> Sites:
    if count == len(sites.clutter):
        return sites
    chosen = rng.choice(len(sites.clutter), count, replace=False)
    grid, order = grid_of(sites.grid.points[chosen])
    return sites._replace(grid=grid, clutter=sites.clutter[chosen[order]])


def _one_cluster(prior: Prior) -> np.ndarray:
    table = np.zeros((1, COLUMNS))
    table[:, CENTRE], table[:, AXIS], table[:, WIDTH] = prior.middle, (0, 0, 1), prior.thickest
    return table


def _ends(prior: Prior, sites: Sites, table: np.ndarray) -> np.ndarray:
    """Tips on a mask; on a point set, the ends of the segment that the points scatter about.
    Infinite lines end on the box that holds the points."""
    if not prior.span:
        return ends_of(table, prior.dims, 0.0 if prior.flat else SKIRT)
    centre, axis = table[:, CENTRE][:, -prior.dims :], table[:, AXIS][:, -prior.dims :]
    margin, points = table[:, [WIDTH]] / 2, sites.grid.points
    walls = np.stack([points.min(axis=0) - margin, points.max(axis=0) + margin])
    with np.errstate(divide="ignore"):
        entry, leave = np.sort((walls - centre) / axis, axis=0)
    along = np.column_stack([entry.max(axis=1), leave.min(axis=1)])
    return np.asarray(centre[:, None] + along[..., None] * axis[:, None])


def _has_levelled(values: list[float]) -> bool:
    """Whether the log posterior gained no more among the samples than its own scatter explains."""
    if len(values) < 4:
        return False
    time = np.linspace(0, 1, len(values))
    rise = np.polyfit(time, values, 1)[0]
    return bool(rise <= 5 * np.std(values - rise * time) + 20)
