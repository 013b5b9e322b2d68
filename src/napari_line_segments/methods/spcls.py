"""Sparse possibilistic c-line segments, reconstructed from what is known of Koutroumbas (2018)."""

import math
from typing import ClassVar, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from ..core.ends import lengths_of
from ..core.labels import renumbering
from ..core.pairs import Pairs, strongest
from ..fit.report import LEAST_ELONGATION
from ..inputs.data import Data
from ..inputs.outline import columns, cut_at_gaps, members_of, outline, significance
from ..progress import Progress, Steps
from .grid_seeds import setting
from .method import Found, Method
from .spcls_clusters import Clusters, from_grid, from_strokes, join
from .spcls_steps import Territory, depth_of, needed, totals, typicalities, updated

_CHARGE = 0.35  # for length, as a share of the pull on an end that stops amid its own points
_REVIEW = 10  # iterations between looks for redundant and broken clusters


class Spcls(Method):
    """Sparse possibilistic c-line segments (after Koutroumbas 2018)."""

    membership_kind: ClassVar[Literal["posterior", "typicality"]] = "typicality"

    seeding: Literal["strokes", "grid"] = Field(
        default="strokes",
        title="Seeding",
        description="Start from the default method's segments, "
        "or from the paper's grid of tiny segments.",
    )
    grid_step: float | None = Field(
        default=None,
        gt=0,
        title="Grid step",
        description="For grid seeding: the distance between the grid's lines. "
        "If unset, from the typical width.",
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

    def fit(self, data: Data, seed: int) -> Steps[Found]:
        points, gap = data.grid.points, setting(data, self.max_gap, -1.0)
        clusters = yield from self._start(data, seed)
        support, costs = self._typicalities(data, clusters)
        ends, reaches, depths = clusters[:3]
        density = totals(support) / (lengths_of(ends) + reaches)
        clusters.charges[:] = _CHARGE * density * reaches**2 * -np.expm1(-depths) / depths
        holders, moving = self._holders(data, support), np.arange(len(ends))
        values: list[float] = []
        history = []
        while len(moving) and len(values) < self.max_iterations:
            yield Progress("Fitting", 1 - len(moving) / len(costs))
            old = clusters.only(moving)
            new = updated(points, old.ends, support, old.charges, Territory(holders, moving))
            clusters.ends[moving] = new
            moving = moving[np.abs(new - old.ends).max(axis=(1, 2)) > self.tolerance * old.reaches]
            if len(moving) == 0 or (len(values) + 1) % _REVIEW == 0:
                support, costs = self._typicalities(data, clusters)
                grown, absorbed = join(data, clusters, support, gap)
                # A cluster that is mostly redundant may still hold a tail, so joining comes first.
                order = np.argsort(-totals(support), kind="stable")
                kept = (
                    np.ones(len(costs), bool) if len(grown) else needed(support, order, len(points))
                )
                kept[absorbed] = False
                names = renumbering(kept)
                names[absorbed] = names[grown]
                moving, holders = np.unique(names[np.r_[moving, grown]]), names[holders]
                clusters, costs, moving = clusters.only(kept), costs[kept], moving[moving >= 0]
            support, costs[moving] = self._typicalities(data, clusters.only(moving))
            values.append(float((costs + clusters.charges * lengths_of(clusters.ends)).sum()))
            if self.record_iterations:
                history.append(self._report(data, clusters, everything=True).segments)
        return self._report(data, clusters)._replace(
            converged=len(moving) == 0, objective=values, history=history
        )

    def _start(self, data: Data, seed: int) -> Steps[Clusters]:
        """The seeds, with the user's reach and sparsity in place of those from the data."""
        gap = setting(data, self.max_gap, -1.0)
        if self.seeding == "grid":
            clusters = from_grid(data, self.grid_step, gap, seed)
        else:
            clusters = yield from from_strokes(data, self.max_gap, seed)
        if self.reach is not None:
            clusters.reaches[:] = setting(data, self.reach, 0.0)
        if self.K is not None:
            clusters.depths[:] = depth_of(self.K, self.p)
        return clusters

    def _typicalities(self, data: Data, clusters: Clusters) -> tuple[Pairs, np.ndarray]:
        return typicalities(data.grid, clusters.ends, clusters.reaches, clusters.depths, self.p)

    def _holders(self, data: Data, support: Pairs) -> np.ndarray:
        """Strokes keep each other's ends off their points. Grid seeds must grow through all."""
        count = len(data.grid.points)
        return np.full(count, -1) if self.seeding == "grid" else strongest(support, count)

    def _report(self, data: Data, clusters: Clusters, everything: bool = False) -> Found:
        """The clusters that are neither blobs nor chance, surest first, from tip to tip."""
        count = len(data.grid.points)
        support, _ = self._typicalities(data, clusters)
        if self.max_gap is not None:
            gap = data.working(self.max_gap)
            support, parents = cut_at_gaps(data, clusters.ends, support, support, gap)
            clusters = clusters.only(parents)
        members = members_of(strongest(support, count), len(clusters.ends))
        shapes = outline(data, clusters.ends, members)
        widths, sure = shapes.widths, significance(data, shapes)
        sound = (sure > 0) & (lengths_of(shapes.tips) >= LEAST_ELONGATION * widths)
        kept = np.flatnonzero(everything | (sound & (shapes.counts >= 2)))
        kept = kept[np.argsort(-sure[kept], kind="stable")]
        memberships = support.matrix(count)[:, kept]
        labels = strongest(columns(memberships), count)
        return Found(shapes.tips[kept], widths[kept], sure[kept], (memberships, labels))
