"""Sparse possibilistic c-line segments, reconstructed from what is known of Koutroumbas (2018)."""

import math
from typing import ClassVar, Literal, NamedTuple, Self

import numpy as np
from pydantic import Field, model_validator

from ..geometry.outline import columns, cut_at_gaps, outline, pixel_side, significance
from ..geometry.pairs import Pairs, strongest
from ..inputs.data import Data
from ..mixture.segment import GAIN, HALF, LEAST_ELONGATION, PEAK, SIGMA, SKIRT, WIDTH, ends_of
from ..mixture.sweep import lay_rows, sweep
from ..progress import Progress, Steps
from ..seeding import seeds
from ..seeding.grid import grid_seeds, scale_of
from .method import Fit, Method
from .spcls_steps import Territory, depth_of, needed, totals, typicalities, updated

_FLAT = depth_of(0.9, 0.5)  # the depth that the usual K and p give
_DEEPEST = 8.0  # four sigmas
_CHARGE = 0.35  # for length, as a share of the pull on an end that stops amid its own points
_INSET = 0.5  # the charge for length holds an end this many reaches inside a square tip
_THINNING = 10  # iterations between looks for redundant clusters


class Clusters(NamedTuple):
    ends: np.ndarray
    reaches: np.ndarray
    depths: np.ndarray  # R² / gamma
    widths: np.ndarray  # these two are NaN unless the seeding measured them
    significance: np.ndarray

    def only(self, rows: np.ndarray) -> "Clusters":
        return Clusters(*(field[rows] for field in self))


class Spcls(Method):
    """Sparse possibilistic c-line segments (after Koutroumbas 2018)."""

    membership_kind: ClassVar[Literal["posterior", "typicality"]] = "typicality"

    seeding: Literal["strokes", "grid"] = Field(
        default="strokes",
        title="Seeding",
        description="Start from the strokes that the default method starts from, "
        "or from the paper's grid of tiny segments.",
    )
    grid_step: float | None = Field(
        default=None,
        gt=0,
        title="Grid step",
        description="For grid seeding: the distance between the grid's lines. "
        "If unset, 4 times the typical width.",
    )
    reach: float | None = Field(
        default=None,
        gt=0,
        title="Reach",
        description="Points this far from a segment, or further, have no membership in it. "
        "If unset, each segment's width decides.",
    )
    K: float | None = Field(
        default=None,
        ge=0.001,
        lt=1,
        title="Sparsity K",
        description="Near 1, typicality is nearly level within reach; near 0, it falls like a "
        "Gaussian. If unset, 0.9 on masks; on points, the contrast with the clutter decides.",
    )
    p: float = Field(
        default=0.5,
        ge=0.05,
        le=0.9,
        title="Exponent p",
        description="The power of the memberships in the penalty that makes them sparse.",
    )
    tolerance: float = Field(
        default=0.1,
        gt=0,
        title="Tolerance",
        description="A segment has settled once its ends move less than this share of its reach.",
    )
    max_iterations: int = Field(
        default=2000, ge=1, title="Iteration limit", description="Stop after this many iterations."
    )

    @model_validator(mode="after")
    def _check_sparsity(self) -> Self:
        if self.K is not None and depth_of(self.K, self.p) <= 0:
            most = self.p * math.exp(2 - 2 * self.p)
            raise ValueError(f"K must be below {most:.3g} when p is {self.p}, or all is outliers")
        return self

    def fit(self, data: Data, seed: int) -> Steps[Fit]:
        points, on_grid = data.grid.points, self.seeding == "grid"
        clusters = self._grid(data, seed) if on_grid else (yield from self._strokes(data, seed))
        support, costs = self._typicalities(data, clusters)
        holders = np.full(len(points), -1) if on_grid else strongest(support, len(points))
        charges = totals(support) / (_lengths(clusters.ends) + clusters.reaches)
        charges *= _CHARGE * clusters.reaches**2 * -np.expm1(-clusters.depths) / clusters.depths
        alive = np.ones(len(costs), bool)
        moving = np.flatnonzero(alive)
        values: list[float] = []
        history = []
        while len(moving) and len(values) < self.max_iterations:
            yield Progress("Fitting", 1 - len(moving) / len(alive))
            old = clusters.ends[moving]
            new = updated(points, old, support, charges[moving], Territory(holders, moving))
            clusters.ends[moving] = new
            moving = moving[
                np.abs(new - old).max(axis=(1, 2)) > self.tolerance * clusters.reaches[moving]
            ]
            if len(moving) == 0 or len(values) % _THINNING == _THINNING - 1:
                rows = np.flatnonzero(alive)
                support, costs[rows] = self._typicalities(data, clusters.only(rows))
                alive[rows] = needed(support, np.argsort(-totals(support)), len(points))
                moving = moving[alive[moving]]
            support, costs[moving] = self._typicalities(data, clusters.only(moving))
            values.append(float((costs + charges * _lengths(clusters.ends))[alive].sum()))
            if self.record_iterations:
                history.append(clusters.ends[alive])
        return self._report(data, clusters.only(alive))._replace(
            converged=len(moving) == 0, objective=values, history=history
        )

    def _typicalities(self, data: Data, clusters: Clusters) -> tuple[Pairs, np.ndarray]:
        return typicalities(data.grid, clusters.ends, clusters.reaches, clusters.depths, self.p)

    def _strokes(self, data: Data, seed: int) -> Steps[Clusters]:
        sites, table = yield from seeds(data, data.working(self.max_gap), 1.0, seed)
        dims, sampled = data.grid.points.shape[1], data.raster is None
        if not sampled:  # weigh each stroke against the clutter and the larger strokes
            sites.signal[:] = 0
            order = np.argsort(-table[:, HALF] * table[:, WIDTH] * table[:, PEAK], kind="stable")
            yield from sweep(lay_rows, sites, table, order, 0.0, Progress("Seeding", 1.0))
        table = table[table[:, GAIN] > 0]
        ends = ends_of(table, dims, SKIRT if sampled else 0.0)
        if sampled:
            # Typicality falls as the cluster's density does, and stops where clutter is denser.
            widths = 4 * table[:, SIGMA]
            depths = np.log(table[:, PEAK] / np.median(sites.clutter)).clip(2.0, _DEEPEST)
            reaches = np.sqrt(2 * depths) * table[:, SIGMA]
        else:
            widths, depths = table[:, WIDTH], np.full(len(table), _FLAT)
            reaches = (widths + pixel_side(data)) / 2 + table[:, SIGMA]
        reaches, depths = self._chosen(data, reaches, depths)
        if not sampled:
            lengths = _lengths(ends)
            inset = np.minimum(_INSET * reaches / lengths, 0.25)[:, None, None]
            ends += inset * (ends[:, ::-1] - ends)
        return Clusters(ends, reaches, depths, widths, table[:, GAIN] / math.log(10))

    def _grid(self, data: Data, seed: int) -> Clusters:
        width, pixel = scale_of(data)
        step = data.working(self.grid_step) if self.grid_step else 4 * max(width, 2 * pixel)
        ends = grid_seeds(data, step, pixel, np.random.default_rng(seed))
        each = np.ones(len(ends))
        reaches, depths = self._chosen(data, max(width, 2 * pixel) * each, _FLAT * each)
        return Clusters(ends, reaches, depths, np.nan * each, np.nan * each)

    def _chosen(
        self, data: Data, reaches: np.ndarray, depths: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The user's reach and sparsity, where set, in place of those from the data."""
        return (
            reaches if self.reach is None else np.full(len(reaches), data.working(self.reach)),
            depths if self.K is None else np.full(len(depths), depth_of(self.K, self.p)),
        )

    def _report(self, data: Data, clusters: Clusters) -> Fit:
        count = len(data.grid.points)
        support, _ = self._typicalities(data, clusters)
        if self.max_gap is not None:
            gap = data.working(self.max_gap)
            support, parents = cut_at_gaps(data, clusters.ends, support, support, gap)
            clusters = clusters.only(parents)
        shapes = outline(data, clusters.ends, support)
        widths, sure = clusters.widths, clusters.significance
        if self.seeding == "grid":
            widths, sure = shapes.widths, significance(data, shapes)
        kept = np.flatnonzero((sure > 0) & (shapes.lengths >= LEAST_ELONGATION * widths))
        kept = kept[np.argsort(-sure[kept], kind="stable")]
        memberships = support.matrix(count)[:, kept]
        labels = strongest(columns(memberships), count)
        return Fit(shapes.tips[kept], widths[kept], sure[kept], memberships, labels)


def _lengths(ends: np.ndarray) -> np.ndarray:
    return np.asarray(np.linalg.norm(ends[:, 1] - ends[:, 0], axis=1))
